"""Arrays laid out for the processor's vector registers."""

import math

import numpy as np
from numpy.typing import DTypeLike

from capacitas.core.arrays import Array

LANES = 16
"""The float32 numbers in the widest register."""

_CACHE_LINE = 64


def padded(count: int, unit: int = LANES) -> int:
    """The least multiple of `unit` that holds `count` entries."""
    return -(-count // unit) * unit


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Zeros that start on a cache line, since a load across two lines costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
