"""The Willshaw rule, for very sparse patterns. Theory loads this file, so the compiled parts load on use."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar

from capacitas.attractor.rules import Rule

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield
    from capacitas.attractor.networks.couplings import Couplings
    from capacitas.attractor.networks.devices import Crossbar
    from capacitas.numerics.bits import Bits


class Willshaw(Rule):
    """A coupling is 1 if any pattern has both its ends active, and 0 otherwise (Willshaw et al. 1969)."""

    typical_load: ClassVar[float] = 0.01
    usual_dynamics: ClassVar[str] = "winners"

    def obstacle(self, model: Hopfield) -> str | None:
        if changed := [
            key for key in ("synapse", "neuron", "connectivity", "noise") if key in model.changed()
        ]:
            return f"its synapses and neurons are on or off, so leave out {' and '.join(changed)}"
        if model.chosen_dynamics.analog:
            return "its neurons are on or off, so use winners, sync or async dynamics"
        return None

    def sparse_count(self, size: int, active: int) -> float:
        """Where one silent neuron is reached by all the active ones, were synapses independent."""
        return -math.log1p(-(size ** (-1 / active))) * (size / active) ** 2

    def couplings(self, patterns: Bits) -> Couplings:
        from capacitas.attractor.networks.devices import Crossbar

        return self.programmed(patterns, Crossbar(patterns.size))

    def programmed(self, patterns: Bits, crossbar: Crossbar) -> Couplings:
        from capacitas.attractor.networks.switches import Switches

        return Switches(patterns, crossbar)

    def bytes_needed(self, size: int, count: int) -> float:
        return (size + 256) * (size + count) / 8 + 500 * size
