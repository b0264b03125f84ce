"""The exact count of false alarms in a Willshaw memory of any size."""

from __future__ import annotations

import math
from bisect import bisect_left
from decimal import Decimal, localcontext
from functools import cache, partial
from typing import Any

from capacitas.attractor.models import Hopfield
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count, checked
from capacitas.core.theory import Prediction, Problem, Theory

_MOST_ACTIVE = 2000


def willshaw_false_alarms(size: int, active: int, count: int) -> float:
    """The mean number of silent neurons that fire when a Willshaw memory is shown a stored pattern.

    Each of the N − k does so with probability
    Σ_j (−1)^j C(k, j) [1 − (k/N)(1 − C(N−1−j, k−1)/C(N−1, k−1))]^(p−1).

    Parameters
    ----------
    size
        The number of neurons, N.
    active
        The number k that are active in each pattern, up to 2000.
    count
        The number of stored patterns, p.

    Returns
    -------
    float
        The mean, exact but for an absolute error below 1e-40.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.willshaw_false_alarms(500, 6, 2500), 4)
    0.1972
    """
    size, active = checked("size", size, Count), checked("active", active, Count)
    count = checked("count", count, Count)
    if active >= min(size, _MOST_ACTIVE + 1):
        raise CapacitasError(f"active={active} must be below the size, and at most {_MOST_ACTIVE}.", "active")
    with localcontext(prec=70 + active // 3):  # terms as large as 2^k cancel
        total, missed = Decimal(0), Decimal(1)
        for j in range(active + 1):
            unset = 1 - (1 - missed) * active / size
            total += (-1) ** j * math.comb(active, j) * unset ** (count - 1)
            missed = missed * max(size - active - j, 0) / max(size - 1 - j, 1)
        return max(float((size - active) * total), 0.0)


def _active(problem: Problem[Any]) -> int:
    return round((problem.patterns.coding_level or 0) * (problem.size or 0))


def _obstacle(problem: Problem[Any]) -> str | None:
    model = problem.model
    if type(model) is not Hopfield or model.rule != "willshaw":
        return "it is a theory of the willshaw rule"
    if departures := [key for key in model.changed() if key not in ("rule", "dynamics", "bits")]:
        return f"it needs the default {' and '.join(departures)}"
    dynamics = model.chosen_dynamics
    if not dynamics.among("winners", "sync", "async") or set(dynamics.changed()) - {"steps"}:
        return "it covers winners, sync and async dynamics, with no option but steps"
    if not (problem.patterns.coding_level and problem.size):
        return "it depends on the number of active neurons, so give a coding_level and a size"
    if not 2 <= _active(problem) <= min(problem.size - 1, _MOST_ACTIVE):
        return f"it needs from 2 to {_MOST_ACTIVE} active neurons, and a silent one"
    return None


def _capacity(problem: Problem[Any]) -> Prediction:
    size, active, allowed = problem.size or 0, _active(problem), math.log(2)
    alarms, enough = cache(partial(willshaw_false_alarms, size, active)), 2
    while alarms(enough) < allowed:
        enough *= 2
    above = bisect_left(range(enough + 1), allowed, lo=enough // 2, key=alarms)
    count = above - (alarms(above) - allowed) / (alarms(above) - alarms(above - 1))
    filled = -math.expm1(count * math.log1p(-active * (active - 1) / (size * (size - 1))))
    return Prediction(
        count / size,
        1e-12,
        "estimate",
        {"false_alarms": allowed, "filled": filled},
        note="At this load a pattern raises ln 2 false alarms on average, so about half raise none.",
        scope="fixed points without an error",
    )


WILLSHAW = Theory("willshaw", "Willshaw's count", _obstacle, _capacity)
