"""The loads up to which the Hebb rule's patterns are fixed points without a single wrong bit.

A bit is wrong with probability about exp(−1/2σ²), where σ² = α(1 + Δ₀²) + η² is the variance of the
crosstalk. That must be below 1/N for one pattern, and below 1/N² for all of them at once.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.reduction import obstacle_from, reduced
from capacitas.core.theory import Prediction, Problem, Theory


def size_obstacle(problem: Problem[Any]) -> str | None:
    return None if (problem.size or 0) > 1 else "it depends on N, so give a size of 2 or more"


def _network_obstacle(network: ReducedNetwork) -> str | None:
    if network.temperature or not network.two_state:
        return "it is a theory of ±1 neurons at zero temperature"
    return "it needs unbiased patterns" if network.bias else None


def _obstacle(problem: Problem[Any]) -> str | None:
    return obstacle_from(_network_obstacle)(problem) or size_obstacle(problem)


def _capacity(problem: Problem[Any], power: int, which: str) -> Prediction:
    network = reduced(problem)
    variance = max(1 - abs(network.threshold), 0) ** 2 / (2 * power * math.log(problem.size or 0))
    alpha = max(variance - network.noise**2, 0) / (1 + network.distortion)
    return Prediction(
        alpha,
        0.0,
        "estimate",
        note=f"No wrong bit in {which}, to leading order in ln N.",
        scope="fixed points without an error",
    )


ERROR_FREE = Theory(
    "error-free",
    "error-free recall of one pattern",
    _obstacle,
    partial(_capacity, power=1, which="a typical pattern"),
    best=False,
)
ALL_ERROR_FREE = Theory(
    "all-error-free",
    "error-free recall of all patterns",
    _obstacle,
    partial(_capacity, power=2, which="any pattern"),
    best=False,
)
