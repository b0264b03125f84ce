"""What each step does, and how a budget of steps is shared among runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from capacitas.core.arrays import Array
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.smooth import SmoothMachine


@dataclass(frozen=True)
class Phase:
    """`steps` steps, over which the width passes geometrically through evenly spaced `widths`.

    Each step moves a force the fraction `renewal` of the way to its new value, and pulls on the weights
    with the force carried on by `lead` times that change, which damps the swing between the two. The
    weights move by `rate` times the pull and `momentum` times their last move, but by at most `longest`
    widths, and get Gaussian `noise`. `doubt` is the chance that a label is wrong, and `balance` the pace at
    which the units' own widths adapt. With the defaults the weights do not come to rest, which stores more
    than calmer steps do.

    The last five are for smooth units. Where fully wired units move in proportion to the readout, their
    variance is cut by the fraction `shared`, their steps by `accord` and their noise by `calm`. `cure` is
    the share of a curve's broad slope that is added to its local one. `readout_rate` is the
    second layer's rate, over all the steps.
    """

    widths: tuple[float, ...]
    steps: int = 0
    rate: float = 0.5
    momentum: float = 0.32
    renewal: float = 0.85
    lead: float = 0.75
    noise: float = 0.2
    longest: float = 1.5
    doubt: float = 0.0
    balance: float = 0.0
    shared: float = 0.0
    accord: float = 0.0
    calm: float = 0.0
    cure: float = 0.0
    readout_rate: float = 0.0

    def settings(self, start: int, stop: int) -> Array:
        """A record for each of these steps. `draw` is left for the place of the step's noise."""
        records = np.zeros(stop - start, dtype=_RECORD)
        for name in _CONSTANTS:
            records[name] = getattr(self, name)
        records["readout_rate"] /= max(self.steps, 200)
        records["step"] = np.arange(start, stop)
        progress = records["step"] * ((len(self.widths) - 1) / max(1, self.steps - 1))
        records["width"] = np.exp(np.interp(progress, range(len(self.widths)), np.log(self.widths)))
        return records


Run = tuple[Phase, ...]

_CONSTANTS = [field.name for field in fields(Phase)[2:]]
_RECORD = np.dtype(
    [*((name, np.float32) for name in ("width", *_CONSTANTS)), ("draw", np.int32), ("step", np.int64)]
)

_FIRST_STEPS = 44
_REHEAT_STEPS = 200


@dataclass(frozen=True)
class Plan:
    """The phases for one kind of machine. Real weights `settle` and `concede`, and discrete ones `reheat`.

    The first descent has `shortest` steps, and each is `growth` times the last.
    """

    quick: Phase
    cool: Phase
    settle: Phase | None = None
    concede: Phase | None = None
    reheat: Phase | None = None
    shortest: int = 308
    growth: float = 7

    def first_run(self, budget: int) -> Phase:
        """The short run that solves easy loads. It takes all of a budget too small to share."""
        return replace(self.quick, steps=budget if budget < 3 * _FIRST_STEPS else _FIRST_STEPS)

    def later_runs(self, budget: int) -> Iterator[Run]:
        """Runs of `budget` steps in all, ever longer, of which the last descent takes the most.

        Near capacity one slow descent of real weights does as well as several faster ones, which end sooner
        where they suffice. It spreads any failure thinly over many patterns, so a last short run gives up a
        few to save the rest. Discrete weights freeze with an error or two instead, and do better when
        reheated many times.
        """
        conceding = budget // 30 if self.concede else 0
        reheats = budget * 3 // (4 * _REHEAT_STEPS) if self.reheat else 0
        left, steps = budget - conceding - reheats * _REHEAT_STEPS, self.shortest
        while left:
            steps = steps if left > 0.75 * self.growth * steps else left
            left -= steps
            if self.settle:
                settling = min(steps // 5, 60 + steps // 25)
                yield replace(self.cool, steps=steps - settling), replace(self.settle, steps=settling)
            else:
                yield (replace(self.cool, steps=steps),)
            steps = round(self.growth * steps)
        if self.reheat:
            yield from [(replace(self.reheat, steps=_REHEAT_STEPS),)] * reheats
        if self.concede and conceding:
            yield (replace(self.concede, steps=conceding),)


def _discrete(cool: Phase, reheated: tuple[float, ...]) -> Plan:
    reheat = replace(cool, widths=reheated)
    return Plan(reheat, cool, reheat=reheat)


def _smooth(cool: Phase) -> Plan:
    quick = replace(cool, widths=(0.4, 0.02), rate=0.8, momentum=0.4, noise=0.0)
    settle = replace(cool, widths=(cool.widths[-1], 3e-5), noise=0.0)
    return Plan(quick, cool, settle, replace(settle, widths=(0.1, 0.002), doubt=1e-10))


_REAL = Plan(
    quick=Phase((0.65, 0.04), rate=0.8, momentum=0.1, renewal=0.8, lead=0.3, noise=0.0),
    cool=Phase(
        (0.65, 0.3, 0.19, 0.11, 0.06, 0.016),
        rate=1.0,
        momentum=0.24,
        lead=0.66,
        noise=0.05,
        longest=2.3,
        balance=0.02,
    ),
    settle=Phase((0.016, 0.003, 1e-4), rate=0.3, momentum=0.0, renewal=0.7, lead=0.8, noise=0.0),
    concede=Phase((0.2, 0.005), noise=0.0, doubt=1e-10),
    shortest=200,
    growth=3.5,
)
_BINARY = Phase((1.14, 1.14, 0.33, 0.067), rate=0.2, momentum=0.14, renewal=0.76, lead=0.8, noise=0.17)
_SMOOTH = Phase(
    (0.5, 0.12, 0.025, 0.0025),
    rate=0.8,
    momentum=0.6,
    lead=0.2,
    noise=0.5,
    shared=0.3,
    accord=0.75,
    calm=0.5,
    cure=0.1,
    readout_rate=40.0,
)
PLANS = {
    "real": _REAL,
    "many real": replace(_REAL, cool=replace(_REAL.cool, rate=0.8, lead=0.8, renewal=0.78, longest=1.6)),
    "binary": _discrete(_BINARY, (0.54, 0.08)),
    "levels": _discrete(replace(_BINARY, widths=(0.8, 0.6, 0.2, 0.04), rate=0.3, noise=0.1), (0.35, 0.04)),
    "relu": _smooth(_SMOOTH),
    "shared relu": _smooth(
        replace(_SMOOTH, widths=(0.36, 0.11, 0.04, 0.0024), momentum=0.52, shared=0.5, accord=0.87)
    ),
    "learned relu": _smooth(
        replace(_SMOOTH, widths=(0.55, 0.16, 0.03, 0.0022), rate=0.7, momentum=0.5, shared=0.6, accord=0.8)
    ),
    "curve": _smooth(
        replace(
            _SMOOTH,
            widths=(0.85, 0.14, 0.057, 0.0027),
            rate=0.87,
            momentum=0.43,
            accord=0.93,
            calm=0.64,
            cure=0.05,
            readout_rate=58.0,
        )
    ),
}


def plan_for(machine: Machine) -> Plan:
    if isinstance(machine, SmoothMachine):
        if machine.output.activation != "relu":
            return PLANS["curve"]
        if machine.wiring == "tree":
            return PLANS["relu"]
        return PLANS["learned relu" if machine.output.learned else "shared relu"]
    if machine.weight_type.among("real", "non-negative"):
        return PLANS["many real" if machine.hidden > 7 else "real"]
    return PLANS["binary" if machine.weight_type == "binary" else "levels"]
