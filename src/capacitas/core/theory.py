"""Levels of theory, their results, and the choice among them."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.model import MODELS, Model
from capacitas.core.patterns import Patterns
from capacitas.core.spec import Count, NonNegative, checked
from capacitas.core.text import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

M = TypeVar("M", bound=Model)
_SLOW_SECONDS = 3


@dataclass(frozen=True)
class Problem(Generic[M]):
    """What a theory is asked about. `size` is None in the limit of many inputs."""

    model: M
    patterns: Patterns
    size: int | None = None


class _NamedValues(Shown):
    """Lets the entries of `order_parameters` be read as attributes."""

    def _values(self) -> dict[str, Any]:
        values = {
            key: value for key, value in vars(self).items() if key not in ("order_parameters", "others")
        }
        return values | dict(vars(self)["order_parameters"])

    def __repr__(self) -> str:
        shown = ("alpha", "error", "level", "kind", "branch", *vars(self)["order_parameters"])
        values = ((key, value) for key in shown if isinstance(value := self._values().get(key), float | str))
        listed = (
            f"{key}={value:.6g}" if isinstance(value, float) else f"{key}={value!r}"
            for key, value in values
            if value != ""
        )
        return f"{type(self).__name__}({', '.join(listed)})"

    def __getattr__(self, key: str) -> Any:
        values = vars(self).get("order_parameters", {})
        if key not in values:
            raise AttributeError(f"No {key!r} here. The order parameters are: {', '.join(values)}.")
        return values[key]


@dataclass(frozen=True, repr=False)
class Prediction(_NamedValues):
    """A capacity from theory, as `predict` returns it.

    Attributes
    ----------
    alpha, error
        The capacity, and an estimate of its numerical error. That leaves out the theory's own error.
    kind
        How far to trust it: exact, an estimate, a lower or upper estimate, or a rigorous bound.
    level, title
        The level of theory, by name and in words.
    order_parameters
        What describes the network at capacity. Each also reads as an attribute, as in ``prediction.q0``.
    replica_stable
        Whether replica symmetry holds at this load. None where that is not known or does not apply.
    scale, scope
        What `alpha` counts, such as p/N, and for which sizes it holds.
    alpha_per_weight, count
        The patterns for each weight of a machine, and the number of patterns if a size was given.
    note
        Anything else to know, such as a better level that was too slow to run unasked.

    Examples
    --------
    >>> found = cap.predict(cap.Committee(3), "1rsb")
    >>> round(found.alpha, 3), found.kind, round(found.q0, 2)
    (3.146, 'upper estimate', 0.64)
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

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the Parisi parameters against the overlaps, for a machine whose symmetry is broken.

        Parameters
        ----------
        ax
            The axes to draw on. By default new ones.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> cap.predict(cap.Perceptron(margin=-1), "3rsb").plot().get_xlabel()
        'overlap q'
        """
        from capacitas.plots.parisi import plot_parisi

        return plot_parisi(self, ax)

    @property
    def label(self) -> str:
        """The level in words, with a warning where it is known to fail."""
        return self.title + (" (unstable)" if self.level == "rs" and self.replica_stable is False else "")

    def __str__(self) -> str:
        kind = "" if self.kind == self.label else f", {self.kind}"
        return f"alpha = {self.alpha:.6g} ± {self.error:.1g}: {self.label}{kind}"


@dataclass(frozen=True, repr=False)
class OrderParameters(_NamedValues):
    """The state of a model at one load, as `order_parameters` returns it.

    Attributes
    ----------
    alpha, level
        The load, and the level of theory.
    order_parameters
        The few numbers that describe the network. Each also reads as an attribute, as in ``state.q``.
    error
        An estimate of the largest numerical error among them.
    replica_stable
        Whether replica symmetry holds here, or None where that is not known.
    branch, others
        Where the equations have several solutions, the name of this one, and the rest.

    Examples
    --------
    >>> state = cap.order_parameters(cap.Hopfield(temperature=0.3), 0.05)
    >>> state.branch, round(state.m, 3)
    ('retrieval', 0.991)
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
    `predict` gives it only by name. `slow` says at once whether a covered problem takes over about three
    seconds, and such a level is also given only by name. One with `listed=False` appears in `levels`, and so
    in tables, only where it is the best, or the best that is quick.
    """

    level: str
    title: str
    obstacle: Callable[[Problem[M]], str | None]
    capacity: Callable[[Problem[M]], Prediction]
    state: Callable[[Problem[M], float], OrderParameters] | None = None
    best: bool = True
    slow: Callable[[Problem[M]], bool] | None = None
    listed: bool = True


class Ticker:
    """Progress of a calculation on standard error: nothing at first, and then a line every few seconds."""

    def __init__(self) -> None:
        self.last = time.thread_time()

    def say(self, line: str) -> None:
        if time.thread_time() - self.last > _SLOW_SECONDS:
            self.last = time.thread_time()
            print(f"{line} so far", file=sys.stderr, flush=True)


def levels(
    model: Model, *, patterns: Patterns | None = None, size: int | None = None, quick: bool = False
) -> list[str]:
    """The main levels of theory that cover this model and these patterns, the best estimate first.

    Parameters
    ----------
    model
        A model, or its name.
    patterns
        The ensemble of patterns.
    size
        N, for the theories that depend on it.
    quick
        Whether to leave out the levels that take over about three seconds.

    Returns
    -------
    list of str
        The names, for `predict`.

    Examples
    --------
    >>> cap.levels(cap.Committee(5))
    ['full-rsb', '2rsb', '1rsb', 'rs', 'bound']
    >>> cap.levels(cap.Committee(5), quick=True)
    ['2rsb', '1rsb', 'rs', 'bound']
    """
    return [theory.level for theory in _covering(_problem(model, patterns, size), quick)]


def passed_over(model: Model, *, patterns: Patterns | None = None, size: int | None = None) -> str:
    """A clause that names the levels which `quick` leaves out, or nothing if there are none."""
    return _passed_over(_problem(model, patterns, size))


def predict(
    model: Model, level: str | None = None, *, patterns: Patterns | None = None, size: int | None = None
) -> Prediction:
    """The capacity of `model` from theory.

    A model may have several levels of theory, which assume less and less and cost more and more.

    Parameters
    ----------
    model
        A model, or its name.
    level
        One of `levels(model)`, or any number of steps of symmetry breaking from ``"2rsb"`` to ``"10rsb"``.
        By default the best estimate that is quick, which is never a bound or above one. Its `note` names a
        better level that is slow.
    patterns
        The ensemble of patterns.
    size
        N, for the theories that depend on it. The result then also gives the number of patterns.

    Returns
    -------
    Prediction
        Its `alpha` is the capacity in patterns per input, and its `kind` says how far to trust it.

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield()).alpha, 3)
    0.138
    >>> round(cap.predict(cap.Committee(hidden=3), "rs").alpha, 3)
    4.025
    """
    problem = _problem(model, patterns, size)
    if level is not None:
        return _capacity(_named(problem, level), problem)
    theories = _covering(problem, quick=True)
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
    if slower := _passed_over(problem):
        return replace(prediction, note=f"{prediction.note}; {slower}".removeprefix("; "))
    return prediction


def order_parameters(
    model: Model, alpha: float, level: str | None = None, *, patterns: Patterns | None = None
) -> OrderParameters:
    """The order parameters of `model` at load `alpha`, by default in replica symmetry where it applies.

    Parameters
    ----------
    model
        A model, or its name.
    alpha
        The load, in patterns per input.
    level
        A level of theory, such as ``"rs"`` or ``"1rsb"``.
    patterns
        The ensemble of patterns.

    Returns
    -------
    OrderParameters
        Such as the overlap `q` between two solutions, or the overlap `m` of a memory with its pattern.

    Examples
    --------
    >>> round(cap.order_parameters(cap.Perceptron(), 1.0).q, 3)
    0.585
    """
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


def _covering(problem: Problem[Model], quick: bool = False) -> list[Theory[Any]]:
    theories = [theory for theory in problem.model.theories() if theory.obstacle(problem) is None]
    fast = [theory for theory in theories if not (theory.slow and theory.slow(problem))]
    leading = [theory for group in (theories, fast) for theory in group[:1] if theory.best]
    return [theory for theory in (fast if quick else theories) if theory.listed or theory in leading]


def _passed_over(problem: Problem[Model]) -> str:
    quick = [theory.level for theory in _covering(problem, quick=True)]
    slow = " and ".join(repr(theory.level) for theory in _covering(problem) if theory.level not in quick)
    return f"level {slow} is slow here, so it runs only when asked for by name" if slow else ""


def _named(problem: Problem[Model], level: str) -> Theory[Any]:
    theories = {theory.level: theory for theory in problem.model.theories()}
    if not isinstance(level, str) or level not in theories:
        raise unknown("level", level, theories)
    if obstacle := theories[level].obstacle(problem):
        others = ", ".join(theory.level for theory in _covering(problem)) or "none"
        raise CapacitasError(
            f"Level {level!r} does not cover {problem.model}: {obstacle}. Levels that do: {others}."
        )
    return theories[level]


def _what_exists(problem: Problem[Model]) -> str:
    by_obstacle: dict[str, list[str]] = {}
    for theory in problem.model.theories():
        if theory.listed and (obstacle := theory.obstacle(problem)):
            by_obstacle.setdefault(obstacle, []).append(theory.level)
    covering = ", ".join(theory.level for theory in _covering(problem)) or "none"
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
