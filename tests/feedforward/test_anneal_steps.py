"""The compiled step of anneal, against enumeration and a plain NumPy statement of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_ndtr, logsumexp

import capacitas as cap
from capacitas.feedforward.learners.anneal import coordinates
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


def problem(machine, count=203, inputs=21):
    """A fresh cloud, with its unit rows (unit, pattern, input), their offsets and the labels."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((count, inputs * machine.blocks)) * rng.uniform(0.5, 2, (count, 1))
    y = rng.choice(np.int8([-1, 1]), count)
    rows = np.repeat(np.split(X, machine.blocks, axis=1), machine.hidden // machine.blocks, axis=0)
    norms = np.linalg.norm(rows, axis=2)
    offsets = (machine.hidden_threshold + machine.margin * y) * np.sqrt(inputs) / norms
    cloud = Cloud(coordinates.plain_frame(machine, X, y), machine, rng)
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
    for _ in range(phase.steps):
        t = np.einsum("lpn,ln->lp", rows, w) / width - force
        change = phase.renewal * (enumerated_forces(machine.output, t, y) - force)
        force += change
        pull = np.einsum("lpn,lp->ln", rows, force + phase.lead * change)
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
