"""Every learner on every machine it supports, checked against a forward pass written out by hand."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest

import capacitas as cap
from capacitas.feedforward.learners import LEARNERS

MODELS = [
    cap.Perceptron(),
    cap.Perceptron(margin=0.4),
    cap.Perceptron(margin=-0.3),
    cap.Perceptron(weight_type="binary"),
    cap.Committee(hidden=3),
    cap.Committee(hidden=5, wiring="full"),
    cap.Committee(hidden=5, votes=(2, 2, 1, 1, 1)),
    cap.Committee(hidden=3, wiring="full", votes=(1.3, 0.9, 0.7)),
    cap.Committee(hidden=4, output_threshold=1),
    cap.Committee(hidden=3, hidden_threshold=0.2),
    cap.Committee(hidden=3, margin=0.2),
    cap.Committee(hidden=3, weight_type="binary"),
    cap.Parity(hidden=2),
    cap.Parity(hidden=3, wiring="full"),
    cap.BooleanMachine(hidden=3, function=lambda s: s[1] if s[0] > 0 else s[2]),
]
VARIANTS = [*LEARNERS, "lla:order=worst", "ala:start=gaussian", "ala:start=minus", "lla:start=plus"]
BASIC = [cap.Perceptron(), cap.Committee(hidden=3), cap.Parity(hidden=2, wiring="full")]


def fitting(models, learners):
    pairs = itertools.product(models, learners)
    pairs = [(model, name) for model, name in pairs if not LEARNERS.resolve(name).obstacle(model.machine)]
    return pytest.mark.parametrize("model, learner", pairs, ids=str)


def random_set(model, per_weight, n=21, seed=0):
    rng, machine = np.random.default_rng(seed), model.machine
    count = round(per_weight * n * machine.hidden)
    return rng.standard_normal((count, n * machine.blocks)), rng.choice([-1, 1], count)


def output(model, signs):
    if isinstance(model, cap.Parity):
        return math.prod(signs)
    if isinstance(model, cap.BooleanMachine):
        return model.function[int("".join("1" if sign > 0 else "0" for sign in signs), 2)]
    votes = getattr(model, "votes", None) or [1] * len(signs)
    return 1 if np.dot(votes, signs) > getattr(model, "output_threshold", 0) else -1


def count_errors(model, weights, X, y):
    margin, threshold = getattr(model, "margin", 0), getattr(model, "hidden_threshold", 0)
    tree, n = getattr(model, "wiring", "tree") == "tree", weights.shape[1]
    errors = 0
    for row, label in zip(np.asarray(X, dtype=float), y, strict=True):
        possible = []
        for unit, w in enumerate(weights):
            seen = row[unit * n : (unit + 1) * n] if tree else row
            field = math.fsum(w * seen) / (math.hypot(*w) or 1) - threshold - label * margin
            possible.append((1,) if field > 0 else (-1,) if field < 0 else (-1, 1))
        errors += any(output(model, signs) != label for signs in itertools.product(*possible))
    return errors


@fitting(MODELS, VARIANTS)
def test_easy_sets_are_stored_and_impossible_ones_are_not(model, learner):
    for per_weight, storable in ((0.3, True), (9, False)):
        X, y = random_set(model, per_weight)
        X.flags.writeable = y.flags.writeable = False
        solution = cap.learn(model, X, y, learner, seed=0)
        assert solution.weights.shape == (model.machine.hidden, 21)
        assert solution.errors == count_errors(model, solution.weights, X, y)
        assert solution.solved == storable
        assert (solution.reason == "every pattern is stored") == storable
        assert (solution.certificate is not None) == (learner == "exact" and not storable)
        if getattr(model, "weight_type", "real") == "binary":
            assert (np.abs(solution.weights) == 1).all()


@fitting(BASIC, LEARNERS)
def test_any_dtype_order_and_overall_scale_is_learnt(model, learner):
    X, y = random_set(model, 0.8, n=20)
    signs = np.sign(X)
    for inputs in (
        np.asfortranarray(X, dtype=np.float32),
        X.astype(np.float16),
        X[::-1, ::-1],
        signs.astype(np.int8),
        (127 * signs).astype(np.int8).clip(-128, 126) - np.int8(1),
        (X > 0) * np.uint8(200),
        X > 0,
        X * 1e-60,
        X * 1e60,
    ):
        solution = cap.learn(model, inputs, y, learner, seed=0)
        assert solution.solved
        assert count_errors(model, solution.weights, inputs, y) == 0


@fitting(BASIC, LEARNERS)
@pytest.mark.parametrize("fault", ["contradiction", "zero row", "all zero"])
def test_unlearnable_rows_end_as_unsolved(model, learner, fault):
    X, y = random_set(model, 0.5)
    if fault == "contradiction":
        X[1], y[1] = X[0], -y[0]
    else:
        X[slice(None) if fault == "all zero" else 3] = 0
    solution = cap.learn(model, X, y, learner, seed=0)
    assert np.isfinite(solution.weights).all()
    assert solution.errors == count_errors(model, solution.weights, X, y) > 0
    if fault == "zero row":
        assert solution.errors == 1


@fitting(BASIC[:2], LEARNERS)
def test_one_pattern_with_one_input_a_unit(model, learner):
    for seed, label in itertools.product(range(4), (-1, 1)):
        assert cap.learn(model, np.ones((1, model.machine.hidden)), [label], learner, seed=seed).solved


@fitting(BASIC[1:2], VARIANTS)
def test_the_recorded_seed_repeats_a_run(model, learner):
    X, y = random_set(model, 1.5)
    first = cap.learn(model, X, y, learner)
    np.testing.assert_array_equal(cap.learn(model, X, y, learner, seed=first.seed).weights, first.weights)


@fitting(BASIC[:2], [name for name in LEARNERS if name != "anneal"])
def test_the_declared_memory_is_close_above_the_real_one(model, learner):
    X, y = random_set(model, 1.2, n=300)
    cap.learn(model, X[:5], y[:5], learner)
    tracemalloc.start()
    cap.learn(model, X, y, learner, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    declared = LEARNERS.resolve(learner).bytes_needed(model.machine, *X.shape)
    assert declared / 3 < peak < declared + 3e5


@pytest.mark.parametrize("code", [lambda y: y, lambda y: (y + 1) // 2, lambda y: y > 0, lambda y: y * 1.0])
def test_predictions_come_back_in_the_coding_of_the_labels(code):
    X, y = random_set(BASIC[1], 1)
    solution = cap.learn(BASIC[1], X.tolist(), code(y), "ala")
    np.testing.assert_array_equal(solution.predict(X), code(y), strict=True)
    assert solution.predict(X[0]).tolist() == [code(y)[0]]
    with pytest.raises(cap.CapacitasError, match="60 columns, but the machine was trained on 63"):
        solution.predict(X[:, :60])


def test_the_default_learner_is_exact_where_that_applies():
    chosen = [cap.learn(model, *random_set(model, 0.2)).learner.name for model in MODELS[:5]]
    assert chosen == ["exact", "exact", "anneal", "anneal", "anneal"]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"X": [[1, 2, np.nan], [1, 2, 3]]}, "NaN at row 0, column 2"),
        ({"X": [[1, 2, 3], [np.inf, 2, 3]]}, "infinite"),
        ({"X": np.empty((0, 3)), "y": []}, "empty"),
        ({"X": [1, 2, 3]}, "one pattern a row"),
        ({"X": [[1, 2, 3], [1]]}, "rectangular"),
        ({"X": np.ones((2, 3), dtype=complex)}, "real numbers"),
        ({"X": np.ones((2, 100))}, "Use 99 or 102"),
        ({"y": [1, -1, 1]}, "one label for each of 2 rows"),
        ({"y": [1, 2]}, "two-valued"),
        ({"seed": -1}, "seed"),
        ({"learner": "alla"}, "Known: anneal, ala, lla, sequential, backprop, exact"),
        ({"learner": "ala:start=two"}, "'zero', 'plus', 'minus' or 'gaussian'"),
        ({"learner": "ala:order=worst"}, "Known: epsilon, start, steps"),
        ({"learner": "exact"}, "single unit. Learners that can: anneal, ala, lla, sequential, backprop"),
        ({"model": cap.Parity(hidden=3), "learner": "sequential"}, "can: anneal, ala, lla, backprop"),
        ({"model": cap.Parity(hidden=3), "learner": "lla:order=worst"}, "order=cyclic"),
        ({"model": cap.Committee(hidden=3, margin=1)}, "no margin.*can: anneal"),
        ({"model": cap.Perceptron(margin=-1), "learner": "exact"}, "non-convex"),
        ({"model": cap.WideCommittee()}, "learn needs a Perceptron"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, message):
    arguments = {"model": BASIC[1], "X": np.ones((2, 3)), "y": [1, -1], "learner": "ala"} | changes
    with pytest.raises(cap.CapacitasError, match=message):
        cap.learn(**arguments)


@fitting(BASIC[:1], LEARNERS)
def test_a_set_too_large_for_memory_is_refused_before_it_is_read(model, learner):
    X = np.broadcast_to(np.float32(1), (10**6, 10**7))
    with pytest.raises(cap.CapacitasError, match="GB of memory"):
        cap.learn(model, X, np.ones(len(X)), learner)
