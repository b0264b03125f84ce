"""The capacity with weights of ±1: the load at which the replica-symmetric entropy vanishes."""

from typing import Any

from capacitas.core.theory import OrderParameters, Prediction, Problem, Theory
from capacitas.feedforward.theory.rule import machine_of, range_obstacle, rule_obstacle, rule_of

MAX_UNITS = 51


def _obstacle(problem: Problem[Any]) -> str | None:
    machine = machine_of(problem)
    if machine is None or machine.weight_type != "binary":
        return "it is for binary weights"
    if obstacle := rule_obstacle(problem):
        return obstacle
    rule = rule_of(problem)
    if rule.form != "quorum":
        return "it needs equal votes, since unequal units run out of entropy at different loads"
    return range_obstacle(rule, MAX_UNITS, 0)


def _capacity(problem: Problem[Any]) -> Prediction:
    from capacitas.feedforward.theory.overlap import zero_entropy_capacity

    return zero_entropy_capacity(rule_of(problem))


def _state(problem: Problem[Any], alpha: float) -> OrderParameters:
    from capacitas.feedforward.theory.overlap import tree_state

    return tree_state(problem, alpha)


ZERO_ENTROPY: Theory[Any] = Theory("zero-entropy", "zero entropy", _obstacle, _capacity, _state)
