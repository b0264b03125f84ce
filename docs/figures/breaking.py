"""Draw docs/images/breaking-*.png and print their numbers. An argument names a store for the trials."""

import sys
from pathlib import Path

import capacitas as cap
from capacitas.plots import style

IMAGES = Path(__file__).parents[1] / "images"
SIZES = (99, 201, 450, 900)
RUNNING = {"seed": 16, "workers": 1, "progress": False, "results": sys.argv[1] if sys.argv[1:] else None}
TREE = cap.Committee(3)


def measured(model, steps, sizes, precision):
    found = [
        cap.measure(model, n, learner=cap.Anneal(steps=steps), precision=precision, **RUNNING) for n in sizes
    ]
    print(model, steps, [one.estimate() for one in found], cap.extrapolate(found), flush=True)
    return found


figure, sides = style.panels(columns=2)
for ax, model in zip(sides, (TREE, cap.Committee(3, margin=-1.5)), strict=True):
    for level in ("2rsb", "4rsb", "8rsb"):
        cap.predict(model, level).plot(ax)
    ax.set_title(f"K=3, margin {model.margin:g}".replace("-", "−"), y=0.88)
figure.savefig(IMAGES / "breaking-overlaps.png")

figure, (ax,) = style.panels()
for steps, marker, shift in zip((100, 1000, 10_000), style.MARKERS, (0.97, 1, 1.03), strict=False):
    found = measured(TREE, steps, SIZES, 0.04)
    bars = [[one.alpha - one.low for one in found], [one.high - one.alpha for one in found]]
    places, loads = [shift * size for size in SIZES], [one.alpha for one in found]
    ax.errorbar(places, loads, bars, marker=marker, markersize=4, label=f"anneal, {steps:,} steps")
for level, dashes in (("1rsb", ":"), ("full-rsb", "-")):
    theory = cap.predict(TREE, level)
    ax.axhline(theory.alpha, color=style.GREY, linestyle=dashes, label=f"{theory.title}, {theory.alpha:.3f}")
ax.set(xscale="log", xlabel="inputs N (log scale)", ylabel="capacity of the K=3 tree, p/N")
ax.set_xticks(SIZES, [str(size) for size in SIZES])
ax.minorticks_off()
style.legend(ax)
figure.savefig(IMAGES / "breaking-anneal.png")

for options in ({"margin": -0.5}, {"margin": 0.5}, {"hidden_threshold": 0.5}):
    model = cap.Committee(3, **options)
    one_step = cap.predict(model, "1rsb")
    measured(model, 1000, (60, 150, 450), round(0.012 * one_step.alpha, 3))
    print(cap.predict(model), one_step, flush=True)
