"""Mean field: each class by itself, as if the classes were many and turned independently of each other.

A class with centre c and offsets s = (x − c)/|c| spans the cone of the rows (s, 1). The mean square of the
projection of (t, t₀ + κ) on it is the class's 1/α. The anchor is the point that carries the projection.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.manifolds.classes import Manifolds
from capacitas.numerics.cone import project
from capacitas.numerics.span import span_bytes, span_of

PAIRS_A_TRIAL = 25


@dataclass(frozen=True)
class Anchors:
    """For each class its rows (s, 1), and their products if they are few."""

    shapes: list[tuple[Floats, Floats | None]]
    margin: float

    @classmethod
    def of(cls, manifolds: Manifolds, centred: bool, margin: float) -> Anchors:
        size = manifolds.rows.shape[1]
        needed = manifolds.rows.nbytes + sum(span_bytes(int(count), size) for count in manifolds.sizes)
        require_bytes(needed, "Mean field", "Use fewer points, as with points_per_class.")
        origin, shapes = manifolds.origin(centred), []
        for label, members, centre in zip(
            manifolds.labels, manifolds.members, manifolds.centres, strict=True
        ):
            span, offset = span_of(manifolds.rows[members], centre), centre - origin
            peak = np.abs(offset).max()
            if peak <= 1e-9 * span.length:
                raise CapacitasError(
                    f"The centre of class {label!r} is at the origin, and mean field measures a class "
                    "against its distance from there. Use the method 'cone'."
                )
            scale = span.length / peak / np.linalg.norm(offset / peak)
            rows = np.column_stack([scale * span.points, np.ones(len(members))])
            shapes.append((rows, None if span.gram is None else rows @ rows.T))
        return cls(shapes, margin)

    @property
    def bytes_needed(self) -> float:
        return 8.0 * max(rows.size + 8 * PAIRS_A_TRIAL * len(rows) for rows, _ in self.shapes)

    def draws(self, number: int, rng: np.random.Generator) -> Floats:
        """For each pair of fields ±t the mean 1/α, and then each class's 1/α, |anchor|² and dimension."""
        found = np.empty((2 * PAIRS_A_TRIAL, 3, len(self.shapes)))
        for place, (rows, gram) in enumerate(self.shapes):
            half = rng.standard_normal((PAIRS_A_TRIAL, rows.shape[1]))
            vectors = np.concatenate([half, -half])
            vectors[:, -1] += self.margin
            weights, gains = project(rows, gram, vectors, np.ones((len(vectors), len(rows))))
            # With the same mean as the projection's square, this has far less variance.
            totals = weights.sum(axis=1)
            found[:, 0, place] = (weights > 0).sum(axis=1) + self.margin * totals
            free = totals == 0  # the anchor is then the point that comes closest to being violated
            weights[free, gains[free].argmax(axis=1)] = totals[free] = 1
            anchors = weights @ rows[:, :-1] / totals[:, None]
            found[:, 1, place] = squares = np.einsum("dr,dr->d", anchors, anchors)
            along = np.einsum("dr,dr->d", anchors, vectors[:, :-1])
            found[:, 2, place] = along**2 / np.where(squares > 1e-24, squares, np.inf)
        pairs = (found[:PAIRS_A_TRIAL] + found[PAIRS_A_TRIAL:]) / 2
        return np.column_stack([pairs[:, 0].mean(axis=1), pairs.reshape(PAIRS_A_TRIAL, -1)])
