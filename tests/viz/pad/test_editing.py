"""Tests of erasing, moving, class editing and diagram corrections."""

import random

import pytest
from fake_browser import FakeBrowser, build_circuit, get_point_labels, make_line

import sketchpgm
from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke
from sketchpgm.errors import InkError, ModelError
from sketchpgm.viz import class_colours

pytest.importorskip("anywidget")

from sketchpgm.viz.pad import DrawingPad


def list_points(sketch):
    labels = get_point_labels(sketch.objects)
    return [
        (stroke.x[i], stroke.y[i], stroke.t[i], stroke.metadata["pressure"][i], labels.get((k, i)))
        for k, stroke in enumerate(sketch.strokes)
        for i in range(len(stroke))
    ]


@pytest.mark.parametrize("seed", range(5))
def test_erase_and_move_match_per_point_reference(seed):
    rng = random.Random(seed)
    times = [list(range(10 * y, 10 * y + 10)) for y in range(8)]
    strokes = [Stroke(range(10), [t[0]] * 10, t, {"pressure": t}) for t in times]
    labels = [InkObject(f"class {y}", (Part(y, 5, 10), Part(y + 1, 0, 4))) for y in range(7)]
    pad = DrawingPad(sketch=Sketch(strokes, labels))
    browser, history = FakeBrowser(pad), [list_points(pad.sketch)]
    for _ in range(10):
        strokes, points = pad.sketch.strokes, history[-1]
        index = rng.randrange(len(strokes))
        part = Part(index, *sorted(rng.sample(range(len(strokes[index]) + 1), 2)))
        start, stop = (sum(map(len, strokes[:index])) + bound for bound in part[1:])
        if rng.random() < 0.5:
            pad.erase([part])
            selected = []
        else:
            pad.move([part], 3, -4)
            selected = [(x + 3, y - 4, *fields) for x, y, *fields in points[start:stop]]
        history.append(points[:start] + selected + points[stop:])
        assert list_points(pad.sketch) == history[-1]
        browser.assert_synchronized()
    for step, expected_states in ((pad.undo, history[-2::-1]), (pad.redo, history[1:])):
        for expected in expected_states:
            step()
            assert list_points(pad.sketch) == expected
            browser.assert_synchronized()


def test_request_with_outdated_indices_erases_intended_stroke():
    browser = FakeBrowser(DrawingPad(sketch=Sketch([make_line(y) for y in range(4)])))
    revision = browser.last_message["revision"]
    for index in (0, 2, 2):
        browser.send_request("erase", parts=[[index, 0, 10]], revision=revision)
    assert [stroke["y"][0] for stroke in browser.strokes] == [1, 3]


def test_classes_are_renamed_and_removed_in_all_sketches():
    pad = DrawingPad()
    for y in range(2):
        pad.next()
        pad.add(make_line(y))
        pad.label("tube", [(0, 0, 5)])
        pad.label("tap", [(0, 5, 10)])
    pad.set_connector("tube")
    pad.rename_class("tube", "pipe")
    pad.remove_class("tap")
    assert pad.classes == pad.connectors == ["pipe"]
    expected_labels = [InkObject("pipe", (Part(0, 0, 5),), metadata={"connector": True})]
    assert [sketch.objects for sketch in pad.sketches] == [expected_labels] * 2
    pad.undo()
    assert pad.classes == ["pipe", "tap"]
    with pytest.raises(InkError, match="unknown class 'tube'"):
        pad.remove_class("tube")


def test_displayed_classes_have_colours_of_plot():
    names = [f"class {index}" for index in range(12)]
    pad = DrawingPad(sketch=Sketch([make_line()]), classes=names)
    browser = FakeBrowser(pad)
    for index, name in enumerate(names[:-5:-1]):
        pad.label(name, [(0, index, index + 1)])
    colours = {style["name"]: style["colour"] for style in browser.last_message["classes"]}
    assert class_colours(names[-4:]).items() <= colours.items()


