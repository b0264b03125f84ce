"""Smooth units, constrained weights, intercepts and partial wirings, checked by a forward pass of our own."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import erf
from sklearn.svm import SVC

import capacitas as cap

CURVES = {
    "relu": lambda h: np.maximum(h, 0),
    "tanh": np.tanh,
    "erf": erf,
    "quadratic": np.square,
    "dendritic": cap.Dendritic(),
}
AND = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 0, 0, 1])


def random_set(count, size, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, size)), rng.choice([-1, 1], count)


def sums(solution, X):
    """w·x + b of each unit."""
    model, hidden = solution.model, len(solution.weights)
    columns = model.wiring.receptive_fields(hidden, X.shape[1]) if hidden > 1 else [slice(None)]
    found = np.column_stack([X[:, own] @ w for own, w in zip(columns, solution.weights, strict=True)])
    return found if solution.intercepts is None else found + solution.intercepts


def smooth_errors(solution, X, y, curve):
    return np.count_nonzero(
        y * (curve(sums(solution, X)) @ solution.readout - solution.output_threshold) <= 0
    )


def sign_errors(solution, X, y):
    agree = y[:, None] * sums(solution, X) > solution.model.margin * np.linalg.norm(solution.weights, axis=1)
    return np.count_nonzero(2 * agree.sum(axis=1) <= agree.shape[1])


@pytest.mark.parametrize("learner", ["anneal", "backprop"])
@pytest.mark.parametrize("wiring", ["tree", "full", "local:share=0.4"])
@pytest.mark.parametrize(
    ("readout", "intercept"), [("fixed", False), ("fixed", True), ("learned", False), ("learned", True)]
)
@pytest.mark.parametrize("activation", CURVES)
def test_two_layers_store_patterns(activation, readout, intercept, wiring, learner):
    model = cap.TwoLayer(6, activation, wiring, readout, intercept)
    X, y = random_set(round(1.2 * 60 * model.weights_per_input(60)), 60)
    solution = cap.learn(model, X, y, learner, seed=0)
    assert solution.solved
    assert smooth_errors(solution, X, y, CURVES[activation]) == 0
    assert (solution.predict(X) == y).all()
    assert intercept or not (solution.intercepts.any() or solution.output_threshold)
    if readout == "fixed":
        assert solution.readout.tolist() == [1, -1 if activation in ("relu", "quadratic") else 1] * 3
        np.testing.assert_allclose((solution.weights**2).sum(axis=1) + solution.intercepts**2, 1)


@pytest.mark.parametrize("learner", ["anneal:steps=300", "backprop:steps=100"])
def test_a_failure_counts_its_errors_truly(learner):
    X, y = random_set(500, 20)
    solution = cap.learn(cap.TwoLayer(3), X, y, learner, seed=0)
    assert 0 < solution.errors == smooth_errors(solution, X, y, CURVES["relu"]) < len(y) / 2


@pytest.mark.parametrize("activation", ["relu", np.sin, lambda h: 1e6 / (1 + np.exp(-h))])
@pytest.mark.parametrize("scale", [1e-120, 1.0, 1e120])
def test_a_learned_readout_takes_badly_scaled_data_and_any_curve(activation, scale):
    X, y = random_set(150, 20)
    X = np.column_stack([(X + 30) * np.geomspace(1e-3, 1e3, 20), X[:, 0], np.full(150, 0.1)]) * scale
    solution = cap.learn(cap.TwoLayer(5, activation), X, y, seed=0)
    assert solution.solved
    assert smooth_errors(solution, X, y, CURVES.get(activation, activation)) == 0


@pytest.mark.parametrize("learner", ["anneal", "backprop"])
def test_non_negative_smooth_units(learner):
    X, y = random_set(100, 120)
    solution = cap.learn(cap.TwoLayer(4, wiring="tree", weight_type="non-negative"), X, y, learner, seed=0)
    assert solution.solved
    assert smooth_errors(solution, X, y, CURVES["relu"]) == 0
    assert solution.weights.min() == 0


def test_a_tie_is_an_error():
    """Without intercepts a row of zeros gives the output zero."""
    X, y = random_set(10, 8)
    X[3] = 0
    assert cap.learn(cap.TwoLayer(4, intercept=False), X, y, "anneal:steps=400", seed=0).errors == 1
    assert cap.learn(cap.TwoLayer(4), X, y, seed=0).solved


@pytest.mark.parametrize("hidden", [1, 3])
@pytest.mark.parametrize(("intercept", "margin"), [(False, 0), (True, 0), (False, 0.1), (True, 0.1)])
@pytest.mark.parametrize(
    ("weights", "load"),
    [
        ("ternary", 0.7),
        ("binary", 0.5),
        (cap.Levels((0, 1)), 0.3),
        (cap.Levels(bits=4), 1.1),
        (cap.Levels((-0.3, 0.1, 0.7)), 0.6),
        ("non-negative", 0.55),
        ("real", 1.2),
    ],
    ids=str,
)
def test_constrained_weights_store_patterns(weights, load, intercept, margin, hidden):
    model = cap.Committee(hidden, margin=margin, weight_type=weights, intercept=intercept)
    X, y = random_set(round(load * 153), 153)
    X += 5 * intercept
    solution = cap.learn(model, X, y, "anneal", seed=0)
    assert solution.solved
    assert sign_errors(solution, X, y) == 0
    if hasattr(model.weight_type, "levels"):
        assert set(solution.weights.ravel()) <= set(model.weight_type.levels)
    assert weights != "non-negative" or solution.weights.min() >= 0


def test_whole_numbers_that_tie_are_not_taken_for_stored():
    X, y = random_set(140, 150)
    solution = cap.learn(cap.Perceptron(weight_type="ternary"), np.sign(X).astype(np.int8), y, seed=0)
    assert solution.solved
    assert (y * (np.sign(X) @ solution.weights[0])).min() >= 1


def feasible(rows, bounds, demands=None):
    demands = np.ones(len(rows)) if demands is None else demands
    return linprog(np.zeros(rows.shape[1]), -rows, -demands, bounds=bounds).status == 0


@pytest.mark.parametrize("intercept", [False, True])
def test_exact_decides_non_negative_weights_as_linear_programming_does(intercept):
    verdicts = []
    for seed in range(40):
        X, y = random_set(30, 30, seed)
        X = np.sign(X) if seed % 2 else X
        solution = cap.learn(cap.Perceptron(weight_type="non-negative", intercept=intercept), X, y)
        rows = y[:, None] * np.column_stack([X, np.full(30, intercept)])
        assert solution.solved == feasible(rows, [(0, None)] * 30 + [(None, None)])
        assert solution.weights.min() >= 0
        assert solution.errors == sign_errors(solution, X, y)
        if not solution.solved:
            assert solution.certificate.min() >= 0
            assert solution.certificate.sum() == pytest.approx(1)
            assert (solution.certificate @ rows).max() < 1e-9
            assert abs(solution.certificate @ rows[:, -1]) < 1e-9
        verdicts.append(solution.solved)
    assert 5 < sum(verdicts) < 35


def test_the_purkinje_cell_agrees_with_linear_programming():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(30):
        X, y = (rng.random((32, 60)) < 0.3).astype(np.int8), rng.choice([-1, 1], 32)
        solution = cap.learn(cap.Purkinje(margin=0.2), X, y)
        assert solution.solved == feasible(y[:, None] * X, (0, None), y + 0.2 + 1e-6)
        assert solution.weights.min() >= 0
        assert solution.errors == np.count_nonzero(y * (X @ solution.weights[0] - 1) <= 0.2)
        verdicts.append(solution.solved)
    assert 3 < sum(verdicts) < 27


def test_the_and_gate_needs_an_intercept():
    failure = cap.learn(cap.Perceptron(), *AND)
    assert "origin" in failure.reason
    assert "intercept=True" in failure.reason
    for learner in ("exact", "anneal", "ala", "lla", "backprop", "sequential"):
        solution = cap.learn(cap.Perceptron(intercept=True), *AND, learner, seed=0)
        assert solution.solved
        assert solution.predict(AND[0]).tolist() == [0, 0, 0, 1]


def test_exact_with_an_intercept_finds_the_margin_of_a_support_vector_machine():
    X, y = random_set(25, 20)
    X += 3
    best = 1 / np.linalg.norm(SVC(kernel="linear", C=1e8, tol=1e-9).fit(X, y).coef_)
    assert (y * cap.learn(cap.Perceptron(intercept=True), X, y).fields(X)[:, 0]).min() == pytest.approx(
        best, 1e-4
    )
    assert cap.learn(cap.Perceptron(0.999 * best, intercept=True), X, y).solved
    signed = cap.learn(cap.Perceptron(1.001 * best, intercept=True), X, y).certificate * y
    assert abs(signed.sum()) < 1e-12
    assert np.linalg.norm(signed @ X) < 1.001 * best


def test_partial_wirings():
    np.testing.assert_array_equal(cap.Local(0.25).receptive_fields(4, 12), np.arange(12).reshape(4, 3))
    first, again, other = (cap.Diluted(0.3, seed).receptive_fields(5, 50) for seed in (1, 1, 2))
    assert all(len(set(row)) == 15 for row in first)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    model = cap.Committee(5, wiring=cap.Diluted(0.3, seed=1))
    assert model.weights_per_input(50) == 1.5
    X, y = random_set(150, 50)
    assert sign_errors(cap.learn(model, X, y, seed=0), X, y) == 0


@pytest.mark.parametrize(
    "model",
    [
        cap.TwoLayer(3, "tanh:gain=2", cap.Diluted(0.4, seed=3)),
        cap.Committee(3, cap.Local(0.5), weight_type=cap.Levels((-1, 0.5)), intercept=True),
        cap.Purkinje(0.01),
    ],
    ids=str,
)
def test_solutions_are_saved_whole(model, tmp_path):
    X, y = random_set(12, 31)
    solution = cap.learn(model, X, y, seed=0)
    solution.save(tmp_path / "solution.npz")
    loaded, new = cap.load(tmp_path / "solution.npz"), random_set(200, 31, 1)[0]
    assert loaded.model == model
    np.testing.assert_array_equal(loaded.fields(new), solution.fields(new))
    np.testing.assert_array_equal(loaded.predict(new), solution.predict(new))


def test_a_file_that_lacks_part_of_the_network_is_refused(tmp_path):
    replace(cap.learn(cap.TwoLayer(2), *AND, seed=0), readout=None).save(tmp_path / "solution.npz")
    with pytest.raises(cap.CapacitasError, match="'readout' is missing"):
        cap.load(tmp_path / "solution.npz")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cap.TwoLayer(2, lambda h: 0 * h + 1), "constant"),
        (lambda: cap.TwoLayer(2, np.log), "finite"),
        (lambda: cap.Levels((1, 1.0)), "from two"),
        (lambda: cap.Levels((0, 1), bits=2), "either"),
        (lambda: cap.Levels((0, np.nan)), "finite"),
        (lambda: cap.Diluted(0), "greater than 0"),
        (lambda: cap.learn(cap.Committee(3, cap.Local(0.1)), *AND), "no input"),
        (lambda: cap.Committee(3, hidden_threshold=1, intercept=True), "one of the two"),
        (lambda: cap.learn(cap.TwoLayer(1), *AND, "exact"), "anneal, backprop"),
        (lambda: cap.learn(cap.TwoLayer(2), *AND, "ala"), "anneal, backprop"),
        (lambda: cap.learn(cap.TwoLayer(2), *AND, "backprop:last_gain=3"), "sign units"),
        (lambda: cap.learn(cap.TwoLayer(2, weight_type="ternary"), *AND), "real or non-negative"),
        (lambda: cap.learn(cap.Purkinje(), *AND, "anneal"), "can: exact"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cap.CapacitasError, match=message):
        call()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "size", "load"),
    [
        (cap.TwoLayer(4, wiring="tree", readout="fixed", intercept=False), 400, 2.1),
        (cap.TwoLayer(8, readout="fixed", intercept=False), 50, 3.45),
        (cap.TwoLayer(8), 50, 3.55),
        (cap.TwoLayer(8, "tanh"), 50, 3.9),
        (cap.Perceptron(weight_type=cap.Levels((0, 1))), 450, 0.49),
        (cap.Perceptron(weight_type="ternary"), 450, 1.02),
        (cap.Committee(3, weight_type="non-negative"), 450, 1.48),
    ],
    ids=str,
)
def test_loads_near_the_records_are_stored(model, size, load):
    """Each load is stored over nine times in ten, so a false alarm has a chance of about 0.001."""
    sets = (random_set(round(load * size * model.weights_per_input()), size, seed) for seed in range(6))
    assert sum(cap.learn(model, X, y, cap.Anneal(10_000), seed=0).solved for X, y in sets) >= 3
