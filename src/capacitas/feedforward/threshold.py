"""The internal form of a unit whose threshold, and not its norm, sets the scale of its weights."""

from __future__ import annotations

from collections.abc import Sequence

from capacitas.core.arrays import Array, Floats
from capacitas.feedforward.machine import NO_EXTRAS, Extras, Machine


class ThresholdUnit(Machine):
    """One unit whose `hidden_threshold` and `margin` apply to w·x itself."""

    def uncovered(
        self, weights: Sequence[str], wirings: Sequence[str] = ("tree", "full"), *, intercept: bool = False
    ) -> str:
        return "it needs a threshold and margin on the normalised field"

    def fields(self, weights: Floats, inputs: Array, extras: Extras = NO_EXTRAS) -> Floats:
        """The field w·x in float64, as one column."""
        return self.sums(weights, inputs)
