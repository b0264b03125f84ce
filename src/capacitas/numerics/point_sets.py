"""Averages over several Gaussian fields, each √q·z from a threshold: every way gives a `PointSet`.

| Points | For |
|---|---|
| `line` | one field |
| `multisets` | a few fields that enter alike and smoothly |
| `gaps` | two or three that enter alike, with sharp ridges |
| `quasi_random` | any number; the scatter of its sets gives the error |
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from capacitas.core.arrays import Array, Floats
from capacitas.numerics.gaussian import Quadrature, density, focused, graded, legendre
from capacitas.numerics.grids import multisets_of


@dataclass(frozen=True)
class PointSet:
    """Point j puts unit l at ``nodes[l][index[l, j]]``, so functions of one field are computed once."""

    nodes: Sequence[Floats]
    index: Array
    weights: Floats


def frozen_nodes(order: int, offset: float, q: float) -> Quadrature:
    """A quadrature for the frozen part √q·z of a field, focused on where the unit changes its vote."""
    q = min(max(q, 0.05), 1 - 1e-6)
    centre = float(np.clip(offset / math.sqrt(q), -6, 6))
    # Ridges between units matter too, and most of all where the vote is usually wrong.
    width = math.hypot(2 * math.sqrt((1 - q) / q), 0.5 * (q > 0.9), max(0, centre))
    return focused(order, round(centre, 1), 2 ** (round(4 * math.log2(width)) / 4))


def line(order: int, offset: float, q: float) -> PointSet:
    """Points that close in on where one field crosses its threshold."""
    root = math.sqrt(max(q, 1e-30))
    nodes, weights = graded(float(np.clip(offset / root, -12, 12)), math.sqrt(1 - q) / root, order)
    return PointSet([nodes], np.arange(len(nodes))[None], weights)


def multisets(quadrature: Quadrature, units: int) -> PointSet:
    """The product quadrature, for an integrand that is symmetric in the units."""
    nodes, weights = quadrature
    members, places = [], np.arange(math.comb(len(nodes) + units - 1, units))
    for size in range(units, 0, -1):
        sets = multisets_of(len(nodes), size)
        members.append(sets.node[places])
        places = sets.parent[places]
    index = np.array(members[::-1])
    masses = multisets_of(len(nodes), units).orderings * weights[index].prod(axis=0)
    keep = masses > 1e-16
    return PointSet([nodes] * units, index[:, keep], masses[keep])


def gaps(units: int, order: int, offset: float, q: float) -> PointSet:
    """A quadrature for a symmetric integrand whose ridges are sharp.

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
    return PointSet(list(nodes), index[:, keep], masses[keep])


@lru_cache(maxsize=2)
def quasi_random(units: int, count: int) -> list[PointSet]:
    """One set for each scrambling. The points come from a wider Gaussian, whose weights tame the tails."""
    from capacitas.numerics.sobol import SCRAMBLES, sobol_blocks

    widening = 1 + 3 / units**1.5 if units <= 10 else 1.0
    index, point_sets = np.tile(np.arange(count), (units, 1)), []
    for scramble in range(SCRAMBLES):
        normal = special.ndtri(next(sobol_blocks(units, count, scramble)))
        weights = np.exp((1 - widening**2) * np.square(normal).sum(axis=0) / 2)
        point_sets.append(PointSet(list(widening * normal), index, weights / weights.sum()))
    return point_sets
