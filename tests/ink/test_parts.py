"""Arithmetic on parts, compared with point-by-point enumeration."""

import random

import pytest

from sketchpgm.ink import InkObject, Part, Stroke
from sketchpgm.ink.parts import (
    compute_point_owners,
    compute_stroke_offsets,
    is_interspersed,
    merge_parts,
    subtract_parts,
)

STROKE_LENGTHS = [3, 0, 1, 4, 0, 2]
POINTS = [(stroke, i) for stroke, length in enumerate(STROKE_LENGTHS) for i in range(length)]
OFFSETS = [0, 3, 3, 4, 8, 8, 10]


def build_parts(points):
    return merge_parts(Part(stroke, i, i + 1) for stroke, i in points)


def enumerate_points(parts):
    return [(stroke, i) for stroke, start, stop in parts for i in range(start, stop)]


def test_stroke_offsets():
    strokes = [Stroke([0] * length, [0] * length) for length in STROKE_LENGTHS]
    assert compute_stroke_offsets(strokes).tolist() == OFFSETS
    assert compute_stroke_offsets([]).tolist() == [0]


def test_merge_parts_joins_adjacent_and_overlapping_parts_within_a_stroke():
    parts = [Part(1, 0, 2), Part(0, 6, 7), Part(0, 2, 5), Part(0, 0, 2), Part(0, 3, 4)]
    assert merge_parts(parts) == (Part(0, 0, 5), Part(0, 6, 7), Part(1, 0, 2))


def test_point_owners():
    objects = [InkObject("a", (Part(0, 1, 3), Part(5, 0, 1))), InkObject("b", (Part(3, 1, 4),))]
    assert compute_point_owners(objects, OFFSETS).tolist() == [-1, 0, 0, -1, -1, 1, 1, 1, 0, -1]
    assert compute_point_owners([], [0]).tolist() == []


def test_object_is_interspersed_exactly_if_its_points_are_not_contiguous():
    for mask in range(1, 1 << len(POINTS)):
        indices = [i for i in range(len(POINTS)) if mask >> i & 1]
        expected = indices[-1] - indices[0] + 1 > len(indices)
        assert is_interspersed(build_parts(POINTS[i] for i in indices), OFFSETS) is expected


def test_adjacent_parts_of_one_stroke_are_not_interspersed():
    assert not is_interspersed([Part(3, 0, 2), Part(3, 2, 4)], OFFSETS)


@pytest.mark.parametrize("seed", range(20))
def test_subtract_parts_is_set_difference(seed):
    rng = random.Random(seed)
    shuffled = rng.sample(POINTS, len(POINTS))
    points_by_label = {"a": shuffled[:1], "b": shuffled[1:4], "c": shuffled[4:]}
    objects = [InkObject(label, build_parts(points)) for label, points in points_by_label.items()]
    removed = set(rng.sample(POINTS, rng.randrange(len(POINTS))))
    expected = {
        label: remaining
        for label, points in points_by_label.items()
        if (remaining := sorted(set(points) - removed))
    }
    result = subtract_parts(objects, build_parts(removed))
    assert {item.label: enumerate_points(item.parts) for item in result} == expected
