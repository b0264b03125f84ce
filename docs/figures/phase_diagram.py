"""Draws docs/images/phase-diagram.png."""

from pathlib import Path

from capacitas.attractor.theory import phase_diagram
from capacitas.plots.style import panels

figure, (ax,) = panels()
phase_diagram().plot(ax)
figure.savefig(Path(__file__).parents[1] / "images" / "phase-diagram.png", dpi=100)
