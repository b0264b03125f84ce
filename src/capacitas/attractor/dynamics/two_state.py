"""What asynchronous and synchronous updates of ±1 neurons share: temperature, read noise and held neurons."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from capacitas.attractor.dynamics import Cues, Dynamics, Motion
from capacitas.attractor.networks import Network
from capacitas.core.arrays import Array, Floats, signs_of
from capacitas.core.spec import Count, Positive

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield, MemoryModel


class TwoState(Dynamics):
    """A neuron takes the sign of its field, or at T > 0 is +1 with chance 1/(1 + exp(−2·field/T))."""

    steps: Count | None = None
    anneal_from: Positive | None = None

    def obstacle(self, model: Hopfield) -> str | None:
        if model.neuron != "sign":
            return f"they update ±1 states, and the {model.neuron.name} neuron is analog"
        if self.anneal_from is not None and self.anneal_from <= model.temperature:
            return f"anneal_from={self.anneal_from:g} is not above the temperature {model.temperature:g}"
        return None

    def limit(self, temperature: float) -> int:
        return self.steps or (100 if temperature or self.anneal_from else 1000)

    def temperature_at(self, step: int, final: float) -> float:
        """Falls linearly from `anneal_from` over the first half of the steps."""
        if self.anneal_from is None:
            return final
        return final + (self.anneal_from - final) * max(0, 1 - 2 * (step - 1) / self.limit(final))

    def prepare(self, model: MemoryModel, network: Network, seed: int) -> Callable[[Cues], Motion]:
        noise = np.random.default_rng([seed, 2])
        return lambda cues: self.motion(Bath(self, model.temperature, network, noise, cues), seed)

    @abstractmethod
    def motion(self, bath: Bath, seed: int) -> Motion:
        """Set a batch in motion."""


class Bath:
    """The start of a batch, and at each step the drive that each neuron must reach to take +1."""

    def __init__(
        self, dynamics: TwoState, temperature: float, network: Network, noise: np.random.Generator, cues: Cues
    ) -> None:
        self.dynamics, self.temperature, self.network, self.noise = dynamics, temperature, network, noise
        self.limit = dynamics.limit(temperature or network.read_noise)
        self.jitters = bool(temperature or network.read_noise)
        self.cold_bars, self.start = network.bars(), cues.values
        if not self.start.all():
            drives = network.drives(_evidence(self.start, network.resting))
            guess = signs_of(dynamics.firing(network, drives, self.cold_bars))
            self.start = np.where(self.start, self.start, guess)
        if cues.held is not None:
            self.cold_bars = np.ascontiguousarray(np.where(cues.held, -np.inf * self.start, self.cold_bars))

    def cold(self, step: int) -> bool:
        return not (self.network.read_noise or self.dynamics.temperature_at(step, self.temperature))

    def bars(self, step: int, states: Array) -> Floats:
        """Logistic noise on the threshold gives exactly the heat-bath probability."""
        bars = self.cold_bars
        if temperature := self.dynamics.temperature_at(step, self.temperature):
            # The shift keeps a draw of exactly 0 off the pole.
            bars = self.noise.random(states.shape) + 2.0**-60
            bars /= 1 - bars
            np.log(bars, out=bars)
            bars *= temperature / (2 * self.network.unit)
            bars += self.cold_bars
        return bars + self._misreadings(states) if self.network.read_noise else bars

    def _misreadings(self, states: Array) -> Floats:
        """The errors in reading all of a neuron's synapses add up to one Gaussian."""
        powers = np.square(states - self.network.resting)
        spread = np.sqrt(powers.sum(axis=1, keepdims=True) - powers)
        return np.asarray(self.network.read_noise * spread * self.noise.standard_normal(states.shape))

    def keep(self, rows: Array) -> None:
        if len(self.cold_bars) > 1:
            self.cold_bars = self.cold_bars[rows]


def _evidence(cues: Array, resting: float) -> Array:
    """Partly known cues as states that drive as whole ones would: the unknown rest, and the known make up."""
    if not resting:
        return cues
    signals = np.where(cues, cues - resting, 0)
    missing = (1 - resting**2) / (np.square(signals).mean(axis=1, keepdims=True) + 1e-12)
    return np.asarray(resting + signals * np.maximum(missing, 1))
