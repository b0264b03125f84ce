"""A job's trial on its way to other processes: the caller's code as it is now, and large arrays apart."""

from __future__ import annotations

import io
import os
import pickle
import secrets
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from capacitas.core.arrays import Array
from capacitas.experiments.code import Code
from capacitas.experiments.job import Trial

Share = Callable[[Array], Any]
"""Puts an array where workers find it, and returns what stands for it in a call."""

_LARGE = 2**17  # bytes
_CACHED_FUNCTION = type(lru_cache(int))

PACKED_HERE: dict[str, Trial] = {}
"""A worker that is a thread of the driver takes the original: opening a class would rewrite the caller's."""


@dataclass(frozen=True)
class Parcel:
    """A pickled trial. `surroundings` are the driver's folder, path and environment, for local workers."""

    key: str
    content: bytes
    surroundings: tuple[str, list[str], dict[str, str]] | None

    def open(self, arrays: Sequence[Array | Path]) -> Trial:
        """The trial, given what `pack` shared."""
        if self.key in PACKED_HERE:
            return PACKED_HERE[self.key]
        if self.surroundings:
            folder, sys.path[:], environment = self.surroundings
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)

        class Opener(pickle.Unpickler):
            def persistent_load(self, place: int) -> Any:
                array = arrays[place]
                return np.asarray(np.load(array, mmap_mode="c")) if isinstance(array, Path) else array

        trial, imported = Opener(io.BytesIO(self.content)).load()
        sys.modules.update(imported)
        return trial  # type: ignore[no-any-return]


def pack(
    trial: Trial, code: Code, share: Share | None, environment: dict[str, str] | None
) -> tuple[Parcel, list[Any]]:
    """The parcel, and what stands for each of its large arrays.

    A worker that imported the caller's modules could get older code than the driver has, and none of the
    values that were set since. So they travel by value.
    """
    shared: list[Any] = []

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | None:
            if (
                share is None
                or type(value) is not np.ndarray
                or value.nbytes < _LARGE
                or value.dtype.hasobject
            ):
                return None
            shared.append(share(value))
            return len(shared) - 1

        def reducer_override(self, value: Any) -> Any:
            if type(value) is _CACHED_FUNCTION and sys.modules.get(value.__module__) in code.modules:
                return _cached, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)

    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in code.modules if module.__name__ not in registered]
    content = io.BytesIO()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        Packer(content).dump((trial, code.imported))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    surroundings = None
    if environment is not None and code.followed:
        surroundings = str(Path.cwd()), sys.path, dict(os.environ) | environment
    parcel = Parcel(secrets.token_hex(8), content.getvalue(), surroundings)
    PACKED_HERE[parcel.key] = trial
    return parcel, shared


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
