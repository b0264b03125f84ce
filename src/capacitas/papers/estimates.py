"""Numbers with their 95% intervals, and the few statistics that the claims need."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

import capacitas as cap
from capacitas.experiments.fit import Z95
from capacitas.feedforward.observables import distribution
from capacitas.numerics.line import weighted_line


@dataclass(frozen=True)
class Value:
    """A number and the half-width of its interval. Arithmetic takes two values to be independent."""

    value: float
    half_width: float = 0.0

    @property
    def low(self) -> float:
        return self.value - self.half_width

    @property
    def high(self) -> float:
        return self.value + self.half_width

    def __sub__(self, other: Value) -> Value:
        return Value(self.value - other.value, math.hypot(self.half_width, other.half_width))

    def __mul__(self, factor: float) -> Value:
        return Value(self.value * factor, self.half_width * abs(factor))

    def __truediv__(self, other: Value) -> Value:
        ratio = self.value / other.value
        return Value(ratio, math.hypot(self.half_width, ratio * other.half_width) / abs(other.value))

    def columns(self, name: str) -> dict[str, float]:
        """The two cells that hold this value in a frame."""
        return {name: self.value, f"{name}_error": self.half_width}


def rows(data: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows of `data` with these entries."""
    return data.loc[(data[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def cell(data: pd.DataFrame, name: str, **wanted: Any) -> Value:
    """The value in the column `name` of the first row with these entries."""
    row = rows(data, **wanted).iloc[0]
    return Value(float(row[name]), float(row.get(f"{name}_error", 0.0)))


def predicted(model: Any, level: str | None = None) -> Value:
    """A capacity from theory, with its numerical error."""
    prediction = cap.predict(model, level)
    return Value(prediction.alpha, prediction.error)


def measured(result: cap.Measurement) -> Value:
    """A capacity from simulation. NaN where the search found no crossing."""
    return Value(result.alpha or math.nan, result.half_width or math.nan)


def mean(samples: ArrayLike) -> Value:
    """The mean of everything, with independent samples along the first axis."""
    values = np.asarray(samples, dtype=float)
    if len(values) < 2:
        return Value(math.nan, math.nan)
    means = values.reshape(len(values), -1).mean(axis=1)
    return Value(float(means.mean()), Z95 * float(means.std(ddof=1)) / math.sqrt(len(means)))


def peak(samples: ArrayLike) -> Value:
    """Where a histogram is highest once smoothed over half its standard deviation.

    The interval comes from resampling the first axis.
    """
    sets = np.asarray(samples, dtype=float)
    edges = np.histogram_bin_edges(sets, 500)
    counts = np.array([np.histogram(one, edges)[0] for one in sets], dtype=float)
    smooth = gaussian_filter1d(counts, sets.std() / 2 / (edges[1] - edges[0]), mode="constant")
    centres = (edges[1:] + edges[:-1]) / 2
    resampled = np.random.default_rng(0).multinomial(len(sets), [1 / len(sets)] * len(sets), 400) @ smooth
    spread = float(centres[resampled.argmax(axis=1)].std())
    return Value(float(centres[smooth.sum(axis=0).argmax()]), Z95 * spread)


@dataclass(frozen=True)
class LineFit:
    """A fitted straight line. `misfit` is χ² for each degree of freedom."""

    slope: Value
    intercept: Value
    misfit: float


def line(x: ArrayLike, data: pd.DataFrame, name: str) -> LineFit:
    """The weighted fit of the column `name` against `x`. Intervals widen where the points scatter."""
    along, y, errors = np.asarray(x, dtype=float), data[name].to_numpy(), data[f"{name}_error"].to_numpy()
    if not np.isfinite(y + errors).all():
        return LineFit(Value(math.nan), Value(math.nan), math.nan)
    fit, spread, chi_square = weighted_line(along, y, errors / Z95)
    slope, intercept = map(Value, fit.tolist(), Z95 * spread)
    return LineFit(slope, intercept, chi_square / (len(y) - 2))


def histogram(samples: ArrayLike, name: str, bins: int, limits: tuple[float, float]) -> pd.DataFrame:
    """The density of an observable, from one pattern set a row of `samples`."""
    found = distribution(list(np.asarray(samples)), bins, limits)
    return pd.DataFrame({name: found.centres, "density": found.density, "density_error": Z95 * found.error})
