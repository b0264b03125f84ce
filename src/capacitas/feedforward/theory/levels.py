"""The map from a model and a level to its method, the best estimate first."""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from capacitas.core.theory import Problem, Theory
from capacitas.feedforward.theory import coverage
from capacitas.feedforward.theory.goal import goal_of

_BROKEN, SYMMETRIC = ("1rsb", "one-step symmetry breaking"), ("rs", "replica symmetric")
ZERO_ENTROPY, BOUND = ("zero-entropy", "zero entropy"), ("bound", "rigorous bound")


def method(usual: str, fully_wired: str | None = None) -> Callable[..., Any]:
    """A function of this package, loaded on first use: most need SciPy's solvers, which are slow to load."""

    def call(problem: Problem[Any], *load: float, **options: Any) -> Any:
        path = fully_wired if fully_wired and goal_of(problem).shared_inputs else usual
        return pkgutil.resolve_name(f"{__package__}.{path}")(problem, *load, **options)

    return call


def _beyond_one_step(obstacle: Callable[..., str | None], slow: Callable[..., bool]) -> list[Theory[Any]]:
    """Full breaking, and each number of steps on the way to it."""
    return [
        Theory(
            f"{steps or 'full-'}rsb",
            f"{steps}-step symmetry breaking" if steps else "full symmetry breaking",
            partial(obstacle, steps=steps),
            partial(method("tree.limit:capacity"), steps=steps),
            slow=partial(slow, steps=steps),
            listed=not steps,
        )
        for steps in (None, *range(coverage.MOST_STEPS, 1, -1))
    ]


OF_MACHINES: tuple[Theory[Any], ...] = (
    Theory(
        "separability", "exact separability", coverage.separable_obstacle, method("separability:capacity")
    ),
    Theory(
        *ZERO_ENTROPY,
        coverage.zero_entropy_obstacle,
        method("tree.zero_entropy:capacity"),
        method("tree.symmetric_state:state"),
    ),
    *_beyond_one_step(coverage.steps_obstacle, coverage.steps_are_slow),
    Theory(
        *_BROKEN,
        coverage.broken_obstacle,
        method("tree.broken:capacity"),
        method("tree.broken_state:state"),
    ),
    Theory(
        *SYMMETRIC,
        coverage.symmetric_obstacle,
        method("tree.symmetric:capacity", "full.capacity:capacity"),
        method("tree.symmetric_state:state", "full.state:state"),
    ),
    Theory(
        "zero-overlap",
        "one step at zero overlap",
        coverage.zero_overlap_obstacle,
        method("tree.broken:zero_overlap_capacity"),
        best=False,
        listed=False,
    ),
    Theory(*BOUND, coverage.bound_obstacle, method("bound:capacity"), best=False),
)
OF_WIDE_TREES: tuple[Theory[Any], ...] = (
    *_beyond_one_step(
        lambda problem, steps: coverage.wide_broken_obstacle(problem), lambda _, steps: (steps or 0) > 8
    ),
    Theory(*_BROKEN, coverage.wide_broken_obstacle, method("tree.broken:capacity")),
    Theory(*SYMMETRIC, coverage.wide_obstacle, method("wide:capacity")),
)
