"""Relation features: the geometry and drawing order of each pair of neighbouring primitives.

For an edge, the source primitive runs from point a to point b, and the target from c to d. The
source's frame has its origin at the midpoint of ab, a tangent axis along ab, and a normal axis.
"""

import numpy as np

from sketchpgm._utils.arrays import Float32Array, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel, store_tuple
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.geometry.outline import Outline, find_closest_approach

_UNBOUNDED_NAMES = (
    "gap",
    *("distance_ac", "distance_ad", "distance_bc", "distance_bd"),
    *("distance_a_target", "distance_b_target", "distance_c_source", "distance_d_source"),
    *("c_tangent", "d_tangent", "c_normal", "d_normal"),
    *("center_dx", "center_dy", "left_dx", "top_dy", "right_dx", "bottom_dy"),
    *("overlap_width", "overlap_height"),
    "elapsed_time",
)
_BOUNDED_NAMES = (
    *("cos", "sin", "cos_squared"),
    *("relative_length_difference", "relative_gap", "relative_c_tangent", "relative_d_tangent"),
    *("contact_source_x", "contact_source_y", "contact_target_x", "contact_target_y"),
    *("source_overlap_fraction", "target_overlap_fraction"),
    *("is_same_stroke", "is_next_stroke", "is_previous_stroke", "stroke_offset", "stroke_distance"),
    *("is_next_primitive", "is_previous_primitive"),
)
_UNBOUNDED_COUNT = len(_UNBOUNDED_NAMES)

RELATION_FEATURE_NAMES = _UNBOUNDED_NAMES + _BOUNDED_NAMES
"""The column order of `compute_relation_features`."""


def compute_relation_features(
    outline: Outline, neighbors: Neighbors, edges: slice = slice(None)
) -> Float32Array:
    """Compute the distances, offsets, overlaps, angles and drawing order for each edge.

    Parameters
    ----------
    outline : Outline
    neighbors : Neighbors
    edges : slice
        The E consecutive edges to describe; by default, all.

    Returns
    -------
    ndarray of shape (E, len(RELATION_FEATURE_NAMES))
        Each distance, offset or time x is stored as x / (|x| + 0.5), which keeps the resolution
        of small values and bounds large ones.
    """
    source, target = neighbors.source[edges], neighbors.target[edges]
    features = np.empty((len(source), len(RELATION_FEATURE_NAMES)), np.float32)
    cursors = np.full(len(outline.first), -1)
    _fill_relation_features(*outline, cursors, source, target, np.empty((len(source), 7)), features)
    return features


