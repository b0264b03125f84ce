"""The membrane currents of Garliauskas (2005). Eq. 1 is the `NMDA` synapse."""

from typing import Any


def dendritic_current(voltage: Any, a: float = 3.0, b: float = 0.5) -> Any:
    """Eq. 3, g(V) = V + V²(V − a)/[a(1 − b²)]. For a=3 its extrema are at V = 1 ∓ b."""
    return voltage + voltage**2 * (voltage - a) / (a * (1 - b**2))


def nagumo_current(voltage: Any) -> Any:
    """Eq. 4, g₁(V) = V(V² − 1)."""
    return voltage * (voltage**2 - 1)
