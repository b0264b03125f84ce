"""The values that a machine's weights may take."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import Registry
from capacitas.core.spec import Part

_MOST_BITS = 8


class WeightSet(Part):
    """The values that weights may take. A subclass needs only `allows`.

    No built-in theory or learner covers a caller's subclass, so bring a learner. `allows` checks its results.

    Examples
    --------
    >>> class Bounded(cap.WeightSet):
    ...     def allows(self, weights):
    ...         return np.abs(weights) <= 1
    >>> print(cap.Perceptron(weight_type=Bounded()))
    perceptron:weight_type=bounded
    """

    @abstractmethod
    def allows(self, weights: Floats) -> bool | np.ndarray:
        """Whether finite `weights`, one row a unit, are in the set: one answer, or one for each weight."""


class Real(WeightSet):
    """Any real numbers."""

    def allows(self, weights: Floats) -> bool:
        return True


class NonNegativeReal(WeightSet):
    """Zero or more: excitatory synapses."""

    name: ClassVar[str] = "non-negative"

    def allows(self, weights: Floats) -> bool:
        return bool((weights >= 0).all())


class Discrete(WeightSet):
    """A few values."""

    @property
    @abstractmethod
    def levels(self) -> tuple[float, ...]:
        """The values, ascending."""

    def allows(self, weights: Floats) -> bool:
        return bool(np.isin(weights, self.levels).all())

    def nearest(self, weights: Floats) -> Floats:
        """The level nearest to each weight."""
        levels = np.array(self.levels, dtype=np.float64)
        return levels[np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, weights)]


class Binary(Discrete):
    """−1 and +1."""

    levels = (-1.0, 1.0)


class Ternary(Discrete):
    """−1, 0 and +1."""

    levels = (-1.0, 0.0, 1.0)


class Levels(Discrete):
    """Weights that take one of 2 to 256 values. Solutions hold the values themselves.

    Parameters
    ----------
    values
        The values.
    bits
        Instead of `values`: the 2^bits odd integers around zero.

    Examples
    --------
    >>> cap.Levels(bits=2).levels
    (-3.0, -1.0, 1.0, 3.0)
    >>> round(cap.predict(cap.Perceptron(weight_type=cap.Levels((0, 1)))).alpha, 3)
    0.59
    """

    values: tuple[float, ...] | None = None
    bits: Annotated[int, Field(ge=1, le=_MOST_BITS)] | None = None

    def check(self) -> None:
        if (self.values is None) == (self.bits is None):
            raise CapacitasError("Levels needs either values or bits, as in values=[0,1] or bits=3.")
        if self.values is not None:
            values = tuple(sorted({value + 0.0 for value in self.values}))
            if not 2 <= len(values) <= 2**_MOST_BITS:
                raise CapacitasError(
                    f"Weights need from two to {2**_MOST_BITS} different levels, not {len(values)}.", "values"
                )
            object.__setattr__(self, "values", values)

    @property
    def levels(self) -> tuple[float, ...]:
        count = 2 ** (self.bits or 0)
        return self.values or tuple(map(float, range(1 - count, count, 2)))


WEIGHT_SETS: Registry[WeightSet] = Registry(
    "weight_type", WeightSet, {kind.name: kind for kind in (Real, Binary, NonNegativeReal, Ternary, Levels)}
)
