"""A fixed number of seeded calls to a function, for observables other than the capacity."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Annotated, Any
from zipfile import ZipFile

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Array, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import checked
from capacitas.experiments.identity import canonical, identify
from capacitas.experiments.job import Trial

Observe = Callable[..., Mapping[str, Any]]


class Sample:
    """`repeats` calls of ``function(rng, **arguments)``, as a `Job`."""

    question, detailed = "", False

    def __init__(self, function: Observe, repeats: int, arguments: Mapping[str, Any]) -> None:
        if not hasattr(function, "__code__"):
            raise CapacitasError(
                f"sample needs a plain function, not {function!r}. Pass its other values as arguments."
            )
        if not isinstance(arguments, Mapping):
            raise CapacitasError(f"arguments must be a dictionary of values by name, not {arguments!r}.")
        self.repeats: int = checked("repeats", repeats, Annotated[int, Field(ge=1, le=10**7)])
        self.title = function.__name__.strip("_").replace("_", " ")
        named = {"function": function.__name__, "arguments": arguments}
        self.identity = identify(named, [function, dict(arguments)])
        try:
            canonical(self.identity.description)
        except (TypeError, ValueError) as error:
            raise CapacitasError(f"Arguments must be numbers, text or capacitas objects: {error}.") from None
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

    def summary(self, seed: int, stored: object) -> None:
        return None

    def values(self) -> dict[str, Array]:
        """Each observable, stacked with one sample along the first axis."""
        samples = [dict(np.load(io.BytesIO(outcome))) for outcome in self.outcomes]
        shapes = [{key: value.shape for key, value in sample.items()} for sample in samples]
        if other := [shape for shape in shapes if shape != shapes[0]][:1]:
            raise CapacitasError(
                f"{self.title} must return the same names and shapes each time, and gave both {shapes[0]} "
                f"and {other[0]}."
            )
        return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}


def _observe(function: Observe, arguments: Mapping[str, Any], _: int, rng: np.random.Generator) -> bytes:
    # Each call has its own arrays and lists, so that none sees what another did to them.
    values = function(rng, **{key: v if callable(v) else deepcopy(v) for key, v in arguments.items()})
    if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
        raise CapacitasError(f"{function.__name__} must return a dictionary with names for keys.")
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:  # as numpy.savez would, whose own arguments take some names
        for key, value in values.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, numeric(value, key))
    return packed.getvalue()
