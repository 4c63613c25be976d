"""Attach ground symbols to a circuit."""

from sketchpgm.datasets.analog.branches import append_ground, build_branch, sample_footprint
from sketchpgm.datasets.analog.circuit import Circuit
from sketchpgm.datasets.analog.topology import Topology
from sketchpgm.datasets.pen import WriterRandom
from sketchpgm.datasets.pen.vectors import DOWN, normalize_vector


def add_grounds(
    circuit: Circuit, topology: Topology, positions: dict[complex, complex], rng: WriterRandom
) -> None:
    """Ground the leaf nodes of `circuit` or, if none is grounded, usually its bottom rail.

    Parameters
    ----------
    circuit : Circuit
        Modified in place. A ground is always the last element of its branch.
    topology : Topology
        The graph that `circuit` was built from.
    positions : dict of complex to complex
        Position of each grid node.
    rng : WriterRandom
    """
    edge_directions = topology.compute_edge_directions()
    has_ground = False
    for node, directions in edge_directions.items():
        if len(directions) != 1:
            continue
        branch = next(branch for branch in circuit.branches if positions[node] in branch.nodes)
        circuit.branches.remove(branch)
        if branch.nodes[-1] != positions[node]:
            branch = branch.copy_reversed()
        # A leaf at the top of its edge usually stays open, as a supply terminal.
        if directions[0] != DOWN or rng.sample_bernoulli(0.3):
            append_ground(branch, rng)
            has_ground = True
        circuit.branches.append(branch)
    bottom_row = max(node.imag for node in edge_directions)
    reserved_nodes = {*topology.base_directions, topology.bridge_node}
    rail_nodes = [
        node for node in edge_directions if node.imag == bottom_row and node not in reserved_nodes
    ]
    if rail_nodes and not has_ground and rng.sample_bernoulli(0.92):
        _add_ground_branch(circuit, positions[rng.choice(rail_nodes)], rng)


def _add_ground_branch(circuit: Circuit, start: complex, rng: WriterRandom) -> None:
    """Add a branch that ends in a ground, at the rail node `start` or on a wire next to it."""
    if rng.sample_bernoulli(0.45):
        start = _split_horizontal_wire(circuit, start, rng)
    direction = DOWN
    if not rng.sample_bernoulli(0.95):
        direction = normalize_vector(DOWN + rng.sample_sign() * rng.random() * 3)
    footprints = [sample_footprint("resistor", rng)] if rng.sample_bernoulli(0.08) else []
    length = rng.sample_lognormal("ground lead", 0.85, 0.2, 0.35) + 1.5 * len(footprints)
    branch = build_branch(start, start + direction * length, footprints, rng)
    append_ground(branch, rng)
    circuit.branches.append(branch)


def _split_horizontal_wire(circuit: Circuit, node: complex, rng: WriterRandom) -> complex:
    """Split a horizontal wire that ends at `node` and return the new junction, or else `node`."""
    for branch in circuit.branches:
        start, end = branch.nodes[0], branch.nodes[-1]
        is_horizontal = abs(normalize_vector(end - start).real) > 0.9
        if len(branch.elements) == 1 and node in branch.nodes and is_horizontal:
            junction = start + (end - start) * rng.uniform(0.3, 0.7)
            circuit.branches.remove(branch)
            circuit.branches.append(build_branch(start, junction, [], rng))
            circuit.branches.append(build_branch(junction, end, [], rng))
            return junction
    return node
