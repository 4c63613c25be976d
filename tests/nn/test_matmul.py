"""The fused matrix product against NumPy's in double precision."""

import numpy as np
import pytest

from sketchpgm.nn.matmul import multiply_matrices


def sample_matrix(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    "shape", [(0, 3, 16), (3, 0, 16), (1, 1, 16), (7, 5, 9), (53, 42, 48), (13, 524, 160)]
)
@pytest.mark.parametrize("order", "CF")
def test_product_with_bias_residual_and_relu(shape, order):
    row_count, depth, column_count = shape
    left = np.asarray(sample_matrix(row_count, depth), order=order)
    right = np.asarray(sample_matrix(depth, column_count), order=order)
    left.flags.writeable = right.flags.writeable = False
    product, bias = left.astype(float) @ right, sample_matrix(column_count)
    np.testing.assert_allclose(multiply_matrices(left, right), product, atol=1e-3)

    buffer = sample_matrix(row_count + 2, column_count + 2)
    expected = buffer.astype(float)
    expected[1:-1, 1:-1] = np.maximum(expected[1:-1, 1:-1] + product + bias, 0)
    multiply_matrices(left, right, buffer[1:-1, 1:-1], bias=bias, accumulate=True, relu=True)
    np.testing.assert_allclose(buffer, expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(5, 16), (48, 42), (300, 160)])
def test_symmetric_product(shape):
    matrix = sample_matrix(*shape)
    actual = multiply_matrices(matrix.T, matrix, symmetric=True)
    np.testing.assert_allclose(actual, matrix.T.astype(float) @ matrix, atol=1e-3)


def test_inconsistent_shapes_are_rejected():
    with pytest.raises(ValueError, match=r"left \(2, 3\), right \(4, 16\)"):
        multiply_matrices(sample_matrix(2, 3), sample_matrix(4, 16))
