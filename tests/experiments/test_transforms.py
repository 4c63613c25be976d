from collections import Counter

import numpy as np
import pytest
from pen import make_polyline

from sketchpgm import generate
from sketchpgm.experiments.schema import WireMoveSettings
from sketchpgm.experiments.transforms import apply_ink_transform, move_wires
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.ink import InkObject, Part, Sketch, Stroke, validate
from sketchpgm.metrics import evaluate_sketch

PLAIN_SKETCHES = generate(8, interspersing=0)
MOVE_SETTINGS = WireMoveSettings()


def count_labelled_points(sketch):
    """Return the multiset of (object index, label, x, y)."""
    return Counter(
        (object_index, obj.label, x, y)
        for object_index, obj in enumerate(sketch.objects)
        for index, start, stop in obj.parts
        for x, y in zip(
            sketch.strokes[index].x[start:stop], sketch.strokes[index].y[start:stop], strict=True
        )
    )


def make_labelled_strokes(*labels):
    """Return a sketch whose stroke i lies at y = i and belongs to the object `labels[i]`."""
    strokes = [make_polyline((0, y), (9, y), samples=2) for y in range(len(labels))]
    parts_by_label = {label: [] for label in labels}
    for index, label in enumerate(labels):
        parts_by_label[label].append(Part(index, 0, 3))
    objects = [InkObject(label, tuple(parts)) for label, parts in parts_by_label.items()]
    return Sketch(strokes, objects)


@pytest.mark.parametrize("sketch", PLAIN_SKETCHES, ids=lambda sketch: sketch.id)
def test_moving_wires_changes_only_the_stroke_order(sketch):
    moved = validate(move_wires(sketch, MOVE_SETTINGS))
    transistor_count = sum(obj.label == "transistor" for obj in sketch.objects)
    assert evaluate_sketch(sketch, None).counts["interspersed"] == 0
    assert evaluate_sketch(moved, None).counts["interspersed"] == transistor_count > 0
    assert count_labelled_points(moved) == count_labelled_points(sketch)
    assert len(segment_strokes(moved)) == len(segment_strokes(sketch))
    times = np.concatenate([stroke.t for stroke in moved.strokes])
    assert (np.diff(times) >= 0).all()
    assert times[-1] == pytest.approx(sketch.strokes[-1].t[-1])


def test_the_nearest_wire_is_moved():
    sketch = make_labelled_strokes("wire", "resistor", "transistor", "transistor", "wire", "wire")
    moved = move_wires(sketch, MOVE_SETTINGS)
    assert [stroke.y[0] for stroke in moved.strokes] == [0, 1, 2, 4, 3, 5]


@pytest.mark.parametrize(
    "labels",
    [
        ("wire", "transistor", "wire"),
        ("transistor", "transistor"),
        ("diode", "wire", "diode", "transistor", "transistor"),
    ],
)
def test_sketch_without_a_movable_wire_is_returned_unchanged(labels):
    sketch = make_labelled_strokes(*labels)
    assert move_wires(sketch, MOVE_SETTINGS) is sketch


def test_downsampling_preserves_the_label_of_each_remaining_point():
    parts = {"a": Part(0, 0, 3), "b": Part(0, 3, 4), "c": Part(0, 4, 8)}
    objects = [InkObject(label, (part,)) for label, part in parts.items()]
    sketch = Sketch([Stroke(range(8), [0] * 8)], objects)
    downsampled = validate(apply_ink_transform(sketch, "every-second-point", MOVE_SETTINGS))
    remaining = [(label, x) for _, label, x, _ in count_labelled_points(downsampled)]
    assert remaining == [("a", 0), ("a", 2), ("c", 4), ("c", 6)]


def test_no_times_removes_only_the_timestamps():
    sketch = PLAIN_SKETCHES[0]
    untimed = apply_ink_transform(sketch, "no-times", MOVE_SETTINGS)
    assert all(stroke.t is None for stroke in untimed.strokes)
    assert count_labelled_points(untimed) == count_labelled_points(sketch)


def test_scaled_multiplies_and_translates_the_coordinates():
    sketch = Sketch([Stroke([0, 2], [1, 3], [5, 6])])
    [stroke] = apply_ink_transform(sketch, "scaled", MOVE_SETTINGS).strokes
    assert stroke.x.tolist() == [100_000, 102_000]
    assert stroke.y.tolist() == [-99_000, -97_000]
    assert stroke.t.tolist() == [5, 6]
