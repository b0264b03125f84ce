"""The curves of smooth hidden units."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.core.registry import Registry
from capacitas.core.spec import Part, elementwise


class Activation(Part):
    """A hidden unit's output φ(h), for the normalised field h. A plain function serves as one too.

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


class Relu(Activation):
    """max(h, 0)."""

    def __call__(self, fields: Floats) -> Floats:
        return np.maximum(fields, 0)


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
    "activation", Activation, {kind.name: kind for kind in (Relu, Erf, Quadratic)}, CustomActivation
)
