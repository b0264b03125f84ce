"""Capacities with non-negative weights, and with weights that take a few levels."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.theory.goal import Goal, goal_of
from capacitas.feedforward.theory.networks import with_weights
from capacitas.feedforward.theory.tree import symmetric
from capacitas.feedforward.theory.tree.saddle import Branch, Saddle
from capacitas.numerics.centring import typical_size
from capacitas.numerics.gaussian import density, tail, tail_square
from capacitas.numerics.solvers import rising_root, scalar_minimum


def halved(free: Prediction) -> Prediction:
    """On inputs of mean zero, prescribed signs silence half the weights, and halve the symmetric capacity."""
    values = {**free.order_parameters, "silent": 0.5}
    return replace(free, alpha=free.alpha / 2, error=free.error / 2, order_parameters=values)


def signed_capacity(problem: Problem[Any]) -> Prediction:
    return halved(symmetric.capacity(with_weights(problem, "real")))


def threshold_capacity(problem: Problem[Any]) -> Prediction:
    """Non-negative weights, inputs that are 1 with chance f, a fixed threshold θ and a margin κ.

    The weights are proportional to (t − B)₊ for Gaussian t. With their moments m₁ and m₂, and the
    reliability ρ = (κ/θ)√(fN/(1 − f)), α = max over B of Φ(−B)²/(m₂ J(ρm₁/√m₂)). J is Gardner's
    integral at the best mean field.
    """
    coding, firing = problem.patterns.coding_level or 0.0, (1 + problem.patterns.label_bias) / 2
    reliability = problem.model.machine.margin * math.sqrt(coding * (problem.size or 0) / (1 - coding))

    def inverse_load(cut: float) -> float:
        second = float(tail_square(cut))
        margin = reliability * float(density(cut) - cut * tail(cut)) / math.sqrt(second)

        def gardner(mean: float) -> float:
            return float(firing * tail_square(mean - margin) + (1 - firing) * tail_square(-mean - margin))

        least = scalar_minimum(gardner, (-8 - margin, 8 + margin), 1e-9, "The mean field")[1]
        return least * second / float(tail(cut)) ** 2

    cut, inverse = scalar_minimum(inverse_load, (-1, 8), 1e-9, "The share of silent weights")
    values = {"silent": float(tail(-cut)), "reliability": reliability}
    scope = "N → ∞ at this reliability" if reliability else ""
    return Prediction(1 / inverse, 1e-10 / inverse, "exact", values, True, scope=scope)


def levels_capacity(problem: Problem[Any]) -> Prediction:
    return _zero_entropy(goal_of(with_weights(problem, "binary")), problem.model.machine.weight_type.levels)


@lru_cache(maxsize=64)
def _zero_entropy(goal: Goal, values: tuple[float, ...]) -> Prediction:
    """The zero of s = AR/2 − q̂V/2 + E ln Σ_w exp(√q̂·tw − Aw²/2) + αG(Q), followed in q̂.

    V is the variance of a weight, R its mean square, and Q = 1 − V/R the overlap. The patterns' term G is
    that of real weights. Stationarity gives A = q̂(1 − Q), and α through the load at which real weights
    have the same overlap.
    """
    levels, branch = np.array(values) / typical_size(np.array(values)), Branch(goal)

    def saddle(log_conjugate: float, nodes: int, checked: bool = False) -> Saddle:
        conjugate = math.exp(log_conjugate)

        def excess(logit: float) -> float:
            _, frozen, variance, _ = _weights(levels, conjugate, conjugate * special.expit(-logit), nodes)
            return logit - math.log(frozen / variance)

        logit = rising_root(excess, log_conjugate / 2, (-40, 40), 1e-11, "The overlap of the levels")
        precision = conjugate * float(special.expit(-logit))
        log_sum, _, variance, softness = _weights(levels, conjugate, precision, nodes)
        real, ratio = branch.at(logit, checked=checked), conjugate * variance * math.exp(-logit)
        return replace(
            real,
            alpha=real.alpha * ratio,
            entropy=log_sum + real.alpha * ratio * real.energy,  # the first two terms cancel
            entropy_error=real.entropy_error * ratio,
            replicon=real.replicon * ratio * softness / variance**2,
        )

    def zero(nodes: int, start: float) -> float:
        return rising_root(lambda x: -saddle(x, nodes).entropy, start, (-12, 40), 1e-7, "The entropy's zero")

    rough = zero(401, math.log(len(levels) / np.var(levels)))
    point = saddle(zero(1201, rough), 1201, checked=True)
    error = point.entropy_error / abs(point.energy) + abs(point.alpha - saddle(rough, 401).alpha)
    stable = point.replicon < 1
    kind: Any = "estimate" if stable else "upper estimate"
    return Prediction(
        goal.reach * point.alpha, error + 1e-6 * point.alpha, kind, {"q": float(point.q[0])}, stable
    )


def _weights(levels: Floats, conjugate: float, precision: float, nodes: int) -> list[float]:
    """E ln Σ_w exp(√q̂·tw − Aw²/2), E⟨w⟩², E Var w and E (Var w)², by the trapezoidal rule in t."""
    t = np.linspace(-8, 8, nodes)
    masses = density(t) * (t[1] - t[0])
    exponents = (math.sqrt(conjugate) * t[:, None] - precision / 2 * levels) * levels
    top = exponents.max(axis=1)
    shares = np.exp(np.maximum(exponents - top[:, None], -600))
    sums = shares.sum(axis=1)
    means = shares @ levels / sums
    variances = np.vecdot(shares, (levels - means[:, None]) ** 2) / sums
    return [float(masses @ values) for values in (top + np.log(sums), means**2, variances, variances**2)]
