"""The gradient steps of back-propagation: two matrix products, and compiled loops between them."""

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Vote
from capacitas.numerics.jit import kernel

_CLEAR = 1e-5  # a float32 field beyond this has the same sign in float64


class Descent:
    """The patterns, with columns and rows brought to a common scale, and the best weights so far."""

    def __init__(self, machine: Machine, inputs: Array, labels: Signs) -> None:
        count, blocks, output = len(inputs), machine.blocks, machine.output
        self.scales = np.maximum(inputs.max(axis=0), -inputs.min(axis=0).astype(np.float64))
        self.scales[self.scales == 0] = self.scales.max() or 1.0
        self.scales = self.scales.reshape(blocks, 1, -1)
        by_block = inputs.reshape(count, blocks, -1).transpose(1, 0, 2)
        self.rows = np.divide(by_block, self.scales, out=np.empty(by_block.shape, dtype=np.float32))
        spreads = np.sqrt(np.einsum("bpn,bpn->bn", self.rows, self.rows).clip(1))[:, None]
        self.rows /= spreads
        self.scales = self.scales / self.scales.min() * spreads
        self.rows *= (labels / np.sqrt(np.vecdot(self.rows, self.rows)).clip(1e-30))[:, :, None]

        # The fields are those of the rows y·x. `bias` is what then remains of the label.
        self.parity = not isinstance(output, Vote)
        self.votes: Floats = np.ones(machine.hidden)
        self.bias: Floats = labels.astype(np.float64) ** (machine.hidden + 1)
        if isinstance(output, Vote):
            unit = np.sqrt(np.mean(output.weights**2))
            self.votes, self.bias = output.weights / unit, labels * (-output.threshold / unit)
        self.best: Array = np.zeros((blocks, machine.hidden // blocks, self.rows.shape[2]), dtype=np.float32)
        self.fewest_errors, self.steps = count + 1, 0

    def run(self, gains: Floats, rate: float, output_gain: float, rng: np.random.Generator) -> None:
        """Descend from random weights, one step for each gain, unless the patterns are stored sooner."""
        weights: Array = rng.standard_normal(tuple(self.best.shape), dtype=np.float32)
        gradient, momentum = np.zeros_like(weights), np.zeros_like(weights)
        power = np.zeros(len(self.votes))
        activity = np.empty((*weights.shape[:2], len(self.bias)), dtype=np.float32)
        by_unit, columns = activity.reshape(len(self.votes), -1), self.rows.transpose(0, 2, 1)
        adam = [array.reshape(len(self.votes), -1) for array in (weights, gradient, momentum)]
        blame = np.empty(len(self.bias), dtype=np.float32)
        for step, gain in enumerate(gains.tolist()):
            _step(adam[0], adam[1], adam[2], power, rate, step, gain)
            np.tanh(np.matmul(weights, columns, out=activity), out=activity)
            errors = _forward(by_unit, self.votes, self.bias, self.parity, _CLEAR * gain, output_gain, blame)
            self.steps += 1
            if errors < self.fewest_errors:
                self.fewest_errors, self.best = errors, weights.copy()
                if not errors:
                    return
            _backward(by_unit, self.votes, self.bias, self.parity, np.tanh(blame, out=blame))
            np.matmul(activity, self.rows, out=gradient)

    def weights(self) -> Floats:
        """The best weights, for the inputs as given."""
        weights: Floats = (self.best / self.scales).reshape(len(self.votes), -1)
        return weights


@kernel(fastmath=True)
def _forward(
    activity: Array, votes: Floats, bias: Floats, parity: bool, clear: float, gain: float, output: Array
) -> int:
    """Write half the smooth output times `gain`, and count the errors of the machine with signs."""
    hidden, count = activity.shape
    smooth, sharp = bias.copy(), bias.copy()
    for unit in range(hidden):
        vote = votes[unit]
        if parity:
            for i in range(count):
                smooth[i] *= activity[unit, i]
                sharp[i] *= 1.0 if activity[unit, i] > clear else -1.0 if activity[unit, i] < -clear else 0.0
        else:
            for i in range(count):
                smooth[i] += vote * activity[unit, i]
                sharp[i] += vote if activity[unit, i] > clear else -vote
    errors = 0
    for i in range(count):
        output[i] = 0.5 * gain * smooth[i]
        errors += sharp[i] <= 0
    return errors


@kernel(fastmath=True)
def _backward(activity: Array, votes: Floats, bias: Floats, parity: bool, confidence: Array) -> None:
    """Replace each activity by minus the slope of the loss in its field, up to a common factor."""
    hidden, count = activity.shape
    blame = np.empty(count)
    for i in range(count):
        blame[i] = (1 - confidence[i]) * (bias[i] if parity else 1.0)
    if parity:
        for unit in range(hidden):
            for i in range(count):
                blame[i] *= activity[unit, i]
    for unit in range(hidden):
        for i in range(count):
            value = activity[unit, i]
            share = (1 / value if abs(value) > 1e-30 else 0.0) if parity else votes[unit]
            activity[unit, i] = blame[i] * share * (1 - value * value)


@kernel(fastmath=True)
def _step(
    weights: Array, gradient: Array, momentum: Array, power: Floats, rate: float, step: int, gain: float
) -> None:
    """One step of Adam along the sphere, with one second moment a unit. Each weight ends at about `gain`."""
    hidden, n = weights.shape
    for unit in range(hidden):
        square, along = 0.0, 0.0
        for j in range(n):
            square += weights[unit, j] ** 2
            along += weights[unit, j] * gradient[unit, j]
        radial = along / square if n > 1 else 0.0  # a lone weight can only change by passing through zero
        tangential = 0.0
        for j in range(n):
            slope = gradient[unit, j] - radial * weights[unit, j]
            momentum[unit, j] = 0.9 * momentum[unit, j] + 0.1 * slope
            tangential += slope * slope
        power[unit] = 0.99 * power[unit] + 0.01 * tangential
        size = 0.0
        if power[unit] > 1e-60:
            size = (rate if n > 1 else 4.0) * np.sqrt(square * (1 - 0.99**step) / power[unit])
        square = 0.0
        for j in range(n):
            weights[unit, j] += size * momentum[unit, j]
            square += weights[unit, j] ** 2
        factor = gain * np.sqrt(n / square)
        for j in range(n):
            weights[unit, j] *= factor
