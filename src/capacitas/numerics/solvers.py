"""Roots and minima through SciPy. Each raises if it fails, with a message that names `what` was sought."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import optimize

from capacitas.core.arrays import Floats
from capacitas.core.errors import ConvergenceError

Sloped = Callable[[Floats], tuple[float, Floats]]
"""A function that returns its value and its gradient."""


def rising_root(
    rising: Callable[[float], float], start: float, limits: tuple[float, float], tolerance: float, what: str
) -> float:
    """Where a rising function passes zero, bracketed outward from `start`."""
    rising = cache(rising)
    near, step = start, 0.5 if rising(start) < 0 else -0.5
    while rising(far := min(near + step, limits[1])) * rising(near) > 0:
        if not limits[0] < far < limits[1]:
            raise ConvergenceError(f"{what} lies too near the end of its range to resolve.")
        near, step = far, 2 * step
    return float(optimize.brentq(rising, min(near, far), max(near, far), xtol=tolerance))


def scalar_minimum(
    function: Callable[[float], float], bounds: tuple[float, float], tolerance: float, what: str
) -> tuple[float, float]:
    """The place of a minimum within `bounds`, and the value there."""
    found = optimize.minimize_scalar(function, bounds=bounds, options={"xatol": tolerance})
    if not found.success:
        raise ConvergenceError(f"{what} was not found: {found.message}")
    return float(found.x), float(found.fun)


def newton_step(slopes: Floats, curvature: Floats, flattest: float) -> Floats:
    """Newton's step downhill. Curvatures count by their size, and as no less than `flattest`."""
    values, axes = np.linalg.eigh(curvature)
    return np.asarray(-axes @ (axes.T @ slopes / np.maximum(np.abs(values), flattest)))


def refitted_minimum(
    fit: Callable[[Floats], Sloped], point: Floats, tolerance: float, what: str
) -> tuple[Floats, float]:
    """A minimum, and what a further search might gain, for a function that must be fitted near its point.

    Curvatures here differ by many powers of ten, which SciPy's methods take hundreds of steps to learn. So
    BFGS starts from the true curvature, and returns to it after a failed step, a long way, and at the end.
    """
    fitted_at = curved_at = np.full_like(point, np.inf)
    for _ in range(150):
        if np.abs(point - fitted_at).max() > 0.25:
            function, fitted_at = fit(point), point
            value, slopes = function(point)
        if np.abs(point - curved_at).max() > 1.5:
            moved = np.array([function(point + move)[1] for move in 1e-4 * np.eye(len(point))]) - slopes
            values, axes = np.linalg.eigh((moved + moved.T) / 2e-4)
            curvature, curved_at = axes * np.maximum(np.abs(values), 5 * tolerance) @ axes.T, point
        step = newton_step(slopes, curvature, 5 * tolerance)
        if (expected := -float(slopes @ step) / 2) < tolerance:
            if np.abs(point - curved_at).max() < 0.3:
                return point, expected
            curved_at = np.full_like(point, np.inf)
            continue
        step /= max(1, np.abs(step).max() / 0.5)
        for _ in range(4):
            lower, there = function(point + step)
            if lower < value:
                break
            step /= 3
        else:
            if curved_at is point:
                return point, expected
            curved_at = np.full_like(point, np.inf)
            continue
        change, pushed = there - slopes, curvature @ step
        if change @ step > 0:
            curvature += np.outer(change, change) / (change @ step) - np.outer(pushed, pushed) / (
                pushed @ step
            )
        point, value, slopes = point + step, lower, there
    raise ConvergenceError(f"{what} was not found.")


def root(residual: Callable[[Floats], Floats], guess: Floats, jacobian: Floats, what: str) -> Floats:
    """A root near `guess` to about 1e-5, by Broyden's method from a rough `jacobian` there."""
    scaled = cache(lambda *point: np.linalg.solve(jacobian, residual(np.array(point))))
    options = {"fatol": 1e-5, "maxiter": 30, "line_search": None, "jac_options": {"alpha": -1.0}}
    found = optimize.root(lambda point: scaled(*point), guess, method="broyden1", options=options)
    if not found.success:
        raise ConvergenceError(f"{what} was not found. Try a nearby load.")
    return np.asarray(found.x - found.fun)
