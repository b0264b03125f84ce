"""Tables of inputs and labels, from CSV, TSV, ``.npy`` and ``.npz`` files."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Protocol

import numpy as np

from capacitas.core.arrays import Array, numeric
from capacitas.core.errors import CapacitasError
from capacitas.files.delimited import open_delimited, tidy
from capacitas.files.reading import ARRAY_SUFFIXES, main_array, read_arrays
from capacitas.files.writing import FileName

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip", ".json")


@dataclass(frozen=True)
class Table:
    """Finite `inputs`, one row a pattern. `columns` names them, if the file does."""

    inputs: Array
    columns: tuple[str, ...] | None
    labels: Array | None = None
    label: str | None = None


class Source(Protocol):
    """The columns of an open file."""

    path: Path
    names: list[str]
    """One for each column, or "" where it has none."""
    named: bool
    """Whether the inputs are meant to have names."""
    inputs: list[int]
    """The columns that are inputs unless the caller says otherwise."""

    def read(self, inputs: Sequence[int], label: int | None) -> tuple[Array, Array | None]:
        """These columns as a matrix of finite numbers, and that one as labels."""


def read_inputs(
    path: FileName, *, ignore: Sequence[str] = (), header: bool | None = None, encoding: str = "utf-8"
) -> Array:
    """Every column of a table but those in `ignore`, as a matrix of finite numbers."""
    return read_table(path, ignore=ignore, header=header, encoding=encoding).inputs


def read_table(
    path: FileName,
    *,
    label: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    header: bool | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read a table. A column is given by its name, or by its number counting from 1.

    Parameters
    ----------
    label
        The column of labels. Those of a text table stay text.
    columns
        The names of the inputs, in the order wanted. By default, and in a file that names no inputs,
        they are all other columns in the file's order.
    ignore
        Columns that are no inputs.
    header
        Whether a text table starts with column names. By default its first rows decide.
    encoding
        The encoding of a text table.
    """
    expected = [tidy(name) for name in (label, *(columns or ()), *ignore) if name is not None]
    with _open(Path(path), expected, header, encoding) as source:
        label_place = None if label is None else _find(source, label)
        left_out = {label_place, *(_find(source, name) for name in ignore)}
        places = [place for place in source.inputs if place not in left_out]
        if source.named and columns:
            places = [_find(source, name, numbered=False) for name in columns]
            for name, place in zip(columns, places, strict=True):
                if place in left_out:
                    raise CapacitasError(f"The column {name!r} is an input, so it cannot be left out.")
        elif source.named:
            _require_names(source, places)
        if not places:
            raise CapacitasError(
                f"{path} has no column left for the inputs. Separate columns with commas, semicolons or tabs."
            )
        inputs, labels = source.read(places, label_place)
    return Table(
        inputs,
        tuple(source.names[place] for place in places) if source.named else None,
        labels,
        None if label_place is None else source.names[label_place] or None,
    )


def _open(
    path: Path, expected: list[str], header: bool | None, encoding: str
) -> AbstractContextManager[Source]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise CapacitasError(f"{path} is a {suffix} file. Save the table as CSV, TSV, .npy or .npz.")
    if suffix not in ARRAY_SUFFIXES:
        return open_delimited(path, expected, header, encoding)
    if header is not None or encoding != "utf-8":
        raise CapacitasError(f"header and encoding apply to text tables. Leave them out for {path}.")
    return nullcontext(_Arrays(path))


def _require_names(source: Source, places: list[int]) -> None:
    """Each input needs a name of its own, by which a later table can be matched."""
    seen = {""}
    for place in places:
        name = source.names[place]
        if name in seen:
            cause = f"repeats the name {name!r}" if name else "has values but no name"
            raise CapacitasError(
                f"{source.path}: column {place + 1} {cause}. Give it a name of its own, or leave it out "
                f"with --ignore {place + 1}."
            )
        seen.add(name)


def _find(source: Source, wanted: str, numbered: bool = True) -> int:
    """The column of that name, in another letter case if need be, or else the one of that number."""
    wanted, names = tidy(wanted), source.names
    places = [place for place, name in enumerate(names) if name and name == wanted] or [
        place for place, name in enumerate(names) if name and name.casefold() == wanted.casefold()
    ]
    if len(places) > 1:
        raise CapacitasError(f"{source.path} has {len(places)} columns named {wanted!r}. Rename them.")
    if places:
        return places[0]
    if numbered and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    known = [name for name in names if name]
    hint = "".join(f" Did you mean {name!r}?" for name in get_close_matches(wanted, known, n=1))
    choices = [repr(name[:40]) for name in known[:20]] + ["..."] * (len(known) > 20)
    if not source.named:
        choices.append(f"the numbers 1 to {len(source.inputs)}, since it has no header")
    raise CapacitasError(f"{source.path} has no column {wanted!r}.{hint} It has: {', '.join(choices)}.")


class _Arrays:
    """A matrix of numbered columns, and the one-dimensional arrays beside it as named columns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        arrays = read_arrays(path)
        if "" in arrays and arrays[""].dtype.names:
            arrays = {name: arrays[""][name] for name in arrays[""].dtype.names}
        self._matrix: Array | None = None
        if any(array.ndim >= 2 for array in arrays.values()):
            matrix = numeric(arrays.pop(main_array(path, arrays)), str(path))
            self._matrix = matrix.reshape(len(matrix), -1)
        vectors = {name: array.ravel() for name, array in arrays.items() if array.shape[1:] in ((), (1,))}
        if "" in vectors:
            raise CapacitasError(f"{path} must have one pattern a row, not shape {arrays[''].shape}.")
        width = 0 if self._matrix is None else self._matrix.shape[1]
        self._vectors = dict(enumerate(vectors.values(), width))
        self.names = [""] * width + [tidy(name) for name in vectors]
        self.named = self._matrix is None
        self.inputs = list(range(width or len(vectors)))

    def read(self, inputs: Sequence[int], label: int | None) -> tuple[Array, Array | None]:
        if self._matrix is None:
            rows = len(self._vectors[inputs[0]])
            matrix = np.column_stack([numeric(self._column(at, rows), self._where(at)) for at in inputs])
        else:
            matrix = self._matrix if len(inputs) == self._matrix.shape[1] else self._matrix[:, inputs]
        self._require_finite(matrix, inputs)
        if label is None:
            return matrix, None
        labels = self._column(label, len(matrix))
        if labels.dtype.kind == "S":
            labels = np.strings.decode(labels, "utf-8", "replace")
        if labels.dtype.kind != "U":
            self._require_finite(numeric(labels, self._where(label))[:, None], [label])
        return matrix, labels

    def _column(self, place: int, rows: int) -> Array:
        if self._matrix is not None and place not in self._vectors:
            return self._matrix[:, place]
        vector = self._vectors[place]
        if len(vector) != rows:
            raise CapacitasError(f"{self._where(place)} has {len(vector)} values for {rows} rows.")
        return vector

    def _where(self, place: int) -> str:
        return f"{self.path}, column {repr(self.names[place]) if self.names[place] else place + 1}"

    def _require_finite(self, matrix: Array, places: Sequence[int]) -> None:
        if not (finite := np.isfinite(matrix)).all():
            row, column = divmod(int(np.argmin(finite)), len(places))
            raise CapacitasError(
                f"{self._where(places[column])}, row {row + 1}: {matrix[row, column]} is not a finite "
                "number. Correct it or delete the row."
            )
