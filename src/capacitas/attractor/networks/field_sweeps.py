"""Asynchronous sweeps over a matrix of couplings."""

from __future__ import annotations

import numpy as np

from capacitas.attractor.networks import Sweeper
from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.numerics.jit import kernel


class FieldSweeper(Sweeper):
    """Keeps every neuron's drive. A visit costs nothing, and a flip adds one row of the matrix."""

    def __init__(self, states: Signs, drives: Array, outgoing: Array) -> None:
        super().__init__(states, drives)
        self.outgoing = outgoing

    def sweep(self, order: Array, bars: Floats) -> Array:
        changed = np.zeros(len(self.states), np.bool_)
        for cues in slabs(len(changed), self.outgoing.size, 2**29):
            own_bars = bars[cues] if len(bars) > 1 else bars
            _sweep_fields(self.outgoing, order, own_bars, self.states[cues], self.sums[cues], changed[cues])
        return changed


@kernel()
def _sweep_fields(
    outgoing: Array, order: Array, bars: Floats, states: Signs, drives: Array, changed: Array
) -> None:
    for cue in range(len(states)):
        state, drive, bar = states[cue], drives[cue], bars[cue % len(bars)]
        # A look in memory order is vectorised, and spares a settled cue its last sweep.
        unstable = False
        for i in range(len(state)):
            unstable |= (drive[i] >= bar[i]) != (state[i] > 0)
        if not unstable:
            continue
        for i in order:
            up = drive[i] >= bar[i]
            if up != (state[i] > 0):
                state[i] = -state[i]
                changed[cue] = True
                row, step = outgoing[i], drive.dtype.type(2 * state[i])
                for j in range(len(drive)):
                    drive[j] += step * row[j]
