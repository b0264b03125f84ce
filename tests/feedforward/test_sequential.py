import numpy as np
import pytest

import capacitas as cap
from capacitas.feedforward.learners.sequential import longest_prefix
from capacitas.numerics.hull import max_margin


@pytest.mark.parametrize("count, n", [(0, 3), (5, 1), (8, 10), (60, 12), (120, 30)])
def test_the_prefix_is_the_longest_separable_one(count, n):
    for seed in range(10):
        rows = np.random.default_rng(seed).standard_normal((count, n))
        longest = sum(max_margin(rows[:size]).margin > 0 for size in range(1, count + 1))
        assert (rows[:longest] @ longest_prefix(rows)[0] > 0).all()


@pytest.mark.parametrize(
    "model, patterns_a_branch_input",
    [
        (cap.Committee(hidden=3), 4),
        (cap.Committee(hidden=5), 5.5),
        (cap.Committee(hidden=5, votes=(2, 2, 1, 1, 1)), 6),
        (cap.Committee(hidden=5, votes=(2, 1, 1, 1, 2)), 13 / 3),
    ],
    ids=str,
)
def test_sets_are_stored_below_the_exact_capacity_and_not_above(model, patterns_a_branch_input):
    """A set's own capacity scatters by about 5% here, so each case fails by chance under 1e-4 of the time."""
    rng, n = np.random.default_rng(0), 120
    for share, storable in ((0.78, True), (1.25, False)):
        count = round(share * patterns_a_branch_input * n)
        X, y = rng.standard_normal((count, n * model.hidden)), rng.choice([-1, 1], count)
        assert cap.learn(model, X, y, "sequential").solved == storable


@pytest.mark.slow
def test_the_measured_capacity_approaches_the_exact_one():
    """The windows are over four standard errors wide."""
    model = cap.Committee(hidden=5)
    small, large = (
        cap.measure(model, size=5 * n, learner="sequential", precision=0.005, seed=0, workers=1)
        for n in (5, 120)
    )
    assert abs(small.alpha - 1.1) > 2 * abs(large.alpha - 1.1)
    assert large.alpha == pytest.approx(5.5 / 5, rel=0.02)
