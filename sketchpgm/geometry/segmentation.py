"""Segment strokes into primitives, at corners and at minima of pen speed (paper, section 3.3)."""

from dataclasses import dataclass

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel, compile_subroutine
from sketchpgm.geometry.points import Points, concatenate_strokes
from sketchpgm.ink import Sketch

DEFAULT_TOLERANCE = 0.05
"""Maximum distance from a point to its primitive's chord, in units of the sketch's scale."""

_SPEED_WINDOW = 0.05  # arc length on each side of a point, so the sampling rate has no effect
_MAX_PAUSE_SPEED_RATIO = 0.25  # of the speed at a pause to the primitive's mean speed
_MIN_PAUSE_CORNER_DISTANCE = 0.2  # a closer speed minimum is deceleration for the corner
_MAX_UNBALANCED_DEPTH = 48


@dataclass(frozen=True, slots=True)
class Primitives:
    """T stroke segments in drawing order. Consecutive segments of a stroke share an endpoint."""

    points: Points
    stroke: IntArray
    """(T,) index of each primitive's stroke."""
    first: IntArray
    """(T,) index in `points` of each primitive's first point."""
    last: IntArray
    """(T,) index in `points` of each primitive's last point, inclusive."""

    def __len__(self) -> int:
        return len(self.stroke)

    @property
    def vectors(self) -> FloatArray:
        """(T, 2) vector from each primitive's first point to its last."""
        return self.points.xy[self.last] - self.points.xy[self.first]

    @property
    def bounds(self) -> IntArray:
        """(T + 1,) partition of the points: primitive i owns `bounds[i]:bounds[i + 1]`."""
        return np.append(self.first, len(self.points.xy))


def segment_strokes(
    sketch: Sketch, tolerance: float = DEFAULT_TOLERANCE, scale: float | None = None
) -> Primitives:
    """Segment a sketch's strokes into approximately straight primitives.

    Parameters
    ----------
    sketch : Sketch
    tolerance : float
        See `segment_points`.
    scale : float, optional
        The length, in device units, that becomes 1. Defaults to the sketch's scale.

    Returns
    -------
    Primitives
        A dot yields one primitive of length 0, and an empty stroke yields none.
    """
    return segment_points(concatenate_strokes(sketch.strokes, scale), tolerance)


def segment_points(points: Points, tolerance: float = DEFAULT_TOLERANCE) -> Primitives:
    """Segment normalised points into approximately straight primitives.

    Parameters
    ----------
    points : Points
    tolerance : float
        Maximum distance from a point to its primitive's chord, in units of the sketch's scale.
        With `inf`, each stroke is one primitive.

    Returns
    -------
    Primitives
    """
    return _build_primitives(points, mark_boundaries(points, tolerance))


def mark_boundaries(points: Points, tolerance: float) -> BoolArray:
    """Return, (P + 1,), the points inside strokes at which `segment_points` starts a primitive."""
    is_boundary = np.zeros(len(points.xy) + 1, np.bool_)
    if tolerance < np.inf:
        workspace = np.empty(len(points.xy)), np.empty((len(points.xy) + 1, 2), np.int64)
        _split_strokes(*points, float(tolerance), *workspace, is_boundary)
    return is_boundary


def split_primitives(primitives: Primitives, point_indices: IntArray) -> Primitives:
    """Split primitives so that one starts at each of the given points.

    Parameters
    ----------
    primitives : Primitives
    point_indices : ndarray of int
        Indices into `primitives.points`.

    Returns
    -------
    Primitives
        A refinement of `primitives`: every existing boundary is kept.
    """
    is_boundary = np.zeros(len(primitives.points.xy) + 1, np.bool_)
    is_boundary[primitives.first] = is_boundary[point_indices] = True
    return _build_primitives(primitives.points, is_boundary)


def _build_primitives(points: Points, is_boundary: BoolArray) -> Primitives:
    """Add the stroke boundaries to `is_boundary`, (P + 1,), and return the segments between."""
    is_boundary[points.offsets] = True
    bounds = is_boundary.nonzero()[0]
    first = bounds[:-1]
    next_stroke = points.offsets.searchsorted(first, side="right")
    last = np.minimum(bounds[1:], points.offsets[next_stroke] - 1)
    return Primitives(points, next_stroke - 1, first, last)


