"""The error of recall in theory (Garliauskas 2005, Figs. 4 and 5)."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.attractor import theory
from capacitas.papers.claims import Claim, Digits, Erratum, Exactly, Side
from capacitas.papers.drawing import curves
from capacitas.papers.estimates import cell, rows
from capacitas.papers.exhibit import Exhibit, Sampling

PRINTED, CORRECTED, ONE_STEP, EXACT = (
    "Eq. 20 as printed",
    "Eq. 20 corrected",
    "Hopfield's estimate",
    "replica theory",
)


def error_function(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """Eq. 19 with r=1 at the paper's five loads."""
    m = np.linspace(0, 1, 101)
    data = pd.concat(
        pd.DataFrame({"series": f"α = {alpha}", "m": m, "eq19": theory.next_overlap(m, alpha)})
        for alpha in (0.01, 0.05, 0.1, 0.12, 0.14)
    )
    curves(ax, data, "m", "eq19", "overlap m", "erf(m/√(2α))", columns=3)
    return data


def error_against_load(sampling: Sampling, ax: Axes, expanded: Axes) -> pd.DataFrame:
    """The percentage of wrong bits by Eq. 20, as printed and corrected, and by two other estimates."""
    alpha = np.arange(40, 138) / 1000
    corrected = theory.error_percent(alpha, "asymptotic")
    estimates = {
        PRINTED: corrected / alpha,
        CORRECTED: corrected,
        ONE_STEP: theory.error_percent(alpha, "one-step"),
        EXACT: theory.error_percent(alpha, "rs"),
    }
    data = pd.concat(
        pd.DataFrame({"series": name, "alpha": alpha, "percent": value}) for name, value in estimates.items()
    )
    for panel in (ax, expanded):
        curves(panel, data, "alpha", "percent", "load α", "wrong bits, %")
    expanded.set_yscale("log")
    return data


def _at(data: pd.DataFrame, series: str) -> float:
    return float(rows(data, series=series, alpha=0.12)["percent"].iloc[0])


_TOO_LARGE = "Eq. 20 should have √(α/2π) for √(1/2πα), and is too large by 1/α."

FIG_4 = Exhibit(
    "4",
    "The error function of Eq. 19",
    error_function,
    "The paper calls this an error, but it is the overlap after one update from overlap m.",
    "the curves are drawn against m. Against the paper's t = m/√(2α) they would all coincide.",
    (
        Claim(
            "Eq. 19",
            "This error falls with the load: its value at α=0.01 less that at α=0.14, for m=0.5",
            Side("below"),
            lambda data: (
                cell(data, "eq19", series="α = 0.01", m=0.5) - cell(data, "eq19", series="α = 0.14", m=0.5)
            ),
            Erratum(
                Exactly(math.erf(0.5 / 0.02**0.5) - math.erf(0.5 / 0.28**0.5)),
                "Eq. 19 is the overlap. The share of wrong bits is (1 − m)/2, which does fall with the load.",
            ),
        ),
    ),
)
FIG_5 = Exhibit(
    "5",
    "Error against load",
    error_against_load,
    "Eq. 20 as printed and as corrected, beside Hopfield's estimate and the replica theory, which includes "
    "feedback. The second panel has a logarithmic scale.",
    "Hopfield's estimate is 50 erfc(1/√(2α)), the error after one update of a stored pattern.",
    (
        Claim("Eq. 20", "Its value as printed, at α=0.12", Digits("1.8"), partial(_at, series=PRINTED)),
        Claim(
            "Eq. 20",
            "Percentage of wrong bits at α=0.12, in the limit of small loads",
            Digits("1.8"),
            partial(_at, series=CORRECTED),
            Erratum(Digits("0.214"), _TOO_LARGE),
        ),
        Claim(
            "Fig. 5",
            "Eq. 20 matches Hopfield's estimate up to α=0.12: their ratio there, allowed a factor of 2",
            Side("below", 2),
            lambda data: _at(data, PRINTED) / _at(data, ONE_STEP),
            Erratum(Digits("9.17"), _TOO_LARGE),
        ),
        Claim(
            "Eq. 20",
            "The level that m keeps up to the capacity",
            Digits("0.985"),
            lambda _: cap.predict(cap.Hopfield(), "rs").m,
            note="The paper may mean the share of right bits, (1 + m)/2.",
        ),
    ),
)
