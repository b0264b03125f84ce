"""`Balls`: theory in its limits, and measurement against theory."""

import numpy as np
import pytest

import capacitas as cap
from capacitas.manifolds.task import wrong_balls
from capacitas.numerics.hull import max_margin


def test_limits_of_the_theory():
    assert cap.predict(cap.Balls(5, 1000)).alpha == pytest.approx(1 / 5.5, rel=1e-3)  # whole subspaces
    # Small balls in many dimensions are points with the margin R√D.
    points = cap.predict(cap.Perceptron(margin=1.25)).alpha
    assert cap.predict(cap.Balls(10**6, 1e-3, margin=0.25)).alpha == pytest.approx(points, rel=1e-5)


@pytest.mark.parametrize("margin", [0, 0.2])
def test_cutting_planes_decide_segments_as_their_ends_do(margin):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(40):
        centres, axes = rng.standard_normal((18, 20)), rng.standard_normal((18, 1, 20))
        verdicts.append(max_margin(np.vstack([centres + axes[:, 0], centres - axes[:, 0]])).margin > margin)
        assert (wrong_balls(centres, axes, margin)[0] == 0) == verdicts[-1]
    assert 0 < sum(verdicts) < 40


@pytest.mark.slow
@pytest.mark.parametrize("balls", [cap.Balls(10, 0.5), cap.Balls(3, 1, margin=0.5)], ids=str)
def test_measurement_agrees_with_theory(balls):
    """Four standard errors, and one ball for the finite size."""
    found = cap.compare(balls, 60, precision="3%", seed=0, workers=1, progress=False)
    (theory,), (measured,) = found.predictions, found.measurements
    assert measured.alpha == pytest.approx(theory.alpha, abs=2 * measured.half_width + 1 / 60)


@pytest.mark.parametrize(
    "call",
    [
        lambda: cap.Balls(3, -1),
        lambda: cap.predict(cap.Balls(3, 1), patterns=cap.Patterns(bias=0.5)),
        lambda: cap.measure(cap.Balls(3, 1), patterns=cap.Patterns(kind="binary")),
        lambda: cap.measure(cap.Balls(3, 1), data=np.eye(4)),
    ],
)
def test_what_is_not_covered_is_refused(call):
    with pytest.raises(cap.CapacitasError):
        call()
