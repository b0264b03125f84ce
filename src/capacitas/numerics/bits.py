"""Matrices of ±1 entries, kept as one bit an entry."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from capacitas.core.arrays import Array, slabs
from capacitas.numerics.jit import instruction, kernel


def exact_float(bound: float) -> type[np.floating[Any]]:
    """The fastest type in which BLAS adds whole numbers up to `bound` without rounding."""
    return np.float32 if bound <= 2**24 else np.float64


def exact_int(bound: float) -> type[np.signedinteger[Any]]:
    """The fastest type that holds whole numbers up to ±`bound`."""
    return np.int16 if bound < 2**15 else np.int32 if bound < 2**31 else np.int64


@dataclass(frozen=True, eq=False)
class Bits:
    """Rows of `size` signs. A set bit is +1, and each row is padded with zeros to a multiple of 256 bits."""

    words: Array
    size: int

    @classmethod
    def pack(cls, signs: Array) -> Bits:
        """Positive entries count as +1, and all others as −1."""
        count, size = signs.shape
        octets = np.zeros((count, 32 * -(-size // 256)), np.uint8)
        for rows in slabs(count, size):
            octets[rows, : -(-size // 8)] = np.packbits(signs[rows] > 0, axis=1, bitorder="little")
        return cls(octets.view(np.uint64), size)

    @classmethod
    def stack(cls, parts: list[Bits]) -> Bits:
        return cls(np.concatenate([part.words for part in parts]), parts[0].size)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: slice | Array) -> Bits:
        return Bits(self.words[rows], self.size)

    def signs(self, dtype: DTypeLike = np.int8) -> Array:
        """The rows as a new array of ±1."""
        octets = self.words.view(np.uint8)[:, : -(-self.size // 8)]
        table = _octet_signs(np.dtype(dtype))
        signs = np.empty((len(self), self.size), table.dtype)
        for rows in slabs(len(self), self.size, 2**17):
            padded = table.take(octets[rows], axis=0)
            signs[rows] = padded.reshape(len(padded), -1)[:, : self.size]
        return signs

    def sums(self) -> Array:
        """The sum of each row."""
        return np.asarray(2 * np.bitwise_count(self.words).sum(axis=1, dtype=np.int64) - self.size)

    def mean(self) -> float:
        return float(self.sums().mean() / self.size)

    @cached_property
    def transposed(self) -> Bits:
        words = np.zeros((self.size, 4 * -(-len(self) // 256)), np.uint64)
        _transpose(self.words, words)
        return Bits(words, len(self))

    @cached_property
    def _by_word(self) -> Array:
        return np.ascontiguousarray(self.words.T)

    def products(self, others: Bits, dtype: DTypeLike = np.int32) -> Array:
        """The exact dot product of each of these rows with each row of `others`."""
        if len(others) > len(self) and others.words.nbytes > 2**24:
            # Spares a second copy of a large matrix.
            return np.ascontiguousarray(others.products(self, dtype).T)
        products = np.empty((len(self), len(others)), dtype)
        for rows in slabs(len(self), others.words.size, 2**26):
            _products(self.words[rows], others._by_word, self.size, products[rows])
        return products

    def project(self, values: Array) -> Array:
        """``values @ signs.T`` in the floating type of `values`, unpacking a few rows at a time."""
        result = np.empty((len(values), len(self)), values.dtype)
        for rows in slabs(len(self), self.size, 2**21):
            np.matmul(values, self[rows].signs(values.dtype).T, out=result[:, rows])
        return result

    def coincidences(self) -> Bits:
        """A square whose bit [i, j] is set if i = j, or if some row has both bits i and j set."""
        square, places = np.zeros((self.size, self.words.shape[1]), np.uint64), np.arange(self.size)
        square[places, places // 64] = np.uint64(1) << (places % 64).astype(np.uint64)
        busiest = int(self.sums().max() + self.size) // 2
        for rows in slabs(len(self), (busiest + 1) * square.shape[1], 2**26):
            _coincide(self.words[rows], square)
        return Bits(square, self.size)

    def column_counts(self, choices: Bits, counts: Array) -> None:
        """Fill each row of `counts` with the set bits in each column of the rows that a choice has set."""
        lanes = ((_octet_signs(np.dtype(np.int8)) + 1) // 2).view(np.uint64).ravel()
        _count_columns(self.words.view(np.uint8), choices.words, lanes, counts)


@cache
def _octet_signs(dtype: np.dtype[Any]) -> Array:
    return (2 * (np.arange(256)[:, None] >> np.arange(8) & 1) - 1).astype(dtype)


@instruction
def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@kernel()
def _products(rows: Array, by_word: Array, size: int, products: Array) -> None:
    """Takes the other rows word by word, so that the inner loop is long however short a row is."""
    words, others = by_word.shape
    tile = max(64, min(1024, 65536 // words) // 64 * 64)
    differing = np.empty(tile, np.uint64)
    for start in range(0, others, tile):
        stop = min(start + tile, others)
        for i in range(len(rows)):
            for j in range(stop - start):
                differing[j] = 0
            for w in range(0, words, 4):
                a0, a1, a2, a3 = rows[i, w], rows[i, w + 1], rows[i, w + 2], rows[i, w + 3]
                b0, b1 = by_word[w][start:stop], by_word[w + 1][start:stop]
                b2, b3 = by_word[w + 2][start:stop], by_word[w + 3][start:stop]
                for j in range(stop - start):
                    first = _popcount(a0 ^ b0[j]) + _popcount(a1 ^ b1[j])
                    differing[j] += first + _popcount(a2 ^ b2[j]) + _popcount(a3 ^ b3[j])
            target = products[i][start:stop]
            for j in range(stop - start):
                target[j] = size - 2 * np.int64(differing[j])


@kernel(inline=True)
def _set_places(row: Array, places: Array) -> int:
    found = 0
    for w in range(len(row)):
        word = row[w]
        while word:
            below = word - np.uint64(1)
            places[found] = 64 * w + np.int64(_popcount(~word & below))
            word &= below
            found += 1
    return found


@kernel()
def _coincide(rows: Array, square: Array) -> None:
    places, used = np.empty(64 * rows.shape[1], np.int64), np.empty(rows.shape[1], np.uint64)
    for row in rows:
        filled = 0
        for w in range(len(row)):
            if row[w]:
                used[filled] = w
                filled += 1
        for i in places[: _set_places(row, places)]:
            target = square[i]
            for w in used[:filled]:
                target[w] |= row[w]


@kernel()
def _count_columns(octets: Array, choices: Array, lanes: Array, counts: Array) -> None:
    """`lanes` spreads the bits of an octet over the bytes of a word, which can add up 255 rows."""
    places, sums = np.empty(64 * choices.shape[1], np.int64), np.empty(octets.shape[1], np.uint64)
    partial = sums.view(np.uint8)
    for c in range(len(choices)):
        found, count = _set_places(choices[c], places), counts[c]
        count[:] = 0
        for start in range(0, found, 255):
            sums[:] = 0
            for i in places[start : min(start + 255, found)]:
                row = octets[i]
                for k in range(len(sums)):
                    sums[k] += lanes[row[k]]
            for j in range(len(count)):
                count[j] += partial[j]


@kernel()
def _transpose(source: Array, target: Array) -> None:
    """Transposes each square of 64 × 64 bits by swapping its off-diagonal halves, quarters and so on."""
    square = np.empty(64, np.uint64)
    for top in range(0, len(source), 64):
        for left in range(0, len(target), 64):
            for k in range(64):
                square[k] = source[top + k, left // 64] if top + k < len(source) else np.uint64(0)
            width, mask = 32, np.uint64(0xFFFFFFFF)
            while width:
                for k in range(64):
                    if not k & width:
                        swapped = (square[k] >> np.uint64(width) ^ square[k + width]) & mask
                        square[k] ^= swapped << np.uint64(width)
                        square[k + width] ^= swapped
                width //= 2
                mask ^= mask << np.uint64(width)
            for k in range(min(64, len(target) - left)):
                target[left + k, top // 64] = square[k]
