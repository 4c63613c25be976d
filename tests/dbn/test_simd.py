"""The SIMD intrinsics against NumPy."""

import numpy as np
import pytest
from numba import njit

from sketchpgm._utils.simd import float64 as simd

LANE_COUNT = 16
SHAPE = simd.create_block_shape(LANE_COUNT, 1)


@njit
def apply_exp_and_log(exponentials, logarithms):
    for offset in range(0, len(exponentials), LANE_COUNT):
        x, y = (
            simd.load_lanes(SHAPE, exponentials, offset),
            simd.load_lanes(SHAPE, logarithms, offset),
        )
        simd.store_vector(exponentials, offset, simd.compute_vector_exp(x))
        simd.store_vector(logarithms, offset, simd.compute_vector_log(y))


@njit
def apply_block_operators(shape, values, indices, weights, output, lane_sums):
    lanes = simd.load_lanes(shape, values, 0)
    block = simd.gather_block(shape, values, 0, indices, 0)
    block = (block - 2.0) / lanes + simd.load_repeated(shape, weights, 0) * block
    simd.store_vector(output, 0, block)
    simd.store_vector(output, values.size, simd.sum_block(shape, block))
    simd.add_lane_sums(shape, lane_sums, 0, block)
    return simd.reduce_max(block)


def test_exp_and_log_match_numpy():
    negative = -np.geomspace(1e-12, 700, 1000 * LANE_COUNT)
    count = 500 * LANE_COUNT
    positive = np.append(np.geomspace(1e-307, 1e300, count), np.linspace(1, 9, count))
    exponentials, logarithms = negative.copy(), positive.copy()
    apply_exp_and_log(exponentials, logarithms)
    np.testing.assert_allclose(exponentials, np.exp(negative), rtol=1e-13)
    np.testing.assert_allclose(logarithms, np.log(positive), rtol=1e-15, atol=1e-15)


@pytest.mark.parametrize("lane_count", [1, 8])
def test_block_operators_match_numpy(lane_count):
    rng, shape = np.random.default_rng(0), simd.create_block_shape(lane_count, 4)
    values, weights = rng.normal(size=(4, lane_count)), rng.normal(size=(4, 1))
    indices, output, lane_sums = np.array([2, 0, 3, 2]), np.empty((5, lane_count)), np.ones(4)
    maximum = apply_block_operators(shape, values, indices, weights, output, lane_sums)
    expected = (values[indices] - 2) / values[0] + weights * values[indices]
    np.testing.assert_allclose(output, [*expected, expected.sum(axis=0)])
    np.testing.assert_allclose(lane_sums, 1 + expected.sum(axis=1))
    assert maximum == pytest.approx(expected.max())
