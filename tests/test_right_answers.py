"""Cases in which a plausible number would be wrong."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.special import ndtr
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.linear_model import LogisticRegression

import capacitas as cap
from capacitas.attractor.task import RecallTask
from capacitas.core.limits import group_limits
from capacitas.core.patterns import Dataset
from capacitas.feedforward.outputs import Product, Vote
from capacitas.numerics.resolution import resolved

QUIET = {"seed": 0, "workers": 1, "progress": False}
RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((15, 21)), RNG.choice([-1, 1], 15)
LOW_RANK = RNG.standard_normal((600, 10)) @ RNG.standard_normal((10, 50))


def learner(function):
    class Own(cap.Learner):
        def train(self, machine, inputs, labels, rng):
            return cap.Attempt(function(inputs, labels), 1, "it does not fit")

    return Own()


def least_squares(inputs, labels):
    return np.linalg.lstsq(inputs, labels)[0][None]


def test_real_weights_do_not_solve_a_binary_perceptron():
    binary = cap.Perceptron(weight_type="binary")
    assert cap.learn(cap.Perceptron(), X, Y, learner(least_squares)).solved
    assert "not binary" in cap.learn(binary, X, Y, learner(least_squares)).reason
    with pytest.raises(cap.TrialError, match="not binary"):
        cap.measure(binary, 21, learner=learner(least_squares), **QUIET)


def test_a_learner_may_overwrite_its_inputs():
    def in_place(inputs, labels):
        inputs *= labels[:, None]
        labels[:] = 1
        return least_squares(inputs, labels)

    given = X.copy()
    assert cap.learn(cap.Perceptron(), given, Y.astype(np.int8), learner(in_place)).solved
    assert (given == X).all()
    assert cap.measure(cap.Perceptron(), 20, learner=learner(in_place), max_trials=80, **QUIET).alpha > 1


@pytest.mark.parametrize(
    ("weights", "cause"), [(np.ones(21), r"shape \(1, 21\)"), (np.full((1, 21), np.nan), "NaN")]
)
def test_weights_that_do_not_fit_are_named(weights, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        cap.learn(cap.Perceptron(), X, Y, learner(lambda *_: weights))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_weights_does_not_bend_the_margin(scale):
    scaled, model = learner(lambda *given: scale * least_squares(*given)), cap.Perceptron(margin=5)
    assert cap.learn(model, X, Y, scaled).errors == 15
    assert cap.learn(cap.Perceptron(margin=0.01), X, Y, scaled).solved


@pytest.mark.parametrize("margin", [0, 0.4, -0.4])
@pytest.mark.parametrize("output", [Vote(3), Vote(3, (2, 1, 1), 1), Product(3)], ids=str)
def test_any_output_function_keeps_the_margin(output, margin):
    class Own(cap.Output):
        __call__ = staticmethod(output)

    rng = np.random.default_rng(0)
    fields, labels = rng.standard_normal((300, 3)), rng.choice([-1, 1], 300)
    np.testing.assert_array_equal(Own(3).right(fields, labels, margin), output.right(fields, labels, margin))


def written(form, rows=LOW_RANK):
    return np.char.mod(form, rows).astype(float)


ROUNDED = {
    "float64": LOW_RANK,
    "float32": LOW_RANK.astype(np.float32),
    "float16": LOW_RANK.astype(np.float16),
    "float32 as float64": LOW_RANK.astype(np.float32).astype(float),
    "float32 as text": LOW_RANK.astype(np.float32).astype(str).astype(float),
    "six digits": written("%.6g", LOW_RANK * np.logspace(-3, 3, 50)),
    "three decimals": written("%.3f"),
    "rows of any length": (LOW_RANK * np.logspace(-3, 3, 600)[:, None]).astype(np.float32),
}


@pytest.mark.parametrize("name", ["exact", "anneal:steps=400"])
@pytest.mark.parametrize("form", ROUNDED)
def test_rounding_stores_nothing(form, name):
    """Cover's capacity at rank 10 is 20 patterns. The tolerance is over four standard errors."""
    result = cap.measure(cap.Perceptron(), data=ROUNDED[form], learner=name, max_trials=150, **QUIET)
    assert result.rank == 10
    assert result.count == pytest.approx(20, abs=4)
    labels = np.random.default_rng(0).choice([-1, 1], 60)
    assert not cap.learn(cap.Perceptron(), ROUNDED[form][::10], labels, name, seed=0).solved


