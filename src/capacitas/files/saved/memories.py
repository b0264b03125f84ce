"""A memory in a file."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from capacitas.attractor.models import Hopfield, MemoryModel
from capacitas.attractor.modern import ModernHopfield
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
    beta: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    given: bool = False
    """Whether the arrays "weights" and "thresholds" take the place of the model's rule."""


def taken_apart(network: Memory) -> tuple[Header, dict[str, Array | None]]:
    model: Any = network.model
    patterns, arrays = network.patterns, {}
    if given := isinstance(model, Hopfield) and model.rule.among("given"):
        model, arrays = replace(model, rule="hebb"), vars(model.rule.parameters()["arrays"])
    common: dict[str, Any] = {"model": described(model, MODELS), "seed": network.seed}
    common |= {"low": network.coding.low, "dtype": network.coding.dtype, "beta": network.beta, "given": given}
    common |= {"columns": network.columns, "grey_levels": network.grey_levels}
    if not isinstance(model, ModernHopfield):
        patterns = np.packbits(patterns > 0, axis=1)
    header = MemoryHeader(**common, neurons=network.size, names=network.names, shape=network.shape)
    return header, {"patterns": patterns if len(patterns) else None, **arrays}


def put_together(header: MemoryHeader, arrays: dict[str, Array]) -> Memory:
    memory = _stored_again(header, arrays)
    memory.columns, memory.grey_levels = header.columns, header.grey_levels
    return memory


def _stored_again(header: MemoryHeader, arrays: dict[str, Array]) -> Memory:
    """A memory follows from its model, its patterns in order and its seed, so no couplings are saved."""
    from capacitas.attractor.memory import Memory, store

    model, size = model_of(header, MemoryModel), header.neurons
    options: dict[str, Any] = {"seed": header.seed, "names": header.names, "shape": header.shape}
    if isinstance(model, ModernHopfield):
        memory = store(
            replace(model, beta=header.beta), array_of(arrays, "patterns", (None, size)), **options
        )
        memory.model = model  # so that a chosen beta is chosen again when patterns are added
        return memory
    if not header.given:
        return store(model, _unpacked(header, arrays), **options)
    weights, thresholds = array_of(arrays, "weights", (size, size)), array_of(arrays, "thresholds", (size,))
    patterns = _unpacked(header, arrays) if "patterns" in arrays else None
    return Memory.from_weights(weights, thresholds, patterns=patterns, model=model, **options)


def _unpacked(header: MemoryHeader, arrays: dict[str, Array]) -> Array:
    packed = array_of(arrays, "patterns", (None, -(-header.neurons // 8)), "u")
    bits = np.unpackbits(packed.astype(np.uint8, copy=False), axis=1, count=header.neurons)
    return Coding(header.low, header.dtype).decode(two_valued(bits, "patterns")[0])
