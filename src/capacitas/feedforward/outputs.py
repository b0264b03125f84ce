"""Output functions: how the signs of the hidden units make the machine's answer."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.core.errors import CapacitasError

MAX_TABLE_UNITS = 16
_MAX_VOTE_SUMS = 2**20


def sign_rows(hidden: int) -> Signs:
    """All 2^K sign vectors in truth-table order: that of ``itertools.product((-1, 1), repeat=K)``."""
    bits = np.arange(2**hidden)[:, None] >> np.arange(hidden - 1, -1, -1) & 1
    return (2 * bits - 1).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Output(ABC):
    """How a machine turns the signs of its hidden units into one answer. A subclass needs only `__call__`.

    Parameters
    ----------
    hidden
        The number of hidden units.

    Attributes
    ----------
    table
        The answer for each combination of signs, from all −1 to all +1 with the last unit changing fastest.

    Examples
    --------
    >>> class Both(cap.Output):
    ...     def __call__(self, signs):
    ...         return signs.min(axis=1)
    >>> Both(hidden=2).table.tolist()
    [-1, -1, -1, 1]
    """

    hidden: int

    @abstractmethod
    def __call__(self, signs: Array) -> Signs:
        """The ±1 output for each row of ±1 signs."""

    @cached_property
    def table(self) -> Signs:
        """The output for each row of `sign_rows`."""
        return self(sign_rows(self.hidden))

    @property
    def rising(self) -> bool:
        """Whether no unit's turning to +1 ever turns the output to −1."""
        table = self.table.reshape((2,) * self.hidden)
        return all((np.diff(table, axis=unit) >= 0).all() for unit in range(self.hidden))

    def right(self, fields: Floats, labels: Signs, margin: float) -> Array:
        """Which patterns get their label whichever way the units within the margin vote.

        With a negative margin those units vote as the label needs.
        """
        right: Array = self(np.where(fields > 0, 1, -1)) == labels
        free = np.abs(fields) <= margin if margin >= 0 else np.abs(fields) < -margin
        for row in np.flatnonzero((right == (margin >= 0)) & free.any(axis=1)):
            signs = np.tile(np.sign(fields[row]), (2 ** int(free[row].sum()), 1))
            signs[:, free[row]] = sign_rows(int(free[row].sum()))
            answers = self(signs) == labels[row]
            right[row] = answers.all() if margin >= 0 else answers.any()
        return right


@dataclass(frozen=True)
class Vote(Output):
    """A weighted vote of the units' signs σ: sgn(Σ votes·σ − threshold) (Engel et al. 1992, Eq. 2).

    `votes` is None when every unit has one vote.
    """

    votes: tuple[float, ...] | None = None
    threshold: float = 0.0
    rising = True

    def __post_init__(self) -> None:
        total = sum(self.votes) if self.votes else self.hidden
        if abs(self.threshold) > total:
            raise CapacitasError(
                f"The output is constant: no vote passes output_threshold={self.threshold:g}. "
                f"Keep it between {-total:g} and {total:g}."
            )
        if self._can_tie():
            raise CapacitasError(
                f"The votes of {self.hidden} units can tie at output_threshold={self.threshold:g}. "
                "Use an odd number of equal votes, or votes and a threshold that cannot balance."
            )

    def _can_tie(self) -> bool:
        if self.votes is None:
            return (self.hidden + self.threshold) % 2 == 0
        total, sums = sum(self.votes), np.array([-self.threshold])
        for vote in self.votes:
            sums = np.concatenate([sums - vote, sums + vote])
            sums = sums[np.unique(np.round(sums / total, 13), return_index=True)[1]]
            if len(sums) > _MAX_VOTE_SUMS:
                raise CapacitasError(
                    f"These votes have over {_MAX_VOTE_SUMS:,} different totals, too many to rule out a "
                    "tie. Round them to a few digits."
                )
        return bool(np.abs(sums).min() < 1e-12 * total)

    @property
    def weights(self) -> Floats:
        """Each unit's vote."""
        return np.ones(self.hidden) if self.votes is None else np.array(self.votes)

    def needed(self, label: int) -> int:
        """With equal votes, how many units must vote for `label`."""
        return math.floor((self.hidden + label * self.threshold) / 2) + 1

    def __call__(self, signs: Array) -> Signs:
        return np.where(signs @ self.weights > self.threshold, 1, -1).astype(np.int8)

    def right(self, fields: Floats, labels: Signs, margin: float) -> Array:
        """A unit votes for the label only if its field is beyond the margin on that side."""
        agree = np.where(fields * labels[:, None] > margin, 1.0, -1.0)
        right: Array = agree @ self.weights > labels * self.threshold
        return right


@dataclass(frozen=True)
class Product(Output):
    """The product of the signs: parity."""

    rising = False

    def __call__(self, signs: Array) -> Signs:
        return np.asarray(np.prod(signs, axis=-1), dtype=np.int8)

    def right(self, fields: Floats, labels: Signs, margin: float) -> Array:
        right, nearest = self(np.sign(fields)) == labels, np.abs(fields).min(axis=1)
        return np.asarray(right & (nearest > margin) if margin >= 0 else right | (nearest < -margin))


@dataclass(frozen=True)
class TruthTable(Output):
    """Any Boolean function, given by its outputs in the order of `sign_rows`."""

    outputs: tuple[int, ...]

    def __call__(self, signs: Array) -> Signs:
        rows = (signs > 0) @ (1 << np.arange(self.hidden - 1, -1, -1))
        return np.asarray(np.array(self.outputs, dtype=np.int8)[rows])
