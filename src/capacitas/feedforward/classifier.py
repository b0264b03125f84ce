"""Committee machines that classify new patterns: one machine for each pair of classes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import Array, Floats, finite_matrix, slabs
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.learners import Learner
from capacitas.feedforward.models import Committee

_ENTRIES_AT_ONCE = 2**18
_MOST_TO_SIFT = 21  # units; for more, sorting is quicker


@dataclass(frozen=True, eq=False)
class Classifier:
    """Fitted committees, in the order of ``itertools.combinations(classes, 2)``.

    Unit l of machine m has the field ``weights[m, l] @ (x - centre) + intercepts[m, l]``, where x is what
    the unit reads. The median of a machine's fields is positive exactly when most of its units vote for
    the second class of its pair. `columns` names the inputs and `label` the labels, if a table did.
    `categories` has the values of each column of categories, by its place among the table's inputs. In x
    such a column is one input of 0 or 1 for each value, in that order.

    Examples
    --------
    >>> fitted = cap.CommitteeClassifier(random_state=0).fit(np.eye(6), [0, 0, 1, 1, 2, 2])
    >>> fitted.network_.weights.shape  # pairs, units, inputs
    (3, 3, 6)
    """

    model: Committee
    learner: Learner
    seed: int
    classes: Array
    centre: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    intercepts: Floats = field(repr=False)
    columns: tuple[str, ...] | None = field(default=None, repr=False)
    label: str | None = None
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict, repr=False)

    def scores(self, X: ArrayLike) -> Floats:
        """The median field for two classes. For more, each class's sum of tanh(field) over its machines."""
        inputs = finite_matrix(X, "X")
        if inputs.shape[1] != len(self.centre):
            raise CapacitasError(
                f"X has {inputs.shape[1]} columns, but the classifier was fitted on {len(self.centre)}."
            )
        machines, hidden, size = self.weights.shape
        blocks = self.model.machine.blocks
        weights = self.weights.transpose(1, 0, 2).reshape(blocks, -1, size)
        first, second = np.triu_indices(len(self.classes), 1)
        sides = np.eye(len(self.classes))[second] - np.eye(len(self.classes))[first]
        scores = np.empty((len(inputs), len(self.classes)) if machines > 1 else len(inputs))
        for part in cached_runs(len(inputs), max(inputs.shape[1], machines * hidden)):
            by_block = (inputs[part] - self.centre).reshape(-1, blocks, size).transpose(1, 2, 0)
            fields = (weights @ by_block).reshape(hidden, machines, -1) + self.intercepts.T[:, :, None]
            median = _median(fields)
            scores[part] = np.tanh(median).T @ sides if machines > 1 else median[0]
        return scores

    def predict(self, X: ArrayLike) -> Array:
        """The class of each row."""
        scores = self.scores(X)
        return self.classes[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(np.intp)]

    def save(self, path: str | PathLike[str]) -> None:
        """Write an ``.npz`` file that `capacitas.load` and ``capacitas classify`` read."""
        from capacitas.files.saved import save

        save(self, path)


def _median(fields: Floats) -> Floats:
    """The median along the first axis, whose length is odd. It may overwrite `fields`."""
    middle = len(fields) // 2
    if not 1 < len(fields) <= _MOST_TO_SIFT:
        return np.asarray(np.sort(fields, axis=0)[middle])
    # Of any middle + 2 values, neither the least nor the greatest is the median: drop both, add the next.
    kept = list(fields[: middle + 1])
    for newcomer in fields[middle + 1 :]:
        low, *kept, high = *kept, newcomer
        low, high = np.minimum(low, high), np.maximum(low, high)
        for values in kept:
            larger, low = np.maximum(low, values), np.minimum(low, values)
            np.minimum(larger, high, out=values)
            np.maximum(larger, high, out=high)
    return np.asarray(kept[0])


def cached_runs(count: int, width: int) -> Iterator[slice]:
    """Runs of rows that fit the processor's cache."""
    return slabs(count, width, _ENTRIES_AT_ONCE, least=32)
