"""The point of a convex hull that is nearest the origin, and with it the maximum margin.

The shortest w with a_i·w ≥ 1 for all rows a_i is a least-distance problem. Its dual is the non-negative
least-squares problem min |Σ u_i (a_i, 1) − (0, 1)| over u ≥ 0, whose residual points along (−w, 1). An
active-set method solves that in finitely many steps. It keeps a QR factorisation of the active rows, never
their Gram matrix, so that margins down to 1e-12 of the rows' length are still told from zero.
"""

from dataclasses import dataclass

import numpy as np

from capacitas.core.arrays import Array, Floats
from capacitas.core.errors import ConvergenceError
from capacitas.numerics.jit import kernel

_ZERO = 1e-13  # a residual this short is rounding
_LEAST_DEMAND = 1e-10  # keeps rows far longer than the others clear of the plane despite rounding
_ON_BOUND = 1e-13
_ENTRIES_A_CALL = 5e7
_STEPS_A_DIMENSION = 100


@dataclass(frozen=True)
class MaxMargin:
    """The answer to "which unit vector has the largest least product with the rows?", with its proof.

    If `margin` is positive, every row has at least that product with `direction`. If it is zero, no vector
    has a positive product with all rows, and `direction` is the one met on the way that had it with most.
    `coefficients` are non-negative and sum to 1. Their combination of the rows has length `margin`, up to
    rounding, which proves that no direction does better. The exception is a margin that rounding hides among
    rows of very different lengths: the direction is then the best one for rows of equal length. `steps`
    counts the rows that became active.
    """

    direction: Floats
    margin: float
    coefficients: Floats
    steps: int


def max_margin_bytes(count: int, size: int) -> float:
    """The bytes that `max_margin` needs for `count` rows of `size` entries."""
    most = min(count, size + 1)
    return 8.0 * (count * (size + 8) + most * (size + 1 + most))


def max_margin(rows: Array, bounded: int = 0) -> MaxMargin:
    """The maximum-margin direction of finite `rows`, of any real dtype, rank and scale.

    Its first `bounded` entries may not be negative. In the proof, only positive entries count there.
    """
    count, size = rows.shape
    constraints, lengths = np.empty((count + bounded, size + 1)), np.empty(count)
    lifted = constraints[:count]
    constraints[count:] = np.eye(bounded, size + 1)  # a bound is a row that demands nothing
    lifted[:, :size] = rows
    _lift(lifted, lengths)
    coefficients, shortest = np.zeros(count), lengths.min()
    if shortest == 0:
        coefficients[lengths.argmin()] = 1
        others = rows[lengths > 0]
        return MaxMargin(
            max_margin(others, bounded).direction if len(others) else np.zeros(size), 0.0, coefficients, 0
        )
    direction, separated, active, shares, steps = _solve(constraints)
    if not separated and shortest < 1e-3 * lengths.max():
        lifted[:, size] = 1  # the verdict does not depend on the lengths, but its rounding does
        direction, separated, active, shares, steps = _solve(constraints)
    if bounded:
        direction[:bounded] = np.where(direction[:bounded] > _ON_BOUND, direction[:bounded], 0.0)
        direction /= np.linalg.norm(direction) or 1.0
        active, shares = active[active < count], shares[active < count]
    coefficients[active] = shares * (shortest / lengths[active])
    coefficients /= coefficients.sum()
    margin = max(0.0, float((lifted[:, :size] @ direction * lengths).min())) if separated else 0.0
    return MaxMargin(direction, margin, coefficients, steps)


def _solve(lifted: Floats) -> tuple[Floats, bool, Array, Floats, int]:
    """The best direction, whether it separates the rows, the active rows, their shares u, and the steps."""
    count, size = lifted.shape[0], lifted.shape[1] - 1
    most = min(count, size + 1)
    basis, triangle, best = np.empty((most, size + 1)), np.empty((most, most)), np.zeros(size)
    active, shares, residual = np.empty(most, dtype=np.int64), np.empty(most), np.empty(size + 1)
    done, used, steps, fewest = False, 0, 0, count + 1
    while not done:
        done, used, steps, fewest = _descend(
            lifted, basis, triangle, active, shares, residual, best, used, steps, fewest
        )
        if steps > _STEPS_A_DIMENSION * (most + 10):
            raise ConvergenceError(
                f"The maximum margin of {count:,} rows was not found in {steps:,} steps. "
                "Bring the columns to a common scale."
            )
    return best / (np.linalg.norm(best) or 1.0), fewest == 0, active[:used], shares[:used], steps


@kernel(fastmath=True)
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel(fastmath=True)
def _add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel()
def _lift(lifted: Floats, lengths: Floats) -> None:
    """Turn each row a into (a, shortest length)/|a|, which sets the same constraint on a common scale."""
    count, size = lifted.shape[0], lifted.shape[1] - 1
    shortest = np.inf
    for i in range(count):
        row = lifted[i, :size]
        square, unit = _dot(row, row), 1.0
        if not 1e-200 < square < 1e200:  # the squares overflow or vanish
            unit = 1e-200 if square > 1 else 1e200
            for j in range(size):
                row[j] *= unit
            square = _dot(row, row)
        lengths[i] = np.sqrt(square) / unit
        factor = 1 / np.sqrt(square)
        for j in range(size):
            row[j] *= factor
        shortest = min(shortest, lengths[i])
    for i in range(count):
        lifted[i, size] = max(shortest / lengths[i], _LEAST_DEMAND)


