"""Eq. 30 below capacity, for the fully connected committee of three units.

The K×K matrices of Eq. 30 have one common mode, with variance 1 + 2C, and two relative modes, with
variance 1 − C. A share of each is frozen (q and D) and the rest is thermal. A point holds ln(1 + 2C) and the
logits of the two frozen shares. On the permutation-symmetric branch no relative part is frozen, so q = D.
"""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline
from scipy.optimize import root

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.theory import OrderParameters
from capacitas.feedforward.theory.full import full_capacity
from capacitas.feedforward.theory.overlap import require_below
from capacitas.numerics.gaussian import (
    density,
    graded_edges,
    hazard,
    hermite,
    legendre,
    log_tail,
    panels,
    tail,
)

Energy = Callable[[Floats], float]

_STEP = 1e-4
# The nodes in the radius, each half of the angle, the common mode and the contour.
_ORDERS = ((8, 4, 6, 10), (12, 6, 8, 14), (16, 8, 12, 20))


def full_state(hidden: int, alpha: float) -> OrderParameters:
    """Every branch at this load, the one with the lowest entropy first."""
    if hidden != 3:
        raise CapacitasError(f"Below capacity, full wiring is covered for 3 hidden units, not {hidden}.")
    capacity = full_capacity(3)
    require_below(alpha, capacity.alpha)
    states = [_symmetric_state(alpha)]
    for branch, guess in _guesses(alpha, capacity.alpha):
        found = []
        for orders in _ORDERS[1:]:
            energy = partial(specialised_energy, orders=orders)
            guess = _saddle(energy, alpha, guess)
            found.append(_values(energy, alpha, guess))
        error = 2 * max(abs(found[0][key] - found[1][key]) for key in found[0]) + 1e-7
        states.append(OrderParameters(alpha, found[1], error, branch=branch))
    first, *others = sorted(states, key=lambda state: state.entropy)
    return OrderParameters(alpha, first.order_parameters, first.error, None, first.branch, tuple(others))


def _symmetric_state(alpha: float) -> OrderParameters:
    values = {"q": 0.0, "C": 0.0, "D": 0.0, "entropy": 0.0}
    if alpha > 1e-100:
        guess = np.array([-math.log1p(alpha**2 / (4 + alpha)), math.log(alpha / (2 + 2 * alpha))])
        values = _values(symmetric_energy, alpha, _saddle(symmetric_energy, alpha, guess))
    return OrderParameters(alpha, values, 1e-7, branch="permutation symmetric")


def _modes(point: Floats) -> tuple[Floats, Floats]:
    """The frozen and the thermal variances of the common and of a relative mode."""
    total = np.array([math.exp(point[0]), (3 - math.exp(point[0])) / 2])
    logits = np.append(point[1:], -np.inf)[:2]
    return total * special.expit(logits), total * special.expit(-logits)


def _volume(point: Floats) -> float:
    """½ ln det V + ½ tr(Q V⁻¹)."""
    frozen, thermal = _modes(point)
    return float((np.log(thermal) + frozen / thermal) @ [0.5, 1])


def _values(energy: Energy, alpha: float, point: Floats) -> dict[str, float]:
    common, relative = _modes(point)[0].tolist()
    values = {"q": (common + 2 * relative) / 3, "C": math.expm1(point[0]) / 2, "D": (common - relative) / 3}
    return values | {"entropy": _volume(point) + alpha * energy(point)}


def _gradient(function: Energy, point: Floats) -> Floats:
    return np.array(
        [function(point + step) - function(point - step) for step in _STEP * np.eye(len(point))]
    ) / (2 * _STEP)


def _root(residual: Callable[[Floats], Floats], guess: Floats) -> Floats:
    result = root(
        lambda shift: residual(guess + shift), 0 * guess, options={"xtol": 1e-7, "factor": 0.5, "eps": 1e-8}
    )
    if not np.abs(result.fun).max() < 1e-6:
        raise ConvergenceError("The saddle point of Eq. 30 was not found. Try a nearby load.")
    return np.asarray(guess + result.x)


def _saddle(energy: Energy, alpha: float, guess: Floats) -> Floats:
    def residual(point: Floats) -> Floats:
        volume = _gradient(_volume, point)
        return np.asarray((volume + alpha * _gradient(energy, point)) / (np.abs(volume).max() + 1e-4))

    return _root(residual, guess)


@cache
def specialised_branch() -> tuple[Floats, Floats]:
    """Loads and points along the specialised branch, on the coarsest rule, from near capacity downward."""
    energy, capacity = partial(specialised_energy, orders=_ORDERS[0]), full_capacity(3)
    variance, ratio = 1 + 2 * capacity.C, (1 - capacity.a) / (1 + 2 * capacity.a)

    def balance(logit: float, free: Floats) -> tuple[float, Floats]:
        point = np.append(free, logit)
        volume, slope = _gradient(_volume, point), _gradient(energy, point)
        alpha = float(-volume[2] / slope[2])
        return alpha, (volume + alpha * slope)[:2] / volume[2]

    logits = [7, 5.5, 4, 3, 2, 1, 0.25, -0.5, -1.25, -2, -2.5]
    free = np.array([math.log(variance), logits[0] + math.log(ratio * variance / (1 - capacity.C))])
    loads, points = [], []
    for logit, following in zip(logits, [*logits[1:], 0], strict=True):
        free = _root(lambda x, logit=logit: balance(logit, x)[1], free)  # type: ignore[misc]
        loads.append(balance(logit, free)[0])
        points.append(np.append(free, logit))
        trend = (
            (points[-1] - points[-2])[:2] / (logit - points[-2][2]) if len(points) > 1 else np.array([0, 1])
        )
        free = free + trend * (following - logit)
    return np.array(loads), np.array(points)


