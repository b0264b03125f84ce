"""Asynchronous and synchronous dynamics, and dense memories."""

import itertools

import numpy as np
import pytest
from hopfieldkit import HopfieldNetwork
from scipy import stats

import capacitas as cap
from capacitas.attractor.dynamics.asynchronous import Async
from capacitas.attractor.dynamics.synchronous import Sync
from capacitas.attractor.networks import couplings

SYMMETRIC = [
    cap.Hopfield(),
    cap.Hopfield(threshold=0.1),
    cap.Hopfield(rule="covariance"),
    cap.Hopfield(rule="pseudo-inverse"),
    cap.Hopfield(rule="storkey"),
    cap.Hopfield(synapse="clipped"),
    cap.Hopfield(synapse="nmda", connectivity=0.6, noise=0.2),
]
ASYMMETRIC = [cap.Hopfield(rule="max-margin"), cap.Hopfield(connectivity=0.7, symmetric=False)]
DENSE = [cap.DenseMemory(order) for order in (2, 3, 4, "exponential")]


def signs(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def step(memory, states):
    return np.where(states @ memory.weights.T - memory.thresholds >= -1e-10, 1, -1)


def dense_energy(model, stored, state):
    overlaps = stored @ state
    if model.order == "exponential":
        return -np.exp(overlaps.astype(np.longdouble)).sum()
    return -sum(int(overlap) ** model.order for overlap in overlaps)


def updated(memory, state, i):
    """Neuron i's next state, from the definition."""
    if isinstance(memory.model, cap.Hopfield):
        return step(memory, state)[i]
    up, down = (np.where(np.arange(len(state)) == i, sign, state) for sign in (1, -1))
    energies = [dense_energy(memory.model, memory.patterns, option) for option in (up, down)]
    return 1 if energies[0] <= energies[1] + 1e-17 * abs(energies[1]) else -1


@pytest.mark.parametrize("model", SYMMETRIC + ASYMMETRIC + DENSE, ids=str)
def test_every_sweep_follows_the_definition(model):
    memory, cues = cap.store(model, signs(8, 29), seed=1), signs(3, 29, seed=1)
    result = memory.recall(cues, seed=7, record="states")
    orders = np.random.default_rng([7, 3])
    states = cues.copy()
    for time in range(1, min(5, result.trajectory.shape[1])):
        for i, state in itertools.product(orders.permutation(29), states):
            state[i] = updated(memory, state, i)
        np.testing.assert_array_equal(result.trajectory[:, time], states)
    fixed = [all(updated(memory, xi, i) == xi[i] for i in range(29)) for xi in memory.patterns]
    np.testing.assert_array_equal(memory.stable(), fixed)


@pytest.mark.parametrize("model", SYMMETRIC + DENSE, ids=str)
def test_energy_never_rises(model):
    memory = cap.store(model, signs(30, 150), seed=0)
    result = memory.recall(signs(40, 150, seed=1), seed=0, record=True)
    assert result.converged.all()
    assert (np.diff(result.energies) <= 1e-9).all()
    assert (result.energies[:, -1] < result.energies[:, 0]).all()
    np.testing.assert_allclose(result.energies[:, -1], memory.energy(result.states))
    np.testing.assert_allclose(result.overlaps[:, -1], result.states @ memory.patterns.T / 150)


@pytest.mark.parametrize("size", [332, 333])
@pytest.mark.parametrize("rule", ["hebb", "covariance", "pseudo-inverse", "max-margin"])
@pytest.mark.parametrize("temperature", [0, 0.5])
def test_matrix_and_overlaps_give_the_same_run(temperature, rule, size, monkeypatch):
    results = []
    for pays in (True, False):
        monkeypatch.setattr(couplings.LowRank, "_matrix_pays", lambda *_, pays=pays: pays)
        memory = cap.store(cap.Hopfield(rule=rule, temperature=temperature), signs(60, size))
        results.append(memory.recall(signs(9, size, seed=1), seed=2))
    np.testing.assert_array_equal(results[0].states, results[1].states)
    np.testing.assert_array_equal(results[0].steps, results[1].steps)


@pytest.mark.parametrize(("count", "size"), [(1, 7), (15, 64), (16, 65), (17, 71), (257, 90)])
@pytest.mark.parametrize("rule", ["hebb", "covariance"])
def test_a_sweep_through_overlaps_follows_the_definition_at_any_length_of_row(rule, count, size, monkeypatch):
    monkeypatch.setattr(couplings.LowRank, "_matrix_pays", lambda *_: False)
    memory, states = cap.store(cap.Hopfield(rule=rule), signs(count, size)), signs(5, size, seed=1)
    result = memory.recall(states, seed=7, dynamics=Async(steps=1))
    for i in np.random.default_rng([7, 3]).permutation(size):
        states[:, i] = step(memory, states)[:, i]
    np.testing.assert_array_equal(result.states, states)


def test_sums_of_sixty_four_bits_give_the_same_run(monkeypatch):
    """Only networks with over 2³¹ stored bits take this path."""
    monkeypatch.setattr(couplings.LowRank, "_matrix_pays", lambda *_: False)
    memory, cues = cap.store(cap.Hopfield(), signs(21, 90)), signs(5, 90, seed=1)
    expected = memory.recall(cues, seed=0).states
    memory._network.diagonal = memory._network.diagonal.astype(np.int64)
    np.testing.assert_array_equal(memory.recall(cues, seed=0).states, expected)


def test_a_result_depends_on_the_seed_and_not_on_the_batch(monkeypatch):
    memory, cues = cap.store(cap.Hopfield(), signs(30, 100)), signs(11, 100, seed=1)
    together = memory.recall(cues)
    np.testing.assert_array_equal(memory.recall(cues[4], seed=together.seed).states, together.states[4])
    assert not np.array_equal(memory.recall(cues, seed=1).states, memory.recall(cues, seed=2).states)
    monkeypatch.setattr("capacitas.attractor.memory.BATCH", 300)
    np.testing.assert_array_equal(memory.recall(cues, seed=together.seed).states, together.states)


def test_fixed_points_agree_with_hopfieldkit():
    stored = signs(21, 120)  # an odd p with an even N has no ties
    peer, memory = HopfieldNetwork(120).fit(stored), cap.store(cap.Hopfield(), stored)
    np.testing.assert_allclose(memory.weights, peer.weights, atol=1e-15)
    ours = memory.recall(signs(20, 120, seed=1), seed=0).states
    np.testing.assert_array_equal([peer.recall(state, seed=0) for state in ours], ours)
    theirs = np.array([peer.recall(cue, seed=0) for cue in signs(10, 120, seed=2)])
    np.testing.assert_array_equal(memory.recall(theirs).states, theirs)
    np.testing.assert_allclose(memory.energy(ours), [peer.energy(state) for state in ours])


@pytest.mark.parametrize("threshold", [0, 3])
def test_a_field_equal_to_the_threshold_gives_plus_one(threshold):
    stored, cues = signs(5, 30), signs(300, 30, seed=1)
    if not threshold:
        stored = stored[:4]
    sums = cues @ (stored.T @ stored) - len(stored) * cues
    assert (sums == threshold).sum() > 100
    memory = cap.store(cap.Hopfield(threshold=threshold / 30, dynamics="sync:steps=1"), stored)
    np.testing.assert_array_equal(memory.recall(cues).states, np.where(sums >= threshold, 1, -1))


@pytest.mark.parametrize("shape", [np.sign, np.tanh])
@pytest.mark.parametrize("rule", ["hebb", "covariance"])
def test_the_units_of_a_synapse_do_not_matter(shape, rule):
    models = [cap.Hopfield(rule=rule, synapse=lambda x, unit=unit: unit * shape(x)) for unit in (1, 2**-40)]
    plain, tiny = (cap.store(model, signs(9, 61)).recall(signs(50, 61, seed=1), seed=0) for model in models)
    np.testing.assert_array_equal(plain.states, tiny.states)


def test_sums_beyond_sixteen_bits():
    for size in (65_533, 65_535, 65_536):
        wide = signs(3, size)
        cues = np.vstack([wide, -wide]) * np.where(np.arange(size) < 9000, -1, 1)
        np.testing.assert_array_equal(cap.store(cap.Hopfield(), wide).recall(cues).states, [*wide, *-wide])
    repeated = np.tile(signs(1, 600), (33_000, 1)).astype(np.int8)
    memory, cues = cap.store(cap.Hopfield(), repeated), repeated[:50] * np.where(np.arange(600) < 99, -1, 1)
    assert np.abs(memory.weights).max() == pytest.approx(33_000 / 600)
    for dynamics in ("async", "sync"):
        np.testing.assert_array_equal(memory.recall(cues, dynamics=dynamics).states, repeated[:50])


@pytest.mark.parametrize("model", SYMMETRIC + ASYMMETRIC, ids=str)
def test_synchronous_status_is_true(model):
    memory = cap.store(model, signs(9, 24), seed=0)
    result = memory.recall(signs(60, 24, seed=1), dynamics="sync", record="states")
    np.testing.assert_array_equal(result.trajectory[:, 1], step(memory, result.trajectory[:, 0]))
    assert set(result.status) <= {"fixed point", "cycle"}
    for state, status in zip(result.states, result.status, strict=True):
        later, period = step(memory, state), 1
        while not np.array_equal(later, state) and period < 1000:
            later, period = step(memory, later), period + 1
        assert period < 1000
        assert (status == "cycle") == (period > 1)


def test_long_cycles_are_found():
    model, statuses = cap.Hopfield(connectivity=0.15, symmetric=False, dynamics="sync"), []
    for seed in range(10):
        memory = cap.store(model, signs(41, 24), seed=seed)
        result = memory.recall(signs(20, 24, seed=1))
        longer = (step(memory, step(memory, result.states)) != result.states).any(axis=1)
        statuses.extend(result.status[longer])
    assert set(statuses) == {"cycle"}


def p_value(states, probabilities):
    observed = np.bincount((states > 0) @ 2 ** np.arange(states.shape[1]), minlength=len(probabilities))
    expected = len(states) * probabilities
    cells = np.where(expected >= 10, np.arange(len(expected)), expected.argmin())  # pools the rare states
    used = np.unique(cells)
    return stats.chisquare(np.bincount(cells, observed)[used], np.bincount(cells, expected)[used]).pvalue


@pytest.mark.parametrize("model", SYMMETRIC, ids=str)
def test_glauber_samples_follow_the_gibbs_distribution(model):
    """Each case has a false-alarm rate of 1e-4."""
    memory = cap.store(model, signs(3, 6, seed=3), seed=0)
    samples = memory.recall(signs(20_000, 6), seed=0, temperature=1.1, dynamics=Async(steps=60))
    assert (samples.status == "out of steps").all()
    assert p_value(samples.states, memory.gibbs(temperature=1.1).probabilities) > 1e-4
    assert p_value(samples.states, memory.gibbs(temperature=1.3).probabilities) < 1e-4


def test_synchronous_samples_follow_perettos_distribution():
    """P(S) ∝ Π cosh(h_i/T). The false-alarm rate is 1e-4."""
    memory = cap.store(cap.Hopfield(temperature=0.8, dynamics=Sync(steps=60)), signs(3, 6, seed=3))
    weight = np.cosh(memory.gibbs().states @ memory.weights / 0.8).prod(axis=1)
    assert p_value(memory.recall(signs(20_000, 6), seed=0).states, weight / weight.sum()) > 1e-4


def test_annealing_finds_lower_energies_and_ends_in_a_fixed_point():
    memory, cues = cap.store(cap.Hopfield(), signs(40, 100)), signs(100, 100, seed=1)
    quenched = memory.recall(cues, seed=0)
    annealed = memory.recall(cues, seed=0, dynamics=Async(anneal_from=1.5))
    assert annealed.converged.all()
    np.testing.assert_array_equal(step(memory, annealed.states), annealed.states)
    energies = [memory.energy(result.states) for result in (annealed, quenched)]
    assert stats.ttest_ind(*energies, alternative="less").pvalue < 1e-6


@pytest.mark.parametrize("model", DENSE, ids=str)
def test_dense_energy(model):
    stored, state = signs(7, 21), signs(21, seed=1)
    expected = float(dense_energy(model, stored, state))
    if model.order == "exponential":
        expected = -np.log(-expected)
    assert cap.store(model, stored).energy(state) == pytest.approx(expected)


def test_a_dense_memory_of_order_two_is_the_hopfield_network():
    stored, cues = signs(20, 90), signs(30, 90, seed=1)
    dense, plain = (cap.store(model, stored).recall(cues, seed=0) for model in (DENSE[0], cap.Hopfield()))
    np.testing.assert_array_equal(dense.states, plain.states)


@pytest.mark.parametrize(
    ("order", "count", "size"), [(3, 300, 130), (32, 2000, 900), ("exponential", 2000, 900)]
)
def test_dense_memories_hold_more_patterns_than_neurons(order, count, size):
    stored = signs(count, size)
    cues = stored[:10] * np.where(np.arange(size) < size // 10, -1, 1)
    np.testing.assert_array_equal(
        cap.store(cap.DenseMemory(order), stored).recall(cues, seed=0).states, stored[:10]
    )
