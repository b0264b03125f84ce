"""Sums over a product grid with one axis for each hidden unit."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.numerics.gaussian import Quadrature, focused

_focused = lru_cache(maxsize=512)(focused)


def frozen_rule(order: int, offset: float, q: float) -> Quadrature:
    """A rule for the frozen part √q·z of a field, focused on where the unit changes its vote."""
    q = min(max(q, 0.05), 1 - 1e-6)
    centre = float(np.clip(offset / math.sqrt(q), -6, 6))
    # Ridges between units matter too, and most of all where the vote is usually wrong.
    width = math.hypot(2 * math.sqrt((1 - q) / q), 0.5 * (q > 0.9), max(0, centre))
    return _focused(order, round(centre, 1), 2 ** (round(4 * math.log2(width)) / 4))


def expand(table: Floats, factors: Floats, times: np.ufunc, plus: np.ufunc) -> Floats:
    """Σ_τ table(τ) Π_l factors[τ_l, i_l] for every grid point i, with the given product and sum."""
    shape, off, on = (factors.shape[1],) * table.ndim, factors[0][:, None], factors[1][:, None]
    for done in range(table.ndim):
        pairs = table.reshape(-1, 2, 1, factors.shape[1] ** done)
        table = times(pairs[:, 0], off)
        plus(table, times(pairs[:, 1], on), out=table)
    return table.reshape(shape)


def contract(grid: Floats, matrices: Sequence[Floats]) -> Floats:
    """Apply one matrix along each axis."""
    for matrix in matrices:
        grid = grid.reshape(matrix.shape[1], -1).T @ matrix.T
    return grid.reshape([len(matrix) for matrix in matrices])


def mean_of(grid: Floats, weights: Sequence[Floats]) -> float:
    """The weighted sum over every axis."""
    return float(contract(grid, [vector[None] for vector in weights]).item())
