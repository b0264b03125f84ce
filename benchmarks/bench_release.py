"""Anneal beside release 0.1.0, on two cores. It takes that release from the repository's history."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ALL_CORES, Row, process

TITLE = "Large runs of `anneal`, beside release 0.1.0"
RELEASE = "42d20dd"
LEARN = """
import json, sys, time, numpy as np, capacitas as cap
size, load, signs, sets = json.loads(sys.argv[1])
count, times, solved = round(load * size), [], []
for seed in range(-1, sets):  # the first is to compile
    rng, rows = np.random.default_rng([size, seed + 1]), count if seed >= 0 else 3 * size
    X = rng.integers(0, 2, (rows, size), np.int8) * 2 - 1 if signs else rng.standard_normal((rows, size))
    y, start = rng.choice([-1, 1], rows), time.perf_counter()
    learner = "anneal" if seed >= 0 else "anneal:steps=140"
    solved.append(cap.learn(cap.Committee(3), X, y, learner, seed=0).solved)
    times.append(time.perf_counter() - start)
print(json.dumps([np.mean(times[1:]), f"{sum(solved[1:])} of {sets} solved"]))
"""
MEASURE = """
import json, time, capacitas as cap
cap.measure(cap.Committee(3), 900, max_trials=8, seed=0, progress=False)  # to compile, and start the workers
start = time.perf_counter()
found = [cap.measure(cap.Committee(3), 900, seed=seed, progress=False) for seed in (1, 2, 3)]
print(json.dumps([(time.perf_counter() - start) / 3, f"α={sum(one.alpha for one in found) / 3:.3f}"]))
"""
HUGE = """
import capacitas as cap
found = cap.scan(cap.Committee(3), 30_000, alphas=[2.9], trials=1, patterns=cap.Patterns("binary"), workers=1)
assert found.frame()["success"][0] == 1
"""


def side_by_side(feature, case, script, argument, release, target):
    def run(**more):
        command = [sys.executable, "-c", script, json.dumps(argument)]
        return json.loads(subprocess.check_output(command, env=os.environ | ALL_CORES | more))

    (seconds, ours), (before, theirs) = run(), run(PYTHONPATH=str(release))
    return Row(feature, f"{case}: {ours}", seconds, f"0.1.0: {theirs}", before, target)


def rows():
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        release = Path(folder, "src")
        for size, load, sets in ((2700, 1.8, 8), (2700, 2.9, 4), (2700, 3.05, 4), (9000, 2.9, 1)):
            for signs, kind, target in ((False, "float64 Gaussian", 3), (True, "int8 ±1", 5)):
                case = f"K=3 tree, N={size:,}, α={load}, {kind}"
                yield side_by_side("`learn`", case, LEARN, [size, load, signs, sets], release, target)
        yield side_by_side("`measure`", "K=3 tree, N=900, defaults, three seeds", MEASURE, None, release, 2)
    seconds, peak = process("-c", HUGE)
    yield Row("a trial, whole process", "K=3 tree, N=30,000, α=2.9, ±1, one core", seconds, peak_mb=peak)
