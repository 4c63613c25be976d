"""End-to-end tests of the pad in JupyterLab, with pen, touch and mouse input."""

import re

import numpy as np
import pytest
from fake_browser import build_circuit

import sketchpgm

pytest.importorskip("jupyterlab")
pytest.importorskip("anywidget")
expect = pytest.importorskip("playwright.sync_api").expect

from jupyter_lab import (  # noqa: E402
    CHROMIUM_PATH,
    assert_paths_match,
    get_path_points,
    locate_captions,
    open_notebook,
)

pytestmark = pytest.mark.skipif(CHROMIUM_PATH is None, reason="requires chromium on PATH")

LINE_POINTS = [(x, 100) for x in range(100, 301, 25)]
CORNER_POINTS = [(400, 60), (400, 160), (500, 160)]
LABELS_EXPRESSION = "[[label.label, label.parts] for label in pad.sketch.objects]"
CIRCUIT_TEMPLATE = "Sketch(generate(1, domain='analog', seed=3)[0].strokes[:{}])"


@pytest.fixture(scope="module")
def shared_driver(tmp_path_factory):
    with open_notebook(tmp_path_factory.mktemp("lab")) as driver:
        driver.execute_code(
            "from sketchpgm import *\n"
            "from sketchpgm.viz import DrawingPad\n"
            "model = Recognizer.bundled()"
        )
        yield driver


@pytest.fixture
def lab(shared_driver):
    """Yield the driver, then check for widget errors and for requests to other hosts."""
    yield shared_driver
    assert [error for error in shared_driver.page_errors if "blob:" in error] == []
    assert shared_driver.requested_hosts <= {"127.0.0.1", None}


def test_pen_touch_and_mouse_draw_and_palm_is_rejected(lab):
    lab.run_cell("pad = DrawingPad(); pad")
    for device in ("touch", "mouse", "pen"):
        lab.draw_stroke(CORNER_POINTS, device)
    coordinates = lab.evaluate_expression(
        "[[stroke.x.tolist(), stroke.y.tolist()] for stroke in pad.sketch.strokes]"
    )
    np.testing.assert_allclose(coordinates, [np.transpose(CORNER_POINTS)] * 3, atol=0.6)
    times = lab.evaluate_expression("[t for stroke in pad.sketch.strokes for t in stroke.t]")
    assert times[0] == 0 and times == sorted(times) and times[-1] > 0

    palm, start, end = lab.convert_to_viewport([(600, 300), (50, 50), (90, 50)])
    lab.dispatch_input("touch", "down", palm)
    lab.dispatch_input("pen", "down", start)
    lab.dispatch_input("touch", "up", palm)
    lab.dispatch_input("pen", "up", end)
    lab.wait_for_status("4 strokes")
    assert lab.evaluate_expression("pad.sketch.strokes[3].x.round().tolist()") == [50, 90]

    stroke_paths = lab.pad.locator(".sp-strokes path")
    lab.page.keyboard.press("Control+z")
    lab.wait_for_status("3 strokes")
    lab.click_button("Clear")
    expect(stroke_paths).to_have_count(0)
    lab.click_button("Undo")
    assert_paths_match(stroke_paths, [CORNER_POINTS] * 3)


