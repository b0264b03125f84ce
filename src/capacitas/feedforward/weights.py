"""The values that a machine's weights may take."""

from abc import abstractmethod

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.core.registry import Registry
from capacitas.core.spec import Part


class WeightSet(Part):
    """The values that weights may take. No built-in theory or learner covers a caller's subclass.

    Examples
    --------
    >>> class Ternary(cap.WeightSet):
    ...     def allows(self, weights):
    ...         return np.isin(weights, (-1, 0, 1))
    >>> print(cap.Perceptron(weight_type=Ternary()))
    perceptron:weight_type=ternary
    """

    @abstractmethod
    def allows(self, weights: Floats) -> bool | np.ndarray:
        """Whether finite `weights`, one row a unit, are in the set: one answer, or one for each weight."""


class Real(WeightSet):
    """Any real numbers."""

    def allows(self, weights: Floats) -> bool:
        return True


class Binary(WeightSet):
    """−1 and +1."""

    def allows(self, weights: Floats) -> bool:
        return bool((np.abs(weights) == 1).all())


WEIGHT_SETS: Registry[WeightSet] = Registry("weight_type", WeightSet, {"real": Real, "binary": Binary})
