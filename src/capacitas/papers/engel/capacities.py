"""The capacities that learning reaches (Engel et al. 1992, Figs. 10 to 12)."""

import contextlib
import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import chdtri

import capacitas as cap
from capacitas.papers.claims import Claim, Side, Simulated
from capacitas.papers.drawing import curve, finish
from capacitas.papers.estimates import Value, cell, line, measured, rows
from capacitas.papers.exhibit import Exhibit, Sampling
from capacitas.plots.style import COLOURS

UNITS = (3, 5, 7)
BOTH_KINDS = {"kind": ["gaussian", "binary"]}
EPSILONS = (1e-5, 5e-5, 2e-4, 5e-4, 1e-3, 2e-3)


def capacity_table(results: Iterable[cap.Measurement]) -> pd.DataFrame:
    """One row a measurement of a committee."""
    found = []
    for result in results:
        given, alpha = result.parameters, measured(result)
        per_weight = alpha * (1 / given["hidden"] if given["wiring"] == "full" else 1)
        row = {key: given[key] for key in ("wiring", "hidden", "size", "learner")}
        row |= {"epsilon": given.get("learner.epsilon"), "patterns": given["patterns.kind"]}
        found.append(
            row | alpha.columns("alpha") | per_weight.columns("per_weight") | {"trials": result.trials}
        )
    return pd.DataFrame(found)


def against_size(data: pd.DataFrame, paper: Axes, beyond: Axes, y: str, ylabel: str) -> None:
    """The paper's plot of ALA on both kinds of pattern, and a second with anneal beside ALA."""
    hollow = {"markerfacecolor": "white", "linestyle": ":"}
    for ax, learner, patterns, name, style in (
        (paper, "ala", "gaussian", "ALA, Gaussian", {}),
        (paper, "ala", "binary", "ALA, binary", hollow),
        (beyond, "anneal", "gaussian", "anneal", {}),
        (beyond, "ala", "gaussian", "ALA", hollow),
    ):
        for turn, hidden in enumerate(UNITS):
            series = rows(data, hidden=hidden, learner=learner, patterns=patterns)
            curve(ax, series, "size", y, turn, label=f"{name}, K={hidden}", **style)
        finish(ax, "inputs N", ylabel)


def tree_capacity(sampling: Sampling, paper: Axes, beyond: Axes) -> pd.DataFrame:
    """ALA and anneal on the tree, with the capacity after one step of symmetry breaking."""
    trees = [
        {"model": "committee", "hidden": hidden, "size": [hidden * inputs for inputs in (5, 11, 23, 49)]}
        for hidden in UNITS
    ]
    ala = sampling.run(*(tree | {"learner": "ala", "patterns": BOTH_KINDS} for tree in trees))
    anneal = sampling.run(
        *(
            tree | {"learner": "anneal", "precision": f"{1 if tree['hidden'] == 3 else sampling.rough}%"}
            for tree in trees
        ),
        effort=0.4,
    )
    data = capacity_table(ala + anneal)
    theory = {hidden: cap.predict(cap.Committee(hidden), "1rsb").alpha for hidden in UNITS}
    data["one_step"] = data["hidden"].map(theory)
    for turn, (hidden, alpha) in enumerate(theory.items()):
        beyond.axhline(alpha, color=COLOURS[turn], linestyle="--", linewidth=1, label=f"theory, K={hidden}")
    against_size(data, paper, beyond, "alpha", "capacity α")
    finish(beyond, "inputs N", "capacity α", columns=3)
    return data


def full_capacity(sampling: Sampling, paper: Axes, beyond: Axes, inset: Axes) -> pd.DataFrame:
    """ALA and anneal with full wiring, against N and at N=27 against K."""
    full = {"model": "committee", "wiring": "full"}
    grid, more = full | {"hidden": UNITS, "size": [7, 15, 27, 43]}, full | {"hidden": [9], "size": 27}
    rough = {"precision": f"{sampling.rough}%"}
    binary = grid | rough | {"patterns": {"kind": "binary"}}
    ala = sampling.run(*(table | {"learner": "ala"} for table in (grid, binary, more)))
    anneal = sampling.run(*(table | rough | {"learner": "anneal"} for table in (grid, more)), effort=0.4)
    data = capacity_table(ala + anneal)
    against_size(data, paper, beyond, "alpha", "capacity α")
    for turn, (learner, name) in enumerate((("ala", "ALA"), ("anneal", "anneal"))):
        series = rows(data, size=27, learner=learner, patterns="gaussian")
        curve(inset, series, "hidden", "alpha", 3 + turn, label=name)
    inset.plot([3, 9], [6, 18], "k--", linewidth=1, label="2K")
    finish(inset, "hidden units K, at N=27", "capacity α", columns=3)
    return data


