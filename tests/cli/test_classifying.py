import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

import capacitas as cap
from capacitas.cli.main import main

LABELS = np.array(["007", "+1", "=rosé"])


@pytest.fixture
def wine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = load_wine(as_frame=True)
    frame = data.data.assign(kind=LABELS[data.target])
    frame.to_csv("wine.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def command(line):
        main(line.split())
        return capsys.readouterr().out

    return command


def test_fit_and_classify_agree_with_the_estimator(wine, run, tmp_path):
    report = json.loads(run("fit wine.csv --label kind --out net.npz --seed 0 --json"))
    X, y = wine.drop(columns="kind"), wine["kind"]
    estimator = cap.CommitteeClassifier(random_state=0).fit(X, y)
    assert (report["rows"], report["inputs"], report["wiring"]) == (178, 13, "full")
    assert report["training_accuracy"] == estimator.score(X, y) > 0.98
    lines = run("classify net.npz wine.csv").splitlines()
    assert lines == ["kind", *(label.replace("=", "'=") for label in estimator.predict(X))]
    assert set(lines[1:]) == {"007", "+1", "'=rosé"}
    assert run("classify net.npz wine.csv --out labels.csv") == ""
    assert (tmp_path / "labels.csv").read_text(encoding="utf-8").splitlines() == lines


def test_column_order_and_the_way_of_saving_do_not_matter(wine, run):
    assert "full" in run("fit wine.csv --label kind --out net.npz --seed 0")
    expected = run("classify net.npz wine.csv")
    other = wine.drop(columns="kind").iloc[:, ::-1].assign(note="see; above")
    other.to_csv("other.csv", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    assert run("classify net.npz other.csv") == expected
    wine.to_csv("german.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    run("fit german.csv --label kind --encoding cp1252 --out again.npz --seed 0")
    assert np.array_equal(cap.load("again.npz").weights, cap.load("net.npz").weights)


def test_numpy_files_go_by_position(wine, run, capsys):
    X, y = load_wine(return_X_y=True)
    np.savez("wine.npz", X=X, y=y)
    np.save("both.npy", np.column_stack([X, y]))
    run("fit wine.npz --label y --out a.npz --seed 0")
    run("fit both.npy --label 14 --out b.npz --seed 0")
    first = np.loadtxt(run("classify a.npz wine.npz").splitlines()[1:])
    assert np.mean(first == y) > 0.98
    assert np.array_equal(first, np.loadtxt(run("classify b.npz both.npy --ignore 14").splitlines()[1:]))
    main(["classify", "a.npz", "wine.csv", "--ignore", "kind"])
    assert "matched by position" in capsys.readouterr().err


def test_categories_are_kept_in_the_saved_network(wine, run, capsys):
    soil = np.array(["clay", "sand", "peat"] * 20)
    frame = pd.DataFrame(
        {"x": np.cos(np.arange(60)), "soil": soil, "kind": np.where(soil == "peat", "moss", "fern")}
    )
    frame.to_csv("plants.csv")
    run("fit plants.csv --label kind --out net.npz --seed 0")
    assert cap.load("net.npz").categories == {1: ("clay", "peat", "sand")}
    new = pd.DataFrame({"soil": ["peat", "loam", "sand"], "x": 0.5})
    new.to_csv("new.csv", index=False)
    new[["x", "soil"]].to_csv("bare.csv", index=False, header=False)
    for name in ("new.csv", "bare.csv"):
        assert run(f"classify net.npz {name} --skip-missing").splitlines() == ["kind", "moss", '""', "fern"]
    with pytest.raises(SystemExit):
        run("classify net.npz new.csv")
    assert "row 3, column 'soil': 'loam' is a new category" in capsys.readouterr().err


def test_a_network_that_reads_row_numbers_is_given_them(wine, run):
    X, y = load_wine(return_X_y=True)
    np.savetxt("numbered.txt", np.column_stack([np.arange(178), X, y]), fmt="%g")
    for option, inputs in (("", 13), ("--keep 1", 14)):
        report = run(f"fit numbered.txt --label 15 --out net.npz --json {option}")
        assert json.loads(report)["inputs"] == inputs
        assert len(run("classify net.npz numbered.txt --ignore 15").split()) == 179


def test_a_saved_solution_classifies_too(wine, run):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 30)), rng.integers(2, size=30)
    cap.learn(cap.Committee(hidden=3), X, y, seed=0).save("solution.npz")
    np.save("X.npy", X)
    assert run("classify solution.npz X.npy").split() == ["prediction", *map(str, y)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit wine.csv --label kind --out ./wine.csv", "would overwrite"),
        ("fit wine.csv --label knid --out x.npz", "Did you mean 'kind'"),
        ("fit wine.csv --label proline --ignore kind --out x.npz", "label of their own"),
        ("fit wine.csv --label kind --out no/x.npz", "no folder"),
        ("classify net.npz wine.csv --out net.npz", "would overwrite"),
        ("classify net.npz short.csv", "no column 'ash'"),
        ("classify net.npz wine.csv --ignore ash", "cannot be left out"),
        ("classify net.npz wide.npy", "14 columns, and the network reads 13"),
        ("classify wine.csv net.npz", "not an .npy or .npz"),
    ],
)
def test_bad_input_gets_one_message(wine, run, capsys, line, message):
    run("fit wine.csv --label kind --out net.npz")
    wine.drop(columns="ash").to_csv("short.csv", index=False)
    np.save("wide.npy", np.ones((2, 14)))
    with pytest.raises(SystemExit) as stop:
        run(line)
    printed = capsys.readouterr()
    assert stop.value.code == 1 and message in printed.err and not printed.out
    assert pd.read_csv("wine.csv").shape == wine.shape


def test_classify_loads_neither_the_compiler_nor_scikit_learn(wine, run):
    run("fit wine.csv --label kind --out net.npz")
    script = (
        "import sys; from capacitas.cli.main import main; main('classify net.npz wine.csv'.split());"
        "sys.exit(' '.join({'numba', 'sklearn', 'scipy'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_fit_scores_rows_that_it_has_not_seen(tmp_path, capsys):
    """Pure noise. 80 held-out rows have a standard error of 0.056, and the bound is five of them."""
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.standard_normal((400, 300))).add_prefix("x").assign(y=np.arange(400) % 2).to_csv(
        tmp_path / "t.csv", index=False
    )
    main(
        [
            "fit",
            str(tmp_path / "t.csv"),
            "--label",
            "y",
            "--out",
            str(tmp_path / "n.npz"),
            "--seed",
            "0",
            "--json",
        ]
    )
    facts = json.loads(capsys.readouterr().out)
    assert facts["training_accuracy"] > 0.9
    assert (facts["held_out_rows"], facts["majority_share"]) == (80, 0.5)
    assert abs(facts["held_out_accuracy"] - 0.5) < 0.28
