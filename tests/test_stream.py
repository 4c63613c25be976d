from dataclasses import replace
from unittest.mock import Mock

import pytest

from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke, evaluate, generate
from sketchpgm.errors import InkError
from sketchpgm.ink import validate


@pytest.fixture(scope="module")
def bundled_recognizer():
    return Recognizer.bundled()


@pytest.fixture(scope="module", params=["full", "paper"])
def recognizer(request, bundled_recognizer):
    if request.param == "full":
        return bundled_recognizer
    return Recognizer.from_config("paper-auto", training__iterations=3).fit(generate(8))


@pytest.fixture(scope="module")
def page():
    """Four circuits, which is much larger than the recognition window."""
    page = Sketch([])
    for k, circuit in enumerate(generate(4, seed=9, writers=1, interspersing=1.0)):
        stroke_offset = len(page.strokes)
        page.strokes += [Stroke(stroke.x + 3000 * k, stroke.y) for stroke in circuit.strokes]
        for obj in circuit.objects:
            parts = tuple(part._replace(stroke=stroke_offset + part.stroke) for part in obj.parts)
            page.objects.append(InkObject(obj.label, parts))
    return page


def stream_strokes(recognizer, strokes):
    stream = recognizer.stream()
    return stream, [stream.add(stroke) for stroke in strokes]


def test_each_result_partitions_the_points_and_finish_equals_predict(recognizer, page):
    stream, results = stream_strokes(recognizer, page.strokes)
    for result in map(validate, results):
        assert (
            sum(part.stop - part.start for obj in result.objects for part in obj.parts)
            == result.n_points
        )
    assert stream.finish() == recognizer.predict(page)


def test_the_last_incremental_result_is_nearly_as_accurate_as_finish(bundled_recognizer, page):
    stream, results = stream_strokes(bundled_recognizer, page.strokes)
    last, finished = (
        evaluate([page], [result], ["wire"]).measures() for result in (results[-1], stream.finish())
    )
    assert last["symbol_f1"] >= finished["symbol_f1"] - 3
    assert last["rejoined"] > 50


def test_add_recognizes_only_a_window_of_nearby_strokes(bundled_recognizer, page, monkeypatch):
    window_sizes, recognize_sketch = [], type(bundled_recognizer.model_).recognize_sketch

    def record_window_size(self, sketch, *arguments, **options):
        window_sizes.append(len(sketch.strokes))
        return recognize_sketch(self, sketch, *arguments, **options)

    monkeypatch.setattr(type(bundled_recognizer.model_), "recognize_sketch", record_window_size)
    stream_strokes(bundled_recognizer, page.strokes)
    assert max(window_sizes) < 60 < len(page.strokes) * 0.7


def test_undo_restores_each_earlier_result(recognizer, page):
    stream, results = stream_strokes(recognizer, page.strokes[:50])
    for expected in [*results[-2::-1], recognizer.stream().result]:
        assert stream.undo() == expected
    with pytest.raises(InkError, match="nothing to undo"):
        stream.undo()
    assert stream.add(page.strokes[0]) == results[0]


def test_a_partial_transistor_is_open_and_a_complete_one_is_not(bundled_recognizer):
    open_when_partial, open_when_complete = [], []
    for circuit in generate(10, seed=3, writers=10):
        _, results = stream_strokes(bundled_recognizer, circuit.strokes)
        for obj in circuit.objects:
            if obj.label == "transistor" and len(obj.parts) > 2:
                for flags, part in (
                    (open_when_partial, obj.parts[1]),
                    (open_when_complete, obj.parts[-1]),
                ):
                    objects = results[part.stroke].objects
                    flags.append(
                        any(
                            candidate.open and candidate.parts[-1].stroke == part.stroke
                            for candidate in objects
                        )
                    )
    assert sum(open_when_partial) > 0.6 * len(open_when_partial)
    assert sum(open_when_complete) < 0.2 * len(open_when_complete)


def test_a_correction_persists_across_strokes_and_can_be_undone(recognizer, page):
    stream, results = stream_strokes(recognizer, page.strokes[:10])
    correction = InkObject("Battery", (Part(2, 0, len(page.strokes[2])),))
    stream.correct(correction)
    assert stream.undo() == results[-1]
    stream.correct(correction)
    for stroke in page.strokes[10:45]:
        objects = stream.add(stroke).objects
        assert {obj.label for obj in objects for part in obj.parts if part.stroke == 2} == {
            "battery"
        }
    prefix = replace(page, strokes=page.strokes[:45], objects=[])
    assert stream.finish() == recognizer.predict(prefix, corrections=[correction])


def test_invalid_input_is_rejected_without_changing_the_state(bundled_recognizer, page):
    stream, results = stream_strokes(
        bundled_recognizer, [[(0, 0), (9, 9)], Stroke([], []), page.strokes[0]]
    )
    with pytest.raises(InkError, match="stroke 3"):
        stream.add([(0, 0), (float("nan"), 1)])
    with pytest.raises(InkError, match="resistor"):
        stream.correct(InkObject("resistr", (Part(0, 0, 2),)))
    assert stream.result == results[-1]
    assert stream.undo() == results[-2]


@pytest.mark.parametrize(
    "function", ["stream.recognize_corrected_sketch", "diagram.incremental.trace_page"]
)
def test_an_interrupted_stroke_leaves_the_state(bundled_recognizer, page, monkeypatch, function):
    stream, results = stream_strokes(bundled_recognizer, page.strokes[:12])
    stream.undo()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"sketchpgm.{function}", Mock(side_effect=KeyboardInterrupt))
        stream.add(page.strokes[30])
    assert stream.result == results[-2]
    assert stream.add(page.strokes[11]) == results[-1]


def test_interspersed_flags_refer_to_the_whole_sketch(bundled_recognizer, page):
    stream, _ = stream_strokes(bundled_recognizer, page.strokes[:5])
    stream.undo()
    for stroke in page.strokes[4:]:
        stream.add(stroke)
    points = [(k, i) for k, stroke in enumerate(page.strokes) for i in range(len(stroke))]
    point_indices = {point: index for index, point in enumerate(points)}
    for obj in stream.result.objects:
        indices = [point_indices[k, i] for k, start, stop in obj.parts for i in range(start, stop)]
        assert obj.interspersed == (max(indices) - min(indices) >= len(indices))
    assert any(obj.interspersed for obj in stream.result.objects)


def test_results_have_structure_and_take_retyped_text(bundled_recognizer):
    sketch = next(s for s in generate(9, domain="analog") if any(obj.text for obj in s.objects))
    stream, results = stream_strokes(bundled_recognizer, sketch.strokes)
    measures = evaluate([stream.finish()], results[-1:]).measures()
    assert min(measures["nets"], measures["text"], measures["attached"]) > 70
    parts = next(obj.parts for obj in sketch.objects if obj.text)
    corrected = stream.correct(InkObject("text", parts, text="68k"))
    assert [obj.text for obj in corrected.objects if obj.parts == parts] == ["68k"]
    assert stream.undo() == results[-1]
