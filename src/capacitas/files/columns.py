"""A column that is not plain numbers: numbers spelled in other ways, categories or labels."""

from __future__ import annotations

import re
import unicodedata

import numpy as np
import pandas as pd

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.files.cells import BOOLEANS, MISSING, Source, marks, number, tidy
from capacitas.files.reading import note

MOST_CATEGORIES = 100

_LIKE_A_NUMBER = re.compile(r"\W{0,3}\d|[+-]?inf(inity)?$", re.IGNORECASE)  # such as $5, 12 kg or a date
_NO_WORD = ("", "?", "NA", "NaN", "nan", "#N/A")


class Column:
    """A column by its different cells: their `texts`, their `values` or NaN, and for each row a code."""

    def __init__(self, source: Source, frame: pd.DataFrame, place: int, as_written: bool) -> None:
        self._source, self.place, self._as_written, self._cells = source, place, as_written, frame[place]
        self._name = source.name(place)
        try:
            self.codes, different = pd.factorize(self._cells)
        except TypeError:
            raise CapacitasError(
                f"{source.path}: the cells of column {self._name} are lists. Give each number a column, or "
                f"say --ignore {self._name}."
            ) from None
        cells = [*different.tolist(), ""]  # an empty cell has the code −1
        self.texts = np.array([tidy(str(cell)) for cell in cells], dtype=object)
        lower = [text.lower() for text in self.texts]
        self.missing = np.array([text in MISSING for text in lower])
        # pandas types a long column in parts, so it can mix numbers with text.
        self.values = np.array(
            [BOOLEANS.get(text, np.nan) for text in lower]
            if set(lower) - MISSING <= BOOLEANS.keys()
            else [
                float(cell) if type(cell) in (int, float) else number(text, source.mark)
                for cell, text in zip(cells, lower, strict=True)
            ]
        )
        words = self.texts[~self.missing]
        self.only_words = np.isnan(self.values).all() and (
            2 * sum(bool(_LIKE_A_NUMBER.match(word)) for word in words) < len(words)
        )
        if self.only_words:  # among words, - and null may be words too
            self.missing &= np.isin(self.texts, _NO_WORD[:1] if as_written else _NO_WORD)

    def categories(self, asked: bool) -> tuple[str, ...]:
        """The different values. Unless the user `asked`, there must be few."""
        values, where = (
            sorted(set(self._spellings()[~self.missing])),
            f"{self._source.path}: column {self._name}",
        )
        if not asked and len(values) > min(MOST_CATEGORIES, max(3, len(self.codes) / 2)):
            raise CapacitasError(
                f"{where} holds {len(values):,} different words. Leave it out with --ignore {self._name}, or "
                f"make each an input with --categories {self._name}."
            )
        note(f"{where} holds categories, and gives an input of 0 or 1 for each of the {len(values)}.")
        return tuple(values)

    def choose_among(self, categories: tuple[str, ...]) -> None:
        """Make each value the place of its category. One that is not among them counts as missing."""
        places = {
            spelling: at for spell in (_plain, str) for at, spelling in enumerate(map(spell, categories))
        }
        self.values = np.array([places.get(text, places.get(_plain(text), np.nan)) for text in self.texts])
        self.missing = np.isnan(self.values)

    def lacks_label(self) -> Array:
        """For each row. NA is a label like any other, unless the others are numbers."""
        numbers = not np.isnan(self.values[~self.missing]).any() and not self.missing.all()
        lacking = self.missing if numbers else np.isin(self.texts, _NO_WORD[:2])
        return np.asarray(
            (self.texts == "" if self._as_written else lacking | np.isinf(self.values))[self.codes]
        )

    def labels(self, rows: Array | slice) -> Array:
        if self._cells.dtype.kind in "biuf":
            return np.asarray(self._cells.iloc[rows].to_numpy())
        return np.asarray(self._spellings()[self.codes][rows])

    def _spellings(self) -> Array:
        """`texts`, with one spelling for 1 and 1.0. Words that are nearly alike may or may not be one."""
        if self._as_written:
            return self.texts
        first: dict[str, str] = {}
        spellings = []
        for code, text in enumerate(self.texts):
            loose = " ".join(unicodedata.normalize("NFKC", _plain(text)).casefold().split())
            spellings.append(other := first.setdefault(loose.removesuffix(".") or loose, text))
            if _plain(other) != _plain(text):
                raise self._source.refusal(
                    self._cells.index[self.codes == code][0],
                    f"{text!r} is nearly {other!r}. Spell them alike, or keep them apart with "
                    f"--keep {self._name}.",
                    self.place,
                )
        return np.array(spellings, dtype=object)


def _plain(text: str) -> str:
    """One spelling for 1, +1 and 1.0."""
    return re.sub(r"^\+|[.,]0*(e[+-]?0+)?$", "", text.replace("−", "-")) if marks(text) else text
