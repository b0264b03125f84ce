"""What a matrix holds above the rounding of its own entries.

Data of low rank gains full rank when it is rounded to float32, or written with six digits. A learner can
store patterns in those directions, and would seem to have a capacity that the data does not give it.
"""

import numpy as np

from capacitas.core.arrays import Array, Floats, slabs

_SAMPLE = 256  # rows
_COARSEST = 1e-2
"""Entries on a coarser grid than this share of the largest are levels, and not rounded measurements."""
_FINEST = 1e-13
_SINGLE = 2.0**-20
"""Eight times the spacing of float32, since the sums that made the data were rounded too."""
_MOST_DIGITS = 12
_CANCELLING = 0.05


def resolved(rows: Array) -> tuple[Array, int]:
    """`rows` without the directions that hold only rounding, and the rank that is left.

    It is the same array unless such directions hold more than float64's own rounding.
    """
    peaks = np.abs(rows).max(axis=0).astype(np.float64)
    if not (used := peaks > 1e-280).any():
        return rows, 0
    # Rows and columns are scaled so that the noise in each column has norm 1.
    columns = [np.flatnonzero(used)[part] for part in slabs(used.sum(), len(rows), 2**16, least=8)]
    noise = np.hstack([_rounding(rows[:, part], peaks[part]) / peaks[part] for part in columns])
    scaled = rows[:, used] / peaks[used]
    lengths = np.maximum(np.abs(scaled).max(axis=1, keepdims=True), 1e-280)
    # A short row on a fixed grid is mostly noise, so it must not be raised to the others' length.
    lengths = np.maximum(
        lengths, noise.max(axis=1, keepdims=True) / max(np.median((noise / lengths).max(axis=1)), _FINEST)
    )
    scaled /= lengths
    floors = _FINEST * np.linalg.norm(scaled, axis=0)
    levels = np.maximum(np.linalg.norm(noise / lengths, axis=0), floors)
    scaled /= levels
    del noise
    count, size = scaled.shape
    square = np.linalg.qr(scaled, mode="r") if count > size else scaled
    values = np.linalg.svd(square, compute_uv=False)
    rank = max(1, int(np.count_nonzero(values > 1.3 * (1 + (size / count) ** 0.5))))
    if rank == len(values) or values[rank] < 1e-2 * (floors / levels).min():
        return rows, rank
    axes = np.linalg.svd(square, full_matrices=False)[2][:rank]
    cleaned = np.zeros(rows.shape)
    cleaned[:, used] = scaled @ axes.T @ axes * (levels * peaks[used]) * lengths
    return cleaned, rank


def cancels(weights: Floats, rows: Array) -> bool:
    """Whether some unit's field is a small remainder of large terms, as it is when it rests on rounding."""
    sample = rows[:: -(-len(rows) // 32)].astype(np.float64)
    with np.errstate(all="ignore"):
        return bool(
            (
                np.square(sample @ weights.T).sum(axis=0)
                < _CANCELLING**2 * (np.square(sample).sum(axis=0) @ np.square(weights).T)
            ).any()
        )


def _rounding(rows: Array, peaks: Floats) -> Floats:
    """The standard deviation of each entry's rounding error, from the form that its column's values take."""
    if rows.dtype.kind != "f":
        return np.zeros(rows.shape)
    sample = np.abs(rows[:: -(-len(rows) // _SAMPLE)]).astype(np.float64)
    sizes = np.abs(rows).astype(np.float64)
    with np.errstate(all="ignore"):
        single = (sample.astype(np.float32) == sample).all(axis=0)
        half = (sample.astype(np.float16) == sample).all(axis=0) & (rows.dtype == np.float16)
        steps = sizes * np.where(half, 2.0**-10, np.where(single, _SINGLE, 0))
        # Text holds a number of significant digits, or of decimals. A float32 keeps seven of them.
        for decades, of_rows in ((_decades(sample), _decades(sizes)), (_decades(peaks), _decades(peaks))):
            digits = np.full(len(peaks), np.inf)
            for kept in range(_MOST_DIGITS, 0, -1):
                multiples = sample / decades * 10.0 ** (kept - 1)
                slack = multiples * np.where(single & (kept < 7), 1e-7, 1e-15)
                digits[(np.abs(multiples - np.rint(multiples)) <= slack).all(axis=0)] = kept
            steps = np.maximum(steps, sizes * np.where(digits <= 9, _SINGLE, 0))  # perhaps a float32 in full
            grid = _decades(peaks) * 10 ** (1 - digits)
            steps = np.maximum(steps, np.where(grid <= _COARSEST * peaks, of_rows * 10 ** (1 - digits), 0))
    whole = (sample == np.rint(sample)).all(axis=0) & (peaks < 2**24)
    return np.where(whole | (sizes == 0), 0, steps / 12**0.5)


def _decades(sizes: Floats) -> Floats:
    """The power of ten of each number's first digit."""
    return np.asarray(10 ** np.floor(np.log10(np.maximum(sizes, 1e-280))))
