"""Pictures as grey levels from 0 to 1, and the level that parts dark from light."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, PngImagePlugin, UnidentifiedImageError

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.files.reading import decoding, reading
from capacitas.files.writing import FileName, atomic

PICTURE_SUFFIXES: tuple[str, ...] = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
PICTURE_SUFFIXES += (".pbm", ".pgm", ".ppm", ".pnm")
MAX_PIXELS = 80 * 10**6
MAX_NEURONS = 2048 * 2048

Shape = tuple[int, ...]

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # for some others Pillow runs a program
_MID_GREY = 127
_HOT_SHARE = 1e-4


def is_picture(path: Path) -> bool:
    """Whether a file is named as a picture, or is a PNG or JPEG under any name."""
    if path.suffix.lower() in PICTURE_SUFFIXES or not path.is_file():
        return path.suffix.lower() in PICTURE_SUFFIXES
    with reading(path), path.open("rb") as file:
        return file.read(4).startswith((b"\x89PNG", b"\xff\xd8\xff"))


def read_picture(path: Path, resize: Shape | None = None, colour: bool = False) -> Array:
    """Grey levels from 0 to 1, of shape (pages, height, width), where `resize` may set the last two.

    With `colour`, one more axis holds red, green and blue.
    """
    with _opened(path) as picture:
        shape = resize or picture.size[::-1]
        require_neurons(str(path), shape)
        if resize:
            picture.draft(None, (4 * max(resize), 4 * max(resize)))  # a JPEG decodes faster when small
        # A camera's further pictures in a JPEG are previews.
        count = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        needed = (30 if colour else 10) * count * shape[0] * shape[1]
        require_bytes(needed, f"Reading {path}", "Make it smaller with --resize.")
        pages = []
        for _, page in zip(range(count), ImageSequence.Iterator(picture), strict=False):
            flat = _opaque(ImageOps.exif_transpose(page), "RGB" if colour else "L")
            if resize:
                flat = flat.resize((resize[1], resize[0]), Image.Resampling.BILINEAR)
            levels = np.asarray(flat, dtype=np.float32) / (1 if flat.mode == "F" else 255)
            pages.append(np.dstack([levels] * 3) if colour and levels.ndim == 2 else levels)
    if len({page.shape for page in pages}) > 1:
        raise CapacitasError(f"The pages of {path} differ in size. Use --resize to give them one.")
    if not np.isfinite(stack := np.stack(pages)).all():
        raise CapacitasError(f"{path} has pixels that are no finite numbers. Fill them.")
    return stack


def split_level(levels: Array) -> float:
    """The grey level that maximises the variance between darker and lighter pixels (Otsu 1979).

    A few hot or dead pixels can outweigh all others in a dim picture, so they alone make no group.
    """
    values, counts = np.unique(levels, return_counts=True)
    while len(values) > 1:
        dark, moment = np.cumsum(counts, dtype=np.float64), np.cumsum(counts * values.astype(np.float64))
        spread = (moment[-1] * dark - moment * dark[-1])[:-1] ** 2 / (dark * (dark[-1] - dark))[:-1]
        cut = int(spread.argmax()) + 1
        rest = slice(cut) if 2 * dark[cut - 1] > dark[-1] else slice(cut, None)
        outliers = levels.size - counts[rest].sum()
        if outliers > max(2 * (levels.size > 100), 1, _HOT_SHARE * levels.size) or len(values[rest]) < 2:
            return float(values[cut - 1] / 2 + values[cut] / 2)
        values, counts = values[rest], counts[rest]
    return 0.5


def write_picture(levels: Array, path: FileName) -> None:
    """Write grey levels, or red, green and blue, as a PNG. Up to 0 is black, and from 1 is white."""
    with atomic(path) as draft:
        Image.fromarray(np.rint(255.0 * np.clip(levels, 0, 1)).astype(np.uint8)).save(draft, format="PNG")


def drawable(shape: Shape) -> bool:
    """Whether a pattern of this shape is a grey or a colour picture."""
    return len(shape) >= 2 and shape[2:] in ((), (3,))


def size_text(shape: Shape) -> str:
    """A picture's size as width×height, with ×3 for colour, or a flat pattern's length."""
    return "×".join(map(str, (*shape[1::-1], *shape[2:])))


def require_neurons(what: str, shape: Shape) -> None:
    """Refuse a picture with more pixels than a memory takes."""
    if shape[0] * shape[1] > MAX_NEURONS:
        raise CapacitasError(
            f"{what} would be a pattern of {size_text(shape)} pixels, and the limit is {MAX_NEURONS:,}. "
            "Make it smaller with --resize."
        )


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """The picture with only its header read, so that a huge one is refused before it is decoded."""
    too_large = CapacitasError(f"{path} has over {MAX_PIXELS:,} pixels, which is the limit. Shrink it first.")
    with decoding(path, "picture"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        # Editors write profiles and histories of several MB, and Pillow's limit for one chunk is 1 MB.
        usual, PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY
        try:
            with Image.open(path, formats=_FORMATS) as picture:
                if picture.width * picture.height > MAX_PIXELS:
                    raise too_large
                yield picture
        except Image.DecompressionBombError:
            raise too_large from None
        except UnidentifiedImageError:
            raise CapacitasError(f"{path} is damaged, or no picture. Convert it to PNG.") from None
        finally:
            PngImagePlugin.MAX_TEXT_CHUNK = usual


def _opaque(picture: Image.Image, mode: str) -> Image.Image:
    """In `mode`, or real grey. What is transparent becomes white, or black if the drawing is all light."""
    if picture.mode[0] in "IF":  # Pillow would clip deep levels, not scale them
        raw = np.asarray(picture)
        levels = raw.astype(np.float32) / (1 if picture.mode == "F" else 65535)
        clear = raw == picture.info.get("transparency", np.nan)
        levels[clear] = levels.min(where=~clear, initial=1) < 0.5
        return Image.fromarray(levels)
    if not picture.has_transparency_data:
        return picture.convert(mode)
    whole = picture.convert("RGBA")
    drawing, opacity = whole.convert(mode), whole.getchannel("A")
    on_white = Image.composite(drawing, Image.new(mode, whole.size, "white"), opacity)
    if np.asarray(on_white.convert("L")).min() <= _MID_GREY:
        return on_white
    return Image.composite(drawing, Image.new(mode, whole.size, "black"), opacity)
