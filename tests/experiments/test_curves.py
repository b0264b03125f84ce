"""Scans, other success rates and other ensembles, against Cover's exact curve and the teacher's theory."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special

import capacitas as cap
from capacitas.core.model import Reach
from capacitas.experiments.fit import Tally
from capacitas.experiments.search import Search
from capacitas.numerics.gaussian import density, tail_square

QUIET = {"workers": 1, "progress": False}
PERCEPTRON = cap.Perceptron()


def cover(count, size):
    """Cover's curve, continued between whole numbers."""
    return special.betainc(count - size, size, 0.5) if count > size else 1.0


def crossing(rate, size):
    return optimize.brentq(lambda count: cover(count, size) - rate, size + 0.01, 9 * size)


def test_a_scan_follows_covers_curve():
    frame = cap.scan(PERCEPTRON, 12, alphas=[1, 1.5, 2, 2.5, 5], trials=150, seed=0, **QUIET).frame()
    assert list(frame) == ["alpha", "count", "trials", "success", "low", "high", "errors", "steps"]
    exact = np.array([cover(count, 12) for count in frame["count"]])
    # Four standard errors at each of five loads: false alarms are under 1e-3.
    assert (np.abs(frame.success - exact) <= 4 * np.sqrt(exact * (1 - exact) / 150) + 1e-9).all()
    assert frame.errors.is_monotonic_increasing
    assert frame.errors[0] == 0


@pytest.mark.parametrize("trials", [10, 200])
def test_the_interval_of_a_rate_holds_at_every_rate(trials):
    """By enumeration of the outcomes."""
    wins = np.arange(trials + 1)
    low, high = np.array([Tally(trials, n, n).interval() for n in wins]).T
    for rate in [*np.geomspace(1e-4, 0.5, 40), 0.999]:
        chances = special.comb(trials, wins) * rate**wins * (1 - rate) ** (trials - wins)
        assert chances[(low <= rate) & (rate <= high)].sum() >= 0.95


def test_a_scan_and_a_search_share_their_trials(tmp_path):
    settings = {"seed": 2, "results": tmp_path / "r.db"} | QUIET
    measured = cap.measure(PERCEPTRON, 10, max_trials=100, **settings)
    most = max(measured.points, key=lambda point: point.trials)
    before = cap.read_trials(tmp_path / "r.db")
    found = cap.scan(PERCEPTRON, 10, counts=[most.count], trials=most.trials, **settings)
    assert cap.read_trials(tmp_path / "r.db").seconds.equals(before.seconds)
    assert found[0].points[0].success == most.success
    assert found == cap.scan(PERCEPTRON, 10, counts=[most.count], trials=most.trials, seed=2, **QUIET)
    cap.scan(PERCEPTRON, 10, counts=[5], trials=3, **settings)
    safer = cap.measure(PERCEPTRON, 10, success=0.8, max_trials=60, **settings)
    first, scans, second = cap.read_results(tmp_path / "r.db")
    assert (first, second) == (measured, safer)
    assert [point.count for point in scans.points] == [5, most.count]


@pytest.mark.parametrize("damage", ["flip", "hide"])
def test_more_damage_shrinks_the_basins(damage):
    options = {"flip": [0.1, 0.45]} if damage == "flip" else {"flip": 0, "hide": [0.3, 0.95]}
    frame = cap.scan(cap.Hopfield(), 200, counts=[20], trials=10, seed=0, **options, **QUIET).frame()
    assert frame[damage].tolist() == options[damage]
    assert frame.success[0] > 0.9 > 0.3 > frame.success[1]
    assert frame.overlap[0] > 0.95 > frame.overlap[1]
    assert frame.errors[0] == pytest.approx(100 * (1 - frame.overlap[0]))


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9, 0.99])
def test_the_interval_covers_the_load_of_any_success_rate(rate):
    """Coins with Cover's chances. At a true coverage of 95%, under 180 of 200 has a chance of 1e-3."""
    size, hits, widths = 50, 0, 0
    truth = crossing(rate, size)
    width = 0.5 * math.log(1.001) / (cover(truth / 1.001, size) - cover(truth * 1.001, size))
    for seed in range(200):
        rng = np.random.default_rng(seed)
        search = Search(
            Reach(100, 10_000, "", True), 20_000, lambda c: c.high - c.low <= 0.04 * c.count, rate
        )
        while wanted := search.next_round():
            for count, indices in wanted.items():
                search.record(count, rng.random(len(indices)) < cover(count, size))
        hits += search.crossing.low <= truth <= search.crossing.high
        widths += search.crossing.widths[0] <= width <= search.crossing.widths[2]
    assert hits >= 180
    assert rate != 0.5 or widths >= 180


