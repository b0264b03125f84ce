"""A fixed number of seeded calls to a function, for observables other than the capacity."""

from __future__ import annotations

import hashlib
import io
import marshal
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

import cloudpickle
import numpy as np
from pydantic import Field

from capacitas.core.arrays import Array, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import checked, plain
from capacitas.experiments.job import Trial, canonical, digest

Observe = Callable[..., Mapping[str, Any]]


class Sample:
    """`repeats` calls of ``function(rng, **arguments)``, as a `Job`."""

    def __init__(self, function: Observe, repeats: int, arguments: Mapping[str, Any]) -> None:
        if not hasattr(function, "__code__"):
            raise CapacitasError(f"sample needs a plain function, not {function!r}.")
        self.repeats: int = checked("repeats", repeats, Annotated[int, Field(ge=1, le=10**7)])
        named = {"function": function.__name__, "arguments": {k: plain(v) for k, v in arguments.items()}}
        try:
            canonical(named)
        except (TypeError, ValueError) as error:
            raise CapacitasError(f"Arguments must be numbers, text or capacitas objects: {error}.") from None
        code = hashlib.sha256(cloudpickle.dumps(function) + marshal.dumps(function.__code__, 2))
        self.title = function.__name__.strip("_").replace("_", " ")
        self.stream = digest(named)
        self.description: Mapping[str, Any] = named | {"code": code.hexdigest()[:16]}
        self.trial: Trial = partial(_observe, function, arguments)
        self.bytes_needed = 0.0
        self.error: str | None = None
        self.outcomes: list[bytes] = []

    def next_round(self) -> Mapping[int, range]:
        return {} if self.outcomes else {0: range(self.repeats)}

    def record(self, count: int, outcomes: list[Any]) -> None:
        self.outcomes = outcomes

    def progress(self) -> tuple[float, str]:
        return float(bool(self.outcomes)), f"{self.repeats:,} samples"

    def summary(self, seed: int) -> None:
        return None

    def values(self) -> dict[str, Array]:
        """Each observable, stacked with one sample along the first axis."""
        samples = [dict(np.load(io.BytesIO(outcome))) for outcome in self.outcomes]
        try:
            return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}
        except (KeyError, ValueError):
            raise CapacitasError(f"{self.title} must return the same names and shapes each time.") from None


def _observe(function: Observe, arguments: Mapping[str, Any], _: int, rng: np.random.Generator) -> bytes:
    values: dict[str, Any] = {key: numeric(value, key) for key, value in function(rng, **arguments).items()}
    packed = io.BytesIO()
    np.savez(packed, **values)
    return packed.getvalue()
