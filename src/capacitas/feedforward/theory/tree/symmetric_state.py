"""The replica-symmetric state of a tree below capacity: overlap, entropy and stability."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from capacitas.core.errors import CapacitasError
from capacitas.core.theory import OrderParameters, Problem
from capacitas.feedforward.theory import coverage
from capacitas.feedforward.theory.goal import goal_of
from capacitas.feedforward.theory.tree import zero_entropy
from capacitas.feedforward.theory.tree.saddle import Branch, Saddle
from capacitas.numerics.solvers import scalar_minimum


def state(problem: Problem[Any], alpha: float) -> OrderParameters:
    """Every solution at this load, the one with the lowest entropy first."""
    branch = branch_of(problem)
    goal = branch.goal
    capacity = zero_entropy.capacity(problem).alpha if branch.binary else goal.reach / branch.saturation.value
    coverage.require_below(alpha, capacity)
    energy, slope, _ = branch.origin()
    if alpha == 0:
        return uncorrelated(branch, alpha)
    states, starts = [], []
    if vanishes(slope, energy):
        # q = 0 solves the equations at every load, and a correlated solution may join it above some load.
        states.append(uncorrelated(branch, alpha))
        logit, least = scalar_minimum(lambda x: branch.at(x).alpha, (-9, 5), 1e-2, "The correlated state")
        starts += [logit] * int(alpha > goal.reach * least)
    else:
        starts.append(math.log(min(slope * alpha / goal.reach, 1.5) / (1 - 0.9 * alpha / capacity)))
    if goal.units == 1 and goal.chance_of_error < 0.05 and not branch.binary:
        # With a very negative margin α(q) has a hump, and a second solution may lie beyond it.
        logits = np.arange(starts[0] - 3, 15, 0.5)
        above = [branch.at(float(x)).alpha * goal.reach > alpha for x in logits]
        starts = logits[:-1][np.diff(np.array(above, int)) > 0].tolist() or starts
    states += [_correlated(branch, alpha, start) for start in starts]
    first, *others = sorted(states, key=lambda state: state.entropy)
    return replace(first, others=tuple(others))


def branch_of(problem: Problem[Any]) -> Branch:
    if obstacle := coverage.state_obstacle(problem):
        raise CapacitasError(f"The theory below capacity does not cover {problem.model}: {obstacle}.")
    return Branch(goal_of(problem), problem.model.machine.weight_type == "binary")


def vanishes(value: float, energy: float) -> bool:
    return value < 1e-20 * energy**2


def _correlated(branch: Branch, alpha: float, start: float) -> OrderParameters:
    load = alpha / branch.goal.reach
    logit = branch.where_zero(
        lambda x: math.log(branch.at(x).alpha / load), start, f"The state at alpha={alpha:g}"
    )
    point, nearby = branch.at(logit, checked=True), branch.at(logit - 0.05)
    sensitivity = float(np.abs(point.q - nearby.q).max()) / max(abs(point.alpha - nearby.alpha), 1e-300)
    error = max(
        sensitivity * (point.alpha_error + abs(point.alpha - load)), branch.goal.reach * point.entropy_error
    )
    point = replace(point, entropy=point.entropy + (load - point.alpha) * point.energy)
    return described(branch, point, alpha, error)


def uncorrelated(branch: Branch, alpha: float) -> OrderParameters:
    energy, _, replicon = branch.origin()
    load = alpha / branch.goal.reach
    entropy = load * energy + (math.log(2) if branch.binary else 0.0)
    state = described(
        branch, Saddle(load, np.zeros(len(branch.sizes)), entropy, energy, load * replicon), alpha, 0.0
    )
    # Where the replicon is blind to the load, the symmetry breaks by a jump and the test says nothing.
    blind = alpha > 0 and vanishes(replicon, energy)
    return replace(state, branch="uncorrelated", replica_stable=None if blind else state.replica_stable)


def described(branch: Branch, point: Saddle, alpha: float, error: float) -> OrderParameters:
    goal = branch.goal
    entropy = goal.reach * point.entropy + (1 - goal.reach) * (math.log(2) if branch.binary else 0.0)
    values = {"q": goal.by_unit(point.q), "entropy": entropy}
    stable: bool | None = point.replicon < 1
    # Near q = 1 most of the replicon of several units lies in ridges too thin for the points to find.
    if abs(point.replicon - 1) < point.replicon_error or (stable and goal.units > 1 and point.q.max() > 0.99):
        stable = None
    if goal.convex and not branch.binary:
        stable = True
    return OrderParameters(alpha, values, error + 1e-15, stable, "correlated")
