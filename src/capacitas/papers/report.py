"""Recomputing the two papers, and writing the report."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Unpack, get_args

import pandas as pd

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.seeds import settle_seed
from capacitas.core.spec import Count, checked
from capacitas.core.text import Sheet, Shown
from capacitas.core.threads import one_thread
from capacitas.core.version import VERSION
from capacitas.experiments.engine import Running
from capacitas.experiments.store import writing
from capacitas.files.writing import refuse_overwrite, write_csv
from capacitas.papers import engel, garliauskas
from capacitas.papers.claims import Finding, Verdict
from capacitas.papers.exhibit import Exhibit, Paper, Sampling
from capacitas.papers.folder import LOCK, MANIFEST, Folder, Outcome, open_folder
from capacitas.papers.page import render
from capacitas.plots.style import panels

PAPERS = {paper.key: paper for paper in (engel.PAPER, garliauskas.PAPER)}
PAGE, CLAIMS, STORE = "index.html", "claims.csv", "results.db"
PANEL_INCHES = 4.8, 4.1
QUICK, FULL = Sampling(), Sampling(sets=200, trials=2000, rough=1)


@dataclass(frozen=True)
class Report(Shown):
    """What one call of `reproduce` did. It prints as a table of verdicts.

    Attributes
    ----------
    page
        The HTML file to open.
    claims
        A pandas table with one row a claim: what is printed, what was computed, and the verdict.
    failed
        The error of each figure that could not be made, by its name.
    outcomes
        The settings and findings of each figure, by its name, such as ``engel-10``.
    seed
        The seed of the simulations.

    Examples
    --------
    >>> report = cap.reproduce("garliauskas", figure=1, out="report", workers=1, progress=False)
    >>> list(report.outcomes), len(report.failed)
    (['garliauskas-01'], 0)
    """

    page: Path
    seed: int
    outcomes: Mapping[str, Outcome] = field(repr=False)

    @property
    def failed(self) -> dict[str, str]:
        """The error of each figure that failed."""
        return {name: outcome.error for name, outcome in self.outcomes.items() if outcome.error}

    @property
    def claims(self) -> pd.DataFrame:
        """One row a claim: what is printed, what was computed, and the verdict."""
        found = [
            {"figure": name} | asdict(finding)
            for name, outcome in self.outcomes.items()
            for finding in outcome.findings
        ]
        return pd.DataFrame(found, columns=["figure", *(column.name for column in fields(Finding))])

    def __str__(self) -> str:
        return str(self.sheet())

    def sheet(self) -> Sheet:
        tallies = {
            name: Counter(finding.verdict for finding in outcome.findings)
            for name, outcome in self.outcomes.items()
        }
        if len(tallies) > 1:
            tallies["all"] = sum(tallies.values(), Counter())
        verdicts = get_args(Verdict)
        rows = [(name, *(tally[verdict] or None for verdict in verdicts)) for name, tally in tallies.items()]
        failures = (f"{name} failed: {error}" for name, error in self.failed.items())
        return Sheet(["figure", *verdicts], rows, [*failures, f"Seed {self.seed}. Open {self.page}"])


def reproduce(
    paper: str | None = None,
    *,
    out: str | PathLike[str] = "report",
    figure: int | str | Iterable[int | str] | None = None,
    full: bool = False,
    seed: int = 0,
    **running: Unpack[Running],
) -> Report:
    """Recompute the figures and numbers of two papers on capacity, and write a report that checks each.

    One paper is on two-layer networks, and the other on Hopfield networks with nonlinear synapses. The whole
    report takes a few minutes. A figure that fails is shown as failed, and the others are still written.
    Figures from earlier calls stay on the page.

    Parameters
    ----------
    paper
        ``"engel"`` or ``"garliauskas"``. By default both.
    out
        The folder for the page, the plots and their data.
    figure
        The number or name of a figure, or several. By default all.
    full
        Use 200 pattern sets for each distribution, as Engel et al. do, and ten times the trials.
    seed
        Fixes every data file, whatever the number of workers.
    **running
        `workers`, `executor`, `results` and `progress`, as in `measure`. The result store is
        ``results.db`` in `out` unless `results` names another.

    Returns
    -------
    Report
        Its `page` is the HTML file to open.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Storage capacity and learning algorithms for
    two-layer neural networks.

    Garliauskas (2005), An influence of nonlinearities to storage capacity of neural networks.

    Examples
    --------
    >>> cap.reproduce("garliauskas", figure=1, out="report", workers=1, progress=False).page.name
    'index.html'
    """
    chosen, path = _select(paper, figure), Path(out)
    for key in running:
        if key not in Running.__annotations__:
            raise unknown("option", key, Running.__annotations__)
    checked("workers", running.get("workers"), Count | None)
    sizes, seed = FULL if checked("full", full, bool) else QUICK, settle_seed(seed)
    names = [PAGE, CLAIMS, *(name for source, exhibit in chosen for name in source.files(exhibit))]
    refuse_overwrite(running.get("results"), [path / name for name in (*names, MANIFEST, LOCK)])
    changing = [LOCK] if running.get("results") else [LOCK, STORE, f"{STORE}.lock", f"{STORE}-journal"]
    store = running["results"] = running.get("results") or path / STORE
    sampling = replace(sizes, seed=seed, running=running)
    with open_folder(path, names + changing) as folder, one_thread():
        folder.reserve(changing)
        with writing(store):  # a store that cannot be used is one refusal, not a page of failed figures
            pass
        outcomes = {}
        for number, (source, exhibit) in enumerate(chosen, 1):
            name = source.name(exhibit)
            if running.get("progress", True):
                print(f"== {number} of {len(chosen)}: {name}, {exhibit.title}", file=sys.stderr, flush=True)
            folder.record(name, None)
            outcomes[name] = _attempt(source, exhibit, sampling, folder)
            folder.record(name, outcomes[name])
        _write_page(folder, seed)
    return Report(path / PAGE, seed, outcomes)


def _select(paper: str | None, figure: int | str | Iterable[int | str] | None) -> list[tuple[Paper, Exhibit]]:
    if paper is not None and paper not in list(PAPERS):
        raise unknown("paper", paper, PAPERS)
    sources = [source for source in PAPERS.values() if paper in (None, source.key)]
    available = [(source, exhibit) for source in sources for exhibit in source.exhibits]
    if figure is None:
        return available
    given = figure if isinstance(figure, Iterable) and not isinstance(figure, str) else [figure]
    keys = [str(key).lstrip("0") or "0" for key in given]
    if not keys:
        raise CapacitasError("figure is an empty list. Leave it out to reproduce every figure.")
    for key in keys:
        if not any(exhibit.key == key for _, exhibit in available):
            known = (f"{one.key} has {', '.join(exhibit.key for exhibit in one.exhibits)}" for one in sources)
            raise CapacitasError(f"Unknown figure {key!r}. Known: {'; '.join(known)}.")
    return [(source, exhibit) for source, exhibit in available if exhibit.key in keys]


def _attempt(paper: Paper, exhibit: Exhibit, sampling: Sampling, folder: Folder) -> Outcome:
    try:
        data = _draw(paper, exhibit, sampling, folder)
        error, findings = "", tuple(claim.judge(data) for claim in exhibit.claims)
    except Exception as fault:  # whatever went wrong here, the other figures are still wanted
        folder.remove(paper.files(exhibit))
        error = str(fault) if isinstance(fault, CapacitasError) else f"{type(fault).__name__}: {fault}"
        findings = tuple(claim.without_number("failed", "Its figure failed.") for claim in exhibit.claims)
    return Outcome(sampling.seed, sampling.sets, sampling.trials, VERSION, error, findings)


def _draw(paper: Paper, exhibit: Exhibit, sampling: Sampling, folder: Folder) -> pd.DataFrame:
    if exhibit.draw is None:
        return pd.DataFrame()
    # Each panel is a picture of its own, so that they stack on a narrow screen.
    pictures = [panels()[0] for _ in range(exhibit.panels)]
    data = exhibit.draw(sampling, *(picture.axes[0] for picture in pictures))
    data_name, *picture_names = paper.files(exhibit)
    with folder.writing(data_name) as draft:
        write_csv(data, draft)
    for name, picture in zip(picture_names, pictures, strict=True):
        picture.set_size_inches(PANEL_INCHES)
        with folder.writing(name) as draft:
            picture.savefig(draft, dpi=170)
    return data


def _write_page(folder: Folder, seed: int) -> None:
    """The page and the table of claims, for this run's figures and those of earlier runs that are intact."""
    shown = {
        paper.name(exhibit): outcome
        for paper, exhibit in _select(None, None)
        if (outcome := folder.outcomes.get(paper.name(exhibit)))
        and (outcome.error or all(map(folder.owns, paper.files(exhibit))))
    }
    with folder.writing(CLAIMS) as draft:
        write_csv(Report(folder.path / PAGE, seed, shown).claims, draft)
    with folder.writing(PAGE) as draft:
        draft.write_text(render(PAPERS.values(), shown, folder.path), encoding="utf-8")
