"""E d², the inverse capacity, for any Boolean output function (Engel et al. 1992, Sec. VIII A and C).

Units that are not equivalent approach q = 1 at different rates, v_l ∝ 1/(1 − q_l), and the inverse
capacity is the largest E min Σ v_l δ_l² over v with mean 1. Only the distances |h_l − offset| are sampled.
All 2^K patterns of signs are summed exactly, by a distance transform on the hypercube.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special
from scipy.optimize import minimize

from capacitas.core.arrays import Array, Floats
from capacitas.core.errors import ConvergenceError
from capacitas.feedforward.theory.goal import Goal
from capacitas.feedforward.theory.tree.distance import Distance
from capacitas.numerics.gaussian import graded_edges, log_tail, panels, tail
from capacitas.numerics.jit import kernel
from capacitas.numerics.sobol import SCRAMBLES, mean_and_error, sobol_blocks

_TOLERANCE = 5e-6
_BLOCK = 2**11
_LANES = 32

Block = tuple[Array, Floats, Floats, Floats]
"""The accepted sets; squared distances and chances of disagreeing, by unit and point; and weights."""


def table_distance(goal: Goal) -> Distance:
    """Find v on a few points, then add points until the error is small or the budget is spent."""
    stiffness, shortfall = _best_stiffness(goal)
    by_unit = stiffness[goal.classes]
    count, most = 2**14, 2 ** min(19, 26 - goal.units)
    while True:
        sums = np.array([_sums(goal, by_unit, count, scramble) for scramble in range(SCRAMBLES)])
        value, error = map(float, mean_and_error(_controlled(sums, by_unit)))
        if error <= _TOLERANCE * value or count == most:
            return Distance(value, error + (shortfall + 1e-9) * value, stiffness)
        count = min(most, count * 2 ** math.ceil(math.log2(error / (_TOLERANCE * value))))


def _sums(goal: Goal, stiffness: Floats, count: int, scramble: int) -> Floats:
    """For each block of points: the mean cost and, at zero offset, the means of the sorted v·h²."""
    means = []
    for blocks in _blocks(goal, count, scramble):
        cost = sum(_transform(*block, stiffness, False)[-1] for block in blocks) / _BLOCK
        controls = np.sort(blocks[0][1].T * stiffness, axis=1).mean(axis=0)
        means.append([cost] if any(demand.offset for demand in goal.demands) else [cost, *controls])
    return np.array(means)


def _controlled(sums: Floats, stiffness: Floats) -> Floats:
    """The cost in each scrambling, less the noise that it shares with the sorted v·h².

    Those have known means: the k-th smallest exceeds x when fewer than k lie below x.
    """
    if sums.shape[2] == 1:
        return np.asarray(sums.mean(axis=(1, 2)))
    scales = np.sqrt(np.maximum(stiffness, 1e-24))
    root, weights = panels(graded_edges(0, 9 * scales.max(), 0, scales.min() / 8))
    counts = np.zeros((len(stiffness) + 1, len(root)))
    counts[0] = 1
    for above in 2 * tail(root / scales[:, None]):
        counts = counts * above + np.roll(counts, 1, axis=0) * (1 - above)
    noise = sums[..., 1:] - counts.cumsum(axis=0)[:-1] @ (2 * root * weights)
    flat = (sums - sums.mean(axis=(0, 1))).reshape(-1, sums.shape[2])
    slopes = np.linalg.lstsq(flat[:, 1:], flat[:, 0], rcond=1e-6)[0]
    return np.asarray((sums[..., 0] - noise @ slopes).mean(axis=1))


def _best_stiffness(goal: Goal) -> tuple[Floats, float]:
    """v for each class, and a bound on the share of E d² that its imprecision loses."""
    shares = np.bincount(goal.classes) / goal.units
    stiffness, gain = np.ones(len(shares)), 0.0
    if len(shares) == 1:
        return stiffness, gain

    def loss(roots: Floats, blocks: list[Block]) -> tuple[float, Floats]:
        by_unit = np.sum([_transform(*block, roots[goal.classes] ** 2, True) for block in blocks], axis=0)
        moves = np.bincount(goal.classes, by_unit[:-1])
        total, norm = moves @ roots**2, shares @ roots**2
        return math.log(norm / total), 2 * roots * (shares / norm - moves / total)

    # The objective is concave in v. Searching over its roots keeps v from going negative.
    for count in (2 ** min(14, 22 - goal.units), 2 ** min(17, 24 - goal.units)):
        blocks = [block for group in _blocks(goal, count, SCRAMBLES) for block in group]
        start = np.sqrt(np.maximum(stiffness, 1e-8))
        options = {"ftol": 1e-9, "gtol": 1e-5}
        result = minimize(loss, start, args=(blocks,), jac=True, method="L-BFGS-B", options=options)
        if result.status == 1 or (result.status and np.abs(result.jac).max() > 1e-3):
            raise ConvergenceError("The replica-symmetric saddle point of the unequal units was not found.")
        stiffness, gain = result.x**2 / (shares @ result.x**2), loss(start, blocks)[0] - result.fun
    return stiffness, gain + 1e-7


def _blocks(goal: Goal, count: int, scramble: int) -> Iterator[list[Block]]:
    """For each block of points, one entry for each demand."""
    tables = [goal.accepted(demand).ravel() for demand in goal.distinct]
    for cube in sobol_blocks(goal.units, count, scramble, _BLOCK):
        drawn = {offset: _distances(cube, offset) for offset in {demand.offset for demand in goal.distinct}}
        yield [
            (accepted, *drawn[demand.offset][:2], demand.share * drawn[demand.offset][2])
            for accepted, demand in zip(tables, goal.distinct, strict=True)
        ]


def _distances(cube: Floats, offset: float) -> tuple[Floats, Floats, Floats]:
    if offset == 0:
        # d² is homogeneous, so the radius is averaged exactly. That also makes the integrand bounded.
        squares = special.ndtri(cube / 2) ** 2
        return squares * (len(cube) / squares.sum(axis=0)), np.full_like(cube, 0.5), np.ones(cube.shape[1])
    # A rare side of the threshold is drawn at least three times in ten, since the errors lie there.
    chance = float(tail(-offset))
    drawn = max(chance, 0.3)
    below = cube < drawn
    inner = np.where(below, cube * chance / drawn, (1 - cube) * tail(offset) / max(1 - drawn, 1e-300))
    distance = np.abs(np.where(below, 1, -1) * special.ndtri(inner) - offset)
    disagrees = special.expit(2 * offset * distance)
    if drawn == chance:
        return distance**2, disagrees, np.ones(cube.shape[1])
    boosted = np.exp(special.log_expit(2 * offset * distance) - log_tail(-offset)) * drawn
    weights = 1 / (boosted + (1 - disagrees) * (1 - drawn) / (1 - chance))
    return distance**2, disagrees, weights.prod(axis=0)


@kernel(fastmath=True)
def _transform(
    accepted: Array, squares: Floats, disagrees: Floats, weights: Floats, stiffness: Floats, by_unit: bool
) -> Floats:
    """Σ over the points of E δ_l² for each unit (if `by_unit`), followed by that of E min Σ v δ²."""
    units, corners = len(squares), len(accepted)
    totals = np.zeros(units + 1)
    cost, mass = np.empty((corners, _LANES)), np.empty((corners, _LANES))
    moved = np.zeros((units, corners, _LANES), np.bool_)
    for first in range(0, len(weights), _LANES):
        for corner in range(corners):
            cost[corner, :] = 0.0 if accepted[corner] else 1e30
        for lane in range(_LANES):
            mass[0, lane] = weights[first + lane]
        for level in range(units):
            unit, bit = units - 1 - level, 1 << level
            square, chance = squares[unit, first : first + _LANES], disagrees[unit, first : first + _LANES]
            for off in range(bit):
                for lane in range(_LANES):
                    mass[off + bit, lane] = mass[off, lane] * (1 - chance[lane])
                for lane in range(_LANES):
                    mass[off, lane] *= chance[lane]
            step = stiffness[unit] * square
            for base in range(0, corners, 2 * bit):
                for off in range(base, base + bit):
                    low, high = cost[off], cost[off + bit]
                    if by_unit:
                        for lane in range(_LANES):
                            moved[level, off, lane] = high[lane] + step[lane] < low[lane]
                            moved[level, off + bit, lane] = low[lane] + step[lane] < high[lane]
                    for lane in range(_LANES):
                        low[lane], high[lane] = (
                            min(low[lane], high[lane] + step[lane]),
                            min(high[lane], low[lane] + step[lane]),
                        )
        totals[units] += np.dot(cost.ravel(), mass.ravel())
        # Each pattern of signs retraces its cheapest repair, and carries its probability along.
        for level in range(units - 1 if by_unit else -1, -1, -1):
            unit, bit, total = units - 1 - level, 1 << level, 0.0
            square = squares[unit, first : first + _LANES]
            for base in range(0, corners, 2 * bit):
                for off in range(base, base + bit):
                    low, high = mass[off], mass[off + bit]
                    for lane in range(_LANES):
                        up, down = (
                            low[lane] * moved[level, off, lane],
                            high[lane] * moved[level, off + bit, lane],
                        )
                        total += (up + down) * square[lane]
                        low[lane], high[lane] = low[lane] - up + down, high[lane] - down + up
            totals[unit] += total
    return totals
