"""Order parameters below capacity."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import capacitas as cap
from capacitas.core.theory import Problem
from capacitas.feedforward import theory
from capacitas.feedforward.theory.full import state as full_state
from capacitas.feedforward.theory.goal import goal_of
from capacitas.feedforward.theory.tree import broken_state
from capacitas.feedforward.theory.tree.right_output import posterior
from capacitas.feedforward.theory.tree.saddle import Branch
from capacitas.numerics.gaussian import focused, hermite
from capacitas.numerics.point_sets import multisets

THREE = cap.Committee(3)


def goal(model):
    return goal_of(Problem(model, cap.Patterns()))


def literal_entropy(model, alpha, q):
    """Eq. 53 term by term on a product quadrature, with one overlap for each unit."""
    machine, (z, weights), q = model.machine, hermite(24), np.asarray(q)
    up = [special.ndtr((np.sqrt(k) * z - machine.hidden_threshold) / np.sqrt(1 - k)) for k in q]
    right = {1: 0.0, -1: 0.0}
    for signs, label in zip(itertools.product((-1, 1), repeat=len(q)), machine.output.table, strict=True):
        right[label] += math.prod(np.ix_(*[p if s > 0 else 1 - p for p, s in zip(up, signs, strict=True)]))
    mass = math.prod(np.ix_(*[weights] * len(q)))
    energy = sum(np.sum(mass * np.log(np.maximum(z, 1e-300))) for z in right.values()) / 2
    return np.mean(np.log(1 - q) + q / (1 - q)) / 2 + alpha * energy


@pytest.mark.parametrize(
    ("model", "alpha"),
    [
        (cap.Committee(3, hidden_threshold=0.4), 0.8),
        (cap.Committee(4, output_threshold=1), 1.0),
        (cap.Parity(2), 2.0),
        (cap.BooleanMachine(3, lambda s: s[1] if s[0] > 0 else s[2]), 1.2),
    ],
    ids=str,
)
def test_state_is_the_minimum_of_the_literal_entropy(model, alpha):
    found = cap.order_parameters(model, alpha)
    best = optimize.minimize(
        lambda q: literal_entropy(model, alpha, q),
        np.full(model.hidden, 0.4),
        method="SLSQP",
        bounds=[(0.01, 0.7)] * model.hidden,
        tol=1e-14,
    )
    assert found.error < 2e-3
    assert abs(found.entropy - best.fun) <= found.error + 1e-7
    assert np.abs(found.q - best.x).max() <= found.error + 1e-5


@pytest.mark.parametrize("needed", [1, 3, 6])
def test_counting_equals_enumeration_where_the_probability_underflows(as_table, needed):
    quorum = goal(cap.Committee(6, output_threshold=2 * needed - 7))
    x = np.random.default_rng(0).standard_normal((6, 60)) * np.geomspace(0.1, 1000, 60)
    logs = special.log_ndtr(x), special.log_ndtr(-x)
    counted, listed = (posterior(r, r.demands[0], *logs) for r in (quorum, as_table(quorum)))
    assert counted[0] == pytest.approx(listed[0], rel=1e-9, abs=1e-9)
    assert counted[1] == pytest.approx(listed[1], abs=1e-8)


@pytest.mark.parametrize(
    ("model", "logit"),
    [(THREE, 3), (cap.Committee(3, margin=1.4), 1), (cap.Committee(5, margin=0.5), 0), (cap.Parity(3), 2)],
    ids=str,
)
def test_gauss_rules_equal_the_general_sobol_points(as_table, model, logit):
    gauss, sobol = (Branch(r).at(logit, checked=True) for r in (goal(model), as_table(goal(model))))
    assert abs(gauss.alpha - sobol.alpha) <= gauss.alpha_error + sobol.alpha_error < 2e-3 * gauss.alpha
    assert abs(gauss.replicon - sobol.replicon) <= gauss.replicon_error + sobol.replicon_error


@pytest.mark.parametrize("model", [cap.Perceptron(0.5), THREE, cap.Committee(2, output_threshold=1)], ids=str)
def test_overlap_rises_with_load_and_the_curve_agrees_with_single_states(model):
    curve = theory.overlap_curve(model)
    assert (np.diff(curve.alpha) > 0).all()
    assert (np.diff(curve.entropy) < 0).all()
    found = cap.order_parameters(model, curve.alpha[37])
    assert (found.q, found.entropy) == pytest.approx((curve.q[37], curve.entropy[37]), abs=1e-8)


@pytest.mark.parametrize("model", [cap.Perceptron(), cap.Perceptron(50), cap.Perceptron(-3), THREE], ids=str)
def test_overlap_within_a_millionth_of_one(model):
    found = cap.order_parameters(model, cap.predict(model, "rs").alpha * (1 - 3e-7))
    assert 1e-9 < 1 - found.q < 1e-6
    assert -100 < found.entropy < -5


@pytest.mark.slow
def test_many_units_approach_their_capacity():
    model = cap.Committee(7)
    found = cap.order_parameters(model, cap.predict(model, "rs").alpha * (1 - 1e-5))
    assert 1e-7 < 1 - found.q < 1e-5


def test_parity_reports_both_branches():
    found = cap.order_parameters(cap.Parity(3), 8)
    assert (found.branch, [other.branch for other in found.others]) == ("correlated", ["uncorrelated"])
    assert found.entropy < found.others[0].entropy == pytest.approx(-8 * math.log(2))
    assert cap.order_parameters(cap.Parity(3), 3).q == 0
    assert theory.instability_load(cap.Parity(2)).alpha == pytest.approx(math.pi**2 / 8)


def test_a_very_negative_margin_has_two_branches():
    found = cap.order_parameters(cap.Perceptron(-5), 5e7)
    assert found.q > 0.99
    assert found.others[0].q < 0.01


def test_stability_changes_at_the_instability():
    for model in (THREE, cap.Perceptron(-0.5)):
        load = theory.instability_load(model).alpha
        assert [cap.order_parameters(model, load * f).replica_stable for f in (0.999, 1.001)] == [True, False]


def test_biased_inputs_reach_their_higher_capacity():
    patterns = cap.Patterns(bias=0.5, label_bias=0.5)
    capacity = cap.predict(cap.Perceptron(), patterns=patterns).alpha
    assert 0.999 < cap.order_parameters(cap.Perceptron(), capacity - 1e-3, patterns=patterns).q < 1


def test_an_intercept_needs_no_large_size_to_make_a_threshold():
    patterns = cap.Patterns(bias=0.02, label_bias=0.8)
    assert cap.predict(cap.Perceptron(intercept=True), patterns=patterns).scope == "N → ∞"


def test_binary_entropy_falls_from_one_bit_to_zero():
    model = cap.Committee(3, weight_type="binary")
    assert cap.order_parameters(model, 0).entropy == pytest.approx(math.log(2))
    assert 0 < cap.order_parameters(model, cap.predict(model).alpha - 1e-6).entropy < 1e-6


def test_eq22_first_curves_downward_at_the_instability():
    """Splitting q at a fixed m·q₀ + (1−m)·q₁ lowers the entropy exactly when the replicon says so."""
    onset, outer = theory.instability_load(THREE).alpha, multisets(focused(44, 0, 1.7), 3)

    def gain(alpha):
        def entropy(q0, q1):
            return broken_state.entropy(
                lambda *x: broken_state.nested_energy(outer, hermite(4), *x), alpha, q0, q1, 0.75
            )

        q = cap.order_parameters(THREE, alpha).q
        return entropy(q - 0.00025, q + 0.00075) - entropy(q, q)

    assert gain(onset - 0.01) > 0 > gain(onset + 0.01)


def test_one_step_leaves_the_symmetric_solution_continuously():
    below, near, above = (cap.order_parameters(THREE, alpha, "1rsb") for alpha in (1.72, 1.74, 1.85))
    assert below.q0 == below.q1 == cap.order_parameters(THREE, 1.72).q
    assert 0 < near.q1 - near.q0 < 0.01
    assert (above.q1 - above.q0) / (near.q1 - near.q0) == pytest.approx(0.12 / 0.01, rel=0.15)
    assert above.entropy < cap.order_parameters(THREE, 1.85).entropy - 1e-4


def test_both_quadratures_for_eq22_agree():
    point = 0.6, 0.75, 0.6
    nested = broken_state.nested_energy(multisets(focused(36, 0, 1.7), 3), hermite(9), *point)
    assert broken_state._energy(goal(THREE), 1, *point[:2])(*point) == pytest.approx(nested, abs=1e-6)


@pytest.mark.slow
def test_one_step_state_tends_to_the_minimum_of_eq26():
    found, limit = cap.order_parameters(THREE, 3.13, "1rsb"), cap.predict(THREE, "1rsb")
    assert found.q0 == pytest.approx(limit.q0, abs=0.004)
    assert found.m / (1 - found.q1) == pytest.approx(limit.c, rel=0.1)


@pytest.mark.parametrize("shared", [-0.28, 0.0, 0.4])
def test_correlated_majority_against_the_normal_distribution_function(shared):
    means = np.array([[0.3, -1.0, 0.2], [-1.5, -0.5, -2.0], [2.0, 0.5, -3.0]])
    covariance = np.eye(3) + shared
    for mean, found in zip(means, full_state.log_majority(means.T, shared, 30), strict=True):
        pairs = sum(
            stats.multivariate_normal.cdf(mean[[i, j]], cov=covariance[:2, :2])
            for i, j in [(0, 1), (0, 2), (1, 2)]
        )
        triple = stats.multivariate_normal(cov=covariance, seed=0).cdf(mean)
        assert math.exp(found) == pytest.approx(pairs - 2 * triple, abs=5e-5)


def test_correlated_majority_where_it_underflows():
    shared, mean = -0.25, -40.0
    spread, slope = math.sqrt(1 + shared), shared / (1 + shared)

    def log_integrand(u):
        rest = (mean + slope * (u - mean)) / math.sqrt(1 + shared - shared * slope)
        return stats.norm.logpdf(u, mean, spread) + special.log_ndtr(rest)

    pair = log_integrand(0) + math.log(
        integrate.quad(lambda u: math.exp(log_integrand(u) - log_integrand(0)), 0, 1)[0]
    )
    found = full_state.log_majority(np.full((3, 1), mean), shared, 18)
    assert found == pytest.approx(pair + math.log(3), abs=1e-6)


def test_symmetric_branch_is_a_case_of_the_general_energy():
    general = full_state.specialised_energy(np.array([-1.0, -0.5, -25]), (8, 4, 16, 24))
    assert full_state.symmetric_energy(np.array([-1.0, -0.5])) == pytest.approx(general, abs=1e-6)


def test_full_wiring_at_small_load_is_three_perceptrons_with_a_quarter_of_the_signal():
    found = cap.order_parameters(cap.Committee(3, "full"), 0.01)
    assert (found.branch, found.others) == ("permutation symmetric", ())
    assert found.q == found.D == pytest.approx(0.01 / (2 * math.pi), rel=0.01)
    assert -1e-5 < found.C < 0


@pytest.mark.slow
def test_no_specialised_branch_lies_where_none_is_sought(monkeypatch):
    load, model = full_state._BELOW_THE_FOLD, cap.Committee(3, "full")
    monkeypatch.setattr(full_state, "_BELOW_THE_FOLD", 0)
    assert cap.order_parameters(model, load).others == ()
    assert len(cap.order_parameters(model, load + 1).others) == 2


@pytest.mark.slow
def test_eq30_toward_q_one_confirms_the_corrected_saddle():
    """Two loads on the specialised branch extrapolate to 25.08 and C = −0.4795, and not to 34.68 and −0.5."""
    model = cap.Committee(3, "full")
    first, second = (cap.order_parameters(model, alpha) for alpha in (24.9, 25.02))
    assert [state.branch for state in (second, *second.others)] == [
        "specialised",
        "permutation symmetric",
        "intermediate",
    ]
    limit = cap.predict(model, "rs")
    assert second.alpha + (1 - second.q) * 0.12 / (second.q - first.q) == pytest.approx(limit.alpha, abs=0.01)
    assert pytest.approx(limit.C, abs=3e-4) == second.C
    assert (second.C - second.D) / (1 - second.q) == pytest.approx(limit.a, abs=2e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cap.order_parameters(cap.Perceptron(), 2), "not below the capacity"),
        (lambda: cap.order_parameters(THREE, 4.1), "4.025192"),
        (lambda: cap.order_parameters(THREE, 3.2, "1rsb"), "3.145842"),
        (lambda: cap.order_parameters(cap.Committee(3, "full"), 26), "not below the capacity"),
        (lambda: cap.order_parameters(cap.Perceptron(weight_type="binary"), 0.9), "0.8330786"),
        (lambda: cap.order_parameters(cap.Committee(5), 2, "1rsb"), "3 units"),
        (lambda: cap.order_parameters(cap.Committee(5, "full"), 2), "3 hidden units"),
        (lambda: cap.order_parameters(cap.Committee(53), 2), "up to 51"),
        (lambda: cap.order_parameters(cap.WideCommittee(), 1), "only at capacity"),
        (lambda: theory.instability_load(cap.Perceptron()), "stable"),
        (lambda: theory.instability_load(cap.Parity(3)), "jump"),
        (lambda: theory.overlap_curve(cap.Committee(3, "full")), "only the tree"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(cap.CapacitasError, match=message):
        call()
