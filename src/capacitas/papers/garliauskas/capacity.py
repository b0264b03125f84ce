"""Which nonlinear synapses and neurons store more? The question of Garliauskas (2005), answered."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.papers.claims import Claim, Side
from capacitas.papers.drawing import curve, finish
from capacitas.papers.estimates import Value, cell, measured, predicted, rows
from capacitas.papers.exhibit import Exhibit, Sampling
from capacitas.plots.style import COLOURS, MARKERS

SIZE = 400
SYNAPSES = ("linear", "nmda", "three-state", "clipped")
NEURONS = ("sign", "tanh", "morita", "nagumo", "cut-off", "dendritic")
CURVATURES = (0, 0.125, 0.25, 0.375, 0.5, 0.75, 1)


def _only_drawn(model: cap.Hopfield) -> bool:
    """Whether this is one of the slow networks, with analog neurons, that no claim rests on."""
    claimed = (("linear", "dendritic"), ("linear", "nagumo"), ("nmda", "nagumo"))
    return model.neuron != "sign" and (model.synapse.name, model.neuron.name) not in claimed


def theory_and_simulation(sampling: Sampling, models: list[cap.Hopfield]) -> pd.DataFrame:
    """One row a model, with the same level of theory throughout."""
    tables = (
        {"model": model, "size": SIZE, "precision": 0.003 * (sampling.rough if _only_drawn(model) else 1)}
        for model in models
    )
    results = sampling.run(*tables, effort=0.5)
    return pd.DataFrame(
        {"synapse": model.synapse.name, "neuron": model.neuron.name}
        | {"theory": predicted(model, "signal-to-noise").value}
        | measured(result).columns("alpha")
        for model, result in zip(models, results, strict=True)
    )


def capacities(sampling: Sampling, ax: Axes, bending: Axes) -> pd.DataFrame:
    """The capacity of every pair of synapse and neuron, and against the curvature of the NMDA synapse."""
    models = [
        cap.Hopfield(synapse=synapse, neuron=neuron, temperature=0.4 if neuron == "tanh" else 0)
        for synapse in SYNAPSES
        for neuron in NEURONS
    ]
    pairs = theory_and_simulation(sampling, models)
    for turn, synapse in enumerate(SYNAPSES):
        part, height = rows(pairs, synapse=synapse), np.arange(len(NEURONS)) + 0.2 * (turn - 1.5)
        ax.barh(height, part["theory"], 0.16, color=COLOURS[turn], alpha=0.3)
        look = {"fmt": MARKERS[turn], "color": COLOURS[turn], "markersize": 4, "label": f"{synapse} synapse"}
        ax.errorbar(part["alpha"], height, xerr=part["alpha_error"], **look)  # type: ignore[arg-type]
    ax.set_yticks(range(len(NEURONS)), NEURONS)
    ax.invert_yaxis()
    finish(ax, "capacity α (bars: theory, points: simulation)", "neuron")

    bent = theory_and_simulation(sampling, [cap.Hopfield(synapse=cap.NMDA(1, value)) for value in CURVATURES])
    bent["curvature"] = CURVATURES
    curve(bending, bent, "curvature", "theory", 6, linestyle="--", label="theory, N → ∞")
    curve(bending, bent, "curvature", "alpha", 1, label=f"simulation, N={SIZE}")
    bending.set_ylim(bottom=0)
    finish(bending, "curvature λ of the NMDA synapse", "capacity α, sign neuron")
    return pd.concat([pairs, bent])


def _gain(data: pd.DataFrame, synapse: str, neuron: str, name: str = "alpha") -> Value:
    plain = cell(data, name, synapse="linear", neuron="sign")
    return cell(data, name, synapse=synapse, neuron=neuron) / plain


def _raises(what: str, synapse: str, neuron: str, name: str = "alpha", note: str = "") -> Claim:
    statement = f"{what} the capacity: the ratio to the plain network"
    statement += ", in theory" if name == "theory" else ", in simulation"
    compute = partial(_gain, synapse=synapse, neuron=neuron, name=name)
    return Claim("Sec. 5", statement, Side("above", 1), compute, note=note)


_RESHAPED = "The curve is used as a bounded neuron in continuous time, which the paper does not do."

CAPACITY = Exhibit(
    "capacity",
    "Capacity for each synapse and neuron (not a figure of the paper)",
    capacities,
    "The measured capacity with each nonlinear synapse and neuron, beside the theory for infinite size. For"
    " non-monotonic neurons that is an upper estimate.",
    f"N={SIZE}. Recall starts with 10% of the bits flipped and must end at overlap 0.9. The tanh neuron has "
    "T=0.4, and the others have their defaults. The theory is the signal-to-noise analysis. Without "
    "--full, the slow networks that no claim rests on are measured to ±0.006, and not ±0.003.",
    (
        _raises("The NMDA synapse raises", "nmda", "sign", "theory"),
        _raises("The NMDA synapse raises", "nmda", "sign"),
        _raises("The dendritic curve of Eq. 3 raises", "linear", "dendritic", note=_RESHAPED),
        _raises(
            "The Nagumo curve of Eq. 4, with its sign reversed, raises", "linear", "nagumo", note=_RESHAPED
        ),
        _raises("NMDA synapse and Nagumo curve together raise", "nmda", "nagumo", note=_RESHAPED),
    ),
)
