"""The division of labour between fully connected units (Engel et al. 1992, Figs. 13 and 14)."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.core.arrays import Array
from capacitas.feedforward.observables import unit_correlations
from capacitas.papers.claims import Claim, Side, Simulated
from capacitas.papers.drawing import curve, curves, finish
from capacitas.papers.engel.patterns import LOAD_A_WEIGHT, pattern_set
from capacitas.papers.estimates import Value, cell, histogram, line, mean, peak, rows
from capacitas.papers.exhibit import Exhibit, Sampling


def correlations(rng: np.random.Generator, hidden: int, size: int) -> dict[str, Array]:
    """C for each pair of units after one run of ALA."""
    X, y = pattern_set(rng, round(LOAD_A_WEIGHT * hidden * size), size)
    return {"C": unit_correlations(cap.learn(cap.Committee(hidden, "full"), X, y, "ala"))}


def correlation_histograms(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """The distribution of C for K=3 at two sizes."""
    parts = []
    for size in (11, 63):
        C = sampling.sample(correlations, hidden=3, size=size)["C"]
        summary = peak(C).columns("peak") | mean((C - C.mean()) ** 2).columns("variance")
        parts.append(histogram(C, "C", 28, (-1, 0.4)).assign(series=f"N={size}", **summary))
    data = pd.concat(parts)
    curves(ax, data, "C", "density", "correlation between units C", "probability density")
    return data


def mean_correlations(sampling: Sampling, ax: Axes, inset: Axes) -> pd.DataFrame:
    """The mean of C against N, and at N=22 against 1/(K−1)."""
    data = pd.DataFrame(
        {"series": f"K={hidden}", "hidden": hidden, "size": size, "1/(K-1)": 1 / (hidden - 1)}
        | mean(sampling.sample(correlations, hidden=hidden, size=size)["C"]).columns("C")
        for hidden in (3, 5, 7, 9)
        for size in (11, 22, 43, 63)
    )
    curves(ax, data, "size", "C", "inputs N", "mean correlation C", columns=4)
    curve(inset, rows(data, size=22), "1/(K-1)", "C", label="ALA, N=22")
    inset.plot([0, 0.5], [0, -0.5], "k--", linewidth=1, label="Eq. 34, C = −1/(K−1)")
    finish(inset, "1/(K−1)", "mean correlation C")
    return data


def _gradient(data: pd.DataFrame) -> Value:
    series = rows(data, size=22)
    return line(series["1/(K-1)"], series, "C").slope


_SETTINGS = (
    "the paper's α=1.85 is read as the load for each weight, so p=1.85KN. Weights are normalised first, and "
    "runs that fail count too."
)

FIG_13 = Exhibit(
    "13",
    "Correlation between hidden units",
    correlation_histograms,
    "The cosine C between the weights of two units of one fully connected machine. Below zero they point "
    "apart.",
    _SETTINGS,
    (
        Claim(
            "Fig. 13", "Peak of C, K=3, N=63", Simulated("-0.35"), partial(cell, name="peak", series="N=63")
        ),
        Claim(
            "Fig. 13",
            "The distribution sharpens with N: its variance at N=63 over that at N=11",
            Side("below", 1),
            lambda data: cell(data, "variance", series="N=63") / cell(data, "variance", series="N=11"),
        ),
    ),
)
FIG_14 = Exhibit(
    "14",
    "Mean correlation against N and K",
    mean_correlations,
    "The mean cosine C between units, against N. The second panel is the paper's inset: C against K, beside"
    " Eq. 34.",
    f"the paper gives no load, so we take that of Fig. 13: {_SETTINGS}",
    (
        Claim(
            "Fig. 14",
            "Gradient of C against 1/(K−1), N=22",
            Simulated("-1.2"),
            _gradient,
            note="The fitted line has a free intercept. The caption prints the gradient without its sign.",
        ),
    ),
)
