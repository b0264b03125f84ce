"""How a memory's couplings are held and swept, and what the dynamics need of any built network."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.core.errors import CapacitasError


class Network(ABC):
    """What a `MemoryModel` builds from its patterns, and the dynamics run on. A subclass needs only `drives`.

    A neuron's field is `unit` times its drive. Drives are whole where possible, so that ties are exact.

    Parameters
    ----------
    size
        The number of neurons.
    unit
        The field that a drive of 1 stands for.

    Attributes
    ----------
    thresholds : numpy.ndarray
        The field at which each neuron switches.
    gain : float
        The mean field of a stored pattern.
    note : str
        Anything that the memory's user must be told.
    resting, read_noise : float
        A synapse passes on S − `resting`, and each reading adds noise of deviation `read_noise` to it.

    Examples
    --------
    >>> class Nearest(cap.Network):
    ...     def __init__(self, patterns):
    ...         super().__init__(patterns.size)
    ...         self.signs = patterns.signs(float)
    ...
    ...     def drives(self, states):
    ...         return self.signs[(states @ self.signs.T).argmax(axis=1)]
    """

    resting = 0.0
    read_noise = 0.0

    def __init__(self, size: int, unit: float = 1.0) -> None:
        self.size, self.unit, self.thresholds = size, unit, np.zeros(size)
        self.gain, self.note = 1.0, ""

    @abstractmethod
    def drives(self, states: Array) -> Array:
        """The drive on each neuron, one row a state. An int8 state may hold zeros, for silent neurons."""

    def energy(self, states: Array) -> Floats:
        """The energy of each state."""
        raise CapacitasError("This kind of memory defines no energy.")

    def sweeper(self, states: Signs, sweeps: int) -> Sweeper:
        """The cheapest way to take `states`, which it may overwrite, through about this many sweeps."""
        return _Recomputing(states, self)

    def usual_active(self) -> int:
        """How many neurons a stored pattern has at +1."""
        raise CapacitasError("This memory has no patterns to count active neurons in. Use winners:active=K.")

    def bars(self) -> Floats:
        """The least drive that gives +1, as one row. The slack keeps rounding from deciding a tie."""
        return self.thresholds[None] / self.unit - 1e-9


class Sweeper(ABC):
    """A batch of ±1 states, with whatever running sums make single-neuron updates cheap."""

    def __init__(self, states: Signs, sums: Array) -> None:
        self.states, self.sums = states, sums

    @abstractmethod
    def sweep(self, order: Array, bars: Floats) -> Array:
        """Set each neuron in turn to +1 if its drive reaches its bar, else to −1. Says which states changed.

        `bars` has one row for each state, or one row for all.
        """

    def keep(self, rows: Array) -> None:
        self.states, self.sums = self.states[rows], self.sums[rows]


class _Recomputing(Sweeper):
    """Asks for a state's drives again after each flip, which serves any network."""

    def __init__(self, states: Signs, network: Network) -> None:
        super().__init__(states, np.array(network.drives(states), np.float64))
        self.network = network

    def sweep(self, order: Array, bars: Floats) -> Array:
        changed = np.zeros(len(self.states), np.bool_)
        for i in order:
            if (flips := (self.sums[:, i] >= bars[:, i]) != (self.states[:, i] > 0)).any():
                self.states[flips, i] *= -1
                self.sums[flips] = self.network.drives(self.states[flips])
                changed |= flips
        return changed
