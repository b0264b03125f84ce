"""The experiment on balls: is there a plane that gives each of them a random label?

The commands' help reads this module, so theory and solver are imported only when they are used.
"""

from typing import cast

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.model import Reach, Score, Task
from capacitas.manifolds.models import Balls

_MOST_ROUNDS = 5000
_KEPT_ROUNDS = 3


class BallsTask(Task):
    """A trial succeeds when one plane has every ball on its side. It is decided for whole balls, exactly."""

    def check(self) -> None:
        if self.data is not None:
            raise CapacitasError("Balls draws its own manifolds. For your classes, use manifold_capacity.")
        if self.patterns.kind != "gaussian" or self.patterns.uncovered():
            raise CapacitasError("Balls have independent Gaussian centres and axes. Leave patterns out.")

    @property
    def _balls(self) -> Balls:
        return cast(Balls, self.model)

    @property
    def label(self) -> str:
        return "exact cutting planes"

    def span(self, size: int) -> Reach:
        from capacitas.manifolds.theory import cost_and_radius

        start = max(1, round(size / cost_and_radius(self._balls)[0]))
        return Reach(start, 20 * size, "that is ten times the capacity for points", smooth=True)

    def bytes_needed(self, size: int, count: int) -> float:
        from capacitas.numerics.hull import max_margin_bytes

        rows = size + (_KEPT_ROUNDS + 1) * count
        return 8.0 * size * (count * (self._balls.dimension + 1) + 2 * rows) + max_margin_bytes(rows, size)

    def trial(self, size: int, count: int, rng: np.random.Generator) -> float:
        # A label only mirrors a ball through the origin, which leaves its distribution as it is.
        centres = rng.standard_normal((count, size))
        axes = rng.standard_normal((count, self._balls.dimension, size))
        axes *= self._balls.radius
        errors, rounds = wrong_balls(centres, axes, self._balls.margin)
        return Score.of(not errors, errors, rounds, "no solution exists" if errors else "stored")


def wrong_balls(centres: Floats, axes: Floats, margin: float) -> tuple[int, int]:
    """The fewest balls that a plane met on the way left on its wrong side, and the rounds that it took.

    Each round finds the plane of largest margin for some points of the balls, and then adds each ball's
    worst point. It ends when that plane clears all balls, or when those points alone allow none.
    """
    from capacitas.numerics.hull import max_margin

    rows, ages, fewest = centres, np.zeros(len(centres), dtype=int), len(centres)
    for rounds in range(1, _MOST_ROUNDS):
        found = max_margin(rows)
        if found.margin <= margin:
            return fewest, rounds
        along = axes @ found.direction
        reach = np.linalg.norm(along, axis=1)
        fields = centres @ found.direction - reach
        if not (fewest := min(fewest, int(np.count_nonzero(fields <= margin)))):
            return 0, rounds
        worst = centres - np.einsum("pd,pdn->pn", along / np.maximum(reach, 1e-300)[:, None], axes)
        ages = np.where(found.coefficients > 0, 0, ages + 1)
        kept, added = ages < _KEPT_ROUNDS, worst[fields < found.margin]
        rows, ages = np.vstack([rows[kept], added]), np.append(ages[kept], np.zeros(len(added), dtype=int))
    raise ConvergenceError(f"The separability of {len(centres):,} balls is open after {rounds:,} rounds.")
