"""What the cells of a table spell, and the form in which every format hands them over."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError

MISSING = frozenset(("", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null"))
BOOLEANS = {"true": 1.0, "false": 0.0}

_SPACERS = " '’\xa0\u202f\u2009"
_NUMBER = {
    mark: re.compile(
        rf"[+−-]?(\d+|[1-9]\d?\d?([{other}{_SPACERS}]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?(e[+−-]?\d+)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({"−": "-", mark: ".", **dict.fromkeys(other + _SPACERS)})
    for mark, other in (".,", ",.")
}


class Source(ABC):
    """The columns of a file. Rows and columns are counted from 0 here, empty ones included."""

    path: Path
    names: list[str]
    """One for each column, or "" where it has none."""
    named: bool
    """Whether the inputs are meant to have names."""
    inputs: list[int]
    """The columns that are inputs unless the caller says otherwise."""
    mark = "."
    """The decimal mark of numbers that are left as text."""

    @abstractmethod
    def read(self, inputs: list[int], as_text: Collection[int]) -> pd.DataFrame:
        """At least these columns, without the empty rows. Rows and columns are indexed by their place."""

    def name(self, place: int) -> str:
        """A column as an option takes it."""
        name = self.names[place]
        return repr(name) if name and not name.startswith("-") else str(place + 1)

    def refusal(self, row: int, problem: str, place: int | None = None) -> CapacitasError:
        column = "" if place is None else f", column {self.name(place)}"
        return CapacitasError(f"{self.path}, row {row + 1}{column}: {problem}")


def tidy(text: str) -> str:
    """A name or label without the spaces around it, with each accent in its one composed form."""
    return unicodedata.normalize("NFC", text.strip())


def number(text: str, mark: str) -> float:
    """The number that `text` spells with this decimal mark, or NaN."""
    return float(text.translate(_PLAIN[mark])) if _NUMBER[mark].fullmatch(text) else float("nan")


def marks(text: str) -> str:
    """The decimal marks with which `text` is a number: both for 12 and 1.200, and none for a word."""
    return "".join(mark for mark, form in _NUMBER.items() if form.fullmatch(text))


def is_value(text: str) -> bool:
    """Whether a cell is a number or a boolean."""
    return bool(marks(text)) or text.lower().lstrip("+-") in ("nan", "inf", "infinity", *BOOLEANS)


def counts(numbers: Sequence[object] | Array) -> bool:
    """Whether these run 0, 1, 2, … or 1, 2, 3, …."""
    return any(
        all(str(item).removesuffix(".0") == str(at) for at, item in enumerate(numbers, first))
        for first in (0, 1)
    )
