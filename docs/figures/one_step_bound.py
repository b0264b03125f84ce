"""Draw docs/images/one-step-bound.png and print its numbers."""

from pathlib import Path

import capacitas as cap
from capacitas.plots import style

HIDDEN = range(3, 22, 2)

figure, (ax,) = style.panels()
for level, marker, dashes in zip(("1rsb", "bound", "rs"), style.MARKERS, style.DASHES, strict=False):
    found = [cap.predict(cap.Committee(hidden), level) for hidden in HIDDEN]
    loads, errors = [one.alpha for one in found], [one.error for one in found]
    ax.errorbar(HIDDEN, loads, errors, marker=marker, linestyle=dashes, markersize=4, label=found[0].title)
    for hidden, one in zip(HIDDEN, found, strict=True):
        print(hidden, one, dict(one.order_parameters))
ax.set(xscale="log", xlabel="hidden units K (log scale)", ylabel="capacity of the tree, p/N", ylim=(0, None))
ax.set_xticks(HIDDEN, [str(hidden) for hidden in HIDDEN])
ax.minorticks_off()
style.legend(ax, columns=3)
figure.savefig(Path(__file__).parents[1] / "images" / "one-step-bound.png")
