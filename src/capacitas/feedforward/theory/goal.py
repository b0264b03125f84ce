"""What a machine asks of its hidden fields: the one form that every calculation starts from.

For a pattern with label y, unit l *agrees* when y·h_l exceeds an offset, where h_l is its standard
Gaussian field. The pattern is stored when the agreeing units form an accepted set.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from scipy import special

from capacitas.core.arrays import Array
from capacitas.core.patterns import Patterns
from capacitas.core.theory import Problem
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Output, Product, Vote, sign_rows
from capacitas.numerics.gaussian import tail

Form = Literal["quorum", "parity", "table"]


@dataclass(frozen=True)
class Demand:
    """What the patterns of one label ask. A quorum has `needed`, a table `accepted`, and parity neither."""

    share: float
    label: int
    offset: float
    needed: int = 0
    accepted: tuple[bool, ...] = ()


@dataclass(frozen=True)
class Goal:
    """The demands on the `units` hidden units that affect the output.

    Loads computed from a goal count only the inputs of those units, which are `reach` of all inputs.
    `free_shift` says that an intercept or biased inputs let the weights choose their own threshold.
    """

    form: Form
    units: int
    demands: tuple[Demand, ...]
    reach: float = 1.0
    shared_inputs: bool = False
    free_shift: bool = False

    def accepted(self, demand: Demand) -> Array:
        """The accepted sets as a 2×…×2 array of booleans, in which index 1 means that a unit agrees."""
        count = (sign_rows(self.units) > 0).sum(axis=1)
        if self.form == "table":
            flat = np.array(demand.accepted)
        else:
            flat = count >= demand.needed if self.form == "quorum" else count % 2 == 0
        return flat.reshape((2,) * self.units)

    @cached_property
    def distinct(self) -> tuple[Demand, ...]:
        """The demands, merged where both labels ask the same."""
        first, second = (replace(demand, share=1.0, label=1) for demand in self.demands)
        return (first,) if first == second else self.demands

    @cached_property
    def classes(self) -> Array:
        """For each unit, the number of its class. Units share one if exchanging them changes nothing."""
        leaders = list(range(self.units)) if self.form == "table" else [0] * self.units
        for unit in range(1, self.units if self.form == "table" else 0):
            leaders[unit] = next((leaders[k] for k in range(unit) if self._exchangeable(k, unit)), unit)
        return np.unique(leaders, return_inverse=True)[1]

    def _exchangeable(self, first: int, second: int) -> bool:
        tables = np.array([self.accepted(demand) for demand in self.demands])
        swapped = tables.swapaxes(first + 1, second + 1)
        centred = not any(demand.offset for demand in self.demands)
        mirrored = np.flip(swapped, (first + 1, second + 1))
        return np.array_equal(tables, swapped) or (centred and np.array_equal(tables, mirrored))

    def by_unit(self, values: Array) -> float | tuple[float, ...]:
        """A value for each class, as one number if there is one class and otherwise one for each unit."""
        return float(values[0]) if len(values) == 1 else tuple(values[self.classes].tolist())

    def shifted(self, shift: float) -> Goal:
        """The goal when every field has the mean `shift`, which is then no longer free."""
        demands = tuple(replace(d, offset=d.offset - d.label * shift) for d in self.demands)
        return replace(self, demands=demands, free_shift=False)

    def best_shifted(self, merit: Callable[[Goal], float]) -> Goal:
        """The goal at the mean field that maximises `merit`. Only biased inputs leave that choice."""
        plus, minus = self.demands
        if not self.free_shift:
            return self
        centre = (plus.offset - minus.offset) / 2
        if plus.share == minus.share:
            return self.shifted(centre)
        from capacitas.numerics.solvers import scalar_minimum

        limit = 8 + max(0.0, plus.offset + minus.offset) / 2
        bounds = (centre - limit, centre + limit)
        return self.shifted(
            scalar_minimum(lambda x: -merit(self.shifted(x)), bounds, 1e-8, "The mean field")[0]
        )

    @property
    def chance_of_error(self) -> float:
        """The share of patterns that random weights get wrong."""
        total = 0.0
        for demand in self.demands:
            agrees = float(tail(demand.offset))
            if self.form == "table":
                count = (sign_rows(self.units) > 0).sum(axis=1)[~np.array(demand.accepted)]
                wrong = np.sum(agrees**count * (1 - agrees) ** (self.units - count))
            else:
                wrong = special.bdtr(demand.needed - 1, self.units, agrees) if demand.needed else 0.5
            total += demand.share * float(wrong)
        return total

    @property
    def convex(self) -> bool:
        """Whether the solutions form a convex cone, which makes replica symmetry exact."""
        plus, minus = (demand.offset for demand in self.demands)
        return self.units == 1 and (plus + minus if self.free_shift else min(plus, minus)) >= 0

    @property
    def plain_majority(self) -> bool:
        return all(2 * d.needed == self.units + 1 and d.offset == 0 for d in self.demands)


def goal_of(problem: Problem[Any]) -> Goal:
    """The goal of a problem that has no `coverage.replica_obstacle`."""
    return _goal(problem.model.machine, problem.patterns)


def counts_only(output: Output) -> bool:
    """Whether the output depends only on how many units are on."""
    return isinstance(output, Product) or (isinstance(output, Vote) and output.votes is None)


@lru_cache(maxsize=256)
def _goal(machine: Machine, patterns: Patterns) -> Goal:
    spread = math.sqrt(1 - patterns.bias**2)
    output, threshold = machine.output, machine.hidden_threshold
    demands = [
        Demand((1 + y * patterns.label_bias) / 2, y, (machine.margin + y * threshold) / spread)
        for y in (1, -1)
    ]
    centred = machine.margin == threshold == 0
    if isinstance(output, Vote) and output.votes is None:
        goal = Goal(
            "quorum", output.hidden, tuple(replace(d, needed=output.needed(d.label)) for d in demands)
        )
    elif isinstance(output, Product) and centred:
        goal = Goal("parity", output.hidden, tuple(demands))
    else:
        goal = _from_table(output.table.reshape((2,) * output.hidden) > 0, demands, centred)
    tree = machine.wiring == "tree"
    return replace(
        goal,
        reach=goal.units / machine.hidden if tree else 1.0,
        shared_inputs=not tree and goal.units > 1,
        free_shift=patterns.bias != 0 or machine.intercept,
    )


def _from_table(table: Array, demands: list[Demand], centred: bool) -> Goal:
    """Drop the idle units, turn the others toward the output, and recognise a quorum or parity."""
    for axis in reversed(range(table.ndim)):
        off, on = table.take(0, axis), table.take(1, axis)
        if np.array_equal(off, on):
            table = on
        elif centred and off.sum() > on.sum():
            table = np.flip(table, axis)
    units, flat = table.ndim, table.ravel()
    count = (sign_rows(units) > 0).sum(axis=1)
    least = int(count[flat].min())
    if np.array_equal(flat, count >= least):
        needed = {1: least, -1: units + 1 - least}
        return Goal("quorum", units, tuple(replace(d, needed=needed[d.label]) for d in demands))
    if centred and np.ptp((flat + count) % 2) == 0:
        return Goal("parity", units, tuple(demands))
    accepted = {1: flat, -1: ~flat[::-1]}
    return Goal(
        "table", units, tuple(replace(d, accepted=tuple(accepted[d.label].tolist())) for d in demands)
    )
