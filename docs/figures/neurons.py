"""Draws docs/images/neurons.png: the neurons' shapes, and what each recalls at a given load."""

from pathlib import Path

import numpy as np

import capacitas as cap
from capacitas.plots.style import COLOURS, DASHES, MARKERS, legend, panels

SIZE, NETWORKS, CUES = 500, 6, 16


def final_overlap(model, count, rng):
    patterns = rng.choice([-1, 1], (count, SIZE))
    cues = patterns[:CUES] * np.where(np.arange(SIZE) < SIZE // 10, -1, 1)
    return np.mean(cap.store(model, patterns).recall(cues, seed=0).states * patterns[:CUES])


figure, (shapes, recall) = panels(2)
fields, loads = np.linspace(-1.2, 1.2, 1201), np.linspace(0.08, 0.56, 13)
for k, name in enumerate(["sign", "dendritic", "ramp", "morita"]):
    model, rng = cap.Hopfield(neuron=name), np.random.default_rng(k)
    look = {"color": COLOURS[k], "linestyle": DASHES[k], "label": name}
    shapes.plot(fields, model.neuron(fields), **look)
    runs = np.array([[final_overlap(model, round(a * SIZE), rng) for _ in range(NETWORKS)] for a in loads])
    errors = runs.std(axis=1, ddof=1) / np.sqrt(NETWORKS)
    recall.errorbar(loads, runs.mean(axis=1), errors, marker=MARKERS[k], markersize=4, **look)
shapes.set(xlabel="field u", ylabel="output F(u)")
recall.set(xlabel=f"load p/N, at N = {SIZE}", ylabel="final overlap, from 10% flipped bits")
legend(shapes, 4)
legend(recall, 4)
figure.savefig(Path(__file__).parents[1] / "images" / "neurons.png", dpi=100)
