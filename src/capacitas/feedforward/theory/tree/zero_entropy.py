"""The capacity with weights of ±1: the load at which the replica-symmetric entropy vanishes."""

from functools import lru_cache
from typing import Any

from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.theory.goal import Goal, goal_of
from capacitas.feedforward.theory.tree.saddle import Branch


def capacity(problem: Problem[Any]) -> Prediction:
    return _capacity(goal_of(problem))


@lru_cache(maxsize=64)
def _capacity(goal: Goal) -> Prediction:
    branch = Branch(goal, binary=True)
    point = branch.at(
        branch.where_zero(lambda x: -branch.at(x).entropy, 0.0, "The zero of the entropy"),
        checked=True,
    )
    # The entropy is stationary in q, so the error of the saddle-point equation enters only squared.
    error = (point.entropy_error + abs(point.entropy)) / abs(
        point.energy
    ) + point.alpha_error**2 / point.alpha
    alpha = goal.reach * point.alpha
    return Prediction(alpha, error + 1e-12 * alpha, "estimate", {"q": float(point.q[0])}, point.replicon < 1)
