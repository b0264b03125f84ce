"""The minimum in Eq. 26, which is the capacity after one step of replica-symmetry breaking."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.optimize import minimize

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.model import Model
from capacitas.core.patterns import Patterns
from capacitas.core.spec import Positive, checked
from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.theory import averages, wide
from capacitas.feedforward.theory.averages import Average, Rung
from capacitas.feedforward.theory.one_step import ONE_STEP
from capacitas.feedforward.theory.rule import Rule, covered, machine_of, rule_of
from capacitas.feedforward.theory.symmetric import REPLICA_SYMMETRIC, saturation

_TOLERANCE = 1e-6
_LEAST_SPREAD = 1e-5


@dataclass(frozen=True)
class Minimum:
    """The least value of Eq. 26 and where it lies, with one q₀ and c for each class of units."""

    alpha: float
    error: float
    q0: Floats
    c: Floats


def one_step_objective(model: Model, q0: float, c: float, *, patterns: Patterns | None = None) -> float:
    """The load inside the minimum of Eq. 26, when all units share the given q₀ and c."""
    q0, c = checked("q0", q0, Annotated[float, Field(ge=0, lt=1)]), checked("c", c, Positive)
    problem = covered(model, patterns, ONE_STEP)
    if machine_of(problem) is None:
        rung, reach, classes = averages.wide_ladder(wide.activation_of(problem.model))[-1], 1.0, 1
    else:
        rule = rule_of(problem)
        if rule.free_shift:
            raise CapacitasError("Eq. 26 has no mean field. Use unbiased inputs, or call predict.")
        if rule.form == "parity" and q0 > 0 and rule.units > 5:
            raise CapacitasError("For parity of more than 5 hidden units, Eq. 26 is available only at q0=0.")
        rungs = (
            averages.parity_ladder(rule.units) if rule.form == "parity" and q0 == 0 else averages.ladder(rule)
        )
        rung, reach, classes = rungs[-1], rule.reach, int(rule.classes.max()) + 1
    point = np.full(classes, q0), np.full(classes, c)
    return reach * _load(rung(*point), np.full(classes, 1 / classes), *point)


def one_step_capacity(problem: Problem[Any]) -> Prediction:
    """The minimum, or the replica-symmetric value where breaking the symmetry gains nothing."""
    symmetric = REPLICA_SYMMETRIC.capacity(problem)
    values: dict[str, Any]
    if machine_of(problem) is None:
        activation = wide.activation_of(problem.model)
        found = minimum(averages.wide_ladder(activation))
        alpha, error = found.alpha, found.error + found.alpha * activation.error
        values = {"q0": float(found.q0[0]), "c": float(found.c[0])}
    else:
        rule = rule_of(problem).best_shifted(lambda shifted: _tree_minimum(shifted).alpha)
        found = _tree_minimum(rule)
        alpha, error = rule.reach * found.alpha, rule.reach * found.error
        values = {"q0": rule.by_unit(found.q0), "c": rule.by_unit(found.c)}
    if alpha >= symmetric.alpha:
        note = "no lower than the replica-symmetric value"
        return Prediction(
            symmetric.alpha, max(error, symmetric.error), "upper estimate", {"q0": 1.0}, note=note
        )
    return Prediction(alpha, error, "upper estimate", values)


def _tree_minimum(rule: Rule) -> Minimum:
    if rule.form == "parity" and rule.units > 2:
        return minimum(averages.parity_ladder(rule.units), uncorrelated=True)
    shares = np.bincount(rule.classes) / rule.units
    return minimum(averages.ladder(rule), shares, saturation(rule).stiffness)


def minimum(
    rungs: Sequence[Rung],
    shares: Floats | None = None,
    stiffness: Floats | None = None,
    uncorrelated: bool = False,
) -> Minimum:
    """Minimise on the two coarsest rungs, then climb until the value settles.

    `shares` are the classes' shares of the units, and `stiffness` a guess at the ratios of their c.
    `uncorrelated` holds q₀ at 0. The search runs over ln(1 − q₀) and ln c(1 − q₀).
    """
    shares = np.ones(1) if shares is None else shares
    ratios = np.ones(1) if stiffness is None else np.maximum(stiffness, 0.01)
    classes = len(shares)

    def unpack(point: Floats) -> tuple[Floats, Floats]:
        return -np.expm1(point[:classes]) + 0.0, np.exp(point[classes:] - point[:classes])

    def log_load(point: Floats, average: Average) -> float:
        return math.log(_load(average, shares, *unpack(point)))

    starts = [
        np.concatenate([np.full(classes, math.log(spread)), np.log(ratios * product)])
        for spread, product in itertools.product([1] if uncorrelated else [0.4, 0.1, 0.02], [0.7, 3, 20, 400])
    ]
    point = min(starts, key=lambda start: log_load(start, rungs[0](*unpack(start))))
    lowest = np.repeat([0 if uncorrelated else math.log(_LEAST_SPREAD), -9], classes)
    highest = np.repeat([0, 80], classes)
    for rung in rungs[:2]:
        for _ in range(80):
            # A rung is accurate only near the point that it was fitted to, so the search moves in steps.
            start, average = point, rung(*unpack(point))
            bounds = np.clip([start - 1, start + 1], lowest, highest).T
            options = {"ftol": 1e-12, "gtol": 1e-7, "eps": 1e-7, "maxiter": 300}
            result = minimize(
                log_load, start, args=(average,), method="L-BFGS-B", bounds=bounds, options=options
            )
            point, gain = result.x, log_load(start, average) - result.fun
            if np.abs(point - start).max() < 0.999 or gain < 1e-9:
                break
        else:
            raise ConvergenceError("The minimum of Eq. 26 was not found. Use the level 'rs'.")
    # What the second search gained bounds what a third would.
    loads, error = [result.fun], math.inf
    for rung in rungs[2:]:
        loads.append(log_load(point, rung(*unpack(point))))
        if len(loads) > 2:
            # The earlier change guards against two rungs that agree by accident.
            error = 2 * abs(loads[-1] - loads[-2]) + abs(loads[-2] - loads[-3]) / 2
            if error < _TOLERANCE:
                break
    alpha = math.exp(loads[-1])
    return Minimum(alpha, alpha * (error + gain + 1e-9), *unpack(point))


def _load(average: Average, shares: Floats, q0: Floats, c: Floats) -> float:
    """Eq. 26, with its numerator averaged over the units."""
    numerator = float(shares @ (c * q0 / (1 + c * (1 - q0)) + np.log1p(c * (1 - q0))))
    return numerator / max(-2 * average(q0, c), 1e-300)
