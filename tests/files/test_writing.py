import os
import stat

import pandas as pd
import pytest

from capacitas.core.errors import CapacitasError
from capacitas.files.writing import atomic, refuse_overwrite, write_csv


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own(tmp_path):
    plain, target = tmp_path / "plain", tmp_path / "out.png"
    plain.touch()
    for wanted in (stat.S_IMODE(plain.stat().st_mode), 0o600):
        with atomic(target) as draft:
            assert draft.suffix == ".png"
            draft.write_text("new")
        assert stat.S_IMODE(target.stat().st_mode) == wanted
        target.chmod(0o600)


def test_links_and_pipes_are_written_through(tmp_path):
    real, link, pipe = tmp_path / "real", tmp_path / "link", tmp_path / "pipe"
    link.symlink_to(real)
    with atomic(link) as draft:
        draft.write_text("new")
    assert link.is_symlink() and real.read_text() == "new"
    os.mkfifo(pipe)
    with atomic(pipe) as draft:
        assert draft == pipe
    assert pipe.is_fifo()


@pytest.mark.parametrize(("name", "cause"), [("nowhere/out.csv", "no folder"), (".", "is a folder")])
def test_an_unwritable_path_is_refused(tmp_path, name, cause):
    with pytest.raises(CapacitasError, match=cause):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / name)


def test_every_spelling_of_an_input_is_protected(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    (tmp_path / "sub").mkdir()
    for name in ("in.csv", "soft", "hard", "sub/../in.csv"):
        with pytest.raises(CapacitasError, match="would overwrite"):
            refuse_overwrite(tmp_path / name, [None, source])
    refuse_overwrite(tmp_path / "other.csv", [source])


def test_formulas_are_escaped_and_nothing_else_is(tmp_path, capsys):
    kept = ["+1", "-1", "007", "-1.5e-3", "-", "+", "café", "a=b"]
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx"]
    frame = pd.DataFrame({"=name": kept + formulas, "n": -1.5})
    before = frame.copy()
    write_csv(frame, None)
    write_csv(frame.astype({"=name": "category"}), tmp_path / "out.csv")
    lines = ["'=name,n"] + [f"{text},-1.5" for text in kept] + [f"'{text},-1.5" for text in formulas]
    assert capsys.readouterr().out.splitlines() == lines
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines() == lines
    assert frame.equals(before)
