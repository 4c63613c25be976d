"""The structure of a growing sketch, against that of a trace of the whole page."""

from dataclasses import replace

import pytest
from drawn_diagrams import DiagramBuilder

import sketchpgm
from sketchpgm import InkObject, Sketch
from sketchpgm.config.diagram_loading import load_diagram_config
from sketchpgm.diagram.incremental import IncrementalDiagram


def list_versions(sketch):
    """Return `sketch` as it is after each stroke, with bare objects."""
    return [
        Sketch(
            sketch.strokes[:count],
            [
                InkObject(obj.label, parts)
                for obj in sketch.objects
                if (parts := tuple(part for part in obj.parts if part.stroke < count))
            ],
        )
        for count in range(len(sketch.strokes) + 1)
    ]


@pytest.mark.parametrize(
    ("domain", "measure"), [("analog", "nets"), ("logic", "nets"), ("flowcharts", "arrows")]
)
def test_updates_agree_with_a_whole_trace_and_can_be_reverted(domain, measure):
    expected, actual = [], []
    for sketch in sketchpgm.generate(3, domain=domain, seed=5, writers=3):
        diagram, versions = IncrementalDiagram(load_diagram_config(domain)), list_versions(sketch)
        results = list(map(diagram.apply_update, versions))
        actual.append(replace(results[-1], id=sketch.id))
        expected.append(replace(sketchpgm.infer_structure(versions[-1], domain), id=sketch.id))
        assert list(map(diagram.revert_update, versions[-2::-1])) == results[-2::-1]
    measures = sketchpgm.evaluate(expected, actual).measures()
    assert min(measures[name] for name in (measure, "attached", "text")) >= 90


def test_symbols_cut_a_long_wire_that_is_not_traced_again():
    builder = DiagramBuilder()
    builder.add_wire(-500, 500)
    for center in (-300, 300, 0):
        builder.add_symbol("resistor", center)
    diagram = IncrementalDiagram(load_diagram_config("analog"))
    *_, result = map(diagram.apply_update, list_versions(builder.sketch))
    expected = sketchpgm.infer_structure(builder.sketch)
    assert [(obj.parts, obj.net) for obj in result.objects] == [
        (obj.parts, obj.net) for obj in expected.objects
    ]
    assert [obj.terminals for obj in result.objects[1:4]] == [
        {"1": 1, "2": 2},
        {"1": 3, "2": 4},
        {"1": 2, "2": 3},
    ]


def test_a_relabelled_symbol_loses_its_connections():
    builder = DiagramBuilder()
    builder.add_symbol("resistor", 0)
    builder.add_wire(20, 400)
    diagram = IncrementalDiagram(load_diagram_config("analog"))
    diagram.apply_update(builder.sketch)
    builder.sketch.objects[0].label = "unknown"
    assert diagram.apply_update(builder.sketch) == sketchpgm.infer_structure(
        builder.sketch, "analog"
    )


def test_tracing_resumes_beside_ink_that_was_too_dense():
    builder, diagram = DiagramBuilder(), IncrementalDiagram(load_diagram_config("analog"))
    builder.add_symbol("resistor", 0)
    builder.add_wire(20, 300)
    for k in range(1500):
        builder.add_wire(1000 + 0.01j * k, 1030)
    assert "too dense" in diagram.apply_update(builder.sketch).problems[-1].message
    wire = builder.add_wire(-20, -300)
    objects = diagram.apply_update(builder.sketch).objects
    assert objects[0].terminals["1"] == objects[wire].net
