"""Text tables: their first rows tell the separator, the header and the decimal mark, and pandas parses."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import Any

import pandas as pd

from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.files.cells import MISSING, Source, counts, is_value, marks, tidy
from capacitas.files.options import Reading
from capacitas.files.reading import note

MAX_COLUMNS = 100_000

_HEAD = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+(?:.*\n?){100}")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_SAMPLE = 50  # cells of a row that are looked at
_MARKS: dict[str | None, str] = {"point": ".", "comma": ","}
_DOUBTFUL = re.compile(r"[+−-]?[1-9]\d?\d?([.,])\d{3}")
_Cells = Mapping[int, Mapping[int, str]]  # by column and row
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_NO_MARK = "\x01"  # makes pandas leave as text every number that has a decimal mark


class Delimited(Source):
    """The table in `text`. A first row that holds one of the `expected` names is its header.

    With `on_disk`, `text` is just what the file holds, and pandas may read that instead.
    """

    def __init__(
        self, path: Path, text: str, options: Reading, expected: Collection[str], on_disk: bool = False
    ) -> None:
        self.path, self._options, original = path, options, _head(text)
        lines = [line for line in original if line.strip() and not re.match(r"\s*#(\s|$)", line)]
        if not lines:
            raise CapacitasError(f"{path} is empty.")
        self._separator = options.delimiter or _separator(lines)
        if self._separator == "\t" and not options.delimiter and _aligned_by_tabs(lines):
            text, on_disk = re.sub(r"\t\t+", "\t", text).replace("\n\t", "\n").lstrip("\t"), False
        self._usual = median_high(len(_filled(cells)) for cells in self._split(lines[len(lines) // 2 :]))
        if self._usual == 1 and (sign := re.search(r"\d([:/~^!&@])[-\d]", lines[-1])):
            raise CapacitasError(f"{path} has one column. To split it, say --separator {sign[1]!r}.")
        remarks = re.match(r"(?:\s*(#.*)\n)*", text)
        end = (text.find("\n", last) + 1 or len(text)) if (last := text.rfind("#")) >= 0 else 0
        if end:
            top = _COMMENT.sub(self._unless_a_row, text[:end])
            top = re.sub(r"[ \t]#[ \t].*", "", top) if self._separator == " " else top
            text = text.replace(text[:end], top, 1)
        if options.transpose:
            rows = [cells for cells in self._split(text.split("\n")) if any(cells)]
            self._separator, remarks = ";" if self._separator == " " else self._separator, None
            text = as_text(zip_longest(*rows, fillvalue=""), self._separator)
        self._text = text
        self._find_header(expected, remarks and remarks[1])
        # Given a name, pandas shares a large file among threads. But quotes can make it skip the wrong rows.
        above = "\n".join(original[: self._start])
        quoted = ('"' in above and self._start > 1) or above.count('"') % 2
        self._by_name = on_disk and not options.transpose and end <= len(above) + 1 and not quoted

    def _split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return _split(lines, self._separator)

    def _unless_a_row(self, comment: re.Match[str]) -> str:
        """A line such as ``#3,4,x`` has the table's form, and may not be dropped as a comment."""
        cells = _filled(next(self._split([comment[0]])))
        spaced = re.match(r"\s*#+( |$)", comment[0])
        return comment[0] if len(cells) == self._usual > 1 and not spaced else ""

    def _find_header(self, expected: Collection[str], remark: str | None) -> None:
        self._lines = [line + "\n" for line in _head(self._text)]
        records = list(self._split(self._lines))
        self._width = max(map(len, records)) + 1  # a spare column catches a row that is too long
        if self._width > MAX_COLUMNS + 1:
            raise CapacitasError(
                f"{self.path} has {self._width - 1:,} columns, and the limit for a text table is "
                f"{MAX_COLUMNS:,}. Save it as an .npy file."
            )
        cells = len(self._text) * sum(map(len, records)) / sum(map(len, self._lines))
        require_bytes(20 * cells + 2 * len(self._text), f"Reading {self.path}", "Use a part of it.")
        head = {row: record for row, record in enumerate(map(_filled, records)) if record}
        if not head:
            raise CapacitasError(f"{self.path} has only empty cells in its first 100 rows.")

        # Title rows are those above the first row that is as long as the table's usual one.
        rows = list(head)
        usual = median_high(len(head[row]) for row in rows[len(rows) // 2 :])
        at = next(at for at, row in enumerate(rows) if len(head[row]) >= usual)
        while len(head[rows[at]]) > usual and _wordy(head[rows[at]]) and _wordy(head[rows[at + 1]]):
            if len(head[rows[at + 1]]) < usual or not any(map(is_value, head[rows[-1]])):
                break
            at += 1  # a title of many words, with the header below it
        for start in range(max(at - 1, 0), at + 1) if self._options.header is not False else ():
            if self._names_rows(records, rows[start:], short=start < at):
                at, self._width = start, max(self._width, len(head[rows[start]]) + 2)
                head[rows[at]].insert(0, "")
                break
        top, below = rows[at], [head[row] for row in rows[at + 1 :]]
        names, self.named = head[top], self._is_header(top, head[top], below, expected)
        self._start = top + self.named
        if remark and self._options.header is not False and not (self.named and _wordy(names)):
            words = _filled(next(self._split([remark.lstrip("# ")])))  # as numpy.savetxt writes a header
            if len(set(words)) == len(words) == usual and (_wordy(words) or _holds(words, expected)):
                names, self.named, self._start = words, True, top
        for row in rows[:at]:
            if is_value(head[row][0]) or (len(head[row]) > 1 and not self.named and head[row][0][:1] != "%"):
                raise self.refusal(
                    row,
                    f"it has {len(head[row])} cells where the rows below have {usual}. Fill or delete it.",
                )
        body = {row: record for row, record in head.items() if row >= self._start}
        if not body:
            raise CapacitasError(f"{self.path} has a header and no rows of data.")
        self.names = [tidy(name) if self.named else "" for name in names]
        self.inputs = [
            place
            for place, name in enumerate(self.names)
            if name or any("".join(record[place : place + 1]) for record in body.values())
        ]
        self._sample = {
            place: {row: record[place] for row, record in body.items() if place < len(record)}
            for place in self.inputs[:_SAMPLE]
        }

    def _names_rows(self, records: list[list[str]], rows: list[int], short: bool) -> bool:
        """Whether the first of `rows` is a header as R writes it, with no cell above the names of the rows.

        It is `short` if it has fewer cells than are filled in the usual row.
        """
        header, *body = (records[row] for row in rows)
        names, firsts = _filled(header), [record[0] for record in body]
        if not (body and _wordy(names) and len(set(firsts)) == len(firsts)):
            return False
        line = next(line for line in reversed(self._lines) if line.strip())
        quoted = line.startswith('"')
        if short:
            # Words on top of words are a title and a header, unless the lower ones come again, as data do.
            data = any(map(is_value, body[0])) or any(set(body[0][1:]) & set(_filled(r)) for r in body[1:])
            return (
                data
                and median_high(len(_filled(record)) for record in body) == len(names) + 1
                and (quoted or _wordy(firsts) or (len(firsts) > 2 and counts(firsts)))
            )
        # The last column is mostly empty, or else each row but the header ends in a spare separator.
        spaced = self._separator == " "
        own, *lengths = (len(records[row]) + spaced * _last_spaces(self._lines[row]) for row in rows)
        fractions = sum(is_value(cell) and not cell.removesuffix(".0").isdecimal() for cell in firsts)
        if median_high(lengths) != own + 1 or 2 * fractions >= len(firsts):
            return False
        bare = line.count('"') < 2 * len(_filled(body[-1]))
        if quoted and (line.endswith('""\n') or (firsts[-1].isdecimal() and bare)):
            return True  # only R quotes an empty last cell, or a row's number beside bare numbers
        advice = "If each row starts with its name, as R writes it, start the header with one more name: id."
        named = quoted or _wordy(firsts) or firsts[:3] == ["1", "2", "3"]
        if spaced and not named:  # programs often print a space after each number
            note(f"{self.path}: the space at the end of each row is read as no cell. {advice}")
            return False
        raise self.refusal(
            rows[0],
            f"the rows below have one cell more than this header. {advice} If each only ends in a spare "
            f"{'space' if spaced else 'separator'}, end the header with one too.",
        )

    def _is_header(
        self, top: int, cells: list[str], below: list[list[str]], expected: Collection[str]
    ) -> bool:
        if self._options.header is not None:
            return self._options.header
        columns = list(zip_longest(*(record[:_SAMPLE] for record in below), fillvalue=""))
        pairs = [pair for pair in zip(cells, columns, strict=False) if pair[0].lower() not in MISSING]
        if _holds(cells, expected):
            return True
        above_numbers = any(is_value(column[0]) and not is_value(cell) for cell, column in pairs)
        if _wordy(cells):  # in a table of categories, the words of a row of data come again below
            return above_numbers or 2 * sum(cell in column for cell, column in pairs) <= len(pairs)
        numbers = [cell for cell in cells if is_value(cell)]
        under = {other for cell, column in pairs if is_value(cell) for other in column}
        whole = all(re.fullmatch(r"[+-]?\d*", other) for other in under)
        indexed = not cells[0] and len(below) > 1 and counts(columns[0])
        # Names may be numbers, such as wavelengths. But a row of data could match a few whole ones by chance.
        names = set(filter(is_value, expected))
        matched = len(names) > 1 and names <= set(cells)
        if matched and (len(names) > 3 or not whole):
            return True
        if indexed or (counts(numbers) and len(numbers) >= 3 + whole):
            two_valued = len(below) > 1 and len({other for _, column in pairs[1:] for other in column}) <= 2
            if indexed or two_valued or any(is_value(cell) and _wordy(column) for cell, column in pairs):
                note(f"{self.path}: row {top + 1} is read as column names. If it is data, say --no-header.")
                return True
        elif not (above_numbers or matched):
            return False
        raise self.refusal(
            top,
            f"{', '.join(cells[:6])}{', ...' * (len(cells) > 6)} could be column names or data. "
            "Say --header or --no-header.",
        )

    def read(self, inputs: list[int], as_text: Collection[int]) -> pd.DataFrame:
        numeric = set(inputs).difference(as_text)
        columns = {place: cells for place, cells in self._sample.items() if place in numeric}
        mark = _MARKS.get(self._options.decimal) or self._mark(columns)
        frame = self._body(as_text, mark or _NO_MARK)
        for place in [place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]:
            cells: Any = frame[place].drop_duplicates()
            texts = {row: cell.strip() for row, cell in cells.items() if isinstance(cell, str)}
            for row, cell in texts.items():
                if "\n" in cell and cell.count(self._separator) >= len(self.names) - 1:
                    raise self.refusal(row, "a quote is not closed within the row.")
            if place in numeric:
                columns[place] = columns.get(place, {}) | texts
        mark = mark or self._mark(columns)
        if not self._options.decimal:
            self._refuse_doubts(columns, mark)
        self.mark = mark or "."
        vacant = sorted(set(range(self._width)).difference(self.inputs, inputs, as_text))
        if (long := frame[vacant].notna().any(axis=1)).any():
            raise self.refusal(
                frame.index[long][0],
                "it has more cells than the table has columns. Put quotes around a cell that holds the "
                "separator.",
            )
        sparse = frame[frame[self.inputs[0]].isna()]
        empty = sparse.index[sparse.isna().all(axis=1)]
        return frame.drop(index=empty) if len(empty) else frame

    def _mark(self, columns: _Cells) -> str | None:
        """The decimal mark that these cells show, if they do."""
        cells = [cell for column in columns.values() for cell in column.values()]
        if shown := Counter(islice((kind for kind in map(marks, cells) if len(kind) == 1), _SAMPLE)):
            return shown.most_common(1)[0][0]
        if any("," in cell and marks(cell) for cell in cells):  # only between semicolons is 1,200 a fraction
            return "," if self._separator == ";" else None
        if self._separator not in ";\t":
            return "."
        # 1.200 beside 950 is doubtful, but not beside 0.950 or 9.500.
        pointed = [
            column.values() for column in columns.values() if any(map(_DOUBTFUL.fullmatch, column.values()))
        ]
        return "." if pointed and not any(map(str.isdecimal, chain(*pointed))) else None

    def _refuse_doubts(self, columns: _Cells, mark: str | None) -> None:
        """In 1.200, a sign that is not the decimal mark must be seen to group thousands, as in 1.200,5."""
        for place, column in columns.items():
            for row, cell in column.items():
                if (doubt := _DOUBTFUL.fullmatch(cell)) and (sign := doubt[1]) != mark:
                    shown = sign == self._separator or any(
                        sign in seen and marks(seen) == mark for seen in column.values()
                    )
                    if mark and shown:
                        break
                    raise self.refusal(
                        row,
                        f"{cell} could be a fraction or mean {cell.replace(sign, '')}. "
                        "Name the decimal mark with --decimal point or --decimal comma.",
                        place,
                    )

    def _body(self, as_text: Collection[int], mark: str) -> pd.DataFrame:
        """The rows below the header, indexed by their place in the file."""
        lines = iter(self._lines)
        list(islice(self._split(lines), self._start))
        skipped = sum(map(len, self._lines)) - sum(map(len, lines))
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                self.path.absolute() if self._by_name else io.BytesIO(self._text[skipped:].encode()),
                compression=None,
                sep=r"\s+" if self._separator == " " else self._separator,
                decimal=mark,
                skiprows=self._start if self._by_name else 0,
                names=range(self._width),
                index_col=False,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                **_EXACT,
            )
        frame.index += self._start
        return frame


def as_text(rows: Iterable[Iterable[Any]], separator: str) -> str:
    """Rows of cells as a text table."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _head(text: str) -> list[str]:
    """The first 100 lines, after any comments and empty lines."""
    head = _HEAD.match(text)
    assert head
    return head[0].split("\n")


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in cells]


def _separator(lines: list[str]) -> str:
    """Of the signs that split most rows, the one that leaves the most numbers, and then the fewest words."""
    # The start of a long line is enough, unless cutting it could leave a quote open.
    lines = [line if '"' in line else line[:500] for line in lines[len(lines) // 2 :][-20:]]

    def merit(separator: str) -> tuple[bool, int, int]:
        rows = list(_split(lines, separator))
        values = sum(is_value(cell) for cells in rows for cell in cells[:500])
        return median_high(map(len, rows)) > 1, values, median_high(map(len, rows)) * (not values)

    best = max("\t;|,", key=merit)
    splits, values, _ = merit(best)
    # Spaces also stand inside labels and dates, so they count only where numbers would be glued together.
    spaced = merit(" ")
    rows = list(_split(lines, best))
    glued = [cell for row in rows for cell in row if re.fullmatch(r"[-+\d.e]+\s+[-+\d.e]+(\s.*)?", cell)]
    several = len(glued) >= len(lines) and not all(map(is_value, glued))  # 1 200 may be one number
    if spaced[0] and (not splits or (several and spaced[1] >= values and best in ",\t")):
        return " "
    return best if splits else ";"


def _aligned_by_tabs(lines: list[str]) -> bool:
    """Whether runs of tabs line up the columns. If they stood for missing cells, rows would differ."""
    tabbed = [line.strip() for line in lines if "\t" in line.strip()]
    return (
        any("\t\t" in line for line in tabbed) and len({len(re.split("\t+", line)) for line in tabbed}) == 1
    )


def _filled(cells: list[str]) -> list[str]:
    """A row up to its last filled cell."""
    return cells[: next((len(cells) - at for at, cell in enumerate(reversed(cells)) if cell), 0)]


def _last_spaces(line: str) -> int:
    return len(line) - len(line.rstrip(" \n")) - 1


def _wordy(cells: Sequence[str]) -> bool:
    return not any(map(is_value, cells))


def _holds(cells: list[str], names: Collection[str]) -> bool:
    words = {name.casefold() for name in names if not is_value(name)}
    return any(tidy(cell).casefold() in words for cell in cells)
