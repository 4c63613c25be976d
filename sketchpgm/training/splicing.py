"""Remove points from a labelled sketch, and insert them, keeping its arrays consistent."""

import numpy as np

from sketchpgm._utils.arrays import BoolArray, IntArray
from sketchpgm.geometry.points import Points
from sketchpgm.training.augmentation import LabeledPoints


def select_points(sketch: LabeledPoints, is_kept: BoolArray) -> LabeledPoints:
    """Return the points of `sketch` where `is_kept`, (P,). A stroke is split at each gap."""
    (xy, t, offsets), owners, labels = sketch
    indices = np.flatnonzero(is_kept)
    starts = np.flatnonzero(np.isin(indices, offsets) | (np.diff(indices, prepend=-2) > 1))
    points = Points(xy[indices], t[indices], np.append(starts, len(indices)))
    return LabeledPoints(points, owners[indices], labels)


def insert_points(
    sketch: LabeledPoints, index: int, points: Points, owners: IntArray | int, delay: float
) -> LabeledPoints:
    """Return a copy of `sketch` with `points` before the point at `index`.

    Parameters
    ----------
    sketch : LabeledPoints
    index : int
    points : Points
        N points with their final timestamps. If `offsets` omits 0, they continue a stroke.
    owners : ndarray of shape (N,) or int
        Their objects. The caller adds the label of a new one.
    delay : float
        Added to the timestamps of the later points.

    Returns
    -------
    LabeledPoints
    """
    (xy, t, offsets), old_owners, labels = sketch
    count = len(points.xy)
    spliced = Points(
        np.concatenate([xy[:index], points.xy, xy[index:]]),
        np.concatenate([t[:index], points.t, t[index:] + delay]),
        np.union1d(offsets + count * (offsets >= index), index + points.offsets),
    )
    return LabeledPoints(spliced, np.insert(old_owners, index, np.full(count, owners)), labels)
