"""The arrays that the kernels work on. Counts of patterns and inputs are padded with zeros to whole lanes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.threads import WORTH_THREADS, thread_count
from capacitas.numerics.alignment import LANES, aligned_zeros

TILE = 128
"""Patterns that go through both products together, so that the second finds them in the cache."""

_LEAST_PART = 384  # patterns, so that summing the parts costs little

GAIN, INTERCEPT, DRIFT, BEST_INTERCEPT, PRECISION, MEAN_SIZE = range(6)
"""The rows of `State.constants`: what takes the candidate to |w|² = n; the intercept, its
velocity, and its value for `best`; and for levels, the A of their posterior and the size of their means."""


class Packed(NamedTuple):
    """The problem.

    `rows[0, b, μ] * scales[b, μ]` is pattern μ in receptive field b, with unit norm, as int8 or as bits.
    Where that moves the fields, by about `blur`, `rows[1]` holds what was rounded off, in 256ths. `offsets[b,
    μ]` is the field at which a unit's vote changes. `rates[b]` scales each weight's step. Unit l has
    `sizes[l]` weights. A step in which the units move in proportion to `accord` shrinks by the fraction
    |accord|².

    The last three may be empty. `ones[b, μ]` is the input that an intercept weighs. No weight falls below
    its place in `floors`. `levels[0]` holds discrete weights at unit mean square, and `levels[1]` holds them
    over a power of two, so that whole numbers still tie exactly.
    """

    rows: Array
    scales: Array
    blur: float
    offsets: Array
    labels: Array
    rates: Array
    sizes: Array
    accord: Array
    ones: Array
    floors: Array
    levels: Array


class Rounded(NamedTuple):
    """Weights as int16 `words`, and each unit's power of two to multiply them by."""

    words: Array
    units: Array


class Totals(NamedTuple):
    """What each part of the patterns found in this step. Summing the parts leaves the sums in the first."""

    gradients: Array
    pushes: Array
    errors: Array


class State(NamedTuple):
    """A run, with one row a unit.

    Errors are counted for `candidate`: real `weights` themselves, or the signs of binary ones, whose means
    are tanh(`latent`). `fewest_errors` holds the errors of `best`, or −1 if errors are not to be counted.
    A unit's own width is the schedule's times its breadth. Each step takes its Gaussian numbers from a
    different place in `noise`. `constants` has one column a unit. `fields` are the last that were worked out,
    and `last_errors` holds the errors of the last step.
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
    rounded: Rounded
    rounded_candidate: Rounded
    fields: Array
    last_errors: Array
    totals: Totals


class Scratch(NamedTuple):
    """A thread's work space: a tile's fields, lanes for each unit and node, and lists of the tile's rows."""

    fields: Array
    units: Array
    nodes: Array
    listed: Array
    sums: Array
    factors: Array


def new_rounded(hidden: int, size: int) -> Rounded:
    return Rounded(aligned_zeros((hidden, size), np.int16), np.zeros(hidden, np.float32))


def new_work(packed: Packed, hidden: int, nodes: int = 0) -> tuple[Totals, list[Scratch]]:
    """Sums for each part of the patterns, and a work space for each thread. Only the sizes set the parts."""
    patterns, size = len(packed.labels), packed.rates.shape[1]
    work = patterns * hidden * size
    parts = 1 << min(6, max(0, (patterns // _LEAST_PART).bit_length() - 1)) if work >= WORTH_THREADS else 1
    totals = Totals(
        aligned_zeros((parts, hidden, size)),
        aligned_zeros((parts, hidden + 1, LANES)),
        np.zeros(parts, np.int64),
    )
    return totals, [
        Scratch(
            fields=aligned_zeros((hidden, TILE)),
            units=aligned_zeros((3 * hidden, LANES)),
            nodes=aligned_zeros((2 * nodes, LANES)),
            listed=np.zeros(TILE + 8, np.int64),
            sums=aligned_zeros((4 * TILE,)),
            factors=np.zeros(TILE + 1, np.int32),
        )
        for _ in range(min(parts, thread_count(work)))
    ]
