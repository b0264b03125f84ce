"""The patterns and cues of a memory, from pictures, folders of pictures, arrays, tables and drawings.

`read_values` gives the numbers or grey levels as they are, `make_two_valued` turns those into ±1, and
`make_real` leaves them real.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from capacitas.core.arrays import Array, Coding, Signs, signs_of
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.files.grids import Numbers, arranged, read_numbers
from capacitas.files.options import AS_IT_IS, Reading
from capacitas.files.pictures import (
    PICTURE_SUFFIXES,
    Shape,
    drawable,
    is_picture,
    read_picture,
    size_text,
    split_level,
    write_picture,
)
from capacitas.files.reading import note, reading
from capacitas.files.writing import atomic

Levels = Sequence[float | None]
"""For each pattern, the grey level at which its picture was cut into dark and light."""


@dataclass(frozen=True)
class Block:
    """The patterns of one file, one a row: grey levels from 0 to 1 for a `picture`, and else its numbers."""

    path: Path
    rows: Array
    picture: bool


@dataclass(frozen=True)
class PatternSet:
    """Patterns as they were read, with the name of each, the shape of one, and any names of its entries."""

    blocks: Sequence[Block]
    names: tuple[str, ...]
    shape: Shape
    columns: tuple[str, ...] | None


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
            raise CapacitasError(f"The folder {path} holds no pictures. Name other files one by one.")
        files += pictures
        others += sorted(set(inside).difference(pictures))
    return files, others


def read_values(
    files: Sequence[Path],
    options: Reading = AS_IT_IS,
    *,
    shape: Shape | None = None,
    resize: bool = False,
    columns: Sequence[str] | None = None,
    grid: bool | None = None,
    colour: bool = False,
) -> PatternSet:
    """The patterns in `files`, which must all have one shape: `shape`, or else that of the first.

    With `resize`, pictures are brought to `shape`. Named columns are matched to `columns`, or else to those
    of the first table. `grid` says whether a matrix is one pattern, and not one a row. With `colour`,
    pictures have three channels.
    """
    if not files:
        raise CapacitasError("Give at least one picture, folder or array.")
    tables: dict[Path, Numbers] = {}
    for path in files:
        if not is_picture(path):
            if resize:
                raise CapacitasError(f"Only pictures can be resized, and {path} is not one.")
            tables[path] = read_numbers(path, options, columns)
            if columns and not tables[path].columns:
                note(f"{path} names no columns, so they are matched by position.")
            columns = columns or tables[path].columns
    if not tables:
        options.refuse("pictures")
    alike = Counter(table.values.shape for table in tables.values())
    if options.transpose and grid is None and shape is None:
        grid = False
    short = len({path.name for path in files}) == len(files)
    standard, blocks, names = "the memory's patterns are", list[Block](), list[str]()
    for path in files:
        if table := tables.get(path):
            values, fix = (
                arranged(table, shape, grid, alike[table.values.shape]),
                "An array holds one pattern a row.",
            )
        else:
            values = read_picture(path, shape[:2] if resize and shape else None, colour)
            fix = "Use --resize to give the pictures one size."
        if values.ndim > 3 and not drawable(values.shape[1:]):
            raise CapacitasError(
                f"{path} has shape {values.shape}. Give (patterns, neurons) or (patterns, height, width), "
                "with a last axis of 3 for colour."
            )
        if shape is None:
            shape, standard = values.shape[1:], f"{path} is"
        if not _same_shape(values.shape[1:], shape):
            raise CapacitasError(
                f"The sizes differ: {path} is {size_text(values.shape[1:])}, and {standard} "
                f"{size_text(shape)}. {fix}"
            )
        if not blocks:
            require_bytes(
                7 * values.size * len(files), f"Reading {len(files):,} files", "Use fewer or resize."
            )
        name = path.name if short else str(path)
        own = table.names if table and table.names and len(table.names) == len(values) else None
        names += own or ([name] if len(values) == 1 else [f"{name}[{row}]" for row in range(len(values))])
        blocks.append(Block(path, values.reshape(len(values), -1), table is None))
    assert shape is not None
    fits = columns and len(columns) == math.prod(shape)
    return PatternSet(blocks, tuple(names), shape, tuple(columns) if columns and fits else None)


def without_colour(found: PatternSet) -> PatternSet:
    """Pictures that were read in colour, with one channel if they all turn out to be grey."""
    pixels = [block.rows.reshape(len(block.rows), -1, 3) for block in found.blocks]
    if any((part != part[..., :1]).any() for part in pixels):
        return found
    blocks = [replace(block, rows=block.rows[:, ::3]) for block in found.blocks]
    return replace(found, blocks=blocks, shape=found.shape[:2])


def make_real(found: PatternSet, white: float = 1.0) -> Array:
    """The rows as they were read, but that pictures run from 0 to `white`."""
    return np.concatenate([white * block.rows if block.picture else block.rows for block in found.blocks])


def white_level(stored: Array) -> float:
    """The value of a white pixel among these real patterns."""
    if stored.min() < 0 or stored.max() > 255:
        raise CapacitasError(
            f"The memory's values run from {stored.min():g} to {stored.max():g}, and a picture's from 0 to 1 "
            "or to 255. Use .npy files for the cue and the result."
        )
    return 1.0 if stored.max() <= 1 else 255.0


def masks_for(found: PatternSet, known: Array | None) -> Array:
    """One row of `known` for each cue."""
    count = len(found.names)
    if known is not None and len(known) not in (1, count):
        raise CapacitasError(f"There are {len(known)} masks. Give one, or one for each of {count} cues.")
    return np.broadcast_to(True if known is None else known, (count, math.prod(found.shape)))


def make_two_valued(found: PatternSet) -> tuple[Signs, Coding, Levels]:
    """Rows of ±1, the coding of the first file, and the grey levels at which pictures were cut."""
    signs, codings, levels = [], [], list[float | None]()
    for block in found.blocks:
        if block.picture:
            cuts = [split_level(row) for row in block.rows]
            part, coding = signs_of(block.rows > np.array(cuts, dtype=np.float32)[:, None]), Coding()
        else:
            part, coding = _two_values(block, block.rows)
        signs.append(part)
        codings.append(coding)
        levels += cuts if block.picture else [None] * len(part)
    return np.concatenate(signs), codings[0], tuple(levels)


def make_cues(found: PatternSet, known: Array | None, stored: Array, levels: Levels) -> Signs:
    """Rows of ±1, with 0 where an entry is not `known`, is NaN, or is 0 among ±1.

    A picture is cut at its own grey level, or at that of a `stored` pattern if it then fits that one better:
    the light half of a photograph has another level of its own than the whole had.
    """
    masks, cues, up = masks_for(found, known), list[Array](), stored > 0
    for block in found.blocks:
        rows, mask = block.rows, masks[len(cues) : len(cues) + len(block.rows)]
        if not block.picture:
            mask = mask & ~np.isnan(rows)
            if np.isin(rows[mask], (-1, 0, 1)).all() and (rows[mask] == -1).any():
                mask = mask & (rows != 0)
        if not mask.any(axis=1).all():
            raise CapacitasError(
                f"A cue in {block.path} has no known entry. A mask is 1 or white where it has."
            )
        if block.picture:
            cuts = [_cut(row, seen, up, levels) for row, seen in zip(rows, mask, strict=True)]
            signs = signs_of(rows > np.array(cuts, dtype=np.float32)[:, None])
        else:
            signs = _two_values(block, np.where(mask, rows, rows[mask][0]))[0]
        cues.extend(signs * mask)
    return np.array(cues)


def _cut(grey: Array, known: Array, up: Array, levels: Levels) -> float:
    if not known.all():
        grey, up = grey[known], up[:, known]
    own = split_level(grey)
    if not any(levels) or ((grey == grey.min()) | (grey == grey.max())).all():
        return own
    light = grey > own
    fits = [
        (np.count_nonzero((grey > level) == pattern), level)
        for pattern, level in zip(up, levels, strict=False)
        if level is not None
    ]
    agreeing = [np.count_nonzero(light == pattern) for pattern in up]
    return own if max(*agreeing, grey.size - min(agreeing)) > max(fits)[0] else max(fits)[1]


def _two_values(block: Block, rows: Array) -> tuple[Signs, Coding]:
    """Of any two values the greater is +1. A single value is +1 if it is positive."""
    low, high = rows.min(), rows.max()
    if ((rows != low) & (rows != high)).any():
        values, counts = np.unique(rows, return_counts=True)
        odd = np.nan if np.isnan(low) else values[counts.argmin()]
        row, column = np.argwhere(np.isnan(rows) | (rows == odd))[0]
        raise CapacitasError(
            f"{block.path} must be two-valued, such as ±1, 0/1 or 0/255, but has {len(values):,} values, "
            f"such as {odd} at entry {column + 1} of pattern {row + 1}. "
            "For real values, store with --model modern-hopfield."
        )
    signs = signs_of(rows > (low if low < high else 0))
    return signs, Coding(0 if rows.dtype.kind in "bu" or low == 0 else -1, rows.dtype.name)


def require_format(path: Path, count: int, shape: Shape) -> None:
    """Refuse an output that cannot hold `count` patterns of this shape."""
    suffix = path.suffix.lower()
    if suffix not in (".png", ".npy"):
        raise CapacitasError(f"Cannot write {path}: the name must end in .png or .npy.")
    if suffix == ".png" and (count > 1 or not drawable(shape)):
        cause = f"there are {count} cues" if count > 1 else "this memory holds no pictures"
        raise CapacitasError(f"Cannot write {path} as one picture: {cause}. Use a name that ends in .npy.")


def write_patterns(states: Array, shape: Shape, path: Path) -> None:
    """Write rows of states as one picture, or as an array with one pattern a row."""
    require_format(path, len(states), shape)
    if path.suffix.lower() == ".png":
        write_picture(states.reshape(shape), path)
    else:
        with atomic(path) as draft, draft.open("wb") as file:
            np.save(file, states.reshape(-1, *shape))


def _same_shape(one: Shape, other: Shape) -> bool:
    """A flat pattern fits a picture with as many pixels."""
    return one == other or (1 in (len(one), len(other)) and math.prod(one) == math.prod(other))
