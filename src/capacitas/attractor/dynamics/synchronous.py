"""All neurons at once."""

from __future__ import annotations

import numpy as np

from capacitas.attractor.dynamics import CYCLE, FIXED_POINT, MOVING, Motion
from capacitas.attractor.dynamics.two_state import Bath, TwoState
from capacitas.core.arrays import Array, signs_of


class Sync(TwoState):
    """Updates every neuron from the same previous state: the Little model. It can end in a cycle.

    Parameters
    ----------
    steps
        The most updates. By default 1000 at zero temperature, and 100 above it, with annealing or
        with read noise.
    anneal_from
        A temperature to cool from, down to the model's own, over the first half of the steps.

    Examples
    --------
    >>> patterns = np.random.default_rng(0).choice([-1, 1], (5, 200))
    >>> memory = cap.store(cap.Hopfield(), patterns)
    >>> memory.recall(patterns, dynamics=cap.Sync(steps=20), seed=0).nearest.tolist()
    [0, 1, 2, 3, 4]
    """

    def motion(self, bath: Bath, seed: int) -> Motion:
        return _Stepping(bath)


class _Stepping(Motion):
    """Sees a 2-cycle at once, and a longer one by Brent's method: a landmark set at each power of two."""

    def __init__(self, bath: Bath) -> None:
        self.bath, self.limit = bath, bath.limit
        self.jitters = bath.jitters
        self.values = self.previous = self.landmark = bath.start

    def advance(self, step: int) -> Array | None:
        network, bars = self.bath.network, self.bath.bars(step, self.values)
        new = signs_of(self.bath.dynamics.firing(network, network.drives(self.values), bars))
        if not self.bath.cold(step):
            self.values = self.previous = self.landmark = new
            return None
        fixed, *returned = ((new == old).all(axis=1) for old in (self.values, self.previous, self.landmark))
        self.previous, self.values = self.values, new
        if step.bit_count() == 1:
            self.landmark = new
        return np.where(fixed, FIXED_POINT, np.where(returned[0] | returned[1], CYCLE, MOVING))

    def keep(self, rows: Array) -> None:
        self.bath.keep(rows)
        self.values, self.previous, self.landmark = (
            self.values[rows],
            self.previous[rows],
            self.landmark[rows],
        )
