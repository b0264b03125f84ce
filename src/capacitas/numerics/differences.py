"""Derivatives by central differences, for smooth functions that are too costly for adaptive steps."""

import itertools
from collections.abc import Callable

import numpy as np

from capacitas.core.arrays import Floats


def gradient(function: Callable[[Floats], float], point: Floats, step: float = 1e-4) -> Floats:
    moves = step * np.eye(len(point))
    return np.array([(function(point + move) - function(point - move)) / (2 * step) for move in moves])


def hessian(function: Callable[[Floats], float], point: Floats, step: float, axes: Floats) -> Floats:
    """The second derivatives along the rows of `axes`."""
    middle = function(point)

    def bend(axis: Floats) -> float:
        return (function(point + step * axis) + function(point - step * axis) - 2 * middle) / step**2

    matrix = np.diag([bend(axis) for axis in axes])
    for i, j in itertools.combinations(range(len(axes)), 2):
        matrix[i, j] = matrix[j, i] = (bend(axes[i] + axes[j]) - matrix[i, i] - matrix[j, j]) / 2
    return matrix
