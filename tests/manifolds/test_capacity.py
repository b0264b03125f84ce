"""`manifold_capacity`: its methods against each other, its intervals, and what it withholds."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import ortho_group
from sklearn.datasets import load_breast_cancer

import capacitas as cap
from capacitas.manifolds.classes import manifolds_of
from capacitas.manifolds.cone import Cone
from capacitas.manifolds.dichotomies import Dichotomies


def clouds(kind, classes=30, points=8, size=300, seed=0):
    rng = np.random.default_rng(seed)
    centres, offsets = rng.standard_normal((classes, 1, size)), rng.standard_normal((classes, points, size))
    if kind == "correlated centres":
        centres = 0.4 * centres + 1.5 * rng.standard_normal((classes, 1, 2)) @ rng.standard_normal((2, size))
    if kind == "shared axes":
        offsets = offsets[:, :, :4] @ rng.standard_normal((4, size))
    return centres + 0.8 * offsets


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["independent", "correlated centres", "shared axes", "digits"])
def test_the_cone_and_simulation_agree(capacity, first, kind):
    data = first(10) if kind == "digits" else clouds(kind)
    cone, simulated = capacity(data), capacity(data, method="simulation", precision="1.5%")
    assert simulated.alpha == pytest.approx(cone.alpha, rel=0.04)


@pytest.mark.slow
def test_the_methods_agree_on_two_classes(capacity):
    """At N* = 4.8 the 50% point truly lies almost 4% below the mean, so the intervals must be allowed for."""
    cone, simulated = (capacity(clouds("independent", 2, 20), method=name) for name in ("cone", "simulation"))
    assert cone.low < simulated.high
    assert simulated.low < 1.04 * cone.high


def test_two_points_need_one_and_a_half_dimensions(capacity):
    """The cone's intercept is a constant of 10, which leaves a wedge just short of a half-plane."""
    for method, dimension in (("cone", 0.5 + 2 / np.pi * np.arctan(10)), ("simulation", 1.5)):
        found = capacity([[0.0], [1.0]], [0, 1], method=method, max_trials=400)
        assert found.alpha == pytest.approx(2 / dimension, abs=found.high - found.low)


@pytest.mark.parametrize("copies", [1, 12], ids=["by products", "by axes"])
def test_the_result_ignores_translation_rotation_scale_and_dtype(capacity, first, copies):
    rng = np.random.default_rng(0)
    X, y = np.tile(np.vstack(first(10)), (copies, 1)), np.tile(np.arange(100) // 10, copies)
    X = X + 0.1 * rng.standard_normal(X.shape)
    variants = X + 1e3 * rng.random(64), X @ ortho_group.rvs(64, random_state=0), X / 1e3, X * 1e150
    found = [capacity(rows, y, max_trials=64).alpha for rows in (X, *variants, X.astype(np.float32))]
    assert found == [found[0]] * 6
    assert found[0] > 0


@pytest.mark.parametrize("kind", ["one large feature", "one far point", "raw measurements"])
def test_faint_directions_count(capacity, kind):
    X, y = np.random.default_rng(0).standard_normal((60, 100)), np.arange(60) % 6
    if kind == "raw measurements":
        X, y = load_breast_cancer(return_X_y=True)
    else:
        X[np.s_[:, 0] if kind == "one large feature" else 0] *= 1e6
    cone, simulated = (capacity(X, y, method=name, precision="3%") for name in ("cone", "simulation"))
    assert (cone.separable, cone.rank) == (1, min(len(X) - 1, X.shape[1]))
    assert cone.alpha == pytest.approx(simulated.alpha, rel=0.08)  # four standard errors


def test_rounding_is_no_dimension(capacity):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 4)) @ rng.standard_normal((4, 100))
    for rows in (X, (X + 1000).astype(np.float32), X.round(4)):
        found = capacity(rows, np.arange(60) // 10)
        assert (found.alpha, found.rank, found.separable) == (None, 4, 0)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["cone", "mean-field", "simulation"])
def test_intervals_cover(capacity, method):
    """At a true 95%, fewer than 180 of 200 has a chance of 0.1%."""
    segments = [np.eye(24)[i] + np.outer([0.5, -0.5], np.eye(24)[i + 12]) for i in range(12)]
    data, truth = segments, 1 / (0.5 + 2 / np.pi * np.arctan(0.5))
    if method == "simulation":  # by Cover's count, half the dichotomies of 24 points take 12 dimensions
        data, truth = np.eye(24)[:, None], 2
    options = {"method": method, "intercept": False, "precision": "5%"}
    found = [capacity(data, seed=seed, **options) for seed in range(200)]
    assert sum(one.low <= truth <= one.high for one in found) >= 180
    assert all(one.high - one.alpha <= 0.05 * one.alpha for one in found)