def test_a_high_success_rate_is_measured_there():
    result = cap.measure(PERCEPTRON, 15, success=0.99, precision="4%", seed=0, **QUIET)
    assert result.count == pytest.approx(crossing(0.99, 15), rel=0.08)  # four standard errors
    assert result.half_width <= 0.04 * result.alpha
    assert result.curve.query("success > 0.95").trials.sum() > 0.8 * result.trials
    assert "99% success" in str(result)


@pytest.mark.parametrize(("noise", "value"), [(0.5, 2), (0.2, 2.391327), (0.1, 2.992286)])
def test_the_teachers_reference_values(noise, value):
    """The values come from a separate quadrature, checked by simulation."""
    found = cap.predict(PERCEPTRON, patterns=cap.Patterns(teacher_noise=noise))
    assert (found.alpha, found.kind) == (pytest.approx(value, abs=1e-5), "exact")


@pytest.mark.parametrize("noise", [0.37, 1e-3, 1e-8])
def test_the_teachers_closed_form_against_its_integral(noise):
    def inverse(log_s):
        s = math.exp(log_s)

        def term(v):
            return (
                2
                * density(v)
                * ((1 - noise) * tail_square(s * v) + noise * ((1 + (s * v) ** 2) - tail_square(s * v)))
            )

        return math.log(integrate.quad(term, 0, 10, points=[min(1, 5 / s)], epsabs=0)[0])

    least = optimize.minimize_scalar(inverse, bounds=(-4, 8)).fun
    found = cap.predict(PERCEPTRON, patterns=cap.Patterns(teacher_noise=noise))
    assert found.alpha == pytest.approx(math.exp(-least), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.1, 0.2])
def test_teacher_labels_are_measured_at_their_theory(noise):
    """3% is over five standard errors."""
    patterns = cap.Patterns(teacher_noise=noise)
    measured = cap.measure(PERCEPTRON, 200, patterns=patterns, seed=0, **QUIET)
    assert measured.alpha == pytest.approx(cap.predict(PERCEPTRON, patterns=patterns).alpha, rel=0.03)


def covariance(rank, size=12):
    factor = np.random.default_rng(0).standard_normal((size, rank)) * np.logspace(-3, 3, size)[:, None]
    return factor @ factor.T


@pytest.mark.parametrize(
    ("patterns", "rank"),
    [
        (cap.Patterns(rank=5), 5),
        (cap.Patterns(covariance=covariance(5)), 5),
        (cap.Patterns(covariance=np.char.mod("%.6g", covariance(5)).astype(float).tolist()), 5),
        (cap.Patterns(covariance=covariance(30)), 12),
    ],
    ids=["rank", "singular", "rounded", "full"],
)
def test_only_the_rank_of_the_inputs_counts(patterns, rank):
    both = cap.compare(PERCEPTRON, 12, patterns=patterns, learner=["exact"], precision="5%", seed=0, **QUIET)
    assert both.predictions[-1].alpha == pytest.approx(2 * rank / 12)
    assert both.measurements[0].count == pytest.approx(2 * rank, rel=0.1)  # four standard errors


def test_inputs_have_the_covariance():
    wanted = np.array([[4.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 0.0]])
    inputs = cap.Patterns(covariance=wanted).inputs(np.random.default_rng(0), 100_000, 3)
    np.testing.assert_allclose(np.cov(inputs.T), wanted, atol=0.09)  # five standard errors of the largest


