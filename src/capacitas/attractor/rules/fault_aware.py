"""A rule that trains each neuron around the levels and the stuck devices of its crossbar."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from capacitas.attractor.networks.couplings import Couplings
from capacitas.attractor.networks.devices import Crossbar
from capacitas.attractor.rules import Rule
from capacitas.core.arrays import Array
from capacitas.numerics.bits import Bits

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield

_SHARPNESS, _RATE, _MOMENTUM = 3.0, 0.06, 0.8


class FaultAware(Rule):
    """Raises each neuron's least stabilities Δ = ξ_i h_i/|W_i|, by descent on Σ_μ exp(−3Δ).

    Stuck devices stay as they are, and the others move within the range of the levels. In the second half
    of the steps a few at a time settle on a level, and those still free make up for the rounding.

    Parameters
    ----------
    steps
        The steps of the descent.
    """

    typical_load: ClassVar[float] = 0.42

    steps: Annotated[int, Field(ge=2)] = 160

    def obstacle(self, model: Hopfield) -> str | None:
        if model.synapse != "linear" or model.connectivity < 1:
            return "a synapse or dilution would undo its training, so leave them out"
        return None

    def couplings(self, patterns: Bits) -> Couplings:
        return self.programmed(patterns, Crossbar(patterns.size))

    def programmed(self, patterns: Bits, crossbar: Crossbar) -> Couplings:
        signs, size, top = patterns.signs(np.float32), patterns.size, crossbar.top
        weights, free = signs.T @ signs, ~np.eye(size, dtype=bool)  # one column a neuron, from −1 to 1
        weights *= free
        weights = np.clip(weights / (2 * weights.std() or 1), -1, 1)
        for rows, faults in crossbar.faults():
            np.copyto(weights[rows], faults, where=faults != 0)
            free[rows] &= faults == 0
        turns = np.random.default_rng([crossbar.seed, 6]).random(weights.shape, dtype=np.float32)
        velocity = np.zeros_like(weights)
        for step in range(1, self.steps + 1):
            velocity *= _MOMENTUM
            velocity += _uphill(signs, weights)
            velocity *= free
            speeds = np.sqrt(
                np.einsum("ji,ji->i", velocity, velocity) / (free.sum(axis=0, dtype=np.float32) + 1)
            )
            weights += velocity * (_RATE * min(1, 0.3 + 3 * (1 - step / self.steps)) / (speeds + 1e-6))
            np.clip(weights, -1, 1, out=weights)
            if crossbar.bits and (due := 2 * step / self.steps - 1) > 0:
                levels = crossbar.nearest(top * weights) / top
                settling = free & (turns < due) & (np.abs(levels - weights) < due / top)
                np.copyto(weights, levels, where=settling)
                free &= ~settling
        couplings = crossbar.couplings(crossbar.nearest(top * weights) if crossbar.bits else weights, 1.0)
        couplings.unit = 1 / max(couplings.mean_field(patterns), 1e-6 * math.sqrt(size))
        return couplings

    def bytes_needed(self, size: int, count: int) -> float:
        return 20 * size * count + 8 * size**2


def _uphill(signs: Array, weights: Array) -> Array:
    """The gradient of each neuron's soft minimum of its stabilities, times the length of its weights."""
    lengths = np.sqrt(np.einsum("ji,ji->i", weights, weights)) + 1e-6
    stabilities = signs * (signs @ weights) / lengths
    shares = np.exp(_SHARPNESS * np.maximum(stabilities.min(axis=0) - stabilities, -15))
    shares /= shares.sum(axis=0)
    return np.asarray(signs.T @ (shares * signs) - weights * ((shares * stabilities).sum(axis=0) / lengths))
