"""Imperfect hardware against plain NumPy statements of it, and the rules that train or are given."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

import capacitas as cap
from capacitas.attractor.task import RecallTask
from capacitas.attractor.theory.reduction import problem_of, reduced
from capacitas.attractor.theory.sompolinsky import device_moments

RULES = ["hebb", "covariance", "storkey", "pseudo-inverse", "max-margin", "mpf"]
CROSSBAR = {"bits": 3, "stuck": 0.05, "read_noise": 0.1}


def signs(count, size, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (count, size))


PATTERNS, APART = signs(11, 90), ~np.eye(90, dtype=bool)


def weights(rule, patterns=PATTERNS, seed=0, **options):
    return cap.store(cap.Hopfield(rule=rule, **options), patterns, seed=seed).weights


def success(model, size, count, networks):
    task = RecallTask(model, model.ensemble(None))
    return np.mean([task.trial(size, count, np.random.default_rng(seed)) for seed in range(networks)])


@pytest.mark.parametrize("bits", [1, 3, 6])
@pytest.mark.parametrize("rule", RULES)
def test_bits_round_to_the_levels_that_err_least(rule, bits):
    ideal, held = weights(rule)[APART], weights(rule, bits=bits)
    options = []
    for top in np.abs(ideal).max() * 2 ** (-np.arange(128) / 16):
        levels = np.linspace(-top, top, 2**bits)
        options.append(levels[np.abs(ideal[:, None] - levels).argmin(axis=1)])
    best = min(options, key=lambda rounded: ((rounded - ideal) ** 2).sum())
    assert held[APART] == pytest.approx(best)
    assert not held.diagonal().any()


def test_couplings_of_zero_round_up_and_down_alike():
    patterns = signs(4, 200)
    zero = (patterns.T @ patterns == 0) & ~np.eye(200, dtype=bool)
    held = weights("hebb", patterns, bits=2)
    assert (held == held.T).all()
    assert abs(np.sign(held[zero]).mean()) < 0.05  # four standard errors


@pytest.mark.parametrize("bits", [None, 3])
@pytest.mark.parametrize("rule", RULES)
def test_stuck_devices_sit_at_the_extremes(rule, bits):
    sound = weights(rule, bits=bits)
    draws = np.random.default_rng([7, 4]).random((90, 90), dtype=np.float32).T
    top = np.abs(sound).max()
    expected = np.where(draws < 0.05, top, np.where(draws < 0.1, -top, sound)) * APART
    assert weights(rule, bits=bits, stuck=0.1, seed=7) == pytest.approx(expected, rel=1e-6)


def test_the_rules_that_set_devices_themselves_meet_the_same_faults():
    draws = np.random.default_rng([7, 4]).random((90, 90), dtype=np.float32).T
    high, low = (draws < 0.05) & APART, (draws >= 0.05) & (draws < 0.1) & APART
    sparse = signs(5, 90) + signs(5, 90, 1) > 0
    expected = np.where(high, 1, np.where(low, 0, weights("willshaw", sparse)))
    assert (weights("willshaw", sparse, stuck=0.1, seed=7) == expected).all()
    trained = weights("fault-aware", bits=3, stuck=0.1, seed=7)
    levels = np.round(7 * trained / trained.max(), 9)
    assert set(levels[APART]) <= set(range(-7, 8, 2))
    assert (levels[high] == 7).all()
    assert (levels[low] == -7).all()


@pytest.mark.parametrize("rule", ["hebb", "covariance", "fault-aware", "willshaw"])
def test_read_noise_is_fresh_noise_on_every_device(rule):
    """Firing rates over 3000 reads differ with a standard error below 0.013, and 0.06 is 4.6 of those."""
    patterns, rng = np.sign(signs(6, 30) + signs(6, 30, 1) - 1), np.random.default_rng(1)
    memory = cap.store(cap.Hopfield(rule, bits=2, read_noise=0.6, dynamics="sync:steps=1"), patterns, seed=0)
    cue, held = np.where(np.arange(30) < 4, -patterns[0], patterns[0]), memory.weights
    noise = 0.6 * np.abs(held).max() * rng.standard_normal((3000, 30, 30)) * ~np.eye(30, dtype=bool)
    if rule == "willshaw":
        fields = (held + noise - 1 + np.eye(30)) @ (cue > 0)
    else:
        fields = held @ cue - memory.thresholds + noise @ (cue - patterns.mean() * (rule == "covariance"))
    rates = (memory.recall(np.tile(cue, (3000, 1)), seed=0).states > 0).mean(axis=0)
    assert rates == pytest.approx((fields >= 0).mean(axis=0), abs=0.06)
    assert np.count_nonzero((rates > 0.1) & (rates < 0.9)) > 2


def test_read_noise_is_drawn_at_every_step():
    memory = cap.store(cap.Hopfield(read_noise=2.0), PATTERNS[:2])
    result = memory.recall(PATTERNS[0], seed=0, record="states")
    assert (result.status, result.steps) == ("out of steps", 100)
    assert len(np.unique(result.trajectory, axis=0)) > 10
    assert (result.steady_states == PATTERNS[0]).all()


@pytest.mark.parametrize("rule", ["storkey", "pseudo-inverse", "mpf"])
def test_a_synapse_acts_on_any_rule(rule):
    ideal = weights(rule)[APART]
    spread = np.sqrt(np.mean(ideal**2))
    assert weights(rule, synapse=np.tanh)[APART] == pytest.approx(spread * np.tanh(ideal / spread), rel=1e-5)


def test_rounding_in_theory_is_a_synapse():
    assert cap.predict(cap.Hopfield(bits=1)).alpha == pytest.approx(
        cap.predict(cap.Hopfield(synapse="clipped")).alpha
    )
    step = 2 * device_moments(3, None)[1] / 7
    staircase = cap.Hopfield(synapse=lambda x: step * (np.clip(np.floor(x / step), -4, 3) + 0.5))
    assert cap.predict(cap.Hopfield(bits=3)).alpha == pytest.approx(cap.predict(staircase).alpha)


@pytest.mark.parametrize("options", [CROSSBAR, {"bits": 2, "stuck": 0.2, "connectivity": 0.5}], ids=str)
def test_the_noise_in_theory_is_that_of_a_built_network(options):
    """The grid of ranges moves the top level by up to 2.2%, and so the distortion by up to 4.4%."""
    model, patterns = cap.Hopfield(**options), signs(401, 500)
    ideal, held = weights("hebb", patterns), cap.store(model, patterns, seed=0).weights
    gain = np.vdot(held, ideal) / np.vdot(ideal, ideal)
    misreading = (model.read_noise * held.max()) ** 2 * 500 * 499
    total, mutual = (np.vdot(held, other) for other in (held, held.T))
    scale, network = gain**2 * np.vdot(ideal, ideal), reduced(problem_of(model))
    assert (total + misreading) / scale - 1 == pytest.approx(network.distortion, rel=0.05)
    assert mutual / scale - 1 == pytest.approx(network.symmetric_distortion, rel=0.05, abs=0.005)


def test_without_bits_the_theory_needs_the_size():
    model = cap.Hopfield(stuck=0.01)
    assert cap.levels(model) == []
    assert norm.sf(device_moments(None, 256)[1]) * 256 * 255 == pytest.approx(np.log(2))
    assert cap.predict(model, size=4000).alpha < cap.predict(model, size=256).alpha < 0.13


def test_training_around_the_faults_stores_more_than_rounding():
    assert success(cap.Hopfield("pseudo-inverse", **CROSSBAR), 256, 85, 3) < 0.3
    assert success(cap.Hopfield("fault-aware", **CROSSBAR), 256, 85, 3) > 0.9


def test_probability_flow_holds_155_patterns_in_100_neurons():
    for seed in range(6):
        patterns = signs(155, 100, seed)
        memory = cap.store(cap.Hopfield(rule="mpf"), patterns)
        assert (patterns * (patterns @ memory.weights - memory.thresholds) > 0).all()
        assert (memory.weights == memory.weights.T).all()


def test_overloaded_probability_flow_ends_at_the_minimum_and_says_so():
    patterns, upper = signs(80, 12), np.triu_indices(12, 1)

    def flow(couplings, thresholds):
        return np.exp(-patterns * (patterns @ couplings - thresholds)).sum()

    def of_vector(vector):
        half = np.zeros((12, 12))
        half[upper] = vector[12:]
        return flow(half + half.T, vector[:12])

    with pytest.warns(UserWarning, match="of 80 patterns are not stable"):
        memory = cap.store(cap.Hopfield(rule="mpf"), patterns)
    ours = minimize(lambda scale: flow(scale * memory.weights, scale * memory.thresholds), 0.1).fun
    assert ours == pytest.approx(minimize(of_vector, np.zeros(78)).fun, rel=1e-4)


@pytest.mark.parametrize("rule", ["mpf", "fault-aware"])
def test_trained_rules_hold_correlated_and_uniform_patterns(rule):
    alike = np.where(np.random.default_rng(0).random((20, 90)) < 0.1, -1, 1) * PATTERNS[0]
    for patterns in (alike, np.ones((1, 8)), PATTERNS[:1]):
        assert cap.store(cap.Hopfield(rule=rule), patterns).stable().all()


def test_a_memory_from_given_weights():
    given, thresholds = np.random.default_rng(0).standard_normal((90, 90)) * APART, np.linspace(-3, 3, 90)
    memory = cap.Memory.from_weights(given, thresholds, model=cap.Hopfield(dynamics="sync:steps=1"))
    assert ((memory.recall(PATTERNS).states > 0) == (thresholds <= PATTERNS @ given.T)).all()
    assert (len(memory), memory.stable().size) == (0, 0)
    assert memory.recall(PATTERNS[0], record=True).overlaps.shape == (2, 0)
    rounded = cap.Memory.from_weights(weights("storkey"), patterns=PATTERNS, model=cap.Hopfield(bits=3))
    assert rounded.weights == pytest.approx(weights("storkey", bits=3))
    assert rounded.stable().all()
    with pytest.warns(UserWarning, match="diagonal"):
        cap.Memory.from_weights(np.ones((3, 3)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: cap.store(cap.Hopfield("fault-aware", **CROSSBAR), PATTERNS),
        lambda: cap.store(cap.Hopfield("covariance", threshold="optimal", **CROSSBAR), PATTERNS > 0),
        lambda: cap.store(cap.Hopfield("willshaw", stuck=0.1), np.eye(90, dtype=bool)),
        lambda: cap.Memory.from_weights(weights("storkey"), 0.1, model=cap.Hopfield(**CROSSBAR)),
        lambda: cap.Memory.from_weights(
            weights("mpf"), patterns=PATTERNS, names=["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"]
        ),
    ],
)
def test_a_saved_memory_comes_back_whole(make, tmp_path):
    (memory := make()).save(tmp_path / "memory.npz")
    loaded = cap.load(tmp_path / "memory.npz")
    assert (repr(loaded), loaded.names) == (repr(memory), memory.names)
    assert (loaded.weights == memory.weights).all()
    assert (loaded.thresholds == memory.thresholds).all()
    assert (loaded.recall(PATTERNS, seed=1).states == memory.recall(PATTERNS, seed=1).states).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cap.Hopfield(bits=0), "bits"),
        (lambda: cap.Hopfield(stuck=5), "less than 1"),
        (lambda: cap.Hopfield(neuron="ramp", read_noise=0.1), "sign neuron"),
        (lambda: cap.Hopfield("fault-aware", connectivity=0.5), "undo its training"),
        (lambda: cap.predict(cap.Hopfield(synapse="nmda", bits=3)), "linear synapse"),
        (lambda: cap.predict(cap.Hopfield("pseudo-inverse", bits=3)), "default bits"),
        (lambda: cap.Memory.from_weights(np.zeros((3, 4))), "N × N"),
        (lambda: cap.Memory.from_weights(np.zeros((3, 3)), [1, 2]), "3 of them"),
        (lambda: cap.Memory.from_weights(np.zeros((3, 3)), patterns=PATTERNS), "90 entries"),
        (lambda: cap.Memory.from_weights(np.zeros((3, 3)), model=cap.Hopfield("mpf")), "place of a rule"),
        (lambda: cap.Memory.from_weights(np.zeros((3, 3))).add([1, 1, 1]), "learn nothing"),
        (lambda: cap.Memory.from_weights(np.zeros((3, 3))).recall([1, 1, 1]).hits, "no patterns"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        call()
