"""Capacities away from the reference values: second methods, symmetries, tails and refusals."""

import itertools
import math
import subprocess
import sys
from dataclasses import replace

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

import capacitas as cap
from capacitas.core.theory import Problem
from capacitas.feedforward import theory
from capacitas.feedforward.outputs import sign_rows
from capacitas.feedforward.theory.goal import goal_of
from capacitas.feedforward.theory.tree import averages, broken
from capacitas.feedforward.theory.tree.distance import mean_distance
from capacitas.feedforward.theory.tree.table_distance import table_distance


def goal(model, **patterns):
    return goal_of(Problem(model, cap.Patterns(**patterns)))


def rs(model, **patterns):
    return cap.predict(model, "rs", patterns=cap.Patterns(**patterns))


def multiplexer(signs):
    return signs[1] if signs[0] > 0 else signs[2]


@pytest.mark.parametrize(
    ("hidden", "needed", "margin"), [(3, 2, -5), (3, 2, 50), (9, 2, 0.7), (40, 39, -0.3), (2001, 1001, 0.05)]
)
@mpmath.workdps(30)  # its quadrature stops at an absolute error
def test_quorum_integral_against_arbitrary_precision(hidden, needed, margin):
    def cost(n):
        """The sum of the n smallest squared violations, by the density of each."""

        def integrand(t):
            return (
                (t + margin) ** 2 * mpmath.npdf(t) * special.bdtr(n - 1, hidden - 1, special.ndtr(float(t)))
            )

        def far(t):
            return (
                (t + margin) ** 2 * mpmath.npdf(t) * mpmath.betainc(hidden - n, n, 0, mpmath.ncdf(-t), True)
            )

        start = max(-margin, -12)
        points = [start + step for step in (0, 0.03, 0.06, 0.1, 0.2, 0.4, 1, 2, 3, 5, 8, 10, 12, 14, 16, 24)]
        return hidden * mpmath.quad(
            far if margin < -1 else integrand, points, method="gauss-legendre", maxdegree=4
        )

    model = cap.Committee(hidden, output_threshold=2 * needed - hidden - 1, margin=margin)
    expected = float(2 / (cost(needed) + cost(hidden + 1 - needed)))
    found = rs(model)
    assert found.alpha == pytest.approx(expected, rel=1e-9)
    assert abs(found.alpha - expected) <= found.error + 1e-13 * expected


def test_a_million_units_follow_the_asymptote():
    hidden = 1_000_001
    assert rs(cap.Committee(hidden)).alpha - theory.rs_asymptote(hidden) == pytest.approx(0.01447, abs=2e-5)


@pytest.mark.parametrize(
    "model",
    [
        cap.Committee(5),
        cap.Parity(4),
        cap.Committee(4, output_threshold=1, hidden_threshold=0.6),
        cap.Committee(3, margin=-5),
        cap.Committee(3, margin=50),
    ],
    ids=str,
)
def test_single_integrals_equal_the_general_distance(as_table, model):
    special_case, general = (
        mean_distance(goal(model, label_bias=0.3)),
        table_distance(as_table(goal(model, label_bias=0.3))),
    )
    assert abs(general.value - special_case.value) <= general.error <= 1e-3 * general.value


def test_general_distance_against_enumerated_repairs():
    """Plain Monte Carlo, at five standard errors: a false alarm once in a million."""
    rng = np.random.default_rng(1)
    table = rng.choice([-1, 1], 16)
    found = rs(cap.BooleanMachine(4, table))
    fields, labels = rng.standard_normal((400_000, 4)), rng.choice([-1, 1], 400_000)
    moves = np.square(np.minimum(fields[:, None] * sign_rows(4), 0))
    costs = np.where(table == labels[:, None], moves @ found.v, np.inf)
    chosen = moves[np.arange(len(fields)), costs.argmin(axis=1)]
    assert abs(costs.min(axis=1).mean() - 1 / found.alpha) < 5 * costs.min(axis=1).std() / 632
    # At the saddle point every unit that saturates is moved equally far.
    assert (np.abs(4 * chosen.mean(axis=0) - 1 / found.alpha) < 20 * chosen.std(axis=0) / 632).all()


