"""The replica-symmetric capacity of a tree (Engel et al. 1992, Sec. III, V and VIII)."""

import math
from functools import lru_cache
from typing import Any

from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count, checked
from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.theory.goal import Goal, goal_of
from capacitas.feedforward.theory.tree.distance import Distance, mean_distance
from capacitas.numerics.gaussian import tail


def rs_asymptote(hidden: int, terms: int = 2) -> float:
    """The replica-symmetric capacity of a committee tree with many units, 6√(2K/π) − 9.

    Parameters
    ----------
    hidden
        The number of hidden units K.
    terms
        1 leaves out the constant, as Engel et al. do.

    Returns
    -------
    float
        The load p/N.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    the limit of Eq. 18.

    Examples
    --------
    >>> from capacitas.feedforward import theory
    >>> round(theory.rs_asymptote(1001), 1)
    142.5
    """
    if terms not in (1, 2):
        raise CapacitasError(f"The asymptote has 1 or 2 terms, not {terms!r}.")
    return 6 * math.sqrt(2 * checked("hidden", hidden, Count) / math.pi) - 9 * (terms - 1)


def saturation(goal: Goal) -> Distance:
    """E d² of a tree, at the best mean field."""
    if goal.form == "table":
        return _table_distance(goal)
    return mean_distance(_at_best_shift(goal))


def _at_best_shift(goal: Goal) -> Goal:
    return goal.best_shifted(lambda shifted: -mean_distance(shifted).value)


@lru_cache(maxsize=64)
def _table_distance(goal: Goal) -> Distance:
    from capacitas.feedforward.theory.tree.table_distance import table_distance

    return table_distance(goal)


def scope_of(problem: Problem[Any]) -> str:
    """The weights make a threshold of the inputs' mean only if that adds up to far more than their spread."""
    machine, bias = problem.model.machine, problem.patterns.bias
    matters = (problem.patterns.label_bias or machine.hidden_threshold) and not machine.intercept
    return f"N far above {1 / bias**2:,.0f}" if bias and matters else ""


def capacity(problem: Problem[Any]) -> Prediction:
    """The load at which the overlap reaches 1."""
    goal = goal_of(problem)
    settled = _at_best_shift(goal)
    distance = saturation(settled)
    if distance.value < 1e-290:
        raise CapacitasError(f"The capacity of {problem.model} is above 1e290. Use a margin nearer zero.")
    alpha = goal.reach / distance.value
    values: dict[str, Any] = {"q": 1.0}
    if len(distance.stiffness) > 1:
        values["v"] = goal.by_unit(distance.stiffness)
    if goal.free_shift:
        shift = goal.demands[0].offset - settled.demands[0].offset
        values["mean_field"] = shift * math.sqrt(1 - problem.patterns.bias**2)
    # At capacity the replicon of one unit is the number of constraints that bind, per weight. With
    # several units, d² has a ridge where the cheapest repair changes, and the replicon diverges.
    binding = sum(demand.share * float(tail(-demand.offset)) for demand in settled.demands)
    stable: bool | None = goal.convex or (goal.units == 1 and binding <= distance.value)
    if distance.stiffness.min() < 1e-6:  # units that never saturate may smooth the ridges away
        stable = None
    error = alpha * (distance.error / distance.value)
    return Prediction(
        alpha, error, "exact" if goal.convex else "upper estimate", values, stable, scope=scope_of(problem)
    )
