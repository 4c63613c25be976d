"""Rectilinear wires that follow the ink, as shortest paths on a grid."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.limits import check_limit
from sketchpgm.diagram.points import compute_bounds, to_coordinates

GRID_STEP = 0.25
MAX_GRID_CELLS = 4_000_000
_WINDOW_MARGIN = 8
_MAX_DETOUR = 24
"""In cells. A branch stays this near its two terminals, so a large net costs linear time."""
_BEND_COST = 6.0
_DEVIATION_COST = 1.0
"""For each step, per unit of distance from the drawn wire."""
_BLOCKED_COST = 300.0
"""For a step through a symbol or along another net, which is the last resort."""


type _Cell = tuple[int, int]


class _Window(NamedTuple):
    """A rectangle of cells, which excludes `right` and `bottom`."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.left, self.right), slice(self.top, self.bottom)

    def intersect_window(self, other: _Window) -> _Window:
        return _Window(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )


def snap_to_grid(point: complex) -> complex:
    """Return the grid point that is nearest to `point`."""
    return complex(round(point.real / GRID_STEP), round(point.imag / GRID_STEP)) * GRID_STEP


class WireRouter:
    """Routes nets one after another. A net may cross another, but avoids touching it otherwise.

    Parameters
    ----------
    points : ndarray of complex
        Points whose bounding box contains everything that will be drawn.
    """

    def __init__(self, points: ComplexArray) -> None:
        low, high = compute_bounds(points)
        self._origin = snap_to_grid(low) - 2 * _WINDOW_MARGIN * GRID_STEP * (1 + 1j)
        shape = [size + 2 * _WINDOW_MARGIN for size in self._find_cell(high)]
        check_limit(shape[0] * shape[1], MAX_GRID_CELLS, "grid cells in a schematic")
        # The net in each cell, horizontally and vertically: 0 if free, -1 if a symbol.
        self._owners = np.zeros((2, *shape), np.int32)
        self._net_ids: dict[Hashable, int] = {}

    def block_rectangle(self, low: complex, high: complex) -> None:
        """Keep wires out of the rectangle of a symbol."""
        (left, top), (right, bottom) = self._find_cell(low), self._find_cell(high)
        self._owners[:, max(left, 0) : right + 1, max(top, 0) : bottom + 1] = -1

    def reserve_point(self, net: Hashable, point: complex) -> None:
        """Keep other nets away from a terminal of `net`."""
        self._owners[:, *self._find_cell(point)] = self._get_net_id(net)

    def route_net(
        self, net: Hashable, terminals: Sequence[complex], ink: ComplexArray
    ) -> list[list[complex]]:
        """Join `terminals` by a tree near `ink`, and return each branch's grid points."""
        points, net_id = np.append(ink, terminals), self._get_net_id(net)
        net_window = self._find_window(points, _WINDOW_MARGIN)
        ink_tree, tree = KDTree(to_coordinates(points)), {self._find_cell(terminals[0])}
        self.reserve_point(net, terminals[0])

        @lru_cache(1)  # All the branches of a small net have the same window.
        def build_graph(window: _Window) -> csr_array:
            owners = self._owners[:, *window.slices]
            columns, rows = np.mgrid[window.slices]
            cells = to_coordinates(self._origin + GRID_STEP * (columns + 1j * rows))
            deviations = ink_tree.query(cells)[0].reshape(columns.shape)
            is_blocked = (owners != 0) & (owners != net_id)
            return _build_grid_graph(1 + _DEVIATION_COST * deviations, is_blocked)

        branches = []
        for pair in _iter_spanning_edges(np.array(terminals)):
            if (target := self._find_cell(pair[1])) not in tree:
                window = self._find_window(pair, _MAX_DETOUR).intersect_window(net_window)
                cells = self._claim_path(net_id, build_graph(window), window, tree, target)
                tree.update(cells)
                branches.append([self._origin + GRID_STEP * complex(*cell) for cell in cells])
        return branches

    def _claim_path(
        self, net_id: int, graph: csr_array, window: _Window, tree: set[_Cell], target: _Cell
    ) -> list[_Cell]:
        """Give the net the cheapest path from `tree` to `target`, and return the path's cells."""
        owners = self._owners[:, *window.slices]
        nodes = np.arange(owners.size).reshape(owners.shape)
        owned = np.argwhere((owners == net_id).any(axis=0)).tolist()
        sources = [(i, j) for i, j in owned if (i + window.left, j + window.top) in tree]
        distances, predecessors, _ = dijkstra(
            graph,
            indices=nodes[:, *np.transpose(sources)].ravel(),
            return_predecessors=True,
            min_only=True,
        )
        ends = nodes[:, target[0] - window.left, target[1] - window.top]
        path = [ends[distances[ends].argmin()]]
        while predecessors[path[-1]] >= 0:
            path.append(predecessors[path[-1]])
        layers, columns, rows = np.unravel_index(path[::-1], owners.shape)
        owners[layers, columns, rows] = net_id
        cells = zip((columns + window.left).tolist(), (rows + window.top).tolist(), strict=True)
        return list(dict.fromkeys(cells))

    def _find_window(self, points: ComplexArray, margin: int) -> _Window:
        (left, top), (right, bottom) = map(self._find_cell, compute_bounds(points))
        window = _Window(left - margin, top - margin, right + margin, bottom + margin)
        return window.intersect_window(_Window(0, 0, *self._owners.shape[1:]))

    def _find_cell(self, point: complex) -> _Cell:
        offset = (point - self._origin) / GRID_STEP
        return round(offset.real), round(offset.imag)

    def _get_net_id(self, net: Hashable) -> int:
        return self._net_ids.setdefault(net, len(self._net_ids) + 1)


def find_junctions(
    branches: Sequence[Sequence[complex]], terminals: Sequence[complex]
) -> list[complex]:
    """Return the points of one net at which three or more wires and terminals meet."""
    degrees = Counter(terminals)
    for branch in branches:
        for step in pairwise(branch):
            degrees.update(step)
    return [point for point, degree in degrees.items() if degree > 2]


def _iter_spanning_edges(points: ComplexArray) -> Iterator[ComplexArray]:
    """Yield the parent and the child of each edge, as Prim's algorithm grows from `points[0]`."""
    parents, remaining = np.full(len(points) - 1, points[0]), points[1:]
    while len(remaining):
        distances = np.abs(remaining - parents)
        child = remaining[nearest := distances.argmin()]
        yield np.array([parents[nearest], child])
        parents = np.where(np.abs(remaining - child) < distances, child, parents)
        parents, remaining = np.delete(parents, nearest), np.delete(remaining, nearest)


def _build_grid_graph(step_costs: np.ndarray, is_blocked: np.ndarray) -> csr_array:
    """Return a graph with a horizontal and a vertical node for each cell, joined by a bend."""
    nodes = np.arange(is_blocked.size, dtype=np.int32).reshape(is_blocked.shape)
    costs = step_costs + _BLOCKED_COST * is_blocked
    edges = [
        (nodes[0, :-1], nodes[0, 1:], (costs[0, :-1] + costs[0, 1:]) / 2),
        (nodes[1, :, :-1], nodes[1, :, 1:], (costs[1, :, :-1] + costs[1, :, 1:]) / 2),
        (nodes[0], nodes[1], _BEND_COST + _BLOCKED_COST * is_blocked.any(axis=0)),
    ]
    first, second, weights = (np.concatenate([edge[k].ravel() for edge in edges]) for k in range(3))
    indices = np.append(first, second), np.append(second, first)
    return csr_array((np.tile(weights, 2), indices), shape=(nodes.size, nodes.size))
