"""Local fields and embedding strengths after adaptive least action (Engel et al. 1992, Figs. 8 and 9)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.core.arrays import Array
from capacitas.feedforward.observables import embedding_strengths, local_fields
from capacitas.papers.claims import Claim, Side, Simulated
from capacitas.papers.drawing import curves
from capacitas.papers.engel.patterns import pattern_set
from capacitas.papers.estimates import Value, cell, histogram, mean, rows
from capacitas.papers.exhibit import Exhibit, Sampling


def after_learning(rng: np.random.Generator, model: Any, size: int, count: int) -> dict[str, Array]:
    """The fields and strengths of one run of ALA."""
    X, y = pattern_set(rng, count, size)
    solution = cap.learn(model, X, y, "ala")
    return {"fields": local_fields(solution, X, y), "strengths": embedding_strengths(solution)}


def at_capacity(sampling: Sampling) -> dict[str, dict[str, Array]]:
    """Runs of ALA at its own capacity, on the tree and on the fully connected machine."""
    found = {}
    for wiring, size in (("tree", 147), ("full", 49)):
        machine = {"model": "committee", "hidden": 3, "wiring": wiring, "size": size, "learner": "ala"}
        (capacity,) = sampling.run(machine)
        if capacity.count is None:
            raise cap.CapacitasError(capacity.message)
        model, count = cap.Committee(3, wiring), round(capacity.count)
        found[wiring] = sampling.sample(after_learning, model=model, size=size, count=count)
    return found


def field_histograms(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """The distribution of the local fields."""
    data = pd.concat(
        histogram(runs["fields"], "field", 40, (-4, 4)).assign(series=wiring)
        for wiring, runs in at_capacity(sampling).items()
    )
    curves(ax, data, "field", "density", "local field h", "probability density")
    return data


def strength_histograms(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """The distribution of the embedding strengths that are not zero, and the share that are."""
    data = pd.concat(
        histogram(runs["strengths"], "strength", 30, (1e-12, 15)).assign(
            series=wiring, **mean(100 * (runs["strengths"] == 0)).columns("percent_zero")
        )
        for wiring, runs in at_capacity(sampling).items()
    )
    labels = data["series"] + data["percent_zero"].map(": {:.0f}% are zero".format)
    curves(
        ax, data.assign(series=labels), "strength", "density", "embedding strength x", "probability density"
    )
    ax.set_yscale("log")
    return data


def _distance_between_wirings(data: pd.DataFrame, name: str) -> float:
    """The largest gap between the two cumulative distributions."""
    density = data.pivot_table("density", name, "series")
    gaps = (density["tree"] - density["full"]).iloc[::-1].cumsum() * np.diff(density.index)[0]
    return float(gaps.abs().max())


def _step_at_zero(data: pd.DataFrame) -> Value:
    tree = rows(data, series="tree").assign(bin=lambda part: np.floor(part["field"] / 0.2))
    return cell(tree, "density", bin=0) / cell(tree, "density", bin=-1)


_SETTINGS = (
    "K=3 with N=147 for the tree and N=49 for full wiring, as in the text (the caption has N=63). The load "
    "is the capacity that we measure for ALA, and runs that fail count too, with their best weights."
)
_ALIKE = "The two wirings are alike in {}: the largest gap between their cumulative distributions"

FIG_8 = Exhibit(
    "8",
    "Local fields after learning",
    field_histograms,
    "The local fields after learning. A field below zero is a wrong vote, which the other units must "
    "outvote.",
    _SETTINGS,
    (
        Claim(
            "Fig. 8",
            "Small negative fields are moved up: the density just above zero over that just below, tree",
            Side("above", 1),
            _step_at_zero,
        ),
        Claim(
            "Fig. 8",
            _ALIKE.format("h"),
            Side("below", 0.05),
            partial(_distance_between_wirings, name="field"),
        ),
    ),
)
FIG_9 = Exhibit(
    "9",
    "Embedding strengths after learning",
    strength_histograms,
    "The strengths of the runs of Fig. 8. Those that are exactly zero are counted in the legend.",
    _SETTINGS,
    (
        *(
            Claim(
                "Fig. 9",
                f"Percentage of strengths that are zero, {name}",
                Simulated(printed),
                partial(cell, name="percent_zero", series=wiring),
                note="We count exact zeros. The paper may have counted the first bin of a histogram.",
            )
            for wiring, name, printed in (("tree", "tree", "77"), ("full", "full wiring", "74"))
        ),
        Claim(
            "Fig. 9",
            _ALIKE.format("x"),
            Side("below", 0.05),
            partial(_distance_between_wirings, name="strength"),
        ),
    ),
)
