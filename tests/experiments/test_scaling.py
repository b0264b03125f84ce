from dataclasses import replace

import numpy as np
import pytest

import capacitas as cap


@pytest.fixture(scope="module")
def measured():
    template = cap.measure(cap.Perceptron(), 5, learner="ala", max_trials=1, workers=1, progress=False)

    def measurement(size, alpha, half_width=0.01, epsilon=1e-4):
        task = dict(template.task, learner=cap.ALA(epsilon=epsilon).describe())
        return replace(
            template, size=size, alpha=alpha, low=alpha - half_width, high=alpha + half_width, task=task
        )

    return measurement


@pytest.mark.parametrize(("slope", "power"), [(3, 0.5), (-10, 2 / 3), (-30, 1)])
def test_the_interval_of_the_limit_covers_it(measured, slope, power):
    rng, sizes = np.random.default_rng(0), [100, 200, 400, 800]
    hits = 0
    for _ in range(200):
        points = [measured(size, 2 + slope / size**power + rng.normal(0, 0.01 / 1.96)) for size in sizes]
        try:
            limit = cap.extrapolate(points)
        except cap.CapacitasError:
            continue
        hits += limit.low <= 2 <= limit.high
    assert hits >= 180  # a false alarm has a probability under 1e-3
    assert "covers each exponent" in str(limit) and "Theory: 2 (exact)" in str(limit)


def test_epsilon_is_extended_to_zero_along_its_root(measured):
    points = [measured(43, 6.6 - 20 * epsilon**0.5, epsilon=epsilon) for epsilon in (1e-5, 1e-4, 1e-3)]
    limit = cap.extrapolate(points, against="epsilon", exponent=0.5)
    assert (limit.alpha, limit.slope) == pytest.approx((6.6, -20))


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(100, 2.1), (400, 2.0)], "3 or more"),
        ([(100, 2.1), (110, 2.1), (120, 2.1)], "factor of two"),
        ([(100, 2.0), (200, 2.3), (400, 2.0)], "do not lie on a line"),
        ([(100, 2.0, 1), (150, 2.0, 1), (200, 2.0, 1)], "undetermined"),
        ([(100, 2.0), (200, 2.0), (400, 2.0, 0.01, 1e-3)], "differ in more than size"),
    ],
)
def test_sizes_that_cannot_support_a_limit_are_refused(measured, points, message):
    with pytest.raises(cap.CapacitasError, match=message):
        cap.extrapolate([measured(*point) for point in points])


@pytest.mark.slow
def test_the_perceptron_with_a_margin_reaches_gardners_value():
    table = {"model": "perceptron", "margin": 0.5, "size": [50, 100, 200, 400], "precision": 0.003}
    limit = cap.extrapolate(cap.run({"seed": 1, "experiment": [table]}, progress=False))
    assert limit.alpha == pytest.approx(0.9612050528, rel=0.02)
    assert limit.low < 0.9612050528 < limit.high


@pytest.mark.slow
def test_the_hebb_rule_extrapolates_to_its_known_capacity():
    table = {"model": "hopfield", "size": [500, 1000, 2000], "precision": 0.0006}
    limit = cap.extrapolate(cap.run({"seed": 1, "experiment": [table]}, progress=False))
    assert 0.135 <= limit.alpha <= 0.147
