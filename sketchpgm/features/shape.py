"""Shape, position and timing features of each primitive and of its stroke."""

import numpy as np

from sketchpgm._utils.arrays import Float32Array, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel, store_tuple
from sketchpgm.features.raster import ORIENTATION_COUNT, rasterize_polyline
from sketchpgm.geometry.outline import Outline

_DESCRIPTOR_NAMES = (
    *("log_length", "log_width", "log_height", "log_chord", "straightness"),
    *("cos", "sin", "cos_double_angle", "sin_double_angle"),
    *("signed_turning", "absolute_turning", "max_turn", "signed_area", "aspect"),
)
_CONTEXT_NAMES = (
    *("starts_stroke", "ends_stroke", "log_length_before", "log_length_after"),
    *("is_untimed", "log_pause_before", "log_pause_after", "log_relative_pace"),
)
_DESCRIPTOR_COUNT = len(_DESCRIPTOR_NAMES)
_SAMPLE_COUNT = 8  # equidistant points on each stroke
_IMAGE_SIZE = 4
_IMAGE_START = _DESCRIPTOR_COUNT + 2 * _SAMPLE_COUNT
_PIXEL_COUNT = _IMAGE_SIZE**2 * ORIENTATION_COUNT

SHAPE_FEATURE_NAMES = (
    *_DESCRIPTOR_NAMES,
    *(f"stroke_{name}" for name in _DESCRIPTOR_NAMES),
    *(f"stroke_{axis}{sample}" for sample in range(_SAMPLE_COUNT) for axis in "xy"),
    *(f"stroke_image{index}" for index in range(_PIXEL_COUNT)),
    *_CONTEXT_NAMES,
)
"""The column order of `compute_shape_features`."""


def compute_shape_features(outline: Outline) -> Float32Array:
    """Compute the features of each primitive that do not depend on its neighbours.

    Parameters
    ----------
    outline : Outline

    Returns
    -------
    ndarray of shape (T, len(SHAPE_FEATURE_NAMES))
        Timing features are 0 where timestamps are missing.
    """
    stroke = outline.stroke
    is_boundary = np.ones(len(stroke) + 1, np.bool_)
    is_boundary[1:-1] = stroke[1:] != stroke[:-1]
    stroke_first, stroke_last = outline.first[is_boundary[:-1]], outline.last[is_boundary[1:]]
    primitive_features = np.zeros((len(stroke), _DESCRIPTOR_COUNT), np.float32)
    stroke_features = np.zeros((len(stroke_first), _IMAGE_START + _PIXEL_COUNT), np.float32)
    _describe_polylines(outline.xy, outline.first, outline.last, primitive_features)
    _describe_polylines(outline.xy, stroke_first, stroke_last, stroke_features)
    np.sqrt(stroke_features[:, _IMAGE_START:], out=stroke_features[:, _IMAGE_START:])
    context_features = np.empty((len(stroke), len(_CONTEXT_NAMES)), np.float32)
    times = outline.t[outline.first], outline.t[outline.last]
    _describe_contexts(is_boundary.nonzero()[0], outline.length, *times, context_features)
    context_features[np.isnan(context_features)] = 0
    return np.concatenate([primitive_features, stroke_features[stroke], context_features], axis=1)


@compile_kernel
def _describe_contexts(
    stroke_starts: IntArray,
    length: FloatArray,
    start_time: FloatArray,
    end_time: FloatArray,
    features: Float32Array,
) -> None:
    """Write each primitive's position in its stroke and its timing; NaN if a time is missing."""
    log_pause_after = np.nan
    for stroke in range(stroke_starts.size - 1):
        start, stop = stroke_starts[stroke], stroke_starts[stroke + 1]
        pause = start_time[stop] - end_time[stop - 1] if stop < length.size else np.nan
        log_pause_before = log_pause_after
        log_pause_after = np.log(np.minimum(np.maximum(pause, 0.0) + 50, 5000.0) / 500)
        stroke_length = stroke_duration = length_before = 0.0
        for i in range(start, stop):
            stroke_length += length[i]
            stroke_duration += np.maximum(end_time[i] - start_time[i], 0.0)
        # Pace is time per unit length.
        stroke_pace = (stroke_duration + 20) / (stroke_length + 0.05)
        for i in range(start, stop):
            duration = np.maximum(end_time[i] - start_time[i], 0.0)
            context = (
                1.0 * (i == start),
                1.0 * (i == stop - 1),
                np.log(length_before + 0.1),
                np.log(max(stroke_length - length_before - length[i], 0.0) + 0.1),
                1.0 * np.isnan(duration),
                log_pause_before,
                log_pause_after,
                np.log((duration + 20) / (length[i] + 0.05) / stroke_pace),
            )
            store_tuple(features[i], context)
            length_before += length[i]


