"""min|δ|², the cheapest change of a smooth tree's fields that makes its output right.

A local solver can miss the best units to move, so each method searches every unit's whole curve. A curve
is tabulated in cells, and a field is given as its place among them.
"""

import math
from typing import Any

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.numerics.jit import kernel

CELLS_A_UNIT = 128
NEVER = 1e30

_MOST_TO_SPLIT = 20
_PRICES = 40
_TIE = 1e-9


@kernel(fastmath=True)
def relu_costs(fields: Floats) -> Floats:
    """Exactly, for ReLU with the readout +1 and −1 in turn, summed over both labels.

    The k allies with the largest fields rise by λ, and each active opponent falls by λ or to zero.
    """
    costs = np.zeros(len(fields))
    for point in range(len(fields)):
        sides = np.sort(fields[point, ::2]), np.sort(fields[point, 1::2])
        for side in range(2):
            allies, opponents = sides[side], sides[1 - side]
            deficit, first, best = 0.0, len(opponents), NEVER
            while first and opponents[first - 1] > 0:
                first -= 1
                deficit += opponents[first]
            for k in range(1, len(allies) + 1):
                deficit -= allies[-k]
                if deficit <= 0:
                    best = 0.0
                if best <= min(allies[-k], 0.0) ** 2:
                    break
                if k < len(allies) and allies[-k - 1] > 0:
                    continue
                left, spent, j = deficit, 0.0, first
                while j < len(opponents) and left > opponents[j] * (k + len(opponents) - j):
                    left, spent, j = left - opponents[j], spent + opponents[j] ** 2, j + 1
                best = min(best, spent + left**2 / (k + len(opponents) - j))
            costs[point] += best
    return costs


def curve_costs(curve: Floats, signs: Floats, places: Floats) -> tuple[Floats, Floats]:
    """min|δ|² summed over both labels, and its estimated error, for fields at these places in `curve`."""
    if len(signs) > _MOST_TO_SPLIT:
        return _priced_costs(curve, signs, places)
    coarse, fine = _split_costs(
        curve, signs, places, 32 if len(signs) <= 6 else 48 if len(signs) <= 12 else 96
    )
    # The error falls as the square of the parts' size.
    return fine + (fine - coarse) / 3, (fine - coarse) / 6


@kernel(fastmath=True)
def _split_costs(curve: Floats, signs: Floats, places: Floats, parts: int) -> Floats:
    """Split the deficit into `parts`, and into twice as many, and share them out by min-plus convolution."""
    count, hidden = places.shape
    costs, table = np.zeros((2, count)), np.empty(2 * parts + 1)
    least, before = np.empty((2, 2 * parts + 1)), np.empty(2 * parts + 1)
    for point in range(count):
        output = _output(curve, signs, places[point])
        for label in (-1.0, 1.0):
            deficit = _TIE - label * output
            if deficit <= 0:
                continue
            least[:], least[:, 0] = NEVER, 0.0
            for unit in range(hidden):
                _supply(curve, label * signs[unit], places[point, unit], deficit, least[1, -1], table)
                for level in range(2):
                    stride, most, row = 2 - level, parts * (level + 1), least[level]
                    for j in range(most + 1):
                        before[j] = row[j]
                    for own in range(1, most + 1):
                        price, rest = table[own * stride], row[own : most + 1]
                        if price >= row[most]:
                            break
                        for j in range(len(rest)):
                            rest[j] = min(rest[j], before[j] + price)
            costs[0, point] += least[0, parts]
            costs[1, point] += least[1, -1]
    return costs


@kernel(inline=True)
def _value(curve: Floats, place: float) -> Any:
    cell = int(place)
    return curve[cell] + (place - cell) * (curve[cell + 1] - curve[cell])


@kernel(fastmath=True)
def _output(curve: Floats, signs: Floats, places: Floats) -> float:
    output = 0.0
    for unit in range(len(signs)):
        output += signs[unit] * _value(curve, places[unit])
    return output


@kernel(fastmath=True)
def _supply(curve: Floats, sign: float, place: float, deficit: float, most: float, table: Floats) -> None:
    """The least δ², up to about `most`, for which sign·φ gains each equal part of the deficit."""
    start, part = sign * _value(curve, place), deficit / (len(table) - 1)
    table[:], farthest = NEVER, math.sqrt(most) * CELLS_A_UNIT * 1.5 + 1
    for step in (-1, 1):
        cell, last, gained, reached = int(place) + (step > 0), place, 0.0, 1
        while 0 <= cell < len(curve) and reached < len(table) and abs(last - place) < farthest:
            gain = sign * curve[cell] - start
            while reached < len(table) and gain >= reached * part:
                where = last + (cell - last) * (reached * part - gained) / (gain - gained)
                table[reached] = min(table[reached], ((where - place) / CELLS_A_UNIT) ** 2)
                reached += 1
            cell, last, gained = cell + step, float(cell), gain


@kernel(fastmath=True)
def _priced_costs(curve: Floats, signs: Floats, places: Floats) -> tuple[Floats, Floats]:
    """For many units: at a price λ each takes the least of δ² − 2λ·gain, and λ is set to meet the deficit.

    That bounds the cost from below, and falls short only where a unit jumps as λ passes. The cheapest change
    that was found bounds it from above. Returns the middle, and half the gap.
    """
    count, hidden = places.shape
    costs, doubts, steepest = np.zeros(count), np.zeros(count), 0.0
    for cell in range(len(curve) - 1):
        steepest = max(steepest, abs(curve[cell + 1] - curve[cell]))
    for point in range(count):
        output = _output(curve, signs, places[point])
        label, deficit = (-1.0 if output > 0 else 1.0), abs(output) + _TIE
        low, high, lower, upper, price = 0.0, NEVER, 0.0, NEVER, deficit / hidden
        for attempt in range(_PRICES):
            cost = gain = 0.0
            for unit in range(hidden):
                place, sign = places[point, unit], label * signs[unit]
                best = _best_place(curve, sign * price * CELLS_A_UNIT**2, place, steepest)
                cost += ((best - place) / CELLS_A_UNIT) ** 2
                gain += sign * (_value(curve, best) - _value(curve, place))
            lower = max(lower, cost + 2 * price * (deficit - gain))
            if gain >= deficit:
                high, upper = price, min(upper, cost)
            else:
                low = price
            if upper - lower < 3e-4 * lower or high - low < 1e-3 * low:
                break
            price *= min(4.0, deficit / max(gain, _TIE) * (1 + 5e-5))
            if high < NEVER and (attempt > 3 or not low < price < high):
                price = (low + high) / 2
        costs[point], doubts[point] = (upper + lower) / 2, (upper - lower) / 2
    return costs, doubts


@kernel(fastmath=True)
def _best_place(curve: Floats, price: float, place: float, steepest: float) -> float:
    """Where (x − place)² − 2·price·φ(x) is least, in cells. No farther move could pay for itself."""
    reach, best, least = 2 * abs(price) * steepest, place, NEVER
    for cell in range(int(max(0.0, place - reach)), int(min(len(curve) - 2.0, place + reach)) + 1):
        rise = curve[cell + 1] - curve[cell]
        within = max(0.0, min(1 - 1e-9, place + price * rise - cell))
        loss = (cell + within - place) ** 2 - 2 * price * (curve[cell] + within * rise)
        if loss < least:
            best, least = cell + within, loss
    return best
