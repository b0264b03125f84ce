"""The memory as users meet it: codings, partial cues, refusals, and faults that other packages have."""

import inspect
import pickle
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import capacitas as cap
from capacitas.attractor import states as kinds
from capacitas.attractor.dynamics import DYNAMICS
from capacitas.attractor.neurons import NEURONS
from capacitas.attractor.rules import RULES
from capacitas.attractor.synapses import SYNAPSES

STORED = np.random.default_rng(0).choice([-1, 1], (5, 150))
CUES = STORED * np.where(np.arange(150) < 15, -1, 1)
MODELS = [
    cap.Hopfield(),
    cap.Hopfield(rule="pseudo-inverse"),
    cap.Hopfield(synapse="nmda"),
    cap.Hopfield(dynamics="sync"),
    cap.Hopfield(temperature=0.05),
    cap.Hopfield(neuron="tanh", temperature=0.2),
    cap.Hopfield(neuron="dendritic"),
    cap.DenseMemory(),
    cap.DenseMemory("exponential"),
]


@pytest.fixture
def memory():
    return cap.store(cap.Hopfield(), STORED)


@pytest.mark.parametrize(
    "code",
    [
        lambda x: x > 0,
        lambda x: (x > 0).astype(np.uint8),
        lambda x: np.asfortranarray(x > 0, dtype=np.float32),
        lambda x: x.astype(np.int8),
        lambda x: x.astype(float),
    ],
)
def test_every_coding_means_the_same_and_comes_back(code):
    memory = cap.store(cap.Hopfield(), code(STORED))
    for cues in (code(CUES), CUES.tolist()):
        states = memory.recall(cues).states
        np.testing.assert_array_equal(states, code(STORED))
        assert states.dtype == memory.patterns.dtype == code(STORED).dtype


def test_many_biased_int8_patterns_do_not_overflow():
    stored = np.where(np.random.default_rng(0).random((500, 20)) < 0.95, 1, -1)
    weights = cap.store(cap.Hopfield(), stored.astype(np.int8)).weights
    assert weights[0, 1] * 20 == pytest.approx(stored[:, 0] @ stored[:, 1])
    assert weights[0, 1] * 20 > 127


def test_a_two_cycle_is_not_called_converged():
    result = cap.store(cap.Hopfield(dynamics="sync"), [[1, 1]]).recall([1, -1])
    assert (result.status, result.converged, result.steps) == ("cycle", False, 2)


def test_recall_runs_to_a_fixed_point_or_says_that_it_did_not():
    stored = np.random.default_rng(0).choice([-1, 1], (201, 800))
    memory = cap.store(cap.Hopfield(), stored)
    result = memory.recall(stored[:20], seed=0)
    assert result.converged.all()
    assert result.steps.max() > 20
    assert (result.states * (result.states @ memory.weights) > 0).all()
    hurried = memory.recall(stored[:20], seed=0, dynamics="async:steps=2")
    assert (hurried.status == "out of steps").all()
    assert not hurried.converged.any()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_arguments_are_neither_changed_nor_kept(model):
    stored, cues = STORED.astype(np.int8), CUES.astype(np.int8)
    memory = cap.store(model, stored)
    stored[:] = 1
    memory.patterns[:] = 1
    result = pickle.loads(pickle.dumps(memory)).recall(cues, seed=0)
    np.testing.assert_array_equal(cues, CUES)
    np.testing.assert_array_equal(result.states, STORED)
    assert memory.stable().all()


def test_adding_does_not_forget():
    memory = cap.store(cap.Hopfield(), STORED[:2], names=["a", "b"], shape=(10, 15))
    memory.add(STORED[2:], names=["c", "d", "e"])
    np.testing.assert_array_equal(memory.recall(CUES).states, STORED)
    with pytest.raises(cap.CapacitasError, match="has a name"):
        memory.add(STORED[0])
    assert (len(memory), memory.names, memory.shape) == (5, tuple("abcde"), (10, 15))


def test_the_pseudo_inverse_has_no_diagonal_and_corrects_errors():
    stored = np.random.default_rng(0).choice([-1, 1], (60, 150))
    memory = cap.store(cap.Hopfield(rule="pseudo-inverse"), stored)
    assert not memory.weights.diagonal().any()
    np.testing.assert_array_equal(
        memory.recall(stored * np.where(np.arange(150) < 5, -1, 1), seed=0).states, stored
    )


