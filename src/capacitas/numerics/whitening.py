"""Principal axes, from which every learner's whitening starts."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, eigh

from capacitas.core.arrays import Floats, slabs


def principal_axes(rows: Callable[[slice], Floats], count: int, size: int) -> tuple[Floats, Floats]:
    """The ascending eigenvalues of XᵀX up to its rank, and their eigenvectors as columns.

    `rows` gives a run of the `count` rows of X, so that a tall X is never held whole.
    """
    if count < size:
        whole = rows(slice(0, count))
        gram = (whole @ whole.T).T
    else:
        gram = np.zeros((size, size), order="F")
        for part in slabs(count, size, 2**15, least=128):
            gram = blas.dsyrk(1.0, rows(part).T, 1.0, gram, lower=True, overwrite_c=True)
    eigenvalues, axes = eigh(gram, overwrite_a=True, check_finite=False)
    rank = max(1, int(np.count_nonzero(eigenvalues > 1e-13 * eigenvalues[-1])))
    eigenvalues, axes = np.maximum(eigenvalues[-rank:], 1e-30), axes[:, -rank:]
    return eigenvalues, whole.T @ (axes / np.sqrt(eigenvalues)) if count < size else axes
