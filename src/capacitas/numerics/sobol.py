"""Reproducible quasi-Monte Carlo, with an error taken from independent scramblings."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import qmc

from capacitas.core.arrays import Floats

SCRAMBLES = 8
_STANDARD_ERRORS = 5  # Student's t with 7 degrees of freedom exceeds this once in 640


def sobol_blocks(dimension: int, count: int, scramble: int, block: int = 2**30) -> Iterator[Floats]:
    """`count` points inside the unit cube, one a column, `block` at a time. Both are powers of two."""
    engine = qmc.Sobol(dimension, rng=np.random.default_rng([dimension, scramble]))
    for _ in range(max(1, count // block)):
        yield np.ascontiguousarray(engine.random(min(count, block)).T) + 2.0**-31


def mean_and_error(estimates: ArrayLike) -> tuple[Floats, Floats]:
    """The mean over the scramblings on the first axis, and five standard errors."""
    estimates = np.asarray(estimates)
    error = _STANDARD_ERRORS * estimates.std(axis=0, ddof=1) / math.sqrt(len(estimates))
    return estimates.mean(axis=0), error
