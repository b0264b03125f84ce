"""The comparisons of learners and of starts, which have no figure (Engel et al. 1992, Sec. VII)."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.papers.claims import Between, Claim, Erratum, Exactly, Side, Simulated
from capacitas.papers.engel.patterns import pattern_set, seed_from
from capacitas.papers.estimates import Value, cell, mean, measured
from capacitas.papers.exhibit import Exhibit, Sampling
from capacitas.plots.style import COLOURS

EPSILON, MOST_STEPS = 5e-4, 1000
_COMMITTEE = cap.Committee(3, "full"), 14
CASES: dict[str, tuple[Any, int, Any]] = {
    "ALA": (*_COMMITTEE, cap.ALA(EPSILON)),
    "ALA, random start": (*_COMMITTEE, cap.ALA(EPSILON, "gaussian")),
    "ALA, start +1": (*_COMMITTEE, cap.ALA(EPSILON, "plus")),
    "ALA, start −1": (*_COMMITTEE, cap.ALA(EPSILON, "minus")),
    "LLA": (*_COMMITTEE, cap.LLA(EPSILON)),
    "LLA, worst first": (*_COMMITTEE, cap.LLA(EPSILON, order="worst")),
    "parity K=2, ALA": (cap.Parity(2, "full"), 23, cap.ALA(EPSILON)),
    "parity K=2, LLA": (cap.Parity(2, "full"), 23, cap.LLA(EPSILON)),
    "parity K=3, ALA": (cap.Parity(3, "full"), 23, cap.ALA(EPSILON)),
    "parity K=3, LLA": (cap.Parity(3, "full"), 23, cap.LLA(EPSILON)),
}


def one_run(rng: np.random.Generator, model: Any, size: int, learner: Any, count: int) -> dict[str, Any]:
    """Whether a run succeeds, its steps for each pattern, and how much commoner strength 1 is than 2."""
    solution = cap.learn(model, *pattern_set(rng, count, size), learner, seed=seed_from(rng))
    ones, twos = (np.isclose(np.abs(np.asarray(solution.embedding)), value).mean() for value in (1, 2))
    return {"solved": solution.solved, "steps": solution.steps / count, "excess_of_ones": ones - twos}


def learners_compared(sampling: Sampling, left: Axes, right: Axes) -> pd.DataFrame:
    """The capacity of each learner and start, and the steps that it takes there."""
    found = []
    tables = ({"model": model, "size": size, "learner": learner} for model, size, learner in CASES.values())
    capacities = sampling.run(*tables, effort=5)
    for (name, (model, size, learner)), capacity in zip(CASES.items(), capacities, strict=True):
        if capacity.count is None:
            raise cap.CapacitasError(capacity.message)
        runs = sampling.sample(
            one_run, 4, model=model, size=size, learner=learner, count=round(capacity.count)
        )
        found.append(
            {"case": name, "size": size}
            | measured(capacity).columns("alpha")
            | mean(runs["steps"][runs["solved"]]).columns("steps")
            | mean(100 * (runs["steps"] >= MOST_STEPS)).columns("percent_unstopped")
            | mean(runs["excess_of_ones"]).columns("excess_of_ones")
        )
    data = pd.DataFrame(found)
    for ax, column, label in ((left, "alpha", "capacity α"), (right, "steps", "steps to a solution, over p")):
        ax.errorbar(data[column], data["case"], xerr=data[f"{column}_error"], fmt="o", color=COLOURS[0])
        ax.set(xlabel=label, ylabel="learner")
        ax.invert_yaxis()
    return data


def _gain(data: pd.DataFrame, first: str, second: str, name: str = "alpha") -> Value:
    return cell(data, name, case=first) - cell(data, name, case=second)


def _ratio(data: pd.DataFrame, first: str, second: str, name: str = "steps") -> Value:
    return cell(data, name, case=first) / cell(data, name, case=second)


def _largest_gain(data: pd.DataFrame, pairs: list[tuple[str, str]]) -> Value:
    gains = [_gain(data, *pair) for pair in pairs]
    return max(gains, key=lambda gain: math.inf if math.isnan(gain.value) else gain.value)


def _quoted(statement: str, printed: str, case: str, name: str = "alpha", note: str = "") -> Claim:
    return Claim("Sec. VII", statement, Simulated(printed), partial(cell, name=name, case=case), note=note)


def _parity(hidden: int) -> tuple[Claim, ...]:
    adaptive, fixed = f"parity K={hidden}, ALA", f"parity K={hidden}, LLA"
    note = "The paper gives no K, so K=2 and K=3 are both listed."
    return (
        _quoted(f"Capacity of parity with fixed steps, N=23, K={hidden}", "5.2", fixed, note=note),
        _quoted(f"Capacity of parity with adaptive steps, N=23, K={hidden}", "5.6", adaptive, note=note),
        Claim(
            "Sec. VII",
            f"Adaptive steps take 80% more iterations for parity: the ratio, K={hidden}",
            Simulated("1.8"),
            partial(_ratio, first=adaptive, second=fixed),
            note=note,
        ),
    )


_STARTS = ["ALA, random start", "ALA, start +1", "ALA, start −1"]
_IN_TURN = "LLA takes the patterns in turn, as the paper describes it."
_WORST_FIRST = "The paper's LLA may have shared ALA's choice of pattern."

LEARNERS = Exhibit(
    "learners",
    "Learners and starts compared (not a figure of the paper)",
    learners_compared,
    "The numbers that Sec. VII quotes in its text. Linear least action (LLA) is run with the worst pattern "
    "first, and with the patterns in turn as the paper describes it.",
    "full wiring, Gaussian patterns and ε=5e-4 throughout, with K=3 and N=14 for the committee and N=23 for "
    "parity. The paper names no system for the starts, and only N for parity. Steps count updates, and are "
    "averaged over the runs that succeed at each learner's own capacity.",
    (
        _quoted("Capacity of ALA, N=14", "5.81", "ALA"),
        _quoted("Capacity of LLA, N=14", "5.48", "LLA", note=_IN_TURN),
        _quoted(
            "The same, if LLA takes the worst pattern first", "5.48", "LLA, worst first", note=_WORST_FIRST
        ),
        Claim(
            "Sec. VII",
            "ALA stores more than LLA: the difference",
            Side("above"),
            partial(_gain, first="ALA", second="LLA"),
            note=_IN_TURN,
        ),
        Claim(
            "Sec. VII",
            "The same, if LLA takes the worst pattern first",
            Side("above"),
            partial(_gain, first="ALA", second="LLA, worst first"),
            note=_WORST_FIRST,
        ),
        _quoted("Mean steps of ALA, over p", "52", "ALA", "steps"),
        _quoted("Mean steps of LLA, over p", "50", "LLA", "steps", _IN_TURN),
        Claim(
            "Sec. VII",
            "ALA needs fewer steps than LLA: the ratio",
            Side("below", 1),
            partial(_ratio, first="ALA", second="LLA"),
            note="The paper's own 52p and 50p say otherwise.",
        ),
        Claim(
            "Sec. VII",
            "The strengths of LLA have a peak at 1: the share that are 1 less the share that are 2",
            Side("above"),
            partial(cell, name="excess_of_ones", case="LLA"),
        ),
        Claim(
            "Eq. 42",
            f"ALA always stops: the percentage of runs still going after {MOST_STEPS}p steps",
            Exactly(0),
            partial(cell, name="percent_unstopped", case="ALA"),
            Erratum(
                Between(5, 45),
                "A step changes |J|² by 1 − h², so the norm can stall and Eq. 42 need never hold.",
            ),
        ),
        Claim(
            "Sec. VII",
            "No other start raises the capacity: the best gain over the start at zero",
            Side("not above"),
            partial(_largest_gain, pairs=[(start, "ALA") for start in _STARTS]),
        ),
        Claim(
            "Sec. VII",
            "The start at −1 is the worst: its gain over the worse of the other two",
            Side("below"),
            partial(_largest_gain, pairs=[(_STARTS[2], start) for start in _STARTS[:2]]),
        ),
        Claim(
            "Sec. VII",
            "Percentage of capacity lost by a random start",
            Simulated("10"),
            lambda data: (Value(1) - _ratio(data, "ALA, random start", "ALA", "alpha")) * 100,
        ),
        Claim(
            "Sec. VII",
            "Factor by which a random start raises the steps",
            Simulated("6"),
            partial(_ratio, first="ALA, random start", second="ALA"),
        ),
        *_parity(2),
        *_parity(3),
    ),
)
