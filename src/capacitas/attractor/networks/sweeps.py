"""Asynchronous sweeps over pairwise couplings: through the fields, or through the overlaps."""

from __future__ import annotations

from collections.abc import Callable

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


class OverlapSweeper(Sweeper):
    """Keeps the overlaps with the rows of a factor, so it needs no N × N matrix. A visit is a dot product.

    It holds their `halves`, which fit 16 bits for twice as many neurons. `remainders` is the drive that is
    lost by rounding those down. `factors` gives the rows of both factors for some neurons, and `diagonal`
    has the type to sum in.
    """

    def __init__(
        self,
        states: Signs,
        halves: Array,
        factors: Callable[[Array], tuple[Array, Array]],
        diagonal: Array,
        remainders: Array | float = 0.0,
    ) -> None:
        super().__init__(states, halves)
        self.factors, self.diagonal, self.remainders = factors, diagonal, remainders

    def sweep(self, order: Array, bars: Floats) -> Array:
        changed, bars = np.zeros(len(self.states), np.bool_), bars - self.remainders
        # Every cue passes over one run of neurons while its rows are still in the cache.
        for run in slabs(len(order), self.sums[0].nbytes, min(2**18, 2**29 / len(changed))):
            neurons = order[run]
            left, right = self.factors(neurons)
            _sweep_overlaps(left, right, self.diagonal, neurons, bars, self.states, self.sums, changed)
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


@kernel(fastmath=True)
def _dot(row: Array, overlaps: Array, like: Array) -> float:
    # Without the casts Numba widens every product to 64 bits.
    kind = like.dtype.type
    total = kind(0)
    for mu in range(len(row)):
        total = kind(total + kind(row[mu]) * kind(overlaps[mu]))
    return float(total)


@kernel()
def _sweep_overlaps(
    left: Array,
    right: Array,
    diagonal: Array,
    neurons: Array,
    bars: Floats,
    states: Signs,
    halves: Array,
    changed: Array,
) -> None:
    for cue in range(len(states)):
        state, half, bar = states[cue], halves[cue], bars[cue % len(bars)]
        for k in range(len(neurons)):
            i = neurons[k]
            up = 2 * _dot(left[k], half, diagonal) - diagonal[i] * state[i] >= bar[i]
            if up != (state[i] > 0):
                state[i] = -state[i]
                changed[cue] = True
                row, step = right[k], half.dtype.type(state[i])
                for mu in range(len(half)):
                    half[mu] += step * row[mu]
