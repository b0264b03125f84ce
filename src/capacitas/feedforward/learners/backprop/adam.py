"""Annealed Adam for smooth units: full batches, on spheres, with a cross-entropy that sharpens."""

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.feedforward.learners import Attempt
from capacitas.feedforward.learners.anneal.packing import unpack
from capacitas.feedforward.learners.smooth_frame import SmoothFrame
from capacitas.feedforward.smooth import SmoothMachine

# The first and last temperature and rate, and the second layer's share of the rate.
_FOR_RELU = (0.9, 0.001), (2.6, 0.03), 0.02
_FOR_CURVES = (2.0, 0.003), (6.0, 0.1), 0.1
_MEMORY, _POWER_MEMORY = 0.96, 0.975
_STEEPEST = 1.6
_CELLS_A_UNIT, _REACH = 256, 10


class AnnealedAdam:
    """Minimises ln(1 + exp(−y·f/T)) while T and the rate fall. Flat regions are cured as in `anneal`."""

    def __init__(self, machine: SmoothMachine, inputs: Array, labels: Signs) -> None:
        self.machine, self.inputs, self.labels = machine, inputs, labels
        self.problem = problem = SmoothFrame(machine, inputs, labels, _STEEPEST)
        packed, count = problem.frame.packed, len(labels)
        self.width = int(packed.sizes.max())
        rows = unpack(packed.rows, slice(count))[:, :, : self.width] * packed.scales[:, :count, None]
        self.rows, self.signs = np.ascontiguousarray(rows), packed.labels[:count]
        self.columns = np.ascontiguousarray(rows.transpose(0, 2, 1))
        if not problem.relu:
            edges = np.arange(-_REACH * _CELLS_A_UNIT, _REACH * _CELLS_A_UNIT + 1) / _CELLS_A_UNIT
            values = problem.curve(edges).clip(-1e9, 1e9)
            slopes = np.gradient(values, edges) + 0.1 * problem.broad_slopes(edges)[[0, -1]]
            rises = np.diff(values, append=values[-1])
            self.cells = np.array([np.tile(values, 2), np.tile(rises, 2), slopes.ravel()], dtype=np.float32)
        self.best: Attempt | None = None
        self.errors, self.steps = count + 1, 0

    def run(self, steps: int, rate: float, rng: np.random.Generator) -> None:
        """Descend from random weights, unless the patterns are stored sooner."""
        machine, packed, signs = self.machine, self.problem.frame.packed, self.signs
        hidden, blocks, sizes = machine.hidden, machine.blocks, packed.sizes.astype(np.float32)
        *ranges, readout_pace = _FOR_RELU if self.problem.relu else _FOR_CURVES
        first = hidden * self.width
        values, gradient, momentum, power = np.zeros((4, first + hidden + 1), dtype=np.float32)
        weights, readout, slopes = values[:first].reshape(hidden, -1), values[first:], gradient[:first]
        paces = np.append(
            np.broadcast_to(packed.rates[:, : self.width] ** 0.5, weights.shape),
            readout_pace * np.array([machine.output.learned] * hidden + [machine.intercept]),
        ).astype(np.float32)
        weights[:] = rng.standard_normal(weights.shape) * (packed.rates[:, : self.width] > 0)
        if packed.floors.size:
            np.abs(weights, out=weights)
        readout[:], fewest, best = self.problem.first_readout(), len(signs) + 1, None
        temperatures, rates = (np.geomspace(*ends, steps).tolist() for ends in ranges)
        for step in range(steps):
            weights *= np.sqrt(sizes / (np.vecdot(weights, weights) + 1e-30))[:, None]
            readout *= (hidden / (readout[:-1] @ readout[:-1])) ** 0.5
            fields = (weights.reshape(blocks, -1, self.width) @ self.columns).reshape(hidden, -1)
            exact, cured, steepness = self._units(fields, readout, temperatures[step])
            errors = int(np.count_nonzero(signs * (readout[:-1] @ exact - readout[-1]) <= 0))
            self.steps += 1
            if errors < fewest or not errors:
                fewest, best = errors, (weights.copy(), readout.copy())
                if not errors and not self._keep(*best):
                    return
            margins = signs * (readout[:-1] @ cured - readout[-1])
            blame = signs * (1 - np.tanh(margins * (0.5 / temperatures[step])))
            steepness *= blame
            pulls = (steepness.reshape(blocks, -1, len(signs)) @ self.rows).reshape(hidden, -1)
            pulls *= readout[:-1, None]
            slopes[:] = (pulls - weights * (np.vecdot(pulls, weights) * (sizes > 1) / sizes)[:, None]).ravel()
            pushes = cured @ blame
            gradient[first:-1], gradient[-1] = (
                pushes - readout[:-1] * (pushes @ readout[:-1] / hidden),
                -blame.sum(),
            )
            momentum += (1 - _MEMORY) * (gradient - momentum)
            power += (1 - _POWER_MEMORY) * (gradient * gradient - power)
            size = rate * rates[step] * (1 - _POWER_MEMORY ** (step + 1)) ** 0.5 / (1 - _MEMORY ** (step + 1))
            values += size * paces * momentum / (np.sqrt(power) + 1e-12)
            if packed.floors.size:
                np.maximum(weights, packed.floors[: self.width], out=weights)
        if best:
            self._keep(*best)

    def _units(self, fields: Array, readout: Array, temperature: float) -> tuple[Array, Array, Array]:
        """φ, φ as the loss sees it, and the slope that the gradient uses."""
        if not self.problem.relu:
            places = fields.clip(-_REACH, _REACH) * _CELLS_A_UNIT + _REACH * _CELLS_A_UNIT
            whole = np.floor(places)
            down = np.outer(readout[:-1], self.signs) < 0
            value, rise, slope = self.cells.take(
                whole.astype(np.intp) + down * (self.cells.shape[1] // 2), axis=1
            )
            value += rise * (places - whole)
            return value, value, slope
        allied = fields + np.minimum(np.outer(np.sign(readout[:-1]) * 1e9, self.signs), 0)
        linear = (fields == allied.max(axis=0)) & (self.signs * readout[-1] >= 0)
        value, slope = np.maximum(fields, 0), 0.5 + 0.5 * np.tanh(fields * (0.25 / temperature))
        return value, value + (fields - value) * linear, np.maximum(slope, linear)

    def _keep(self, weights: Array, readout: Array) -> int:
        """Keep these values if they are the best in float64, and return the fewest errors so far."""
        found, extras = self.problem.restore(weights, readout)
        errors = int(np.count_nonzero(~self.machine.right(found, self.inputs, self.labels, extras)))
        if errors < self.errors:
            self.errors, self.best = errors, Attempt(found, 0, "", **extras._asdict())
        return self.errors
