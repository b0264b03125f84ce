import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from capacitas.core.arrays import slabs
from capacitas.numerics.bits import Bits


@given(st.integers(1, 1100), st.integers(1, 600), st.integers(0, 99))
def test_bits_agree_with_plain_arrays(count, size, seed):
    rng = np.random.default_rng(seed)
    signs, others = rng.choice([-1, 1], (count, size)), rng.choice([-1, 1], (3, size))
    bits = Bits.pack(np.asfortranarray(signs))
    np.testing.assert_array_equal(bits.signs(), signs)
    np.testing.assert_array_equal(bits.transposed.words, Bits.pack(signs.T).words)
    np.testing.assert_array_equal(Bits.pack(others).products(bits), others @ signs.T)
    np.testing.assert_array_equal(bits.project(others / 2), others @ signs.T / 2)
    assert abs(bits.mean() - signs.mean()) < 1e-12


@given(st.integers(1, 100), st.integers(1, 50), st.integers(1, 500))
def test_slabs_cover_each_row_once(rows, width, budget):
    covered = [row for run in slabs(rows, width, budget) for row in range(run.start, run.stop)]
    assert covered == list(range(rows))


def test_products_with_a_large_matrix():
    rng = np.random.default_rng(0)
    large = Bits(rng.integers(2**64, size=(2100, 1024), dtype=np.uint64), 65536)
    expected = large[:2].signs(float) @ large[-5:].signs(float).T
    np.testing.assert_array_equal(large[:2].products(large)[:, -5:], expected)
