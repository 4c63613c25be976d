"""The readers of Excalidraw, tldraw and Rnote."""

import base64
import gzip
import json
import math
import struct
import zlib

import numpy as np
import pytest
from ink_examples import list_points

from sketchpgm.errors import InkError


def make_element(kind, x=0, y=0, **fields):
    return {"type": kind, "x": x, "y": y} | fields


SCENE = {
    "type": "excalidraw",
    "elements": [
        make_element(
            "freedraw", 5, 5, points=[[0, 0], [8, 4]], pressures=[0.1, 0.9], angle=math.pi
        ),
        make_element("freedraw", points=[[0, 0], [1, 1]], isDeleted=True),
        make_element("diamond", 10, 20, width=4, height=2, strokeColor="#E03131"),
        make_element("arrow", 0, 50, points=[[0, 0], [100, 0]], endArrowhead="arrow"),
        make_element("text", 1, 2, width=30, height=9, text="4.7 kΩ"),
        make_element("image", width=9, height=9),
    ],
}


def embed_scene(scene):
    encoded = zlib.compress(json.dumps(scene, ensure_ascii=False).encode()).decode("latin-1")
    wrapper = {"version": "1", "compressed": True, "encoded": encoded}
    payload = base64.b64encode(json.dumps(wrapper, ensure_ascii=False).encode("latin-1")).decode()
    return f"<svg><metadata><!-- payload-start -->{payload}<!-- payload-end --></metadata></svg>"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.excalidraw", json.dumps(SCENE, indent=2)), ("a.svg", embed_scene(SCENE))],
    ids=["scene", "svg"],
)
def test_excalidraw(read_content, name, content):
    with pytest.warns(UserWarning, match="left out elements of the types .'image'"):
        (sketch,) = read_content(name, content)
    freehand, diamond, shaft, head = list_points(sketch)
    assert freehand == [(13, 9), (5, 5)]
    assert diamond == [(12, 20), (14, 21), (12, 22), (10, 21), (12, 20)]
    assert (shaft, head[1]) == ([(0, 50), (100, 50)], (100, 50))
    assert head[0][0] == head[2][0] < 100
    assert [stroke.metadata for stroke in sketch.strokes[:2]] == [
        {"pressure": [0.1, 0.9]},
        {"color": "#e03131"},
    ]
    assert [item[:5] for item in sketch.typed_texts] == [("4.7 kΩ", 1, 2, 30, 9)]


def make_shape(name, kind, x=0, y=0, parent="page:1", rotation=0, **properties):
    placement = {"x": x, "y": y, "rotation": rotation, "parentId": parent, "index": name}
    return {"typeName": "shape", "id": name, "type": kind, "props": properties} | placement


def format_tldraw(*records, version=5):
    pages = [
        {"typeName": "page", "id": f"page:{number}", "index": f"a{number}"} for number in (2, 1)
    ]
    schema = {"sequences": {"com.tldraw.shape.draw": version}}
    return json.dumps(
        {"tldrawFileFormatVersion": 1, "schema": schema, "records": [*pages, *records]}
    )


def encode_values(layout, *values):
    return base64.b64encode(struct.pack(layout, *values)).decode()


@pytest.mark.parametrize(
    "segment",
    [
        {"points": [{"x": 1, "y": 2}, {"x": 4, "y": 2}]},
        {"points": encode_values("<6e", 1, 2, 0.5, 4, 2, 0.5)},
        {"path": encode_values("<3f3e", 1, 2, 0.5, 3, 0, 0)},
        {"path": encode_values("<2f2e", 1, 2, 3, 0), "dim": 2},
    ],
)
def test_tldraw_encodings_and_transforms(read_content, segment):
    first, second = read_content(
        "a.tldr",
        format_tldraw(
            make_shape("d", "draw", parent="page:2", segments=[segment]),
            make_shape("c", "draw", 10, parent="b", segments=[segment], scaleX=2),
            make_shape("b", "group", 100, 100, rotation=math.pi / 2),
            make_shape("a", "highlight", segments=[segment]),
        ),
    )
    assert (first.id, list_points(first)) == ("a-1", [[(98, 112), (98, 118)]])
    assert list_points(second) == [[(1, 2), (4, 2)]]


def test_tldraw_arrow_stops_at_its_bound_shape(read_content):
    rich_text = {"content": [{"type": "paragraph", "content": [{"text": "Stop"}]}]}
    binding = {"terminal": "end", "isPrecise": False, "normalizedAnchor": {"x": 0, "y": 0}}
    ends = {"start": {"x": 0, "y": 0}, "end": {"x": 40, "y": 0}}
    (sketch,) = read_content(
        "a.tldr",
        format_tldraw(
            make_shape("a", "geo", 100, 0, geo="rectangle", w=60, h=40, richText=rich_text),
            make_shape("b", "arrow", 0, 20, arrowheadEnd="arrow", **ends),
            make_shape("c", "arrow", bend=20, **ends),
            {"typeName": "binding", "type": "arrow", "fromId": "b", "toId": "a", "props": binding},
        ),
    )
    _, shaft, head, arc = list_points(sketch)
    assert (shaft, head[1]) == ([(0, 20), (100, 20)], (100, 20))
    assert arc[::16] == [(0, 0), (20, 20), (40, 0)]
    ((text, x, y, width, height, *_),) = sketch.typed_texts
    assert (text, x + width / 2, y + height / 2) == ("Stop", pytest.approx(130), 20)


def test_rnote(read_content):
    curve = {"quadbezto": {"cp": [1, 0], "end": {"pos": [2, 4], "pressure": 1}}}
    brush = {"brushstroke": {"path": {"start": {"pos": [0, 0]}, "segments": [curve]}}}
    rotation = {"transform": {"affine": [0, 1, 0, -1, 0, 0, 50, 60, 1]}}
    rectangle = {
        "shapestroke": {"shape": {"rect": {"cuboid": {"half_extents": [4, 1]}} | rotation}}
    }
    text = {"textstroke": {"text": "A", "affine": [1, 0, 0, 1, 7, 8]}}
    chronology = [None, {"t": 9}, {"t": 3}, {"t": 4, "layer": "highlighter"}, {"t": 5}]
    snapshot = {
        "stroke_components": [{"value": item} for item in (None, rectangle, brush, brush, text)],
        "chrono_components": [{"value": item} for item in chronology],
    }
    content = json.dumps({"data": {"engine_snapshot": snapshot}})
    (sketch,) = read_content("a.rnote", gzip.compress(content.encode()))
    parabola, _ = sketch.strokes
    assert len(parabola) > 2
    assert np.allclose(parabola.y, parabola.x**2)
    assert list_points(sketch)[1] == [(51, 56), (51, 64), (49, 64), (49, 56), (51, 56)]
    assert sketch.typed_texts[0][:3] == ("A", 7, 8)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tldr", format_tldraw(version=6), "version 6"),
        ("a.tldr", format_tldraw(make_shape("a", "draw")), "shape 'a': 'segments' is missing"),
        ("a.excalidraw", json.dumps(SCENE).replace("[8, 4]", "[8]"), "element 0: .* malformed"),
        ("a.svg", "<svg>eyJ2ZXJzaW9uIjog</svg>", "embedded"),
        ("a.rnote", '{"data": {"store_snapshot": {}}}', "older than Rnote 0.6"),
    ],
    ids=range(5),
)
def test_errors_name_the_location_and_the_cause(read_content, name, content, message):
    with pytest.raises(InkError, match=f"{name}: .*{message}"):
        read_content(name, content)
