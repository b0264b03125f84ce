"""The compiled steps of least action (Engel et al. 1992, Eq. 39–42).

Fields are kept as n·y·h, for n inputs a unit and the label y. Each pattern has an integer key that is
negative while the pattern is wrong, so that one vectorised pass a step updates a unit's fields and finds the
worst pattern:

- committee: (votes for the label − votes needed) · stride + the pattern's index;
- parity: −(1 if the product is wrong) − 2 · (number of zero fields).
"""

from typing import NamedTuple

import numpy as np

from capacitas.core.arrays import Array, Floats
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import prefetch

SOLVED, STALLED, PAUSED, NEEDS_ROW = range(4)
# The entries of `progress`. The last two name the Gram row that the next step needs.
STEPS, FEWEST_ERRORS, CURSOR, CHANGE, PENDING, PATTERN, UNIT = range(7)
_MOST_IN_CACHE = 1000  # patterns: beyond, a Gram row usually comes from main memory


class Arrays(NamedTuple):
    """A run. `gram`, `slots` and `inverse_diagonal` are those of its `Gram`.

    `best` holds the strengths that had the fewest errors. It is brought up to date from `pending`, the list
    of the steps taken since, because copying it whole would cost more than a step.
    """

    fields: Array
    keys: Array
    votes: Array
    gram: Array
    slots: Array
    inverse_diagonal: Array
    strengths: Floats
    best: Floats
    pending: Array
    progress: Floats


class Method(NamedTuple):
    """What stays the same throughout a run."""

    n: int
    stride: int
    parity: bool
    adaptive: bool
    cyclic: bool
    epsilon: float


@kernel(fastmath=True, inline=True)
def _update_votes(
    fields: Array, unit: int, delta: np.float32, gram: Array, slot: int, keys: Array, vote: int
) -> tuple[int, int]:
    """Add to one unit's fields. Returns the least key and the number of wrong patterns."""
    key_type = keys.dtype.type
    least, errors = key_type(0), np.int32(0)
    for i in range(len(keys)):
        old = fields[unit, i]
        new = old + delta * gram[slot, i]
        fields[unit, i] = new
        key = keys[i]
        key = key_type(key + vote) if new > 0 else key
        key = key_type(key - vote) if old > 0 else key
        keys[i] = key
        least = min(least, key)
        errors = np.int32(errors + (key < 0))
    return least, int(errors)


@kernel(fastmath=True, inline=True)
def _update_parity(fields: Array, unit: int, delta: np.float32, gram: Array, slot: int, keys: Array) -> int:
    """Add to one unit's fields. Returns the number of wrong patterns."""
    key_type = keys.dtype.type
    errors = np.int32(0)
    for i in range(len(keys)):
        old = fields[unit, i]
        new = old + delta * gram[slot, i]
        fields[unit, i] = new
        faults = key_type(-keys[i] ^ ((new < 0) != (old < 0)))
        faults = key_type(faults + 2) if new == 0 else faults
        faults = key_type(faults - 2) if old == 0 else faults
        keys[i] = -faults
        errors = np.int32(errors + (faults > 0))
    return int(errors)


@kernel(fastmath=True)
def advance(arrays: Arrays, method: Method, until: int) -> int:
    """Take steps until the step count reaches `until`, or one of the other three outcomes."""
    fields, keys, votes, gram, slots, inverse_diagonal, strengths, best, pending, progress = arrays
    n, stride, parity, adaptive, cyclic, epsilon = method
    hidden, count = strengths.shape
    shared = len(slots) == 1
    steps, fewest, cursor = int(progress[STEPS]), int(progress[FEWEST_ERRORS]), int(progress[CURSOR])
    change, waiting = progress[CHANGE], int(progress[PENDING])
    window = count - steps % count
    least, errors = 0, 0
    for i in range(count):
        least = min(least, keys[i])
        errors += keys[i] < 0
    while True:
        if errors < fewest:
            fewest = errors
            if waiting > len(pending):
                for unit in range(hidden):
                    for i in range(count):
                        best[unit, i] = strengths[unit, i]
            else:
                for i in range(waiting):
                    best[pending[i, 0], pending[i, 1]] = strengths[pending[i, 0], pending[i, 1]]
            waiting = 0
        if errors == 0:
            outcome = SOLVED
            break
        if window == 0:
            square_norms = 0.0
            for unit in range(hidden):
                for i in range(count):
                    square_norms += strengths[unit, i] * fields[unit, i]
            # The norms grow with n, so `epsilon` alone would stop a large run that is still getting better.
            if n * hidden * change < epsilon * count * square_norms and waiting >= count:
                outcome = STALLED
                break
            window, change = count, 0.0
        if steps >= until:
            outcome = PAUSED
            break

        if cyclic:
            while keys[cursor] >= 0:
                cursor = cursor + 1 if cursor + 1 < count else 0
            pattern = cursor
        else:
            pattern = least & (stride - 1)
        unit, nearest = 0, np.float32(3e38)
        for other in range(hidden):
            field = fields[other, pattern]
            usable = (parity | (field <= 0)) & (inverse_diagonal[0 if shared else other, pattern] > 0)
            distance = abs(field) if usable else np.float32(3e38)
            unit = other if distance < nearest else unit
            nearest = min(nearest, distance)
        block = 0 if shared else unit
        slot = slots[block, pattern]
        if slot < 0:
            progress[PATTERN], progress[UNIT] = pattern, unit
            outcome = NEEDS_ROW
            break

        if count > _MOST_IN_CACHE:
            # A row ends before the processor's own prefetching gets up to speed.
            for i in range(0, count, LANES):
                prefetch(gram, slot * gram.shape[1] + i)
        size = (np.float32(n) + nearest) * inverse_diagonal[block, pattern] if adaptive else np.float32(1)
        if parity:
            # A zero field counts as positive in the product, and stays so if the product is right.
            delta = -size if fields[unit, pattern] >= 0 and keys[pattern] & 1 else size
            errors = _update_parity(fields, unit, delta, gram, slot, keys)
        else:
            delta = size
            least, errors = _update_votes(fields, unit, delta, gram, slot, keys, votes[unit])
        strengths[unit, pattern] += delta
        if waiting < len(pending):
            pending[waiting, 0], pending[waiting, 1] = unit, pattern
        cursor = pattern + 1 if pattern + 1 < count else 0
        steps, window, waiting, change = steps + 1, window - 1, waiting + 1, change + size
    progress[STEPS], progress[FEWEST_ERRORS], progress[CURSOR] = steps, fewest, cursor
    progress[CHANGE], progress[PENDING] = change, waiting
    return outcome
