"""Exact thermal averages of a small network, by enumeration."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from capacitas.attractor.networks.couplings import Couplings
from capacitas.attractor.networks.switches import Switches
from capacitas.core.arrays import Floats, Signs, slabs
from capacitas.core.errors import CapacitasError

MOST_NEURONS = 26


def _states(numbers: range, size: int) -> Signs:
    octets = np.arange(numbers.start, numbers.stop, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return np.asarray(2 * np.unpackbits(octets, axis=1, count=size, bitorder="little").view(np.int8) - 1)


class Gibbs:
    """The thermal distribution of a small memory, P(S) = exp(−E(S)/T)/Z, from `Memory.gibbs`.

    It lists all 2^N states S. In state number k, neuron i is +1 if bit i of k is set.

    Attributes
    ----------
    probabilities
        P for each of the 2^N states.
    log_partition, free_energy, energy, entropy
        ln Z, −T ln Z, ⟨E⟩ and −⟨ln P⟩, where ⟨·⟩ is the average over P.
    means, correlations
        ⟨S_i⟩ and ⟨S_i S_j⟩.

    References
    ----------
    Garliauskas (2005), Eq. 7 and 8.

    Examples
    --------
    >>> memory = cap.store(cap.Hopfield(), [[1, -1, 1, -1, 1]])
    >>> memory.gibbs(temperature=1).probabilities.shape
    (32,)
    """

    def __init__(self, couplings: Couplings, temperature: float) -> None:
        self.size, self.temperature = couplings.size, temperature
        if self.size > MOST_NEURONS:
            raise CapacitasError(
                f"Enumeration takes at most {MOST_NEURONS} neurons, not {self.size}. "
                "Sample a larger network with asynchronous dynamics at a temperature."
            )
        if couplings.read_noise or isinstance(couplings, Switches):
            raise CapacitasError("Enumeration covers neither read noise nor the willshaw rule. Use recall.")
        if not couplings.symmetric:
            raise CapacitasError(
                "These couplings are asymmetric, so the dynamics has no Gibbs distribution. "
                "Use symmetric dilution, no stuck devices, and any rule but max-margin and fault-aware."
            )
        weights, thresholds = couplings.unit * couplings.matrix(np.float64), couplings.thresholds
        # With the neurons in two halves, the energies form a table that one matrix product fills.
        half = self.size // 2
        low, high = slice(0, half), slice(half, None)
        columns, rows = (_states(range(2**n), n).astype(np.float64) for n in (half, self.size - half))

        def within(states: Floats, part: slice) -> Floats:
            return np.asarray(((states @ weights[part, part] / 2 - thresholds[part]) * states).sum(axis=1))

        table = rows @ weights[high, low] @ columns.T
        table += within(rows, high)[:, None]
        table += within(columns, low)
        ground = -table.max()
        table += ground
        table /= temperature
        np.exp(table, out=table)
        total = table.sum()
        table /= total
        of_rows, of_columns, across = table.sum(axis=1), table.sum(axis=0), rows.T @ table @ columns
        self.probabilities = table.ravel()
        self.means = np.concatenate([of_columns @ columns, of_rows @ rows])
        self.correlations = np.block(
            [[columns.T * of_columns @ columns, across.T], [across, rows.T * of_rows @ rows]]
        )
        self.log_partition = float(np.log(total) - ground / temperature)
        self.free_energy = -temperature * self.log_partition
        self.energy = float(thresholds @ self.means - (weights * self.correlations).sum() / 2)
        self.entropy = (self.energy - self.free_energy) / temperature

    @cached_property
    def states(self) -> Signs:
        """All 2^N states as ±1, in the order of `probabilities`."""
        return _states(range(2**self.size), self.size)

    def average(self, function: Callable[[Floats], ArrayLike]) -> Any:
        """The thermal average of a function that maps a batch of ±1 states to one result for each."""
        total: Any = 0.0
        for run in slabs(2**self.size, self.size):
            states = _states(range(run.start, run.stop), self.size).astype(np.float64)
            values = np.asarray(function(states))
            if values.shape[:1] != (len(states),):
                raise CapacitasError(
                    f"The function must give one result for each row: it gave shape {values.shape} "
                    f"for states of shape {states.shape}."
                )
            total = total + np.tensordot(self.probabilities[run], values, axes=1)
        return total

    def __repr__(self) -> str:
        return f"Gibbs({self.size} neurons, T={self.temperature:g}, free_energy={self.free_energy:.6g})"


def mean_field_terms(means: Floats, fields: Floats | None) -> Floats:
    """Σ (U_i V_i − ln cosh U_i) for each row of means V. By default U = artanh V."""
    if fields is not None:
        if fields.shape != means.shape:
            raise CapacitasError(f"fields must have one row for each of the {len(means)} rows of means.")
        return np.asarray((fields * means - np.logaddexp(fields, -fields) + np.log(2)).sum(axis=1))
    if np.abs(means).max() > 1 + 1e-6:
        raise CapacitasError("means must lie between −1 and 1, as averages of ±1 states do.")
    both = 1 + np.stack([means, -means])
    return np.asarray((both * np.log(np.where(both > 0, both, 1))).mean(axis=0).sum(axis=1))
