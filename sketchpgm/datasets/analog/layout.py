"""Assign symbols to a topology's edges, and size its rows and columns so that they fit."""

import cmath
from itertools import accumulate, pairwise
from typing import NamedTuple

from sketchpgm.datasets.analog.branches import Footprint, build_branch, sample_footprint
from sketchpgm.datasets.analog.circuit import Circuit, CircuitElement
from sketchpgm.datasets.analog.crossings import add_crossing_branch
from sketchpgm.datasets.analog.grounds import add_grounds
from sketchpgm.datasets.analog.op_amps import STAGE_CLEARANCE, STAGE_LENGTH, add_amplifier_stage
from sketchpgm.datasets.analog.specs import CircuitSpec
from sketchpgm.datasets.analog.topology import GridEdge, Topology, sample_topology
from sketchpgm.datasets.pen import WriterRandom
from sketchpgm.datasets.pen.vectors import DOWN, LEFT, RIGHT, UP, normalize_vector

TRANSISTOR_HALF_HEIGHTS = {"transistor": 0.74, "fet": 0.56}
"""Half the median distance between the collector and emitter terminals of each class."""

MAX_TRANSISTOR_DEPTH = 1.3
"""Largest distance from the base to the line through the other two terminals."""

MIN_LEAD_LENGTH = 0.38
MIN_NODE_CLEARANCE = 1.0

_OP_AMP_FOOTPRINT = Footprint("op_amp", 1.0, STAGE_LENGTH - 2 * MIN_LEAD_LENGTH)


class _Ports(NamedTuple):
    """Where branches attach to a grid node, as offsets keyed by the direction of the edge.

    Only transistors and bridges have offsets. Any other branch attaches at the node's position.
    """

    offsets: dict[complex, complex]

    def get_extent(self, direction: complex) -> float:
        return abs(self.offsets.get(direction, 0))

    def copy_rotated(self, angle: float) -> _Ports:
        rotation = cmath.rect(1, angle)
        return _Ports({direction: offset * rotation for direction, offset in self.offsets.items()})


def sample_circuit(spec: CircuitSpec, symbol_count: int, rng: WriterRandom) -> Circuit:
    """Sample a connected circuit with about `symbol_count` two-terminal symbols."""
    topology = sample_topology(spec, symbol_count, rng)
    footprints_by_edge = _assign_symbols(topology, spec, symbol_count, rng)
    if spec.op_amp_rate and rng.sample_bernoulli(spec.op_amp_rate):
        _assign_op_amp(topology, footprints_by_edge, rng)
    transistor_labels = _sample_transistor_labels(topology, spec, rng)
    ports = _sample_ports(topology, spec, transistor_labels, rng)
    positions = _position_nodes(topology, footprints_by_edge, ports, rng)

    def locate_port(node: complex, direction: complex) -> complex:
        return positions[node] + ports[node].offsets.get(direction, 0)

    circuit = Circuit([], [])
    for (first, second), footprints in footprints_by_edge.items():
        start, end = locate_port(first, second - first), locate_port(second, first - second)
        if footprints == [_OP_AMP_FOOTPRINT]:
            add_amplifier_stage(circuit, start, end, rng)
            continue
        # A wire between two transistors is halved, so that a separate lead can interrupt each.
        is_halved = not footprints and first in transistor_labels and second in transistor_labels
        nodes = [start, (start + end) / 2, end] if is_halved else [start, end]
        circuit.branches += [build_branch(*ends, footprints, rng) for ends in pairwise(nodes)]
    for node, base_direction in topology.base_directions.items():
        collector_direction = UP if base_direction in (LEFT, RIGHT) else LEFT
        label, variant = transistor_labels[node], None
        if spec.is_freehand and label == "transistor":
            variant = "pnp" if rng.sample_bernoulli(0.3) else "npn"
        # The emitter of a PNP transistor is usually at the top.
        collector_direction *= -1 if rng.sample_bernoulli(0.6 if variant == "pnp" else 0.12) else 1
        directions = (base_direction, collector_direction, -collector_direction)
        terminals = [locate_port(node, direction) for direction in directions]
        _add_transistor(circuit, label, variant, terminals, rng)
    if (bridge_node := topology.bridge_node) is not None:
        corners = [locate_port(bridge_node, direction) for direction in (UP, RIGHT, DOWN, LEFT)]
        _add_bridge(circuit, corners, ports[bridge_node].get_extent(UP), rng)
    if spec.is_freehand:
        add_grounds(circuit, topology, positions, rng)
    if spec.crossing_rate and rng.sample_bernoulli(spec.crossing_rate):
        add_crossing_branch(circuit, rng)
    return circuit


