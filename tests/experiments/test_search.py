"""The search and its interval, on success curves whose 50% point is known."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom, norm

import capacitas as cap
from capacitas.core.model import Reach
from capacitas.experiments.search import Search


def searched(scores, start, precision, seed, most=10**5, max_trials=20_000):
    rng = np.random.default_rng(seed)
    search = Search(Reach(start, most, ""), max_trials, lambda c: c.high - c.low <= 2 * precision * c.count)
    while trials := search.next_round():
        for count, indices in trials.items():
            search.record(count, scores(rng, count, len(indices)))
    return search


def coins(curve):
    return lambda rng, count, trials: rng.random(trials) < curve(count)


def skewed(count):
    return 0.9 * np.exp(-np.exp(min(50, (count - 300) / 15)))


def shared_networks(rng, count, trials):
    """Sixteen cues a network, where the network alone decides most of the outcome."""
    luck = np.exp(0.06 * rng.standard_normal(trials))
    return rng.binomial(16, norm.cdf(np.log(160 * luck / count) / 0.03)) / 16


@pytest.mark.parametrize(
    ("scores", "truth", "start", "precision"),
    [
        (coins(lambda p: binom.cdf(19, p - 1, 0.5)), 40, 40, 0.02),
        (coins(lambda p: norm.cdf((2600 - p) / 25)), 2600, 300, 0.01),
        (coins(skewed), brentq(lambda p: skewed(p) - 0.5, 200, 400), 900, 0.005),
        (shared_networks, 160, 140, 0.01),
    ],
    ids=["cover", "sharp and far", "skewed with a ceiling", "dependent cues"],
)
def test_the_interval_holds_the_true_crossing(scores, truth, start, precision):
    # At a true coverage of 94%, fewer than 175 of 200 has a probability of 2e-4.
    crossings = [searched(scores, start, precision, seed).crossing for seed in range(200)]
    assert sum(c.low <= truth <= c.high for c in crossings) >= 175


def test_trials_are_spent_near_the_crossing():
    def curve(count):
        return norm.cdf((855 - count) / 28)

    search = searched(coins(curve), 200, 0.004, seed=0)
    near = sum(tally.trials for count, tally in search.tallies.items() if 0.1 < curve(count) < 0.9)
    assert near > 0.8 * search.trials


@pytest.mark.parametrize(("rate", "stop"), [(1.0, "above reach"), (0.8, "above reach"), (0.0, "below reach")])
def test_a_flat_curve_gives_no_number(rate, stop):
    search = searched(coins(lambda count: rate), 100, 0.01, seed=0, most=1000)
    assert (search.stop, search.crossing) == (stop, None)
    assert search.trials < 500


@pytest.mark.parametrize("budget", [1, 7, 55])
def test_the_budget_is_never_passed(budget):
    search = searched(coins(skewed), 300, 1e-4, seed=0, max_trials=budget)
    assert (search.stop, search.trials) == ("max_trials", budget)


def test_the_perceptron_follows_covers_curve():
    size = 21
    result = cap.measure(cap.Perceptron(), size, precision=0.03, seed=0, workers=1, progress=False)
    curve = result.curve
    exact = binom.cdf(size - 1, curve["count"] - 1, 0.5)
    successes = np.round(curve.success * curve.trials)
    tails = np.minimum(
        binom.cdf(successes, curve.trials, exact), binom.sf(successes - 1, curve.trials, exact)
    )
    # A false alarm has a probability of about 1e-3 over all the loads.
    assert tails.min() > 1e-3 / (2 * len(curve))
    assert result.stopped == "precision" and result.half_width <= 0.03


@pytest.mark.slow
def test_the_perceptrons_interval_holds_two():
    # At a true coverage of 95%, fewer than 180 of 200 has a probability of 1e-3.
    results = [
        cap.measure(cap.Perceptron(), 30, precision=0.05, seed=seed, workers=1, progress=False)
        for seed in range(200)
    ]
    assert sum(result.low <= 2 <= result.high for result in results) >= 180
