"""The capacity at two or more steps of symmetry breaking, and its limit, which is full breaking."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.theory.tree import broken
from capacitas.feedforward.theory.tree.averages.recursion import Steps
from capacitas.feedforward.theory.tree.steps import Breaking, Landscape, OutOfReach
from capacitas.numerics.solvers import rising_root

_POWER = 4
"""The distance to the limit falls as this power of the number of steps, as far as ten steps show."""


def capacity(problem: Problem[Any], steps: int | None = None) -> Prediction:
    """The capacity at so many `steps`, or by default the limit."""
    start = broken.one_step(problem)
    one, found, goal = start.prediction, start.found, start.goal
    if one.alpha >= start.unbroken.alpha:
        return one
    q0 = np.maximum(found.q0, 1e-8)
    first = Breaking(one.alpha, one.error, Steps(np.c_[q0, 1 - q0], found.c[:1], found.c / found.c[0]))
    climbed, idle = _climb(Landscape(goal, start.moments), first, steps)
    last, count = climbed[-1], len(climbed)
    values = broken.described(goal, last.steps)
    if count == steps:
        return replace(one, alpha=last.alpha, error=last.error, order_parameters=values)
    rest, error = extrapolated([start.unbroken, *climbed])
    note = f"the grids reach only to step {count}" if steps else f"extrapolated from step {count}"
    if idle:  # all further steps together gain two or three times what the next does
        most = 3 * (idle.error + max(0.0, last.alpha - idle.alpha))
        rest, error = rest * (rest < most), min(error, most + last.error)
        note = f"step {count + 1} gains less than the numerical error"
    if steps:
        return replace(one, alpha=last.alpha, error=error + rest, order_parameters=values, note=note)
    values["gap"] = has_gap(climbed)
    return Prediction(last.alpha - rest, error, "estimate", values, note=note, scope=one.scope)


def _climb(
    landscape: Landscape, first: Breaking, steps: int | None
) -> tuple[list[Breaking], Breaking | None]:
    """The minima with 1, 2, … steps, and the next one if the climb ended because that gained nothing."""
    climbed, one_field = [first], landscape.goal.units == 1
    with suppress(OutOfReach):
        while len(climbed) < (steps or (7 if one_field else 4 if landscape.goal.form == "table" else 5)):
            found = landscape.one_more(climbed[-1].steps)
            gain = climbed[-1].alpha - found.alpha
            if gain < found.error:
                return climbed, found
            climbed.append(found)
            if not steps and gain < (1e-6 if one_field else 4e-5) * found.alpha:
                break
    return climbed, None


def extrapolated(levels: Sequence[Prediction | Breaking]) -> tuple[float, float]:
    """How far the limit lies below the last of the loads at 0, 1, 2, … steps, and the limit's error.

    The last three fix the constants of α_k = limit + A/(k + b)⁴.
    """
    gain, error = levels[-2].alpha - levels[-1].alpha, levels[-1].error
    if (
        len(levels) < 4
    ):  # too few for the law. Where more steps can be taken, they add 0.1 to 0.3 of this gain
        return 0.2 * gain * (len(levels) - 2), 0.2 * gain + 2 * error + levels[-2].error
    ratio = min(gain / (levels[-3].alpha - levels[-2].alpha), 0.9)

    def surplus(x: float) -> float:
        first, second, third = (math.exp(x) + np.arange(3)) ** -_POWER
        return float((second - third) / (first - second) - ratio)

    shift = math.exp(rising_root(surplus, 1.0, (-20, 10), 1e-9, "The limit of the steps"))
    rest = gain / (((shift + 2) / (shift + 1)) ** _POWER - 1)
    # The limit that one step fewer gave shows where the law is not yet reached.
    drift = abs(extrapolated(levels[:-1])[0] - gain - rest) if len(levels) > 4 else 0.0
    return rest, rest / 2 + drift + 2 * error + levels[-2].error


def has_gap(climbed: Sequence[Breaking]) -> bool | None:
    """Whether the overlaps keep a gap as steps are added, or None where the last minima cannot tell.

    Where the overlaps fill a range, all intervals between them narrow alike. A gap does not narrow.
    """
    if len(climbed) < 4:
        return None
    earlier = climbed[max(2, len(climbed) - 4)]
    before, after = (-np.diff(one.steps.remainders()[0] ** 0.25) for one in (earlier, climbed[-1]))
    first, second = np.log(before[:2] / after[:2])
    if abs(first) < 0.5 * second:
        return True
    return False if 0.85 * second < first < 1.6 * second else None
