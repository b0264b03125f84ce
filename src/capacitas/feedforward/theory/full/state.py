"""The fully wired committee of three units below capacity (Engel et al. 1992, Eq. 30).

The K×K matrices of overlaps have one common mode, with variance 1 + 2C, and two relative modes, with
variance 1 − C. A share of each is frozen (q and D) and the rest is thermal. A point holds ln(1 + 2C) and the
logits of the two frozen shares. On the permutation-symmetric branch no relative part is frozen, so q = D.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline
from scipy.optimize import approx_fprime

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.theory import OrderParameters, Problem
from capacitas.feedforward.theory.coverage import require_below
from capacitas.feedforward.theory.full.capacity import full_capacity
from capacitas.feedforward.theory.goal import goal_of
from capacitas.numerics.differences import gradient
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
from capacitas.numerics.solvers import root

Energy = Callable[[Floats], float]
Residual = Callable[[Floats], Floats]

_LIGHT = 5e-3
_BELOW_THE_FOLD = 12.5  # the specialised branch begins near 13.1, and following it there takes seconds
_LOGITS = (7, 5.5, 4, 3, 2, 1, 0.25, -0.5, -1.25, -2, -2.5)


def state(problem: Problem[Any], alpha: float) -> OrderParameters:
    """Every branch at this load, the one with the lowest entropy first."""
    if (hidden := goal_of(problem).units) != 3:
        raise CapacitasError(f"Below capacity, full wiring is covered for 3 hidden units, not {hidden}.")
    capacity = full_capacity(3)
    require_below(alpha, capacity.alpha)
    states = [_symmetric_state(alpha)]
    for branch, guess in _guesses(alpha, capacity.alpha):
        found = []
        for energy in _ENERGIES[1:]:
            guess = _root(partial(_imbalance, energy, alpha), guess, partial(_imbalance, _ENERGIES[0], alpha))
            found.append(_values(energy, alpha, guess))
        states.append(OrderParameters(alpha, found[1], 2 * _gap(*found), branch=branch))
    first, *others = sorted(states, key=lambda one: one.entropy)
    return OrderParameters(alpha, first.order_parameters, first.error, None, first.branch, tuple(others))


def _symmetric_state(alpha: float) -> OrderParameters:
    def solved(load: float, order: int) -> dict[str, float]:
        energy = partial(symmetric_energy, order=order)
        guess = np.array([-math.log1p(load**2 / (12 + 1.5 * load)), math.log(load / (2 + load))])
        residual = partial(_imbalance, energy, load)
        return _values(energy, load, _root(residual, guess, residual))

    def first_order(load: float) -> dict[str, float]:
        return {
            "q": load / (2 * math.pi),
            "C": 0.0,
            "D": load / (2 * math.pi),
            "entropy": -load * math.log(2),
        }

    if alpha < _LIGHT:  # differences of the entropy fail here. The error of the first order falls as α²
        values = first_order(alpha)
        error = 2 * _gap(first_order(_LIGHT), solved(_LIGHT, 10)) * (alpha / _LIGHT) ** 2
    else:
        values = solved(alpha, 10)
        error = 2 * _gap(values, solved(alpha, 7))
    return OrderParameters(alpha, values, error, branch="permutation symmetric")


def _gap(first: dict[str, float], second: dict[str, float]) -> float:
    return max(abs(first[key] - second[key]) for key in first)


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


def _root(residual: Residual, point: Floats, cheap: Residual) -> Floats:
    """The root near `point`, from the Jacobian of a `cheap` version of the residual."""
    return root(
        residual, point, approx_fprime(point, cheap, 1e-3), "The saddle point of the fully wired committee"
    )


def _imbalance(energy: Energy, alpha: float, point: Floats) -> Floats:
    """The gradient of the entropy, on the scale of its two parts."""
    volume = gradient(_volume, point)
    return np.asarray((volume + alpha * gradient(energy, point)) / volume[-1])


def _balance(logit: float, free: Floats) -> Floats:
    """With the relative frozen share given: the load, then what is left of the other two equations."""
    point = np.append(free, logit)
    volume, slope = gradient(_volume, point), gradient(_ENERGIES[0], point)
    alpha = -volume[2] / slope[2]
    return np.append(alpha, (volume + alpha * slope)[:2] / volume[2])


@cache
def _followed(index: int) -> Floats:
    """The load and the point at one of `_LOGITS`, on the coarsest quadrature, continued from capacity."""
    logit = _LOGITS[index]
    if index == 0:
        capacity = full_capacity(3)
        variance, ratio = 1 + 2 * capacity.C, (1 - capacity.a) / (1 + 2 * capacity.a)
        guess = np.array([math.log(variance), logit + math.log(ratio * variance / (1 - capacity.C))])
    else:
        last = _followed(index - 1)
        trend = last - _followed(index - 2) if index > 1 else np.array([0, 0, 1, 1])
        guess = (last + trend * (logit - last[3]) / trend[3])[1:3]

    def residual(free: Floats) -> Floats:
        return _balance(logit, free)[1:]

    free = _root(residual, guess, residual)
    return np.array([_balance(logit, free)[0], *free, logit])


def _guesses(alpha: float, capacity: float) -> list[tuple[str, Floats]]:
    """A point near each solution with q > D. The branch folds back, so there are none or two."""
    if alpha < _BELOW_THE_FOLD:
        return []
    rows = [_followed(0), _followed(1)]
    while len(rows) < len(_LOGITS) and rows[-1][0] < max(alpha, rows[-2][0]):
        rows.append(_followed(len(rows)))
    table = np.array(rows)
    loads = table[:, 0]
    dense = CubicSpline(-table[:, 3], table)(np.linspace(-table[0, 3], -table[-1, 3], 4000))
    fold = int(dense[:, 0].argmin())
    if alpha <= dense[fold, 0]:
        return []
    upper, lower = (part[np.abs(part[:, 0] - alpha).argmin(), 1:] for part in (dense[:fold], dense[fold:]))
    if alpha > loads[0]:  # both thermal shares fall in proportion to the distance from capacity
        upper = upper + np.array([0, 1, 1]) * math.log((capacity - loads[0]) / (capacity - alpha))
    return [("specialised", upper), ("intermediate", lower)]


def symmetric_energy(point: Floats, order: int = 10) -> float:
    """E ln P(right) when only the common mode is frozen. The output is the sign of it plus the median."""
    (frozen, _), (common, relative) = _modes(point)
    s, ds = panels(graded_edges(-6, 6, 0, 0.1), order)
    median = ds * 6 * density(s * math.sqrt(1.5)) * math.sqrt(1.5) * tail(3 * np.abs(s) / math.sqrt(2))
    y, dy = hermite(4 * order)
    fields = np.add.outer(math.sqrt(frozen) * y, math.sqrt(3 * relative) * s) / math.sqrt(common)
    return float(dy @ special.logsumexp(log_tail(-fields), axis=1, b=median / median.sum()))


def specialised_energy(point: Floats, orders: tuple[int, int, int, int]) -> float:
    """E ln P(right), over one of the six orderings of the units, cut where the median changes sign.

    `orders` are the nodes in the radius, each half of the angle, the common mode and the contour.
    """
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

    For negative `shared` the root is imaginary, and this path keeps the integrand from oscillating.
    So the result is accurate even where the probability underflows.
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


_ENERGIES = [
    partial(specialised_energy, orders=orders) for orders in ((8, 3, 6, 8), (12, 6, 8, 14), (16, 8, 12, 18))
]