def test_training_set_is_labelled_and_saved_without_model(lab):
    class_name = "<b>R&D</b>"
    existing_path = lab.root_directory / "sketches.jsonl"
    existing_path.write_text("existing content")
    lab.run_cell("pad = DrawingPad(classes=['wire']); pad")
    lab.draw_stroke(LINE_POINTS)
    lab.draw_stroke(CORNER_POINTS)
    lab.click_button("Label")
    lab.select_rectangle(140, 80, 210, 120)
    # A part is drawn up to and including the point at its `stop` index.
    assert_paths_match(lab.pad.locator(".sp-selection path"), [LINE_POINTS[2:6]])
    lab.pad.get_by_label("New class").press_sequentially(class_name + "\n")
    expect(locate_captions(lab)).to_have_text([f"{class_name} ✓"])
    assert_paths_match(lab.pad.locator(".sp-labelled .sp-halo"), [LINE_POINTS[2:6]])
    assert lab.pad.locator("b").count() == 0

    lab.draw_stroke([(402, 110)], "touch")
    lab.click_button(class_name)
    lab.wait_for_status("2 labels")
    lab.click_button("Select the rest")
    lab.click_button("wire")
    lab.wait_for_status("3 labels · not saved")
    expected_labels = [
        [class_name, [[0, 2, 5]]],
        [class_name, [[1, 0, 3]]],
        ["wire", [[0, 0, 2], [0, 5, 9]]],
    ]
    assert lab.evaluate_expression(LABELS_EXPRESSION) == expected_labels

    lab.click_button("Next sketch")
    lab.wait_for_status("1 sketch kept")
    lab.draw_stroke(CORNER_POINTS)
    lab.click_button("Save")
    lab.wait_for_status("Saved to sketches-2.jsonl")
    first, second = sketchpgm.read(lab.root_directory / "sketches-2.jsonl")
    saved_labels = [[label.label, list(map(list, label.parts))] for label in first.objects]
    assert saved_labels == expected_labels
    (stroke,) = second.strokes
    np.testing.assert_allclose([stroke.x, stroke.y], np.transpose(CORNER_POINTS), atol=0.6)
    assert existing_path.read_text() == "existing content"


def test_predictions_are_displayed_and_can_be_corrected(lab):
    lab.run_cell("pad = DrawingPad(model); pad")
    zigzag = [(168 + 14 * i, 200 - 16 * (-1) ** i) for i in range(6)]
    lab.draw_stroke([(100, 200), (160, 200), *zigzag, (246, 200), (320, 200)], "pen")
    lab.draw_stroke(CORNER_POINTS, "pen")
    predictions = lab.evaluate_expression(
        "[[ink_object.label, ink_object.confidence] for ink_object in pad.result.objects]"
    )
    assert lab.pad.locator(".sp-objects g").count() == len(predictions)
    captions = [text.split(" ·")[0] for text in locate_captions(lab).all_text_contents()]
    expected = [
        f"{name} {confidence:.0%}"
        for name, confidence in predictions
        if name not in ("wire", "text")
    ]
    # The caption of a text is its reading.
    captions = [text for text in captions if not text.startswith(("text", "“"))]
    assert expected and sorted(captions) == sorted(expected)

    lab.click_button("Label")
    lab.select_rectangle(380, 40, 520, 180)
    lab.click_button("diode")
    expect(locate_captions(lab).filter(has_text="diode ✓")).to_have_count(1)
    assert lab.evaluate_expression(LABELS_EXPRESSION) == [["diode", [[1, 0, 3]]]]
    object_count = lab.evaluate_expression("len(pad.result.objects)")
    lab.click_button("Accept guesses")
    expect(lab.pad.locator(".sp-objects g:not(.sp-labelled)")).to_have_count(0)
    expect(lab.pad.locator(".sp-labelled")).to_have_count(object_count)


def test_open_and_suspended_objects_have_captions_and_boxes(lab):
    lab.run_cell(
        "strokes = [Stroke([100, 150], [100, 140]), Stroke([300, 360], [200, 120])]\n"
        "pad = DrawingPad(model, Sketch(strokes))\n"
        "pad._recognizer._predict_objects = lambda sketch, is_finished: [\n"
        "    InkObject('diode', (Part(0, 0, 2),), 0.8, open=True),\n"
        "    InkObject('resistor', (Part(1, 0, 2),), 0.5, open=True)]\n"
        "pad"
    )
    expect(locate_captions(lab)).to_have_text(["diode 80% · suspended", "resistor 50% · open"])
    # Each box is the stroke's bounding box with a margin of 6 pixels.
    for state, expected_box in {"suspended": (94, 94, 62, 52), "open": (294, 114, 72, 92)}.items():
        rectangle = lab.pad.locator(f".sp-{state} rect")
        expect(rectangle).to_be_visible()
        for attribute, value in zip(("x", "y", "width", "height"), expected_box, strict=True):
            expect(rectangle).to_have_attribute(attribute, str(value))


