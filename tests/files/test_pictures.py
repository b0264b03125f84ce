import numpy as np
import pytest
from PIL import Image

from capacitas.core.errors import CapacitasError
from capacitas.files import pictures
from capacitas.files.patterns import list_files, read_patterns
from capacitas.files.pictures import read_picture, write_picture

LIGHT = np.kron(np.random.default_rng(0).random((3, 5)) < 0.5, np.ones((8, 8), dtype=bool))
SIGNS = np.where(LIGHT, 1, -1)


def painted(light, dark, dtype=np.uint8):
    where = LIGHT[..., None] if np.ndim(light) else LIGHT
    return Image.fromarray(np.where(where, light, dark).astype(dtype))


FORMS = {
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
    assert np.array_equal(read_picture(tmp_path / name), SIGNS)


def test_a_camera_s_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn it clockwise to show it"
    painted(255, 0).rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    assert np.array_equal(read_picture(tmp_path / "turned.jpg"), SIGNS)


@pytest.mark.parametrize("signs", [SIGNS, np.ones((2, 3)), -np.ones((2, 3))])
def test_a_written_picture_reads_back(tmp_path, signs):
    write_picture(signs, tmp_path / "out.png")
    assert np.array_equal(read_picture(tmp_path / "out.png"), signs)


def test_what_a_mask_hides_does_not_move_the_split(tmp_path):
    known = np.indices(LIGHT.shape)[1] < 24
    Image.fromarray(np.where(known, np.where(LIGHT, 40, 10), 255).astype(np.uint8)).save(tmp_path / "cue.png")
    assert np.array_equal(read_picture(tmp_path / "cue.png", known=known)[known], SIGNS[known])
    assert (read_picture(tmp_path / "cue.png")[known] == -1).all()


def test_different_sizes_are_refused_with_both_unless_resized(tmp_path):
    painted(255, 0).save(tmp_path / "a.png")
    painted(255, 0).resize((80, 48), Image.Resampling.NEAREST).save(tmp_path / "b.png")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "._a.png").touch()
    files, others = list_files([tmp_path])
    assert others == [tmp_path / "notes.txt"]
    with pytest.raises(CapacitasError, match=r"b.png is 80×48, and .*a.png is 40×24"):
        read_patterns(files)
    found = read_patterns(files, shape=(24, 40), resize=True)
    assert found.names == ("a.png", "b.png") and (found.signs == SIGNS.ravel()).all()


def test_arrays_and_tables_of_patterns(tmp_path):
    stack = np.array([LIGHT, ~LIGHT])
    np.save(tmp_path / "stack.npy", stack)
    np.savetxt(tmp_path / "flat.csv", [SIGNS.ravel()], delimiter=",", fmt="%d")
    found = read_patterns([tmp_path / "stack.npy", tmp_path / "flat.csv"])
    assert (found.names, found.shape) == (("stack.npy[0]", "stack.npy[1]", "flat.csv"), (24, 40))
    assert np.array_equal(found.coding.decode(found.signs).reshape(3, 24, 40), [*stack, LIGHT])
    np.save(tmp_path / "grey.npy", np.arange(6).reshape(2, 3))
    with pytest.raises(CapacitasError, match=r"grey\.npy must be two-valued"):
        read_patterns([tmp_path / "grey.npy"])


@pytest.mark.parametrize("name", ["grey.png", "photo.jpg"])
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
