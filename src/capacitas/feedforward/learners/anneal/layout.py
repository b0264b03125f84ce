"""The arrays that the kernels work on. Counts of patterns and inputs are padded with zeros to whole lanes."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from capacitas.core.arrays import Array
from capacitas.numerics.jit import kernel

TILE = 128
"""Patterns that go through both products together, so that the second finds them in the cache."""

GAIN, INTERCEPT, PUSH, DRIFT, BEST_INTERCEPT, PRECISION, MEAN_SIZE = range(7)
"""The rows of `State.constants`: what takes the candidate to |w|² = n; the intercept, its gradient, its
velocity, and its value for `best`; and for levels, the A of their posterior and the size of their means."""

_LARGEST_ENTRY = 2**14
"""A power of two, so that sums over ±1 patterns and weights stay exact."""


class Packed(NamedTuple):
    """The problem.

    `rows[μ, b] * scales[b, μ]` is pattern μ in receptive field b, with unit norm. `rows` is int16, which
    halves the memory traffic and moves a field by under 1e-4. `offsets[b, μ]` is the field at which a
    unit's vote changes. `rates[b]` scales each weight's step. Unit l has `sizes[l]` weights. A step in
    which the units move in proportion to `accord` shrinks by the fraction |accord|².

    The last three may be empty. `ones[b, μ]` is the input that an intercept weighs. No weight falls below
    its place in `floors`. `levels[0]` holds discrete weights at unit mean square, and `levels[1]` holds them
    over a power of two, so that whole numbers still tie exactly.
    """

    rows: Array
    scales: Array
    offsets: Array
    labels: Array
    rates: Array
    sizes: Array
    accord: Array
    ones: Array
    floors: Array
    levels: Array


class State(NamedTuple):
    """A run, with one row a unit.

    Errors are counted for `candidate`: real `weights` themselves, or the signs of binary ones, whose means
    are tanh(`latent`). `fewest_errors` holds the errors of `best`, or −1 if errors are not to be counted.
    A unit's own width is the schedule's times its breadth. Each step takes its Gaussian numbers from a
    different place in `noise`. `constants` has one column a unit.
    """

    weights: Array
    candidate: Array
    latent: Array
    velocity: Array
    forces: Array
    breadths: Array
    noise: Array
    best: Array
    fewest_errors: Array
    constants: Array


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
                gain, squares = _LARGEST_ENTRY / peak, np.float32(0)
                for j in range(size):
                    entry = np.float32(np.rint(row[j] * gain))
                    packed[j] = np.int32(entry)
                    squares += entry * entry
                scales[pattern, block] = 1 / math.sqrt(squares)
                norms[pattern, block] = math.sqrt(squares) / gain
