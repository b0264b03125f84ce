"""Levels of theory, their results, and the choice among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.model import MODELS, Model
from capacitas.core.patterns import Patterns
from capacitas.core.spec import Count, NonNegative, checked

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Problem(Generic[M]):
    """What a theory is asked about. `size` is None in the limit of many inputs."""

    model: M
    patterns: Patterns
    size: int | None = None


class _NamedValues:
    """Lets the entries of `order_parameters` be read as attributes."""

    def __getattr__(self, key: str) -> Any:
        values = vars(self).get("order_parameters", {})
        if key not in values:
            raise AttributeError(f"No {key!r} here. The order parameters are: {', '.join(values)}.")
        return values[key]


@dataclass(frozen=True)
class Prediction(_NamedValues):
    """A capacity from theory. Order parameters also read as attributes, as in ``prediction.q0``.

    `error` estimates the numerical error of `alpha`. `replica_stable` says whether replica symmetry
    holds at this load, and is None where that is not known or does not apply. `scope` says what the
    number is for, in a few words.
    """

    alpha: float
    error: float
    kind: Literal["exact", "estimate", "lower estimate", "upper estimate", "rigorous bound"]
    order_parameters: Mapping[str, Any] = field(default_factory=dict)
    replica_stable: bool | None = None
    note: str = ""
    level: str = ""
    title: str = ""
    scale: str = "p/N"
    alpha_per_weight: float | None = None
    count: float | None = None
    scope: str = ""

    def exceeds(self, bound: Prediction) -> bool:
        """Whether this lies above `bound` by more than their numerical errors."""
        return self.alpha - self.error > bound.alpha + bound.error

    @property
    def label(self) -> str:
        """The level in words, with a warning where it is known to fail."""
        return self.title + (" (unstable)" if self.level == "rs" and self.replica_stable is False else "")

    def __str__(self) -> str:
        kind = "" if self.kind == self.label else f", {self.kind}"
        return f"alpha = {self.alpha:.6g} ± {self.error:.1g}: {self.label}{kind}"


@dataclass(frozen=True)
class OrderParameters(_NamedValues):
    """The state of a model at one load. Each value also reads as an attribute, as in ``state.q``.

    Where several solutions coexist this is the one that `branch` names, and `others` holds the rest.
    """

    alpha: float
    order_parameters: Mapping[str, Any]
    error: float
    replica_stable: bool | None = None
    branch: str = ""
    others: tuple[OrderParameters, ...] = ()
    level: str = ""


@dataclass(frozen=True)
class Theory(Generic[M]):
    """One level of theory for the models of a family.

    `obstacle` says at once, as a clause, why the theory does not cover a problem, or returns None.
    `state` gives the order parameters at a load, and refuses problems and loads that it cannot solve.
    A theory with `best=False` answers another question than "what is the capacity?", or bounds it, so
    `predict` gives it only by name.
    """

    level: str
    title: str
    obstacle: Callable[[Problem[M]], str | None]
    capacity: Callable[[Problem[M]], Prediction]
    state: Callable[[Problem[M], float], OrderParameters] | None = None
    best: bool = True


def levels(model: Model, *, patterns: Patterns | None = None, size: int | None = None) -> list[str]:
    """The levels of theory that cover this model and these patterns, the best estimate first."""
    return [theory.level for theory in _covering(_problem(model, patterns, size))]


def predict(
    model: Model, level: str | None = None, *, patterns: Patterns | None = None, size: int | None = None
) -> Prediction:
    """The capacity of `model` from theory.

    Parameters
    ----------
    level
        One of `levels(model)`. By default the best estimate, which is never a bound or above one.
    patterns
        The ensemble of patterns.
    size
        N, for the theories that depend on it. The result then also gives the number of patterns.
    """
    problem = _problem(model, patterns, size)
    if level is not None:
        return _capacity(_named(problem, level), problem)
    theories = _covering(problem)
    best = next((theory for theory in theories if theory.best), None)
    if best is None:
        raise CapacitasError(f"There is no estimate for {problem.model}. {_what_exists(problem)}")
    prediction = _capacity(best, problem)
    for bound in (_capacity(theory, problem) for theory in theories if theory.level == "bound"):
        if prediction.exceeds(bound):
            raise CapacitasError(
                f"The only estimate for {problem.model}, {prediction.alpha:.4g} at level {best.level!r}, "
                f"is above the rigorous bound {bound.alpha:.4g}. Ask for a level by name: "
                f"{', '.join(theory.level for theory in theories)}."
            )
    return prediction


def order_parameters(
    model: Model, alpha: float, level: str | None = None, *, patterns: Patterns | None = None
) -> OrderParameters:
    """The order parameters of `model` at load `alpha`, by default in replica symmetry where it applies."""
    problem = _problem(model, patterns, None)
    alpha = checked("alpha", alpha, NonNegative)
    solvable = [theory.level for theory in _covering(problem) if theory.state]
    if level is None:
        if not solvable:
            known = "It is covered only at capacity." if _covering(problem) else _what_exists(problem)
            raise CapacitasError(f"No theory gives order parameters for {model}. {known}")
        level = "rs" if "rs" in solvable else solvable[0]
    theory = _named(problem, level)
    if theory.state is None:
        raise CapacitasError(
            f"Level {level!r} has no order parameters below capacity. "
            f"Levels that do: {', '.join(solvable) or 'none'}."
        )
    state = theory.state(problem, alpha)
    return replace(state, level=level, others=tuple(replace(other, level=level) for other in state.others))


def _problem(model: Model, patterns: Patterns | None, size: int | None) -> Problem[Model]:
    model = MODELS.resolve(model)
    return Problem(model, model.ensemble(patterns), checked("size", size, Count | None))


def _covering(problem: Problem[Model]) -> list[Theory[Any]]:
    return [theory for theory in problem.model.theories() if theory.obstacle(problem) is None]


def _named(problem: Problem[Model], level: str) -> Theory[Any]:
    theories = {theory.level: theory for theory in problem.model.theories()}
    if level not in theories:
        raise unknown("level", level, theories)
    if obstacle := theories[level].obstacle(problem):
        others = ", ".join(theory.level for theory in _covering(problem)) or "none"
        raise CapacitasError(
            f"Level {level!r} does not cover {problem.model}: {obstacle}. Levels that do: {others}."
        )
    return theories[level]


def _what_exists(problem: Problem[Model]) -> str:
    by_obstacle: dict[str | None, list[str]] = {}
    for theory in problem.model.theories():
        by_obstacle.setdefault(theory.obstacle(problem), []).append(theory.level)
    covering = ", ".join(by_obstacle.pop(None, [])) or "none"
    reasons = "".join(f" Not {', '.join(names)}: {why}." for why, names in by_obstacle.items())
    return f"Levels that cover it: {covering}.{reasons}"


def _capacity(theory: Theory[Any], problem: Problem[Model]) -> Prediction:
    prediction, model = theory.capacity(problem), problem.model
    if not math.isfinite(prediction.alpha):
        raise CapacitasError(f"Level {theory.level!r} gives no finite capacity for {model}.")
    weights = model.weights_per_input(problem.size)
    return replace(
        prediction,
        level=theory.level,
        title=theory.title,
        scale=model.scale,
        scope=prediction.scope or model.scope,
        alpha_per_weight=prediction.alpha / weights if weights else None,
        count=model.count(problem.size, prediction.alpha) if problem.size else None,
    )
