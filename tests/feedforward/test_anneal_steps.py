"""The compiled step of anneal, against enumeration and a plain NumPy statement of it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import log_ndtr, logsumexp
from threadpoolctl import threadpool_limits

import capacitas as cap
from capacitas.core import threads
from capacitas.core.patterns import RandomBits, random_signs
from capacitas.feedforward.learners.anneal import coordinates, layout, packing, products
from capacitas.feedforward.learners.anneal.cloud import Cloud
from capacitas.feedforward.learners.anneal.diagram import diagram
from capacitas.feedforward.learners.anneal.schedule import PLANS, Phase
from capacitas.feedforward.outputs import Product, TruthTable, Vote, sign_rows

MODELS = [
    cap.Perceptron(margin=-0.4),
    cap.Committee(hidden=3),
    cap.Committee(hidden=7, wiring="full"),
    cap.Committee(hidden=4, output_threshold=1, hidden_threshold=0.3, margin=0.2),
    cap.Committee(hidden=5, votes=(2, 2, 1, 1, 1)),
    cap.Parity(hidden=4),
    cap.BooleanMachine(hidden=3, function=lambda s: s[1] if s[0] > 0 else s[2], wiring="full"),
]

FIELDS = njit(lambda *given: products.tile_fields(*given))
GRADIENT = njit(lambda *given: products.tile_gradient(*given))


def problem(machine, count=203, inputs=21):
    """A fresh cloud that reads its rows in full, with those (unit, pattern, input) and their offsets."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((count, inputs * machine.blocks)) * rng.uniform(0.5, 2, (count, 1))
    y = rng.choice(np.int8([-1, 1]), count)
    rows = np.repeat(np.split(X, machine.blocks, axis=1), machine.hidden // machine.blocks, axis=0)
    norms = np.linalg.norm(rows, axis=2)
    offsets = (machine.hidden_threshold + machine.margin * y) * np.sqrt(inputs) / norms
    frame = coordinates.plain_frame(machine, X, y)
    cloud = Cloud(replace(frame, packed=frame.packed._replace(blur=np.inf)), machine, rng)
    return cloud, X, y, rows / norms[:, :, None], offsets


def enumerated_forces(output, t, y, doubt=0.0):
    """∂ ln Z/∂t by central differences, with Z summed over all 2^K sign vectors."""
    signs = sign_rows(output.hidden)
    chance = np.where(output(signs)[:, None] == y, 1 - doubt, doubt)

    def log_z(t):
        return logsumexp(log_ndtr(signs[:, :, None] * t).sum(axis=1), b=chance, axis=0)

    nudges = 1e-5 * np.eye(output.hidden)[:, :, None]
    return np.array([(log_z(t + nudge) - log_z(t - nudge)) / 2e-5 for nudge in nudges])


def plain_step(width, **settings):
    return Phase((width,), 1, **({"momentum": 0, "renewal": 1, "lead": 0, "noise": 0} | settings))


@pytest.mark.parametrize("doubt", [0, 0.01])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_forces_are_the_slope_of_the_enumerated_log_chance(model, doubt):
    cloud, _, y, rows, offsets = problem(model.machine)
    t = (np.einsum("lpn,ln->lp", rows, cloud.state.weights[:, :21]) - offsets) / 0.9
    cloud.drift(plain_step(0.9, doubt=doubt), 0, 1)
    expected = enumerated_forces(model.machine.output, t, y, doubt)
    np.testing.assert_allclose(cloud.state.forces[:, : len(y)], expected, rtol=0.01, atol=0.005)
    assert not cloud.state.forces[:, len(y) :].any()


@pytest.mark.parametrize("model", MODELS[1:3] + MODELS[5:6], ids=str)
def test_forces_stay_right_where_the_chance_underflows(model):
    cloud, _, y, rows, _ = problem(model.machine)
    t = np.einsum("lpn,ln->lp", rows, cloud.state.weights[:, :21]) / 0.04
    cloud.drift(plain_step(0.04), 0, 1)
    expected = enumerated_forces(model.machine.output, t, y)
    far = np.linalg.norm(expected, axis=0) > 15  # Z < 1e-49
    assert far.sum() > 5
    gaps = np.linalg.norm(cloud.state.forces[:, : len(y)] - expected, axis=0)
    # Scaling down softens the choice between two almost equally near units, so some patterns differ more.
    assert np.median(gaps[far] / np.linalg.norm(expected, axis=0)[far]) < 0.05


def test_steps_follow_the_numpy_statement():
    machine, width, n = cap.Committee(hidden=3).machine, 0.7, 21
    cloud, _, y, rows, _ = problem(machine)
    phase = Phase((width,), 4, noise=0)
    w, force, velocity = cloud.state.weights[:, :n].astype(float), np.zeros((3, len(y))), 0
    fields, tiles = 0, np.arange(len(y)) // layout.TILE
    for step in range(phase.steps):
        due = (np.abs(force) >= 3e-4) | ((step + tiles) % 7 == 0) | (step == 0)
        fields = np.where(due, np.einsum("lpn,ln->lp", rows, w), fields)
        t = fields / width - force
        change = phase.renewal * (enumerated_forces(machine.output, t, y) - force)
        force += change
        pulls = force + phase.lead * change
        pull = np.einsum("lpn,lp->ln", rows, pulls * (np.abs(pulls) >= 0.03))  # the faintest are left out
        velocity = phase.momentum * velocity + phase.rate * (pull - w * np.mean(w * pull, axis=1)[:, None])
        velocity *= np.minimum(1, 1.5 / np.sqrt(np.mean(velocity**2, axis=1)))[:, None]
        w += width * velocity
        w /= np.sqrt(np.mean(w**2, axis=1))[:, None]
    cloud.drift(phase, 0, phase.steps)
    np.testing.assert_allclose(cloud.state.weights[:, :n], w, atol=0.03)
    assert not cloud.state.weights[:, n:].any()


@pytest.mark.parametrize("model", [*MODELS, cap.Committee(hidden=3, weight_type="binary")], ids=str)
def test_the_kernel_counts_the_errors_of_its_best_weights(model):
    cloud, X, y, _, _ = problem(model.machine, count=700)
    cloud.run(Phase((1.0, 0.3), 5), 0, 5)
    wrong = ~model.machine.right(cloud.state.best[:, :21].astype(float), X, y)
    assert cloud.errors == wrong.sum() > 0


def test_binary_means_follow_the_scheduled_variance():
    cloud = problem(cap.Perceptron(weight_type="binary").machine, count=150, inputs=201)[0]
    for width in (1.0, 0.5, 0.2):
        cloud.drift(plain_step(width, rate=0.2), 0, 10)
        variance = 1 - np.mean(np.tanh(cloud.state.latent[:, :201]) ** 2)
        assert variance == pytest.approx(width**2 / (1 + width**2), rel=0.05)


def walk(output):
    children = diagram(output).children
    nodes = np.full(2**output.hidden, 2)
    for signs in sign_rows(output.hidden).T:
        nodes = children[nodes, (signs > 0).astype(int)]
    return 2 * nodes.astype(int) - 1


@given(st.lists(st.sampled_from([-1, 1]), min_size=32, max_size=32))
def test_a_diagram_computes_its_truth_table(table):
    assert walk(TruthTable(5, tuple(table))).tolist() == table


@given(st.lists(st.integers(1, 30), min_size=1, max_size=9), st.sampled_from([-0.05, 0.05]))
def test_a_diagram_computes_its_vote(tenths, threshold):
    output = Vote(len(tenths), tuple(vote / 10 for vote in tenths), threshold)
    np.testing.assert_array_equal(walk(output), output.table)


def test_diagrams_share_their_nodes():
    assert len(diagram(Vote(101)).children) == 2 + 51**2
    assert len(diagram(Product(101)).children) == 2 + 201


@given(st.integers(1, 400) | st.integers(1, 10**6), st.sampled_from(list(PLANS.values())))
def test_the_runs_use_up_the_budget_exactly(budget, plan):
    first = plan.first_run(budget).steps
    later = [phase.steps for run in plan.later_runs(budget - first) for phase in run]
    assert first + sum(later) == budget
    assert min([first, *later]) > 0


@pytest.mark.parametrize("kind", ["gaussian", "heavy tails", "signs", "bits", "aligned"])
def test_the_whole_number_products_are_those_of_numpy(monkeypatch, kind):
    """Aligned rows of this length would overflow int32 if the weights used all of int16."""
    rng, size = np.random.default_rng(1), 9001 if kind == "aligned" else 77
    X = rng.standard_cauchy((45, size)) if kind == "heavy tails" else rng.standard_normal((45, size))
    X = X if kind in ("gaussian", "heavy tails") else np.sign(X)
    monkeypatch.setattr(packing, "BITS_FROM", 0 if kind == "bits" else np.inf)
    packed = coordinates.plain_frame(cap.Perceptron().machine, X, np.ones(45, np.int8)).packed
    assert packed.rows.dtype == (np.uint8 if kind == "bits" else np.int8)
    weights = np.zeros(packed.rates.shape, np.float32)
    weights[0, :size] = 1.99 * X[0] if kind == "aligned" else rng.standard_normal(size)
    (totals, (scratch,)), rounded = layout.new_work(packed, 1), layout.new_rounded(*weights.shape)
    rows, planes = X / np.linalg.norm(X, axis=1, keepdims=True), len(packed.rows)
    products.round_weights(weights, rounded)
    FIELDS(packed, rounded, scratch, 0, 48, planes, packed.scales, 0.0)
    np.testing.assert_allclose(scratch.fields[0, :45], rows @ weights[0, :size], rtol=1e-3, atol=1e-3)
    scratch.fields[0, :45] = pulls = rng.choice([-3, -0.5, 0, 0.1, 2], 45)
    GRADIENT(packed, scratch, totals.gradients[0], 0, 48, planes)
    error = totals.gradients[0, 0, :size] - pulls @ rows
    assert np.linalg.norm(error) < 0.01 * np.linalg.norm(pulls @ rows)


@pytest.mark.parametrize(
    "model",
    [
        cap.Committee(3),
        cap.Committee(3, "full", margin=0.1, intercept=True),
        cap.Committee(3, weight_type="binary"),
        cap.TwoLayer(4),
        cap.TwoLayer(3, "tanh", "tree"),
    ],
    ids=str,
)
def test_the_number_of_threads_changes_no_bit(monkeypatch, model):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((1700, 60)), rng.choice([-1, 1], 1700)
    monkeypatch.setattr(layout, "WORTH_THREADS", 0)
    found = []
    for count in (1, 2, 4):
        monkeypatch.setattr(layout, "thread_count", lambda _, count=count: count)
        solution = cap.learn(model, X, y, cap.Anneal(steps=150), seed=0)
        assert solution.steps == 150
        found.append(solution.weights)
    assert all(np.array_equal(weights, found[0]) for weights in found)


def test_parts_add_up_to_the_whole(monkeypatch):
    clouds = []
    for least in (np.inf, 0):
        monkeypatch.setattr(layout, "WORTH_THREADS", least)
        clouds.append(problem(cap.Committee(3, margin=0.1, intercept=True).machine, count=1700)[0])
        clouds[-1].run(Phase((0.7,), 2), 0, 2)
    whole, parted = clouds
    assert (len(whole.state.totals.errors), len(parted.state.totals.errors)) == (1, 4)
    np.testing.assert_allclose(parted.state.weights, whole.state.weights, atol=0.02)
    np.testing.assert_allclose(parted.state.constants, whole.state.constants, atol=0.02)


def test_threads_keep_to_the_limits_of_blas_and_of_trials():
    with threadpool_limits(1):
        assert threads.thread_count(1e9) == 1
    with threads.one_thread():
        assert threads.thread_count(1e9) == 1


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.share(lambda piece: 1 / piece, range(-50, 50), 3)


def test_random_bits_are_the_same_signs_in_any_runs_of_rows():
    bits, signs = RandomBits(np.random.default_rng(0), 9, 13), random_signs(np.random.default_rng(0), (9, 13))
    words = np.random.default_rng(0).bit_generator.random_raw(2)
    np.testing.assert_array_equal(signs.ravel() > 0, np.unpackbits(words.view(np.uint8))[:117])
    np.testing.assert_array_equal(np.vstack([bits[:2], bits[2:7], bits[7:20]]), signs)


def test_one_strong_direction_is_found_however_it_lies_to_the_first_guess():
    machine, labels, rng = cap.Perceptron().machine, np.ones(40, np.int8), np.random.default_rng(0)
    for _ in range(200):
        X = rng.choice([-1, 1], 50) + 1e-4 * rng.standard_normal((40, 50))
        assert not coordinates.looks_white(coordinates.plain_frame(machine, X, labels))
