"""The projection of a vector on the cone that signed points span.

With products G = XXᵀ and fields b = Xt, the projection of t is Xᵀμ, where μ minimises ½ μᵀGμ − bᵀμ and each
μ_i is zero or has the sign of its point. An active-set method (Lawson and Hanson) finds it, and keeps the
Cholesky factor of the active points' products. Signs enter only the constraints, so one G serves them all.
Products square the condition number. Where that hides a needed point, SciPy's slower QR form takes over.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from capacitas.core.arrays import Array, Floats
from capacitas.core.errors import ConvergenceError
from capacitas.numerics.active_set import NO_GAIN, project_some

_STEPS_A_DIMENSION = 200
_FIRST_ROOM = 264
_FEWEST_NEW = 256


class Projections(NamedTuple):
    """One row for each vector t, and one column for each point.

    `weights` are the μ. `gains` are the signed points' products with t − Xᵀμ, so none is positive.
    """

    weights: Floats
    gains: Floats


class _Active(NamedTuple):
    """The active signed points: their numbers, |μ|, upper Cholesky factor R, and a column z with Rᵀz = b."""

    members: Array
    weights: Floats
    factor: Floats
    reduced: Floats

    @classmethod
    def with_room(cls, room: int) -> "_Active":
        return cls(
            np.zeros(room, dtype=np.int64), np.zeros(room), np.empty((room, room)), np.zeros((room, 1))
        )

    def grown(self, room: int) -> "_Active":
        larger = self.with_room(room)
        for new, old in zip(larger, self, strict=True):
            new[tuple(map(slice, old.shape))] = old
        return larger


def project(points: Floats, gram: Floats | None, vectors: Floats, signs: Floats) -> Projections:
    """Project each row of `vectors` on the cone of the `points` times that row of `signs`.

    `gram` holds the points' products. Without it they are formed for a few points at a time.
    """
    most, fields = min(points.shape), vectors @ points.T
    found = Projections(np.zeros(fields.shape), np.empty(fields.shape))
    active = _Active.with_room(min(most, _FIRST_ROOM))
    lengths = np.sqrt(np.einsum("nr,nr->n", points, points) if gram is None else gram.diagonal())
    if gram is None:
        for problem in zip(vectors, fields, signs, *found, strict=True):
            active = _by_parts(points, lengths, *problem, active)
    else:
        _finish(gram, fields, signs, found, active, 0, most)
    for row in np.flatnonzero((found.gains > 2 * NO_GAIN * lengths).any(axis=1)):
        try:
            weights = nnls(points.T * signs[row], vectors[row], maxiter=_STEPS_A_DIMENSION * most)[0]
        except RuntimeError:
            raise _stuck(len(points)) from None
        found.weights[row] = weights * signs[row]
        gains = signs[row] * (points @ (vectors[row] - found.weights[row] @ points))
        found.gains[row] = np.where(weights > 0, 0, gains)
    return found


def _by_parts(
    points: Floats,
    lengths: Floats,
    vector: Floats,
    field: Floats,
    sign: Floats,
    weights: Floats,
    gains: Floats,
    active: _Active,
) -> _Active:
    """Solve for the active and the most violated points, until no other is violated."""
    most, used, support, gains[:] = min(points.shape), 0, np.arange(0), sign * field
    for _ in range(_STEPS_A_DIMENSION):
        # The points that are nearly violated come along, since the next solution may violate them.
        urgency = gains / np.where(lengths > 0, lengths, 1)
        urgency[support] = -np.inf
        if used == most or urgency.max() <= NO_GAIN:
            break
        new = min(max(_FEWEST_NEW, min(2 * used, most // 2)), len(points) - used)
        working = np.append(support, np.argpartition(urgency, -new)[-new:])
        part = Projections(np.zeros((1, len(working))), np.empty((1, len(working))))
        active.members[:used] = np.arange(used)
        chosen = points[working]
        active, used = _finish(
            chosen @ chosen.T, field[None, working], sign[None, working], part, active, used, most
        )
        before, support = support, working[active.members[:used]]
        if np.array_equal(before, support):
            break
        gains[:] = sign * (points @ (vector - part.weights[0] @ chosen))
    weights[support], gains[support] = active.weights[:used] * sign[support], 0
    return active


def _stuck(count: int) -> ConvergenceError:
    return ConvergenceError(
        f"The projection on the cone of {count:,} points was not found. Bring the columns to a common scale."
    )


def _finish(
    gram: Floats, fields: Floats, signs: Floats, found: Projections, active: _Active, used: int, most: int
) -> tuple[_Active, int]:
    """Solve for each row of `fields`, the first from `used` active points. Returns the last active set."""
    row = steps = 0
    while row < len(fields):
        if used == len(active.members) < most:
            active = active.grown(min(most, 2 * used))
        row, used, steps = project_some(gram, fields, signs, *found, *active, row, used, steps, most)
        if steps > _STEPS_A_DIMENSION * (most + 10):
            raise _stuck(len(gram))
    return active, used
