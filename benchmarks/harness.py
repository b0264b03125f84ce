"""Timing and memory measurement that all benchmarks share."""

import os
import subprocess
import sys
import time
import tracemalloc
from dataclasses import dataclass

ALL_CORES = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
"""For `process`, in place of the one thread that benchmarks run with."""


@dataclass(frozen=True)
class Row:
    """One timing, beside its baseline where there is one.

    `target` is the least ratio of baseline time to our time, or with no baseline the most seconds. Against
    a floor, such as the bare matrix products, the target is below 1.
    """

    feature: str
    case: str
    seconds: float
    baseline: str = ""
    baseline_seconds: float | None = None
    target: float | None = None
    peak_mb: float | None = None
    interface: str = "Python"


def timed(call, *, warm=True, budget=0.5, most=25):
    """The best time of `call`, repeated until `budget` seconds are spent. Warming keeps compiling out."""
    if warm:
        call()
    times = []
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_mb(call):
    """The most memory that `call` holds at once, beyond what its arguments already take."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


# A child inherits its parent's peak memory, so a small process in between does the measuring.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""


def process(*arguments, env=None, cwd=None):
    """The seconds and peak resident MB of a whole Python process with these arguments."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    # An installed package has its bytecode, so it must not be compiled anew for each run.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (env or {})
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=cwd)
    if done.returncode:
        raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak
