"""Points in coordinates of their own span, which forget how the points were turned and scaled."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from capacitas.core.arrays import Array, Floats, slabs
from capacitas.numerics.whitening import principal_axes

FAINTEST = 1e-10
"""A direction counts if the points' variance along it is this share of their mean square length."""
SMALL = 1024  # points, whose products with each other are always kept
_SLAB = 2**16


@dataclass(frozen=True)
class Span:
    """Points of mean square length 1 in as many coordinates as their rank, and then any constant one.

    `gram` holds the points' products, unless it would be large beside the data. `length` is the root mean
    square length that they had, and `weakest` the least variance of a coordinate.
    """

    points: Floats
    gram: Floats | None
    length: float
    weakest: float


def span_bytes(count: int, size: int) -> float:
    """The bytes that `span_of` needs at its peak."""
    square = count**2 if _keeps_gram(count, size) else size**2
    return 8.0 * (count * min(count, size) + 2 * square)


def span_of(rows: Array, origin: Floats, constant: float = 0.0) -> Span:
    """The span of finite `rows` as seen from `origin`, with one more coordinate if `constant` is not 0."""
    count, size = rows.shape
    # Squares of the rows themselves might overflow or vanish.
    peak = float(np.abs(rows[:: -(-count // 4)] - origin).max())
    unit = peak if peak and not 1e-50 < peak < 1e50 else 1.0
    found = (_by_products if _keeps_gram(count, size) else _by_axes)(rows, origin, unit, int(bool(constant)))
    if constant:
        found.points[:, -1] = constant
        if found.gram is not None:
            np.add(found.gram, constant**2, out=found.gram)
    return found


def _keeps_gram(count: int, size: int) -> bool:
    return count <= max(SMALL, 1.3 * size)


def _shifted(rows: Array, origin: Floats, unit: float) -> Floats:
    moved: Floats = np.subtract(rows, origin, order="C")
    return moved if unit == 1 else np.divide(moved, unit, out=moved)


def _by_products(rows: Array, origin: Floats, unit: float, spare: int) -> Span:
    """The pivoted Cholesky factor of the rows' products."""
    count, size = rows.shape
    upper = np.zeros((count, count), order="F")
    for part in slabs(size, count, 4 * _SLAB, least=256):
        blas.dsyrk(
            1.0, _shifted(rows[:, part], origin[part], unit).T, 1.0, upper, trans=True, overwrite_c=True
        )
    if not (square := np.trace(upper) / count):
        return Span(np.zeros((count, spare)), upper.T, 0.0, 1.0)
    upper /= square
    gram = upper + upper.T
    np.fill_diagonal(gram, upper.diagonal())
    # Uneven weights settle the order of rows of equal length, which rounding would otherwise decide.
    weights = 1 + 0.01 * np.cos(np.arange(count))
    upper *= weights
    upper *= weights[:, None]
    upper, order, rank, _ = lapack.dpstrf(upper, tol=FAINTEST, overwrite_a=True)
    points, order = np.empty((count, rank + spare)), order - 1
    for part in slabs(count, rank, _SLAB):
        points[order[part], :rank] = upper.T[part, :rank] / weights[order[part], None]
    gram = gram if gram.flags.c_contiguous else gram.T
    if rank < min(count - 1, size):  # the products must lose the faint directions too
        np.matmul(points[:, :rank], points[:, :rank].T, out=gram)
    return Span(points, gram, unit * square**0.5, upper[rank - 1, rank - 1] ** 2)


def _by_axes(rows: Array, origin: Floats, unit: float, spare: int) -> Span:
    """The principal components of a tall matrix."""
    count, size = rows.shape
    variances, axes = principal_axes(lambda part: _shifted(rows[part], origin, unit), count, size)
    total = variances.sum()
    rank = int(np.count_nonzero(variances > FAINTEST * total))
    axes = axes[:, -rank:] * (count / total) ** 0.5
    points = np.zeros((count, rank + spare))
    for part in slabs(count, size, _SLAB, least=256):
        points[part, :rank] = _shifted(rows[part], origin, unit) @ axes
    points *= np.where(np.cos(np.arange(count)) @ points < 0, -1.0, 1.0)  # an axis may point either way
    return Span(points, None, unit * (total / count) ** 0.5 * points.any(), variances[-rank] / total)
