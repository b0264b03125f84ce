"""The covariance of Gaussian inputs."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import finite_matrix
from capacitas.core.errors import CapacitasError

MOST_INPUTS = 20_000


class CovarianceMatrix:
    """A checked matrix C, known by its content. `root` has one column for each dimension: C = root·rootᵀ."""

    def __init__(self, matrix: ArrayLike) -> None:
        given = finite_matrix(matrix, "covariance")
        if given.shape[0] != given.shape[1] or len(given) > MOST_INPUTS:
            raise CapacitasError(
                f"covariance must be square with up to {MOST_INPUTS:,} rows, not of shape {given.shape}."
            )
        values = given.astype(np.float64) + 0.0
        self.digest, variances = hashlib.sha256(values.tobytes()).hexdigest()[:16], np.diag(values)
        if variances.min() < 0 or not variances.any():
            raise CapacitasError(
                "covariance is no covariance: its diagonal must hold variances, not all zero."
            )
        # Correlations do not depend on the units of the inputs.
        scales = np.sqrt(variances)
        correlations = values / np.outer(*[np.where(scales > 0, scales, 1.0)] * 2)
        if np.abs(correlations - correlations.T).max() > 1e-5:
            raise CapacitasError("covariance is no covariance: it is not symmetric.")
        spectrum, axes = np.linalg.eigh(correlations)
        if spectrum[0] < -1e-4 * spectrum[-1]:
            raise CapacitasError(
                f"covariance is no covariance: its correlations have the eigenvalue {spectrum[0]:.3g}."
            )
        # Rounding scatters the eigenvalues that are zero to both sides, so the lowest shows its size.
        kept = spectrum > max(
            -10 * spectrum[0], (1e-7 if given.dtype == np.float32 else 1e-13) * spectrum[-1]
        )
        self.root = scales[:, None] * axes[:, kept] * np.sqrt(spectrum[kept])

    def describe(self) -> dict[str, Any]:
        return {"size": len(self.root), "rank": self.root.shape[1], "digest": self.digest}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CovarianceMatrix) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{len(self.root)}×{len(self.root)} of rank {self.root.shape[1]}>"


class CovarianceField:
    """A `Spec` field that takes a matrix, and holds it checked."""

    def __get__(self, instance: object, owner: type | None = None) -> CovarianceMatrix | None:
        return None if instance is None else vars(instance)["covariance"]

    def __set__(self, instance: object, value: CovarianceMatrix | ArrayLike | None) -> None:
        try:
            checked = value if isinstance(value, CovarianceMatrix | None) else CovarianceMatrix(value)
        except CapacitasError as error:
            error.key = "covariance"
            raise
        vars(instance)["covariance"] = checked
