"""Validation and elementary operations for arrays of parameters and probabilities."""

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.errors import NetworkError

_ROW_SUM_TOLERANCE = 1e-6
ROUNDING_TOLERANCE = 1e-12


def compute_log(probabilities: ArrayLike) -> FloatArray:
    """Return the elementwise logarithm, with log(0) = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def sample_categorical(weights: FloatArray, rng: np.random.Generator) -> IntArray:
    """Sample an index along the last axis of `weights` (..., K), which need not be normalised."""
    cumulative = weights.cumsum(axis=-1)
    thresholds = rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]
    return (cumulative <= thresholds).sum(axis=-1)


def freeze_array[Array: np.ndarray](array: Array) -> Array:
    """Make `array` read-only and return it, so that no write can bypass cache invalidation."""
    array.flags.writeable = False
    return array


def validate_size(
    distribution_name: str, parameter_name: str, size: object, minimum: int = 1
) -> int:
    """Return `size` as an int, or raise `NetworkError` unless it is an integer >= `minimum`."""
    if not isinstance(size, int | np.integer) or size < minimum:
        raise NetworkError(
            f"{distribution_name}: {parameter_name} must be an integer of at least {minimum}, "
            f"got {size!r}"
        )
    return int(size)


def broadcast_parameter(
    distribution_name: str, parameter_name: str, values: ArrayLike, shape: tuple[int, ...]
) -> FloatArray:
    """Return a read-only copy of `values`, broadcast to `shape`.

    Raises
    ------
    NetworkError
        If `values` is not numeric, not finite or not broadcastable. The message has both names.
    """
    try:
        array = np.array(values, float, order="C")
        if array.shape != shape:
            array = np.broadcast_to(array, shape).copy()
    except TypeError, ValueError:
        raise NetworkError(
            f"{distribution_name}: {parameter_name} must be numbers that broadcast to shape {shape}"
        ) from None
    if not np.isfinite(array).all():
        raise NetworkError(f"{distribution_name}: {parameter_name} must be finite")
    return freeze_array(array)


def validate_probability_rows(distribution_name: str, probabilities: ArrayLike) -> FloatArray:
    """Return a copy of `probabilities` whose last axis sums to 1.

    Raises
    ------
    NetworkError
        If an entry is negative or not a number, or a row sum differs from 1 by more than 1e-6.
    """
    try:
        values = np.array(probabilities, float, ndmin=1)
    except TypeError, ValueError:
        raise NetworkError(
            f"{distribution_name}: probabilities must be an array of numbers"
        ) from None
    if not values.size or not (values >= 0).all():
        raise NetworkError(f"{distribution_name}: probabilities must be numbers from 0 to 1")
    row_sums = values.sum(axis=-1, keepdims=True)
    errors = np.abs(row_sums - 1)
    if errors.max() > _ROW_SUM_TOLERANCE:
        index = tuple(np.argwhere(errors > _ROW_SUM_TOLERANCE)[0].tolist())
        subject = f"row {list(index[:-1])}" if values.ndim > 1 else "the distribution"
        raise NetworkError(f"{distribution_name}: {subject} sums to {row_sums[index]:g}, not 1")
    # Rows within rounding error are not renormalised, so saving and loading is lossless.
    return np.where(errors > ROUNDING_TOLERANCE, values / row_sums, values)
