"""Annealed message passing through `learn`: time to a solution, and the cost of a step."""

from functools import partial

import numpy as np
from scipy.special import ndtr

import capacitas as cap
from benchmarks.bench_learners import learner, random_sets, versus
from benchmarks.harness import Row, peak_mb, timed
from benchmarks.numpy_ala import numpy_ala

TITLE = "Annealed message passing"
TREE = cap.Committee(hidden=3)
STEPS = 1000


def solving(model):
    def solve(X, y):
        assert learner(model, "anneal")(X, y).solved

    return solve


def solution_rows():
    for size, target in ((150, 30), (600, 30), (2400, 15)):
        case, sets = f"K=3 tree, N={size}, α=1.8", random_sets(round(1.8 * size), size)
        yield versus("`anneal`", case, sets, solving(TREE), "NumPy ALA", partial(numpy_ala, hidden=3), target)
    for hidden, size, alpha, dtype, order in (
        (1, 333, 1.7, np.float64, "C"),
        (7, 1001, 1.7, np.int8, "C"),
        (21, 1113, 1.5, np.float64, "F"),
    ):
        case = f"K={hidden} tree, N={size}, α={alpha}, {np.dtype(dtype)}, order {order}"
        sets, ours = random_sets(round(alpha * size), size, 2, dtype, order), solving(cap.Committee(hidden))
        yield versus("`anneal`", case, sets, ours, "NumPy ALA", partial(numpy_ala, hidden=hidden), 2)


def products(machine, X, then):
    """Both float32 products of a step, on contiguous receptive fields, with `then` between them."""
    blocks = [np.ascontiguousarray(block, np.float32) for block in np.split(X, machine.blocks, axis=1)]
    weights = np.full((blocks[0].shape[1], machine.hidden // machine.blocks), 0.05, np.float32).squeeze()
    return lambda: [then(block @ weights).T @ block for block in blocks]


def step_row(title, model, size, load, baseline, then, target):
    """A run past capacity uses all its steps. Its time includes packing, whitening and the final check."""
    X, y = next(random_sets(round(load * size * model.weights_per_input()), size))
    run = partial(learner(model, cap.Anneal(steps=STEPS)), X, y)
    assert run().steps == STEPS
    case = f"{title}, N={size}, {load} a weight ({X.nbytes / 1e6:.1f} MB)"
    seconds, floor = timed(run, warm=False) / STEPS, timed(products(model.machine, X, then))
    return Row("a step of `anneal`", case, seconds, baseline, floor, target, peak_mb(run))


def step_rows():
    for size in (603, 903, 1905):
        yield step_row("K=3 tree", TREE, size, 3.2, "its two products alone", np.asarray, 1 / 1.5)
    for title, model, sizes, load in (
        ("K=3 tree", TREE, (147,), 3.3),
        ("K=21 tree", cap.Committee(hidden=21), (315, 1071), 4.9),
        ("K=3 full", cap.Committee(hidden=3, wiring="full"), (70, 333), 4.0),
        ("K=9 full", cap.Committee(hidden=9, wiring="full"), (30, 111), 5.1),
        ("K=3 parity tree", cap.Parity(hidden=3), (147, 603), 4.9),
        ("perceptron, margin 0.5", cap.Perceptron(margin=0.5), (301, 1501), 1.1),
        ("binary perceptron", cap.Perceptron(weight_type="binary"), (301, 1501), 0.85),
    ):
        for size in sizes:
            yield step_row(title, model, size, load, "two products and SciPy's Φ", ndtr, 0.5)


def rows():
    yield from solution_rows()
    yield from step_rows()
