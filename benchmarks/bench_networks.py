"""Smooth units and constrained weights: the cost of a step, and the time to a solution."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import capacitas as cap
from benchmarks.bench_anneal import step_row
from benchmarks.bench_learners import learner, random_sets, versus

TITLE = "Smooth units and constrained weights"
FIXED = {"readout": "fixed", "intercept": False}


def step_rows():
    for title, model, size, load in (
        ("ReLU tree, K=4", cap.TwoLayer(4, wiring="tree", **FIXED), 400, 2.5),
        ("ReLU tree, K=10", cap.TwoLayer(10, wiring="tree", **FIXED), 400, 2.8),
        ("dendritic tree, K=4", cap.TwoLayer(4, "dendritic", "tree", **FIXED), 400, 5),
        ("ReLU, full, learned, K=8", cap.TwoLayer(8), 50, 4),
        ("tanh, full, learned, K=8", cap.TwoLayer(8, "tanh"), 50, 4.5),
        ("ReLU, full, learned, K=8", cap.TwoLayer(8), 200, 4),
        ("ternary perceptron", cap.Perceptron(weight_type="ternary"), 450, 1.25),
        ("4-bit perceptron", cap.Perceptron(weight_type=cap.Levels(bits=4)), 450, 2),
        ("non-negative sign tree, K=3", cap.Committee(3, weight_type="non-negative"), 450, 1.8),
    ):
        yield step_row(title, model, size, load, "its two products alone", np.asarray, 0.5)


def solving(model, name):
    def solve(X, y):
        assert learner(model, name)(X, y).solved

    return solve


def mlp(activation):
    """L-BFGS with a penalty. With the default penalty, or with Adam on ReLU, it leaves errors here."""

    def fit(X, y):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            network = MLPClassifier(
                (8,), activation, solver="lbfgs", alpha=0.3, max_iter=3000, random_state=0
            )
            assert network.fit(X, y).score(X, y) == 1

    return fit


def solution_rows():
    for activation, easy, hard in (("relu", 0.5, 3.0), ("tanh", 1.0, 3.4)):
        model, title = cap.TwoLayer(8, activation), f"{activation}, full, learned, K=8, N=50"
        for load, baseline, theirs, target in (
            (easy, "`MLPClassifier`", mlp(activation), 30),
            (easy, "`backprop`", solving(model, "backprop"), 3),
            (hard, "`backprop`", solving(model, "backprop"), 3),
        ):
            case, sets = f"{title}, {load} a weight", random_sets(round(load * 400), 50, 3)
            yield versus("`anneal`", case, sets, solving(model, "anneal"), baseline, theirs, target)


def rows():
    yield from step_rows()
    yield from solution_rows()
