"""Neurons: the output F(u) for a field u. A new one is a class and an entry below.

The formulas use only the Array API standard, so they run on any conforming array library.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj
from pydantic import Field

from capacitas.core.registry import Registry
from capacitas.core.spec import Positive, Spec, elementwise
from capacitas.numerics.currents import dendritic_current, nagumo_current


class Neuron(Spec):
    """How a neuron's output F(u) depends on its field u.

    A subclass needs only `transfer`, and a plain function serves as a neuron too. Call one to see its curve.

    Attributes
    ----------
    thermal : bool
        Whether the model's temperature applies, as it does to sign and tanh.

    Examples
    --------
    >>> class Soft(cap.Neuron):
    ...     def transfer(self, u, xp):
    ...         return u / (1 + xp.abs(u))
    >>> Soft()([1.0, 3.0]).tolist()
    [0.5, 0.75]
    """

    thermal: ClassVar[bool] = False
    """Whether the model's temperature applies. Other neurons run in continuous time."""

    def __call__(self, field: Any) -> Any:
        """F(u), for an array of any Array API library or anything that NumPy converts."""
        if not is_array_api_obj(field) or isinstance(field, np.generic):
            field = np.asarray(field, dtype=np.float64)
        return self.transfer(field, array_namespace(field))

    @abstractmethod
    def transfer(self, u: Any, xp: Any) -> Any:
        """F(u) as a new array, computed with the array namespace `xp`."""

    def frozen(self, u: Any, xp: Any) -> Any:
        """The output at zero temperature."""
        return self.transfer(u, xp)

    @property
    def initial(self) -> float | None:
        """The size of u at which continuous time should start, if not where F peaks."""
        return None


def _clipped(u: Any, bound: float, xp: Any) -> Any:
    # Several times faster than the clip of array_api_compat, which goes through masks.
    return xp.minimum(xp.maximum(u, -bound), bound)


class Sign(Neuron):
    """The ±1 neuron, which takes the sign of its field. A zero field gives +1.

    At a temperature T it is random, and takes +1 with probability 1/(1 + exp(−2·field/T)).

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(neuron=cap.Sign(), temperature=0.4)).alpha, 3)
    0.081
    """

    thermal: ClassVar[bool] = True

    def transfer(self, u: Any, xp: Any) -> Any:
        return 2 * xp.astype(u >= 0, u.dtype) - 1


class Tanh(Neuron):
    """A deterministic analog neuron: the tanh of the field over the temperature.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(neuron=cap.Tanh(), temperature=0.4)).alpha, 3)
    0.089
    """

    thermal: ClassVar[bool] = True

    def transfer(self, u: Any, xp: Any) -> Any:
        return xp.tanh(u)

    def frozen(self, u: Any, xp: Any) -> Any:
        return xp.sign(u)


class Dendritic(Neuron):
    """A neuron with an N-shaped curve: it peaks at 1, falls to zero at `width`, and saturates beyond.

    The curve is `dendritic_current`, made odd and rescaled.

    Parameters
    ----------
    b
        How far the curve dips below zero in strong fields. At 0.5 it only touches zero.
    width
        The field at which the output is back at zero. A stored pattern's mean field is 1.

    References
    ----------
    Garliauskas (2005), Eq. 3.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(neuron=cap.Dendritic())).alpha, 2)
    0.44
    """

    b: Annotated[float, Field(ge=0.5, lt=1)] = 0.5
    width: Positive = 0.85

    def transfer(self, u: Any, xp: Any) -> Any:
        middle_zero = (3 - math.sqrt(12 * self.b**2 - 3)) / 2
        # g(V) is a multiple of V (V − V_u)(V − V_d), and this form takes the fewest passes over a batch.
        stretch = middle_zero / self.width
        u = _clipped(u, (1 + self.b) / stretch, xp)
        output = xp.abs(u)
        u *= output - self.width
        output -= (3 - middle_zero) / stretch
        output *= u
        output *= stretch**3 / (3 * (1 - self.b**2) * dendritic_current(1 - self.b, b=self.b))
        return output


class Nagumo(Neuron):
    """A neuron with a cubic curve that peaks at 1, and is zero beyond `width`.

    Parameters
    ----------
    width
        The field at which the output is back at zero. A stored pattern's mean field is 1.

    References
    ----------
    Garliauskas (2005), Eq. 4, with its sign reversed.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(neuron=cap.Nagumo())).alpha, 2)
    0.39
    """

    width: Positive = 0.55

    def transfer(self, u: Any, xp: Any) -> Any:
        return -1.5 * math.sqrt(3) * nagumo_current(_clipped(u / self.width, 1.0, xp))


class Morita(Neuron):
    """A neuron that reverses in strong fields: F = −tanh(`rise`·u) tanh(`fall`·(|u| − `width`)).

    Parameters
    ----------
    width
        The field at which the output changes sign. A stored pattern's mean field is 1.
    rise
        How steeply the output rises from zero field.
    fall
        How steeply it falls at `width`.

    References
    ----------
    Morita (1993).

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(neuron=cap.Morita())).alpha, 2)
    0.44
    """

    width: Positive = 0.5
    rise: Positive = 25.0
    fall: Positive = 7.5

    def transfer(self, u: Any, xp: Any) -> Any:
        return xp.tanh(self.rise * u) * xp.tanh(self.fall * (self.width - xp.abs(u)))

    @property
    def initial(self) -> float:
        return 0.4 * self.width


class Ramp(Morita):
    """Morita's form with a long, nearly straight fall: the shape that stores the most of those searched.

    Parameters
    ----------
    width, rise, fall
        As for `Morita`: where the output changes sign, and how steeply it rises and falls.

    Examples
    --------
    >>> patterns = np.random.default_rng(0).choice([-1, 1], (5, 200))
    >>> cap.store(cap.Hopfield(neuron=cap.Ramp()), patterns).stable().tolist()
    [True, True, True, True, True]
    """

    width: Positive = 0.55
    fall: Positive = 2.5


class CutOff(Neuron):
    """A neuron that falls silent in strong fields: F = sgn u where |u| < `width`, and 0 elsewhere.

    Parameters
    ----------
    width
        The field beyond which it is silent. A stored pattern's mean field is 1.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield(neuron=cap.CutOff(width=0.6))).alpha, 2)
    0.49
    """

    width: Positive = 0.6

    def transfer(self, u: Any, xp: Any) -> Any:
        return xp.sign(u) * xp.astype(xp.abs(u) < self.width, u.dtype)


class CustomNeuron(Neuron):
    """A neuron whose curve is your own function of the field.

    Parameters
    ----------
    function
        Maps fields to bounded outputs, entry by entry. A stored pattern's mean field is 1.

    Examples
    --------
    >>> isinstance(cap.Hopfield(neuron=np.sin).neuron, cap.CustomNeuron)
    True
    """

    name: ClassVar[str] = "custom"

    function: Callable[[Any], Any]

    def check(self) -> None:
        object.__setattr__(self, "function", elementwise(self.function, "neuron"))

    def transfer(self, u: Any, xp: Any) -> Any:
        return xp.asarray(self.function(u), dtype=u.dtype)


NEURONS: Registry[Neuron] = Registry(
    "neuron",
    Neuron,
    {kind.name: kind for kind in (Sign, Tanh, Dendritic, Nagumo, Morita, Ramp, CutOff)},
    CustomNeuron,
)
