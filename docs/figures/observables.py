"""Draws docs/images/observables.png: what adaptive least action leaves in a K=3 committee."""

from pathlib import Path

import numpy as np

import capacitas as cap
from capacitas.feedforward.observables import embedding_strengths, local_fields, overlaps, unit_correlations
from capacitas.plots import observables as plots
from capacitas.plots.style import panels

SETS, INPUTS_A_UNIT, LOAD_A_WEIGHT = 200, 49, 1.85

rng = np.random.default_rng(0)
figure, (field_ax, strength_ax, correlation_ax, overlap_ax) = panels(2, 2)
for wiring, size in (("tree", 3 * INPUTS_A_UNIT), ("full", INPUTS_A_UNIT)):
    model, count = cap.Committee(hidden=3, wiring=wiring), round(LOAD_A_WEIGHT * 3 * INPUTS_A_UNIT)
    fields, firsts, pairs = [], [], []
    for _ in range(SETS):
        X, y = rng.standard_normal((count, size)), rng.choice([-1, 1], count)
        first = cap.learn(model, X, y, "ala")
        others = [cap.learn(model, X, y, "ala:start=gaussian", seed=rng.integers(2**32)) for _ in range(2)]
        firsts.append(first)
        fields.append(local_fields(first, X, y))
        pairs.append(overlaps([first, *others]))
    plots.plot_local_fields(fields, ax=field_ax, label=wiring)
    plots.plot_embedding_strengths([*map(embedding_strengths, firsts)], ax=strength_ax, label=wiring)
    plots.plot_overlaps(pairs, ax=overlap_ax, label=wiring)
    if wiring == "full":
        plots.plot_unit_correlations([*map(unit_correlations, firsts)], ax=correlation_ax, label=wiring)
figure.savefig(Path(__file__).parents[1] / "images" / "observables.png", dpi=90)
