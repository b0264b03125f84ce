"""Pictures as patterns: a light pixel is +1 and a dark one −1."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from capacitas.core.arrays import Array, Signs
from capacitas.core.errors import CapacitasError
from capacitas.files.reading import reading
from capacitas.files.writing import FileName, atomic

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
MAX_PIXELS = 80 * 10**6
MAX_NEURONS = 2048 * 2048

Shape = tuple[int, ...]

_MID_GREY = 127


def read_picture(path: Path, resize: Shape | None = None, known: Array | None = None) -> Signs:
    """A picture as ±1, of shape (height, width), or of the shape `resize`.

    Light and dark are split where the two groups of grey levels are most distinct (Otsu's method). With a
    mask `known` of the same shape, only its pixels decide where that is.
    """
    with _opened(path) as picture:
        require_neurons(str(path), resize or picture.size[::-1])
        if resize:
            picture.draft(None, (4 * max(resize), 4 * max(resize)))  # a JPEG decodes faster when small
        grey = _grey(ImageOps.exif_transpose(picture))
        if resize:
            grey = grey.resize((resize[1], resize[0]), Image.Resampling.BILINEAR)
    levels = np.asarray(grey)
    counted = levels[known] if known is not None and known.shape == levels.shape else levels
    return np.where(levels > _split(counted), np.int8(1), np.int8(-1))


def write_picture(signs: Array, path: FileName) -> None:
    """Write a matrix as a PNG that is white where it is positive and black elsewhere."""
    with atomic(path) as draft:
        Image.fromarray(signs > 0).convert("L").save(draft, format="PNG")


def size_text(shape: Shape) -> str:
    """A picture's size as width×height, or a flat pattern's length."""
    return "×".join(map(str, reversed(shape)))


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
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            with Image.open(path, formats=("PNG", "JPEG")) as picture:
                if picture.width * picture.height > MAX_PIXELS:
                    raise too_large
                yield picture
        except Image.DecompressionBombError:
            raise too_large from None
        except UnidentifiedImageError:
            raise CapacitasError(f"{path} is not a PNG or JPEG picture. Convert it to one.") from None
        except SyntaxError as error:
            raise CapacitasError(f"{path} is damaged: {error}.") from None


def _grey(picture: Image.Image) -> Image.Image:
    """8-bit grey. What is transparent becomes white, or black if the drawing itself is all light."""
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit levels, not scale them
        levels = np.asarray(picture, dtype=np.float32)
        return Image.fromarray((levels * (255 / max(float(levels.max()), 1))).round().astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("L")
    grey, opacity = picture.convert("RGBA").convert("LA").split()
    on_white = Image.composite(grey, Image.new("L", grey.size, 255), opacity)
    if np.asarray(on_white).min() <= _MID_GREY:
        return on_white
    return Image.composite(grey, Image.new("L", grey.size, 0), opacity)


def _split(levels: Array) -> int:
    """The grey level that maximises the variance between the darker and the lighter pixels."""
    counts = np.bincount(levels.ravel(), minlength=256).astype(np.float64)
    dark, moment = np.cumsum(counts), np.cumsum(counts * np.arange(256))
    spread = (moment[-1] * dark - moment * dark[-1]) ** 2 / np.maximum(dark * (dark[-1] - dark), 1)
    best = np.flatnonzero(spread == spread.max())
    return int(best[len(best) // 2]) if spread.any() else _MID_GREY
