"""A sketch's pen points as flat arrays, independent of the device's units and origin."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.ink import Stroke

# Pixel coordinates produce many exact ties. Quantisation removes the rounding error of a change
# of units, which would otherwise break those ties differently.
_QUANTIZATION_STEP = 2.0**-16
_MAX_COORDINATE = 1e9  # in units of the scale; prevents overflow for tiny strokes far apart


class Points(NamedTuple):
    """The P points of S strokes, with lengths in units of the sketch's scale."""

    xy: FloatArray
    """(P, 2) coordinates relative to the first point."""
    t: FloatArray
    """(P,) timestamps in milliseconds; NaN in a stroke without timestamps."""
    offsets: IntArray
    """(S + 1,) stroke s is `xy[offsets[s]:offsets[s + 1]]`."""


def concatenate_strokes(strokes: Sequence[Stroke], scale: float | None = None) -> Points:
    """Concatenate strokes and normalise their coordinates.

    Parameters
    ----------
    strokes : sequence of Stroke
        The strokes in drawing order. Empty strokes are allowed.
    scale : float, optional
        The length, in device units, that becomes 1. Defaults to the scale of `strokes`.

    Returns
    -------
    Points
    """
    offsets = np.array([0, *accumulate([len(stroke.x) for stroke in strokes])], np.int64)
    xy, t = np.empty((offsets[-1], 2)), np.empty(offsets[-1])
    if len(xy):
        np.concatenate([stroke.x for stroke in strokes], out=xy[:, 0])
        np.concatenate([stroke.y for stroke in strokes], out=xy[:, 1])
        timestamps = [
            np.full(len(stroke.x), np.nan) if stroke.t is None else stroke.t for stroke in strokes
        ]
        np.concatenate(timestamps, out=t)
    return normalize_points(Points(xy, t, offsets), scale)


def normalize_points(points: Points, scale: float | None = None) -> Points:
    """Translate the first point to the origin, divide by the scale, and quantise.

    Parameters
    ----------
    points : Points
        Points in any units. They are not modified.
    scale : float, optional
        The length that becomes 1. Defaults to `compute_sketch_scale` of the strokes.

    Returns
    -------
    Points
    """
    if not len(points.xy):
        return points
    # NumPy broadcasts over one complex column much faster than over rows of two floats.
    complex_xy = np.ascontiguousarray(points.xy, np.float64).view(np.complex128)
    xy = (complex_xy - complex_xy[0]).view(np.float64)
    extent = float(max(xy.max(), -xy.min()))
    if scale is None:
        scale = compute_sketch_scale(compute_stroke_diagonals(points)) or extent or 1.0
    xy /= max(scale, extent / _MAX_COORDINATE)
    xy /= _QUANTIZATION_STEP
    np.rint(xy, out=xy)
    xy *= _QUANTIZATION_STEP
    return Points(xy, points.t, points.offsets)


def compute_stroke_diagonals(points: Points) -> FloatArray:
    """Compute the bounding-box diagonal of each non-empty stroke.

    Parameters
    ----------
    points : Points

    Returns
    -------
    ndarray of shape (non-empty strokes,)
    """
    starts = points.offsets[:-1][points.offsets[1:] > points.offsets[:-1]]
    widths, heights = (
        np.maximum.reduceat(coordinates, starts) - np.minimum.reduceat(coordinates, starts)
        for coordinates in points.xy.T
    )
    return np.hypot(widths, heights)


def compute_sketch_scale(diagonals: FloatArray) -> float:
    """Compute a sketch's scale: the geometric mean of its positive stroke diagonals.

    Parameters
    ----------
    diagonals : ndarray of shape (S,)

    Returns
    -------
    float
        The scale, or 0 if no diagonal is positive.
    """
    sorted_diagonals = np.sort(diagonals[diagonals > 0])
    count = len(sorted_diagonals)
    if not count:
        return 0.0
    # Without a lower bound, a few tiny strokes would bias the geometric mean towards zero.
    lower_bound = 0.1 * sorted_diagonals[count * 3 // 4]
    return float(np.exp(np.log(np.maximum(sorted_diagonals, lower_bound)).sum() / count))


def compute_point_lengths(points: Points) -> FloatArray:
    """Compute each point's arc length: half of each adjacent segment of its stroke.

    Parameters
    ----------
    points : Points

    Returns
    -------
    ndarray of shape (P,)
        Positive values; an isolated point has the length of one quantisation step.
    """
    segment_lengths = np.zeros(len(points.xy) + 1)
    segment_lengths[1:-1] = np.hypot(*np.diff(points.xy, axis=0).T)
    segment_lengths[points.offsets] = 0
    return (segment_lengths[:-1] + segment_lengths[1:]) / 2 + _QUANTIZATION_STEP
