"""The format registry."""

import subprocess
import sys
from pkgutil import resolve_name

import pytest
from ink_examples import list_points, make_example_sketch

from sketchpgm import Sketch, Stroke, read, write
from sketchpgm.io import register_format, registry

PLUGIN_SOURCE = """
from sketchpgm import Sketch, Stroke

def read_first_point(path, default_id):
    x, y = path.read_text().split()
    yield "", Sketch([Stroke([x], [y])], id=default_id)

def write_first_point(sketches, file):
    stroke = next(sketches).strokes[0]
    file.write(f"{stroke.x[0]} {stroke.y[0]}".encode())

def read_dot(root, default_id):
    yield "", Sketch([Stroke([root.get("x")], [root.get("y")])], id=default_id)
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Provide the module `format_plugin`, and restore the registry after the test."""
    (tmp_path / "format_plugin.py").write_text(PLUGIN_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_FORMATS", list(registry._FORMATS))


def test_every_registered_reference_resolves():
    for file_format in registry._FORMATS:
        references = [name for name in (file_format.reader, file_format.writer) if name]
        assert references
        assert all(callable(resolve_name(name)) for name in references)


def test_one_registration_adds_a_format(tmp_path, plugin):
    register_format(
        [".point"],
        reader="format_plugin:read_first_point",
        writer="format_plugin:write_first_point",
    )
    write(make_example_sketch(), tmp_path / "ink" / "a.POINT")
    assert read(tmp_path / "ink") == [Sketch([Stroke([0.5], [0])], id="a")]


def test_xml_format_is_selected_by_root_element(read_content, plugin):
    register_format([".xml"], xml_root="dot", reader="format_plugin:read_dot")
    assert list_points(read_content("a.xml", '<dot x="1" y="2"/>')[0]) == [[(1, 2)]]
    assert list_points(read_content("b.xml", "<ink><trace>3 4</trace></ink>")[0]) == [[(3, 4)]]


def test_renderers_are_imported_on_first_use():
    script = """
import sys, sketchpgm
assert "numpy" not in sys.modules
sketch = sketchpgm.Sketch([sketchpgm.Stroke([0, 1], [0, 1])])
assert "sketchpgm.viz" not in sys.modules
assert sketch._repr_svg_().startswith("<svg")
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
