"""What each calculation covers. An obstacle is a clause that says why a problem is not covered, or None."""

from collections.abc import Callable
from typing import Any

from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS, Model
from capacitas.core.patterns import Patterns
from capacitas.core.theory import Problem
from capacitas.feedforward.models import MachineModel, WideCommittee
from capacitas.feedforward.outputs import MAX_TABLE_UNITS
from capacitas.feedforward.theory.goal import Goal, counts_only, goal_of

Obstacle = Callable[[Problem[Any]], str | None]

MOST_FULLY_WIRED = 101
# The most units, by the form of the goal.
_RS_TABLE_UNITS = 10
_STATE_UNITS = {"quorum": 51, "parity": 10, "table": 10}
_BROKEN_UNITS = {"quorum": 21, "parity": 1_000_001, "table": 5}
_BROKEN_OFFSET = {"quorum": 2.0, "parity": 0.0, "table": 1.0}
MOST_STEPS = 10


def covered(model: Model, patterns: Patterns | None, obstacle: Obstacle) -> Problem[Any]:
    """The problem that the caller of a helper function means, or a refusal if it has this obstacle."""
    model = MODELS.resolve(model)
    if not isinstance(model, MachineModel | WideCommittee):
        raise CapacitasError(f"This needs a feedforward model, not {model}.")
    problem = Problem(model, model.ensemble(patterns))
    if why := obstacle(problem):
        raise CapacitasError(f"This theory does not cover {model}: {why}.")
    return problem


def bound_obstacle(problem: Problem[MachineModel]) -> str | None:
    if problem.model.machine.margin < 0:
        return "with a negative margin one network stores many labellings, so counting proves nothing"
    any_inputs = problem.patterns.uncovered(
        "label_bias", "bias", "correlation", "covariance", "rank", "coding_level"
    )
    return any_inputs or problem.model.machine.uncovered(["real", "binary"])


def separable_obstacle(problem: Problem[MachineModel]) -> str | None:
    machine, patterns = problem.model.machine, problem.patterns
    if patterns.plain or patterns.uncovered("teacher_noise", "covariance", "rank"):
        return "it is for patterns with teacher_noise, a covariance or a rank, and nothing else"
    if machine.hidden > 1 or not machine.scale_free or machine.output.table.tolist() != [-1, 1]:
        return "it covers the perceptron with real weights and no margin"
    if patterns.teacher_noise == 0:
        return "without noise the teacher itself stores any number of patterns"
    if patterns.rank and not problem.size:
        return "the load counts patterns an input, so a rank needs a size too"
    return machine.uncovered(["real"])


def wide_obstacle(problem: Problem[WideCommittee]) -> str | None:
    if type(problem.model) is not WideCommittee:
        return "it knows nothing of what a subclass changes"
    if problem.model.margin < -30:
        return "it covers margins down to −30"
    return None if problem.patterns.plain else "it covers a wide committee only for unbiased patterns"


def wide_broken_obstacle(problem: Problem[WideCommittee]) -> str | None:
    return wide_obstacle(problem) or (
        "it covers margins from −8 to 8" if abs(problem.model.margin) > 8 else None
    )


def replica_obstacle(problem: Problem[MachineModel], weights: str) -> str | None:
    """Why the replica calculations for this weight set cannot start."""
    machine, patterns = problem.model.machine, problem.patterns
    if obstacle := machine.uncovered([weights], intercept=machine.hidden == 1 and weights == "real"):
        return obstacle
    if patterns.correlation:
        return "it assumes uncorrelated inputs"
    if obstacle := patterns.uncovered("bias", "label_bias"):
        return obstacle
    if not counts_only(machine.output) and machine.hidden > MAX_TABLE_UNITS:
        return f"it covers unequal votes only up to {MAX_TABLE_UNITS} hidden units"
    if machine.margin and not machine.output.rising:
        return "with a margin it needs an output that rises with each unit"
    if patterns.bias and (goal_of(problem).units > 1 or weights != "real"):
        return "it covers biased inputs only for a perceptron with real weights"
    return None


