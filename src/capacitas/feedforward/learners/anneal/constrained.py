"""The compiled steps for intercepts, and for weights that take any set of levels."""

from __future__ import annotations

import math
from typing import Any

from capacitas.core.arrays import Array
from capacitas.feedforward.learners.anneal.functions import exp
from capacitas.feedforward.learners.anneal.layout import (
    DRIFT,
    GAIN,
    INTERCEPT,
    MEAN_SIZE,
    PRECISION,
    TILE,
    Packed,
    State,
)
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import if_above, load, spread, store, total

_UNLIKELIEST = -12.0


@kernel(inner=True)
def tile_shift(packed: Packed, state: State, fields: Array, first: int, count: int, candidate: bool) -> None:
    """Add the intercepts to a tile's fields, after bringing those of the candidate to scale."""
    blocks, patterns = packed.scales.shape
    for unit in range(len(fields)):
        gain = state.constants[GAIN, unit] if candidate else 1.0
        start = (unit if blocks > 1 else 0) * patterns + first
        for group in range(0, count, LANES):
            field = load(fields, unit * TILE + group) * gain
            if packed.ones.size:
                field = field + load(packed.ones, start + group) * state.constants[INTERCEPT, unit]
            store(fields, unit * TILE + group, field)


@kernel(inner=True)
def tile_pushes(packed: Packed, pushes: Array, pulls: Array, first: int, count: int) -> None:
    """Add a tile's pulls to the gradients of the intercepts."""
    blocks, patterns = packed.scales.shape
    for unit in range(len(pulls)):
        start, push = (unit if blocks > 1 else 0) * patterns + first, spread(0)
        for group in range(0, count, LANES):
            push = push + load(pulls, unit * TILE + group) * load(packed.ones, start + group)
        store(pushes, unit * LANES, load(pushes, unit * LANES) + push)


@kernel(inner=True)
def move_intercepts(packed: Packed, state: State, setting: Any) -> None:
    """An intercept's input is as long as a whole row, so its step is n times shorter than a weight's."""
    constants, pushes = state.constants, state.totals.pushes
    for unit in range(constants.shape[1]):
        pace = setting.rate / max(packed.sizes[unit], len(packed.labels) / (4 * constants.shape[1]))
        drift = constants[DRIFT, unit] * setting.momentum + total(load(pushes, unit * LANES)) * pace
        store(pushes, unit * LANES, spread(0))
        constants[DRIFT, unit] = max(-1.5, min(1.5, drift))
        constants[INTERCEPT, unit] += constants[DRIFT, unit] * setting.width * state.breadths[unit]


@kernel(inner=True)
def _posterior(packed: Packed, state: State, unit: int) -> tuple[float, float, float, float]:
    """Set a unit's means μ and likeliest levels, under exp(Hw − Aw²/2).

    Returns the sums over its weights of μ², Var w, Var (w − μ)² and the squares of the likeliest levels.
    """
    levels, size = packed.levels, state.weights.shape[1]
    half = state.constants[PRECISION, unit] / 2
    squares = variances = kurtoses = chosen = spread(1e-20)
    for j in range(0, size, LANES):
        latent, present = load(state.latent, unit * size + j), if_above(load(packed.rates, j), 0, 1, 0)
        top, peak, likeliest = spread(-1e30), spread(0), spread(0)
        for k in range(levels.shape[1]):
            exponent = (latent - half * levels[0, k]) * levels[0, k]
            peak = if_above(exponent, top, levels[0, k], peak)
            likeliest = if_above(exponent, top, levels[1, k], likeliest)
            top = if_above(exponent, top, exponent, top)
        mass = m1 = m2 = m3 = m4 = spread(0)  # about the peak, where nothing cancels
        for k in range(levels.shape[1]):
            exponent = (latent - half * levels[0, k]) * levels[0, k] - top
            share, gap = exp(if_above(exponent, _UNLIKELIEST, exponent, _UNLIKELIEST)), levels[0, k] - peak
            square = gap * gap
            mass, m1, m2 = mass + share, m1 + share * gap, m2 + share * square
            m3, m4 = m3 + share * square * gap, m4 + share * square * square
        scale = present / mass
        m1, m2, m3, m4 = m1 * scale, m2 * scale, m3 * scale, m4 * scale
        mean, variance, likeliest = peak * present + m1, m2 - m1 * m1, likeliest * present
        store(state.weights, unit * size + j, mean)
        store(state.candidate, unit * size + j, likeliest)
        squares, variances, chosen = (
            squares + mean * mean,
            variances + variance,
            chosen + likeliest * likeliest,
        )
        kurtoses = kurtoses + m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1)) - variance * variance
    return total(squares), total(variances), max(total(kurtoses), 1e-20), total(chosen)


@kernel(inner=True)
def move_levels(packed: Packed, state: State, setting: Any) -> None:
    """Move the fields H toward Xᵀg + Aμ, and sharpen the posterior about μ until it has the variance V."""
    weights, latent, velocity, constants = state.weights, state.latent, state.velocity, state.constants
    hidden, size = weights.shape
    for unit in range(hidden):
        own, block, inputs = unit * size, (unit if len(packed.rates) > 1 else 0) * size, packed.sizes[unit]
        sharpness = 1 / (setting.width * constants[MEAN_SIZE, unit])
        reaction = constants[PRECISION, unit] * constants[MEAN_SIZE, unit]
        for j in range(0, size, LANES):
            field, rate = load(latent, own + j), load(packed.rates, block + j)
            goal = load(state.totals.gradients, own + j) * sharpness + load(weights, own + j) * reaction
            move = load(velocity, own + j) * setting.momentum + (goal - field) * rate * setting.rate
            jolt = load(state.noise, setting.draw + own + j) * rate * (setting.noise * sharpness)
            store(velocity, own + j, move)
            store(latent, own + j, field + move + jolt)
            store(state.totals.gradients, own + j, spread(0))
        squares, variances, kurtoses, chosen = _posterior(packed, state, unit)
        for _ in range(2):  # Newton's method on ln V
            wanted = setting.width**2 * max(squares, 0.01 * inputs)
            limit = 1 + abs(constants[PRECISION, unit])
            boost = max(
                -0.15 * limit, min(0.5 * limit, 2 * variances * math.log(variances / wanted) / kurtoses)
            )
            boost = min(boost, 1e6 - constants[PRECISION, unit])
            constants[PRECISION, unit] += boost
            for j in range(own, own + size, LANES):
                store(latent, j, load(latent, j) + load(weights, j) * boost)
            squares, variances, kurtoses, chosen = _posterior(packed, state, unit)
        constants[MEAN_SIZE, unit] = max(math.sqrt(squares / inputs), 1e-3)
        constants[GAIN, unit] = math.sqrt(inputs / chosen) if chosen > 1e-12 else 1.0
        for j in range(own, own + size, LANES):
            store(weights, j, load(weights, j) * (1 / constants[MEAN_SIZE, unit]))
