"""The one-step average g(q₀, c) when a number of equivalent units must agree, as in a committee.

Let y_l be unit l's violation. The cheapest repair moves the n least violated units, so the inner average
is conditioned on the n-th smallest violation u:

    P(right) + ∫ du Σ_l f_l(u) e^(−cu²/2) [x^(n−1)] Π_{k≠l} (x A_k(u) + B_k(u)),

with f the density of y, A = E[e^(−c y₊²/2); y < u] and B = P(y > u). It is symmetric in the units, so the
outer average runs over multisets of quadrature nodes. Each multiset is split into its low and high
nodes: the polynomials of the two halves are built once, and one matrix product joins all pairs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from capacitas.core.arrays import Array, Floats, slabs
from capacitas.feedforward.theory.goal import Demand
from capacitas.numerics.gaussian import Quadrature, density, legendre, tail
from capacitas.numerics.grids import Multisets

_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class _Level:
    """The multisets of one size: each extends its `parent` by a `node`. `mass` is Π w^n/n!."""

    parent: Array
    node: Array
    mass: Floats


class QuorumAverage:
    """g(q₀, c) for one demand, on one outer quadrature and with `steps` nodes in u."""

    def __init__(self, units: int, demand: Demand, outer: Quadrature, steps: int) -> None:
        self.units, self.demand, self.steps = units, demand, steps
        self.nodes, weights = outer
        split = len(weights) // 2
        self.halves = [
            _multisets(weights, part, units) for part in np.split(np.arange(len(weights)), [split])
        ]

    def __call__(self, q0: float, c: float) -> float:
        units, needed, offset = self.units, self.demand.needed, self.demand.offset
        stiffness = 1 + c * (1 - q0)
        top = max(0.0, offset + 5.5) / stiffness + 6 * math.sqrt((1 - q0) / stiffness)
        of_nodes = factors(offset - math.sqrt(q0) * self.nodes, 1 - q0, c, top, self.steps)
        low = list(polynomials(self.halves[0], needed, *of_nodes))
        total = 0.0
        for rest, high in enumerate(polynomials(self.halves[1], needed, *of_nodes)):
            if (size := units - rest) < len(low):
                rows, columns = join(needed, low.pop(), high)
                total += _mean_log(rows, self.halves[0][size].mass, columns, self.halves[1][rest].mass)
        return float(total) * math.factorial(units)


def factors(violations: Floats, gap: float, c: float, top: float, steps: int) -> tuple[Floats, ...]:
    """P(agrees), P(disagrees), A, B and f e^(−cu²/2) du, with one row for each mean violation."""
    mean, spread, stiffness = violations[:, None], math.sqrt(gap), 1 + c * gap
    pulled, width = mean / stiffness, spread / math.sqrt(stiffness)
    u, du = (top * part for part in legendre(steps))
    gain = np.exp(-c * mean**2 / (2 * stiffness)) / math.sqrt(stiffness)
    agrees = tail(mean / spread)
    moved = gain * (tail((pulled - u) / width) - tail(pulled / width))
    pivot = gain * density((u - pulled) / width) * du / width
    return agrees, tail(-mean / spread), agrees + moved, tail((u - mean) / spread), pivot


def join(needed: int, low: tuple[Floats, Floats], high: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Two matrices from the polynomials of two halves. The product of two rows is their inner average."""
    (counts, terms), (other_counts, other_terms) = low, high
    size, rest = counts.shape[1] - 1, other_counts.shape[1] - 1
    first, last = max(0, needed - rest), min(size, needed)
    left = terms[:, first : last + 1]
    right = other_terms[:, needed - last : needed - first + 1][:, ::-1, ::-1]
    enough = np.add.outer(np.arange(size + 1), np.arange(rest + 1)) >= needed
    return (
        np.hstack([counts @ enough, left.reshape(len(left), -1)]),
        np.hstack([other_counts, right.reshape(len(right), -1)]),
    )


def _mean_log(rows: Floats, row_mass: Floats, columns: Floats, column_mass: Floats) -> float:
    """Σ row_mass·column_mass·ln(row·column) over all pairs, a block at a time."""
    total = 0.0
    for block in slabs(len(rows), len(columns), 2**17, least=64):
        inner = rows[block] @ columns.T
        np.log(np.maximum(inner, 1e-300, out=inner), out=inner)
        total += float(row_mass[block] @ inner @ column_mass)
    return total


def _multisets(weights: Floats, part: Array, units: int) -> list[_Level]:
    """The multisets of the nodes in `part`, by size, without those too unlikely to matter."""
    still_open = 1 - np.cumsum(weights[part]) + weights[part]
    levels = [_Level(np.zeros(1, int), np.zeros(1, int), np.ones(1))]
    last, run = np.zeros(1, int), np.zeros(1, int)
    for size in range(1, units + 1):
        parent, place = np.nonzero(last[:, None] <= np.arange(len(part)))
        run = np.where(place == last[parent], run[parent] + 1, 1)
        mass = levels[-1].mass[parent] * weights[part[place]] / run
        keep = math.perm(units, size) * 1.0 * mass * still_open[place] ** (units - size) > _NEGLIGIBLE
        if not keep.any():
            break
        last, run = place[keep], run[keep]
        levels.append(_Level(parent[keep], part[last], mass[keep]))
    return levels


def polynomials(
    levels: Sequence[_Level | Multisets], needed: int, *of_nodes: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """By size, for each multiset, the law of the number that agree, and the product up to degree `needed`.

    The product has the axes multiset, degree, pivot (without, with) and u.
    """
    agrees, disagrees, below, above, pivot = of_nodes
    counts, terms = np.ones((1, 1)), np.zeros((1, 1, 2, below.shape[1]))
    terms[:, :, 0] = 1
    yield counts, terms
    for size, level in enumerate(levels[1:], 1):
        old_counts, old, node = counts[level.parent], terms[level.parent], level.node
        counts = np.zeros((len(node), size + 1))
        counts[:, :-1] = old_counts * disagrees[node]
        counts[:, 1:] += old_counts * agrees[node]
        degree = min(size, needed)
        terms = np.zeros((len(node), degree + 1, *old.shape[2:]))
        np.multiply(old, above[node, None, None], out=terms[:, : old.shape[1]])
        terms[:, 1:] += old[:, :degree] * below[node, None, None]
        terms[:, 1:, 1] += old[:, :degree, 0] * pivot[node, None]
        yield counts, terms
