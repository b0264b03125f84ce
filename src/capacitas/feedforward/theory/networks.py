"""The theories of smooth units and of constrained weights, and what each covers."""

from dataclasses import replace
from typing import Any

from capacitas.core.patterns import Patterns
from capacitas.core.theory import Problem, Theory
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.smooth import SmoothMachine
from capacitas.feedforward.theory import coverage
from capacitas.feedforward.theory.levels import BOUND, SYMMETRIC, ZERO_ENTROPY, method
from capacitas.feedforward.threshold import ThresholdUnit

_MOST_LEVEL_UNITS = 21


class _Bare(MachineModel):
    """A machine, as a model for the calculations on it."""

    given: Any

    @property
    def machine(self) -> Machine:
        return self.given  # type: ignore[no-any-return]


def with_weights(problem: Problem[MachineModel], weight_type: str) -> Problem[MachineModel]:
    """The same problem for another weight set. An intercept takes up the mean of the inputs."""
    machine, patterns = problem.model.machine, problem.patterns
    if (
        machine.intercept
        and not machine.margin
        and not patterns.uncovered("label_bias", "bias", "coding_level")
    ):
        patterns = Patterns(kind="gaussian", label_bias=patterns.label_bias)
    return Problem(_Bare(replace(machine, weight_type=weight_type)), patterns, problem.size)


def _smooth_obstacle(problem: Problem[MachineModel]) -> str | None:
    machine = problem.model.machine
    assert isinstance(machine, SmoothMachine)
    if machine.wiring != "tree" or machine.output.learned or machine.intercept:
        return "it needs wiring='tree', readout='fixed' and intercept=False"
    if not machine.weight_type.among("real", "non-negative"):
        return "it needs real or non-negative weights"
    if machine.hidden % 2 and not machine.output.activation.odd:
        return "with a curve that is not odd it needs an even number of units, so that all are alike"
    return problem.patterns.uncovered()


def _threshold_obstacle(problem: Problem[MachineModel]) -> str | None:
    if obstacle := problem.patterns.uncovered("coding_level", "label_bias"):
        return obstacle
    if not problem.patterns.coding_level:
        return "it needs inputs of 0 and 1, so give the patterns a coding_level"
    if problem.model.machine.margin and not problem.size:
        return "a margin weighs more as the number of inputs grows, so it needs a size"
    return None


def _signed_obstacle(problem: Problem[MachineModel]) -> str | None:
    real = with_weights(problem, "real")
    if real.model.machine.wiring != "tree":
        return "for non-negative weights it covers only the tree"
    if real.patterns.bias:
        return "for non-negative weights it needs inputs of mean zero"
    return coverage.symmetric_obstacle(real)


def _levels_obstacle(problem: Problem[MachineModel]) -> str | None:
    machine = problem.model.machine
    if machine.margin or machine.hidden_threshold:
        return "for these weights it covers no margin and no hidden threshold"
    if machine.hidden > _MOST_LEVEL_UNITS:
        return f"for these weights it covers up to {_MOST_LEVEL_UNITS} hidden units"
    return coverage.zero_entropy_obstacle(with_weights(problem, "binary"))


def _bound_obstacle(problem: Problem[MachineModel]) -> str | None:
    return coverage.bound_obstacle(with_weights(problem, "real"))


def theories_of(machine: Machine) -> tuple[Theory[Any], ...]:
    """For smooth units, a fixed threshold, non-negative weights or levels."""
    if isinstance(machine, SmoothMachine):
        return (Theory(*SYMMETRIC, _smooth_obstacle, method("tree.smooth:capacity")),)
    if isinstance(machine, ThresholdUnit):
        return (Theory(*SYMMETRIC, _threshold_obstacle, method("constrained:threshold_capacity")),)
    bound = Theory(*BOUND, _bound_obstacle, method("bound:capacity"), best=False)
    if machine.weight_type == "non-negative":
        return Theory(*SYMMETRIC, _signed_obstacle, method("constrained:signed_capacity")), bound
    return Theory(*ZERO_ENTROPY, _levels_obstacle, method("constrained:levels_capacity")), bound
