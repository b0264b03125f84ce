"""The caller's patterns in coordinates where learning is well conditioned."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.feedforward.learners.anneal.layout import Packed, pack_rows
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product, Vote, sign_rows
from capacitas.feedforward.smooth import Readout
from capacitas.feedforward.weights import Discrete
from capacitas.numerics.alignment import aligned_zeros, padded
from capacitas.numerics.centring import typical_size
from capacitas.numerics.whitening import principal_axes

_ENTRIES_AT_ONCE = 2**15
_ROWS_A_PRODUCT = 128
_UNREACHABLE = 1e6
_POWER_STEPS = 8
_CHEAP_TO_WHITEN = 256


@dataclass(frozen=True)
class Frame:
    """Packed patterns, and for each receptive field the matrix that takes weights on them to the caller's.

    There are no `bases` where the coordinates are the caller's own. `norms[b, μ]` is the length of a row
    in these coordinates, and `radii[b]` what an intercept of the kernels must be multiplied by.
    """

    packed: Packed
    bases: list[Floats]
    norms: Floats
    radii: Floats

    def mapped(self, weights: Array) -> Floats:
        """The kernels' weights as weights on the caller's inputs."""
        if not self.bases:
            return weights[:, : self.packed.sizes[0]].astype(np.float64)
        groups = zip(np.split(weights, len(self.bases)), self.bases, strict=True)
        return np.concatenate([group[:, : basis.shape[1]] @ basis.T for group, basis in groups])

    def restore(self, weights: Array) -> Floats:
        """`mapped`, at a scale of its own where only the direction counts."""
        restored = self.mapped(weights)
        if self.bases and not self.packed.ones.size:
            # Inputs of extreme scale have weights whose squares would leave the range of float64.
            peaks = np.abs(restored).max(axis=1, keepdims=True)
            restored /= np.where(peaks > 0, peaks, 1.0)
        return restored


def plain_frame(machine: Machine, inputs: Array, labels: Signs) -> Frame:
    """The inputs as they are."""
    return _frame(machine, inputs, labels, [])


def stable_eigenvalue(rows_an_input: float) -> float:
    """A little over the top eigenvalue of XᵀX for independent unit rows, (1 + √(p/n))²."""
    return 1.3 * (1 + math.sqrt(rows_an_input)) ** 2


def steady(frame: Frame, stable: float) -> None:
    """Cut the steps in `frame` by as much as the top eigenvalue of XᵀX exceeds `stable`."""
    for block, rates in enumerate(frame.packed.rates):
        rates *= stable / max(stable, _spectrum(frame.packed, block)[0])


def looks_white(frame: Frame) -> bool:
    """Whether no direction stands out and no input is faint, so that whitening would gain little."""
    packed, size = frame.packed, frame.packed.sizes[0]
    spectra = (_spectrum(packed, block) for block in range(len(packed.rates)))
    stable = stable_eigenvalue(len(packed.rows) / size)
    return all(top < stable and 4 * diagonal[:size].min() > diagonal.max() for top, diagonal in spectra)


def conditioned_frame(machine: Machine, inputs: Array, labels: Signs, stable: float) -> Frame:
    """The best coordinates that real weights with this margin and threshold allow."""
    return (
        _white_frame(machine, inputs, labels)
        if machine.scale_free
        else _turned_frame(machine, inputs, labels, stable)
    )


def settled_frame(machine: Machine, inputs: Array, labels: Signs, stable: float) -> Frame:
    """The coordinates for long runs. Constrained weights cannot be turned, so their steps are cut instead."""
    real = machine.weight_type == "real"
    if not real or inputs.shape[1] // machine.blocks > _CHEAP_TO_WHITEN:
        frame = plain_frame(machine, inputs, labels)
        if not real:
            steady(frame, stable)
        if not real or looks_white(frame):
            return frame
        del frame  # frees the packed patterns before they are packed again
    return conditioned_frame(machine, inputs, labels, stable)


def _turned_frame(machine: Machine, inputs: Array, labels: Signs, stable: float) -> Frame:
    """The principal axes, with steps cut along those whose eigenvalue exceeds `stable`.

    A rotation keeps |w| and the fields, so it suits margins and thresholds.
    """
    spectra = [_principal_axes(block, np.ones(block.shape[1])) for block in _blocks(machine, inputs)]
    frame = _frame(machine, inputs, labels, [axes for _, axes in spectra])
    for rates, (eigenvalues, _) in zip(frame.packed.rates, spectra, strict=True):
        rates[: len(eigenvalues)] = stable / np.maximum(stable, eigenvalues)
    return frame


def _white_frame(machine: Machine, inputs: Array, labels: Signs) -> Frame:
    """Each receptive field whitened and cut at its rank, for a machine that sees only signs of fields."""
    bases = []
    for block in _blocks(machine, inputs):
        peaks = np.maximum(block.max(axis=0).astype(np.float64), -block.min(axis=0).astype(np.float64))
        gains = np.divide(1, peaks, out=np.zeros_like(peaks), where=peaks > 1e-280)
        eigenvalues, basis = _principal_axes(block, gains)
        basis /= np.sqrt(eigenvalues)
        basis *= gains[:, None]
        bases.append(basis)
    return _frame(machine, inputs, labels, bases)


def _blocks(machine: Machine, inputs: Array) -> list[Array]:
    return np.split(inputs, machine.blocks, axis=1)


def _unit_rows(rows: Floats) -> Floats:
    """Scale `rows` to unit norm in place, whatever their scale. Zero rows stay zero."""
    rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    rows /= np.maximum(np.sqrt(np.einsum("pn,pn->p", rows, rows)), 1e-30)[:, None]
    return rows


def _principal_axes(block: Array, gains: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of XᵀX up to its rank, for the unit rows X of `block * gains`."""
    return principal_axes(lambda part: _unit_rows(block[part] * gains), *block.shape)


