"""Tests of the pad's Python side, with a fake browser."""

import base64
import importlib
import json
import random
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from fake_browser import FakeBrowser, get_point_labels, make_line

import sketchpgm
from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke
from sketchpgm.errors import EngineError, InkError, ModelError
from sketchpgm.ink.parts import subtract_parts
from sketchpgm.stream import Stream

pytest.importorskip("anywidget")

from sketchpgm.viz.pad import DrawingPad


@pytest.fixture(scope="module")
def model():
    return Recognizer.bundled()


@pytest.fixture(scope="module")
def circuit():
    return sketchpgm.generate(1, domain="analog", seed=3)[0]


def test_result_matches_stream_while_drawing_and_predict_when_finished(model, circuit):
    pad, stream = DrawingPad(model), Stream(model.model_, model.engine())
    for stroke in circuit.strokes:
        pad.add(stroke)
        assert pad.result.objects == stream.add(stroke).objects
    pad.undo()
    assert pad.result.objects == stream.undo().objects
    pad.finish()
    assert pad.result.objects == model.predict(pad.sketch).objects
    assert pad.sketch.objects == []


def test_label_is_evidence_for_unlabelled_ink(model, circuit):
    pad = DrawingPad(model, Sketch(circuit.strokes))
    original_objects = pad.result.objects
    symbol = next(
        ink_object
        for ink_object in original_objects
        if len(ink_object.parts) > 1 and ink_object.label not in ("wire", "ground")
    )
    correction = InkObject("ground", symbol.parts[:1])
    pad.label("Ground", correction.parts)
    expected = get_point_labels(model.predict(pad.sketch, corrections=[correction]).objects)
    assert get_point_labels(pad.result.objects) == expected != get_point_labels(original_objects)
    predictions = [
        ink_object for ink_object in pad.result.objects if ink_object.confidence is not None
    ]
    assert predictions != subtract_parts(original_objects, correction.parts)
    assert pad.sketch.objects == [correction]
    pad.undo()
    assert pad.result.objects == original_objects


def test_predictions_enter_training_set_only_when_accepted(model, circuit):
    prediction = model.predict(circuit)
    pad = DrawingPad(model, prediction)
    assert pad.sketches[0].objects == []
    pad.accept()
    assert get_point_labels(pad.sketches[0].objects) == get_point_labels(prediction.objects)


def test_model_trained_on_pad_sketches_can_be_assigned(circuit):
    pad = DrawingPad()
    for stroke in circuit.strokes:
        pad.add(stroke)
    for ink_object in circuit.objects:
        pad.label(ink_object.label, ink_object.parts)
    pad.next()
    assert get_point_labels(pad.sketches[0].objects) == get_point_labels(circuit.objects)
    pad.model = Recognizer.from_config("paper-auto").fit(pad.sketches)
    assert set(pad.model.classes_) == {ink_object.label for ink_object in circuit.objects}
    pad.add(circuit.strokes[0])
    assert len(get_point_labels(pad.result.objects)) == len(circuit.strokes[0])
    assert pad.result.objects == pad.model.stream().add(circuit.strokes[0]).objects


@pytest.mark.parametrize("has_model", [False, True])
def test_random_edits_match_per_point_reference(model, has_model):
    rng = random.Random(0)
    pad = DrawingPad(model if has_model else None)
    browser = FakeBrowser(pad)
    history = [(0, {})]
    for step in range(200):
        stroke_count, labels = history[-1]
        action = rng.choices(["add", "label", "undo", "clear", "next"], [5, 6, 4, 1, 1])[0]
        if action == "undo":
            pad.undo()
            history = history[:-1] or history
        elif action == "add" or not stroke_count:
            pad.add(make_line(step))
            history.append((stroke_count + 1, labels))
        elif action == "label":
            name = rng.choice(["wire", "diode", "new class", None])
            part = Part(rng.randrange(stroke_count), *sorted(rng.sample(range(11), 2)))
            previous_sketch = pad.sketch
            pad.label(name, [part])
            labels = labels | get_point_labels([InkObject(name, [part])])
            if pad.sketch != previous_sketch:
                labels = {point: label for point, label in labels.items() if label}
                history.append((stroke_count, labels))
        else:
            getattr(pad, action)()
            history.append((0, {}))
        assert (len(pad.sketch.strokes), get_point_labels(pad.sketch.objects)) == history[-1]
        assert history[-1][1].items() <= get_point_labels(pad.result.objects).items()
        browser.assert_synchronized()


def test_message_size_does_not_grow_with_sketch(model, circuit):
    pad = DrawingPad(model)
    browser = FakeBrowser(pad)
    width = np.ptp(np.concatenate([stroke.x for stroke in circuit.strokes]))
    byte_counts = [0] * 6
    for copy_index in range(len(byte_counts)):
        for stroke in circuit.strokes:
            pad.add(Stroke(stroke.x.round() + round(1.5 * width * copy_index), stroke.y.round()))
            byte_counts[copy_index] += len(json.dumps(browser.last_message))
    assert byte_counts[-1] < 1.3 * byte_counts[1]
    browser.assert_synchronized()


