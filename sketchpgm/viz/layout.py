"""Graph layout of one time slice: node positions, and arc routes that avoid the nodes.

Lengths are in typographic points, and y points down. Parents are above their children.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm.dbn import Declaration

type NodeGroup = tuple[str, ...]
"""The name of one node, or the names of the nodes on one plate."""
type _Port = tuple[FloatArray, FloatArray]
"""A point on the edge of a box, and the outward normal there."""

_ROW_GAP, _NODE_GAP, _SLICE_GAP = 36.0, 40.0, 66.0
_PLATE_PADDING, _ARC_CLEARANCE = 5.0, 4.0
_SIDE_NORMALS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
"""Bottom, top, right and left."""
_CONTROL_DISTANCES = [
    (18, 18), (30, 30), (50, 50), (80, 80), (25, 60), (60, 25), (110, 40), (40, 110)
]  # fmt: skip
"""Candidate distances from the start and the end of a curve to their Bézier control points."""
_T = np.linspace(0, 1, 40)[:, None]
_BEZIER_BASIS = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])

# The routing cost is the length of a curve plus these penalties.
_PENALTY_PER_RADIAN = 20
_PENALTY_PER_COLLIDING_POINT = 200
_ARROWHEAD_PENALTIES = (8, 22)
"""For starting and for ending within `_ARROWHEAD_CLEARANCE` of an earlier arrowhead."""
_ARROWHEAD_CLEARANCE = 7


class NodeBox(NamedTuple):
    """The axis-aligned rectangle of a node or a plate. Both fields have shape (2,)."""

    centre: FloatArray
    half_size: FloatArray

    def translate_x(self, offset: float) -> Self:
        """Return a copy that is moved right by `offset`."""
        return self._replace(centre=self.centre + np.array([offset, 0]))

    def contains_points(self, points: FloatArray, margin: float) -> BoolArray:
        """Return which of the (..., 2) `points` are inside the box enlarged by `margin`."""
        return (np.abs(points - self.centre) < self.half_size + margin).all(axis=-1)


def group_nodes(network: Declaration) -> list[NodeGroup]:
    """Group nodes with the same parents and the same children within their slice into plates.

    Plates reduce the number of arrows. A plate needs three hidden variables or two observations;
    every other node forms a group of one.
    """
    arcs = [(is_first, arc) for is_first in (True, False) for arc in network.arcs(is_first)]
    names_by_signature: dict[object, list[str]] = {}
    for name in (*network.variables, *network.observations):
        signature = frozenset(
            (is_first, *(None if field == name else field for field in arc))
            for is_first, arc in arcs
            if name == arc.child or (name == arc.parent and not arc.previous)
        )
        names_by_signature.setdefault((signature, name in network.observations), []).append(name)
    groups: list[NodeGroup] = []
    for names in names_by_signature.values():
        min_plate_size = 2 if names[0] in network.observations else 3
        groups += [tuple(names)] if len(names) >= min_plate_size else [(name,) for name in names]
    return groups


class SliceLayout:
    """The positions of the nodes of one slice, centred on x = 0.

    Parameters
    ----------
    network : Declaration
        The network to lay out.
    node_sizes : mapping of str to (float, float)
        The width and height of each node.

    Attributes
    ----------
    groups : list of NodeGroup
        The result of `group_nodes`.
    boxes : dict of NodeGroup to NodeBox
        The box of each plate and of each node; a node's key is a tuple of one name.
    width, height : float
        The size of the slice.
    slice_spacing : float
        The horizontal distance between the centres of consecutive slices.
    """

    def __init__(self, network: Declaration, node_sizes: Mapping[str, tuple[float, float]]) -> None:
        self.groups = group_nodes(network)
        self.boxes: dict[NodeGroup, NodeBox] = {}
        self._node_sizes = node_sizes
        self._routes: dict[tuple[NodeGroup, NodeGroup, bool], FloatArray] = {}
        arcs = network.arcs(first=True) + network.arcs()
        depths: dict[str, int] = {}
        for name in (*network.variables, *network.observations):
            parents = [arc.parent for arc in arcs if arc.child == name and not arc.previous]
            depths[name] = max((depths[parent] for parent in parents), default=-1) + 1
        persistent_nodes = {arc.child for arc in arcs if arc.previous and arc.parent == arc.child}
        interface_nodes = {arc.parent for arc in arcs if arc.previous}
        top = 0.0
        for depth in sorted(set(depths.values())):
            row = [group for group in self.groups if depths[group[0]] == depth]
            # Nodes with children in the next slice go on the right, nearest to that slice.
            row.sort(key=lambda group: group[0] in interface_nodes)
            top = self._position_row(row, top, persistent_nodes) + _ROW_GAP
        self.height = top - _ROW_GAP
        self.width = 2 * max(abs(box.centre[0]) + box.half_size[0] for box in self.boxes.values())
        self.slice_spacing = self.width + _SLICE_GAP

    def route_arc(self, parent: NodeGroup, child: NodeGroup, is_temporal: bool) -> FloatArray:
        """Return the (4, 2) control points of the cheapest Bézier curve from `parent` to `child`.

        `child` is in this slice; `parent` is in the previous one if `is_temporal`. Routes are
        cached, and each new one avoids the arrowheads of the earlier ones.
        """
        key = parent, child, is_temporal
        if key not in self._routes:
            parent_box = self.boxes[parent].translate_x(-self.slice_spacing * is_temporal)
            curves = _build_candidate_curves(
                _list_ports(parent_box, is_plate=len(parent) > 1),
                _list_ports(self.boxes[child], is_plate=len(child) > 1),
            )
            self._routes[key] = curves[self._compute_route_costs(curves, *key).argmin()]
        return self._routes[key]

    def _compute_route_costs(
        self, curves: FloatArray, parent: NodeGroup, child: NodeGroup, is_temporal: bool
    ) -> FloatArray:
        """Return the (N,) costs of the (N, 4, 2) candidate `curves`."""
        points = _BEZIER_BASIS @ curves
        steps = np.diff(points, axis=1) @ (1, 1j)
        turning_angles = np.abs(np.angle(steps[:, 1:] * steps[:, :-1].conj())).sum(axis=1)
        costs = np.abs(steps).sum(axis=1) + _PENALTY_PER_RADIAN * turning_angles
        endpoints = (parent, -is_temporal), (child, 0)
        for (group, box), slice_offset in itertools.product(self.boxes.items(), (-1, 0, 1)):
            attached = [endpoint for endpoint, offset in endpoints if offset == slice_offset]
            # The plate around an endpoint, and the nodes inside one, are not obstacles.
            if any(set(end) < set(group) or set(group) < set(end) for end in attached):
                continue
            margin = -0.5 if group in attached else _ARC_CLEARANCE
            obstacle = box.translate_x(slice_offset * self.slice_spacing)
            collision_counts = obstacle.contains_points(points, margin).sum(axis=1)
            costs += _PENALTY_PER_COLLIDING_POINT * collision_counts
        for route, slice_offset in itertools.product(self._routes.values(), (-1, 0, 1)):
            displacements = curves[:, [0, 3]] - route[3] - (slice_offset * self.slice_spacing, 0)
            is_near = np.linalg.norm(displacements, axis=2) < _ARROWHEAD_CLEARANCE
            costs += is_near @ _ARROWHEAD_PENALTIES
        return costs

    def _position_row(self, row: list[NodeGroup], top: float, persistent_nodes: set[str]) -> float:
        """Position the groups of `row` from left to right, and return the row's bottom edge."""
        half_sizes = [self._compute_half_size(group) for group in row]
        left = -(sum(2 * half_size[0] + _NODE_GAP for half_size in half_sizes) - _NODE_GAP) / 2
        # An arc from a node to its next instance needs a free horizontal line.
        is_staggered = len(row) > 1 and any(group[0] in persistent_nodes for group in row)
        bottom = top
        for group, half_size in zip(row, half_sizes, strict=True):
            self._position_group(group, NodeBox(np.array([left, top]) + half_size, half_size))
            left = left + 2 * half_size[0] + _NODE_GAP
            bottom = max(bottom, top + 2 * half_size[1])
            if is_staggered:
                top = bottom + 2 * _ARC_CLEARANCE
        return bottom

    def _compute_half_size(self, group: NodeGroup) -> FloatArray:
        widths, heights = zip(*(self._node_sizes[name] for name in group), strict=True)
        padding = _PLATE_PADDING if len(group) > 1 else 0
        return np.array([max(widths) + 2 * padding, sum(heights) + (len(group) + 1) * padding]) / 2

    def _position_group(self, group: NodeGroup, box: NodeBox) -> None:
        """Store `box` for `group`, and stack the nodes of a plate inside it."""
        self.boxes[group] = box
        if len(group) == 1:
            return
        top = box.centre[1] - box.half_size[1] + _PLATE_PADDING
        for name in group:
            half_size = np.array([box.half_size[0] - _PLATE_PADDING, self._node_sizes[name][1] / 2])
            self.boxes[name,] = NodeBox(np.array([box.centre[0], top + half_size[1]]), half_size)
            top += 2 * half_size[1] + _PLATE_PADDING