@compile_kernel(fastmath={"contract", "nsz"})
def _fill_relation_features(
    xy: FloatArray,
    t: FloatArray,
    first: IntArray,
    last: IntArray,
    stroke: IntArray,
    box: FloatArray,
    length: FloatArray,
    cursors: IntArray,
    source: IntArray,
    target: IntArray,
    approaches: FloatArray,
    features: Float32Array,
) -> None:
    """`approaches` keeps each result of `find_closest_approach` for the reverse edge.

    Those to later primitives are needed in order, and `cursors[j]` is the next one from j. It stays
    -1 unless this call also has an edge from j to an earlier primitive, and so all that follow it.
    """
    for edge in range(source.size):
        # Unsigned indices spare numba the test for negative ones.
        i, j, row = np.uint64(source[edge]), np.uint64(target[edge]), features[edge]
        a, b, c, d = first[i], last[i], first[j], last[j]
        ax, ay, bx, by = xy[a, 0], xy[a, 1], xy[b, 0], xy[b, 1]
        cx, cy, dx, dy = xy[c, 0], xy[c, 1], xy[d, 0], xy[d, 1]
        source_chord = np.sqrt((bx - ax) ** 2 + (by - ay) ** 2) + 1e-3
        target_chord = np.sqrt((dx - cx) ** 2 + (dy - cy) ** 2) + 1e-3
        tangent_x, tangent_y = (bx - ax) / source_chord, (by - ay) / source_chord
        origin_x, origin_y = (ax + bx) / 2, (ay + by) / 2
        cos = (tangent_x * (dx - cx) + tangent_y * (dy - cy)) / target_chord
        sin = (tangent_x * (dy - cy) - tangent_y * (dx - cx)) / target_chord
        c_tangent = (cx - origin_x) * tangent_x + (cy - origin_y) * tangent_y
        d_tangent = (dx - origin_x) * tangent_x + (dy - origin_y) * tangent_y
        index = edge
        if j < i and cursors[j] >= 0:
            index, cursors[j] = cursors[j], cursors[j] + 1
        else:
            store_tuple(approaches[edge], find_closest_approach(xy, a, b, c, d))
            if i < j and edge and source[edge - 1] == source[edge] > target[edge - 1]:
                cursors[i] = edge
        approach = approaches[index]
        gap, contact_x, contact_y = np.sqrt(approach[0]), approach[1], approach[2]
        ab, cd = (3, 5) if index == edge else (5, 3)  # the columns of the endpoints' distances
        # Boxes are padded, so that horizontal and vertical lines have a positive area.
        source_width, source_height = box[i, 2] - box[i, 0] + 0.05, box[i, 3] - box[i, 1] + 0.05
        target_width, target_height = box[j, 2] - box[j, 0] + 0.05, box[j, 3] - box[j, 1] + 0.05
        overlap_width = min(box[i, 2], box[j, 2]) - max(box[i, 0], box[j, 0]) + 0.05
        overlap_height = min(box[i, 3], box[j, 3]) - max(box[i, 1], box[j, 1]) + 0.05
        overlap_area = max(overlap_width, 0.0) * max(overlap_height, 0.0)
        stroke_offset = stroke[j] - stroke[i]
        elapsed_time = t[c] - t[b] if j > i else t[a] - t[d]
        unbounded = (
            3 * gap,
            np.sqrt((ax - cx) ** 2 + (ay - cy) ** 2),
            np.sqrt((ax - dx) ** 2 + (ay - dy) ** 2),
            np.sqrt((bx - cx) ** 2 + (by - cy) ** 2),
            np.sqrt((bx - dx) ** 2 + (by - dy) ** 2),
            np.sqrt(approach[ab]),
            np.sqrt(approach[ab + 1]),
            np.sqrt(approach[cd]),
            np.sqrt(approach[cd + 1]),
            c_tangent,
            d_tangent,
            (cy - origin_y) * tangent_x - (cx - origin_x) * tangent_y,
            (dy - origin_y) * tangent_x - (dx - origin_x) * tangent_y,
            (box[j, 0] + box[j, 2] - box[i, 0] - box[i, 2]) / 2,
            (box[j, 1] + box[j, 3] - box[i, 1] - box[i, 3]) / 2,
            box[j, 0] - box[i, 0],
            box[j, 1] - box[i, 1],
            box[j, 2] - box[i, 2],
            box[j, 3] - box[i, 3],
            overlap_width,
            overlap_height,
            elapsed_time / 2000 if elapsed_time > 0 else 0.0,
        )
        bounded = (
            cos,
            sin,
            cos * cos,
            (length[j] - length[i]) / (length[j] + length[i] + 0.02),
            gap / (gap + 0.3 * min(length[i], length[j]) + 0.01),
            c_tangent / (abs(c_tangent) + source_chord / 2),
            d_tangent / (abs(d_tangent) + source_chord / 2),
            min(max((2 * contact_x - box[i, 0] - box[i, 2]) / source_width, -1.5), 1.5),
            min(max((2 * contact_y - box[i, 1] - box[i, 3]) / source_height, -1.5), 1.5),
            min(max((2 * contact_x - box[j, 0] - box[j, 2]) / target_width, -1.5), 1.5),
            min(max((2 * contact_y - box[j, 1] - box[j, 3]) / target_height, -1.5), 1.5),
            overlap_area / (source_width * source_height),
            overlap_area / (target_width * target_height),
            1.0 * (stroke_offset == 0),
            1.0 * (stroke_offset == 1),
            1.0 * (stroke_offset == -1),
            stroke_offset / (abs(stroke_offset) + 3),
            abs(stroke_offset) / (abs(stroke_offset) + 3),
            1.0 * (target[edge] == source[edge] + 1),
            1.0 * (target[edge] == source[edge] - 1),
        )
        store_tuple(row, unbounded)
        store_tuple(row[_UNBOUNDED_COUNT:], bounded)
    for edge in range(source.size):
        for column in range(_UNBOUNDED_COUNT):
            features[edge, column] /= abs(features[edge, column]) + np.float32(0.5)
