"""The capacity for balls in mean field."""

from typing import Any

import numpy as np

from capacitas.core.theory import Prediction, Problem, Theory
from capacitas.manifolds.models import Balls
from capacitas.numerics.gaussian import density, panels, tail, tail_square

_REACH = 10.0  # standard deviations


def cost_and_radius(balls: Balls, order: int = 24) -> tuple[float, float]:
    """1/α, and the anchor radius √E|s̃|².

    A Gaussian field has the part u ~ N(κ, 1) along a ball's centre and the length r ~ χ_D along its axes.
    The square of its projection on the ball's cone is ((u + Rr)₊² + (Ru − r)₊²)/(1 + R²), whose mean is 1/α.
    The anchor lies on the surface, unless the field is inside the cone: then its length is r/u.
    """
    dimension, radius, margin = balls.dimension, balls.radius, balls.margin
    if not dimension or radius < 1e-100:
        return float(tail_square(-margin)), 0.0
    low, high = max(0.0, dimension**0.5 - _REACH), dimension**0.5 + _REACH
    # The integrands change within R and 1/R of r = 0, and around r = κR.
    close = np.concatenate([2.0 ** np.arange(-30, 0), radius * (margin + np.arange(-8, 9))])
    edges = np.unique(np.clip(np.append(np.linspace(low, high, 21), close), low, high))
    r, weights = panels(edges, order)
    logs = (dimension - 1) * np.log(r) - r**2 / 2
    weights = weights * np.exp(logs - logs.max())
    weights /= weights.sum()
    inside = np.minimum(r / radius, margin + 4 * _REACH)  # the u from which the field is inside the cone
    costs = tail_square(-radius * r - margin) + radius**2 * tail_square(inside - margin)
    first = np.maximum(inside, margin - _REACH)
    span = np.log(np.maximum(margin + _REACH, first) / first)
    shares, widths = panels(np.linspace(0, 1, 33), order)
    u = first[:, None] * np.exp(span[:, None] * shares)
    squares = radius**2 * tail(margin - inside) + r**2 * span * (density(u - margin) / u @ widths)
    return float(weights @ costs / (1 + radius**2)), float(weights @ squares) ** 0.5


def _obstacle(problem: Problem[Balls]) -> str | None:
    if problem.patterns.kind != "gaussian":
        return "it needs Gaussian centres and axes"
    return problem.patterns.uncovered()


def _capacity(problem: Problem[Balls]) -> Prediction:
    balls = problem.model
    (cost, radius), (coarse, _) = cost_and_radius(balls), cost_and_radius(balls, 12)
    error = max(abs(1 / cost - 1 / coarse), 1e-15 / cost)
    geometry = {"anchor_radius": radius, "anchor_dimension": float(balls.dimension if radius else 0)}
    return Prediction(1 / cost, error, "exact", geometry, replica_stable=True)


THEORIES: tuple[Theory[Any], ...] = (Theory("rs", "replica symmetric", _obstacle, _capacity),)
