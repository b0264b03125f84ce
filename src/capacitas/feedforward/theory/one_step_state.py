"""The one-step solution of the K=3 committee tree below capacity: the minimum of Eq. 22."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.theory import OrderParameters, Problem
from capacitas.feedforward.theory.clouds import Cloud, gaps, multisets
from capacitas.feedforward.theory.objective import one_step_capacity
from capacitas.feedforward.theory.overlap import instability_load, require_below, tree_state
from capacitas.feedforward.theory.rule import Rule, machine_of, rule_of
from capacitas.feedforward.theory.tensor import frozen_rule, mean_of
from capacitas.feedforward.theory.votes import posterior
from capacitas.numerics.differences import gradient, hessian
from capacitas.numerics.gaussian import Quadrature, hermite, log_tail, tail

Energy = Callable[[float, float, float], float]
"""(1/m) E_z ln E_t Z^m as a function of q₀, q₁ and m."""

_FLAT = 0.02


def one_step_state(problem: Problem[Any], alpha: float) -> OrderParameters:
    """q₀, q₁, m and the entropy. Up to the instability this is the replica-symmetric solution."""
    rule = rule_of(problem) if machine_of(problem) else None
    if rule is None or not (rule.units == 3 and rule.plain_majority):
        raise CapacitasError(
            f"Below capacity, level '1rsb' covers only the plain committee of 3 units, not {problem.model}. "
            "Use the level 'rs'."
        )
    capacity = one_step_capacity(problem)
    require_below(alpha, capacity.alpha)
    onset = instability_load(problem.model)
    span = capacity.alpha - onset.alpha
    progress = (alpha - onset.alpha) / span
    if progress <= 0:
        state = tree_state(problem, alpha)
        values = {"q0": state.q, "q1": state.q, "m": 1.0, "entropy": state.entropy}
        return OrderParameters(alpha, values, state.error, True, "replica symmetric")
    if progress > 1 - 1e-3:
        raise ConvergenceError(
            f"alpha={alpha:g} is too near the capacity {capacity.alpha:.6g} for the minimum of Eq. 22 to be "
            "resolved. Use a smaller load, or predict for the values at capacity."
        )
    solved_at = onset.alpha + max(progress, _FLAT) * span
    found, error = _solve(rule, solved_at, max(progress, _FLAT))
    if progress < _FLAT:
        # Here the minimum is too flat to find. The overlaps part linearly, and the entropy as a cube.
        share = progress / _FLAT
        found[:2] = onset.q + share * (found[:2] - onset.q)
        gain = found[3] - tree_state(problem, solved_at).entropy
        found[3], error = tree_state(problem, alpha).entropy + gain * share**3, error + _FLAT * (1 - share)
    values = dict(zip(("q0", "q1", "m", "entropy"), found.tolist(), strict=True))
    return OrderParameters(alpha, values, error, False, "one step")


def _solve(rule: Rule, alpha: float, progress: float) -> tuple[Floats, float]:
    """q₀, q₁, m and the entropy, and their error. `progress` runs from the instability to capacity."""
    point = np.array(
        [0.45, math.log(3 * progress / (1 - progress) ** 1.25), special.logit(0.8 * (1 - progress))]
    )
    found = []
    for rung in range(2):
        objective = partial(_entropy_at, _energy(rule, rung, *_unpack(point)[:2]), alpha / rule.reach)
        point = _minimise(objective, point)
        found.append(np.array([*_unpack(point), rule.reach * objective(point)]))
    return found[1], float(np.abs(found[1] - found[0]).max()) + 1e-5


def _entropy_at(energy: Energy, alpha: float, point: Floats) -> float:
    return entropy(energy, alpha, *_unpack(point))


def entropy(energy: Energy, alpha: float, q0: float, q1: float, m: float) -> float:
    """The braces of Eq. 22."""
    between = 1 - q1 + m * (q1 - q0)
    return (q0 / between + math.log(1 - q1) + math.log(between / (1 - q1)) / m) / 2 + alpha * energy(
        q0, q1, m
    )


def _unpack(point: Floats) -> tuple[float, float, float]:
    """The search runs over the logits of q₀ and m, and ln[(q₁ − q₀)/(1 − q₁)]."""
    q0, share, m = special.expit(point).tolist()
    return q0, q0 + (1 - q0) * share, m


def _minimise(function: Callable[[Floats], float], point: Floats) -> Floats:
    """Newton's method, since the valley is very flat along m and steep across."""
    for _ in range(40):
        curvatures, axes = np.linalg.eigh(hessian(function, point, 2e-3, np.eye(3)))
        step = -axes @ (axes.T @ gradient(function, point, 4e-5) / (np.abs(curvatures) + 1e-12))
        size = float(np.abs(step).max())
        point = point + step / max(1, 4 * size)
        if size < 2e-3:
            return np.asarray(point)
    raise ConvergenceError("The minimum of Eq. 22 was not found. Try a nearby load, or the level 'rs'.")


def _energy(rule: Rule, rung: int, q0: float, q1: float) -> Energy:
    """A quadrature fitted to a guess. Close overlaps need nested rules, and distant ones a fixed grid."""
    if q1 - q0 < 0.5 * (1 - q1):
        return partial(nested_energy, multisets(frozen_rule((32, 44)[rung], 0, q0), 3), hermite((5, 6)[rung]))
    cloud = gaps(3, (14, 20)[rung], 0, q1)
    fields = np.take_along_axis(np.array(cloud.nodes), cloud.index, axis=1)
    return partial(_grid_energy, rule, frozen_rule((14, 20)[rung], 0, q0), fields, cloud.weights)


def nested_energy(outer: Cloud, inner: Quadrature, q0: float, q1: float, m: float) -> float:
    """The average in Eq. 22, term by term."""
    x = np.add.outer(math.sqrt(q1 - q0) * inner[0], math.sqrt(q0) * outer.nodes[0]) / math.sqrt(1 - q1)
    first, second, third = tail(-x)[:, outer.index].swapaxes(0, 1)
    within = np.zeros(len(outer.weights))
    for (one, weight), (two, other) in itertools.product(
        zip(first, inner[1], strict=True), zip(second, inner[1], strict=True)
    ):
        within += weight * other * inner[1] @ (one * two + (one + two - 2 * one * two) * third) ** m
    return float(outer.weights @ np.log(np.maximum(within, 1e-300))) / m


def _grid_energy(
    rule: Rule, outer: Quadrature, fields: Floats, weights: Floats, q0: float, q1: float, m: float
) -> float:
    """The inner average reweights one set of sorted Gaussian `fields`, and then sums over their orders."""
    x = fields * math.sqrt(q1 / (1 - q1))
    powers = np.exp(m * posterior(rule, rule.demands[0], log_tail(-x), log_tail(x))[0])
    shifted = math.sqrt(q1) * fields[:, None] - math.sqrt(q0) * outer[0][:, None]
    first, second, third = np.exp(fields[:, None] ** 2 / 2 - shifted**2 / (2 * (q1 - q0)))
    columns = np.vstack([third * (weights * powers), third * weights]).T
    sums = np.array([(row * second) @ columns for row in first]).reshape(len(first), len(first), 2, -1)
    top, bottom = (
        sum(sums[:, :, part].transpose(order) for order in itertools.permutations(range(3))) + 1e-300
        for part in (0, 1)
    )
    return mean_of(np.log(top / bottom), [outer[1]] * 3) / m
