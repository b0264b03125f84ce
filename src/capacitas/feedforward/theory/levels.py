"""The map from a model and a level to its method, the best estimate first."""

import pkgutil
from collections.abc import Callable
from typing import Any

from capacitas.core.theory import Problem, Theory
from capacitas.feedforward.theory import coverage
from capacitas.feedforward.theory.goal import goal_of

_BROKEN, _SYMMETRIC = ("1rsb", "one-step symmetry breaking"), ("rs", "replica symmetric")


def _method(usual: str, fully_wired: str | None = None) -> Callable[..., Any]:
    """A function of this package, loaded on first use: most need SciPy's solvers, which are slow to load."""

    def call(problem: Problem[Any], *load: float) -> Any:
        path = fully_wired if fully_wired and goal_of(problem).shared_inputs else usual
        return pkgutil.resolve_name(f"{__package__}.{path}")(problem, *load)

    return call


OF_MACHINES: tuple[Theory[Any], ...] = (
    Theory(
        "separability", "exact separability", coverage.separable_obstacle, _method("separability:capacity")
    ),
    Theory(
        "zero-entropy",
        "zero entropy",
        coverage.zero_entropy_obstacle,
        _method("tree.zero_entropy:capacity"),
        _method("tree.symmetric_state:state"),
    ),
    Theory(
        *_BROKEN,
        coverage.broken_obstacle,
        _method("tree.broken:capacity"),
        _method("tree.broken_state:state"),
    ),
    Theory(
        *_SYMMETRIC,
        coverage.symmetric_obstacle,
        _method("tree.symmetric:capacity", "full.capacity:capacity"),
        _method("tree.symmetric_state:state", "full.state:state"),
    ),
    Theory("bound", "rigorous bound", coverage.bound_obstacle, _method("bound:capacity"), best=False),
)
OF_WIDE_TREES: tuple[Theory[Any], ...] = (
    Theory(*_BROKEN, coverage.wide_obstacle, _method("tree.broken:wide_capacity")),
    Theory(*_SYMMETRIC, coverage.wide_obstacle, _method("wide:capacity")),
)
