"""Probability flow, Willshaw and softmax memories, beside SciPy, dense NumPy and the bare matrix products."""

import numpy as np
from scipy.optimize import minimize

import capacitas as cap
from benchmarks.harness import Row, peak_mb, process, timed

TITLE = "Sparse and real-valued memories, and probability flow"

WILLSHAW = """
import numpy as np, capacitas as cap
rng = np.random.default_rng(0)
patterns = np.zeros((2000, 100_000), bool)
np.put_along_axis(patterns, rng.integers(0, 100_000, (2000, 200)), True, axis=1)
cues = patterns[:100] & (np.arange(100_000) % 2 == 0)
result = cap.store(cap.Hopfield(rule="willshaw"), patterns).recall(cues, seed=0)
assert (result.states == patterns[:100]).all()
"""
SOFTMAX = """
import numpy as np, capacitas as cap
rng = np.random.default_rng(0)
patterns = rng.standard_normal((1_000_000, 128), np.float32)
cues = patterns[:600] + rng.standard_normal((600, 128), np.float32) / 2
assert (cap.store(cap.ModernHopfield(), patterns).recall(cues).states == patterns[:600]).all()
"""


def scipy_flow(patterns, early):
    """L-BFGS on the upper triangle and the biases. If `early`, it stops where the library does."""
    size = patterns.shape[1]
    upper = np.triu_indices(size, 1)

    def flow(point):
        weights = np.zeros((size, size))
        weights[upper] = point[:-size]
        terms = np.exp(-patterns * (patterns @ (weights + weights.T) + point[-size:]))
        pulls = -terms * patterns
        halves = patterns.T @ pulls
        return terms.sum(), np.concatenate([(halves + halves.T)[upper], pulls.sum(axis=0)])

    def stop(intermediate_result):
        if early and intermediate_result.fun < 1:
            raise StopIteration

    assert minimize(flow, np.zeros(len(upper[0]) + size), jac=True, method="L-BFGS-B", callback=stop).fun < 1


def probability_flow():
    model = cap.Hopfield(rule="mpf")
    for count, size in [(150, 100), (500, 500), (750, 500)]:
        patterns = np.random.default_rng(count).choice([-1.0, 1.0], (count, size))
        assert cap.store(model, patterns).stable().all()
        seconds = timed(lambda: cap.store(model, patterns), warm=False)  # noqa: B023
        for early, name, target in [(False, "SciPy L-BFGS", 3), (True, "the same, stopped at K < 1", None)]:
            theirs = timed(lambda: scipy_flow(patterns, early), warm=False)  # noqa: B023
            yield Row("mpf rule", f"N={size}, p={count}", seconds, name, theirs, target)


def dense_willshaw(patterns, cues, active):
    values = patterns.astype(np.float32)
    weights, states = np.minimum(values.T @ values, 1), cues
    while True:
        sums = states.astype(np.float32) @ weights
        new = sums >= np.partition(sums, -active, axis=1)[:, -active, None]
        if (new == states).all():
            return states
        states = new


def willshaw():
    model, rng = cap.Hopfield(rule="willshaw"), np.random.default_rng(0)
    for count, size, active in [(5000, 2000, 12), (5000, 8000, 16)]:
        patterns = cap.Patterns(coding_level=active / size).memories(rng, count, size) > 0
        cues = patterns[:1000] & (patterns[:1000].cumsum(axis=1) <= active // 2)

        def ours(patterns=patterns, cues=cues):
            assert (cap.store(model, patterns).recall(cues).states == patterns[:1000]).all()

        theirs = timed(lambda: dense_willshaw(patterns, cues, active), warm=False)  # noqa: B023
        case = f"N={size}, k={active}, p={count}, 1000 cues"
        yield Row("Willshaw store and recall", case, timed(ours), "dense float32", theirs, 10, peak_mb(ours))
    seconds, peak = process("-c", WILLSHAW)
    assert peak < 2000
    yield Row("Willshaw store and recall", "N=100,000, k=200, p=2000, whole process", seconds, peak_mb=peak)


def softmax():
    rng = np.random.default_rng(0)
    cases = [(50_000, 128, None), (50_000, 128, 0.1), (50_000, 128, 0.3), (10_000, 784, 0.01)]
    for count, size, beta in cases:
        patterns = rng.standard_normal((count, size), np.float32)
        cues = patterns[:512] + rng.standard_normal((512, size), np.float32) / 2
        memory, scores = cap.store(cap.ModernHopfield(beta, steps=2), patterns), cues @ patterns.T
        assert (memory.recall(cues).steps == 2).all()
        floor = 2 * timed(lambda: np.matmul(cues, patterns.T, out=scores) @ patterns)  # noqa: B023
        seconds = timed(lambda: memory.recall(cues), budget=1)  # noqa: B023
        case = f"N={size}, p={count}, 512 cues, β {beta or 'chosen'}"
        yield Row("softmax recall", case, seconds, "its matrix products", floor, 1 / 1.3)
    seconds, peak = process("-c", SOFTMAX)
    assert peak < 1500
    yield Row(
        "softmax store and recall", "N=128, p=1,000,000, 600 cues, whole process", seconds, peak_mb=peak
    )


def rows():
    yield from probability_flow()
    yield from willshaw()
    yield from softmax()
