"""The replica-symmetric capacity of a tree of smooth units: 1/α = E min|δ|².

The minimum is over changes δ of K standard Gaussian fields that make the output right.
"""

import math
from typing import Any

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.models import WideCommittee
from capacitas.feedforward.theory.constrained import halved
from capacitas.feedforward.theory.tree.repairs import CELLS_A_UNIT, NEVER, curve_costs, relu_costs
from capacitas.feedforward.theory.wide import capacity as wide_capacity
from capacitas.numerics.gaussian import density, panels
from capacitas.numerics.sobol import SCRAMBLES, mean_and_error, sobol_blocks

_REACH = 10
_EDGES = np.arange(-_REACH * CELLS_A_UNIT, _REACH * CELLS_A_UNIT + 1) / CELLS_A_UNIT
_MOST_TO_SAMPLE = 1000


def capacity(problem: Problem[Any]) -> Prediction:
    machine = problem.model.machine
    activation, hidden = machine.output.activation, machine.hidden
    wide = wide_capacity(Problem(WideCommittee(activation), problem.patterns))  # refuses a jump
    curve, relu = activation.sampled(_EDGES), activation == "relu"
    inverse, error, roughness = _mean_cost(curve, machine.output.weights[:_MOST_TO_SAMPLE], relu)
    if hidden > _MOST_TO_SAMPLE:
        # The distance from the wide limit falls at least as 1/√K.
        error = (abs(inverse - 1 / wide.alpha) + error) * math.sqrt(_MOST_TO_SAMPLE / hidden)
        inverse = 1 / wide.alpha
    # The curve is taken as straight within a cell, which misses some of its roughness.
    relative = error / inverse + abs(2 * roughness / wide.alpha - 1)
    convex = bool(hidden <= 2 and (np.diff(curve) >= 0).all() and (activation.odd or relu))
    kind: Any = "exact" if convex else "upper estimate"
    found = Prediction(1 / inverse, relative / inverse + wide.error, kind, {"q": 1.0}, convex or None)
    return found if machine.weight_type == "real" else halved(found)


def _mean_cost(curve: Floats, signs: Floats, relu: bool) -> tuple[float, float, float]:
    """E min|δ|² over fields and labels, its error, and E φ′²/Var φ of the tabulated curve.

    With many units the cost tends to D²/Σφ′², for the deficit D. Its first two terms about the mean of Σφ′²
    have known means, and serve as control variates.
    """
    hidden = len(signs)
    nodes, masses = panels(_EDGES, 2)
    masses, values = masses * density(nodes), np.interp(nodes, _EDGES, curve)
    mean = masses @ values
    spread = math.sqrt(masses @ (values - mean) ** 2)
    curve, values = (curve - mean) / spread, (values - mean) / spread
    steepness = (np.diff(curve) * CELLS_A_UNIT) ** 2
    roughness = float(masses @ np.repeat(steepness, 2))
    steepness = steepness / roughness - 1
    known = np.array([1.0, masses @ (values**2 * np.repeat(steepness, 2)) / hidden])

    count = 2 ** int(math.log2(max(256, (1e6 if relu else 8e4) / max(hidden, 4))))
    samples = []
    for scramble in range(SCRAMBLES):
        for points in sobol_blocks(hidden, count, scramble, 4096 if relu else 256):
            fields = np.ascontiguousarray(special.ndtri(points.T))
            places = (fields + _REACH) * CELLS_A_UNIT
            costs, doubts = (
                (relu_costs(fields), 0 * fields[:, 0]) if relu else curve_costs(curve, signs, places)
            )
            if costs.max() > NEVER / 10:
                raise CapacitasError("For some fields, no change makes the output of this tree right.")
            cells = places.astype(np.intp)
            squares = ((curve[cells] + (places - cells) * np.diff(curve)[cells]) @ signs) ** 2 / hidden
            samples.append([costs / 2, doubts / 2, squares, squares * steepness[cells].mean(axis=1)])
    costs, doubts, *rest = np.concatenate(samples, axis=1)
    # With few units the second control has jumps that cost Sobol points more than it gains.
    controls = (np.array(rest) - known[:, None])[: 1 + (hidden > 10)]
    slopes = np.linalg.lstsq(controls @ controls.T, controls @ (costs - costs.mean()), rcond=1e-9)[0]
    found, error = mean_and_error((costs - slopes @ controls).reshape(SCRAMBLES, -1).mean(axis=1))
    return float(found), float(error + abs(doubts.mean())), roughness