@pytest.mark.parametrize("load", [load_iris, load_digits, load_breast_cancer])
def test_real_measurements_keep_every_direction(load):
    rows = load().data
    assert resolved(rows)[0] is rows
    assert resolved(rows)[1] == resolved(rows / 16)[1] == np.linalg.matrix_rank(rows)


def test_zero_rows_and_repeats_are_left_out_and_named():
    rows = np.random.default_rng(0).standard_normal((100, 10))
    spoilt = np.vstack([np.zeros((3, 10)), rows, rows])
    clean, result = (
        cap.measure(cap.Perceptron(), data=data, max_trials=50, **QUIET) for data in (rows, spoilt)
    )
    assert result.alpha == clean.alpha
    assert "no weights can store: 3 rows (0, 1, 2;" in str(result)
    assert "repeats of earlier rows: 100 rows" in str(result)
    assert "random labels" in str(result)
    reason = cap.learn(cap.Perceptron(), spoilt[[0, 3, 103]], [1, 1, -1]).reason
    assert "all zeros, as in 1 row (0;" in reason
    assert "other label in 1 row (2;" in reason


def test_a_failed_exact_learner_returns_good_weights():
    rows = np.random.default_rng(0).standard_normal((300, 20))
    labels = np.where((rows[:, 0] > 0) ^ (np.arange(300) < 16), 1, -1)
    solution = cap.learn(cap.Perceptron(), rows, labels, seed=0)
    assert solution.certificate is not None
    assert 0 < solution.errors <= 16  # the teacher has 16
    assert solution.errors == np.count_nonzero(solution.predict(rows) != labels)


def test_a_prototype_is_no_recall_of_its_copies():
    rng = np.random.default_rng(0)
    rows = rng.choice([-1, 1], (8, 400)).repeat(50, axis=0) * np.where(rng.random((400, 400)) < 0.02, -1, 1)
    model = cap.Hopfield()
    assert RecallTask(model, model.ensemble(None), Dataset(rows)).trial(400, 400, rng) < 0.3


@pytest.mark.slow
@pytest.mark.parametrize(("temperature", "active"), [(0.6, 0.5), (0.7, 0.5), (0, 0.1), (0, 0.02)])
def test_hot_and_sparse_memories_come_near_their_theory(temperature, active):
    model = cap.Hopfield("hebb" if active == 0.5 else "covariance", temperature=temperature)
    patterns = cap.Patterns(bias=2 * active - 1)
    measured = cap.measure(model, 1000, patterns=patterns, max_trials=100, **QUIET)
    assert measured.alpha == pytest.approx(cap.predict(model, patterns=patterns).alpha, rel=0.35)


def test_a_sparse_cue_keeps_its_activity_and_fails_the_test_by_itself():
    model, rng = cap.Hopfield(), np.random.default_rng(0)
    task = RecallTask(model, model.ensemble(cap.Patterns(bias=-0.96)))
    targets = task.patterns.inputs(rng, 16, 1000)
    for cue, target in zip(task._damaged(targets, rng), targets, strict=True):
        assert cue.sum() == target.sum()
        one_swap = 1 / np.count_nonzero(target > 0) + 1 / np.count_nonzero(target < 0)
        assert np.corrcoef(cue, target)[0, 1] == pytest.approx(0.8, abs=one_swap / 2)


@pytest.mark.parametrize("slope", [2**-10, 2**30])
def test_a_rescaled_network_recalls_alike(slope):
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1, 1], (11, 100))
    cues = patterns * np.where(rng.random(patterns.shape) < 0.1, -1, 1)
    plain, scaled = (
        cap.store(cap.Hopfield(synapse=cap.NMDA(k, 0), dynamics="continuous"), patterns).recall(cues, seed=0)
        for k in (1, slope)
    )
    assert not scaled.faded.any()
    np.testing.assert_array_equal(scaled.states, plain.states)


def test_odd_and_even_numbers_of_patterns_count_alike():
    """Direct runs of 40 networks at each p put the even crossing at 124, and the odd one at 119."""
    result = cap.measure(cap.Hopfield(synapse="clipped"), 1000, max_trials=400, precision=1e-4, **QUIET)
    curve = result.curve
    assert curve.trials[curve["count"] % 2 == 1].sum() == 200
    assert result.count == pytest.approx(121.5, abs=2)
    assert "Even numbers of patterns do better" in str(result)


def test_islands_of_success_are_found():
    """A sum of p signs passes 2.5√p for no p below 7."""
    result = cap.measure(cap.Hopfield(synapse="three-state:threshold=2.5"), 400, max_trials=700, **QUIET)
    assert 10 < result.count < 12
    assert "also fail with 1, 2, 3, 4, 5, 6" in str(result)


