"""The ``capacitas`` command. Each verb loads only when it is run, so that ``--help`` is quick."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, Group

from capacitas.core.errors import CapacitasError

_COMMANDS = {
    "Capacity": {
        "compare": ("capacity", "Set theory beside measurement, as a table and a plot."),
        "predict": ("capacity", "Compute a model's capacity from theory."),
        "measure": ("capacity", "Find the load at which half the trials succeed."),
        "scan": ("capacity", "Run chosen loads, for success curves and basins."),
    },
    "Studies": {
        "run": ("studies", "Run the experiments of a study file, or resume them."),
        "export": ("studies", "Write a study's results as CSV or JSON."),
        "plot": ("studies", "Draw a study's capacities or success curves."),
        "extrapolate": ("studies", "Extend a study's capacities to infinite size."),
        "reproduce": ("reproducing", "Recompute every figure and number of the two papers."),
    },
    "Your own data": {
        "fit": ("classifying", "Train a committee classifier on a table."),
        "classify": ("classifying", "Label the rows of a table with a saved network."),
        "manifolds": ("manifolds", "Find how separable the classes of a table are."),
        "store": ("recalling", "Store pictures or arrays in a memory."),
        "recall": ("recalling", "Restore a stored pattern from a cue."),
    },
}


def _version() -> str:
    from capacitas.core.version import VERSION

    return VERSION


def build_app() -> App:
    """The command with all its verbs."""
    app = App(
        name="capacitas",
        help="How many patterns can this neural network store?\n\n"
        "Start with `capacitas compare committee --hidden 3`.",
        help_format="plaintext",
        version=_version,
        result_action="return_value",
    )
    for position, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=position)
        for order, (name, (module, summary)) in enumerate(commands.items()):
            app.command(
                f"capacitas.cli.{module}:{name}", name=name, help=summary, group=group, sort_key=order
            )
    app["--help"].group = app["--version"].group = Group("Help", sort_key=len(_COMMANDS))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. Bad input ends with one message and a non-zero status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a redirected stream as cp1252
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        build_app()(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (CapacitasError, OSError, MemoryError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