@pytest.mark.slow
@pytest.mark.parametrize("share", [{"points_per_class": 6}, {"class_count": 8}], ids=["points", "classes"])
def test_subsamples_show_the_spread_of_fresh_samples(capacity, share):
    def sample(rng, classes, points):
        if "class_count" in share:  # classes differ in size
            sizes = rng.uniform(0.1, 1.5, (classes, 1, 1))
            return rng.standard_normal((classes, 1, 60)) + sizes * rng.standard_normal((classes, points, 60))
        return 3 * np.eye(60)[:classes, None] + rng.standard_normal((classes, points, 60)) / np.arange(1, 61)

    rng, whole = np.random.default_rng(0), (16, 6) if "class_count" in share else (8, 12)
    fresh = np.std([capacity(sample(rng, 8, 6), precision="2%").alpha for _ in range(50)])
    found = [capacity(sample(rng, *whole), subsamples=20, precision="2%", **share) for _ in range(5)]
    spread = np.mean([(one.sampling_high - one.sampling_low) / 2 / 2.09 for one in found])
    # The two standard deviations are known to about 10% each.
    assert spread == pytest.approx(fresh, rel=0.45)
    assert all(one.sampling_low < one.low < one.alpha < one.high < one.sampling_high for one in found)


@pytest.mark.parametrize("dichotomies", ["all", "balanced", "one-versus-rest"])
def test_the_shuffled_value_is_that_of_shuffled_labels(capacity, first, dichotomies):
    X, y, rng = np.vstack(first(5)), np.arange(50) // 5, np.random.default_rng(0)
    options = {"dichotomies": dichotomies, "precision": "2%"}
    measured = [capacity(X, rng.permutation(y), seed=seed, **options).alpha for seed in range(12)]
    assert capacity(X, y, dichotomies=dichotomies).shuffled == pytest.approx(np.mean(measured), rel=0.05)


def test_a_tuned_population_differs_from_an_untuned_one(capacity):
    tuned = clouds("independent", 10)
    untuned = np.random.default_rng(0).standard_normal(tuned.shape)
    found = capacity({"tuned": tuned, "untuned": untuned}, precision="3%")
    assert found["untuned"].alpha == pytest.approx(found["untuned"].shuffled, rel=0.06)
    assert found["tuned"].low > 1.5 * found["untuned"].high


@pytest.mark.parametrize("method", ["cone", "mean-field", "simulation"])
def test_data_that_is_not_separable_has_no_capacity(capacity, digits, method):
    found = capacity(*digits, method=method)
    assert (found.alpha, found.low, found.high, found.stopped) == (None, None, None, "not separable")
    assert found.separable < 0.2
    assert "points_per_class" in str(found)
    assert found.frame()["alpha"].isna().all()
    assert capacity(*digits, method=method, points_per_class=10, precision="10%").alpha


def test_partly_separable_data_is_flagged(capacity):
    found = capacity(clouds("independent", 10, 4, 18), precision="3%")
    assert 0.5 < found.separable < 1
    assert "Not every dichotomy" in str(found)
    assert found.curve["separable"].max() <= found.separable


@pytest.mark.parametrize(("kind", "cause"), [("correlated centres", "correlated"), ("shared axes", "axes")])
@pytest.mark.parametrize("margin", [0, 0.5])
def test_mean_field_is_withheld_where_it_fails(capacity, kind, cause, margin):
    found = capacity(clouds(kind), method="mean-field", margin=margin, precision="3%")
    assert (found.alpha, found.dimension, found.stopped) == (None, None, "assumptions")
    assert cause in found.message
    assert len(found.by_class()["radius"]) == 30


def test_large_data_is_checked_on_a_projection_that_keeps_the_dimension(capacity):
    """The 16 draws and the directions leave about 3% of noise, so 12% is four standard errors."""
    data = clouds("independent", 32, 32, 1024)
    data = data.mean(axis=1, keepdims=True) + 0.5 * data
    found = capacity(data, method="mean-field", precision="3%")
    assert (found.stopped, found.separable, found.rank) == ("precision", 1, None)
    assert "random projection" in str(found)
    assert np.mean(found.needs) == pytest.approx(capacity(data, precision="2%").dimension, rel=0.12)
    assert found.curve["separable"].iloc[-1] == 1


@pytest.mark.parametrize(
    ("fault", "stopped"), [("correlated centres", "assumptions"), ("shared point", "not separable")]
)
def test_a_projection_lets_no_fault_through(capacity, fault, stopped):
    data = clouds(fault, 16, 64, 1024)
    data = data.mean(axis=1, keepdims=True) + 0.2 * data
    if fault == "shared point":
        data[:3, 0] = data[0, 0]
    found = capacity(data, method="mean-field", precision="5%")
    assert (found.alpha, found.stopped) == (None, stopped)
    assert found.rank


