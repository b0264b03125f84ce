"""The replica theories away from the reference values, against their equations written out directly."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf, logsumexp

import capacitas as cap
from capacitas import Hopfield
from capacitas.attractor import theory
from capacitas.numerics.gaussian import density, panels

Z, DZ = panels(np.linspace(-9, 9, 1001), 12)
DZ = DZ * density(Z)


@given(
    temperature=st.floats(0.01, 1.4),
    alpha=st.floats(0.001, 0.2),
    threshold=st.sampled_from([0, 0.2]),
    noise=st.sampled_from([0, 0.15]),
    connectivity=st.sampled_from([1, 0.6]),
)
def test_every_branch_solves_the_equations(temperature, alpha, threshold, noise, connectivity):
    model = Hopfield(temperature=temperature, threshold=threshold, noise=noise, connectivity=connectivity)
    first = cap.order_parameters(model, alpha)
    assert (first.branch == "retrieval") == (alpha <= cap.predict(model).alpha)
    for state in (first, *first.others):
        v = alpha * (1 / connectivity - 1) + noise**2
        sigma = math.sqrt(alpha * state.r + v * state.q)
        up, down = (np.tanh((xi * state.m - threshold + sigma * Z) / temperature) for xi in (1, -1))
        c = (1 - state.q) / temperature
        assert DZ @ (up - down) / 2 == pytest.approx(state.m, abs=1e-9)
        assert DZ @ (up**2 + down**2) / 2 == pytest.approx(state.q, abs=1e-9)
        assert state.q / (1 - c) ** 2 == pytest.approx(state.r, rel=1e-8)
        squared_slope = DZ @ ((1 - up**2) ** 2 + (1 - down**2) ** 2) / (2 * temperature**2)
        assert state.replica_stable == ((alpha / (1 - c) ** 2 + v) * squared_slope < 1)


@pytest.mark.parametrize("distortion", [0.03, 3.0, 400.0])
def test_zero_temperature_capacity_matches_its_closed_form(distortion):
    y = np.linspace(0.05, 3, 400_001)
    c = 2 * y * np.exp(-(y**2)) / (math.sqrt(math.pi) * erf(y))
    expected = np.max(erf(y) ** 2 / (2 * y**2) / ((1 - c) ** -2 + distortion))
    assert cap.predict(Hopfield(connectivity=1 / (1 + distortion)), "rs").alpha == pytest.approx(
        expected, 1e-9
    )


def test_free_energy_has_the_mean_activity_as_its_slope_in_the_threshold():
    def state(threshold):
        return cap.order_parameters(Hopfield(temperature=0.3, noise=0.1, threshold=threshold), 0.04)

    middle = state(0.2)
    sigma = math.sqrt(0.04 * middle.r + 0.01 * middle.q)
    activity = sum(DZ @ np.tanh((xi * middle.m - 0.2 + sigma * Z) / 0.3) for xi in (1, -1)) / 2
    assert (state(0.20001).free_energy - state(0.19999).free_energy) / 2e-5 == pytest.approx(
        activity, abs=1e-7
    )


def test_replica_symmetry_breaks_at_capacity_only_near_zero_temperature():
    stable = [cap.predict(Hopfield(temperature=t), "rs").replica_stable for t in (0, 0.015, 0.03, 0.5)]
    assert stable == [False, False, True, True]


def test_the_gain_rescales_temperature_threshold_and_noise():
    scaled = Hopfield(synapse=lambda x: 3 * x, temperature=0.6, threshold=0.3, noise=0.45)
    plain = Hopfield(temperature=0.2, threshold=0.1, noise=0.15)
    assert cap.predict(scaled).alpha == pytest.approx(cap.predict(plain).alpha, abs=1e-10)


def test_dilution_tends_to_its_extreme_limit():
    model = Hopfield(synapse="clipped", connectivity=1e-12)
    limit = theory.extreme_dilution_capacity("clipped")
    assert cap.predict(model, "rs").alpha / 1e-12 == pytest.approx(limit, rel=1e-3)


def test_a_network_with_no_retrieval_has_capacity_zero():
    for model in (Hopfield(temperature=1.01), Hopfield(noise=1.01), Hopfield(threshold=1.1)):
        assert cap.predict(model).alpha == 0


def test_one_step_free_energy_is_stationary():
    """In all six variables, by brute-force quadrature of a free energy that the solver never forms."""
    alpha, threshold, v = 0.06, 0.1, 0.06 + 0.15**2
    state = cap.order_parameters(Hopfield(connectivity=0.5, noise=0.15, threshold=threshold), alpha, "1rsb")
    z, dz = panels(np.linspace(-8, 8, 161), 8)
    t, dt = panels([0, 1], 60)

    def free_energy(m, q0, r0, r1, C, D):
        big_q = 1 - C - D * (1 - q0)
        s = math.sqrt(alpha * (r1 - r0) + v * (1 - q0))
        total = m**2 / 2 + v * D * (1 - q0**2) / 4
        total += alpha / 2 * (-q0 / big_q + math.log(big_q / (1 - C)) / D + r1 * C + D * (r1 - r0 * q0))
        for xi in (1, -1):
            mean = (xi * m - threshold + math.sqrt(alpha * r0 + v * q0) * z)[:, None]
            kink = np.clip(-mean / s, -12, 12)
            nodes = np.hstack([-12 + (kink + 12) * t, kink + (12 - kink) * t])
            weights = np.hstack([(kink + 12) * dt, (12 - kink) * dt]) * density(nodes)
            total -= (dz * density(z)) @ logsumexp(D * np.abs(mean + s * nodes), b=weights, axis=1) / (2 * D)
        return total

    values = dict(state.order_parameters)
    for key, step, tolerance in [*((key, 1e-7, 1e-6) for key in values if key != "D"), ("D", 0.01, 1e-11)]:
        up, down = (free_energy(**values | {key: values[key] + shift}) for shift in (step, -step))
        assert abs(up - down) / (2 * step) < tolerance, key


@pytest.mark.parametrize("parameters", [{"synapse": "clipped"}, {"connectivity": 0.01}, {"threshold": 0.6}])
def test_one_step_raises_the_capacity_a_little(parameters):
    broken, symmetric = cap.predict(Hopfield(**parameters)), cap.predict(Hopfield(**parameters), "rs")
    assert broken.level == "1rsb"
    assert symmetric.alpha < broken.alpha < 1.15 * symmetric.alpha


@pytest.mark.parametrize("alpha", [0, 0.01, 0.03, 0.06])
def test_one_step_meets_replica_symmetry_at_low_load(alpha):
    broken, symmetric = (cap.order_parameters(Hopfield(), alpha, level) for level in ("1rsb", "rs"))
    assert (broken.m, broken.r1) == pytest.approx((symmetric.m, symmetric.r), abs=1e-8)


def test_one_step_refuses_a_load_above_its_capacity():
    assert cap.order_parameters(Hopfield(), 0.1381, "1rsb").m > 0.96
    with pytest.raises(cap.CapacitasError, match="retrieval state only"):
        cap.order_parameters(Hopfield(), 0.1382, "1rsb")


def test_predicting_loads_no_compiler_and_no_plotting():
    script = (
        "import sys, capacitas as c; c.predict(c.Hopfield()); print({'numba', 'matplotlib'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
