"""The results that Garliauskas (2005) quotes from others, and its statements that have no figure."""

from typing import Any

import numpy as np
import pandas as pd

import capacitas as cap
from capacitas.papers.claims import Claim, Digits, Exactly, Side, Simulated
from capacitas.papers.estimates import Value, cell, line, mean, measured, predicted, rows
from capacitas.papers.exhibit import Exhibit, Sampling

PLAIN = cap.Hopfield()


def thermal_spread(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """The squared distance of the overlap from its limit, after Glauber dynamics with one pattern."""
    model, pattern = cap.Hopfield(temperature=0.6), np.ones(size)
    memory = cap.store(model, [pattern])
    states = memory.recall(np.tile(pattern, (8, 1)), seed=int(rng.integers(2**63))).states
    return {"square": (np.abs(memory.overlaps(states)) - cap.order_parameters(model, 0).m) ** 2}


def end_points(rng: np.random.Generator) -> dict[str, Any]:
    """How many more different states 50 random starts reach with two-state neurons than in the mean field."""
    patterns, starts = rng.choice([-1, 1], (5, 100)), rng.choice([-1, 1], (50, 100))
    counts = []
    for model in (PLAIN, cap.Hopfield(neuron="tanh", temperature=0.4)):
        states = cap.store(model, patterns).recall(starts, seed=int(rng.integers(2**63))).states
        counts.append(len(np.unique(states * states[:, :1], axis=0)))
    return {"fewer": counts[0] - counts[1]}


def simulations(sampling: Sampling) -> pd.DataFrame:
    """The simulations behind the statements that have no figure."""
    stable = {"model": "hopfield", "flip": 0, "min_overlap": 1}
    results = sampling.run(stable | {"size": [200, 2000]}, stable | {"rule": "pseudo-inverse", "size": 100})
    names = ("error-free capacity", "error-free capacity", "pseudo-inverse capacity")
    found = [(name, result.size, measured(result)) for name, result in zip(names, results, strict=True)]
    for size in (300, 900, 2700):
        found.append(("variance of m", size, mean(sampling.sample(thermal_spread, size=size)["square"])))
    found.append(("fewer end points", 100, mean(sampling.sample(end_points)["fewer"])))
    return pd.DataFrame(
        {"quantity": name, "size": size} | value.columns("value") for name, size, value in found
    )


def _width_exponent(data: pd.DataFrame) -> Value:
    series = rows(data, quantity="variance of m")
    logs = pd.DataFrame(
        {"log": np.log(series["value"]), "log_error": series["value_error"] / series["value"]}
    )
    return line(np.log(series["size"]), logs, "log").slope * 0.5


def _error_free(data: pd.DataFrame, size: int) -> Value:
    return cell(data, "value", quantity="error-free capacity", size=size)


def _overlap_at(temperature: float) -> float:
    return float(cap.order_parameters(cap.Hopfield(temperature=temperature), 0).m)


NUMBERS = Exhibit(
    "numbers",
    "Numbers without a figure",
    simulations,
    "A few small simulations, for statements in the table below that have no figure.",
    claims=(
        Claim("Sec. 1", "Capacity of the Hopfield network", Digits("0.14"), lambda _: predicted(PLAIN, "rs")),
        Claim(
            "Sec. 4",
            "Capacity by the dynamics of Amari and Maginu",
            Digits("0.16"),
            lambda _: predicted(PLAIN, "amari-maginu"),
        ),
        Claim(
            "Sec. 1",
            "Recall without an error stops well below 0.14: its capacity at N=2000",
            Side("below", 0.14),
            lambda data: _error_free(data, 2000),
        ),
        Claim(
            "Sec. 1",
            "That capacity is 1/(2 ln N): the slope of 1/α against ln N, from N=200 to 2000",
            Simulated("2"),
            lambda data: (
                (Value(1) / _error_free(data, 2000) - Value(1) / _error_free(data, 200)) * (1 / np.log(10))
            ),
            note="The formula is the leading order in ln N, so it fixes only this slope.",
        ),
        Claim("Sec. 1", "Cover's limit, p/N", Exactly(2), lambda _: predicted(cap.Perceptron())),
        Claim(
            "Sec. 1",
            "The pseudo-inverse rule keeps N patterns stable: p/N at N=100",
            Simulated("1"),
            lambda data: cell(data, "value", quantity="pseudo-inverse capacity"),
        ),
        Claim(
            "Sec. 3.1",
            "More surviving synapses store more: the capacity with all of them over that with half",
            Side("above", 1),
            lambda _: predicted(PLAIN, "rs") / predicted(cap.Hopfield(connectivity=0.5), "rs"),
        ),
        Claim(
            "Sec. 3.1",
            "Static noise raises the capacity: the ratio with η=0.1 to that without",
            Side("above", 1),
            lambda _: predicted(cap.Hopfield(noise=0.1), "rs") / predicted(PLAIN, "rs"),
        ),
        Claim(
            "Eq. 14",
            "The effective energy has fewer minima to stick in: the drop in different end points of 50 "
            "starts",
            Side("above"),
            lambda data: cell(data, "value", quantity="fewer end points"),
            note="N=100 and p=5. The mean field has T=0.4, and the two-state neurons T=0.",
        ),
        Claim("Sec. 4", "m is not zero below T=1: m at T=0.95", Side("above"), lambda _: _overlap_at(0.95)),
        Claim("Sec. 4", "m above T=1, at T=1.05", Exactly(0), lambda _: _overlap_at(1.05)),
        Claim(
            "Sec. 4",
            "The peaks of P(m) narrow as a power of N: the exponent",
            Simulated("-0.5"),
            _width_exponent,
            note="One pattern at T=0.6, with N from 300 to 2700.",
        ),
    ),
)