@pytest.mark.parametrize(
    ("model", "q0", "c"),
    [
        (cap.Perceptron(margin=-0.7), 0.8, 15),
        (cap.Committee(3, margin=0.8), 0.7, 6),
        (cap.Committee(3, output_threshold=2, hidden_threshold=-0.3), 0.6, 20),
        (cap.Committee(4, output_threshold=1), 0.5, 30),
        (cap.Parity(3), 0, 67),
    ],
    ids=str,
)
def test_special_one_step_averages_equal_the_general_one(as_table, model, q0, c):
    point = np.array([q0], float), np.array([c], float)
    general = averages.table_ladder(as_table(goal(model)))[-2](*point)
    expected = broken._load(general, np.ones(1), *point)
    assert theory.one_step_objective(model, q0, c) == pytest.approx(expected, rel=2e-6)


def test_general_one_step_average_against_nested_sampling():
    """Unequal units. The bound is five standard errors, and the bias of the logarithm is far smaller."""
    model, rng = cap.BooleanMachine(3, multiplexer), np.random.default_rng(2)
    q0, c = np.array([0.3, 0.5, 0.5]), np.array([2.0, 5.0, 5.0])
    samples = []
    for z in rng.standard_normal((4000, 3)):
        fields = np.sqrt(q0) * z + np.sqrt(1 - q0) * rng.standard_normal((500, 3))
        costs = np.square(np.minimum(fields[:, None] * sign_rows(3), 0)) @ c
        right = model.machine.output.table > 0
        samples.append(
            sum(np.log(np.exp(-costs[:, side].min(axis=1) / 2).mean()) for side in (right, ~right)) / 2
        )
    found = averages.ladder(goal(model))[2](q0, c)(q0, c)
    assert abs(found - np.mean(samples)) < 5 * np.std(samples) / math.sqrt(4000)


@pytest.mark.parametrize(
    "model",
    [cap.Committee(3, margin=1.2), cap.Committee(3, hidden_threshold=0.9), cap.Committee(5, margin=-0.6)],
    ids=str,
)
def test_one_step_error_covers_a_direct_search_on_the_finest_quadrature(model):
    found = cap.predict(model, "1rsb")
    start = np.array([found.q0 - 0.02, found.c * 1.2])
    average = averages.ladder(goal(model))[-1 if model.hidden == 3 else -2](start[:1], start[1:])
    search = optimize.minimize(
        lambda x: math.log(broken._load(average, np.ones(1), x[:1], np.exp(x[1:]))),
        [start[0], math.log(start[1])],
        method="SLSQP",
        bounds=[(0.1, 0.95), (0, 8)],
        tol=1e-11,
    )
    assert abs(found.alpha - math.exp(search.fun)) <= found.error < 1e-5 * found.alpha


@settings(max_examples=8)
@given(
    table=st.lists(st.sampled_from([-1, 1]), min_size=8, max_size=8).filter(lambda t: len(set(t)) == 2),
    order=st.permutations(range(3)),
    flips=st.tuples(*[st.sampled_from([-1, 1])] * 3),
)
def test_relabelling_and_flipping_units_changes_nothing(table, order, flips):
    outputs = dict(zip(itertools.product((-1, 1), repeat=3), table, strict=True))
    first = rs(cap.BooleanMachine(3, table))
    second = rs(
        cap.BooleanMachine(3, lambda s: outputs[tuple(f * s[k] for k, f in zip(order, flips, strict=True))])
    )
    assert abs(first.alpha - second.alpha) <= first.error + second.error + 1e-12


def test_one_step_is_unchanged_by_relabelling_and_below_symmetry():
    first = cap.predict(cap.BooleanMachine(3, multiplexer))
    second = cap.predict(cap.BooleanMachine(3, lambda s: multiplexer((-s[2], s[0], -s[1]))))
    assert abs(first.alpha - second.alpha) <= first.error + second.error < 1e-4
    assert first.alpha < rs(cap.BooleanMachine(3, multiplexer)).alpha - 0.5


@given(hidden=st.sampled_from([3, 5]), margin=st.floats(-1, 1), threshold=st.floats(-0.4, 0.4))
@settings(max_examples=8)
def test_one_step_is_below_symmetry_and_the_bound(hidden, margin, threshold):
    model = cap.Committee(hidden, margin=margin, hidden_threshold=threshold)
    above = [cap.predict(model, level).alpha for level in cap.levels(model) if level in ("rs", "bound")]
    assert cap.predict(model, "1rsb").alpha < min(above)


@pytest.mark.parametrize("level", ["rs", "1rsb", "bound"])
def test_a_majority_table_is_the_committee(level):
    table = cap.BooleanMachine(5, lambda s: 1 if s[0] - s[1] + s[2] + s[3] + s[4] > 0 else -1)
    assert cap.predict(table, level).alpha == cap.predict(cap.Committee(5), level).alpha


