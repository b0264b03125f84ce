import math

import numpy as np
import pytest
from scipy.optimize import brentq

import capacitas as cap
from capacitas import Hopfield
from capacitas.numerics.gaussian import density, panels


@pytest.mark.parametrize(("alpha", "branch"), [(0.02, "retrieval"), (0.3, "spin glass")])
def test_a_smooth_neuron_solves_the_equations_within_its_stated_error(alpha, branch):
    def neuron(u):
        return np.tanh(1.8 * u) + 0.05 / np.cosh(u)

    state = cap.order_parameters(Hopfield(neuron=neuron, synapse="nmda", noise=0.1, threshold=0.05), alpha)
    assert (state.branch == "retrieval") == (branch == "retrieval")
    v = alpha * 0.125 + 0.01
    sigma, (z, dz) = math.sqrt(alpha * state.r + v * state.q), panels(np.linspace(-8, 8, 161), 8)
    dz = dz * density(z)
    feedback = alpha * state.U / (1 - state.U) + v * state.U
    solve = np.vectorize(lambda h: neuron(brentq(lambda u: u - h - feedback * neuron(u), -99, 99)))
    up, down = (solve(xi * state.m - 0.05 + sigma * z) for xi in (1, -1))
    computed = (dz @ (up - down) / 2, dz @ (up**2 + down**2) / 2, dz @ (z * (up + down)) / (2 * sigma))
    assert computed == pytest.approx((state.m, state.q, state.U), abs=state.error)
    assert state.error < 1e-3


@pytest.mark.parametrize("jump", [0.0, 0.2137])
def test_a_callers_step_neuron_is_the_sign_neuron_with_a_threshold(jump):
    stepped = cap.predict(Hopfield(neuron=lambda u: 1.0 if u > jump else -1.0))
    assert stepped.alpha == pytest.approx(
        cap.predict(Hopfield(threshold=jump), "rs").alpha, abs=stepped.error
    )
    assert stepped.error < 2e-5


def test_the_cut_off_neuron_is_the_limit_of_smooth_ones(cut_off_capacity):
    def smooth(u):
        return np.tanh(1e5 * u) * (1 - np.tanh(1e5 * (np.abs(u) - 0.6))) / 2

    sharp = cap.predict(Hopfield(neuron="cut-off")).alpha
    assert sharp == pytest.approx(cut_off_capacity(0.6, sliding=True), abs=1e-5)
    assert cap.predict(Hopfield(neuron=smooth)).alpha == pytest.approx(sharp, abs=2e-5)


def test_the_cut_off_neuron_cancels_the_crosstalk_at_low_load():
    state = cap.order_parameters(Hopfield(neuron="cut-off"), 0.1)
    assert (state.m, state.r, state.overlap) == pytest.approx((0.6 + 0.1 / 2, 0, 1), abs=1e-5)


def test_only_a_non_monotonic_neuron_gives_an_upper_estimate():
    dendritic, tanh = (
        cap.predict(m) for m in (Hopfield(neuron="dendritic"), Hopfield(neuron="tanh", temperature=0.4))
    )
    assert (dendritic.kind, dendritic.replica_stable) == ("upper estimate", None)
    assert (tanh.kind, tanh.replica_stable) == ("estimate", True)


@pytest.mark.parametrize("neuron", [lambda u: u, lambda u: u * (u * u - 1), np.sqrt])
def test_an_unbounded_neuron_is_refused(neuron):
    with pytest.raises(cap.CapacitasError, match="finite and bounded"):
        cap.predict(Hopfield(neuron=neuron))


@pytest.mark.parametrize(("alpha", "branch"), [(0.02, "paramagnet"), (0.03, "spin glass")])
def test_the_analog_neuron_freezes_where_the_hebb_matrix_outgrows_the_temperature(alpha, branch):
    """The largest eigenvalue is 1 + 2√α, which reaches 1.32 at α = 0.0256."""
    assert cap.order_parameters(Hopfield(neuron="tanh", temperature=1.32), alpha).branch == branch
