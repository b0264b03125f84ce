"""The patterns' term at one step of symmetry breaking (Engel et al. 1992, Eq. 25).

It is g(q₀, c) = E_z ln E_t exp(−Σ c_l δ_l²/2), for the cheapest repair δ of the fields √q₀ z + √(1−q₀) t.
Every method has one interface, a ladder of ever finer quadratures. A rung is fitted to a guess of (q₀, c),
one pair for each class of units, and is then a smooth function of them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.feedforward.theory.tree.averages import last_step
from capacitas.feedforward.theory.tree.averages.equal_votes import QuorumAverage
from capacitas.feedforward.theory.wide import Moments
from capacitas.numerics.gaussian import density, graded_edges, panels
from capacitas.numerics.grids import mean_of
from capacitas.numerics.point_sets import frozen_nodes, line

Average = Callable[[Floats, Floats], float]
Rung = Callable[[Floats, Floats], Average]

# For up to so many units, the nodes of the outer quadrature on each rung.
_QUORUM_ORDERS = {
    3: (16, 28, 40, 56, 80),
    5: (10, 16, 20, 26, 32),
    7: (9, 12, 16, 19, 22),
    11: (8, 10, 13, 15, 17),
    15: (7, 9, 11, 13, 14),
    21: (6, 8, 10, 11, 12),
}
# For so many units, the nodes of the outer quadrature and the cells on each side of the threshold.
_TABLE_ORDERS = {
    1: ((32, 64), (48, 128), (64, 256), (80, 512), (96, 1024)),
    2: ((16, 24), (32, 48), (48, 96), (64, 192), (80, 384)),
    3: ((10, 12), (16, 24), (28, 36), (40, 60), (52, 96)),
    4: ((10, 12), (14, 18), (18, 24), (24, 36), (30, 48)),
    5: ((8, 6), (12, 12), (16, 18), (20, 24)),
}


def ladder(goal: Goal) -> Sequence[Rung]:
    """The fastest method that covers `goal`."""
    if goal.units == 1:
        return [partial(_fitted, partial(_one_unit, goal, order)) for order in (8, 12, 16, 24)]
    if goal.form == "quorum":
        orders = next(orders for most, orders in _QUORUM_ORDERS.items() if goal.units <= most)
        return [partial(_quorum, goal, order, 12 + 2 * rung) for rung, order in enumerate(orders)]
    return table_ladder(goal)


def table_ladder(goal: Goal) -> Sequence[Rung]:
    """The general method, for any goal of up to five units."""
    return [partial(_table, goal, order, cells) for order, cells in _TABLE_ORDERS[goal.units]]


def parity_ladder(units: int) -> Sequence[Rung]:
    """Parity at q₀ = 0."""
    return [partial(_fitted, partial(_parity, units, order)) for order in (8, 12, 16, 24)]


def wide_ladder(perceptron: Goal, moments: Moments) -> Sequence[Rung]:
    """The perceptron's g, at the correlation and stiffness of a wide tree's output field."""

    def average(order: int, q0: float, c: float) -> float:
        return _one_unit(perceptron, order, float(moments.correlation(np.array(q0))), c / moments.roughness)

    return [partial(_fitted, partial(average, order)) for order in (8, 12, 16, 24)]


def _fitted(average: Callable[[float, float], float], *_guess: Floats) -> Average:
    """An average over one class of units, which needs no guess."""
    return lambda q0, c: average(float(q0[0]), float(c[0]))


def _one_unit(goal: Goal, order: int, q0: float, c: float) -> float:
    total = 0.0
    for demand in goal.distinct:
        points = line(order, demand.offset, q0)
        inner = last_step.one_unit(math.sqrt(q0) * points.nodes[0] - demand.offset, 1 - q0, c)
        total += demand.share * float(points.weights @ inner)
    return total


def _parity(units: int, order: int, q0: float, c: float) -> float:
    """Half the patterns are right, and the rest move their smallest field u."""
    width = 1 / max(units, math.sqrt(c))
    u, du = panels(graded_edges(0, min(10, 64 * width), 0, width), order)
    smallest = 2 * units * density(u) * special.erfc(u / math.sqrt(2)) ** (units - 1)
    return math.log((1 + float(du @ (smallest * np.exp(-c * u**2 / 2)))) / 2)


def _quorum(goal: Goal, order: int, steps: int, guess: Floats, c_guess: Floats) -> Average:
    q0, c = float(guess[0]), float(c_guess[0])
    # The inner integrand is narrow beside its range when the clusters are tight.
    steps = round(
        steps * min(24 / (3 + goal.units / 2), max(1, 1.3 / math.sqrt((1 - q0) * (1 + c * (1 - q0)))))
    )

    def average(demand: Demand) -> Callable[[float, float], float]:
        if demand.needed < goal.units:
            return QuorumAverage(goal.units, demand, frozen_nodes(order, demand.offset, q0), steps)
        alone = Goal("quorum", 1, (replace(demand, needed=1),) * 2)  # all must agree, so g factorises
        return lambda q0, c: goal.units * _one_unit(alone, 16, q0, c)

    parts = [(demand.share, average(demand)) for demand in goal.distinct]
    return _fitted(lambda q0, c: sum(share * part(q0, c) for share, part in parts))


def _table(goal: Goal, order: int, cells: int, guess: Floats, c_guess: Floats) -> Average:
    pull = float(np.max(np.sqrt(c_guess * guess) / (1 + c_guess * (1 - guess))))

    def average(demand: Demand) -> Average:
        # The cells reach the repairs that the worst patterns need.
        farthest = 1 + max(0.0, demand.offset)
        scale = min(2.7 * math.hypot(1, pull * farthest), math.sqrt(c_guess.max()) * (1 + farthest))
        inner = last_step.table(goal, demand, scale, cells)
        nodes, weights = np.swapaxes([frozen_nodes(order, demand.offset, q0) for q0 in guess], 0, 1)
        return lambda q0, c: mean_of(
            inner(np.sqrt(q0)[:, None] * nodes - demand.offset, 1 - q0, c), weights[goal.classes]
        )

    parts = [(demand.share, average(demand)) for demand in goal.distinct]
    return lambda q0, c: sum(share * part(q0, c) for share, part in parts)
