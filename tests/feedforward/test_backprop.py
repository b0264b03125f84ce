import numpy as np
import pytest

import capacitas as cap
from capacitas.feedforward.learners.backprop.descent import _backward, _forward


@pytest.mark.parametrize("parity", [False, True])
def test_the_backward_pass_is_the_slope_of_the_logistic_loss(parity):
    rng, gain = np.random.default_rng(0), 3.0
    fields, votes, bias = rng.standard_normal((3, 50)), np.array([1.3, 0.9, 0.7]), rng.choice([-1.0, 1.0], 50)

    def loss(h):
        return np.logaddexp(
            0, -gain * (bias * np.tanh(h).prod(axis=0) if parity else votes @ np.tanh(h) + bias)
        )

    slopes = [(loss(fields + shift) - loss(fields - shift)) / 2e-6 for shift in 1e-6 * np.eye(3)[:, :, None]]
    activity, output = np.tanh(fields).astype(np.float32), np.empty(50, dtype=np.float32)
    _forward(activity, votes, bias, parity, 0.0, gain, output)
    _backward(activity, votes, bias, parity, np.tanh(output))
    np.testing.assert_allclose(-gain / 2 * activity, slopes, atol=1e-5)


@pytest.mark.parametrize(
    "model, count, size",
    [
        (cap.Committee(hidden=3), 630, 300),
        (cap.Committee(hidden=3, wiring="full"), 470, 60),
        (cap.Parity(hidden=3), 800, 240),
    ],
    ids=str,
)
def test_the_defaults_store_more_than_two_patterns_a_weight(model, count, size):
    """Over nine sets in ten are stored at these loads, so the false-alarm rate is below 1e-3."""
    rng = np.random.default_rng(0)
    sets = [(rng.standard_normal((count, size)), rng.choice([-1, 1], count)) for _ in range(8)]
    assert sum(cap.learn(model, X, y, "backprop", seed=0).solved for X, y in sets) >= 4


def test_the_budget_of_steps_is_kept():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, 9)), rng.choice([-1, 1], 200)
    for steps in (1, 15, 100):
        assert cap.learn(cap.Committee(hidden=3), X, y, cap.Backprop(steps=steps)).steps == steps


def test_the_units_of_the_columns_do_not_matter():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((90, 30)) * np.logspace(-9, 9, 30), rng.choice([-1, 1], 90)
    assert cap.learn(cap.Committee(hidden=3, wiring="full"), X, y, "backprop", seed=0).solved
