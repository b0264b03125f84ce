import csv
import errno
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import capacitas as cap
from capacitas.cli.main import main
from capacitas.experiments import store as store_module
from capacitas.experiments import trials as trials_module
from capacitas.experiments.identity import REVISIONS

DATA = Path(__file__).parents[1] / "data"


def run(store, seed=1, **settings):
    table = {"model": "perceptron", "size": 10, "precision": 0.2} | settings
    return cap.run({"seed": seed, "experiment": [table]}, results=store, workers=1, progress=False)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "my study?.db"


@pytest.mark.parametrize("seed", [1, None])
def test_running_again_runs_nothing(store, monkeypatch, seed):
    first = run(store, seed)
    monkeypatch.setattr("capacitas.experiments.engine.run_batch", lambda batch: 1 / 0)
    assert run(store, seed) == first == cap.read_results(store)


def test_a_tighter_precision_and_a_new_size_extend_the_data(store):
    run(store)
    before = cap.read_trials(store)
    extended = run(store, size=[10, 14], precision=0.1)
    after = cap.read_trials(store)
    assert extended == run(None, size=[10, 14], precision=0.1)
    assert len(after) == sum(result.trials for result in extended) > len(before)
    assert set(before.seconds) < set(after.seconds)  # the same rows, not a second run of them


def test_a_looser_run_does_not_hide_a_tighter_one(store):
    tight = run(store, precision=0.1)
    assert run(store) == run(None)
    assert cap.read_results(store) == tight


def test_a_new_release_resumes_and_a_new_revision_does_not(store, monkeypatch):
    (old,) = run(store, learner={"name": "ala", "epsilon": 1e-3})
    (other,) = run(store, learner={"name": "ala", "epsilon": 1e-4})
    monkeypatch.setattr(store_module, "VERSION", "99.0")
    monkeypatch.setitem(REVISIONS, "anneal", 99)
    run(store, learner={"name": "ala", "epsilon": 1e-3})
    monkeypatch.setitem(REVISIONS, "ala", 99)
    run(store, learner={"name": "ala", "epsilon": 1e-3})
    counts = cap.read_trials(store).groupby("experiment").size()
    assert counts.tolist() == [old.trials, other.trials, old.trials]


def test_a_damaged_summary_is_named_and_a_run_mends_it(store):
    first = run(store)
    store.write_bytes(store.read_bytes().replace(b'"stopped"', b'"st\xffpped"'))
    with pytest.raises(cap.CapacitasError, match=r"experiment 1 .* is damaged"):
        cap.read_results(store)
    assert run(store) == first == cap.read_results(store)


def test_a_file_system_without_locks_is_named(store, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.raises(cap.CapacitasError, match="has locks"):
        run(store)


def test_a_second_writer_is_refused_while_readers_are_not(store):
    first = run(store)
    with store_module.writing(store):
        with pytest.raises(cap.CapacitasError, match="Another run is using"):
            run(store)
        assert cap.read_results(store) == first


def write_text(path):
    path.write_text("alpha,low,high\n" * 100)


def write_other_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE recipes (name)")


def write_newer_store(path):
    run(path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (write_text, "not a capacitas"),
        (write_other_database, "not a capacitas"),
        (write_newer_store, "Upgrade"),
    ],
)
@pytest.mark.parametrize("use", [run, cap.read_results, cap.read_trials])
def test_a_file_that_is_not_ours_is_refused_and_left_alone(store, write, message, use):
    write(store)
    before = {path: path.read_bytes() for path in store.parent.iterdir()}
    with pytest.raises(cap.CapacitasError, match=message):
        use(store)
    assert {path: path.read_bytes() for path in store.parent.iterdir()} == before


def test_a_full_disk_is_named_and_leaves_a_store_that_opens(store):
    first = run(store)
    limit = store.stat().st_size + 4096
    program = f"""
import resource
import capacitas as cap
cap.measure(cap.Perceptron(), 10, max_trials=8, workers=1)  # caches are written before the limit holds
resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
try:
    cap.measure(cap.Perceptron(), 10, precision=0.03, seed=1, workers=1, results={str(store)!r})
except cap.CapacitasError as error:
    print(error)
"""
    assert "disk may be full" in subprocess.check_output([sys.executable, "-c", program], text=True)
    assert cap.read_results(store)[0].trials >= first[0].trials
    assert run(store, precision=0.03) == run(None, precision=0.03)


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_each_format_opens_whole(store, version):
    shutil.copy(DATA / f"store-{version}.sqlite", store)
    expected = pd.DataFrame(json.loads((DATA / f"store-{version}.json").read_text()))
    pd.testing.assert_frame_equal(pd.DataFrame(cap.read_results(store).rows())[expected.columns], expected)
    assert len(cap.read_trials(store)) == expected.trials.sum()


def test_a_store_of_format_1_is_migrated_whole_and_resumes(store, monkeypatch):
    shutil.copy(DATA / "store-1.sqlite", store)
    results, trials = cap.read_results(store), cap.read_trials(store)
    assert store.read_bytes() == (DATA / "store-1.sqlite").read_bytes()
    with store_module.writing(store):
        pass
    assert cap.read_results(store) == results
    pd.testing.assert_frame_equal(cap.read_trials(store), trials)
    fresh = run(None, size=8, precision=1e-3, max_trials=40)
    monkeypatch.setattr("capacitas.experiments.engine.run_batch", lambda batch: 1 / 0)
    assert run(store, size=8, precision=1e-3, max_trials=40) == fresh
    assert fresh[0].alpha == pytest.approx(results[0].alpha)


@pytest.mark.parametrize("version", [1, 2])
def test_exported_trials_are_those_of_the_store_across_pages(store, tmp_path, monkeypatch, version):
    shutil.copy(DATA / f"store-{version}.sqlite", store)
    with closing(sqlite3.connect(store)) as database:
        query = "SELECT experiment, count, trial, outcome, seconds FROM trials WHERE typeof(outcome) = 'real'"
        expected = [list(row) for row in sorted(database.execute(query))]
    monkeypatch.setattr(trials_module, "_PAGE", trials_module._PAGE.replace("5000", "7"))
    for name in ("t.csv", "t.json"):
        main(["export", str(store), "--trials", "--out", str(tmp_path / name)])
    for frame in (
        pd.read_csv(tmp_path / "t.csv", converters={"score": float, "seconds": float}),
        pd.DataFrame(json.loads((tmp_path / "t.json").read_text())),
    ):
        assert list(frame) == list(cap.read_trials(store))
        assert frame[["experiment", "count", "trial", "score", "seconds"]].to_numpy().tolist() == expected
    assert len(expected) > 7


def test_a_slow_reader_of_trials_holds_up_no_run(store, monkeypatch):
    run(store)
    monkeypatch.setattr(store_module, "_BUSY_SECONDS", 0)
    with trials_module.trial_table(store) as (_, rows):
        next(rows)
        assert run(store, size=11)[0].trials


def test_exported_trials_hold_no_formula(store, capsys):
    class Sly(cap.Learner):
        name = "=name()"
        note: str = "@note"

        def train(self, machine, inputs, labels, rng):
            return cap.Attempt(-labels[:1, None] * inputs[:1], 1, "=reason(1, 2)")

    run(store, learner=Sly(), max_trials=1)
    main(["export", str(store), "--trials"])
    (row,) = csv.DictReader(capsys.readouterr().out.splitlines())
    assert (row["learner"], row["learner.note"], row["reason"]) == ("'=name()", "'@note", "'=reason(1, 2)")
