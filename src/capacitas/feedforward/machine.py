"""The one internal form of every feedforward model that has weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.core.registry import Choice
from capacitas.feedforward.outputs import Output
from capacitas.feedforward.weights import WEIGHT_SETS, Discrete, WeightSet
from capacitas.feedforward.wiring import WIRINGS, Wiring

_ENTRIES_AT_ONCE = 2**16
_WORTH_A_KERNEL = 2**23  # entries: for fewer, NumPy takes milliseconds and Numba need not be loaded


class Extras(NamedTuple):
    """What is learned beside the first layer's weights, where a machine has it."""

    intercepts: Floats | None = None
    readout: Floats | None = None
    output_threshold: float | None = None


NO_EXTRAS = Extras()


@dataclass(frozen=True)
class Machine:
    """Threshold units with a wiring, a weight set and an output function. A perceptron is a tree of one.

    A model's `machine` is what a `Learner` is given.

    Attributes
    ----------
    wiring, weight_type
        Which inputs each unit reads, and which values its weights may take.
    output
        The function from the units' signs to the answer.
    hidden_threshold, margin
        The normalised field at which a unit's vote changes, and how far past it a vote must be to count.
    intercept
        Whether each unit also learns a constant.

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
    intercept: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "wiring", self.wiring.simplest(self.hidden))
        if isinstance(self.weight_type, Discrete) and self.weight_type.among("levels"):
            object.__setattr__(
                self, "weight_type", "binary" if self.weight_type.levels == (-1, 1) else self.weight_type
            )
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

    def uncovered(
        self, weights: Sequence[str], wirings: Sequence[str] = ("tree", "full"), *, intercept: bool = False
    ) -> str | None:
        """Why a method for sign units with these weight sets and wirings does not cover it, or None."""
        if not self.weight_type.among(*weights):
            return f"it needs {' or '.join(weights)} weights"
        if not self.wiring.among(*wirings):
            return f"it needs {' or '.join(wirings)} wiring"
        return "it does not cover an intercept" if self.intercept and not intercept else None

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

    def with_constant(self, inputs: Array, constant: float) -> Floats:
        """The inputs of a laid-out machine, with one more column at the end of each receptive field."""
        by_block = np.asarray(inputs, dtype=np.float64).reshape(len(inputs), self.blocks, -1)
        column = np.full((len(inputs), self.blocks, 1), constant)
        return np.concatenate([by_block, column], axis=2).reshape(len(inputs), -1)

    def sums(self, weights: Floats, inputs: Array) -> Floats:
        """w·x of a laid-out machine in float64, one row a pattern and one column a unit."""
        if self.hidden == self.blocks and inputs.size >= _WORTH_A_KERNEL:
            from capacitas.numerics.blocks import block_sums

            return block_sums(inputs, weights)
        grouped = weights.reshape(self.blocks, self.hidden // self.blocks, -1).transpose(0, 2, 1)
        sums = np.empty((len(inputs), self.hidden))
        for part in slabs(len(inputs), inputs.shape[1], _ENTRIES_AT_ONCE):
            rows = np.asarray(inputs[part], dtype=np.float64)
            by_block = rows.reshape(len(rows), self.blocks, -1).transpose(1, 0, 2) @ grouped
            sums[part] = by_block.transpose(1, 0, 2).reshape(len(rows), -1)
        return sums

    def fields(self, weights: Floats, inputs: Array, extras: Extras = NO_EXTRAS) -> Floats:
        """The normalised fields (w·x + b)/|w| in float64, one row a pattern and one column a unit."""
        # A power of two changes no digit, and keeps the squares of any weights within range.
        exponents = -np.frexp(np.abs(weights).max(axis=1))[1]
        weights = np.ldexp(weights, exponents[:, None])
        norms = np.sqrt(np.einsum("ln,ln->l", weights, weights))
        fields = self.laid_out.sums(weights, self.gathered(inputs))
        if extras.intercepts is not None:
            fields += np.ldexp(extras.intercepts, exponents)
        # Dividing last keeps the zero fields of whole-number weights and inputs exactly zero.
        fields /= np.where(norms > 0, norms, 1.0)
        return fields

    def right(self, weights: Floats, inputs: Array, labels: Signs, extras: Extras = NO_EXTRAS) -> Array:
        """Which patterns are stored, with the margin and with no help from a zero field."""
        fields = self.fields(weights, inputs, extras) - self.hidden_threshold
        return self.output.right(fields, labels, self.margin)

    def answer(self, weights: Floats, inputs: Array, extras: Extras = NO_EXTRAS) -> Signs:
        """The ±1 output for each pattern. A field on the threshold counts as +1."""
        return self.output(np.where(self.fields(weights, inputs, extras) >= self.hidden_threshold, 1, -1))

    def completed(self, extras: Extras) -> Extras:
        """`extras` with a neutral value for whatever this machine has and they lack."""
        if not self.intercept:
            return NO_EXTRAS
        return Extras(np.zeros(self.hidden) if extras.intercepts is None else extras.intercepts)

    def breach(self, weights: Floats, extras: Extras) -> str | None:
        """What this machine does not allow in these values, the weight set apart, or None."""
        if extras.readout is not None or extras.output_threshold is not None:
            return "a readout or an output threshold, which only a TwoLayer has"
        if not self.intercept and extras.intercepts is not None and extras.intercepts.any():
            return "intercepts, which need a model with intercept=True"
        return None
