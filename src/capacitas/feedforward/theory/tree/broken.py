"""The capacity after one step of replica-symmetry breaking: the least load over q₀ and c.

See Engel et al. 1992, Eq. 26. `steps` could find it too, but its even grids grow so fast with the units that
nine of them take fifty times as long.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field
from scipy.optimize import minimize

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.model import MODELS, Model
from capacitas.core.patterns import Patterns
from capacitas.core.spec import Positive, checked
from capacitas.core.theory import Prediction, Problem, Ticker
from capacitas.feedforward.models import WideCommittee
from capacitas.feedforward.theory import coverage, wide
from capacitas.feedforward.theory.goal import Goal, goal_of
from capacitas.feedforward.theory.tree import averages, symmetric
from capacitas.feedforward.theory.tree.averages import Average, Rung
from capacitas.feedforward.theory.tree.averages.recursion import Steps
from capacitas.numerics.differences import hessian
from capacitas.numerics.solvers import newton_step

_TOLERANCE = 2e-6
_SEARCH_RESOLUTION = 1e-9
"""A search that gains less than this is taken to have ended."""
_ONE = np.ones(1)


@dataclass(frozen=True)
class Minimum:
    """The least load and where it lies, with one q₀ and c for each class of units."""

    alpha: float
    error: float
    q0: Floats
    c: Floats


def one_step_objective(model: Model, q0: float, c: float, *, patterns: Patterns | None = None) -> float:
    """The load whose minimum over `q0` and `c` is the capacity after one step of symmetry breaking.

    Parameters
    ----------
    model
        A model that the level ``"1rsb"`` covers. All its units get the same `q0` and `c`.
    q0
        The overlap between solutions in different clusters, from 0 to below 1.
    c
        The Parisi parameter, which is positive.
    patterns
        The ensemble of patterns. By default inputs and labels are unbiased.

    Returns
    -------
    float
        The load p/N.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    Eq. 26.

    Examples
    --------
    >>> from capacitas.feedforward import theory
    >>> round(theory.one_step_objective(cap.Committee(3), q0=0.61, c=50), 4)
    3.2209
    """
    q0, c = checked("q0", q0, Annotated[float, Field(ge=0, lt=1)]), checked("c", c, Positive)
    if isinstance(model := MODELS.resolve(model), WideCommittee):
        coverage.covered(model, patterns, coverage.wide_broken_obstacle)
        rungs = averages.wide_ladder(wide.output_goal(model), wide.moments_of(model.activation))
        rung, reach, classes = rungs[-1], 1.0, 1
    else:
        goal = goal_of(coverage.covered(model, patterns, coverage.broken_obstacle))
        if goal.free_shift:
            raise CapacitasError(
                "The one-step objective has no mean field. Use unbiased inputs, or call predict."
            )
        if goal.form == "parity" and q0 > 0 and goal.units > 5:
            raise CapacitasError("For parity of more than 5 units, the one-step objective needs q0=0.")
        rungs = (
            averages.parity_ladder(goal.units) if goal.form == "parity" and q0 == 0 else averages.ladder(goal)
        )
        rung, reach, classes = rungs[-1], goal.reach, int(goal.classes.max()) + 1
    point = np.full(classes, q0), np.full(classes, c)
    return reach * _load(rung(*point), np.full(classes, 1 / classes), *point)


class OneStep(NamedTuple):
    """The minimum for a goal, from which more steps start. A wide tree also has `moments`."""

    goal: Goal
    found: Minimum
    unbroken: Prediction
    moments: wide.Moments | None = None

    @property
    def prediction(self) -> Prediction:
        """The minimum, or the replica-symmetric value where breaking the symmetry gains nothing."""
        goal, found, unbroken, moments = self
        alpha = goal.reach * found.alpha
        error = float(goal.reach * found.error + alpha * (moments.error if moments else 0))
        if alpha < unbroken.alpha:
            steps = Steps(np.c_[found.q0, 1 - found.q0], _ONE, found.c)
            return Prediction(alpha, error, "upper estimate", described(goal, steps), scope=unbroken.scope)
        # A minimum very near q₀ = 1 is too shallow for the search to find.
        error = max(unbroken.alpha - (alpha - error), unbroken.error, _TOLERANCE * alpha)
        note = "no lower than the replica-symmetric value"
        return Prediction(
            unbroken.alpha, error, "upper estimate", {"q0": 1.0}, note=note, scope=unbroken.scope
        )


def described(goal: Goal, steps: Steps) -> dict[str, Any]:
    """The order parameters of a prediction. `q0` and `c` are those of the first step."""
    overlaps, parisi = np.cumsum(steps.gaps[:, :-1], axis=1), np.outer(steps.v, steps.c)
    return {
        "q0": goal.by_unit(overlaps[:, 0]),
        "c": goal.by_unit(parisi[:, 0]),
        "overlaps": tuple(map(goal.by_unit, overlaps.T)),
        "parisi": tuple(map(goal.by_unit, parisi.T)),
    }


def one_step(problem: Problem[Any]) -> OneStep:
    if isinstance(model := problem.model, WideCommittee):
        goal, moments = wide.output_goal(model), wide.moments_of(model.activation)
        found = minimum(averages.wide_ladder(goal, moments))
        return OneStep(goal, found, wide.symmetric_capacity(moments, model.margin), moments)
    goal = goal_of(problem).best_shifted(lambda shifted: _tree_minimum(shifted).alpha)
    return OneStep(goal, _tree_minimum(goal), symmetric.capacity(problem))


def capacity(problem: Problem[Any]) -> Prediction:
    return one_step(problem).prediction


def zero_overlap_capacity(problem: Problem[Any]) -> Prediction:
    """The minimum over c alone, at q₀ = 0."""
    goal = goal_of(problem)
    found = minimum(averages.ladder(goal), most_q0=0)
    return OneStep(goal, found, symmetric.capacity(problem)).prediction


@lru_cache(maxsize=64)
def _tree_minimum(goal: Goal) -> Minimum:
    if goal.units == 1:
        return minimum(averages.ladder(goal))
    if goal.form == "parity" and goal.units > 2:
        return minimum(averages.parity_ladder(goal.units), _ONE, np.array([goal.units**2 / 9]), most_q0=0)
    search = partial(minimum, averages.ladder(goal), np.bincount(goal.classes) / goal.units)
    ratios = np.maximum(symmetric.saturation(goal).stiffness, 0.01)
    # With several units, coarse rungs have false minima at large q₀, so go there only when led there.
    # Beyond 0.99 the quadratures fail, and the gain over replica symmetry is slight.
    near = search(ratios, most_q0=0.85)
    if near.q0.max() < 0.8499:
        return near
    far = search(ratios, most_q0=0.99)
    if far.alpha < near.alpha:
        return far
    return replace(near, error=near.error + far.alpha - near.alpha)


def minimum(
    rungs: Sequence[Rung], shares: Floats = _ONE, ratios: Floats = _ONE, most_q0: float = 1 - 1e-5
) -> Minimum:
    """Minimise on the two coarsest rungs, then climb until the value settles.

    `shares` are the classes' shares of the units, and `ratios` scale the first guess of their c.
    The search runs over ln(1 − q₀) and ln c(1 − q₀).
    """
    classes, ticker = len(shares), Ticker()

    def log_load(point: Floats, average: Average) -> float:
        load = _load(average, shares, *_unpack(point))
        ticker.say(f"Symmetry breaking with one step: alpha = {load:.6g}")
        return math.log(load)

    starts = [
        np.concatenate([np.full(classes, math.log(spread)), np.log(ratios * product)])
        for spread, product in itertools.product(
            [s for s in (0.4, 0.1, 0.02) if s > 1 - most_q0] or [1], [0.7, 3, 20, 400]
        )
    ]
    point = min(starts, key=lambda start: log_load(start, rungs[0](*_unpack(start))))
    lowest = np.concatenate([np.full(classes, math.log1p(-most_q0)), np.where(ratios < 1, -12, -3)])
    highest = np.repeat([0, 80], classes)
    point = rough = _descend(rungs[0], log_load, point, lowest, highest)
    for _ in range(3 if classes > 1 else 0):  # with many parameters, Newton steps save most of the search
        point, _gain = _polish(rungs[0], rungs[1], log_load, point, lowest, highest)
    point = _descend(rungs[1], log_load, point, lowest, highest, 1e-5 if classes > 1 else 1e-7)
    average = rungs[1](*_unpack(point))
    value = log_load(point, average)
    gain = abs(log_load(rough, average) - value)
    # What the last search gained bounds what another would.
    if gain > _TOLERANCE:
        point, gain = _polish(rungs[0], rungs[2], log_load, point, lowest, highest)
        value = log_load(point, rungs[1](*_unpack(point)))
    loads, error = [value], math.inf
    for rung in rungs[2:]:
        loads.append(log_load(point, rung(*_unpack(point))))
        if len(loads) > 2:
            # The earlier change guards against two rungs that agree by accident.
            error = 3 * abs(loads[-1] - loads[-2]) + abs(loads[-2] - loads[-3])
            if error < _TOLERANCE:
                break
    if most_q0 > 0.98 and (held := np.flatnonzero(point[:classes] < lowest[:classes] + 1e-7)).size:
        # The search ended at its limit of q₀. What lies beyond is estimated by its slope, followed to q₀ = 1.
        average, steps = rungs[-1](*_unpack(point)), 0.05 * np.eye(len(point))[held]
        error += sum(abs(log_load(point + step, average) - log_load(point, average)) for step in steps) / 0.05
    alpha = math.exp(loads[-1])
    return Minimum(alpha, alpha * (error + gain + _SEARCH_RESOLUTION), *_unpack(point))


def _descend(
    rung: Rung,
    log_load: Callable[..., float],
    point: Floats,
    lowest: Floats,
    highest: Floats,
    flat: float = 1e-7,
) -> Floats:
    """The minimum on one rung, where the gradient is below `flat`.

    A rung is accurate only near the point that it was fitted to, so it is refitted as the search moves.
    """
    radius, move = 1.0, np.zeros_like(point)
    for _ in range(80):
        start, average = point, rung(*_unpack(point))
        bounds = np.clip([start - radius, start + radius], lowest, highest).T
        options = {"ftol": 1e-12, "gtol": flat, "eps": 1e-7, "maxiter": 300}
        result = minimize(log_load, start, args=(average,), method="L-BFGS-B", bounds=bounds, options=options)
        if (
            result.status == 1
        ):  # out of iterations. A failed line search, status 2, means the floor is reached
            break
        point, gain = result.x, log_load(start, average) - result.fun
        if np.abs(point - start).max() < 0.999 * radius or gain < 10 * _SEARCH_RESOLUTION or radius < 0.3:
            return point
        if (point - start) @ move < 0:
            radius /= 2
        move = point - start
    raise ConvergenceError("The minimum over one step of breaking was not found. Use the level 'rs'.")


def _polish(
    coarse: Rung, fine: Rung, log_load: Callable[..., float], point: Floats, lowest: Floats, highest: Floats
) -> tuple[Floats, float]:
    """One Newton step, with the gradient of a fine rung and the curvature of a coarse one, and its gain."""
    cheap, exact = (partial(log_load, average=rung(*_unpack(point))) for rung in (coarse, fine))
    free = np.eye(len(point))[(point > lowest + 0.01) & (point < highest - 0.01)]
    if not len(free):
        return point, 0.0
    here = exact(point)
    slopes = np.array([exact(point + 1e-6 * axis) - here for axis in free]) / 1e-6
    step = newton_step(slopes, hessian(cheap, point, 0.004, free), 1e-4)
    moved = np.clip(point + step @ free / max(1, 2 * np.abs(step).max()), lowest, highest)
    gain = here - exact(moved)
    return (moved, gain) if gain > 0 else (point, -float(slopes @ step))


def _unpack(point: Floats) -> tuple[Floats, Floats]:
    log_spread, log_product = np.split(point, 2)
    return -np.expm1(log_spread) + 0.0, np.exp(log_product - log_spread)


def _load(average: Average, shares: Floats, q0: Floats, c: Floats) -> float:
    """The weights' term, averaged over the units, over the patterns' term."""
    numerator = float(shares @ (c * q0 / (1 + c * (1 - q0)) + np.log1p(c * (1 - q0))))
    return numerator / max(-2 * average(q0, c), 1e-300)
