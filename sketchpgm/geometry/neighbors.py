"""The graph that connects each primitive to its spatial and temporal neighbours."""

from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.geometry.outline import Outline, find_closest_approach

SEARCH_RADIUS = 2.0
"""Maximum distance to a spatial neighbour, and the grid's cell size, in units of the scale."""
SPATIAL_NEIGHBOR_COUNT = 6
TEMPORAL_NEIGHBOR_COUNT = 2
"""In each direction of the drawing order."""

_ROW_STRIDE = 1 << 31  # grid cell (x, y) has the key x + y * _ROW_STRIDE
_ADJACENT_KEY_OFFSETS = np.array([x + y * _ROW_STRIDE for x in (0, -1, 1) for y in (0, -1, 1)])
_TEMPORAL_LAGS = np.arange(1, TEMPORAL_NEIGHBOR_COUNT + 1)
_MAX_SCAN_LENGTH = 96  # primitives examined per cell, in each direction of the drawing order
_MAX_SAMPLES_PER_PRIMITIVE = 256


class Neighbors(NamedTuple):
    """A symmetric graph on T primitives: E directed edges, sorted by source and then target."""

    starts: IntArray
    """(T + 1,) the edges from primitive i are `starts[i]:starts[i + 1]`."""
    source: IntArray
    """(E,) index of each edge's source primitive."""
    target: IntArray
    """(E,) index of each edge's target primitive."""

    @property
    def reverse_edges(self) -> IntArray:
        """(E,) index of the edge from each edge's target to its source."""
        # NumPy sorts 16-bit integers by radix, in linear time.
        key_type = np.uint16 if len(self.starts) <= 1 << 16 else np.int64
        return self.target.astype(key_type).argsort(kind="stable")


def find_neighbors(outline: Outline) -> Neighbors:
    """Connect each primitive to its nearest primitives in space and in drawing order.

    Parameters
    ----------
    outline : Outline

    Returns
    -------
    Neighbors
        For each primitive, edges to and from the `TEMPORAL_NEIGHBOR_COUNT` primitives before
        and after it, and the `SPATIAL_NEIGHBOR_COUNT` nearest others within `SEARCH_RADIUS`.
    """
    primitive_count = len(outline.first)
    shape = (primitive_count, SPATIAL_NEIGHBOR_COUNT + TEMPORAL_NEIGHBOR_COUNT)
    nearest = np.full(shape, -1, np.int64)
    distances = np.full((primitive_count, SPATIAL_NEIGHBOR_COUNT), SEARCH_RADIUS**2)
    polylines = outline.xy, outline.first, outline.last
    sample_counts = np.minimum(
        2 + outline.length * 2 / SEARCH_RADIUS, _MAX_SAMPLES_PER_PRIMITIVE
    ).astype(np.int64)
    pairs = np.empty((sample_counts.sum(), 2), np.int64)
    pairs = pairs[: _list_occupied_cells(*polylines, outline.length, sample_counts, pairs)]
    grid = pairs.take(pairs[:, 0].argsort(kind="stable"), axis=0)
    visited_by = np.full(primitive_count, -1, np.int64)
    _find_spatial_neighbors(*polylines, outline.box, pairs, grid, visited_by, nearest, distances)

    nearest[:, SPATIAL_NEIGHBOR_COUNT:] = np.arange(primitive_count)[:, None] - _TEMPORAL_LAGS
    is_edge = nearest >= 0
    i, j = is_edge.nonzero()[0], nearest[is_edge]
    edge_keys = np.concatenate([[-1], i << 32 | j, j << 32 | i])
    edge_keys.sort()
    edge_keys = edge_keys[1:][edge_keys[1:] != edge_keys[:-1]]
    source, target = edge_keys >> 32, edge_keys & 0xFFFFFFFF
    return Neighbors(source.searchsorted(np.arange(primitive_count + 1)), source, target)


