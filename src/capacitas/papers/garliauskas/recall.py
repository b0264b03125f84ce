"""The recall experiment as printed, and a real one in its place (Garliauskas 2005, Fig. 7)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.core.arrays import Array
from capacitas.papers.claims import Claim, Erratum, Exactly, Side
from capacitas.papers.drawing import curves
from capacitas.papers.estimates import Value, cell, mean, rows
from capacitas.papers.exhibit import Exhibit, Sampling

SIZE, TEMPERATURE, COUNTS = 20, 0.4, range(1, 8)
NMDA, DOUBLE = "NMDA", "NMDA and Nagumo"
CASES = "linear", NMDA, DOUBLE


def as_printed(rng: np.random.Generator, binary: bool) -> dict[str, Array]:
    """The error of Eq. 25 and 26, one row a case and one column a number of patterns."""
    A, B, S = (
        rng.choice([-1.0, 1.0], shape) if binary else rng.random(shape)
        for shape in ((SIZE, SIZE), (max(COUNTS), SIZE), SIZE)
    )
    linear, nonlinear = (W @ S / (TEMPERATURE * SIZE) for W in (A, cap.NMDA()(A)))
    outputs = np.array([np.tanh(linear), np.tanh(nonlinear), cap.nagumo_current(nonlinear)])
    return {"error": 100 * (1 - (outputs @ B.T / SIZE).cumsum(axis=1) / COUNTS)}


def bounded_nagumo(field: Any) -> Any:
    """Eq. 4 in place of the sigmoid. Without the tanh the iteration diverges."""
    return np.tanh(cap.nagumo_current(field / TEMPERATURE))


def real_recall(rng: np.random.Generator) -> dict[str, Array]:
    """The percentage of wrong bits after recalling each stored pattern from a cue with one bit flipped."""
    iteration = "mean-field:steps=60"
    models = [
        cap.Hopfield(neuron="tanh", temperature=TEMPERATURE, dynamics=iteration),
        cap.Hopfield(synapse="nmda", neuron="tanh", temperature=TEMPERATURE, dynamics=iteration),
        cap.Hopfield(synapse="nmda", neuron=bounded_nagumo, dynamics=iteration),
    ]
    patterns = rng.choice([-1, 1], (max(COUNTS), SIZE))
    cues = patterns * rng.permuted(np.where(np.arange(SIZE) == 0, -1, np.ones_like(patterns)), axis=1)
    wrong = [
        [np.mean(cap.store(model, patterns[:p]).recall(cues[:p]).states != patterns[:p]) for p in COUNTS]
        for model in models
    ]
    return {"error": 100 * np.array(wrong)}


def error_against_patterns(sampling: Sampling, binary: Axes, uniform: Axes, real: Axes) -> pd.DataFrame:
    """The three cases of the paper: Eq. 26 with two kinds of random entries, and real recall."""
    parts = []
    for ax, experiment, errors, ylabel in (
        (binary, "binary", sampling.sample(as_printed, 5, binary=True), "error of Eq. 26, ±1 entries, %"),
        (
            uniform,
            "uniform",
            sampling.sample(as_printed, 5, binary=False),
            "error of Eq. 26, 0 to 1 entries, %",
        ),
        (real, "recall", sampling.sample(real_recall, 2), "wrong bits after real recall, %"),
    ):
        error = errors["error"]
        part = pd.DataFrame(
            {"experiment": experiment, "series": name, "patterns": count}
            | mean(error[:, case, column]).columns("error")
            | mean(error[:, case, column] - error[:, 0, column]).columns("excess")
            | mean(error[:, case].mean(axis=1) - error[:, 0].mean(axis=1)).columns("mean_excess")
            for case, name in enumerate(CASES)
            for column, count in enumerate(COUNTS)
        )
        curves(ax, part, "patterns", "error", "stored patterns p", ylabel, columns=3)
        parts.append(part)
    for ax in (binary, uniform):
        ax.set_ylim(0, 125)
    return pd.concat(parts)


def _depth_of_the_minimum(data: pd.DataFrame, experiment: str) -> Value:
    series = rows(data, experiment=experiment, series=DOUBLE)
    lower = min((cell(series, "error", patterns=count) for count in (2, 4)), key=lambda error: error.value)
    return cell(series, "error", patterns=3) - lower


def _error_of_perfect_recall(_: pd.DataFrame) -> float:
    orthogonal = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1]])
    return float(100 * (1 - cap.store(cap.Hopfield(), orthogonal).overlaps(orthogonal[0]).mean()))


def _claims(experiment: str, how: str) -> tuple[Claim, ...]:
    return (
        Claim(
            "Fig. 7a",
            f"The NMDA synapse lowers the error: its change, averaged over p, {how}",
            Side("below"),
            partial(cell, name="mean_excess", experiment=experiment, series=NMDA),
        ),
        Claim(
            "Fig. 7b",
            f"Both nonlinearities lower it further: the change from the linear case at p=3, {how}",
            Side("below"),
            partial(cell, name="excess", experiment=experiment, series=DOUBLE, patterns=3),
        ),
        Claim(
            "Fig. 7b",
            f"That error has a minimum at p=3: its excess over the lower neighbour, {how}",
            Side("below"),
            partial(_depth_of_the_minimum, experiment=experiment),
        ),
    )


FIG_7 = Exhibit(
    "7",
    "Error against the number of patterns",
    error_against_patterns,
    "The first two panels are the experiment as printed, whose weights are drawn apart from the patterns. "
    "Curves that coincide hide each other. The third panel is real recall with Hebbian weights.",
    "N=20, T=0.4, k=1 and λ=0.25. The paper does not say how its random entries are drawn, so we try ±1 and "
    "uniform from 0 to 1. Real recall flips one bit and takes 60 steps of V ← V/2 + F(WV/T)/2, where F is "
    "tanh, or tanh g₁ for the Nagumo case. The three cases share their patterns.",
    (
        Claim(
            "Eq. 24–25",
            "The error measures recall: its value for perfect recall of one of three orthogonal patterns",
            Exactly(0),
            _error_of_perfect_recall,
            Erratum(
                Exactly(200 / 3), "Eq. 24 averages over all patterns. It should take the cued one alone."
            ),
        ),
        *_claims("binary", "by Eq. 26 with ±1 entries"),
        *_claims("uniform", "by Eq. 26 with entries from 0 to 1"),
        *_claims("recall", "in real recall"),
    ),
)
