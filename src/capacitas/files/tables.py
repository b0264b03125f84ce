"""What a table means: which columns are inputs, categories, labels or the names of its rows."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.files.cells import MISSING, Source, counts, is_value, marks, tidy
from capacitas.files.columns import Column
from capacitas.files.formats import open_table
from capacitas.files.options import AS_IT_IS, Reading
from capacitas.files.reading import note
from capacitas.files.writing import FileName

Categories = Mapping[int, tuple[str, ...]]
"""The values of each column of categories, by its place among the columns that are read."""

_INDEX_NAME = re.compile(r"#|unnamed: [\d.]+|\.\.\.1|(.*[ _])?id|index|row([ _]?(names?|number))?")


@dataclass(frozen=True)
class Table:
    """Finite `inputs`, one row a pattern, read from the `columns` that the file may name.

    A column of `categories` gives one input of 0 or 1 for each of its values. `rows` are the places of the
    patterns in the file, and `skipped` those of the rows that were left out for a missing cell.
    """

    inputs: Array
    columns: tuple[str, ...] | None
    labels: Array | None
    label: str | None
    categories: Categories
    row_names: tuple[str, ...] | None
    rows: Array
    skipped: Array


def read_inputs(path: FileName, options: Reading = AS_IT_IS) -> Array:
    """The inputs of a table without labels, as a matrix of finite numbers."""
    return read_table(path, options).inputs


def read_table(
    path: FileName,
    options: Reading = AS_IT_IS,
    *,
    label: str | None = None,
    columns: Sequence[str] | None = None,
    width: int | None = None,
    categories: Categories | None = None,
) -> Table:
    """Read a table of any format.

    Parameters
    ----------
    label
        The column of labels, by name or by number from 1. Those of a text table stay text.
    columns
        The names of the inputs, in the order wanted. By default, and in a file that names no inputs,
        they are all other columns in the file's order, less those that name or number the rows.
    width
        The number of columns that a network reads. Of just so many, none is taken for row numbers.
    categories
        Those of an earlier table. By default they are found. Patterns have none and no `width`, and any
        column of words names them.
    """
    given = (label, *options.ignore, *options.keep, *options.categories)  # a number here may be a place
    expected = [*(columns or ()), *(name for name in given if name and not is_value(name))]
    if categories is not None:
        options.refuse("patterns, or a table for a saved network", "categories")
    try:
        source = open_table(Path(path), options, list(map(tidy, expected)))
        reader = _Reader(source, options, label, columns, width, categories)
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().splitlines()[0].split("error: ")[-1]
        raise CapacitasError(
            f"Cannot read {path} as a table: {cause}. Check its quotes and separators."
        ) from None
    return reader.table()


class _Reader:
    """The cells of a table, and the `places` of its inputs. `worded` are those that are not plain numbers."""

    def __init__(
        self,
        source: Source,
        options: Reading,
        label: str | None,
        columns: Sequence[str] | None,
        width: int | None,
        categories: Categories | None,
    ) -> None:
        self.source, self.skip, self.width, self.earlier = source, options.skip_missing, width, categories
        self.label = None if label is None else _find(source, label)
        ignored, self.kept, self.asked = (
            {_find(source, name) for name in names}
            for names in (options.ignore, options.keep, options.categories)
        )
        self.places = [place for place in source.inputs if place not in ignored and place != self.label]
        if source.named and columns:
            self.places = [_find(source, name, numbered=False) for name in columns]
            for place in ignored.intersection(self.places):
                raise CapacitasError(
                    f"The column {source.name(place)} is an input, so it cannot be left out."
                )
        self.settled = bool(source.named and columns) or len(self.places) == width
        if self.settled:
            self.asked = {self.places[at] for at in categories or ()}
        self.frame = source.read(self.places, [*self.asked, *([] if self.label is None else [self.label])])
        if not len(self.frame):
            raise CapacitasError(f"{source.path} has no rows of data.")
        plain = {
            at for at, kind in self.frame.dtypes.items() if isinstance(kind, np.dtype) and kind.kind in "biuf"
        }
        self.worded = {at: self._column(at) for at in self.places if at not in plain or at in self.asked}

    def table(self) -> Table:
        row_names = self._spare_names() if self.settled else self._take_out_indexes()
        self._check_places()
        categories = self._categories()
        labels = None if self.label is None else self._column(self.label)
        everything = np.array_equal(self.frame.columns, self.places)
        frame = (self.frame if everything else self.frame[self.places]).copy(deep=False)
        for place, column in self.worded.items():
            frame[place] = column.values[column.codes]
        numbers = frame.to_numpy(dtype=None if frame.dtypes.nunique() == 1 else np.float64)
        whole = self._whole_rows(numbers, labels)
        names, rows = tuple(self.source.names[place] for place in self.places), frame.index.to_numpy()
        return Table(
            _with_indicators(numbers[whole], categories),
            names if all(names) else None,
            labels.labels(whole) if labels else None,
            (self.source.names[labels.place] or None) if labels else None,
            categories,
            tuple(row_names.texts[row_names.codes][whole]) if row_names else None,
            rows[whole],
            np.delete(rows, whole),
        )

    def _column(self, place: int) -> Column:
        return Column(self.source, self.frame, place, place in self.kept)

    def _spare_names(self) -> Column | None:
        """The names of patterns, in a column that was not asked for."""
        spare = sorted(set(self.source.inputs).difference(self.places).intersection(self.frame))
        columns = map(self._column, spare if self.width is None else ())
        return next((column for column in columns if column.only_words), None)

    def _take_out_indexes(self) -> Column | None:
        """Leave out the columns that name or number the rows, and return the one with names."""
        names, chosen = None, self.kept | self.asked
        for place in [place for place in self.places if place not in chosen and self._is_index(place)]:
            if len(self.places) > 1:
                self.places.remove(place)
                name, column = self.source.name(place), self.worded.pop(place, None)
                option = "keep" if column is None else "categories" if self.earlier is None else None
                fix = f" To use it, say --{option} {name}." if option and self.width is None else ""
                note(f"{self.source.path}: column {name} names or numbers the rows, and is no input.{fix}")
                names = names or column
        return names

    def _is_index(self, place: int) -> bool:
        source, column, first = self.source, self.worded.get(place), place == self.source.inputs[0]
        if not (source.named or column or first):
            return False
        cells, name = self.frame[place], source.names[place].lower()
        if source.named and first and not name:
            return True  # as pandas and R write it
        if column and column.only_words:
            return (self.earlier == {} and self.width is None) or (len(cells) > 3 and cells.is_unique)
        if source.named and _INDEX_NAME.fullmatch(name) and len(cells) > 2 and cells.is_unique:
            return bool(column or (cells % 1 == 0).all())
        return len(cells) >= 10 and counts(cells.to_numpy())

    def _check_places(self) -> None:
        """Each input of a table with a header needs a name of its own, by which a later table is matched."""
        source, count, seen = self.source, len(self.places), {""}
        if not count:
            raise CapacitasError(f"{source.path} has no column left for the inputs. Check its separators.")
        if self.width not in (None, count):
            fix = (
                f"Leave out the label and other extra columns, as in --ignore {source.name(self.places[-1])}."
            )
            raise CapacitasError(
                f"{source.path} has {count} columns, and the network reads {self.width} by position. "
                + (fix if count > (self.width or 0) else "Add the rest.")
            )
        for place in self.places if source.named and not self.settled else ():
            if (name := source.names[place]) in seen and (name or place not in self.kept | self.asked):
                cause = f"repeats the name {name!r}" if name else "has values but no name"
                raise CapacitasError(
                    f"{source.path}: column {place + 1} {cause}. Give it a name of its own, or leave it out "
                    f"with --ignore {place + 1}."
                )
            seen.add(name)

    def _categories(self) -> Categories:
        found = self.earlier
        if found is None:
            found = {
                at: column.categories(place in self.asked)
                for at, place in enumerate(self.places)
                if (column := self.worded.get(place)) and (column.only_words or place in self.asked)
            }
        for at, values in found.items():
            place = self.places[at]
            self.worded[place] = self.worded.get(place) or self._column(place)
            self.worded[place].choose_among(values)
        return found

    def _whole_rows(self, numbers: Array, labels: Column | None) -> Array | slice:
        """An index of the rows to use. Refuses a cell that is no finite number, unless it may be skipped."""
        finite = np.isfinite(numbers)
        lacking = labels.lacks_label() if labels else np.zeros(len(numbers), bool)
        if finite.all() and not lacking.any():
            return slice(None)
        missing = np.isnan(numbers)
        for at, place in enumerate(self.places):
            if column := self.worded.get(place):
                missing[:, at] = column.missing[column.codes]
        lacking |= missing.any(axis=1)
        if (wrong := ~finite & ~lacking[:, None]).any():
            row, at = divmod(int(wrong.argmax()), len(self.places))
            raise self._refusal(row, self.places[at], missing=False)
        if self.skip and not lacking.all():
            note(
                f"{self.source.path}: left out {lacking.sum():,} of {len(lacking):,} rows for a missing cell."
            )
            return ~lacking
        if lacking.all() and missing.any():  # skipping would leave nothing, so blame the emptiest column
            at = int(missing.sum(axis=0).argmax())
            raise self._refusal(int(missing[:, at].argmax()), self.places[at], missing=True)
        row = int(lacking.argmax())
        place = labels.place if labels and not missing[row].any() else self.places[int(missing[row].argmax())]
        raise self._refusal(row, place, missing=True, can_skip=not lacking.all())

    def _refusal(self, row: int, place: int, missing: bool, can_skip: bool = False) -> CapacitasError:
        source, cell, name = self.source, self.frame[place].iloc[row], self.source.name(place)
        text = "" if pd.isna(cell) else tidy(str(cell))[:40]
        what = "the label" if place == self.label else "the cell"
        fix = "" if self.settled or place == self.label else f", or leave out the column with --ignore {name}"
        if missing:
            known = text.lower() in MISSING or place == self.label
            cause = (
                f"{what} is missing" + f" ({text!r})" * bool(text) if known else f"{text!r} is a new category"
            )
            fix = ", or leave out such rows with --skip-missing" if can_skip else fix
        elif marks(text) and source.mark not in marks(text):
            cause, fix = f"{text!r} has another decimal mark than the other numbers", ""
        else:
            cause = f"{text!r} is not a finite number"
            if self.earlier is None and 2 * self.frame[place].nunique() <= len(self.frame):
                fix += f", or read it with --categories {name}"
        return source.refusal(self.frame.index[row], f"{cause}. Correct it{fix}.", place)


def _with_indicators(numbers: Array, categories: Categories) -> Array:
    """Replace each column of categories by one column of 0 and 1 for each value."""
    if not categories:
        return numbers
    width = numbers.shape[1] + sum(map(len, categories.values()))
    require_bytes(9 * len(numbers) * width, f"Making {width:,} inputs", "Use fewer categories.")
    return np.column_stack(
        [
            column[:, None] == np.arange(len(categories[at])) if at in categories else column
            for at, column in enumerate(numbers.T)
        ]
    ).astype(np.float64, copy=False)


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
