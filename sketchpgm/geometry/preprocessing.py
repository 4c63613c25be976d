"""The full recogniser's preprocessing: a scale that clutter cannot shrink, and smoothing."""

import numpy as np

from sketchpgm.geometry.points import (
    Points,
    compute_sketch_scale,
    compute_stroke_diagonals,
    normalize_points,
)
from sketchpgm.geometry.smoothing import smooth_points

# The reference length is the diagonal of one of the largest strokes. Taking the fifth, or the
# 97th percentile on a large page, keeps a frame or an underline from deciding it.
_MIN_REFERENCE_RANK = 5
_REFERENCE_RANK_FRACTION = 0.03

# In units of the reference length.
_MIN_LARGE_DIAGONAL = 0.6
_MAX_SPECK_DIAGONAL = 0.04
_CELL_SIZE = 0.2

_MIN_RELATIVE_SCALE = 0.75  # of the diagram's scale; low enough to leave clean pages unchanged
_ROW_STRIDE = 1 << 31  # grid cell (x, y) has the key x + y * _ROW_STRIDE


def preprocess_points(points: Points) -> Points:
    """Correct the scale for clutter, and remove the digitiser's noise.

    Parameters
    ----------
    points : Points
        The result of `normalize_points`. They are not modified.

    Returns
    -------
    Points
        The same number of points; `points` itself if the page is clean.
    """
    min_scale = _MIN_RELATIVE_SCALE * compute_diagram_scale(points)
    return smooth_points(normalize_points(points, min_scale) if min_scale > 1 else points)


def compute_diagram_scale(points: Points) -> float:
    """Compute the scale of the large strokes and of those near them.

    Specks, dashes and notes can outnumber the strokes of a diagram. They are as small as the
    details of a symbol, but most of them are far from every large stroke.

    Parameters
    ----------
    points : Points

    Returns
    -------
    float
        In the units of `points`; 0 if every stroke is a dot.
    """
    diagonals = compute_stroke_diagonals(points)
    count = int(np.count_nonzero(diagonals))
    if not count:
        return 0.0
    rank = min(max(_MIN_REFERENCE_RANK, int(_REFERENCE_RANK_FRACTION * count)), (count + 3) // 4)
    reference = np.sort(diagonals)[-rank]
    starts = points.offsets[:-1][points.offsets[1:] > points.offsets[:-1]]
    cells = np.floor(points.xy / (_CELL_SIZE * reference)).clip(-1e9, 1e9).astype(np.int64)
    keys = cells[:, 0] + cells[:, 1] * _ROW_STRIDE
    # Of a stroke's consecutive points in one cell, the first is enough.
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    is_first[starts] = True
    indices = is_first.nonzero()[0]
    keys, stroke = keys[indices], starts.searchsorted(indices, side="right") - 1
    large_keys = np.sort(keys[diagonals[stroke] >= _MIN_LARGE_DIAGONAL * reference])
    is_near = np.zeros(len(starts), np.bool_)
    is_near[stroke[large_keys.take(large_keys.searchsorted(keys), mode="clip") == keys]] = True
    return compute_sketch_scale(diagonals[is_near & (diagonals > _MAX_SPECK_DIAGONAL * reference)])