def test_data_is_measured_where_random_patterns_would_not_fit():
    result = cap.measure(
        cap.DenseMemory("exponential"), data=load_digits().data[:100] > 7, max_trials=8, **QUIET
    )
    assert result.random is None
    assert "Random patterns were not measured" in str(result)


def test_results_name_what_set_them(tmp_path):
    tables = [
        {"model": "committee", "hidden": [3, 5, 7], "size": 105, "learner": "anneal:steps=50"},
        {"model": "hopfield", "size": 40},
    ]
    results = cap.run(
        {"experiment": tables}, max_trials=40, results=tmp_path / "r.db", workers=1, progress=False
    )
    assert "50 steps" in str(results) and "flip 0.1" in str(results)
    assert "50 steps" in results[0].plot().get_legend().get_title().get_text()
    pyplot.close("all")
    trials = cap.read_trials(tmp_path / "r.db").query("model == 'committee'")
    assert ((trials.errors == 0) == (trials.score == 1)).all()
    assert set(trials.query("score == 0")[["steps", "reason"]].itertuples(index=False)) == {
        (50, "the budget of 50 steps ran out")
    }
    assert [m.parameters["hidden"] for m in results.where(hidden=[3, 7])] == [3, 7]
    assert results.where(learner=cap.Anneal(50)) == results.where(model="committee") == results[:3]
    with pytest.raises(cap.CapacitasError, match="Did you mean 'anneal'"):
        results.where(learner="aneal")


@pytest.mark.parametrize(
    ("model", "settings", "scope"),
    [
        (cap.Perceptron(), {"data": X}, "random patterns, not the data"),
        (
            cap.Perceptron(),
            {"size": 10, "patterns": cap.Patterns(bias=0.02, label_bias=0.8)},
            "N far above 2,500",
        ),
        (cap.Hopfield(rule="pseudo-inverse"), {"size": 30}, "fixed points, with no bit flipped"),
    ],
)
def test_each_row_of_theory_says_what_it_is_for(model, settings, scope):
    assert scope in str(cap.compare(model, **settings, max_trials=4, **QUIET))


def test_an_overloaded_memory_says_so():
    patterns = np.random.default_rng(0).choice([-1, 1], (60, 12))
    with pytest.warns(UserWarning, match="of 12 neurons cannot be right"):
        assert "Hebbian weights" in repr(cap.store(cap.Hopfield(rule="max-margin"), patterns))


@pytest.mark.parametrize(("kink", "offset"), [(1, 0), (1 / 3, 1000), (-2, 0), (3, 0)])
def test_a_kink_is_no_jump(kink, offset):
    mean = math.exp(-(kink**2) / 2) / math.sqrt(2 * math.pi) - kink * ndtr(-kink)
    found = cap.predict(cap.WideCommittee(lambda x: np.maximum(x - kink, 0) + offset), "rs")
    assert abs(found.alpha - 2 * ndtr(-kink) / (ndtr(-kink) - kink * mean - mean**2)) <= found.error < 1e-5


def test_the_default_level_holds_as_the_noise_grows():
    found = [cap.predict(cap.Hopfield(noise=noise)) for noise in (0.7, 0.705, 0.71, 0.715, 0.85)]
    assert {one.level for one in found} == {"1rsb"}
    assert np.abs(np.diff(np.log([one.alpha for one in found[:4]]), 2)).max() < 0.01
    symmetric = cap.predict(cap.Hopfield(noise=0.85), "rs")
    assert (symmetric.alpha, symmetric.kind, symmetric.replica_stable) == (0, "lower estimate", False)
    assert found[-1].alpha > 0


def test_a_synapse_that_is_not_finite_has_no_gain():
    with pytest.raises(cap.CapacitasError, match="finite"):
        cap.Hopfield(neuron="dendritic", synapse=np.sqrt)


def test_a_rare_class_is_found():
    rng = np.random.default_rng(0)
    rare = np.arange(40_000) % 200 == 0
    rows = rng.standard_normal((40_000, 4)) + np.outer(rare, [6, 0, 0, 0])
    ours, peer = (
        np.count_nonzero(classifier.fit(rows[:4000], rare[:4000]).predict(rows[4000:]) != rare[4000:])
        for classifier in (cap.CommitteeClassifier(random_state=0), LogisticRegression())
    )
    assert ours <= peer + 9  # of 180 rare rows


