"""One step of replica-symmetry breaking: Sec. IV."""

from typing import Any

from capacitas.core.theory import OrderParameters, Prediction, Problem, Theory
from capacitas.feedforward.theory.rule import machine_of, range_obstacle, rule_of, saturation_obstacle

MAX_QUORUM_UNITS = 21
MAX_TABLE_UNITS = 5
MAX_OFFSET = {"quorum": 2.0, "parity": 0.0, "table": 1.0}


def _obstacle(problem: Problem[Any]) -> str | None:
    if (obstacle := saturation_obstacle(problem)) or machine_of(problem) is None:
        return obstacle
    rule = rule_of(problem)
    if rule.convex:
        return "the solutions form a convex set, so replica symmetry is exact"
    most = MAX_OFFSET[rule.form]
    if rule.units > 1 and max(abs(demand.offset) for demand in rule.demands) > most:
        return f"for these hidden units it covers a margin and threshold of up to {most:g} together"
    return range_obstacle(rule, rule.units if rule.form == "parity" else MAX_QUORUM_UNITS, MAX_TABLE_UNITS)


def _capacity(problem: Problem[Any]) -> Prediction:
    from capacitas.feedforward.theory.objective import one_step_capacity

    return one_step_capacity(problem)


def _state(problem: Problem[Any], alpha: float) -> OrderParameters:
    from capacitas.feedforward.theory.one_step_state import one_step_state

    return one_step_state(problem, alpha)


ONE_STEP: Theory[Any] = Theory("1rsb", "one-step symmetry breaking", _obstacle, _capacity, _state)
