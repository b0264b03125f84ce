import tomllib
from pathlib import Path

import numpy as np
import pytest

import capacitas as cap
from capacitas.experiments.study import load_study

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))


@pytest.fixture
def loaded(tmp_path):
    def load(text, **saving):
        (tmp_path / "study.toml").write_text(text, **saving)
        return load_study(tmp_path / "study.toml").experiments

    return load


def test_lists_span_a_grid_in_nested_tables_too(loaded):
    experiments = loaded(
        """
        [[experiment]]
        model = "committee"
        hidden = [3, 5]
        learner = ["ala", { name = "anneal", steps = [100, 200] }]
        size = 30
        patterns.kind = ["gaussian", "binary"]
        """,
        encoding="utf-8-sig",
        newline="\r\n",
    )
    learners = [cap.ALA(), cap.Anneal(steps=100), cap.Anneal(steps=200)]
    assert [(e.task.model.hidden, e.task.learner, e.task.patterns.kind) for e in experiments] == [
        (hidden, learner, kind)
        for hidden in (3, 5)
        for learner in learners
        for kind in ("gaussian", "binary")
    ]


@pytest.mark.parametrize(
    ("votes", "expected"), [("[3, 2, 2]", [(3, 2, 2)]), ("[[3, 2, 2], [1, 1, 1]]", [(3, 2, 2), (1, 1, 1)])]
)
def test_only_a_list_of_lists_sweeps_the_votes(loaded, votes, expected):
    experiments = loaded(f'[[experiment]]\nmodel = "committee"\nhidden = 3\nvotes = {votes}')
    assert [experiment.task.model.votes for experiment in experiments] == expected


def test_data_is_found_beside_the_study_and_fully_wired(loaded, tmp_path):
    np.save(tmp_path / "inputs.npy", np.eye(7))
    (experiment,) = loaded('[[experiment]]\nmodel = "committee"\nhidden = 3\ndata = "inputs.npy"')
    assert (experiment.size, experiment.task.model.wiring) == (7, "full")


GOOD = 'seed = 1\n[[experiment]]\nmodel = "perceptron"\n[[experiment]]\nmodel = "committee"\nhidden = 3\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "sise = 30", "line 7, experiment 2: .*Did you mean 'size'"),
        (GOOD + 'size = "30"', "line 7, experiment 2: size='30'.*integer"),
        (GOOD + "size = 30.0", "line 7, experiment 2: size=30.0"),
        (GOOD + "size = []", "line 7, experiment 2: size is an empty list"),
        (GOOD + "precision = nan", "line 7, experiment 2: precision=nan"),
        (GOOD + "size = [30, 31]", "line 4, experiment 2: .*Use 30 or 33"),
        (GOOD + 'learner = "alla"', "line 7, experiment 2: Unknown learner"),
        (GOOD + 'learner = "exact"', "experiment 2: .*cannot train"),
        (GOOD + '[experiment.learner]\nname = "ala"\nepsilom = 1', "line 9, experiment 2: .*'epsilon'"),
        (GOOD + "flip = 0.1", "line 7, experiment 2: Unknown key for a committee 'flip'"),
        (GOOD + 'patterns = "binary"', "line 7, experiment 2: patterns must"),
        (GOOD + "precision = [0.1, 0.2]", "appears twice"),
        (GOOD + f"size = {list(range(3, 600, 3))}\nmargin = {list(range(99))}", "limit is 10,000"),
        (GOOD + "size = " + "[" * 5000, "too deeply"),
        (GOOD + "learner" + ".a" * 2000 + " = 1", "too deeply"),
        (GOOD + "size = ", "not valid TOML"),
        ("sead = 1\n" + GOOD, "line 1: .*Did you mean 'seed'"),
        (GOOD.replace("seed = 1", "seed = 1.5"), "line 1: seed must"),
        ('[experiment]\nmodel = "perceptron"', "double brackets"),
        ("[[experiment]]\nsize = 3", "line 1, experiment 1: .*needs a 'model'"),
        ('[[experiment]]\nmodel = "wide-committee"', "theory only"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_fault_is_reported_with_its_place_before_anything_runs(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(cap.CapacitasError, match=message):
        cap.run(tmp_path / "study.toml", results=tmp_path / "study.db")
    assert not (tmp_path / "study.db").exists()


def test_a_study_and_measure_are_one_engine():
    study = {"seed": 5, "experiment": [{"model": "perceptron", "size": [8, 12], "precision": 0.2}]}
    results = cap.run(study, workers=1, progress=False)
    alone = cap.measure(cap.Perceptron(), 12, precision=0.2, seed=5, workers=1, progress=False)
    assert results.where(size=12) == (alone,)
    assert {"model", "size", "alpha", "low", "high", "trials", "margin"} <= set(results.frame())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_run_at_small_size(path):
    assert load_study(path).experiments
    study = tomllib.loads(path.read_text(encoding="utf-8"))
    for table in study["experiment"]:
        if "inputs_per_unit" not in table:
            table["size"] = 60 if table["model"] == "hopfield" else 45
        else:
            table |= {"inputs_per_unit": 4}
    results = cap.run(study, max_trials=12, workers=1, progress=False)
    assert all(result.trials and result.stopped == "max_trials" for result in results)


def test_results_are_chosen_by_a_set_and_refuse_a_misspelt_level():
    table = {"model": "perceptron", "size": [4, 5, 6], "max_trials": 2}
    results = cap.run({"seed": 7, "experiment": [table]}, workers=1, progress=False)
    assert results.where(size={4, 6}) == results[::2]
    assert "Seed 7." in str(results)
    with pytest.raises(cap.CapacitasError, match=r"'1rbs' covers none .* rs, bound"):
        results.frame(theory=["rs", "1rbs"])
