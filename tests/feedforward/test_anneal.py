"""Annealed message passing through `learn`. Loads lie well inside or outside what it reaches."""

import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_digits

import capacitas as cap
from capacitas.feedforward.learners.anneal import soft_fit
from capacitas.feedforward.task import LearningTask

TREE, FULL = cap.Committee(hidden=3), cap.Committee(hidden=3, wiring="full")
BINARY = cap.Perceptron(weight_type="binary")


def random_set(count, size, seed=0, signs=False):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((count, size), dtype=np.float32)
    return np.sign(X) if signs else X, rng.choice([-1, 1], count)


def anneal(model, X, y, **options):
    return cap.learn(model, X, y, cap.Anneal(**options), seed=0)


def solved_sets(model, size, load, sets, **options):
    count = round(load * size * model.weights_per_input())
    signs = model.machine.weight_type == "binary"
    return sum(anneal(model, *random_set(count, size, seed, signs), **options).solved for seed in range(sets))


@pytest.mark.parametrize(
    ("model", "size", "load"),
    [
        (TREE, 300, 2.8),
        (cap.Committee(hidden=5), 300, 3.15),
        (cap.Committee(hidden=21), 420, 3.6),
        (cap.Committee(hidden=5, votes=(2, 2, 1, 1, 1)), 300, 2.75),
        (cap.Committee(hidden=4, output_threshold=1), 300, 2.4),
        (cap.Committee(hidden=3, hidden_threshold=0.5), 300, 1.9),
        (cap.Committee(hidden=3, margin=0.3), 300, 1.5),
        (FULL, 100, 3.4),
        (cap.Committee(hidden=9, wiring="full"), 40, 4.3),
        (cap.Parity(hidden=3), 300, 4.2),
        (cap.Parity(hidden=3, wiring="full"), 50, 3.9),
        (cap.BooleanMachine(hidden=3, function=lambda s: s[1] if s[0] > 0 else s[2]), 300, 2.8),
        (cap.Perceptron(margin=-0.5), 200, 4.0),
        (BINARY, 301, 0.68),
        (cap.Perceptron(weight_type="binary", margin=0.5), 301, 0.35),
        (cap.Committee(hidden=3, weight_type="binary"), 303, 0.68),
    ],
    ids=str,
)
def test_stores_high_loads_on_every_kind_of_machine(model, size, load):
    assert solved_sets(model, size, load, sets=5) >= 4


def test_stores_most_sets_at_2_8_on_the_large_tree():
    assert solved_sets(TREE, 900, 2.8, sets=8) >= 7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "size", "load"),
    [
        (TREE, 900, 2.95),
        (cap.Committee(hidden=5), 900, 3.35),
        (FULL, 200, 3.6),
        (cap.Committee(hidden=9, wiring="full"), 100, 4.6),
        (cap.Parity(hidden=3), 600, 4.5),
        (BINARY, 1001, 0.74),
    ],
    ids=str,
)
def test_solves_half_the_sets_just_below_each_record(model, size, load):
    """At a success rate of 90% this fails by chance less than once in a thousand."""
    assert solved_sets(model, size, load, sets=8, steps=10_000) >= 4


@pytest.mark.parametrize(("margin", "count"), [(0, 100), (0.5, 48)])
def test_solves_the_perceptron_sets_that_have_a_solution(margin, count):
    model, sets = cap.Perceptron(margin=margin), [random_set(count, 50, seed) for seed in range(40)]
    possible = np.array([cap.learn(model, X, y, "exact").solved for X, y in sets])
    found = np.array([anneal(model, X, y).solved for X, y in sets])
    assert 10 <= possible.sum() <= 30
    assert not (found & ~possible).any()
    assert found.sum() >= possible.sum() - 1


def test_binary_weights_are_signs_and_need_no_zero_field():
    X, y = random_set(120, 200, signs=True)
    solution = anneal(BINARY, X, y)
    assert set(solution.weights.ravel()) == {-1, 1}
    assert (y * (X @ solution.weights[0])).min() >= 2


def test_easy_loads_take_few_steps():
    assert anneal(TREE, *random_set(1200, 600)).steps < 40


@pytest.mark.parametrize("model", [TREE, BINARY], ids=str)
@pytest.mark.parametrize("steps", [1, 44, 132, 700])
def test_a_failure_spends_exactly_its_budget(model, steps):
    solution = anneal(model, *random_set(400, 60), steps=steps)
    assert (solution.solved, solution.steps) == (False, steps)
    assert str(steps) in solution.reason


def test_a_failure_just_past_capacity_leaves_few_errors():
    assert 0 < anneal(TREE, *random_set(990, 300)).errors < 50


def test_a_huge_budget_costs_nothing_until_it_is_used():
    assert anneal(TREE, *random_set(840, 300), steps=10**12).solved


def test_the_seed_fixes_the_weights_in_any_dtype_and_order():
    X, y = random_set(400, 150, signs=True)
    weights = anneal(TREE, X, y).weights
    np.testing.assert_array_equal(anneal(TREE, np.asfortranarray(X, dtype=np.int8), y).weights, weights)
    assert not np.array_equal(cap.learn(TREE, X, y, "anneal", seed=1).weights, weights)


