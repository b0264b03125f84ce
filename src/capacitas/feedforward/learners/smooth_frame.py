"""A two-layer network's problem at unit scale, as both of its learners work on it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners.anneal import coordinates
from capacitas.feedforward.learners.scope import smooth_load
from capacitas.feedforward.machine import Extras
from capacitas.feedforward.smooth import SmoothMachine
from capacitas.numerics.centring import centre_of, typical_size

_STRIDES = np.array([-3, -2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2, 3])[:, None]


class SmoothFrame:
    """Rows on which weights with |w|² = n give fields h of order one, and the curve of h at unit spread.

    An intercept is the weight of one more input. A learned readout leaves the lengths of the weights free,
    so the inputs may be centred and whitened, and the gain of the curve is the learner's to choose, up to
    `steepest`.
    """

    def __init__(self, machine: SmoothMachine, inputs: Array, labels: Signs, steepest: float) -> None:
        self.machine, self.centre, self.constant = machine, np.zeros(inputs.shape[1]), 1.0
        learned, bare = machine.output.learned, replace(machine, intercept=False)
        if machine.intercept:
            if learned:
                self.centre = centre_of(inputs)
                inputs = inputs - self.centre
                self.constant = typical_size(inputs)
            inputs = machine.with_constant(inputs, self.constant)
        stable = coordinates.stable_eigenvalue(smooth_load(machine) * machine.hidden)
        self.frame = frame = coordinates.settled_frame(bare, inputs, labels, stable)
        packed = frame.packed
        if machine.intercept and packed.floors.size:
            packed.floors[packed.sizes[0] - 1] = -np.inf

        roots = np.sqrt(packed.sizes[:: machine.hidden // machine.blocks])
        if learned:
            self.gain, self.radii = (
                self._free_gain(steepest),
                np.array([typical_size(row) for row in frame.norms]),
            )
        else:
            self.gain = typical_size(frame.norms / roots[:, None])
            self.radii = self.gain * roots
        packed.scales[:, : len(labels)] *= frame.norms / self.radii[:, None]
        self.relu = machine.output.activation == "relu"
        fields = np.linspace(-3, 3, 601)
        with np.errstate(all="ignore"):
            values = machine.output.activation(self.gain * fields)
            self.spread = self.gain if self.relu else typical_size(values - values.mean())

    def _free_gain(self, steepest: float) -> float:
        """Sigmoids store most when they are steep, and the more so the more units share the inputs."""
        activation, machine = self.machine.output.activation, self.machine
        if not activation.among("tanh", "erf"):
            return 1.0
        return min(max(1.0, machine.hidden * 0.6), steepest) / float(getattr(activation, "gain", 1.0))

    def curve(self, fields: Floats) -> Floats:
        """φ at these fields of the frame."""
        return self.machine.output.activation.sampled(self.gain * fields) / self.spread

    def broad_slopes(self, fields: Floats) -> Floats:
        """Slopes that lead out of flat regions. A monotonic curve has one row, its mean slope over ±2.

        Any other has two: the steepest chord that leads up, and the steepest that leads down. Its local
        slope often misleads, so they count eightfold.
        """
        values = self.curve(fields)
        chords = (self.curve(fields + _STRIDES) - values) / _STRIDES
        if chords.min() >= 0 or chords.max() <= 0:
            return np.asarray(chords[[1, -2]].mean(axis=0, keepdims=True))
        ways = (way * np.sign(_STRIDES) for way in (1, -1))
        return np.array([8 * np.choose((chords * way).argmax(axis=0), chords) for way in ways])

    def first_readout(self) -> Floats:
        """The fixed readout, and last a θ that about balances it if θ is learned."""
        weights = self.machine.output.weights
        level = self.curve(np.arange(-17, 18) / 10).mean() if self.machine.intercept else 0.0
        return np.append(weights, weights.sum() * level)

    def restore(self, weights: Array, readout: Array) -> tuple[Floats, Extras]:
        """For the caller's inputs, given the weights and the readout with θ last."""
        machine, readout = self.machine, readout.astype(np.float64)
        found = self.frame.mapped(weights) * (self.gain / self.radii)[:, None]
        if not machine.output.learned:
            found[~found.any(axis=1), 0] = 1  # a unit whose inputs are all zero
            found /= np.linalg.norm(found, axis=1, keepdims=True)
            readout[:-1] = machine.output.weights
        intercepts = np.zeros(machine.hidden)
        if machine.intercept:
            found, intercepts = found[:, :-1].copy(), found[:, -1] * self.constant
            intercepts -= machine.sums(found, self.centre[None])[0]
        return found, Extras(intercepts, readout[:-1], float(readout[-1] * self.spread))
