"""Overlaps between solutions of one pattern set (Engel et al. 1992, Figs. 15 and 16)."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.core.arrays import Array
from capacitas.feedforward.observables import overlaps
from capacitas.papers.claims import Claim, Side, Simulated
from capacitas.papers.drawing import curves
from capacitas.papers.engel.patterns import LOAD_A_WEIGHT, pattern_set, seed_from
from capacitas.papers.estimates import Value, cell, histogram, mean, peak
from capacitas.papers.exhibit import Exhibit, Sampling

INPUTS_A_UNIT = 49


def four_solutions(
    rng: np.random.Generator, model: Any, kind: Literal["gaussian", "binary"]
) -> dict[str, Array]:
    """The overlaps of one run of ALA from zero and three from random starts, and of the first three alone."""
    weights = model.hidden * INPUTS_A_UNIT
    size = weights if model.wiring == "tree" else INPUTS_A_UNIT
    X, y = pattern_set(rng, round(LOAD_A_WEIGHT * weights), size, kind)
    learners = [cap.ALA(), *[cap.ALA(start="gaussian")] * 3]
    solutions = [cap.learn(model, X, y, learner, seed=seed_from(rng)) for learner in learners]
    every = overlaps(solutions)
    found = {"q": every.q, "q_of_three": overlaps(solutions[:3]).q}
    return found | {"D": every.D} if model.wiring == "full" else found


def overlap_histograms(ax: Axes, samples: dict[str, Array], xlabel: str) -> pd.DataFrame:
    """One histogram for each entry of `samples`, with its peak, mean and standard deviation."""
    data = pd.concat(
        histogram(values, "overlap", 32, (-0.7, 0.9)).assign(
            series=name,
            **peak(values).columns("peak"),
            **mean(values).columns("mean"),
            deviation=values.std(),
        )
        for name, values in samples.items()
    )
    curves(ax, data, "overlap", "density", xlabel, "probability density", columns=3)
    return data


def tree_overlaps(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """The distribution of q on the tree, from M=3 and M=4 solutions."""
    three, five = (sampling.sample(four_solutions, model=cap.Committee(K), kind="binary") for K in (3, 5))
    samples = {"K=3, M=3": three["q_of_three"], "K=3, M=4": three["q"], "K=5, M=4": five["q"]}
    drop = mean(three["q"].mean(axis=(1, 2)) - three["q_of_three"].mean(axis=(1, 2)))
    return overlap_histograms(ax, samples, "overlap q").assign(**drop.columns("fourth_solution_change"))


def full_overlaps(sampling: Sampling, ax: Axes) -> pd.DataFrame:
    """The distributions of q and D with full wiring, and of q on the tree for comparison."""
    full = sampling.sample(four_solutions, model=cap.Committee(3, "full"), kind="gaussian")
    tree = sampling.sample(four_solutions, model=cap.Committee(3), kind="binary")
    return overlap_histograms(ax, {"q": full["q"], "D": full["D"], "q of the tree": tree["q"]}, "overlap")


def _offset_of_D(data: pd.DataFrame) -> Value:
    offset = cell(data, "mean", series="D") / cell(data, "deviation", series="D")
    return Value(abs(offset.value), offset.half_width)


FIG_15 = Exhibit(
    "15",
    "Overlaps between solutions of the tree",
    tree_overlaps,
    "The overlaps of the solutions that ALA reaches from different starts. Fig. 3 has the overlap of "
    "typical solutions.",
    "N=49 is read as the inputs of one unit, since 49 is a multiple of neither 3 nor 5. Weights are "
    "normalised first. Runs that fail count too, with their best weights. A peak is the highest point after "
    "smoothing over half a standard deviation.",
    (
        *(
            Claim(
                "Fig. 15", f"Peak of q, {name}", Simulated(printed), partial(cell, name="peak", series=name)
            )
            for name, printed in (("K=3, M=3", "0.2"), ("K=3, M=4", "0.2"), ("K=5, M=4", "0.14"))
        ),
        Claim(
            "Fig. 15",
            "q falls as solutions are added: the change of its mean from M=3 to M=4, K=3",
            Side("below"),
            partial(cell, name="fourth_solution_change", series="K=3, M=4"),
        ),
    ),
)
FIG_16 = Exhibit(
    "16",
    "Overlaps between fully connected solutions",
    full_overlaps,
    "q is the overlap of matched units of two solutions, and D that of the unmatched ones. Matching picks "
    "the pairs that overlap most, which alone pushes q up and D down.",
    "α=1.85 is read as the load for each weight. Units are matched so as to make the sum of q largest.",
    (
        Claim("Fig. 16", "Mean of q, K=3, N=49", Simulated("0.15"), partial(cell, name="mean", series="q")),
        Claim(
            "Fig. 16",
            "q is smaller than on the tree: the difference of the means",
            Side("below"),
            lambda data: cell(data, "mean", series="q") - cell(data, "mean", series="q of the tree"),
        ),
        Claim(
            "Fig. 16",
            "D is distributed around zero: the distance of its mean from zero, in standard deviations",
            Side("below", 1),
            _offset_of_D,
        ),
    ),
)
