"""Opening a table of any format, each through its own library."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from capacitas.core.arrays import Array, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.files.cells import Source, tidy
from capacitas.files.delimited import Delimited, as_text
from capacitas.files.options import Reading
from capacitas.files.reading import (
    ARRAY_SUFFIXES,
    choose,
    decoding,
    main_array,
    note,
    read_text,
    read_variables,
    require_room,
)

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_OTHERS = (".zip", ".json", ".jsonl", ".h5", ".hdf5", ".pkl", ".pickle", ".pt", ".rds", ".rdata", ".feather")
BINARY_SUFFIXES = ARRAY_SUFFIXES + _WORKBOOKS + _PARQUET + _OTHERS


def open_table(path: Path, options: Reading, expected: Collection[str]) -> Source:
    """The columns in `path`. A first row that holds one of the `expected` names is their header."""
    suffix = path.suffix.lower()
    if suffix in _OTHERS:
        raise CapacitasError(f"{path} is a {suffix} file. Save the table as CSV, Excel, Parquet or .npy.")
    if suffix not in BINARY_SUFFIXES:
        options.refuse(path, "sheet")
        text, plain = read_text(path, options.encoding)
        return Delimited(path, text, options, expected, plain)
    options.refuse(path, "separator", "encoding")
    if suffix in _WORKBOOKS:
        return Delimited(path, as_text(_sheet(path, options), ","), replace(options, separator=","), expected)
    options.refuse(path, "header", "decimal")
    return _parquet(path, options) if suffix in _PARQUET else _arrays(path, options)


class _Typed(Source):
    """Columns that come with their types."""

    def __init__(self, path: Path, frame: pd.DataFrame, names: list[str], inputs: int) -> None:
        self.path, self.names, self.inputs = path, list(map(tidy, names)), list(range(inputs))
        self.named, self._frame = any(names[:inputs]), frame
        self.beside: dict[int, Array] = {}

    def read(self, inputs: list[int], as_text: Collection[int]) -> pd.DataFrame:
        for place in self.beside.keys() & {*inputs, *as_text}:
            vector, (rows, width) = self.beside[place], self._frame.shape
            if len(vector) != rows:
                fix = " If each example is a column, say --transpose." * (len(vector) == width)
                raise CapacitasError(
                    f"{self.path}, column {self.name(place)} has {len(vector)} values for {rows} rows.{fix}"
                )
            self._frame[place] = vector
        return self._frame


def _arrays(path: Path, options: Reading) -> Source:
    """A matrix of numbered columns, and the one-dimensional arrays beside it as named columns."""
    arrays = read_variables(path)
    if "" in arrays and arrays[""].dtype.names:
        arrays = {name: arrays[""][name] for name in arrays[""].dtype.names}
    matrix = None
    if options.sheet or "" in arrays or any(array.ndim >= 2 for array in arrays.values()):
        matrix = numeric(arrays.pop(main_array(path, arrays, options.sheet)), str(path))
        if matrix.ndim < 2:
            raise CapacitasError(f"{path} must have one pattern a row, not shape {matrix.shape}.")
        matrix = np.moveaxis(matrix, -1, 0) if options.transpose else matrix
        matrix = matrix.reshape(len(matrix), -1).astype(matrix.dtype.newbyteorder("="), copy=False)
    vectors = {name: array.ravel() for name, array in arrays.items() if array.size in array.shape}
    if matrix is None:
        options.refuse(path, "transpose")
        matrix = np.empty((max(map(len, vectors.values()), default=0), 0))
    width = matrix.shape[1]
    source = _Typed(path, pd.DataFrame(matrix, copy=False), [""] * width + [*vectors], width or len(vectors))
    source.beside = {
        place: np.strings.decode(vector, "utf-8", "replace") if vector.dtype.kind == "S" else vector
        for place, vector in enumerate(vectors.values(), width)
    }
    return source


def _parquet(path: Path, options: Reading) -> Source:
    from pyarrow import parquet

    options.refuse(path, "sheet")
    with decoding(path, "Parquet"):
        facts = parquet.read_metadata(path.absolute())
        groups = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        require_room(path, max(groups, 8 * facts.num_rows * facts.num_columns))
        frame = pd.read_parquet(path.absolute())
    if options.transpose:
        frame = frame.T.infer_objects()
    # pandas's index goes last, and is no input.
    names, inputs = [*map(str, frame.columns), str(frame.index.name or "")], frame.shape[1]
    source = _Typed(path, frame.set_axis(range(inputs), axis=1).reset_index(drop=True), names, inputs)
    source.beside = {inputs: frame.index.to_numpy()}
    return source


def _sheet(path: Path, options: Reading) -> list[list[Any]]:
    """The cells of a workbook's one sheet that holds a table, or of the chosen one."""
    from python_calamine import CalamineWorkbook

    with decoding(path, "Excel or OpenDocument"):
        require_room(path, path.stat().st_size)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                require_room(path, sum(member.file_size for member in archive.infolist()))
                for name in archive.namelist():  # one stray cell far out makes the whole rectangle count
                    with archive.open(name) as member:
                        corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', member.read(2000))
                    if corner:
                        width = sum(26**at * (letter - 64) for at, letter in enumerate(corner[1][::-1]))
                        require_bytes(100 * width * int(corner[2]), f"Reading {path}", "Use a part of it.")
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if options.sheet:
                names = [choose(path, "sheet", names, options.sheet)]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            # A sheet of notes holds no row with two numbers.
            tables = [
                name
                for name, sheet in sheets.items()
                if any(
                    sum(type(cell) in (int, float) for cell in row) > 1 for row in sheet.to_python(nrows=100)
                )
            ]
            name = choose(
                path, "sheet", tables or [name for name in names if sheets[name].height] or names[:1], None
            )
            rows = sheets[name].to_python(skip_empty_area=False)
    if len(names) > 1:
        note(f"{path}: the table is read from the sheet {name!r}.")
    mark = "," if options.decimal == "comma" else "."

    def spelled(value: float) -> int | str:  # a workbook holds the label 1 as 1.0
        return int(value) if value.is_integer() else repr(value).replace(".", mark)

    return [[spelled(cell) if type(cell) is float else cell for cell in row] for row in rows]