@compile_kernel
def _split_strokes(
    xy: FloatArray,
    t: FloatArray,
    offsets: IntArray,
    tolerance: float,
    arc_length: FloatArray,
    stack: IntArray,
    is_boundary: BoolArray,
) -> None:
    """Run Douglas-Peucker on each stroke, and also split straight segments at pauses.

    `stack` holds the last point and the recursion depth of each pending segment.
    """
    for stroke in range(offsets.size - 1):
        first, stop = offsets[stroke], offsets[stroke + 1]
        if stop - first < 3:
            continue
        arc_length[first] = total_length = 0.0
        if not np.isnan(t[first]):
            for i in range(first + 1, stop):
                dx, dy = xy[i, 0] - xy[i - 1, 0], xy[i, 1] - xy[i - 1, 1]
                arc_length[i] = total_length = total_length + np.sqrt(dx * dx + dy * dy)
        stack[0, 0], stack[0, 1], top = stop - 1, 0, 0
        while top >= 0:
            last, depth = stack[top, 0], stack[top, 1]
            split_index, distance = _find_farthest_point(xy, first, last, np.int64(1))
            if distance <= tolerance:
                split_index = _find_pause(arc_length, t, first, last)
            elif depth > _MAX_UNBALANCED_DEPTH:
                # A long zigzag splits next to an endpoint every time, which takes quadratic time.
                split_index, _ = _find_farthest_point(xy, first, last, max(1, (last - first) // 4))
            if split_index < 0:
                first, top = last, top - 1
            else:
                is_boundary[split_index] = True
                stack[top, 1] = stack[top + 1, 1] = depth + 1
                stack[top + 1, 0], top = split_index, top + 1


@compile_subroutine
def _find_farthest_point(xy: FloatArray, first: int, last: int, margin: int) -> tuple[int, float]:
    """Return the index and distance of the point farthest from the chord `first` to `last`.

    Only indices at least `margin` from both endpoints count. The index is -1 if there are none.
    """
    dx, dy = xy[last, 0] - xy[first, 0], xy[last, 1] - xy[first, 1]
    inverse_squared_length = 1.0 / max(dx * dx + dy * dy, 1e-30)
    farthest_index, max_squared_distance = -1, -1.0
    for i in range(first + margin, last - margin + 1):
        x, y = xy[np.uint64(i), 0] - xy[first, 0], xy[np.uint64(i), 1] - xy[first, 1]
        fraction = min(max((x * dx + y * dy) * inverse_squared_length, 0.0), 1.0)
        squared_distance = (x - fraction * dx) ** 2 + (y - fraction * dy) ** 2
        if squared_distance > max_squared_distance:
            farthest_index, max_squared_distance = i, squared_distance
    return farthest_index, np.sqrt(max(max_squared_distance, 0.0))


@compile_subroutine
def _find_pause(arc_length: FloatArray, t: FloatArray, first: int, last: int) -> int:
    """Return the index of the slowest point from `first` to `last` if it is a pause, or -1."""
    if last - first < 2 or not t[last] > t[first]:
        return -1
    pause_index = -1
    min_speed = (
        _MAX_PAUSE_SPEED_RATIO * (arc_length[last] - arc_length[first]) / (t[last] - t[first])
    )
    window_first = window_last = first
    for i in range(first + 1, last):
        if (
            arc_length[i] - arc_length[first] < _MIN_PAUSE_CORNER_DISTANCE
            or arc_length[last] - arc_length[i] < _MIN_PAUSE_CORNER_DISTANCE
        ):
            continue
        while arc_length[window_first + 1] <= arc_length[i] - _SPEED_WINDOW:
            window_first += 1
        while arc_length[window_last] < arc_length[i] + _SPEED_WINDOW:
            window_last += 1
        distance = arc_length[window_last] - arc_length[window_first]
        duration = t[window_last] - t[window_first]
        if distance < min_speed * duration:
            pause_index, min_speed = i, distance / duration
    return pause_index
