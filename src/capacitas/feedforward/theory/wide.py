"""The tree of infinitely many smooth units, whose output field is Gaussian."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.activations import Activation
from capacitas.feedforward.models import WideCommittee
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.numerics.gaussian import density, panels, tail, tail_square

_REACH = 12.0
_TERMS = 300
_DEEPEST = 30


@dataclass(frozen=True)
class Moments:
    """All that the theory needs of φ.

    `correlation` is Cov[φ(u), φ(v)]/Var φ for fields with correlation q, and `roughness` is E φ′²/Var φ,
    which is 1 for a linear unit and larger for any other. `error` is their relative error.
    """

    correlation: Callable[[Floats], Floats]
    roughness: float
    error: float = 1e-15

    @property
    def linear(self) -> bool:
        return self.roughness <= 1 + self.error


_CLOSED_FORMS = {
    "relu": Moments(
        lambda q: (np.sqrt(1 - q * q) + q * (math.pi - np.arccos(q)) - 1) / (math.pi - 1),
        math.pi / (math.pi - 1),
    ),
    "erf": Moments(lambda q: np.arcsin(2 * q / 3) / math.asin(2 / 3), 2 / (math.sqrt(5) * math.asin(2 / 3))),
    "quadratic": Moments(lambda q: q * q, 2.0),
}


def output_goal(model: WideCommittee) -> Goal:
    """What is asked of the standardised output field: the same as of a perceptron's."""
    return Goal("quorum", 1, (Demand(0.5, 1, model.margin, 1), Demand(0.5, -1, model.margin, 1)))


def capacity(problem: Problem[WideCommittee]) -> Prediction:
    return symmetric_capacity(moments_of(problem.model.activation), problem.model.margin)


def symmetric_capacity(moments: Moments, margin: float) -> Prediction:
    """Gardner's capacity times E φ′²/Var φ."""
    alpha = moments.roughness / float(tail_square(-margin))
    exact = moments.linear and margin >= 0
    # Symmetry fails if more constraints bind than there are weights. The curvature of φ can break it sooner.
    stable = exact or (False if alpha * float(tail(-margin)) > 1 else None)
    error = alpha * (moments.error + 1e-15 * min(0, margin) ** 4)
    return Prediction(alpha, error, "exact" if exact else "upper estimate", {"q": 1.0}, stable)


def moments_of(activation: Activation) -> Moments:
    """A closed form, or the Hermite series on a grid that closes in on the kinks.

    Nothing is cached: a caller's function may read values that change between calls.
    """
    if activation.among(*_CLOSED_FORMS):
        return _CLOSED_FORMS[activation.name]

    def values(x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            result = np.asarray(activation(x.copy()), dtype=float)
        if not (np.abs(result) < 1e100).all():
            raise CapacitasError(f"The activation must be finite for fields from {-_REACH:g} to {_REACH:g}.")
        return result

    slope, slope_error, edges = _mean_square_slope(values)
    x, weights = panels(edges, 3)
    weights = weights * density(x)
    centred = values(x)
    centred = centred - weights @ centred
    variance = float(weights @ centred**2)
    if weights[np.abs(x) > _REACH - 1] @ centred[np.abs(x) > _REACH - 1] ** 2 > 1e-10 * variance:
        raise CapacitasError("The activation grows too fast: its variance comes from fields beyond ±11.")
    shares = np.zeros(_TERMS)
    weighted, previous, polynomial = weights * centred, np.ones_like(x), x
    for degree in range(1, _TERMS):
        shares[degree] = (weighted @ polynomial) ** 2 / variance
        previous, polynomial = (
            polynomial,
            (x * polynomial - math.sqrt(degree) * previous) / math.sqrt(degree + 1),
        )
    powers, shares = _with_tail(shares, slope / variance)
    return Moments(lambda q: q[..., None] ** powers @ shares, slope / variance, slope_error / slope + 1e-9)


def _with_tail(shares: Floats, roughness: float) -> tuple[Floats, Floats]:
    """The powers of q and their shares, with the rest of the series as a power law.

    A kink leaves a long tail, which matters as q nears 1. The shares must sum to 1, and their mean power
    is the roughness, which fixes the law.
    """
    powers, rest, start = np.arange(float(_TERMS)), 1 - shares.sum(), _TERMS - 0.5
    mean = max(start, (roughness - powers @ shares) / rest) if rest > 1e-9 else start
    t, dt = panels(np.arange(0, 41, 2), 4)
    masses = dt * np.exp(-t) / (dt @ np.exp(-t))
    beyond = start * np.exp((1 - start / mean) * t)
    return np.append(powers, beyond), np.append(shares, rest * masses)


def _mean_square_slope(values: Callable[[Floats], Floats]) -> tuple[float, float, Floats]:
    """E φ′² from chords, its error, and edges that bracket each kink. Cells halve while that adds to it."""
    edges = np.linspace(-_REACH, _REACH, 2**11 + 1)
    left, width = edges[:-1], edges[1] - edges[0]
    total = error = 0.0
    kinks = [edges]
    for depth in range(_DEEPEST + 1):
        start, middle, end = (values(left + part * width) for part in (0, 0.5, 1))
        whole = (end - start) ** 2 / width * density(left + width / 2)
        halves = (middle - start) ** 2 * density(left + width / 4)
        halves = (halves + (end - middle) ** 2 * density(left + 3 * width / 4)) * 2 / width
        scale = total + halves.sum()
        if scale == 0:
            raise CapacitasError("The activation is constant, so the network can store no random labels.")
        change = halves - whole
        rounding = 2e-15 * np.abs(middle * (end - start)) / width * density(left)
        settled = np.abs(change) <= 1e-13 * scale + rounding
        # A cell with a kink holds less as it shrinks, and one with a jump more.
        if depth == _DEEPEST and (rest := float(halves[~settled].sum())) < 1e-4 * scale:
            settled[:], error = True, error + 3 * rest
        total += float((halves + change / 3)[settled].sum())
        error += float(np.abs(change[settled]).sum())
        left = left[~settled]
        if not len(left):
            return total, error, np.unique(np.concatenate(kinks))
        if len(left) > 2**20:
            break
        if len(left) < 2**8 and depth < 12:
            kinks.append(left)
        left, width = np.concatenate([left, left + width / 2]), width / 2
    raise CapacitasError(
        "The activation jumps or is infinitely steep, so the capacity of a wide committee diverges. "
        "Use a continuous activation computed in float64, or Committee for sign units."
    )
