"""How real and binary weights follow their gradient."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from capacitas.feedforward.learners.anneal.functions import FLOOR, exp, least, magnitude
from capacitas.feedforward.learners.anneal.layout import Packed, State
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import if_above, load, spread, store, total

_MOST_BREADTH = 5.0


@kernel(inner=True)
def move_real(packed: Packed, state: State, setting: Any) -> None:
    """Step along the spheres |w|² = n, less far where all units agree."""
    weights, velocity, gradient, rates = state.weights, state.velocity, state.totals.gradients, packed.rates
    hidden, size = weights.shape
    for unit in range(hidden):
        own, block = unit * size, (unit if len(rates) > 1 else 0) * size
        outward = length = spread(FLOOR)
        for j in range(0, size, LANES):
            w = load(weights, own + j)
            outward = outward + w * load(rates, block + j) * load(gradient, own + j)
            length = length + w * load(rates, block + j) * w
        # A single weight has no direction along its sphere, and must pass through zero.
        radial = total(outward) / total(length) if packed.sizes[unit] > 1 else np.float32(0)
        for j in range(0, size, LANES):
            along = load(gradient, own + j) - load(weights, own + j) * radial
            store(gradient, own + j, along * load(rates, block + j))
    for j in range(0, size, LANES):
        shared = spread(0)
        for unit in range(hidden):
            shared = shared + load(gradient, unit * size + j) * packed.accord[unit]
        for unit in range(hidden):
            own = unit * size + j
            along = load(gradient, own) - shared * packed.accord[unit]
            store(velocity, own, load(velocity, own) * setting.momentum + along * setting.rate)
            store(gradient, own, spread(0))
    for unit in range(hidden):
        own, block = unit * size, (unit if len(rates) > 1 else 0) * size
        speed = squares = spread(FLOOR)
        for j in range(0, size, LANES):
            speed = speed + load(velocity, own + j) * load(velocity, own + j)
        width = setting.width * state.breadths[unit]
        brake = min(1.0, setting.longest * math.sqrt(packed.sizes[unit] / total(speed)))
        for j in range(0, size, LANES):
            store(velocity, own + j, load(velocity, own + j) * brake)
            jolt = load(state.noise, setting.draw + own + j) * load(rates, block + j) * setting.noise
            w = load(weights, own + j) + (load(velocity, own + j) + jolt) * width
            if packed.floors.size:
                floor = load(packed.floors, j)
                store(velocity, own + j, if_above(floor, w, 0, load(velocity, own + j)))
                w = if_above(floor, w, floor, w)
            store(weights, own + j, w)
            squares = squares + w * w
        scale = math.sqrt(packed.sizes[unit] / total(squares))
        for j in range(0, size, LANES):
            store(weights, own + j, load(weights, own + j) * scale)


@kernel(inner=True)
def move_binary(packed: Packed, state: State, setting: Any) -> None:
    """Move the fields H of ±1 weights toward Xᵀg, and reinforce them until tanh H has the variance V."""
    weights, velocity, gradient, rates = state.weights, state.velocity, state.totals.gradients, packed.rates
    hidden, size = weights.shape
    variance = setting.width**2 / (1 + setting.width**2)
    for unit in range(hidden):
        own, block, inputs = unit * size, (unit if len(rates) > 1 else 0) * size, packed.sizes[unit]
        for j in range(0, size, LANES):
            latent, rate = load(state.latent, own + j), load(rates, block + j)
            along = (load(gradient, own + j) * variance**-0.5 - latent) * rate
            move = load(velocity, own + j) * setting.momentum + along * setting.rate
            jolt = load(state.noise, setting.draw + own + j) * rate * setting.noise
            store(velocity, own + j, move)
            store(state.latent, own + j, latent + move + jolt)
            store(gradient, own + j, spread(0))
        boost, squares = 0.0, spread(FLOOR)
        for _ in range(3):  # Newton's method on ln V, for the boost in H + boost·tanh H
            squares = slope = spread(FLOOR)
            for j in range(0, size, LANES):
                latent = load(state.latent, own + j) + load(weights, own + j) * boost
                decay = exp(least(magnitude(latent), 6) * -2)
                mean = if_above(latent, 0, 1 - decay, decay - 1) / (1 + decay)
                store(state.latent, own + j, latent)
                store(weights, own + j, mean)
                squares, slope = squares + mean * mean, slope + mean * mean * (1 - mean * mean)
            found = max(inputs - total(squares), 1e-6)
            boost = max(-0.3, min(2.0, math.log(found / (inputs * variance)) * found / (2 * total(slope))))
        scale = math.sqrt(inputs / total(squares))
        for j in range(0, size, LANES):
            store(weights, own + j, load(weights, own + j) * scale)
            store(state.candidate, own + j, if_above(load(weights, own + j), 0, 1, -1))


@kernel(inner=True)
def balance(state: State, pace: float) -> None:
    """Narrow the units that bear more force than the rest, so that patterns turn to the others.

    With one width for all, units with large votes fill up while those with small ones have room.
    """
    forces, breadths = state.forces, state.breadths
    hidden, patterns = forces.shape
    mean = 0.0
    for unit in range(hidden):
        strain = spread(1e-3)
        for j in range(unit * patterns, (unit + 1) * patterns, LANES):
            strain = strain + load(forces, j) * load(forces, j)
        breadths[unit] *= (total(strain) * math.sqrt(breadths[unit])) ** -pace
        mean += math.log(breadths[unit]) / hidden
    for unit in range(hidden):
        breadths[unit] = min(_MOST_BREADTH, max(1 / _MOST_BREADTH, breadths[unit] * math.exp(-mean)))
