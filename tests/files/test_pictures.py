import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from capacitas.core.errors import CapacitasError
from capacitas.files import pictures
from capacitas.files.patterns import list_files, make_cues, make_two_valued, read_values
from capacitas.files.pictures import read_picture, write_picture

LIGHT = np.kron(np.random.default_rng(0).random((3, 5)) < 0.5, np.ones((8, 8), dtype=bool))
SIGNS = np.where(LIGHT, 1, -1)


def painted(light, dark, dtype=np.uint8):
    where = LIGHT[..., None] if np.ndim(light) else LIGHT
    return Image.fromarray(np.where(where, light, dark).astype(dtype))


def signs_in(path):
    found = read_values([path])
    return make_two_valued(found)[0].reshape(found.shape)


def spotted(light, dark, spot):
    levels = np.where(LIGHT, light, dark).astype(np.uint16)
    levels[tuple(np.argwhere((spot > light) == LIGHT)[0])] = spot
    return Image.fromarray(levels)


def with_clear(picture, level):
    picture.info["transparency"] = level
    return picture


FORMS = {
    **{
        f"colour.{suffix}": lambda: painted((250, 220, 0), (0, 30, 160))
        for suffix in ("bmp", "gif", "tif", "webp", "ppm")
    },
    "bits.pbm": lambda: Image.fromarray(LIGHT),
    "sixteen-bit.pgm": lambda: painted(50_000, 20_000, np.uint16),
    "twelve-bit.tiff": lambda: painted(900, 300, np.uint16),
    "real.tiff": lambda: painted(0.02, -0.01, np.float32),
    "hot-pixel.png": lambda: spotted(110, 90, 65_535),
    "dead-pixel.png": lambda: spotted(60_010, 60_000, 0),
    "sixteen-bit-on-clear.png": lambda: with_clear(painted(0, 20_000, np.uint16), 0),
    "bits.png": lambda: Image.fromarray(LIGHT),
    "grey.png": lambda: painted(200, 90),
    "underexposed.png": lambda: painted(40, 10),
    "sixteen-bit.png": lambda: painted(50_000, 20_000, np.uint16),
    "colour.png": lambda: painted((250, 220, 0), (0, 30, 160)),
    "palette.png": lambda: painted((250, 220, 0), (0, 30, 160)).quantize(2),
    "black-on-clear.png": lambda: painted((0, 0, 0, 0), (0, 0, 0, 255)),
    "white-on-clear.png": lambda: painted((255, 255, 255, 255), (255, 255, 255, 0)),
    "grey-on-clear.png": lambda: painted((0, 0), (60, 255)),
    "photo.jpg": lambda: painted((250, 220, 0), (0, 30, 160)),
    "print.JPEG": lambda: painted((250, 220, 0), (0, 30, 160)).convert("CMYK"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_kind_of_picture_gives_the_same_pattern(tmp_path, name):
    FORMS[name]().save(tmp_path / name)
    assert np.array_equal(signs_in(tmp_path / name), SIGNS)


def test_a_camera_s_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn it clockwise to show it"
    painted(255, 0).rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    assert np.array_equal(signs_in(tmp_path / "turned.jpg"), SIGNS)


@pytest.mark.parametrize("signs", [SIGNS, np.ones((2, 3)), -np.ones((2, 3))])
def test_a_written_picture_reads_back(tmp_path, signs):
    write_picture(signs, tmp_path / "out.png")
    assert np.array_equal(signs_in(tmp_path / "out.png"), signs)


def test_what_a_mask_hides_does_not_move_the_split(tmp_path):
    known = np.indices(LIGHT.shape)[1] < 24
    Image.fromarray(np.where(known, np.where(LIGHT, 40, 10), 255).astype(np.uint8)).save(tmp_path / "cue.png")
    found = read_values([tmp_path / "cue.png"])
    (cue,) = make_cues(found, known.reshape(1, -1), SIGNS.reshape(1, -1), ())
    assert np.array_equal(cue, (SIGNS * known).ravel())
    assert (signs_in(tmp_path / "cue.png")[known] == -1).all()


def test_a_png_needs_no_suffix(tmp_path):
    painted(255, 0).save(tmp_path / "download", format="PNG")
    assert np.array_equal(signs_in(tmp_path / "download"), SIGNS)


def test_grey_levels_come_as_they_are(tmp_path):
    painted(204, 51).save(tmp_path / "grey.png")
    (block,) = read_values([tmp_path / "grey.png"]).blocks
    assert np.allclose(block.rows, np.where(LIGHT, 0.8, 0.2).ravel())


def test_the_split_leaves_the_least_variance_within_its_groups():
    levels = np.random.default_rng(0).beta(2, 3, 300).round(2)
    within = {
        cut: sum(part.var() * len(part) for part in (levels[levels <= cut], levels[levels > cut]))
        for cut in np.unique(levels)[:-1]
    }
    assert np.array_equal(levels > pictures.split_level(levels), levels > min(within, key=within.get))


def test_large_metadata_is_passed_over(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_text("history", "x" * 5_000_000, zip=True)
    painted(255, 0).save(tmp_path / "edited.png", pnginfo=info)
    assert np.array_equal(signs_in(tmp_path / "edited.png"), SIGNS)


@pytest.mark.parametrize("name", ["stack.tif", "film.gif"])
def test_each_page_is_a_pattern(tmp_path, name):
    painted(255, 0).save(tmp_path / name, save_all=True, append_images=[painted(0, 255)])
    assert np.array_equal(make_two_valued(read_values([tmp_path / name]))[0], [SIGNS.ravel(), -SIGNS.ravel()])


def test_different_sizes_are_refused_with_both_unless_resized(tmp_path):
    painted(255, 0).save(tmp_path / "a.png")
    painted(255, 0).resize((80, 48), Image.Resampling.NEAREST).save(tmp_path / "b.png")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "._a.png").touch()
    files, others = list_files([tmp_path])
    assert others == [tmp_path / "notes.txt"]
    with pytest.raises(CapacitasError, match=r"b.png is 80×48, and .*a.png is 40×24"):
        read_values(files)
    found = read_values(files, shape=(24, 40), resize=True)
    assert found.names == ("a.png", "b.png") and (make_two_valued(found)[0] == SIGNS.ravel()).all()


def test_arrays_and_tables_of_patterns(tmp_path):
    stack = np.array([LIGHT, ~LIGHT])
    np.save(tmp_path / "stack.npy", stack)
    np.savetxt(tmp_path / "flat.csv", [SIGNS.ravel()], delimiter=",", fmt="%d")
    found = read_values([tmp_path / "stack.npy", tmp_path / "flat.csv"])
    assert (found.names, found.shape) == (("stack.npy[0]", "stack.npy[1]", "flat.csv"), (24, 40))
    signs, coding, _ = make_two_valued(found)
    assert np.array_equal(coding.decode(signs).reshape(3, 24, 40), [*stack, LIGHT])
    np.save(tmp_path / "grey.npy", np.arange(6).reshape(2, 3))
    with pytest.raises(CapacitasError, match=r"grey\.npy must be two-valued"):
        signs_in(tmp_path / "grey.npy")


@pytest.mark.parametrize("name", ["grey.png", "photo.jpg", "colour.bmp", "colour.webp", "colour.ppm"])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.7])
def test_a_truncated_picture_is_refused(tmp_path, name, share):
    FORMS[name]().save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(CapacitasError, match=name):
        read_picture(path)


def test_a_huge_picture_is_refused_from_its_header(tmp_path, monkeypatch):
    Image.new("1", (3000, 2000)).save(path := tmp_path / "huge.png")
    path.write_bytes(path.read_bytes()[:100])  # decoding it would fail in another way
    with pytest.raises(CapacitasError, match="3000×2000 pixels"):
        read_picture(path)
    monkeypatch.setattr(pictures, "MAX_PIXELS", 10**6)
    with pytest.raises(CapacitasError, match="over 1,000,000 pixels"):
        read_picture(path, resize=(8, 8))
