"""What every saved file's header holds, and the checks on its parts."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS
from capacitas.core.registry import Registry
from capacitas.core.spec import Spec

VERSION = 2

Whole = Annotated[int, Field(ge=0)]


class Header(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    version: int = VERSION
    model: dict[str, Any]
    seed: Whole


class Coded(Header):
    low: Literal[-1, 0]
    dtype: Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64|128))$")]


def described(spec: Spec, registry: Registry[Any]) -> dict[str, Any]:
    """Plain data from which `registry` rebuilds exactly `spec`."""
    for key, value in spec.parameters().items():
        if isinstance(value, Spec) and callable(function := value.parameters().get("function")):
            raise CapacitasError(
                f"The model's {key} is your own function {getattr(function, '__name__', '')!r}, and a saved "
                f"file holds no code. Use a built-in {key}, or save the patterns with numpy.save and store "
                "them again."
            )
    description = spec.describe()
    try:
        if registry.resolve(description) == spec:
            return description
    except CapacitasError:
        pass
    raise CapacitasError(
        f"{spec!r} holds a class of your own, and a saved file holds no code. Use numpy.save on the arrays."
    )


def model_of(header: Header, kind: Any) -> Any:
    model = MODELS.resolve(header.model)
    if not isinstance(model, kind):
        raise CapacitasError(f"A {model.name} model does not fit the rest of the file.")
    return model


def array_of(arrays: dict[str, Array], name: str, shape: tuple[int | None, ...], kinds: str = "f") -> Array:
    """The array `name`, if it has this shape, where None is any length, and one of these kinds of type."""
    if name not in arrays:
        raise CapacitasError(f"The array {name!r} is missing.")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if not fits or not array.size or array.dtype.kind not in kinds:
        raise CapacitasError(f"The array {name!r} has the wrong shape {array.shape} or type {array.dtype}.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise CapacitasError(f"The array {name!r} holds numbers that are not finite.")
    return array
