import numpy as np
from pen import make_polyline, make_sketch, make_stroke

from sketchpgm.decoding.grouping import (
    Grouping,
    build_ink_objects,
    build_true_grouping,
    split_at_corrections,
)
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.ink import InkObject, Part

CLASSES = ("resistor", "wire")
# The corners are at points 10, 20 and 30.
ZIGZAG = make_polyline((0, 0), (10, 0), (15, 9), (20, 0), (30, 0), samples=10)
LINE = make_polyline((0, 20), (30, 20), samples=10)


def make_object(label, *parts):
    return InkObject(label, tuple(Part(*part) for part in parts))


def group_primitives(strokes, objects):
    """Return the true object index of each primitive, and the class name of each object."""
    primitives = segment_strokes(make_sketch(*strokes))
    grouping = build_true_grouping(objects, primitives, CLASSES, {"wire"})
    return grouping.group.tolist(), [CLASSES[label] for label in grouping.label]


def test_a_net_is_split_into_one_object_per_run_within_a_stroke():
    net = make_object("wire", (0, 0, 10), (0, 30, 41), (1, 0, 11))
    assert group_primitives([ZIGZAG, LINE], [net, make_object("resistor", (0, 10, 30))]) == (
        [0, 1, 1, 2, 3],
        ["wire", "resistor", "wire", "wire"],
    )


def test_an_interspersed_symbol_remains_one_object():
    objects = [make_object("wire", (1, 0, 11)), make_object("resistor", (0, 0, 11), (2, 0, 11))]
    assert group_primitives([LINE] * 3, objects) == ([0, 1, 0], ["resistor", "wire"])


def test_a_primitive_is_assigned_by_arc_length_not_point_count():
    stroke = make_stroke([(x, 0) for x in (0, 1, 2, 3, 4, 5, 50, 100)])
    objects = [make_object("wire", (0, 0, 6)), make_object("resistor", (0, 6, 8))]
    assert group_primitives([stroke], objects) == ([0], ["resistor"])


def test_unlabelled_primitives_have_no_object():
    objects = [make_object("wire", (1, 0, 11))]
    assert group_primitives([LINE] * 3, objects) == ([-1, 0, -1], ["wire"])
    assert group_primitives([LINE], []) == ([-1], [])
    assert group_primitives([], []) == ([], [])


def test_a_correction_inside_a_line_splits_it_at_its_boundaries():
    corrections = [make_object("resistor", (0, 3, 7))]
    primitives, indices = split_at_corrections(corrections, segment_strokes(make_sketch(LINE)))
    assert primitives.first.tolist() == [0, 3, 7]
    assert indices.tolist() == [-1, 0, -1]


def test_objects_contain_the_points_of_their_primitives():
    primitives = segment_strokes(make_sketch(ZIGZAG, make_stroke([]), LINE))
    grouping = Grouping(np.array([0, 1, 1, 2, 1]), np.array([1, 0, 1]))
    objects = build_ink_objects(grouping, primitives, CLASSES)
    assert [(obj.label, obj.parts, obj.interspersed) for obj in objects] == [
        ("wire", ((0, 0, 10),), False),
        ("resistor", ((0, 10, 30), (2, 0, 11)), True),
        ("wire", ((0, 30, 41),), False),
    ]


def test_consecutive_strokes_of_one_object_are_not_interspersed():
    grouping = Grouping(np.array([0, 0]), np.array([0]))
    primitives = segment_strokes(make_sketch(LINE, make_stroke([]), LINE))
    (resistor,) = build_ink_objects(grouping, primitives, CLASSES)
    assert not resistor.interspersed


def test_round_trip_through_ink_objects_preserves_random_groupings():
    rng = np.random.default_rng(0)
    primitives = segment_strokes(make_sketch(ZIGZAG, make_stroke([(1, 1)]), LINE, ZIGZAG))
    for _ in range(50):
        _, group = np.unique(rng.integers(0, 4, len(primitives)), return_inverse=True)
        grouping = Grouping(group, rng.integers(0, 2, group.max() + 1))
        objects = build_ink_objects(grouping, primitives, CLASSES)
        restored = build_true_grouping(objects, primitives, CLASSES, ())
        assert (restored.primitive_labels == grouping.primitive_labels).all()
        assert ((restored.group == restored.group[:, None]) == (group == group[:, None])).all()
