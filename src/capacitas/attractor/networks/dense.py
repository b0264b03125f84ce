"""The network of a dense memory, with energy −Σ F(ξ·S) for a power or an exponential F.

Setting neuron i to +1 instead of −1 lowers the energy by its drive, Σ ξ_i G(ξ·S − ξ_i S_i), where
G(m) = F(m + 1) − F(m − 1). For S_i = ±1 and M = ξ·S, twice the drive is
Σ ξ_i [G(M − 1) + G(M + 1)] + S_i Σ [G(M − 1) − G(M + 1)]: one dot product, until a neuron flips.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

from capacitas.attractor.networks import Network, Sweeper
from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.numerics.bits import Bits
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import dot

# A drive this small beside the sum of its terms is a tie.
_ROUNDING = 1e-14


class DenseNetwork(Network):
    """Exponentials are taken relative to the largest overlap, so that none overflows."""

    def __init__(self, patterns: Bits, order: int | Literal["exponential"]) -> None:
        super().__init__(patterns.size)
        self.patterns, self.order = patterns, order
        self.by_neuron = patterns.transposed.signs()
        self.origin = 2 * self.size + 1
        m = np.arange(-self.origin, self.size + 2, dtype=np.float64)
        self.steps = (
            np.exp(np.minimum(m, 1)) if order == "exponential" else (m + 1) ** order - (m - 1) ** order
        )

    def _overlaps(self, states: Array) -> Array:
        if states.all():
            return Bits.pack(states).products(self.patterns)
        return self.patterns.project(states.astype(np.float64)).astype(np.int32)

    def drives(self, states: Array) -> Array:
        drives = np.empty(states.shape)
        for cues in slabs(len(states), len(self.patterns)):
            places = self._overlaps(states[cues])
            places += self.origin - (places.max(axis=1, keepdims=True) if self.order == "exponential" else 0)
            below, above = self.steps[places - 1] / 2, self.steps[places + 1] / 2
            pulls = below + above
            drive = self.patterns.transposed.project(pulls)
            drive += states[cues] * (below - above).sum(axis=1, keepdims=True)
            if not states[cues].all():
                drive = np.where(states[cues], drive, self.patterns.transposed.project(self.steps[places]))
            drives[cues] = drive + _ROUNDING * np.abs(pulls).sum(axis=1, keepdims=True)
        return drives

    def energy(self, states: Array) -> Floats:
        """−Σ (ξ·S)^order, or −ln Σ exp(ξ·S), which orders states as the sum does and cannot overflow."""
        overlaps = self._overlaps(states).astype(np.float64)
        if self.order != "exponential":
            return np.asarray(-(overlaps**self.order).sum(axis=1))
        largest = overlaps.max(axis=1)
        return np.asarray(-largest - np.log(np.exp(overlaps - largest[:, None]).sum(axis=1)))

    def sweeper(self, states: Signs, sweeps: int) -> Sweeper:
        return _DenseSweeper(states, self._overlaps(states), self)


class _DenseSweeper(Sweeper):
    def __init__(self, states: Signs, overlaps: Array, network: DenseNetwork) -> None:
        super().__init__(states, overlaps)
        self.network = network

    def sweep(self, order: Array, bars: Floats) -> Array:
        network, changed = self.network, np.zeros(len(self.states), np.bool_)
        tables = network.by_neuron, network.steps, network.origin, network.order == "exponential"
        for cues in slabs(len(changed), network.by_neuron.size, 2**26):
            batch = bars[cues] if len(bars) > 1 else bars, self.states[cues], self.sums[cues], changed[cues]
            for run in slabs(len(order), len(network.patterns), 2**26):
                _sweep(*tables, order[run], *batch)
        return changed


@kernel(fastmath=True)
def _weigh(overlaps: Array, steps: Floats, origin: int, relative: bool, pulls: Floats) -> tuple[float, float]:
    """Fill in each pattern's pull. Returns the factor of S_i in the drive, and the slack for ties."""
    if relative:
        largest = overlaps[0]
        for overlap in overlaps:
            largest = max(largest, overlap)
        origin -= largest
    own = scale = 0.0
    for mu in range(len(overlaps)):
        place = overlaps[mu] + origin
        below, above = steps[np.uint32(place - 1)] / 2, steps[np.uint32(place + 1)] / 2
        pulls[mu] = below + above
        own += below - above
        scale += abs(below + above)
    return own, _ROUNDING * scale


@kernel()
def _sweep(
    by_neuron: Signs,
    steps: Floats,
    origin: int,
    relative: bool,
    neurons: Array,
    bars: Floats,
    states: Signs,
    overlaps: Array,
    changed: Array,
) -> None:
    pulls = np.empty(overlaps.shape[1])
    for cue in range(len(states)):
        state, overlap, bar = states[cue], overlaps[cue], bars[cue % len(bars)]
        own, slack = _weigh(overlap, steps, origin, relative, pulls)
        for i in neurons:
            signs = by_neuron[i]
            if (dot(signs, pulls) + own * state[i] + slack >= bar[i]) != (state[i] > 0):
                state[i] = -state[i]
                changed[cue] = True
                step = 2 * state[i]
                for mu in range(len(overlap)):
                    overlap[mu] += step * signs[mu]
                own, slack = _weigh(overlap, steps, origin, relative, pulls)
