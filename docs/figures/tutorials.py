"""Draws docs/images/tutorial-*.png by running the examples of the two tutorials."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from capacitas.cli.main import main
from capacitas.plots.style import COLOURS, GREY, MARKERS, legend, panels

DOCS = Path(__file__).resolve().parents[1]
IMAGES = DOCS / "images"


def run(page):
    """Run a page's examples, and return the names that they define."""
    names = {}
    text = (DOCS / page).read_text(encoding="utf-8")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, names)
        else:
            main(shlex.split(code)[1:])
    return names


def draw_moons(classifiers, X, y):
    figure, axes = panels(2)
    grid = np.meshgrid(np.linspace(-1.5, 2.5, 400), np.linspace(-1, 1.5, 250))
    for ax, (hidden, classifier) in zip(axes, classifiers.items(), strict=True):
        for label in (0, 1):
            ax.scatter(
                *X[y == label].T, s=14, c=COLOURS[label], marker=MARKERS[label], label=f"class {label}"
            )
        field = classifier.decision_function(np.column_stack([axis.ravel() for axis in grid]))
        ax.contour(*grid, field.reshape(grid[0].shape), levels=[0], colors=GREY)
        ax.set(xlabel="first input", ylabel="second input")
        ax.set_title(
            f"K = {hidden}: {classifier.score(X, y):.0%} of new rows right", loc="right", fontsize=10
        )
        legend(ax)
    figure.savefig(IMAGES / "tutorial-committee-moons.png", dpi=80)


with TemporaryDirectory() as folder, chdir(folder):
    run("tutorial-memory.md")
    for drawn, name in [("noisy", "noise"), ("half", "mask"), ("hebb", "hebb")]:
        shutil.copy(f"{drawn}-steps.png", IMAGES / f"tutorial-memory-{name}.png")
    committee = run("tutorial-committee.md")
    figure, (ax,) = panels()
    committee["result"].plot(ax=ax)
    figure.savefig(IMAGES / "tutorial-committee-capacity.png", dpi=90)
    draw_moons(committee["classifiers"], committee["X_test"], committee["y_test"])
