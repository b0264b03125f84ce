"""Smooth trees and constrained weights, against reference values, second methods and linear programming."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import capacitas as cap
from capacitas.feedforward.theory.tree.repairs import CELLS_A_UNIT, curve_costs, relu_costs

REFERENCE = json.loads((Path(__file__).parents[2] / "data" / "networks.json").read_text(encoding="utf-8"))


def tree(hidden, activation="relu", **options):
    return cap.TwoLayer(hidden, activation, wiring="tree", readout="fixed", intercept=False, **options)


def purkinje(reliability, firing, coding=0.2, size=800):
    model = cap.Purkinje(margin=reliability / (coding * size / (1 - coding)) ** 0.5)
    return cap.predict(
        model, patterns=cap.Patterns(coding_level=coding, label_bias=2 * firing - 1), size=size
    )


MODELS = {
    **{f"rs_relu_tree_k{k}": tree(k) for k in (2, 4, 10, 50)},
    **{f"rs_tanh_tree_k{k}": tree(k, "tanh") for k in (2, 3, 4, 9)},
    "rs_wide_relu": cap.WideCommittee("relu"),
    "rs_wide_tanh": cap.WideCommittee("tanh"),
    "rs_wide_clip": cap.WideCommittee(lambda h: np.clip(h, 0, 1)),
    "nonneg_perceptron": cap.Perceptron(weight_type="non-negative"),
    "zero_entropy_01": cap.Perceptron(weight_type=cap.Levels((0, 1))),
    "zero_entropy_ternary": cap.Perceptron(weight_type="ternary"),
    **{f"zero_entropy_{b}bit": cap.Perceptron(weight_type=cap.Levels(bits=b)) for b in (2, 3, 4)},
    "zero_entropy_ternary_tree_k3": cap.Committee(3, weight_type="ternary"),
}


def expected(name):
    return pytest.approx(REFERENCE[name]["value"], abs=REFERENCE[name]["tolerance"])


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * ("tanh_tree" in name)) for name in MODELS]
)
def test_reference_values(name):
    assert cap.predict(MODELS[name], "zero-entropy" if name.startswith("zero") else "rs").alpha == expected(
        name
    )


@pytest.mark.parametrize(("name", "case"), [("rho1_out50", (1, 0.5)), ("rho2.1_out25", (2.1, 0.25))])
def test_the_purkinje_cell(name, case):
    found = purkinje(*case)
    assert found.alpha == expected(f"nonneg_01_{name}")
    assert found.silent == expected(f"nonneg_01_silent_{name}")


def test_without_a_margin_the_threshold_acts_as_an_intercept():
    patterns = cap.Patterns(coding_level=0.2, label_bias=-0.5)
    free = cap.predict(cap.Perceptron(weight_type="non-negative", intercept=True), patterns=patterns)
    assert purkinje(0, 0.25).alpha == pytest.approx(free.alpha, rel=1e-8)


def test_many_levels_break_replica_symmetry_in_a_tree_and_not_in_a_perceptron():
    """With 5 bits the tree's estimate is above what one-step symmetry breaking allows real weights."""
    one, three = (cap.predict(cap.Committee(k, weight_type=cap.Levels(bits=5))) for k in (1, 3))
    assert (one.replica_stable, one.kind) == (True, "estimate")
    assert (three.replica_stable, three.kind) == (False, "upper estimate")


def test_two_opposite_levels_are_binary_weights():
    scaled, binary = (cap.predict(cap.Committee(3, weight_type=w)) for w in (cap.Levels((-2, 2)), "binary"))
    assert scaled.alpha == pytest.approx(binary.alpha, abs=scaled.error + binary.error)
    assert scaled.replica_stable == binary.replica_stable


