"""Which problems the Hebbian theories cover, and the network that each reduces to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from capacitas.attractor.models import DenseMemory, Hopfield
from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.threshold import reduced_network
from capacitas.core.errors import CapacitasError
from capacitas.core.patterns import Patterns
from capacitas.core.theory import Problem


def foreign_obstacle(model: Any) -> str | None:
    """Why no theory covers a kind of memory, or dynamics, from outside the package."""
    if not (model.built_in() and model.chosen_dynamics.built_in()):
        return "it covers only the built-in kinds of memory and dynamics"
    if model.chosen_dynamics.among("winners"):
        return "it does not cover winners dynamics"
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
    return reduced_network(model, bias, problem.size)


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
    problem = Problem(model, model.ensemble(patterns))
    if obstacle := obstacle_from(lambda _: None)(problem):
        raise CapacitasError(f"This theory does not cover {model}: {obstacle}.")
    return problem
