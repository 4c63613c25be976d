"""Array type aliases, aligned allocation and index arithmetic."""

import ctypes

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
Float32Array = NDArray[np.float32]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
ComplexArray = NDArray[np.complex128]

_CACHE_LINE_BYTES = 64


def allocate_aligned(size: int, dtype: type[np.floating] = np.float64) -> np.ndarray:
    """Return `size` uninitialised floats that start a cache line, for faster loads and stores."""
    buffer = np.empty(size + _CACHE_LINE_BYTES // 4, dtype)
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))  # faster than `buffer.ctypes`
    start = -address % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size]


def expand_ranges(starts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """Concatenate `range(start, stop)` for every pair of bounds, without a Python loop.

    Parameters
    ----------
    starts, stops : ndarray of shape (R,)
        The bounds of the ranges, with `starts <= stops`.

    Returns
    -------
    range_indices : ndarray of shape (N,)
        The index of the range that each value belongs to. N is `sum(stops - starts)`.
    values : ndarray of shape (N,)
        The concatenated ranges.
    """
    lengths = stops - starts
    range_indices = np.repeat(np.arange(len(lengths)), lengths)
    shifts = stops - np.cumsum(lengths)
    return range_indices, np.arange(len(range_indices)) + shifts[range_indices]