def test_a_projection_that_rounding_fills_is_not_used():
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((60, 15)) @ rng.standard_normal((15, 100))).astype(np.float32)
    given = manifolds_of(X, np.arange(60) // 10), Dichotomies.of("all", 6), True, 0
    assert Cone.of_shadow(*given, 10) is not None
    assert Cone.of_shadow(*given, 20) is None


def test_a_tiny_exact_capacity_keeps_its_digits(capacity):
    found = capacity(np.eye(4), range(4), method="mean-field", margin=1000)
    assert found.estimate() == "1e-06 ± 0"


def test_mean_field_holds_for_independent_classes(capacity):
    data = clouds("independent")
    assert capacity(data, method="mean-field").alpha == pytest.approx(capacity(data).alpha, rel=0.06)


@pytest.mark.parametrize("method", ["cone", "mean-field", "simulation"])
@pytest.mark.parametrize("sizes", [(9, 9), (1, 4, 9), (1, 1, 1, 1, 1)], ids=str)
def test_few_uneven_and_single_point_classes(capacity, method, sizes):
    data = [cloud[:size] for cloud, size in zip(clouds("independent", 5, 9), sizes, strict=False)]
    found = capacity(data, method=method, precision="5%")
    assert 2 / max(sizes) * 0.8 < found.alpha < 2.1
    assert found.by_class()["points"].tolist() == list(sizes)
    assert ("points_per_class=1" in str(found)) == (len(set(sizes)) > 1)


def test_a_committee_reads_what_a_plane_cannot(capacity):
    rng = np.random.default_rng(0)
    corners = np.array([[[1, 1], [-1, -1]], [[1, -1], [-1, 1]]]).repeat(3, axis=1)
    xor, machine = corners + 0.05 * rng.standard_normal(corners.shape), cap.Committee(3, wiring="full")
    options = {"method": "simulation", "precision": "25%", "max_trials": 60}
    assert capacity(xor, **options).alpha is None
    found = capacity(xor, readout=machine, **options)
    assert (found.separable, found.shuffled) == (0, None)
    assert 1 < found.dimension < 2  # along one direction the classes lie A B B A, and the intercept counts
    assert "committee" in str(found)


@pytest.mark.slow
def test_readouts_on_the_digits(capacity, first):
    plane, options = capacity(first(10)), {"method": "simulation"}
    perceptron = capacity(first(10), readout="perceptron", precision="2%", **options)
    assert perceptron.alpha == pytest.approx(plane.alpha, rel=0.045)
    committee = capacity(first(10), readout=cap.Committee(3, wiring="full"), precision="10%", **options)
    assert committee.low > 2 * plane.high


def test_several_data_sets_are_made_equal(capacity, digits):
    X, y = digits
    few = np.flatnonzero(y >= 4)[:60]
    found = capacity({"all": X, "few": X[few]}, {"all": y, "few": y[few]}, precision="5%")
    assert found["all"].by_class().equals(found[1].by_class())
    assert found[0].by_class().values.tolist() == [[d, np.bincount(y[few])[4:].min()] for d in range(4, 10)]
    assert found.frame()["name"].tolist() == ["all", "few"]


def test_layers_get_the_same_points(capacity, digits):
    X, y = digits
    options = {"method": "mean-field", "points_per_class": 2, "class_count": 5, "precision": 1e-9}
    one, other = (part.by_class() for part in capacity({1: X, 2: 3 * X}, y, max_trials=4000, **options))
    assert one["label"].equals(other["label"])
    np.testing.assert_allclose(one["radius"], other["radius"], rtol=0.03)


@pytest.mark.parametrize("method", ["cone", "mean-field", "simulation"])
def test_threads_do_not_change_a_result(capacity, first, method):
    options = {"method": method, "precision": "5%"}
    with ThreadPoolExecutor(3) as executor:
        assert capacity(first(5), executor=executor, **options) == capacity(first(5), **options)


@pytest.mark.slow
def test_processes_do_not_change_a_result(capacity, digits):
    machine = {"method": "simulation", "readout": "perceptron"}
    for options in ({}, {"method": "mean-field"}, machine):
        options |= {"points_per_class": 20, "precision": "10%"}
        assert capacity(*digits, workers=2, **options) == capacity(*digits, **options)


def test_a_store_serves_only_the_same_data(capacity, digits, tmp_path, monkeypatch):
    (X, y), options = digits, {"points_per_class": 5, "precision": "5%", "seed": None}
    stored = capacity(X, y, results=tmp_path / "s.sqlite", **options)
    assert stored == capacity(X, y, **options | {"seed": stored.seed})
    other = capacity(X**2, y, results=tmp_path / "s.sqlite", **options)
    assert other == capacity(X**2, y, **options | {"seed": stored.seed}) != stored
    monkeypatch.setattr(Cone, "draws", lambda *_: pytest.fail("a stored draw ran again"))
    assert capacity(X, y, results=tmp_path / "s.sqlite", **options) == stored
    assert len(cap.read_results(tmp_path / "s.sqlite")) == 0


def test_a_budget_that_runs_out_says_so(capacity, first):
    found = capacity(first(10), max_trials=50)
    assert (found.trials, found.stopped) == (50, "max_trials")
    assert "Raise max_trials" in str(found)
