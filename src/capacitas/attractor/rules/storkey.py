"""The incremental rule of Storkey (1997)."""

from typing import ClassVar

import numpy as np

from capacitas.attractor.networks.couplings import Couplings, Matrix
from capacitas.attractor.rules import Rule
from capacitas.core.arrays import slabs
from capacitas.core.errors import ConvergenceError
from capacitas.numerics.bits import Bits

_BLOCK = 48


class Storkey(Rule):
    """For each pattern in turn, W_ij += (ξ_i ξ_j − ξ_i h_ji − h_ij ξ_j)/N, with h_ij = Σ_{k≠i,j} W_ik ξ_k.

    Off the diagonal that is W ← (1 + 2/N) W + (ξgᵀ + gξᵀ)/N with g = ξ/2 − Wξ, so a block of patterns
    reaches the matrix in one product.
    """

    typical_load: ClassVar[float] = 0.4

    def couplings(self, patterns: Bits) -> Couplings:
        size = patterns.size
        growth = 1 + 2 / size
        weights = np.zeros((size, size))
        for block in slabs(len(patterns), 1, min(_BLOCK, size)):
            signs = patterns[block].signs(np.float64)
            fields, gram = signs @ weights, signs @ signs.T
            partners, diagonal = np.empty_like(signs), np.zeros(size)
            with np.errstate(over="ignore", invalid="ignore"):
                for k, pattern in enumerate(signs):
                    recent = (partners[:k] @ pattern) @ signs[:k] + gram[k, :k] @ partners[:k]
                    field = growth**k * (fields[k] + recent - diagonal * pattern)
                    partners[k] = (pattern / 2 - field) / (size * growth ** (k + 1))
                    diagonal += 2 * pattern * partners[k]
                weights += np.vstack([signs, partners]).T @ np.vstack([partners, signs])
                weights *= growth ** len(signs)
            np.fill_diagonal(weights, 0)
        if not max(weights.max(), -weights.min()) < 1e30:
            raise ConvergenceError("The Storkey rule diverged on these patterns. Store fewer of them.")
        single = weights.astype(np.float32)
        # The two halves can round differently, and only exact symmetry keeps the energy from rising.
        couplings = Matrix(np.minimum(single, single.T), 1.0, symmetric=True)
        couplings.gain = couplings.mean_field(patterns)
        return couplings
