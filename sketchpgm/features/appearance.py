"""Appearance features of a set of primitives: an image of the set, and one of its context."""

from math import prod

import numpy as np

from sketchpgm._utils.arrays import Float32Array, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.features.raster import ORIENTATION_COUNT, rasterize_polyline
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.geometry.outline import Outline

IMAGE_SHAPE = (9, 9, ORIENTATION_COUNT)
CONTEXT_IMAGE_SHAPE = (7, 7, ORIENTATION_COUNT)

_CONTEXT_START = prod(IMAGE_SHAPE)
_PIXEL_COUNT = _CONTEXT_START + prod(CONTEXT_IMAGE_SHAPE)
_CONTEXT_WINDOW_SCALE = 1.9  # relative to the window of the set itself
_MIN_ASPECT_RATIO = 0.55  # limits stretching, or the noise on a thin line would fill the image


def compute_appearance_features(
    outline: Outline, neighbors: Neighbors, starts: IntArray, members: IntArray
) -> Float32Array:
    """Compute the appearance features of N non-empty sets of primitives.

    Parameters
    ----------
    outline : Outline
    neighbors : Neighbors
    starts : ndarray of shape (N + 1,)
    members : ndarray of int
        Set n is `members[starts[n]:starts[n + 1]]`.

    Returns
    -------
    ndarray of shape (N, F)
        In order: the square root of an image of the set (`IMAGE_SHAPE`, flattened); that of an
        image of its neighbours (`CONTEXT_IMAGE_SHAPE`); the log width and log height; and,
        relative to the longer side, the log arc length and the height minus the width.
    """
    features = np.zeros((len(starts) - 1, _PIXEL_COUNT + 4), np.float32)
    visited_by = np.full(len(outline.first), -1, np.int64)
    polylines = outline.xy, outline.first, outline.last, outline.box, outline.length
    edges = neighbors.starts, neighbors.target
    _describe_sets(*polylines, *edges, starts, members, visited_by, features)
    np.sqrt(features[:, :_PIXEL_COUNT], out=features[:, :_PIXEL_COUNT])
    return features


@compile_kernel
def _describe_sets(
    xy: FloatArray,
    first: IntArray,
    last: IntArray,
    box: FloatArray,
    length: FloatArray,
    edge_starts: IntArray,
    target: IntArray,
    starts: IntArray,
    members: IntArray,
    visited_by: IntArray,
    features: Float32Array,
) -> None:
    """Measure each set, and rasterise its members and then each of their other neighbours once."""
    size, context_size = np.int64(IMAGE_SHAPE[0]), np.int64(CONTEXT_IMAGE_SHAPE[0])
    for n in range(starts.size - 1):
        entries, row = range(starts[n], starts[n + 1]), features[n]
        left, top, right, bottom, total_length = np.inf, np.inf, -np.inf, -np.inf, 0.0
        for entry in entries:
            i = members[entry]
            left, top = min(left, box[i, 0]), min(top, box[i, 1])
            right, bottom = max(right, box[i, 2]), max(bottom, box[i, 3])
            visited_by[i], total_length = n, total_length + length[i]
        x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        longer_side = max(width, height) + 0.02
        row[_PIXEL_COUNT], row[_PIXEL_COUNT + 1] = np.log(width + 0.05), np.log(height + 0.05)
        row[_PIXEL_COUNT + 2] = np.log(total_length / longer_side + 0.1)
        row[_PIXEL_COUNT + 3] = (height - width) / longer_side
        width = max(width, _MIN_ASPECT_RATIO * longer_side) * 1.1
        height = max(height, _MIN_ASPECT_RATIO * longer_side) * 1.1
        context_width, context_height = (
            width * _CONTEXT_WINDOW_SCALE,
            height * _CONTEXT_WINDOW_SCALE,
        )
        context = row[_CONTEXT_START:]
        for entry in entries:
            i = members[entry]
            rasterize_polyline(xy, first[i], last[i], x, y, width, height, size, row)
            for edge in range(edge_starts[i], edge_starts[i + 1]):
                j = target[edge]
                if visited_by[j] != n:
                    visited_by[j] = n
                    rasterize_polyline(
                        xy,
                        first[j],
                        last[j],
                        x,
                        y,
                        context_width,
                        context_height,
                        context_size,
                        context,
                    )
