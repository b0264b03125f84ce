"""Points in coordinates of their own span, which forget how the points were turned and scaled."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular, svd

from capacitas.core.arrays import Array, Floats, slabs
from capacitas.numerics.whitening import principal_axes

# A direction counts if the points' variance along it is this share of their mean square length.
_FAINTEST, _FAINTEST_WITH_CARE = 1e-10, 1e-16
_SMALL = 1024  # points, whose products with each other are always kept
_SLAB = 2**16


@dataclass(frozen=True)
class Span:
    """Points of mean square length 1 in as many coordinates as their rank, and then any constant one.

    `gram` holds the points' products, unless it would be large beside the data. `length` is the root mean
    square length that they had, and `weakest` the least variance of a coordinate. `lost` estimates the
    variance in the directions that were too faint to keep.
    """

    points: Floats
    gram: Floats | None
    length: float
    weakest: float
    lost: float = 0.0


def span_bytes(count: int, size: int) -> float:
    """The bytes that `span_of` needs at its peak."""
    square = count**2 if _keeps_gram(count, size) else size**2
    return 8.0 * (count * min(count, size) + 2 * square)


def span_of(rows: Array, origin: Floats, constant: float = 0.0, *, careful: bool = False) -> Span:
    """The span of finite `rows` as seen from `origin`, with one more coordinate if `constant` is not 0.

    A `careful` one keeps far fainter directions, at several times the time and memory.
    """
    count, size = rows.shape
    # Squares of the rows themselves might overflow or vanish.
    peak = float(np.abs(rows[:: -(-count // 4)] - origin).max())
    unit = peak if peak and not 1e-50 < peak < 1e50 else 1.0
    method = _by_svd if careful else _by_products if _keeps_gram(count, size) else _by_axes
    found = method(rows, origin, unit, int(bool(constant)))
    if constant:
        found.points[:, -1] = constant
        if found.gram is not None:
            np.add(found.gram, constant**2, out=found.gram)
    return found


def _keeps_gram(count: int, size: int) -> bool:
    return count <= max(_SMALL, 1.3 * size)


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
    upper, order, rank, _ = lapack.dpstrf(upper, tol=_FAINTEST, overwrite_a=True)
    points, order = np.empty((count, rank + spare)), order - 1
    for part in slabs(count, rank, _SLAB):
        points[order[part], :rank] = upper.T[part, :rank] / weights[order[part], None]
    gram = gram if gram.flags.c_contiguous else gram.T
    length, weakest, lost = unit * square**0.5, upper[rank - 1, rank - 1] ** 2, 0.0
    del upper
    if rank < min(count - 1, size):
        fields, pivots = _fields(rows, origin, unit, _probe(size)) / square**0.5, order[:rank]
        fitted = points[:, :rank] @ solve_triangular(points[pivots, :rank], fields[pivots], lower=True)
        lost = float(np.mean((fields - fitted) ** 2))
        np.matmul(points[:, :rank], points[:, :rank].T, out=gram)  # they must lose those directions too
    return Span(points, gram, length, weakest, lost)


def _by_axes(rows: Array, origin: Floats, unit: float, spare: int) -> Span:
    """The principal components of a tall matrix."""
    count, size = rows.shape
    variances, axes = principal_axes(lambda part: _shifted(rows[part], origin, unit), count, size)
    total = variances.sum()
    rank = int(np.count_nonzero(variances > _FAINTEST * total))
    axes, points, probe = axes[:, -rank:], np.zeros((count, rank + spare)), _probe(size)
    for part in slabs(count, size, _SLAB, least=256):
        points[part, :rank] = _shifted(rows[part], origin, unit) @ axes
    length = (total / count) ** 0.5
    points *= _orientation(points) / length
    rest = _fields(rows, origin, unit, probe - axes @ (probe @ axes)) / length if rank < size else 0.0
    return Span(points, None, unit * length * points.any(), variances[-rank] / total, float(np.mean(rest**2)))


def _by_svd(rows: Array, origin: Floats, unit: float, spare: int) -> Span:
    left, values, _ = svd(_shifted(rows, origin, unit), full_matrices=False, overwrite_a=True)
    total = values @ values
    variances = (values**2 / total)[values**2 > _FAINTEST_WITH_CARE * total]
    points = np.pad(left[:, : len(variances)] * np.sqrt(len(rows) * variances), ((0, 0), (0, spare)))
    points *= _orientation(points)
    gram = points @ points.T if _keeps_gram(*rows.shape) else None
    return Span(points, gram, unit * (total / len(rows)) ** 0.5, variances[-1])


def _probe(size: int) -> Floats:
    """A fixed vector that is like a random one. Its seed is none that data would have been drawn with."""
    return np.random.default_rng([size, 0x5FA4]).standard_normal(size)


def _fields(rows: Array, origin: Floats, unit: float, vector: Floats) -> Floats:
    parts = slabs(len(rows), len(vector), _SLAB)
    return np.concatenate([_shifted(rows[part], origin, unit) @ vector for part in parts])


def _orientation(points: Floats) -> Floats:
    """Signs for the axes, which rounding would otherwise choose."""
    return np.where(_probe(len(points)) @ points < 0, -1.0, 1.0)
