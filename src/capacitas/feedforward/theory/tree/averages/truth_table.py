"""g(q₀, c) for any output function, on a product grid with one axis for each hidden unit."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.numerics.gaussian import tail
from capacitas.numerics.point_sets import frozen_nodes


def table_average(
    goal: Goal, order: int, cells: int, guess: Floats, c_guess: Floats
) -> Callable[[Floats, Floats], float]:
    """Sum over a grid in x = √c·(h − offset), on which the weight of a repair does not depend on c.

    Ridges of that weight leave an error in 1/cells², which two or three grids extrapolate away.
    """
    counts = np.array([cells, cells * 2 // 3, cells // 2] if cells >= 12 else [cells, cells // 2])
    shares = np.linalg.solve(np.vander(1.0 / counts**2, increasing=True).T, np.eye(len(counts))[0])
    pull = float(np.max(np.sqrt(c_guess * guess) / (1 + c_guess * (1 - guess))))
    outer = [[frozen_nodes(order, demand.offset, q0) for q0 in guess] for demand in goal.distinct]

    def on_grid(
        demand: Demand, outers: list[tuple[Floats, Floats]], count: int, q0: Floats, c: Floats
    ) -> float:
        # The cells widen like Gaussian quantiles, and reach the repairs that the worst patterns need.
        farthest = 1 + max(0.0, demand.offset)
        scale = min(2.7 * math.hypot(1, pull * farthest), math.sqrt(c_guess.max()) * (1 + farthest))
        x = scale * special.ndtri(np.arange(4 * count + 1) / (4 * count))
        edges, middles = x[::2], x[1::2]
        masses = []
        for (z, _), q, stiffness in zip(outers, q0, c, strict=True):
            bounds = (edges / math.sqrt(stiffness) + demand.offset - math.sqrt(q) * z[:, None]) / math.sqrt(
                1 - q
            )
            masses.append(np.where(bounds[:, 1:] > 0, -np.diff(tail(bounds)), np.diff(tail(-bounds))))
        factors = np.exp(-(np.array([middles.clip(min=0), middles.clip(max=0)]) ** 2) / 2)
        matrices = [masses[k] for k in goal.classes]
        inner = _best_repairs(goal.accepted(demand).astype(float), factors, matrices)
        return mean_of(np.log(np.maximum(inner, 1e-300)), [outers[k][1] for k in goal.classes])

    return lambda q0, c: sum(
        demand.share * share * on_grid(demand, outers, count, q0, c)
        for demand, outers in zip(goal.distinct, outer, strict=True)
        for share, count in zip(shares.tolist(), counts.tolist(), strict=True)
    )


def _best_repairs(accepted: Floats, factors: Floats, matrices: list[Floats]) -> Floats:
    """The grid of max Π factors over accepted sets, contracted with one matrix for each unit.

    A grid too large for the cache is taken one slice of the first unit at a time.
    """
    if factors.shape[1] ** accepted.ndim <= 2**17:
        return contract(_best_products(accepted, factors), matrices)
    slices = [
        _best_repairs(np.maximum(off * accepted[0], on * accepted[1]), factors, matrices[1:])
        for off, on in factors.T
    ]
    return np.tensordot(matrices[0], slices, 1)


def _best_products(table: Floats, factors: Floats) -> Floats:
    """max over τ of table(τ) Π_l factors[τ_l, i_l], for every grid point i."""
    shape, off, on = (factors.shape[1],) * table.ndim, factors[0][:, None], factors[1][:, None]
    for done in range(table.ndim):
        pairs = table.reshape(-1, 2, 1, factors.shape[1] ** done)
        table = pairs[:, 0] * off
        np.maximum(table, pairs[:, 1] * on, out=table)
    return table.reshape(shape)


def contract(grid: Floats, matrices: Sequence[Floats]) -> Floats:
    """Apply one matrix along each axis."""
    for matrix in matrices:
        grid = grid.reshape(matrix.shape[1], -1).T @ matrix.T
    return grid.reshape([len(matrix) for matrix in matrices])


def mean_of(grid: Floats, weights: Sequence[Floats]) -> float:
    """The weighted sum over every axis."""
    return float(contract(grid, [vector[None] for vector in weights]).item())
