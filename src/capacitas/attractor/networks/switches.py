"""Synapses that are on or off, one bit each, between neurons that are active or silent."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from capacitas.attractor.networks.couplings import Couplings, require_matrix
from capacitas.attractor.networks.devices import Crossbar
from capacitas.core.arrays import Array, Floats, slabs
from capacitas.numerics.bits import Bits, exact_int


class Switches(Couplings):
    """W is 0 or 1. A neuron's field is Σ (W_ij − 1) over the other active neurons j: zero if all reach it."""

    resting = -1.0
    full_scale = 0.5  # a synapse passes on S + 1, which is twice the activity

    def __init__(self, patterns: Bits, crossbar: Crossbar) -> None:
        super().__init__(patterns.size, 1.0, symmetric=not crossbar.stuck)
        self.patterns, self.outgoing = patterns, patterns.coincidences()
        for rows, faults in crossbar.faults():
            self.outgoing.words[rows] |= Bits.pack(faults).words
            self.outgoing.words[rows] &= ~Bits.pack(-faults).words

    @cached_property
    def _least_active(self) -> int:
        return int(self.patterns.sums().min() + self.size) // 2

    def usual_active(self) -> int:
        """A larger pattern comes back too, since its neurons tie."""
        return self._least_active

    def matrix(self, dtype: DTypeLike) -> Array:
        require_matrix(self.size, 2 + np.dtype(dtype).itemsize)
        matrix = (self.outgoing.signs() > 0).astype(dtype)
        np.fill_diagonal(matrix, 0)
        return matrix

    def drives(self, states: Array) -> Array:
        active = Bits.pack(states)
        drives = np.empty(states.shape, exact_int(self.size))
        counts = (active.sums() + self.size) // 2
        for cues in slabs(len(states), self.size * int(counts.max()), 2**29):
            self.outgoing.column_counts(active[cues], drives[cues])
        drives -= counts.astype(drives.dtype)[:, None]
        return drives

    def energy(self, states: Array) -> Floats:
        """The number of pairs of active neurons that no synapse joins, plus h for each active neuron."""
        active = states > 0
        return np.asarray(active @ self.thresholds - self.drives(states).sum(axis=1, where=active) / 2)
