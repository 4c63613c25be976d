"""Rasterise polylines into small images with one channel for each orientation."""

import numpy as np

from sketchpgm._utils.arrays import Float32Array, FloatArray
from sketchpgm._utils.kernels import compile_kernel

ORIENTATION_COUNT = 4
"""The channels hold the ink at 0, 45, 90 and 135 degrees."""


@compile_kernel(fastmath=True)
def rasterize_polyline(
    xy: FloatArray,
    first: int,
    last: int,
    center_x: float,
    center_y: float,
    width: float,
    height: float,
    size: int,
    image: Float32Array,
) -> None:
    """Add the part of a polyline that lies in a window to an image.

    Each segment is decomposed into its two nearest orientations and interpolated bilinearly
    between pixels, so the image is a continuous function of the polyline.

    Parameters
    ----------
    xy : ndarray of shape (V, 2)
    first, last : int
        The polyline's first and last vertex, inclusive.
    center_x, center_y, width, height : float
        The window, in the units of `xy`.
    size : int
        The image's width and height in pixels.
    image : ndarray of shape (size * size * ORIENTATION_COUNT,)
        Accumulates arc length in pixels, by row, column and orientation.
    """
    scale_x, scale_y = size / width, size / height
    for i in range(first, last):
        u, v = (
            (xy[i, 0] - center_x) * scale_x + size / 2,
            (xy[i, 1] - center_y) * scale_y + size / 2,
        )
        du, dv = (xy[i + 1, 0] - xy[i, 0]) * scale_x, (xy[i + 1, 1] - xy[i, 1]) * scale_y
        # Clip the segment (Liang-Barsky). The offsets prevent division by zero.
        du, dv = du + 1e-9, dv + 2e-9
        clip_start = max(0.0, min(-u / du, (size - u) / du), min(-v / dv, (size - v) / dv))
        clip_stop = min(1.0, max(-u / du, (size - u) / du), max(-v / dv, (size - v) / dv))
        if not clip_start < clip_stop:
            continue
        diagonal_length, axial_length = min(abs(du), abs(dv)) * 1.414, abs(abs(du) - abs(dv))
        diagonal_channel = 1 if du * dv > 0 else 3
        axial_channel = 0 if abs(du) > abs(dv) else 2
        sample_count = 1 + int((diagonal_length + axial_length) * (clip_stop - clip_start) * 1.5)
        stride = (clip_stop - clip_start) / sample_count
        for sample in range(sample_count):
            fraction = clip_start + (sample + 0.5) * stride
            pixel_x = min(max(u + fraction * du - 0.5, 0.0), size - 1.001)
            pixel_y = min(max(v + fraction * dv - 0.5, 0.0), size - 1.001)
            column, row = int(pixel_x), int(pixel_y)
            for j in range(2):
                for k in range(2):
                    weight = abs(1 - j - pixel_x + column) * abs(1 - k - pixel_y + row) * stride
                    pixel = ((row + k) * size + column + j) * ORIENTATION_COUNT
                    # Unsigned indices spare numba the test for negative ones.
                    image[np.uint64(pixel + diagonal_channel)] += weight * diagonal_length
                    image[np.uint64(pixel + axial_channel)] += weight * axial_length
