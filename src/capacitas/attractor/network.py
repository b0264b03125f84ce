"""What the two-state dynamics need of a built network, whether its couplings are pairwise or not."""

from __future__ import annotations

from capacitas.core.arrays import Array, Floats, Signs


class Sweeper:
    """A batch of ±1 states, with whatever running sums make single-neuron updates cheap."""

    def __init__(self, states: Signs, sums: Array) -> None:
        self.states, self.sums = states, sums

    def sweep(self, order: Array, bars: Floats) -> Array:
        """Set each neuron in turn to +1 if its drive reaches its bar, else to −1. Says which states changed.

        `bars` has one row for each state, or one row for all.
        """
        raise NotImplementedError

    def keep(self, rows: Array) -> None:
        self.states, self.sums = self.states[rows], self.sums[rows]


class Network:
    """A neuron's field is `unit` times its drive. Drives are whole where possible, so ties are exact."""

    size: int
    unit: float
    thresholds: Floats

    def drives(self, states: Array) -> Array:
        """The drive on each neuron. An int8 state may hold zeros, for neurons that are silent."""
        raise NotImplementedError

    def energy(self, states: Array) -> Floats:
        raise NotImplementedError

    def sweeper(self, states: Signs, sweeps: int) -> Sweeper:
        """The cheapest way to update `states` in place for about this many sweeps."""
        raise NotImplementedError

    def bars(self) -> Floats:
        """The least drive that gives +1, as one row. The slack keeps rounding from deciding a tie (Eq. 6)."""
        return self.thresholds[None] / self.unit - 1e-9
