"""The baseline: adaptive least action for a committee tree, as one would write it well in NumPy."""

import numpy as np


def numpy_ala(X, y, hidden, epsilon=5e-5, sweeps=1000):
    """Weights, steps and whether every pattern is stored, from float32 Gram matrices."""
    count, n = len(X), X.shape[1] // hidden
    signed = np.asarray(X, dtype=np.float32) * (np.asarray(y, dtype=np.float32) / np.float32(n**0.5))[:, None]
    blocks = [np.ascontiguousarray(block) for block in np.split(signed, hidden, axis=1)]
    grams = [block @ block.T for block in blocks]
    strengths = np.zeros((hidden, count))
    fields = np.zeros((hidden, count), dtype=np.float32)
    agree = np.zeros((hidden, count), dtype=np.int8)
    support = np.zeros(count, dtype=np.int8)
    steps, change = 0, 0.0
    while support[pattern := support.argmin()] <= hidden // 2 and steps < sweeps * count:
        own = fields[:, pattern]
        unit = np.where(own <= 0, own, -np.inf).argmax()
        row = grams[unit][pattern]
        delta = (1 - own[unit]) / row[pattern]
        strengths[unit, pattern] += delta
        fields[unit] += delta * row
        support -= agree[unit]
        agree[unit] = fields[unit] > 0
        support += agree[unit]
        steps, change = steps + 1, change + delta
        if steps % count == 0:
            if hidden * change < epsilon * count * np.vdot(strengths, fields):
                break
            change = 0.0
    weights = np.array([x.astype(np.float32) @ block for x, block in zip(strengths, blocks, strict=True)])
    return weights, steps, bool(support.min() > hidden // 2)
