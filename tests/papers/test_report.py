import html
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest
from filelock import FileLock

import capacitas as cap
from capacitas.cli.main import main
from capacitas.papers import report
from capacitas.papers.exhibit import Sampling
from capacitas.papers.folder import LOCK, MANIFEST
from capacitas.papers.garliauskas import currents


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(report, "QUICK", Sampling(sets=4, trials=40))


def reproduce(out, figure=1, paper="garliauskas", **options):
    done = report.reproduce(paper, out=out, figure=figure, **{"workers": 1, "progress": False} | options)
    assert done.failed == {}
    return done


def contents(folder, pattern="*"):
    return {file.name: file.read_bytes() for file in folder.glob(pattern) if file.is_file()}


def page(folder):
    return (folder / "index.html").read_text(encoding="utf-8")


def break_figure_2(monkeypatch, error):
    def broken(sampling, ax):
        raise error

    exhibits = (currents.FIG_1, replace(currents.FIG_2, draw=broken), currents.FIG_6)
    monkeypatch.setitem(
        report.PAPERS, "garliauskas", replace(report.PAPERS["garliauskas"], exhibits=exhibits)
    )


def test_the_command_writes_a_page_with_plots_data_and_verdicts(tmp_path, capsys):
    main(["reproduce", "garliauskas", "--figure", "5", "--out", str(tmp_path / "new" / "report"), "--json"])
    printed, folder = capsys.readouterr(), tmp_path / "new" / "report"
    assert "garliauskas-05" in printed.err
    findings = json.loads(printed.out)["outcomes"]["garliauskas-05"]["findings"]
    assert [row["verdict"] for row in findings[:2]] == ["reproduced", "corrected"]
    assert pd.read_csv(folder / "claims.csv")["computed"][:2].tolist() == pytest.approx(
        [1.78550, 0.21426], 1e-4
    )
    assert set(pd.read_csv(folder / "garliauskas-05.csv")) == {"series", "alpha", "percent"}
    assert set(contents(folder, "*.png")) == {"garliauskas-05a.png", "garliauskas-05b.png"}
    assert "seed 0" in page(folder)


def test_a_figure_number_alone_means_that_figure_of_both_papers(tmp_path):
    assert list(reproduce(tmp_path, paper=None).outcomes) == ["engel-01", "garliauskas-01"]


def test_a_seed_fixes_the_data_whatever_runs_the_trials(tmp_path):
    reproduce(tmp_path / "a", 7)
    with ThreadPoolExecutor(2) as executor:
        reproduce(tmp_path / "b", 7, executor=executor, workers=2)
    reproduce(tmp_path / "c", 7, seed=1)
    same, again, other = (contents(tmp_path / name, "*.csv") for name in "abc")
    assert same == again
    assert same["garliauskas-07.csv"] != other["garliauskas-07.csv"]


def test_a_second_run_takes_its_trials_from_the_store_and_full_adds_to_them(tmp_path, monkeypatch):
    class Counting(ThreadPoolExecutor):
        batches = 0

        def submit(self, *arguments):
            self.batches += 1
            return super().submit(*arguments)

    monkeypatch.setattr(report, "FULL", Sampling(sets=6, trials=40))
    reproduce(tmp_path, 7)
    first = contents(tmp_path, "*.csv")
    with Counting(1) as executor:
        reproduce(tmp_path, 7, executor=executor)
        assert (executor.batches, contents(tmp_path, "*.csv")) == (0, first)
        assert reproduce(tmp_path, 7, executor=executor, full=True).outcomes["garliauskas-07"].sets == 6
        assert executor.batches


def test_a_partial_run_keeps_the_rest_of_the_report(tmp_path):
    reproduce(tmp_path, [1, 2])
    before = contents(tmp_path, "garliauskas-01*")
    assert list(reproduce(tmp_path, 2, seed=5).outcomes) == ["garliauskas-02"]
    assert contents(tmp_path, "garliauskas-01*") == before
    assert set(pd.read_csv(tmp_path / "claims.csv")["figure"]) == {"garliauskas-01", "garliauskas-02"}
    assert re.findall(r'<figure id="(.*?)"|Run with (seed \d)', page(tmp_path)) == [
        ("garliauskas-01", ""),
        ("", "seed 0"),
        ("garliauskas-02", ""),
        ("", "seed 5"),
    ]
    (tmp_path / "garliauskas-01.png").unlink()
    reproduce(tmp_path, 2)
    assert "garliauskas-01" not in page(tmp_path)


