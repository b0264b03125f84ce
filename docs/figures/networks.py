"""Draws docs/images/bits.png, fields.png and units.png, and prints the numbers in them."""

from pathlib import Path

import numpy as np

import capacitas as cap
from capacitas.plots.style import COLOURS, MARKERS, legend, panels

IMAGES = Path(__file__).parents[1] / "images"


def measured(ax, k, label, places, models, inputs_per_unit, **look):
    """The load per weight that `anneal` reaches with its default steps."""
    loads, errors = [], []
    for model in models:
        size = model.machine.wiring.size(model.machine.hidden, inputs_per_unit)
        found = cap.measure(model, size, max_trials=48, seed=0, workers=1, progress=False)
        loads.append(found.alpha_per_weight)
        errors.append(found.half_width / model.weights_per_input(size))
        print(model, size, found.estimate(per_weight=True), flush=True)
    ax.errorbar(places, loads, errors, color=COLOURS[k], marker=MARKERS[k], markersize=5, label=label, **look)


def predicted(ax, k, label, places, models, level):
    loads = [cap.predict(model, level).alpha for model in models]
    print(label, level, np.round(loads, 3), flush=True)
    ax.plot(places, loads, color=COLOURS[k], label=label, marker=".")


def bits():
    figure, (ax,) = panels()
    depths = [1, 2, 3, 4, 5]
    for k, (name, hidden) in enumerate([("perceptron", 1), ("K=3 tree", 3)]):
        models = [cap.Committee(hidden, weight_type=cap.Levels(bits=depth)) for depth in depths]
        predicted(ax, k, f"{name}, zero entropy", depths, models, "zero-entropy")
        measured(ax, k, f"{name}, measured at N=201", depths, models, 201 // hidden, linestyle="")
    ax.set(xlabel="bits a weight", ylabel="patterns a weight", xticks=depths, ylim=(0, None))
    legend(ax)
    return figure


def fields():
    figure, (ax,) = panels()
    shares = [1 / 3, 1 / 2, 2 / 3, 5 / 6, 1]
    for k, wiring in enumerate([cap.Local, cap.Diluted]):
        models = [cap.Committee(3, wiring=wiring(share)) for share in shares]
        measured(ax, k, wiring.name, shares, models, 60)
    ax.set(xlabel="share of the inputs that each of 3 units reads", ylabel="patterns a weight")
    ax.set_xticks(shares, ["1/3", "1/2", "2/3", "5/6", "1"])
    legend(ax)
    return figure


def units():
    figure, (theory, learned) = panels(2)
    for k, name in enumerate(["sign", "relu", "dendritic"]):
        widths = [3, 5, 9] if name == "sign" else [2, 4, 8]
        models = [
            cap.Committee(hidden) if name == "sign" else cap.TwoLayer(hidden, name, "tree", "fixed", False)
            for hidden in widths
        ]
        predicted(theory, k, name, widths, models, "rs")
        measured(learned, k, name, widths, models, 32)
    theory.set(xlabel="units in the tree", ylabel="patterns a weight, replica symmetric", ylim=(0, None))
    learned.set(xlabel="units in the tree", ylabel="patterns a weight, measured", ylim=(0, None))
    legend(theory, 3)
    return figure


for draw in (units, bits, fields):
    draw().savefig(IMAGES / f"{draw.__name__}.png", dpi=100)
