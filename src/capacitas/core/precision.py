"""How narrow an interval must be."""

from __future__ import annotations

import re
from dataclasses import dataclass

from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Positive, checked


@dataclass(frozen=True)
class Precision:
    """The half-width that a 95% interval should reach: `value` itself, or that share of the estimate."""

    value: float
    relative: bool

    @classmethod
    def of(cls, given: float | str | None) -> Precision:
        """From a number, or from text such as ``"0.05"`` or ``"2%"``. None is 1%."""
        if given is None:
            return cls(0.01, True)
        if not isinstance(given, str):
            return cls(checked("precision", given, Positive), False)
        if not (parts := re.fullmatch(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(%?)\s*", given)):
            raise CapacitasError(f"precision={given!r} is not valid. Write it as 0.05 or as 2%.", "precision")
        return cls(checked("precision", float(parts[1]), Positive) / (100 if parts[2] else 1), bool(parts[2]))

    def half_width(self, estimate: float) -> float:
        return self.value * abs(estimate) if self.relative else self.value

    def __str__(self) -> str:
        return f"{100 * self.value:g}%" if self.relative else f"{self.value:g}"
