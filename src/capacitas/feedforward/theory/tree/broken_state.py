"""The K=3 committee tree below capacity, after one step of replica-symmetry breaking.

The state is the minimum of the entropy over two overlaps and a weight m (Engel et al. 1992, Eq. 22).
"""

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
from capacitas.feedforward.theory.coverage import require_below
from capacitas.feedforward.theory.goal import Goal, goal_of
from capacitas.feedforward.theory.tree import broken, symmetric_state
from capacitas.feedforward.theory.tree.curves import instability_load
from capacitas.feedforward.theory.tree.right_output import posterior
from capacitas.numerics.differences import gradient, hessian
from capacitas.numerics.gaussian import Quadrature, hermite, log_tail, tail
from capacitas.numerics.grids import mean_of
from capacitas.numerics.point_sets import PointSet, frozen_nodes, gaps, multisets
from capacitas.numerics.solvers import newton_step

Energy = Callable[[float, float, float], float]
"""(1/m) E_z ln E_t Z^m as a function of q₀, q₁ and m."""

_FLAT = 0.02


def state(problem: Problem[Any], alpha: float) -> OrderParameters:
    """q₀, q₁, m and the entropy. Up to the instability this is the replica-symmetric solution."""
    goal = goal_of(problem)
    if not (goal.units == 3 and goal.plain_majority):
        raise CapacitasError(
            f"Below capacity, level '1rsb' covers only the plain committee of 3 units, not {problem.model}. "
            "Use the level 'rs'."
        )
    capacity = broken.capacity(problem)
    require_below(alpha, capacity.alpha)
    onset = instability_load(problem.model)
    span = capacity.alpha - onset.alpha
    progress = (alpha - onset.alpha) / span
    if progress <= 0:
        below = symmetric_state.state(problem, alpha)
        values = {"q0": below.q, "q1": below.q, "m": 1.0, "entropy": below.entropy}
        return OrderParameters(alpha, values, below.error, True, "replica symmetric")
    if progress > 1 - 1e-3:
        raise ConvergenceError(
            f"alpha={alpha:g} is too near the capacity {capacity.alpha:.6g} for the one-step state to be "
            "resolved. Use a smaller load, or predict for the values at capacity."
        )
    solved_at = onset.alpha + max(progress, _FLAT) * span
    found, error = _solve(goal, solved_at, max(progress, _FLAT))
    if progress < _FLAT:
        # Here the minimum is too flat to find. The overlaps part linearly, and the entropy as a cube.
        share = progress / _FLAT
        found[:2] = onset.q + share * (found[:2] - onset.q)
        gain = found[3] - symmetric_state.state(problem, solved_at).entropy
        found[3], error = (
            symmetric_state.state(problem, alpha).entropy + gain * share**3,
            error + _FLAT * (1 - share),
        )
    values = dict(zip(("q0", "q1", "m", "entropy"), found.tolist(), strict=True))
    return OrderParameters(alpha, values, error, False, "one step")


def _solve(goal: Goal, alpha: float, progress: float) -> tuple[Floats, float]:
    """q₀, q₁, m and the entropy, and their error. `progress` runs from the instability to capacity."""
    point = np.array(
        [0.45, math.log(3 * progress / (1 - progress) ** 1.25), special.logit(0.8 * (1 - progress))]
    )
    found, objectives = [], []
    for rung in range(2):
        objectives.append(partial(_entropy_at, _energy(goal, rung, *_unpack(point)[:2]), alpha / goal.reach))
        point = _minimise(objectives[-1], objectives[0], point)
        found.append(np.array([*_unpack(point), goal.reach * objectives[-1](point)]))
    return found[1], float(np.abs(found[1] - found[0]).max()) + 1e-5


def _entropy_at(energy: Energy, alpha: float, point: Floats) -> float:
    return entropy(energy, alpha, *_unpack(point))


def entropy(energy: Energy, alpha: float, q0: float, q1: float, m: float) -> float:
    """The weights' part, plus the load times the patterns' part."""
    between = 1 - q1 + m * (q1 - q0)
    return (q0 / between + math.log(1 - q1) + math.log(between / (1 - q1)) / m) / 2 + alpha * energy(
        q0, q1, m
    )


def _unpack(point: Floats) -> tuple[float, float, float]:
    """The search runs over the logits of q₀ and m, and ln[(q₁ − q₀)/(1 − q₁)]."""
    q0, share, m = special.expit(point).tolist()
    return q0, q0 + (1 - q0) * share, m


def _minimise(function: Callable[[Floats], float], rough: Callable[[Floats], float], point: Floats) -> Floats:
    """Newton's method with the curvature of `rough`, since the valley is flat along m and steep across."""
    for _ in range(40):
        step = newton_step(gradient(function, point, 4e-5), hessian(rough, point, 2e-3, np.eye(3)), 1e-12)
        size = float(np.abs(step).max())
        point = point + step / max(1, 4 * size)
        if size < 2e-3:
            return np.asarray(point)
    raise ConvergenceError("The one-step state was not found. Try a nearby load, or the level 'rs'.")


def _energy(goal: Goal, rung: int, q0: float, q1: float) -> Energy:
    """A quadrature fitted to a guess. Close overlaps need nested ones, and distant ones a fixed grid."""
    if q1 - q0 < 0.5 * (1 - q1):
        return partial(
            nested_energy, multisets(frozen_nodes((32, 44)[rung], 0, q0), 3), hermite((5, 6)[rung])
        )
    points = gaps(3, (14, 20)[rung], 0, q1)
    fields = np.take_along_axis(np.array(points.nodes), points.index, axis=1)
    return partial(_grid_energy, goal, frozen_nodes((14, 20)[rung], 0, q0), fields, points.weights)


def nested_energy(outer: PointSet, inner: Quadrature, q0: float, q1: float, m: float) -> float:
    """The `Energy`, by one quadrature inside another."""
    x = np.add.outer(math.sqrt(q1 - q0) * inner[0], math.sqrt(q0) * outer.nodes[0]) / math.sqrt(1 - q1)
    first, second, third = tail(-x)[:, outer.index].swapaxes(0, 1)
    within = np.zeros(len(outer.weights))
    for (one, weight), (two, other) in itertools.product(
        zip(first, inner[1], strict=True), zip(second, inner[1], strict=True)
    ):
        within += weight * other * inner[1] @ (one * two + (one + two - 2 * one * two) * third) ** m
    return float(outer.weights @ np.log(np.maximum(within, 1e-300))) / m


def _grid_energy(
    goal: Goal, outer: Quadrature, fields: Floats, weights: Floats, q0: float, q1: float, m: float
) -> float:
    """The inner average reweights one set of sorted Gaussian `fields`, and then sums over their orders."""
    x = fields * math.sqrt(q1 / (1 - q1))
    powers = np.exp(m * posterior(goal, goal.demands[0], log_tail(-x), log_tail(x))[0])
    shifted = math.sqrt(q1) * fields[:, None] - math.sqrt(q0) * outer[0][:, None]
    first, second, third = np.exp(fields[:, None] ** 2 / 2 - shifted**2 / (2 * (q1 - q0)))
    columns = np.vstack([third * (weights * powers), third * weights]).T
    sums = np.array([(row * second) @ columns for row in first]).reshape(len(first), len(first), 2, -1)
    top, bottom = (
        sum(sums[:, :, part].transpose(order) for order in itertools.permutations(range(3))) + 1e-300
        for part in (0, 1)
    )
    return mean_of(np.log(top / bottom), [outer[1]] * 3) / m
