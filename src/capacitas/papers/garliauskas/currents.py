"""The nonlinear curves of synapse and dendrite (Garliauskas 2005, Figs. 1, 2 and 6)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, SymLogNorm

import capacitas as cap
from capacitas.papers.claims import Claim, Erratum, Exactly, Side
from capacitas.papers.drawing import curves
from capacitas.papers.estimates import rows
from capacitas.papers.exhibit import Exhibit, Sampling
from capacitas.plots.style import GREY


def synaptic_current(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """Eq. 1 for three curvatures."""
    V = np.linspace(-4, 2, 121)
    data = pd.concat(
        pd.DataFrame({"series": f"λ = {curvature:g}", "V": V, "current": cap.NMDA(1, curvature)(V)})
        for curvature in (0.25, 0.5, 0)
    )
    ax.axhline(0, color=GREY, linewidth=0.7)
    curves(ax, data, "V", "current", "potential V", "synaptic current I(V)", columns=3)
    return data


def dendritic_current(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """Eq. 3 over the paper's range of b."""
    V = np.arange(-31, 282, 2) / 100
    data = pd.concat(
        pd.DataFrame({"series": f"b = {b}", "V": V, "current": cap.dendritic_current(V, b=b)})
        for b in (0.5, 0.65, 0.8)
    )
    ax.axhline(0, color=GREY, linewidth=0.7)
    ax.set_ylim(-1.9, 1.5)
    curves(ax, data, "V", "current", "potential V", "dendritic current g(V)", columns=3)
    return data


def joint_action(sampling: Sampling, ax: Axes, unbounded: Axes, bounded: Axes) -> pd.DataFrame:
    """Eq. 1 inserted into Eq. 4, and two readings of its dependence on the temperature."""
    synapse, g1, V = cap.NMDA(slope=1, curvature=0.25), cap.nagumo_current, np.linspace(-1.8, 1.5, 111)
    lines = {"I(V)": synapse(V), "g₁(V)": g1(V), "g₁(I(V))": g1(synapse(V))}
    parts = [pd.DataFrame({"series": name, "V": V, "value": value}) for name, value in lines.items()]
    curves(ax, pd.concat(parts), "V", "value", "potential V", "output", columns=3)
    potential, T = np.meshgrid(V, np.linspace(0.2, 1.5, 53))
    for panel, name, value, norm in (
        (unbounded, "g₁(I(V)/T)", g1(synapse(potential) / T), SymLogNorm(0.3, vmin=-300, vmax=300)),
        (bounded, "tanh(g₁(I(V))/T)", np.tanh(g1(synapse(potential)) / T), Normalize(-1, 1)),
    ):
        panel.figure.colorbar(panel.pcolormesh(potential, T, value, cmap="PuOr", norm=norm), label=name)
        panel.set(xlabel="potential V", ylabel="temperature T")
        parts.append(pd.DataFrame({"series": name, "V": potential.flat, "T": T.flat, "value": value.flat}))
    return pd.concat(parts)


def _crossings(data: pd.DataFrame, series: str, name: str = "current") -> int:
    return int(np.count_nonzero(np.diff(rows(data, series=series)[name].to_numpy() > 0)))


def _least_slope(data: pd.DataFrame) -> float:
    series = rows(data, series="λ = 0.25")
    return float((series["current"].diff() / series["V"].diff()).min())


FIG_1 = Exhibit(
    "1",
    "Current of the NMDA synapse",
    synaptic_current,
    "The polynomial of Eq. 1, I = kV + λ(V² − 1). Left of V = −k/2λ the current falls as the potential "
    "rises: the negative conductance of the NMDA receptor.",
    "the paper gives no constants. We take k=1, and λ=0.25 wherever one value is needed.",
    (
        Claim(
            "Fig. 1", "There is a range of negative conductance: the least slope", Side("below"), _least_slope
        ),
    ),
)
FIG_2 = Exhibit(
    "2",
    "The N-shaped current of a dendrite",
    dendritic_current,
    "The cubic of Eq. 3 with a=3. It crosses zero at the rest potential, at an unstable one and at a stable "
    "depolarised one. At b=0.5 the last two merge, and the curve only touches zero.",
    "only the net current is drawn, since the paper gives no formula for the sodium and potassium currents.",
    (
        Claim("Eq. 3", "Crossings of zero at b=0.8", Exactly(3), lambda data: _crossings(data, "b = 0.8")),
        Claim(
            "Eq. 3",
            "Crossings of zero at b=0.5",
            Exactly(3),
            lambda data: _crossings(data, "b = 0.5"),
            Erratum(
                Exactly(1), "The zeros are 0 and (3 ± √(12b² − 3))/2, so three crossings need b above 0.5."
            ),
        ),
    ),
)
FIG_6 = Exhibit(
    "6",
    "Synapse and neuron together",
    joint_action,
    "First panel: the synapse of Eq. 1, the Nagumo curve of Eq. 4, and one inside the other, which swings "
    "around zero and then rises steeply. The other panels are two readings of the paper's surface over "
    "potential and temperature, one unbounded and one not.",
    "k=1 and λ=0.25.",
    (
        Claim(
            "Fig. 6",
            "The joint curve oscillates near zero: its crossings of zero",
            Side("above", 1),
            lambda data: _crossings(data, "g₁(I(V))", "value"),
        ),
    ),
)
