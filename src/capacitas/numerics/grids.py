"""Functions of several fields on a product grid, and the matrix products that average them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from capacitas.core.arrays import Array, Floats, slabs


def contract(grid: Floats, matrices: Sequence[Floats]) -> Floats:
    """Apply one matrix along each axis."""
    for matrix in matrices:
        grid = grid.reshape(matrix.shape[1], -1).T @ matrix.T
    return grid.reshape([len(matrix) for matrix in matrices])


def mean_of(grid: Floats, weights: Sequence[Floats]) -> float:
    """The weighted sum over every axis."""
    return float(contract(grid, [vector[None] for vector in weights]).item())


class Multisets(NamedTuple):
    """The multisets of one size, by their largest node. Each is its `parent` with that `node` added.

    ``joined[m, n]`` is the place here of the smaller multiset m with any node n added. `orderings` counts
    the points of the whole grid that a multiset stands for.
    """

    parent: Array
    node: Array
    joined: Array
    orderings: Array


@lru_cache(maxsize=64)
def multisets_of(nodes: int, size: int) -> Multisets:
    if size == 0:
        return Multisets(np.zeros(1, int), np.full(1, -1), np.zeros((1, nodes), int), np.ones(1))
    smaller, every = multisets_of(nodes, size - 1), np.arange(nodes)
    counts = np.array([math.comb(node + size - 1, size - 1) for node in range(nodes)])
    starts, node = np.cumsum(counts) - counts, np.repeat(every, counts)
    joined = np.where(
        every >= smaller.node[:, None],
        starts + np.arange(len(smaller.node))[:, None],
        starts[smaller.node, None] + smaller.joined[smaller.parent],
    )
    orderings = np.bincount(joined.ravel(), np.repeat(smaller.orderings, nodes))
    return Multisets(np.arange(len(node)) - starts[node], node, joined, orderings)


@lru_cache(maxsize=8)
def halves(nodes: int, size: int, low: int) -> tuple[Array, Array]:
    """For each multiset, the places of its `low` smallest nodes and of the rest."""
    whole = multisets_of(nodes, size)
    if size == low:
        return np.arange(len(whole.node)), np.zeros(len(whole.node), int)
    head, rest = halves(nodes, size - 1, low)
    return head[whole.parent], multisets_of(nodes, size - low).joined[rest[whole.parent], whole.node]


def contract_symmetric(values: Floats, matrix: Floats, axes: int) -> Floats:
    """`contract` with one matrix, for a function that is symmetric in its axes and held once a multiset."""
    new, old = matrix.shape
    table = values[None]  # a row for each multiset of new nodes, and a column for each of old ones
    for done in range(1, axes + 1):
        joined, grown = multisets_of(old, axes + 1 - done).joined, multisets_of(new, done)
        result = np.empty((len(grown.node), len(joined)))
        for block in slabs(len(joined), len(table) * old, 2**17, least=16):
            picked = table.take(joined[block], axis=1)
            moved = (matrix @ picked.reshape(-1, old).T).reshape(new, len(table), -1)
            result[:, block] = moved[grown.node, grown.parent]
        table = result
    return table.ravel()
