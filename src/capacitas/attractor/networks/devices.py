"""Couplings on imperfect hardware: a few levels, and devices that are stuck."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from capacitas.attractor.networks.couplings import Couplings, Matrix
from capacitas.core.arrays import Array, Floats, Signs, signs_of, slabs

_RANGES = 2.0 ** (-np.arange(128) / 16)  # as shares of the largest coupling


@dataclass(frozen=True)
class Crossbar:
    """One device for each ordered pair of `size` neurons. Its levels are the odd numbers up to ±`top`."""

    size: int
    bits: int | None = None
    stuck: float = 0.0
    seed: int = 0

    @property
    def top(self) -> int:
        return (1 << (self.bits or 1)) - 1

    def faults(self) -> Iterator[tuple[slice, Signs]]:
        """For runs of sending neurons: +1 where a device is stuck high, −1 where low, and 0 elsewhere."""
        rng = np.random.default_rng([self.seed, 4])
        for rows in slabs(self.size, self.size) if self.stuck else ():
            draws = rng.random((rows.stop - rows.start, self.size), dtype=np.float32)
            faults = signs_of(draws < self.stuck / 2) * (draws < self.stuck)
            np.fill_diagonal(faults[:, rows], 0)
            yield rows, faults

    def nearest(self, weights: Array) -> Array:
        """The level nearest to each weight. Halfway between two, it is the one further from zero."""
        sizes = np.minimum(2 * np.floor(np.abs(weights) / 2 + 1e-9) + 1, self.top)
        return np.asarray(np.copysign(sizes, weights))

    def couplings(self, levels: Array, unit: float) -> Matrix:
        """The couplings that result from writing `levels`, whose row j is what neuron j sends."""
        held = levels.astype(np.int16 if self.bits else np.float32)
        for rows, faults in self.faults():
            np.copyto(held[rows], faults * np.int16(self.top), where=faults != 0)
        np.fill_diagonal(held, 0)
        couplings = Matrix(held, unit)
        couplings.full_scale = self.top
        return couplings

    def holding(self, ideal: Couplings) -> tuple[Matrix, float]:
        """`ideal` as these devices hold it, and the slope of the result against it."""
        weights = ideal.matrix(np.float64)
        largest = float(np.abs(weights).max()) or 1.0
        step = self._full_scale(weights, largest) / self.top if self.bits else largest
        weights /= step
        levels = self.nearest(weights) if self.bits else weights
        if self.bits:
            # Zero is no level. Rounding it always up would pull all neurons one way.
            coins = np.random.default_rng([self.seed, 5]).integers(0, 2, weights.shape, dtype=bool)
            np.copyto(levels, signs_of(coins ^ coins.T), where=np.abs(weights) < 1e-9)
        couplings = self.couplings(levels, step * ideal.unit)
        return couplings, float(np.vdot(couplings.outgoing, weights) / (np.vdot(weights, weights) or 1.0))

    def _full_scale(self, weights: Floats, largest: float) -> float:
        """The top level at which rounding makes the least squared error."""
        sizes = np.sort(np.abs(weights), axis=None)[self.size :]  # less the diagonal
        sums = np.concatenate([[0.0], np.cumsum(sizes)])
        levels = np.arange(1, self.top + 1, 2) * (largest * _RANGES[:, None] / self.top)
        starts = np.searchsorted(sizes, levels - levels[:, :1])
        counts = np.diff(starts, append=len(sizes))
        totals = np.diff(sums[starts], append=sums[-1])
        errors = (levels * (levels * counts - 2 * totals)).sum(axis=1)
        return float(levels[errors.argmin(), -1])
