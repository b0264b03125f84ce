"""The compiled steps of annealed message passing.

Each unit's weights have |w|² = n and each row has unit norm, so that the fields h are of order one. The
weights are the mean of a cloud whose fields have the standard deviation `width`, which is √(V/(1 − V)).
A pattern's `force` on a unit is g·width, which stays of order one as the width falls.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from capacitas.core.arrays import Array
from capacitas.feedforward.learners.anneal.constrained import (
    move_intercepts,
    move_levels,
    tile_pushes,
    tile_shift,
)
from capacitas.feedforward.learners.anneal.diagram import Diagram
from capacitas.feedforward.learners.anneal.functions import exp, least, magnitude, tail_over_density
from capacitas.feedforward.learners.anneal.layout import (
    BEST_INTERCEPT,
    GAIN,
    INTERCEPT,
    TILE,
    Packed,
    Scratch,
    State,
)
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import (
    fold,
    if_above,
    load,
    root,
    spread,
    store,
    total,
)

_FAINTEST_FORCE, _STRONGEST_FORCE = 0.01, 100.0
_LONGEST_STEP, _MOST_BREADTH = 1.5, 5.0
_REACH = 7.0
"""A pattern that is wrong by more widths than this is scaled down to it, to keep Z within float32."""
_FARTHEST = 9.0
_FLOOR = 1e-30
"""Added to sums of products of tails, which would otherwise be denormal, and slow."""


@kernel()
def tile_fields(packed: Packed, weights: Array, fields: Array, first: int, count: int) -> None:
    """The first product, X w, four rows to a load of the weights."""
    rows, scales = packed.rows, packed.scales
    patterns, blocks, size = rows.shape
    stride = blocks * size
    for group in range(0, count, LANES):
        for unit in range(len(weights)):
            block = unit if blocks > 1 else 0
            q0 = q1 = q2 = q3 = spread(0)
            for quarter in range(0, LANES, 4):
                row = (first + group + quarter) * stride + block * size
                a = b = c = d = spread(0)
                for j in range(0, size, LANES):
                    w = load(weights, unit * size + j)
                    a = a + w * load(rows, row + j)
                    b = b + w * load(rows, row + stride + j)
                    c = c + w * load(rows, row + 2 * stride + j)
                    d = d + w * load(rows, row + 3 * stride + j)
                q0, q1, q2, q3 = q1, q2, q3, fold(fold(a, b), fold(c, d))
            sums = fold(fold(q0, q1), fold(q2, q3))
            store(fields, unit * TILE + group, sums * load(scales, block * patterns + first + group))


@kernel()
def _tile_errors(packed: Packed, diagram: Diagram, scratch: Scratch, first: int, count: int) -> int:
    """The patterns of a tile that are wrong, or right only through a zero field."""
    starts, children = diagram
    fields, right, offsets, labels = scratch.fields, scratch.nodes, packed.offsets, packed.labels
    blocks, patterns = offsets.shape
    errors = spread(0)
    for group in range(0, count, LANES):
        label = load(labels, first + group)
        store(right, 0, if_above(label, 0, 0, 1))
        store(right, LANES, if_above(0, label, 0, 1))
        for unit in range(len(fields) - 1, -1, -1):
            offset = load(offsets, (unit if blocks > 1 else 0) * patterns + first + group)
            field = load(fields, unit * TILE + group)
            for node in range(starts[unit], starts[unit + 1]):
                minus, plus = load(right, children[node, 0] * LANES), load(right, children[node, 1] * LANES)
                below = if_above(offset, field, minus, minus * plus)
                store(right, node * LANES, if_above(field, offset, plus, below))
        errors = errors + (1 - load(right, 2 * LANES))
    return int(total(errors))


@kernel()
def _tile_forces(
    packed: Packed, diagram: Diagram, scratch: Scratch, state: State, first: int, count: int, setting: Any
) -> None:
    """The output step: move each force toward ∂ ln Z/∂t, and leave its pull on the weights in `fields`.

    Z is the chance of the right output when unit l votes +1 with probability Φ(t_l), at the cavity field
    t = h/width − force. Far from a right output, −ln Z is half the squared distance to it, so its slope
    at t is s times that at t/s. One pass up the diagram finds that distance, a second the chance of a
    right output from each node, and a pass down how often each node is reached.
    """
    starts, children = diagram
    fields, units, nodes = scratch.fields, scratch.units, scratch.nodes
    offsets, labels, forces, breadths = packed.offsets, packed.labels, state.forces, state.breadths
    blocks, patterns = offsets.shape
    hidden, reached = len(fields), len(children) * LANES
    sharpness, doubt, renewal, lead = 1 / setting.width, setting.doubt, setting.renewal, setting.lead
    for group in range(0, count, LANES):
        label = load(labels, first + group)
        store(nodes, 0, if_above(label, 0, 1e30, 0))
        store(nodes, LANES, if_above(0, label, 1e30, 0))
        for unit in range(hidden - 1, -1, -1):
            offset = load(offsets, (unit if blocks > 1 else 0) * patterns + first + group)
            t = (load(fields, unit * TILE + group) - offset) * (sharpness / breadths[unit])
            t = t - load(forces, unit * patterns + first + group)
            store(fields, unit * TILE + group, t)
            down, up = if_above(t, 0, t * t, 0), if_above(t, 0, 0, t * t)
            for node in range(starts[unit], starts[unit + 1]):
                minus, plus = children[node, 0] * LANES, children[node, 1] * LANES
                store(nodes, node * LANES, least(down + load(nodes, minus), up + load(nodes, plus)))
        excess = root(load(nodes, 2 * LANES)) * (1 / _REACH)
        excess = if_above(excess, 1, excess, 1)
        shrink, gain = 1 / excess, least(excess, _STRONGEST_FORCE / _REACH)

        store(nodes, 0, if_above(label, 0, doubt, 1 - doubt))
        store(nodes, LANES, if_above(0, label, doubt, 1 - doubt))
        for unit in range(hidden - 1, -1, -1):
            t = load(fields, unit * TILE + group) * shrink
            distance = least(magnitude(t), _FARTHEST)
            density = exp(distance * distance * -0.5) * 0.39894228
            tail = density * tail_over_density(distance)
            down, up = if_above(t, 0, tail, 1 - tail), if_above(t, 0, 1 - tail, tail)
            store(units, 3 * unit * LANES, down)
            store(units, (3 * unit + 1) * LANES, up)
            store(units, (3 * unit + 2) * LANES, density * gain)
            for node in range(starts[unit], starts[unit + 1]):
                minus, plus = children[node, 0] * LANES, children[node, 1] * LANES
                store(nodes, node * LANES, _FLOOR + down * load(nodes, minus) + up * load(nodes, plus))
                store(nodes, reached + node * LANES, spread(_FLOOR))

        store(nodes, reached, spread(_FLOOR))
        store(nodes, reached + LANES, spread(_FLOOR))
        store(nodes, reached + 2 * LANES, 1 / load(nodes, 2 * LANES))
        for unit in range(hidden):
            down, up = load(units, 3 * unit * LANES), load(units, (3 * unit + 1) * LANES)
            slope = spread(math.sqrt(_FLOOR))
            for node in range(starts[unit], starts[unit + 1]):
                minus, plus = children[node, 0] * LANES, children[node, 1] * LANES
                share = load(nodes, reached + node * LANES)
                slope = slope + share * (load(nodes, plus) - load(nodes, minus))
                store(nodes, reached + minus, load(nodes, reached + minus) + share * down)
                store(nodes, reached + plus, load(nodes, reached + plus) + share * up)
            place = unit * patterns + first + group
            force = load(forces, place)
            change = (slope * load(units, (3 * unit + 2) * LANES) - force) * renewal
            force = if_above(magnitude(force + change), 1e-6, force + change, 0)
            store(forces, place, force)
            store(fields, unit * TILE + group, force + change * lead)


@kernel()
def tile_gradient(packed: Packed, scratch: Scratch, first: int, count: int) -> None:
    """The second product, Xᵀg, over the rows that pull. Late in a run most do not."""
    rows, scales = packed.rows, packed.scales
    fields, gradient, listed, pulls = scratch.fields, scratch.gradient, scratch.listed, scratch.pulls
    _, blocks, size = rows.shape
    for unit in range(len(fields)):
        block = unit if blocks > 1 else 0
        # Unsigned indices spare Numba's test for negative ones.
        length = np.uint64(0)
        for pattern in range(count):
            pull = fields[unit, pattern]
            listed[length] = ((first + pattern) * blocks + block) * size
            pulls[length] = pull * scales[block, np.uint64(first + pattern)]
            length += np.uint64(abs(pull) > np.float32(_FAINTEST_FORCE))
        for spare in range(np.int64(length), np.int64(length) + 3):
            listed[spare], pulls[spare] = 0, 0
        for k in range(0, np.int64(length), 4):
            a, b, c, d = listed[k], listed[k + 1], listed[k + 2], listed[k + 3]
            ga, gb, gc, gd = pulls[k], pulls[k + 1], pulls[k + 2], pulls[k + 3]
            for j in range(0, size, LANES):
                sums = load(gradient, unit * size + j) + ga * load(rows, a + j) + gb * load(rows, b + j)
                store(gradient, unit * size + j, sums + gc * load(rows, c + j) + gd * load(rows, d + j))


@kernel()
def move_real(packed: Packed, state: State, scratch: Scratch, setting: Any) -> None:
    """Step along the spheres |w|² = n, by at most 1.5 widths, and by less where all units agree."""
    weights, velocity, gradient, rates = state.weights, state.velocity, scratch.gradient, packed.rates
    hidden, size = weights.shape
    for unit in range(hidden):
        own, block = unit * size, (unit if len(rates) > 1 else 0) * size
        outward = length = spread(_FLOOR)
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
        speed = squares = spread(_FLOOR)
        for j in range(0, size, LANES):
            speed = speed + load(velocity, own + j) * load(velocity, own + j)
        width = setting.width * state.breadths[unit]
        brake = min(1.0, _LONGEST_STEP * math.sqrt(packed.sizes[unit] / total(speed)))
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


@kernel()
def _move_binary(packed: Packed, state: State, scratch: Scratch, setting: Any) -> None:
    """Move the fields H of ±1 weights toward Xᵀg, and reinforce them until tanh H has the variance V."""
    weights, velocity, gradient, rates = state.weights, state.velocity, scratch.gradient, packed.rates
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
        boost, squares = 0.0, spread(_FLOOR)
        for _ in range(3):  # Newton's method on ln V, for the boost in H + boost·tanh H
            squares = slope = spread(_FLOOR)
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


@kernel()
def _balance(state: State, pace: float) -> None:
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


@kernel()
def run_steps(packed: Packed, diagram: Diagram, state: State, scratch: Scratch, schedule: Array) -> int:
    """Take a step for each setting of `schedule`, until no pattern is wrong. Returns the steps taken."""
    patterns, discrete = len(packed.labels), state.latent.size > 0
    shifted, constants = packed.ones.size > 0 or packed.levels.size > 0, state.constants
    for step in range(len(schedule)):
        errors = 0
        for first in range(0, patterns, TILE):
            count, contending = min(TILE, patterns - first), errors < state.fewest_errors[0]
            if contending:
                tile_fields(packed, state.candidate, scratch.fields, first, count)
                if shifted:
                    tile_shift(packed, state, scratch.fields, first, count, True)
                errors += _tile_errors(packed, diagram, scratch, first, count)
            if discrete or not contending:
                tile_fields(packed, state.weights, scratch.fields, first, count)
                if packed.ones.size:
                    tile_shift(packed, state, scratch.fields, first, count, False)
            _tile_forces(packed, diagram, scratch, state, first, count, schedule[step])
            tile_gradient(packed, scratch, first, count)
            if packed.ones.size:
                tile_pushes(packed, state, scratch.fields, first, count)
        if errors < state.fewest_errors[0]:
            state.fewest_errors[0] = errors
            for j in range(0, state.best.size, LANES):
                store(state.best, j, load(state.candidate, j))
            for unit in range(constants.shape[1]):
                constants[BEST_INTERCEPT, unit] = constants[INTERCEPT, unit] / constants[GAIN, unit]
        if packed.ones.size:
            move_intercepts(packed, state, schedule[step])
        if packed.levels.size:
            move_levels(packed, state, scratch, schedule[step])
        elif discrete:
            _move_binary(packed, state, scratch, schedule[step])
        else:
            move_real(packed, state, scratch, schedule[step])
            _balance(state, schedule[step].balance)
        if state.fewest_errors[0] == 0:
            return step + 1
    return len(schedule)
