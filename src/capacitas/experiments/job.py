"""What the engine runs: rounds of seeded trials."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

Outcome = float | bytes
Trial = Callable[[int, np.random.Generator], Outcome]


class Job(Protocol):
    """Work that comes in rounds. A trial is named by its number of patterns and its index there."""

    title: str
    stream: str
    """Names the job's random numbers."""
    description: Mapping[str, Any]
    """All that its outcomes depend on, besides the seed and the package version."""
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

    def summary(self, seed: int) -> Mapping[str, Any] | None:
        """What readers of the store should see, with the number of ``trials`` it rests on."""


def canonical(description: Mapping[str, Any]) -> str:
    """The same text for equal descriptions."""
    return json.dumps(description, sort_keys=True, allow_nan=False)


def digest(description: Mapping[str, Any]) -> str:
    return hashlib.sha256(canonical(description).encode()).hexdigest()[:16]