def test_one_unit_is_the_perceptron_and_idle_units_only_dilute():
    for model in (cap.Perceptron(), cap.Committee(1, "full"), cap.Parity(1), cap.BooleanMachine(1, (1, -1))):
        found = cap.predict(model)
        assert (found.alpha, found.level, found.kind, found.replica_stable) == (2, "rs", "exact", True)
    assert cap.predict(cap.BooleanMachine(3, lambda s: s[0])).alpha == pytest.approx(2 / 3)
    assert cap.predict(cap.BooleanMachine(3, lambda s: s[0], "full")).alpha == 2


def test_a_unit_that_never_saturates():
    """In a AND (b OR c), unit a must learn the positive half of the patterns, and fills up first."""
    found = rs(cap.BooleanMachine(3, lambda s: min(s[0], max(s[1:]))))
    assert found.alpha == pytest.approx(4 / 3, rel=1e-6)
    assert found.replica_stable is None


def test_the_plain_committee_is_best():
    others = [{"hidden_threshold": 0.1}, {"output_threshold": 2}, {"votes": (2, 2, 1, 1, 1)}]
    assert all(rs(cap.Committee(5, **options)).alpha < rs(cap.Committee(5)).alpha for options in others)


@pytest.mark.parametrize("margin", [-5, -2, -0.1, 0.3, 7, 50])
def test_margins_far_into_both_tails(margin):
    with mpmath.workdps(40):
        gardner = 1 / ((1 + margin**2) * mpmath.ncdf(margin) + margin * mpmath.npdf(margin))
    found = rs(cap.Perceptron(margin))
    assert found.alpha == pytest.approx(float(gardner), rel=1e-11)
    assert found.replica_stable == (margin >= 0)
    assert (cap.predict(cap.Perceptron(margin)).alpha < found.alpha) == (margin < 0)
    for model in (cap.Committee(3, margin=margin), cap.Perceptron(margin, "binary")):
        assert 0 < cap.predict(model).alpha < math.inf


@pytest.mark.parametrize(("margin", "bias"), [(0, 0.5), (1, -0.8), (0.3, 0.99)])
def test_biased_perceptron_solves_gardners_two_equations(margin, bias):
    def moments(shift, power):
        offsets = [(margin - label * shift) / math.sqrt(1 - bias**2) for label in (1, -1)]
        return [
            (1 + label * bias)
            / 2
            * float(mpmath.quad(lambda t, k=k: mpmath.npdf(t) * (t + k) ** power, [-k, 0, 9]))
            for label, k in zip((1, -1), offsets, strict=True)
        ]

    shift = optimize.brentq(lambda shift: np.subtract(*moments(shift, 1)), -1.3, 1.3 if bias < 0.9 else 0.7)
    found = rs(cap.Perceptron(margin), bias=bias, label_bias=bias)
    assert found.alpha == pytest.approx(1 / sum(moments(shift, 2)), rel=1e-9)
    assert found.mean_field == pytest.approx(shift, abs=1e-6)
    assert (
        found.alpha
        < cap.predict(cap.Perceptron(margin), "bound", patterns=cap.Patterns(None, bias, bias)).alpha
    )


def test_biased_labels_help_only_with_biased_inputs():
    assert rs(cap.Perceptron(), label_bias=0.8).alpha == rs(cap.Perceptron(), bias=0.8).alpha == 2


@pytest.mark.parametrize(
    ("name", "function"),
    [("relu", lambda x: 3 * np.maximum(x, 0) + 1), ("erf", math.erf), ("quadratic", np.square)],
)
def test_a_callers_activation_equals_its_closed_form(name, function):
    for level in ("rs", "1rsb"):
        own, named = (cap.predict(cap.WideCommittee(activation), level) for activation in (function, name))
        assert abs(own.alpha - named.alpha) <= own.error + named.error < 1e-6


def test_a_kink_between_grid_points():
    kink = 0.3141
    mean = math.exp(-(kink**2) / 2) / math.sqrt(2 * math.pi) - kink * special.ndtr(-kink)
    variance = special.ndtr(-kink) - kink * mean - mean**2
    found = rs(cap.WideCommittee(lambda x: np.maximum(x - kink, 0)))
    assert abs(found.alpha - 2 * special.ndtr(-kink) / variance) <= found.error < 1e-7


def test_cover_probability_counts_dichotomies():
    for count, size in [(3, 5), (5, 5), (6, 5), (100, 50), (400, 20)]:
        exact = sum(math.comb(count - 1, k) for k in range(size)) / 2 ** (count - 1)
        assert theory.cover_probability(count, size) == pytest.approx(exact, rel=1e-12)


