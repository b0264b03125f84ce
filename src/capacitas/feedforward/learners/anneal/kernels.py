"""The compiled steps of annealed message passing.

Each unit's weights have |w|² = n and each row has unit norm, so that the fields h are of order one. The
weights are the mean of a cloud whose fields have the standard deviation `width`, which is √(V/(1 − V)).
A pattern's `force` on a unit is g·width, which stays of order one as the width falls.
"""

from __future__ import annotations

import math
from typing import Any

from capacitas.core.arrays import Array
from capacitas.feedforward.learners.anneal.constrained import (
    move_intercepts,
    move_levels,
    tile_pushes,
    tile_shift,
)
from capacitas.feedforward.learners.anneal.diagram import Diagram
from capacitas.feedforward.learners.anneal.functions import FLOOR, exp, least, magnitude, tail_over_density
from capacitas.feedforward.learners.anneal.layout import (
    BEST_INTERCEPT,
    GAIN,
    INTERCEPT,
    TILE,
    Packed,
    Scratch,
    State,
)
from capacitas.feedforward.learners.anneal.moves import balance, move_binary, move_real
from capacitas.feedforward.learners.anneal.products import (
    part_range,
    round_weights,
    sum_parts,
    tile_fields,
    tile_gradient,
)
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import kernel
from capacitas.numerics.relay import carry_on, hand_in, take
from capacitas.numerics.vectors import (
    if_above,
    load,
    root,
    spread,
    store,
    total,
)

_STRONGEST_FORCE = 100.0
_REACH = 7.0
"""A pattern that is wrong by more widths than this is scaled down to it, to keep Z within float32."""
_FARTHEST = 9.0
_SHARP_WITHIN, _FEW_ERRORS = 5.0, 16
"""The rows' second plane is read once the width is within this many blurs, or this few errors are left."""
_IDLE_FORCE, _IDLE_STEPS = 3e-4, 7
"""A field that bears less force is far from mattering, and is worked out only every so many steps."""


@kernel(inner=True)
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


@kernel(inner=True)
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
                store(nodes, node * LANES, FLOOR + down * load(nodes, minus) + up * load(nodes, plus))
                store(nodes, reached + node * LANES, spread(FLOOR))

        store(nodes, reached, spread(FLOOR))
        store(nodes, reached + LANES, spread(FLOOR))
        store(nodes, reached + 2 * LANES, 1 / load(nodes, 2 * LANES))
        for unit in range(hidden):
            down, up = load(units, 3 * unit * LANES), load(units, (3 * unit + 1) * LANES)
            slope = spread(math.sqrt(FLOOR))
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


@kernel(inner=True)
def _copy_tile(source: Array, start: int, target: Array, place: int, count: int) -> None:
    for unit in range(len(source)):
        for j in range(0, count, LANES):
            store(
                target, unit * target.shape[1] + place + j, load(source, unit * source.shape[1] + start + j)
            )


@kernel(inner=True)
def _part(packed: Packed, diagram: Diagram, state: State, scratch: Scratch, part: int, setting: Any) -> None:
    """Count the errors of one part of the patterns, move its forces, and sum its pulls."""
    discrete, intercepts, all_planes = state.latent.size > 0, packed.ones.size > 0, len(packed.rows)
    sharp = setting.width < _SHARP_WITHIN * packed.blur or (
        state.last_errors[0] < _FEW_ERRORS and not discrete
    )
    planes, errors, (start, stop) = all_planes if sharp else 1, 0, part_range(packed, state.totals, part)
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        if discrete and errors < state.fewest_errors[0]:
            tile_fields(packed, state.rounded_candidate, scratch, first, count, all_planes, state.forces, 0.0)
            tile_shift(packed, state, scratch.fields, first, count, True)
            errors += _tile_errors(packed, diagram, scratch, first, count)
        idle = _IDLE_FORCE if setting.step > 0 and (setting.step + first // TILE) % _IDLE_STEPS else 0.0
        _copy_tile(state.fields, first, scratch.fields, 0, count)
        tile_fields(packed, state.rounded, scratch, first, count, planes, state.forces, idle)
        _copy_tile(scratch.fields, 0, state.fields, first, count)
        if intercepts:
            tile_shift(packed, state, scratch.fields, first, count, False)
        if not discrete:
            errors += _tile_errors(packed, diagram, scratch, first, count)
        _tile_forces(packed, diagram, scratch, state, first, count, setting)
        tile_gradient(packed, scratch, state.totals.gradients[part], first, count, planes)
        if intercepts:
            tile_pushes(packed, state.totals.pushes[part], scratch.fields, first, count)
    state.totals.errors[part] = errors


@kernel(inner=True)
def keep_best(state: State) -> bool:
    """Sum the parts. Returns whether the candidate has the fewest errors so far, and keeps it if so."""
    errors = state.last_errors[0] = sum_parts(state.totals)
    if errors >= state.fewest_errors[0]:
        return False
    state.fewest_errors[0] = errors
    for j in range(0, state.best.size, LANES):
        store(state.best, j, load(state.candidate, j))
    return True


@kernel(inner=True)
def _move(packed: Packed, state: State, setting: Any) -> None:
    constants = state.constants
    if keep_best(state):
        for unit in range(constants.shape[1]):
            constants[BEST_INTERCEPT, unit] = constants[INTERCEPT, unit] / constants[GAIN, unit]
    if packed.ones.size:
        move_intercepts(packed, state, setting)
    if packed.levels.size:
        move_levels(packed, state, setting)
    elif state.latent.size:
        move_binary(packed, state, setting)
    else:
        move_real(packed, state, setting)
        balance(state, setting.balance)
    round_weights(state.weights, state.rounded)
    if state.latent.size:
        round_weights(state.candidate, state.rounded_candidate)


@kernel(borrowing=True)
def run_steps(
    packed: Packed, diagram: Diagram, state: State, scratch: Scratch, schedule: Array, board: Array
) -> None:
    """Help to take a step for each setting of `schedule`, until no pattern is wrong."""
    parts, ticket = len(state.totals.errors), take(board)
    while ticket >= 0:
        step = ticket // parts
        _part(packed, diagram, state, scratch, ticket % parts, schedule[step])
        if hand_in(board, parts):
            _move(packed, state, schedule[step])
            carry_on(board, parts, state.fewest_errors[0] != 0 and step + 1 < len(schedule))
        ticket = take(board)
