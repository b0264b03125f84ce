"""One neuron at a time."""

from __future__ import annotations

import numpy as np

from capacitas.attractor.dynamics import FIXED_POINT, MOVING, Motion
from capacitas.attractor.dynamics.two_state import Bath, TwoState
from capacitas.core.arrays import Array

_USUAL_SWEEPS = 4


class Async(TwoState):
    """Updates ±1 neurons one at a time, in a fresh random order for each sweep over them.

    With symmetric couplings the energy never rises at zero temperature. Above it this is Glauber dynamics,
    which samples the thermal distribution.

    Parameters
    ----------
    steps
        The most sweeps. By default 1000 at zero temperature, and 100 above it, with annealing or
        with read noise.
    anneal_from
        A temperature to cool from, down to the model's own, over the first half of the steps.

    Examples
    --------
    >>> patterns = np.random.default_rng(0).choice([-1, 1], (5, 200))
    >>> memory = cap.store(cap.Hopfield(), patterns)
    >>> memory.recall(patterns, dynamics=cap.Async(steps=20), seed=0).nearest.tolist()
    [0, 1, 2, 3, 4]
    """

    def motion(self, bath: Bath, seed: int) -> Motion:
        return _Sweeping(bath, np.random.default_rng([seed, 3]))


class _Sweeping(Motion):
    """All cues share the orders of update, so at zero temperature a result does not depend on its batch."""

    def __init__(self, bath: Bath, orders: np.random.Generator) -> None:
        self.bath, self.orders, self.limit = bath, orders, bath.limit
        self.jitters = bath.jitters
        sweeps = min(self.limit, _USUAL_SWEEPS) if bath.cold(1) else self.limit
        self.sweeper = bath.network.sweeper(bath.start, sweeps)
        self.values = self.sweeper.states

    def advance(self, step: int) -> Array | None:
        # Unsigned indices spare the kernels a test for negative ones.
        order = self.orders.permutation(self.values.shape[1]).view(np.uint64)
        changed = self.sweeper.sweep(order, self.bath.bars(step, self.values))
        return np.where(changed, MOVING, FIXED_POINT) if self.bath.cold(step) else None

    def keep(self, rows: Array) -> None:
        self.bath.keep(rows)
        self.sweeper.keep(rows)
        self.values = self.sweeper.states
