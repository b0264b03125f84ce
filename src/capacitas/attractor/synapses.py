"""Synapses: W = (√p/N) f(x) for the Hebbian sum x = Σξξ/√p. A new one is a class and an entry below."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import Registry
from capacitas.core.spec import NonNegative, Positive, Spec, elementwise

_EDGES = np.linspace(-12, 12, 1201)


class Synapse(Spec):
    """A function f that is applied to each coupling, after scaling the couplings to a typical size of 1.

    A subclass needs only `__call__`, and a plain function serves as a synapse too.

    Attributes
    ----------
    gain : float
        E[x f(x)] for a standard Gaussian x: the share of a stored pattern's field that gets through.

    Examples
    --------
    >>> class Cubic(cap.Synapse):
    ...     def __call__(self, x):
    ...         return np.asarray(x) ** 3
    >>> round(Cubic().gain, 6)
    3.0
    """

    @abstractmethod
    def __call__(self, x: ArrayLike) -> Floats:
        """f of each entry."""

    @property
    def gain(self) -> float:
        """J = E[x f(x)] for a standard normal x: the mean field of a stored pattern."""
        return self.moments(1e-9)[1]

    def moments(self, tolerance: float = 1e-14) -> tuple[float, float, float]:
        """E f, E[x f] and E f². A caller's code is integrated anew: what it reads may have changed."""
        return (_remembered_moments if self.built_in() and self.name != "custom" else _moments)(
            self, tolerance
        )


def _moments(synapse: Synapse, tolerance: float) -> tuple[float, float, float]:
    from capacitas.numerics.piecewise import integrate

    def weighted(x: Floats, size: float) -> Floats:
        with np.errstate(all="ignore"):
            y = synapse(x) / size
            values = np.stack([y, x * y, y * y]) * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
        if not np.isfinite(values).all():
            raise CapacitasError("The synapse must be finite for every Hebbian sum from −12 to 12.")
        return values

    size = math.sqrt(np.trapezoid(weighted(_EDGES, 1.0)[2], _EDGES)) or 1.0
    mean, gain, square = integrate(lambda x: weighted(x, size), _EDGES, tolerance).tolist()
    return mean * size, (gain if abs(gain) > 1e-7 else 0.0) * size, square * size**2


_remembered_moments = lru_cache(maxsize=64)(_moments)


class Linear(Synapse):
    """A synapse that passes its sum on unchanged: f(x) = x.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(synapse=cap.Linear())).alpha, 3)
    0.138
    """

    def __call__(self, x: ArrayLike) -> Floats:
        return np.asarray(x, dtype=np.float64)


class Clipped(Synapse):
    """A synapse of one bit: f(x) = sgn x.

    References
    ----------
    Sompolinsky (1986).

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(synapse=cap.Clipped())).alpha, 3)
    0.102
    """

    def __call__(self, x: ArrayLike) -> Floats:
        return np.sign(np.asarray(x, dtype=np.float64))


class ThreeState(Synapse):
    """A synapse of three values: f(x) = sgn x where |x| > `threshold`, and 0 elsewhere.

    Parameters
    ----------
    threshold
        The size below which a coupling becomes zero, in standard deviations. The default stores the most.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(synapse=cap.ThreeState())).alpha, 3)
    0.12
    """

    threshold: NonNegative = 0.6120031809624807

    def __call__(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=np.float64)
        return np.where(np.abs(x) > self.threshold, np.sign(x), 0.0)


class NMDA(Synapse):
    """A curved synapse, after the current through an NMDA receptor: f(x) = kx + λ(x² − 1).

    Parameters
    ----------
    slope
        k, which carries the patterns.
    curvature
        λ, which acts as noise.

    References
    ----------
    Garliauskas (2005), Eq. 1.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(synapse=cap.NMDA(curvature=0.25))).alpha, 3)
    0.128
    """

    slope: Positive = 1.0
    curvature: float = 0.25

    def __call__(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=np.float64)
        return np.asarray(self.slope * x + self.curvature * (x * x - 1))


class CustomSynapse(Synapse):
    """A caller's function."""

    name: ClassVar[str] = "custom"

    function: Callable[[Any], Any]

    def check(self) -> None:
        object.__setattr__(self, "function", elementwise(self.function, "synapse"))

    def __call__(self, x: ArrayLike) -> Floats:
        return np.asarray(self.function(np.asarray(x, dtype=np.float64)), dtype=np.float64)


SYNAPSES: Registry[Synapse] = Registry(
    "synapse", Synapse, {kind.name: kind for kind in (Linear, Clipped, ThreeState, NMDA)}, CustomSynapse
)
