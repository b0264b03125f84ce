"""The theory of the sequential learner (Engel et al. 1992, Sec. VI), in exact arithmetic.

The units are trained in turn. Each learns as many patterns as a perceptron can, 2N/K, chosen from those
with the lowest summed vote so far, and votes at random on the rest. Masses of patterns are counted in
units of N/K, so all patterns together have the mass pK/N.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.model import MODELS, Model
from capacitas.core.spec import Positive, checked
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.outputs import Vote

MAX_UNITS = 2001
MAX_TOTALS = 4_100_000
MAX_PROGRAMME_TOTALS = 6000
_LEARNT = 2


def sequential_capacity(model: Model) -> Fraction:
    """The load up to which the sequential learner stores every pattern.

    That learner trains one hidden unit at a time, as a perceptron, on the patterns whose summed vote is
    lowest so far. Unequal votes are trained in the order given, which matters.

    Parameters
    ----------
    model
        A committee tree with real weights, and no margin or threshold.

    Returns
    -------
    fractions.Fraction
        The load p/N, exactly.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    Sec. VI, which tabulates pK/N.

    Examples
    --------
    >>> cap.sequential_capacity(cap.Committee(3))
    Fraction(4, 3)
    """
    votes, _ = _whole_votes(model, MAX_TOTALS)
    # The mass that ends up wrong is piecewise linear in the load, and the capacity is the root of its first
    # piece. Newton's steps come down to that piece, and bisection takes over where one would overshoot.
    low, high = Fraction(_LEARNT), Fraction(4 * math.isqrt(len(votes)) + 4)
    while not (piece := _wrong_mass(votes, high))[0]:
        low, high = high, 2 * high
    while True:
        root = Fraction(-piece[1], piece[0])
        probe = Fraction(math.floor(root * 2**64) + 1, 2**64) if root >= low else (low + high) / 2
        found = _wrong_mass(votes, probe)
        if root >= low and found == piece:
            return root / len(votes)
        low, high, piece = (low, probe, found) if found[0] else (probe, high, piece)


def sequential_fields(model: Model, alpha: float | Fraction) -> list[dict[Fraction, Fraction]]:
    """How the summed vote is distributed over the patterns, as the sequential learner trains each unit.

    Parameters
    ----------
    model
        A committee tree with real weights, and no margin or threshold.
    alpha
        The load p/N, which may exceed the capacity. A float is read as the simplest fraction near it.

    Returns
    -------
    list of dict
        One before training and one after each unit. Each maps a summed vote to its share of the patterns.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    Eq. 37 and Fig. 5.

    Examples
    --------
    >>> from capacitas.feedforward import theory
    >>> theory.sequential_fields(cap.Committee(3), 1)[1]
    {Fraction(-1, 1): Fraction(1, 6), Fraction(1, 1): Fraction(5, 6)}
    """
    votes, unit = _whole_votes(model, MAX_TOTALS // 20)
    checked("alpha", float(alpha) if isinstance(alpha, Fraction) else alpha, Positive)
    mass = (alpha if isinstance(alpha, Fraction) else _simplest(alpha)) * len(votes)
    return [
        {field * unit: (slope + intercept / mass) / 2**step for field, (slope, intercept) in masses.items()}
        for step, masses in enumerate(_steps(votes, mass))
    ]


def sequential_programme(model: Model) -> float:
    """The most that training one unit at a time can store, whichever patterns each unit is given.

    It is found by linear programming. With equal votes it equals `sequential_capacity`, so it is best to
    take the lowest summed votes first. With unequal votes it can be higher.

    Parameters
    ----------
    model
        A committee tree with real weights, and no margin or threshold.

    Returns
    -------
    float
        The load p/N.

    Examples
    --------
    >>> from capacitas.feedforward import theory
    >>> round(theory.sequential_programme(cap.Committee(5, votes=(2, 1, 1, 1, 2))), 6)
    1.0
    """
    from scipy.optimize import linprog
    from scipy.sparse import dok_array

    votes, _ = _whole_votes(model, MAX_PROGRAMME_TOTALS)
    # At each step and field, one variable is the mass that is learnt and the next is the mass that is not.
    states: dict[tuple[int, int], int] = {}
    fields = {0}
    for step, vote in enumerate(votes):
        states |= {(step, field): len(states) + place for place, field in enumerate(sorted(fields))}
        fields = {field + sign * vote for field in fields for sign in (1, -1)}
    flow, learnt = dok_array((len(states), 2 * len(states))), dok_array((len(votes), 2 * len(states)))
    upper = np.full(2 * len(states), np.inf)
    for (step, field), row in states.items():
        learnt[step, 2 * row] = 1
        if step:
            flow[row, 2 * row] = flow[row, 2 * row + 1] = -1
        for column, sign, share in ((2 * row, 1, 1.0), (2 * row + 1, 1, 0.5), (2 * row + 1, -1, 0.5)):
            if step + 1 < len(votes):
                flow[states[step + 1, field + sign * votes[step]], column] = share
            elif field + sign * votes[step] < 0:
                upper[column] = 0
    result = linprog(
        -1.0 * (np.arange(len(upper)) < 2),
        A_ub=learnt,
        b_ub=np.full(len(votes), _LEARNT),
        A_eq=flow,
        b_eq=np.zeros(len(states)),
        bounds=np.column_stack([np.zeros_like(upper), upper]),
    )
    if not result.success:
        raise ConvergenceError(f"The linear programme was not solved: {result.message}")
    return float(-result.fun / len(votes))


def _simplest(value: float) -> Fraction:
    exact = Fraction(float(value))
    return exact.limit_denominator(max(10**7, math.ceil(10**7 / exact)))


def _whole_votes(model: Model, most_totals: int) -> tuple[list[int], Fraction]:
    """The votes as whole numbers, and the size of their unit."""
    model = MODELS.resolve(model)
    machine = model.machine if isinstance(model, MachineModel) else None
    if not (machine and machine.wiring == "tree" and machine.scale_free and isinstance(machine.output, Vote)):
        raise CapacitasError(
            f"The sequential algorithm needs a committee tree with real weights and no margin or threshold, "
            f"not {model}."
        )
    if machine.output.threshold or machine.intercept:
        raise CapacitasError("The sequential algorithm's theory needs no output_threshold and no intercept.")
    if machine.hidden > MAX_UNITS:
        raise CapacitasError(f"The sequential algorithm's theory covers up to {MAX_UNITS} hidden units.")
    fractions = [_simplest(vote) for vote in machine.output.weights]
    unit = Fraction(
        math.gcd(*(f.numerator for f in fractions)), math.lcm(*(f.denominator for f in fractions))
    )
    votes = [int(fraction / unit) for fraction in fractions]
    fields, totals = {0}, 0
    for vote in votes:
        fields = {field + sign * vote for field in fields for sign in (1, -1)}
        if (totals := totals + len(fields)) > most_totals:
            raise CapacitasError(
                f"These votes pass through over {most_totals:,} partial totals. Use fewer or rounder votes."
            )
    return votes, unit


def _steps(votes: list[int], mass: Fraction) -> Iterator[dict[int, tuple[int, int]]]:
    """After each step t, the mass at each field as (slope·mass + intercept)/2^t, in whole numbers."""
    masses = {0: (1, 0)}
    yield masses
    for step, vote in enumerate(votes):
        after: dict[int, tuple[int, int]] = {}
        left: tuple[int, int] | None = (0, _LEARNT << step)
        for field, (slope, intercept) in masses.items():
            learnt = (0, 0)
            if left is not None:
                rest = (left[0] - slope, left[1] - intercept)
                enough = rest[0] * mass.numerator + rest[1] * mass.denominator >= 0
                learnt, left = ((slope, intercept), rest) if enough else (left, None)
            for sign in (-1, 1):
                old = after.get(field + sign * vote, (0, 0))
                new = (old[0] + slope + sign * learnt[0], old[1] + intercept + sign * learnt[1])
                if new != (0, 0):
                    after[field + sign * vote] = new
        masses = dict(sorted(after.items()))
        yield masses


def _wrong_mass(votes: list[int], mass: Fraction) -> tuple[int, int]:
    for masses in _steps(votes, mass):
        wrong = [line for field, line in masses.items() if field < 0]
    return sum(slope for slope, _ in wrong), sum(intercept for _, intercept in wrong)
