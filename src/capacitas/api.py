"""The verbs that run trials, for both families of networks."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import usable_bytes
from capacitas.core.model import MODELS, Model, Task
from capacitas.core.patterns import Dataset, Ensemble
from capacitas.core.theory import Prediction, levels, passed_over, predict
from capacitas.experiments.capacity_job import Experiment
from capacitas.experiments.comparison import Comparison
from capacitas.experiments.engine import Running, execute
from capacitas.experiments.experiment import Setting, build_task
from capacitas.experiments.grid import MAX_EXPERIMENTS, alternatives, expand, grid_size
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.results import Results, Scan
from capacitas.experiments.sample import Observe, Sample
from capacitas.experiments.scan_job import Sweep
from capacitas.experiments.study import load_study

_MOST_FOR_BASELINE = 100_000  # patterns


def measure(
    model: Model,
    size: int | None = None,
    *,
    learner: Any = None,
    inputs_per_unit: int | None = None,
    patterns: Ensemble | None = None,
    data: ArrayLike | None = None,
    success: float = 0.5,
    precision: float | str | None = None,
    max_trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Measurement:
    """Find the capacity by simulation: the load, in patterns per input, at which half the trials succeed.

    A trial draws fresh patterns. For a feedforward machine it succeeds if the learner stores them all, and
    for a memory if damaged cues lead back to them.

    Parameters
    ----------
    model
        The kind of network, such as ``cap.Committee(3)``, or any estimator with ``fit`` and ``predict``.
    size
        The number of inputs, N. By default one that takes seconds.
    learner
        How a feedforward machine is trained: a `Learner`, its name such as ``"ala"`` or
        ``"anneal:steps=10000"``, or your own function ``fit(X, y, rng)`` that returns weights. By default
        ``"exact"`` for a perceptron that allows it, and else ``"anneal"``.
    inputs_per_unit
        In place of `size`: the number of inputs that each hidden unit reads.
    patterns
        The ensemble of random patterns: a `Patterns`, or your own function ``(rng, count, size)``.
    data
        Your own patterns, one a row. Each trial draws rows from them, with random labels for a machine.
        The result's `random` then holds the same measurement on random patterns.
    success
        The share of trials that must succeed.
    precision
        The half-width in `alpha` that the 95% interval should reach, or a share such as ``"2%"``.
        By default 1%.
    max_trials
        Stop after this many trials even so. By default 20,000.
    seed
        Fixes the result, whatever the number of workers. The result records it.
    workers
        The number of local processes, by default one a core. With `executor`, how many workers it has.
    executor
        Any `concurrent.futures.Executor`, to run the trials on instead.
    results
        A result store in which to keep the trials, so that a second call does only what is missing.
    progress
        Whether to show progress on standard error.
    **options
        How a memory is tested: `flip`, the share of a cue's bits that are flipped (0.1), `hide`, the share
        that is unknown (0), and `min_overlap`, the overlap with the pattern that counts as recall (0.9).

    Returns
    -------
    Measurement
        The capacity `alpha`, with its 95% interval and all that set it.

    Examples
    --------
    >>> safe = cap.measure(cap.Perceptron(), 20, success=0.9, precision="5%", seed=0, progress=False)
    >>> 1.5 < safe.alpha < 1.8
    True
    """
    options = _with_learner(options, learner)
    task = build_task(MODELS.resolve(model), patterns, None if data is None else Dataset(data), options)
    experiments = _experiments([task], size, precision, max_trials, success, inputs_per_unit)
    running = Running(workers=workers, executor=executor, results=results, progress=progress)
    first, *random = _measured(experiments, seed, running)
    return replace(first, random=random[0]) if random else first


def scan(
    model: Model | Sequence[Model],
    size: int | None = None,
    *,
    alphas: Iterable[float] | None = None,
    counts: Iterable[int] | None = None,
    trials: int = 200,
    learner: Any = None,
    inputs_per_unit: int | None = None,
    patterns: Ensemble | None = None,
    data: ArrayLike | None = None,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Scan:
    """Run trials at chosen loads, for the success rate, the errors left and the steps taken at each.

    The trials are those that `measure` would run at these loads, so one result store serves both.

    Parameters
    ----------
    model
        The kind of network. A list gives one curve each.
    size
        The number of inputs, N.
    alphas
        The loads, in patterns per input. Each becomes the nearest whole number of patterns. By default
        eleven around the usual capacity.
    counts
        In place of `alphas`: the numbers of patterns.
    trials
        The number of trials at each load.
    learner, **options
        As in `measure`. A list gives one curve each: ``flip=[0.1, 0.2, 0.3]`` shows how damaged the cues of
        a memory may be.
    inputs_per_unit, patterns, data, seed, workers, executor, results, progress
        As in `measure`.

    Returns
    -------
    Scan
        It prints as a table, and has `frame` and `plot`.

    Examples
    --------
    >>> found = cap.scan(cap.Perceptron(), 20, alphas=[1, 4], trials=20, seed=0, workers=1, progress=False)
    >>> found.frame()[["count", "success"]].to_numpy().tolist()
    [[20.0, 1.0], [80.0, 0.0]]
    """
    alphas, counts = (list(given) if isinstance(given, Iterator) else given for given in (alphas, counts))  # type: ignore[assignment]
    sweeps = [
        Sweep(task, size, alphas, counts, trials, inputs_per_unit)
        for task in _tasks(model, patterns, data, _with_learner(options, learner))
    ]
    running = Running(workers=workers, executor=executor, results=results, progress=progress)
    return Scan(_measured(sweeps, seed, running))


def compare(
    model: Model | Sequence[Model],
    size: int | None = None,
    *,
    learner: Any = None,
    inputs_per_unit: int | None = None,
    patterns: Ensemble | None = None,
    data: ArrayLike | None = None,
    success: float = 0.5,
    precision: float | str | None = None,
    max_trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Comparison:
    """Set every level of theory beside a measured capacity.

    For scale, a machine is also measured with adaptive least action, the learner of Engel et al. (1992),
    and a Hopfield network beside the plain one. Give a list to choose the rows yourself.

    Parameters
    ----------
    model
        The kind of network, or a list of them.
    size
        The number of inputs, N. By default one that takes seconds.
    learner, **options
        As in `measure`, or lists such as ``learner=["anneal", "lla"]``.
    inputs_per_unit, patterns, data, success, precision, max_trials, seed
        As in `measure`.
    workers, executor, results, progress
        As in `measure`. None of them changes a result.

    Returns
    -------
    Comparison
        It prints as a table, and has `predictions`, `measurements` and `plot`.

    Examples
    --------
    >>> both = cap.compare(cap.Hopfield(), 100, max_trials=40, seed=0, workers=1, progress=False)
    >>> both.measurements[0].alpha > both.predictions[-1].alpha  # a small network stores more
    True
    """
    options = _with_learner(options, learner)
    if not isinstance(model, list | tuple):
        model, asked = MODELS.resolve(model), (inputs_per_unit, data, precision, max_trials)
        if model.task_type() is None and not options and success == 0.5 and all(one is None for one in asked):
            return Comparison(
                _predictions(model, patterns, size),
                (),
                passed_over(model, patterns=model.ensemble(patterns), size=size),
            )
    tasks = _tasks(model, patterns, data, options)
    listed = len({task.model for task in tasks}) > 1
    if not any(isinstance(value, list | tuple | range | np.ndarray) for value in (model, *options.values())):
        tasks += tasks[0].rivals()
        size = size if inputs_per_unit else Setting(tasks[0], size).size  # a rival may have another default
    experiments = _experiments(tasks, size, precision, max_trials, success, inputs_per_unit)
    if listed and len({one.label for one in experiments}) < len(experiments):
        for experiment in experiments:
            experiment.label = f"{experiment.task.model}, {experiment.label}"
    predictions = () if listed else _predictions(tasks[0].model, patterns, experiments[0].size)
    for other in {
        one.task.model: one for one in experiments if listed or one.task.model != tasks[0].model
    }.values():
        with suppress(CapacitasError):  # it may have no theory
            best = predict(other.task.model, patterns=other.task.patterns, size=other.size)
            predictions += (replace(best, title=f"{best.title}, {other.task.model.label}"),)
    if data is not None:
        predictions = tuple(replace(one, scope="random patterns, not the data") for one in predictions)
    running = Running(workers=workers, executor=executor, results=results, progress=progress)
    slower = (
        "" if listed else passed_over(tasks[0].model, patterns=tasks[0].patterns, size=experiments[0].size)
    )
    return Comparison(predictions, _measured(experiments, seed, running), slower)


def run(
    study: str | PathLike[str] | Mapping[str, Any],
    *,
    max_trials: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Results:
    """Run a study: a grid of measurements and scans.

    Parameters
    ----------
    study
        A TOML file, or a dictionary of the same shape. It has a ``seed``, and under ``experiment`` a list of
        tables. Each names a ``model``, with its parameters and those of `measure` or `scan`. A list of values
        gives one experiment each.
    max_trials
        Replaces the budget of trials of each search.
    results
        A result store in which to keep the trials, so that a second call does only what is missing.
    workers, executor, progress
        As in `measure`.

    Returns
    -------
    Results
        One measurement an experiment. It prints as a table, and has `frame`, `where` and `plot`.

    Examples
    --------
    >>> table = {"model": "committee", "hidden": [3, 5], "inputs_per_unit": 5, "max_trials": 8}
    >>> [m.size for m in cap.run({"seed": 0, "experiment": [table]}, workers=1, progress=False)]
    [15, 25]
    """
    loaded = load_study(study, max_trials)
    running = Running(workers=workers, executor=executor, results=results, progress=progress)
    return Results(_measured(loaded.experiments, loaded.seed, running))


def sample(
    function: Observe,
    repeats: int,
    arguments: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
) -> dict[str, Array]:
    """Repeat a random experiment of your own many times: seeded, in parallel and resumably.

    Parameters
    ----------
    function
        Called as ``function(rng, **arguments)``, with a NumPy generator from which to draw every random
        number. It returns a dictionary of numbers or arrays, with the same keys and shapes each time.
    repeats
        The number of calls.
    arguments
        Values for the function, by name. Each call gets its own copies.
    seed
        Fixes the result, whatever the number of workers.
    workers, executor, results, progress
        As in `measure`.

    Returns
    -------
    dict of numpy.ndarray
        The function's keys. Each value has one call a row.

    Examples
    --------
    >>> def draw(rng, size):
    ...     return {"x": rng.random(size)}
    >>> cap.sample(draw, 5, {"size": 3}, seed=0, workers=1, progress=False)["x"].shape
    (5, 3)
    """
    job = Sample(function, repeats, arguments or {})
    execute([job], seed, workers=workers, executor=executor, results=results, progress=progress)
    return job.values()


def _with_learner(options: dict[str, Any], learner: Any) -> dict[str, Any]:
    return options if learner is None else {"learner": learner} | options


def _tasks(
    model: Any, patterns: Ensemble | None, data: ArrayLike | None, options: Mapping[str, Any]
) -> list[Task]:
    """One for each distinct model and combination of options."""
    models, dataset = alternatives("model", model), None if data is None else Dataset(data)
    if len(models) * grid_size(options) > MAX_EXPERIMENTS:
        raise CapacitasError(f"These lists span over {MAX_EXPERIMENTS:,} experiments, which is the limit.")
    points = itertools.product(map(MODELS.resolve, models), expand(options))
    return list(dict.fromkeys(build_task(one, patterns, dataset, point) for one, point in points))


def _experiments(
    tasks: Sequence[Task],
    size: int | None,
    precision: float | str | None,
    max_trials: int | None,
    success: float,
    inputs_per_unit: int | None,
) -> list[Experiment]:
    """One for each task, and for a task on data one more on random patterns."""
    searching = partial(Experiment, precision=precision, max_trials=max_trials, success=success)
    first = searching(tasks[0], size, inputs_per_unit=inputs_per_unit)
    others = [searching(task, size, inputs_per_unit=inputs_per_unit) for task in tasks[1:]]
    if data := tasks[0].data:
        random = replace(tasks[0], data=None)
        needed = random.span(first.size).start
        if (
            needed <= max(_MOST_FOR_BASELINE, 10 * len(data.rows))
            and random.bytes_needed(first.size, needed) < usable_bytes()
        ):
            others.append(searching(random, first.size))
        else:
            first.notes.append(
                f"Random patterns were not measured beside it: a trial would hold about {needed:,}."
            )
    return [first, *others]


def _measured(
    experiments: Sequence[Experiment | Sweep], seed: int | None, running: Running
) -> tuple[Measurement, ...]:
    seed = execute(experiments, seed, **running)
    return tuple(experiment.measurement(seed) for experiment in experiments)


def _predictions(model: Model, ensemble: Ensemble | None, size: int | None) -> tuple[Prediction, ...]:
    patterns = model.ensemble(ensemble)
    size = size or patterns.size
    names = levels(model, patterns=patterns, size=size, quick=True)
    found = [predict(model, level, patterns=patterns, size=size) for level in names]
    return tuple(sorted(found, key=lambda prediction: -prediction.alpha))
