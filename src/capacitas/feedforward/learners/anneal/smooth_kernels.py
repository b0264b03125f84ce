"""The compiled steps for smooth units. The weights move as those of sign units do."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from capacitas.core.arrays import Array
from capacitas.feedforward.learners.anneal.functions import exp, least, magnitude, tail_over_density
from capacitas.feedforward.learners.anneal.kernels import keep_best
from capacitas.feedforward.learners.anneal.layout import TILE, Packed, Scratch, State
from capacitas.feedforward.learners.anneal.moves import move_real
from capacitas.feedforward.learners.anneal.products import (
    part_range,
    round_weights,
    tile_fields,
    tile_gradient,
)
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import kernel
from capacitas.numerics.relay import carry_on, hand_in, take
from capacitas.numerics.vectors import if_above, load, look_up, root, spread, store, total

CELLS, CELLS_A_UNIT, BORDER = 2048, 128, 256
"""A curve is tabulated over ±8, and known 2 further on each side."""


class Layer(NamedTuple):
    """The second layer.

    `readout` holds a and then θ, and `best` their values for the best weights. `learned` says which of the
    two move. `curve` holds φ at the edges of the cells, or
    nothing for ReLU. A row of `cells` has φ, its rise, and what smoothing over the width in
    `smoothed` makes of its mean and slope.
    `broad` has a slope for each row. If that depends on the way that φ must go, the rows for down follow.
    Fully wired units read `rows` in 256ths, and `columns`, their transpose in runs of 16.
     `multipliers` has each pattern's λ.
    `noise` keeps the Gaussian numbers that each step's are made from.
    """

    readout: Array
    best: Array
    learned: tuple[bool, bool]
    curve: Array
    cells: Array
    smoothed: Array
    broad: Array
    rows: Array
    columns: Array
    multipliers: Array
    noise: Array


@kernel(inner=True)
def _shared_fields(
    packed: Packed, columns: Array, weights: Array, fields: Array, first: int, count: int
) -> None:
    """X w for units that read the same inputs, four units to a load of the patterns."""
    last, size = len(weights) - 1, packed.sizes[0]
    for group in range(0, count, LANES):
        scale, start = load(packed.scales, first + group) * (1 / 256), (first + group) * size
        for k in range(0, last + 1, 4):
            l, m, n = min(k + 1, last), min(k + 2, last), min(k + 3, last)  # noqa: E741
            a = b = c = d = spread(0)
            for j in range(np.uint64(size)):
                x = load(columns, start + np.int64(j) * LANES)
                a, b = a + x * weights[k, j], b + x * weights[l, j]
                c, d = c + x * weights[m, j], d + x * weights[n, j]
            store(fields, k * TILE + group, a * scale)
            store(fields, l * TILE + group, b * scale)
            store(fields, m * TILE + group, c * scale)
            store(fields, n * TILE + group, d * scale)


@kernel(inner=True)
def _shared_gradient(
    packed: Packed, rows: Array, scratch: Scratch, gradient: Array, first: int, count: int
) -> None:
    """Xᵀg for units that read the same inputs, over the rows that pull on any."""
    pulls, listed = scratch.fields, scratch.listed
    last, size, stride = len(pulls) - 1, rows.shape[1], gradient.shape[1]
    for group in range(0, count, LANES):
        strength, scale = spread(0), load(packed.scales, first + group) * (1 / 256)
        for place in range(group, (last + 1) * TILE, TILE):
            pull = load(pulls, place)
            strength = strength + pull * pull
            store(pulls, place, pull * scale)
        store(scratch.sums, group, strength)
    length = np.uint64(0)
    for pattern in range(np.uint64(count)):
        listed[length] = pattern
        length += np.uint64(scratch.sums[pattern] > np.float32(1e-4))
    for k in range(0, last + 1, 4):
        l, m, n = min(k + 1, last), min(k + 2, last), min(k + 3, last)  # noqa: E741
        for j in range(0, size, LANES):
            a, b = load(gradient, k * stride + j), load(gradient, l * stride + j)
            c, d = load(gradient, m * stride + j), load(gradient, n * stride + j)
            for place in range(length):
                x, i = load(rows, (first + listed[place]) * size + j), np.uint64(listed[place])
                a, b, c, d = (
                    a + x * pulls[k, i],
                    b + x * pulls[l, i],
                    c + x * pulls[m, i],
                    d + x * pulls[n, i],
                )
            store(gradient, k * stride + j, a)
            store(gradient, l * stride + j, b)
            store(gradient, m * stride + j, c)
            store(gradient, n * stride + j, d)


@kernel(fastmath=True, borrowing=True)
def smooth_cells(layer: Layer, setting: Any) -> None:
    """Smooth the curve by three points, √3 widths apart. A little of its broad slope cures flat regions."""
    curve, cells = layer.curve, layer.cells
    if abs(setting.width - layer.smoothed[0]) <= 0.1 * setting.width + 0.002:
        return
    layer.smoothed[0] = setting.width
    reach = min(int(math.sqrt(3) * setting.width * CELLS_A_UNIT), BORDER)
    for cell in range(len(cells)):
        j = cell % CELLS + BORDER
        low, high = curve[j - reach], curve[j + 1 + reach]
        cells[cell, 0], cells[cell, 1] = curve[j], curve[j + 1] - curve[j]
        cells[cell, 2] = (low + high - curve[j] - curve[j + 1]) / 6
        cells[cell, 3] = (high - low) * (CELLS_A_UNIT / (2 * reach + 1)) + setting.cure * layer.broad[cell]


@kernel(inner=True)
def _tile_forces(
    packed: Packed,
    layer: Layer,
    scratch: Scratch,
    state: State,
    pushes: Array,
    first: int,
    count: int,
    setting: Any,
) -> int:
    """Count a tile's errors, move its forces, and leave their pulls on the weights in `fields`.

    About the present fields the output is Gaussian, with the smoothed mean and slopes e. Its cavity mean is
    z deviations on the right side, and a force moves toward y·e·φ(z)/Φ(z) over that deviation.
    """
    fields, units, forces, readout = scratch.fields, scratch.units, state.forces, layer.readout
    hidden, patterns, width = len(fields), len(packed.labels), setting.width
    relu, reach, threshold = layer.curve.size == 0, np.float32(math.sqrt(3) * width), readout[hidden]
    shared = np.float32(setting.shared / hidden if layer.columns.size else 0)
    second_half = len(layer.cells) - CELLS
    errors, steepness = spread(0), np.float32(0.5 / reach)
    for group in range(0, count, LANES):
        label, ally = load(packed.labels, first + group), spread(-1e30)
        if relu:
            # The label needs an active ally, so counting the likeliest as linear loses no solution.
            for unit in range(hidden):
                field = if_above(label * readout[unit], 0, load(fields, unit * TILE + group), -1e30)
                ally = if_above(field, ally, field, ally)
            ally = if_above(0, label * threshold, 1e30, ally)
        output = mean = spread(-threshold)
        squares = bends = reaction = along = pulled = spread(0)
        for unit in range(hidden):
            field, a = load(fields, unit * TILE + group), readout[unit]
            if relu:
                value = if_above(field, 0, field, 0)
                inside = reach - least(magnitude(field), reach)
                slope = if_above(field, 0, 1 - inside * steepness, inside * steepness)
                other = ally - if_above(label * a, 0, field, -2e30)
                bend, slope = if_above(other, 0, inside * (1 / 6), 0), if_above(other, 0, slope, 1)
                smoothed = if_above(other, 0, value + bend, field)
            else:
                place = field * CELLS_A_UNIT + CELLS // 2
                half = if_above(0, label * a, second_half, 0)
                cell, value, rise, bend, slope = look_up(
                    layer.cells, if_above(place, 0, least(place, CELLS - 1), 0) + half
                )
                value = value + rise * (place - (cell - half))
                smoothed = value + bend
            force, slope, bend = load(forces, unit * patterns + first + group), slope * a, bend * a
            output, mean = output + value * a, mean + smoothed * a
            squares, bends, reaction = squares + slope * slope, bends + bend * bend, reaction + slope * force
            along, pulled = along + slope * a, pulled + force * a
            store(fields, unit * TILE + group, slope)
            store(units, unit * LANES, smoothed)
        errors = errors + if_above(label * output, 0, 0, label * label)

        sharpness = 1 / root(squares - along * along * shared + bends * (2 / width**2) + 1e-4)
        z = label * (mean * (1 / width) - reaction + along * pulled * shared) * sharpness
        distance = least(magnitude(z), 100)
        near, mills = least(distance, 9), tail_over_density(distance)
        density = exp(near * near * -0.5) * 0.39894228
        chance = if_above(z, 0, 1 - density * mills, mills + setting.doubt / density)
        multiplier = if_above(z, 0, density, 1) / chance * sharpness * label
        for unit in range(hidden):
            own = unit * patterns + first + group
            force = load(forces, own)
            change = (multiplier * load(fields, unit * TILE + group) - force) * setting.renewal
            force = if_above(magnitude(force + change), 1e-6, force + change, 0)
            store(forces, own, force)
            store(fields, unit * TILE + group, force + change * setting.lead)
        if layer.learned[0] or layer.learned[1]:
            change = (multiplier - load(layer.multipliers, first + group)) * setting.renewal
            multiplier = load(layer.multipliers, first + group) + change
            store(layer.multipliers, first + group, multiplier)
            pull = multiplier + change * setting.lead
            store(units, hidden * LANES, spread(-1))
            for j in range(0, (hidden + 1) * LANES, LANES):
                store(pushes, j, load(pushes, j) + pull * load(units, j))
    return int(total(errors))


@kernel(inner=True)
def _move_readout(packed: Packed, layer: Layer, pushes: Array, setting: Any) -> None:
    """Step a along its sphere |a|² = K, and θ with it. Then tell the weights along what they move slowly."""
    readout, hidden = layer.readout, len(layer.readout) - 1
    radial = squares = 0.0
    for unit in range(hidden):
        radial += total(load(pushes, unit * LANES)) * readout[unit] / hidden
    for unit in range(hidden + 1):
        push = total(load(pushes, unit * LANES)) - (radial * readout[unit] if unit < hidden else 0.0)
        store(pushes, unit * LANES, spread(0))
        if layer.learned[int(unit == hidden)]:
            readout[unit] += (
                setting.readout_rate * setting.width * max(-1.0, min(1.0, push / len(packed.labels)))
            )
        squares += readout[unit] ** 2 * (unit < hidden)
    for unit in range(hidden + 1):
        readout[unit] *= math.sqrt(hidden / squares)
    for unit in range(hidden if layer.columns.size else 0):
        packed.accord[unit] = readout[unit] * math.sqrt(setting.accord / hidden)


@kernel(inner=True)
def _draw_noise(layer: Layer, state: State, setting: Any) -> None:
    """Give the weights this step's noise, with less of it where fully wired units would all agree."""
    hidden, size = state.weights.shape
    for j in range(setting.draw, setting.draw + size * (layer.columns.size > 0), LANES):
        along = spread(0)
        for unit in range(hidden):
            along = along + load(layer.noise, unit * size + j) * layer.readout[unit]
        for unit in range(hidden):
            cut = along * (layer.readout[unit] * setting.calm / hidden)
            store(state.noise, unit * size + j, load(layer.noise, unit * size + j) - cut)


