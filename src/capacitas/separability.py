"""The capacity of a caller's own classes. Here the manifolds meet the engine, and a machine as readout."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Unpack

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.limits import require_bytes
from capacitas.core.model import MODELS, Model, Reach, Task
from capacitas.core.precision import Precision
from capacitas.core.seeds import settle_seed
from capacitas.core.spec import Count, checked
from capacitas.core.threads import one_thread
from capacitas.experiments.engine import Running, execute
from capacitas.experiments.experiment import build_task, task_options
from capacitas.experiments.fit import Tally
from capacitas.experiments.identity import Identity, identify
from capacitas.experiments.manifold_jobs import Averaging, Batches, Narrowing, Stopping
from capacitas.experiments.manifold_results import ClassGeometry, ManifoldCapacities, ManifoldCapacity, pooled
from capacitas.experiments.store import writing
from capacitas.manifolds.classes import Manifolds, Shares, manifolds_of
from capacitas.manifolds.cone import DRAWS_A_TRIAL, Cone, shuffled_dimension
from capacitas.manifolds.dichotomies import Dichotomies
from capacitas.manifolds.mean_field import PAIRS_A_TRIAL, Anchors
from capacitas.manifolds.models import Extent
from capacitas.manifolds.simulation import Projecting

_MAX_TRIALS = 20_000
_ROUGHLY = Stopping(Precision.of("5%"), 1000)
_AGREEMENT = 1.3  # the most that mean field may differ from the cone, as a factor
_CLEAR_AGREEMENT = 1.2  # and from the cone of a shadow, whose interval leaves out the luck of its directions
_SMALLEST_SHADOW = 256
_MANY = 10  # classes. With fewer, that luck moves N* by up to a tenth.
_UNEVEN = 1.25
_LARGE = 10**6  # entries
_Several = Annotated[int, Field(ge=2, le=10**6)] | None


def manifold_capacity(
    X: Any,
    classes: Any = None,
    *,
    method: Literal["cone", "mean-field", "simulation"] = "cone",
    dichotomies: Any = "all",
    intercept: bool = True,
    margin: float = 0.0,
    check: bool = True,
    readout: Model | str | None = None,
    learner: Any = None,
    points_per_class: int | None = None,
    class_count: int | None = None,
    subsamples: int | None = None,
    precision: float | str | None = None,
    max_trials: int | None = None,
    seed: int | None = None,
    **running: Unpack[Running],
) -> Any:
    """How separable classes of points are: the number of classes that a readout handles per dimension.

    A dichotomy labels each of the P classes ±1. If a plane separates half the dichotomies once the points
    are projected on N* random dimensions, the capacity is α = P/N*. It is 2 for classes that are single
    points, and about 2/M for classes of M unrelated points.

    Parameters
    ----------
    X
        An array, frame or tensor with one point a row, or a list with one such array for each class.
        A dictionary of data sets, such as layers, compares them at equal numbers of classes and points.
    classes
        One label for each row of `X`, or the name of a frame's column of labels. For a dictionary of data
        sets it may be a dictionary too.
    method
        ``"cone"`` finds N* from the geometry of all the labelled points, and assumes nothing.
        ``"mean-field"`` takes each class by itself and also gives its radius and dimension, but needs many
        unrelated classes. ``"simulation"`` projects the points and tries to separate them.
    dichotomies
        ``"all"`` that use both labels, ``"balanced"``, ``"one-versus-rest"``, or an array of ±1 with one
        dichotomy a row and the classes in sorted order.
    intercept
        Whether the plane has a free constant, which counts as one dimension. If not, it passes through the
        origin of `X` as given. For mean field it moves the origin to the middle of the classes.
    margin
        For mean field: the margin, in units of the distance from the origin to each class's centre.
    check
        For mean field: whether to withhold a capacity that the cone contradicts.
    readout, learner
        For simulation: a fully wired machine in place of the plane, and what trains it.
    points_per_class, class_count
        Use only this many points of each class, or this many classes, drawn at random.
    subsamples
        Draw them this many times, by default half the points, for an interval over the sampling of the data.
    precision
        The half-width in α that the 95% interval should reach, or a share such as ``"2%"``. By default 1%.
    max_trials
        Stop after this many draws or trials even so. By default 20,000.
    seed
        Fixes the result. `workers`, `executor`, `results` and `progress` are as in `measure`.

    Returns
    -------
    ManifoldCapacity
        For a dictionary of data sets, `ManifoldCapacities`.

    References
    ----------
    Chung, Lee and Sompolinsky (2018), *Classification and geometry of general perceptual manifolds*.

    Amelunxen, Lotz, McCoy and Tropp (2014), *Living on the edge: phase transitions in convex programs with
    random data*.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, digit = load_digits(return_X_y=True)
    >>> ten_each = [X[digit == d][:10] for d in range(10)]
    >>> result = cap.manifold_capacity(ten_each, seed=0)
    >>> round(result.dimension), result.separable
    (18, 1.0)
    """
    for key in running.keys() - Running.__optional_keys__:
        raise unknown("option", key, [*manifold_capacity.__kwdefaults__, *Running.__optional_keys__])  # type: ignore[misc]
    if not isinstance(method, str) or method not in _METHODS:
        raise unknown("method", method, _METHODS)
    margin, intercept = checked("margin", margin, Extent), checked("intercept", intercept, bool)
    for key, given, methods in (
        ("margin", margin, ["mean-field"]),
        ("check", not checked("check", check, bool), ["mean-field"]),
        ("readout", readout is not None, ["simulation"]),
        ("dichotomies", not isinstance(dichotomies, str) or dichotomies != "all", ["cone", "simulation"]),
    ):
        if given and method not in methods:
            raise CapacitasError(f"{key} needs the method {' or '.join(map(repr, methods))}.", key)
    task = _readout_task(readout, learner, intercept)
    budget = checked("max_trials", max_trials, Annotated[int, Field(ge=8, le=10**7)] | None)
    goal, repeats = (
        Stopping(Precision.of(precision), budget or _MAX_TRIALS),
        checked("subsamples", subsamples, _Several),
    )
    sets = _data_sets(X, classes)
    wholes = list(sets.values())
    count, points = (
        checked("class_count", class_count, _Several),
        checked("points_per_class", points_per_class, Count | None),
    )
    shares = Shares.of(wholes, count, points, bool(repeats))
    if not isinstance(dichotomies, str) and any(
        len(one.labels) > (shares.classes or np.inf) for one in wholes
    ):
        raise CapacitasError("Given dichotomies cannot follow a random choice of classes. Name an ensemble.")
    seed = _seed(seed, running)

    def analysed(name: Any, repeat: int) -> ManifoldCapacity:
        part = shares.draw(sets[name], wholes, np.random.default_rng([seed, repeat]))
        ensemble = Dichotomies.of(dichotomies, len(part.labels))
        analysis = _Analysis(
            name, repeat, part, ensemble, intercept, margin, check, task, goal, seed, running
        )
        return _METHODS[method](analysis)

    found = []
    with one_thread():
        for name, whole in sets.items():
            parts = [analysed(name, repeat) for repeat in range(repeats or 1)]
            found.append(pooled(parts, shares.left_out(whole)) if repeats else parts[0])
    return ManifoldCapacities(found) if isinstance(X, Mapping) else found[0]


def _data_sets(X: Any, classes: Any) -> dict[Any, Manifolds]:
    if not isinstance(X, Mapping):
        return {None: manifolds_of(X, classes)}
    if not X or (isinstance(classes, Mapping) and set(classes) != set(X)):
        raise CapacitasError("X must name at least one data set, and a dictionary of classes the same ones.")
    sets = {}
    for name, rows in X.items():
        try:
            sets[name] = manifolds_of(rows, classes[name] if isinstance(classes, Mapping) else classes)
        except CapacitasError as error:
            raise CapacitasError(f"Data set {name!r}: {error}") from None
    return sets


def _seed(seed: int | None, running: Running) -> int:
    """Subsamples are drawn before any job runs, so an unseeded run must ask the store for its seed."""
    if seed is None and (path := running.get("results")) is not None:
        with writing(path) as store:
            return store.default_seed()
    return settle_seed(seed)


def _readout_task(readout: Model | str | None, learner: Any, intercept: bool) -> Task | None:
    if readout is None:
        if learner is not None:
            raise CapacitasError("learner trains a readout. Give one, such as a committee.", "learner")
        return None
    model = MODELS.resolve(readout)
    if model.task_type() is None or "learner" not in task_options(type(model)):
        raise CapacitasError(f"The readout must be a machine that learns labels, not {model}.", "readout")
    if getattr(model, "hidden", 1) != 1 and getattr(model, "wiring", "full") != "full":
        raise CapacitasError("Each unit of the readout must read every dimension. Set its wiring to 'full'.")
    if getattr(model, "intercept", False) and not intercept:
        raise CapacitasError("The readout has an intercept. Turn that off too, or leave intercept on.")
    return build_task(model, None, None, {} if learner is None else {"learner": learner})


@dataclass(frozen=True)
class _Analysis:
    """One data set or subsample, and all that was asked of it."""

    name: Any
    repeat: int
    manifolds: Manifolds
    dichotomies: Dichotomies
    intercept: bool
    margin: float
    check: bool
    readout: Task | None
    goal: Stopping
    seed: int
    running: Running

    def by_cone(self) -> ManifoldCapacity:
        return self._cone_result(self._cone, self.goal)

    def by_mean_field(self) -> ManifoldCapacity:
        anchors = Anchors.of(self.manifolds, self.intercept, self.margin)
        job = self._mean_field_job(anchors, self.goal)
        costs, squares, dimensions = job.values[:, 1:].mean(axis=0).reshape(3, -1).tolist()
        classes = tuple(
            replace(one, alpha=1 / cost, radius=square**0.5, dimension=dimension)
            for one, cost, square, dimension in zip(
                self._blank.classes, costs, squares, dimensions, strict=True
            )
        )
        found: dict[str, Any] = {"method": "mean-field", "classes": classes, "trials": job.trials}
        if not self.check:
            unchecked = "Not checked: it holds only for separable and unrelated classes."
            return _settled(replace(self._blank, **found), job, unchecked)
        plain = self._mean_field_job(replace(anchors, margin=0.0), _ROUGHLY) if self.margin else job
        alpha, low, high = plain.interval or (0, 0, 0)
        shadow = self._agreeing_shadow(alpha) if alpha else None
        cone = shadow or self._cone_result(self._cone, _ROUGHLY)
        result = replace(cone, **found, dimension=None, shuffled=None if self.margin else cone.shuffled)
        if cone.low is None or cone.high is None:
            return result
        if low <= _AGREEMENT * cone.high and cone.low <= _AGREEMENT * high:
            said = f"about {cone.alpha:.2g} on a random projection" if shadow else cone.estimate()
            return _settled(result, job, f"The cone, which assumes nothing, gives {said} at margin 0.")
        causes = (
            "their centres are correlated" if alpha > cone.high else "they are few or vary along shared axes"
        )
        message = (
            f"Mean field does not hold for these classes, as happens when {causes}: at margin 0 it gives "
            f"{alpha:.3g}, and the cone {cone.estimate()}. Use the method 'cone'."
        )
        return replace(result, alpha=None, low=None, high=None, stopped="assumptions", message=message)

    def by_simulation(self) -> ManifoldCapacity:
        result = replace(self._cone_result(self._cone, _ROUGHLY), method="simulation")
        start, task, points = result.dimension or 1, self.readout, self._cone.points
        result = replace(result, dimension=None)
        if task:
            words = ", ".join(filter(None, [task.label, task.settings]))
            start /= (task.model.weights_per_input() or 1) ** 0.5
            result = replace(
                result, readout=f"{task.model} ({words})", shuffled=None, notes=self._blank.notes
            )
        elif result.alpha is None:
            return result
        if result.separable == 1 and points.size > _LARGE:
            points = points.astype(np.float32)  # twice as fast, and there is no tie for rounding to break
        trials = Projecting(points, self.manifolds.codes, self.dichotomies, self.intercept, task)
        reach = Reach(max(1, round(start)), points.shape[1], "the data has no more", smooth=True)
        needed = trials.bytes_needed(min(reach.most, 2 * reach.start))
        require_bytes(needed, "A trial", "Use fewer points, as with points_per_class.")
        title, identity = self._named("simulation", task, readout=task)
        job = Narrowing(title, identity, trials.failures, needed, self.goal, reach, len(result.classes))
        execute([job], self.seed, **self.running)
        return _settled(replace(result, failures=job.search.tallies), job)

    @cached_property
    def _blank(self) -> ManifoldCapacity:
        sizes = self.manifolds.sizes.tolist()
        uneven = (
            f"Capacity falls with the size of the classes. To even them, set points_per_class={min(sizes)}."
        )
        return ManifoldCapacity(
            "cone",
            tuple(map(ClassGeometry, self.manifolds.labels, sizes)),
            self.dichotomies.name,
            self.intercept,
            self.seed,
            self.name,
            margin=self.margin,
            notes=(uneven,) * (max(sizes) > _UNEVEN * min(sizes)),
        )

    @cached_property
    def _cone(self) -> Cone:
        return Cone.of(self.manifolds, self.dichotomies, self.intercept, self.seed)

    def _named(self, method: str, subject: object = None, **settings: Any) -> tuple[str, Identity]:
        """The data is no part of the name of the random numbers, so that its units cannot change them."""
        title = method if self.name is None else f"{self.name}, {method}"
        settings |= {"data": str(self.name), "subsample": self.repeat, "intercept": self.intercept}
        settings |= {"manifolds": method, "dichotomies": self.dichotomies.describe()}
        marks = [] if self.running.get("results") is None else [f"data={self.manifolds.digest}"]
        return title, identify(settings, subject, *marks)

    def _mean_field_job(self, anchors: Anchors, goal: Stopping) -> Averaging:
        batches = Batches(anchors.draws, PAIRS_A_TRIAL, 2, 2 * PAIRS_A_TRIAL, 1.0)
        job = Averaging(
            *self._named("mean-field", margin=anchors.margin), batches, anchors.bytes_needed, goal
        )
        execute([job], self.seed, **self.running)
        return job

    def _agreeing_shadow(self, alpha: float) -> ManifoldCapacity | None:
        """For large data, the cone's result in a few random dimensions, if it clearly confirms `alpha`."""
        size = max(_SMALLEST_SHADOW, round(2 * len(self.manifolds.labels) / alpha))
        if len(self.manifolds.labels) < _MANY or min(self.manifolds.rows.shape) < 4 * size:
            return None
        if not (cone := Cone.of_shadow(self.manifolds, self.dichotomies, self.intercept, self.seed, size)):
            return None
        found = self._cone_result(cone, _ROUGHLY, shadow=size)
        clear = (
            found.separable == 1 and 1 / _CLEAR_AGREEMENT <= (found.alpha or 0) / alpha <= _CLEAR_AGREEMENT
        )
        return replace(found, rank=None) if clear else None

    def _separable(self, draws: Floats) -> tuple[float, float]:
        """The share of separable dichotomies, and the most that it can well be."""
        cycle = self.dichotomies.cycle
        tally = Tally().plus(draws[:cycle, 1])
        return tally.rate, tally.rate if tally.trials == cycle else tally.interval(level=0.999)[1]

    def _cone_result(self, cone: Cone, goal: Stopping, shadow: int = 0) -> ManifoldCapacity:
        count = len(self.manifolds.labels)
        # Where draws are slow, a few must do to find that the data is not separable.
        fewest = 16 if cone.points.size > _LARGE or shadow else max(40, self.dichotomies.cycle or 0)
        batches = Batches(cone.draws, DRAWS_A_TRIAL, 1, fewest, count)
        job = Averaging(
            *self._named(f"cone in {shadow} dimensions" if shadow else "cone"),
            batches,
            cone.bytes_needed,
            goal,
            lambda rows: self._separable(rows)[1] < 0.5,
        )
        execute([job], self.seed, **self.running)
        active, separable, shares = job.values.T
        share, rank = self._separable(job.values)[0], cone.points.shape[1] - self.intercept
        result = replace(
            self._blank,
            dimension=float(active.mean()),
            separable=share,
            shuffled=count / shuffled_dimension(len(cone.points), shares, self.intercept),
            rank=rank,
            trials=job.trials,
            needs=tuple(np.where(separable, active, np.inf).tolist()),
        )
        if share >= 0.5:
            limited = "Not every dichotomy is separable, so the features' number limits N* and flatters α."
            return _settled(result, job, *[limited] * (share < 1))
        message = (
            f"With the {rank:,} independent features {share:.1%} of the dichotomies are separable, so there "
            "is no dimension at which half are. Use more features, or fewer points as with points_per_class. "
            "If the features' scales differ by thousands, standardise them."
        )
        return replace(result, stopped="not separable", message=message)


def _settled(result: ManifoldCapacity, job: Averaging | Narrowing, *notes: str) -> ManifoldCapacity:
    """`result` with the job's capacity, or with the reason why it has none."""
    stop = job.stop if isinstance(job, Averaging) else job.search.stop or ""
    message = {
        "precision": "Reached the precision.",
        "above reach": "The readout fails on most dichotomies even with all the features.",
        "below reach": "One dimension is enough for most dichotomies, so there is no crossing to find.",
    }.get(stop, f"Used all {job.goal.max_trials:,} trials before reaching the precision. Raise max_trials.")
    result = replace(result, trials=job.trials, stopped=stop, message=message, notes=result.notes + notes)
    if not job.interval or job.interval[2] == np.inf:
        return replace(result, alpha=None, low=None, high=None)
    alpha, low, high = job.interval
    return replace(result, alpha=alpha, low=low, high=high, dimension=len(result.classes) / alpha)


_METHODS: dict[str, Callable[[_Analysis], ManifoldCapacity]] = {
    "cone": _Analysis.by_cone,
    "mean-field": _Analysis.by_mean_field,
    "simulation": _Analysis.by_simulation,
}
