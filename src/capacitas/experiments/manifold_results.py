"""What `manifold_capacity` returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from capacitas.core.errors import unknown
from capacitas.core.text import Sheet, Shown, with_error
from capacitas.experiments.fit import Tally
from capacitas.experiments.manifold_jobs import half_width

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_FACTS = (
    "name method alpha low high sampling_low sampling_high dimension separable shuffled radius "
    "anchor_dimension rank dichotomies intercept margin readout trials subsamples stopped seed message"
)


@dataclass(frozen=True)
class ClassGeometry:
    """One class. Mean field also gives its own capacity, and its anchors' radius and dimension."""

    label: Any
    points: int
    alpha: float | None = None
    radius: float | None = None
    dimension: float | None = None


@dataclass(frozen=True, repr=False)
class ManifoldCapacity(Shown):
    """How many classes like these a readout can tell apart, for each dimension that it is given.

    Attributes
    ----------
    alpha, low, high
        The capacity P/N*, and its 95% interval for these very points. None if there is none: see `message`.
    dimension
        N*: the number of random dimensions, with the intercept, in which half the dichotomies are separable.
    separable
        The share of dichotomies that a plane separates without projection.
    shuffled
        The capacity that these points would have with their labels shuffled, from theory.
    sampling_low, sampling_high
        With `subsamples`, the 95% range of the capacity of another sample of this size.
    radius, anchor_dimension
        In mean field, the means over the classes. `by_class` has each.
    rank
        The number of independent features, unless mean field was settled without finding it.
    stopped, message, notes
        Why the work ended, as a keyword and as a sentence, and what to know before quoting the result.

    Examples
    --------
    >>> result = cap.manifold_capacity(np.eye(40), np.arange(40) // 5, intercept=False, seed=0)
    >>> round(result.alpha, 1), result.separable, len(result.by_class())
    (0.4, 1.0, 8)
    """

    method: str
    classes: tuple[ClassGeometry, ...]
    dichotomies: str
    intercept: bool
    seed: int
    name: Any = None
    alpha: float | None = None
    low: float | None = None
    high: float | None = None
    sampling_low: float | None = None
    sampling_high: float | None = None
    dimension: float | None = None
    separable: float | None = None
    shuffled: float | None = None
    rank: int | None = None
    margin: float = 0.0
    readout: str | None = None
    trials: int = 0
    subsamples: int | None = None
    stopped: str = ""
    message: str = ""
    notes: tuple[str, ...] = ()
    needs: tuple[float, ...] = ()
    """The dimensions that each draw of the cone needed, and infinity where it is not separable."""
    failures: Mapping[int, Tally] = field(default_factory=dict)
    """The simulated trials at each dimension."""

    @property
    def radius(self) -> float | None:
        return _mean([one.radius for one in self.classes])

    @property
    def anchor_dimension(self) -> float | None:
        return _mean([one.dimension for one in self.classes])

    def facts(self) -> dict[str, Any]:
        """The row of `frame`, as a dictionary."""
        counts = {"classes": len(self.classes), "points": sum(one.points for one in self.classes)}
        return {key: getattr(self, key) for key in _FACTS.split()} | counts | {"notes": " ".join(self.notes)}

    def frame(self) -> pd.DataFrame:
        """The result as one row."""
        return ManifoldCapacities([self]).frame()

    def by_class(self) -> pd.DataFrame:
        """One row a class: its `label` and `points`, and in mean field `alpha`, `radius` and `dimension`."""
        import pandas as pd

        return pd.DataFrame([vars(one) for one in self.classes]).dropna(axis=1, how="all")

    @property
    def curve(self) -> pd.DataFrame:
        """The share of dichotomies that are `separable` after projection to each `dimension`.

        Simulation gives the dimensions that it tried. The other methods give all, from the cone's draws.
        """
        import pandas as pd

        tallies = {d: Tally(one.trials, one.trials - one.total) for d, one in sorted(self.failures.items())}
        if self.needs and not self.failures:
            needs = np.sort(self.needs)
            most = int(needs[np.isfinite(needs)].max(initial=0)) + 1
            for d in range(1, min(most, (self.rank or most) + self.intercept) + 1):
                tallies[d] = Tally(len(needs), float(np.searchsorted(needs, [d, d + 0.5]).mean()))
        rows = [
            (d, len(self.classes) / d, one.trials, one.rate, *one.interval()) for d, one in tallies.items()
        ]
        return pd.DataFrame(rows, columns=["dimension", "alpha", "trials", "separable", "low", "high"])

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The `curve` of separability against dimension."""
        from capacitas.plots.manifolds import plot_separability

        return plot_separability([self], ax=ax)

    def estimate(self) -> str:
        """``0.554 ± 0.005``, which covers the interval."""
        if self.alpha is None or self.low is None or self.high is None:
            return "no capacity"
        error = max(self.high - self.alpha, self.alpha - self.low)
        return with_error(self.alpha, error) if error > 1e-9 * self.alpha else f"{self.alpha:.5g} ± 0"

    def sheet(self) -> Sheet:
        return ManifoldCapacities([self]).sheet()

    def __str__(self) -> str:
        return str(self.sheet())

    def __repr__(self) -> str:
        return f"<ManifoldCapacity of {len(self.classes)} classes by {self.method}: {self.estimate()}>"


class ManifoldCapacities(tuple[ManifoldCapacity, ...], Shown):
    """The results for several data sets, in their order. A data set's name also picks its result.

    It is a tuple of `ManifoldCapacity`, with one `frame` and one `plot` for them all.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((40, 60))
    >>> results = cap.manifold_capacity({"raw": X, "cubed": X**3}, np.arange(40) // 5, seed=0)
    >>> results.frame()["name"].tolist(), results["cubed"].separable
    (['raw', 'cubed'], 1.0)
    """

    def __getitem__(self, key: Any) -> Any:
        named = {one.name: one for one in self}
        if isinstance(key, slice) or (isinstance(key, int) and key not in named):
            return super().__getitem__(key)
        if key not in named:
            raise unknown("data set", key, map(str, named))
        return named[key]

    def frame(self) -> pd.DataFrame:
        """One row a data set."""
        import pandas as pd

        frame = pd.DataFrame([one.facts() for one in self])
        kept = frame.notna().any() | frame.columns.isin(["alpha", "low", "high"])
        return frame.loc[:, kept].astype(dict.fromkeys(["alpha", "low", "high"], float))

    def plot(self, *, curves: bool = False, ax: Axes | None = None) -> Axes:
        """The capacity of each data set, or with `curves` their separability against dimension."""
        from capacitas.plots.manifolds import plot_capacities, plot_separability

        return (plot_separability if curves else plot_capacities)(self, ax=ax)

    def sheet(self) -> Sheet:
        header = (
            "data|method|capacity α|another sample|N*|separable|shuffled α|radius|anchor dimension|trials"
        )
        notes: dict[str, list[Any]] = {}
        for one in self:
            for note in (_setting(one), *[one.message] * (one.stopped != "precision"), *one.notes):
                notes.setdefault(note, []).append(one.name)
        lines = [
            note if len(names) == len(self) else f"{', '.join(map(str, names))}: {note}"
            for note, names in notes.items()
        ]
        return Sheet(header.split("|"), [_cells(one) for one in self], lines)

    def __str__(self) -> str:
        return str(self.sheet())

    def __repr__(self) -> str:
        return f"<ManifoldCapacities of {len(self)} data sets>"


def _cells(one: ManifoldCapacity) -> list[object]:
    def shown(value: float | None, form: str = ".3g") -> str:
        return "" if value is None else format(value, form)

    return [
        one.name,
        one.method,
        one.estimate(),
        f"{one.sampling_low:#.3g} to {one.sampling_high:#.3g}" if one.sampling_high else "",
        shown(one.alpha and one.dimension, ",.1f"),
        shown(one.separable, ".0%" if one.separable == 1 else ".1%"),
        *map(shown, (one.shuffled, one.radius, one.anchor_dimension)),
        f"{one.trials:,}",
    ]


def _setting(one: ManifoldCapacity) -> str:
    fewest, most = min(c.points for c in one.classes), max(c.points for c in one.classes)
    sizes = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    parts = [
        f"{len(one.classes):,} classes of {sizes} point{'s' * (most > 1)}",
        f"{one.subsamples} subsamples" if one.subsamples else "",
        f"{one.dichotomies} dichotomies",
        "free intercept" if one.intercept else "no intercept",
        f"margin {one.margin:g}" if one.margin else "",
        f"read out by {one.readout}" if one.readout else "",
        f"seed {one.seed}",
    ]
    return ", ".join(filter(None, parts)) + "."


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def pooled(parts: Sequence[ManifoldCapacity], left_out: float) -> ManifoldCapacity:
    """The mean over subsamples that show the share `left_out` of a fresh sample's variance."""
    failures: dict[int, Tally] = {}
    for dimension, tally in (item for part in parts for item in part.failures.items()):
        sums = zip(vars(failures.get(dimension, Tally())).values(), vars(tally).values(), strict=True)
        failures[dimension] = Tally(*map(sum, sums))
    worst = max(
        parts, key=lambda part: (part.alpha is None, part.stopped != "precision", -(part.separable or 0))
    )
    whole = replace(
        worst,
        separable=_mean([part.separable for part in parts]),
        shuffled=_mean([part.shuffled for part in parts]),
        trials=sum(part.trials for part in parts),
        subsamples=len(parts),
        notes=tuple(
            n if all(n in part.notes for part in parts) else f"In one subsample: {n}" for n in worst.notes
        ),
        needs=tuple(need for part in parts for need in part.needs),
        failures=failures,
        classes=tuple(_mean_class(one, parts) for one in worst.classes),
    )
    if lacking := sum(part.alpha is None for part in parts):
        message = f"{lacking} of {len(parts)} subsamples have no capacity. For one: {worst.message}"
        return replace(whole, message=message)
    alphas, lows, highs = np.array([(part.alpha, part.low, part.high) for part in parts], dtype=float).T
    alpha, between = float(alphas.mean()), float(alphas.var(ddof=1))
    # Part of the scatter between subsamples is the error of each one's draws.
    sampling = max(0.0, between - float(np.mean(((highs - lows) / 2 / 1.96) ** 2))) / left_out
    error = half_width(between / len(parts), len(parts))
    spread = half_width(sampling + between / len(parts), len(parts))
    return replace(
        whole,
        alpha=alpha,
        low=alpha - error,
        high=alpha + error,
        sampling_low=max(0.0, alpha - spread),
        sampling_high=alpha + spread,
        dimension=len(whole.classes) / alpha,
    )


def _mean_class(one: ClassGeometry, parts: Sequence[ManifoldCapacity]) -> ClassGeometry:
    same = [other for part in parts for other in part.classes if other.label == one.label]
    means = [_mean([getattr(other, key) for other in same]) for key in ("alpha", "radius", "dimension")]
    return ClassGeometry(one.label, one.points, *means)
