"""A caller's points and their classes: checking them, and drawing equal shares of them."""

from __future__ import annotations

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from capacitas.core.arrays import Array, Floats, finite_matrix, numeric, refuse_masked, slabs, untracked
from capacitas.core.errors import CapacitasError, unknown

_FEW_CLASSES = 20


@dataclass(frozen=True)
class Manifolds:
    """Finite `rows` in the caller's dtype, and for each row the place of its class among the `labels`."""

    rows: Array
    codes: Array
    labels: tuple[Any, ...]

    @cached_property
    def sizes(self) -> Array:
        """The number of points in each class."""
        return np.bincount(self.codes)

    @cached_property
    def members(self) -> list[Array]:
        """The numbers of each class's rows."""
        return np.split(np.argsort(self.codes, kind="stable"), self.sizes.cumsum()[:-1])

    @cached_property
    def centres(self) -> Floats:
        return np.array([self.rows[members].mean(axis=0, dtype=np.float64) for members in self.members])

    def origin(self, centred: bool) -> Floats:
        """The mean of the class means, or zero."""
        return self.centres.mean(axis=0) if centred else np.zeros(self.rows.shape[1])

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(f"{self.rows.shape}{self.rows.dtype}".encode())
        for array in (self.codes, *(self.rows[part] for part in slabs(*self.rows.shape))):
            content.update(array.tobytes())
        return content.hexdigest()[:16]

    def subsample(self, places: Sequence[int], points: int | None, rng: np.random.Generator) -> Manifolds:
        """The classes at these places, each with this many of its points, drawn without replacement."""
        chosen = [np.sort(rng.permutation(self.members[place])[:points]) for place in places]
        codes = np.repeat(np.arange(len(chosen)), [len(rows) for rows in chosen])
        return Manifolds(self.rows[np.concatenate(chosen)], codes, tuple(self.labels[at] for at in places))


def manifolds_of(X: Any, classes: Any) -> Manifolds:
    """From rows and their labels, a frame and its column of labels, or one array for each class."""
    if classes is None:
        found = _from_clouds(X)
    else:
        if isinstance(classes, str):
            if classes not in (columns := list(getattr(X, "columns", ()))):
                raise unknown("column of X", classes, map(str, columns[:20]))
            X, classes = X.drop(columns=classes), X[classes]
        rows = _rows(X, "X")
        found = Manifolds(rows, *_coded(classes, len(rows)))
    if len(found.labels) < 2:
        raise CapacitasError(f"There is only one class, {found.labels[0]!r}. Give at least two.")
    return found


def _rows(values: Any, what: str) -> Array:
    """Further axes, such as the channels and pixels of a layer, are features too."""
    array = numeric(values, what)
    return finite_matrix(array.reshape(len(array), -1) if array.ndim > 2 else array, what)


def _from_clouds(X: Any) -> Manifolds:
    if not (isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 3) or not len(X):
        raise CapacitasError(
            "Give classes, with one label for each row of X, or a list of one array a class."
        )
    clouds = [_rows(cloud, f"Class {place} of X") for place, cloud in enumerate(X)]
    if len(widths := {cloud.shape[1] for cloud in clouds}) > 1:
        raise CapacitasError(
            f"The classes have from {min(widths):,} to {max(widths):,} columns. "
            "Give each one point a row, with the same features."
        )
    codes = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    return Manifolds(np.concatenate(clouds), codes, tuple(range(len(clouds))))


def _coded(classes: Any, count: int) -> tuple[Array, tuple[Any, ...]]:
    import pandas as pd

    refuse_masked(classes, "classes")
    given = np.asarray(untracked(classes), dtype=object if isinstance(classes, list | tuple) else None)
    if given.shape not in ((count,), (count, 1)):
        raise CapacitasError(
            f"classes must have one label for each of the {count:,} rows of X, not shape {given.shape}."
        )
    try:
        codes, distinct = pd.factorize(given.ravel(), sort=True)
    except TypeError as error:
        raise CapacitasError(f"classes must hold numbers or text: {error}.") from None
    if codes.min() < 0:
        raise CapacitasError(f"classes has no label (NaN) at row {codes.argmin()}. Fill it or drop the row.")
    labels = tuple(label.item() if isinstance(label, np.generic) else label for label in distinct.tolist())
    lonely = len(labels) > count / 2 or (len(labels) > _FEW_CLASSES and np.bincount(codes).min() == 1)
    if lonely and _fractional(labels):
        raise CapacitasError(
            f"The labels look like a measurement: {len(labels):,} different numbers in {count:,} rows, "
            "not all of them whole. Give classes, or put the values into bins."
        )
    return codes, labels


def _fractional(labels: Sequence[Any]) -> bool:
    with suppress(TypeError, ValueError, OverflowError):
        return any(math.isfinite(number) and number % 1 for number in [float(label) for label in labels])
    return False


@dataclass(frozen=True)
class Shares:
    """How many classes, and how many points of each, every data set gives. None stands for all."""

    classes: int | None
    points: int | None

    @classmethod
    def of(cls, sets: Sequence[Manifolds], classes: int | None, points: int | None, repeats: bool) -> Shares:
        """What was asked for, made equal across the sets, with something left out if it is to vary."""
        counts, fewest = [len(one.labels) for one in sets], int(min(one.sizes.min() for one in sets))
        for key, asked, most in (("class_count", classes, min(counts)), ("points_per_class", points, fewest)):
            if asked and asked > most:
                raise CapacitasError(f"{key}={asked} is more than the data has. Use at most {most:,}.", key)
        if repeats and classes is None and points is None:
            points = max(1, fewest // 2)
        if len({tuple(sorted(one.sizes)) for one in sets}) > 1:
            classes, points = classes or min(counts), points or fewest
        shares = cls(classes, points)
        if repeats and any(shares.left_out(one) <= 0 for one in sets):
            raise CapacitasError(
                "Subsamples that hold all the data cannot vary. Lower points_per_class or class_count."
            )
        return shares

    def left_out(self, whole: Manifolds) -> float:
        """The share of a fresh sample's variance that subsamples of `whole` show, or a little less."""
        if self.classes and self.classes < len(whole.labels):
            return 1 - self.classes / len(whole.labels)
        return 1 - float(np.mean(self.points / whole.sizes)) if self.points else 0.0

    def draw(self, whole: Manifolds, sets: Sequence[Manifolds], rng: np.random.Generator) -> Manifolds:
        """One of the `sets`, cut down. Equal generators choose the same classes of each, where they can."""
        if self.classes is None and self.points is None:
            return whole
        holders = Counter(label for one in sets for label in one.labels)
        luck = dict(zip(holders, rng.random(len(holders)), strict=True))
        order = np.argsort([luck[label] - holders[label] for label in whole.labels])
        return whole.subsample(sorted(order[: self.classes].tolist()), self.points, rng)