@kernel(fastmath=True)
def _orthogonalise(vector: Floats, basis: Floats, used: int, parts: Floats) -> float:
    """Move the parts of `vector` along the basis into `parts`, and return the length of the rest."""
    for i in range(used):
        parts[i] = 0.0
    square = _dot(vector, vector)
    for _ in range(3):
        for i in range(used):
            part = _dot(basis[i], vector)
            parts[i] += part
            _add(vector, -part, basis[i])
        before, square = square, _dot(vector, vector)
        if square > 0.05 * before:  # little cancelled, so the rest is orthogonal to working precision
            break
    return float(np.sqrt(square))


@kernel(fastmath=True)
def _rotate(upper: Floats, lower: Floats, cosine: float, sine: float) -> None:
    for i in range(len(upper)):
        upper[i], lower[i] = cosine * upper[i] + sine * lower[i], cosine * lower[i] - sine * upper[i]


@kernel(fastmath=True)
def _release(place: int, basis: Floats, triangle: Floats, active: Array, shares: Floats, used: int) -> None:
    """Take one row out of the active set, and restore the factorisation by Givens rotations."""
    for i in range(used):
        tail = triangle[i, max(place, i - 1) : used]
        for j in range(len(tail) - 1):
            tail[j] = tail[j + 1]
    for i in range(place, used - 1):
        active[i], shares[i] = active[i + 1], shares[i + 1]
        radius = np.sqrt(triangle[i, i] ** 2 + triangle[i + 1, i] ** 2)
        cosine, sine = triangle[i, i] / radius, triangle[i + 1, i] / radius
        _rotate(triangle[i, i : used - 1], triangle[i + 1, i : used - 1], cosine, sine)
        _rotate(basis[i], basis[i + 1], cosine, sine)


@kernel(fastmath=True)
def _settle(
    basis: Floats, triangle: Floats, active: Array, shares: Floats, residual: Floats, goal: Floats, used: int
) -> int:
    """Move the shares to their least-squares values, releasing each row whose share reaches zero."""
    last = basis.shape[1] - 1
    while True:
        blocking, reach = -1, 2.0
        for i in range(used - 1, -1, -1):
            goal[i] = (basis[i, last] - _dot(triangle[i, i + 1 : used], goal[i + 1 : used])) / triangle[i, i]
            if goal[i] <= 0:
                fraction = shares[i] / (shares[i] - goal[i]) if shares[i] > 0 else 0.0
                if fraction < reach:
                    blocking, reach = i, fraction
        for i in range(used):
            shares[i] = goal[i] if blocking < 0 else shares[i] + reach * (goal[i] - shares[i])
        if blocking < 0:
            return used
        _release(blocking, basis, triangle, active, shares, used)
        used -= 1
        _add(residual, basis[used, last], basis[used])


@kernel(fastmath=True)
def _descend(
    lifted: Floats,
    basis: Floats,
    triangle: Floats,
    active: Array,
    shares: Floats,
    residual: Floats,
    best: Floats,
    used: int,
    steps: int,
    fewest: int,
) -> tuple[bool, int, int, int]:
    """Run rounds of the active-set method for a short while. The first result says whether it is done.

    A round looks at all rows once, and then activates rows only from the pool of the most violated.
    """
    count, last = lifted.shape[0], lifted.shape[1] - 1
    gains, pool, parts = np.empty(count), np.empty(count, dtype=np.int64), np.empty(len(active))
    work = 0.0
    while work < _ENTRIES_A_CALL:
        for j in range(last + 1):
            residual[j] = j == last
        distance = _orthogonalise(residual, basis, used, parts)
        if distance < _ZERO:
            return True, used, steps, fewest
        wrong = 0
        for i in range(count):
            product = -_dot(lifted[i, :last], residual[:last])
            # Any closer to the plane, and rounding decides the side. A bound may be met exactly.
            wrong += product <= (1e-14 if lifted[i, last] else -_ON_BOUND) * distance
            gains[i] = lifted[i, last] * residual[last] * (1 - 1e-11) - product
        if wrong <= fewest:
            fewest = wrong
            for j in range(last):
                best[j] = -residual[j]
        for i in range(used):
            gains[active[i]] = 0.0
        top = 0.0
        for i in range(count):
            top = max(top, gains[i])
        pooled = 0
        for i in range(count):
            pool[pooled] = i
            pooled += gains[i] > 0.3 * top
        work += (count + 4 * used) * last

        floor, steps_before = max(0.3 * top, 1e-14 * distance), steps
        while used < len(active) and (steps == steps_before or work < 2 * _ENTRIES_A_CALL):
            chosen, gain, kept = -1, floor, 0
            for i in range(pooled):
                row = pool[i]
                if steps > steps_before:
                    gains[row] = _dot(lifted[row], residual)
                if gains[row] > gain:
                    chosen, gain = row, gains[row]
                pool[kept] = row
                kept += gains[row] > floor
            work += (pooled + 6 * used) * last
            pooled = kept
            if chosen < 0:
                break
            fresh = basis[used]
            for j in range(last + 1):
                fresh[j] = lifted[chosen, j]
            length = _orthogonalise(fresh, basis, used, parts)
            if length < 1e-14 or fresh[last] <= 0:
                break
            for j in range(last + 1):
                fresh[j] /= length
            for i in range(used):
                triangle[i, used] = parts[i]
            triangle[used, used], active[used], shares[used] = length, chosen, 0.0
            _add(residual, -fresh[last], fresh)
            used = _settle(basis, triangle, active, shares, residual, parts, used + 1)
            steps += 1
            if _dot(residual, residual) < 1e-6 * distance**2:  # the updated residual has lost digits
                break
        if steps == steps_before:
            return True, used, steps, fewest
    return False, used, steps, fewest
