"""The standard capacities of the other rules and of dense memories. They are quoted, not derived here."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from capacitas.attractor.models import DenseMemory, Hopfield
from capacitas.attractor.theory.error_free import size_obstacle
from capacitas.attractor.theory.reduction import foreign_obstacle
from capacitas.core.theory import Prediction, Problem, Theory

_FIXED_POINT_LOADS = {"pseudo-inverse": 1.0, "max-margin": 2.0}
_SOURCE = "A standard form, not derived here."
_NO_BASIN = "The basins shrink to nothing at this load, so recall from a noisy cue stops well below it."
_ERROR_FREE = "It is the error-free capacity at large N. Recall that tolerates wrong bits can go further."


def _obstacle(problem: Problem[Any]) -> str | None:
    model, patterns = problem.model, problem.patterns
    if obstacle := foreign_obstacle(model):
        return obstacle
    dense = isinstance(model, DenseMemory)
    if model.order == 2 if dense else not model.rule.among("storkey", *_FIXED_POINT_LOADS):
        return "it is for the storkey, pseudo-inverse and max-margin rules, and dense memories above order 2"
    # Only the pseudo-inverse is indifferent to the statistics of linearly independent patterns.
    if obstacle := patterns.uncovered("bias", "correlation", "coding_level"):
        return obstacle
    if not patterns.plain and (dense or model.rule != "pseudo-inverse"):
        return "it needs unbiased patterns whose bits are independent"
    if dense:
        return None if model.order == "exponential" else size_obstacle(problem)
    if departures := [key for key in model.changed() if key not in ("rule", "dynamics", "symmetric")]:
        return f"it needs the default {' and '.join(departures)}"
    return size_obstacle(problem) if model.rule == "storkey" else None


def _of_rule(model: Hopfield, size: int) -> Prediction:
    if model.rule == "storkey":
        return Prediction(
            1 / math.sqrt(2 * math.log(size)),
            0.0,
            "estimate",
            note=_ERROR_FREE,
            scope="fixed points without an error",
        )
    alpha = _FIXED_POINT_LOADS[model.rule.name]
    return Prediction(
        alpha,
        0.0,
        "upper estimate",
        note=f"The patterns are fixed points. {_NO_BASIN}",
        scope="fixed points, with no bit flipped",
    )


def _of_dense_memory(model: DenseMemory, size: int) -> Prediction:
    if model.order == "exponential":
        return Prediction(
            math.log(2) / 2,
            0.0,
            "estimate",
            note="It holds for cues with no flipped bits.",
            scope="N → ∞, with no bit flipped",
        )
    double_factorial = math.prod(range(1, 2 * model.order - 2, 2))
    return Prediction(
        1 / (2 * double_factorial * math.log(size)),
        0.0,
        "estimate",
        note=_ERROR_FREE,
        scope="fixed points without an error",
    )


def _capacity(problem: Problem[Any]) -> Prediction:
    model, size = problem.model, problem.size or 0
    prediction = _of_dense_memory(model, size) if isinstance(model, DenseMemory) else _of_rule(model, size)
    return replace(prediction, note=f"{_SOURCE} {prediction.note}")


KNOWN = Theory("known", "known capacity", _obstacle, _capacity)
