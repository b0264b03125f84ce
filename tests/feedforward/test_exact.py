import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import binom, binomtest

import capacitas as cap


def random_set(count, size, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, size)), rng.choice([-1, 1], count)


def margin_of(solution, X, y):
    return (y * solution.fields(X)[:, 0]).min()


@pytest.mark.parametrize("count", [33, 40, 47])
def test_the_share_of_stored_sets_is_covers(count):
    """Each case fails by chance once in 10,000."""
    stored = sum(cap.learn(cap.Perceptron(), *random_set(count, 20, seed)).solved for seed in range(600))
    assert binomtest(stored, 600, binom.cdf(19, count - 1, 0.5)).pvalue > 1e-4


def test_the_margin_is_that_of_the_quadratic_programme():
    X, y = random_set(25, 20)
    rows = X * y[:, None]
    demand = {"type": "ineq", "fun": lambda w: rows @ w - 1, "jac": lambda w: rows}
    shortest = minimize(lambda w: w @ w, np.zeros(20), jac=lambda w: 2 * w, constraints=demand, tol=1e-12)
    assert margin_of(cap.learn(cap.Perceptron(), X, y), X, y) == pytest.approx(shortest.fun**-0.5, rel=1e-6)


def test_a_margin_is_met_up_to_the_maximum_and_disproved_beyond():
    X, y = random_set(25, 20)
    most = margin_of(cap.learn(cap.Perceptron(), X, y), X, y)
    below, above = (cap.learn(cap.Perceptron(margin=most * share), X, y) for share in (0.999999, 1.000001))
    assert below.solved
    assert not above.solved
    assert above.reason.startswith(f"no solution exists: the largest margin is {most:.6g}; ")
    assert np.linalg.norm(above.certificate @ (X * y[:, None])) == pytest.approx(most)
    assert margin_of(above, X, y) == pytest.approx(most)


def test_the_certificate_for_xor():
    solution = cap.learn(cap.Perceptron(), [[1, 1], [1, -1], [-1, 1], [-1, -1]], [0, 1, 1, 0])
    rows = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])
    assert solution.reason.startswith("no solution exists; every plane must pass through the origin")
    assert solution.certificate.min() >= 0
    assert solution.certificate.sum() == pytest.approx(1)
    np.testing.assert_allclose(solution.certificate @ rows, 0, atol=1e-12)


@pytest.mark.parametrize("decades", [2, 5, 8, 20])
def test_the_units_of_the_columns_never_change_the_verdict(decades):
    for seed in range(20):
        X, y = random_set(60, 30, seed)
        scaled = X * np.logspace(-decades, decades, 30)
        assert cap.learn(cap.Perceptron(), scaled, y).solved == cap.learn(cap.Perceptron(), X, y).solved


def test_only_patterns_on_the_margin_are_embedded():
    X, y = random_set(50, 40)
    solution = cap.learn(cap.Perceptron(), X, y)
    fields, strengths = y * solution.fields(X)[:, 0], solution.embedding[:, 0]
    np.testing.assert_allclose((strengths * y) @ X / 40**0.5, solution.weights[0], atol=1e-10)
    np.testing.assert_array_equal(strengths > 0, np.isclose(fields, fields.min()))
