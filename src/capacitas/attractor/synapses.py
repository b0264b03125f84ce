"""Synapses: W = (√p/N) f(x) for the Hebbian sum x = Σξξ/√p. A new one is a class and an entry below."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import Floats
from capacitas.core.registry import Registry
from capacitas.core.spec import NonNegative, Positive, Spec, elementwise


class Synapse(Spec):
    """A function f of the standardised Hebbian sum."""

    def __call__(self, x: ArrayLike) -> Floats:
        raise NotImplementedError

    @cached_property
    def gain(self) -> float:
        """E[x f(x)] for a standard normal x, to four digits: the mean field of a stored pattern.

        A plain sum, since a network also takes rough or unbounded synapses that the theory refuses.
        """
        x = np.linspace(-8, 8, 32_000)
        with np.errstate(all="ignore"):
            terms = x * self(x) * np.exp(-x * x / 2) * (x[1] - x[0]) / np.sqrt(2 * np.pi)
        terms = terms[np.isfinite(terms)]
        return float(terms.sum()) if abs(terms.sum()) > 1e-9 * np.abs(terms).sum() else 0.0


class Linear(Synapse):
    """f(x) = x."""

    name: ClassVar[str] = "linear"

    def __call__(self, x: ArrayLike) -> Floats:
        return np.asarray(x, dtype=np.float64)


class Clipped(Synapse):
    """f(x) = sgn x."""

    name: ClassVar[str] = "clipped"

    def __call__(self, x: ArrayLike) -> Floats:
        return np.sign(np.asarray(x, dtype=np.float64))


class ThreeState(Synapse):
    """f(x) = sgn x where |x| > `threshold`, and 0 elsewhere. The default threshold stores the most."""

    name: ClassVar[str] = "three-state"

    threshold: NonNegative = 0.6120031809624807

    def __call__(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=np.float64)
        return np.where(np.abs(x) > self.threshold, np.sign(x), 0.0)


class NMDA(Synapse):
    """Eq. 1, I(V) = kV + λ(V² − 1), with `slope` k and `curvature` λ."""

    name: ClassVar[str] = "nmda"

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
