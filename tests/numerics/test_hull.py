import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog, nnls

from capacitas.numerics import hull
from capacitas.numerics.hull import max_margin


def assert_proved(rows, found, tolerance=1e-9):
    """The direction bounds the margin from below, the coefficients from above: together they prove it."""
    rows = np.asarray(rows, dtype=float)
    assert found.coefficients.min() >= 0
    assert found.coefficients.sum() == pytest.approx(1)
    slack = tolerance * (found.coefficients @ np.linalg.norm(rows, axis=1))
    assert np.linalg.norm(found.coefficients @ rows) <= found.margin + slack
    if found.margin:
        assert np.linalg.norm(found.direction) == pytest.approx(1)
        assert (rows @ found.direction).min() > 0
        assert (rows @ found.direction).min() >= found.margin - slack


def gaussian(count, size, seed=0):
    return np.random.default_rng(seed).standard_normal((count, size))


def test_the_simplex_has_its_known_margin():
    found = max_margin(np.eye(9))
    assert found.margin == pytest.approx(1 / 3)
    np.testing.assert_allclose(found.direction, 1 / 3)
    np.testing.assert_allclose(found.coefficients, 1 / 9)


@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (1, 7), (20, 300), (3000, 4), (95, 50), (410, 205)])
def test_margin_agrees_with_scipy_nnls(shape):
    rows = gaussian(*shape) + 0.1
    distance = nnls(np.vstack([rows.T, np.ones(len(rows))]), np.eye(shape[1] + 1)[-1])[1]
    found = max_margin(rows)
    assert found.margin == pytest.approx(distance / np.sqrt(1 - distance**2), abs=1e-9)
    assert_proved(rows, found)


def test_verdicts_at_capacity_agree_with_linear_programming():
    verdicts = []
    for seed in range(40):
        rows = gaussian(60, 30, seed)
        in_hull = linprog(np.zeros(60), A_eq=np.vstack([rows.T, np.ones(60)]), b_eq=np.eye(31)[-1]).success
        found = max_margin(rows)
        assert_proved(rows, found)
        assert (found.margin == 0) == in_hull
        verdicts.append(in_hull)
    assert 0 < sum(verdicts) < 40


@pytest.mark.parametrize("margin", [1e-3, 1e-6, 1e-9, 1e-11])
def test_a_planted_tiny_margin_is_found(margin):
    rows = gaussian(300, 30)
    rows[:, 0] = margin  # the other columns surround the origin, so this is the maximum margin
    rows = rows @ np.linalg.qr(gaussian(30, 30, 1))[0]
    found = max_margin(rows)
    assert found.margin == pytest.approx(margin, rel=1e-3)
    assert_proved(rows, found)


@pytest.mark.parametrize("count", [12, 20, 60])
@pytest.mark.parametrize("seed", range(5))
def test_duplicates_and_an_embedding_in_more_dimensions_change_nothing(count, seed):
    rows = gaussian(count, 10, seed)
    embedded = np.tile(rows, (3, 1)) @ np.linalg.qr(gaussian(80, 10, 9))[0].T
    found = max_margin(embedded)
    assert found.margin == pytest.approx(max_margin(rows).margin, abs=1e-10)
    assert_proved(embedded, found)


@pytest.mark.parametrize("scale", [1e-250, 1e-120, 1e-30, 1e30, 1e120, 1e250])
def test_the_margin_scales_with_the_rows(scale):
    rows = gaussian(30, 20)
    assert max_margin(rows * scale).margin / scale == pytest.approx(max_margin(rows).margin)


@pytest.mark.parametrize("axis, decades", [(0, 20), (1, 4)])
def test_badly_scaled_rows_and_columns_keep_the_verdict(axis, decades):
    for seed in range(20):
        rows = gaussian(60, 30, seed)
        scales = np.logspace(-decades, decades, rows.shape[axis])
        scaled = rows * np.expand_dims(scales, 1 - axis)
        found = max_margin(scaled)
        assert (found.margin > 0) == (max_margin(rows).margin > 0)
        assert_proved(scaled, found, 1e-6)


@pytest.mark.parametrize("margin", [1e-6, 1e-9])
def test_a_tiny_margin_is_not_lost_among_rows_of_very_different_lengths(margin):
    for seed in range(10):
        rows = gaussian(200, 20, seed)
        rows[:, 0] = margin
        rows = rows @ np.linalg.qr(gaussian(20, 20))[0] * np.logspace(-10, 10, 200)[:, None]
        found = max_margin(rows)
        assert found.margin > 0
        assert (rows @ found.direction).min() > 0


@given(arrays(np.int8, st.tuples(st.integers(1, 30), st.integers(1, 8)), elements=st.integers(-2, 2)))
def test_degenerate_whole_numbers_are_proved(rows):
    assert_proved(rows, max_margin(rows))


def test_degenerate_signs_at_capacity_are_proved():
    rng = np.random.default_rng(0)
    for size in [*range(2, 12)] * 30:
        rows = rng.choice([-1, 1], (2 * size, size))
        found = max_margin(rows)
        assert_proved(rows, found)
        assert found.margin == 0 or found.margin > 1e-6


def test_a_zero_row_is_its_own_certificate_and_the_others_are_still_separated():
    rows = gaussian(10, 10)
    rows[4] = 0
    found = max_margin(rows)
    assert found.margin == 0
    assert found.coefficients[4] == 1
    assert np.count_nonzero(rows @ found.direction > 0) == 9


def test_a_large_problem_returns_to_python_often_enough_for_ctrl_c(monkeypatch):
    calls, descend = [], hull.descend
    monkeypatch.setattr(hull, "descend", lambda *state: calls.append(1) or descend(*state))
    rows = gaussian(1200, 700)
    assert_proved(rows, max_margin(rows))
    assert len(calls) > 5
