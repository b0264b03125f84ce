"""The statistical dimension N* of the cone of the labelled points.

It is the mean number of points that carry the projection of a Gaussian vector on the cone. It is also the
number of random dimensions in which half the dichotomies can be separated, so the capacity is P/N*.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from capacitas.core.arrays import Array, Floats, slabs
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.manifolds.classes import Manifolds
from capacitas.manifolds.dichotomies import Dichotomies
from capacitas.numerics.cone import project
from capacitas.numerics.gaussian import density, tail_square
from capacitas.numerics.hull import max_margin
from capacitas.numerics.resolution import resolved
from capacitas.numerics.span import Span, span_bytes, span_of

DRAWS_A_TRIAL = 8

_INTERCEPT = 10.0  # times the length of a point. More would cost digits, and adds at most 0.064 to N*.
_SUSPECT = 1e-7  # a variance this faint may be the rounding of the entries
_NOTHING = 1e-17
_ON_THE_FACE = 1e-6
_LESS = "Use fewer points, as with points_per_class."


@dataclass(frozen=True)
class Cone:
    """Points in their span, with a constant coordinate last if there is an `intercept`."""

    points: Floats
    gram: Floats | None
    codes: Array
    dichotomies: Dichotomies
    intercept: bool
    seed: int

    @classmethod
    def of(cls, manifolds: Manifolds, dichotomies: Dichotomies, intercept: bool, seed: int) -> Cone:
        span = _span(manifolds, intercept)
        if span.length <= 1e-13 * np.abs(manifolds.origin(intercept)).sum():  # the rounding of a mean
            raise CapacitasError("All rows of X are the same point, so nothing tells the classes apart.")
        return cls(span.points, span.gram, manifolds.codes, dichotomies, intercept, seed)

    @classmethod
    def of_shadow(
        cls, manifolds: Manifolds, dichotomies: Dichotomies, intercept: bool, seed: int, size: int
    ) -> Cone | None:
        """The cone of the points' shadow on `size` random directions, unless some of those are faint.

        While `size` is well above N*, it has the same N* on average. What it separates is separable.
        """
        rows, origin = manifolds.rows, manifolds.origin(intercept)
        directions = np.random.default_rng([seed, size]).standard_normal((rows.shape[1], size))
        shadow = np.concatenate(
            [(rows[part] - origin) @ directions for part in slabs(len(rows), len(directions), least=128)]
        )
        span = span_of(shadow, np.zeros(size), _INTERCEPT * intercept)
        if span.points.shape[1] < size + intercept or span.weakest < _SUSPECT:
            return None
        return cls(span.points, span.gram, manifolds.codes, dichotomies, intercept, seed)

    @property
    def bytes_needed(self) -> float:
        """What a worker needs beyond the points, which workers share."""
        count, rank = self.points.shape
        return 8.0 * float(2 * count * rank + 2 * rank**2 + 4 * DRAWS_A_TRIAL * count)

    def draws(self, number: int, rng: np.random.Generator) -> Floats:
        """For each draw its active points, whether it is separable, and its share of points labelled +1."""
        labels = self.dichotomies.in_turn(number * DRAWS_A_TRIAL, DRAWS_A_TRIAL, self.seed, rng)
        signs = labels.take(self.codes, axis=1).astype(np.float64)
        vectors = rng.standard_normal((DRAWS_A_TRIAL, self.points.shape[1]))
        weights, gains = project(self.points, self.gram, vectors, signs)
        active = np.count_nonzero(weights, axis=1)
        # What the projection leaves separates all points off its face. So the rest decide, and the
        # active ones alone are independent.
        faces = gains > -_ON_THE_FACE
        separable = faces.sum(axis=1) == active
        for draw in np.flatnonzero(~separable):
            rows = self.points[faces[draw]]
            separable[draw] = is_separable(np.multiply(rows, signs[draw, faces[draw], None], out=rows))
        return np.column_stack([active, separable, (signs > 0).mean(axis=1)])


def is_separable(rows: Array) -> bool:
    """Whether some vector has a positive product with all rows, which are of about unit length."""
    # The points were rotated, so an exact tie may have become a margin of the size of rounding.
    return max_margin(rows).margin > 1e-10


def _span(manifolds: Manifolds, intercept: bool) -> Span:
    count, size = manifolds.rows.shape
    job = f"The cone of {count:,} points with {size:,} features"
    require_bytes(manifolds.rows.nbytes + span_bytes(count, size), job, _LESS)
    rows, origin, constant = manifolds.rows, manifolds.origin(intercept), _INTERCEPT * intercept
    span, noise = span_of(rows, origin, constant), _NOTHING
    if span.length and (span.weakest < _SUSPECT or span.lost > noise):
        require_bytes(80.0 * count * size, f"{job}, some of whose directions are very faint,", _LESS)
        if (rows := resolved(rows)[0]) is not manifolds.rows:
            origin = replace(manifolds, rows=rows).origin(intercept)
            span = span_of(rows, origin, constant)
            # Centring leaves a direction that holds a part of the rounding.
            noise += np.square((rows - manifolds.rows) / span.length).sum() / count
    return span_of(rows, origin, constant, careful=True) if span.lost > noise else span


def shuffled_dimension(count: int, shares: Floats, intercept: bool) -> float:
    """N* for `count` points in general position whose labels are dealt at random, with these shares of +1.

    Through the origin it is Cover's count/2, for even odds. A free intercept b gains from uneven shares:
    N* = 1 + E min over b of Σ (tᵢ + yᵢb)₊², here to order 1 in `count`.
    """
    if not intercept:
        return count / 2
    distinct, repeats = np.unique(np.clip(shares, 0.5 / count, 1 - 0.5 / count), return_counts=True)
    odds, labels = np.array([distinct, 1 - distinct]), np.array([[1.0], [-1.0]])
    fields = np.zeros(odds.shape)
    for _ in range(30):  # Newton's method, on a convex function
        means, curvature = density(fields) + fields * ndtr(fields), (odds * ndtr(fields)).sum(axis=0)
        fields -= labels * (odds * labels * means).sum(axis=0) / curvature
    squares = tail_square(-fields)
    fitted = (odds * (squares - means**2)).sum(axis=0) / curvature
    return float(np.average(count * (odds * squares).sum(axis=0) + 1 - fitted, weights=repeats))
