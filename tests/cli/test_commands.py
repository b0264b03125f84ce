import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import capacitas as cap
from capacitas.cli.main import main

STUDY = """
seed = 1
[[experiment]]
model = "perceptron"
margin = [0, 0.5]
size = [10, 20, 40]
precision = 0.05
[[experiment]]
model = "hopfield"
size = 60
max_trials = 40
"""


@pytest.fixture
def say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        main(line.split())
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("perceptron --margin -0.5", cap.Perceptron(-0.5)),
        ("committee --hidden 3 --votes 3,2,2", cap.Committee(3, votes=(3, 2, 2))),
        ("boolean --hidden 2 --function -1,-1,-1,1", cap.BooleanMachine(2, min)),
        ("wide-committee --activation erf", cap.WideCommittee("erf")),
        ("hopfield --synapse nmda:curvature=0.5", cap.Hopfield(synapse=cap.NMDA(curvature=0.5))),
    ],
)
def test_options_build_the_same_model_as_python(say, options, model):
    document = json.loads(say(f"predict {options} --level rs --json"))
    assert document["model"] == model.describe()
    assert [found["alpha"] for found in document["predictions"]] == [cap.predict(model, "rs").alpha]


def test_predict_lists_every_level_or_gives_order_parameters(say):
    assert all(figure in say("predict committee --hidden 3") for figure in ("3.14584", "4.02519", "5.42089"))
    assert "q=0.388541" in say("predict committee --hidden 3 --alpha 1")
    assert "ln p/N" in say("predict dense-memory --order exponential --size 30")


def test_measure_matches_python(say):
    document = json.loads(say("measure perceptron --size 12 --precision 0.2 --seed 4 --workers 1 --json"))
    result = cap.measure(cap.Perceptron(), 12, precision=0.2, seed=4, workers=1)
    assert (document["alpha"], document["low"], document["trials"]) == (
        result.alpha,
        result.low,
        result.trials,
    )


def test_data_makes_the_wiring_full_and_says_so(say, tmp_path):
    rows = np.random.default_rng(0).standard_normal((200, 5))
    np.savetxt(tmp_path / "x.csv", rows, delimiter=",", header="a,b,c,d,label", comments="")
    text = say(
        "measure committee --hidden 3 --data x.csv --ignore label --learner ala --max-trials 40 --workers 1"
    )
    assert "wiring=full" in text and "rank 4" in text and text.count("measured") == 2


def test_compare_never_replaces_an_earlier_plot(say, tmp_path):
    (tmp_path / "compare-perceptron.png").write_text("mine")
    text = say("compare perceptron --size 10 --precision 0.2 --workers 1")
    assert "Plot: compare-perceptron-2.png" in text
    assert (tmp_path / "compare-perceptron.png").read_text() == "mine"
    assert Image.open(tmp_path / "compare-perceptron-2.png").width > 600


def test_a_study_is_listed_run_exported_plotted_and_extrapolated(say, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    assert len(json.loads(say("run study.toml --dry-run --json"))) == 7
    assert not (tmp_path / "study.db").exists()
    ran = json.loads(say("run study.toml --workers 1 --json"))

    exported = list(csv.DictReader(say("export study.db").splitlines()))
    assert [
        (row["model"], int(row["size"]), float(row["alpha"]), int(row["trials"])) for row in exported
    ] == [(row["model"], row["size"], row["alpha"], row["trials"]) for row in ran]
    say("export study.db --trials --out trials.json")
    trials = json.loads((tmp_path / "trials.json").read_text())
    assert len(trials) == sum(row["trials"] for row in ran)
    assert {"model", "seed", "version", "count", "score", "seconds"} <= set(trials[0])

    for options in ("", "--x margin", "--kind success --where size=20"):
        say(f"plot study.db --out study.png {options}")
        assert Image.open(tmp_path / "study.png").width > 600
        (tmp_path / "study.png").unlink()
    fits = json.loads(say("extrapolate study.db --json"))
    assert ["refused" in fit for fit in fits] == [False, False, True]


def test_a_plotted_theory_line_holds_one_level():
    table = {"model": "perceptron", "margin": [-0.2, 0.5], "size": 10, "learner": "anneal:steps=100"}
    results = cap.run({"seed": 1, "experiment": [table]}, max_trials=80, workers=1, progress=False)
    (line,) = [line for line in results.plot().lines if len(line.get_xdata()) > 20]
    shared = next(
        level for level in cap.levels(cap.Perceptron(-0.2)) if level in cap.levels(cap.Perceptron(0.5))
    )
    assert list(line.get_ydata()) == [cap.predict(cap.Perceptron(m), shared).alpha for m in line.get_xdata()]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict committee --hidden 4", "can tie"),
        ("predict committee", "--hidden"),
        ("predict comittee --hidden 3", "committee"),
        ("predict committee --hidden 3 --level 11rsb", "Known:"),
        ("predict committee --hidden 3 --votes a,b", "numbers separated"),
        ("measure wide-committee", "theory only"),
        ("measure committee --hidden 3 --size 100", "99 or 102"),
        ("measure perceptron --data missing.csv", "missing.csv"),
        ("compare perceptron --plot nowhere/plot.png", "no folder"),
        ("compare perceptron --plot plot.txt", ".png"),
        ("measure perceptron --scheduler pigeon://127.0.0.1", "unknown address scheme"),
        ("run missing.toml", "missing.toml"),
        ("export missing.db", "no result store"),
    ],
)
def test_bad_input_ends_with_one_message(say, capsys, line, message):
    with pytest.raises(SystemExit) as ended:
        say(line)
    printed = capsys.readouterr()
    assert ended.value.code and not printed.out
    assert message in printed.err and "Traceback" not in printed.err


@pytest.mark.parametrize("line", ["--help", "compare hopfield --help", "fit --help", "run --help"])
def test_help_loads_no_heavy_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "capacitas", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {entry.rpartition("|")[2].strip() for entry in done.stderr.splitlines()}
    assert "Usage" in done.stdout and "cyclopts" in loaded
    assert not loaded & {"numba", "scipy", "pandas", "matplotlib", "sklearn", "pyarrow"}


def test_reading_options_apply_to_a_covariance(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.txt").write_text("2:1\n1:2\n")
    (tmp_path / "s.toml").write_text(
        '[[experiment]]\nmodel = "perceptron"\ncounts = [2]\ntrials = 2\nseparator = ":"\n'
        'patterns = { covariance = "c.txt" }\n'
    )
    for verb in ("predict perceptron", "scan perceptron --counts 2 --trials 2 --workers 1"):
        main(f"{verb} --covariance c.txt --separator :".split())
        assert "2×2 of rank 2" in capsys.readouterr().out
    main(["run", "s.toml", "--workers", "1"])
    assert "perceptron" in capsys.readouterr().out
