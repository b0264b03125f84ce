"""The ``capacitas`` command. Each verb loads only when it is run, so that ``--help`` is quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, Group

from capacitas.core.errors import CapacitasError
from capacitas.core.version import VERSION

_COMMANDS = {
    "Capacity": {
        "compare": ("capacity", "Set theory beside measurement, as a table and a plot."),
        "predict": ("capacity", "Compute a model's capacity from theory."),
        "measure": ("capacity", "Find a model's capacity by simulation."),
        "scan": ("capacity", "Measure the success rate at chosen numbers of patterns."),
    },
    "Studies": {
        "run": ("studies", "Run the experiments of a study file, or resume them."),
        "export": ("studies", "Write a study's results as CSV or JSON."),
        "plot": ("studies", "Draw a study's capacities or success curves."),
        "extrapolate": ("studies", "Extend a study's capacities to infinite size."),
        "reproduce": ("reproducing", "Recompute Engel et al. (1992) and Garliauskas (2005), as a report."),
    },
    "Your own data": {
        "fit": ("classifying", "Train a committee classifier on a table."),
        "classify": ("classifying", "Label the rows of a table with a saved network."),
        "manifolds": ("manifolds", "Find how separable the classes of a table are."),
        "store": ("recalling", "Store pictures or arrays in a memory."),
        "recall": ("recalling", "Restore a stored pattern from a cue."),
    },
}


def build_app(arguments: Sequence[str]) -> App:
    """The command for these arguments. It lists every verb, and loads only the one that they name."""
    words = [word for word in arguments if not word.startswith("-")]
    app = App(
        name="capacitas",
        help="How many patterns can this neural network store?\n\n"
        "Start with `capacitas compare committee --hidden 3`.",
        help_format="plaintext",
        version=VERSION,
        result_action="return_value",
    )
    for position, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=position)
        for order, (name, (module, summary)) in enumerate(commands.items()):
            verb = App(name=name, help=summary, group=group, sort_key=order, version_flags=())
            if name in words[:1]:
                source = import_module(f"capacitas.cli.{module}")
                if module == "capacity":
                    source.add_models(verb, *words[:2])
                else:
                    verb.default(getattr(source, name))
            app.command(verb)
    app["--help"].group = app["--version"].group = Group("Help", sort_key=len(_COMMANDS))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. Bad input ends with one message and a non-zero status."""
    if arguments is None:
        arguments = sys.argv[1:]
        atexit.register(gc.freeze)  # a last search for garbage would take Numba a fifth of a second
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a redirected stream as cp1252
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        build_app(arguments)(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (CapacitasError, OSError, MemoryError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
