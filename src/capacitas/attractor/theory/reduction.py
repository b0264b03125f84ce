"""The few numbers of a Hebbian network that its mean-field theories depend on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from capacitas.attractor.models import DenseMemory, Hopfield
from capacitas.attractor.neurons import Neuron
from capacitas.attractor.theory.sompolinsky import synapse_moments
from capacitas.core.errors import CapacitasError
from capacitas.core.patterns import Patterns
from capacitas.core.theory import Problem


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


def foreign_obstacle(model: Any) -> str | None:
    """Why no theory covers a kind of memory, or dynamics, from outside the package."""
    if not (model.built_in() and model.chosen_dynamics.built_in()):
        return "it covers only the built-in kinds of memory and dynamics"
    neuron = getattr(model, "neuron", None)
    if neuron and neuron.thermal and not neuron.built_in():
        return "of the neurons with a temperature it covers sign and tanh"
    return None


def reduced(problem: Problem[Any]) -> ReducedNetwork:
    """The network of a problem, or a refusal that says why no Hebbian theory covers it."""
    model, bias = problem.model, problem.patterns.bias
    if obstacle := foreign_obstacle(model):
        raise CapacitasError(f"{obstacle.capitalize()}.")
    if isinstance(model, DenseMemory):
        if model.order != 2:
            raise CapacitasError("It is a theory of pairwise couplings.")
        model = Hopfield()
    if not model.rule.among("hebb", "covariance"):
        raise CapacitasError("It is a theory of the Hebb and covariance rules.")
    if problem.patterns.correlation:
        raise CapacitasError("It needs patterns whose bits are independent.")
    if obstacle := problem.patterns.uncovered("bias", "coding_level"):
        raise CapacitasError(f"{obstacle.capitalize()}.")
    if problem.patterns.coding_level:
        bias = 2 * problem.patterns.coding_level - 1
    if bias and model.rule == "hebb":
        raise CapacitasError(
            "The Hebb rule stores only a few biased patterns, whatever N. Use rule='covariance'."
        )
    moments = synapse_moments(model.synapse)
    distortion = (1 + moments.distortion) / model.connectivity - 1
    gain = moments.gain
    return ReducedNetwork(
        neuron=model.neuron,
        temperature=model.temperature / gain,
        stochastic=model.temperature > 0 and model.chosen_dynamics.name in ("async", "sync"),
        threshold=model.threshold / gain,
        bias=bias,
        distortion=distortion,
        symmetric_distortion=distortion if model.symmetric else moments.distortion,
        noise=model.noise / gain,
    )


def obstacle_from(check: Callable[[ReducedNetwork], str | None]) -> Callable[[Problem[Any]], str | None]:
    """A theory's `obstacle`: whatever `reduced` refuses, and then whatever `check` objects to."""

    def obstacle(problem: Problem[Any]) -> str | None:
        try:
            return check(reduced(problem))
        except CapacitasError as refusal:
            sentence = str(refusal)
            return sentence[0].lower() + sentence[1:].removesuffix(".")

    return obstacle


def problem_of(model: Hopfield | None, patterns: Patterns | None = None) -> Problem[Hopfield]:
    """The problem that a public function is asked about, by default the standard Hopfield network."""
    model = Hopfield() if model is None else model
    if not isinstance(model, Hopfield):
        raise CapacitasError(f"model must be a Hopfield object, not {model!r}.")
    return Problem(model, model.ensemble(patterns))
