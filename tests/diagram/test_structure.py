"""Connections of diagrams whose answers are known."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from drawn_diagrams import (
    DiagramBuilder,
    draw_divider,
    draw_flowchart,
    draw_gate_circuit,
    make_circle,
)

import sketchpgm
from sketchpgm import InkObject, Sketch, Stroke, infer_structure
from sketchpgm.errors import ConfigError
from sketchpgm.ink.parts import compute_point_owners, compute_stroke_offsets

DIRECTIONS = [1, 1j, -1, -1j]


def list_problem_kinds(result):
    return [problem.kind for problem in result.problems]


def test_divider_nets_and_values():
    result = infer_structure(draw_divider().sketch, "analog")
    battery, upper, lower, ground = (obj.terminals for obj in result.objects[:4])
    assert battery["minus"] == ground["1"] == 0
    (middle,) = set(upper.values()) & set(lower.values())
    assert set(upper.values()) == {battery["plus"], middle}
    assert set(lower.values()) == {middle, 0}
    assert [obj.net for obj in result.objects[4:8]] == [battery["plus"], middle, 0, 0]
    assert [obj.attached_to for obj in result.objects[8:]] == [0, 1, 2]
    assert (result.domain, result.problems) == ("analog", ())


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_units_and_origin_do_not_matter(scale):
    sketch = draw_divider().sketch
    moved = replace(
        sketch, strokes=[Stroke((s.x + 900) * scale, s.y * scale) for s in sketch.strokes]
    )
    expected, actual = (
        [obj.terminals for obj in infer_structure(s).objects] for s in (sketch, moved)
    )
    assert [set((t or {}).values()) for t in actual] == [set((t or {}).values()) for t in expected]


@pytest.mark.parametrize("direction", [*DIRECTIONS, np.exp(0.25j * np.pi)])
@pytest.mark.parametrize(
    ("label", "terminal", "lead"),
    [
        ("battery", "plus", 5),
        ("voltage_source", "plus", 20),
        ("current_source", "head", 20),
        ("diode", "cathode", 14),
    ],
)
def test_polarity_in_every_direction(label, terminal, lead, direction):
    builder = DiagramBuilder()
    builder.add_symbol(label, 0, direction)
    front = builder.add_wire(lead * direction, 80 * direction)
    back = builder.add_wire(-lead * direction, -80 * direction)
    objects = infer_structure(builder.sketch, "analog").objects
    assert objects[0].terminals[terminal] == objects[front].net != objects[back].net
    assert objects[back].net in objects[0].terminals.values()


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("variant", ["npn", "pnp"])
def test_transistor_terminals_and_variant(variant, direction):
    builder = DiagramBuilder()
    builder.add_symbol("transistor", 0, direction, paths=variant)
    paths = {"base": (-10, -70), "collector": (20 - 22j, 20 - 80j), "emitter": (20 + 22j, 20 + 80j)}
    wires = {name: builder.add_wire(*(z * direction for z in path)) for name, path in paths.items()}
    objects = infer_structure(builder.sketch).objects
    assert objects[0].terminals == {name: objects[wire].net for name, wire in wires.items()}
    assert len(set(objects[0].terminals.values())) == 3
    assert objects[0].variant == variant


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_amplifier_inputs_follow_their_signs(direction):
    builder = DiagramBuilder()
    builder.add_symbol("op_amp", 0, direction)
    paths = {"output": (25, 90), "plus": (-90 + 13j, -25 + 13j), "minus": (-90 - 13j, -25 - 13j)}
    wires = {name: builder.add_wire(*(z * direction for z in path)) for name, path in paths.items()}
    objects = infer_structure(builder.sketch).objects
    assert objects[0].terminals == {name: objects[wire].net for name, wire in wires.items()}
    assert len(set(objects[0].terminals.values())) == 3


@pytest.mark.parametrize(
    ("path", "has_dot", "is_connected"),
    [
        ([150 - 100j, 150 + 100j], False, False),
        ([150 - 100j, 150 + 100j], True, True),
        ([150 - 100j, 150 - 8j, 158 - 4j, 158 + 4j, 150 + 8j, 150 + 100j], False, False),
        ([150 - 100j, 150 - 6j], False, True),
        ([150 - 100j, 150 + 5j], False, True),
        ([150 - 100j, 150 - 45j], False, False),
    ],
    ids=["crossing", "dot", "hop", "gap", "overshoot", "distant"],
)
def test_wires_meet_or_cross(path, has_dot, is_connected):
    builder = DiagramBuilder()
    builder.add_symbol("resistor", 0)
    first, second = builder.add_wire(20, 300), builder.add_wire(*path)
    if has_dot:
        builder.add_wire(*make_circle(150, 3))
    objects = infer_structure(builder.sketch).objects
    assert (objects[first].net == objects[second].net) == is_connected


def test_wire_under_a_symbol_is_split_and_keeps_its_points():
    builder = DiagramBuilder()
    builder.add_wire(-100, 100)
    builder.add_symbol("resistor", 0)
    result = infer_structure(builder.sketch)
    assert [obj.label for obj in result.objects] == ["wire", "resistor", "wire"]
    assert sorted(result.objects[1].terminals.values()) == [
        result.objects[0].net,
        result.objects[2].net,
    ]
    assert result.objects[0].net != result.objects[2].net
    owners = compute_point_owners(result.objects, compute_stroke_offsets(result.strokes))
    assert (owners >= 0).all()


def test_touching_symbols_and_separate_grounds():
    builder = DiagramBuilder()
    for center in (0, 41):
        builder.add_symbol("resistor", center)
    builder.add_symbol("ground", -50, -1)
    builder.add_symbol("ground", 90)
    builder.add_wire(-20, -50)
    builder.add_wire(61, 90)
    first, second = (
        sorted(obj.terminals.values()) for obj in infer_structure(builder.sketch).objects[:2]
    )
    assert first == second == [0, 1]


def test_nets_with_one_name_are_joined():
    objects = infer_structure(draw_gate_circuit(names=("A", "B", "a", "Y")).sketch).objects
    assert objects[0].terminals["1"] == objects[2].terminals["1"] != objects[0].terminals["2"]


def test_flowchart_graph():
    result = infer_structure(draw_flowchart().sketch)
    graph = result.to_networkx()
    assert sorted(graph.edges(data="text")) == [(0, 1, ""), (1, 2, "yes"), (1, 3, "no"), (2, 1, "")]
    assert dict(graph.nodes(data="text")) == {0: "start", 1: "n>0?", 2: "n=n-1", 3: "stop"}
    assert result.problems == ()


def test_circuit_graph_is_one_loop_with_a_ground():
    graph = infer_structure(draw_divider().sketch).to_networkx()
    (cycle,) = nx.cycle_basis(nx.Graph(graph))
    assert len(cycle) == 6
    assert graph.nodes[1]["text"] == "1k"
    assert graph.get_edge_data(0, "net0")[0] == {"terminal": "minus"}


def test_typed_text_is_attached(tmp_path):
    sketch = draw_divider(values=("12V", None, "3k")).sketch
    sketch.typed_texts = [sketchpgm.TypedText("2.2k", 85, -35, 30, 15)]
    sketchpgm.write(infer_structure(sketch), tmp_path / "result.jsonl")
    (result,) = sketchpgm.read(tmp_path / "result.jsonl")
    assert result.to_networkx().nodes[1]["text"] == "2.2k"


def test_own_domain_from_yaml(tmp_path):
    path = tmp_path / "plumbing.yaml"
    path.write_text(
        "connectors: [Pipe]\nsymbols:\n  valve: {shape: diode, terminals: [outlet, inlet]}\n"
    )
    builder = DiagramBuilder()
    builder.add_symbol("tank", -120)
    builder.add_symbol("valve", 0, paths="diode")
    builder.add_object("pipe", [[-80, -14]])
    tank, valve, pipe = infer_structure(builder.sketch, path).objects
    assert tank.terminals == {"1": pipe.net}
    assert valve.terminals["inlet"] == pipe.net != valve.terminals["outlet"]


@pytest.mark.parametrize("prefix", ["", "diagram:\n"])
def test_invalid_domain_names_its_line(tmp_path, prefix):
    path = tmp_path / "bad.yaml"
    path.write_text(f"{prefix}  symbols:\n    valve: {{shape: diode, terminals: [inlet]}}\n")
    with pytest.raises(ConfigError, match=rf"bad.yaml, line {2 + bool(prefix)}.*needs 2 distinct"):
        infer_structure(draw_divider().sketch, path)


def test_problems_name_their_locations():
    builder = draw_divider(values=("12V", "1?k", "3k"))
    builder.sketch.objects[2].confidence = 0.3
    builder.add_symbol("resistor", 400)
    builder.add_object("unknown", [[400 + 200j, 420 + 220j]])
    problems = infer_structure(builder.sketch).problems
    assert sorted(
        (problem.kind, round(problem.x, -1), round(problem.y, -1)) for problem in problems
    ) == [
        ("doubtful_symbol", 200, 100),
        ("floating_terminal", 380, 0),
        ("floating_terminal", 420, 0),
        ("unknown_ink", 410, 210),
        ("unread_value", 100, -30),
    ]


@pytest.mark.parametrize(
    ("text", "text_confidence", "expected"),
    [("Cr", 0.9, ["unread_value"]), ("Cr", None, []), ("Vin", 0.9, []), ("B1", 0.9, [])],
)
def test_a_value_that_is_read_as_letters_is_reported(text, text_confidence, expected):
    sketch = draw_divider(values=(text, "1k", "3k")).sketch
    sketch.objects[8].text_confidence = text_confidence
    assert list_problem_kinds(infer_structure(sketch)) == expected


@pytest.mark.parametrize(("text", "expected"), [("2.2k", ["doubtful_text"]), ("R1", [])])
def test_a_second_value_is_reported(text, expected):
    sketch = draw_divider().sketch
    sketch.typed_texts = [sketchpgm.TypedText(text, 85, 15, 30, 15)]
    assert list_problem_kinds(infer_structure(sketch)) == expected


def test_gates_follow_a_page_that_runs_downwards():
    sketches = sketchpgm.generate(8, domain="logic", seed=31, writers=8)
    turned = [replace(s, strokes=[Stroke(k.y, k.x) for k in s.strokes]) for s in sketches]
    expected, actual = (
        sketchpgm.evaluate(pages, [infer_structure(page) for page in pages]).measures()["nets"]
        for pages in (sketches, turned)
    )
    assert actual >= expected - 3


def test_tied_outputs_are_reported():
    builder = draw_gate_circuit()
    builder.add_wire(140, 140 + 100j)
    assert "tied_outputs" in list_problem_kinds(infer_structure(builder.sketch))


@pytest.mark.parametrize(
    "label",
    ["wire", "resistor", "transistor", "op_amp", "voltage_source", "and_gate", "arrow", "text"],
)
@pytest.mark.parametrize("x", [[5], [5, 5, 5], [0, 1e9]])
def test_degenerate_ink(label, x):
    strokes = [Stroke(x, x), Stroke([0, 1], [0, 0])]
    objects = [InkObject(label, ((0, 0, len(x)),)), InkObject("process", ((1, 0, 2),))]
    result = infer_structure(Sketch(strokes, objects))
    assert [obj.parts for obj in result.objects] == [obj.parts for obj in objects]
    assert all(np.isfinite([problem.x, problem.y]).all() for problem in result.problems)


def test_piled_up_ink_is_reported_and_not_traced():
    builder = draw_divider()
    for k in range(1500):
        builder.add_wire(300 + 0.01j * k, 330)
    result = infer_structure(builder.sketch)
    (problem,) = result.problems
    assert "too dense" in problem.message and 260 < problem.x < 370
    assert result.objects[0].terminals is None


def test_empty_sketch():
    assert infer_structure(Sketch([])).objects == []


@pytest.mark.parametrize(
    ("domain", "measure", "minimum"),
    [("analog", "nets", 80), ("logic", "nets", 88), ("flowcharts", "arrows", 94)],
)
def test_accuracy_on_generated_ink(domain, measure, minimum):
    sketches = sketchpgm.generate(25, domain=domain, seed=31, writers=25)
    results = [infer_structure(sketch, domain) for sketch in sketches]
    assert sketchpgm.evaluate(sketches, results).measures()[measure] >= minimum
