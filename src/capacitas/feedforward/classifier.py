"""Committee machines that classify new patterns: one machine for each pair of classes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import Array, Floats, finite_matrix, slabs
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.learners import Learner
from capacitas.feedforward.models import Committee

_ENTRIES_AT_ONCE = 2**18
_MOST_TO_EXCHANGE = 41  # units; for more, sorting is quicker
_ROUNDING = 1.1 * 2.0**-24  # of float32, with room for errors of errors


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted classifier as plain arrays: one committee of threshold units for each pair of classes.

    It is the `network_` of a `CommitteeClassifier`, and what `load` returns for a saved one. Unit l of
    committee m has the field ``weights[m, l] @ (x - centre) + intercepts[m, l]``, where x is what the unit
    reads. A positive field is a vote for the second class of the pair, so the median field is positive
    exactly when that class wins.

    Attributes
    ----------
    classes
        The sorted labels. The committees come in the order of ``itertools.combinations(classes, 2)``.
    centre
        The mean of the training rows.
    weights, intercepts
        Of shapes (committees, units, inputs per unit) and (committees, units).
    columns, label
        The names of the inputs and of the column of labels, if the table had names.
    categories
        The values of each column of categories, by its place among the table's inputs. In x such a column
        is one input of 0 or 1 for each value, in that order.
    model, learner, seed
        What each committee is, and how it was fitted.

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

    @property
    def width(self) -> int:
        """The number of a table's columns that it reads, where one of categories counts once."""
        return len(self.centre) - sum(len(values) - 1 for values in self.categories.values())

    def scores(self, X: ArrayLike) -> Floats:
        """The median field for two classes. For more, each class's sum of tanh(field) over its machines."""
        return np.ascontiguousarray(self._scores(self._checked(X), np.float64)[0].T)

    def predict(self, X: ArrayLike) -> Array:
        """The class of each row, which is the one with the highest score."""
        inputs = self._checked(X)
        if len(self.classes) == 2:
            return self.classes[(self._scores(inputs, np.float64)[0] > 0).astype(np.intp)]
        # float32 settles each row whose winner leads by more than rounding can undo. Overflow settles none.
        with np.errstate(all="ignore"):
            scores, errors = self._scores(inputs, np.float32)
            close = np.count_nonzero(scores >= scores.max(axis=0) - 2 * errors, axis=0) != 1
        winners = scores.argmax(axis=0)
        if close.any():
            winners[close] = self._scores(inputs[close], np.float64)[0].argmax(axis=0)
        return np.asarray(self.classes[winners])

    def save(self, path: str | PathLike[str]) -> None:
        """Write an ``.npz`` file that `capacitas.load` and ``capacitas classify`` read."""
        from capacitas.files.saved import save

        save(self, path)

    def _checked(self, X: ArrayLike) -> Array:
        inputs = finite_matrix(X, "X")
        if inputs.shape[1] != len(self.centre):
            raise CapacitasError(
                f"X has {inputs.shape[1]} columns, but the classifier was fitted on {len(self.centre)}."
            )
        return inputs

    def _scores(self, inputs: Array, dtype: type[np.floating]) -> tuple[Array, Array]:
        """The scores, one column a pattern, and for float32 a bound on each pattern's rounding errors."""
        (machines, hidden, size), classes = self.weights.shape, len(self.classes)
        blocks = self.model.machine.blocks
        weights = self.weights.transpose(1, 0, 2).reshape(blocks, -1, size).astype(dtype, copy=False)
        intercepts = self.intercepts.T[:, :, None].astype(dtype)
        first, second = np.triu_indices(classes, 1)
        sides = np.eye(classes, dtype=dtype)[second] - np.eye(classes, dtype=dtype)[first]
        scores = np.empty((classes, len(inputs)) if machines > 1 else len(inputs), dtype)
        largest, terms = np.abs(weights).max(axis=1).ravel(), np.zeros(len(inputs), dtype)
        runs = list(cached_runs(len(inputs), max(inputs.shape[1], machines * hidden)))
        room = np.empty(runs[0].stop * machines * hidden, dtype)  # fresh pages would cost more than the sums
        for part in runs:
            rows = (inputs[part] - self.centre).astype(dtype, copy=False)
            fields = room[: len(rows) * machines * hidden].reshape(blocks, -1, len(rows))
            np.matmul(weights, rows.reshape(-1, blocks, size).transpose(1, 2, 0), out=fields)
            fields = fields.reshape(hidden, machines, -1)
            fields += intercepts
            median = _median(fields)
            scores[..., part] = (np.tanh(median, out=median).T @ sides).T if machines > 1 else median[0]
            if dtype is np.float32:
                terms[part] = np.abs(rows, out=rows) @ largest
        # A sum of n products errs by at most n roundings of its terms' sizes. Neither the median nor tanh
        # enlarges an error. The last term covers underflow, tanh's own rounding and the sum over machines.
        sizes = terms + np.abs(intercepts).max() + (classes + 8)
        return scores, sizes * ((classes - 1) * (size + 8) * _ROUNDING)


def _median(fields: Array) -> Array:
    """The median along the first axis, whose length is odd. It overwrites `fields`."""
    if len(fields) > _MOST_TO_EXCHANGE:
        return np.asarray(np.sort(fields, axis=0)[len(fields) // 2])
    values, spare = list(fields), np.empty_like(fields[0])
    for low, high, keep_low, keep_high in _exchanges(len(fields)):
        lower = values[low]
        if keep_low:
            values[low], spare = np.minimum(lower, values[high], out=spare), lower
        if keep_high:
            np.maximum(lower, values[high], out=values[high])
    return np.asarray(values[len(fields) // 2])


@cache
def _exchanges(count: int) -> list[tuple[int, int, bool, bool]]:
    """Odd-even merge sort (Batcher 1968) as pairs to order, with which of the two the median needs."""
    powers = [2**power for power in range(count.bit_length())]
    pairs = [
        (low, low + gap)
        for run in powers
        for gap in reversed(powers[: run.bit_length()])
        for low in range(gap % run, count - gap)
        if (low - gap % run) // gap % 2 == 0 and low // (2 * run) == (low + gap) // (2 * run)
    ]
    needed, kept = {count // 2}, []
    for low, high in reversed(pairs):
        if needed & {low, high}:
            kept.append((low, high, low in needed, high in needed))
            needed |= {low, high}
    return kept[::-1]


def cached_runs(count: int, width: int) -> Iterator[slice]:
    """Runs of rows that fit the processor's cache."""
    return slabs(count, width, _ENTRIES_AT_ONCE, least=32)