def test_a_failed_figure_is_shown_and_the_others_are_written(tmp_path, monkeypatch, capsys):
    reproduce(tmp_path, 2)
    break_figure_2(monkeypatch, ZeroDivisionError("<script>no</script>"))
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", "garliauskas", "--out", str(tmp_path), "--quiet"])
    assert stop.value.code == 1
    assert "garliauskas-02" in capsys.readouterr().err
    assert "This figure failed.</strong> ZeroDivisionError: &lt;script&gt;" in page(tmp_path)
    assert set(contents(tmp_path, "g*.csv")) == {"garliauskas-01.csv", "garliauskas-06.csv"}
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert set(claims[claims["verdict"] == "failed"]["figure"]) == {"garliauskas-02"}


def test_an_interrupted_run_can_carry_on(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        break_figure_2(patch, KeyboardInterrupt())
        reproduce(tmp_path, None)
    assert len(reproduce(tmp_path, [1, 2]).outcomes) == 2


def test_other_files_are_left_alone(tmp_path):
    mine = {"notes.txt": b"a", "engel-10.csv": b"b", "garliauskas-02.png": b"c"}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    reproduce(tmp_path)
    reproduce(tmp_path)
    assert mine.items() <= contents(tmp_path).items()


@pytest.mark.parametrize(
    "name",
    ["index.html", "claims.csv", "garliauskas-01.csv", "garliauskas-01.png", "results.db", MANIFEST, LOCK],
)
def test_a_taken_name_is_refused_before_any_work(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(cap.CapacitasError, match=f"did not write.*{name}"):
        reproduce(tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


def test_an_edited_file_and_a_link_are_no_longer_the_reports(tmp_path):
    folder, elsewhere = tmp_path / "report", tmp_path / "elsewhere.html"
    reproduce(folder)
    (folder / "garliauskas-01.csv").write_text("my edits")
    (folder / "index.html").unlink()
    (folder / "index.html").symlink_to(elsewhere)
    with pytest.raises(cap.CapacitasError, match=r"index\.html, garliauskas-01\.csv"):
        reproduce(folder)
    assert (folder / "garliauskas-01.csv").read_text() == "my edits"
    assert not elsewhere.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paper": "engle"}, "Did you mean 'engel'.*Known: engel, garliauskas"),
        ({"figure": 10}, "Unknown figure '10'.*garliauskas has 1, 2, .* 7, capacity, numbers"),
        ({"paper": None, "figure": [1, 17]}, "'17'.*engel has 1, .* 16, learners; garliauskas has"),
        ({"figure": []}, "empty"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"worker": 2}, "Did you mean 'workers'"),
        ({"full": "yes"}, "full"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(cap.CapacitasError, match=message):
        reproduce(tmp_path / "report", **options)
    assert not (tmp_path / "report").exists()


def test_unusable_places_are_refused(tmp_path):
    file, folder = tmp_path / "file", tmp_path / "report"
    file.write_text("mine, and no database")
    for out, results, message in (
        (file, None, "it is a file"),
        (file / "report", None, "Cannot write the report"),
        (folder, file, "not a capacitas result store"),
        (folder, folder / "index.html", "would overwrite"),
    ):
        with pytest.raises(cap.CapacitasError, match=message):
            reproduce(out, results=results)
    with FileLock(folder / LOCK), pytest.raises(cap.CapacitasError, match="Another report"):
        reproduce(folder)
    assert file.read_text() == "mine, and no database"


PROBE = """<body><script>
function look(frame) {
  const page = frame.contentDocument, pictures = [...page.images];
  page.querySelectorAll("details").forEach(part => part.open = true);
  frame.dataset.found = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    pictures: pictures.filter(picture => picture.naturalWidth && picture.clientWidth > 280).length,
    rows: [...page.querySelectorAll("tbody tr")].filter(row => row.offsetHeight).length,
    loaded: frame.contentWindow.performance.getEntriesByType("resource").length,
  });
}
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_shows_in_a_browser_at_phone_and_desktop_width(tmp_path):
    claims = len(reproduce(tmp_path / "report", [2, 5]).claims)
    source = page(tmp_path / "report")
    assert not re.search(r"https?:|<script|url\(", source)
    # Frames give exact widths. The probe lies in another folder, so the page can use no file of its own.
    frames = (
        f'<iframe width={w} onload="look(this)" srcdoc="{html.escape(source)}"></iframe>' for w in (340, 1200)
    )
    probe = tmp_path / "probe.html"
    probe.write_text('<meta charset="utf-8">' + PROBE + "".join(frames), encoding="utf-8")
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync dump-dom"
    )
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), "--disable-component-update"]
    command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command += [f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    found = [json.loads(html.unescape(text)) for text in re.findall(r'data-found="(.*?)"', shown)]
    assert found == [{"overflow": 0, "pictures": 3, "rows": claims, "loaded": 0}] * 2
