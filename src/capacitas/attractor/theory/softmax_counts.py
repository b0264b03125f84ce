"""The logarithm of the number of random patterns that a softmax memory holds."""

from __future__ import annotations

import math

import numpy as np

from capacitas.core.arrays import Floats

_LOGITS = np.linspace(-6, 25, 3101)


def advantage(share: Floats, beta: float, kind: str, by_distance: bool) -> Floats:
    """By how much, for each neuron, a pattern ξ outscores another on average at the state `share`·ξ.

    For the dot product it is b − ζ(b), with b = β·share and ζ(b) = (1/N) ln E exp(b ξ·ξ′).
    """
    b = beta * share
    if kind == "binary":
        return np.asarray(math.log(2) - np.log1p(np.exp(-2 * b)))
    if kind == "spherical":
        root = np.hypot(1, 2 * b)
        return np.asarray((1 - 1 / (root + 2 * b) + np.log((1 + root) / 2)) / 2)
    if by_distance:
        return np.asarray((math.log1p(beta) + b * share / (1 + beta) - beta * (1 - share) ** 2) / 2)
    b = np.minimum(b, 1)  # beyond that the largest term makes the sum
    return np.asarray(b - b**2 / 2)


def sustained(size: int, beta: float, kind: str, by_distance: bool) -> tuple[float, float, float] | None:
    """ln p at which a pattern's share m of the softmax stops sustaining itself, its error, and that m.

    p = ((1 − m)/m) exp(N·advantage) diverges as m → 0, where no pattern is told apart. The capacity is its
    last peak, and a small memory may have none.
    """
    shares = 1 / (1 + np.exp(-_LOGITS))
    logs = size * advantage(shares, beta, kind, by_distance) - _LOGITS
    if not len(rising := np.flatnonzero(np.diff(logs) > 0)):
        return None
    top = min(rising[-1] + 1, len(logs) - 2)
    return float(logs[top]), float(np.ptp(logs[top - 1 : top + 2])), float(shares[top])


def unrivalled(size: int, overlap: float, kind: str) -> float:
    """ln p at which, for half of the cues with this overlap, another pattern is at least as near."""
    from scipy import stats

    if kind == "binary":
        log_chance = stats.binom.logcdf(math.floor((1 - overlap) * size / 2 + 0.5), size, 0.5)
    elif kind == "spherical":
        log_chance = stats.beta.logcdf((1 - overlap) / 2, (size - 1) / 2, (size - 1) / 2)
    else:
        log_chance = stats.ncx2.logcdf(2 * (1 - overlap) * size, size, size)
    return float(np.logaddexp(0, math.log(math.log(2)) - log_chance))
