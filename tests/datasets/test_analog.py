"""The structure of sampled circuits, before they are rendered."""

from random import Random

import pytest
from scipy.cluster.hierarchy import DisjointSet

from sketchpgm.datasets.analog import ANALOG_SPEC, PAPER_SPEC
from sketchpgm.datasets.analog.circuit import (
    CELL_GAP,
    WIRE,
    Branch,
    Circuit,
    find_connected_node_sets,
)
from sketchpgm.datasets.analog.layout import sample_circuit
from sketchpgm.datasets.analog.traversal import sample_drawing_order
from sketchpgm.datasets.pen import WriterProfile, WriterRandom


@pytest.mark.parametrize("spec", [PAPER_SPEC, ANALOG_SPEC], ids=["paper", "analog"])
def test_circuits_are_connected_and_every_element_is_drawn(spec):
    for seed in map(str, range(150)):
        rng = WriterRandom(WriterProfile(seed), seed)
        circuit = sample_circuit(spec, rng.randint(3, 12), rng)
        elements = circuit.list_elements()
        assert len(find_connected_node_sets(element.terminals for element in elements)) == 1
        steps = sample_drawing_order(circuit, spec, 0.5, rng)
        expected = {element for element in elements if element.label != CELL_GAP}
        assert {step.element for step in steps} == expected


def test_connected_node_sets_match_scipy():
    rng = Random(0)
    for _ in range(50):
        edges = [rng.sample(range(20), 2) for _ in range(rng.randint(1, 20))]
        expected = DisjointSet(node for edge in edges for node in edge)
        for edge in edges:
            expected.merge(*edge)
        actual = find_connected_node_sets(edges)
        assert sorted(map(sorted, actual)) == sorted(map(sorted, expected.subsets()))


def test_symbols_separate_nets():
    branch = Branch([], [0j])
    for x, label in enumerate([WIRE, WIRE, "resistor", WIRE], 1):
        branch.append_element(label, complex(x))
    first, second, resistor, third = branch.elements
    net_indices = Circuit([branch], []).compute_net_indices()
    assert net_indices[first] == net_indices[second] != net_indices[third]
    assert resistor not in net_indices
