"""The curves of smooth hidden units."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import Registry
from capacitas.core.spec import Part, Positive, elementwise
from capacitas.numerics.currents import dendritic_current


class Activation(Part):
    """The curve φ(h) by which a smooth hidden unit turns its summed input, the field h, into its output.

    A subclass writes `__call__`, and its annotated fields are its options. A plain function serves too.

    Examples
    --------
    >>> class Leaky(cap.Activation):
    ...     slope: float = 0.1
    ...
    ...     def __call__(self, fields):
    ...         return np.maximum(fields, self.slope * fields)
    >>> round(cap.predict(cap.WideCommittee(Leaky(slope=0.0)), "rs").alpha, 4)
    2.9339
    """

    @abstractmethod
    def __call__(self, fields: Floats) -> Floats:
        """φ of each entry."""

    def sampled(self, fields: Floats) -> Floats:
        """φ on a grid. Refuses a curve that is constant or not finite there."""
        with np.errstate(all="ignore"):
            values = np.asarray(self(fields.copy()), dtype=np.float64)
        span = f"for fields from {fields.min():.3g} to {fields.max():.3g}"
        if not np.isfinite(values).all():
            raise CapacitasError(f"The activation must be finite {span}.", "activation")
        if values.min() == values.max():
            raise CapacitasError(
                f"The activation is constant {span}, so the network can store no random labels.", "activation"
            )
        return values

    @property
    def odd(self) -> bool:
        """Whether φ(−h) = −φ(h)."""
        values = self.sampled(np.arange(-1024, 1025) / 128)
        return bool(np.abs(values + values[::-1]).max() <= 1e-6 * np.abs(values).max())


class Relu(Activation):
    """max(h, 0)."""

    def __call__(self, fields: Floats) -> Floats:
        return np.maximum(fields, 0)


class TanhCurve(Activation):
    """tanh(gain·h)."""

    name: ClassVar[str] = "tanh"

    gain: Positive = 1.0

    def __call__(self, fields: Floats) -> Floats:
        return np.tanh(self.gain * fields)


class DendriticCurve(Activation):
    """A dendrite's N-shaped response (Garliauskas 2005, Eq. 3), mirrored so that φ(−h) = −φ(h).

    It peaks at 1, is zero at the field `width`, and then levels off.
    """

    name: ClassVar[str] = "dendritic"

    b: Annotated[float, Field(ge=0.5, lt=1)] = 0.5
    width: Positive = 0.85

    def __call__(self, fields: Floats) -> Floats:
        middle_zero = (3 - math.sqrt(12 * self.b**2 - 3)) / 2
        voltage = np.minimum(np.abs(fields) * (middle_zero / self.width), 1 + self.b)
        peak = dendritic_current(1 - self.b, b=self.b)
        return np.asarray(np.sign(fields) * dendritic_current(voltage, b=self.b) / peak)


class Erf(Activation):
    """erf h."""

    def __call__(self, fields: Floats) -> Floats:
        from scipy.special import erf

        return np.asarray(erf(fields))


class Quadratic(Activation):
    """h²."""

    def __call__(self, fields: Floats) -> Floats:
        return fields * fields


class CustomActivation(Activation):
    """A caller's function."""

    name: ClassVar[str] = "custom"

    function: Callable[[Any], Any]

    def check(self) -> None:
        object.__setattr__(self, "function", elementwise(self.function, "activation"))

    def __call__(self, fields: Floats) -> Floats:
        return np.asarray(self.function(fields), dtype=np.float64)


ACTIVATIONS: Registry[Activation] = Registry(
    "activation",
    Activation,
    {kind.name: kind for kind in (Relu, TanhCurve, Erf, Quadratic, DendriticCurve)},
    CustomActivation,
)
