import math

import numpy as np
import pandas as pd
import pytest

from capacitas.papers.claims import Claim, Digits, Erratum, Exactly, Side, Simulated
from capacitas.papers.estimates import Value, line, mean, peak

SLIP = Erratum(Digits("3.15"), "A slip.")


def judge(printed, computed, **words):
    return Claim("here", "a claim", printed, lambda _: computed, **words).judge(pd.DataFrame())


@pytest.mark.parametrize(
    ("printed", "computed", "agrees"),
    [
        (Digits("4.02"), Value(4.0252), True),  # cut off
        (Digits("5.0"), Value(4.9975), True),  # rounded
        (Digits("4.02"), Value(4.0301), False),
        (Digits("4.02"), Value(4.0149), False),
        (Digits("7.30"), Value(7.3119), False),  # a trailing zero is a digit
        (Digits("7.3"), Value(7.3119), True),
        (Digits("50"), Value(53), False),
        (Digits("-0.87"), Value(-0.879), True),
        (Digits("-0.87"), Value(-0.861), False),
        (Digits("-0.87"), Value(0.87), False),
        (Digits("3.086"), Value(3.0875, 0.001), True),
        (Exactly(2), Value(2.01), False),
        (Exactly(2), Value(2.01, 0.02), True),
        (Simulated("5.81"), Value(6.09, 0.01), True),
        (Simulated("5.81"), Value(6.11, 0.01), False),
        (Simulated("5.81"), Value(6.3, 0.5), True),
        (Simulated("5.81"), Value(123, 1000), None),
        (Simulated("5.81"), Value(5.81, 3), None),
        (Digits("3.02"), Value(123, 1000), None),
        (Exactly(0), Value(123, 1000), None),
        (Simulated("-1.2"), Value(-1.15, 0.01), True),
        (Simulated("-1.2"), Value(1.2, 0.01), False),
        (Side("above", 1), Value(1.2, 0.1), True),
        (Side("above", 1), Value(1.2, 0.3), None),
        (Side("below"), Value(-1, 0.5), True),
        (Side("below"), Value(0), False),
        (Side("not above"), Value(0.2, 0.3), None),
        (Side("not above"), Value(-0.4, 0.3), True),
        (Side("not above"), Value(0.2, 0.1), False),
    ],
)
def test_the_rule(printed, computed, agrees):
    assert (
        judge(printed, computed).verdict
        == {True: "reproduced", False: "not reproduced", None: "inconclusive"}[agrees]
    )


def test_an_erratum_counts_only_where_the_numbers_disagree():
    right, wrong, absurd = (
        judge(Digits("3.02"), x, erratum=SLIP, note="A note.") for x in (3.02, 3.15, -1e6)
    )
    assert (right.verdict, wrong.verdict, absurd.verdict) == ("reproduced", "corrected", "not reproduced")
    assert "A slip." not in right.reason
    assert "A note." in right.reason
    assert wrong.reason.endswith("A slip. A note.")


@pytest.mark.parametrize("missing", [math.nan, Value(1, math.inf)])
def test_a_missing_number_neither_reproduces_nor_corrects(missing):
    finding = judge(Side("not above"), missing, erratum=SLIP)
    assert (finding.verdict, finding.computed) == ("inconclusive", None)


def test_intervals_cover_the_truth_95_times_in_100():
    """Each bound is over 3.5 standard errors from the nominal rate: false alarms are under 1 in 500."""
    rng, x, hits = np.random.default_rng(0), np.arange(6.0), []
    for _ in range(300):
        sets = 0.3 + rng.standard_normal((60, 1)) * 0.1 + rng.standard_normal((60, 5)) * 0.1
        points = pd.DataFrame({"y": 1 + 2 * x + 0.1 * rng.standard_normal(6), "y_error": 0.196})
        ratio = mean(sets[:30]) / mean(2 * sets[30:])
        found = [(mean(sets), 0.3), (peak(sets), 0.3), (ratio, 0.5), (line(x, points, "y").slope, 2)]
        hits.append([value.low <= truth <= value.high for value, truth in found])
    rates = np.mean(hits, axis=0)
    assert (rates > 0.89).all()
    assert (rates[:3] < 0.995).all()


def test_the_peak_is_the_mode_and_not_the_mean():
    skewed = np.random.default_rng(0).gamma(6, size=(200, 200))
    assert peak(skewed).value == pytest.approx(5.2, abs=0.3)  # the mode is 5 before smoothing, the mean 6
