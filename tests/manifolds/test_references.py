"""Closed forms and independent computations. Four standard errors raise a false alarm once in 15,000."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import capacitas as cap
from capacitas.manifolds.classes import manifolds_of
from capacitas.manifolds.cone import Cone, is_separable
from capacitas.manifolds.dichotomies import Dichotomies
from capacitas.manifolds.mean_field import Anchors
from capacitas.manifolds.simulation import Projecting

REFERENCES = json.loads((Path(__file__).parents[1] / "data" / "manifolds.json").read_text(encoding="utf-8"))
EVERY = np.array(list(itertools.product((-1, 1), repeat=10)))
ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SEGMENT = np.linspace(-1, 1, 50)[:, None]
CROSS = np.vstack([np.eye(5), -np.eye(5)])


def agrees(key, value, error=0.0):
    assert error < 0.05 * value
    assert value == pytest.approx(REFERENCES[key]["value"], abs=REFERENCES[key]["tolerance"] + 4 * error)


def mean_agrees(key, samples):
    agrees(key, np.mean(samples), np.std(samples, ddof=1) / len(samples) ** 0.5)


def twice(offsets):
    """A manifold whose centre has length 1 and is orthogonal to it, and its mirror image."""
    rows = np.column_stack([offsets, np.ones(len(offsets))])
    return [rows, -rows]


@pytest.mark.parametrize(
    ("key", "clouds", "margin"),
    [
        ("mf_point", twice([[0]]), 0),
        ("mf_point_margin", twice([[0]]), 0.5),
        ("mf_segment", twice(SEGMENT / 2), 0),
        ("mf_segment_margin", twice(SEGMENT), 0.5),
        ("mf_disc", twice(CIRCLE / 2), 0),
        ("mf_ellipse", twice(CIRCLE * [2, 0.5]), 0),
        ("mf_orthonormal", [np.eye(20), -np.eye(20)], 0),
    ],
)
def test_mean_field_of_plain_shapes(capacity, key, clouds, margin):
    found = capacity(clouds, method="mean-field", margin=margin, intercept=False, check=False)
    agrees(key, found.alpha, (found.high - found.low) / 3.92)


@pytest.mark.parametrize("name", ["segment", "cross_polytope", "digits"])
def test_anchor_geometry(capacity, first, name):
    clouds = {"segment": twice(SEGMENT), "cross_polytope": twice(CROSS), "digits": first(10)}[name]
    options = {"method": "mean-field", "check": False, "precision": 1e-9, "max_trials": 500}
    found = [capacity(clouds, seed=seed, **options) for seed in range(20)]
    mean_agrees(f"mf_{name}_radius", [one.radius for one in found])
    mean_agrees(f"mf_{name}_dimension", [one.anchor_dimension for one in found])
    if name == "digits":
        mean_agrees("mf_digits", [one.alpha for one in found])


def test_mean_field_without_the_products_of_all_points():
    angles = np.linspace(0, 2 * np.pi, 1100, endpoint=False)
    anchors = Anchors.of(manifolds_of(twice(np.c_[np.cos(angles), np.sin(angles)] / 2), None), True, 0.0)
    assert anchors.shapes[0][1] is None
    rng = np.random.default_rng(0)
    costs = np.concatenate([anchors.draws(number, rng)[:, 0] for number in range(8)])
    agrees("mf_disc", 1 / costs.mean(), costs.std() / len(costs) ** 0.5 / costs.mean() ** 2)


@pytest.mark.parametrize(
    ("key", "balls"),
    [
        ("mf_point", (0, 1)),
        ("mf_point_margin", (7, 0, 0.5)),
        ("mf_segment", (1, 0.5)),
        ("mf_segment_margin", (1, 1, 0.5)),
        ("mf_disc", (2, 0.5)),
        ("mf_ball_10", (10, 0.5)),
    ],
)
def test_the_capacity_for_balls(key, balls):
    agrees(key, cap.predict(cap.Balls(*balls)).alpha)


def test_the_anchors_of_balls():
    agrees("mf_ball_5_radius", cap.predict(cap.Balls(5, 2)).anchor_radius)
    agrees("mf_segment_radius", cap.predict(cap.Balls(1, 1)).anchor_radius)


def dimension_agrees(key, found):
    agrees(key, found.dimension, np.std(found.needs) / found.trials**0.5)


@pytest.mark.parametrize(
    ("key", "count", "centred", "options"),
    [
        ("cone_points_raw", 1, False, {"intercept": False, "dichotomies": EVERY}),
        ("cone_points_centred", 1, True, {"intercept": False}),
        ("cone_points_bias", 1, False, {}),
        ("cone_digits_raw", 10, False, {"intercept": False, "dichotomies": EVERY}),
        ("cone_digits_centred", 10, True, {"intercept": False}),
        ("cone_digits_bias", 10, False, {}),
        ("cone_digits_balanced", 10, False, {"dichotomies": "balanced"}),
        ("cone_digits_one_versus_rest", 10, False, {"dichotomies": "one-versus-rest"}),
    ],
)
def test_the_cone_of_the_digits(capacity, first, key, count, centred, options):
    clouds = np.array(first(count))
    dimension_agrees(key, capacity(clouds - centred * clouds.mean(axis=(0, 1)), **options))


def test_the_cone_of_orthogonal_segments(capacity):
    clouds = [np.eye(12)[i] + np.outer([0.5, -0.5], np.eye(12)[i + 6]) for i in range(6)]
    dimension_agrees("cone_orthogonal_segments", capacity(clouds, intercept=False))


def test_the_cone_saturates_at_the_rank():
    manifolds = manifolds_of(np.vander(np.linspace(-1, 1, 10), 4), np.arange(10))
    cone, rng = Cone.of(manifolds, Dichotomies.of(EVERY, 10), False, 0), np.random.default_rng(0)
    mean_agrees("cone_points_saturated", np.concatenate([cone.draws(n, rng)[:, 0] for n in range(300)]))


@pytest.mark.slow
def test_the_cone_of_a_layer(capacity):
    rng, scales = np.random.RandomState(0), np.arange(1, 201) ** -0.5
    mixing, scales = rng.randn(200, 2000), scales / np.linalg.norm(scales)
    clouds = [np.maximum((rng.randn(200) + 0.6 * rng.randn(50, 200)) * scales @ mixing, 0) for _ in range(50)]
    dimension_agrees("cone_layer", capacity(clouds))


@pytest.mark.parametrize(
    ("key", "count", "intercept", "dichotomies", "dimension"),
    [("sim_points_probability", 1, False, EVERY, 4), ("sim_digits_probability", 10, True, "all", 18)],
)
def test_separability_after_projection(first, key, count, intercept, dichotomies, dimension):
    cone = Cone.of(manifolds_of(first(count), None), Dichotomies.of(dichotomies, 10), intercept, 0)
    trials, rng = Projecting(cone.points, cone.codes, cone.dichotomies, intercept), np.random.default_rng(0)
    mean_agrees(key, [1 - trials.failures(dimension, rng) for _ in range(400)])


def test_the_curve_of_the_cone(capacity, first):
    found = capacity(first(10))
    curve = found.curve.set_index("dimension")["separable"]
    agrees("sim_digits_probability", curve[18], 0.5 / found.trials**0.5)
    # The mean of the smallest sufficient dimension is the area above the curve.
    agrees("sim_digits_critical_dimension", 1 + (1 - curve).sum(), np.std(found.needs) / found.trials**0.5)


def test_few_dichotomies_are_counted_exactly(capacity, digits):
    corners = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
    assert capacity(corners, np.arange(8)).separable * 127 == pytest.approx(
        REFERENCES["shatter_cube"]["value"]
    )
    found = capacity(*digits, dichotomies="balanced")
    assert found.trials >= 126
    assert found.separable == REFERENCES["shatter_digits_all"]["value"]


def test_a_tie_that_rounding_breaks_is_no_separation():
    assert not is_separable(np.array([[1, 1e-13], [-1, 1e-13]]))
    assert is_separable(np.array([[1, 1e-6], [-1, 1e-6]]))
