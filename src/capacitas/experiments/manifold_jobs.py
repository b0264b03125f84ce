"""The two ways to a capacity of P classes: average a dimension over draws, or search for it by trials."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from capacitas.core.arrays import Floats
from capacitas.core.model import Reach
from capacitas.core.precision import Precision
from capacitas.experiments.fit import Crossing
from capacitas.experiments.identity import Identity
from capacitas.experiments.job import Trial
from capacitas.experiments.search import Search

Interval = tuple[float, float, float]
"""A capacity, and the ends of its 95% interval."""


@dataclass(frozen=True)
class Stopping:
    """When a job may stop."""

    precision: Precision
    max_trials: int

    def excess(self, interval: Interval) -> float:
        """The present half-width over the wanted one."""
        alpha, low, high = interval
        width = max(high - alpha, alpha - low)
        return width / self.precision.half_width(alpha) if math.isfinite(high) else math.inf


def half_width(variance: float, samples: int) -> float:
    """Of Student's 95% interval for a quantity whose variance was estimated from this many samples."""
    return float(stdtrit(samples - 1, 0.975) * variance**0.5)


class _ClassesJob:
    """What both jobs share. Their trials are stored, but they show in no list of measurements."""

    question = ""
    detailed = False

    def __init__(
        self, title: str, identity: Identity, trial: Trial, bytes_needed: float, goal: Stopping
    ) -> None:
        self.title, self.identity, self.trial, self.goal = title, identity, trial, goal
        self.bytes_needed = bytes_needed
        self.error: str | None = None

    @property
    def interval(self) -> Interval | None:
        return None

    @property
    def trials(self) -> int:
        return 0

    def progress(self) -> tuple[float, str]:
        share, state = self.trials / self.goal.max_trials, "no estimate"
        if interval := self.interval:
            share = max(share, max(1.0, self.goal.excess(interval)) ** -2)
            state = f"dimension known to {1 - interval[1] / interval[0]:.1%}"
        return min(share, 1.0), f"{state} after {self.trials:,} trials"

    def summary(self, seed: int, stored: Mapping[str, Any] | None) -> None:
        return None


@dataclass(frozen=True)
class Batches:
    """How draws come: `function(number, rng)` gives `rows` independent rows, each from `draws_a_row` draws.

    The capacity is `scale` over the mean of the first column, from at least `fewest` rows.
    """

    function: Callable[[int, np.random.Generator], Floats]
    rows: int
    draws_a_row: int
    fewest: int
    scale: float


class Averaging(_ClassesJob):
    """Draws until the interval is narrow enough, or until the rows so far are `hopeless`."""

    def __init__(
        self,
        title: str,
        identity: Identity,
        batches: Batches,
        bytes_needed: float,
        goal: Stopping,
        hopeless: Callable[[Floats], bool] | None = None,
    ) -> None:
        super().__init__(title, identity, partial(_as_bytes, batches.function), bytes_needed, goal)
        self.batches, self.hopeless = batches, hopeless
        self.most = max(2, goal.max_trials // batches.draws_a_row)
        self.outcomes: list[bytes] = []
        self.values: Floats = np.empty((0, 1))
        self.stop = ""

    @property
    def trials(self) -> int:
        return len(self.values) * self.batches.draws_a_row

    @property
    def interval(self) -> Interval | None:
        costs = self.values[:, 0]
        if not costs.any():
            return None
        mean, error = float(costs.mean()), half_width(float(costs.var(ddof=1)) / len(costs), len(costs))
        scale = self.batches.scale
        return scale / mean, scale / (mean + error), scale / (mean - error) if mean > error else math.inf

    def next_round(self) -> Mapping[int, range]:
        done, wanted, size = len(self.outcomes), float(self.batches.fewest), self.batches.rows
        if done:
            if not len(self.values):
                self.values = np.frombuffer(b"".join(self.outcomes)).reshape(done * size, -1)[: self.most]
            excess = self.goal.excess(interval) if (interval := self.interval) else math.inf
            if self.hopeless and self.hopeless(self.values):
                self.stop = "hopeless"
            elif excess <= 1 or len(self.values) == self.most:
                self.stop = "precision" if excess <= 1 else "max_trials"
            if self.stop:
                return {}
            wanted = done * size * max(1.1, min(excess, 2) ** 2)
        return {number: range(1) for number in range(done, math.ceil(min(wanted, self.most) / size))}

    def record(self, count: int, outcomes: list[Any]) -> None:
        self.outcomes += outcomes
        self.values = self.values[:0]


def _as_bytes(function: Callable[..., Floats], number: int, rng: np.random.Generator) -> bytes:
    return function(number, rng).tobytes()


class Narrowing(_ClassesJob):
    """The search for the dimension at which half the trials fail. A trial's score is its failure."""

    def __init__(
        self,
        title: str,
        identity: Identity,
        trial: Trial,
        bytes_needed: float,
        goal: Stopping,
        reach: Reach,
        classes: int,
    ) -> None:
        super().__init__(title, identity, trial, bytes_needed, goal)
        self.classes = classes
        self.search = Search(reach, goal.max_trials, lambda crossing: goal.excess(self._loads(crossing)) <= 1)

    def _loads(self, crossing: Crossing) -> Interval:
        alpha, low, high = (self.classes / _evenly(d) for d in (crossing.count, crossing.high, crossing.low))
        return alpha, low, high

    @property
    def trials(self) -> int:
        return self.search.trials

    @property
    def interval(self) -> Interval | None:
        return self._loads(self.search.crossing) if self.search.crossing else None

    def next_round(self) -> Mapping[int, range]:
        return self.search.next_round()

    def record(self, count: int, outcomes: list[Any]) -> None:
        self.search.record(count, outcomes)


def _evenly(dimension: float) -> float:
    """The fit joins whole dimensions by lines in ln d. N* joins them in d, which matters if they are few."""
    whole = math.floor(dimension)
    return whole + math.log(dimension / whole) / math.log1p(1 / whole) if whole else dimension
