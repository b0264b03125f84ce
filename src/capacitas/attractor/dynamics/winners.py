"""Dynamics that keep the most excited neurons, as fast inhibition would."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from capacitas.attractor.dynamics.synchronous import Sync
from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield
    from capacitas.attractor.networks import Network


class Winners(Sync):
    """At each step the neurons with the largest fields fire, and so does any that ties with the last of them.

    Parameters
    ----------
    steps
        The most updates. By default 1000, and 100 with any temperature or read noise.
    anneal_from
        A temperature to cool from, down to the model's own, over the first half of the steps.
    active
        How many neurons win. By default the mean number in the stored patterns, or for the Willshaw rule
        the least.

    Examples
    --------
    >>> model = cap.Hopfield(rule="covariance", dynamics=cap.Winners())
    >>> memory = cap.store(model, np.eye(4, dtype=int).repeat(3, axis=1))
    >>> memory.recall([1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]).states.tolist()
    [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    """

    active: Count | None = None

    def obstacle(self, model: Hopfield) -> str | None:
        if model.threshold:
            return "they set their own threshold at each step, so leave the model's at 0"
        return super().obstacle(model)

    def firing(self, network: Network, drives: Array, bars: Array) -> Array:
        active = self.active or max(1, network.usual_active())
        if active > network.size:
            raise CapacitasError(f"active={active} is more than the {network.size} neurons.", "active")
        excess = drives if np.isfinite(bars[0, 0]) and (bars == bars[0, 0]).all() else drives - bars
        last = np.partition(excess, -active, axis=1)[:, -active, None]
        if excess.dtype.kind == "i":
            return np.asarray(excess >= last)
        # Held neurons have infinite bars, and keep their state however many they are.
        return np.asarray((excess >= last - 1e-9) & (excess > -np.inf))
