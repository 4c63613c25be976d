"""The true nets and terminals of a circuit."""

from sketchpgm.datasets.analog.circuit import CELL_GAP, WIRE, Circuit, find_connected_node_sets
from sketchpgm.datasets.pen import Annotation, Element

TERMINAL_NAMES = {
    "battery": ("plus", "minus"),
    "voltage_source": ("plus", "minus"),
    "current_source": ("tail", "head"),
    "diode": ("anode", "cathode"),
    "transistor": ("base", "collector", "emitter"),
    "fet": ("gate", "1", "2"),
    "op_amp": ("minus", "plus", "output"),
    "ground": ("1",),
}
"""In the order of `CircuitElement.terminals`. Every other class has the terminals "1" and "2"."""


def annotate_connections(circuit: Circuit) -> dict[Element, Annotation]:
    """Return the net of each wire and the terminals of each symbol. Every ground is on net 0."""
    elements = circuit.list_elements()
    ground_nodes = [element.terminals[0] for element in elements if element.label == "ground"]
    edges = [element.terminals for element in elements if element.label in (WIRE, CELL_GAP)]
    node_sets = find_connected_node_sets([*edges, ground_nodes])
    other_sets = [nodes for nodes in node_sets if nodes and nodes.isdisjoint(ground_nodes)]
    nets = {node: 0 for nodes in node_sets for node in nodes}
    nets |= {node: net for net, nodes in enumerate(other_sets, 1) for node in nodes}

    annotations: dict[Element, Annotation] = {}
    for element in elements:
        if element.label == WIRE:
            annotations[element] = Annotation(net=nets[element.terminals[0]])
        elif element.label != CELL_GAP:
            names = TERMINAL_NAMES.get(element.label, ("1", "2"))
            terminals = {name: nets[element.terminals[i]] for i, name in enumerate(names)}
            annotations[element] = Annotation(terminals, element.variant)
    return annotations
