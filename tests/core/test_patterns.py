import numpy as np
import pytest

from capacitas import CapacitasError, Patterns
from capacitas.core.patterns import Dataset, random_signs
from capacitas.numerics.resolution import resolved

COUNT = 40_000
# A product of two inputs has a variance of at most 3, so a comparison's false-alarm rate is below 1e-7.
TOLERANCE = 5.5 * (3 / COUNT) ** 0.5


@pytest.mark.parametrize("kind", ["gaussian", "binary"])
@pytest.mark.parametrize("bias", [0, -0.6, 0.3])
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_inputs_have_the_stated_moments(kind, bias, correlation):
    ensemble = Patterns(kind=kind, bias=bias, correlation=correlation)
    inputs = ensemble.inputs(np.random.default_rng(0), COUNT, 12, fields=3).astype(float)
    within_fields = np.kron(np.eye(3), correlation + (1 - correlation) * np.eye(4))
    np.testing.assert_allclose(inputs.mean(axis=0), bias, atol=TOLERANCE)
    np.testing.assert_allclose(
        inputs.T @ inputs / COUNT, bias**2 + (1 - bias**2) * within_fields, atol=TOLERANCE
    )
    np.testing.assert_allclose((inputs[1:] * inputs[:-1]).mean(axis=0), bias**2, atol=TOLERANCE)
    assert (np.abs(inputs) == 1).all() == (kind == "binary")


@pytest.mark.parametrize("mean", [0, 0.8, -0.25])
def test_labels_have_the_stated_mean(mean):
    labels = Patterns(label_bias=mean).labels(np.random.default_rng(0), np.empty((COUNT, 0)))
    assert set(labels.tolist()) == {-1, 1}
    assert labels.mean() == pytest.approx(mean, abs=5.5 / COUNT**0.5)


def test_signs_fill_any_shape_and_follow_the_seed():
    first, again, other = (random_signs(np.random.default_rng(seed), (7, 11)) for seed in (0, 0, 1))
    assert first.shape == (7, 11)
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    "options",
    [{"kind": "uniform"}, {"bias": 1}, {"label_bias": -1}, {"correlation": -0.1}, {"bias": float("nan")}],
)
def test_impossible_ensembles_are_refused_by_name(options):
    with pytest.raises(CapacitasError, match=next(iter(options))):
        Patterns(**options)


def test_a_dataset_is_known_by_its_numbers_alone():
    rows = np.arange(12).reshape(4, 3)
    assert Dataset(rows).digest == Dataset(np.asfortranarray(rows, dtype=np.float32)).digest
    assert Dataset(rows).digest != Dataset(rows[::-1]).digest


def test_a_dataset_draws_without_repeats():
    drawn = Dataset(np.arange(50)[:, None]).draw(np.random.default_rng(0), 50)
    assert sorted(drawn) == list(range(50))


def test_rank_ignores_units_but_sees_duplicated_and_empty_columns():
    rows = np.random.default_rng(0).standard_normal((40, 5)) * np.logspace(-20, 20, 5)
    assert resolved(np.hstack([rows, 3 * rows[:, :2], np.zeros((40, 1))]))[1] == 5