@kernel(inner=True)
def _part(packed: Packed, layer: Layer, state: State, scratch: Scratch, part: int, setting: Any) -> None:
    totals, planes, errors = state.totals, len(packed.rows), 0
    start, stop = part_range(packed, totals, part)
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        if layer.columns.size:
            _shared_fields(packed, layer.columns, state.weights, scratch.fields, first, count)
        else:
            tile_fields(packed, state.rounded, scratch, first, count, planes, state.forces, 0.0)
        errors += _tile_forces(packed, layer, scratch, state, totals.pushes[part], first, count, setting)
        if layer.columns.size:
            _shared_gradient(packed, layer.rows, scratch, totals.gradients[part], first, count)
        else:
            tile_gradient(packed, scratch, totals.gradients[part], first, count, planes)
    totals.errors[part] = errors


@kernel(borrowing=True)
def run_smooth_steps(
    packed: Packed, layer: Layer, state: State, scratch: Scratch, schedule: Array, board: Array
) -> None:
    """Help to take a step for each setting of `schedule`, until no pattern is wrong."""
    parts, ticket = len(state.totals.errors), take(board)
    while ticket >= 0:
        step = ticket // parts
        _part(packed, layer, state, scratch, ticket % parts, schedule[step])
        if hand_in(board, parts):
            if keep_best(state):
                for unit in range(len(layer.best)):
                    layer.best[unit] = layer.readout[unit]
            _move_readout(packed, layer, state.totals.pushes, schedule[step])
            _draw_noise(layer, state, schedule[step])
            move_real(packed, state, schedule[step])
            if not layer.columns.size:
                round_weights(state.weights, state.rounded)
            more = state.fewest_errors[0] != 0 and step + 1 < len(schedule)
            if more:
                smooth_cells(layer, schedule[step + 1])
            carry_on(board, parts, more)
        ticket = take(board)