def test_a_callers_generator_serves_both_families():
    def examples(rng, count, size):
        return np.tile(rng.standard_normal((count, size // 2)), 2), rng.random(count) < 0.5

    def memories(rng, count, size):
        return rng.random((count, size)) < 0.5

    half = cap.measure(PERCEPTRON, 20, patterns=examples, precision="5%", seed=0, workers=2, progress=False)
    assert half.alpha == pytest.approx(1, rel=0.1)  # four standard errors
    assert cap.scan(
        "hopfield", 100, counts=[3, 60], patterns=memories, trials=3, **QUIET
    ).frame().success.tolist() == [1, 0]
    assert cap.levels(PERCEPTRON, patterns=examples) == cap.levels(cap.Hopfield(), patterns=memories) == []


@pytest.mark.parametrize(
    "patterns", [cap.Patterns(teacher_noise=0.1), cap.Patterns(rank=3), cap.Patterns(coding_level=0.1)]
)
@pytest.mark.parametrize("model", [cap.Committee(3), cap.Perceptron(0.5), cap.WideCommittee()], ids=str)
def test_other_theories_refuse_the_new_ensembles(model, patterns):
    assert set(cap.levels(model, patterns=patterns, size=9)) <= {"bound"} - {
        patterns.teacher_noise and "bound"
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cap.measure(PERCEPTRON, success=0.9999), "20,000 trials cannot resolve"),
        (lambda: cap.measure(PERCEPTRON, success=1), "less than 1"),
        (lambda: cap.measure(PERCEPTRON, precision="two"), "as 2%"),
        (lambda: cap.measure(PERCEPTRON, 10, inputs_per_unit=10), "not both"),
        (lambda: cap.measure(cap.Hopfield(), inputs_per_unit=10), "no hidden units"),
        (lambda: cap.Patterns(covariance=[[1, 2], [2, 1]]), "eigenvalue -1"),
        (lambda: cap.Patterns(covariance=[[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: cap.Patterns(covariance=np.ones((2, 3))), "square"),
        (lambda: cap.Patterns("binary", rank=2), "needs kind='gaussian'"),
        (lambda: cap.Patterns(teacher_noise=0.1, label_bias=0.1), "Give one"),
        (lambda: cap.measure(PERCEPTRON, 5, patterns=cap.Patterns(rank=6)), "above the size"),
        (
            lambda: cap.measure(PERCEPTRON, 5, patterns=cap.Patterns(covariance=np.eye(3))),
            "3 rows of covariance",
        ),
        (lambda: cap.predict(PERCEPTRON, patterns=cap.Patterns(teacher_noise=0)), "any number of patterns"),
        (lambda: cap.predict(PERCEPTRON, patterns=cap.Patterns(rank=3)), "needs a size"),
        (
            lambda: cap.scan(PERCEPTRON, 5, patterns=lambda r, p, n: (np.ones((n, p)), np.ones(p)), **QUIET),
            "must have shape",
        ),
        (lambda: cap.scan(PERCEPTRON, 5, patterns=lambda r, p, n: np.ones((p, n)), **QUIET), "a pair"),
        (lambda: cap.scan(PERCEPTRON, 5, alphas=[0.01]), "no pattern at all"),
        (lambda: cap.scan(PERCEPTRON, 5, alphas=[]), "one load or more"),
        (lambda: cap.scan(PERCEPTRON, 5, alphas=[1e12]), "GB of memory"),
        (lambda: cap.scan(PERCEPTRON, data=np.eye(4), counts=[5]), "4 usable rows"),
        (lambda: cap.scan(PERCEPTRON, 5, trials=10**9), "trials in all"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cap.CapacitasError, match=message):
        call()


def test_a_study_asks_every_question(tmp_path):
    np.savetxt(tmp_path / "c.csv", covariance(4, 6), delimiter=",")
    (tmp_path / "study.toml").write_text("""
        seed = 0
        [[experiment]]
        model = "committee"
        hidden = [3, 5]
        inputs_per_unit = 4
        counts = [4, 200]
        trials = 2
        [[experiment]]
        model = "perceptron"
        patterns = [{ covariance = "c.csv", teacher_noise = 0.3 }, { covariance = [[2, 1], [1, 2]] }]
        success = [0.5, 0.8]
        precision = "30%"
    """)
    results = cap.run(tmp_path / "study.toml", results=tmp_path / "r.db", **QUIET)
    assert [(m.size, m.success) for m in results] == [
        (12, 0.5),
        (20, 0.5),
        (6, 0.5),
        (6, 0.8),
        (2, 0.5),
        (2, 0.8),
    ]
    assert cap.read_results(tmp_path / "r.db") == results
    assert results.where(hidden=5).curves().success.tolist() == [1, 0]
    assert results.frame(theory="separability")["theory.separability"].tolist()[-1] == 2


@pytest.mark.parametrize("counts", [{10, 20}, np.linspace(10, 20, 2), pd.Series([20, 10]), range(10, 21, 10)])
def test_a_scan_takes_its_loads_from_any_collection(counts):
    (found,) = cap.scan(cap.Perceptron(), 10, counts=counts, trials=2, seed=0, workers=1, progress=False)
    assert [point.count for point in found.points] == [10, 20]
    assert "2 loads" in str(found)
    assert len(cap.plot_success(found, cap.predict(cap.Perceptron())).get_legend().texts) == 2