def test_binary_weights_hold_under_one_bit_each():
    models = [cap.Committee(hidden, weight_type="binary") for hidden in (1, 3, 5)]
    loads = [cap.predict(model).alpha for model in models]
    assert loads == sorted(loads)
    assert loads[-1] < cap.predict(models[-1], "bound").alpha == 1


def test_sobol_results_repeat():
    table = goal(cap.Committee(4, votes=(2, 1, 1, 1), margin=50))
    assert table_distance(table).value == table_distance(replace(table)).value


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cap.predict(cap.Committee(23)), "above the rigorous bound"),
        (lambda: cap.predict(cap.Committee(23), "1rsb"), "up to 21 hidden units"),
        (lambda: cap.predict(cap.Committee(103, "full"), "rs"), "up to 101"),
        (lambda: cap.predict(cap.BooleanMachine(11, lambda s: s[0] * min(s)), "rs"), "up to 10"),
        (lambda: cap.predict(cap.BooleanMachine(6, lambda s: s[0] * min(s)), "1rsb"), "up to 5"),
        (lambda: cap.predict(cap.Committee(18, votes=(2,) + (1,) * 17), "rs"), "unequal votes"),
        (lambda: cap.predict(cap.Parity(3, "full")), "no estimate"),
        (lambda: cap.predict(cap.Perceptron(), "1rsb"), "exact"),
        (lambda: cap.predict(cap.Perceptron(-1), "bound"), "negative margin"),
        (lambda: cap.predict(cap.Perceptron(-40)), "1e290"),
        (lambda: rs(cap.Committee(3), bias=0.2), "biased inputs"),
        (lambda: rs(cap.Perceptron(), correlation=0.2), "uncorrelated"),
        (lambda: rs(cap.WideCommittee(), label_bias=0.2), "unbiased"),
        (lambda: rs(cap.WideCommittee(np.sign)), "diverges"),
        (lambda: rs(cap.WideCommittee(np.ones_like)), "constant"),
        (lambda: rs(cap.WideCommittee(np.log)), "finite"),
        (lambda: theory.eq35_capacity(4), "odd number"),
        (lambda: theory.cover_probability(0, 3), "count"),
        (lambda: theory.one_step_objective(cap.Committee(3), 1.0, 5), "q0"),
        (lambda: theory.one_step_objective(cap.Hopfield(), 0.5, 5), "feedforward"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(cap.CapacitasError, match=message):
        call()


def test_the_main_predictions_import_no_compiler():
    code = (
        "import sys, capacitas as cap; model = cap.Committee(3); cap.predict(model, 'rs');"
        "assert 'scipy.optimize' not in sys.modules; cap.predict(model); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_one_step_obeys_the_bound_and_its_errors_are_small_up_to_21_units():
    found = [cap.predict(cap.Committee(hidden)) for hidden in (7, 11, 15, 21)]
    assert all(one.level == "1rsb" and one.error < 1e-3 * one.alpha for one in found)
    assert [one.alpha for one in found] == sorted(one.alpha for one in found)


@pytest.mark.slow
def test_five_units_by_the_general_method(as_table):
    general = broken.minimum(averages.table_ladder(as_table(goal(cap.Committee(5)))))
    assert abs(general.alpha - cap.predict(cap.Committee(5), "1rsb").alpha) <= general.error < 1e-3


@pytest.mark.slow
def test_full_wiring_of_101_units_against_plain_sampling():
    """The repair of each sample is found by a search of its own. Five standard errors."""
    hidden, rng = 101, np.random.default_rng(3)
    found = rs(cap.Committee(hidden, "full"))
    ratio, variance = (1 - found.a) / (1 + 100 * found.a), 1 + 100 * found.C
    normal = rng.standard_normal((100_000, hidden))
    mean = normal.mean(axis=1, keepdims=True)
    fields = np.sort(math.sqrt(1 - found.C) * (normal - mean) + math.sqrt(variance) * mean, axis=1)[:, 50:]
    level, price = np.zeros((len(fields), 1)), hidden * ratio / (ratio - 1)
    for _ in range(40):
        level = np.maximum(level - fields, 0).sum(axis=1, keepdims=True) / price
    costs = np.square(np.maximum(level - fields, 0)).sum(axis=1) - price * level[:, 0] ** 2
    expected = (ratio * variance + 100 * (1 - found.C)) / found.alpha
    assert abs(costs.mean() - expected) < 5 * costs.std() / math.sqrt(len(costs))
