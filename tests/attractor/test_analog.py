"""Neurons, mean-field and continuous dynamics, and the exact distribution."""

import itertools

import array_api_strict as strict
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.special import logsumexp

import capacitas as cap
from capacitas.attractor.dynamics.analog import to_host
from capacitas.attractor.dynamics.continuous import Continuous
from capacitas.attractor.dynamics.mean_field import MeanField
from capacitas.attractor.neurons import NEURONS
from capacitas.core.errors import ConvergenceError

NON_MONOTONIC = [name for name in NEURONS if not NEURONS[name].thermal]


def signs(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def damaged(stored, flips):
    return stored * np.where(np.arange(stored.shape[-1]) < flips, -1, 1)


@pytest.mark.parametrize("b", [0.5, 0.65, 0.8])
def test_the_dendritic_neuron_is_equation_3(b):
    neuron, u = cap.Dendritic(b, width=0.7), np.linspace(-9, 9, 1001)
    middle_zero = np.sort(np.roots([1, -3, 3 * (1 - b * b)]).real)[0]
    current = cap.dendritic_current(np.minimum(middle_zero * np.abs(u) / 0.7, 1 + b), b=b)
    np.testing.assert_allclose(neuron(u), np.sign(u) * current / cap.dendritic_current(1 - b, b=b), atol=1e-6)
    assert neuron(0.7 * (1 - b) / middle_zero) == pytest.approx(1)
    slopes = np.diff(cap.dendritic_current(np.add.outer([1 - b, 1 + b], [-1e-6, 1e-6]), b=b)) / 2e-6
    np.testing.assert_allclose(slopes, 0, atol=1e-8)


def test_the_nagumo_neuron_is_equation_4():
    assert cap.nagumo_current(np.array([-1, 0, 1, 2])).tolist() == [0, 0, 0, 6]
    np.testing.assert_allclose(
        cap.Nagumo(2)([2 / np.sqrt(3), 2, 5, -2 / np.sqrt(3)]), [1, 0, 0, -1], atol=1e-12
    )


@pytest.mark.parametrize("temperature", [0.4, 0.8])
def test_one_pattern_gives_the_curie_weiss_overlap(temperature):
    stored = signs(1, 200)
    memory = cap.store(cap.Hopfield(neuron="tanh", temperature=temperature), stored)
    result = memory.recall(stored[0], dynamics=MeanField(tolerance=1e-12), record=True)
    expected = brentq(lambda m: np.tanh(199 / 200 * m / temperature) - m, 0.1, 1)
    assert result.converged
    assert result.overlaps[-1, 0] == pytest.approx(expected, abs=1e-10)
    assert memory.error(result.analog, 0, analog=True) == pytest.approx(100 * (1 - expected))


def test_a_hot_mean_field_fades():
    memory = cap.store(cap.Hopfield(neuron="tanh", temperature=1.2), signs(1, 50))
    assert memory.recall(memory.patterns).faded.all()
    assert not memory.stable().any()
    assert not memory.recall(memory.patterns, temperature=0.8).faded.any()


@pytest.mark.parametrize("count", [4, 40], ids=["overlaps", "matrix"])
@pytest.mark.parametrize(
    "more",
    [{}, {"threshold": 0.1}, {"rule": "max-margin"}, {"rule": "covariance"}, {"synapse": "nmda"}],
    ids=str,
)
def test_mean_field_iteration(count, more):
    memory = cap.store(cap.Hopfield(temperature=0.4, **more), signs(count, 60))
    means = np.random.default_rng(1).uniform(-1, 1, (5, 60))
    result = memory.recall(start=means, dynamics=MeanField(steps=9, damping=0.3, tolerance=0))
    for _ in range(9):
        means = 0.3 * means + 0.7 * np.tanh((means @ memory.weights.T - memory.thresholds) / 0.4)
    np.testing.assert_allclose(result.analog, means, atol=1e-10)
    assert (result.status == "out of steps").all()


def test_cues_that_settle_are_dropped_and_keep_their_place():
    memory = cap.store(cap.Hopfield(neuron="tanh", temperature=0.3), signs(12, 100))
    starts = np.vstack([signs(5, 100, seed=1), np.zeros(100), memory.patterns[:5]])
    result = memory.recall(start=starts, record="states")
    assert result.converged.all()
    assert len(set(result.steps)) > 3
    np.testing.assert_allclose(result.analog, [memory.recall(start=row).analog for row in starts], atol=1e-9)
    np.testing.assert_allclose(result.analog, np.tanh(result.analog @ memory.weights / 0.3), atol=2e-5)
    np.testing.assert_array_equal(result.analog_trajectory[:, [0, -1]], np.stack([starts, result.analog], 1))


def test_undamped_iteration_reports_its_oscillation():
    memory = cap.store(cap.Hopfield(neuron="tanh", temperature=0.2), [1, 1])
    assert memory.recall(start=[0.9, -0.8], dynamics=MeanField(damping=0)).status == "cycle"
    assert memory.recall(start=[0.9, -0.8]).status == "fixed point"


@pytest.mark.parametrize(
    ("model", "output", "gain"),
    [
        (cap.Hopfield(neuron="dendritic"), cap.Dendritic(), 1),
        (
            cap.Hopfield(neuron="dendritic", rule="pseudo-inverse", threshold=0.05),
            cap.Dendritic(),
            1 - 8 / 40,
        ),
        (cap.Hopfield(neuron=np.sin, synapse=cap.NMDA(slope=3)), np.sin, 3),
        (cap.Hopfield(neuron="tanh", temperature=0.5), lambda u: np.tanh(u / 0.5), 1),
    ],
    ids=["dendritic", "pseudo-inverse", "function", "tanh"],
)
def test_continuous_time_against_an_ode_solver(model, output, gain):
    memory, start = cap.store(model, signs(8, 40)), np.random.default_rng(1).normal(0, 0.3, 40)
    weights, thresholds = memory.weights, memory.thresholds
    exact = solve_ivp(lambda _, u: (weights @ output(u) - thresholds) / gain - u, (0, 1), start, rtol=1e-8).y
    result = memory.recall(start=start, dynamics=Continuous(duration=1, time_step=2e-4))
    np.testing.assert_allclose(result.analog, exact[:, -1], atol=2e-3)


@pytest.mark.parametrize("neuron", NON_MONOTONIC)
def test_non_monotonic_neurons_recall_where_the_sign_fails(neuron):
    stored = signs(75, 300)
    cues = damaged(stored[:16], 15)
    ours, plain = (
        cap.store(cap.Hopfield(neuron=name), stored).recall(cues, seed=0) for name in (neuron, "sign")
    )
    assert np.median((ours.states * stored[:16]).mean(axis=1)) > 0.95
    assert np.median((plain.states * stored[:16]).mean(axis=1)) < 0.8


def test_a_function_runs_in_continuous_time_from_its_peak():
    stored, neuron = signs(30, 100), cap.Dendritic()
    result = cap.store(cap.Hopfield(neuron=lambda u: neuron(u)), stored).recall(stored[0], record="states")
    np.testing.assert_allclose(result.analog_trajectory[0], 0.85 / 3 * stored[0], rtol=2e-3)


def test_the_scale_of_a_synapse_does_not_matter_to_a_non_monotonic_neuron():
    stored = signs(20, 100)
    models = [cap.Hopfield(neuron="dendritic", synapse=cap.NMDA(slope, 0)) for slope in (1, 7)]
    first, second = (cap.store(model, stored).recall(damaged(stored, 5)).analog for model in models)
    np.testing.assert_allclose(first, second, atol=1e-2)


@pytest.mark.parametrize("dynamics", ["continuous", "mean-field"])
@pytest.mark.parametrize("neuron", [lambda u: 9 * u**3, lambda u: 2 * u, np.sqrt, lambda u: np.exp(9 * u)])
def test_a_neuron_that_diverges_raises(neuron, dynamics):
    memory = cap.store(cap.Hopfield(neuron=neuron, dynamics=dynamics), signs(3, 30))
    with pytest.raises(ConvergenceError, match="diverged"):
        memory.recall(memory.patterns)


@pytest.mark.parametrize("count", [6, 40], ids=["overlaps", "matrix"])
@pytest.mark.parametrize(
    "more",
    [
        *({"neuron": name, "dynamics": "continuous:duration=3"} for name in NEURONS),
        {"neuron": "tanh", "temperature": 0.3, "threshold": 0.05},
    ],
    ids=str,
)
def test_any_array_library_on_any_device(count, more):
    memory, device = cap.store(cap.Hopfield(**more), signs(count, 50)), strict.Device("device1")
    start = np.vstack([np.random.default_rng(1).normal(0, 0.3, (4, 50)), np.zeros(50)])
    theirs = memory.recall(start=strict.asarray(start, device=device), record=True)
    ours = memory.recall(start=start)
    assert theirs.analog.device == device
    np.testing.assert_allclose(to_host(theirs.analog), ours.analog, atol=1e-12)
    np.testing.assert_array_equal(theirs.steps, ours.steps)
    single = memory.recall(start=strict.asarray(start[0], dtype=strict.float32, device=device))
    assert (single.analog.shape, single.analog.dtype) == ((50,), strict.float32)


@pytest.mark.parametrize("size", [2, 7, 10])
def test_enumeration_against_a_plain_sum(size):
    memory = cap.store(cap.Hopfield(temperature=0.7, threshold=0.2, noise=0.5), signs(3, size), seed=0)
    states = np.array(list(itertools.product([-1, 1], repeat=size)))[:, ::-1]
    energies = np.array([-s @ memory.weights @ s / 2 + 0.2 * s.sum() for s in states])
    log_partition = logsumexp(-energies / 0.7)
    p, gibbs = np.exp(-energies / 0.7 - log_partition), memory.gibbs()
    np.testing.assert_array_equal(gibbs.states, states)
    np.testing.assert_allclose(memory.energy(states), energies, atol=1e-12)
    np.testing.assert_allclose(gibbs.probabilities, p)
    np.testing.assert_allclose(gibbs.means, p @ states)
    np.testing.assert_allclose(gibbs.correlations, states.T * p @ states)
    np.testing.assert_allclose(
        gibbs.average(memory.overlaps), memory.patterns @ gibbs.means / size, atol=1e-12
    )
    found = gibbs.log_partition, gibbs.energy, gibbs.entropy
    assert found == pytest.approx((log_partition, p @ energies, -p @ np.log(p)))


@pytest.mark.parametrize("temperature", [0.01, 0.4, 1.0, 30.0])
def test_the_mean_field_bounds_the_free_energy(temperature):
    memory = cap.store(cap.Hopfield(neuron="tanh", temperature=temperature, threshold=0.1), signs(3, 14))
    starts = np.random.default_rng(0).uniform(-1, 1, (50, 14))
    means = memory.recall(start=starts).analog
    before, after = (14 * np.log(2) - memory.effective_energy(v) for v in (starts, means))
    exact = memory.gibbs().log_partition
    assert (before < after).all()
    assert exact - 2 < after.max() <= exact + 1e-9


def test_the_effective_energy_is_stationary_at_a_solution():
    memory = cap.store(cap.Hopfield(neuron="tanh", temperature=0.6), signs(2, 20))
    v = memory.recall(memory.patterns[0], dynamics=MeanField(tolerance=1e-13)).analog
    u, nudge = memory.weights @ v / 0.6, 1e-5 * np.eye(20)
    energy = memory.effective_energy(v, u)
    assert energy == pytest.approx(memory.effective_energy(v))
    np.testing.assert_allclose(memory.effective_energy(v + nudge, u + 0 * nudge), energy, atol=1e-9, rtol=0)
    np.testing.assert_allclose(memory.effective_energy(v + 0 * nudge, u + nudge), energy, atol=1e-9, rtol=0)