def _list_ports(box: NodeBox, is_plate: bool) -> list[_Port]:
    """List the points of `box` at which an arc may attach."""
    ports = []
    # An arc at the left or right of a plate would appear to belong to a single node.
    for normal in _SIDE_NORMALS[:2] if is_plate else _SIDE_NORMALS:
        tangent = np.abs(normal[::-1])
        max_offset = max(float(box.half_size @ tangent) - 9, 0)
        for fraction in (0, -0.5, 0.5, -1, 1) if max_offset > 6 else (0,):
            position = box.centre + normal * box.half_size + tangent * max_offset * fraction
            ports.append((position, normal))
    return ports


def _build_candidate_curves(start_ports: list[_Port], end_ports: list[_Port]) -> FloatArray:
    """Return (N, 4, 2) control points of straight lines, and of curves normal to both boxes."""
    curves = []
    for (start, start_normal), (end, end_normal) in itertools.product(start_ports, end_ports):
        chord = end - start
        min_projection = 0.2 * np.hypot(*chord)
        # A long arrow needs a wider bend to clear the corner of a tall plate.
        control_distances = [*_CONTROL_DISTANCES, *((2.5 * min_projection, d) for d in (20, 45))]
        if chord @ start_normal > min_projection and -chord @ end_normal > min_projection:
            curves.append((start, start + chord / 3, end - chord / 3, end))
        curves += [
            (start, start + start_normal * start_distance, end + end_normal * end_distance, end)
            for start_distance, end_distance in control_distances
        ]
    return np.array(curves)
