"""The levels of theory for softmax memories, whose load is ln p/N."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from capacitas.attractor.modern import ModernHopfield
from capacitas.attractor.theory.error_free import size_obstacle
from capacitas.attractor.theory.softmax_counts import advantage, sustained, unrivalled
from capacitas.core.theory import Prediction, Problem, Theory

_CUE = 0.8  # the overlap of the recall test's usual cue
_LARGEST = 400  # neurons; beyond them the chance of a rival underflows


def _common_obstacle(problem: Problem[ModernHopfield]) -> str | None:
    if not problem.model.built_in():
        return "it covers only the built-in kinds of memory"
    return problem.patterns.uncovered()


def _soft_obstacle(problem: Problem[ModernHopfield]) -> str | None:
    if problem.model.beta is None:
        return "it needs a given beta"
    return _common_obstacle(problem)


def _arguments(problem: Problem[ModernHopfield]) -> tuple[float, str, bool]:
    return problem.model.beta or 0, str(problem.patterns.kind), problem.model.similarity == "distance"


def _limit(problem: Problem[ModernHopfield]) -> Prediction:
    return Prediction(
        float(advantage(np.ones(1), *_arguments(problem))[0]),
        0.0,
        "exact",
        note="Up to this load a typical pattern outweighs all others. At small β a real N holds far fewer.",
        scope="N → ∞, with no damage",
    )


def _finite_obstacle(problem: Problem[ModernHopfield]) -> str | None:
    if obstacle := _soft_obstacle(problem) or size_obstacle(problem):
        return obstacle
    if problem.model.steps < ModernHopfield().steps:
        return "it is a theory of fixed points, so leave steps at its default"
    if sustained(problem.size or 0, *_arguments(problem)) is None:
        return "at so small a size and beta, patterns fade into their mean with no sharp limit"
    return None


def _finite(problem: Problem[ModernHopfield]) -> Prediction:
    size = problem.size or 0
    log_count, error, share = sustained(size, *_arguments(problem)) or (0, 0, 0)
    return Prediction(
        max(log_count, 0) / size,
        error / size,
        "estimate",
        {"share": share},
        note="The load up to which a pattern's own share of the softmax sustains itself.",
        scope="at this N, with no damage",
    )


def _nearest_obstacle(problem: Problem[ModernHopfield]) -> str | None:
    if problem.model.beta is not None:
        return "it is for the beta that the patterns set"
    if problem.patterns.kind == "gaussian" and problem.model.similarity == "dot":
        return "by the dot product it needs patterns of one length"
    if problem.size is not None and not 2 <= problem.size <= _LARGEST:
        return f"it takes a size from 2 to {_LARGEST}, or none for the limit"
    return _common_obstacle(problem)


def _nearest(problem: Problem[ModernHopfield]) -> Prediction:
    kind, size = str(problem.patterns.kind), problem.size
    if size:
        alpha = unrivalled(size, _CUE, kind) / size
    elif kind == "binary":
        alpha = sum(side * math.log(2 * side) for side in ((1 + _CUE) / 2, (1 - _CUE) / 2))
    elif kind == "spherical":
        alpha = -math.log1p(-(_CUE**2)) / 2
    else:  # the large deviations of a non-central χ² down to 2(1 − overlap)N
        variance = (math.sqrt(9 - 8 * _CUE) - 1) / 2
        alpha = (variance - 1 - math.log(variance) + (1 - variance) ** 2) / 2
    return Prediction(
        alpha,
        0.0,
        "estimate",
        note="With this beta a cue goes to the nearest pattern: at this load, half of the time its own.",
        scope=f"{'at this N' if size else 'N → ∞'}, with flip 0.1",
    )


THEORIES: tuple[Theory[Any], ...] = (
    Theory("finite", "self-sustaining share", _finite_obstacle, _finite),
    Theory("limit", "limit of large N", _soft_obstacle, _limit),
    Theory("nearest", "nearest pattern", _nearest_obstacle, _nearest),
)
