"""The compiled steps of annealed message passing.

Each unit's weights have |w|² = n and each row has unit norm, so that the fields h are of order one. The
weights are the mean of a cloud whose fields have the standard deviation `width`. A pattern's `force` on a
unit is g·width, which stays of order one as the width falls.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from capacitas.core.arrays import Array
from capacitas.feedforward.learners.anneal.diagram import Diagram
from capacitas.feedforward.learners.anneal.lanes import LANES, fold, if_above, load, spread, store, total
from capacitas.numerics.jit import kernel

TILE = 128
"""Patterns that go through both products together, so that the second finds them in the cache."""

LARGEST_ENTRY = 32767
_FAINTEST_FORCE = 0.01
_FARTHEST = 6.0
"""Fields count as at most this many widths from zero, which keeps float32 products in range."""
LEAST_DOUBT = 1e-27


class Packed(NamedTuple):
    """Patterns as the kernels read them, with both counts padded by zeros to whole lanes.

    `rows[μ, b] * scales[b, μ]` is pattern μ in receptive field b, with unit norm. `rows` is int16, which
    halves the memory traffic and moves a field by about 3e-5. `offsets[b, μ]` is the field at which a
    unit's vote changes. `rates[b]` scales each weight's step.
    """

    rows: Array
    scales: Array
    offsets: Array
    labels: Array
    rates: Array


class State(NamedTuple):
    """What a run changes. `weights`, `velocity` and `best` have a row for each unit, and so has `forces`.

    `fewest_errors` holds the errors of `best`, or −1 if errors are not to be counted.
    """

    weights: Array
    velocity: Array
    forces: Array
    best: Array
    fewest_errors: Array


class Scratch(NamedTuple):
    """Work space: the gradient, a tile's fields, and lanes for each unit and each node of the diagram."""

    gradient: Array
    fields: Array
    units: Array
    nodes: Array
    listed: Array
    pulls: Array


@kernel(fastmath=True)
def pack_rows(source: Array, rows: Array, scales: Array, norms: Array) -> None:
    """Round each row of `source[μ, b]` to int16, and note its scale to unit norm and its norm."""
    count, blocks, size = source.shape
    for pattern in range(count):
        for block in range(blocks):
            row, packed = source[pattern, block], rows[pattern, block]
            peak = 0.0
            for j in range(size):
                peak = max(peak, abs(row[j]))
            if peak > 1e-300:
                gain, squares = LARGEST_ENTRY / peak, np.float32(0)
                for j in range(size):
                    entry = np.float32(np.rint(row[j] * gain))
                    packed[j] = np.int32(entry)
                    squares += entry * entry
                scales[pattern, block] = 1 / math.sqrt(squares)
                norms[pattern, block] = math.sqrt(squares) / gain


@kernel()
def _tile_fields(packed: Packed, weights: Array, fields: Array, first: int, count: int) -> None:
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


@kernel(inline=True)
def _density_and_tail(t: Any) -> Any:
    """The Gaussian density and upper tail at 0 ≤ t ≤ 6, to 0.2% of their values."""
    x = t * t * (-1 / 64)
    power = 1 + x * (1 + x * (0.49964 + x * (0.163537 + x * 0.032986)))
    for _ in range(5):
        power = power * power
    density = power * 0.39894228
    return density, density * (2.96097 + t) / (2.36251 + t * (2.65519 + t * 1.02610))


@kernel()
def _tile_forces(
    packed: Packed, diagram: Diagram, scratch: Scratch, forces: Array, first: int, count: int, setting: Any
) -> None:
    """The output step: move each force toward ∂ ln Z/∂t, where t is the cavity field in widths.

    Z is the chance of the right output when unit l votes +1 with probability Φ(t_l). One pass up the
    diagram gives each node's chance, and one pass down gives how often each node is reached.
    """
    starts, children = diagram
    fields, units, nodes = scratch.fields, scratch.units, scratch.nodes
    offsets, labels = packed.offsets, packed.labels
    blocks, patterns = offsets.shape
    hidden, reached = len(fields), len(children) * LANES
    sharpness, reaction, renewal, doubt = 1 / setting.width, setting.reaction, setting.renewal, setting.doubt
    for group in range(0, count, LANES):
        label = load(labels, first + group)
        store(nodes, 0, if_above(label, 0, doubt, 1 - doubt))
        store(nodes, LANES, if_above(0, label, doubt, 1 - doubt))
        for unit in range(hidden - 1, -1, -1):
            offset = load(offsets, (unit if blocks > 1 else 0) * patterns + first + group)
            t = (load(fields, unit * TILE + group) - offset) * sharpness + label * setting.slack
            t = t - load(forces, unit * patterns + first + group) * reaction
            distance = if_above(t, 0, t, 0 - t)
            density, tail = _density_and_tail(if_above(distance, _FARTHEST, _FARTHEST, distance))
            down, up = if_above(t, 0, tail, 1 - tail), if_above(t, 0, 1 - tail, tail)
            store(units, 3 * unit * LANES, down)
            store(units, (3 * unit + 1) * LANES, up)
            store(units, (3 * unit + 2) * LANES, density)
            for node in range(starts[unit], starts[unit + 1]):
                minus, plus = children[node, 0] * LANES, children[node, 1] * LANES
                store(nodes, node * LANES, down * load(nodes, minus) + up * load(nodes, plus))
                # Not zero: a product of many tails would be denormal, and slow.
                store(nodes, reached + node * LANES, spread(LEAST_DOUBT))
        store(nodes, reached, spread(0))
        store(nodes, reached + LANES, spread(0))
        store(nodes, reached + 2 * LANES, 1 / load(nodes, 2 * LANES))
        for unit in range(hidden):
            down, up = load(units, 3 * unit * LANES), load(units, (3 * unit + 1) * LANES)
            slope = spread(0)
            for node in range(starts[unit], starts[unit + 1]):
                minus, plus = children[node, 0] * LANES, children[node, 1] * LANES
                share = load(nodes, reached + node * LANES)
                slope = slope + share * (load(nodes, plus) - load(nodes, minus))
                store(nodes, reached + minus, load(nodes, reached + minus) + share * down)
                store(nodes, reached + plus, load(nodes, reached + plus) + share * up)
            place = unit * patterns + first + group
            force = load(forces, place)
            force = force + (slope * load(units, (3 * unit + 2) * LANES) - force) * renewal
            store(forces, place, if_above(force * force, 1e-12, force, 0))


