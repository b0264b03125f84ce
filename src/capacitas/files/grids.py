"""The numbers in a file of patterns, and which of them make up one pattern."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from capacitas.core.arrays import Array, numeric
from capacitas.core.errors import CapacitasError
from capacitas.files.options import Reading
from capacitas.files.pictures import Shape
from capacitas.files.reading import ARRAY_SUFFIXES, main_array, note, read_text, read_variables

_BLANKS = " .·_-0oO□░"  # of two characters, the one that comes first here is the low one
_WIDEST = 3  # a matrix that is more times wider than high is not taken for a picture


@dataclass(frozen=True)
class Numbers:
    """What one file holds, as it was read.

    `height` is that of its runs of rows between empty lines, if they are all alike.
    With `drawn`, the file was characters.
    """

    path: Path
    values: Array
    columns: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None
    height: int | None = None
    drawn: bool = False


def read_numbers(path: Path, options: Reading, columns: Sequence[str] | None) -> Numbers:
    """The array, table or drawing in `path`. Named columns come in the order of `columns`."""
    if path.suffix.lower() in ARRAY_SUFFIXES and options.changed().keys() <= {"sheet", "transpose"}:
        arrays = read_variables(path)
        array = numeric(arrays[main_array(path, arrays, options.sheet)], str(path))
        if array.ndim == 0:
            raise CapacitasError(f"{path} holds one number. Give one pattern a row.")
        return Numbers(path, np.moveaxis(array, -1, 0) if options.transpose else array)

    from capacitas.files.formats import BINARY_SUFFIXES
    from capacitas.files.tables import read_table

    if path.suffix.lower() not in BINARY_SUFFIXES and (drawing := _drawing(path, options)):
        return drawing
    table = read_table(path, options, columns=columns, categories={})
    return Numbers(
        path,
        table.inputs,
        table.columns,
        table.row_names,
        None if len(table.skipped) else _height(table.rows),
    )


def _height(lines: Array) -> int | None:
    heights = {len(run) for run in np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)}
    return heights.pop() if len(heights) == 1 and heights != {1} else None


def _drawing(path: Path, options: Reading) -> Numbers | None:
    """Lines of two characters, such as ``#.`` or ``01``, as ±1, and ``?`` as 0. None for any other text."""
    text = re.sub(r"(?m)^# +[^\W\d_]{2}.*", "", read_text(path, options.encoding)[0])
    signs = set(text[:100_000]) - set("\n\t ,;?")
    if not 0 < len(signs) <= 2:
        return None
    if any(map(str.isdigit, signs)) and not (
        signs <= set("01") and re.fullmatch(r"(\s*^[01?]{2,} *$)+\s*", text, re.M)
    ):
        return None
    replace(options, encoding="utf-8", transpose=False).refuse(path)
    text = re.sub(r"[\t ,;]" if len(signs) == 2 else r"[\t,;]", "", text)
    lines = {row: line.rstrip() for row, line in enumerate(text.split("\n")) if line.strip()}
    width = max(map(len, lines.values()))
    for row, line in lines.items():
        if (len(signs) == 2 and len(line) < width) or set(line) - signs - set(" ?"):
            raise CapacitasError(
                f"{path}, row {row + 1}: it should be {width} of {' and '.join(sorted(signs))}."
            )
    high = max(signs, key=lambda sign: ((_BLANKS + sign).index(sign), sign))
    grid = np.array([list(line.ljust(width)) for line in lines.values()])
    up = (grid == high) & (len(signs) == 2 or high not in _BLANKS)
    values = np.where(up, 1, np.where(grid == "?", 0, -1)).astype(np.int8)
    if options.transpose:
        return Numbers(path, values.T)
    height = _height(np.array(list(lines)))
    if height is None and any(row + 1 in lines for row in lines):
        raise CapacitasError(
            f"The grids in {path} differ in height. Draw each of their rows, with . for a blank."
        )
    return Numbers(path, values, height=height, drawn=True)


def arranged(found: Numbers, shape: Shape | None, grid: bool | None, files: int) -> Array:
    """The values with one pattern along the first axis.

    A matrix holds one pattern a row, or else grids. `grid` says which, or else the `shape` that is wanted
    does. Otherwise it holds grids where its rows, in `files` such files, would be too many to store.
    """
    values, path = found.values, found.path
    if values.ndim == 1 or values.shape == shape:
        return values[None]
    if values.ndim > 2:
        return values
    (rows, width), height = values.shape, found.height or len(values)
    if width == 1:
        return values.reshape(-1, height)
    if grid is None and shape:
        size = math.prod(shape)
        if rows == size != width:
            raise CapacitasError(f"{path} has {rows} rows of {width}. If each is a column, say --transpose.")
        grid = height > 1 and width != size and (height * width == size or height < rows or found.drawn)
    elif grid is None and height > 1:
        several = files > 1 or height < rows
        shaped = width <= _WIDEST * height and (
            found.drawn or (files * rows >= width if several else rows == width)
        )
        grid = (found.drawn and height < rows) or (shaped and not found.names and not found.columns)
        if not grid and rows > width:
            raise CapacitasError(
                f"{path} has {rows} rows of {width}: more patterns than neurons. If each is a column, "
                "say --transpose. If each is a row, say --no-grid. If the file is a picture, say --grid."
            )
        if grid:
            note(f"{path} is read as pictures of {width}×{height}. If each row is a pattern, say --no-grid.")
        elif several:
            note(f"{path} is read as one pattern a row. For pictures of {width}×{height}, say --grid.")
    return values.reshape(-1, height, width) if grid else values
