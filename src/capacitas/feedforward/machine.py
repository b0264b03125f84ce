"""The one internal form of every feedforward model that has weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.core.registry import Choice
from capacitas.feedforward.outputs import Output
from capacitas.feedforward.weights import WEIGHT_SETS, WeightSet
from capacitas.feedforward.wiring import WIRINGS, Wiring

_ENTRIES_AT_ONCE = 2**16


@dataclass(frozen=True)
class Machine:
    """Threshold units with a wiring, a weight set and an output function. A perceptron is a tree of one.

    Examples
    --------
    >>> machine = cap.Committee(hidden=3).machine
    >>> machine.hidden, machine.inputs_per_unit(30), machine.wiring == "tree"
    (3, 10, True)
    """

    wiring: Choice[Wiring] = Choice(WIRINGS)  # noqa: RUF009
    output: Output  # type: ignore[misc]
    hidden_threshold: float = 0.0
    margin: float = 0.0
    weight_type: Choice[WeightSet] = Choice(WEIGHT_SETS, "real")  # noqa: RUF009

    def __post_init__(self) -> None:
        if self.hidden == 1 and self.wiring == "full":
            object.__setattr__(self, "wiring", "tree")

    @property
    def hidden(self) -> int:
        return self.output.hidden

    @property
    def blocks(self) -> int:
        """Into how many blocks of columns the inputs fall: one a unit in a tree, and else one."""
        return self.hidden if self.wiring == "tree" else 1

    @property
    def scale_free(self) -> bool:
        """Whether only the signs of the fields matter, so that inputs may be rescaled or whitened."""
        return self.weight_type == "real" and self.margin == self.hidden_threshold == 0

    def uncovered(self, weights: Sequence[str], wirings: Sequence[str] = ("tree", "full")) -> str | None:
        """Why a method for these weight sets and wirings does not cover this machine, or None."""
        if not self.weight_type.among(*weights):
            return f"it needs {' or '.join(weights)} weights"
        if not self.wiring.among(*wirings):
            return f"it needs {' or '.join(wirings)} wiring"
        return None

    def inputs_per_unit(self, size: int) -> int:
        """Refuses a size that does not fit the wiring."""
        return self.wiring.inputs_per_unit(self.hidden, size)

    @property
    def laid_out(self) -> Machine:
        """The machine that learners see: this one if it is a tree or fully wired, and else a tree."""
        return self if self.wiring.among("tree", "full") else replace(self, wiring="tree")

    def gathered(self, inputs: Array) -> Array:
        """The inputs of `laid_out`: where that is another machine, the receptive fields side by side."""
        if self.laid_out is self:
            return inputs
        return inputs.take(np.ravel(self.wiring.receptive_fields(self.hidden, inputs.shape[1])), axis=1)

    def fields(self, weights: Floats, inputs: Array) -> Floats:
        """The normalised fields w·x/|w| in float64, one row a pattern and one column a unit."""
        if self.laid_out is not self:
            return self.laid_out.fields(weights, self.gathered(inputs))
        # A power of two changes no digit, and keeps the squares of any weights within range.
        weights = np.ldexp(weights, -np.frexp(np.abs(weights).max(axis=1, keepdims=True))[1])
        norms = np.sqrt(np.einsum("ln,ln->l", weights, weights))
        grouped = weights.reshape(self.blocks, self.hidden // self.blocks, -1).transpose(0, 2, 1)
        fields = np.empty((len(inputs), self.hidden))
        for part in slabs(len(inputs), inputs.shape[1], _ENTRIES_AT_ONCE):
            rows = np.asarray(inputs[part], dtype=np.float64)
            by_block = rows.reshape(len(rows), self.blocks, -1).transpose(1, 0, 2) @ grouped
            fields[part] = by_block.transpose(1, 0, 2).reshape(len(rows), -1)
        # Dividing last keeps the zero fields of whole-number weights and inputs exactly zero.
        fields /= np.where(norms > 0, norms, 1.0)
        return fields

    def right(self, weights: Floats, inputs: Array, labels: Signs) -> Array:
        """Which patterns are stored, with the margin and with no help from a zero field."""
        fields = self.fields(weights, inputs) - self.hidden_threshold
        return self.output.right(fields, labels, self.margin)

    def answer(self, weights: Floats, inputs: Array) -> Signs:
        """The ±1 output for each pattern. A field on the threshold counts as +1."""
        return self.output(np.where(self.fields(weights, inputs) >= self.hidden_threshold, 1, -1))
