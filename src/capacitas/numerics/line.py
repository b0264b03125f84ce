"""A straight line through points with errors."""

import numpy as np

from capacitas.core.arrays import Array


def weighted_line(x: Array, y: Array, errors: Array) -> tuple[Array, Array, float]:
    """The slope and intercept, their standard errors, and χ², for points with these standard errors.

    The result's errors widen by √(χ²/dof) where the points scatter more than theirs allow.
    """
    fit, covariance = np.polyfit(x, y, 1, w=1 / errors, cov="unscaled")
    chi_square = float((((np.polyval(fit, x) - y) / errors) ** 2).sum())
    return fit, np.sqrt(np.diag(covariance) * max(1.0, chi_square / (len(y) - 2))), chi_square
