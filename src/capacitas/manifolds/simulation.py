"""Direct simulation: project the points on random directions, and try to separate a dichotomy there."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.core.model import Task
from capacitas.core.patterns import GeneratedPatterns
from capacitas.manifolds.cone import is_separable
from capacitas.manifolds.dichotomies import Dichotomies
from capacitas.numerics.hull import max_margin_bytes

_DICHOTOMIES_A_PROJECTION = 8  # for large data a projection costs several times as much as a solution


@dataclass(frozen=True)
class Projecting:
    """Trials on `points` of mean square length 1. The `intercept` counts as one of the dimensions.

    A `readout` is the task of a machine, whose learner then takes the place of the exact solver.
    """

    points: Array
    codes: Array
    dichotomies: Dichotomies
    intercept: bool
    readout: Task | None = None

    def bytes_needed(self, dimension: int) -> float:
        count, rank = self.points.shape
        if self.readout:
            return self.readout.bytes_needed(dimension, count)
        return 8.0 * dimension * int(2 * count + rank) + max_margin_bytes(count, dimension)

    def failures(self, dimension: int, rng: np.random.Generator) -> float:
        """The share of some dichotomies that is not separated after one projection."""
        if self.readout:
            size = dimension - self._own_intercept
            task = replace(self.readout, patterns=GeneratedPatterns(function=self._examples))
            return 1.0 - task.trial(size, len(self.points), rng) if size else 1.0
        inputs = self._inputs(dimension, self.intercept, rng)
        drawn = self.dichotomies.draw(_DICHOTOMIES_A_PROJECTION, rng)
        distinct, repeats = np.unique(drawn * drawn[:, :1], axis=0, return_counts=True)
        failed = [not is_separable(inputs * labels[self.codes, None]) for labels in distinct]
        return float(np.average(failed, weights=repeats))

    @property
    def _own_intercept(self) -> bool:
        return bool(self.readout and getattr(self.readout.model, "intercept", False))

    def _inputs(self, size: int, constant: bool, rng: np.random.Generator) -> Array:
        """Columns of mean square about 1, the last of them constant if that is asked for."""
        directions = np.zeros((self.points.shape[1], size), self.points.dtype)
        features = len(directions) - self.intercept
        directions[:features, : size - constant] = rng.standard_normal(
            (features, size - constant), np.float32
        )
        inputs: Array = self.points @ directions
        if constant:
            inputs[:, -1] = 1
        return inputs

    def _examples(self, rng: np.random.Generator, count: int, size: int) -> tuple[Array, Signs]:
        # A machine may tell a dichotomy from its mirror image.
        labels = self.dichotomies.draw(1, rng)[0] * (
            1 if self.dichotomies.name == "given" else rng.choice([-1, 1])
        )
        return self._inputs(size, self.intercept and not self._own_intercept, rng), labels[self.codes]
