import itertools
import sqlite3
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import capacitas as cap
from capacitas.core.model import Model, Reach, Task

QUIET = {"workers": 1, "progress": False}


class Jar(Model):
    """A model that no part of the package knows: it holds about three patterns for each input."""

    name = "jar"
    cracks_at: int = 0

    @classmethod
    def task_type(cls):
        return Filling


class Filling(Task):
    name = "filling"
    label = "filling"

    def span(self, size):
        return Reach(size, 100 * size, "the jar is full")

    def trial(self, size, count, rng):
        if 0 < self.model.cracks_at <= count:
            raise ZeroDivisionError("cracked")
        return count < size * rng.normal(3, 0.1)


def test_a_new_model_needs_only_a_task():
    assert cap.measure(Jar(), 100, precision=0.01, seed=0, **QUIET).alpha == pytest.approx(3, abs=0.025)


def test_a_trial_that_raises_is_reported_and_not_counted(tmp_path):
    with pytest.raises(cap.TrialError, match=r"ZeroDivisionError\('cracked'\)") as caught:
        cap.measure(Jar(cracks_at=200), 100, seed=0, results=tmp_path / "r.db", **QUIET)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    (stored,) = cap.read_results(tmp_path / "r.db")
    assert (stored.alpha, stored.stopped) == (None, "error")
    assert set(cap.read_trials(tmp_path / "r.db").score) == {1.0}


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (cap.Committee(3), {"size": 30, "learner": "ala"}),
        (cap.Committee(3), {"size": 30, "learner": "anneal:steps=200"}),
        (cap.Hopfield(synapse=lambda x: np.clip(x, -1, 1)), {"size": 90}),
    ],
    ids=["ala", "anneal", "a lambda as synapse"],
)
def test_the_workers_do_not_change_the_result(model, options):
    settings = {"seed": 3, "max_trials": 150, "progress": False} | options
    alone = cap.measure(model, workers=1, **settings)
    assert alone.alpha is not None
    assert cap.measure(model, workers=2, **settings) == alone
    with ThreadPoolExecutor(3) as threads:
        assert cap.measure(model, executor=threads, **settings) == alone


@pytest.mark.parametrize(
    ("cancels", "message"), [(False, "takes no more work"), (True, "dropped its trials")]
)
def test_a_lost_scheduler_ends_the_run_and_is_no_fault_of_a_trial(monkeypatch, tmp_path, cancels, message):
    class Lost(Executor):
        def submit(self, function, *arguments):
            if not arguments:
                raise RuntimeError("closed")
            future = Future()
            if cancels:
                future.cancel()
            return future

    monkeypatch.setattr("capacitas.experiments.engine._SECONDS_OF_SILENCE", 0)
    with pytest.raises(cap.CapacitasError, match=message):
        cap.measure(Jar(), 50, executor=Lost(), results=tmp_path / "r.db", progress=False)
    assert cap.read_results(tmp_path / "r.db")[0].stopped == "unfinished"


def test_an_unseeded_result_records_its_seed():
    first = cap.measure(Jar(), 50, **QUIET)
    assert cap.measure(Jar(), 50, seed=first.seed, **QUIET) == first
    assert cap.measure(Jar(), 50, seed=first.seed + 1, **QUIET).alpha != first.alpha


def test_the_result_says_that_the_budget_ran_out():
    result = cap.measure(Jar(), 50, precision=1e-4, max_trials=100, seed=0, **QUIET)
    assert (result.stopped, result.trials) == ("max_trials", 100)
    assert "Raise max_trials" in str(result)


def test_data_is_measured_by_its_rank_beside_random_patterns():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((400, 10)) @ rng.standard_normal((10, 25))
    result = cap.measure(cap.Perceptron(), data=data, precision=0.02, seed=0, **QUIET)
    # Cover's capacity is twice the rank. Each tolerance is five standard errors.
    assert (result.rank, result.size) == (10, 25)
    assert result.alpha == pytest.approx(20 / 25, abs=0.05)
    assert result.alpha_per_weight == pytest.approx(2, abs=0.125)
    assert result.random.alpha == pytest.approx(2, abs=0.05)


def test_too_few_rows_give_no_number():
    data = np.random.default_rng(0).standard_normal((25, 20))
    result = cap.measure(cap.Perceptron(), data=data, precision=0.1, seed=0, **QUIET)
    assert (result.alpha, result.low, result.high, result.stopped) == (None, None, None, "above reach")
    assert "too few rows" in str(result)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (cap.Committee(3), {"size": 100}, "99 or 102"),
        (cap.Committee(3), {"size": 3_000_000}, "GB of memory"),
        (cap.Committee(3), {"learner": "magic"}, "Known: anneal, ala"),
        (cap.Committee(3), {"learner": "exact"}, "Learners that can: anneal"),
        (cap.Committee(3), {"flip": 0.1}, "Unknown option.*learner"),
        (cap.Hopfield(), {"learner": "ala"}, "Unknown option.*flip"),
        (cap.Hopfield(), {"patterns": cap.Patterns("gaussian")}, "±1 patterns"),
        (cap.Perceptron(), {"precision": 0}, "precision=0"),
        (cap.Perceptron(), {"max_trials": 0}, "max_trials=0"),
        (cap.Perceptron(), {"workers": 0}, "workers=0"),
        (cap.Perceptron(), {"seed": -1}, "seed must"),
        (cap.Perceptron(), {"data": np.ones((5, 3)), "size": 4}, "3 columns"),
        (cap.Perceptron(), {"data": np.ones((5, 3)), "patterns": cap.Patterns(bias=0.5)}, "data gives"),
        (cap.WideCommittee(), {}, "theory only"),
    ],
)
def test_bad_requests_are_refused(model, options, message):
    with pytest.raises(cap.CapacitasError, match=message):
        cap.measure(model, **options)


def test_compare_sets_each_level_beside_both_learners():
    comparison = cap.compare(cap.Committee(3), 30, precision=0.2, seed=0, **QUIET)
    assert [prediction.level for prediction in comparison.predictions] == ["bound", "rs", "1rsb", "full-rsb"]
    assert [m.parameters["learner"] for m in comparison.measurements] == ["anneal", "ala"]
    assert "replica symmetric (unstable)" in str(comparison)
    lines = [line.get_xdata()[0] for line in comparison.plot().lines if list(line.get_ydata()) == [0, 1]]
    assert lines == [prediction.alpha for prediction in comparison.predictions]


def draw(rng, scale):
    return {"value": scale * rng.standard_normal(2)}


def test_samples_are_seeded_and_extend(tmp_path):
    store = tmp_path / "r.db"
    few = cap.sample(draw, 5, {"scale": 2}, seed=1, results=store, **QUIET)["value"]
    many = cap.sample(draw, 9, {"scale": 2}, seed=1, results=store, **QUIET)["value"]
    assert many.shape == (9, 2) and len(np.unique(many)) == 18
    np.testing.assert_array_equal(many[:5], few)
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("SELECT count(*) FROM trials").fetchone() == (9,)


def test_a_changed_function_does_not_reuse_samples(tmp_path):
    values = [
        cap.sample(function, 1, seed=1, results=tmp_path / "r.db", **QUIET)["x"]
        for function in (lambda rng: {"x": 1}, lambda rng: {"x": 2})
    ]
    assert list(itertools.chain(*values)) == [1, 2]
