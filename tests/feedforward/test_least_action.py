import itertools

import numpy as np
import pytest

import capacitas as cap
from capacitas.feedforward.learners.least_action import gram
from capacitas.feedforward.learners.least_action.run import Run

TREE, FULL = cap.Committee(hidden=3), cap.Committee(hidden=3, wiring="full")


def random_set(count, size, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, size)), rng.choice([-1, 1], count).astype(np.int8)


def unit_rows(model, X, y):
    """The rows y·ξ/√n that each unit sees."""
    blocks = np.split(X, model.hidden, axis=1) if model.wiring == "tree" else [X] * model.hidden
    return np.array(blocks) * y[:, None] / np.sqrt(blocks[0].shape[1])


def plain_steps(model, X, y, x, adaptive, cyclic):
    """Sec. VII in float64, with nothing kept between steps but x. Yields each step's unit and pattern."""
    rows, mu = unit_rows(model, X, y), -1
    C, parity = rows @ rows.transpose(0, 2, 1), isinstance(model, cap.Parity)
    while True:
        h = np.einsum("lmn,ln->lm", C, x)
        if parity:
            score = y * np.sign(h * y).prod(axis=0)
        else:
            score = (model.votes or np.ones(model.hidden)) @ np.where(
                h > 0, 1, -1
            ) - y * model.output_threshold
        wrong = np.flatnonzero(score <= 0)
        mu = wrong[np.argmax(wrong > mu)] if cyclic else score.argmin()
        unit = np.abs(h[:, mu]).argmin() if parity else np.where(h[:, mu] <= 0, h[:, mu], -np.inf).argmax()
        target = -1 if h[unit, mu] > 0 else 1
        x[unit, mu] += (target - h[unit, mu]) / C[unit, mu, mu] if adaptive else target
        yield unit, mu


def assert_same_steps(model, X, y, start, adaptive, cyclic):
    x = np.full((model.hidden, len(y)), start)
    run = Run(model.machine, X, y, x.copy(), 1)
    for step, expected in enumerate(itertools.islice(plain_steps(model, X, y, x, adaptive, cyclic), 200)):
        before = run.strengths.copy()
        run.finish(adaptive=adaptive, cyclic=cyclic, epsilon=0.0, most_steps=step + 1)
        assert np.argwhere(run.strengths != before).tolist() == [list(expected)], f"step {step}"
    np.testing.assert_allclose(run.strengths, x, atol=1e-4)


@pytest.mark.parametrize("adaptive, cyclic", [(True, False), (False, False), (False, True)])
@pytest.mark.parametrize(
    "model, size",
    [
        (TREE, 147),
        (FULL, 49),
        (cap.Committee(hidden=5, votes=(2, 2, 1, 1, 1)), 145),
        (cap.Committee(hidden=3, votes=(1.25, 1, 0.5)), 147),
        (cap.Committee(hidden=4, output_threshold=1), 148),
    ],
    ids=str,
)
def test_committee_steps_are_those_of_the_paper(model, size, adaptive, cyclic):
    assert_same_steps(model, *random_set(283, size), 0.0, adaptive, cyclic)


@pytest.mark.parametrize("adaptive", [True, False])
@pytest.mark.parametrize("model", [cap.Parity(hidden=2), cap.Parity(hidden=3)], ids=str)
def test_parity_steps_are_those_of_the_paper(model, adaptive):
    assert_same_steps(model, *random_set(283, 120), 1.0, adaptive, True)


@pytest.mark.parametrize("adaptive", [True, False])
@pytest.mark.parametrize("model, size", [(TREE, 192), (FULL, 64)], ids=str)
def test_ties_go_to_the_first_pattern_and_the_first_unit(model, size, adaptive):
    X, y = random_set(370, size)
    assert_same_steps(model, np.sign(X), y, 0.0, adaptive, False)


@pytest.mark.parametrize("learner", ["ala", "lla", "ala:start=gaussian"])
@pytest.mark.parametrize("model", [TREE, FULL, cap.Parity(hidden=2)], ids=str)
@pytest.mark.parametrize("scale", [1, 1000])
def test_the_embedding_builds_the_weights(model, learner, scale):
    X, y = random_set(150, 60)
    solution = cap.learn(model, scale * X, y, learner, seed=0)
    built = np.einsum("ml,lmn->ln", solution.embedding, unit_rows(model, scale * X, y))
    np.testing.assert_allclose(built, solution.weights, atol=1e-3 * np.abs(solution.weights).max())


@pytest.mark.parametrize("start, value", [("plus", 1), ("minus", -1), ("zero", 0)])
def test_a_start_sets_every_strength(start, value):
    embedding = cap.learn(TREE, *random_set(100, 60), cap.ALA(start=start, steps=1)).embedding
    assert np.count_nonzero(embedding != value) <= 1


