"""Tests that no sequence of edits and saves loses a saved sketch or overwrites another file."""

import errno

import pytest

import sketchpgm
from sketchpgm import InkObject, Part, Sketch, Stroke
from sketchpgm.errors import InkError

pytest.importorskip("anywidget")

from sketchpgm.viz.pad import DrawingPad


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw_line(pad, y):
    pad.add(Stroke([0, 1], [y, y]))
    return pad


def read_y_coordinates(path):
    """Return the y coordinate of each stroke of each sketch in `path`."""
    return [[stroke.y[0] for stroke in sketch.strokes] for sketch in sketchpgm.read(path)]


def test_repeated_save_updates_same_file():
    pad = DrawingPad()
    path = draw_line(pad, 1).save()
    assert draw_line(pad, 2).save() == path
    pad.next()
    assert draw_line(pad, 3).save(path) == path
    assert read_y_coordinates(path) == [[1, 2], [3]]


def test_saved_file_has_strokes_timestamps_and_labels():
    pad = DrawingPad()
    pad.add(Stroke([0, 1.5, 3], [4, 5, 6.25], [0, 10, 25]))
    pad.label("diode", [(0, 1, 3)])
    (sketch,) = sketchpgm.read(pad.save())
    (stroke,) = sketch.strokes
    assert (stroke.x.tolist(), stroke.y.tolist()) == ([0, 1.5, 3], [4, 5, 6.25])
    assert stroke.t.tolist() == [0, 10, 25]
    assert [(label.label, label.parts) for label in sketch.objects] == [("diode", ((0, 1, 3),))]


@pytest.mark.parametrize("method_name", ["clear", "undo"])
def test_saved_sketch_stays_in_file_after_removal_from_pad(method_name):
    pad = DrawingPad()
    draw_line(pad, 1).save()
    getattr(pad, method_name)()
    assert read_y_coordinates(draw_line(pad, 2).save()) == [[1], [2]]


def test_each_pad_writes_separate_file(tmp_path):
    paths = [draw_line(DrawingPad(path="ink/set.jsonl.gz"), y).save() for y in (1, 2, 3)]
    assert {path.name: read_y_coordinates(path) for path in paths} == {
        "set.jsonl.gz": [[1]],
        "set-2.jsonl.gz": [[2]],
        "set-3.jsonl.gz": [[3]],
    }
    assert sorted(read_y_coordinates(tmp_path / "ink")) == [[1], [2], [3]]


def test_externally_modified_file_is_not_overwritten():
    pad = DrawingPad()
    path = draw_line(pad, 1).save()
    path.write_text("edited")
    assert read_y_coordinates(draw_line(pad, 2).save()) == [[1, 2]]
    assert path.read_text() == "edited"


def test_failed_save_leaves_directory_unchanged(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    pad = DrawingPad()
    path = draw_line(pad, 1).save()
    expected_bytes = path.read_bytes()
    monkeypatch.setattr("os.fsync", raise_disk_full)
    for output_path in (None, "other.jsonl"):
        with pytest.raises(InkError, match="No space left"):
            draw_line(pad, 2).save(output_path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == expected_bytes


def test_empty_pad_and_unknown_format_are_rejected(tmp_path):
    with pytest.raises(InkError, match="nothing to save"):
        DrawingPad().save()
    with pytest.raises(InkError, match=r"notes\.docx: unsupported output format"):
        draw_line(DrawingPad(), 1).save("notes.docx")
    assert list(tmp_path.iterdir()) == []


def write_lines(path, *y_values):
    sketches = [Sketch([Stroke([0, 1], [y, y])], id=f"line {y}") for y in y_values]
    sketchpgm.write(sketches, path)


@pytest.mark.parametrize("name", ["set.jsonl", "set.json.gz", "set.inkml", "set.csv"])
def test_opened_file_is_updated_in_order(tmp_path, name):
    write_lines(name, 1, 2, 3)
    pad = DrawingPad(sketch=name)
    assert pad.sketch.id == "line 1"
    pad.select_sketch(1)
    assert draw_line(pad, 4).save() == tmp_path / name
    assert read_y_coordinates(tmp_path) == [[1], [2, 4], [3]]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_pad_that_extends_saved_sketches_writes_no_duplicate(tmp_path):
    first_pad = draw_line(DrawingPad(), 1)
    path = first_pad.save()
    assert draw_line(DrawingPad(sketches=sketchpgm.read(path)), 2).save() == path
    assert draw_line(first_pad, 3).save() == path
    assert read_y_coordinates(tmp_path) == [[1, 3], [2]]


def test_two_pads_merge_edits_unless_they_edit_same_sketch():
    write_lines("set.jsonl", 1, 2)
    first, second, third = (DrawingPad(sketch="set.jsonl") for _ in range(3))
    draw_line(first, 3).save()
    second.select_sketch(1)
    assert read_y_coordinates(draw_line(second, 4).save()) == [[1, 3], [2, 4]]
    assert read_y_coordinates(draw_line(second, 5).save()) == [[1, 3], [2, 4, 5]]
    assert read_y_coordinates(draw_line(third, 6).save()) == [[1, 6], [2]]
    assert read_y_coordinates("set.jsonl") == [[1, 3], [2, 4, 5]]


def test_saving_keeps_metadata_and_predictions_of_unedited_sketches():
    stroke = Stroke([0, 1], [0, 1], metadata={"pressure": [0.5, 0.75]})
    parts = (Part(0, 0, 2),)
    labelled = Sketch([stroke], [InkObject("text", parts, text="R1")], "a", metadata={"task": 7})
    predicted = Sketch([stroke], [InkObject("diode", parts, 0.5)], "b")
    sketchpgm.write([labelled, predicted], "set.jsonl")
    pad = draw_line(DrawingPad(sketch="set.jsonl"), 5)
    labelled.strokes.append(pad.sketch.strokes[1])
    assert sketchpgm.read(pad.save()) == [labelled, predicted]


def test_file_of_another_program_is_backed_up_or_left_unchanged(tmp_path):
    json_text = '{"strokes": [{"x": [0, 1], "y": [1, 1]}]}'
    (tmp_path / "typed.json").write_text(json_text)
    assert read_y_coordinates(draw_line(DrawingPad(sketch="typed.json"), 2).save()) == [[1, 2]]
    assert (tmp_path / "typed.json.bak").read_text() == json_text
    svg_text = '<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 1L9 5" stroke="red"/></svg>'
    (tmp_path / "page.svg").write_text(svg_text)
    assert draw_line(DrawingPad(sketch="page.svg"), 2).save().name == "page.jsonl"
    assert (tmp_path / "page.svg").read_text() == svg_text
