"""Progress on standard error: a bar on a terminal, and plain lines in a log. Notebooks get their own bar."""

from __future__ import annotations

import html
import sys
import time
from collections.abc import Sequence
from types import TracebackType
from typing import Self

from capacitas.experiments.job import Job

_SECONDS_BETWEEN_LINES = 10


class Progress:
    """Shows nothing. The subclasses show something."""

    def __init__(self, total: int) -> None:
        self.total, self.done = total, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        pass

    def update(self, running: Sequence[Job], trials: int) -> None:
        pass

    def _state(self, running: Sequence[Job], trials: int) -> tuple[float, str]:
        """How many jobs are done, with shares of those that run, and the same in words."""
        states = [job.progress() for job in running]
        text = f"{trials:,} trials run" + (f"; {states[0][1]}" if states else "")
        return self.done + sum(share for share, _ in states), text

    def finished(self, job: Job) -> None:
        self.done += 1
        self.say(f"[{self.done}/{self.total}] {job.title}: {job.error or job.progress()[1]}")

    def say(self, line: str) -> None:
        pass


class Lines(Progress):
    def __init__(self, total: int) -> None:
        super().__init__(total)
        self.last = time.monotonic()

    def update(self, running: Sequence[Job], trials: int) -> None:
        if running and time.monotonic() - self.last > _SECONDS_BETWEEN_LINES:
            self.say(f"{trials:,} trials run. {running[0].title}: {running[0].progress()[1]}")

    def say(self, line: str) -> None:
        self.last = time.monotonic()
        print(line, file=sys.stderr, flush=True)


class Bar(Progress):
    def __init__(self, total: int) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__(total)
        self.bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(20),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
        )
        self.line = self.bar.add_task("starting", total=total)

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.bar.stop()

    def update(self, running: Sequence[Job], trials: int) -> None:
        done, text = self._state(running, trials)
        self.bar.update(self.line, completed=done, description=text)

    def say(self, line: str) -> None:
        self.bar.console.out(line, highlight=False)


class NotebookBar(Progress):
    """One output that is replaced as the run goes, and cleared at its end. It needs no widgets."""

    def __init__(self, total: int) -> None:
        super().__init__(total)
        self.output = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
        self.last = 0.0

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.output.update({"text/plain": "", "text/html": ""}, raw=True)

    def update(self, running: Sequence[Job], trials: int) -> None:
        if time.monotonic() - self.last > 0.25:
            self.last, (done, text) = time.monotonic(), self._state(running, trials)
            bar = f'<progress value="{done:.3f}" max="{self.total}"></progress> {html.escape(text)}'
            self.output.update({"text/plain": text, "text/html": bar}, raw=True)

    def finished(self, job: Job) -> None:
        self.done += 1

    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


def progress_display(total: int, shown: bool) -> Progress:
    """The display for `total` jobs."""
    if not shown:
        return Progress(total)
    if "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return NotebookBar(total)
    return Bar(total) if sys.stderr.isatty() else Lines(total)
