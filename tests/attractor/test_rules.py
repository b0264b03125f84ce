"""Couplings against their definitions, written out the slow way."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.datasets import load_digits

import capacitas as cap
from capacitas.attractor.rules import max_margin as stability
from capacitas.numerics.gaussian import density

RULES = ["hebb", "covariance", "pseudo-inverse", "storkey", "max-margin"]


def patterns(count, size, bias=0.0, seed=0):
    return np.where(np.random.default_rng(seed).random((count, size)) < (1 + bias) / 2, 1, -1)


def hollow(matrix):
    return matrix - np.diag(np.diag(matrix))


def weights(stored, seed=0, **model):
    return cap.store(cap.Hopfield(**model), stored, seed=seed).weights


def test_hebb():
    stored = patterns(301, 70, bias=0.8)
    np.testing.assert_allclose(weights(stored), hollow(stored.T @ stored) / 70, rtol=1e-14)


def test_covariance_centres_patterns_and_states():
    stored = patterns(40, 400, bias=0.6)
    memory, a = cap.store(cap.Hopfield(rule="covariance"), stored), stored.mean()
    expected = hollow((stored - a).T @ (stored - a)) / (400 * (1 - a * a))
    np.testing.assert_allclose(memory.weights, expected, atol=1e-13)
    fields = stored @ memory.weights - memory.thresholds
    np.testing.assert_allclose(fields, (stored - a) @ expected + a, atol=1e-12)
    assert (memory.recall(stored, seed=0).states == stored).mean() > 0.99
    assert not cap.store(cap.Hopfield(), stored).stable().any()


@pytest.mark.parametrize("copies", [1, 2, 9])
def test_pseudo_inverse_of_dependent_patterns(copies):
    independent = patterns(6, 40)
    a, b = independent[:2]
    crossed = np.concatenate([a[:20], b[20:]]), np.concatenate([b[:20], a[20:]])  # their sum is a + b
    stored = np.tile(np.vstack([independent, -a, *crossed]), (copies, 1))
    memory = cap.store(cap.Hopfield(rule="pseudo-inverse"), stored)
    np.testing.assert_allclose(
        memory.weights, hollow(np.linalg.pinv(stored, rtol=1e-10) @ stored), atol=1e-12
    )
    assert memory.stable().all()


def test_pseudo_inverse_holds_patterns_up_to_one_a_neuron():
    model = cap.Hopfield(rule="pseudo-inverse")
    assert cap.store(model, patterns(97, 100)).stable().all()
    for count in (100, 130):
        with pytest.warns(UserWarning, match="span all 100 dimensions"):
            assert not cap.store(model, patterns(count, 100)).stable().any()


@pytest.mark.parametrize(("count", "size"), [(1, 9), (7, 23), (110, 61), (90, 5)])
def test_storkey(count, size):
    stored, expected = patterns(count, size), np.zeros((size, size))
    for xi in stored:
        h = (expected @ xi)[:, None] - expected * xi
        expected = hollow(expected + (np.outer(xi, xi) - xi[:, None] * h.T - h * xi) / size)
    found = weights(stored, rule="storkey")
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-7)
    np.testing.assert_array_equal(found, found.T)


@pytest.mark.parametrize("rounds", [0, stability._ROUNDS], ids=["one by one", "together"])
@pytest.mark.parametrize(("count", "bias"), [(9, 0.0), (9, 0.5), (30, 0.0)])
def test_max_margin_against_a_general_solver(count, bias, rounds, monkeypatch):
    monkeypatch.setattr(stability, "_ROUNDS", rounds)
    stored = patterns(count, 31, bias)
    found = weights(stored, rule="max-margin")
    np.testing.assert_allclose((stored * (stored @ found.T)).mean(axis=0), 1)
    for i in (0, 17):
        rows = np.delete(stored[:, [i]] * stored, i, axis=1).astype(float)
        stable = {"type": "ineq", "fun": lambda w, a=rows: a @ w - 1, "jac": lambda w, a=rows: a}
        best = minimize(lambda w: w @ w, np.zeros(30), jac=lambda w: 2 * w, constraints=stable, tol=1e-10)
        margin = (rows @ np.delete(found[i], i)).min() / np.linalg.norm(found[i])
        assert margin == pytest.approx(best.fun**-0.5, rel=1e-5)


def test_max_margin_stores_more_patterns_than_neurons_and_reports_the_impossible():
    model = cap.Hopfield(rule="max-margin")
    assert cap.store(model, patterns(75, 60)).stable().all()
    overloaded = cap.store(model, patterns(90, 20))
    assert np.isfinite(overloaded.weights).all()
    assert not overloaded.stable().any()


@pytest.mark.parametrize(
    "synapse", ["clipped", "three-state", cap.NMDA(2, -0.5), np.tanh, lambda x: 300 * np.sign(x)]
)
@pytest.mark.parametrize("rule", ["hebb", "covariance"])
def test_synapses(synapse, rule):
    stored, model = patterns(14, 50), cap.Hopfield(rule=rule, synapse=synapse)
    x = weights(stored, rule=rule) * 50 / np.sqrt(14)
    expected = hollow(np.sqrt(14) / 50 * model.synapse(x))
    np.testing.assert_allclose(cap.store(model, stored).weights, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("synapse", ["linear", "clipped", "three-state", cap.NMDA(2, 0.5)])
def test_gain_of_a_synapse(synapse):
    synapse = cap.Hopfield(synapse=synapse).synapse
    x = np.linspace(-8, 8, 32_000)
    assert synapse.gain == pytest.approx(np.trapezoid(x * synapse(x) * density(x), x), abs=2e-4)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("rule", ["hebb", "pseudo-inverse", "storkey"])
def test_dilution(rule, symmetric):
    stored = patterns(5, 300)
    full, diluted = (
        weights(stored, rule=rule),
        weights(stored, rule=rule, connectivity=0.3, symmetric=symmetric),
    )
    kept = diluted != 0
    np.testing.assert_allclose(diluted[kept], full[kept] / 0.3, rtol=1e-5, atol=1e-8)
    assert kept.mean() == pytest.approx(0.3, abs=0.012)  # five standard deviations
    assert (kept & kept.T).mean() == pytest.approx(0.3 if symmetric else 0.09, abs=0.012)
    assert np.array_equal(diluted, diluted.T) == symmetric


def test_static_noise():
    stored = patterns(5, 300)
    noise = weights(stored, noise=0.4) - weights(stored)
    np.testing.assert_array_equal(noise, hollow(noise.T))
    assert noise.std() * np.sqrt(300) == pytest.approx(0.4, rel=0.02)  # five standard deviations


def test_dilution_and_noise_depend_on_the_seed_and_not_on_the_patterns():
    few, many = patterns(3, 90), patterns(7, 90, seed=1)
    cut = [weights(stored, seed, connectivity=0.5) == 0 for stored, seed in [(few, 4), (many, 4), (few, 5)]]
    assert np.array_equal(cut[0], cut[1])
    assert not np.array_equal(cut[0], cut[2])
    noises = [weights(stored, noise=1) - weights(stored) for stored in (few, many)]
    np.testing.assert_allclose(*noises, atol=1e-7)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("more", [{}, {"connectivity": 0.8, "noise": 0.1}])
def test_adding_equals_storing_together(rule, more):
    stored = patterns(9, 70)
    memory = cap.store(cap.Hopfield(rule=rule, **more), stored[:4], seed=3)
    memory.recall(stored)
    memory.add(stored[4:8] > 0).add(stored[8])
    np.testing.assert_array_equal(memory.patterns, stored)
    np.testing.assert_array_equal(memory.weights, weights(stored, 3, rule=rule, **more))


@pytest.mark.parametrize(("zoom", "least"), [(4, 1.0), (1, 0.95)])
def test_digits_come_back_exactly(zoom, least):
    pictures = np.kron(load_digits().images[:10] >= 8, np.ones((zoom, zoom), bool)).reshape(10, -1)
    targets, size = np.tile(pictures, (100, 1)), pictures.shape[1]
    flips = np.broadcast_to(np.arange(size) < round(size / 10), targets.shape)
    cues = targets ^ np.random.default_rng(0).permuted(flips, axis=1)
    result = cap.store(cap.Hopfield(rule="pseudo-inverse"), pictures).recall(cues, seed=0)
    assert (result.states == targets).all(axis=1).mean() >= least