@compile_kernel(fastmath=True)
def _describe_polylines(
    xy: FloatArray, first: IntArray, last: IntArray, features: Float32Array
) -> None:
    """Write each polyline's descriptors to `features`.

    If it has more columns, also resample and rasterise each polyline in its bounding box.
    """
    for k in range(first.size):
        a, b = first[k], last[k]
        left = right = xy[a, 0]
        top = bottom = xy[a, 1]
        length = signed_turning = absolute_turning = max_turn = double_area = 0.0
        previous_dx = previous_dy = 0.0
        for i in range(a, b):
            x, y = xy[i + 1, 0], xy[i + 1, 1]
            dx, dy = x - xy[i, 0], y - xy[i, 1]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
            length += np.sqrt(dx * dx + dy * dy)
            double_area += (x - xy[a, 0]) * dy - (y - xy[a, 1]) * dx
            turn = np.arctan2(
                previous_dx * dy - previous_dy * dx, previous_dx * dx + previous_dy * dy + 1e-12
            )
            signed_turning = signed_turning + turn
            absolute_turning = absolute_turning + abs(turn)
            max_turn = max(max_turn, abs(turn))
            previous_dx, previous_dy = dx, dy
        width, height = right - left, bottom - top
        size = max(width, height) + 0.01
        dx, dy = xy[b, 0] - xy[a, 0], xy[b, 1] - xy[a, 1]
        chord = np.sqrt(dx * dx + dy * dy) + 1e-3
        cos, sin = dx / chord, dy / chord
        descriptors = (
            np.log(length + 0.03),
            np.log(width + 0.05),
            np.log(height + 0.05),
            np.log(chord + 0.05),
            chord / (length + 1e-3),
            cos,
            sin,
            cos * cos - sin * sin,
            2 * cos * sin,
            np.tanh(signed_turning / 6),
            np.log(1 + absolute_turning),
            max_turn,
            np.tanh(double_area / (size * size)),
            (width - height) / size,
        )
        store_tuple(features[k], descriptors)
        if features.shape[1] == _DESCRIPTOR_COUNT:
            continue
        center_x, center_y = (left + right) / 2, (top + bottom) / 2
        width, height = max(width, 0.4 * size) * 1.1, max(height, 0.4 * size) * 1.1
        image = features[k][_IMAGE_START:]
        rasterize_polyline(
            xy, a, b, center_x, center_y, width, height, np.int64(_IMAGE_SIZE), image
        )
        sample, arc_length = 0, 0.0
        for i in range(a, b):
            dx, dy = xy[i + 1, 0] - xy[i, 0], xy[i + 1, 1] - xy[i, 1]
            segment_length = np.sqrt(dx * dx + dy * dy) + 1e-9
            while (
                sample < _SAMPLE_COUNT
                and sample * length / (_SAMPLE_COUNT - 1) <= arc_length + segment_length
            ):
                fraction = (sample * length / (_SAMPLE_COUNT - 1) - arc_length) / segment_length
                column = _DESCRIPTOR_COUNT + 2 * sample
                features[k, column] = (xy[i, 0] + fraction * dx - center_x) / width
                features[k, column + 1] = (xy[i, 1] + fraction * dy - center_y) / height
                sample += 1
            arc_length += segment_length
