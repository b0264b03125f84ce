"""CSV and TSV files: pandas parses the rows, and every cell is checked."""

from __future__ import annotations

import codecs
import csv
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any, TextIO

import numpy as np
import pandas as pd

from capacitas.core.arrays import Array, Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.files.reading import reading, require_size

MAX_COLUMNS = 100_000

_HEAD_ROWS = 100
_SEPARATE = "Separate columns with commas, semicolons or tabs."
_BOOLEANS = {"true": 1.0, "false": 0.0}
_SEMICOLON_ROW = re.compile(r"(?=.*;)(?:[^,]|(?<=\d),(?=\d|$))*+")  # its only commas are between digits
_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)


def tidy(text: str) -> str:
    """A name or label without the spaces around it, with each accent in its one composed form."""
    return unicodedata.normalize("NFC", text.strip())


@contextmanager
def open_delimited(
    path: Path, expected: Collection[str], header: bool | None, encoding: str
) -> Iterator[Delimited]:
    """The table in `path`. A first row that holds one of the `expected` names is its header."""
    try:
        utf8 = codecs.lookup(encoding).name == "utf-8"
    except LookupError:
        raise CapacitasError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    try:
        with reading(path), path.open(encoding="utf-8-sig" if utf8 else encoding) as text:
            require_size(path, path.stat().st_size)
            yield Delimited(path, text, expected, header)
    except UnicodeError:
        raise CapacitasError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, or give its encoding, "
            "such as cp1252 or utf-16."
        ) from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().splitlines()[0].split("error: ")[-1]
        raise CapacitasError(
            f"Cannot read {path} as a table: {cause}. Check its quotes and separators."
        ) from None