def test_correlated_patterns_blur_under_hebb_which_stable_reports():
    stored = STORED[0] * np.where(np.random.default_rng(1).random((5, 150)) < 0.12, -1, 1)
    assert not cap.store(cap.Hopfield(), stored).stable().any()
    assert cap.store(cap.Hopfield(rule="pseudo-inverse"), stored).stable().all()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_partly_known_cues(model):
    memory, known = cap.store(model, STORED), np.arange(150) < 70
    np.testing.assert_array_equal(
        memory.recall(np.where(known, STORED, np.nan), known=known, seed=0).states, STORED
    )
    misleading = np.where(known, CUES, np.roll(STORED, 1, axis=0))
    held = memory.recall(misleading, known=known, seed=0).states
    np.testing.assert_array_equal(held[:, known], CUES[:, known])
    each = np.asfortranarray(np.tile(known, (5, 1)))
    np.testing.assert_array_equal(memory.recall(misleading, known=each, seed=0).states, held)
    freed = memory.recall(np.where(np.arange(150) < 3, CUES, STORED), known=known, clamp=False, seed=0)
    np.testing.assert_array_equal(freed.states, STORED)


def test_one_cue_has_no_batch_axis(memory):
    result = memory.recall(CUES[2], record="states")
    assert (result.states.shape, result.status, result.converged, result.steps) == (
        (150,),
        "fixed point",
        True,
        2,
    )
    assert (result.overlaps.shape, result.energies.shape, result.trajectory.shape) == ((3, 5), (3,), (3, 150))
    np.testing.assert_allclose(result.overlaps[:, 2], [0.8, 1, 1])
    assert memory.recall(CUES[2]).overlaps is None


def test_error_is_twice_the_share_of_wrong_bits(memory):
    np.testing.assert_allclose(memory.error(CUES), 20)
    np.testing.assert_allclose(memory.error(-CUES, np.arange(5)), 180)
    assert memory.error(STORED[0], 1) == pytest.approx(200 * np.mean(STORED[0] != STORED[1]))


def test_codings_are_checked_across_slabs(monkeypatch):
    monkeypatch.setattr(kinds, "_SLAB", 150)
    assert cap.store(cap.Hopfield(), np.vstack([STORED > 0, np.ones(150)])).coding.low == 0
    with pytest.raises(cap.CapacitasError, match=r"value 0 at index \[5,"):
        cap.store(cap.Hopfield(), np.vstack([STORED, STORED > 0]))