def digits(seed):
    images, rng = load_digits().data, np.random.default_rng(seed)
    count = int(np.ceil(2.6 * 3 * np.linalg.matrix_rank(images)))
    return images[rng.choice(len(images), count, replace=False)], rng.choice([-1, 1], count)


@pytest.mark.parametrize("seed", range(3))
def test_stores_2_6_labels_a_weight_on_the_digits(seed):
    assert anneal(FULL, *digits(seed)).solved


def test_copes_with_constant_duplicated_and_badly_scaled_columns():
    X, y = digits(0)
    X = np.hstack([X, X[:, 20:30], np.full((len(X), 2), 7.0)])
    assert anneal(FULL, X * np.logspace(-40, 40, X.shape[1]), y).solved


@pytest.mark.parametrize("size", [150, 900])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X * 1e250,
        lambda X: X * 1e-250,
        lambda X: X * np.logspace(-60, 60, len(X))[:, None],
        lambda X: X * np.where(np.arange(X.shape[1]) % 5, 1, 1e-8),
        lambda X: X + 2,
    ],
    ids=["huge", "tiny", "rows", "faint columns", "biased"],
)
def test_the_scale_and_bias_of_the_inputs_cost_no_capacity(spoil, size):
    X, y = random_set(round(2.65 * size), size)
    assert anneal(TREE, spoil(X.astype(float)), y).solved


def test_biased_inputs_are_learnt_with_a_margin_and_with_binary_weights():
    X, y = random_set(160, 200)
    assert anneal(cap.Perceptron(margin=0.5), X + 2, y).solved
    assert anneal(BINARY, np.sign(X[:100] + 0.5), y[:100]).solved


def test_more_columns_than_rows_are_whitened_too():
    X, y = random_set(40, 300)
    assert anneal(cap.Perceptron(), 1 + 1e-5 * X.astype(float), y).solved


def test_many_rows_with_a_thin_margin_are_separated():
    X, _ = random_set(5000, 20)
    assert anneal(cap.Perceptron(), X, X.sum(axis=1) > 0).solved


@pytest.mark.parametrize("label", [-1, 1])
def test_a_single_weight_can_change_sign(label):
    assert anneal(cap.Perceptron(), [[2.0]], [label]).solved


@pytest.mark.parametrize("model", [TREE, FULL, cap.Parity(hidden=3), cap.Perceptron(margin=0.1)], ids=str)
def test_a_zero_row_and_a_contradiction_cost_one_error_each(model):
    X, y = random_set(100, 90)
    X[0], X[1], y[1] = 0, X[2], -y[2]
    assert anneal(model, X, y).errors == 2


@pytest.mark.parametrize("model", [TREE, BINARY, cap.Perceptron(margin=1)], ids=str)
@pytest.mark.parametrize("value", [0.0, 5e-324])
def test_inputs_that_are_all_zero_end_with_finite_weights(model, value):
    solution = anneal(model, np.full((20, 9), value), np.arange(20) % 2)
    assert not solution.solved
    assert np.isfinite(solution.weights).all()


def test_a_tie_that_only_float64_sees_does_not_end_the_search():
    """With w = (1, 1, 1, 1) the first field is zero, but positive once the row is rounded to 16 bits."""
    solution = anneal(BINARY, np.vstack([[3, -1, -1, -1], np.eye(4)]), np.ones(5))
    assert (solution.errors, solution.steps) == (1, 3000)


def test_an_output_function_too_large_to_sum_over_is_refused():
    with pytest.raises(cap.CapacitasError, match="partial results"):
        anneal(cap.Committee(hidden=1101), *random_set(3, 1101))


@pytest.mark.parametrize(
    ("model", "count", "size"),
    [(TREE, 2700, 900), (cap.Perceptron(), 1500, 600), (FULL, 6000, 300), (BINARY, 900, 1001)],
    ids=str,
)
def test_memory_is_within_its_estimate_and_three_times_the_patterns(model, count, size):
    X, y = random_set(count, size)
    X += 1
    anneal(model, X[:50, :3], y[:50], steps=140)
    tracemalloc.start()
    anneal(model, X, y, steps=140)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < min(3 * X.nbytes, cap.Anneal().bytes_needed(model.machine, count, size))


@pytest.mark.parametrize("count", [400, 20_000])
def test_soft_fit_finds_the_rule_behind_noisy_labels(count):
    X, _ = random_set(count + 5000, 10)
    rule = np.where(X[:, 0] + X[:, 1] > 0, 1, -1).astype(np.int8)
    noisy = np.where(np.arange(count) % 10, rule[:count], -rule[:count])
    weights = soft_fit(FULL.machine, X[:count], noisy, np.random.default_rng(0))
    assert FULL.machine.right(weights, X[count:], rule[count:]).mean() > (0.88 if count < 1000 else 0.97)


def test_a_trial_on_signs_holds_them_as_bits():
    task, count, size = LearningTask(model=TREE, patterns=cap.Patterns("binary")), 9600, 4800
    assert task.trial(size, 1000, np.random.default_rng(0)) == 1
    tracemalloc.start()
    score = task.trial(size, count, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == 1
    assert peak < min(count * size / 2, task.bytes_needed(size, count))
