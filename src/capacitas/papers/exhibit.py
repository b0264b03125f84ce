"""What a figure is given, and how it is described to the report."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import capacitas as cap
from capacitas.core.arrays import Array
from capacitas.experiments.engine import Running
from capacitas.papers.claims import Claim


@dataclass(frozen=True)
class Sampling:
    """The seed and the sample sizes of a figure, and where its trials run.

    Parameters
    ----------
    sets
        The number of pattern sets behind a histogram or an average.
    trials
        The most trials for one capacity. The search also stops at a precision of 1%.
    rough
        How many times wider the intervals may be, for costly capacities that no claim rests on.
    running
        `workers`, `executor`, `results` and `progress`, as `cap.run` takes them.
    """

    seed: int = 0
    sets: int = 100
    trials: int = 200
    running: Running = field(default_factory=Running)
    rough: float = 2

    def run(self, *experiments: Mapping[str, Any], effort: float = 1) -> cap.Results:
        """`cap.run` on these experiments, with `effort` times the usual trials."""
        study = {"seed": self.seed, "experiment": list(experiments)}
        return cap.run(study, max_trials=round(effort * self.trials), **self.running)

    def sample(
        self, function: Callable[..., Mapping[str, Any]], effort: int = 1, **arguments: Any
    ) -> dict[str, Array]:
        """`cap.sample` of this function, with `effort` times the usual pattern sets."""
        return cap.sample(function, effort * self.sets, arguments, seed=self.seed, **self.running)


@dataclass(frozen=True)
class Exhibit:
    """A figure with the claims that rest on its data, or with no `draw` a list of claims alone.

    ``draw(sampling, *axes)`` computes, draws one panel on each of its axes and returns the data.
    `caption` says what is drawn, and leaves conclusions to the claims. `settings` says what we chose
    where the paper is silent.
    """

    key: str
    title: str
    draw: Callable[..., pd.DataFrame] | None
    caption: str = ""
    settings: str = ""
    claims: tuple[Claim, ...] = ()

    @property
    def panels(self) -> int:
        return len(inspect.signature(self.draw).parameters) - 1 if self.draw else 0

    @property
    def heading(self) -> str:
        return f"Fig. {self.key}. {self.title}" if self.key.isdigit() else self.title


@dataclass(frozen=True)
class Paper:
    """A paper and its exhibits, in the order of the page. `primer` explains its words and symbols."""

    key: str
    authors: str
    title: str
    exhibits: tuple[Exhibit, ...]
    primer: str = ""

    def name(self, exhibit: Exhibit) -> str:
        """The stem of an exhibit's files, such as ``engel-10``."""
        return f"{self.key}-{exhibit.key.zfill(2)}"

    def pictures(self, exhibit: Exhibit) -> list[str]:
        letters = "abcdef"[: exhibit.panels] if exhibit.panels != 1 else [""]
        return [f"{self.name(exhibit)}{letter}.png" for letter in letters]

    def files(self, exhibit: Exhibit) -> list[str]:
        return [f"{self.name(exhibit)}.csv", *self.pictures(exhibit)] if exhibit.draw else []
