"""Sample a circuit's graph as a subgraph of a small grid, without lengths or symbols."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from sketchpgm.datasets.analog.circuit import find_connected_node_sets
from sketchpgm.datasets.analog.specs import CircuitSpec
from sketchpgm.datasets.pen import WriterRandom
from sketchpgm.datasets.pen.vectors import DOWN, LEFT, RIGHT, UP

type GridEdge = tuple[complex, complex]
"""Two grid nodes, each ``complex(column, row)``. The upper or left node comes first."""

_BASE_DIRECTION_WEIGHTS = {LEFT: 8.0, RIGHT: 1.0, DOWN: 0.8, UP: 0.3}
_MIN_EDGE_COUNT = 6


@dataclass(slots=True)
class Topology:
    """A graph on a grid.

    Attributes
    ----------
    column_count, row_count : int
        Size of the grid, in nodes.
    edges : list of GridEdge
    base_directions : dict of complex to complex
        For each node that is a transistor, the direction of the transistor's base.
    bridge_node : complex or None
        A node that expands into a diamond of four branches.
    """

    column_count: int
    row_count: int
    edges: list[GridEdge]
    base_directions: dict[complex, complex] = field(default_factory=dict)
    bridge_node: complex | None = None

    def compute_edge_directions(self) -> dict[complex, list[complex]]:
        """Return the grid offsets from each node to its neighbours."""
        directions = defaultdict(list)
        for start, end in self.edges:
            directions[start].append(end - start)
            directions[end].append(start - end)
        return directions


def sample_topology(spec: CircuitSpec, symbol_count: int, rng: WriterRandom) -> Topology:
    """Sample a connected topology that is sized for about `symbol_count` two-terminal symbols."""
    transistor_count = rng.choice(spec.transistor_counts)
    while True:
        row_count = 3 if rng.sample_bernoulli(0.8 if transistor_count else 0.25) else 2
        column_count = max(2, round(symbol_count / (row_count - 0.2) + rng.uniform(-0.5, 1)))
        topology = Topology(column_count, row_count, _list_grid_edges(column_count, row_count))
        if spec.is_freehand:
            _remove_rails(topology, rng)
        _prune_edges(topology, rng)
        _assign_transistors(topology, transistor_count, rng)
        if transistor_count and not topology.base_directions:
            continue
        if spec.is_freehand:
            _add_bridge_or_diagonals(topology, rng)
        if _is_connected(topology.edges):
            return topology


def _is_connected(edges: list[GridEdge]) -> bool:
    return len(find_connected_node_sets(edges)) == 1


def _list_grid_edges(column_count: int, row_count: int) -> list[GridEdge]:
    nodes = [complex(column, row) for column in range(column_count) for row in range(row_count)]
    return [(node, node + step) for node in nodes for step in (RIGHT, DOWN) if node + step in nodes]


def _remove_rails(topology: Topology, rng: WriterRandom) -> None:
    """Occasionally remove the bottom or top rail, whose nodes become grounds and supplies."""
    removed_rows = [topology.row_count - 1] if rng.sample_habit("separate grounds", 0.22) else []
    if topology.row_count > 2 and rng.sample_habit("open supplies", 0.12):
        removed_rows.append(0)
    topology.edges = [
        (start, end)
        for start, end in topology.edges
        if start.imag != end.imag or start.imag not in removed_rows
    ]


def _prune_edges(topology: Topology, rng: WriterRandom) -> None:
    """Remove random edges and corners, without creating a leaf or disconnecting the graph."""
    for edge in rng.sample(topology.edges, len(topology.edges)):
        start, end = edge
        is_in_middle_row = start.imag == end.imag and 0 < start.imag < topology.row_count - 1
        removal_probability = 0.4 if is_in_middle_row else 0.06 * topology.row_count
        if edge not in topology.edges or not rng.sample_bernoulli(removal_probability):
            continue
        old_directions = topology.compute_edge_directions()
        removed_nodes = {node for node in edge if len(old_directions[node]) < 3}
        remaining_edges = [
            other for other in topology.edges if other != edge and removed_nodes.isdisjoint(other)
        ]
        new_directions = replace(topology, edges=remaining_edges).compute_edge_directions()
        creates_leaf = any(
            len(directions) == 1 and len(old_directions[node]) > 1
            for node, directions in new_directions.items()
        )
        if creates_leaf or len(remaining_edges) < _MIN_EDGE_COUNT:
            continue
        if _is_connected(remaining_edges):
            topology.edges = remaining_edges


def _assign_transistors(topology: Topology, max_count: int, rng: WriterRandom) -> None:
    """Replace up to `max_count` T-junctions by transistors; the stem of the T leads to the base."""
    stems = {
        node: sum(directions, 0j)
        for node, directions in topology.compute_edge_directions().items()
        if len(directions) == 3
    }
    # Sorting by exponential variates is weighted sampling without replacement.
    candidates = sorted(
        stems, key=lambda node: rng.expovariate(_BASE_DIRECTION_WEIGHTS[stems[node]])
    )
    for node in candidates:
        # Adjacent transistors with different orientations would overlap.
        overlaps_neighbor = any(
            abs(node - other) < 1.5 and stems[node] != base_direction
            for other, base_direction in topology.base_directions.items()
        )
        is_rejected = stems[node] != LEFT and rng.sample_bernoulli(0.35)
        if len(topology.base_directions) < max_count and not overlaps_neighbor and not is_rejected:
            topology.base_directions[node] = stems[node]


def _add_bridge_or_diagonals(topology: Topology, rng: WriterRandom) -> None:
    """Occasionally mark a node as a bridge, or add up to two diagonal edges."""
    directions = topology.compute_edge_directions()
    free_nodes = [
        node
        for node in directions
        if len(directions[node]) > 1 and node not in topology.base_directions
    ]
    if rng.sample_bernoulli(0.08):
        inline_nodes = [
            node
            for node in free_nodes
            if any(-direction in directions[node] for direction in directions[node])
        ]
        topology.bridge_node = rng.choice(inline_nodes) if inline_nodes else None
    elif rng.sample_habit("diagonals", 0.08):
        step = DOWN + rng.sample_sign()
        diagonals = [(node, node + step) for node in free_nodes if node + step in free_nodes]
        topology.edges += rng.sample(diagonals, min(len(diagonals), rng.randint(1, 2)))
