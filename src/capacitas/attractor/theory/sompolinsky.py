"""Sompolinsky's reduction: any synapse acts as a linear one plus static noise."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from capacitas.attractor.synapses import SYNAPSES, Linear, Synapse
from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.numerics.gaussian import density
from capacitas.numerics.piecewise import integrate

SynapseLike = Synapse | str | Callable[[Any], Any]

_EDGES = np.linspace(-12, 12, 1201)
_NEGLIGIBLE = 1e-7
"""A moment below this share of the synapse's size counts as zero."""


@dataclass(frozen=True)
class SynapseMoments:
    """E f, the gain J = E[x f] and E f², for a standard Gaussian x."""

    mean: float
    gain: float
    mean_square: float

    @property
    def distortion(self) -> float:
        """Δ₀² = E f²/J² − 1: the noise that the nonlinearity adds, per unit of load."""
        return max(self.mean_square / self.gain**2 - 1, 0.0)


def synapse_moments(synapse: SynapseLike) -> SynapseMoments:
    """All that the theory needs to know of a synapse. Refuses one with E f ≠ 0 or J ≤ 0."""
    f = SYNAPSES.resolve(synapse)
    if isinstance(f, Linear):
        return SynapseMoments(0.0, 1.0, 1.0)

    def weighted(x: Floats, size: float) -> Floats:
        with np.errstate(all="ignore"):
            y = f(x) / size
            values = np.stack([y, x * y, y * y]) * density(x)
        if not np.isfinite(values).all():
            raise CapacitasError("The synapse must be finite for every Hebbian sum from −12 to 12.")
        return values

    squares = weighted(_EDGES, 1.0)[2]
    if max(squares[0], squares[-1]) > 1e-12 * squares.max():
        raise CapacitasError("The synapse grows too fast for E f² to exist. Let it saturate.")
    size = math.sqrt(np.trapezoid(squares, _EDGES)) or 1.0
    mean, gain, square = integrate(lambda x: weighted(x, size), _EDGES).tolist()
    if abs(mean) > _NEGLIGIBLE:
        raise CapacitasError(
            f"The theory needs a synapse with mean zero, and this one has E f = {mean * size:.10g}. "
            f"Centre it: use f(x) {'-' if mean > 0 else '+'} {abs(mean) * size:.10g}."
        )
    if gain < _NEGLIGIBLE:
        fix = "Reverse its sign" if gain < -_NEGLIGIBLE else "Give it a part that rises with x"
        raise CapacitasError(
            "The theory needs a synapse with a positive gain J = E[x f], "
            f"and this one has J = {round(gain, 9) * size + 0:.4g}. {fix}."
        )
    return SynapseMoments(mean * size, gain * size, square * size**2)