def test_replay_shows_every_stroke_and_restores_result(lab):
    lab.run_cell(f"pad = DrawingPad(model, {CIRCUIT_TEMPLATE.format(4)}); pad")
    lab.wait_for_status("4 strokes")
    expect(lab.pad.locator("option").first).to_be_attached()
    stroke_paths = lab.pad.locator(".sp-strokes path")
    expected_captions = sorted(locate_captions(lab).all_text_contents())
    lab.pad.locator(".sp-counts").evaluate(
        """(element) => {
            window.strokeCounts = [];
            new MutationObserver(() => strokeCounts.push(parseInt(element.textContent)))
                .observe(element, {childList: true});
        }"""
    )
    expected_polylines = get_path_points(stroke_paths)
    lab.click_button("Replay")
    lab.page.wait_for_function("strokeCounts.length >= 5")
    assert lab.page.evaluate("strokeCounts") == [0, 1, 2, 3, 4]
    assert sorted(locate_captions(lab).all_text_contents()) == expected_captions
    assert_paths_match(stroke_paths, expected_polylines)


def test_second_view_is_synchronized_and_existing_strokes_are_not_redrawn(lab):
    sketch_code = CIRCUIT_TEMPLATE.format(10)
    lab.run_cell(f"pad = DrawingPad(model, {sketch_code}, height=200); display(pad, pad)")
    expect(lab.page.locator(".sp-counts")).to_have_text(["10 strokes"] * 2)
    lab.draw_stroke(CORNER_POINTS)
    first_path = lab.pad.locator(".sp-strokes path").first.element_handle()
    lab.draw_stroke(LINE_POINTS)
    expect(lab.page.locator(".sp-strokes path")).to_have_count(24)
    assert first_path.evaluate("path => path.isConnected")
    # The views zoom independently, so compare their points up to a scale and a translation.
    first_view, second_view = (
        np.concatenate(get_path_points(layer.locator("path")))
        for layer in lab.page.locator(".sp-strokes").all()
    )
    np.testing.assert_allclose(
        (first_view - first_view.mean(axis=0)) / np.ptp(first_view, axis=0).max(),
        (second_view - second_view.mean(axis=0)) / np.ptp(second_view, axis=0).max(),
        atol=0.005,
    )


def test_erase_move_delete_and_redo(lab):
    lab.run_cell("pad = DrawingPad(); pad")
    stroke_paths = lab.pad.locator(".sp-strokes path")
    fast_line = [(100, 300), (500, 300)]
    for points in (LINE_POINTS, CORNER_POINTS, fast_line):
        lab.draw_stroke(points)
    lab.page.keyboard.press("e")
    lab.draw_stroke([(380, 100), (420, 100)])
    assert_paths_match(stroke_paths, [LINE_POINTS, fast_line])
    lab.page.keyboard.press("Control+z")
    lab.wait_for_status("3 strokes")
    lab.page.keyboard.press("Control+Shift+z")
    lab.wait_for_status("2 strokes")

    lab.click_button("Label")
    lab.select_rectangle(280, 280, 320, 320)
    assert_paths_match(lab.pad.locator(".sp-selection path"), [fast_line])
    lab.draw_stroke([(300, 300), (320, 250)], "touch")
    assert_paths_match(stroke_paths, [LINE_POINTS, [(120, 250), (520, 250)]])
    lab.page.keyboard.press("ArrowDown")
    expect(stroke_paths.last).to_have_attribute("d", re.compile("255"))
    lab.page.keyboard.press("Delete")
    assert_paths_match(stroke_paths, [LINE_POINTS])


