"""The simple algorithm, which trains one branch after another (Engel et al. 1992, Figs. 5 to 7)."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.feedforward import theory
from capacitas.papers.claims import Claim, Digits, Erratum, Exactly, Printed, Side
from capacitas.papers.drawing import curve, finish
from capacitas.papers.estimates import Value, cell, rows
from capacitas.papers.exhibit import Exhibit, Sampling
from capacitas.plots.style import COLOURS


def field_distributions(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """The patterns at each summed vote after each step, in units of N/K, for pK/N = 5."""
    steps = theory.sequential_fields(cap.Committee(hidden=5), alpha=1)
    data = pd.DataFrame(
        {"step": step, "field": int(field), "patterns": float(5 * share)}
        for step, shares in enumerate(steps)
        for field, share in shares.items()
    )
    for turn, name, part in ((0, "right", data["field"] > 0), (1, "tied or wrong", data["field"] <= 0)):
        bars = data[part]
        drawn = ax.bar(
            bars["field"], 0.14 * bars["patterns"], bottom=bars["step"], color=COLOURS[turn], label=name
        )
        ax.bar_label(drawn, [f"{mass:.3g}" for mass in bars["patterns"]], fontsize="small")
    ax.set(ylim=(0, 6), yticks=range(6))
    finish(ax, "summed vote h", "units trained (bars: patterns, in N/K)")
    return data


def sequential_capacities(units: Iterable[int]) -> pd.DataFrame:
    """The exact capacity for each number of hidden units, in the scalings of Figs. 6 and 7."""
    hidden = np.array(list(units))
    alpha = np.array([float(cap.sequential_capacity(cap.Committee(count))) for count in hidden])
    columns = {"pK/N": alpha * hidden, "N/pK": 1 / (alpha * hidden), "p√K/N": alpha * np.sqrt(hidden)}
    return pd.DataFrame({"hidden": hidden, "alpha": alpha} | columns)


def sequential_growth(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """pK/N against K, beside what one branch stores."""
    data = sequential_capacities(range(1, 102, 2))
    curve(ax, data, "hidden", "pK/N", marker="o", markersize=3, label="the simple algorithm")
    ax.axhline(2, color=COLOURS[1], linestyle="--", label="one branch")
    ax.set_ylim(bottom=0)
    finish(ax, "hidden units K", "capacity pK/N")
    return data


def sequential_scaling(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """p√K/N against N/pK, beside Eq. 38 as it is printed."""
    data = sequential_capacities([3, 5, 7, 11, 15, 21, 31, 45, 65, 101, 151, 201, 301, 451, 701, 1001])
    data["eq38"] = 3.086 - 0.87 / np.sqrt(data["hidden"])
    curve(ax, data, "N/pK", "p√K/N", marker="o", markersize=4, label="exact")
    curve(ax, data, "N/pK", "eq38", 1, label="Eq. 38 as printed")
    ax.set_xlim(left=0)
    finish(ax, "N/pK", "p√K/N")
    return data


def _coefficient(data: pd.DataFrame, power: int) -> Value:
    """A coefficient of p√K/N in powers of 1/√K. The error is its change when the fit takes in smaller K."""
    fits = [
        np.polynomial.polynomial.polyfit(part["hidden"] ** -0.5, part["p√K/N"], 2)[power]
        for part in (data[data["hidden"] > least] for least in (100, 20))
    ]
    return Value(fits[0], abs(fits[0] - fits[1]))


def _gain_of_the_best_rule(_: pd.DataFrame) -> float:
    models = [cap.Committee(hidden) for hidden in range(1, 12, 2)]
    gains = [theory.sequential_programme(model) - float(cap.sequential_capacity(model)) for model in models]
    return round(max(gains), 9)


_TABLE: dict[int, Printed] = {
    1: Exactly(2),
    3: Exactly(4),
    5: Exactly(5.5, "5 1/2"),
    7: Exactly(6 + 24 / 33, "6 24/33"),
    9: Digits("7.80"),
    11: Digits("8.76"),
}

FIG_5 = Exhibit(
    "5",
    "The simple algorithm, step by step",
    field_distributions,
    "Read upwards. Each new unit learns the 2N/K patterns with the lowest summed vote and votes at random "
    "on the rest.",
    claims=(
        Claim(
            "Eq. 37",
            "Patterns at h=−1 after one step, in N/K",
            Exactly(1.5),
            partial(cell, name="patterns", step=1, field=-1),
        ),
        Claim(
            "Sec. VI",
            "Patterns at h=0 after two steps, in N/K",
            Exactly(3, "1.5 + 1.5"),
            partial(cell, name="patterns", step=2, field=0),
        ),
        Claim(
            "Fig. 5",
            "Five units store pK/N=5: the lowest vote after them",
            Side("above"),
            lambda data: rows(data, step=5)["field"].min(),
        ),
    ),
)
FIG_6 = Exhibit(
    "6",
    "Capacity of the simple algorithm",
    sequential_growth,
    "The exact capacity of a tree whose branches are trained one after another.",
    claims=(
        *(
            Claim("Sec. VI", f"pK/N for K={hidden}", printed, partial(cell, name="pK/N", hidden=hidden))
            for hidden, printed in _TABLE.items()
        ),
        Claim(
            "Sec. VI",
            "Taking the lowest votes first is best: the gain of a linear programme, up to K=11",
            Exactly(0),
            _gain_of_the_best_rule,
        ),
        Claim(
            "Sec. VI",
            "pK/N with votes (2,2,1,1,1)",
            Exactly(6),
            lambda _: float(5 * cap.sequential_capacity(cap.Committee(5, votes=(2, 2, 1, 1, 1)))),
            note="The units are trained in that order.",
        ),
        Claim(
            "Sec. VI",
            "p/N falls with K: its largest change from K to K+2",
            Side("below"),
            lambda data: data["alpha"].diff().max(),
        ),
    ),
)
FIG_7 = Exhibit(
    "7",
    "Scaling of the simple algorithm",
    sequential_scaling,
    "The exact capacities beside the expansion of Eq. 38. Large K lies to the left.",
    "K from 3 to 1001. The coefficients come from a fit with three terms to K above 100.",
    (
        Claim("Eq. 38", "Coefficient of 1/√K", Digits("3.086"), partial(_coefficient, power=0)),
        Claim(
            "Eq. 38",
            "Coefficient of 1/K",
            Digits("-0.87"),
            partial(_coefficient, power=1),
            Erratum(
                Digits("-1.54"),
                "The printed coefficient does not fit the paper's own table of exact values.",
            ),
            "The coefficient drifts slowly towards zero as K grows, and this is its value for K from 100 to "
            "1000.",
        ),
    ),
)
