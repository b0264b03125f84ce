"""ln E_t exp(−Σ c_l δ_l²/2), for the cheapest repair δ of the fields y + √gap·t, at every point y of a grid.

This is the innermost average at any number of steps, and the only one that meets the kinks of the cost.
Fields are measured from the offset that they must exceed.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.feedforward.theory.tree.averages.equal_votes import factors, join, polynomials
from capacitas.numerics.gaussian import density, legendre, log_tail, tail
from capacitas.numerics.grids import contract, halves, multisets_of

LastStep = Callable[[Sequence[Floats] | Floats, Floats, Floats], Floats]
"""A function of the nodes, the gap and the c of each class of units."""


def one_unit(fields: Floats, gap: float, c: float) -> Floats:
    mean, stiffness = fields / math.sqrt(gap), 1 + c * gap
    repaired = log_tail(mean / math.sqrt(stiffness)) - mean**2 * (1 - 1 / stiffness) / 2
    return np.asarray(np.logaddexp(log_tail(-mean), repaired - math.log(stiffness) / 2))


def quorum(units: int, needed: int, nodes: int, top: float, steps: int) -> LastStep:
    """The integral of `equal_votes` up to u = `top`, for each multiset of `nodes` fields."""
    low = units // 2
    sets = [multisets_of(nodes, size) for size in range(units - low + 1)]
    head, rest = halves(nodes, units, low)

    def logs(fields: Sequence[Floats] | Floats, gap: Floats, c: Floats) -> Floats:
        built = list(polynomials(sets, needed, *factors(-fields[0], gap[0], c[0], top, steps)))
        rows, columns = join(needed, built[low], built[-1])
        return _log((columns @ rows.T)[rest, head])

    return logs


def parity(units: int, nodes: int, top: float, steps: int) -> LastStep:
    """A wrong pattern flips the unit nearest zero, so the integral is over that unit's distance u."""
    u, du = (top * part for part in legendre(steps))

    def combined(first: Floats, second: Floats) -> Floats:
        """The chances of an even and an odd number of negative fields, from those of two groups."""
        return np.asarray(first[0] * second + first[1] * second[::-1])

    def logs(fields: Sequence[Floats] | Floats, gap: Floats, c: Floats) -> Floats:
        # Axis 0 is the sign of a field. The first column is at u = 0, where nothing is flipped.
        spread = math.sqrt(gap[0])
        scores = (np.r_[0, u] - np.array([fields[0], -fields[0]])[..., None]) / spread
        beyond, flipped = tail(scores), density(scores) * np.r_[0, du * np.exp(-c[0] * u**2 / 2)] / spread
        plain, repaired = beyond, flipped
        for size in range(2, units):
            parent, node = multisets_of(nodes, size)[:2]
            fewer, added = plain[:, parent], beyond[:, node]
            repaired = combined(repaired[:, parent], added) + combined(fewer, flipped[:, node])
            plain = combined(fewer, added)
        # The last unit joins by one matrix product: all is even as it stands, or odd and repaired.
        rows = np.hstack([*plain[..., :1], *repaired, *plain])
        columns = np.hstack([*beyond[..., :1], *beyond[::-1], *flipped[::-1]])
        parent, node = multisets_of(nodes, units)[:2]
        return _log((rows @ columns.T)[parent, node])

    return logs


def table(goal: Goal, demand: Demand, scale: float, cells: int) -> LastStep:
    """Sum over a grid in x = √c·y, on which the weight of a repair does not depend on c.

    The cells widen like the quantiles of a Gaussian of width `scale`. Ridges of the weight leave an error in
    1/cells², which two or three grids extrapolate away.
    """
    counts = np.array([cells, cells * 2 // 3, cells // 2] if cells >= 12 else [cells, cells // 2])
    shares = np.linalg.solve(np.vander(1.0 / counts**2, increasing=True).T, np.eye(len(counts))[0])
    accepted = goal.accepted(demand).astype(float)

    def on_grid(count: int) -> LastStep:
        x = scale * special.ndtri(np.arange(4 * count + 1) / (4 * count))
        edges, middles = x[::2], x[1::2]
        weights = np.exp(-(np.array([middles.clip(min=0), middles.clip(max=0)]) ** 2) / 2)
        kept = _best_products(accepted, weights) if len(middles) ** goal.units <= 2**20 else None

        def logs(fields: Sequence[Floats] | Floats, gap: Floats, c: Floats) -> Floats:
            masses = []
            for y, variance, stiffness in zip(fields, gap, c, strict=True):
                bounds = (edges / math.sqrt(stiffness) - y[:, None]) / math.sqrt(variance)
                masses.append(np.where(bounds[:, 1:] > 0, -np.diff(tail(bounds)), np.diff(tail(-bounds))))
            matrices = [masses[k] for k in goal.classes]
            return _log(
                _best_repairs(accepted, weights, matrices) if kept is None else contract(kept, matrices)
            )

        return logs

    parts = [on_grid(count) for count in counts.tolist()]
    return lambda *point: np.asarray(
        sum(share * part(*point) for share, part in zip(shares, parts, strict=True))
    )


def _log(values: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(values, 1e-300)))


def _best_repairs(accepted: Floats, weights: Floats, matrices: list[Floats]) -> Floats:
    """The grid of max Π weights over accepted sets, contracted with one matrix for each unit.

    A grid too large for the cache is taken one slice of the first unit at a time.
    """
    if weights.shape[1] ** accepted.ndim <= 2**17:
        return contract(_best_products(accepted, weights), matrices)
    slices = [
        _best_repairs(np.maximum(off * accepted[0], on * accepted[1]), weights, matrices[1:])
        for off, on in weights.T
    ]
    return np.tensordot(matrices[0], slices, 1)


def _best_products(accepted: Floats, weights: Floats) -> Floats:
    """max over τ of accepted(τ) Π_l weights[τ_l, i_l], for every grid point i."""
    shape, off, on = (weights.shape[1],) * accepted.ndim, weights[0][:, None], weights[1][:, None]
    for done in range(accepted.ndim):
        pairs = accepted.reshape(-1, 2, 1, weights.shape[1] ** done)
        accepted = pairs[:, 0] * off
        np.maximum(accepted, pairs[:, 1] * on, out=accepted)
    return accepted.reshape(shape)
