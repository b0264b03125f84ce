"""The reduction of Sompolinsky (1986): any synapse acts as a linear one plus static noise."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from capacitas.attractor.synapses import SYNAPSES, Synapse
from capacitas.core.errors import CapacitasError
from capacitas.numerics.gaussian import density, tail
from capacitas.numerics.solvers import scalar_minimum

SynapseLike = Synapse | str | Callable[[Any], Any]

_NEGLIGIBLE = 1e-7
"""A moment below this share of the synapse's size counts as zero."""


@dataclass(frozen=True)
class SynapseMoments:
    """Averages of a synapse f over a standard Gaussian coupling x. See `synapse_moments`.

    Attributes
    ----------
    mean, gain, mean_square
        E f, J = E[x f] and E f².

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.synapse_moments("clipped").gain, 3)
    0.798
    """

    mean: float
    gain: float
    mean_square: float

    @property
    def distortion(self) -> float:
        """Δ₀² = E f²/J² − 1: the noise that the nonlinearity adds, per unit of load."""
        return max(self.mean_square / self.gain**2 - 1, 0.0)


def synapse_moments(synapse: SynapseLike) -> SynapseMoments:
    """All that the theory needs to know of a synapse f, which acts as a linear one plus static noise.

    Parameters
    ----------
    synapse
        A `Synapse`, its name, or a function. It must have E f = 0 and a positive gain E[x f].

    Returns
    -------
    SynapseMoments
        Its `distortion` is that noise.

    References
    ----------
    Sompolinsky (1986).

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.synapse_moments("clipped").distortion, 3)
    0.571
    """
    f = SYNAPSES.resolve(synapse)
    if f == "linear":
        return SynapseMoments(0.0, 1.0, 1.0)
    moments = SynapseMoments(*f.moments())
    size = math.sqrt(moments.mean_square) or 1.0
    if np.abs(f(np.array([-12.0, 12.0]))).max() > 1e10 * size:
        raise CapacitasError("The synapse grows too fast for E f² to exist. Let it saturate.")
    mean, gain = moments.mean / size, moments.gain / size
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
    return moments


def device_moments(bits: int | None, size: int | None) -> tuple[SynapseMoments, float]:
    """The moments of a standard Gaussian coupling on a device, and the device's top level."""
    if bits:
        return _rounded_moments(bits)
    if (size or 0) < 3:
        raise CapacitasError(
            "Without bits the top level is the largest coupling. Give bits, or a size above 2."
        )
    assert size is not None
    # The median of the largest of N(N − 1)/2 sizes.
    return SynapseMoments(0.0, 1.0, 1.0), -float(ndtri(math.log(2) / (size * (size - 1))))


@cache
def _rounded_moments(bits: int) -> tuple[SynapseMoments, float]:
    top = 2**bits - 1
    edges = np.arange(2, top, 2)  # between the odd levels

    def moments(full_scale: float) -> SynapseMoments:
        step = full_scale / top
        gain = 2 * step * (density(0.0) + 2 * density(step * edges).sum())
        return SynapseMoments(0.0, float(gain), float(step**2 * (1 + 8 * edges @ tail(step * edges))))

    def error(full_scale: float) -> float:
        return (rounded := moments(full_scale)).mean_square - 2 * rounded.gain

    best = scalar_minimum(error, (0.5, 7.0), 1e-9, "The range of the levels")[0]
    return moments(best), best
