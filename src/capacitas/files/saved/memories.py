"""A memory in a file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Array, Coding, two_valued
from capacitas.core.model import MODELS
from capacitas.files.saved.header import Coded, Header, array_of, described, model_of

if TYPE_CHECKING:
    from capacitas.attractor.memory import Memory


class MemoryHeader(Coded):
    kind: Literal["memory"] = "memory"
    neurons: Annotated[int, Field(ge=1)]
    names: tuple[str, ...] | None
    shape: tuple[int, ...] | None
    columns: tuple[str, ...] | None = None
    grey_levels: tuple[float | None, ...] = ()


def taken_apart(network: Memory) -> tuple[Header, dict[str, Array | None]]:
    common: dict[str, Any] = {"model": described(network.model, MODELS), "seed": network.seed}
    common |= {"low": network.coding.low, "dtype": network.coding.dtype}
    common |= {"columns": network.columns, "grey_levels": network.grey_levels}
    patterns = network.patterns
    return MemoryHeader(**common, neurons=patterns.shape[1], names=network.names, shape=network.shape), {
        "patterns": np.packbits(patterns > 0, axis=1)
    }


def put_together(header: MemoryHeader, arrays: dict[str, Array]) -> Memory:
    """A memory follows from its model, its patterns in order and its seed, so no couplings are saved."""
    from capacitas.attractor.memory import store
    from capacitas.attractor.models import MemoryModel

    packed = array_of(arrays, "patterns", (None, -(-header.neurons // 8)), "u")
    bits = np.unpackbits(packed.astype(np.uint8, copy=False), axis=1, count=header.neurons)
    patterns = Coding(header.low, header.dtype).decode(two_valued(bits, "patterns")[0])
    model = model_of(header, MemoryModel)
    memory = store(model, patterns, seed=header.seed, names=header.names, shape=header.shape)
    memory.columns, memory.grey_levels = header.columns, header.grey_levels
    return memory
