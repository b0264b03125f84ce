"""From patterns to the couplings of a Hopfield model: rule, then synapse, dilution, noise and thresholds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from capacitas.attractor.couplings import Couplings, Hebbian, Matrix
from capacitas.attractor.rules import RULES
from capacitas.attractor.synapses import Linear, Synapse
from capacitas.core.arrays import Array, Floats
from capacitas.core.errors import CapacitasError
from capacitas.numerics.bits import Bits, exact_int, slabs

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield


def connect(model: Hopfield, patterns: Bits, seed: int) -> Couplings:
    """The couplings of `model`. Which of them are cut, and their noise, depend only on `seed` and N."""
    rule = RULES[model.rule]
    couplings = rule.couplings(patterns)
    gain = couplings.gain
    if not isinstance(model.synapse, Linear):
        couplings = _through_synapse(couplings, model.synapse, len(patterns))
        gain *= model.synapse.gain
    if model.connectivity < 1:
        couplings = _diluted(couplings, model.connectivity, model.symmetric, np.random.default_rng([seed, 0]))
    if model.noise:
        couplings = _noisy(couplings, model.noise, np.random.default_rng([seed, 1]))
    couplings.gain = gain
    if rule.thresholds:
        couplings.thresholds += rule.thresholds(couplings, patterns)
    couplings.thresholds += model.threshold
    return couplings


def _through_synapse(sums: Couplings, synapse: Synapse, count: int) -> Matrix:
    """W = (√p/N) f(x), where x is the Hebbian sum divided by √p."""
    size, root = sums.size, math.sqrt(count)
    if isinstance(sums, Hebbian):
        # A sum of p signs takes only p + 1 values, so f is a table.
        whole_sums = sums.matrix(exact_int(count))
        values = _finite(synapse, np.arange(-count, count + 1, 2) / root)
        largest = np.abs(values).max()
        whole = largest < 2**15 and np.array_equal(values, np.rint(values))
        table = np.zeros(2 * count + 1, np.int16 if whole else np.float32)
        table[::2] = values
        matrix = np.empty_like(whole_sums, table.dtype)
        for rows in slabs(size, size, 2**16):
            table.take(np.add(whole_sums[rows], count, dtype=np.intp), out=matrix[rows], mode="clip")
    else:
        matrix = sums.matrix(np.float32)
        for rows in slabs(size, size):
            matrix[rows] = _finite(synapse, matrix[rows] / root)
    np.fill_diagonal(matrix, 0)
    return Matrix(matrix, root / size, symmetric=True)


def _finite(synapse: Synapse, sums: Array) -> Floats:
    with np.errstate(all="ignore"):
        values = synapse(sums)
    wrong = ~(np.abs(values) < 1e30)
    if wrong.any():
        raise CapacitasError(
            f"The synapse gives {values[wrong][0]:g} at x = {sums[wrong][0]:.4g}. "
            "It must be finite for every Hebbian sum, and these reach ±√p."
        )
    return values


def _diluted(couplings: Couplings, connectivity: float, symmetric: bool, rng: np.random.Generator) -> Matrix:
    if isinstance(couplings, Matrix):
        matrix = couplings.outgoing
    else:
        matrix = couplings.matrix(exact_int(couplings.rank) if isinstance(couplings, Hebbian) else np.float32)

    def survivors(shape: tuple[int, ...]) -> Array:
        return rng.random(shape, dtype=np.float32) < connectivity

    if symmetric:
        _combine_symmetrically(matrix, np.multiply, survivors)
    else:
        for rows in slabs(len(matrix), len(matrix)):
            matrix[rows] *= survivors(matrix[rows].shape)
    return Matrix(matrix, couplings.unit / connectivity, symmetric and couplings.symmetric)


def _noisy(couplings: Couplings, noise: float, rng: np.random.Generator) -> Matrix:
    matrix = couplings.matrix(np.float32)
    deviation = noise / math.sqrt(couplings.size) / couplings.unit
    _combine_symmetrically(matrix, np.add, lambda shape: deviation * rng.standard_normal(shape, np.float32))
    np.fill_diagonal(matrix, 0)
    return Matrix(matrix, couplings.unit, couplings.symmetric)


def _combine_symmetrically(
    matrix: Array, combine: np.ufunc, draw: Callable[[tuple[int, ...]], Array]
) -> None:
    """Combine `matrix` in place with a random symmetric one, drawn a tile at a time."""
    runs = list(slabs(len(matrix), 1, 256))
    for k, rows in enumerate(runs):
        for columns in runs[k:]:
            upper, lower = matrix[rows, columns], matrix[columns, rows]
            tile = draw(upper.shape)
            if rows == columns:
                tile = np.where(np.tri(len(tile), dtype=bool), tile, tile.T)
            else:
                combine(lower, tile.T, out=lower)
            combine(upper, tile, out=upper)
