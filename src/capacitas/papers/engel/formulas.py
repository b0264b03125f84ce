"""The theoretical numbers that have no figure (Engel et al. 1992, Secs. IV, V and VIII)."""

import math
from collections.abc import Callable
from typing import Any

from scipy.integrate import quad
from scipy.special import ndtr

import capacitas as cap
from capacitas.feedforward import theory
from capacitas.papers.claims import Claim, Digits, Erratum, Exactly, Side
from capacitas.papers.estimates import Value, predicted
from capacitas.papers.exhibit import Exhibit

TREE, PARITY, FULL = cap.Committee(3), cap.Parity(3), cap.Committee(3, "full")


def _gaussian_integral(function: Callable[[float], float], start: float = 0.0) -> float:
    """∫ Dt function(t) from `start`, for evaluating the paper's formulas as they are printed."""
    return float(quad(lambda t: function(t) * math.exp(-t * t / 2), start, 12)[0]) / math.sqrt(2 * math.pi)


def _eq55(threshold: float) -> float:
    """For K=3, where Eq. 19 is g = 1 − (1 − H)²."""

    def term(shift: float) -> float:
        return _gaussian_integral(lambda t: (t + shift) ** 2 * (1 - ndtr(t) ** 2), -shift)

    return 1 / (1.5 * (term(threshold) + term(-threshold)))


_EQ_51 = 1 / (3 * _gaussian_integral(lambda t: t**2 * (2 * ndtr(-t)) ** 2))
_EQ_57 = 2 / (1.5 + 3 * _gaussian_integral(lambda t: t**2 * ndtr(-t) ** 2))
_EQ_58 = math.sqrt(2 * math.pi) * 3 * quad(lambda t: t * ndtr(-t) * ndtr(t) ** 2, 0, 12)[0]


def _symmetric(hidden: int = 3, **parameters: Any) -> Value:
    return predicted(cap.Committee(hidden, **parameters), "rs")


def _gain_of_full_wiring(hidden: int) -> Value:
    return _symmetric(hidden, wiring="full") / (_symmetric(hidden) * hidden)


def _correlation(hidden: int) -> float:
    return float(cap.predict(cap.Committee(hidden, "full"), "rs").C)


def _kept_by_breaking(model: Any) -> Value:
    return predicted(model, "1rsb") / predicted(model, "rs")


def _parity_rise(q0: float) -> float:
    c = cap.predict(PARITY, "1rsb").c
    return theory.one_step_objective(PARITY, q0, c) - theory.one_step_objective(PARITY, 0.0, c)


_NOT_THE_MINIMUM = "The printed point is not the minimum of Eq. 26, which is higher there."
_DROPPED_INTEGRAL = "Eq. 33 drops the z integral of Eq. 30, whose saddle point we compute."

