"""The ways of labelling the classes ±1 that a capacity is an average over."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from capacitas.core.arrays import Array, Signs, signs_of, two_valued
from capacitas.core.errors import CapacitasError, unknown

NAMES = ("all", "balanced", "one-versus-rest")
_FEW = 128


@dataclass(frozen=True)
class Dichotomies:
    """An ensemble for this many classes. `listed` holds its members, if they were given or are few."""

    name: str
    classes: int
    listed: Signs | None = None

    @classmethod
    def of(cls, wanted: Any, classes: int) -> Dichotomies:
        if not isinstance(wanted, str):
            given = np.atleast_2d(two_valued(wanted, "dichotomies")[0])
            if given.shape[1:] != (classes,):
                raise CapacitasError(
                    f"dichotomies must have one column for each of the {classes} classes, in sorted order, "
                    f"not shape {given.shape}."
                )
            if (given == given[:, :1]).all():
                raise CapacitasError("dichotomies gives all classes the same label. Use both −1 and +1.")
            return cls("given", classes, given)
        if wanted not in NAMES:
            raise unknown("dichotomies", wanted, NAMES)
        ensemble = cls(wanted, classes)
        if classes > _FEW or sum(math.comb(classes, ups) for ups in ensemble._sides) > 2 * _FEW:
            return ensemble
        groups = (group for ups in ensemble._sides for group in itertools.combinations(range(classes), ups))
        signs = signs_of(np.array([np.isin(range(classes), group) for group in groups]))
        return cls(wanted, classes, np.unique(signs * signs[:, :1], axis=0))  # a mirror image is no other

    @property
    def _sides(self) -> range | list[int]:
        """How many classes may have the label +1."""
        return {"balanced": [self.classes // 2], "one-versus-rest": [1]}.get(self.name) or range(
            1, self.classes
        )

    @property
    def cycle(self) -> int | None:
        """The number of members, if they are few enough for draws to go through them all in turn."""
        return len(self.listed) if self.listed is not None and len(self.listed) <= _FEW else None

    def in_turn(self, first: int, count: int, seed: int, rng: np.random.Generator) -> Signs:
        """The dichotomies of the draws from number `first` on. A cycle has an order that `seed` sets."""
        if self.listed is None or not self.cycle:
            return self.draw(count, rng)
        order = np.random.default_rng(seed).permutation(self.cycle)
        return self.listed[order[np.arange(first, first + count) % self.cycle]]

    def draw(self, count: int, rng: np.random.Generator) -> Signs:
        """Independent dichotomies, one a row."""
        if self.listed is not None:
            return self.listed[rng.integers(len(self.listed), size=count)]
        if self.name != "all":
            return signs_of(rng.random((count, self.classes)).argsort(axis=1) < self._sides[0])
        ups: Array = np.zeros((count, self.classes), dtype=bool)
        while (alike := ups.all(axis=1) | ~ups.any(axis=1)).any():
            ups[alike] = rng.random((np.count_nonzero(alike), self.classes)) < 0.5
        return signs_of(ups)

    def describe(self) -> Any:
        return self.listed.tolist() if self.listed is not None and self.name == "given" else self.name