def test_masked_entries_are_refused_by_the_classifier():
    with pytest.raises(cap.CapacitasError, match="masked"):
        cap.CommitteeClassifier().fit(np.ma.masked_greater(X, 2), Y)


def test_the_limits_of_a_control_group_and_its_parents_count(tmp_path):
    files = {
        "proc/self/cgroup": "0::/slurm/job\n4:cpu,memory:/old\n3:pids:/other\n",
        "sys/fs/cgroup/slurm/job/memory.max": "max\n",
        "sys/fs/cgroup/slurm/memory.max": "2000\n",
        "sys/fs/cgroup/memory/old/memory.limit_in_bytes": "3000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert group_limits(tmp_path) == [2000, 3000]


def python(program, **environment):
    return subprocess.run([sys.executable, "-c", program], env=os.environ | environment, capture_output=True)


def test_a_limit_on_address_space_is_a_refusal():
    program = """
import resource, capacitas as cap
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
cap.measure(cap.Committee(3), 21_000, workers=1)
"""
    assert b"GB of memory" in python(program).stderr


def test_output_survives_a_narrow_encoding():
    done = python(
        "from capacitas.cli.main import main; main(['predict', 'hopfield'])", PYTHONIOENCODING="cp1252"
    )
    assert "N → ∞" in done.stdout.decode()


@pytest.mark.slow
def test_a_damaged_kernel_cache_costs_only_time(tmp_path):
    program = "import capacitas as cap; assert cap.store(cap.Hopfield(), [[1, -1, 1]]).stable().all()"
    for pattern in ("*.nbi", "*.nbc", None):
        assert python(program, NUMBA_CACHE_DIR=str(tmp_path)).returncode == 0
        for path in tmp_path.rglob(pattern) if pattern else ():
            path.write_bytes(b"")
    assert any(Path(path).stat().st_size for path in tmp_path.rglob("*.nbc"))


def test_a_name_that_is_not_utf8_is_saved_and_drawn(tmp_path):
    name = "caf\udce9 $x^$"
    memory = cap.store(cap.Hopfield(), [[1, -1, 1, 1]], names=[name])
    memory.save(tmp_path / "m.npz")
    assert cap.load(tmp_path / "m.npz").names == (name,)
    cap.plot_recall(memory.recall([1, 1, 1, 1], record="states"), title=name).savefig(tmp_path / "a.png")
    cap.plot_local_fields(X, label=name).figure.savefig(tmp_path / "b.png")
    pyplot.close("all")


def test_long_doubles_are_learnt():
    assert cap.learn(cap.Committee(3), X.astype(np.longdouble), Y, seed=0).solved


def test_tensors_that_track_gradients_and_functions_of_tensors():
    torch = pytest.importorskip("torch")
    assert cap.learn(cap.Perceptron(), torch.tensor(X, requires_grad=True), torch.tensor(Y)).solved
    ours, theirs = (cap.store(cap.Hopfield(neuron=f), X > 0) for f in (np.tanh, torch.tanh))
    start = torch.tensor(X, requires_grad=True)
    np.testing.assert_allclose(theirs.recall(X > 0).analog, ours.recall(X > 0).analog, atol=1e-3)
    np.testing.assert_allclose(theirs.recall(start=start).analog, ours.recall(start=X).analog, atol=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        lambda: cap.Hopfield(noise=1e200),
        lambda: cap.overlap_curve(cap.Committee(3), points=10**12),
        lambda: cap.run({"experiment": [{"model": "perceptron", "size": range(1, 10**30)}]}),
        lambda: cap.compare(cap.Hopfield(), flip=range(10**12)),
        lambda: cap.Committee(3, votes=range(10**12)),
        lambda: cap.measure("perceptron", learner="anneal:steps=" + "[" * 5000),
    ],
)
def test_absurd_requests_are_refused_at_once(call):
    with pytest.raises(cap.CapacitasError):
        call()


def test_a_biased_memory_has_a_state_far_above_capacity():
    state = cap.order_parameters(cap.Hopfield(rule="covariance"), 10, patterns=cap.Patterns(bias=0.9))
    assert state.branch == "no retrieval"


def test_compare_measures_exactly_the_values_of_an_array():
    quick = {"max_trials": 2, "seed": 0, "workers": 1, "progress": False}
    found = cap.compare(cap.Hopfield(rule="storkey"), 50, flip=np.array([0.1, 0.2]), **quick).measurements
    assert [m.parameters["flip"] for m in found] == [0.1, 0.2]