def _assign_op_amp(
    topology: Topology, footprints_by_edge: dict[GridEdge, list[Footprint]], rng: WriterRandom
) -> None:
    """Replace the symbols of one horizontal edge by an op-amp, unless a diagonal could cross it."""
    has_diagonal = any((end - start).real and (end - start).imag for start, end in topology.edges)
    edges = [
        (start, end)
        for start, end in topology.edges
        if start.imag == end.imag < topology.row_count - 1
        and {start, end}.isdisjoint({*topology.base_directions, topology.bridge_node})
    ]
    if edges and not has_diagonal:
        footprints_by_edge[rng.choice(edges)] = [_OP_AMP_FOOTPRINT]


def _assign_symbols(
    topology: Topology, spec: CircuitSpec, symbol_count: int, rng: WriterRandom
) -> dict[GridEdge, list[Footprint]]:
    """Distribute symbols over the edges, preferring vertical edges and avoiding the bottom rail."""
    footprints_by_edge: dict[GridEdge, list[Footprint]] = {edge: [] for edge in topology.edges}
    bottom_row = topology.row_count - 1

    def compute_edge_weight(edge: GridEdge) -> float:
        start, end = edge
        weight = 3.0 if start.imag != end.imag else 0.35 if start.imag == bottom_row else 1.2
        return weight * 0.06 ** len(footprints_by_edge[edge])

    if topology.bridge_node is not None:
        symbol_count -= 3
    for _ in range(symbol_count):
        (edge,) = rng.choices(topology.edges, list(map(compute_edge_weight, topology.edges)))
        start, end = edge
        weights = spec.two_terminal_weights
        if start.real == end.real == 0:  # Sources are more frequent in the leftmost column.
            weights = weights | {"resistor": weights["resistor"] / 4}
        elif start.imag == end.imag:
            weights = {
                label: weight / 3 if label.endswith("source") else weight
                for label, weight in weights.items()
            }
        footprint = sample_footprint(rng.sample_label(weights), rng)
        is_stackable = spec.is_freehand and footprint.label == "battery"
        if is_stackable and rng.sample_habit("stacked cells", 0.3):
            footprint = footprint._replace(cell_count=3 if rng.sample_bernoulli(0.2) else 2)
        footprints_by_edge[edge].append(footprint)
    return footprints_by_edge


def _sample_transistor_labels(
    topology: Topology, spec: CircuitSpec, rng: WriterRandom
) -> dict[complex, str]:
    """Sample the class of each transistor node. Most transistors of a circuit share one class."""
    common_label = rng.sample_label(spec.transistor_weights)
    return {
        node: common_label
        if rng.sample_bernoulli(0.7)
        else rng.sample_label(spec.transistor_weights)
        for node in topology.base_directions
    }


def _sample_ports(
    topology: Topology, spec: CircuitSpec, transistor_labels: dict[complex, str], rng: WriterRandom
) -> dict[complex, _Ports]:
    ports = {node: _Ports({}) for node in topology.compute_edge_directions()}
    for node, base_direction in topology.base_directions.items():
        ports[node] = _sample_transistor_ports(transistor_labels[node], base_direction, rng)
        if spec.is_freehand and rng.sample_bernoulli(0.05):
            ports[node] = ports[node].copy_rotated(rng.sample_sign() * rng.uniform(0.3, 0.8))
    if topology.bridge_node is not None:
        radius = rng.uniform(1.1, 2.4)
        offsets = {direction: radius * direction for direction in (UP, RIGHT, DOWN, LEFT)}
        ports[topology.bridge_node] = _Ports(offsets)
    return ports


def _sample_transistor_ports(label: str, base_direction: complex, rng: WriterRandom) -> _Ports:
    size = rng.sample_lognormal("transistor size", 1.0, 0.13, 0.14)
    depth = size * rng.sample_lognormal("transistor depth", 0.8, 0.15, 0.14)
    if label == "transistor" and rng.sample_habit("sideways leads", 0.1):
        depth = MAX_TRANSISTOR_DEPTH + rng.uniform(0.1, 0.8)
    else:
        depth = min(depth, MAX_TRANSISTOR_DEPTH - 0.1)
    normal = base_direction * 1j
    half_height = size * TRANSISTOR_HALF_HEIGHTS[label]
    offsets = {
        direction: direction * rng.sample_lognormal("transistor height", half_height, 0.12, 0.12)
        for direction in (normal, -normal)
    }
    return _Ports(offsets | {base_direction: base_direction * depth})


