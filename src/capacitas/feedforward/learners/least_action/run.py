"""One run of least action: its state, and the loop around the compiled steps."""

import math

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners import Attempt
from capacitas.feedforward.learners.least_action import steps
from capacitas.feedforward.learners.least_action.gram import Gram
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Vote
from capacitas.numerics.alignment import aligned_zeros, padded

_FIELDS_A_CALL = 2**26
_FEW_INPUTS = 100  # up to here a row costs less to build than to foresee
_DOUBTFUL = 1e-3  # float32 fields drift by far less than this share of their spread


class Run:
    """The embedding strengths x, with the fields and keys that `steps.advance` keeps in step with them."""

    def __init__(
        self, machine: Machine, inputs: Array, labels: Signs, strengths: Floats, gigabytes: float
    ) -> None:
        self.gram = Gram(inputs, labels, machine.blocks, gigabytes)
        self.strengths, self.labels = strengths, labels
        hidden, self.count = strengths.shape
        self.stride = 1 << self.count.bit_length()
        self.parity = not isinstance(machine.output, Vote)
        usable = np.broadcast_to(self.gram.inverse_diagonal > 0, strengths.shape)
        if isinstance(machine.output, Vote):
            self.votes, needed = _whole_votes(machine.output, self.stride)
            self.offsets = np.arange(self.count) - np.where(labels > 0, *needed)
            self.hopeless = self.votes @ usable + self.offsets < 0
        else:
            self.votes = np.zeros(hidden, dtype=np.int32)
            self.hopeless = ~usable.all(axis=0)
        self.fields = aligned_zeros((hidden, padded(self.count)))
        self.keys = aligned_zeros((padded(self.count),), self.votes.dtype)
        self.best, self.pending = strengths.copy(), np.empty((self.count, 2), dtype=np.int64)
        self.progress = np.zeros(7)
        if strengths.any():
            weights = self.gram.weights(strengths).astype(np.float32)
            self.fields[:, : self.count] = self.gram.fields(weights, slice(None))
        self._set_keys()

    def _set_keys(self) -> None:
        """Derive the keys from the fields. Patterns that no weights can store are passed over."""
        fields = self.fields[:, : self.count]
        if self.parity:
            odd_wanted = (self.labels < 0) & (len(fields) % 2 == 0)
            keys = -((fields < 0).sum(axis=0) % 2 ^ odd_wanted) - 2 * (fields == 0).sum(axis=0)
            keys[self.hopeless] = 2 * len(fields) + 2
        else:
            keys = self.votes @ (fields > 0) + self.offsets
            keys[self.hopeless] = self.votes.sum()
        self.keys[: self.count] = keys
        self.progress[steps.FEWEST_ERRORS] = self.count + 1

    def finish(self, *, adaptive: bool, cyclic: bool, epsilon: float, most_steps: int) -> Attempt:
        """Take steps until every pattern is stored, the weights stall, or the steps run out."""
        gram, progress, best = self.gram, self.progress, self.best
        state = self.fields, self.keys, self.votes, gram.rows, gram.slots, gram.inverse_diagonal
        arrays = steps.Arrays(*state, self.strengths, best, self.pending, progress)
        method = steps.Method(gram.n, self.stride, self.parity, adaptive, cyclic or self.parity, epsilon)
        chunk = 1 + _FIELDS_A_CALL // (self.count + 200)
        while True:
            outcome = steps.advance(arrays, method, min(most_steps, int(progress[steps.STEPS]) + chunk))
            if outcome == steps.NEEDS_ROW:
                self._build_rows(int(progress[steps.UNIT]), int(progress[steps.PATTERN]))
            elif outcome != steps.PAUSED or progress[steps.STEPS] >= most_steps:
                weights = gram.weights(best)
                if outcome != steps.SOLVED or self._confirm(weights):
                    break
        reason = {
            steps.SOLVED: "some patterns have too many inputs of zero, or near it, to be stored",
            steps.STALLED: f"the weights changed by less than epsilon={epsilon:g}",
            steps.PAUSED: f"the limit of {most_steps:,} steps was reached",
        }[outcome]
        return Attempt(weights, int(progress[steps.STEPS]), reason, embedding=best.T / gram.unit)

    def _confirm(self, weights: Floats) -> bool:
        """Recompute the fields near zero in float64, and say whether the patterns are still stored."""
        fields = self.fields[:, : self.count]
        spread = np.sqrt(np.vecdot(weights, weights))[:, None]
        inverse_diagonal = self.gram.inverse_diagonal
        doubtful = np.flatnonzero((fields**2 * inverse_diagonal < (_DOUBTFUL * spread) ** 2).any(axis=0))
        if not len(doubtful):
            return True
        exact = self.gram.fields(weights, doubtful)
        exact[exact**2 * inverse_diagonal[:, doubtful] < (1e-6 * spread) ** 2] = 0
        if (np.sign(exact) == np.sign(fields[:, doubtful])).all():
            return True
        fields[:, doubtful] = exact
        self._set_keys()
        return bool(self.keys.min() >= 0)

    def _build_rows(self, unit: int, pattern: int) -> None:
        """Build the row that is needed now, together with those likeliest to be needed later."""
        shared = len(self.gram.slots) == 1
        block = 0 if shared else unit
        if self.gram.n <= _FEW_INPUTS:
            self.gram.build_one(block, pattern)
            return
        fields = self.fields[:, : self.count]
        remoteness = np.abs(fields)
        if not self.parity:
            # A step takes the wrong vote nearest zero, so units below the median are rarely taken.
            median = np.sort(fields, axis=0)[len(fields) // 2]
            remoteness = np.maximum(median - fields, 0) + np.maximum(fields, 0)
        remoteness /= fields.std() or 1
        if shared:
            remoteness = remoteness.min(axis=0, keepdims=True)
        # Low indices go first, and the fields of far higher ones will have changed before their turn.
        remoteness += np.maximum(np.arange(self.count) - pattern, 0) / self.count
        remoteness[block, pattern] = -1
        self.gram.build_batch(block, remoteness)


def _whole_votes(output: Vote, stride: int) -> tuple[Array, tuple[int, int]]:
    """The votes, and those that labels +1 and −1 need, as whole multiples of `stride`."""
    votes, threshold = output.weights, output.threshold
    if output.votes is not None and (votes.sum() * stride >= 2**30 or (votes % 1).any()):
        scale = 2.0**60 / stride / votes.sum()
        votes, threshold = np.round(votes * scale), threshold * scale
    total = float(votes.sum())
    positive, negative = (stride * (math.floor((total + y * threshold) / 2) + 1) for y in (1, -1))
    return votes.astype(np.int32 if total * stride < 2**30 else np.int64) * stride, (positive, negative)
