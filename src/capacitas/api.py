"""The verbs that run trials, for both families of networks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from os import PathLike
from typing import Any, Unpack

from numpy.typing import ArrayLike

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import usable_bytes
from capacitas.core.model import MODELS, Model, Task
from capacitas.core.patterns import Dataset, Patterns
from capacitas.core.theory import Prediction, levels, predict
from capacitas.experiments.comparison import Comparison
from capacitas.experiments.engine import Running, execute
from capacitas.experiments.experiment import Experiment, build_task
from capacitas.experiments.grid import MAX_EXPERIMENTS, expand, grid_size
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.results import Results
from capacitas.experiments.sample import Observe, Sample
from capacitas.experiments.study import load_study

_MOST_FOR_BASELINE = 100_000  # patterns


def measure(
    model: Model,
    size: int | None = None,
    *,
    patterns: Patterns | None = None,
    data: ArrayLike | None = None,
    precision: float | None = None,
    max_trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Measurement:
    """Find by simulation the load at which half the trials succeed.

    Parameters
    ----------
    size
        The number of inputs, N. By default one that takes seconds.
    patterns
        The ensemble of random patterns.
    data
        Your own patterns, one a row. Each trial draws rows from them, with random labels for a machine.
        The result's `random` then holds the same measurement on random patterns.
    precision
        The half-width in `alpha` that the 95% interval should reach. By default 1% of the estimate.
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
        For a feedforward machine `learner`. For a memory `flip`, the share of a cue's bits that are
        flipped (0.1), and `min_overlap`, the overlap that counts as recall (0.9).
    """
    task = build_task(MODELS.resolve(model), patterns, None if data is None else Dataset(data), options)
    experiments = _experiments([task], size, precision, max_trials)
    running = Running(workers=workers, executor=executor, results=results, progress=progress)
    first, *random = _measured(experiments, seed, running)
    return replace(first, random=random[0]) if random else first


def compare(
    model: Model,
    size: int | None = None,
    *,
    patterns: Patterns | None = None,
    data: ArrayLike | None = None,
    precision: float | None = None,
    max_trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Comparison:
    """Every level of theory beside measurement. Takes the parameters of `measure`.

    A machine is also measured with the paper's learner, and a Hopfield network beside the plain one.
    A list, such as ``learner=["anneal", "lla"]``, measures exactly those instead.
    """
    model = MODELS.resolve(model)
    asked = (data, precision, max_trials)
    if model.task_type() is None and not options and all(value is None for value in asked):
        return Comparison(_predictions(model, patterns, size), ())
    dataset = None if data is None else Dataset(data)
    if grid_size(options) > MAX_EXPERIMENTS:
        raise CapacitasError(f"These lists span over {MAX_EXPERIMENTS:,} experiments, which is the limit.")
    tasks = [build_task(model, patterns, dataset, point) for point in expand(options)]
    if not any(isinstance(value, list | tuple) for value in options.values()):
        tasks += tasks[0].rivals()
    experiments = _experiments(tasks, size, precision, max_trials)
    predictions = _predictions(model, patterns, experiments[0].size)
    for rival in tasks:
        if rival.model != model and levels(rival.model, patterns=patterns):
            best = predict(rival.model, patterns=patterns, size=experiments[0].size)
            predictions += (replace(best, title=f"{best.title}, {rival.label}"),)
    if dataset:
        predictions = tuple(replace(one, scope="random patterns, not the data") for one in predictions)
    running = Running(workers=workers, executor=executor, results=results, progress=progress)
    return Comparison(predictions, _measured(experiments, seed, running))


def run(
    study: str | PathLike[str] | Mapping[str, Any],
    *,
    max_trials: int | None = None,
    **running: Unpack[Running],
) -> Results:
    """Run the experiments of a study file, or of a dictionary with the same structure.

    With `results`, the trials go to that store, and a second run does only what is missing. `max_trials`
    replaces each experiment's budget. `workers`, `executor` and `progress` are as in `measure`.
    """
    loaded = load_study(study, max_trials)
    return Results(_measured(loaded.experiments, loaded.seed, running))


def sample(
    function: Observe,
    repeats: int,
    arguments: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    **running: Unpack[Running],
) -> dict[str, Array]:
    """Call ``function(rng, **arguments)`` many times, seeded, in parallel and resumably.

    The function returns a dictionary of numbers or arrays. The result has the same keys, with the calls
    along the first axis of each value. `workers`, `executor`, `results` and `progress` are as in `measure`.
    """
    job = Sample(function, repeats, arguments or {})
    execute([job], seed, **running)
    return job.values()


def _experiments(
    tasks: Sequence[Task], size: int | None, precision: float | None, max_trials: int | None
) -> list[Experiment]:
    """One for each distinct task, and for a task on data one more on random patterns."""
    first = Experiment(tasks[0], size, precision, max_trials)
    others = [Experiment(task, first.size, precision, max_trials) for task in list(dict.fromkeys(tasks))[1:]]
    if data := tasks[0].data:
        random = replace(tasks[0], data=None)
        needed = random.span(first.size).start
        if (
            needed <= max(_MOST_FOR_BASELINE, 10 * len(data.rows))
            and random.bytes_needed(first.size, needed) < usable_bytes()
        ):
            others.append(Experiment(random, first.size, precision, max_trials))
        else:
            first.notes.append(
                f"Random patterns were not measured beside it: a trial would hold about {needed:,}."
            )
    return [first, *others]


def _measured(
    experiments: Sequence[Experiment], seed: int | None, running: Running
) -> tuple[Measurement, ...]:
    seed = execute(experiments, seed, **running)
    return tuple(experiment.measurement(seed) for experiment in experiments)


def _predictions(model: Model, patterns: Patterns | None, size: int | None) -> tuple[Prediction, ...]:
    names = levels(model, patterns=patterns, size=size)
    found = [predict(model, level, patterns=patterns, size=size) for level in names]
    return tuple(sorted(found, key=lambda prediction: -prediction.alpha))
