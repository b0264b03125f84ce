"""The whole report on two papers, beside the time inside its trials."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.harness import Row, process

TITLE = "Reproducing the papers"


def rows():
    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "capacitas", "reproduce", "--workers", 2, "--out", folder]
        seconds, peak = process(*command)
        with closing(sqlite3.connect(Path(folder, "results.db"))) as store:
            trials, inside = store.execute("SELECT count(*), sum(seconds) FROM trials").fetchone()
        case, floor = f"both papers, {trials:,} trials, two workers", "time inside trials"
        yield Row("`reproduce`", case, seconds, floor, inside / 2, peak_mb=peak, interface="command")
        seconds, peak = process(*command)
        yield Row("`reproduce`", "again, from its store", seconds, peak_mb=peak, interface="command")
