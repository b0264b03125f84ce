"""Options and steps that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from capacitas.cli.options import group
from capacitas.core.errors import CapacitasError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from capacitas.experiments.engine import Running

_PICTURE_TYPES = (".png", ".pdf", ".svg")


@Parameter(name="*", group=group("Running"), negative=())
@dataclass(frozen=True, kw_only=True)
class Compute:
    """Where the trials run.

    Parameters
    ----------
    workers
        The number of local processes. By default one a core.
    scheduler
        The address of a Dask scheduler to run on instead, such as tcp://localhost:8786.
    quiet
        Show no progress.
    """

    workers: int | None = None
    scheduler: str | None = None
    quiet: bool = False

    @contextmanager
    def running(self, results: Path | None) -> Iterator["Running"]:
        from capacitas.experiments.workers import cluster

        with cluster(self.scheduler) as executor:
            yield {
                "workers": self.workers,
                "executor": executor,
                "results": results,
                "progress": not self.quiet,
            }


LOCAL = Compute()
Flag = Annotated[bool, Parameter(negative=())]
Ignore = Annotated[
    tuple[str, ...],
    Parameter(
        negative=(),
        show_default=False,
        help="A column that is no input, by name or by number from 1. Repeat it for several.",
    ),
]
Header = Annotated[
    bool | None, Parameter(help="Whether a text table starts with column names. By default it is detected.")
]
Encoding = Annotated[str, Parameter(help="The encoding of a text table, such as cp1252 or utf-16.")]


def check_picture(path: Path, inputs: list[Path | None]) -> None:
    """Refuse a plot's destination before the work that leads to it."""
    from capacitas.files.writing import require_outputs

    if path.suffix.lower() not in _PICTURE_TYPES:
        raise CapacitasError(f"Cannot save a plot as {path}. End its name in {', '.join(_PICTURE_TYPES)}.")
    require_outputs([path], inputs)


def save_picture(path: Path, draw: Callable[["Axes"], Any], width: float = 8.5) -> None:
    from capacitas.files.writing import atomic
    from capacitas.plots.style import column

    draw(ax := column(width))
    with atomic(path) as temporary:
        ax.figure.savefig(temporary, dpi=300)  # type: ignore[union-attr]
