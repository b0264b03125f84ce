"""Draws docs/images/manifolds-layers.png from the tutorial's own code."""

import re
from pathlib import Path

from capacitas.plots.style import panels

DOCS = Path(__file__).parents[1]
page, names = (DOCS / "manifolds.md").read_text(encoding="utf-8"), {}
for code in re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
    if "savez" not in code:
        exec(code, names)

figure, (capacities, curves) = panels(2)
names["found"].plot(ax=capacities)
names["found"].plot(curves=True, ax=curves)
figure.savefig(DOCS / "images" / "manifolds-layers.png", dpi=100)
