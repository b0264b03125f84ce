"""The centre and the scale of data whose squares may leave the range of float64."""

import numpy as np

from capacitas.core.arrays import Array, Floats


def centre_of(rows: Array) -> Floats:
    """The mean row. A constant column gives exactly its value, so that centring leaves no rounding."""
    return np.asarray(np.where((rows == rows[0]).all(axis=0), rows[0], rows.mean(axis=0, dtype=np.float64)))


def typical_size(values: Floats) -> float:
    """The root mean square, or 1 if all values are zero."""
    peak = float(np.abs(values).max())
    return peak * float(np.sqrt(np.mean(np.square(values / peak)))) if peak else 1.0
