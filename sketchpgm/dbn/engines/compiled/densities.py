"""Kernels for the densities and moments of mixtures of Gaussians, with a frame in each SIMD lane.

There are K mixtures of C Gaussians. A frame has D values: F features, and then R regressors.
"""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm._utils.simd import float64 as simd
from sketchpgm._utils.simd.float64 import (
    compile_inline,
    get_element,
    load_lanes,
    store_vector,
)

FRAME_LANES = 16
"""The number of frames in a vector."""
MOMENT_FRAMES = 8 * FRAME_LANES
"""The number of frames whose moments are summed in registers."""

_SHAPE = simd.create_block_shape(FRAME_LANES, 1)

type DensityParameters = tuple[FloatArray, FloatArray, IntArray, IntArray]
"""(K, C) log weights; (K, C, terms, 3) centres, factors and log peaks; the (terms,) columns of a
frame that they apply to; and (terms,) flags that mark each feature's last term.

A feature adds its log peak, minus the square of its terms' sum of (value - centre) * factor."""

type MomentParameters = tuple[FloatArray, FloatArray, IntArray]
"""(K, C, D) centres, (K, C, D, R) coefficients and (P, 2) pairs of indices.

They define v = (frame - centres - coefficients @ regressors, 1), with 0 in place of NaN, and the
products v[i] * v[j] to sum."""


