import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import capacitas as cap
from capacitas.attractor.theory import synapse_moments


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=15), st.sampled_from([1e-6, 1.0, 1e6]))
def test_a_staircase_has_its_exact_moments_wherever_it_jumps(jumps, unit):
    jumps = np.sort(jumps)
    shares = np.diff(norm.cdf([-np.inf, *jumps, np.inf]))
    levels = np.arange(len(shares)) * unit
    levels -= shares @ levels
    moments = synapse_moments(lambda x: levels[np.searchsorted(jumps, x)])
    assert moments.gain == pytest.approx(unit * norm.pdf(jumps).sum(), rel=1e-10)
    assert moments.mean_square == pytest.approx(shares @ levels**2, rel=1e-10)


@pytest.mark.parametrize(
    ("synapse", "message"),
    [
        (lambda x: np.clip(np.floor(x) + 2, 0, 3), r"Centre it: use f\(x\) - 1.5"),
        (lambda x: np.clip(np.floor(x) - 1, -3, 0), r"Centre it: use f\(x\) \+ 1.5"),
        (lambda x: -x, "J = -1. Reverse its sign"),
        (lambda x: x * x - 1, "J = 0. "),
        (lambda x: 0 * x, "J = 0. "),
        (np.log, "must be finite"),
        (lambda x: x * np.exp(x * x / 3), "grows too fast"),
        (lambda x: x + np.sin(1e9 * x), "too rough"),
    ],
)
def test_a_synapse_outside_the_theory_is_refused_with_the_cause(synapse, message):
    with pytest.raises(cap.CapacitasError, match=message):
        cap.predict(cap.Hopfield(synapse=synapse))


def test_the_suggested_centring_is_accepted():
    with pytest.raises(cap.CapacitasError, match=r"f\(x\) - 0.3989422804"):
        synapse_moments(lambda x: np.maximum(x, 0))
    assert synapse_moments(lambda x: np.maximum(x, 0) - 0.3989422804).gain == pytest.approx(0.5)
