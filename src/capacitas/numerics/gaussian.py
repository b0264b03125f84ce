"""The standard Gaussian: its tails without underflow or cancellation, and quadratures over one field."""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from capacitas.core.arrays import Floats

Quadrature = tuple[Floats, Floats]
"""Nodes and weights."""


def density(x: ArrayLike) -> Floats:
    """φ(x)."""
    return np.asarray(np.exp(-0.5 * np.square(x)) / math.sqrt(2 * math.pi))


def tail(x: ArrayLike) -> Floats:
    """H(x), the probability of exceeding x."""
    return np.asarray(special.ndtr(np.negative(x)))


def log_tail(x: ArrayLike) -> Floats:
    """ln H(x), accurate where H(x) underflows or rounds to 1."""
    return np.asarray(special.log_ndtr(np.negative(x)))


def hazard(x: ArrayLike) -> Floats:
    """φ(x)/H(x), which tends to x on the right and to 0 on the left."""
    return np.asarray(math.sqrt(2 / math.pi) / special.erfcx(np.divide(x, math.sqrt(2))))


def tail_square(x: ArrayLike) -> Floats:
    """∫ Dt (t − x)² over t > x."""
    x = np.asarray(x, dtype=float)
    return np.asarray(tail(x) * (1 + x * (x - hazard(x))))


@cache
def hermite(order: int) -> Quadrature:
    """The Gauss quadrature for ∫ Dz. Its weights sum to 1."""
    nodes, weights = special.roots_hermitenorm(order)
    return _read_only(nodes, weights / weights.sum())


@cache
def legendre(order: int) -> Quadrature:
    """The Gauss quadrature for ∫ dx over [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return _read_only((nodes + 1) / 2, weights / 2)


def panels(edges: ArrayLike, order: int = 16) -> Quadrature:
    """A quadrature for ∫ dx, with `order` Gauss nodes between each two of the ascending `edges`."""
    edges = np.asarray(edges, dtype=float)
    nodes, weights = legendre(order)
    widths = np.diff(edges)[:, None]
    return (edges[:-1, None] + widths * nodes).ravel(), (widths * weights).ravel()


def graded_edges(low: float, high: float, centre: float, width: float) -> Floats:
    """Edges from `low` to `high` that are `width` apart at `centre` and double from there, up to 2 apart."""
    doubling = width * 2.0 ** np.arange(max(0, math.ceil(math.log2(2 / width))))
    even = np.arange(2 * math.ceil(low / 2), high, 2.0)
    edges = np.concatenate([[low, centre, high], centre - doubling, centre + doubling, even])
    return np.unique(edges[(edges >= low) & (edges <= high)])


def graded(centre: float, width: float, order: int = 16) -> Quadrature:
    """A quadrature for ∫ Dz f(z), where f may have a kink at `centre` or change there within `width`."""
    reach = min(38.0, math.hypot(10, centre))
    nodes, weights = panels(graded_edges(-reach, reach, centre, width), order)
    return nodes, weights * density(nodes)


@lru_cache(maxsize=512)
def focused(order: int, centre: float, width: float) -> Quadrature:
    """A quadrature for ∫ Dz f(z) with few nodes, where f is smooth but bends within `width` of `centre`.

    It is the Gauss quadrature in the variable asinh((z − centre)/width), found by the Lanczos recurrence.
    """
    points, masses = graded(centre, width, max(16, order))
    variable = np.arcsinh((points - centre) / width)
    basis = np.empty((order, len(points)))
    basis[0] = np.sqrt(masses / masses.sum())
    for degree in range(1, order):
        vector = variable * basis[degree - 1]
        for _ in range(2):
            vector -= (basis[:degree] @ vector) @ basis[:degree]
        basis[degree] = vector / np.linalg.norm(vector)
    nodes, vectors = np.linalg.eigh((basis * variable) @ basis.T)
    return centre + width * np.sinh(nodes), vectors[0] ** 2


def _read_only(nodes: Floats, weights: Floats) -> Quadrature:
    nodes.flags.writeable = weights.flags.writeable = False
    return nodes, weights