def test_eraser_end_barrel_button_and_palm(lab):
    def make_pen_event(event_type, x, y, buttons, button=-1):
        return event_type, x, y, {"pointerType": "pen", "buttons": buttons, "button": button}

    def make_touch_event(event_type, x, size):
        options = {"pointerType": "touch", "pointerId": 7, "buttons": 1, "width": size}
        return event_type, x, 200, options

    lab.run_cell("pad = DrawingPad(); pad")
    lab.wait_for_status("0 strokes")
    lab.dispatch_pointer_events(
        # A contact that is large at once, one that grows, and one under a hovering pen.
        *(make_touch_event(event_type, 10, 90) for event_type in ("down", "up")),
        *(make_touch_event("down", 10, 20), make_touch_event("move", 20, 90)),
        *(make_touch_event("up", 20, 1), make_touch_event("down", 10, 20)),
        *(make_pen_event("move", 5, 5, 0), make_touch_event("up", 20, 1)),
        # The tip lifts and lands again while the barrel button is held.
        *(make_pen_event("down", 50, 50, 1, 0), make_pen_event("move", 90, 50, 3, 2)),
        *(make_pen_event("move", 95, 55, 2, 0), make_pen_event("move", 200, 90, 2)),
        *(make_pen_event("move", 300, 50, 3, 0), make_pen_event("up", 340, 50, 0, 0)),
    )
    stroke_paths = lab.pad.locator(".sp-strokes path")
    assert_paths_match(stroke_paths, [[(50, 50), (90, 50)], [(300, 50), (340, 50)]])
    lab.dispatch_pointer_events(
        make_pen_event("down", 70, 30, 32, 5), make_pen_event("up", 70, 70, 0, 5)
    )
    assert_paths_match(stroke_paths, [[(300, 50), (340, 50)]])


def test_pan_zoom_fit_and_resize(lab):
    lab.run_cell("pad = DrawingPad(); pad")
    stroke_paths = lab.pad.locator(".sp-strokes path")
    lab.draw_stroke(CORNER_POINTS)
    original_path = stroke_paths.get_attribute("d")
    lab.page.set_viewport_size({"width": 420, "height": 1000})
    expect(stroke_paths).not_to_have_attribute("d", original_path)
    assert lab.pad.evaluate("pad => pad.scrollWidth <= pad.clientWidth")
    lab.page.set_viewport_size({"width": 1300, "height": 1000})
    expect(stroke_paths).to_have_attribute("d", original_path)

    lab.click_button("Pan")
    lab.draw_stroke([(300, 300), (100, 250)])
    assert_paths_match(stroke_paths, [np.subtract(CORNER_POINTS, (200, 50))])
    lab.click_button("Draw")
    first, second = ({"pointerType": "touch", "pointerId": i, "buttons": 1} for i in (7, 8))
    lab.dispatch_pointer_events(
        *(("down", 0, 0, first), ("down", 200, 0, second), ("move", 100, 0, second)),
        *(("up", 0, 0, first), ("up", 100, 0, second)),
    )
    lab.draw_stroke([(500, 300), (600, 400)])
    (x, y) = lab.evaluate_expression("[list((s := pad.sketch.strokes[1]).x), list(s.y)]")
    np.testing.assert_allclose([x, y], [[1200, 1400], [650, 850]], atol=1.5)
    lab.page.keyboard.press("0")
    points = np.concatenate(get_path_points(stroke_paths))
    np.testing.assert_allclose([points[:, 1].min(), points[:, 1].max()], [36, 420 - 36], atol=0.6)


