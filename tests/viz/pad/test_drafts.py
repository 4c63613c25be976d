"""Tests that the next pad of a notebook cell resumes the drawing of the previous one."""

import secrets
import sys
from functools import partial
from types import SimpleNamespace

import pytest
from fake_browser import FakeBrowser, make_line

import sketchpgm
from sketchpgm import Sketch

pytest.importorskip("anywidget")

import IPython

from sketchpgm.viz.pad import DrawingPad


@pytest.fixture(autouse=True)
def use_temporary_directories(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))


def run_cell(build_pad=DrawingPad, cell_id="cell"):
    """Create and display a pad as a kernel does, and return its browser."""
    request = {"header": {"msg_id": secrets.token_hex()}, "metadata": {"cellId": cell_id}}
    shell = SimpleNamespace(parent_header=request)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, IPython.__name__, SimpleNamespace(get_ipython=lambda: shell))
        pad = build_pad()
    pad._repr_mimebundle_()
    return FakeBrowser(pad)


def draw_line(browser, y):
    return browser.send_request("add", x=[0, 9], y=[y, y], t=[0, 10], requestId=f"line {y}")


def get_y_coordinates(sketches):
    return [[stroke.y[0] for stroke in sketch.strokes] for sketch in sketches]


def test_rerun_restores_sketches_labels_and_classes(tmp_path):
    first = run_cell()
    draw_line(first, 1)
    first.send_request("label", name="pipe", parts=[[0, 0, 2]])
    first.send_request("setConnector", name="pipe", isConnector=True)
    first.send_request("next")
    draw_line(first, 2)
    first.pad.add(make_line(3))
    second = run_cell()
    assert "Restored" in second.last_message["notice"]
    assert second.pad.sketches == first.pad.sketches and second.pad.sketch == first.pad.sketch
    assert second.pad.connectors == ["pipe"]
    draw_line(second, 4)
    (draft_path,) = tmp_path.glob("data/sketchpgm/drafts/*")
    assert get_y_coordinates(sketchpgm.read(draft_path)) == [[1], [2, 3, 4]]
    assert run_cell(cell_id="another cell").pad.sketches == []
    assert list((tmp_path / "work").iterdir()) == []


def test_edits_by_cell_code_are_not_repeated_and_undo_returns_to_them():
    def build_pad():
        pad = DrawingPad()
        pad.add(make_line(0))
        pad.add(make_line(1))
        pad.label("wire", [(1, 0, 10)])
        return pad

    run_cell(build_pad).send_request("erase", parts=[[1, 0, 10]])
    pad = run_cell(build_pad).pad
    assert get_y_coordinates(pad.sketches) == [[0]]
    pad.undo()
    assert get_y_coordinates(pad.sketches) == [[0, 1]]


def test_view_of_replaced_pad_displays_and_edits_current_drawing():
    old = run_cell()
    draw_line(old, 1)
    new = run_cell()
    draw_line(new, 2)
    old.send_request("sync")
    draw_line(old, 3)
    assert [stroke["y"][0] for stroke in old.strokes] == [1, 2, 3]
    new.assert_synchronized()


def test_stored_output_has_no_image_of_a_draft():
    draw_line(run_cell(), 1)
    assert "<img" not in run_cell().pad._repr_mimebundle_()[0]["text/html"]


def test_resent_stroke_is_added_once():
    draw_line(run_cell(), 1)
    browser = run_cell()
    draw_line(browser, 1)
    assert get_y_coordinates(browser.pad.sketches) == [[1]]


def test_restored_pad_saves_to_same_file():
    for y in (1, 2, 3):
        browser = run_cell()
        draw_line(browser, y)
        assert browser.send_request("save")["notice"] == "Saved to sketches.jsonl."
    assert get_y_coordinates(sketchpgm.read(".")) == [[1, 2, 3]]


@pytest.mark.parametrize("argument", ["sketch", "sketches"])
@pytest.mark.parametrize(("is_saved", "expected"), [(True, [[7]]), (False, [[7], [0, 1]])])
def test_draft_does_not_hide_newer_file(argument, is_saved, expected):
    build_pad = partial(DrawingPad, path="set.jsonl", **{argument: "set.jsonl"})
    sketchpgm.write(Sketch([make_line(0)], id="a"), "set.jsonl")
    browser = run_cell(build_pad)
    browser.send_request("selectSketch", index=0)
    draw_line(browser, 1)
    if is_saved:
        browser.send_request("save")
    sketchpgm.write(Sketch([make_line(7)], id="a"), "set.jsonl")
    assert get_y_coordinates(sketchpgm.read(run_cell(build_pad).pad.save())) == expected


def test_unreadable_draft_is_reported_and_kept(tmp_path):
    draw_line(run_cell(), 1)
    (draft_path,) = tmp_path.glob("data/sketchpgm/drafts/*")
    draft_path.write_text("{")
    browser = run_cell()
    assert "cannot restore the draft" in browser.last_message["error"]
    draw_line(browser, 2)
    assert draft_path.read_text() == "{"


def test_failed_draft_write_is_reported(tmp_path):
    (tmp_path / "data").write_text("not a directory")
    browser = run_cell()
    assert "press Save" in draw_line(browser, 1)["error"]
    browser.assert_synchronized()


def test_cell_that_labels_and_saves_reuses_its_file():
    def build_pad():
        pad = DrawingPad(sketch=Sketch([make_line(0)], id="first"))
        pad.label("pipe", [(0, 0, 10)])
        return pad

    assert run_cell(build_pad).pad.save() == build_pad().save()
    browser = run_cell(build_pad)
    draw_line(browser, 1)
    browser.pad.save()
    assert get_y_coordinates(sketchpgm.read(".")) == [[0, 1]]
