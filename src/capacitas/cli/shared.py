"""Options and steps that several commands share."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from capacitas.cli.options import group
from capacitas.core.errors import CapacitasError
from capacitas.files.options import Reading

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from capacitas.core.arrays import Array
    from capacitas.experiments.engine import Running

_PICTURE_TYPES = (".png", ".pdf", ".svg")

Words = Annotated[list[str] | None, Parameter(negative=(), consume_multiple=True)]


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
ReadingOptions = Annotated[
    Reading, Parameter(name="*", group=group("Reading files"), negative_iterable=(), show_default=False)
]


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


def class_sizes(labels: "Array", path: Path, column: str) -> Counter[Any]:
    """How many rows each class has. A column of measurements or names is refused."""
    sizes = Counter(labels.tolist())
    if len(sizes) > max(20, len(labels) / 2):
        raise CapacitasError(
            f"Most rows of {path} have a label of their own in column {column!r}, which looks like a "
            "measurement or a name. Choose a column that holds classes."
        )
    return sizes