@kernel()
def _tile_gradient(packed: Packed, scratch: Scratch, forces: Array, first: int, count: int) -> None:
    """The second product, Xᵀg, over the rows that pull. Late in a run most do not."""
    rows, scales = packed.rows, packed.scales
    gradient, listed, pulls = scratch.gradient, scratch.listed, scratch.pulls
    _, blocks, size = rows.shape
    for unit in range(len(forces)):
        block = unit if blocks > 1 else 0
        length = np.uint64(0)
        for pattern in range(np.uint64(first), np.uint64(first + count)):
            force = forces[np.uint64(unit), pattern]
            listed[length] = (np.int64(pattern) * blocks + block) * size
            pulls[length] = force * scales[np.uint64(block), pattern]
            length += np.uint64(abs(force) > np.float32(_FAINTEST_FORCE))
        for spare in range(np.int64(length), np.int64(length) + 3):
            listed[spare], pulls[spare] = 0, 0
        for k in range(0, np.int64(length), 4):
            a, b, c, d = listed[k], listed[k + 1], listed[k + 2], listed[k + 3]
            ga, gb, gc, gd = pulls[k], pulls[k + 1], pulls[k + 2], pulls[k + 3]
            for j in range(0, size, LANES):
                sums = load(gradient, unit * size + j) + ga * load(rows, a + j) + gb * load(rows, b + j)
                store(gradient, unit * size + j, sums + gc * load(rows, c + j) + gd * load(rows, d + j))


@kernel()
def _move_real(packed: Packed, state: State, gradient: Array, sizes: Array, setting: Any) -> None:
    """Step along the sphere |w|² = n, with momentum."""
    weights, velocity, rates = state.weights, state.velocity, packed.rates
    hidden, size = weights.shape
    for unit in range(hidden):
        own, block = unit * size, (unit if len(rates) > 1 else 0) * size
        outward = length = squares = spread(0)
        for j in range(0, size, LANES):
            w = load(weights, own + j)
            outward = outward + w * load(rates, block + j) * load(gradient, own + j)
            length = length + w * load(rates, block + j) * w
        radial = total(outward) / total(length)
        for j in range(0, size, LANES):
            w = load(weights, own + j)
            along = (load(gradient, own + j) - w * radial) * load(rates, block + j)
            move = load(velocity, own + j) * setting.momentum + along * (setting.rate * setting.width)
            store(velocity, own + j, move)
            store(weights, own + j, w + move)
            store(gradient, own + j, spread(0))
            squares = squares + (w + move) * (w + move)
        shrink = math.sqrt(sizes[unit] / total(squares))
        for j in range(0, size, LANES):
            store(weights, own + j, load(weights, own + j) * shrink)


@kernel()
def run_steps(
    packed: Packed, diagram: Diagram, state: State, scratch: Scratch, sizes: Array, schedule: Array
) -> int:
    """Take a step for each setting of `schedule`, until no pattern is wrong. Returns the steps taken."""
    patterns = len(packed.labels)
    for step in range(len(schedule)):
        errors = 0
        for first in range(0, patterns, TILE):
            count = min(TILE, patterns - first)
            _tile_fields(packed, state.weights, scratch.fields, first, count)
            if errors < state.fewest_errors[0]:
                errors += _tile_errors(packed, diagram, scratch, first, count)
            _tile_forces(packed, diagram, scratch, state.forces, first, count, schedule[step])
            _tile_gradient(packed, scratch, state.forces, first, count)
        if errors < state.fewest_errors[0]:
            state.fewest_errors[0] = errors
            for j in range(0, state.best.size, LANES):
                store(state.best, j, load(state.weights, j))
        _move_real(packed, state, scratch.gradient, sizes, schedule[step])
        if state.fewest_errors[0] == 0:
            return step + 1
    return len(schedule)
