"""The membrane currents of Garliauskas (2005), which give two of the neurons their curves."""

from typing import Any


def dendritic_current(voltage: Any, a: float = 3.0, b: float = 0.5) -> Any:
    """A dendrite's current, g(V) = V + V²(V − a)/[a(1 − b²)]. For a=3 its extrema are at V = 1 ∓ b.

    Parameters
    ----------
    voltage
        V, a number or an array.
    a
        The voltage, other than zero, at which g(V) = V.
    b
        How far apart the peak and the dip lie.

    Returns
    -------
    numpy.ndarray
        The current at each voltage.

    References
    ----------
    Garliauskas (2005), Eq. 3.

    Examples
    --------
    >>> cap.dendritic_current(np.array([0.0, 3.0])).tolist()
    [0.0, 3.0]
    """
    return voltage + voltage**2 * (voltage - a) / (a * (1 - b**2))


def nagumo_current(voltage: Any) -> Any:
    """The cubic current g(V) = V(V² − 1).

    Parameters
    ----------
    voltage
        V, a number or an array.

    Returns
    -------
    numpy.ndarray
        The current at each voltage.

    References
    ----------
    Garliauskas (2005), Eq. 4.

    Examples
    --------
    >>> cap.nagumo_current(np.array([1.0, 2.0])).tolist()
    [0.0, 6.0]
    """
    return voltage * (voltage**2 - 1)
