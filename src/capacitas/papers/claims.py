"""What a paper states, and the one rule that turns a computed value into a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Protocol

import pandas as pd

from capacitas.papers.estimates import Value

Verdict = Literal["reproduced", "corrected", "not reproduced", "inconclusive", "failed"]

_VERDICTS: dict[bool | None, Verdict] = {True: "reproduced", False: "not reproduced", None: "inconclusive"}
_SIMULATION_TOLERANCE = 0.05
_ROUND_OFF = 1e-9
_WIDEST = 0.1
"""An interval that is wider than this share of a number cannot confirm it."""


class Printed(Protocol):
    """A paper's statement about one number."""

    @property
    def text(self) -> str: ...

    def test(self, computed: Value) -> tuple[bool | None, str]:
        """Whether `computed` agrees, or None if it is too uncertain to tell, and why."""


def _confirmed(computed: Value, size: float, why: str) -> tuple[bool | None, str]:
    if computed.half_width > _WIDEST * abs(size):
        return None, "Our interval is too wide to tell."
    return True, why


@dataclass(frozen=True)
class Digits:
    """A theoretical value. It agrees if ours, rounded or cut off after its last digit, can give it."""

    text: str

    def test(self, computed: Value) -> tuple[bool | None, str]:
        printed = float(self.text)
        unit = 10.0 ** int(Decimal(self.text).as_tuple().exponent)
        beyond = math.copysign(1, printed) * computed.value - abs(printed)
        if -unit / 2 - computed.half_width <= beyond < unit + computed.half_width:
            return _confirmed(computed, abs(printed) + 10 * unit, "Agrees to the last printed digit.")
        return False, f"Differs by {abs(beyond):.3g}, and the last printed digit is worth {unit:g}."


@dataclass(frozen=True)
class Exactly:
    """A fraction or a formula. It agrees if it lies within our numerical error."""

    value: float
    shown: str = ""

    @property
    def text(self) -> str:
        return self.shown or f"{self.value:.6g}"

    def test(self, computed: Value) -> tuple[bool | None, str]:
        gap = abs(computed.value - self.value)
        if gap <= computed.half_width + _ROUND_OFF:
            return _confirmed(computed, abs(self.value) or 0.01, "Equal within the error of the computation.")
        return False, f"Differs by {gap:.2g}."


@dataclass(frozen=True)
class Simulated:
    """A simulated value. It agrees to within 5% or our interval, whichever is wider."""

    text: str

    def test(self, computed: Value) -> tuple[bool | None, str]:
        printed = float(self.text)
        gap = abs(computed.value - printed)
        if gap <= _SIMULATION_TOLERANCE * abs(printed):
            return _confirmed(computed, printed, f"Differs by {gap / abs(printed):.1%}, which is within 5%.")
        if gap <= computed.half_width:
            return _confirmed(computed, printed, f"Differs by {gap / abs(printed):.0%}, inside our interval.")
        return False, f"Differs by {gap / abs(printed):.1%}, and lies outside our interval."


@dataclass(frozen=True)
class Side:
    """A statement in words, as an inequality. It is settled only if our whole interval is on one side."""

    side: Literal["above", "below", "not above"]
    limit: float = 0.0

    @property
    def text(self) -> str:
        return f"{self.side} {self.limit:.4g}"

    def test(self, computed: Value) -> tuple[bool | None, str]:
        if computed.half_width and computed.low <= self.limit <= computed.high:
            return None, f"The result cannot be told from {self.limit:.4g}."
        found = (
            "above" if computed.value > self.limit else "below" if computed.value < self.limit else "exactly"
        )
        agrees = found != "above" if self.side == "not above" else found == self.side
        return agrees, f"The result is {found} {self.limit:.4g}."


@dataclass(frozen=True)
class Between:
    """A value that is known only as a range."""

    low: float
    high: float

    @property
    def text(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def test(self, computed: Value) -> tuple[bool | None, str]:
        if computed.high < self.low or computed.low > self.high:
            return False, "Lies outside the range."
        return (
            (True, "Lies in the range.")
            if self.low <= computed.value <= self.high and 2 * computed.half_width <= self.high - self.low
            else (None, "Our interval is too wide to tell.")
        )


@dataclass(frozen=True)
class Erratum:
    """A known misprint or fault of derivation, with the `right` value as a separate calculation gave it."""

    right: Printed
    explanation: str


@dataclass(frozen=True)
class Finding:
    """One row of the table of claims. `low` and `high` are a 95% interval, or the numerical error."""

    place: str
    statement: str
    printed: str
    computed: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Claim:
    """A statement, with the function that computes its number from the data of its figure.

    An `erratum` counts only if the number disagrees with the paper and agrees with the erratum's own value.
    `note` holds whatever the verdict is.
    """

    place: str
    statement: str
    printed: Printed
    compute: Callable[[pd.DataFrame], Value | float]
    erratum: Erratum | None = None
    note: str = ""

    def judge(self, data: pd.DataFrame) -> Finding:
        """Compute the number and apply the rule."""
        found = self.compute(data)
        value = found if isinstance(found, Value) else Value(float(found))
        if not math.isfinite(value.value + value.half_width):
            return self.without_number("inconclusive", "The data give no estimate.")
        agrees, why = self.printed.test(value)
        verdict = _VERDICTS[agrees]
        if agrees is False and self.erratum:
            if corrects := self.erratum.right.test(value)[0]:
                verdict, why = "corrected", f"{why} {self.erratum.explanation}"
            else:
                verdict = _VERDICTS[corrects]
                why += f" Nor does it confirm the known correction, {self.erratum.right.text}."
        reason = f"{why} {self.note}".strip()
        numbers = float(value.value), float(value.low), float(value.high)
        return Finding(self.place, self.statement, self.printed.text, *numbers, verdict, reason)

    def without_number(self, verdict: Verdict, reason: str) -> Finding:
        return Finding(self.place, self.statement, self.printed.text, None, None, None, verdict, reason)
