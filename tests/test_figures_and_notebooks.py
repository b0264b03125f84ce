"""What figures show, that they fit a journal's column, and that results behave in a notebook."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import capacitas as cap
from capacitas.cli.main import main

QUIET = {"workers": 1, "progress": False}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def invented(table, law):
    """The experiments of a study table, with capacities from a law in place of many trials."""
    results = cap.run({"seed": 0, "experiment": [table]}, max_trials=1, **QUIET)
    found = []
    for m in results:
        alpha, weights = law(m.parameters), m.problem()[0].weights_per_input()
        found.append(
            replace(m, alpha=alpha, low=alpha - 0.02, high=alpha + 0.02, alpha_per_weight=alpha / weights)
        )
    return cap.Results(found)


@pytest.fixture(scope="module")
def committees():
    table = {
        "model": "committee",
        "hidden": [3, 5],
        "wiring": ["tree", "full"],
        "inputs_per_unit": [4, 8, 16],
    }
    return invented(
        table, lambda p: (3 - 1 / p["inputs_per_unit"]) * (p["hidden"] if p["wiring"] == "full" else 1)
    )


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_one_call_draws_points_limits_and_theory_within_a_column(committees):
    ax = committees.plot("hidden", level=["rs", "bound"])
    ax.figure.draw_without_rendering()
    assert labels(ax) == ["tree", "full wiring", "N → ∞", "RS", "bound"]
    assert "n = 16" in ax.get_legend().get_title().get_text()
    assert ax.get_ylabel() == "patterns per weight"
    box = ax.get_legend().get_window_extent()
    assert ax.figure.get_figwidth() * 2.54 == pytest.approx(8.5)
    assert box.height < 0.2 * ax.figure.bbox.height
    assert box.x1 <= ax.figure.bbox.x1
    heights = [list(line.get_ydata()) for line in ax.lines]
    assert [cap.predict(cap.Committee(k), "rs").alpha for k in (3, 5)] in heights


def test_a_frame_adds_theory_limits_and_intervals_per_weight(committees):
    row = committees.frame(theory="rs", limits=True).query("wiring == 'full' and hidden == 3").iloc[0]
    assert row["theory.rs"] == pytest.approx(25.0775, abs=1e-3)
    assert row["theory.rs_per_weight"] == row["theory.rs"] / 3
    assert row.limit_low < 9 < row.limit_high
    assert row.low_per_weight == pytest.approx(row.low / 3)
    assert row.limit_per_weight == pytest.approx(row.limit / 3)


def test_a_sweep_through_zero_margin_is_one_series_with_one_smooth_line():
    ax = invented({"model": "perceptron", "margin": [-1, -0.5, 0, 1], "size": 5}, lambda p: 2).plot("margin")
    assert labels(ax) == ["measured", "RS"]
    (line,) = (line for line in ax.lines if len(line.get_xdata()) > 20)
    assert line.get_ydata()[-3] == cap.predict(cap.Perceptron(line.get_xdata()[-3]), "rs").alpha


def test_no_two_series_share_a_colour():
    results = invented(
        {"model": "perceptron", "margin": list(np.linspace(0, 1, 12)), "size": [5, 6]}, lambda p: 1
    )
    assert len({to_hex(bars.lines[0].get_color()) for bars in results.plot(level="none").containers}) == 12


def test_a_level_that_covers_nothing_is_refused(committees):
    with pytest.raises(cap.CapacitasError, match=r"'rsb' covers none.*rs"):
        committees.plot(level="rsb")


def test_theory_above_the_bound_does_not_squeeze_the_data():
    model = cap.Committee(15)
    found = cap.scan(model, 30, alphas=[2, 3, 4], trials=1, learner="anneal:steps=5", **QUIET)
    ax = cap.plot_success(found, [cap.predict(model, "rs"), cap.predict(model, "bound")])
    assert labels(ax)[1] == "RS: 12.33, off scale"
    assert ax.get_xlim()[1] < 9


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_legends_keep_to_their_own_panel(committees, layout):
    figure, grid = pyplot.subplots(2, 2, figsize=(6.7, 5), layout=layout)
    for ax in grid.flat:
        committees.plot("inputs_per_unit", level="none", ax=ax)
    figure.draw_without_rendering()
    for one, other in itertools.permutations(grid.flat, 2):
        box = one.get_legend().get_window_extent()
        assert not box.overlaps(other.get_legend().get_window_extent())
        assert not box.overlaps(other.bbox)


def test_basins_and_overlaps_are_drawn_from_their_numbers():
    found = cap.scan(
        cap.Hopfield(), 60, counts=[2, 30], flip=[0.1, 0.2, 0.3, 0.45], trials=2, seed=0, **QUIET
    )
    assert found.plot().collections[0].get_array().ravel().tolist() == found.frame().success.tolist()
    with pytest.raises(cap.CapacitasError, match="differ only in flip"):
        cap.plot_basins(found[:1])
    result = cap.store(cap.Hopfield(), [[1, 1, 1, -1, -1], [1, -1, 1, -1, 1]]).recall(
        [1, 1, 1, -1, -1], record=True
    )
    np.testing.assert_array_equal(
        cap.plot_overlap_history(result, 1).lines[0].get_ydata(), result.overlaps[:, 1]
    )


def test_the_commands_scan_plot_and_export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    quick = ["--seed", "0", "--workers", "1", "--quiet", "--results", "r.db"]
    main(
        [
            *[
                "scan",
                "hopfield",
                "--size",
                "60",
                "--counts",
                "2:30:3",
                "--flip",
                "0.1",
                "0.3",
                "--trials",
                "2",
                "--json",
                "--out",
                "s.csv",
            ],
            *quick,
        ]
    )
    assert len(json.loads(capsys.readouterr().out)["points"]) == len(pd.read_csv("s.csv")) == 6
    main(["plot", "r.db", "--kind", "basins", "--out", "b.svg"])
    main(
        [
            *[
                "compare",
                "perceptron",
                "--margin",
                "0",
                "--margin",
                "0.5",
                "--inputs-per-unit",
                "8",
                "--precision",
                "20%",
                "--success",
                "0.7",
            ],
            *quick,
        ]
    )
    assert capsys.readouterr().out.count("70% success") == 2
    main(
        [
            "plot",
            "r.db",
            "--where",
            "model=perceptron",
            "--level",
            "rs",
            "bound",
            "--out",
            "c.pdf",
            "--csv",
            "c.csv",
        ]
    )
    assert pd.read_csv("c.csv")["theory.rs"].tolist() == pytest.approx([2, 0.9612050528])
    assert (tmp_path / "c.pdf").read_bytes().startswith(b"%PDF")
    main(["export", "r.db", "--curves", "--where", "model=hopfield", "--out", "e.csv"])
    assert pd.read_csv("e.csv").equals(pd.read_csv("s.csv"))


def test_results_have_a_short_repr_and_a_table_in_which_text_stays_text(committees):
    marked = replace(committees[0], label="<b>$x$")
    memory = cap.store(cap.Hopfield(), [[1, -1, 1]])
    for result in (
        cap.Results(committees * 2),
        marked,
        cap.Comparison((cap.predict(cap.Perceptron()),), (marked,)),
        cap.extrapolate(committees[:3]),
        cap.scan("perceptron", 3, trials=1, **QUIET),
        cap.predict(cap.Committee(3), "rs"),
        cap.order_parameters(cap.Perceptron(), 1),
        cap.learn(cap.Perceptron(), np.eye(2), [1, 1]),
        memory,
        memory.recall([1, 1, 1]),
    ):
        assert len(repr(result)) < 300
        assert "<table>" in result._repr_html_()
        assert "<b>" not in result._repr_html_()


@pytest.mark.slow
def test_a_real_notebook_shows_progress_tables_and_figures(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = [
        "%matplotlib inline\nimport capacitas as cap\n"
        "def patterns(rng, p, n):\n    return rng.normal(size=(p, n)), rng.random(p) < 0.5",
        "found = cap.scan(cap.Perceptron(), 20, patterns=patterns, trials=30, seed=0, workers=2)\nfound",
        "found.plot();",
    ]
    notebook, shown = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]), []

    class Watching(nbclient.NotebookClient):
        def process_message(self, message, *arguments):
            shown.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *arguments)

    Watching(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("<progress" in html for html in shown)
    assert "<th" in notebook.cells[1].outputs[-1].data["text/html"]
    assert not any(output.output_type == "stream" for output in notebook.cells[1].outputs)
    assert "image/png" in notebook.cells[2].outputs[-1].data


def test_theory_alone_is_drawn_in_full_and_names_only_levels_that_are_slow():
    low, high = cap.compare(cap.WideCommittee()).plot().get_xlim()
    assert low < 2.65 < 2.94 < high
    assert "slow" not in cap.predict(cap.Purkinje(), patterns=cap.Patterns(coding_level=0.2), size=80).note
    assert "'full-rsb' is slow" in cap.predict(cap.Committee(5)).note


def test_loads_may_be_parted_by_spaces_or_commas(capsys):
    tables = []
    for loads in (["1", "2"], ["1,2"], ["1,", "2"], ["1:2:2"]):
        options = ["--size", "5", "--trials", "3", "--seed", "0", "--workers", "1"]
        main(["scan", "perceptron", "--alphas", *loads, *options])
        tables.append(capsys.readouterr().out)
    assert len(set(tables)) == 1
