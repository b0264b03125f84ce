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
from capacitas.numerics.active_set import ON_BOUND, descend, lift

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
    lift(lifted, lengths)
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
        direction[:bounded] = np.where(direction[:bounded] > ON_BOUND, direction[:bounded], 0.0)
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
        done, used, steps, fewest = descend(
            lifted, basis, triangle, active, shares, residual, best, used, steps, fewest
        )
        if steps > _STEPS_A_DIMENSION * (most + 10):
            raise ConvergenceError(
                f"The maximum margin of {count:,} rows was not found in {steps:,} steps. "
                "Bring the columns to a common scale."
            )
    return best / (np.linalg.norm(best) or 1.0), fewest == 0, active[:used], shares[:used], steps
