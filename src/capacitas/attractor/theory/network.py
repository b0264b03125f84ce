"""The few numbers of a Hebbian network that its mean-field theories depend on."""

from dataclasses import dataclass

from capacitas.attractor.neurons import Neuron


@dataclass(frozen=True)
class ReducedNetwork:
    """A network in units of its gain, in which a stored pattern's mean field is 1.

    At load α the couplings carry noise of variance (α·`distortion` + `noise`²)/N, where only the part
    `symmetric_distortion` of the first term is the same in both directions.
    """

    neuron: Neuron
    temperature: float
    stochastic: bool
    threshold: float
    bias: float
    distortion: float
    symmetric_distortion: float
    noise: float
    gain: float = 1.0

    @property
    def symmetric(self) -> bool:
        return self.distortion == self.symmetric_distortion

    @property
    def two_state(self) -> bool:
        """Whether the neurons are ±1, at any temperature."""
        return self.stochastic or (self.neuron.thermal and self.temperature == 0)

    def coupling_noise(self, alpha: float) -> float:
        """v = αΔ₀² + η²."""
        return alpha * self.distortion + self.noise**2

    def feedback(self, alpha: float, susceptibility: float) -> float:
        """Γ: how much of its own output returns to a neuron through the others."""
        symmetric_noise = alpha * self.symmetric_distortion + self.noise**2
        return susceptibility * (alpha / (1 - susceptibility) + symmetric_noise)
