"""Primitives as simplified polylines, and distances between polylines."""

from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel, compile_subroutine
from sketchpgm.geometry.points import Points
from sketchpgm.geometry.segmentation import Primitives, mark_boundaries

_SIMPLIFICATION_TOLERANCE = 0.02  # in units of the sketch's scale
_MAX_SAMPLED_VERTICES = 32


class Outline(NamedTuple):
    """T primitives as polylines over V vertices, independent of the device's sampling rate."""

    xy: FloatArray
    """(V, 2) vertex coordinates."""
    t: FloatArray
    """(V,) vertex timestamps."""
    first: IntArray
    """(T,) index of each primitive's first vertex."""
    last: IntArray
    """(T,) index of each primitive's last vertex, inclusive."""
    stroke: IntArray
    """(T,) index of each primitive's stroke, among the non-empty strokes."""
    box: FloatArray
    """(T, 4) bounding boxes as left, top, right, bottom."""
    length: FloatArray
    """(T,) arc lengths."""


def build_outline(primitives: Primitives) -> Outline:
    """Simplify each primitive with the Douglas-Peucker algorithm.

    Parameters
    ----------
    primitives : Primitives
        At least one primitive.

    Returns
    -------
    Outline
    """
    xy, t, offsets = primitives.points
    untimed_points = Points(xy, np.full(len(t), np.nan), offsets)
    is_vertex = mark_boundaries(untimed_points, _SIMPLIFICATION_TOLERANCE)
    is_vertex[primitives.first] = is_vertex[primitives.last] = True
    vertex_indices = is_vertex.nonzero()[0]
    xy = xy.take(vertex_indices, axis=0)
    first = vertex_indices.searchsorted(primitives.first)
    last = vertex_indices.searchsorted(primitives.last)
    last_xy = xy.take(last, axis=0)
    box_min = np.minimum(np.minimum.reduceat(xy, first), last_xy)
    box_max = np.maximum(np.maximum.reduceat(xy, first), last_xy)
    box = np.concatenate([box_min, box_max], axis=1)
    arc_length, stroke = np.zeros(len(xy)), np.zeros(len(first), np.int64)
    np.hypot(*(xy[1:] - xy[:-1]).T).cumsum(out=arc_length[1:])
    (primitives.stroke[1:] != primitives.stroke[:-1]).cumsum(out=stroke[1:])
    length = arc_length[last] - arc_length[first]
    return Outline(xy, t[vertex_indices], first, last, stroke, box, length)


@compile_kernel(fastmath=True)
def find_closest_approach(
    xy: FloatArray, first: int, last: int, other_first: int, other_last: int
) -> tuple[float, float, float, float, float, float, float]:
    """Find the minimum distance from a vertex of either polyline to the other polyline.

    Only vertices are measured from, so two segments that cross have a positive distance.

    Parameters
    ----------
    xy : ndarray of shape (V, 2)
    first, last, other_first, other_last : int
        The first and last vertex of each polyline, inclusive.

    Returns
    -------
    squared_distance : float
    midpoint_x, midpoint_y : float
        The midpoint of the two points that attain it.
    *endpoint_distances : float
        The squared distances of those four vertices to the polyline that they are not on.
    """
    distance, x, y, a, b = _measure_vertices(xy, first, last, other_first, other_last)
    other_distance, other_x, other_y, c, d = _measure_vertices(
        xy, other_first, other_last, first, last
    )
    if other_distance < distance:
        distance, x, y = other_distance, other_x, other_y
    return distance, x, y, a, b, c, d


@compile_subroutine(fastmath=True)
def _measure_vertices(
    xy: FloatArray, first: int, last: int, other_first: int, other_last: int
) -> tuple[float, float, float, float, float]:
    """Do the half of `find_closest_approach` that starts from the vertices `first` to `last`."""
    min_distance, midpoint_x, midpoint_y, first_distance = 1e30, 0.0, 0.0, 0.0
    # Long polylines are subsampled, so that the cost stays linear in the vertex count.
    i, stride = first, 1 + (last - first) // _MAX_SAMPLED_VERTICES
    while True:
        x, y = xy[i, 0], xy[i, 1]
        start_x, start_y = xy[other_first, 0] - x, xy[other_first, 1] - y
        distance, nearest_x, nearest_y = start_x * start_x + start_y * start_y, start_x, start_y
        # Unsigned indices spare numba the test for negative ones.
        for j in range(np.uint64(other_first + 1), np.uint64(other_last + 1)):
            end_x, end_y = xy[j, 0] - x, xy[j, 1] - y
            dx, dy = end_x - start_x, end_y - start_y
            fraction = -(start_x * dx + start_y * dy) / (dx * dx + dy * dy + 1e-12)
            fraction = min(max(fraction, 0.0), 1.0)
            offset_x, offset_y = start_x + fraction * dx, start_y + fraction * dy
            segment_distance = offset_x * offset_x + offset_y * offset_y
            if segment_distance < distance:
                distance, nearest_x, nearest_y = segment_distance, offset_x, offset_y
            start_x, start_y = end_x, end_y
        if distance < min_distance:
            min_distance, midpoint_x, midpoint_y = distance, x + nearest_x / 2, y + nearest_y / 2
        if i == first:
            first_distance = distance
        if i == last:
            return min_distance, midpoint_x, midpoint_y, first_distance, distance
        i = min(i + stride, last)
