"""The softmax memory against its plain statement, its theory, and real pictures."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import logsumexp, softmax
from sklearn.datasets import load_digits, load_sample_image

import capacitas as cap
from capacitas.attractor.networks import softmax as network
from capacitas.attractor.task import RecallTask
from capacitas.numerics.separation import least_distance

DEFAULT = cap.ModernHopfield()
ALONE = {"seed": 0, "workers": 1, "progress": False}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def similarities(states, patterns, similarity):
    return states @ patterns.T if similarity == "dot" else -cdist(states, patterns, "sqeuclidean") / 2


@pytest.mark.parametrize("similarity", ["distance", "dot"])
@pytest.mark.parametrize("beta", [0.05, 2.0, 30.0, 1e4])
@pytest.mark.filterwarnings("ignore:By the dot product")
def test_a_step_and_the_energy_are_their_plain_statements(beta, similarity, monkeypatch):
    monkeypatch.setattr(network, "_BLOCK", 1)  # several blocks
    patterns, cues, known = normal(900, 10) + 1, normal(20, 10, seed=1) + 1, np.arange(10) < 6
    memory = cap.store(cap.ModernHopfield(beta, similarity, steps=1), patterns)
    scores = beta * similarities(cues, patterns, similarity)
    assert memory.recall(cues).states == pytest.approx(softmax(scores, axis=1) @ patterns, abs=1e-9)
    energy = (cues**2).sum(axis=1) / 2 * (similarity == "dot") - logsumexp(scores, axis=1) / beta
    assert memory.energy(cues) == pytest.approx(energy)
    partial = softmax(beta * similarities(cues[:, :6], patterns[:, :6], similarity), axis=1) @ patterns
    hidden = np.where(known, cues, np.nan)
    assert memory.recall(hidden, known=known, clamp=False).states == pytest.approx(partial, abs=1e-9)
    assert memory.recall(hidden, known=known).states == pytest.approx(
        np.where(known, cues, partial), abs=1e-9
    )


def test_no_step_raises_the_energy():
    result = cap.store(cap.ModernHopfield(0.6), normal(50, 8)).recall(normal(30, 8, seed=1), record=True)
    assert result.energies.shape[1] > 5
    assert np.diff(result.energies).max() < 1e-12


def photographs():
    grey = load_sample_image("china.jpg").mean(axis=2).astype(np.uint8)
    return grey[:400, :400].reshape(10, 40, 10, 40).swapaxes(1, 2).reshape(100, 40, 40)


@pytest.mark.parametrize(
    "pictures", [photographs, lambda: load_digits().images[:100]], ids=["photos", "digits"]
)
def test_a_hundred_grey_pictures_come_back(pictures):
    stored = pictures()
    memory, rows = cap.store(DEFAULT, stored), stored.reshape(100, -1).astype(float)
    assert memory.stable().all()
    noisy = stored + 1.5 * stored.std() * normal(*stored.shape)
    nearest = cdist(noisy.reshape(100, -1), rows).argmin(axis=1)
    result = memory.recall(noisy)
    assert (result.states == stored[nearest]).all()
    assert (result.nearest == nearest).all()
    assert (nearest == np.arange(100)).mean() > 0.4
    known = np.zeros(stored.shape[1:], bool)
    known[: len(known) // 2] = True
    assert (memory.recall(np.where(known, stored, np.nan), known=known).states == stored).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-20, 0), (1e15, 0), (1, 1000)])
def test_every_distinct_pattern_is_a_fixed_point(scale, offset, dtype):
    patterns = normal(300, 20) * np.geomspace(0.01, 1, 300)[:, None]
    twin = patterns[-1] + 1e-3 * (np.arange(20) == 0)
    patterns = (offset + scale * np.vstack([patterns, twin, 0 * twin, patterns[:1], patterns[:1]])).astype(
        dtype
    )
    result = cap.store(DEFAULT, patterns).recall(patterns)
    assert result.states.dtype == dtype
    assert (result.steps == 1).all()
    assert (result.states[1:302] == patterns[1:302]).all()
    np.testing.assert_allclose(result.states, patterns, rtol=1e-6)  # copies are averaged


def test_one_pattern_and_copies_of_it():
    for patterns in ([[1.0, 2.0]], [[1.0, 2.0]] * 2):
        assert cap.store(DEFAULT, patterns).recall([5, -5]).states.tolist() == [1, 2]


@pytest.mark.parametrize("size", [2, 8, 100])
def test_the_least_distance_is_a_lower_bound(size):
    rows = normal(2500, size)
    bound, exact = least_distance(np.vstack([rows, rows[:5]]), rows.mean(axis=0)), pdist(rows).min()
    assert bound == pytest.approx(exact, rel=1e-3) if size <= 8 else exact / 50 < bound < exact


def test_the_dot_product_warns_of_the_brightest_picture():
    with pytest.warns(UserWarning, match="more like the longest"):
        memory = cap.store(cap.ModernHopfield(similarity="dot"), photographs())
    assert memory.stable().sum() < 5


def test_beta_is_recorded_saved_and_chosen_again(tmp_path):
    patterns = normal(20, 4, 3).astype(np.float32)
    memory = cap.store(DEFAULT, patterns)
    memory.save(tmp_path / "memory.npz")
    loaded = cap.load(tmp_path / "memory.npz")
    assert f"beta={memory.beta:g}" in repr(memory)
    assert (loaded.model, loaded.beta, loaded.shape) == (DEFAULT, memory.beta, (4, 3))
    assert (loaded.patterns == patterns.reshape(20, 12)).all()
    loaded.add(patterns[0].astype(float) + 1e-3)
    assert loaded.beta > 100 * memory.beta
    assert loaded.stable().all()
    assert loaded.recall(patterns[0]).states.dtype == np.float64


@pytest.mark.parametrize("library", ["array_api_strict", pytest.param("torch", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "model", [cap.ModernHopfield(0.1), cap.ModernHopfield(3.0), DEFAULT, cap.Hopfield(neuron="ramp")], ids=str
)
def test_other_array_libraries_give_the_same(library, model):
    xp, patterns = pytest.importorskip(library), np.sign(normal(8, 40))
    memory, start = cap.store(model, patterns), 0.2 * (patterns + normal(8, 40, seed=1) / 2)
    theirs, ours = memory.recall(start=xp.asarray(start)), memory.recall(start=start)
    assert type(theirs.analog) is type(xp.asarray(start))
    assert np.from_dlpack(theirs.analog) == pytest.approx(ours.analog, abs=1e-9)


def test_recall_holds_no_table_of_all_cues_and_patterns():
    patterns = normal(20_000, 16).astype(np.float32)
    memory = cap.store(DEFAULT, patterns)
    memory.recall(patterns[0])
    tracemalloc.start()
    memory.recall(patterns[:2000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # the table would take 160 MB


@pytest.mark.parametrize(
    ("kind", "loads"),
    [
        ("spherical", [0.38701, 0.62257, 0.90875]),
        ("binary", [0.37989, 0.56622, 0.675]),
        ("gaussian", [0.375, 0.5, 0.5]),
    ],
)
def test_the_limit_against_its_closed_forms(kind, loads):
    found = [
        cap.predict(cap.ModernHopfield(beta, "dot"), patterns=cap.Patterns(kind)) for beta in (0.5, 1, 2)
    ]
    assert [prediction.alpha for prediction in found] == pytest.approx(loads, abs=5e-6)


def test_the_limit_for_gaussian_patterns_by_distance_against_sampling():
    """One coordinate of ln E exp(−β(ξ − ξ′)²/2), averaged over ξ. Its standard error is 0.002."""
    own, other = normal(20_000, 1), np.linspace(-8, 8, 201)
    weights = np.exp(-(other**2) / 2)
    sampled = -np.log(np.exp(-0.7 * (own - other) ** 2 / 2) @ weights / weights.sum()).mean()
    predicted = cap.predict(cap.ModernHopfield(0.7), patterns=cap.Patterns("gaussian")).alpha
    assert predicted == pytest.approx(sampled, abs=0.01)


def test_the_finite_count_against_an_independent_maximisation():
    cases = {(0.2, 50): 427, (0.2, 70): 10_800, (0.3, 44): 3431, (0.5, 28): 2523}
    for (beta, size), count in cases.items():
        assert cap.predict(cap.ModernHopfield(beta), size=size).count == pytest.approx(count, abs=1)


@pytest.mark.parametrize("kind", ["spherical", "binary", "gaussian"])
def test_the_nearest_pattern_count_tends_to_its_limit(kind):
    limit, large = (
        cap.predict(DEFAULT, patterns=cap.Patterns(kind), size=size).alpha for size in (None, 400)
    )
    assert limit < large < limit + 0.01


@pytest.mark.parametrize("kind", ["spherical", "binary", "gaussian"])
@pytest.mark.parametrize(("model", "size"), [(cap.ModernHopfield(0.2), 50), (DEFAULT, 11)], ids=str)
def test_measurement_is_within_a_factor_of_two_of_theory(model, size, kind):
    measured = cap.measure(model, size, patterns=cap.Patterns(kind), max_trials=40, **ALONE)
    assert 0.5 < measured.count / cap.predict(model, patterns=cap.Patterns(kind), size=size).count < 2


def test_real_cues_have_the_overlap_that_flip_names():
    targets = normal(16, 30)
    cues = RecallTask(DEFAULT, DEFAULT.ensemble(None), flip=0.2)._damaged(targets, np.random.default_rng(1))
    assert np.vecdot(cues, targets) == pytest.approx(0.6 * np.vecdot(targets, targets))
    assert np.vecdot(cues, cues) == pytest.approx(np.vecdot(targets, targets))


def test_real_data_can_be_measured():
    result = cap.measure(DEFAULT, data=load_digits().data[:600, 18:30], hide=0.3, max_trials=40, **ALONE)
    assert 2 < result.count < result.random.count


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: cap.store(DEFAULT, [[1.0, np.nan]]), "NaN"),
        (lambda m: cap.store(DEFAULT, [[1e200, 0.0]]), "Scale them"),
        (lambda m: m.recall([np.nan, 0, 0]), "NaN"),
        (lambda m: m.recall([1e308, 0, 0]), "overflowed"),
        (lambda m: m.recall([0, 0, 0], temperature=1), "no choice of temperature"),
        (lambda m: m.recall([0, 0, 0]).hits, "real"),
        (lambda m: m.error([0, 0, 0]), "wrong bits"),
        (lambda m: m.weights, "no pairwise couplings"),
        (lambda m: cap.predict(DEFAULT, patterns=cap.Patterns(bias=0.2)), "bias"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        call(cap.store(DEFAULT, normal(4, 3)))
