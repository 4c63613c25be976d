"""The geometry and connectivity of a circuit, before it is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass

from sketchpgm.datasets.pen import Element

WIRE = "wire"
CELL_GAP = "gap"
"""Label of the space between two cells of a battery, which connects them but is not drawn."""
HOP = "hop"
"""Variant of a wire segment that arches over another wire."""


@dataclass(eq=False, frozen=True, slots=True)
class CircuitElement(Element):
    """A symbol or a straight wire segment. Elements that share a terminal are connected.

    Attributes
    ----------
    terminals : tuple of complex
        Two positions, the positive terminal first; a transistor's base, collector and emitter; or
        an op-amp's inverting input, non-inverting input and output.
    size : float
        Scale of the symbol, relative to the typical size of its class.
    variant : str, optional
        "npn" or "pnp" for a transistor, or `HOP` for a wire.
    """

    terminals: tuple[complex, ...]
    size: float = 1.0
    variant: str | None = None

    def get_opposite_terminal(self, terminal: complex) -> complex:
        """Return the terminal of a two-terminal element that is not `terminal`."""
        first, second = self.terminals
        return second if terminal == first else first


@dataclass(eq=False, slots=True)
class Branch:
    """Elements in series. Element i lies between ``nodes[i]`` and ``nodes[i + 1]``."""

    elements: list[CircuitElement]
    nodes: list[complex]

    def append_element(
        self,
        label: str,
        end: complex,
        size: float = 1.0,
        is_reversed: bool = False,
        variant: str | None = None,
    ) -> None:
        """Extend the branch to `end`, which is the element's first terminal if `is_reversed`."""
        terminals = (end, self.nodes[-1]) if is_reversed else (self.nodes[-1], end)
        self.elements.append(
            CircuitElement(label, terminals, size, variant, is_connector=label == WIRE)
        )
        self.nodes.append(end)

    def copy_reversed(self) -> Branch:
        """Return a branch with the same elements in the opposite order."""
        return Branch(self.elements[::-1], self.nodes[::-1])

    def split_around(self, index: int) -> list[Branch]:
        """Return the non-empty branches before and after the element at `index`."""
        before = Branch(self.elements[:index], self.nodes[: index + 1])
        after = Branch(self.elements[index + 1 :], self.nodes[index + 1 :])
        return [branch for branch in (before, after) if branch.elements]


@dataclass(slots=True)
class Circuit:
    """Branches of two-terminal elements, and the three-terminal elements at which some end.

    `has_plain_crossing` says that two wires cross without a hop, so four-way junctions need dots.
    """

    branches: list[Branch]
    three_terminal_elements: list[CircuitElement]
    has_plain_crossing: bool = False

    def list_elements(self) -> list[CircuitElement]:
        """Return the elements of all branches, followed by the three-terminal elements."""
        in_series = [element for branch in self.branches for element in branch.elements]
        return in_series + self.three_terminal_elements

    def split_wire(self, wire: CircuitElement, junction: complex) -> None:
        """Split the branch that contains `wire` in two, at the point `junction` of that wire."""
        branch = next(branch for branch in self.branches if wire in branch.elements)
        self.branches.remove(branch)
        index = branch.elements.index(wire)
        before = Branch(branch.elements[:index], branch.nodes[: index + 1])
        before.append_element(WIRE, junction)
        after = Branch(branch.elements[:index:-1], branch.nodes[:index:-1])
        after.append_element(WIRE, junction)
        self.branches += [before, after.copy_reversed()]

    def compute_net_indices(self) -> dict[Element, int]:
        """Return the index of the electrical net of each wire segment."""
        wires = [element for element in self.list_elements() if element.label == WIRE]
        nets = find_connected_node_sets(wire.terminals for wire in wires)
        net_indices = {node: index for index, net in enumerate(nets) for node in net}
        return {wire: net_indices[wire.terminals[0]] for wire in wires}


def find_connected_node_sets(edges: Iterable[Iterable[complex]]) -> list[set[complex]]:
    """Return the connected components of the graph with `edges`.

    These graphs have a few dozen edges, so SciPy's import and per-call overhead would dominate.
    """
    components: list[set[complex]] = []
    for edge in map(set, edges):
        merged = edge.union(*(component for component in components if component & edge))
        components = [component for component in components if not component & edge] + [merged]
    return components