def spoilt(value):
    array = STORED.astype(float)
    array[3, 7] = value
    return array


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: cap.store(m.model, spoilt(np.nan)), r"NaN at index \[3, 7\]"),
        (lambda m: cap.store(m.model, spoilt(2)), "the value 2"),
        (lambda m: cap.store(m.model, []), "empty"),
        (lambda m: cap.store(m.model, [[1], [-1]]), "at least 2 neurons"),
        (lambda m: m.recall(np.ones((2, 3, 50))), "Flatten"),
        (lambda m: cap.store(m.model, STORED, names=["a"]), "1 names for 5"),
        (lambda m: cap.store(m.model, STORED, shape=(10, 10)), "does not fit"),
        (lambda m: cap.store(cap.Perceptron(), STORED), "needs a model"),
        (lambda m: cap.store(cap.Hopfield(synapse=np.log), STORED), "must be finite"),
        (lambda m: cap.store(cap.Hopfield(noise=1), np.ones((1, 10**7), bool)), "GB of memory"),
        (lambda m: cap.store(m.model, np.ones((1, 10**7), bool)).weights, "GB of memory"),
        (lambda m: cap.store(cap.Hopfield(rule="max-margin"), np.ones((10**6, 4), bool)), "GB of memory"),
        (lambda m: m.add(STORED[:, 1:]), "150 entries a row"),
        (lambda m: m.recall(spoilt(np.nan)), "NaN"),
        (lambda m: m.recall(spoilt(0)), "the value 0"),
        (lambda m: m.recall(CUES[0, 1:]), "150 entries a row.*not 149"),
        (lambda m: m.recall(), "either"),
        (lambda m: m.recall(CUES, seed=-1), "seed"),
        (lambda m: m.recall(CUES, record="all"), "record"),
        (lambda m: m.recall(CUES, clamp=False), "Give known"),
        (lambda m: m.recall(CUES, known=np.ones((2, 150))), "2 rows"),
        (lambda m: m.recall(CUES, known=np.zeros(150)), "no known neuron"),
        (lambda m: m.recall(CUES, dynamics="asnyc"), "Did you mean 'async'"),
        (lambda m: m.recall(CUES, temperature=-1), "temperature"),
        (lambda m: m.recall(start=CUES / 2), "needs mean-field or continuous"),
        (lambda m: m.recall(start=spoilt(np.inf), dynamics="mean-field"), "infinite"),
        (lambda m: m.recall(start=CUES.astype("f4"), dynamics="mean-field:tolerance=1e-9"), "float64"),
        (lambda m: cap.store(cap.Hopfield(neuron="cut-off:width=0.002"), STORED).recall(CUES), "so steep"),
        (lambda m: m.error(CUES, 5), "from 0 to 4"),
        (lambda m: m.effective_energy(CUES), "above zero"),
        (lambda m: m.effective_energy(2 * CUES, temperature=1), "between"),
        (
            lambda m: cap.store(cap.ModernHopfield(), STORED).effective_energy(CUES, temperature=1),
            "no pairwise",
        ),
        (lambda m: m.gibbs(temperature=1), "at most 26 neurons"),
        (
            lambda m: cap.store(cap.Hopfield(rule="max-margin"), STORED[:3, :15]).gibbs(temperature=1),
            "asymmetric",
        ),
        (lambda m: cap.store(cap.DenseMemory(), STORED).weights, "no pairwise"),
        (
            lambda m: cap.store(cap.DenseMemory(), STORED).recall(CUES, temperature=1),
            "no choice of temperature",
        ),
    ],
)
def test_refusals(memory, call, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        call(memory)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"temperature": -0.1}, "greater than or equal to 0"),
        ({"neuron": "dendritic", "temperature": 0.4}, "no temperature"),
        ({"neuron": "dendritic", "dynamics": "async"}, "is analog.*continuous"),
        ({"neuron": "tanh", "dynamics": "sync"}, "is analog"),
        ({"neuron": "morita", "dynamics": "mean-field"}, "not monotonic"),
        ({"neuron": "morita", "dynamics": "continuous:time_step=0.5"}, "too large"),
        *(
            ({"neuron": n, "dynamics": "continuous:time_step=1"}, "too large")
            for n in ("dendritic", "cut-off")
        ),
        ({"temperature": 0.3, "dynamics": "continuous"}, "stochastic"),
        ({"temperature": 1, "dynamics": "async:anneal_from=0.5"}, "not above"),
        ({"neuron": "dendritic", "synapse": np.square}, "gain"),
        ({"symmetric": False}, "connectivity below 1"),
    ],
)
def test_models_that_make_no_sense(model, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        cap.Hopfield(**model)


@pytest.mark.parametrize(("rule", "count", "most"), [("hebb", 300, 60e6), ("pseudo-inverse", 20, 60e6)])
def test_large_networks_form_no_matrix(rule, count, most):
    stored = np.random.default_rng(0).integers(0, 2, (count, 256 * 256), dtype=np.int8)
    cues = stored[:3] ^ (np.arange(256 * 256) % 10 == 0)
    cap.store(cap.Hopfield(rule=rule), stored[:2]).recall(cues)  # compiles
    tracemalloc.start()
    result = cap.store(cap.Hopfield(rule=rule), stored).recall(cues)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(result.states, stored[:3])
    assert peak < most


def test_describing_a_model_compiles_nothing():
    script = (
        "import sys, capacitas as cap; from capacitas.attractor.dynamics import DYNAMICS;"
        "[cap.Hopfield(dynamics=name).task_type() for name in DYNAMICS]; sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("registry", [RULES, SYNAPSES, NEURONS, DYNAMICS], ids=lambda registry: registry.kind)
def test_the_help_of_hopfield_explains_every_part(registry):
    entries = re.search(rf"\n{registry.kind}\n( +- .*?)\n[\n\w]", inspect.getdoc(cap.Hopfield), re.DOTALL)[1]
    listed = ", ".join(re.findall(r"- (.*?):", entries)).split(", ")
    assert sorted(listed) == sorted(registry)
