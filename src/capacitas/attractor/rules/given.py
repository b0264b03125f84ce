"""Couplings that the caller made."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from capacitas.attractor.networks.assembly import from_array
from capacitas.attractor.networks.couplings import Couplings
from capacitas.attractor.rules import Rule
from capacitas.core.arrays import Floats, finite_matrix, numeric
from capacitas.core.errors import CapacitasError
from capacitas.numerics.bits import Bits


class GivenArrays:
    """Arrays as one parameter, which compares by identity and prints in short."""

    def __init__(self, weights: Floats, thresholds: Floats) -> None:
        self.weights, self.thresholds = weights, thresholds

    def __repr__(self) -> str:
        return f"{len(self.weights)}x{len(self.weights)}"


class Given(Rule):
    """The rule of `Memory.from_weights`, which pays no heed to the patterns."""

    arrays: GivenArrays

    def couplings(self, patterns: Bits) -> Couplings:
        if patterns.size != len(self.arrays.weights):
            raise CapacitasError(
                f"The patterns have {patterns.size} entries, and weights {len(self.arrays.weights)} rows."
            )
        couplings = from_array(self.arrays.weights, patterns)
        couplings.thresholds += self.arrays.thresholds
        if np.diagonal(self.arrays.weights).any():
            couplings.note = "The diagonal of the weights is left out: no neuron acts on itself."
        return couplings


def given_rule(weights: ArrayLike, thresholds: ArrayLike) -> Given:
    """The rule for copies of a caller's arrays."""
    matrix, bars = finite_matrix(weights, "weights"), numeric(thresholds, "thresholds")
    if matrix.shape[0] != matrix.shape[1]:
        raise CapacitasError(f"weights must be N × N, not of shape {matrix.shape}.")
    if bars.shape not in ((), (len(matrix),)) or not np.isfinite(bars).all():
        raise CapacitasError(f"thresholds must be one finite number, or {len(matrix)} of them.")
    return Given(GivenArrays(matrix.astype(np.float64), np.full(len(matrix), bars, np.float64)))
