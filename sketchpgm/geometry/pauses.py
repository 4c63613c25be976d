"""Position the boundary between two primitives within a noisy pause."""

from dataclasses import replace

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.geometry.segmentation import Primitives

_PAUSE_RADIUS = 0.08  # in units of the sketch's scale
_BOUNDARY_QUANTILE = 0.3  # of the points of the pause


def move_boundaries_into_pauses(primitives: Primitives, is_movable: BoolArray) -> Primitives:
    """Start primitives soon after the pen arrived at their first location.

    While the pen rests, a noisy digitiser records a cluster of points, in which segmentation picks
    an arbitrary one. A pause is the run of points near a boundary, if its direction reverses.

    Parameters
    ----------
    primitives : Primitives
        T primitives. They are not modified.
    is_movable : ndarray of shape (T,)
        Whether each primitive's start may move. The start of a stroke never does.

    Returns
    -------
    Primitives
        No primitive becomes empty.
    """
    first, last = primitives.first.copy(), primitives.last.copy()
    is_moved = is_movable[1:] & (primitives.stroke[1:] == primitives.stroke[:-1])
    moved = is_moved.nonzero()[0] + 1
    if not len(moved):
        return primitives
    boundary = first[moved]
    _move_boundaries(primitives.points.xy, first[moved - 1], last[moved], boundary)
    first[moved] = boundary
    # The two ends of a short primitive can move past each other. Both then stay where they were.
    empty = (first[1:] <= first[:-1]).nonzero()[0]
    first[empty], first[empty + 1] = primitives.first[empty], primitives.first[empty + 1]
    last[moved - 1] = first[moved]
    return replace(primitives, first=first, last=last)


@compile_kernel
def _move_boundaries(xy: FloatArray, lower: IntArray, upper: IntArray, boundary: IntArray) -> None:
    """Move each `boundary` that is in a pause, keeping it strictly between `lower` and `upper`."""
    for k in range(boundary.size):
        x, y = xy[boundary[k], 0], xy[boundary[k], 1]
        start, stop = boundary[k], min(boundary[k] + 1, upper[k])
        while (
            start - 1 > lower[k]
            and (xy[start - 1, 0] - x) ** 2 + (xy[start - 1, 1] - y) ** 2 < _PAUSE_RADIUS**2
        ):
            start -= 1
        while (
            stop < upper[k] and (xy[stop, 0] - x) ** 2 + (xy[stop, 1] - y) ** 2 < _PAUSE_RADIUS**2
        ):
            stop += 1
        for i in range(start + 1, stop - 1):
            dx, dy = xy[i, 0] - xy[i - 1, 0], xy[i, 1] - xy[i - 1, 1]
            if dx * (xy[i + 1, 0] - xy[i, 0]) + dy * (xy[i + 1, 1] - xy[i, 1]) < 0:
                boundary[k] = np.rint(start + _BOUNDARY_QUANTILE * (stop - 1 - start))
