"""Each option that a message of the reader advises is one that the command takes, and that helps."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import capacitas as cap
from capacitas.cli.main import main
from capacitas.experiments.study import load_study
from capacitas.files.options import Reading

ADVICE = re.compile(r"""(?<= )--[a-z-]+(?: (?:'[^']*'|\d+\b|point|comma|cp1252))?""")
ROWS = np.random.default_rng(0).choice([-1, 1], size=(3, 12))
FRAME = pd.DataFrame({"a": np.cos(range(12)).round(2), "b": np.arange(12) % 5, "y": ["u", "v"] * 6})
TEXT = FRAME.to_csv(index=False)
BARE = FRAME.to_csv(index=False, header=False)
FIT, CLASSIFY, STORE = "fit {} --label y --out o.npz", "classify net.npz {}", "store {} --out o.npz"
RECALL = "recall memory.npz {}"


def table(**columns):
    return FRAME.assign(**columns).to_csv(index=False)


def sheets(path):
    with pd.ExcelWriter(path) as book:
        for name in ("the first", "second"):
            FRAME.to_excel(book, sheet_name=name, index=False)


CASES = {
    "missing.csv": (FIT, table(c=["?", *range(11)])),
    "no-label.csv": (FIT, table(y=["", *FRAME["y"][1:]])),
    "empty-column.csv": (FIT, table(c="")),
    "mixed.csv": (FIT, table(doors=["2", "4", "5more"] * 4)),
    "dates.csv": (FIT, table(**{"day of birth": [f"2024-01-{day}" for day in range(10, 22)]})),
    "words.csv": (FIT, table(c=list("abcdefghijkk"))),
    "names.csv": (FIT, table(c=list("abcdefghijkl"))),
    "index.csv": (FIT, FRAME.to_csv()),
    "row-names.csv": (FIT, FRAME.set_axis(list("abcdefghijkl")).to_csv()),
    "case.csv": (FIT, table(y=["u", "U"] * 6)),
    "twice.csv": (FIT, TEXT.replace("a,b", "a,a")),
    "thousands.csv": (FIT, "a;y\n950;u\n1.200;v\n"),
    "colons.csv": (FIT, TEXT.replace(",", ":")),
    "latin.csv": (FIT, lambda path: path.write_text(table(größe=1), encoding="cp1252")),
    "sheets.xlsx": (FIT, sheets),
    "lists.parquet": (FIT, FRAME.assign(c=[[1, 2]] * 12).to_parquet),
    "arrays.npz": (FIT, lambda path: np.savez(path, A=ROWS.T, B=ROWS.T, y=ROWS[0])),
    "sideways.npz": (FIT, lambda path: np.savez(path, X=ROWS, y=ROWS[0])),
    "counted.csv": (FIT.replace(" y ", " 3 "), "1,2,3\n" + BARE),
    "wavelengths.csv": (FIT.replace(" y ", " 3 "), "400,410,y\n" + BARE),
    "unclear.csv": (STORE, "0,1,2,3\n1,0,0,1\n"),
    "extra.csv": (CLASSIFY, BARE),
    "gap.csv": (CLASSIFY, table(b=["NA", *range(11)])),
    "columns.npy": (STORE, lambda path: np.save(path, ROWS.T)),
    "square.txt": (STORE, lambda path: np.savetxt(path, ROWS[:, :3])),
    "runs.txt": (STORE, "1 1 1 0 0 1 0\n0 1 1 0 0 1 0\n\n1 0 1 0 0 1 0\n1 1 0 0 0 1 0\n"),
    "noted.csv": (
        STORE,
        pd.DataFrame(ROWS).add_prefix("p").assign(day=["1 May", "2 May", "3 May"]).to_csv(index=False),
    ),
    "cues.txt": (RECALL, lambda path: np.savetxt(path, ROWS.T)),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name):
    content = CASES[name][1]
    content(Path(name)) if callable(content) else Path(name).write_text(content)
    return name


@pytest.mark.parametrize("name", CASES)
def test_advice_can_be_followed_as_written(name, capsys):
    def run(line):
        try:
            main(shlex.split(line))
        except SystemExit:
            return False, capsys.readouterr().err
        return True, capsys.readouterr().err

    Path("plain.csv").write_text(TEXT)
    assert CASES[name][0] != CLASSIFY or run("fit plain.csv --label y --out net.npz")[0]
    cap.store(cap.Hopfield(), ROWS).save("memory.npz")
    line = CASES[name][0].format(written(name))
    message = run(line)[1]
    outcomes = {advice: run(f"{line} {advice}") for advice in ADVICE.findall(message)}
    assert outcomes and all(said != message for _, said in outcomes.values()), message
    # Two options may be alternatives of which only one is true of the file.
    exclusive = {"--header", "--no-header"} <= outcomes.keys() or "--encoding" in outcomes
    assert (any if exclusive else all)(worked for worked, _ in outcomes.values()), outcomes


@pytest.mark.parametrize(
    "name", ["missing.csv", "dates.csv", "twice.csv", "thousands.csv", "sheets.xlsx", "unclear.csv"]
)
def test_a_study_is_advised_of_keys(name):
    study = f'[[experiment]]\nmodel = "perceptron"\ndata = "{written(name)}"\n'
    Path("study.toml").write_text(study)
    with pytest.raises(cap.CapacitasError) as refusal:
        load_study("study.toml")
    keys = re.findall(r"""\w+ = (?:'[^']*'|"[^"]*"|true|false)""", str(refusal.value))
    assert keys and "--" not in str(refusal.value)
    for key in keys:
        Path("study.toml").write_text(study + key)
        assert len(load_study("study.toml").experiments) == 1


@pytest.mark.parametrize(
    "command", ["fit", "classify", "store", "recall", "measure perceptron", "compare hopfield"]
)
def test_every_command_that_reads_a_table_has_every_option(command, capsys):
    main([*command.split(), "--help"])
    printed = capsys.readouterr().out
    assert all(f"--{key.replace('_', '-')} " in printed for key in Reading.defaults())
