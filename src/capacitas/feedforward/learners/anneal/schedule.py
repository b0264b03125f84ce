"""The settings of each step."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array

SETTING = np.dtype(
    [(name, np.float32) for name in ("width", "rate", "momentum", "renewal", "reaction", "slack", "doubt")]
)
_DEFAULTS = {"rate": 0.5, "momentum": 0.0, "renewal": 0.5, "reaction": 1.0, "slack": 0.0, "doubt": 1e-27}


def schedule(widths: Array, **settings: Array | float) -> Array:
    """A step at each of `widths`."""
    steps = np.empty(len(widths), dtype=SETTING)
    for name, values in (_DEFAULTS | settings | {"width": widths}).items():
        steps[name] = values
    return steps


def falling(first: float, last: float, steps: int) -> Array:
    """Widths that fall geometrically."""
    widths: Array = first * (last / first) ** (np.arange(steps) / max(1, steps - 1))
    return widths