@pytest.mark.parametrize("hidden", [2, 6, 40])
def test_the_general_repairs_agree_with_the_exact_ones_for_relu(hidden):
    fields = np.random.default_rng(hidden).standard_normal((60, hidden))
    curve = np.maximum(np.arange(-10 * CELLS_A_UNIT, 10 * CELLS_A_UNIT + 1) / CELLS_A_UNIT, 0)
    costs, doubts = curve_costs(curve, np.resize([1.0, -1.0], hidden), (fields + 10) * CELLS_A_UNIT)
    exact = relu_costs(fields)
    if hidden > 20:  # there the doubt is a bound
        assert (np.abs(costs - exact) <= doubts + 1e-7).all()
    assert costs.mean() == pytest.approx(exact.mean(), rel=0.003)
    assert np.abs(costs - exact).max() < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["erf", "quadratic"])
def test_wide_trees_tend_to_the_wide_committee(activation):
    wide = cap.predict(cap.WideCommittee(activation), "rs").alpha
    narrow, broad = (abs(cap.predict(tree(k, activation)).alpha / wide - 1) for k in (4, 400))
    assert broad < min(0.01, narrow / 3)


def stored_share(rows_of, size, count, bounds):
    """The share of 60 sets for which linear programming finds w with rows·w ≥ 1."""
    rng, stored = np.random.default_rng(count), 0
    for _ in range(60):
        rows = rows_of(rng.standard_normal((count, size)), rng.choice([-1, 1], count))
        stored += linprog(np.zeros(size), -rows, -np.ones(len(rows)), bounds=bounds).status == 0
    return stored / 60


def relu_pair_rows(X, y):
    """max(h₁, 0) > max(h₂, 0) holds exactly when h₁ > 0 and h₁ > h₂."""
    first = np.arange(X.shape[1]) < X.shape[1] // 2
    ally = first == (y > 0)[:, None]
    return np.vstack([X * ally, X * np.where(ally, 1, -1)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "rows_of", "bounds"),
    [
        (tree(2), relu_pair_rows, (None, None)),
        (cap.Perceptron(weight_type="non-negative"), lambda X, y: X * y[:, None], (0, None)),
    ],
)
def test_the_convex_cases_agree_with_linear_programming(model, rows_of, bounds):
    """15% to either side the share is about 0.8 or 0.2, so a false alarm has a chance below 1e-4."""
    found = cap.predict(model)
    below, above = (stored_share(rows_of, 80, round(80 * found.alpha * f), bounds) for f in (0.85, 1.15))
    assert found.kind == "exact"
    assert below > 0.5 > above


@pytest.mark.parametrize(
    ("model", "patterns"),
    [
        (cap.TwoLayer(4), None),
        (tree(3), None),
        (tree(4), cap.Patterns(label_bias=0.2)),
        (tree(4, weight_type="ternary"), None),
        (cap.Committee(3, intercept=True), None),
        (cap.Committee(3, wiring=cap.Local(0.5)), None),
        (cap.Committee(3, wiring="full", weight_type="non-negative"), None),
        (cap.Perceptron(weight_type="non-negative"), cap.Patterns(bias=0.3)),
        (cap.Perceptron(weight_type="non-negative"), cap.Patterns(coding_level=0.3)),
        (cap.Perceptron(weight_type="ternary", margin=0.1), None),
        (cap.Perceptron(weight_type="ternary", intercept=True), None),
        (cap.Purkinje(), None),
        (cap.Purkinje(margin=0.1), cap.Patterns(coding_level=0.3)),
    ],
    ids=str,
)
def test_what_is_not_covered_is_refused(model, patterns):
    with pytest.raises(cap.CapacitasError, match="no estimate"):
        cap.predict(model, patterns=patterns)


def test_the_ends_of_local_wiring_have_the_theory_of_the_tree_and_of_full_wiring():
    for share, wiring in ((1 / 3, "tree"), (1, "full")):
        assert cap.Committee(3, wiring=cap.Local(share)).machine == cap.Committee(3, wiring=wiring).machine


def test_levels_are_bounded_by_their_bits():
    assert cap.predict(cap.Perceptron(weight_type="ternary"), "bound").alpha == pytest.approx(np.log2(3))
    assert cap.predict(cap.Perceptron(weight_type=cap.Levels(bits=3)), "bound").alpha == 2
