"""The couplings of maximal stability: one maximum-margin problem for each neuron, solved together.

Neuron i has the targets y = ξ_i and the weights Σ c_μ ξ^μ on the other neurons. Its strengths c minimise
½ cᵀ(G − yyᵀ)c − y·c under y_μ c_μ ≥ 0. All neurons share the Gram matrix G, so one matrix product takes a
Douglas–Rachford step for all of them. The few that this does not settle are solved exactly, one by one.
"""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from capacitas.attractor.networks.couplings import Couplings, Factored
from capacitas.attractor.rules import Rule
from capacitas.core.arrays import Array, Floats, slabs
from capacitas.numerics.bits import Bits
from capacitas.numerics.hull import max_margin

_GAP = 1e-6
_ROUNDS, _STEPS_A_ROUND = 60, 12
_RELAXATION = 1.8


class MaximumMargin(Rule):
    """Each neuron is the perceptron of maximal stability on the others.

    A neuron that no weights can make right on every pattern keeps Hebbian weights, and the memory says so.
    """

    name: ClassVar[str] = "max-margin"
    typical_load: ClassVar[float] = 0.55

    def couplings(self, patterns: Bits) -> Couplings:
        strengths, overloaded = _embedding_strengths(patterns)
        couplings = Factored(strengths, patterns.transposed.signs(np.float64))
        if overloaded:
            couplings.note = (
                f"{overloaded:,} of {patterns.size:,} neurons cannot be right on every pattern, and have "
                "Hebbian weights in place of a maximum margin."
            )
        return couplings

    def bytes_needed(self, size: int, count: int) -> float:
        return 17 * size * count + 48 * count**2


def _embedding_strengths(patterns: Bits) -> tuple[Floats, int]:
    """The strengths, one row a neuron, scaled to a mean field of 1, and the number of Hebbian neurons."""
    gram = patterns.products(patterns, np.float64)
    values, vectors = np.linalg.eigh(gram)
    spanned = values > 1e-12 * values[-1]
    stiffness = _stiffness(values[spanned], len(patterns))
    resolvent = vectors / (values + stiffness) @ vectors.T
    roots, axes = np.sqrt(values[spanned]), vectors[:, spanned]
    strengths, overloaded = np.empty((patterns.size, len(patterns))), 0
    for neurons in slabs(patterns.size, len(patterns), max(2**15, 192 * len(patterns))):
        targets = patterns.transposed[neurons].signs(np.float64)
        found, unsettled = _split(gram, resolvent, stiffness, targets)
        for i in unsettled:
            exact = _exact(roots, axes, targets[i])
            found[i] = targets[i] if exact is None else exact
            overloaded += exact is None
        mean_fields = _stabilities(gram, targets, found).mean(axis=1, keepdims=True)
        strengths[neurons] = found / np.where(mean_fields > 1e-12, mean_fields, np.inf)
    return strengths, overloaded


def _stiffness(spectrum: Floats, count: int) -> float:
    """The splitting's one parameter. It converges fastest near the middle of the spectrum."""
    return float(np.exp(np.log(spectrum).mean()) * (len(spectrum) / count) ** 4)


def _stabilities(gram: Floats, targets: Floats, strengths: Floats) -> Floats:
    """Each neuron's field at each pattern, times its target."""
    return np.asarray(targets * (strengths @ gram) - np.vecdot(targets, strengths)[:, None])


def _split(gram: Floats, resolvent: Floats, stiffness: float, targets: Floats) -> tuple[Floats, Array]:
    """The strengths of every neuron whose duality gap closes, and the indices of the others."""
    found, live = np.zeros_like(targets), np.arange(len(targets))
    # Sherman–Morrison takes each neuron's own term yyᵀ out of the shared resolvent.
    own = targets * (targets @ resolvent)
    lift = own / (1 - own.sum(axis=1, keepdims=True))
    point = np.zeros_like(targets)
    for _ in range(_ROUNDS):
        for _ in range(_STEPS_A_ROUND):
            demand = 1 + stiffness * np.abs(point)
            step = targets * demand @ resolvent
            step *= targets
            step += np.vecdot(own, demand)[:, None] * lift
            step -= np.maximum(point, 0)
            point += _RELAXATION * step
        sizes = np.maximum(point, 0)
        stabilities = _stabilities(gram, targets, sizes * targets)
        # The margin reached is min(stabilities)/|w|, and no margin exceeds |w|/Σ sizes.
        settled = stabilities.min(axis=1) * sizes.sum(axis=1) > (1 - _GAP) * np.vecdot(sizes, stabilities)
        settled &= stabilities.min(axis=1) > 0.5
        found[live[settled]] = sizes[settled] * targets[settled]
        live, targets, own, lift, point = (array[~settled] for array in (live, targets, own, lift, point))
        if not len(live):
            break
    return found, live


def _exact(roots: Floats, axes: Floats, target: Floats) -> Floats | None:
    """One neuron's strengths, from the patterns in coordinates of their span, less that neuron's own part."""
    coordinates, own = axes * roots, target @ axes / roots
    shrink = 1 / (1 + np.sqrt(max(0.0, 1 - float(own @ own))))
    solution = max_margin(target[:, None] * coordinates - shrink * own)
    return target * solution.coefficients if solution.margin > 1e-6 else None