def _guesses(alpha: float, capacity: float) -> list[tuple[str, Floats]]:
    """A point near each solution with q > D. The branch folds back, so there are none or two."""
    loads, points = specialised_branch()
    logits = np.linspace(points[0, 2], points[-1, 2], 4000)
    dense = CubicSpline(-points[:, 2], np.column_stack([loads, points]))(-logits)
    fold = int(dense[:, 0].argmin())
    if alpha <= dense[fold, 0]:
        return []
    upper, lower = (part[np.abs(part[:, 0] - alpha).argmin(), 1:] for part in (dense[:fold], dense[fold:]))
    if alpha > loads[0]:  # both thermal shares fall in proportion to the distance from capacity
        upper = upper + np.array([0, 1, 1]) * math.log((capacity - loads[0]) / (capacity - alpha))
    return [("specialised", upper), ("intermediate", lower)]


def symmetric_energy(point: Floats) -> float:
    """E ln P(right) when only the common mode is frozen. The output is the sign of it plus the median."""
    (frozen, _), (common, relative) = _modes(point)
    s, ds = panels(graded_edges(-6, 6, 0, 0.1), 10)
    median = ds * 6 * density(s * math.sqrt(1.5)) * math.sqrt(1.5) * tail(3 * np.abs(s) / math.sqrt(2))
    y, dy = hermite(40)
    fields = np.add.outer(math.sqrt(frozen) * y, math.sqrt(3 * relative) * s) / math.sqrt(common)
    return float(dy @ special.logsumexp(log_tail(-fields), axis=1, b=median / median.sum()))


def specialised_energy(point: Floats, orders: tuple[int, int, int, int]) -> float:
    """E ln P(right), over one of the six orderings of the units, cut where the median changes sign."""
    (frozen_common, frozen_relative), (common, relative) = _modes(point)
    (radius, d_radius), (t, dt), (y, dy) = panels([0, 6], orders[0]), legendre(orders[1]), hermite(orders[2])
    d_radius = d_radius * radius * density(radius)
    radius = radius[:, None, None] * math.sqrt(2 * frozen_relative / 3)
    mean, edge = y[:, None] * math.sqrt(frozen_common / 3), math.pi / 6
    cut = edge * np.tanh(-2 * mean / radius)
    angle = np.concatenate([-edge + (cut + edge) * t, cut + (edge - cut) * t], axis=2)
    weights = (
        np.concatenate([(cut + edge) * dt, (edge - cut) * dt], axis=2) * np.outer(d_radius, dy)[..., None]
    )
    fields = np.array([(mean + radius * np.sin(angle + turn * 4 * edge)).ravel() for turn in range(3)])
    log_right = log_majority(fields / math.sqrt(relative), (common / relative - 1) / 3, orders[3])
    return float(weights.ravel() @ log_right / weights.sum())


def log_majority(means: Floats, shared: float, order: int) -> Floats:
    """ln P(two of three fields are positive), when their covariance is the identity plus `shared`."""
    pairs = _log_orthant(np.hstack([means[:2], means[1:], means[::2]]), shared, order).reshape(3, -1)
    top = pairs.max(axis=0)
    return np.asarray(
        top + np.log(np.exp(pairs - top).sum(axis=0) - 2 * np.exp(_log_orthant(means, shared, order) - top))
    )


def _log_orthant(means: Floats, shared: float, order: int) -> Floats:
    """ln ∫ Dz Π Φ(mean + √shared·z), along the steepest descent through the saddle.

    For negative `shared` the root is imaginary, as in Eq. 30, and this path keeps the integrand from
    oscillating. So the result is accurate even where the probability underflows.
    """
    saddle = np.zeros(means.shape[1])
    for _ in range(8):
        x = means + shared * saddle
        pull = hazard(-x)
        curvature = 1 + shared * np.clip(pull * (x + pull), 0, 1).sum(axis=0)
        saddle = saddle + (pull.sum(axis=0) - saddle) / curvature
    nodes, weights = hermite(order)
    if shared < 0:  # the two halves of the path are complex conjugates
        nodes, weights = nodes[order // 2 :], 2 * weights[order // 2 :]
    z = nodes[:, None] / np.sqrt(curvature)
    moved = np.emath.sqrt(shared) * z
    centre = special.log_ndtr(means + shared * saddle).sum(axis=0)
    exponent = special.log_ndtr((means + shared * saddle)[:, None] + moved).sum(axis=0) - centre
    integral = weights @ np.exp(exponent - saddle * moved + (nodes[:, None] ** 2 - z**2) / 2).real
    return np.asarray(centre - shared * saddle**2 / 2 + np.log(integral / np.sqrt(curvature)))
