"""The forms that data may take, bad input, the command, and what results show."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import capacitas as cap
from capacitas.cli.main import main
from capacitas.core import limits
from capacitas.plots.style import column

X = np.random.default_rng(0).standard_normal((24, 30))
Y = np.arange(24) // 6
QUIET = ["--seed", "0", "--workers", "1", "--quiet", "--precision", "5%"]


def test_every_form_of_the_data_gives_one_result(capacity):
    names, expected = np.array(list("abcd"))[Y], capacity(X, Y, precision="5%").alpha
    for form in (
        (np.split(X, 4),),
        (X.reshape(4, 6, 30),),
        (X.reshape(24, 5, 6), Y[:, None]),
        (np.asfortranarray(X), names.tolist()),
        (X.tolist(), Y * 22.5),
        (pd.DataFrame(X), pd.Series(names, dtype="category")),
        (pd.DataFrame(X).assign(kind=names), "kind"),
    ):
        assert capacity(*form, precision="5%").alpha == expected


def test_tensors(capacity):
    torch = pytest.importorskip("torch")
    found = capacity(torch.tensor(X, requires_grad=True), torch.tensor(Y), precision="5%")
    assert found == capacity(X, Y, precision="5%")


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ((X, 0 * Y), {}, "only one class"),
        (([X, X[:0]],), {}, "Class 1 of X is empty"),
        (([X, X[:, :5]],), {}, "5 to 30 columns"),
        ((np.where(np.isin(X, X[3, 4]), np.nan, X), Y), {}, "NaN at row 3, column 4"),
        ((X, np.where(Y == 1, np.nan, Y)), {}, "no label .* row 6"),
        ((X, Y[1:]), {}, "each of the 24 rows"),
        ((X, X[:, 0]), {}, "like a measurement"),
        ((X,), {}, "Give classes"),
        ((0 * X + 0.1, Y), {}, "same point"),
        ((np.zeros((2000, 3)), np.arange(2000) % 2), {}, "same point"),
        ((pd.DataFrame({"a": Y, "kind": Y}), "knd"), {}, "Did you mean 'kind'"),
        (({"one": X, "two": X[1:]}, Y), {}, "Data set 'two'"),
        (([X, X],), {"method": "mean-field"}, "centre of class 0"),
        ((X, Y), {"method": "meanfield"}, "Did you mean 'mean-field'"),
        ((X, Y), {"worker": 1}, "Did you mean 'workers'"),
        ((X, Y), {"margin": 1}, "needs the method 'mean-field'"),
        ((X, Y), {"readout": "perceptron"}, "needs the method 'simulation'"),
        ((X, Y), {"method": "mean-field", "dichotomies": "balanced"}, "needs the method 'cone'"),
        ((X, Y), {"dichotomies": [[1, -1]]}, "each of the 4 classes"),
        ((X, Y), {"dichotomies": [[1, -1]], "class_count": 2}, "Name an ensemble"),
        ((X, Y), {"dichotomies": [[1, 1, 1, 1]]}, "the same label"),
        ((X, Y), {"learner": "ala"}, "trains a readout"),
        ((X, Y), {"method": "simulation", "readout": cap.Committee(3)}, "wiring to 'full'"),
        ((X, Y), {"method": "simulation", "readout": "hopfield"}, "machine that learns"),
        ((X, Y), {"points_per_class": 7}, "at most 6"),
        ((X, Y), {"points_per_class": 6, "subsamples": 5}, "cannot vary"),
    ],
)
def test_bad_input_is_named(capacity, data, options, words):
    with pytest.raises(cap.CapacitasError, match=words):
        capacity(*data, **options)


def test_a_job_that_cannot_fit_is_refused_first(capacity, monkeypatch):
    monkeypatch.setattr(limits, "usable_bytes", lambda: 2**27)
    with pytest.raises(cap.CapacitasError, match="GB of memory"):
        capacity(np.broadcast_to(np.int8(1), (3000, 3000)), np.arange(3000) % 2)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "size"), [(20_000, 100), (1300, 1000), (1400, 1000), (100, 40_000)])
def test_memory_is_three_times_the_data_and_the_smaller_gram_matrix(capacity, count, size):
    rng, y = np.random.default_rng(0), np.arange(count) % 4
    rows = rng.standard_normal((4, size))[y] + 0.5 * rng.standard_normal((count, size))
    capacity(X, Y, max_trials=8)  # loads the kernels
    tracemalloc.start()
    try:
        assert capacity(rows, y, max_trials=8).alpha
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * rows.nbytes + 8 * min(count, size) ** 2


def test_names_stay_text(capacity):
    found = capacity({"$\\oops$ <b>": X, "flat": X[:, :2]}, Y, precision="5%", subsamples=3)
    assert "&lt;b&gt;" in found._repr_html_()
    assert "flat: 3 of 3 subsamples have no capacity" in str(found)
    assert max(len(repr(found)), len(repr(found[0]))) < 80
    for curves in (False, True):
        ax = found.plot(curves=curves, ax=column())
        ax.figure.canvas.draw()
    assert ax.lines[0].get_ydata().tolist() == found[0].curve["separable"].tolist()


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame(X).add_prefix("cell").assign(kind=np.array(list("abcd"))[Y])
    frame.to_csv(tmp_path / "monday.csv", index=False)
    frame[:20].to_csv(tmp_path / "friday.csv", index=False)
    return str(tmp_path / "monday.csv")


def test_the_command_gives_the_result_of_the_call(capacity, table, capsys, tmp_path):
    main(["manifolds", table, "--label", "kind", "--json", "--plot", str(tmp_path / "curve.png"), *QUIET])
    document = json.loads(capsys.readouterr().out)
    assert document["alpha"] == capacity(X, Y, precision="5%").alpha
    assert [one["label"] for one in document["by_class"]] == list("abcd")
    assert (tmp_path / "curve.png").stat().st_size


def test_the_command_compares_tables(table, capsys):
    main(["manifolds", table, table.replace("monday", "friday"), "--label", "kind", *QUIET])
    text = capsys.readouterr().out
    assert all(words in text for words in ("monday", "friday", "4 classes of 2 points"))


def test_the_command_refuses_a_measurement(table, capsys):
    with pytest.raises(SystemExit):
        main(["manifolds", table, "--label", "cell0", "--ignore", "kind", *QUIET])
    assert "measurement" in capsys.readouterr().err


def test_balls_have_commands(capsys):
    main(["predict", "balls", "--dimension", "10", "--radius", "0.5"])
    assert "0.36004" in capsys.readouterr().out
