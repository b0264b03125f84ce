"""g(q₀, c) of Eq. 25: E_z ln E_t exp(−Σ c_l δ_l²/2), for the cheapest repair δ of √q₀ z + √(1−q₀) t.

Each method comes as a ladder of ever finer quadratures. A rung is fitted to a guess of (q₀, c), one pair
for each class of units, and is then a smooth function of them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.feedforward.theory.quorum import QuorumAverage
from capacitas.feedforward.theory.rule import Demand, Rule
from capacitas.feedforward.theory.tensor import contract, expand, frozen_rule, mean_of
from capacitas.feedforward.theory.wide import Activation
from capacitas.numerics.gaussian import density, graded, graded_edges, log_tail, panels, tail

Average = Callable[[Floats, Floats], float]
Rung = Callable[[Floats, Floats], Average]

# For up to so many units, the nodes of the outer rule on each rung.
_QUORUM_ORDERS = {
    3: (16, 28, 40, 56, 80),
    5: (10, 16, 20, 26, 32),
    7: (9, 12, 16, 19, 22),
    11: (8, 10, 13, 15, 17),
    15: (7, 9, 11, 13, 14),
    21: (6, 8, 10, 11, 12),
}
# For so many units, the nodes of the outer rule and the cells on each side of the threshold.
_TABLE_ORDERS = {
    1: ((32, 64), (48, 128), (64, 256), (80, 512), (96, 1024)),
    2: ((16, 24), (32, 48), (48, 96), (64, 192), (80, 384)),
    3: ((10, 12), (16, 24), (28, 36), (40, 60), (52, 96)),
    4: ((10, 12), (14, 18), (18, 24), (24, 36), (30, 48)),
    5: ((8, 6), (12, 12), (16, 18), (20, 24)),
}


def ladder(rule: Rule) -> Sequence[Rung]:
    """The fastest method that covers `rule`."""
    if rule.units == 1:
        return [partial(_fitted, partial(_one_unit, rule, order)) for order in (8, 12, 16, 24)]
    if rule.form == "quorum":
        orders = next(orders for most, orders in _QUORUM_ORDERS.items() if rule.units <= most)
        return [partial(_quorum, rule, order, 12 + 2 * rung) for rung, order in enumerate(orders)]
    return table_ladder(rule)


def table_ladder(rule: Rule) -> Sequence[Rung]:
    """The general method, for any rule of up to five units."""
    return [partial(_table, rule, order, cells) for order, cells in _TABLE_ORDERS[rule.units]]


def parity_ladder(units: int) -> Sequence[Rung]:
    """Parity at q₀ = 0."""
    return [partial(_fitted, partial(_parity, units, order)) for order in (8, 12, 16, 24)]


def wide_ladder(activation: Activation) -> Sequence[Rung]:
    """The perceptron's g, at the correlation and stiffness of a wide tree's output field."""
    perceptron = Rule("quorum", 1, (Demand(0.5, 1, 0.0, 1), Demand(0.5, -1, 0.0, 1)))

    def average(order: int, q0: float, c: float) -> float:
        return _one_unit(perceptron, order, activation.correlation(q0), c / activation.roughness)

    return [partial(_fitted, partial(average, order)) for order in (8, 12, 16, 24)]


def _fitted(average: Callable[[float, float], float], *_guess: Floats) -> Average:
    """An average over one class of units, which needs no guess."""
    return lambda q0, c: average(float(q0[0]), float(c[0]))


def _one_unit(rule: Rule, order: int, q0: float, c: float) -> float:
    spread, stiffness, root = math.sqrt(1 - q0), 1 + c * (1 - q0), math.sqrt(max(q0, 1e-30))
    total = 0.0
    for demand in rule.distinct:
        z, weights = graded(float(np.clip(demand.offset / root, -12, 12)), spread / root, order)
        mean = (root * z - demand.offset) / spread
        repaired = log_tail(mean / math.sqrt(stiffness)) - mean**2 * (1 - 1 / stiffness) / 2
        inner = np.logaddexp(log_tail(-mean), repaired - math.log(stiffness) / 2)
        total += demand.share * float(weights @ inner)
    return total


def _parity(units: int, order: int, q0: float, c: float) -> float:
    """Half the patterns are right, and the rest move their smallest field u."""
    width = 1 / max(units, math.sqrt(c))
    u, du = panels(graded_edges(0, min(10, 64 * width), 0, width), order)
    smallest = 2 * units * density(u) * special.erfc(u / math.sqrt(2)) ** (units - 1)
    return math.log((1 + float(du @ (smallest * np.exp(-c * u**2 / 2)))) / 2)


def _quorum(rule: Rule, order: int, steps: int, guess: Floats, c_guess: Floats) -> Average:
    q0, c = float(guess[0]), float(c_guess[0])
    # The inner integrand is narrow beside its range when the clusters are tight.
    steps = round(
        steps * min(24 / (3 + rule.units / 2), max(1, 1.3 / math.sqrt((1 - q0) * (1 + c * (1 - q0)))))
    )

    def average(demand: Demand) -> Callable[[float, float], float]:
        if demand.needed < rule.units:
            return QuorumAverage(rule.units, demand, frozen_rule(order, demand.offset, q0), steps)
        alone = Rule("quorum", 1, (replace(demand, needed=1),) * 2)  # all must agree, so g factorises
        return lambda q0, c: rule.units * _one_unit(alone, 16, q0, c)

    parts = [(demand.share, average(demand)) for demand in rule.distinct]
    return _fitted(lambda q0, c: sum(share * part(q0, c) for share, part in parts))


def _table(rule: Rule, order: int, cells: int, guess: Floats, c_guess: Floats) -> Average:
    """Sum over a grid in x = √c·(h − offset), on which the weight of a repair does not depend on c.

    Ridges of that weight leave an error in 1/cells², which two or three grids extrapolate away.
    """
    counts = np.array([cells, cells * 2 // 3, cells // 2] if cells >= 12 else [cells, cells // 2])
    shares = np.linalg.solve(np.vander(1.0 / counts**2, increasing=True).T, np.eye(len(counts))[0])
    pull = float(np.max(np.sqrt(c_guess * guess) / (1 + c_guess * (1 - guess))))
    outer = [[frozen_rule(order, demand.offset, q0) for q0 in guess] for demand in rule.distinct]

    def on_grid(
        demand: Demand, rules: list[tuple[Floats, Floats]], count: int, q0: Floats, c: Floats
    ) -> float:
        # The cells widen like Gaussian quantiles, and reach the repairs that the worst patterns need.
        farthest = 1 + max(0.0, demand.offset)
        scale = min(2.7 * math.hypot(1, pull * farthest), math.sqrt(c_guess.max()) * (1 + farthest))
        x = scale * special.ndtri(np.arange(4 * count + 1) / (4 * count))
        edges, middles = x[::2], x[1::2]
        masses = []
        for (z, _), q, stiffness in zip(rules, q0, c, strict=True):
            bounds = (edges / math.sqrt(stiffness) + demand.offset - math.sqrt(q) * z[:, None]) / math.sqrt(
                1 - q
            )
            masses.append(np.where(bounds[:, 1:] > 0, -np.diff(tail(bounds)), np.diff(tail(-bounds))))
        factors = np.exp(-(np.array([middles.clip(min=0), middles.clip(max=0)]) ** 2) / 2)
        matrices = [masses[k] for k in rule.classes]
        inner = _best_repairs(rule.accepted(demand).astype(float), factors, matrices)
        return mean_of(np.log(np.maximum(inner, 1e-300)), [rules[k][1] for k in rule.classes])

    return lambda q0, c: sum(
        demand.share * share * on_grid(demand, rules, count, q0, c)
        for demand, rules in zip(rule.distinct, outer, strict=True)
        for share, count in zip(shares.tolist(), counts.tolist(), strict=True)
    )


def _best_repairs(accepted: Floats, factors: Floats, matrices: list[Floats]) -> Floats:
    """The grid of max Π factors over accepted sets, contracted with one matrix for each unit.

    A grid too large for the cache is taken one slice of the first unit at a time.
    """
    if factors.shape[1] ** accepted.ndim <= 2**17:
        return contract(expand(accepted, factors, np.multiply, np.maximum), matrices)
    slices = [
        _best_repairs(np.maximum(off * accepted[0], on * accepted[1]), factors, matrices[1:])
        for off, on in factors.T
    ]
    return np.tensordot(matrices[0], slices, 1)
