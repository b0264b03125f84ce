"""Values that were computed by other programs and methods."""

import json
import math
import re
from pathlib import Path

import pytest

import capacitas as cap
from capacitas.feedforward import theory

ENTRIES = json.loads((Path(__file__).parents[2] / "data" / "feedforward.json").read_text())


def committee(p, **options):
    if "w" in p:
        return cap.Committee(len(p["w"]), votes=p["w"])
    names = {"theta_h": "hidden_threshold", "theta_0": "output_threshold", "kappa": "margin"}
    return cap.Committee(p.get("K", 1), **{names[key]: p[key] for key in names if key in p}, **options)


def rs(model):
    return cap.predict(model, "rs")


def one_step(model):
    return cap.predict(model, "1rsb")


def state(p):
    return cap.order_parameters(committee(p), p["alpha"])


def eq58(p):
    return 1 / rs(committee(p, output_threshold=2)).alpha - 1 / rs(committee(p)).alpha


def g(p):
    q0, c = p["q0"], p["c"]
    numerator = c * q0 / (1 + c * (1 - q0)) + math.log1p(c * (1 - q0))
    return -numerator / (2 * theory.one_step_objective(committee(p), q0, c))


def stiffness_ratio(p):
    v = rs(committee(p)).v
    return v[0] / v[-1]


# The pattern of an id; its computation; and the relative error allowed beyond the entry's tolerance.
CASES = [
    (r"rs_tree_K\d+|rs_theta_.*|rs_margin_.*|gardner_.*", lambda p: rs(committee(p)), 1e-9),
    (r"rs_tree_asym_A0", lambda p: theory.rs_asymptote(1, terms=1), 0),
    (r"rs_tree_asym_A1", lambda p: theory.rs_asymptote(4) - theory.rs_asymptote(4, terms=1), 0),
    (r"rs_parity_K\d", lambda p: rs(cap.Parity(p["K"])), 1e-9),
    (r"rs_and_K2", lambda p: rs(cap.BooleanMachine(2, min)), 1e-9),
    (r"eq58_K\d", eq58, 1e-9),
    (r"rs_weighted_22111", lambda p: rs(committee(p)), 1e-5),
    (r"rs_weighted_22111_v", stiffness_ratio, 3e-3),
    (r"md_tree_K\d+", lambda p: cap.predict(cap.Parity(p["K"]), "bound"), 0),
    (r"md_full_K\d+", lambda p: cap.predict(cap.Parity(p["K"], "full"), "bound"), 0),
    (r"rs_q_K1.*", lambda p: state(p).q, 1e-9),
    (r"rs_s_K1.*", lambda p: state(p).entropy, 1e-9),
    (r"rs_q_K3.*", lambda p: state(p).q, 1e-7),
    (r"rs_s_K3.*", lambda p: state(p).entropy, 1e-7),
    (r"rs_slope_K\d", lambda p: theory.overlap_slope(committee(p)), 0),
    (r"at_tree_K3_alpha", lambda p: theory.instability_load(committee(p)), 1e-7),
    (r"at_tree_K3_q", lambda p: theory.instability_load(committee(p)).q, 1e-7),
    (r"binary_zero_entropy_K1", lambda p: cap.predict(cap.Perceptron(weight_type="binary")), 0),
    (r"binary_zero_entropy_K1_q", lambda p: cap.predict(cap.Perceptron(weight_type="binary")).q, 0),
    (r"rsb_g_.*", g, 1e-7),
    (r"rsb_tree_K\d_alpha", lambda p: one_step(committee(p)), 1e-6),
    (r"rsb_tree_K\d_q0", lambda p: one_step(committee(p)).q0, 1e-3),
    (r"rsb_tree_K\d_c", lambda p: one_step(committee(p)).c, 1e-3),
    (r"rsb_parity_K2_alpha", lambda p: theory.one_step_objective(cap.Parity(2), 0.0, 14.2794025), 0),
    (r"rsb_parity_K[35]_alpha|rsb_parity_K2_alpha_free_q0", lambda p: one_step(cap.Parity(p["K"])), 1e-7),
    (r"wide_rs_.*", lambda p: rs(cap.WideCommittee(**p)), 0),
    (r"wide_rsb_.*", lambda p: one_step(cap.WideCommittee(**p)), 0),
    (r"full_eq35_K\d", lambda p: theory.eq35_capacity(p["K"]), 0),
    (r"full_sumzero_K\d", lambda p: theory.sum_zero_capacity(p["K"]), 1e-4),
    (r"full_saddle_K\d", lambda p: rs(committee(p, wiring="full")), 1e-5),
    (r"full_saddle_K\d_C", lambda p: rs(committee(p, wiring="full")).C, 1e-3),
    (r"full_saddle_K\d_a", lambda p: rs(committee(p, wiring="full")).a, 3e-3),
    (r"seq_.*", lambda p: float(theory.sequential_capacity(committee(p)) * committee(p).hidden), 0),
]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["id"])
def test_value_holds_and_the_error_estimate_covers_the_difference(entry):
    [(compute, relative)] = [case[1:] for case in CASES if re.fullmatch(case[0], entry["id"])]
    result = compute(entry["parameters"])
    value = getattr(result, "alpha", result)
    assert value == pytest.approx(entry["value"], abs=entry["tolerance"], rel=relative)
    if hasattr(result, "error"):
        assert abs(value - entry["value"]) <= result.error + entry["tolerance"]
