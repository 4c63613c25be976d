"""The recorded connections and text of generated sketches, checked against their ink."""

from collections import Counter
from functools import cache

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import KDTree

from sketchpgm.datasets import generate

ANALOG_TERMINALS = {
    "battery": {"plus", "minus"},
    "voltage_source": {"plus", "minus"},
    "current_source": {"tail", "head"},
    "diode": {"anode", "cathode"},
    "transistor": {"base", "collector", "emitter"},
    "fet": {"gate", "1", "2"},
    "op_amp": {"plus", "minus", "output"},
    "ground": {"1"},
}
NON_SYMBOL_LABELS = {"wire", "text", "label", "arrow"}


@cache
def generate_sketches(domain):
    return generate(40, domain=domain, seed=2, writers=40)


def get_points(sketch, ink_object):
    return np.concatenate(
        [
            np.column_stack((sketch.strokes[stroke].x, sketch.strokes[stroke].y))[start:stop]
            for stroke, start, stop in ink_object.parts
        ]
    )


def compute_distance(points, other_points):
    return KDTree(other_points).query(points)[0].min()


def compute_size(points):
    return np.ptp(points, axis=0).max()


def list_symbols(sketch):
    return [obj for obj in sketch.objects if obj.label not in NON_SYMBOL_LABELS]


def list_net_points(sketch, net):
    return [get_points(sketch, obj) for obj in sketch.objects if obj.net == net]


def test_analog_symbols_have_the_documented_terminals():
    symbols = [obj for sketch in generate_sketches("analog") for obj in list_symbols(sketch)]
    for symbol in symbols:
        assert symbol.terminals.keys() == ANALOG_TERMINALS.get(symbol.label, {"1", "2"})
    assert {obj.terminals["1"] for obj in symbols if obj.label == "ground"} == {0}
    assert {obj.variant for obj in symbols if obj.label == "transistor"} == {"npn", "pnp"}


@pytest.mark.parametrize("domain", ["analog", "logic"])
def test_each_terminal_is_near_a_wire_of_its_net(domain):
    gaps = []
    for sketch in generate_sketches(domain):
        symbol_points = [(obj, get_points(sketch, obj)) for obj in list_symbols(sketch)]
        unit = np.median([compute_size(points) for _, points in symbol_points])
        for symbol, points in symbol_points:
            for net in symbol.terminals.values():
                # No wire joins the cells of a battery, or a bubble and its gate.
                if wires := list_net_points(sketch, net):
                    gaps.append(compute_distance(points, np.concatenate(wires)) / unit)
    assert len(gaps) > 400
    assert np.mean(np.array(gaps) < 0.35) > 0.97


def test_a_diode_is_wider_at_the_anode_than_before_its_cathode():
    is_oriented = []
    for sketch in generate_sketches("analog"):
        for diode in (obj for obj in sketch.objects if obj.label == "diode"):
            if diode.terminals["anode"] == diode.terminals["cathode"]:
                continue
            points = get_points(sketch, diode)
            wires = [list_net_points(sketch, diode.terminals[end]) for end in ("anode", "cathode")]
            anode, cathode = (
                wire[np.linalg.norm(wire - points.mean(axis=0), axis=1).argmin()] @ [1, 1j]
                for wire in map(np.concatenate, wires)
            )
            local = (points @ [1, 1j] - anode) / (cathode - anode)
            near, far = (np.ptp(local.imag[abs(local.real - x) < 0.15]) for x in (0.25, 0.65))
            is_oriented.append(near > far)
    assert len(is_oriented) > 15
    assert np.mean(is_oriented) > 0.85


def test_analog_wires_of_different_nets_sometimes_cross():
    def has_crossing(sketch):
        # Away from its ends, a wire meets another net only where it crosses it.
        wires = [
            (obj.net, get_points(sketch, obj)) for obj in sketch.objects if obj.label == "wire"
        ]
        return any(
            compute_distance(points, other_points) < 2.5
            for net, points in wires
            for other_net, other_points in wires
            if net < other_net
        )

    assert 0.1 < np.mean(list(map(has_crossing, generate_sketches("analog")))) < 0.5


def test_analog_captions_are_beside_their_symbols_and_have_their_units():
    sketches = generate_sketches("analog")
    letters = {"capacitor": "CFpnuµ", "inductor": "LHmuµ", "resistor": "RΩkKM"}
    is_nearest = []
    for sketch in sketches:
        symbols = list_symbols(sketch)
        for caption in (obj for obj in sketch.objects if obj.attached_to is not None):
            target, points = sketch.objects[caption.attached_to], get_points(sketch, caption)
            if target.label in letters:
                assert set(caption.text) <= set(letters[target.label] + "0123456789.=")
                distances = [compute_distance(points, get_points(sketch, obj)) for obj in symbols]
                is_nearest.append(symbols[np.argmin(distances)] is target)
    assert len(is_nearest) > 50
    assert np.mean(is_nearest) > 0.85
    assert 0.4 < np.mean([any(obj.text for obj in sketch.objects) for sketch in sketches]) < 0.8


def test_logic_circuits_are_acyclic_and_each_net_has_one_driver():
    for sketch in generate_sketches("logic"):
        gates = [obj for obj in list_symbols(sketch) if obj.label != "label_box"]
        assert max(Counter(gate.terminals["output"] for gate in gates).values()) == 1
        graph = nx.DiGraph()
        for gate in gates:
            inputs = [net for name, net in gate.terminals.items() if name != "output"]
            assert (len(inputs) == 1) == (gate.label in ("not_gate", "bubble"))
            graph.add_edges_from((net, gate.terminals["output"]) for net in inputs)
        assert nx.is_directed_acyclic_graph(graph)
        named_objects = [sketch.objects[obj.attached_to] for obj in sketch.objects if obj.text]
        named_nets = {obj.terminals["1"] if obj.terminals else obj.net for obj in named_objects}
        assert {net for net, degree in graph.in_degree if degree == 0} <= named_nets


def test_flowchart_arrows_run_from_their_source_to_their_target():
    starts_at_source, ends_at_target = [], []
    for sketch in generate_sketches("flowcharts"):
        nodes = {
            index: get_points(sketch, obj)
            for index, obj in enumerate(sketch.objects)
            if obj.label not in NON_SYMBOL_LABELS
        }
        arrows = [obj for obj in sketch.objects if obj.label == "arrow"]
        graph = nx.DiGraph((arrow.source, arrow.target) for arrow in arrows)
        assert set(graph) == set(nodes)
        assert nx.is_weakly_connected(graph)
        for arrow in arrows:
            points = get_points(sketch, arrow)
            first, last = (
                min(nodes, key=lambda index, end=end: compute_distance([end], nodes[index]))
                for end in points[[0, -1]]
            )
            starts_at_source.append(first == arrow.source)
            ends_at_target.append(last == arrow.target)
    assert np.mean(starts_at_source) > 0.97
    # Some arrows merge into another arrow that leads to their target.
    assert np.mean(ends_at_target) > 0.85


def test_flowchart_text_is_centred_in_its_node():
    offsets = []
    for sketch in generate_sketches("flowcharts"):
        for text in (obj for obj in sketch.objects if obj.label == "text"):
            if (node := sketch.objects[text.attached_to]).label != "arrow":
                outline, center = get_points(sketch, node), get_points(sketch, text).mean(axis=0)
                offsets.append((center - outline.min(axis=0)) / np.ptp(outline, axis=0) - 0.5)
    assert len(offsets) > 100
    assert np.abs(offsets).max() < 0.5