def test_retyped_text_and_flipped_polarity_survive_saving(tmp_path):
    model = Recognizer.bundled()
    pad = DrawingPad(model, build_circuit(), path=tmp_path / "circuit.jsonl")
    battery, _, _, _, text, _ = pad.sketch.objects
    terminals = pad.diagram.objects[0].terminals
    pad.flip(battery.parts)
    pad.retype("4k7", text.parts)
    pad = DrawingPad(model, pad.save())
    objects = {ink_object.label: ink_object for ink_object in pad.diagram.objects}
    assert objects["battery"].terminals == {"plus": terminals["minus"], "minus": terminals["plus"]}
    assert objects["text"].text == "4k7"
    pad.flip(battery.parts)
    assert terminals in [ink_object.terminals for ink_object in pad.diagram.objects]
    with pytest.raises(InkError, match="no object with a polarity"):
        pad.flip(text.parts)
    with pytest.raises(InkError, match="belongs to the model"):
        pad.rename_class("resistor", "zigzag")
    with pytest.raises(ModelError, match="no diagram structure"):
        DrawingPad().export(tmp_path / "empty.cir")


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".inkml"])
def test_marks_survive_saving_reopening_and_further_strokes(tmp_path, suffix):
    model, circuit = Recognizer.bundled(), build_circuit()
    battery, wire, _, other_wire, *_ = circuit.objects
    pad = DrawingPad(model, circuit, path=tmp_path / f"circuit{suffix}")
    positions = pad.diagram.objects[0].terminal_positions
    expected = {"plus": positions["minus"], "minus": positions["plus"]}
    pad.flip(battery.parts)
    pad.label("lead", wire.parts)
    pad.set_connector("lead")
    pad.label("lead", other_wire.parts)
    (saved,) = sketchpgm.read(pad.save())
    pad = DrawingPad(model, pad.save())
    pad.add(make_line(500))
    assert pad.connectors == ["wire", "lead"]
    for diagram in (pad.diagram, sketchpgm.infer_structure(saved)):
        objects = {ink_object.label: ink_object for ink_object in diagram.objects}
        assert objects["battery"].terminal_positions == expected
        assert objects["lead"].net in objects["battery"].terminals.values()
    corrections = [label for label in saved.objects if label.label == "battery"]
    result = model.predict(saved, corrections=corrections)
    (predicted,) = (item for item in result.objects if item.parts == battery.parts)
    assert predicted.terminal_positions == expected


def test_cleared_connector_mark_survives_saving(tmp_path):
    pad = DrawingPad(sketch=Sketch([make_line()]), path=tmp_path / "set.jsonl")
    pad.label("wire", [(0, 0, 10)])
    assert pad.connectors == ["wire"] and pad.sketch.objects[0].metadata == {}
    pad.set_connector("wire", False)
    assert DrawingPad(sketch=pad.save()).connectors == []


def test_fine_tuning_on_saved_file_adds_marked_connector_class(tmp_path):
    model = Recognizer.bundled()
    pad = DrawingPad(model, build_circuit(), path=tmp_path / "set.jsonl")
    pad.label("pipe", pad.sketch.objects[1].parts)
    pad.set_connector("pipe")
    tuned_model = model.fine_tune(sketchpgm.read(pad.save()), effort=0.01)
    assert list(tuned_model.classes_) == [*model.classes_, "pipe"]
    assert "pipe" in tuned_model.config_.connectors


@pytest.mark.parametrize(
    ("domain", "title", "suffix"),
    [("logic", "Truth table", ".csv"), ("flowcharts", "Chart", ".mmd")],
)
@pytest.mark.filterwarnings("ignore::sketchpgm.errors.DiagramWarning")
def test_panel_has_text_of_domain_export(tmp_path, domain, title, suffix):
    (sketch,) = sketchpgm.generate(1, domain=domain, seed=3)
    pad = DrawingPad(Recognizer.bundled(domain), sketch)
    panel = FakeBrowser(pad).send_request("diagram", hasSchematic=False)["diagram"]["panel"]
    pad.export(path := tmp_path / f"diagram{suffix}")
    assert (panel["title"], panel["text"].splitlines()) == (title, path.read_text().splitlines())
