"""The replica-symmetric level: Sec. III, V and VIII."""

import math
from functools import lru_cache
from typing import Any

from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count, checked
from capacitas.core.theory import OrderParameters, Prediction, Problem, Theory
from capacitas.feedforward.theory import wide
from capacitas.feedforward.theory.distance import Distance, mean_distance
from capacitas.feedforward.theory.rule import Rule, machine_of, rule_of, saturation_obstacle
from capacitas.numerics.gaussian import tail

MAX_TABLE_UNITS = 10
MAX_FULL_UNITS = 101


def rs_asymptote(hidden: int, terms: int = 2) -> float:
    """The replica-symmetric capacity of a large committee tree, 6√(2K/π) − 9. The paper has one term."""
    if terms not in (1, 2):
        raise CapacitasError(f"The asymptote has 1 or 2 terms, not {terms!r}.")
    return 6 * math.sqrt(2 * checked("hidden", hidden, Count) / math.pi) - 9 * (terms - 1)


def saturation(rule: Rule) -> Distance:
    """E d² of a tree, at the best mean field."""
    if rule.form == "table":
        return _table_distance(rule)
    return mean_distance(_at_best_shift(rule))


def _at_best_shift(rule: Rule) -> Rule:
    return rule.best_shifted(lambda shifted: -mean_distance(shifted).value)


@lru_cache(maxsize=64)
def _table_distance(rule: Rule) -> Distance:
    from capacitas.feedforward.theory.table_distance import table_distance

    return table_distance(rule)


def _obstacle(problem: Problem[Any]) -> str | None:
    if (obstacle := saturation_obstacle(problem)) or machine_of(problem) is None:
        return obstacle
    rule = rule_of(problem)
    if rule.shared_inputs and not (rule.plain_majority and rule.units <= MAX_FULL_UNITS):
        return f"with full wiring it covers the plain majority of up to {MAX_FULL_UNITS} hidden units"
    if rule.form == "table" and rule.units > MAX_TABLE_UNITS:
        return f"it covers unequal votes and general Boolean functions up to {MAX_TABLE_UNITS} hidden units"
    return None


def _capacity(problem: Problem[Any]) -> Prediction:
    if machine_of(problem) is None:
        return wide.rs_capacity(problem.model)
    rule = rule_of(problem)
    if rule.shared_inputs:
        from capacitas.feedforward.theory.full import full_capacity

        return full_capacity(rule.units)
    settled = _at_best_shift(rule)
    distance = saturation(settled)
    if distance.value < 1e-290:
        raise CapacitasError(f"The capacity of {problem.model} is above 1e290. Use a margin nearer zero.")
    alpha = rule.reach / distance.value
    values: dict[str, Any] = {"q": 1.0}
    if len(distance.stiffness) > 1:
        values["v"] = rule.by_unit(distance.stiffness)
    if rule.free_shift:
        shift = rule.demands[0].offset - settled.demands[0].offset
        values["mean_field"] = shift * math.sqrt(1 - problem.patterns.bias**2)
    # At capacity the replicon of one unit is the number of constraints that bind, per weight. With
    # several units, d² has a ridge where the cheapest repair changes, and the replicon diverges.
    binding = sum(demand.share * float(tail(-demand.offset)) for demand in settled.demands)
    stable: bool | None = rule.convex or (rule.units == 1 and binding <= distance.value)
    if distance.stiffness.min() < 1e-6:  # units that never saturate may smooth the ridges away
        stable = None
    error = alpha * (distance.error / distance.value)
    return Prediction(alpha, error, "exact" if rule.convex else "upper estimate", values, stable)


def _state(problem: Problem[Any], alpha: float) -> OrderParameters:
    if machine_of(problem) is not None and rule_of(problem).shared_inputs:
        from capacitas.feedforward.theory.full_state import full_state

        return full_state(rule_of(problem).units, alpha)
    from capacitas.feedforward.theory.overlap import tree_state

    return tree_state(problem, alpha)


REPLICA_SYMMETRIC: Theory[Any] = Theory("rs", "replica symmetric", _obstacle, _capacity, _state)
