"""The perceptron with no margin, on Gaussian inputs of any covariance and on the labels of a noisy teacher.

An invertible map of the inputs changes no answer, so only their rank r counts. With I(k) = E(k + t)₊² and a
share ε of flipped labels, the patterns can be separated up to

    r/p = min over s ≥ 0 of E_v [(1 − ε) I(−s|v|) + ε I(s|v|)],

for standard Gaussian t and v. In polar coordinates E I(±s|v|) = (1 + s²)(½ ± arctan(s)/π) ± s/π, and the
minimum lies where (1 − 2ε)(1 + s arctan s) = πs/2.
"""

import math
from typing import Any

from scipy.optimize import brentq

from capacitas.core.theory import Prediction, Problem


def capacity(problem: Problem[Any]) -> Prediction:
    patterns = problem.patterns
    size = problem.size or patterns.size or 1
    share = patterns.dimensions(size) / size
    noise = 0.5 if patterns.teacher_noise is None else patterns.teacher_noise

    def wrong_side(s: float) -> float:
        """π E I(−s|v|), by its series where the closed form cancels."""
        return (
            (1 + s * s) * math.atan2(1, s) - s if s < 100 else 2 / (3 * s) - 2 / (15 * s**3) + 2 / (35 * s**5)
        )

    def slope(s: float) -> float:
        gap = 1 - s * math.atan2(1, s) if s < 100 else 1 / (3 * s * s) - 1 / (5 * s**4) + 1 / (7 * s**6)
        return math.pi * noise * s - (1 - 2 * noise) * gap

    s = float(brentq(slope, 0, 2 / noise ** (1 / 3), rtol=1e-15)) if noise < 0.5 else 0.0
    alpha = share / (noise * (1 + s * s) + (1 - 2 * noise) * wrong_side(s) / math.pi)
    values = {"teacher_overlap": s / math.hypot(1, s)} if patterns.teacher_noise else {}
    scope = "N → ∞" if patterns.teacher_noise else "any N"
    return Prediction(alpha, 1e-11 * alpha, "exact", values, True, scope=scope)
