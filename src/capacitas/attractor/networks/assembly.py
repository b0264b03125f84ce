"""From patterns to the couplings of a Hopfield model: rule, synapse, devices, dilution, noise, thresholds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from capacitas.attractor.networks.couplings import Couplings, Hebbian, Matrix
from capacitas.attractor.networks.devices import Crossbar
from capacitas.attractor.synapses import Synapse
from capacitas.core.arrays import Array, Floats, finite_matrix, slabs
from capacitas.core.errors import CapacitasError
from capacitas.numerics.bits import Bits

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield


def connect(model: Hopfield, patterns: Bits, seed: int) -> Couplings:
    """The couplings of `model`. Which are stuck or cut, and their noise, depend only on `seed` and N."""
    crossbar = Crossbar(patterns.size, model.bits, model.stuck, seed)
    programmed = model.rule.programmed(patterns, crossbar)
    built = programmed or model.rule.couplings(patterns)
    couplings = ideal = built if isinstance(built, Couplings) else from_array(built, patterns)
    strength = 1.0  # of the final couplings, beside the rule's
    if model.synapse != "linear" and not model.rule.hebbian:
        couplings, strength = _through_standardised(couplings, model.synapse)
    elif model.synapse != "linear":
        couplings = _through_synapse(couplings, model.synapse, len(patterns))
        if model.chosen_dynamics.analog or model.rule != "hebb":  # nothing else reads the gain
            strength = model.synapse.gain
    if model.faulty and not programmed:
        couplings, kept = crossbar.holding(couplings)
        strength *= kept
    read_noise = model.read_noise * couplings.full_scale * math.sqrt(model.connectivity)
    read_noise *= couplings.unit / model.connectivity
    if model.connectivity < 1:
        couplings = _diluted(couplings, model.connectivity, model.symmetric, np.random.default_rng([seed, 0]))
    if model.noise:
        couplings = _noisy(couplings, model.noise, np.random.default_rng([seed, 1]))
    couplings.gain, couplings.note, couplings.resting = strength * ideal.gain, ideal.note, ideal.resting
    couplings.patterns, couplings.read_noise = patterns, read_noise / couplings.unit
    couplings.thresholds = strength * ideal.thresholds
    couplings.thresholds += model.rule.thresholds(couplings, patterns) + _threshold(model, couplings)
    return couplings


def _threshold(model: Hopfield, couplings: Couplings) -> float:
    if model.threshold != "optimal":
        return model.threshold
    from capacitas.attractor.theory.threshold import reduced_network

    return couplings.gain * reduced_network(model, couplings.resting, couplings.size).threshold


def from_array(given: Array, patterns: Bits) -> Matrix:
    weights = finite_matrix(given, "The rule's matrix of couplings")
    if weights.shape != (patterns.size,) * 2:
        raise CapacitasError(
            f"The rule must give {patterns.size} × {patterns.size} couplings, not {weights.shape}."
        )
    outgoing = np.array(weights.T, np.float64, order="C")
    np.fill_diagonal(outgoing, 0)
    couplings = Matrix(*_in_steps(outgoing))
    couplings.gain = couplings.mean_field(patterns) if len(patterns) else 1.0
    return couplings


def _through_standardised(ideal: Couplings, synapse: Synapse) -> tuple[Matrix, float]:
    """W = s f(w/s) for couplings w of root mean square s, and the slope of W against w."""
    size, matrix = ideal.size, ideal.matrix(np.float64)
    spread = float(np.linalg.norm(matrix)) / math.sqrt(size * (size - 1)) or 1.0
    matrix /= spread
    bent = np.array(_finite(synapse, matrix))
    np.fill_diagonal(bent, 0)
    entries, step = _in_steps(bent)
    return Matrix(entries, step * spread * ideal.unit), float(np.vdot(bent, matrix)) / (size * (size - 1))


def _through_synapse(sums: Couplings, synapse: Synapse, count: int) -> Matrix:
    """W = (√p/N) f(x), where x is the Hebbian sum divided by √p."""
    size, root = sums.size, math.sqrt(count)
    if isinstance(sums, Hebbian):
        # A sum of p signs takes only p + 1 values, so f is a table.
        levels, step = _in_steps(_finite(synapse, np.arange(-count, count + 1.0, 2) / root))
        table, whole_sums = levels.repeat(2), sums.matrix(sums.entry_type)
        matrix = np.empty_like(whole_sums, levels.dtype)
        for rows in slabs(size, size, 2**16):
            table.take(np.add(whole_sums[rows], count, dtype=np.intp), out=matrix[rows], mode="clip")
    else:
        matrix = sums.matrix(np.float32)
        step = _in_steps(_finite(synapse, matrix[0] / root))[1]
        for rows in slabs(size, size):
            matrix[rows] = _finite(synapse, matrix[rows] / root) / step
    np.fill_diagonal(matrix, 0)
    return Matrix(matrix, step * root / size, symmetric=True)


def _in_steps(values: Floats) -> tuple[Array, float]:
    """`values` as multiples of a step, whatever their units: whole ones if that can be, so ties are exact."""
    sizes = np.abs(values[values != 0]) if values.any() else np.ones(1)
    if sizes.max() < (2**15 - 1) * sizes.min():
        multiples = values / sizes.min()
        if np.abs(multiples - np.rint(multiples)).max() < 1e-9:
            return np.rint(multiples).astype(np.int16), float(sizes.min())
    step = float(max(np.sort(sizes)[len(sizes) // 8], 1e-30 * sizes.max()))
    return (values / step).astype(np.float32), step


def _finite(synapse: Synapse, sums: Array) -> Floats:
    with np.errstate(all="ignore"):
        values = synapse(sums)
    wrong = ~(np.abs(values) < 1e30)
    if wrong.any():
        raise CapacitasError(
            f"The synapse gives {values[wrong][0]:g} at x = {sums[wrong][0]:.4g}. "
            "It must be finite for every Hebbian sum, and these reach ±√p."
        )
    return values


def _diluted(couplings: Couplings, connectivity: float, symmetric: bool, rng: np.random.Generator) -> Matrix:
    if isinstance(couplings, Matrix):
        matrix = couplings.outgoing
    else:
        matrix = couplings.matrix(couplings.entry_type if isinstance(couplings, Hebbian) else np.float32)

    def survivors(shape: tuple[int, ...]) -> Array:
        return rng.random(shape, dtype=np.float32) < connectivity

    if symmetric:
        _combine_symmetrically(matrix, np.multiply, survivors)
    else:
        for rows in slabs(len(matrix), len(matrix)):
            matrix[rows] *= survivors(matrix[rows].shape)
    return Matrix(matrix, couplings.unit / connectivity, symmetric and couplings.symmetric)


def _noisy(couplings: Couplings, noise: float, rng: np.random.Generator) -> Matrix:
    matrix = couplings.matrix(np.float32)
    deviation = noise / math.sqrt(couplings.size) / couplings.unit
    _combine_symmetrically(matrix, np.add, lambda shape: deviation * rng.standard_normal(shape, np.float32))
    np.fill_diagonal(matrix, 0)
    return Matrix(matrix, couplings.unit, couplings.symmetric)


def _combine_symmetrically(
    matrix: Array, combine: np.ufunc, draw: Callable[[tuple[int, ...]], Array]
) -> None:
    """Combine `matrix` in place with a random symmetric one, drawn a tile at a time."""
    runs = list(slabs(len(matrix), 1, 256))
    for k, rows in enumerate(runs):
        for columns in runs[k:]:
            upper, lower = matrix[rows, columns], matrix[columns, rows]
            tile = draw(upper.shape)
            if rows == columns:
                tile = np.where(np.tri(len(tile), dtype=bool), tile, tile.T)
            else:
                combine(lower, tile.T, out=lower)
            combine(upper, tile, out=upper)