def stopping_parameter(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """ALA's capacity against √ε, extended to ε=0 from the three smallest values."""
    learners = [cap.ALA(epsilon=epsilon) for epsilon in EPSILONS]
    results = sampling.run(
        {"model": "committee", "hidden": 3, "wiring": "full", "size": 43, "learner": learners},
        {"model": "committee", "hidden": 3, "wiring": "tree", "size": 129, "learner": learners},
        effort=2,
    )
    parts = []
    for turn, (wiring, weights) in enumerate((("full", 3), ("tree", 1))):
        series, limit = results.where(wiring=wiring), Value(math.nan, math.nan)
        with contextlib.suppress(cap.CapacitasError):  # points that reject the line leave no limit
            fit = cap.extrapolate(series[:3], against="epsilon", exponent=0.5)
            limit = Value(fit.alpha, fit.high - fit.alpha) * (1 / weights)
        part = capacity_table(series).assign(root_epsilon=np.sqrt(EPSILONS), **limit.columns("limit"))
        curve(ax, part, "root_epsilon", "per_weight", turn, label=f"{wiring}, N={series[0].size}")
        at_zero = part[:1].assign(root_epsilon=0.0)
        curve(ax, at_zero, "root_epsilon", "limit", turn, markerfacecolor="white", label="its limit")
        parts.append(part)
    finish(ax, "√ε", "capacity for each weight")
    return pd.concat(parts)


def _largest(data: pd.DataFrame, hidden: int, name: str = "per_weight", learner: str = "ala") -> Value:
    return cell(data.sort_values("size")[::-1], name, hidden=hidden, learner=learner, patterns="gaussian")


def _stronger_size_effect(data: pd.DataFrame) -> Value:
    """The rise from the smallest size to the largest, binary less Gaussian, averaged over K."""
    total = Value(0.0)
    for hidden in UNITS:
        for patterns, sign in (("binary", -1), ("gaussian", 1)):
            series = rows(data, learner="ala", patterns=patterns)
            small, large = (cell(series, "alpha", hidden=hidden, size=hidden * inputs) for inputs in (5, 49))
            total -= (large - small) * sign
    return total * (1 / len(UNITS))


def _slope_in_units(data: pd.DataFrame) -> Value:
    series = rows(data, size=27, learner="ala", patterns="gaussian")
    return line(series["hidden"], series, "alpha").slope


def _misfit(data: pd.DataFrame, wiring: str) -> float:
    series = rows(data, wiring=wiring)
    return line(series["root_epsilon"], series, "per_weight").misfit


_FREEDOM = len(EPSILONS) - 2
_MOST_MISFIT = float(chdtri(_FREEDOM, 0.05)) / _FREEDOM
_SETTINGS = (
    "ε=5e-5 as in the paper, and at most 1000p steps. Anneal has its default budget. Without --full, some "
    "curves that no claim rests on are measured to 2% and not 1%."
)

FIG_10 = Exhibit(
    "10",
    "What learning reaches on the tree",
    tree_capacity,
    "First panel: the paper's learner, ALA, on Gaussian and on ±1 patterns. Second panel: annealed message "
    "passing on Gaussian patterns, beside ALA and the one-step theory.",
    f"5, 11, 23 and 49 inputs for each unit. {_SETTINGS}",
    (
        *(
            Claim(
                "Fig. 10",
                f"Capacity of ALA on the tree, K={hidden}, N={49 * hidden}",
                Simulated("2"),
                partial(_largest, hidden=hidden),
            )
            for hidden in UNITS
        ),
        Claim(
            "Fig. 10",
            "Binary patterns depend more on N: their rise from the least N to the largest, less the Gaussian",
            Side("above"),
            _stronger_size_effect,
        ),
        Claim(
            "Sec. VII",
            "The gap to theory may lie with the algorithm: the gain of anneal over ALA, K=3, N=147",
            Side("above"),
            lambda data: _largest(data, 3, learner="anneal") - _largest(data, 3),
        ),
    ),
)
FIG_11 = Exhibit(
    "11",
    "What learning reaches with full wiring",
    full_capacity,
    "First panel: ALA on Gaussian and on ±1 patterns. Second panel: annealed message passing beside it. "
    "Third panel: both against K.",
    f"N = 7, 15, 27 and 43, and K from 3 to 9 for the gradient. {_SETTINGS}",
    (
        *(
            Claim(
                "Fig. 11",
                f"Capacity of ALA with full wiring is 2K: α/K for K={hidden}, N=43",
                Simulated("2"),
                partial(_largest, hidden=hidden),
            )
            for hidden in UNITS
        ),
        Claim("Fig. 11", "Gradient of the capacity against K, N=27", Simulated("2.0"), _slope_in_units),
    ),
)
FIG_12 = Exhibit(
    "12",
    "Capacity against the stopping parameter",
    stopping_parameter,
    "A smaller ε lets ALA try for longer. The open symbols extend the three smallest values along a line to"
    " ε=0.",
    "K=3 and Gaussian patterns, ε from 1e-5 to 2e-3, and at most 1000p steps. The tree has N=129 as in the "
    "text: the caption's 139 is not a multiple of 3.",
    (
        Claim(
            "Fig. 12",
            "α/K at ε=0 with full wiring",
            Simulated("2.2"),
            partial(cell, name="limit", wiring="full"),
        ),
        Claim(
            "Fig. 12", "α at ε=0 on the tree", Simulated("2.02"), partial(cell, name="limit", wiring="tree")
        ),
        Claim(
            "Abstract",
            "Full wiring stores more for each weight than the tree: the difference at ε=5e-5",
            Side("above"),
            lambda data: (
                cell(data, "per_weight", wiring="full", epsilon=5e-5)
                - cell(data, "per_weight", wiring="tree", epsilon=5e-5)
            ),
        ),
        Claim(
            "Fig. 12",
            "Full wiring is linear in √ε: χ² for each degree of freedom, against its 5% limit",
            Side("below", _MOST_MISFIT),
            partial(_misfit, wiring="full"),
        ),
        Claim(
            "Fig. 12",
            "The tree is not linear in √ε: χ² for each degree of freedom, against its 5% limit",
            Side("above", _MOST_MISFIT),
            partial(_misfit, wiring="tree"),
        ),
    ),
)
