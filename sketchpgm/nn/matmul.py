"""Products of small single-precision matrices, fused with a bias, a residual and ReLU.

BLAS first copies both operands into a blocked layout, and NumPy makes a further pass for each
elementwise operation. This kernel reads the operands in place, and finishes each tile in registers.
"""

import functools
from typing import Any

import numpy as np
from numba import types

from sketchpgm._utils.arrays import Float32Array, allocate_aligned
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm._utils.simd.float32 import (
    LANE_COUNT,
    broadcast_element,
    broadcast_scalar,
    compute_maximum,
    load_vector,
    store_vector,
)

_TILE_HEIGHT = 6  # with `LANE_COUNT` columns, the tile fills 12 of AVX2's 16 registers
# A block of each operand fits in the first-level cache. A transposed one spans more cache lines.
_BLOCK_HEIGHT = 32 * _TILE_HEIGHT
_BLOCK_DEPTH = 192
_TRANSPOSED_BLOCK_DEPTH = 64
_MIN_ALIGNED_SIZE = 16_384  # aligning a smaller result costs more time than it saves
_NO_BIAS = np.empty((0, 0), np.float32)


def multiply_matrices(
    left: Float32Array,
    right: Float32Array,
    out: Float32Array | None = None,
    *,
    bias: Float32Array | None = None,
    accumulate: bool = False,
    relu: bool = False,
    symmetric: bool = False,
) -> Float32Array:
    """Compute `left @ right + bias`.

    Parameters
    ----------
    left : ndarray of shape (M, K)
    right : ndarray of shape (K, N)
    out : ndarray of shape (M, N), optional
        Receives the result. It must not overlap `left` or `right`.
    bias : ndarray of shape (N,), optional
    accumulate : bool
        Whether to add the previous contents of `out`.
    relu : bool
        Whether to replace negative results with 0.
    symmetric : bool
        Whether the result is known to be symmetric, so that only one triangle is computed.

    Returns
    -------
    ndarray of shape (M, N)

    Raises
    ------
    ValueError
        If the shapes do not match.
    """
    (row_count, depth), (right_depth, column_count) = left.shape, right.shape
    if out is None:
        out = allocate_matrix(row_count, column_count)
    if (
        depth != right_depth
        or out.shape != (row_count, column_count)
        or (bias is not None and bias.shape != (column_count,))
        or (symmetric and row_count != column_count)
    ):
        raise ValueError(
            f"inconsistent shapes: left {left.shape}, right {right.shape}, out {out.shape}, "
            f"bias {None if bias is None else bias.shape}"
        )
    if column_count % LANE_COUNT or not depth or out.strides[1] != out.itemsize:
        np.add(left @ right, out if accumulate else 0, out=out)
        if bias is not None:
            out += bias
        return np.maximum(out, 0, out=out) if relu else out
    if right.strides[1] != right.itemsize:
        right = right.copy()
    biases = _NO_BIAS if bias is None else np.ascontiguousarray(bias)[None]
    _get_kernel()(left, right, biases, out, accumulate, 0.0 if relu else -np.inf, symmetric)
    return out


def allocate_matrix(row_count: int, column_count: int) -> Float32Array:
    """Return an uninitialised matrix. A large one starts on a cache line, for faster access."""
    size = row_count * column_count
    if size < _MIN_ALIGNED_SIZE:
        return np.empty((row_count, column_count), np.float32)
    return allocate_aligned(size, np.float32).reshape(row_count, column_count)


def copy_aligned(array: Float32Array) -> Float32Array:
    """Return a copy that starts on a cache line, so that no vector load spans two lines."""
    aligned = allocate_aligned(array.size, np.float32).reshape(array.shape)
    aligned[...] = array
    return aligned


@functools.cache
def _get_kernel() -> Any:
    """Compile `_multiply_tiles` once, rather than for each combination of memory layouts."""
    operand = types.Array(types.float32, 2, "A", readonly=True)
    result, flag = types.float32[:, :], types.boolean
    return _multiply_tiles.compile((operand, operand, operand, result, flag, types.float32, flag))


@compile_kernel
def _multiply_tiles(
    left: Float32Array,
    right: Float32Array,
    biases: Float32Array,
    out: Float32Array,
    accumulate: bool,
    lower_bound: np.float32,
    symmetric: bool,
) -> None:
    """Implement `multiply_matrices`. `biases` has one row or none."""
    (row_count, column_count), depth = out.shape, left.shape[1]
    zeros, last = broadcast_scalar(np.float32(0)), row_count - 1
    block_depth = _BLOCK_DEPTH if left.strides[1] == left.itemsize else _TRANSPOSED_BLOCK_DEPTH
    for start in range(0, depth, block_depth):
        stop = min(start + block_depth, depth)
        floor = broadcast_scalar(lower_bound if stop == depth else np.float32(-np.inf))
        for top in range(0, row_count, _BLOCK_HEIGHT):
            for j in range(0, column_count, LANE_COUNT):
                bias = load_vector(biases, 0, j) if biases.shape[0] and not start else zeros
                bottom = min(top + _BLOCK_HEIGHT, j + LANE_COUNT if symmetric else row_count)
                for i0 in range(top, bottom, _TILE_HEIGHT):
                    # The last tile repeats its last row.
                    i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
                    i4, i5 = min(i0 + 4, last), min(i0 + 5, last)
                    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = bias
                    for k in range(start, stop):
                        row = load_vector(right, k, j)
                        sum0 = sum0 + broadcast_element(left, i0, k) * row
                        sum1 = sum1 + broadcast_element(left, i1, k) * row
                        sum2 = sum2 + broadcast_element(left, i2, k) * row
                        sum3 = sum3 + broadcast_element(left, i3, k) * row
                        sum4 = sum4 + broadcast_element(left, i4, k) * row
                        sum5 = sum5 + broadcast_element(left, i5, k) * row
                    if accumulate or start:
                        sum0, sum1 = sum0 + load_vector(out, i0, j), sum1 + load_vector(out, i1, j)
                        sum2, sum3 = sum2 + load_vector(out, i2, j), sum3 + load_vector(out, i3, j)
                        sum4, sum5 = sum4 + load_vector(out, i4, j), sum5 + load_vector(out, i5, j)
                    store_vector(out, i0, j, compute_maximum(floor, sum0))
                    store_vector(out, i1, j, compute_maximum(floor, sum1))
                    store_vector(out, i2, j, compute_maximum(floor, sum2))
                    store_vector(out, i3, j, compute_maximum(floor, sum3))
                    store_vector(out, i4, j, compute_maximum(floor, sum4))
                    store_vector(out, i5, j, compute_maximum(floor, sum5))
    if symmetric:
        for i in range(np.uint64(row_count)):
            for k in range(i):
                out[i, k] = out[k, i]
