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
from capacitas.numerics.jit import kernel

_DEPENDENT = 1e-11  # a point with this share of its square outside the active points' span lies in it
_NO_GAIN = 1e-9
_WORTH_A_TRY = 0.5  # of the round's largest gain
_WORK_A_CALL = 2e8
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
    """The active points: their numbers, weights, upper Cholesky factor R, and z with Rᵀz = b."""

    members: Array
    weights: Floats
    factor: Floats
    reduced: Floats

    @classmethod
    def with_room(cls, room: int) -> "_Active":
        return cls(np.zeros(room, dtype=np.int64), np.zeros(room), np.empty((room, room)), np.zeros(room))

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
    for row in np.flatnonzero((found.gains > 2 * _NO_GAIN * lengths).any(axis=1)):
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
        if used == most or urgency.max() <= _NO_GAIN:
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
    weights[support], gains[support] = active.weights[:used], 0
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
        row, used, steps = _advance(gram, fields, signs, *found, *active, row, used, steps, most)
        if steps > _STEPS_A_DIMENSION * (most + 10):
            raise _stuck(len(gram))
    return active, used


@kernel(fastmath=True)
def _subtract(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] -= factor * source[i]


@kernel(fastmath=True)
def _gains(gram: Floats, field: Floats, sign: Floats, members: Array, weights: Floats, gains: Floats) -> None:
    """Four rows at a time, since the time goes into fetching them."""
    for j in range(len(gains)):
        gains[j] = field[j]
    whole = len(members) - len(members) % 4
    for i in range(0, whole, 4):
        a, b, c, d = gram[members[i]], gram[members[i + 1]], gram[members[i + 2]], gram[members[i + 3]]
        u, v, w, x = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(gains)):
            gains[j] -= u * a[j] + v * b[j] + w * c[j] + x * d[j]
    for i in range(whole, len(members)):
        _subtract(gains, weights[i], gram[members[i]])
    for j in range(len(gains)):
        gains[j] *= sign[j]
    for member in members:
        gains[member] = 0.0


@kernel(fastmath=True)
def _drop(place: int, members: Array, weights: Floats, factor: Floats, reduced: Floats, used: int) -> None:
    """Take one point out of the active set, and restore the factor by Givens rotations."""
    for i in range(used):
        tail = factor[i, max(place, i - 1) : used]
        for j in range(len(tail) - 1):
            tail[j] = tail[j + 1]
    for i in range(place, used - 1):
        members[i], weights[i] = members[i + 1], weights[i + 1]
        upper, lower = factor[i, i : used - 1], factor[i + 1, i : used - 1]
        radius = np.hypot(upper[0], lower[0])
        cos, sin = upper[0] / radius, lower[0] / radius
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
        first, second = reduced[i], reduced[i + 1]
        reduced[i], reduced[i + 1] = cos * first + sin * second, cos * second - sin * first


@kernel(fastmath=True)
def _step(
    sign: Floats, members: Array, weights: Floats, factor: Floats, reduced: Floats, goal: Floats, used: int
) -> int:
    """Move the weights to their least-squares values, dropping each point whose weight reaches zero."""
    while True:
        blocking, reach = -1, 2.0
        for i in range(used - 1, -1, -1):
            rest, row, later = reduced[i], factor[i, i + 1 : used], goal[i + 1 : used]
            for j in range(len(row)):
                rest -= row[j] * later[j]
            goal[i] = rest / factor[i, i]
            if goal[i] * sign[members[i]] <= 0:
                share = weights[i] / (weights[i] - goal[i]) if weights[i] * sign[members[i]] > 0 else 0.0
                if share < reach:
                    blocking, reach = i, share
        for i in range(used):
            weights[i] = goal[i] if blocking < 0 else weights[i] + reach * (goal[i] - weights[i])
        if blocking < 0:
            return used
        _drop(blocking, members, weights, factor, reduced, used)
        used -= 1


@kernel(fastmath=True)
def _advance(
    gram: Floats,
    fields: Floats,
    signs: Floats,
    all_weights: Floats,
    all_gains: Floats,
    members: Array,
    weights: Floats,
    factor: Floats,
    reduced: Floats,
    row: int,
    used: int,
    steps: int,
    most: int,
) -> tuple[int, int, int]:
    """Work for a short while, or until the factor is full. Returns the row reached, and its state.

    A round looks at all points once, and then tries the most violated in turn.
    """
    count, room, work = len(gram), len(members), 0.0
    pool, urgency, column = np.empty(count, dtype=np.int64), np.empty(count), np.empty(room)
    lengths = np.sqrt(np.diag(gram))
    while work < _WORK_A_CALL and not used == room < most:
        field, sign, gains = fields[row], signs[row], all_gains[row]
        _gains(gram, field, sign, members[:used], weights, gains)
        pooled, top, before = 0, 0.0, steps
        for j in range(count):
            pool[pooled], urgency[pooled] = j, gains[j]
            pooled += gains[j] > _NO_GAIN * lengths[j]
        work += (used + 4) * count
        while pooled and used < room and (steps == before or work < 2 * _WORK_A_CALL):
            best = np.argmax(urgency[:pooled])
            chosen, promised = pool[best], urgency[best]
            top = max(top, promised)
            if steps > before and promised < _WORTH_A_TRY * top:
                break
            pooled -= 1
            pool[best], urgency[best] = pool[pooled], urgency[pooled]
            products, gain = gram[chosen], field[chosen]
            for i in range(used):
                column[i] = products[members[i]]
                gain -= column[i] * weights[i]
            work += pooled + 8 * used
            if steps > before and gain * sign[chosen] < _WORTH_A_TRY * top:
                continue
            outside = products[chosen]
            for i in range(used):
                column[i] /= factor[i, i]
                _subtract(column[i + 1 : used], column[i], factor[i, i + 1 : used])
                outside -= column[i] ** 2
            work += 2 * used**2
            if outside <= _DEPENDENT * products[chosen] or gain * sign[chosen] <= 0:
                continue
            for i in range(used):
                factor[i, used] = column[i]
            factor[used, used] = np.sqrt(outside)
            members[used], weights[used], reduced[used] = chosen, 0.0, gain / factor[used, used]
            used = _step(sign, members, weights, factor, reduced, column, used + 1)
            steps += 1
        if steps == before:
            for i in range(used):
                all_weights[row, members[i]] = weights[i]
            if (row := row + 1) == len(fields):
                break
            used = steps = 0
    return row, used, steps
