"""The patterns and cues of a memory, from pictures, folders of pictures, arrays and tables."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capacitas.core.arrays import Array, Coding, Signs, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.files.pictures import PICTURE_SUFFIXES, Shape, read_picture, size_text, write_picture
from capacitas.files.reading import ARRAY_SUFFIXES, main_array, read_arrays, reading
from capacitas.files.writing import atomic

_TABLE_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class PatternSet:
    """Patterns as rows of ±1, with the name of each, the shape of one, and the coding of the first."""

    signs: Signs
    names: tuple[str, ...]
    shape: Shape
    coding: Coding


def list_files(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The files that `paths` stand for, and those in their folders that are passed over as no pictures."""
    files, others = [], []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        with reading(path):
            inside = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        pictures = [entry for entry in inside if entry.suffix.lower() in PICTURE_SUFFIXES]
        if not pictures:
            raise CapacitasError(f"The folder {path} holds no PNG or JPEG pictures.")
        files += pictures
        others += sorted(set(inside).difference(pictures))
    return files, others


def read_patterns(
    files: Sequence[Path], *, shape: Shape | None = None, resize: bool = False, known: Array | None = None
) -> PatternSet:
    """The patterns in `files`, which must all have one shape: `shape`, or else that of the first.

    With `resize`, pictures are brought to `shape`. `known` marks the pixels of a picture that count.
    """
    if not files:
        raise CapacitasError("Give at least one picture, folder or array.")
    short = len({path.name for path in files}) == len(files)
    standard = "the memory's patterns are"
    blocks: list[Signs] = []
    names: list[str] = []
    codings: list[Coding] = []
    for path in files:
        if path.suffix.lower() in ARRAY_SUFFIXES + _TABLE_SUFFIXES:
            if resize:
                raise CapacitasError(f"Only pictures can be resized, and {path} is not one.")
            block, coding = _read_array(path, shape)
            fix = "An array holds one pattern a row."
        else:
            block, coding = read_picture(path, shape if resize else None, known)[None], Coding()
            fix = "Use --resize to give the pictures one size."
        if shape is None:
            shape, standard = block.shape[1:], f"{path} is"
        if not _same_shape(block.shape[1:], shape):
            raise CapacitasError(
                f"The sizes differ: {path} is {size_text(block.shape[1:])}, and {standard} "
                f"{size_text(shape)}. {fix}"
            )
        if not blocks:
            require_bytes(
                3 * block.size * len(files), f"Reading {len(files):,} files", "Use fewer or resize."
            )
        name = path.name if short else str(path)
        names += [name] if len(block) == 1 else [f"{name}[{row}]" for row in range(len(block))]
        blocks.append(block.reshape(len(block), -1))
        codings.append(coding)
    assert shape is not None
    return PatternSet(np.concatenate(blocks), tuple(names), shape, codings[0])


def require_format(path: Path, count: int, shape: Shape) -> None:
    """Refuse an output that cannot hold `count` patterns of this shape."""
    suffix = path.suffix.lower()
    if suffix not in (".png", ".npy"):
        raise CapacitasError(f"Cannot write {path}: the name must end in .png or .npy.")
    if suffix == ".png" and (count > 1 or len(shape) != 2):
        cause = f"there are {count} cues" if count > 1 else "this memory holds no pictures"
        raise CapacitasError(f"Cannot write {path} as one picture: {cause}. Use a name that ends in .npy.")


def write_patterns(states: Array, shape: Shape, path: Path) -> None:
    """Write rows of two-valued states as one picture, or as an array with one pattern a row."""
    require_format(path, len(states), shape)
    if path.suffix.lower() == ".png":
        write_picture(states.reshape(shape), path)
    else:
        with atomic(path) as draft, draft.open("wb") as file:
            np.save(file, states.reshape(-1, *shape))


def _read_array(path: Path, shape: Shape | None) -> tuple[Signs, Coding]:
    """One pattern along the first axis, unless the whole array has the shape of one."""
    if path.suffix.lower() in _TABLE_SUFFIXES:
        from capacitas.files.tables import read_inputs

        array = read_inputs(path)
    else:
        arrays = read_arrays(path)
        array = arrays[main_array(path, arrays)]
    if not 1 <= array.ndim <= 3:
        raise CapacitasError(
            f"{path} has shape {array.shape}. Give (patterns, neurons) or (patterns, height, width)."
        )
    return two_valued(array[None] if array.ndim == 1 or array.shape == shape else array, str(path))


def _same_shape(one: Shape, other: Shape) -> bool:
    """A flat pattern fits a picture with as many pixels."""
    return one == other or (1 in (len(one), len(other)) and math.prod(one) == math.prod(other))
