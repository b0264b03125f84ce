"""Scans beside their bare trials, and figures."""

import tempfile
from pathlib import Path

import numpy as np

import capacitas as cap
from benchmarks.harness import Row, timed
from capacitas.experiments.experiment import build_task

TITLE = "Scans"
QUIET = {"seed": 0, "workers": 1, "progress": False}


def rows():
    for model, size, trials in (
        (cap.Perceptron(), 100, 100),
        (cap.Committee(3), 150, 10),
        (cap.Hopfield(), 1000, 15),
    ):
        task = build_task(model, None, None, {})
        counts = [round(task.span(size).start * share) for share in (0.9, 1, 1.1)]

        def bare(task=task, size=size, counts=counts, trials=trials):
            rng = np.random.default_rng(0)
            return [task.trial(size, count, rng) for count in counts for _ in range(trials)]

        def scan(model=model, size=size, counts=counts, trials=trials, **options):
            return cap.scan(model, size, counts=counts, trials=trials, **QUIET, **options)

        case = f"{model.name}, N={size}, {3 * trials} trials"
        yield Row("`scan`", case, timed(scan, budget=2), "its trials alone", timed(bare, budget=2), 1 / 1.1)
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "r.db")
        yield Row("`scan`, from a store", case, timed(lambda: scan(results=store)))
