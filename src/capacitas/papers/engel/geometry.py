"""The two wirings, and the shape of the set of solutions (Engel et al. 1992, Figs. 1 and 4)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from scipy.ndimage import label

import capacitas as cap
from capacitas.core.arrays import Array
from capacitas.feedforward.observables import local_fields
from capacitas.papers.claims import Claim, Exactly, Side
from capacitas.papers.drawing import finish
from capacitas.papers.engel.patterns import pattern_set, seed_from
from capacitas.papers.estimates import rows
from capacitas.papers.exhibit import Exhibit, Sampling
from capacitas.plots.style import COLOURS, GREY

LOW_LOAD, HIGH_LOAD = 0.5, 1.3
_SHADES = ListedColormap([COLOURS[0], "#b0b0b0", "#d0d0d0", "#e8e8e8", "#ffffff"])


def wirings(sampling: Sampling, left: Axes, right: Axes) -> pd.DataFrame:
    """Which input feeds which hidden unit, for N=9 and K=3."""
    links = [("tree", site, site // 3) for site in range(9)]
    links += [("full", site, unit) for site in range(9) for unit in range(3)]
    data = pd.DataFrame(links, columns=["wiring", "input", "unit"])
    for ax, wiring, title in ((left, "tree", "(a) tree"), (right, "full", "(b) fully connected")):
        for site, unit in rows(data, wiring=wiring)[["input", "unit"]].to_numpy():
            ax.plot([site, 3 * unit + 1, 4], [0, 1, 2], color=COLOURS[unit], linewidth=1)
        for height, places in enumerate([range(9), [1, 4, 7], [4]]):
            ax.scatter(places, [height] * len(places), s=200, c="white", edgecolors=GREY, zorder=3)
        ax.set_yticks([0, 1, 2], ["inputs ξ", "hidden σ", "output η"])
        ax.set(title=title, xticks=[], frame_on=False)
        ax.tick_params(length=0)
        ax.grid(False)
    return data


def three_solutions(rng: np.random.Generator, size: int, count: int, unanimous: bool) -> Array:
    """The local fields of three solutions of one pattern set, the first `unanimous` if asked."""
    model = cap.Committee(hidden=3)
    for _ in range(200):
        X, y = pattern_set(rng, count, size)
        found = [cap.learn(model, X, y, "anneal", seed=seed_from(rng)) for _ in range(3)]
        fields = np.array([local_fields(solution, X, y) for solution in found])
        if unanimous:
            for unit, block in enumerate(np.split(X, 3, axis=1)):
                branch = cap.learn(cap.Perceptron(), block, y)
                fields[0, :, unit] = local_fields(branch, block, y)[:, 0]
        if (np.median(fields, axis=2) > 0).all() and (not unanimous or (fields[0] > 0).all()):
            return fields
    raise cap.CapacitasError(f"No set of {count} patterns was stored three times. Use fewer patterns.")


def solution_space(sampling: Sampling, left: Axes, right: Axes) -> pd.DataFrame:
    """The number of wrong patterns on the plane through three solutions, at a low load and a high one."""
    rng, size, steps, parts = np.random.default_rng(sampling.seed), 30, np.arange(-60, 91) / 50, []
    for ax, alpha, first in ((left, LOW_LOAD, "unanimous J*"), (right, HIGH_LOAD, "solution 1")):
        fields = three_solutions(rng, size, round(alpha * size), unanimous=alpha < 2 / 3)
        s, t = np.meshgrid(steps, steps)
        # Fields are linear in the weights, and a pattern is stored when its median field is positive.
        mixed = np.tensordot(np.stack([1 - s - t, s, t], axis=-1), fields, axes=1)
        errors = (np.median(mixed, axis=-1) <= 0).sum(axis=-1)
        parts.append(pd.DataFrame({"alpha": alpha, "s": s.ravel(), "t": t.ravel(), "errors": errors.ravel()}))
        shades = BoundaryNorm([0, 1, 2, 4, 8], 5, extend="max")
        mesh = ax.pcolormesh(s, t, errors, cmap=_SHADES, norm=shades)
        bar = ax.figure.colorbar(mesh, label=f"wrong patterns at α = {alpha}")
        bar.set_ticks([0.5, 1.5, 3, 6], labels=["0", "1", "2–3", "4–7"])
        ax.plot(0, 0, "k*", markerfacecolor=COLOURS[4], markersize=7, markeredgewidth=0.5, label=first)
        ax.plot([1, 0], [0, 1], "k+", label="solutions 2 and 3")
        finish(ax, "s, towards solution 2", "t, towards solution 3")
    return pd.concat(parts)


def _solved(data: pd.DataFrame, alpha: float) -> pd.DataFrame:
    return rows(data, alpha=alpha).pivot_table("errors", "s", "t") == 0


def _broken_midpoints(data: pd.DataFrame) -> float:
    """How many solutions on the grid have no solution halfway between them and J*."""
    solved = _solved(data, LOW_LOAD)
    ends = solved.iloc[::2, ::2]
    midpoints = solved.reindex(index=ends.index.to_numpy() / 2, columns=ends.columns.to_numpy() / 2)
    return float((ends.to_numpy() & ~midpoints.to_numpy()).sum())


FIG_1 = Exhibit(
    "1",
    "The two wirings",
    wirings,
    "A committee machine with nine inputs and three hidden units, whose majority is the output. In the tree "
    "each unit reads its own block of the inputs. In the fully connected machine each reads them all.",
)
FIG_4 = Exhibit(
    "4",
    "A slice of the solution space",
    solution_space,
    "The paper has a sketch, and this is a real slice: the weights J₁ + s(J₂ − J₁) + t(J₃ − J₁), blue where"
    " they store every pattern. In the first panel the load is low, and J₁ = J* has every unit vote right. "
    "In the second the load is high.",
    "a tree with K=3, N=30 and Gaussian patterns. The solutions come from anneal with three seeds, and J* "
    "from the exact perceptron learner. The pattern set is the first for which all three are found.",
    (
        Claim(
            "Eq. 21",
            "The solutions are star-shaped about J*: those of the slice with no solution halfway to it",
            Exactly(0),
            _broken_midpoints,
        ),
        Claim(
            "Fig. 4",
            "At a high load the solutions break into parts: separate parts of the slice",
            Side("above", 1),
            lambda data: label(_solved(data, HIGH_LOAD), np.ones((3, 3)))[1],
            note="Parts that are separate in a slice may still join outside it.",
        ),
    ),
)
