"""The projection on a cone against SciPy, and the coordinates that it works in."""

import numpy as np
import pytest
from scipy.optimize import linprog, nnls

from capacitas.manifolds.classes import manifolds_of
from capacitas.manifolds.cone import DRAWS_A_TRIAL, Cone
from capacitas.manifolds.dichotomies import Dichotomies
from capacitas.numerics.cone import project
from capacitas.numerics.span import span_of


def cases():
    rng = np.random.default_rng(0)
    normal = rng.standard_normal
    yield pytest.param(normal((30, 80)), id="wide")
    yield pytest.param(normal((700, 12)), id="saturated")
    yield pytest.param(normal((600, 330)), id="more active points than the first room")
    yield pytest.param(np.repeat(normal((20, 25)), 3, axis=0), id="repeats")
    yield pytest.param(normal((60, 5)) @ normal((5, 40)), id="low rank")
    yield pytest.param(rng.integers(0, 2, (80, 6)).astype(float), id="corners and zeros")
    yield pytest.param(normal((60, 40)) * np.geomspace(1e-3, 1e3, 60)[:, None], id="uneven lengths")
    yield pytest.param(normal((60, 40)) * np.append(1, np.full(39, 1e-6)), id="faint directions")


@pytest.mark.parametrize("with_gram", [True, False])
@pytest.mark.parametrize("points", list(cases()))
def test_the_projection_is_that_of_nnls(points, with_gram):
    rng = np.random.default_rng(1)
    vectors, signs = rng.standard_normal((3, points.shape[1])), rng.choice([-1.0, 1.0], (3, len(points)))
    signs[0] = np.where(points[:, 0] > 0, 1, -1)
    weights, gains = project(points, points @ points.T if with_gram else None, vectors, signs)
    assert (weights * signs >= 0).all()
    np.testing.assert_allclose(gains, signs * ((vectors - weights @ points) @ points.T), atol=1e-6)
    for vector, sign, found in zip(vectors, signs, weights, strict=True):
        expected = (nnls(points.T * sign, vector, maxiter=10**5)[0] * sign) @ points
        np.testing.assert_allclose(found @ points, expected, atol=1e-7)


@pytest.mark.parametrize(("count", "size", "rank"), [(40, 90, 39), (40, 9, 9), (1100, 30, 30), (1100, 30, 4)])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_span_keeps_the_products(count, size, rank, unit):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((count, rank)) @ rng.standard_normal((rank, size))
    centred = rows - rows.mean(axis=0)
    square = np.square(centred).sum() / count
    span = span_of(rows * unit, rows.mean(axis=0) * unit, constant=3)
    assert span.points.shape == (count, rank + 1)
    assert span.length / unit == pytest.approx(square**0.5)
    np.testing.assert_allclose(span.points @ span.points.T, centred @ centred.T / square + 9, atol=1e-9)
    if span.gram is not None:
        np.testing.assert_allclose(span.gram, span.points @ span.points.T, atol=1e-9)


def test_each_verdict_on_separability_is_that_of_a_linear_program():
    rng = np.random.default_rng(0)
    X, y = (rng.random((24, 12)) < 0.15).astype(float), np.arange(24) // 4  # with ties and repeated rows
    X[:, 0] += y > 1
    ensemble = Dichotomies.of("all", 6)
    cone = Cone.of(manifolds_of(X, y), ensemble, True, 0)
    found = np.concatenate([cone.draws(number, rng)[:, 1] for number in range(4)])
    rows = np.column_stack([X, np.ones(24)])
    expected = [
        linprog(np.zeros(13), -rows * labels[y, None], -np.ones(24), bounds=(None, None)).status == 0
        for labels in ensemble.in_turn(0, 4 * DRAWS_A_TRIAL, 0, rng)
    ]
    assert 0 < sum(expected) < len(expected)
    assert found.tolist() == expected
