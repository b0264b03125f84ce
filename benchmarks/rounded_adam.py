"""The gradient baseline for trees of sign units with constrained weights, in plain NumPy."""

import numpy as np

import capacitas as cap


class RoundedAdam(cap.Learner):
    """Full-batch Adam on a logistic loss that sharpens as the rate falls.

    Levels are rounded straight through, and non-negative weights are projected. Units in a vote are tanh.
    """

    steps: int = 10_000
    rates: tuple[float, float] = (0.2, 0.01)
    gains: tuple[float, float] = (1.0, 25.0)

    def obstacle(self, machine):
        return machine.uncovered(["non-negative", "ternary", "levels"], ["tree"])

    def typical_load(self, machine):
        return 0.8 * cap.Anneal().typical_load(machine)

    def train(self, machine, inputs, labels, rng):
        hidden, allowed = machine.hidden, machine.weight_type
        rows = (inputs * labels[:, None]).astype(np.float32).reshape(len(inputs), hidden, -1)
        rows = np.ascontiguousarray(rows.transpose(1, 0, 2))
        levels = getattr(allowed, "levels", None)
        low, high = (levels[0], levels[-1]) if levels else (0, np.inf)
        stride = (high - low) / 2 if levels else 1
        latent = rng.uniform(low, high if levels else 1, (hidden, rows.shape[2]))
        momentum, power = np.zeros((2, *latent.shape))
        schedule = np.geomspace(*zip(self.rates, self.gains, strict=True), self.steps).tolist()
        steps = 0
        for rate, gain in schedule:
            steps += 1
            weights = allowed.nearest(latent) if levels else latent
            norms = np.sqrt(np.vecdot(weights, weights))[:, None] + 1e-9
            directions = (weights / norms).astype(np.float32)
            fields = (rows @ directions[:, :, None])[:, :, 0]
            if 2 * (fields > 1e-6).sum(axis=0).min() > hidden:
                break
            if hidden == 1:
                pulls = 1 - np.tanh(gain * fields)
            else:
                votes = np.tanh(gain * fields)
                pulls = (1 - np.tanh(3 * votes.sum(axis=0))) * (1 - votes * votes)
            gradient = (pulls[:, None] @ rows)[:, 0]
            gradient -= directions * np.vecdot(gradient, directions)[:, None]
            momentum += 0.1 * (gradient - momentum)
            power += 0.025 * (gradient * gradient - power)
            latent = latent if levels else latent * (latent.shape[1] ** 0.5 / norms)
            latent = (latent + rate * stride * momentum / (np.sqrt(power) + 1e-12)).clip(low, high)
        return cap.Attempt(weights, steps, "the steps ran out")