_ONE_STEP = (
    Claim(
        "Sec. I",
        "Capacity of the K=3 tree after one step of symmetry breaking",
        Digits("3.02"),
        lambda _: predicted(TREE, "1rsb"),
        Erratum(Digits("3.14584"), _NOT_THE_MINIMUM),
        "Sec. IV rounds it to 3.0.",
    ),
    Claim(
        "Eq. 26",
        "q₀ at the minimum",
        Digits("0.61"),
        lambda _: cap.predict(TREE, "1rsb").q0,
        Erratum(Digits("0.6396"), _NOT_THE_MINIMUM),
    ),
    Claim(
        "Eq. 26",
        "c at the minimum",
        Digits("50"),
        lambda _: cap.predict(TREE, "1rsb").c,
        Erratum(Digits("21.23"), _NOT_THE_MINIMUM),
    ),
    Claim(
        "Eq. 26",
        "Its value at the printed q₀=0.61 and c=50",
        Digits("3.0"),
        lambda _: theory.one_step_objective(TREE, 0.61, 50),
        Erratum(Digits("3.2209"), "The printed value is a numerical slip in Eq. 26."),
    ),
    Claim(
        "Sec. IV", "Parity tree, K=3, replica symmetric", Digits("10.3"), lambda _: predicted(PARITY, "rs")
    ),
    Claim(
        "Sec. IV", "Parity tree, K=3, one-step breaking", Digits("5.0"), lambda _: predicted(PARITY, "1rsb")
    ),
    Claim(
        "Sec. IV",
        "Parity has q₀=0: the rise of Eq. 26 from there to q₀=0.1, K=3",
        Side("above"),
        lambda _: _parity_rise(0.1),
    ),
    Claim(
        "Sec. IV",
        "Breaking costs the committee less than parity: the ratio of the shares of capacity that they keep",
        Side("above", 1),
        lambda _: _kept_by_breaking(TREE) / _kept_by_breaking(PARITY),
    ),
)
_FULL_WIRING = (
    Claim(
        "Sec. V",
        "Replica-symmetric capacity with full wiring, K=3",
        Digits("34.5"),
        lambda _: predicted(FULL, "rs"),
        Erratum(Digits("25.0775"), _DROPPED_INTEGRAL),
        "Both values exceed the rigorous bound.",
    ),
    Claim(
        "Eq. 35",
        "Its value as printed, K=3",
        Digits("34.5"),
        lambda _: theory.eq35_capacity(3),
        Erratum(Digits("34.68"), "The printed value is a numerical slip in Eq. 35."),
    ),
    Claim("Sec. I", "Three times the capacity of the K=3 tree", Digits("12"), lambda _: _symmetric() * 3),
    Claim(
        "Sec. V",
        "Capacity for each synapse, full wiring over the tree, K=3",
        Digits("3"),
        lambda _: _gain_of_full_wiring(3),
        Erratum(Digits("2.077"), _DROPPED_INTEGRAL),
    ),
    Claim(
        "Eq. 34",
        "Correlation C of the units at capacity, K=3",
        Exactly(-0.5, "−1/2"),
        lambda _: _correlation(3),
        Erratum(Digits("-0.4795"), _DROPPED_INTEGRAL),
    ),
    Claim("Sec. V", "The units are anticorrelated: C at K=21", Side("below"), lambda _: _correlation(21)),
    Claim(
        "Sec. V",
        "The correlations fall as 1/K: (K−1)C at K=21",
        Digits("-1.0"),
        lambda _: 20 * _correlation(21),
        note="The paper's −1 is read to two digits.",
    ),
    Claim(
        "Eq. 36",
        "The gain of full wiring for each synapse fades at large K: its change from K=3 to K=7",
        Side("below"),
        lambda _: _gain_of_full_wiring(7) - _gain_of_full_wiring(3),
        Erratum(
            Digits("0.656"), "C vanishes at large K, but its effect on the sum of the K fields does not."
        ),
    ),
)
_GENERALISATIONS = (
    Claim(
        "Eq. 51", "The formula for the parity tree, K=3", Exactly(_EQ_51), lambda _: predicted(PARITY, "rs")
    ),
    Claim(
        "Eq. 55",
        "The formula for a hidden threshold of 0.5, K=3",
        Exactly(_eq55(0.5)),
        lambda _: _symmetric(hidden_threshold=0.5),
    ),
    Claim(
        "Eq. 55",
        "A hidden threshold cannot help: the best gain from one of 0.1, 0.5 or 1, K=3",
        Side("below"),
        lambda _: max(_symmetric(hidden_threshold=h).value for h in (0.1, 0.5, 1.0)) - _symmetric().value,
    ),
    Claim(
        "Eq. 56",
        "The capacity moves in steps with the output threshold: its change from 0 to 0.9, K=3",
        Exactly(0),
        lambda _: _symmetric(output_threshold=0.9) - _symmetric(),
    ),
    Claim(
        "Eq. 57",
        "The formula for an output threshold of K−1, K=3",
        Exactly(_EQ_57),
        lambda _: _symmetric(output_threshold=2),
    ),
    Claim(
        "Eq. 58",
        "An output threshold cannot help: the gain from one of 2, K=3",
        Side("below"),
        lambda _: _symmetric(output_threshold=2) - _symmetric(),
    ),
    Claim(
        "Eq. 58",
        "The formula for the rise of 1/α with that threshold",
        Exactly(_EQ_58),
        lambda _: Value(1) / _symmetric(output_threshold=2) - Value(1) / _symmetric(),
        Erratum(Digits("0.513615"), "The factor √(2π) does not belong there."),
    ),
    Claim(
        "Sec. VIII C",
        "Unequal votes cannot beat equal ones: the gain from votes (2,2,1,1,1)",
        Side("below"),
        lambda _: _symmetric(5, votes=(2, 2, 1, 1, 1)) - _symmetric(5),
        note="This tests one choice of votes, in replica symmetry.",
    ),
)

NUMBERS = Exhibit(
    "numbers", "Numbers without a figure", None, claims=_ONE_STEP + _FULL_WIRING + _GENERALISATIONS
)
