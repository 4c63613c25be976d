"""A correction with the label `unknown` hides its ink from the model."""

from pathlib import Path

import pytest

from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke, generate
from sketchpgm.ink import validate


@pytest.fixture(scope="module", params=["full", "paper"])
def recognizer(request):
    return Recognizer.load(Path(__file__).parent / "format-1" / f"{request.param}.model")


def list_objects(objects):
    return [(obj.label, obj.parts, obj.confidence) for obj in objects]


def test_result_equals_that_of_the_sketch_without_the_ignored_ink(recognizer):
    [circuit] = generate(1, seed=3)
    *strokes, last = circuit.strokes
    first = strokes[0]
    strokes.append(
        Stroke(
            [*last.x, *first.x], [*last.y, *first.y], [*last.t, *last.t[-1] + first.t - first.t[0]]
        )
    )
    tail = Part(len(strokes) - 1, len(last), len(last) + len(first))
    result = validate(
        recognizer.predict(Sketch(strokes), corrections=[InkObject("Unknown", (tail,))])
    )
    expected = [*list_objects(recognizer.predict(circuit).objects), ("unknown", (tail,), 1.0)]
    assert list_objects(result.objects) == expected


def test_other_corrections_hold_and_a_later_one_takes_precedence(recognizer):
    stroke = Stroke(range(30), [0, 1, 2] * 10)
    corrections = [
        InkObject("unknown", (Part(0, 0, 20),)),
        InkObject("resistor", (Part(0, 10, 30),)),
    ]
    result = recognizer.stream().reset([stroke], corrections)
    assert {(obj.label, obj.parts) for obj in result.objects} == {
        ("unknown", (Part(0, 0, 10),)),
        ("resistor", (Part(0, 10, 30),)),
    }


def test_stream_ignores_ink_until_undo(recognizer):
    stream = recognizer.stream()
    before = list_objects(stream.add([(0, 0), (50, 0), (100, 0)]).objects)
    correction = InkObject("unknown", (Part(0, 0, 3),))
    expected = [("unknown", correction.parts, 1.0)]
    assert list_objects(stream.correct(correction).objects) == expected
    assert list_objects(stream.finish().objects) == expected
    assert list_objects(stream.undo().objects) == before