def test_drawn_stroke_continues_sketch_timestamps():
    timed_pad = DrawingPad(sketch=Sketch([Stroke([0, 5], [0, 5], [1000, 1100])]))
    untimed_pad = DrawingPad(sketch=Sketch([make_line()]))
    for pad in (timed_pad, untimed_pad):
        FakeBrowser(pad).send_request("add", x=[0, 1], y=[0, 1], t=[0, 30], pause=200)
    assert timed_pad.sketch.strokes[1].t.tolist() == [1300, 1330]
    assert untimed_pad.sketch.strokes[1].t is None


def test_duplicate_replay_request_is_ignored(circuit):
    browser = FakeBrowser(DrawingPad(sketch=circuit))
    first, second, *_ = browser.strokes
    browser.send_request("replay")
    for _ in range(2):
        assert browser.send_request("advanceReplay", index=0)["replay"] == {"index": 1, **second}
    assert browser.strokes == [first]
    browser.send_request("stopReplay")
    browser.assert_synchronized()


def test_strokes_are_retained_when_recognition_fails(model, monkeypatch):
    def raise_engine_error(*args, **kwargs):
        raise EngineError("too long")

    pad = DrawingPad(model)
    browser = FakeBrowser(pad)
    pad.add(make_line(0))
    with monkeypatch.context() as patch:
        patch.setattr(type(model.model_), "recognize_sketch", raise_engine_error)
        pad.add(make_line(20))
    assert "too long" in browser.last_message["error"]
    assert [stroke["y"][0] for stroke in browser.strokes] == [0, 20]
    pad.add(make_line(40))
    assert len(get_point_labels(pad.result.objects)) == 30
    browser.assert_synchronized()


def test_load_stores_current_sketch_and_reopens_stored_sketch():
    pad = DrawingPad(sketch=Sketch([make_line(0)]))
    pad.load(Sketch([make_line(1)]))
    assert len({sketch.id for sketch in pad.sketches}) == 2
    first = pad.sketches[0]
    pad.load(first)
    pad.add(make_line(2))
    assert [[stroke.y[0] for stroke in sketch.strokes] for sketch in pad.sketches] == [[1], [0, 2]]
    assert pad.sketch.id == first.id and len(first.strokes) == 1


@pytest.mark.parametrize(
    ("name", "parts", "expected"),
    [
        ("diode", [(0, 5, 10), (1, 0, 3)], False),
        ("diode", [(0, 5, 9), (1, 0, 3)], True),
        ("diode", [(0, 0, 10), (2, 0, 10)], True),
        ("diode", [(0, 0, 3), (0, 3, 6)], False),
        ("diode", [(0, 0, 3), (0, 4, 6)], True),
        ("wire", [(0, 0, 10), (2, 0, 10)], False),
    ],
)
def test_interrupted_symbol_label_is_flagged_interspersed(name, parts, expected):
    pad = DrawingPad(sketch=Sketch([make_line()] * 3))
    browser = FakeBrowser(pad)
    pad.label(name, parts)
    assert [label.interspersed for label in pad.result.objects] == [expected]
    assert [label["interspersed"] for label in browser.objects.values()] == [expected]


def test_invalid_input_is_rejected_without_changing_sketch():
    pad = DrawingPad(sketch=Sketch([make_line()]))
    expected = pad.sketch
    with pytest.raises(InkError, match="finite"):
        pad.add(Stroke([0, np.nan], [0, 1]))
    with pytest.raises(InkError, match="out of range"):
        pad.label("wire", [(0, 5, 11)])
    with pytest.raises(ModelError, match=r"Recognizer\.load"):
        pad.model = "my.model"
    with pytest.raises(ModelError, match="not trained"):
        pad.model = Recognizer()
    assert "blank" in FakeBrowser(pad).send_request("label", name=" ", parts=[[0, 0, 5]])["error"]
    assert pad.sketch == expected


def test_mime_bundle_has_svg_of_current_result():
    pad = DrawingPad()
    assert "<img" not in pad._repr_mimebundle_()[0]["text/html"]
    pad.add(make_line(0))
    pad.add(make_line(30))
    pad.label("diode", [(1, 0, 10)])
    fallback = pad._repr_mimebundle_()[0]["text/html"]
    assert "Run this cell" in fallback
    svg = base64.b64decode(fallback.split("base64,")[1].removesuffix('">')).decode()
    expected = Sketch(
        [make_line(0), make_line(30)], [InkObject("diode", (Part(1, 0, 10),))], pad.sketch.id
    )
    assert svg == expected._repr_svg_()
    assert "diode" in "".join(ElementTree.fromstring(svg).itertext())


def test_missing_anywidget_error_gives_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    monkeypatch.delitem(sys.modules, "sketchpgm.viz.pad")
    with pytest.raises(ImportError, match="pip install anywidget"):
        importlib.import_module("sketchpgm.viz.pad")
