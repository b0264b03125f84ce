"""Weighted points for the average over the frozen fields of all hidden units."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from capacitas.core.arrays import Array, Floats
from capacitas.feedforward.theory.rule import Rule
from capacitas.feedforward.theory.tensor import frozen_rule
from capacitas.numerics.gaussian import Quadrature, density, graded, legendre

_MOST_POINTS = 100_000


@dataclass(frozen=True)
class Cloud:
    """Point j puts unit l at ``nodes[l][index[l, j]]``, so functions of one field are computed once."""

    nodes: Sequence[Floats]
    index: Array
    weights: Floats


def multisets(rule: Quadrature, units: int) -> Cloud:
    """The product rule, for an integrand that is symmetric in the units."""
    nodes, weights = rule
    index, orderings = _multisets(len(nodes), units)
    masses = orderings * weights[index].prod(axis=0)
    keep = masses > 1e-16
    return Cloud([nodes] * units, index[:, keep], masses[keep])


@lru_cache(maxsize=32)
def _multisets(order: int, units: int) -> tuple[Array, Floats]:
    flat = itertools.chain.from_iterable(itertools.combinations_with_replacement(range(order), units))
    index = np.fromiter(flat, np.intp).reshape(-1, units).T.copy()
    run, orderings = np.ones(index.shape[1]), np.full(index.shape[1], float(math.factorial(units)))
    for unit in range(1, units):
        run = np.where(index[unit] == index[unit - 1], run + 1, 1)
        orderings /= run
    return index, orderings


def gaps(units: int, order: int, offset: float, q: float) -> Cloud:
    """A rule for a symmetric integrand whose ridges are sharp.

    They lie where a field crosses the threshold, or two are equally far from it. So the coordinates are
    the gaps between the sorted distances, and every ridge is at the end of an axis.
    """
    centre, width = offset / math.sqrt(q), max(0.03, 3 * (1 - q) ** 0.75)
    t, dt = legendre(order)
    axes, steps = [], []
    for outer in range(units, 0, -1):
        top = math.asinh((6.5 / math.sqrt(outer) + abs(centre)) / width)
        axes.append(width * np.sinh(top * t))
        steps.append(width * top * np.cosh(top * t) * dt)
    distances = np.reshape(np.meshgrid(*axes), (units, -1)).cumsum(axis=0)
    volumes = math.factorial(units) * np.reshape(np.meshgrid(*steps), (units, -1)).prod(axis=0)
    near = volumes * density(np.maximum(distances - abs(centre), 0)).prod(axis=0) > 1e-16
    distances, volumes = distances[:, near], volumes[near]
    nodes = centre + np.hstack([-distances, distances])
    sides = np.indices((2,) * units).reshape(units, -1, 1) * len(volumes)
    index = (sides + np.arange(len(volumes))).reshape(units, -1)
    masses = np.tile(volumes, 2**units) * np.take_along_axis(density(nodes), index, axis=1).prod(axis=0)
    keep = masses > 1e-16
    return Cloud(list(nodes), index[:, keep], masses[keep])


def _has_sharp_ridges(rule: Rule, q: float) -> bool:
    """Whether to use `gaps`, whose points stay near the threshold and grow fast with the units."""
    return 1 < rule.units <= 3 and q > 0.55 and max(abs(demand.offset) for demand in rule.demands) <= 1.5


def gauss_order(rule: Rule, q: float) -> int | None:
    """The nodes on each axis that resolve the overlap q, or None if only Sobol points can."""
    if rule.units == 1:
        return 16
    if rule.form == "table" or rule.units > 9:
        return None
    if _has_sharp_ridges(rule, q):
        return (16 if q < 0.9 else 24 if q < 0.999 else 32) + 4 * any(
            demand.offset for demand in rule.demands
        )
    # Ridges sharpen as q rises, and as the typical field lies further on the wrong side.
    least = 6 + 3 * q / (1 - q) * (1 + max(0, *(demand.offset for demand in rule.demands))) ** 2
    orders = [n for n in range(8, 129, 2) if math.comb(n + rule.units - 1, rule.units) <= _MOST_POINTS]
    if orders[-1] < least:
        return None
    return next((order for order in orders if order >= 3 * least + 2), orders[-1])


def gauss_cloud(rule: Rule, order: int, offset: float, q: float) -> Cloud:
    if _has_sharp_ridges(rule, q):
        return gaps(rule.units, order, offset, q)
    if rule.units > 1:
        return multisets(frozen_rule(order, offset, q), rule.units)
    root = math.sqrt(max(q, 1e-30))
    nodes, weights = graded(float(np.clip(offset / root, -12, 12)), math.sqrt(1 - q) / root, order)
    return Cloud([nodes], np.arange(len(nodes))[None], weights)


@lru_cache(maxsize=2)
def sobol_clouds(units: int, count: int) -> list[Cloud]:
    """One cloud for each scrambling. The points come from a wider Gaussian, whose weights tame the tails."""
    from capacitas.numerics.sobol import SCRAMBLES, sobol_blocks

    widening = 1 + 3 / units**1.5 if units <= 10 else 1.0
    index, clouds = np.tile(np.arange(count), (units, 1)), []
    for scramble in range(SCRAMBLES):
        normal = special.ndtri(next(sobol_blocks(units, count, scramble)))
        weights = np.exp((1 - widening**2) * np.square(normal).sum(axis=0) / 2)
        clouds.append(Cloud(list(widening * normal), index, weights / weights.sum()))
    return clouds
