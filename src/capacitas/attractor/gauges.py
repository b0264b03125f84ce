"""What a memory says of given states: their overlaps, errors and energies."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from capacitas.attractor.dynamics.analog import to_host
from capacitas.attractor.gibbs import Gibbs, mean_field_terms
from capacitas.attractor.inputs import (
    analog_rows,
    as_rows,
    flattened,
    pattern_indices,
)
from capacitas.attractor.models import MemoryModel
from capacitas.attractor.networks import Network
from capacitas.attractor.networks.couplings import Couplings
from capacitas.attractor.states import TwoValued
from capacitas.core.arrays import Array, Floats, numeric, slabs
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import NonNegative, checked

BATCH = 2**21  # entries


class Gauges:
    """The methods of `Memory` that look at states without moving them."""

    model: MemoryModel
    size: int
    shape: tuple[int, ...] | None
    _network: Network
    _kept: Any

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def _two_valued(self) -> bool:
        return isinstance(self.model.states, TwoValued)

    @property
    def _width(self) -> int:
        """The most numbers that working on one state takes."""
        return max(self.size, len(self))

    def _couplings(self, wanted: str) -> Couplings:
        if not isinstance(self._network, Couplings):
            raise CapacitasError(f"A {self.model.name} has no pairwise couplings, and so no {wanted}.")
        return self._network

    def _each(self, function: Callable[[Array], Floats], states: ArrayLike, analog: bool) -> Any:
        """`function` of one state or of a batch, a slab at a time."""
        if analog:
            rows, single = analog_rows(states, "states", self.size)
            parts = (to_host(rows[run, :]) for run in slabs(rows.shape[0], self._width, BATCH))
        else:
            array = numeric(flattened(states, "states", self.shape)[0], "states")
            rows, single = as_rows(array, "states", self.size), array.ndim == 1
            self.model.states.coding(rows, "states")
            parts = (self.model.states.read(rows[run]) for run in slabs(len(rows), self._width, BATCH))
        values = np.concatenate([function(part) for part in parts])
        return values[0] if single else values

    def _overlaps(self, states: Array) -> Floats:
        return self.model.states.overlaps(states, self._kept)

    def overlaps(self, states: ArrayLike, *, analog: bool = False) -> Any:
        """How like each stored pattern ξ a state S is: m = ξ·S/N, which is 1 for a ±1 pattern itself.

        Parameters
        ----------
        states
            One state, or one a row.
        analog
            Whether the states are real values, and not two-valued.

        Returns
        -------
        numpy.ndarray
            One row a state, and one column a pattern.
        """
        return self._each(self._overlaps, states, analog)

    def error(self, states: ArrayLike, pattern: ArrayLike | None = None, *, analog: bool = False) -> Any:
        """100(1 − m) for the overlap m, which is twice the percentage of wrong bits.

        Parameters
        ----------
        states
            One state, or one a row.
        pattern
            The index of the pattern to compare with, for all states or for each. By default the nearest.
        analog
            Whether the states are real values, and not two-valued.

        Returns
        -------
        numpy.ndarray
            One value a state.

        References
        ----------
        Garliauskas (2005), Eq. 25.
        """
        if not (self._two_valued and len(self)):
            raise CapacitasError("The error counts wrong bits, and this memory has no two-valued patterns.")
        overlaps = self.overlaps(states, analog=analog)
        if pattern is None:
            return 100 * (1 - overlaps.max(axis=-1))
        index = pattern_indices(pattern, len(self), overlaps.shape[:-1])
        return 100 * (1 - np.take_along_axis(overlaps, index[..., None], axis=-1)[..., 0])

    def energy(self, states: ArrayLike, *, analog: bool = False) -> Any:
        """The energy of a state S: −½ Σ W_ij S_i S_j + Σ h_i S_i, for couplings W and thresholds h.

        For a dense memory it is −Σ (ξ·S)^order, or −ln Σ exp(ξ·S). For a softmax memory it is
        −(1/β) ln Σ exp(β·similarity), plus |S|²/2 with the dot product.

        Parameters
        ----------
        states
            One state, or one a row.
        analog
            Whether the states are real values, and not two-valued.

        Returns
        -------
        numpy.ndarray
            One value a state.
        """
        network = (
            self._couplings("energy for analog states") if analog and self._two_valued else self._network
        )
        return self._each(network.energy, states, analog)

    def effective_energy(
        self, means: ArrayLike, fields: ArrayLike | None = None, *, temperature: float | None = None
    ) -> Any:
        """What the mean field minimises: E(V)/T + Σ (U_i V_i − ln cosh U_i).

        Parameters
        ----------
        means
            V, each neuron's mean activity from −1 to 1: one row, or several.
        fields
            U, each neuron's field over the temperature. By default artanh V, and then N ln 2 less the
            result is a lower bound on the `log_partition` of `gibbs`.
        temperature
            T, by default the model's.

        Returns
        -------
        numpy.ndarray
            One value a row.

        References
        ----------
        Garliauskas (2005), Eq. 14 and 16.
        """
        self._couplings("effective energy")
        energy = self.energy(means, analog=True) / self._temperature(temperature)
        v = to_host(analog_rows(means, "means", self.size)[0]).astype(np.float64)
        u = None if fields is None else to_host(analog_rows(fields, "fields", self.size)[0])
        return energy + mean_field_terms(v, u).reshape(np.shape(energy))

    def gibbs(self, *, temperature: float | None = None) -> Gibbs:
        """The exact thermal distribution over all 2^N states, for up to 26 neurons.

        Parameters
        ----------
        temperature
            By default the model's.

        Returns
        -------
        Gibbs
        """
        return Gibbs(self._couplings("enumeration"), self._temperature(temperature))

    def _temperature(self, temperature: float | None) -> float:
        chosen = self.model.temperature if temperature is None else temperature
        if not checked("temperature", chosen, NonNegative):
            raise CapacitasError("This needs a temperature above zero. Give one here or in the model.")
        return float(chosen)
