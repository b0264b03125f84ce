"""The standard capacities of the other rules and of dense memories. They are quoted, not derived here."""

from __future__ import annotations

import math
from typing import Any, Literal

from capacitas.attractor.models import DenseMemory
from capacitas.attractor.theory.error_free import size_obstacle
from capacitas.attractor.theory.reduction import foreign_obstacle
from capacitas.core.theory import Prediction, Problem, Theory

_FIXED_POINT_LOADS = {"pseudo-inverse": 1.0, "max-margin": 2.0}
_NO_BASIN = (
    "The patterns are fixed points. "
    "The basins shrink to nothing at this load, so recall from a noisy cue stops well below it."
)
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


def _capacity(problem: Problem[Any]) -> Prediction:
    model, dense = problem.model, isinstance(problem.model, DenseMemory)
    kind: Literal["estimate", "upper estimate"] = "estimate"
    note, scope = _ERROR_FREE, "fixed points without an error"
    if dense and model.order == "exponential":
        alpha = math.log(2) / 2
        note, scope = "It holds for cues with no flipped bits.", "N → ∞, with no bit flipped"
    elif dense:
        alpha = 1 / (2 * math.prod(range(1, 2 * model.order - 2, 2)) * math.log(problem.size or 0))
    elif model.rule == "storkey":
        alpha = 1 / math.sqrt(2 * math.log(problem.size or 0))
    else:
        alpha, kind = _FIXED_POINT_LOADS[model.rule.name], "upper estimate"
        note, scope = _NO_BASIN, "fixed points, with no bit flipped"
    return Prediction(alpha, 0.0, kind, note=f"A standard form, not derived here. {note}", scope=scope)


KNOWN = Theory("known", "known capacity", _obstacle, _capacity)
