"""CSV and TSV files. DuckDB finds the separator and reads every cell as text, so nothing is retyped."""

from __future__ import annotations

import csv
import re
import shutil
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median_high
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_memory
from capacitas.files.reading import reading, require_size

MAX_COLUMNS = 20_000

_HEAD_ROWS = 100
_DIALECT = """header=false, null_padding=true, parallel=false, quote='"', escape='"', comment=''"""
_SEMICOLON_ROW = re.compile(r"(?=.*;)(?:[^,]|(?<=\d),(?=\d))*")  # its only commas are between digits
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf|infinity)|true|false", re.IGNORECASE)


def tidy(text: str | None) -> str:
    """A name or label without the spaces around it, with each accent in its one composed form."""
    return unicodedata.normalize("NFC", (text or "").strip())


@contextmanager
def open_delimited(
    path: Path, expected: Collection[str], header: bool | None, encoding: str
) -> Iterator[Delimited]:
    """The table in `path`. A first row that holds one of the `expected` names is its header."""
    with TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        # DuckDB reads a copy, since it takes a file name as a pattern and wants one kind of line end.
        copy = Path(folder, "table.txt")
        try:
            with reading(path), path.open(encoding=encoding) as text, copy.open("w", encoding="utf-8") as out:
                require_size(path, path.stat().st_size)
                out.write(text.readline().removeprefix("\ufeff"))
                shutil.copyfileobj(text, out, 2**20)
        except UnicodeError:
            raise CapacitasError(
                f"{path} is not {encoding} text. Save it as CSV in UTF-8, or give its encoding, "
                "such as cp1252 or utf-16."
            ) from None
        except LookupError:
            raise CapacitasError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
        try:
            database.execute("set enable_progress_bar = false")
            yield Delimited(path, copy, database, expected, header)
        except duckdb.Error as error:
            cause = re.split("Possible|The search space", str(error).replace(str(copy), str(path)))[0]
            lines = [line[:120] for line in cause.split(": ", 1)[-1].splitlines() if line.strip()]
            raise CapacitasError(
                f"Cannot read {path} as a table. Check its quotes and separators. {' | '.join(lines)}"
            ) from None


