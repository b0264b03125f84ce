"""Draws docs/images/tutorial-*.png and recipe-*.png by running the examples of their pages."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib import colormaps

from capacitas.cli.main import main
from capacitas.plots.style import COLOURS, GREY, MARKERS, legend, panels

DOCS = Path(__file__).resolve().parents[1]
IMAGES = DOCS / "images"


def run(page):
    """Run a page's examples, and return the names that they define."""
    names = {}
    text = (DOCS / page).read_text(encoding="utf-8")
    for file, language, code in re.findall(
        r"(?:<!-- file: (\S+) -->\n)?^```(\w+)\n(.*?)^```", text, re.S | re.M
    ):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                main(shlex.split(line)[1:])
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
    recipes = run("recipes.md")
    for name in ("own", "safe", "chip", "margins"):
        shutil.copy(f"{name}.png", IMAGES / f"recipe-{name}.png")
    figure, axes = panels(2)
    whole = recipes["restored"].states
    for ax, title, picture in zip(
        axes, ("cue", "recalled"), (np.where(recipes["top"], whole, np.nan), whole), strict=True
    ):
        ax.imshow(picture, cmap=colormaps["gray_r"].with_extremes(bad="lightsteelblue"))
        ax.set_title(title, fontsize=20)
        ax.set_axis_off()
    figure.savefig(IMAGES / "recipe-digit.png", dpi=50)
