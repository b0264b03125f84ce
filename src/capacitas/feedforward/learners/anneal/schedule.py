"""What each step does, and how a budget of steps is shared among runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from capacitas.core.arrays import Array


@dataclass(frozen=True)
class Phase:
    """`steps` steps, over which the width passes geometrically through evenly spaced `widths`.

    Each step moves a force the fraction `renewal` of the way to its new value, and pulls on the weights
    with the force carried on by `lead` times that change, which damps the swing between the two. The
    weights move by `rate` times the pull and `momentum` times their last move, and get Gaussian `noise`.
    `doubt` is the chance that a label is wrong, and `balance` the pace at which the units' own widths
    adapt. With the defaults the weights do not come to rest, which stores more than calmer steps do.
    """

    widths: tuple[float, ...]
    steps: int = 0
    rate: float = 0.5
    momentum: float = 0.32
    renewal: float = 0.85
    lead: float = 0.75
    noise: float = 0.2
    doubt: float = 0.0
    balance: float = 0.0

    def settings(self, start: int, stop: int) -> Array:
        """A record for each of these steps. `draw` is left for the place of the step's noise."""
        records = np.zeros(stop - start, dtype=_RECORD)
        for name in _CONSTANTS:
            records[name] = getattr(self, name)
        progress = np.arange(start, stop) * ((len(self.widths) - 1) / max(1, self.steps - 1))
        records["width"] = np.exp(np.interp(progress, range(len(self.widths)), np.log(self.widths)))
        return records


Run = tuple[Phase, ...]

_CONSTANTS = [field.name for field in fields(Phase)[2:]]
_RECORD = np.dtype([*((name, np.float32) for name in ("width", *_CONSTANTS)), ("draw", np.int32)])

_QUICK = Phase((0.65, 0.04), rate=0.8, momentum=0.1, renewal=0.8, lead=0.3, noise=0.0)
_COOL = Phase((1.0, 0.25, 0.078, 0.016), balance=0.02)
_SETTLE = Phase((0.016, 0.003, 1e-4), rate=0.3, momentum=0.0, renewal=0.7, lead=0.8, noise=0.0)
_CONCEDE = Phase((0.2, 0.005), noise=0.0, doubt=1e-10)
_COOL_BINARY = Phase((1.14, 1.14, 0.33, 0.067), rate=0.2, momentum=0.14, renewal=0.76, lead=0.8, noise=0.17)
_REHEAT_BINARY = replace(_COOL_BINARY, widths=(0.54, 0.08))

_FIRST_STEPS = 44
_GROWTH = 7
_REHEAT_STEPS = 200


def first_run(budget: int, binary: bool) -> Phase:
    """The short run that solves easy loads. It takes all of a budget too small to share."""
    steps = budget if budget < 3 * _FIRST_STEPS else _FIRST_STEPS
    return replace(_REHEAT_BINARY if binary else _QUICK, steps=steps)


def later_runs(budget: int, binary: bool) -> Iterator[Run]:
    """Runs of `budget` steps in all, each seven times the last, and then one with all that is left.

    Near capacity one slow descent of real weights does as well as several faster ones. It spreads any
    failure thinly over many patterns, so a last short run gives up a few to save the rest. Binary weights
    freeze with an error or two instead, and do better when reheated many times.
    """
    conceding = 0 if binary else budget // 30
    reheats = budget * 3 // (4 * _REHEAT_STEPS) if binary else 0
    left, steps = budget - conceding - reheats * _REHEAT_STEPS, _FIRST_STEPS
    while left:
        steps = _GROWTH * steps if left > 5 * _GROWTH * steps else left
        left -= steps
        if binary:
            yield (replace(_COOL_BINARY, steps=steps),)
        else:
            settling = min(steps // 5, 60 + steps // 25)
            yield replace(_COOL, steps=steps - settling), replace(_SETTLE, steps=settling)
    for _ in range(reheats):
        yield (replace(_REHEAT_BINARY, steps=_REHEAT_STEPS),)
    if conceding:
        yield (replace(_CONCEDE, steps=conceding),)