class Delimited:
    """The columns of a text table: `names` has "" for one without a name."""

    def __init__(
        self,
        path: Path,
        copy: Path,
        database: duckdb.DuckDBPyConnection,
        expected: Collection[str],
        header: bool | None,
    ) -> None:
        self.path, self._copy, self._database = path, copy, database
        self._find_separator()
        records = self._query("*", f"limit {_HEAD_ROWS}").fetchall()
        head = {place: row for place, cells in enumerate(records) if (row := _filled_part(cells))}
        if not head:
            raise CapacitasError(f"{path} is empty, or starts with {_HEAD_ROWS} empty rows.")

        # Title rows are those above the first row that is as long as the table's usual one.
        usual = median_high(len(row) for row in list(head.values())[len(head) // 2 :])
        top = next(place for place, row in head.items() if len(row) >= usual)
        below = [row for place, row in head.items() if place > top]
        self.named = self._is_header(top, head[top], below, expected) if header is None else header
        for place, row in head.items():
            if place < top and (_is_number(row[0]) or (len(row) > 1 and not self.named)):
                raise self._refusal(
                    place, f"it has {len(row)} cells where the rows below have {usual}. Fill or delete it."
                )
        if self.named and not below:
            hint = " Separate columns with commas, semicolons or tabs." * (usual == 1)
            raise CapacitasError(f"{path} has a header and no rows of data.{hint}")
        self._start = top + self.named
        self._first = below[0] if self.named else head[top]
        self.names = head[top] if self.named else [""] * len(head[top])
        self.names[0] = self.names[0].removeprefix("# ")  # as numpy.savetxt writes a header
        self.inputs = [
            place
            for place, name in enumerate(self.names)
            if name or not self.named or self._query(f"max(trim(c{place}))").fetchall()[0][0]
        ]

    def read(self, inputs: Sequence[int], label: int | None) -> tuple[Array, Array | None]:
        """These columns as finite numbers, and that one as text. Only empty rows are left out."""
        used = [f"c{place}" for place in inputs]
        every = [f"c{place}" for place in range(self._width)]
        wanted = [f"coalesce({self._number(place)}, 'nan'::double)" for place in inputs]
        extras = {
            "empty": f"case when {_blank(used[:1])} then {_blank(every)} else false end",
            "fits": _blank(every[len(self.names) :]),
            "label": "''" if label is None else f"concat(c{label})",
        }
        if self._separator == ";":
            extras |= {mark: f"contains(concat({', '.join(used)}), '{mark}')" for mark in ".,"}
        columns = ", ".join(wanted + [f'{value} as "{name}"' for name, value in extras.items()])
        found = list(self._query(columns).fetchnumpy().values())
        facts = {name: np.asarray(found.pop()) for name in reversed(extras)}
        records = np.flatnonzero(~facts["empty"])
        records = records[records >= self._start]

        if (record := _first(records, ~facts["fits"])) is not None:
            raise self._refusal(
                record,
                f"it has more cells than the {len(self.names)} columns of the table. "
                "Put quotes around a cell that holds the separator.",
            )
        matrix = np.empty((len(records), len(inputs)), order="F")
        for column in reversed(range(len(inputs))):
            matrix[:, column] = np.asarray(found.pop())[records]
        if not (finite := np.isfinite(matrix)).all():
            row, column = divmod(int(np.argmin(finite)), len(inputs))
            raise self._bad_number(int(records[row]), inputs[column], not finite[:, column].any())
        if self._separator == ";":
            comma, point = _first(records, facts[","]), _first(records, facts["."])
            if comma is not None and point is not None:
                raise self._refusal(
                    point,
                    f"a number has a point, but row {self._row(comma)} has a decimal comma, so the point "
                    "could mark thousands. Use one decimal mark and no thousands separators.",
                )
        return matrix, None if label is None else self._labels(facts["label"], records, label)

    def _find_separator(self) -> None:
        with self._copy.open(encoding="utf-8") as text:
            lines = list(islice(text, _HEAD_ROWS)) or [""]
        if 2 * sum(bool(_SEMICOLON_ROW.fullmatch(line)) for line in lines) > len(lines):
            self._separator = ";"  # no sniffer tells decimal commas from separators
        else:
            sniff = f"select Delimiter from sniff_csv(?, all_varchar=true, sample_size=2048, {_DIALECT})"
            self._separator = self._database.execute(sniff, [str(self._copy)]).fetchall()[0][0]
        cells = [line.count(self._separator) + 1 for line in lines]
        if max(cells) > MAX_COLUMNS:
            raise CapacitasError(
                f"{self.path} has {max(cells):,} columns, and the limit for a text table is "
                f"{MAX_COLUMNS:,}. Save it as an .npy file."
            )
        total = self._copy.stat().st_size * sum(cells) / max(1, sum(map(len, lines)))
        require_memory(17 * total, f"Reading {self.path}", "Use a part of it.")
        self._width = max(cells) + 1  # a spare column catches a row that is too long

    def _query(self, columns: str, clause: str = "") -> duckdb.DuckDBPyConnection:
        types = ", ".join(f"c{place}: 'varchar'" for place in range(self._width))
        source = f"read_csv(?, delim=?, auto_detect=false, columns={{{types}}}, {_DIALECT})"
        return self._database.execute(
            f"select {columns} from {source} {clause}", [str(self._copy), self._separator]
        )

    def _is_header(self, top: int, row: list[str], below: list[list[str]], expected: Collection[str]) -> bool:
        words = {place for place, cell in enumerate(row) if cell and not _is_number(cell)}
        numbers = [cell for cell in row if _is_number(cell)]
        if not numbers or {row[place].casefold() for place in words} & {name.casefold() for name in expected}:
            return True
        above_numbers = below and any(_is_number(below[0][place]) for place in words if place < len(below[0]))
        counts_columns = len(numbers) >= 4 and numbers == [str(place) for place in range(len(numbers))]
        if above_numbers or counts_columns:
            raise self._refusal(
                top,
                f"{', '.join(row[:6])}{', ...' * (len(row) > 6)} could be column names or data. "
                "Give the columns names that are no numbers, or say --header or --no-header.",
            )
        return False

    def _number(self, place: int) -> str:
        """The SQL that reads a cell as a number, or as null."""
        if place < len(self._first) and self._first[place].lower() in ("true", "false"):
            return f"case lower(trim(c{place})) when 'true' then 1 when 'false' then 0 end::double"
        cell = f"replace(c{place}, ',', '.')" if self._separator == ";" else f"c{place}"
        return f"try_cast({cell} as double)"

    def _labels(self, cells: Array, records: Array, place: int) -> Array:
        written = cells[records].tolist()
        tidied = {text: tidy(text) for text in set(written)}
        labels = np.array([tidied[text] for text in written], dtype=object)
        if "" in tidied.values():
            record = int(records[np.argmax(labels == "")])
            raise self._refusal(record, "the label is empty. Fill it or delete the row.", place)
        return labels

    def _bad_number(self, record: int, place: int, whole_column: bool) -> CapacitasError:
        cell = tidy(self._query(f"c{place}", f"limit 1 offset {record}").fetchall()[0][0])
        cause, fix = f"{cell[:40]!r} is not a finite number", "Correct it or delete the row."
        if not cell:
            cause, fix = "the cell is empty", "Fill it or delete the row."
        elif re.fullmatch(r"[+-]?\d[\d.,\s']*", cell) and len(self.names) > 1:
            return self._refusal(
                record,
                f"{cell!r} is not a plain number. Write numbers without thousands separators. "
                "A comma is a decimal mark only in a file separated by semicolons.",
                place,
            )
        if len(self.names) == 1:
            fix = "Separate columns with commas, semicolons or tabs."
        elif whole_column:
            fix = f"If the column is no input, leave it out with --ignore {self._name(place)}."
        return self._refusal(record, f"{cause}. {fix}", place)

    def _name(self, place: int) -> str:
        return repr(self.names[place]) if self.names[place] else str(place + 1)

    def _row(self, record: int) -> int:
        """The number that a spreadsheet gives this row: DuckDB does not count blank lines."""
        with self._copy.open(encoding="utf-8") as text:
            rows = csv.reader(text, delimiter=self._separator, skipinitialspace=True)
            numbers = (number for number, row in enumerate(rows, 1) if row)
            try:
                return next(islice(numbers, record, None), record + 1)
            except csv.Error as error:
                raise CapacitasError(f"{self.path}, row {rows.line_num}: {error}.") from None

    def _refusal(self, record: int, problem: str, place: int | None = None) -> CapacitasError:
        column = "" if place is None else f", column {self._name(place)}"
        return CapacitasError(f"{self.path}, row {self._row(record)}{column}: {problem}")


def _filled_part(cells: Sequence[Any]) -> list[str]:
    """A row up to its last filled cell."""
    row = [tidy(cell) for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _blank(columns: Sequence[str]) -> str:
    """The SQL that tells whether all these cells are empty."""
    return f"trim(concat({', '.join(columns)}), ' \t') = ''"


def _first(records: Array, flags: Array) -> int | None:
    """The first of these records that is flagged."""
    flagged = records[flags[records]]
    return int(flagged[0]) if len(flagged) else None
