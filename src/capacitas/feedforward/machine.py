"""The one internal form of every feedforward model that has weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.outputs import Output

Wiring = Literal["tree", "full"]
WeightType = Literal["real", "binary"]

_ENTRIES_AT_ONCE = 2**16


@dataclass(frozen=True)
class Machine:
    """A wiring and an output function. The perceptron is the tree with one unit."""

    wiring: Wiring
    output: Output
    hidden_threshold: float = 0.0
    margin: float = 0.0
    weight_type: WeightType = "real"

    @property
    def hidden(self) -> int:
        return self.output.hidden

    @property
    def blocks(self) -> int:
        """The number of separate receptive fields."""
        return self.hidden if self.wiring == "tree" else 1

    @property
    def scale_free(self) -> bool:
        """Whether only the signs of the fields matter, so that inputs may be rescaled or whitened."""
        return self.weight_type == "real" and self.margin == self.hidden_threshold == 0

    def inputs_per_unit(self, size: int) -> int:
        """Refuses a size that a tree cannot share out equally."""
        if size % self.blocks:
            below = size - size % self.blocks
            nearest = " or ".join(str(n) for n in (below, below + self.blocks) if n)
            raise CapacitasError(
                f"A tree with {self.hidden} hidden units needs a number of inputs that is a multiple of "
                f"{self.hidden}, not {size}. Use {nearest}, or full wiring."
            )
        return size // self.blocks

    def fields(self, weights: Floats, inputs: Array) -> Floats:
        """The normalised fields w·x/|w| in float64, one row a pattern and one column a unit."""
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