def _spectrum(packed: Packed, block: int) -> tuple[float, Array]:
    """The top eigenvalue of a receptive field's XᵀX, roughly, by power iteration, and its diagonal."""
    rows, squares = packed.rows[:, block], packed.scales[block] ** 2
    vector = np.random.default_rng(0).standard_normal((rows.shape[1],), dtype=np.float32)
    eigenvalue, diagonal = 1.0, np.zeros_like(vector)
    for step in range(_POWER_STEPS):
        unit, vector = vector / eigenvalue, np.zeros_like(vector)
        for part in slabs(len(rows), rows.shape[1], _ENTRIES_AT_ONCE):
            chunk = rows[part].astype(np.float32)
            vector += (chunk @ unit * squares[part]) @ chunk
            if step == 0:
                diagonal += squares[part] @ chunk**2
        eigenvalue = max(float(np.linalg.norm(vector)), 1e-30)
    return eigenvalue, diagonal


def _accord(machine: Machine) -> Array:
    """Fully wired units that all move toward the label change the output far more than any other step does.

    That direction is each unit's correlation with the output. Steps along it are cut to 1.5/K.
    """
    output = machine.output
    if machine.wiring == "tree" or isinstance(output, Product | Readout):
        return np.zeros(machine.hidden, dtype=np.float32)
    sway = (
        output.weights if isinstance(output, Vote) else output.table @ sign_rows(output.hidden).astype(float)
    )
    return (sway * np.sqrt(max(0, 1 - 1.5 / machine.hidden) / (sway @ sway or 1))).astype(np.float32)


def level_unit(weights: Discrete) -> float:
    """The power of two by which the kernels' candidates differ from the levels."""
    return math.ldexp(1, math.frexp(max(map(abs, weights.levels)))[1] - 1)


def _levels(machine: Machine) -> Array:
    if not isinstance(machine.weight_type, Discrete) or machine.weight_type == "binary":
        return np.zeros((2, 0), dtype=np.float32)
    levels = np.array(machine.weight_type.levels) / level_unit(machine.weight_type)
    return np.array([levels / typical_size(levels), levels], dtype=np.float32)


def _frame(machine: Machine, inputs: Array, labels: Signs, bases: list[Floats]) -> Frame:
    count, blocks = len(inputs), machine.blocks
    sizes = np.array([basis.shape[1] for basis in bases] or [inputs.shape[1] // blocks] * blocks)
    rows = aligned_zeros((padded(count), blocks, padded(sizes.max())), np.int16)
    scales, norms = np.zeros((2, len(rows), blocks))
    for part in slabs(len(inputs), inputs.shape[1], _ENTRIES_AT_ONCE, _ROWS_A_PRODUCT if bases else 1):
        source = np.array(inputs[part], dtype=np.float64, order="C").reshape(
            part.stop - part.start, blocks, -1
        )
        if bases:
            given, source = source, np.zeros((len(source), blocks, sizes.max()))
            for block, basis in enumerate(bases):
                source[:, block, : sizes[block]] = given[:, block] @ basis
        pack_rows(source, rows[part], scales[part], norms[part])
    packed = Packed(
        rows,
        scales=aligned_zeros(scales.T.shape),
        offsets=aligned_zeros(scales.T.shape),
        labels=aligned_zeros((len(rows),)),
        rates=aligned_zeros(rows.shape[1:]),
        sizes=np.repeat(sizes, machine.hidden // blocks),
        accord=_accord(machine),
        ones=aligned_zeros((blocks, len(rows) * machine.intercept)),
        floors=aligned_zeros((rows.shape[2] * (machine.weight_type == "non-negative"),)),
        levels=_levels(machine),
    )
    radii = np.ones(blocks)
    if machine.intercept:
        radii = np.array([typical_size(lengths) for lengths in norms[:count].T])
        # A short row's field is mostly the intercept, so it is not scaled up in full.
        lengths = np.maximum(norms, radii / 2)
        scales, norms = scales * (norms / lengths), lengths
        packed.ones[:, :count] = (radii / norms[:count]).T
    packed.scales[:], packed.labels[:count] = scales.T, labels
    packed.rates[:] = np.arange(rows.shape[2]) < sizes[:, None]
    if machine.margin or machine.hidden_threshold:
        # w·x/|w| passes a level where the field of the unit row passes level·√n/|x|.
        levels = machine.hidden_threshold + machine.margin * packed.labels.astype(np.float64)
        with np.errstate(over="ignore"):
            offsets = np.sqrt(sizes)[:, None] * levels / np.maximum(norms.T, 1e-300)
        packed.offsets[:] = offsets.clip(-_UNREACHABLE, _UNREACHABLE)
    return Frame(packed, bases, norms[:count].T, radii)
