"""Minimum probability flow: symmetric couplings and thresholds that make the patterns fixed points."""

from __future__ import annotations

import math
from itertools import islice
from typing import ClassVar

import numpy as np

from capacitas.attractor.networks.couplings import Couplings, Matrix
from capacitas.attractor.rules import Rule
from capacitas.core.arrays import Array
from capacitas.core.spec import Count
from capacitas.numerics.bits import Bits
from capacitas.numerics.quasi_newton import descent

_PATIENCE, _STALLED = 20, 1e-4


class ProbabilityFlow(Rule):
    """Lowers the convex flow K = Σ_μ Σ_i exp(−ξ_i h_i), where h is the field at pattern ξ, until K < 1.

    Every term is then below 1, so every pattern is a fixed point.

    Parameters
    ----------
    steps
        The most quasi-Newton steps.

    References
    ----------
    Hillar, Sohl-Dickstein and Koepsell (2012).
    """

    name: ClassVar[str] = "mpf"
    typical_load: ClassVar[float] = 0.55

    steps: Count = 2000

    def couplings(self, patterns: Bits) -> Couplings:
        size, flow = patterns.size, _Flow(patterns.signs(np.float32))
        point, values = np.zeros(size * (size + 1), np.float32), []
        for point, value in islice(descent(flow, point, size / 4), self.steps):  # noqa: B007, B020
            values.append(value)
            if value < 0 or (len(values) > _PATIENCE and values[-_PATIENCE] - value < _STALLED):
                break
        weights, biases = point[:-size].reshape(size, size), point[-size:]
        gain = float(np.mean(flow.signs * (flow.centred @ weights + biases))) or 1.0
        # Fused and plain arithmetic can round the two halves differently.
        couplings = Matrix(np.minimum(weights, weights.T), 1 / gain, symmetric=True)
        couplings.thresholds += (flow.means.astype(np.float64) @ couplings.outgoing - biases) / gain
        fired = couplings.drives(patterns.signs()) >= couplings.bars()
        if unstable := np.count_nonzero((fired != (flow.signs > 0)).any(axis=1)):
            cause = "ran out of steps" if len(values) == self.steps else "has stopped falling"
            couplings.note = (
                f"The flow {cause}, and {unstable:,} of {len(patterns):,} patterns are not stable."
            )
        return couplings

    def bytes_needed(self, size: int, count: int) -> float:
        return size * (120 * size + 30 * count)


class _Flow:
    """ln K, its gradient and the ease of each move, for the couplings and then the biases in one vector.

    The inputs are centred, which changes only the biases and shortens the descent for correlated patterns.
    """

    def __init__(self, signs: Array) -> None:
        self.signs, self.means = signs, signs.mean(axis=0)
        self.centred, self.against = signs - self.means, -signs

    def __call__(self, point: Array) -> tuple[float, Array, Array]:
        size = len(self.means)
        flows = self.centred @ point[:-size].reshape(size, size)
        flows += point[-size:]
        flows *= self.against
        flows -= (largest := flows.max())
        np.exp(np.maximum(flows, -50, out=flows), out=flows)  # subnormal numbers are slow
        of_neurons = flows.sum(axis=0)
        total = float(of_neurons.sum())
        # The curvature in W_ij is the flow of neurons i and j. Half of that correction is safe.
        of_neurons = (of_neurons * (size / total) + 1e-3) / 2
        ease = 1 / np.sqrt(np.vstack([of_neurons[:, None] + of_neurons, 2 * of_neurons]))
        flows *= self.against
        gradient, halves = np.empty_like(point), self.centred.T @ flows
        np.fill_diagonal(halves, 0)
        np.add(halves, halves.T, out=gradient[:-size].reshape(size, size))
        np.multiply(flows.sum(axis=0), 2, out=gradient[-size:])
        gradient /= 2 * total
        return float(largest) + math.log(total), gradient, ease.ravel()
