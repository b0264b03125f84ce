"""What the engine runs: rounds of seeded trials."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from capacitas.experiments.identity import Identity

Outcome = float | bytes
Record = tuple[Outcome, float, *tuple[Any, ...]]
"""A trial's outcome, its seconds, and its `Score.details`."""
Trial = Callable[[int, np.random.Generator], Outcome]


class Job(Protocol):
    """Work that comes in rounds. A trial is named by its number of patterns and its index there."""

    title: str
    identity: Identity
    question: str
    """Tells apart the jobs that share their trials."""
    detailed: bool
    """Whether `record` takes each trial's whole `Record`, and not its outcome alone."""
    trial: Trial
    """Travels to the workers."""
    bytes_needed: float
    error: str | None

    def next_round(self) -> Mapping[int, range]:
        """The trials to run next, or none when the job is done."""

    def record(self, count: int, outcomes: list[Any]) -> None:
        """Take one round's outcomes at `count`, in the order of their indices."""

    def progress(self) -> tuple[float, str]:
        """The share of the job that is done, roughly, and its state in words."""

    def summary(self, seed: int, stored: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        """What readers of the store should see in place of the `stored` summary, or None to leave that."""
