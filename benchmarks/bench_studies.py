"""The engine that runs trials, the result store, and whole commands."""

import itertools
import tempfile
import time
from pathlib import Path
from unittest import mock

from distributed import LocalCluster

import capacitas as cap
from benchmarks.harness import Row, process

TITLE = "Commands, workers and the result store"


def command(*arguments, **where):
    return process("-m", "capacitas", *arguments, **where)


def whole_commands(folder):
    for line, target in [
        ("--help", 0.5),
        ("compare committee --help", 0.5),
        ("predict committee --hidden 3 --level rs", 1.5),
        ("predict hopfield --level rs", 1.5),
        ("predict committee --hidden 3", None),
        ("measure perceptron --size 23 --seed 1", None),
        ("measure perceptron --size 347 --seed 1", None),
        ("scan hopfield --size 200 --trials 20 --seed 1", None),
        ("scan hopfield --size 2000 --trials 20 --seed 1", None),
    ]:
        seconds, peak = min(command(*line.split()) for _ in range(3))
        yield Row(f"`{line}`", "whole process", seconds, target=target, peak_mb=peak, interface="command")

    cache = Path(folder, "cache")
    where = {"env": {"NUMBA_CACHE_DIR": str(cache)}, "cwd": folder}
    demo = ["compare", "committee", "--hidden", 3, "--seed", 1]
    cold, _ = command(*demo, **where)
    compiled = {path: path.stat().st_mtime_ns for path in cache.rglob("*.nb?")}
    warm, peak = command(*demo, **where)
    assert compiled == {path: path.stat().st_mtime_ns for path in cache.rglob("*.nb?")}, "it compiled again"
    name = "`compare committee --hidden 3`"
    yield Row(name, "N=300, 1%, two workers", warm, target=30, peak_mb=peak, interface="command")
    yield Row(name, "compiling, first run only", cold - warm, target=20, interface="command")
    seconds, peak = command("compare", "hopfield", "--neuron", "dendritic", "--seed", 1, cwd=folder)
    name = "`compare hopfield --neuron dendritic`"
    yield Row(name, "N=1000, 1%, two workers", seconds, peak_mb=peak, interface="command")


def workers(folder):
    for size, trials in [(97, 5000), (331, 300)]:
        study = {"seed": 1, "experiment": [{"model": "perceptron", "size": size, "precision": 1e-6}]}
        runs = {1: [], 2: []}
        for repeat, count in itertools.product(range(3), runs):
            cap.run(study, max_trials=40, workers=count, progress=False)
            store = Path(folder, f"{size}-{count}-{repeat}.db")
            start = time.perf_counter()
            cap.run(study, max_trials=trials, workers=count, results=store, progress=False)
            runs[count].append((time.perf_counter() - start, store))
        seconds = {count: min(runs[count])[0] for count in runs}
        inside = cap.read_trials(min(runs[2])[1]).seconds.sum()
        case = f"{trials:,} trials of {1e3 * inside / trials:.2g} ms"
        yield Row("two workers", case, seconds[2], "one worker", seconds[1], 1.8, interface="study")
        floor = "time inside trials"
        yield Row("scheduling and storing", case, seconds[2], floor, inside / 2, 0.91, interface="study")


def dask_batches(count=2000):
    """Empty trials, one a batch, so that all the driver's time goes into sending and receiving them."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
        cap.cluster(cluster.scheduler_address) as executor,
        mock.patch("capacitas.experiments.engine._LONGEST_BATCH", 1e-9),
    ):
        before = time.process_time()
        cap.sample(lambda rng: {"x": 0}, count, seed=1, executor=executor, progress=False)
        seconds = (time.process_time() - before) / count
    return Row("driver and scheduler, one batch", f"{count:,} on Dask", seconds, interface="study")


def million(folder):
    study, store = Path(folder, "million.toml"), Path(folder, "million.db")
    margins = [step / 100 for step in range(50)]
    study.write_text(
        f"seed = 1\n[[experiment]]\nmodel = 'perceptron'\nsize = 3\nmargin = {margins}\n"
        "precision = 1e-6\nmax_trials = 20000\n"
    )
    before = time.process_time()
    cap.run(study, results=store, workers=2, progress=False)
    driver = (time.process_time() - before) / 1e6
    yield Row("the driver's time for one trial", "1,000,000 tiny trials", driver, interface="study")
    for name, arguments in [
        ("resume", ["run", study, "--results", store]),
        ("export experiments", ["export", store, "--out", Path(folder, "experiments.csv")]),
        ("export trials", ["export", store, "--trials", "--out", Path(folder, "trials.csv")]),
        ("export trials as JSON", ["export", store, "--trials", "--out", Path(folder, "trials.json")]),
        ("plot", ["plot", store, "--out", Path(folder, "plot.png")]),
    ]:
        seconds, peak = command(*arguments)
        yield Row(name, "store of 1,000,000 trials", seconds, target=10, peak_mb=peak, interface="command")


def rows():
    with tempfile.TemporaryDirectory() as folder:
        yield from whole_commands(folder)
        yield from workers(folder)
        yield dask_batches()
        yield from million(folder)
