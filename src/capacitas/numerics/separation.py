"""How close the two closest of many points can be, without comparing every pair."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import KDTree

from capacitas.core.arrays import Array, Floats, slabs

_DIRECTIONS = 8


def least_distance(rows: Array, centre: Floats) -> float:
    """A lower bound on the distance between distinct rows, or infinity if all are alike.

    It is the least distance between their shadows on eight orthogonal directions. Rows whose shadows from
    `centre` agree to seven digits count as copies.
    """
    size = rows.shape[1]
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((size, min(size, _DIRECTIONS))))[0]
    shadows = np.concatenate([(rows[run] - centre) @ axes for run in slabs(len(rows), size)])
    scale = float(np.abs(shadows).max()) or 1.0
    shadows = np.ascontiguousarray(shadows / scale, np.float32) + np.float32(0)
    shadows = np.unique(shadows.view(f"V{shadows[0].nbytes}")).view(np.float32).reshape(-1, axes.shape[1])
    tree, least = KDTree(shadows, balanced_tree=False), math.inf
    for run in slabs(len(shadows), 1, 1024):  # each bound shortens the searches after it
        distances = tree.query(shadows[tree.indices[run]], [2], distance_upper_bound=least)[0]
        least = min(least, float(distances.min()))
    return least * scale
