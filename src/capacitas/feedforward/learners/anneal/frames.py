"""The caller's patterns in the coordinates where learning is well conditioned."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners.anneal.kernels import Packed, pack_rows
from capacitas.feedforward.learners.anneal.lanes import aligned_zeros, padded
from capacitas.feedforward.machine import Machine

ENTRIES_AT_ONCE = 2**15
_UNREACHABLE = 1e6
_STABLE_EIGENVALUE = 10.0


@dataclass(frozen=True)
class Frame:
    """Packed patterns with `sizes[b]` coordinates in receptive field b.

    `bases[b]` takes weights in these coordinates to weights on the caller's inputs. There are no bases
    where the coordinates are the caller's own.
    """

    packed: Packed
    sizes: list[int]
    bases: list[Floats]

    def restore(self, weights: Array) -> Floats:
        """The kernels' weights as weights on the caller's inputs."""
        if not self.bases:
            return weights[:, : self.sizes[0]].astype(np.float64)
        groups = zip(np.split(weights, len(self.bases)), self.bases, strict=True)
        restored = np.concatenate([group[:, : basis.shape[1]] @ basis.T for group, basis in groups])
        # Inputs of extreme scale have weights whose squares would leave the range of float64.
        peaks = np.abs(restored).max(axis=1, keepdims=True)
        return restored / np.where(peaks > 0, peaks, 1.0)


def plain_frame(machine: Machine, inputs: Array, labels: Signs) -> Frame:
    """The inputs as they are."""
    return _frame(machine, inputs, labels, [])


def white_frame(machine: Machine, inputs: Array, labels: Signs) -> Frame:
    """Each receptive field whitened and cut at its rank, for a machine that sees only signs of fields."""
    bases = []
    for block in np.split(inputs, machine.blocks, axis=1):
        peaks = np.maximum(block.max(axis=0).astype(np.float64), -block.min(axis=0).astype(np.float64))
        gains = np.divide(1, peaks, out=np.zeros_like(peaks), where=peaks > 1e-290)
        eigenvalues, basis = _principal_axes(block, gains)
        basis /= np.sqrt(eigenvalues)
        basis *= gains[:, None]
        bases.append(basis)
    return _frame(machine, inputs, labels, bases)


def steady_frame(machine: Machine, inputs: Array, labels: Signs) -> Frame:
    """The inputs as they are, with each step cut to what their strongest direction allows."""
    frame = plain_frame(machine, inputs, labels)
    for rates, block in zip(frame.packed.rates, np.split(inputs, machine.blocks, axis=1), strict=True):
        rates[:] = _stable_rate(_principal_axes(block, np.ones(block.shape[1]))[0][-1])
    return frame


def _stable_rate(eigenvalue: Array | float) -> Array:
    """The factor on the weight step that keeps it stable along an axis with this eigenvalue of XᵀX."""
    return np.asarray(_STABLE_EIGENVALUE / np.maximum(eigenvalue, _STABLE_EIGENVALUE))


def _chunks(inputs: Array, least: int = 1) -> Iterator[tuple[slice, Floats]]:
    step = max(least, ENTRIES_AT_ONCE // inputs.shape[1])
    for start in range(0, len(inputs), step):
        part = slice(start, min(start + step, len(inputs)))
        yield part, np.array(inputs[part], dtype=np.float64, order="C")


def _unit_rows(rows: Floats) -> Floats:
    """Scale `rows` to unit norm in place, whatever their scale. Zero rows stay zero."""
    rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    rows /= np.maximum(np.sqrt(np.einsum("pn,pn->p", rows, rows)), 1e-30)[:, None]
    return rows


def _principal_axes(block: Array, gains: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of XᵀX up to its rank, for the unit rows X of `block * gains`."""
    from scipy.linalg import blas, eigh

    count, size = block.shape
    if count < size:
        rows = _unit_rows(block * gains)
        gram = (rows @ rows.T).T
    else:
        gram = np.zeros((size, size), order="F")
        for _, rows in _chunks(block, least=64):
            gram = blas.dsyrk(1.0, _unit_rows(rows * gains).T, 1.0, gram, lower=True, overwrite_c=True)
    eigenvalues, axes = eigh(gram, overwrite_a=True, check_finite=False)
    rank = max(1, int(np.count_nonzero(eigenvalues > 1e-13 * eigenvalues[-1])))
    eigenvalues, axes = np.maximum(eigenvalues[-rank:], 1e-30), axes[:, -rank:]
    if count < size:
        axes = rows.T @ (axes / np.sqrt(eigenvalues))
    return eigenvalues, axes


def _frame(machine: Machine, inputs: Array, labels: Signs, bases: list[Floats]) -> Frame:
    count, blocks = len(inputs), machine.blocks
    sizes = [basis.shape[1] for basis in bases] or [inputs.shape[1] // blocks] * blocks
    rows = aligned_zeros((padded(count), blocks, padded(max(sizes))), np.int16)
    scales, norms = np.zeros((2, len(rows), blocks))
    for part, chunk in _chunks(inputs, least=64 if bases else 1):
        source = chunk.reshape(len(chunk), blocks, -1)
        if bases:
            given, source = source, np.zeros((len(chunk), blocks, max(sizes)))
            for block, basis in enumerate(bases):
                source[:, block, : sizes[block]] = given[:, block] @ basis
        pack_rows(source, rows[part], scales[part], norms[part])
    packed = Packed(
        rows,
        scales=aligned_zeros(scales.T.shape),
        offsets=aligned_zeros(scales.T.shape),
        labels=aligned_zeros((len(rows),)),
        rates=aligned_zeros(rows.shape[1:]),
    )
    packed.scales[:], packed.labels[:count], packed.rates[:] = scales.T, labels, 1
    if machine.margin or machine.hidden_threshold:
        # w·x/|w| passes a level where the field of the unit row passes level·√n/|x|.
        levels = machine.hidden_threshold + machine.margin * packed.labels.astype(np.float64)
        with np.errstate(over="ignore"):
            offsets = np.sqrt(sizes)[:, None] * levels / np.maximum(norms.T, 1e-300)
        packed.offsets[:] = offsets.clip(-_UNREACHABLE, _UNREACHABLE)
    return Frame(packed, sizes, bases)