def symmetric_obstacle(problem: Problem[MachineModel]) -> str | None:
    if obstacle := replica_obstacle(problem, "real"):
        return obstacle
    goal = goal_of(problem)
    if goal.shared_inputs and not (goal.plain_majority and goal.units <= MOST_FULLY_WIRED):
        return f"with full wiring it covers the plain majority of up to {MOST_FULLY_WIRED} hidden units"
    if goal.form == "table" and goal.units > _RS_TABLE_UNITS:
        return f"it covers unequal votes and general Boolean functions up to {_RS_TABLE_UNITS} hidden units"
    return None


def broken_obstacle(problem: Problem[MachineModel]) -> str | None:
    if obstacle := replica_obstacle(problem, "real"):
        return obstacle
    goal = goal_of(problem)
    if goal.convex:
        return "the solutions form a convex set, so replica symmetry is exact"
    most = _BROKEN_OFFSET[goal.form]
    if goal.units > 1 and max(abs(demand.offset) for demand in goal.demands) > most:
        return f"for these hidden units it covers a margin and threshold of up to {most:g} together"
    return _range_obstacle(goal, _BROKEN_UNITS[goal.form])


def steps_obstacle(problem: Problem[MachineModel], steps: int | None) -> str | None:
    """Why so many steps are out of reach. None stands for their limit."""
    if obstacle := broken_obstacle(problem):
        return obstacle
    goal = goal_of(problem)
    if goal.free_shift and problem.patterns.label_bias:
        return "beyond one step it covers biased inputs only with unbiased labels"
    if goal.units <= 3:
        return None
    if goal.form != "quorum":
        return "beyond one step it covers parity, unequal votes and Boolean functions up to 3 hidden units"
    if goal.units > (7 if steps == 2 else 5):
        return "it covers up to 7 hidden units at two steps, and up to 5 at more"
    if goal.units > 5 and not goal.plain_majority:
        return "beyond one step it covers a margin or threshold only up to 5 hidden units"
    if max(abs(demand.offset) for demand in goal.demands) > 1:
        return "beyond one step and 3 hidden units it covers a margin and threshold of up to 1 together"
    return None


def steps_are_slow(problem: Problem[MachineModel], steps: int | None) -> bool:
    """Whether a problem without a `steps_obstacle` takes over about three seconds."""
    goal = goal_of(problem)
    offset = max(demand.offset for demand in goal.demands)
    if goal.form == "table" or goal.units > 5:
        return True
    if goal.units > 3:
        return steps != 2 or offset > 0.5
    if goal.units > 1 and offset > 1:
        return steps != 2
    return (steps or 0) > (8 if goal.units == 1 else 5)


def zero_overlap_obstacle(problem: Problem[MachineModel]) -> str | None:
    if obstacle := broken_obstacle(problem):
        return obstacle
    return None if goal_of(problem).plain_majority else "it covers the plain majority"


def zero_entropy_obstacle(problem: Problem[MachineModel]) -> str | None:
    if obstacle := replica_obstacle(problem, "binary"):
        return obstacle
    if goal_of(problem).form != "quorum":
        return "it needs equal votes, since unequal units run out of entropy at different loads"
    return state_obstacle(problem)


def state_obstacle(problem: Problem[Any]) -> str | None:
    """Why the saddle point of a tree below capacity is out of reach, for a problem with a replica theory."""
    goal = goal_of(problem)
    return _range_obstacle(goal, _STATE_UNITS[goal.form])


def require_below(alpha: float, capacity: float) -> None:
    if alpha >= capacity:
        raise CapacitasError(
            f"alpha={alpha:g} is not below the capacity at this level, {capacity:.7g}, so no weights are "
            "left to describe. Use a smaller load."
        )


def _range_obstacle(goal: Goal, most_units: int) -> str | None:
    """Why an average over all the hidden fields is out of reach."""
    if goal.shared_inputs:
        return "it covers only the tree"
    if goal.units > most_units:
        return f"it covers this output function up to {most_units} hidden units"
    if goal.units > 1 and goal.chance_of_error < 1e-3:
        return "random weights already store over 99.9% of the patterns, and it cannot resolve the rest"
    if min(demand.offset for demand in goal.demands) < -8 and goal.chance_of_error < 1e-3:
        return "it covers margins down to −8"
    return None
