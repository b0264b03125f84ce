"""The replica-symmetric capacity of the fully connected committee.

    α = max_C min_r [r(1 + (K−1)C) + (K−1)(1−C)] / E min_δ [|δ|² + (r−1)(Σδ)²/K]

The fields h have unit variance and correlation C, h + δ has a positive majority, and
r = (1−a)/(1+(K−1)a). This is the limit q → 1 of the entropy in Engel et al. 1992, Eq. 30. Their own limit,
Eq. 33, drops an integral, which amounts to r = 1.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count, checked
from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.theory.coverage import MOST_FULLY_WIRED
from capacitas.feedforward.theory.goal import Demand, Goal, goal_of
from capacitas.feedforward.theory.tree.distance import mean_distance
from capacitas.numerics.gaussian import density, graded_edges, hazard, panels, tail
from capacitas.numerics.sobol import SCRAMBLES, mean_and_error, sobol_blocks
from capacitas.numerics.solvers import scalar_minimum


def eq35_capacity(hidden: int) -> float:
    """The capacity of a fully wired committee as Engel et al. printed it, which is too high.

    It takes the hidden fields to sum to zero, but lets their repair move all of them the same way at no
    extra cost. `predict` at level ``"rs"`` gives the corrected value: 25.08 for three units.

    Parameters
    ----------
    hidden
        The number of hidden units K, odd and from 3 to 101.

    Returns
    -------
    float
        The load p/N.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    Eq. 35.

    Examples
    --------
    >>> from capacitas.feedforward import theory
    >>> round(theory.eq35_capacity(3), 2)
    34.68
    """
    half = _half(hidden)
    tree = mean_distance(Goal("quorum", hidden, (Demand(0.5, 1, 0.0, half + 1),) * 2)).value
    t, dt = panels(graded_edges(0, 10, 0, 1 / math.sqrt(hidden)))
    moved = float(dt @ (density(t) * special.betainc(half, half + 1, tail(t))))
    # The complex integral is expanded about y = 0, which leaves real single integrals.
    # On the imaginary axis H(ix) grows like exp(x²/2). That factor cancels the Gaussian weight.
    y, dy = panels(np.arange(0, 12 * math.sqrt(hidden), 1.0))
    x = y / math.sqrt(hidden)
    scaled = np.exp(-(x**2) / 2) / 2 - 1j * special.dawsn(x / math.sqrt(2)) / math.sqrt(math.pi)
    k = np.arange(half + 1)[:, None]
    g = (special.comb(hidden - 1, k) * scaled ** (hidden - 1 - k) * scaled.conj() ** k).sum(axis=0)
    remainder = float(dy @ (((1 + y**2) / hazard(y) - y) * g.imag)) / (math.pi * math.sqrt(hidden))
    return float((hidden - 1) / (tree - moved - remainder))


def sum_zero_capacity(hidden: int) -> Prediction:
    """The replica-symmetric capacity of a fully wired committee whose hidden fields sum to zero.

    The overlap C between two units' weights is held at −1/(K−1), as Engel et al. held it. `predict`
    optimises it instead.

    Parameters
    ----------
    hidden
        The number of hidden units K, odd and from 3 to 101.

    Returns
    -------
    Prediction
        Its `alpha` is the load p/N.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    Eq. 30, in the limit q → 1.

    Examples
    --------
    >>> from capacitas.feedforward import theory
    >>> theory.sum_zero_capacity(3).C
    -0.5
    """
    _half(hidden)
    alpha, error = _load_and_error(hidden, 0.0, math.inf)
    return Prediction(
        alpha, error, "estimate", {"q": 1.0, "C": -1 / (hidden - 1)}, title="C held at −1/(K−1)"
    )


def capacity(problem: Problem[Any]) -> Prediction:
    return full_capacity(goal_of(problem).units)


@lru_cache(maxsize=64)
def full_capacity(hidden: int) -> Prediction:
    """The saddle point. It is searched over the variance 1 + (K−1)C of the summed field, and r."""
    rough, fine = (
        next(_fields(hidden, count, SCRAMBLES, count)) for count in (2**12, 2**15 if hidden <= 21 else 2**13)
    )
    variance, ratio = _saddle(hidden, fine)
    alpha, error = _load_and_error(hidden, variance, ratio)
    # What a saddle point from fewer points loses bounds what this one does.
    here, (rough_variance, rough_ratio) = _load(hidden, fine, variance, ratio), _saddle(hidden, rough)
    error += abs(_load(hidden, fine, rough_variance, rough_ratio) - here)
    correlation = (variance - 1) / (hidden - 1)
    values = {"q": 1.0, "C": correlation, "D": correlation, "a": (1 - ratio) / (1 + (hidden - 1) * ratio)}
    return Prediction(alpha, error + 1e-7 * alpha, "upper estimate", values, False)


def _half(hidden: int) -> int:
    if checked("hidden", hidden, Count) % 2 == 0 or not 3 <= hidden <= MOST_FULLY_WIRED:
        raise CapacitasError(f"hidden must be an odd number from 3 to {MOST_FULLY_WIRED}, not {hidden}.")
    return hidden // 2


def _count(hidden: int) -> int:
    return 2**18 if hidden <= 7 else 2**17 if hidden <= 21 else 2**15


Fields = tuple[Floats, Floats]
"""The lowest units of the upper majority in ascending order, less the mean of all; and the common part."""


def _fields(hidden: int, count: int, scramble: int, block: int = 2**12) -> Iterator[Fields]:
    for cube in sobol_blocks(hidden, count, scramble, block):
        normal = special.ndtri(cube)
        # The cost is homogeneous, so the radius of the K − 1 relative fields and the common one is exact.
        normal *= np.sqrt(hidden / np.square(normal).sum(axis=0))
        # A reflection takes the first axis to the diagonal, and the others to fields that sum to zero.
        total = normal[1:].sum(axis=0)
        relative = normal - total / (hidden - math.sqrt(hidden))
        relative[0] = total / math.sqrt(hidden)
        ordered = np.sort(relative.T, axis=1)
        # Of a point and its mirror image only the one with a negative median costs much. Both are
        # taken, each with both signs of the common part.
        upper = np.vstack([ordered[:, hidden // 2 :], -ordered[:, hidden // 2 :: -1]])
        reached = np.flatnonzero(upper.min(axis=0) < 3 / math.sqrt(hidden))[-1] + 1
        yield np.tile(upper[:, :reached].T, 2), np.repeat([normal[0], -normal[0]], 2, axis=0).ravel()


def _cost(hidden: int, fields: Fields, variance: float, ratio: float) -> float:
    """E max_s [Σ (s − h)₊² − K s² r/(r−1)] over the upper majority."""
    relative, common = fields
    h = math.sqrt((hidden - variance) / (hidden - 1)) * relative + math.sqrt(variance / hidden) * common
    h = h.compress(h[0] < 0, axis=1)
    if ratio == 1:
        return float(np.square(np.minimum(h, 0)).sum()) / len(common)
    price = hidden / (1 - 1 / ratio)
    level = (-h.cumsum(axis=0) / (price - np.arange(1, len(h) + 1))[:, None]).max(axis=0)
    return float(np.square((level - h).clip(min=0)).sum() - price * level @ level) / len(common)


def _numerator(hidden: int, variance: float, ratio: float) -> float:
    return hidden + ((ratio - 1) * variance if variance else 0.0)


def _load(hidden: int, fields: Fields, variance: float, ratio: float) -> float:
    return _numerator(hidden, variance, ratio) / _cost(hidden, fields, variance, ratio)


def _saddle(hidden: int, fields: Fields) -> tuple[float, float]:
    def best_ratio(variance: float) -> tuple[float, float]:
        return scalar_minimum(lambda x: _load(hidden, fields, variance, 1 + math.exp(x)), (-2, 9), 1e-3, "r")

    variance = math.exp(scalar_minimum(lambda x: -best_ratio(math.exp(x))[1], (-14, -1), 1e-3, "C")[0])
    return variance, 1 + math.exp(best_ratio(variance)[0])


def _load_and_error(hidden: int, variance: float, ratio: float) -> tuple[float, float]:
    """The cost behind `eq35_capacity` is known exactly and follows the true one: a control variate."""
    costs = np.array(
        [
            [
                (_cost(hidden, f, variance, ratio), _cost(hidden, f, 0, 1))
                for f in _fields(hidden, _count(hidden), s)
            ]
            for s in range(SCRAMBLES)
        ]
    ).mean(axis=1)
    cost, error = mean_and_error(costs[:, 0] / costs[:, 1] * hidden / eq35_capacity(hidden))
    alpha = _numerator(hidden, variance, ratio) / float(cost)
    return alpha, alpha * (float(error / cost) + 1e-12)