def _position_nodes(
    topology: Topology,
    footprints_by_edge: dict[GridEdge, list[Footprint]],
    ports: dict[complex, _Ports],
    rng: WriterRandom,
) -> dict[complex, complex]:
    """Return each grid node's position, with column widths and row heights that fit the symbols."""
    padding = rng.sample_lognormal("spacing", 0.75, 0.25, 0.3)
    widths = [
        rng.uniform(1.7, 2.4) + padding * rng.random() for _ in range(topology.column_count - 1)
    ]
    heights = [rng.uniform(1.1, 2.0) for _ in range(topology.row_count - 1)]
    for (start, end), footprints in footprints_by_edge.items():
        lead_length = (len(footprints) + 1) * (MIN_LEAD_LENGTH + padding * rng.uniform(0.2, 1.2))
        min_length = sum(footprint.length for footprint in footprints) + lead_length
        if start.real != end.real:
            column = int(min(start.real, end.real))
            port_width = sum(
                max(ports[node].get_extent(LEFT), ports[node].get_extent(RIGHT))
                for node in (start, end)
            )
            widths[column] = max(widths[column], min_length + port_width)
        if footprints == [_OP_AMP_FOOTPRINT]:
            for row in range(max(int(start.imag) - 1, 0), int(start.imag) + 1):
                heights[row] = max(heights[row], STAGE_CLEARANCE)
        if start.imag != end.imag:
            row = int(start.imag)
            min_height = min_length + ports[start].get_extent(DOWN) + ports[end].get_extent(UP)
            heights[row] = max(heights[row], min_height)
    # A node needs clearance on all four sides, including those without an edge.
    for node, node_ports in ports.items():
        for sizes, grid_index, directions in (
            (widths, int(node.real), (LEFT, RIGHT)),
            (heights, int(node.imag), (UP, DOWN)),
        ):
            for i, direction in enumerate(directions, grid_index - 1):
                if 0 <= i < len(sizes):
                    sizes[i] = max(sizes[i], node_ports.get_extent(direction) + MIN_NODE_CLEARANCE)
    column_x, row_y = [0.0, *accumulate(widths)], [0.0, *accumulate(heights)]
    jitter_std = rng.sample_lognormal("node wander", 0.07, 0.3, 0.3)
    return {
        node: complex(column_x[int(node.real)], row_y[int(node.imag)])
        + rng.sample_offset(jitter_std)
        for node in ports
    }


def _add_transistor(
    circuit: Circuit, label: str, variant: str | None, terminals: list[complex], rng: WriterRandom
) -> None:
    """Add a transistor. If it exceeds `MAX_TRANSISTOR_DEPTH`, shorten it and add two wires."""
    base, collector, emitter = terminals
    depth_vector = base - (collector + emitter) / 2
    excess_depth = abs(depth_vector) - MAX_TRANSISTOR_DEPTH
    if excess_depth > 0:
        shift = normalize_vector(depth_vector) * (excess_depth + 0.5)
        terminals = [base, collector + shift, emitter + shift]
        circuit.branches += [
            build_branch(port + shift, port, [], rng) for port in (collector, emitter)
        ]
    circuit.three_terminal_elements.append(CircuitElement(label, tuple(terminals), variant=variant))


def _add_bridge(circuit: Circuit, corners: list[complex], radius: float, rng: WriterRandom) -> None:
    """Join four `corners` with diodes or resistors. A large bridge may get a central resistor."""
    label = "diode" if rng.sample_bernoulli(0.8) else "resistor"
    for start, end in pairwise([*corners, corners[0]]):
        footprint = sample_footprint(label, rng, scale=0.75)
        circuit.branches.append(build_branch(start, end, [footprint], rng))
    if radius > 1.7 and rng.sample_bernoulli(0.5):
        footprint = sample_footprint("resistor", rng)
        circuit.branches.append(build_branch(corners[0], corners[2], [footprint], rng))
