"""The replica-symmetric state of a tree below capacity: overlap, entropy and stability."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import special
from scipy.optimize import brentq, minimize_scalar

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.model import Model
from capacitas.core.patterns import Patterns
from capacitas.core.spec import Count, checked
from capacitas.core.theory import OrderParameters, Prediction, Problem
from capacitas.feedforward.theory.branch import Branch, Point
from capacitas.feedforward.theory.rule import Rule, covered, machine_of, range_obstacle, rule_of
from capacitas.feedforward.theory.symmetric import MAX_TABLE_UNITS, REPLICA_SYMMETRIC
from capacitas.feedforward.theory.zero_entropy import MAX_UNITS

_TOP_LOGIT = 23.0


@dataclass(frozen=True)
class OverlapCurve:
    """The replica-symmetric saddle point at evenly spaced overlaps (Fig. 3).

    With unequal units, `q` is that of the most constrained ones.
    """

    alpha: Floats
    q: Floats
    entropy: Floats


def overlap_curve(model: Model, points: int = 50, *, patterns: Patterns | None = None) -> OverlapCurve:
    """q(α) of a tree with real weights. The load is explicit in q, so no equation has to be solved."""
    branch = _branch(covered(model, patterns, REPLICA_SYMMETRIC))
    q = (np.arange(checked("points", points, Count)) + 0.5) / points
    found = [branch.at(float(logit)) for logit in special.logit(q)]
    alpha, entropy = branch.rule.reach * np.array([(point.alpha, point.entropy) for point in found]).T
    return OverlapCurve(alpha, q, entropy)


def overlap_slope(model: Model, *, patterns: Patterns | None = None) -> float:
    """dq/dα at α = 0, which Eq. 20 means to give. For a committee it is (2K/π)[2^(1−K) C(K−1, m)]²."""
    branch = _branch(covered(model, patterns, REPLICA_SYMMETRIC))
    return branch.origin()[1] / branch.rule.reach


def instability_load(model: Model, *, patterns: Patterns | None = None) -> OrderParameters:
    """The state at which replica symmetry becomes locally unstable. Its `alpha` is that load.

    There α Σ_lk (1−q)² E(∂_l ∂_k ln Z)² reaches 1. Here `error` is that of the load.
    """
    problem = covered(model, patterns, REPLICA_SYMMETRIC)
    branch = _branch(problem)
    if REPLICA_SYMMETRIC.capacity(problem).replica_stable:
        raise CapacitasError(f"Replica symmetry is stable for {problem.model} at every load up to capacity.")
    jump = CapacitasError(
        f"For {problem.model} replica symmetry breaks by a jump, which a test of local stability cannot see."
    )
    energy, slope, replicon = branch.origin()
    if _vanishes(slope, energy):
        if _vanishes(replicon, energy):
            raise jump
        alpha = branch.rule.reach / replicon
        return replace(_uncorrelated(branch, alpha), error=1e-12 * alpha, replica_stable=None, level="rs")
    at = cache(lambda logit: branch.at(logit, checked=True))
    logit = _solve(lambda x: math.log(at(x).replicon), 0.5, "The instability", branch.tolerance)
    point, nearby = at(logit), at(logit + 0.05)
    if point.alpha * branch.saturation.value > 1:
        raise jump
    sensitivity = abs((nearby.alpha - point.alpha) / (nearby.replicon - point.replicon))
    error = point.alpha_error + sensitivity * (point.replicon_error + abs(point.replicon - 1))
    state = _state(branch, point, branch.rule.reach * point.alpha, branch.rule.reach * error)
    return replace(state, replica_stable=None, level="rs")


def tree_state(problem: Problem[Any], alpha: float) -> OrderParameters:
    """Every solution at this load, the one with the lowest entropy first."""
    branch = _branch(problem)
    rule = branch.rule
    capacity = zero_entropy_capacity(rule).alpha if branch.binary else rule.reach / branch.saturation.value
    require_below(alpha, capacity)
    energy, slope, _ = branch.origin()
    if alpha == 0:
        return _uncorrelated(branch, alpha)
    states, starts = [], []
    if _vanishes(slope, energy):
        # q = 0 solves the equations at every load, and a correlated solution may join it above some load.
        states.append(_uncorrelated(branch, alpha))
        fold = minimize_scalar(lambda x: branch.at(x).alpha, bounds=(-9, 5), options={"xatol": 1e-2})
        starts += [float(fold.x)] * int(alpha > rule.reach * fold.fun)
    else:
        starts.append(math.log(min(slope * alpha / rule.reach, 1.5) / (1 - 0.9 * alpha / capacity)))
    if rule.units == 1 and rule.chance_of_error < 0.05 and not branch.binary:
        # With a very negative margin α(q) has a hump, and a second solution may lie beyond it.
        logits = np.arange(starts[0] - 3, 15, 0.5)
        above = [branch.at(float(x)).alpha * rule.reach > alpha for x in logits]
        starts = logits[:-1][np.diff(np.array(above, int)) > 0].tolist() or starts
    states += [_correlated(branch, alpha, start) for start in starts]
    first, *others = sorted(states, key=lambda state: state.entropy)
    return replace(first, others=tuple(others))


@lru_cache(maxsize=64)
def zero_entropy_capacity(rule: Rule) -> Prediction:
    branch = Branch(rule, binary=True)
    point = branch.at(
        _solve(lambda x: -branch.at(x).entropy, 0.0, "The zero of the entropy", branch.tolerance),
        checked=True,
    )
    # The entropy is stationary in q, so the error of the saddle-point equation enters only squared.
    error = (point.entropy_error + abs(point.entropy)) / abs(
        point.energy
    ) + point.alpha_error**2 / point.alpha
    alpha = rule.reach * point.alpha
    return Prediction(alpha, error + 1e-12 * alpha, "estimate", {"q": float(point.q[0])}, point.replicon < 1)


def require_below(alpha: float, capacity: float) -> None:
    if alpha >= capacity:
        raise CapacitasError(
            f"alpha={alpha:g} is not below the capacity at this level, {capacity:.7g}, so no weights are "
            "left to describe. Use a smaller load."
        )


def _branch(problem: Problem[Any]) -> Branch:
    machine = machine_of(problem)
    obstacle = "it covers a wide committee only at capacity"
    if machine is not None:
        rule = rule_of(problem)
        obstacle = (
            range_obstacle(rule, MAX_TABLE_UNITS if rule.form == "parity" else MAX_UNITS, MAX_TABLE_UNITS)
            or ""
        )
        if not obstacle:
            return Branch(rule, machine.weight_type == "binary")
    raise CapacitasError(f"The theory below capacity does not cover {problem.model}: {obstacle}.")


def _vanishes(value: float, energy: float) -> bool:
    return value < 1e-20 * energy**2


def _solve(rising: Callable[[float], float], start: float, what: str, tolerance: float) -> float:
    """The logit at which `rising` passes zero, bracketed outward from `start`."""
    rising = cache(rising)
    near, step = start, 0.5 if rising(start) < 0 else -0.5
    while True:
        far = min(near + step, _TOP_LOGIT)
        if rising(far) * rising(near) <= 0:
            return float(brentq(rising, min(near, far), max(near, far), xtol=tolerance))
        if not -700 < far < _TOP_LOGIT:
            raise ConvergenceError(f"{what} lies too near q=0 or q=1 to resolve.")
        near, step = far, 2 * step


def _correlated(branch: Branch, alpha: float, start: float) -> OrderParameters:
    load = alpha / branch.rule.reach
    logit = _solve(
        lambda x: math.log(branch.at(x).alpha / load),
        start,
        f"The state at alpha={alpha:g}",
        branch.tolerance,
    )
    point, nearby = branch.at(logit, checked=True), branch.at(logit - 0.05)
    sensitivity = float(np.abs(point.q - nearby.q).max()) / max(abs(point.alpha - nearby.alpha), 1e-300)
    error = max(
        sensitivity * (point.alpha_error + abs(point.alpha - load)), branch.rule.reach * point.entropy_error
    )
    point = replace(point, entropy=point.entropy + (load - point.alpha) * point.energy)
    return _state(branch, point, alpha, error)


def _uncorrelated(branch: Branch, alpha: float) -> OrderParameters:
    energy, _, replicon = branch.origin()
    load = alpha / branch.rule.reach
    entropy = load * energy + (math.log(2) if branch.binary else 0.0)
    state = _state(
        branch, Point(load, np.zeros(len(branch.sizes)), entropy, energy, load * replicon), alpha, 0.0
    )
    # Where the replicon is blind to the load, the symmetry breaks by a jump and the test says nothing.
    blind = alpha > 0 and _vanishes(replicon, energy)
    return replace(state, branch="uncorrelated", replica_stable=None if blind else state.replica_stable)


def _state(branch: Branch, point: Point, alpha: float, error: float) -> OrderParameters:
    rule = branch.rule
    entropy = rule.reach * point.entropy + (1 - rule.reach) * (math.log(2) if branch.binary else 0.0)
    values = {"q": rule.by_unit(point.q), "entropy": entropy}
    stable: bool | None = point.replicon < 1
    # Near q = 1 most of the replicon of several units lies in ridges too thin for the points to find.
    if abs(point.replicon - 1) < point.replicon_error or (stable and rule.units > 1 and point.q.max() > 0.99):
        stable = None
    if rule.convex and not branch.binary:
        stable = True
    return OrderParameters(alpha, values, error + 1e-15, stable, "correlated")