@compile_kernel
def fill_log_densities(
    parameters: DensityParameters,
    frames: FloatArray,
    values: FloatArray,
    responsibilities: FloatArray,
    stride: int,
    log_densities: FloatArray,
) -> None:
    """Fill `log_densities` (T, K), which is padded to whole vectors of frames.

    If C > 1, `responsibilities` receives (vectors, K, C, lanes) values if `stride` is C * lanes,
    and is scratch space if it is 0. `values` (D, lanes) is scratch space. A feature that depends on
    a NaN is omitted.
    """
    log_weights, terms, columns, is_last_term = parameters
    row_count, component_count = log_weights.shape
    offsets = simd.allocate_offsets(_SHAPE)
    for start in range(0, len(frames), FRAME_LANES):
        _transpose_frames(frames, start, offsets, values, 0, FRAME_LANES)
        index = 0
        for row in range(row_count):
            first = (start // FRAME_LANES * row_count + row) * stride
            maximum = simd.fill_lanes(_SHAPE, -1e300)
            for component in range(component_count):
                log_weight = get_element(log_weights, row * component_count + component)
                score, residual = simd.fill_lanes(_SHAPE, log_weight), simd.fill_lanes(_SHAPE, 0.0)
                for term in range(len(columns)):
                    value = load_lanes(_SHAPE, values, get_element(columns, term) * FRAME_LANES)
                    residual += (value - get_element(terms, index)) * get_element(terms, index + 1)
                    if get_element(is_last_term, term):
                        log_density = get_element(terms, index + 2) - residual * residual
                        score += simd.replace_nan(log_density, 0.0)
                        residual = simd.fill_lanes(_SHAPE, 0.0)
                    index += 3
                if component_count > 1:
                    store_vector(responsibilities, first + component * FRAME_LANES, score)
                maximum = simd.compute_maximum(maximum, score)
            if component_count > 1:
                total, last = simd.fill_lanes(_SHAPE, 0.0), first + component_count * FRAME_LANES
                for offset in range(first, last, FRAME_LANES):
                    shifted = load_lanes(_SHAPE, responsibilities, offset) - maximum
                    density = simd.compute_vector_exp(shifted)
                    store_vector(responsibilities, offset, density)
                    total += density
                maximum += simd.compute_vector_log(total)
                if stride:
                    reciprocal = 1.0 / total
                    for offset in range(first, last, FRAME_LANES):
                        density = load_lanes(_SHAPE, responsibilities, offset)
                        store_vector(responsibilities, offset, density * reciprocal)
            simd.store_strided(log_densities, start * row_count + row, row_count, maximum)


@compile_kernel
def accumulate_moments(
    parameters: MomentParameters,
    frames: FloatArray,
    occupancy: FloatArray,
    responsibilities: FloatArray,
    values: FloatArray,
    sums: FloatArray,
) -> None:
    """Add each frame's products, times `occupancy` (T, K) and the responsibility, to `sums`.

    `values` must be (2 * D + 3) * `MOMENT_FRAMES` ones. It holds rows of v, of the frames, of the
    occupancy and of the weights. `sums` has the shape (K, C, P).
    """
    centers, coefficients, pairs = parameters
    row_count, component_count, value_count, regressor_count = coefficients.shape
    frame_row = (value_count + 1) * MOMENT_FRAMES
    occupancy_row = frame_row + value_count * MOMENT_FRAMES
    regressor_row = occupancy_row - regressor_count * MOMENT_FRAMES
    weight_row = occupancy_row + MOMENT_FRAMES
    offsets = simd.allocate_offsets(_SHAPE)
    for start in range(0, len(frames), MOMENT_FRAMES):
        size = min(MOMENT_FRAMES, len(frames) - start)
        for step in range(0, size, FRAME_LANES):
            _transpose_frames(
                frames, start + step, offsets, values, frame_row + step, MOMENT_FRAMES
            )
        for gaussian in range(row_count * component_count):
            if gaussian % component_count == 0:
                first = start * row_count + gaussian // component_count
                for step in range(size):
                    weight = get_element(occupancy, first + step * row_count)
                    values[np.uintp(occupancy_row + step)] = weight
                store_vector(values, occupancy_row + size, simd.fill_lanes(_SHAPE, 0.0))
            for step in range(0, size, FRAME_LANES):
                weights = load_lanes(_SHAPE, values, occupancy_row + step)
                if component_count > 1:
                    offset = (start + step) * row_count * component_count + gaussian * FRAME_LANES
                    weights *= load_lanes(_SHAPE, responsibilities, offset)
                store_vector(values, weight_row + step, weights)
                for column in range(value_count):
                    index, offset = gaussian * value_count + column, column * MOMENT_FRAMES + step
                    value = load_lanes(_SHAPE, values, frame_row + offset) - get_element(
                        centers, index
                    )
                    for regressor in range(regressor_count):
                        source = regressor_row + regressor * MOMENT_FRAMES + step
                        coefficient = get_element(coefficients, index * regressor_count + regressor)
                        value -= load_lanes(_SHAPE, values, source) * coefficient
                    store_vector(values, offset, simd.replace_nan(value, 0.0))
            for pair in range(len(pairs)):
                left = get_element(pairs, 2 * pair) * MOMENT_FRAMES
                right = get_element(pairs, 2 * pair + 1) * MOMENT_FRAMES
                index, total = gaussian * len(pairs) + pair, simd.fill_lanes(_SHAPE, 0.0)
                for step in range(0, size, FRAME_LANES):
                    product = load_lanes(_SHAPE, values, left + step)
                    product *= load_lanes(_SHAPE, values, right + step)
                    total += product * load_lanes(_SHAPE, values, weight_row + step)
                simd.add_lane_sums(_SHAPE, sums, index, total)


@compile_inline
def _transpose_frames(
    frames: FloatArray,
    start: int,
    offsets: simd.Offsets,
    values: FloatArray,
    first: int,
    stride: int,
) -> None:
    """Copy each column of the next vector of frames to `values[first + column * stride]`."""
    if start == 0 or start + FRAME_LANES > len(frames):
        for lane in range(FRAME_LANES):
            offsets[lane] = min(lane, len(frames) - 1 - start) * frames.shape[1]
    for column in range(frames.shape[1]):
        vector = simd.gather_lanes(_SHAPE, frames, start * frames.shape[1] + column, offsets)
        store_vector(values, first + column * stride, vector)
