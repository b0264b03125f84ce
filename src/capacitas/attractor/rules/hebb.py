"""The Hebb rule, and its centred form. Theory loads this file, so the compiled couplings load on use."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from capacitas.attractor.rules import Rule
from capacitas.core.arrays import Floats

if TYPE_CHECKING:
    from capacitas.attractor.networks.couplings import Couplings
    from capacitas.numerics.bits import Bits


class Hebb(Rule):
    """Sums the outer products of the patterns ξ: W = Σ ξξᵀ/N (Hopfield 1982)."""

    hebbian: ClassVar[bool] = True

    def couplings(self, patterns: Bits) -> Couplings:
        from capacitas.attractor.networks.couplings import Hebbian

        return Hebbian(patterns)

    def bytes_needed(self, size: int, count: int) -> float:
        return size * count / 2 + 100 * (size + count)


class Covariance(Rule):
    """W = Σ (ξ − a)(ξ − a)ᵀ / N(1 − a²), for the mean activity a of the stored patterns."""

    hebbian: ClassVar[bool] = True

    def couplings(self, patterns: Bits) -> Couplings:
        from capacitas.attractor.networks.couplings import Factored

        activity = patterns.mean()
        centred = patterns.transposed.signs(np.float64)
        centred -= activity
        centred /= np.sqrt(1 - activity**2) or 1
        couplings = Factored(centred, centred, 1 / patterns.size)
        couplings.resting = activity
        return couplings

    def thresholds(self, couplings: Couplings, patterns: Bits) -> Floats:
        """They turn the field into W(S − a) + a, whose mean at a stored pattern is ξ."""
        uniform = couplings.unit * couplings.drives(np.ones((1, patterns.size)))[0]
        return np.asarray(patterns.mean() * (uniform - couplings.gain))

    def sparse_count(self, size: int, active: int) -> float:
        rare = min(active, size - active) / size
        return 0.1 * size / (rare * math.log(2 / rare))

    def bytes_needed(self, size: int, count: int) -> float:
        return 9 * size * count
