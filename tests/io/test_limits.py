"""Input limits and XML entities."""

import gzip

import numpy as np
import pytest
from ink_examples import list_points, make_example_sketch

from sketchpgm import read, write
from sketchpgm._utils import limits
from sketchpgm.errors import InkError, LimitError
from sketchpgm.ink import Sketch, Stroke
from sketchpgm.io.formats import json_writer

POINT_COUNT = limits.MAX_POINTS + 1


def format_doubling_references(template, level_count=40):
    """Return a sequence of elements, each with two references to its predecessor."""
    return "".join(template.format(current=i + 1, previous=i) for i in range(level_count))


OVERSIZED_CONTENT_FACTORIES = {
    "points.inkml": lambda: "<ink><trace>" + "1 1," * POINT_COUNT + "</trace></ink>",
    "points.xopp": lambda: (
        f"<xournal><page><stroke>{'1 1 ' * POINT_COUNT}</stroke></page></xournal>"
    ),
    "points.svg": lambda: f'<svg><polyline points="{"1 1 " * POINT_COUNT}"/></svg>',
    "curves.svg": lambda: f'<svg><path d="M0 0{"c1 1 2 1 3 0" * (POINT_COUNT // 10)}"/></svg>',
    "points.csv": lambda: "x,y,stroke\n" + "1,1,0\n" * (POINT_COUNT + 1),
    "values.json": lambda: "[" + "0," * limits.MAX_JSON_VALUES,
    "deep.json": lambda: "[" * 5000,
    "deep.xml": lambda: "<ink>" + "<traceGroup>" * 5000,
    "bomb.jsonl.gz": lambda: gzip.compress(b" " * limits.MEGABYTE) * 200,
    "loop.svg": lambda: '<svg><g id="a"><use href="#a"/></g></svg>',
    "uses.svg": lambda: (
        '<svg><path id="0" d="M0 0 1 1"/>'
        + format_doubling_references(
            '<g id="{current}"><use href="#{previous}"/><use href="#{previous}"/></g>'
        )
        + "</svg>"
    ),
    "loop.inkml": lambda: '<ink><context xml:id="a" contextRef="#a"/></ink>',
    "views.inkml": lambda: (
        '<ink><trace id="0">1 1</trace>'
        + format_doubling_references(
            '<traceGroup id="{current}"><annotation type="truth">a</annotation>'
            '<traceView traceDataRef="{previous}"/>'
            '<traceView traceDataRef="{previous}"/></traceGroup>'
        )
        + "</ink>"
    ),
}


@pytest.mark.parametrize("name", OVERSIZED_CONTENT_FACTORIES)
def test_input_that_exceeds_a_limit_is_rejected(read_content, name):
    with pytest.raises(LimitError, match=f"{name}: .*exceeds the limit"):
        read_content(name, OVERSIZED_CONTENT_FACTORIES[name]())


def test_million_point_sketch_round_trips(tmp_path):
    indices = np.arange(1_000_000)
    sketch = Sketch([Stroke(indices % 1000, indices // 1000, indices)])
    write(sketch, tmp_path / "a.jsonl")
    assert read(tmp_path / "a.jsonl") == [sketch]


def test_json_writer_enforces_the_reader_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(json_writer, "MAX_JSON_VALUES", 200)
    with pytest.raises(LimitError, match="write JSON Lines"):
        write([make_example_sketch(str(i)) for i in range(9)], tmp_path / "a.json")


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY e "1 2">]', '[<!ENTITY e SYSTEM "more.txt">]', 'SYSTEM "more.dtd"']
)
def test_entities_are_never_expanded(read_content, tmp_path, doctype):
    (tmp_path / "more.txt").write_text("1 2")
    (tmp_path / "more.dtd").write_text('<!ENTITY e "1 2">')
    with pytest.raises(InkError, match="line 1: the file uses XML entities"):
        read_content("a.xml", f"<!DOCTYPE ink {doctype}><ink><trace>&e;</trace></ink>")


def test_external_dtd_is_accepted_but_not_loaded(read_content, tmp_path):
    (tmp_path / "svg.dtd").write_text("not a DTD")
    (sketch,) = read_content("a.svg", '<!DOCTYPE svg SYSTEM "svg.dtd"><svg><line x2="1"/></svg>')
    assert list_points(sketch) == [[(0, 0), (1, 0)]]