@compile_kernel
def _list_occupied_cells(
    xy: FloatArray,
    first: IntArray,
    last: IntArray,
    length: FloatArray,
    sample_counts: IntArray,
    pairs: IntArray,
) -> int:
    """List (cell key, primitive) `pairs` by sampling along each primitive, and count them."""
    count = 0
    for i in range(first.size):
        vertex, position = first[i], 0.0  # the sample's arc length after `vertex`
        for sample in range(sample_counts[i]):
            x, y = xy[vertex, 0], xy[vertex, 1]
            while vertex < last[i]:
                dx, dy = xy[vertex + 1, 0] - x, xy[vertex + 1, 1] - y
                step = np.sqrt(dx * dx + dy * dy)
                if position < step:
                    x, y = x + dx * position / step, y + dy * position / step
                    break
                vertex, position = vertex + 1, position - step
                x, y = xy[vertex, 0], xy[vertex, 1]
            key = int(np.floor(x / SEARCH_RADIUS)) + int(np.floor(y / SEARCH_RADIUS)) * _ROW_STRIDE
            if not sample or key != pairs[count - 1, 0]:
                pairs[count, 0], pairs[count, 1], count = key, i, count + 1
            position += length[i] / (sample_counts[i] - 1)
    return count


@compile_kernel(fastmath=True)
def _find_spatial_neighbors(
    xy: FloatArray,
    first: IntArray,
    last: IntArray,
    box: FloatArray,
    pairs: IntArray,
    grid: IntArray,
    visited_by: IntArray,
    nearest: IntArray,
    distances: FloatArray,
) -> None:
    """Fill each row of `nearest` and of the squared `distances` by insertion sort.

    `grid` is the (cell key, primitive) `pairs`, sorted. Each pair searches 3 x 3 cells of it.
    """
    for query in range(pairs.shape[0]):
        i = pairs[query, 1]
        for adjacent in range(_ADJACENT_KEY_OFFSETS.size):
            key = pairs[query, 0] + _ADJACENT_KEY_OFFSETS[adjacent]
            # Find where (key, i) belongs, by a binary search without branches.
            start, size = -1, grid.shape[0] + 1
            while size > 1:
                half = size // 2
                probe = grid[np.uint64(start + half)]
                start += half * ((probe[0] < key) | ((probe[0] == key) & (probe[1] < i)))
                size -= half
            for direction in range(-1, 2, 2):
                position = start + max(direction, 0)
                for _ in range(_MAX_SCAN_LENGTH):
                    if not 0 <= position < grid.shape[0] or grid[position, 0] != key:
                        break
                    j = grid[position, 1]
                    position += direction
                    # The distance between bounding boxes is a lower bound.
                    gap_x = max(box[i, 0] - box[j, 2], box[j, 0] - box[i, 2], 0.0)
                    gap_y = max(box[i, 1] - box[j, 3], box[j, 1] - box[i, 3], 0.0)
                    if gap_x * gap_x + gap_y * gap_y >= distances[i, -1]:
                        continue
                    if visited_by[j] == i or abs(i - j) <= TEMPORAL_NEIGHBOR_COUNT:
                        continue
                    visited_by[j] = i
                    # An earlier primitive has this distance in its list, or else a lower bound.
                    distance, is_exact = distances[j, -1] if j < i else 0.0, False
                    for rank in range(SPATIAL_NEIGHBOR_COUNT):
                        if nearest[j, rank] == i:
                            distance, is_exact = distances[j, rank], True
                    if not is_exact and distance < distances[i, -1]:
                        distance = find_closest_approach(xy, first[i], last[i], first[j], last[j])[
                            0
                        ]
                    rank = SPATIAL_NEIGHBOR_COUNT
                    while rank > 0 and distance < distances[i, rank - 1]:
                        rank -= 1
                        if rank + 1 < SPATIAL_NEIGHBOR_COUNT:
                            distances[i, rank + 1] = distances[i, rank]
                            nearest[i, rank + 1] = nearest[i, rank]
                    if rank < SPATIAL_NEIGHBOR_COUNT:
                        distances[i, rank], nearest[i, rank] = distance, j
