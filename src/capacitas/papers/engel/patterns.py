"""The random pattern sets of the simulations (Engel et al. 1992, Sec. VII)."""

from typing import Literal

import numpy as np

import capacitas as cap
from capacitas.core.arrays import Array

LOAD_A_WEIGHT = 1.85


def pattern_set(
    rng: np.random.Generator, count: int, size: int, kind: Literal["gaussian", "binary"] = "gaussian"
) -> tuple[Array, Array]:
    """Unbiased inputs and labels."""
    patterns = cap.Patterns(kind=kind)
    return patterns.examples(rng, count, size)


def seed_from(rng: np.random.Generator) -> int:
    """A learner's seed, from a sample's own stream."""
    return int(rng.integers(2**63))
