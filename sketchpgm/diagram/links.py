"""Candidate connections from probes to wires and terminals, each with the cost of its gap."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray, IntArray, expand_ranges
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.points import PointGroups, find_run_minima
from sketchpgm.diagram.polylines import Polyline, SampleIndex
from sketchpgm.diagram.poses import Pose
from sketchpgm.diagram.probes import Node, ProbeKind, Probes

MAX_LINK_COST = 0.6
_SEARCH_RADIUS = 0.9
_PROBES_PER_BATCH = 512  # bounds the memory for pairs of a probe and a sample
_FORWARD_WEIGHT, _BACKWARD_WEIGHT = 0.55, 0.7
"""A line that stops short or overshoots is more common than one that misses sideways."""
_TERMINAL_DISTANCE_WEIGHT = 0.3
_WRONG_HEADING_PENALTY = 0.15
_CONTINUATION_WEIGHT = 0.4
"""Scales the gap between two wire ends, or two terminals, that face each other."""


class Link(NamedTuple):
    """The cheapest way from one probe to one node."""

    cost: float
    probe: int
    node: int
    position: complex
    """Where the link meets the node."""
    sample: int
    """If the node is a wire, the index of that point among its samples."""


class _Targets(NamedTuple):
    """The samples that a link can end at, sorted by node."""

    nodes: IntArray
    positions: ComplexArray
    directions: ComplexArray
    """The outward direction of the terminal, or of the wire at its end; otherwise 0."""
    penalties: FloatArray


def find_links(
    page: Page,
    poses: Mapping[int, Pose],
    wires: Sequence[Polyline],
    nodes: Sequence[Node],
    probes: Probes,
) -> list[Link]:
    """Return the cheapest link from each probe to each node of another owner, by rising cost."""
    if not len(probes.nodes):
        return []
    targets = _sample_wires(wires, probes)
    if poses:
        columns = zip(targets, _sample_symbols(page, poses, len(wires)), strict=True)
        targets = _Targets._make(map(np.concatenate, columns))
    owners = np.array([~k if node.symbol is None else node.symbol for k, node in enumerate(nodes)])
    index = SampleIndex(targets.positions, owners[targets.nodes])
    radii, probe_owners = _choose_search_radii(probes), owners[probes.nodes]
    links: list[Link] = []
    for start in range(0, len(radii), _PROBES_PER_BATCH):
        batch = slice(start, start + _PROBES_PER_BATCH)
        probe, target = index.find_samples(
            probes.positions[batch], radii[batch], probe_owners[batch]
        )
        probe += start
        node = targets.nodes[target]
        costs = _compute_costs(probes, targets, probe, target, is_wire=node < len(wires))
        best = find_run_minima(probe * len(nodes) + node, costs)
        best = best[costs[best] <= MAX_LINK_COST]
        target, node = target[best], node[best]
        samples = target - targets.nodes.searchsorted(node)
        fields = costs[best], probe[best], node, targets.positions[target], samples
        links += map(Link._make, zip(*(field.tolist() for field in fields), strict=True))
    return sorted(links, key=attrgetter("cost"))


def _choose_search_radii(probes: Probes) -> FloatArray:
    """A probe with no direction gets no discount on its gaps, so it reaches less far."""
    return np.where(probes.directions == 0, MAX_LINK_COST + probes.radii, _SEARCH_RADIUS)


def _sample_wires(wires: Sequence[Polyline], probes: Probes) -> _Targets:
    ink, ends = PointGroups.from_arrays([wire.points for wire in wires]), slice(2 * len(wires))
    directions = np.zeros(len(ink.points), complex)
    directions[ink.starts[probes.nodes[ends]] + probes.samples[ends]] = probes.directions[ends]
    return _Targets(ink.owners, ink.points, directions, np.zeros(len(ink.points)))


def _sample_symbols(page: Page, poses: Mapping[int, Pose], first_node: int) -> _Targets:
    """Assign each sample of a symbol to a terminal, with a penalty for its distance from it."""
    arrays: list[ComplexArray] = []
    rows: list[tuple[int, complex, complex]] = []  # For each node: symbol, position and direction.
    input_axes = np.zeros(len(poses), complex)
    for symbol, (key, pose) in enumerate(poses.items()):
        arrays.append(np.concatenate([pose.body, pose.positions]))
        rows += [(symbol, *row) for row in zip(pose.positions, pose.directions, strict=True)]
        if page.specs[key].shape == "gate":
            input_axes[symbol] = pose.axis
        if page.specs[key].shape == "gate" or not pose.positions:
            rows.append((symbol, np.nan, -input_axes[symbol]))
    ink = PointGroups.from_arrays(arrays)
    symbols, positions, directions = np.array(rows, complex).T
    symbols = symbols.real.astype(np.int64)
    nodes, samples = expand_ranges(ink.starts[symbols], ink.stops[symbols])

    # A node with no position is the rear quarter of a gate, or the whole of another symbol.
    along = (ink.points * ink.expand_values(input_axes.conj())).real
    rear_limits = 0.75 * ink.compute_minima(along) + 0.25 * ink.compute_maxima(along)
    rear_distances = np.maximum(along - ink.expand_values(rear_limits), 0)
    distances = np.abs(ink.points[samples] - positions[nodes])
    distances = np.where(np.isnan(distances), rear_distances[samples], distances)
    # A sample may serve two terminals, since a wire's heading tells which side it comes from.
    least_distances = np.full(len(ink.points), np.inf)
    np.minimum.at(least_distances, samples, distances)
    is_kept = distances <= least_distances[samples] + 0.25
    nodes, penalties = nodes[is_kept], _TERMINAL_DISTANCE_WEIGHT * distances[is_kept]
    return _Targets(first_node + nodes, ink.points[samples[is_kept]], directions[nodes], penalties)


def _compute_costs(
    probes: Probes, targets: _Targets, probe: IntArray, target: IntArray, is_wire: np.ndarray
) -> FloatArray:
    """Return the cost of each pair of a `probe` and a `target`, which is a wire's or a symbol's."""
    rotations = probes.directions[probe].conj()
    gaps = targets.positions[target] - probes.positions[probe]
    along = (gaps * rotations).real
    discounts = np.where(along > 0, 1 - _FORWARD_WEIGHT**2, 1 - _BACKWARD_WEIGHT**2)
    distances = np.sqrt(gaps.real**2 + gaps.imag**2 - discounts * along**2)
    costs = np.maximum(distances - probes.radii[probe], 0)
    alignments = (rotations * targets.directions[target]).real
    is_terminal = probes.kinds[probe] == ProbeKind.TERMINAL
    costs[(is_wire != is_terminal) & (alignments < -0.7)] *= _CONTINUATION_WEIGHT
    costs += _WRONG_HEADING_PENALTY * np.maximum(alignments, 0) * (is_terminal | ~is_wire)
    return costs + targets.penalties[target]
