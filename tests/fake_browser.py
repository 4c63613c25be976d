"""A stand-in for the pad's JavaScript, and helpers for the tests that use it."""

import json

import numpy as np

from sketchpgm import InkObject, Part, Sketch, Stroke
from sketchpgm.ink import validate


def make_line(y=0):
    return Stroke(range(0, 100, 10), [y] * 10)


def get_point_labels(objects):
    return {
        (stroke_index, point_index): ink_object.label
        for ink_object in objects
        for stroke_index, start, stop in ink_object.parts
        for point_index in range(start, stop)
    }


class FakeBrowser:
    """Reconstructs the displayed state from the pad's messages alone."""

    def __init__(self, pad):
        self.pad, self.strokes, self.objects = pad, [], {}
        pad.send = self.receive_message
        self.send_request("sync")

    def send_request(self, action, **arguments):
        self.pad._handle_custom_msg({"action": action, **arguments}, [])
        return self.last_message

    def receive_message(self, message):
        self.last_message = message = json.loads(json.dumps(message))
        if message["sequenceNumber"] < 0:
            return
        retained_count = message["retainedStrokeCount"]
        self.strokes[retained_count:] = message["addedStrokes"]
        for object_id in message["removedObjectIds"] if retained_count else list(self.objects):
            del self.objects[object_id]
        self.objects |= {displayed["id"]: displayed for displayed in message["addedObjects"]}

    def assert_synchronized(self):
        result = validate(self.pad.result)
        assert self.strokes == [
            {"x": stroke.x.tolist(), "y": stroke.y.tolist()} for stroke in result.strokes
        ]
        actual = [
            (displayed["label"], displayed["parts"], displayed["state"] == "labelled")
            for displayed in self.objects.values()
        ]
        expected = [
            (ink_object.label, list(map(list, ink_object.parts)), ink_object.confidence is None)
            for ink_object in result.objects
        ]
        assert sorted(actual) == sorted(expected)


def build_circuit():
    """Return a battery and a 220 ohm resistor in a loop, and a resistor that is not connected."""
    zigzag = [(200, 100), *((210 + 16 * i, 100 - 12 * (-1) ** i) for i in range(6)), (300, 100)]
    polylines_by_object = [
        ("battery", [[(70, 190), (130, 190)], [(88, 210), (112, 210)]]),
        ("wire", [[(100, 190), (100, 100), (200, 100)]]),
        ("resistor", [zigzag]),
        ("wire", [[(300, 100), (400, 100), (400, 300), (100, 300), (100, 210)]]),
        ("text", [[(235, 50), (265, 70)]]),
        ("resistor", [np.add(zigzag, (350, 150))]),
    ]
    sketch = Sketch([], id="circuit")
    for label, polylines in polylines_by_object:
        parts = []
        for polyline in polylines:
            points = np.linspace(polyline[:-1], polyline[1:], 10, axis=1).reshape(-1, 2)
            parts.append(Part(len(sketch.strokes), 0, len(points)))
            sketch.strokes.append(Stroke(*points.T))
        text = "220" if label == "text" else None
        sketch.objects.append(InkObject(label, tuple(parts), text=text))
    return sketch
