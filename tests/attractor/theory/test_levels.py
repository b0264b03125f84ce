import math

import pytest

import capacitas as cap
from capacitas import DenseMemory, Hopfield, Patterns

PLAIN = ["1rsb", "rs", "signal-to-noise", "amari-maginu"]


@pytest.mark.parametrize(
    ("model", "patterns", "expected"),
    [
        (Hopfield(), None, PLAIN),
        (Hopfield(rule="covariance"), None, PLAIN),
        (DenseMemory(order=2), None, PLAIN),
        (Hopfield(synapse="nmda"), None, PLAIN[:3]),
        (Hopfield(rule="covariance"), Patterns(bias=0.4), PLAIN[1:3]),
        (Hopfield(noise=0.79), None, PLAIN[:3]),
        (Hopfield(temperature=0.3), None, ["rs"]),
        (Hopfield(dynamics="mean-field", temperature=0.3), None, ["signal-to-noise"]),
        (Hopfield(neuron="tanh", temperature=0.3), None, ["signal-to-noise"]),
        (Hopfield(connectivity=0.5, symmetric=False), None, ["signal-to-noise"]),
        (Hopfield(connectivity=0.5, symmetric=False, temperature=0.3), None, []),
        (Hopfield(), Patterns(bias=0.4), []),
        (Hopfield(), Patterns(correlation=0.1), []),
        (Hopfield(rule="pseudo-inverse"), Patterns(bias=0.4), ["known"]),
        (Hopfield(rule="max-margin"), Patterns(bias=0.4), []),
        (Hopfield(rule="pseudo-inverse", noise=0.1), None, []),
        (Hopfield(rule="storkey"), None, []),
        (DenseMemory(order="exponential"), None, ["known"]),
    ],
    ids=str,
)
def test_levels_cover_only_what_they_describe(model, patterns, expected):
    assert cap.levels(model, patterns=patterns) == expected


@pytest.mark.parametrize(
    ("model", "level", "count"),
    [
        (Hopfield(), "error-free", 100 / (2 * math.log(100))),
        (Hopfield(), "all-error-free", 100 / (4 * math.log(100))),
        (Hopfield(synapse="clipped"), "error-free", 100 / (math.pi * math.log(100))),
        (Hopfield(rule="pseudo-inverse"), None, 100),
        (Hopfield(rule="max-margin"), None, 200),
        (Hopfield(rule="storkey"), None, 100 / math.sqrt(2 * math.log(100))),
        (DenseMemory(order=3), None, 100**2 / (6 * math.log(100))),
        (DenseMemory(order=5), None, 100**4 / (210 * math.log(100))),
        (DenseMemory(order="exponential"), None, 2**50),
    ],
    ids=str,
)
def test_pattern_counts_of_the_closed_forms(model, level, count):
    assert cap.predict(model, level, size=100).count == pytest.approx(count)


@pytest.mark.parametrize("size", [None, 1])
def test_a_capacity_that_depends_on_n_asks_for_it(size):
    with pytest.raises(cap.CapacitasError, match="give a size"):
        cap.predict(DenseMemory(), size=size)


def test_results_are_python_floats():
    for model in (Hopfield(), Hopfield(neuron="nagumo"), Hopfield(temperature=0.3)):
        for level in cap.levels(model, size=500):
            prediction = cap.predict(model, level, size=500)
            values = (prediction.alpha, prediction.error, *prediction.order_parameters.values())
            assert {type(value) for value in values} == {float}, level
