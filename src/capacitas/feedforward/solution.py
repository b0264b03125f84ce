"""A trained machine."""

from __future__ import annotations

from dataclasses import dataclass, field
from os import PathLike

from numpy.typing import ArrayLike

from capacitas.core.arrays import Array, Coding, Floats, Signs, finite_matrix, numeric, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.text import Shown
from capacitas.feedforward.learners import Learner
from capacitas.feedforward.machine import Extras
from capacitas.feedforward.models import MachineModel


def checked_labels(y: ArrayLike, count: int) -> tuple[Signs, Coding]:
    """A caller's labels for `count` patterns as signs, with the coding they came in."""
    labels, coding = two_valued(y, "y")
    if labels.shape != (count,):
        raise CapacitasError(
            f"y must have one label for each of {count} rows of X, not shape {labels.shape}."
        )
    return labels, coding


@dataclass(frozen=True, eq=False)
class Solution(Shown):
    """The weights that a learner found, and how they do on the patterns it was given.

    Attributes
    ----------
    solved, errors
        Whether every pattern is stored, and how many are not. Both are recomputed in float64 from `weights`.
    weights
        One row a hidden unit, and one column for each input that it reads.
    intercepts
        The constant that each unit adds to w·x. None unless the model has intercepts or is a `TwoLayer`.
    readout, output_threshold
        The second layer of a `TwoLayer`, and else None.
    steps, reason
        How many steps the learner took, and why it stopped.
    model, learner, seed, size
        What produced the solution, and the number of inputs.
    embedding
        How much of each pattern went into each unit, if the learner says. See `embedding_strengths`.
    certificate
        The proof from `exact` that no solution exists, and else None. It is one share a pattern, together 1,
        for which the mean of the rows y·x is no longer than the margin. For non-negative weights that holds
        for the mean's positive entries.
    coding
        How the labels were written, such as ±1 or 0/1. `predict` answers in the same way.

    Examples
    --------
    >>> solution = cap.learn(cap.Perceptron(), [[1, 2], [2, 1]], [1, 0])
    >>> solution.errors, solution.predict([[0, 5]]).tolist()
    (0, [1])
    """

    model: MachineModel
    learner: Learner
    errors: int
    steps: int
    reason: str
    seed: int
    size: int = field(repr=False)
    weights: Floats = field(repr=False)
    coding: Coding = field(repr=False)
    embedding: Floats | None = field(default=None, repr=False)
    certificate: Floats | None = field(default=None, repr=False)
    intercepts: Floats | None = field(default=None, repr=False)
    readout: Floats | None = field(default=None, repr=False)
    output_threshold: float | None = field(default=None, repr=False)

    @property
    def solved(self) -> bool:
        """Whether every pattern is stored."""
        return self.errors == 0

    def fields(self, X: ArrayLike) -> Floats:
        """Each unit's field, one row a pattern: w·x + b, over |w| unless the model sets its scale."""
        return self.model.machine.fields(self.weights, self._inputs(X), self._extras)

    def predict(self, X: ArrayLike) -> Array:
        """The label of each row, in the coding of the training labels."""
        return self.coding.decode(self.model.machine.answer(self.weights, self._inputs(X), self._extras))

    def save(self, path: str | PathLike[str]) -> None:
        """Write an ``.npz`` file that `capacitas.load` reads."""
        from capacitas.files.saved import save

        save(self, path)

    @property
    def _extras(self) -> Extras:
        return Extras(self.intercepts, self.readout, self.output_threshold)

    def _inputs(self, X: ArrayLike) -> Array:
        array = numeric(X, "X")
        inputs = finite_matrix(array[None] if array.ndim == 1 else array, "X")
        if inputs.shape[1] != self.size:
            raise CapacitasError(
                f"X has {inputs.shape[1]} columns, but the machine was trained on {self.size}."
            )
        return inputs