@pytest.mark.parametrize("epsilon", [0.02, 0.1, 1])
def test_a_run_stops_at_the_first_window_that_stalls_and_sets_no_record(epsilon):
    X, y = random_set(90, 24)
    rows, x = unit_rows(TREE, X, y), np.zeros((3, 90))
    errors, window_start = [90], 0
    for taken, _ in enumerate(itertools.islice(plain_steps(TREE, X, y, x, False, True), 9000), 1):
        J = np.einsum("lm,lmn->ln", x, rows)
        errors.append(np.count_nonzero(np.median(np.einsum("ln,lmn->lm", J, rows), axis=0) <= 0))
        if taken % 90 == 0:
            if 3 * (x.sum() - window_start) / 90 / (J**2).sum() < epsilon and np.argmin(errors) <= taken - 90:
                break
            window_start = x.sum()
    solution = cap.learn(TREE, X, y, cap.LLA(epsilon=epsilon))
    assert (solution.steps, solution.errors) == (taken, min(errors))
    assert "changed by less than epsilon" in solution.reason


def test_a_run_that_keeps_improving_outlasts_equation_42():
    """At N=9,999 the default epsilon is as coarse as this one is here."""
    assert cap.learn(TREE, *random_set(900, 600), cap.ALA(epsilon=8e-4)).solved


def test_giving_up_returns_the_best_weights_so_far():
    X, y = random_set(200, 60)
    solutions = [cap.learn(TREE, X, y, cap.ALA(epsilon=0, steps=steps)) for steps in range(50, 3000, 50)]
    errors = [solution.errors for solution in solutions]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0]
    assert solutions[-1].steps == 2950
    assert solutions[-1].reason.startswith("the limit of 2,950 steps was reached; ")


@pytest.mark.parametrize("model, size", [(TREE, 600), (FULL, 200), (cap.Parity(hidden=3), 600)], ids=str)
def test_rows_on_demand_give_the_same_run_as_whole_matrices(model, size):
    X, y = random_set(1000, size)
    whole = cap.learn(model, np.sign(X), y, "lla")  # whole numbers, so that rounding cannot differ
    assert gram.capacity(model.machine.blocks, 1000, 1e-9) < 1000
    on_demand = cap.learn(model, np.sign(X), y, "lla:gigabytes=1e-9")
    assert on_demand.solved
    np.testing.assert_array_equal(on_demand.embedding, whole.embedding)


@pytest.mark.parametrize("learner", ["ala", "lla"])
@pytest.mark.parametrize("model", [TREE, cap.Parity(hidden=3)], ids=str)
def test_rounding_never_passes_a_zero_field_as_a_vote(model, learner):
    for seed in range(150):
        X, y = random_set(24, 30, seed)
        solution = cap.learn(model, np.sign(X) * 0.7, y, learner)
        assert solution.solved or "inputs of zero" not in solution.reason


def test_single_rows_on_demand_give_the_same_run_too():
    X, y = random_set(1000, 300)
    whole = cap.learn(TREE, np.sign(X), y, cap.LLA(steps=5000))
    on_demand = cap.learn(TREE, np.sign(X), y, cap.LLA(steps=5000, gigabytes=1e-9))
    assert np.count_nonzero(whole.embedding) > gram.capacity(3, 1000, 1e-9)
    np.testing.assert_array_equal(on_demand.embedding, whole.embedding)


def test_a_long_table_earns_no_more_steps_than_its_weights_can_use():
    assert cap.learn(TREE, *random_set(500, 6), cap.ALA(epsilon=0)).steps == 5000 * 6


def test_a_unit_without_input_is_outvoted():
    X, y = random_set(40, 60)
    X[::2, :20] = 0
    assert cap.learn(TREE, X, y, "ala").solved


# Each window below is at least four standard errors of the measurement on either side of the expected load.
@pytest.mark.slow
def test_ala_stops_near_two_on_the_tree():
    assert cap.measure(
        TREE, size=147, learner="ala", precision=0.02, seed=0, workers=1
    ).alpha == pytest.approx(2.05, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner, expected",
    [
        (cap.LLA(epsilon=5e-4, order="worst"), 5.7),
        (cap.ALA(epsilon=5e-4), 5.95),
        (cap.LLA(epsilon=5e-4), 7.1),
    ],
    ids=str,
)
def test_the_papers_small_fully_wired_example(learner, expected):
    result = cap.measure(FULL, size=14, learner=learner, precision=0.04, seed=0, workers=1)
    assert result.alpha == pytest.approx(expected, abs=0.12)
