"""The probability Z of the right output when the units vote independently (Engel et al. 1992, Eq. 15).

Arrays have one row for each unit and one column for each point. Everything is safe where Z underflows.
"""

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.feedforward.outputs import sign_rows
from capacitas.feedforward.theory.goal import Demand, Goal


def posterior(goal: Goal, demand: Demand, log_yes: Floats, log_no: Floats) -> tuple[Floats, Floats]:
    """ln Z, and each unit's probability of agreeing given that the output is right."""
    if goal.form == "quorum" and goal.units > 3:
        return _by_counting(demand.needed, log_yes, log_no)
    agree = sign_rows(goal.units)[goal.accepted(demand).ravel()] > 0
    weights = np.hstack([agree, ~agree]).astype(float) @ np.vstack([log_yes, log_no])
    top = weights.max(axis=0)
    weights -= top
    np.exp(np.maximum(weights, -700, out=weights), out=weights)
    total = weights.sum(axis=0)
    return top + np.log(total), agree.T.astype(float) @ weights / total


def _by_counting(needed: int, log_yes: Floats, log_no: Floats) -> tuple[Floats, Floats]:
    """A forward and a backward pass over the count, with the odds tilted so that a quorum is likely."""
    units, points = log_yes.shape
    logits = log_yes - log_no
    tilt = np.maximum(0, -np.partition(logits, units - needed, axis=0)[units - needed])
    yes, no, surplus = special.expit(logits + tilt), special.expit(-logits - tilt), np.exp(-tilt)
    forward = np.zeros((units + 1, needed + 1, points))
    forward[0, 0] = 1
    # Only counts from which the quorum can still be met, and which can have been reached, matter.
    bands = [(max(0, needed - units + unit), min(unit + 1, needed)) for unit in range(units)]
    for unit, (low, high) in enumerate(bands):
        before, after = forward[unit], forward[unit + 1]
        np.multiply(before[low:high], no[unit], out=after[low:high])
        after[needed] = before[needed] * (no[unit] + yes[unit] * surplus)
        after[low + 1 : high + 1] += before[low:high] * yes[unit]
    total = forward[units, needed]
    backward, agrees = np.zeros((needed + 1, points)), np.empty((units, points))
    backward[needed] = 1
    for unit, (low, high) in reversed(list(enumerate(bands))):
        before = forward[unit]
        agrees[unit] = np.einsum("jp,jp->p", before[low:high], backward[low + 1 : high + 1])
        agrees[unit] += before[needed] * backward[needed] * surplus
        backward[low:high] = backward[low:high] * no[unit] + backward[low + 1 : high + 1] * yes[unit]
        backward[needed] *= no[unit] + yes[unit] * surplus
    scale = np.logaddexp(log_no, log_yes + tilt).sum(axis=0) - needed * tilt
    return scale + np.log(total), agrees * yes / total
