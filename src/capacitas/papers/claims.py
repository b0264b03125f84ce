"""What a paper states, and the one rule that turns a computed value into a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Protocol

import pandas as pd

from capacitas.papers.estimates import Value

Verdict = Literal["reproduced", "corrected", "not reproduced", "failed"]

_SIMULATION_TOLERANCE = 0.05
_ROUND_OFF = 1e-9


class Printed(Protocol):
    """A paper's statement about one number."""

    @property
    def text(self) -> str: ...

    def test(self, computed: Value) -> tuple[bool, str]:
        """Whether `computed` agrees, and why."""


@dataclass(frozen=True)
class Digits:
    """A theoretical value. It agrees if ours, rounded or cut off after its last digit, can give it."""

    text: str

    def test(self, computed: Value) -> tuple[bool, str]:
        printed = float(self.text)
        unit = 10.0 ** int(Decimal(self.text).as_tuple().exponent)
        beyond = math.copysign(1, printed) * computed.value - abs(printed)
        if -unit / 2 - computed.half_width <= beyond < unit + computed.half_width:
            return True, "Agrees to the last printed digit."
        return False, f"Differs by {abs(beyond):.3g}, and the last printed digit is worth {unit:g}."


@dataclass(frozen=True)
class Exactly:
    """A fraction or a formula. It agrees if it lies within our numerical error."""

    value: float
    shown: str = ""

    @property
    def text(self) -> str:
        return self.shown or f"{self.value:.6g}"

    def test(self, computed: Value) -> tuple[bool, str]:
        gap = abs(computed.value - self.value)
        if gap <= computed.half_width + _ROUND_OFF:
            return True, "Equal within the error of the computation."
        return False, f"Differs by {gap:.2g}."


@dataclass(frozen=True)
class Simulated:
    """A simulated value. It agrees to within 5% or our interval, whichever is wider."""

    text: str

    def test(self, computed: Value) -> tuple[bool, str]:
        printed = float(self.text)
        gap = abs(computed.value - printed)
        if gap <= _SIMULATION_TOLERANCE * abs(printed):
            return True, f"Differs by {gap / abs(printed):.1%}, which is within 5%."
        if gap <= computed.half_width:
            return True, f"Differs by {gap / abs(printed):.0%}, but lies inside our interval."
        return False, f"Differs by {gap / abs(printed):.1%}, and lies outside our interval."


@dataclass(frozen=True)
class Side:
    """A statement in words, as an inequality.

    "above" and "below" need our whole interval on that side. "not above" needs only a part of it.
    """

    side: Literal["above", "below", "not above"]
    limit: float = 0.0

    @property
    def text(self) -> str:
        return f"{self.side} {self.limit:.4g}"

    def test(self, computed: Value) -> tuple[bool, str]:
        found = "above" if computed.low > self.limit else "below" if computed.high < self.limit else None
        agrees = found != "above" if self.side == "not above" else found == self.side
        if found is None:
            return agrees, f"The result cannot be told from {self.limit:.4g}."
        return agrees, f"The result is {found} {self.limit:.4g}."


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

    `erratum` names a known misprint or fault of derivation, and counts only if the numbers disagree.
    `note` holds whatever the verdict is.
    """

    place: str
    statement: str
    printed: Printed
    compute: Callable[[pd.DataFrame], Value | float]
    erratum: str = ""
    note: str = ""

    def judge(self, data: pd.DataFrame) -> Finding:
        """Compute the number and apply the rule."""
        found = self.compute(data)
        value = found if isinstance(found, Value) else Value(float(found))
        if not math.isfinite(value.value + value.half_width):
            return self.without_number("not reproduced", "The data give no estimate.")
        agrees, why = self.printed.test(value)
        verdict: Verdict = "reproduced" if agrees else "corrected" if self.erratum else "not reproduced"
        reason = " ".join(filter(None, [why, "" if agrees else self.erratum, self.note]))
        numbers = float(value.value), float(value.low), float(value.high)
        return Finding(self.place, self.statement, self.printed.text, *numbers, verdict, reason)

    def without_number(self, verdict: Verdict, reason: str) -> Finding:
        return Finding(self.place, self.statement, self.printed.text, None, None, None, verdict, reason)
