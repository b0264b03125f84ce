"""The deterministic mean field (Garliauskas 2005, Fig. 3)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import capacitas as cap
from capacitas.papers.claims import Claim, Exactly, Side
from capacitas.papers.drawing import curves
from capacitas.papers.estimates import rows
from capacitas.papers.exhibit import Exhibit, Sampling

SIZE, STARTS = 100, (1, 0.05, 0, -0.05, -1)
MODEL = cap.Hopfield(neuron="tanh", temperature=0.8, dynamics="mean-field:damping=0,tolerance=1e-10")


def relaxation(sampling: Sampling, in_time: Axes, landscape: Axes) -> pd.DataFrame:
    """Eq. 16 and 17 iterated with one stored pattern, and the effective energy of Eq. 14 along the way."""
    pattern = np.ones(SIZE)
    memory = cap.store(MODEL, [pattern])
    paths = memory.recall(start=np.outer(STARTS, pattern), record=True).overlaps
    assert paths is not None
    data = pd.concat(
        pd.DataFrame({"series": f"from {start:g}", "step": range(len(path)), "V": path[:, 0]})
        for start, path in zip(STARTS, paths, strict=True)
    )
    data["energy"] = memory.effective_energy(np.outer(data["V"], pattern), temperature=0.8) / SIZE
    curves(in_time, data[data["step"] <= 30], "step", "V", "iteration", "mean state V", columns=3)
    curves(landscape, data, "V", "energy", "mean state V", "effective energy for each neuron", columns=3)
    for drawn in landscape.lines:
        drawn.set(marker="o", markersize=3)
    return data


def _ends(data: pd.DataFrame) -> int:
    return len({round(rows(data, series=f"from {start}")["V"].iloc[-1], 4) for start in (0, -1, 1)})


def _gradient_at_the_end(data: pd.DataFrame) -> float:
    end, memory = rows(data, series="from 1")["V"].iloc[-1], cap.store(MODEL, [np.ones(SIZE)])
    low, high = memory.effective_energy(np.outer([end - 1e-5, end + 1e-5], np.ones(SIZE))) / SIZE
    return float(abs(high - low) / 2e-5)


FIG_3 = Exhibit(
    "3",
    "The mean field settles",
    relaxation,
    "The effective energy along the iteration V = tanh(WV/T), from several starts.",
    "the paper gives no network. We store one pattern in N=100 neurons at T=0.8, and add starts at ±0.05.",
    (
        Claim(
            "Eq. 15–18",
            "The iteration ends where the effective energy is stationary: the size of its gradient there",
            Side("below", 1e-6),
            _gradient_at_the_end,
        ),
        Claim(
            "Fig. 3",
            "The starts 0, −1 and 1 move to a global attractor: the number of different end points",
            Exactly(1),
            _ends,
            note="Below T=1 there are two attractors, and V=0 is unstable. Above it all starts end at V=0.",
        ),
    ),
)
