"""Learning rules. A new one is a function and an entry below, and its name in `Hopfield.rule`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from capacitas.attractor.couplings import Couplings, Factored, Hebbian, Matrix
from capacitas.core.arrays import Floats, slabs
from capacitas.core.errors import ConvergenceError
from capacitas.numerics.bits import Bits

_STORKEY_BLOCK = 48


def covariance(patterns: Bits) -> Couplings:
    """W = Σ (ξ − a)(ξ − a)ᵀ / N(1 − a²), for the mean activity a of the stored patterns."""
    activity = patterns.mean()
    centred = patterns.transposed.signs(np.float64)
    centred -= activity
    centred /= np.sqrt(1 - activity**2) or 1
    return Factored(centred, centred, 1 / patterns.size)


def centring_thresholds(couplings: Couplings, patterns: Bits) -> Floats:
    """The thresholds that turn the field into W(S − a) + a, whose mean at a stored pattern is ξ."""
    activity = patterns.mean()
    uniform = couplings.unit * couplings.drives(np.ones((1, patterns.size)))[0]
    return np.asarray(activity * (uniform - couplings.gain))


def pseudo_inverse(patterns: Bits) -> Couplings:
    """The projector on the span of the patterns, less its diagonal, kept as an orthonormal basis."""
    basis = _basis(patterns)
    rank = basis.shape[1]
    if rank == patterns.size:
        # The projector is the identity, and only rounding would be left off its diagonal.
        basis = np.zeros((patterns.size, 1))
    couplings = Factored(basis, basis)
    couplings.gain = 1 - rank / patterns.size
    return couplings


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


def storkey(patterns: Bits) -> Couplings:
    """For each pattern in turn, W_ij += (ξ_i ξ_j − ξ_i h_ji − h_ij ξ_j)/N, with h_ij = Σ_{k≠i,j} W_ik ξ_k.

    Off the diagonal that is W ← (1 + 2/N) W + (ξgᵀ + gξᵀ)/N with g = ξ/2 − Wξ, so a block of patterns
    reaches the matrix in one product.
    """
    size = patterns.size
    growth = 1 + 2 / size
    weights = np.zeros((size, size))
    for block in slabs(len(patterns), 1, min(_STORKEY_BLOCK, size)):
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
    couplings.gain = float(-2 * couplings.energy(patterns.signs()).mean() / size)
    return couplings


def max_margin(patterns: Bits) -> Couplings:
    """Each neuron is the perceptron of maximal stability on the others."""
    from capacitas.attractor.stability import embedding_strengths

    return Factored(embedding_strengths(patterns), patterns.transposed.signs(np.float64))


@dataclass(frozen=True)
class Rule:
    """A rule, the load at which a search for its capacity starts, and its bytes for N and p."""

    couplings: Callable[[Bits], Couplings]
    typical_load: float
    memory: Callable[[int, int], float]
    thresholds: Callable[[Couplings, Bits], Floats] | None = None


RULES = {
    "hebb": Rule(Hebbian, 0.15, lambda n, p: n * p / 2 + 100 * (n + p)),
    "covariance": Rule(covariance, 0.15, lambda n, p: 9 * n * p, centring_thresholds),
    "pseudo-inverse": Rule(pseudo_inverse, 0.5, lambda n, p: n * p + 32 * n * min(n, p)),
    "storkey": Rule(storkey, 0.4, lambda n, p: 20 * n * (n + p)),
    "max-margin": Rule(max_margin, 0.55, lambda n, p: 17 * n * p + 48 * p * p),
}
