"""The theory beside the package's own networks, which shows that both read each parameter the same way."""

import numpy as np
import pytest

import capacitas as cap
from capacitas import Hopfield, Patterns

SIZE, CUES = 2000, 24


def recalled(model, alpha, ensemble):
    patterns = model.ensemble(ensemble).inputs(np.random.default_rng(0), round(alpha * SIZE), SIZE)
    return patterns[:CUES], cap.store(model, patterns, seed=0).recall(patterns[:CUES], seed=0)


@pytest.mark.parametrize(
    ("alpha", "bias", "parameters"),
    [
        (0.2, 0, {"synapse": "nmda"}),
        (0.1, 0, {"synapse": "clipped"}),
        (0.1, 0, {"connectivity": 0.7, "symmetric": False}),
        (0.1, 0, {"synapse": "three-state", "noise": 0.1, "threshold": 0.05}),
        (0.1, -0.3, {"rule": "covariance"}),
    ],
    ids=str,
)
def test_fixed_points_of_the_dendritic_neuron(alpha, bias, parameters):
    """The tolerance is about ten standard errors, with room for finite N."""
    model, ensemble = Hopfield(neuron="dendritic", **parameters), Patterns(bias=bias)
    patterns, result = recalled(model, alpha, ensemble)
    outputs = model.neuron(result.analog) - bias
    measured = [float(np.mean(outputs * (patterns - bias)) / (1 - bias**2)), float(np.mean(outputs**2))]
    state = cap.order_parameters(model, alpha, patterns=ensemble)
    assert measured == pytest.approx([state.m, state.q], abs=0.01)


@pytest.mark.parametrize(
    ("alpha", "bias", "parameters"),
    [
        (0.02, 0, {"synapse": "clipped", "temperature": 0.35, "threshold": 0.05, "noise": 0.1}),
        (0.02, 0, {"temperature": 0.5, "dynamics": "sync"}),
        (0.04, -0.5, {"rule": "covariance", "temperature": 0.45}),
    ],
    ids=str,
)
def test_overlap_of_stochastic_neurons(alpha, bias, parameters):
    """The tolerance is over four standard errors, where the overlap falls short of 1 by 0.04 or more."""
    model, ensemble = Hopfield(**parameters), Patterns(bias=bias)
    patterns, result = recalled(model, alpha, ensemble)
    state = cap.order_parameters(model, alpha, patterns=ensemble)
    assert float(np.mean(result.states * patterns)) == pytest.approx(
        state.overlap if bias else state.m, abs=0.01
    )
