"""The internal form of a two-layer network of smooth units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs, signs_of
from capacitas.feedforward.activations import Activation
from capacitas.feedforward.machine import NO_EXTRAS, Extras, Machine
from capacitas.feedforward.outputs import Output


@dataclass(frozen=True)
class Readout(Output):
    """sgn Σ a·φ(h), where a is `learned` or else stays at `weights`."""

    activation: Activation
    learned: bool
    rising = False

    @cached_property
    def weights(self) -> Floats:
        """+1 for an odd curve. For any other, +1 and −1 in turn, so that the units' means cancel."""
        return np.resize([1.0] if self.activation.odd else [1.0, -1.0], self.hidden)

    def __call__(self, fields: Array) -> Signs:
        return signs_of(self.activation(fields) @ self.weights >= 0)


class SmoothMachine(Machine):
    """sgn(φ(Wx + b)·a − θ). With `intercept`, b and θ are learned, and else they are zero."""

    output: Readout

    @property
    def scale_free(self) -> bool:
        return self.output.learned and self.weight_type == "real"

    def uncovered(
        self, weights: Sequence[str], wirings: Sequence[str] = ("tree", "full"), *, intercept: bool = False
    ) -> str:
        return "it needs sign units"

    def fields(self, weights: Floats, inputs: Array, extras: Extras = NO_EXTRAS) -> Floats:
        """The fields w·x + b in float64, one row a pattern and one column a unit."""
        sums = self.laid_out.sums(weights, self.gathered(inputs))
        return sums if extras.intercepts is None else sums + extras.intercepts

    def right(self, weights: Floats, inputs: Array, labels: Signs, extras: Extras = NO_EXTRAS) -> Array:
        """Which patterns are stored by more than the rounding of the output's terms."""
        terms = self._terms(weights, inputs, extras)
        return np.asarray(labels * terms.sum(axis=1) > 1e-14 * np.abs(terms).sum(axis=1))

    def answer(self, weights: Floats, inputs: Array, extras: Extras = NO_EXTRAS) -> Signs:
        return signs_of(self._terms(weights, inputs, extras).sum(axis=1) >= 0)

    def _terms(self, weights: Floats, inputs: Array, extras: Extras) -> Floats:
        readout = self.output.weights if extras.readout is None else extras.readout
        with np.errstate(all="ignore"):
            terms = self.output.activation(self.fields(weights, inputs, extras)) * readout
        return np.column_stack([terms, np.full(len(terms), -(extras.output_threshold or 0.0))])

    def completed(self, extras: Extras) -> Extras:
        return Extras(
            np.zeros(self.hidden) if extras.intercepts is None else extras.intercepts,
            self.output.weights.copy() if extras.readout is None else extras.readout,
            extras.output_threshold or 0.0,
        )

    def breach(self, weights: Floats, extras: Extras) -> str | None:
        intercepts, readout, threshold = self.completed(extras)
        assert intercepts is not None and readout is not None
        if not self.intercept and (threshold or intercepts.any()):
            return "intercepts or an output threshold, which need a model with intercept=True"
        if self.output.learned:
            return None
        if not np.array_equal(readout, self.output.weights):
            return "a readout of its own, which needs a model with readout='learned'"
        if np.abs(np.vecdot(weights, weights) + intercepts**2 - 1).max() > 1e-5:
            return (
                "weights of the wrong length. With a fixed readout, scale each unit's weights and intercept "
                "together to length 1"
            )
        return None