class Delimited:
    """The columns of a text table. Rows are counted from 0 here, empty ones included."""

    def __init__(self, path: Path, text: TextIO, expected: Collection[str], header: bool | None) -> None:
        self.path, self._text = path, text
        lines = [line for line in islice(text, _HEAD_ROWS) if line.strip()]
        if not lines:
            raise CapacitasError(f"{path} is empty, or starts with {_HEAD_ROWS} empty rows.")
        self._separator = _separator(lines)
        records = list(islice(self._records(), _HEAD_ROWS))
        self._width = max(map(len, records)) + 1  # a spare column catches a row that is too long
        if self._width > MAX_COLUMNS + 1:
            raise CapacitasError(
                f"{path} has {self._width - 1:,} columns, and the limit for a text table is "
                f"{MAX_COLUMNS:,}. Save it as an .npy file."
            )
        cells = path.stat().st_size * sum(map(len, records)) / sum(map(len, lines))
        require_bytes(20 * cells, f"Reading {path}", "Use a part of it.")
        head = {row: record for row, record in enumerate(map(_filled_part, records)) if record}
        if not head:
            raise CapacitasError(f"{path} has only empty cells in its first {_HEAD_ROWS} rows.")

        # Title rows are those above the first row that is as long as the table's usual one.
        usual = median_high(len(record) for record in list(head.values())[len(head) // 2 :])
        top = next(row for row, record in head.items() if len(record) >= usual)
        below = [record for row, record in head.items() if row > top]
        self.named = self._is_header(top, head[top], below, expected) if header is None else header
        for row, record in head.items():
            if row < top and (_is_number(record[0]) or (len(record) > 1 and not self.named)):
                raise self._refusal(
                    row, f"it has {len(record)} cells where the rows below have {usual}. Fill or delete it."
                )
        if self.named and not below:
            raise CapacitasError(f"{path} has a header and no rows of data." + f" {_SEPARATE}" * (usual == 1))
        self._start = top + self.named
        self._first = below[0] if self.named else head[top]
        self.names = [tidy(name) if self.named else "" for name in head[top]]
        self.names[0] = self.names[0].removeprefix("# ")  # as numpy.savetxt writes a header
        self.inputs = [
            place
            for place, name in enumerate(self.names)
            if name or not self.named or any("".join(record[place : place + 1]).strip() for record in below)
        ]

    def read(self, inputs: Sequence[int], label: int | None) -> tuple[Array, Array | None]:
        """These columns as finite numbers, and that one as text. Only empty rows are left out."""
        first = {place: tidy(self._first[place]).lower() for place in inputs if place < len(self._first)}
        booleans = {place for place, cell in first.items() if cell in _BOOLEANS}
        # The first row only picks the mark that pandas parses quickly. `_parse` takes the other one.
        points = any("." in cell for cell in first.values())
        self._mark = "," if self._separator == ";" and not points else "."
        self._marks_seen: dict[str, int] = {}
        vacant = sorted(set(range(self._width)).difference(self.inputs, [label]))

        frame = self._body([*booleans, *(() if label is None else (label,))])
        numbers = self._numbers(frame, inputs, booleans)
        finite = np.isfinite(numbers)
        if not finite.all():
            filled = np.asarray(finite.any(axis=1))
            filled[~filled] = _filled(frame.loc[~filled])
            frame, numbers, finite = frame.loc[filled], numbers[filled], finite[filled]
        if (long := _filled(frame.loc[:, vacant])).any():
            raise self._refusal(
                frame.index[long][0],
                "it has more cells than the table has columns. Put quotes around a cell that holds the "
                "separator.",
            )
        if not finite.all():
            row, column = divmod(int(np.argmin(finite)), len(inputs))
            raise self._bad_number(frame.index[row], inputs[column], not finite[:, column].any())
        return numbers, None if label is None else self._labels(frame[label], label)

    def _records(self) -> Iterator[list[str]]:
        self._text.seek(0)
        return csv.reader(self._text, delimiter=self._separator, skipinitialspace=True)

    def _body(self, as_text: list[int]) -> pd.DataFrame:
        """The rows below the header, indexed by their place in the file."""
        for _ in islice(self._records(), self._start):
            pass
        # Given a name, pandas shares a large file among threads. But it can then miscount the rows to skip.
        by_name = self._start <= 1 and self._text.newlines in ("\n", "\r\n")
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                self.path.absolute() if by_name else self._text,
                encoding=self._text.encoding,
                compression=None,
                sep=self._separator,
                decimal=self._mark,
                skiprows=self._start if by_name else 0,
                names=range(self._width),
                index_col=False,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
            )
        frame.index += self._start
        for place in np.flatnonzero([dtype.kind == "O" for dtype in frame.dtypes]).tolist():
            self._refuse_swallowed_rows(frame[place])
        return frame

    def _refuse_swallowed_rows(self, cells: pd.Series[Any]) -> None:
        """An unmatched quote makes one cell of all the rows up to the next quote."""
        for cell in cells.unique():
            if "\n" in str(cell) and cell.count(self._separator) >= len(self.names) - 1:
                raise self._refusal(cells.index[cells == cell][0], "a quote is not closed within the row.")

    def _numbers(self, frame: pd.DataFrame, inputs: Sequence[int], booleans: set[int]) -> Floats:
        """The inputs, with NaN for each cell that is no number."""
        numbers = np.empty((len(frame), len(inputs)), order="F")
        for place, values in zip(inputs, numbers.T, strict=True):
            cells = frame[place]
            parsed: Array | slice = slice(None)
            if cells.dtype.kind not in "iuf":
                # pandas types a long column in parts, so it can mix numbers with text.
                parsed = np.array([type(cell) in (int, float) for cell in cells.tolist()])
                values[~parsed] = self._parse(cells.loc[~parsed], place in booleans)
            values[parsed] = known = cells.to_numpy()[parsed].astype(np.float64, copy=False)
            if self._separator == ";" and self._mark not in self._marks_seen:
                fractions = np.flatnonzero(np.floor(known) < known)
                if len(fractions):
                    self._see_mark(self._mark, frame.index[parsed][fractions[0]])
        return numbers

    def _parse(self, cells: pd.Series[Any], boolean: bool) -> Array:
        """Cells that pandas did not take for numbers."""
        codes, texts = pd.factorize(cells)
        values = np.full(len(texts) + 1, np.nan)  # an empty cell has the code −1
        for code, text in enumerate(str(text).strip().lower() for text in texts.tolist()):
            if boolean:
                values[code] = _BOOLEANS.get(text, np.nan)
            elif _DECIMAL.fullmatch(text) and (self._separator == ";" or "," not in text):
                values[code] = float(text.replace(",", "."))
                for mark in ".,":
                    if mark in text and mark not in self._marks_seen:
                        self._see_mark(mark, cells.index[codes == code][0])
        return np.asarray(values[codes])

    def _see_mark(self, mark: str, row: int) -> None:
        self._marks_seen[mark] = row
        if len(self._marks_seen) == 2:
            raise self._refusal(
                self._marks_seen["."],
                f"a number has a point, but row {self._marks_seen[','] + 1} has a decimal comma, so the "
                "point could mark thousands. Use one decimal mark and no thousands separators.",
            )

    def _labels(self, cells: pd.Series[Any], place: int) -> Array:
        codes, texts = pd.factorize(cells)
        labels: Array = np.array([*map(tidy, texts), ""], dtype=object)[codes]
        if (empty := labels == "").any():
            raise self._refusal(
                cells.index[empty][0], "the label is empty. Fill it or delete the row.", place
            )
        return labels

    def _is_header(
        self, top: int, cells: list[str], below: list[list[str]], expected: Collection[str]
    ) -> bool:
        cells = [tidy(cell) for cell in cells]
        words = {place for place, cell in enumerate(cells) if cell and not _is_number(cell)}
        numbers = [cell for place, cell in enumerate(cells) if cell and place not in words]
        known = {cells[place].casefold() for place in words} & {name.casefold() for name in expected}
        if known or not numbers:
            return True
        above_numbers = below and any(_is_number(below[0][place]) for place in words if place < len(below[0]))
        counts_columns = len(numbers) >= 4 and numbers == [str(place) for place in range(len(numbers))]
        if above_numbers or counts_columns:
            raise self._refusal(
                top,
                f"{', '.join(cells[:6])}{', ...' * (len(cells) > 6)} could be column names or data. "
                "Give the columns names that are no numbers, or say --header or --no-header.",
            )
        return False

    def _bad_number(self, row: int, place: int, whole_column: bool) -> CapacitasError:
        cell = tidy("".join(next(islice(self._records(), row, None))[place : place + 1]))
        cause, fix = f"{cell[:40]!r} is not a finite number", "Correct it or delete the row."
        if not cell:
            cause, fix = "the cell is empty", "Fill it or delete the row."
        if len(self.names) == 1 and cell:
            fix = _SEPARATE
        elif re.fullmatch(r"[+-]?\d[\d.,\s']*", cell):
            fix = (
                "Write numbers without thousands separators. "
                "A comma is a decimal mark only in a file separated by semicolons."
            )
        elif whole_column:
            fix = f"If the column is no input, leave it out with --ignore {self._name(place)}."
        return self._refusal(row, f"{cause}. {fix}", place)

    def _name(self, place: int) -> str:
        return repr(self.names[place]) if self.names[place] else str(place + 1)

    def _refusal(self, row: int, problem: str, place: int | None = None) -> CapacitasError:
        column = "" if place is None else f", column {self._name(place)}"
        return CapacitasError(f"{self.path}, row {row + 1}{column}: {problem}")


def _separator(lines: list[str]) -> str:
    """What separates the cells of these first lines."""
    # The start of a long line is enough, unless cutting it could leave a quote open.
    lines = [line if '"' in line else line[:500].rstrip("\n") + "\n" for line in lines]
    if 2 * sum(bool(_SEMICOLON_ROW.fullmatch(line)) for line in lines) > len(lines):
        return ";"  # its decimal commas would outnumber it
    # The separator splits the typical row into the most cells.
    return max(",;\t|", key=lambda mark: median_high(map(len, csv.reader(lines, delimiter=mark))))


def _filled_part(cells: list[str]) -> list[str]:
    """A row up to its last filled cell."""
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _filled(frame: pd.DataFrame) -> Array:
    """Which rows hold anything but spaces."""
    filled = np.asarray(frame.notna().to_numpy().any(axis=1))
    filled[filled] = [
        any(str(cell).strip() for cell in row[pd.notna(row)]) for row in frame[filled].to_numpy()
    ]
    return filled


def _is_number(cell: str) -> bool:
    cell = cell.strip().lower()
    return bool(_DECIMAL.fullmatch(cell)) or cell.lstrip("+-") in ("nan", "inf", "infinity", *_BOOLEANS)
