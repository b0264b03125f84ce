"""Scans and searches beside their bare trials, and what is made of their results."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import capacitas as cap
from benchmarks.harness import Row, timed
from capacitas.experiments.experiment import Setting, build_task
from capacitas.experiments.workers import Batch, run_batch

TITLE = "Scans and searches"
QUIET = {"seed": 0, "workers": 1, "progress": False}


def bare_trials(model, result):
    """The very trials of a result, since others would take another time, in a plain loop."""
    setting, seeds = Setting(build_task(model, None, None, {}), result.size), []
    trials = [(point.count, index) for point in result.points for index in range(point.trials)]

    def note_seed(count, rng):
        seeds.append((count, rng.bit_generator.seed_seq))
        return 0

    run_batch(Batch(note_seed, result.seed, setting.identity.stream, trials))
    return lambda: [setting.trial(count, np.random.default_rng(seed)) for count, seed in seeds]


def beside_trials(feature, model, call, result, target):
    case = f"{model.name}, N={result.size}, {result.trials:,} trials"
    floor = timed(bare_trials(model, result), budget=2)
    return Row(feature, case, timed(call, budget=2), "its trials alone", floor, target)


def rows():
    for model, size, alpha, trials in (
        (cap.Perceptron(), 100, 2.0, 100),
        (cap.Committee(3), 150, 2.9, 10),
        (cap.Hopfield(), 100, 0.15, 150),
        (cap.Hopfield(), 1000, 0.14, 15),
    ):
        alphas = [alpha * share for share in (0.9, 1, 1.1)]
        scan = partial(cap.scan, model, size, alphas=alphas, trials=trials, **QUIET)
        yield beside_trials("`scan`", model, scan, scan()[0], 1 / 1.1)
    with tempfile.TemporaryDirectory() as folder:
        stored = partial(scan, results=Path(folder, "r.db"))
        yield Row("`scan`, from a store", f"{model.name}, N={size}, {3 * trials} trials", timed(stored))

    results = []
    for size in (19, 60, 190):
        measure = partial(cap.measure, cap.Perceptron(), size, **QUIET)
        results.append(measure())
        if size != 60:
            yield beside_trials("`measure`", cap.Perceptron(), measure, results[-1], None)
    yield Row("`extrapolate`", "three sizes", timed(lambda: cap.extrapolate(results)))
    for plot in (cap.plot_success, cap.plot_capacity):
        seconds = timed(
            lambda plot=plot: plot(results, ax=Figure().subplots()).figure.draw_without_rendering()
        )
        yield Row(f"`{plot.__name__}`", "three sizes", seconds)

    for repeats in (300, 3000):
        seconds = timed(partial(cap.sample, lambda rng: {"x": rng.random(10)}, repeats, **QUIET))
        yield Row("`sample`, for each call", f"{repeats:,} calls that return ten numbers", seconds / repeats)
