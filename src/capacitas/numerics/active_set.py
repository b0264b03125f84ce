"""The kernels of Lawson and Hanson's active-set method, which `cone` and `hull` both run.

It solves least squares with weights that may not be negative. A step adds a violated point to the active
set, and `_settle` then drops those whose weight would change sign. The two callers differ in how they factor
the active points: `project_some` from their products, which is quick, and `descend` from the points
themselves, which keeps more digits.
"""

import numpy as np

from capacitas.core.arrays import Array, Floats
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import dot

NO_GAIN = 1e-9
ON_BOUND = 1e-13

_DEPENDENT = 1e-11  # a point with this share of its square outside the active points' span lies in it
_WORTH_A_TRY = 0.5  # of the round's largest gain
_ZERO = 1e-13  # a residual this short is rounding
_LEAST_DEMAND = 1e-10  # keeps rows far longer than the others clear of the plane despite rounding
_WORK_A_CALL, _ENTRIES_A_CALL = 2e8, 5e7


@kernel(fastmath=True)
def _add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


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
def _settle(basis: Floats, triangle: Floats, active: Array, shares: Floats, goal: Floats, used: int) -> int:
    """Move the shares to their least-squares values, releasing each row whose share reaches zero.

    Those values solve triangle·shares = the last column of `basis`. Returns the number of rows left.
    """
    last = basis.shape[1] - 1
    while True:
        blocking, reach = -1, 2.0
        for i in range(used - 1, -1, -1):
            goal[i] = (basis[i, last] - dot(triangle[i, i + 1 : used], goal[i + 1 : used])) / triangle[i, i]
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


@kernel(fastmath=True)
def _gains(gram: Floats, field: Floats, sign: Floats, members: Array, weights: Floats, gains: Floats) -> None:
    """Four rows at a time, since the time goes into fetching them."""
    for j in range(len(gains)):
        gains[j] = field[j]
    whole = len(members) - len(members) % 4
    for i in range(0, whole, 4):
        a, b, c, d = gram[members[i]], gram[members[i + 1]], gram[members[i + 2]], gram[members[i + 3]]
        u, v = weights[i] * sign[members[i]], weights[i + 1] * sign[members[i + 1]]
        w, x = weights[i + 2] * sign[members[i + 2]], weights[i + 3] * sign[members[i + 3]]
        for j in range(len(gains)):
            gains[j] -= u * a[j] + v * b[j] + w * c[j] + x * d[j]
    for i in range(whole, len(members)):
        _add(gains, -weights[i] * sign[members[i]], gram[members[i]])
    for j in range(len(gains)):
        gains[j] *= sign[j]
    for member in members:
        gains[member] = 0.0


@kernel(fastmath=True)
def project_some(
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
    """Project on cones for a short while, or until the factor is full. Returns the row and its state.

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
            pooled += gains[j] > NO_GAIN * lengths[j]
        work += (used + 4) * count
        while pooled and used < room and (steps == before or work < 2 * _WORK_A_CALL):
            best = np.argmax(urgency[:pooled])
            chosen, promised = pool[best], urgency[best]
            top = max(top, promised)
            if steps > before and promised < _WORTH_A_TRY * top:
                break
            pooled -= 1
            pool[best], urgency[best] = pool[pooled], urgency[pooled]
            products, gain = gram[chosen], field[chosen] * sign[chosen]
            for i in range(used):
                column[i] = products[members[i]] * sign[members[i]] * sign[chosen]
                gain -= column[i] * weights[i]
            work += pooled + 8 * used
            if steps > before and gain < _WORTH_A_TRY * top:
                continue
            outside = products[chosen]
            for i in range(used):
                column[i] /= factor[i, i]
                _add(column[i + 1 : used], -column[i], factor[i, i + 1 : used])
                outside -= column[i] ** 2
            work += 2 * used**2
            if outside <= _DEPENDENT * products[chosen] or gain <= 0:
                continue
            for i in range(used):
                factor[i, used] = column[i]
            factor[used, used] = np.sqrt(outside)
            members[used], weights[used], reduced[used, 0] = chosen, 0.0, gain / factor[used, used]
            used = _settle(reduced, factor, members, weights, column, used + 1)
            steps += 1
        if steps == before:
            for i in range(used):
                all_weights[row, members[i]] = weights[i] * sign[members[i]]
            if (row := row + 1) == len(fields):
                break
            used = steps = 0
    return row, used, steps


@kernel()
def lift(lifted: Floats, lengths: Floats) -> None:
    """Turn each row a into (a, shortest length)/|a|, which sets the same constraint on a common scale."""
    count, size = lifted.shape[0], lifted.shape[1] - 1
    shortest = np.inf
    for i in range(count):
        row = lifted[i, :size]
        square, unit = dot(row, row), 1.0
        if not 1e-200 < square < 1e200:  # the squares overflow or vanish
            unit = 1e-200 if square > 1 else 1e200
            for j in range(size):
                row[j] *= unit
            square = dot(row, row)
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
    square = dot(vector, vector)
    for _ in range(3):
        for i in range(used):
            part = dot(basis[i], vector)
            parts[i] += part
            _add(vector, -part, basis[i])
        before, square = square, dot(vector, vector)
        if square > 0.05 * before:  # little cancelled, so the rest is orthogonal to working precision
            break
    return float(np.sqrt(square))


@kernel(fastmath=True)
def descend(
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
    """Approach the nearest point of a hull for a short while. The first result says whether it is done.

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
            product = -dot(lifted[i, :last], residual[:last])
            # Any closer to the plane, and rounding decides the side. A bound may be met exactly.
            wrong += product <= (1e-14 if lifted[i, last] else -ON_BOUND) * distance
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
                    gains[row] = dot(lifted[row], residual)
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
            added, used = used, _settle(basis, triangle, active, shares, parts, used + 1)
            for released in range(added, used - 1, -1):
                _add(residual, basis[released, last], basis[released])
            steps += 1
            if dot(residual, residual) < 1e-6 * distance**2:  # the updated residual has lost digits
                break
        if steps == steps_before:
            return True, used, steps, fewest
    return False, used, steps, fewest
