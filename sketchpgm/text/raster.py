"""One line of handwriting as an image of fixed height, which ignores the order of its strokes."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, Float32Array, FloatArray
from sketchpgm._utils.kernels import compile_kernel, compile_subroutine
from sketchpgm.nn.convolution import IMAGE_HEIGHT

CHANNEL_COUNT = 8
"""Four orientations, the two components of the pen's direction, stroke starts and stroke ends."""
MAX_COLUMN_COUNT = 2000
_MARGIN = 4
_PIXELS_PER_DEVIATION = 3.0
"""The scale: the standard deviation of the ink's height becomes this many pixels."""
_MIN_DEVIATION_PER_STROKE_WIDTH = 0.04
_MAX_SKEW = 0.25
_MIN_SEGMENT_LENGTH = 1.0
"""In pixels. Shorter steps are merged, since their direction is mostly the digitiser's noise."""


class LineImage(NamedTuple):
    """An image W columns wide of a line with P points."""

    pixels: Float32Array
    """(W, IMAGE_HEIGHT, CHANNEL_COUNT)"""
    point_columns: FloatArray
    """(P,) the column of each point."""


def rasterize_line(
    strokes: Sequence[ComplexArray], zoom: float = 1.0, shift: float = 0.0
) -> LineImage:
    """Level and scale `strokes`, each (N,) x + iy with N >= 1, and draw them.

    Training varies `zoom`, and the vertical `shift` in pixels, to imitate other proportions.
    """
    stops = np.array(list(accumulate(map(len, strokes))))
    points = np.concatenate(strokes)
    points -= points[0]
    steps = points[1:] - points[:-1]
    steps[stops[:-1] - 1] = 0
    lengths = np.abs(steps)
    total_length = float(lengths.sum())
    center, skew, deviation = _fit_baseline(points[:-1] + steps / 2, steps.imag, lengths)
    x = points.real - points.real.min()
    y = points.imag - skew * points.real - (center.imag - skew * center.real)
    width = float(x.max())
    min_deviation = _MIN_DEVIATION_PER_STROKE_WIDTH * math.sqrt(width * total_length / len(strokes))
    scale = min(
        zoom * _PIXELS_PER_DEVIATION / (max(deviation, min_deviation) or 1.0),
        MAX_COLUMN_COUNT / (width or 1e-300),
    )
    x = scale * x + _MARGIN
    y = (scale * y + ((IMAGE_HEIGHT - 1) / 2 + shift)).clip(0, IMAGE_HEIGHT - 1.001)
    column_count = int(scale * width + _MARGIN) + _MARGIN + 1
    pixels = np.zeros((column_count, IMAGE_HEIGHT, CHANNEL_COUNT), np.float32)
    _draw_strokes(x, y, stops, pixels)
    return LineImage(np.tanh(pixels, out=pixels), x)


def _fit_baseline(
    middles: ComplexArray, heights: FloatArray, lengths: FloatArray
) -> tuple[complex, float, float]:
    """Return the centre and slope of a line through some segments, and their deviation from it."""
    weights = lengths / (lengths.sum() or 1.0)
    center = complex(weights @ middles)
    offsets = (middles - center).view(np.float64).reshape(-1, 2)
    (x_variance, covariance), (_, y_variance) = ((offsets.T * weights) @ offsets).tolist()
    # A segment is a uniform distribution, whose variance is its extent squared over 12.
    y_variance += float(weights @ (heights * heights)) / 12
    # The second term shrinks the slope of a short line, which its letters' shapes dominate.
    skew = min(max(covariance / (x_variance + 25 * y_variance + 1e-300), -_MAX_SKEW), _MAX_SKEW)
    residual_variance = y_variance - 2 * skew * covariance + skew**2 * x_variance
    return center, skew, math.sqrt(max(residual_variance, 0))


@compile_subroutine
def _add_bilinear(pixels: Float32Array, x: float, y: float, channel: int, amount: float) -> None:
    column, row = int(x), int(y)
    right, down = x - column, y - row
    pixels[column, row, channel] += amount * (1 - right) * (1 - down)
    pixels[column, row + 1, channel] += amount * (1 - right) * down
    pixels[column + 1, row, channel] += amount * right * (1 - down)
    pixels[column + 1, row + 1, channel] += amount * right * down


@compile_kernel
def _draw_strokes(x: FloatArray, y: FloatArray, stops: np.ndarray, pixels: Float32Array) -> None:
    start = 0
    for stop in stops:
        _add_bilinear(pixels, x[start], y[start], 6, 2.0)
        _add_bilinear(pixels, x[stop - 1], y[stop - 1], 7, 2.0)
        i = start
        for following in range(start + 1, stop):
            dx, dy = x[following] - x[i], y[following] - y[i]
            length = math.hypot(dx, dy)
            if length < _MIN_SEGMENT_LENGTH and following < stop - 1:
                continue
            orientation = math.atan2(dy, dx) / (math.pi / 4) + 4
            lower = int(orientation)
            share = orientation - lower
            step_count = 1 + int(1.5 * length)
            for step in range(step_count):
                fraction = (step + 0.5) / step_count
                px, py = x[i] + fraction * dx, y[i] + fraction * dy
                _add_bilinear(pixels, px, py, lower % 4, (1 - share) * length / step_count)
                _add_bilinear(pixels, px, py, (lower + 1) % 4, share * length / step_count)
                _add_bilinear(pixels, px, py, 4, dx / step_count)
                _add_bilinear(pixels, px, py, 5, dy / step_count)
            i = following
        start = stop
