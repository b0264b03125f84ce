"""The tree in replica symmetry (Engel et al. 1992, Figs. 2 and 3)."""

import math
from bisect import bisect
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.feedforward import theory
from capacitas.papers.claims import Claim, Digits, Erratum, Exactly, Side
from capacitas.papers.drawing import curve, finish
from capacitas.papers.estimates import Value, cell, rows
from capacitas.papers.exhibit import Exhibit, Sampling

TREE = cap.Committee(hidden=3)


def capacity_against_units(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """Eq. 18 for K from 1 to 59, with its asymptote, one-step breaking and the rigorous bound."""
    data = pd.DataFrame(
        {
            "hidden": hidden,
            "root_hidden": math.sqrt(hidden),
            "rs": cap.predict(cap.Committee(hidden), "rs").alpha,
            "one_step": cap.predict(cap.Committee(hidden), "1rsb" if hidden > 1 else "rs").alpha
            if hidden <= 9
            else math.nan,
            "bound": cap.predict(cap.Committee(hidden), "bound").alpha,
            "asymptote": theory.rs_asymptote(hidden, terms=1),
            "two_terms": theory.rs_asymptote(hidden, terms=2),
        }
        for hidden in range(1, 60, 2)
    )
    curve(ax, data, "root_hidden", "rs", 0, marker="o", markersize=3, label="replica symmetric")
    curve(ax, data, "root_hidden", "one_step", 2, marker="^", markersize=4, label="one-step breaking")
    curve(ax, data, "root_hidden", "bound", 3, label="rigorous bound")
    curve(ax, data, "root_hidden", "asymptote", 1, label="6√(2K/π)")
    curve(ax, data, "root_hidden", "two_terms", 6, label="6√(2K/π) − 9")
    ax.set_ylim(bottom=0)
    finish(ax, "√K", "capacity α")
    return data


def overlap_against_load(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """The saddle point of Eq. 16 for K=3, and where it stops being stable."""
    saddle, edge = theory.overlap_curve(TREE, points=100), theory.instability_load(TREE)
    data = pd.DataFrame({"q": saddle.q, "alpha": saddle.alpha, "stable": saddle.alpha < edge.alpha})
    curve(ax, rows(data, stable=True), "q", "alpha", 0, label="stable")
    curve(ax, rows(data, stable=False), "q", "alpha", 1, label="unstable")
    ax.plot(edge.q, edge.alpha, "ko", label=f"instability, α = {edge.alpha:.2f}")
    ax.plot(1, cap.predict(TREE, "rs").alpha, "ks", label="capacity in replica symmetry")
    finish(ax, "overlap q", "load α")
    return data


def _growth(_: pd.DataFrame) -> Value:
    """The slope against √K at large K. Its change from smaller K bounds the error."""
    roots = np.array([101, 301, 999])
    slopes = np.diff([cap.predict(cap.Committee(root**2), "rs").alpha for root in roots]) / np.diff(roots)
    return Value(slopes[1], abs(slopes[1] - slopes[0]))


def _instability(_: pd.DataFrame) -> Value:
    edge = theory.instability_load(TREE)
    return Value(edge.alpha, edge.error)


def _unanimous_load(_: pd.DataFrame, inputs: int = 10**6) -> float:
    """From Cover's count. The branches read separate inputs, so their chances multiply."""
    counts = range(1, 10 * inputs)
    return bisect(counts, False, key=lambda count: cap.cover_probability(count, inputs) ** 3 < 0.5) / (
        3 * inputs
    )


_SLIP = "The printed value is a numerical slip in Eq. 18."

FIG_2 = Exhibit(
    "2",
    "Capacity of the tree in replica symmetry",
    capacity_against_units,
    "The capacity of the tree in replica symmetry, beside the paper's asymptote with one term and with two,"
    " one step of symmetry breaking, and the rigorous bound of Mitchison and Durbin.",
    claims=(
        Claim("Eq. 18", "Replica-symmetric capacity, K=1", Exactly(2), partial(cell, name="rs", hidden=1)),
        *(
            Claim(
                "Eq. 18",
                f"Replica-symmetric capacity of the tree, K={hidden}",
                Digits(printed),
                partial(cell, name="rs", hidden=hidden),
                Erratum(Digits(right), _SLIP) if right else None,
            )
            for hidden, printed, right in (
                (3, "4.02", ""),
                (5, "5.78", "5.7688"),
                (7, "7.30", "7.3119"),
                (9, "8.70", "8.7102"),
            )
        ),
        Claim(
            "Sec. III",
            "Slope of the capacity against √K at large K",
            Exactly(6 * math.sqrt(2 / math.pi), "6√(2/π) = 4.7873"),
            _growth,
        ),
        Claim(
            "Sec. III",
            "Replica symmetry violates the bound: its capacity over the bound at K=59",
            Side("above", 1),
            lambda data: cell(data, "rs", hidden=59) / cell(data, "bound", hidden=59),
        ),
        Claim(
            "Sec. IV",
            "Symmetry breaking lowers the capacity: its largest ratio to replica symmetry, K=3 to 9",
            Side("below", 1),
            lambda data: (data["one_step"] / data["rs"]).iloc[1:].max(),
        ),
    ),
)
FIG_3 = Exhibit(
    "3",
    "Load against overlap, K=3",
    overlap_against_load,
    "The load at which two solutions have the overlap q. The dashed part is where our test of stability "
    "against symmetry breaking fails. The paper makes no such test.",
    claims=(
        Claim(
            "Sec. III",
            "q rises with the load: the least slope dα/dq",
            Side("above"),
            lambda data: (data["alpha"].diff() / data["q"].diff()).min(),
        ),
        Claim(
            "Sec. III",
            "q is positive at every load: q at α=0.001",
            Side("above"),
            lambda _: cap.order_parameters(TREE, 0.001).q,
        ),
        Claim(
            "Sec. III",
            "The parity machine keeps q=0 at low loads: q at α=1, K=3",
            Exactly(0),
            lambda _: cap.order_parameters(cap.Parity(3), 1.0).q,
        ),
        Claim(
            "Eq. 20",
            "Slope of q at α=0, K=3",
            Exactly(3 / (4 * math.pi), "3/4π = 0.2387"),
            lambda _: theory.overlap_slope(TREE),
            Erratum(Exactly(3 / (2 * math.pi), "3/2π"), "The slope is (2K/π)[2^(1−K) C(K−1, (K−1)/2)]²."),
            "The formula is garbled in our scanned copy, and is taken as it reads there.",
        ),
        Claim(
            "Sec. IV",
            "J* exists up to α=2/K: the load at which all three branches store half the sets, N=3,000,000",
            Digits("0.666"),
            _unanimous_load,
        ),
        Claim(
            "Sec. IV",
            "Replica symmetry holds up to α=2/K: the load at which it turns unstable, K=3",
            Side("above", 2 / 3),
            _instability,
        ),
        Claim(
            "Sec. VII",
            "Fig. 15 suggests unbroken symmetry at α=1.85: the load at which it turns unstable, K=3",
            Side("above", 1.85),
            _instability,
            Erratum(
                Digits("1.7299"),
                "ALA does not sample solutions evenly, so its overlaps say nothing about replica symmetry.",
            ),
        ),
    ),
)
