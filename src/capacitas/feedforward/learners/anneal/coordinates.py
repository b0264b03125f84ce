"""The caller's patterns in coordinates where learning is well conditioned."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.core.threads import share
from capacitas.feedforward.learners.anneal.layout import Packed, new_rounded, new_work
from capacitas.feedforward.learners.anneal.packing import pack, unpack
from capacitas.feedforward.learners.anneal.products import gram_part, round_weights
from capacitas.feedforward.learners.scope import CHEAP_TO_WHITEN
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product, Vote, sign_rows
from capacitas.feedforward.smooth import Readout
from capacitas.feedforward.weights import Discrete
from capacitas.numerics.alignment import LANES, aligned_zeros, padded
from capacitas.numerics.centring import typical_size
from capacitas.numerics.whitening import principal_axes

_ROWS_SAMPLED = 1024
_UNREACHABLE = 1e6
_POWER_STEPS = 8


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
    frame.packed.rates[:] *= stable / np.maximum(stable, _top_eigenvalues(frame.packed))[:, None]


def looks_white(frame: Frame) -> bool:
    """Whether no direction stands out and no input is faint, so that whitening would gain little."""
    packed, size, count = frame.packed, frame.packed.sizes[0], len(frame.packed.labels)
    if _top_eigenvalues(packed).max() >= stable_eigenvalue(count / size):
        return False
    powers, stride = np.zeros(packed.rates.shape), -(-count // _ROWS_SAMPLED)
    for part in slabs(count, powers.size / stride, 2**17, stride):
        sample = slice(part.start, part.stop, stride)
        powers += (packed.scales[:, None, sample] ** 2 @ unpack(packed.rows, sample) ** 2)[:, 0]
    return bool((4 * powers[:, :size].min(axis=1) > powers[:, :size].max(axis=1)).all())


def conditioned_frame(machine: Machine, inputs: Array, labels: Signs, stable: float) -> Frame:
    """The best coordinates that real weights with this margin and threshold allow."""
    return (
        _white_frame(machine, inputs, labels)
        if machine.scale_free
        else _turned_frame(machine, inputs, labels, stable)
    )


def settled_frame(
    machine: Machine, inputs: Array, labels: Signs, stable: float, plain: list[Frame] | None = None
) -> Frame:
    """The coordinates for long runs. Constrained weights cannot be turned, so their steps are cut instead.

    A plain frame that exists already comes in a list, so that it can be freed before the next is made.
    """
    real, frame = machine.weight_type == "real", plain.pop() if plain else None
    if real and inputs.shape[1] // machine.blocks <= CHEAP_TO_WHITEN:
        frame = None
    else:
        frame = frame or plain_frame(machine, inputs, labels)
        if not real:
            steady(frame, stable)
        elif not looks_white(frame):
            frame = None
    frame = frame or conditioned_frame(machine, inputs, labels, stable)
    if real:  # long descents take longer steps, which many units that move together cannot bear
        frame.packed.accord[:] = _accord(machine, min(1.5, 4.5 / machine.hidden))
    return frame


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
    return np.split(np.asarray(inputs), machine.blocks, axis=1)


def _unit_rows(rows: Floats) -> Floats:
    """Scale `rows` to unit norm in place, whatever their scale. Zero rows stay zero."""
    rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    rows /= np.maximum(np.sqrt(np.einsum("pn,pn->p", rows, rows)), 1e-30)[:, None]
    return rows


def _principal_axes(block: Array, gains: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of XᵀX up to its rank, for the unit rows X of `block * gains`."""
    return principal_axes(lambda part: _unit_rows(block[part] * gains), *block.shape)


def _top_eigenvalues(packed: Packed) -> Floats:
    """The top eigenvalue of each receptive field's XᵀX, roughly, by power iteration."""
    (totals, scratches), rounded = new_work(packed, len(packed.rates)), new_rounded(*packed.rates.shape)
    present, parts = packed.rates > 0, range(len(totals.errors))
    vectors = np.random.default_rng(0).standard_normal(present.shape, dtype=np.float32) * present
    vectors *= 1e6  # so that no field is left out of the second product as faint
    length = np.maximum(np.linalg.norm(vectors, axis=1), 1e-30)

    def multiply(thread: int) -> None:
        for part in parts[thread :: len(scratches)]:
            gram_part(packed, rounded, scratches[thread], totals, part)

    for _ in range(_POWER_STEPS):
        round_weights(vectors, rounded)
        share(multiply, range(len(scratches)), len(scratches))
        vectors = totals.gradients.sum(axis=0) * present
        totals.gradients[:] = 0
        eigenvalues = np.maximum(np.linalg.norm(vectors, axis=1) / length, 1e-30)
        vectors /= eigenvalues[:, None]
    return np.asarray(eigenvalues)


def _accord(machine: Machine, kept: float = 1.5) -> Array:
    """Fully wired units that all move toward the label change the output far more than any other step does.

    That direction is each unit's correlation with the output. Steps along it are cut to `kept`/K.
    """
    output = machine.output
    if machine.wiring == "tree" or isinstance(output, Product | Readout):
        return np.zeros(machine.hidden, dtype=np.float32)
    sway = (
        output.weights if isinstance(output, Vote) else output.table @ sign_rows(output.hidden).astype(float)
    )
    return (sway * np.sqrt(max(0, 1 - kept / machine.hidden) / (sway @ sway or 1))).astype(np.float32)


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
    rows, scales, norms = pack(inputs, blocks, bases)
    patterns, size = scales.shape[1], padded(sizes.max(), 2 * LANES)
    packed = Packed(
        rows,
        scales=aligned_zeros(scales.shape),
        blur=math.sqrt(sizes.max() * np.mean(scales**2) / 12) if len(rows) > 1 else 0.0,
        offsets=aligned_zeros(scales.shape),
        labels=aligned_zeros((patterns,)),
        rates=aligned_zeros((blocks, size)),
        sizes=np.repeat(sizes, machine.hidden // blocks),
        accord=_accord(machine),
        ones=aligned_zeros((blocks, patterns * machine.intercept)),
        floors=aligned_zeros((size * (machine.weight_type == "non-negative"),)),
        levels=_levels(machine),
    )
    radii = np.ones(blocks)
    if machine.intercept:
        radii = np.array([typical_size(lengths) for lengths in norms[:, :count]])
        # A short row's field is mostly the intercept, so it is not scaled up in full.
        lengths = np.maximum(norms, radii[:, None] / 2)
        scales, norms = scales * (norms / lengths), lengths
        packed.ones[:, :count] = radii[:, None] / norms[:, :count]
    packed.scales[:], packed.labels[:count] = scales, labels
    packed.rates[:] = np.arange(size) < sizes[:, None]
    if machine.margin or machine.hidden_threshold:
        # w·x/|w| passes a level where the field of the unit row passes level·√n/|x|.
        levels = machine.hidden_threshold + machine.margin * packed.labels.astype(np.float64)
        with np.errstate(over="ignore"):
            offsets = np.sqrt(sizes)[:, None] * levels / np.maximum(norms, 1e-300)
        packed.offsets[:] = offsets.clip(-_UNREACHABLE, _UNREACHABLE)
    return Frame(packed, bases, norms[:, :count], radii)