def test_file_is_stepped_through_and_its_classes_are_edited(lab):
    path = lab.root_directory / "plumbing.jsonl"
    label = sketchpgm.InkObject("tube", (sketchpgm.Part(0, 0, 2),))
    strokes = [sketchpgm.Stroke([100, 200], [y, y]) for y in (100, 200)]
    sketchpgm.write([sketchpgm.Sketch([stroke], [label]) for stroke in strokes], path)
    lab.run_cell("pad = DrawingPad(None, 'plumbing.jsonl', classes=['tap'], mode='label'); pad")
    lab.click_button("Step forward")
    expect(lab.pad.locator(".sp-position")).to_have_text("2 / 2")
    assert_paths_match(lab.pad.locator(".sp-strokes path"), [[(100, 200), (200, 200)]])
    lab.pad.get_by_text("Edit classes").click()
    lab.click_button("Remove")
    expect(lab.pad.locator(".sp-classes button")).to_have_text(["tube"])
    lab.pad.get_by_label("Name of tube").fill("pipe")
    lab.page.keyboard.press("Enter")
    expect(locate_captions(lab)).to_have_text(["pipe ✓"])
    lab.pad.get_by_label("Connector").check()
    expect(locate_captions(lab)).to_have_count(0)
    lab.click_button("Save")
    lab.wait_for_status("Saved to plumbing.jsonl.")
    assert [sketch.objects[0].label for sketch in sketchpgm.read(path)] == ["pipe", "pipe"]


def test_diagram_is_displayed_corrected_and_exported(lab):
    sketchpgm.write(build_circuit(), lab.root_directory / "circuit.jsonl")
    lab.run_cell("pad = DrawingPad(model, 'circuit.jsonl'); pad")
    lab.click_button("Netlist")
    netlist = lab.pad.locator(".sp-document")
    expect(netlist).to_contain_text(re.compile(r"R1 \d \d 220"))
    expect(locate_captions(lab).filter(has_text="“220”")).to_have_count(1)
    problem_count = lab.evaluate_expression("len(pad.diagram.problems)")
    assert problem_count
    expect(lab.pad.locator(".sp-problems circle")).to_have_count(problem_count)
    lab.page.mouse.move(**lab.convert_to_viewport([(150, 100)])[0])
    lab.wait_for_status("Net ")
    expect(lab.pad.locator(".sp-net circle")).to_have_count(2)

    lab.click_button("Label")
    lab.draw_stroke([(250, 60)])
    expect(lab.pad.get_by_label("Retype the text")).to_have_value("220")
    lab.pad.get_by_label("Retype the text").fill("470")
    lab.page.keyboard.press("Enter")
    expect(netlist).to_contain_text(re.compile(r"R1 \d \d 470"))
    # With no ground, the negative terminal is node 0. The first wire is net 1, at the long plate.
    expect(netlist).to_contain_text("net 2 is node 0")
    lab.draw_stroke([(80, 190)])
    lab.click_button("Flip")
    expect(netlist).to_contain_text("net 1 is node 0")

    with lab.page.expect_download() as download:
        lab.click_button("Export")
    assert download.value.path().read_text().strip() == netlist.text_content().strip()
    lab.click_button("Clean drawing")
    expect(lab.pad.get_by_alt_text("The clean drawing")).to_be_visible()
    assert lab.pad.get_by_alt_text("The clean drawing").evaluate(
        "image => image.decode().then(() => image.naturalWidth > 0)"
    )


def test_fine_tune_button_trains_model_with_new_class(lab):
    sketchpgm.write(build_circuit(), lab.root_directory / "training.jsonl")
    lab.run_cell("pad = DrawingPad(model, 'training.jsonl', mode='label'); pad")
    lab.execute_code("import functools; pad.fine_tune = functools.partial(pad.fine_tune, 0.01)")
    lab.wait_for_status("6 labels")
    lab.draw_stroke([(400, 200)])
    lab.pad.get_by_label("New class").press_sequentially("pipe\n")
    lab.pad.get_by_text("Edit classes").click()
    lab.pad.get_by_label("Connector").check()
    lab.click_button("Fine-tune")
    lab.wait_for_status("Fine-tuned.")
    expect(lab.pad.get_by_text("Edit classes")).to_be_hidden()
    assert lab.evaluate_expression("pad.model.config_.connectors") == ["wire", "pipe"]
    assert lab.evaluate_expression("pad.model.classes_[len(model.classes_):]") == ["pipe"]
