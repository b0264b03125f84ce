"""``reproduce``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from capacitas.cli.output import Json, emit
from capacitas.cli.shared import LOCAL, Compute, Flag
from capacitas.core.errors import CapacitasError


def reproduce(
    paper: str | None = None,
    /,
    *,
    out: Path = Path("report"),
    figure: Annotated[list[str] | None, Parameter(negative=())] = None,
    full: Flag = False,
    seed: int = 0,
    results: Path | None = None,
    compute: Compute = LOCAL,
    json: Json = False,
) -> None:
    """Recompute every figure and number of two papers. Running it again does only what is missing.

    Parameters
    ----------
    paper
        engel (1992, on two-layer networks) or garliauskas (2005, on Hopfield networks). By default both.
    out
        The folder for index.html, the plots and their data.
    figure
        Only this figure, such as 10. May be repeated.
    full
        Use 200 pattern sets for each distribution, as Engel et al. do, and ten times the trials.
    seed
        Fixes every data file, whatever the number of workers.
    results
        The result store. By default results.db in the report's folder.
    """
    from capacitas.papers import report

    with compute.running(results) as running:
        done = report.reproduce(paper, out=out, figure=figure, full=full, seed=seed, **running)
    emit(done, asdict(done), json)
    if done.failed:
        raise CapacitasError(
            f"These figures failed: {', '.join(done.failed)}. The others are in {done.page}."
        )
