"""The projection rule, for correlated patterns."""

from typing import ClassVar

import numpy as np

from capacitas.attractor.networks.couplings import Couplings, Factored
from capacitas.attractor.rules import Rule
from capacitas.core.arrays import Floats
from capacitas.numerics.bits import Bits


class PseudoInverse(Rule):
    """The projector on the span of the patterns, less its diagonal, kept as an orthonormal basis."""

    typical_load: ClassVar[float] = 0.5

    def couplings(self, patterns: Bits) -> Couplings:
        basis = _basis(patterns)
        rank = basis.shape[1]
        if rank == patterns.size:
            # The projector is the identity, and only rounding would be left off its diagonal.
            basis = np.zeros((patterns.size, 1))
        couplings = Factored(basis, basis)
        couplings.gain = 1 - rank / patterns.size
        if rank == patterns.size:
            couplings.note = (
                f"The patterns span all {rank:,} dimensions, so the couplings are 0 and nothing is stored. "
                "The pseudo-inverse rule needs fewer patterns than neurons."
            )
        return couplings

    def bytes_needed(self, size: int, count: int) -> float:
        return size * count + 32 * size * min(size, count)


def _basis(patterns: Bits) -> Floats:
    """Orthonormal columns that span the patterns, which may be linearly dependent."""
    from scipy.linalg import blas, lapack

    if len(patterns) > patterns.size:
        values, vectors = np.linalg.eigh(patterns.transposed.products(patterns.transposed, np.float64))
        return np.ascontiguousarray(vectors[:, values > 1e-12 * values[-1]])
    gram = patterns.products(patterns, np.float64)
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=1e-9 * patterns.size, lower=True, overwrite_a=True)
    independent = patterns[pivots[:rank] - 1].transposed.signs(np.float64)
    return np.asarray(blas.dtrsm(1.0, factor[:rank, :rank], independent.T, lower=True, overwrite_b=True).T)
