"""Values computed independently of the package, each to its own tolerance."""

import json
from pathlib import Path

import pytest
from scipy.optimize import minimize_scalar

import capacitas as cap
from capacitas import Hopfield
from capacitas.attractor import theory

ENTRIES = json.loads((Path(__file__).parents[2] / "data" / "attractor.json").read_text())

NOISY = {
    "sign": Hopfield(synapse="clipped"),
    "3state_opt": Hopfield(synapse="three-state"),
    "nmda0.25": Hopfield(synapse="nmda"),
    "nmda0.5": Hopfield(synapse=cap.NMDA(slope=2, curvature=1)),
    "dilute0.5": Hopfield(connectivity=0.5),
}
NEURONS = {
    "sign": Hopfield(),
    "tanh_T0.4": Hopfield(neuron="tanh", temperature=0.4),
    "morita": Hopfield(neuron="morita"),
    "nagumo_0.6": Hopfield(neuron=cap.Nagumo(width=0.6)),
    "eq3_b0.5_0.8": Hopfield(neuron=cap.Dendritic(width=0.8)),
    "eq3_b0.55_0.8": Hopfield(neuron=cap.Dendritic(b=0.55, width=0.8)),
}


def rs(**parameters):
    return cap.predict(Hopfield(**parameters), "rs")


def state(alpha, T=0):
    return cap.order_parameters(Hopfield(temperature=T), alpha)


def distortion(model):
    return (1 + theory.synapse_moments(model.synapse).distortion) / model.connectivity - 1


def best_three_state_threshold():
    def noise(threshold):
        return theory.synapse_moments(cap.ThreeState(threshold=threshold)).distortion

    return minimize_scalar(noise, bounds=(0.3, 1), method="bounded", options={"xatol": 1e-8}).x


# By the longest prefix of an entry's id. Each takes the entry's parameters.
COMPUTE = {
    "ags_alpha_c": lambda T=0: rs(temperature=T).alpha,
    "ags_m_c": lambda: rs().m,
    "ags_err_pct_c": lambda: theory.error_percent(rs().alpha),
    "ags_m_": lambda **at: state(**at).m,
    "ags_q_": lambda **at: state(**at).q,
    "ags_r_": lambda **at: state(**at).r,
    "ags_alpha_M": theory.first_order_load,
    "ags_TM": theory.critical_temperature,
    "ags_Tg": theory.spin_glass_temperature,
    "eq20_corrected": lambda alpha: theory.error_percent(alpha, "asymptotic"),
    "onestep_err": lambda alpha: theory.error_percent(alpha, "one-step"),
    "mix3_T": lambda: theory.mixture_temperature(3),
    "mix3_m": lambda: theory.mixture(3, theory.mixture_temperature(3)).overlap,
    "cw_m": lambda T: state(0, T).m,
    "amari_maginu_alpha_c": lambda: cap.predict(Hopfield(), "amari-maginu").alpha,
    "amari_maginu_m_c": lambda: cap.predict(Hopfield(), "amari-maginu").m,
    "extreme_dilution": theory.extreme_dilution_capacity,
    "static_noise_eta_c": lambda alpha=0: theory.critical_noise(alpha),
    "static_noise_alpha_c": lambda eta: rs(noise=eta).alpha,
    "somp_3state_theta_opt": best_three_state_threshold,
    "rsb1_alpha_c": lambda beta_x: cap.predict(Hopfield()).alpha,
    "rsb1_m_c": lambda: cap.predict(Hopfield()).m,
}
for name, model in NOISY.items():
    COMPUTE[f"somp_{name}_Delta0sq"] = lambda model=model, **_: distortion(model)
    COMPUTE[f"somp_{name}_alpha_c"] = lambda model=model, **_: cap.predict(model, "rs").alpha
    COMPUTE[f"somp_{name}_m_a"] = lambda alpha, model=model, **_: cap.order_parameters(model, alpha).m
    COMPUTE[f"somp_{name}_m_c"] = lambda model=model, **_: cap.predict(model, "rs").m


def entries(wanted):
    return pytest.mark.parametrize("entry", [e for e in ENTRIES if wanted(e["id"])], ids=lambda e: e["id"])


@entries(lambda name: not name.startswith("scsna"))
def test_reference_value(entry):
    prefix = max((prefix for prefix in COMPUTE if entry["id"].startswith(prefix)), key=len)
    assert COMPUTE[prefix](**entry["parameters"]) == pytest.approx(entry["value"], abs=entry["tolerance"])


@entries(lambda name: name.startswith("scsna") and "cutoff" not in name)
def test_signal_to_noise_reference_value(entry):
    prediction = cap.predict(NEURONS[entry["parameters"]["transfer"]], "signal-to-noise")
    assert prediction.alpha == pytest.approx(entry["value"], abs=2e-5)
    assert prediction.overlap == pytest.approx(entry["parameters"]["sign_overlap_at_fold"], abs=2e-4)


@entries(lambda name: "cutoff" in name)
def test_cut_off_reference_values_omit_the_sliding_solution(entry, cut_off_capacity):
    """For |h| < |Γ|, u = h + ΓF(u) holds only with u = 0 and F = h/|Γ|. These entries put sgn h there."""
    width = float(entry["parameters"]["transfer"].split("_")[1])
    assert cut_off_capacity(width, sliding=False) == pytest.approx(entry["value"], abs=2e-5)
    prediction = cap.predict(Hopfield(neuron=cap.CutOff(width=width)))
    assert prediction.alpha == pytest.approx(cut_off_capacity(width, sliding=True), abs=1e-5)
