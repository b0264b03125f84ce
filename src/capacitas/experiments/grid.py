"""Expanding lists of settings into a grid."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from capacitas.core.errors import CapacitasError

MAX_EXPERIMENTS = 10_000


def alternatives(key: str, value: Any, lists: Collection[str] = ()) -> list[Any]:
    """The values that one setting spans. For a key in `lists`, only a list of lists spans several."""
    if not isinstance(value, list | tuple | range | np.ndarray):
        return [value]
    if isinstance(value, range) and len(value[: MAX_EXPERIMENTS + 1]) > MAX_EXPERIMENTS:
        raise CapacitasError(f"{key} is a range of over {MAX_EXPERIMENTS:,} values, which is the limit.", key)
    if isinstance(value, np.ndarray) and not value.ndim:
        return [value.item()]
    if len(value) == 0:
        raise CapacitasError(f"{key} is an empty list, so it gives no experiment.", key)
    return [value] if key in lists and np.isscalar(value[0]) else list(value)


def grid_size(table: Mapping[str, Any], lists: Collection[str] = ()) -> int:
    """The number of points of `expand`, without making them."""
    return math.prod(
        sum(grid_size(item) if isinstance(item, Mapping) else 1 for item in alternatives(key, value, lists))
        for key, value in table.items()
    )


def expand(table: Mapping[str, Any], lists: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """Every combination of the table's lists, those of nested tables too. The last key changes fastest."""
    axes = [
        [
            point
            for item in alternatives(key, value, lists)
            for point in (expand(item) if isinstance(item, Mapping) else [item])
        ]
        for key, value in table.items()
    ]
    return (dict(zip(table, point, strict=True)) for point in itertools.product(*axes))
