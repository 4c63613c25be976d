"""Arithmetic on parts: the ranges of points that objects consist of."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sketchpgm._utils.arrays import IntArray
from sketchpgm.ink.references import renumber_objects
from sketchpgm.ink.sketch import InkObject, Part, Stroke


def compute_stroke_offsets(strokes: Iterable[Stroke]) -> IntArray:
    """Return the index of each stroke's first point among the concatenated points.

    Returns
    -------
    ndarray of shape (strokes + 1,)
        The last element is the total number of points.
    """
    return np.cumsum([0, *map(len, strokes)], dtype=np.int64)


def compute_point_owners(
    objects: Iterable[InkObject], offsets: IntArray | Sequence[int]
) -> IntArray:
    """Return the index of the object that contains each point.

    Parameters
    ----------
    objects : iterable of InkObject
        Objects whose parts are within the strokes.
    offsets : array-like of shape (strokes + 1,)
        See `compute_stroke_offsets`.

    Returns
    -------
    ndarray of shape (points,)
        An index into `objects`, or -1 for an unlabelled point.
    """
    # Indexing a list is faster than indexing an array.
    stroke_starts = np.asarray(offsets).tolist()
    owners = np.full(stroke_starts[-1], -1, np.int64)
    for object_index, ink_object in enumerate(objects):
        for stroke, start, stop in ink_object.parts:
            owners[stroke_starts[stroke] + start : stroke_starts[stroke] + stop] = object_index
    return owners


def is_interspersed(parts: Iterable[Part], offsets: IntArray | Sequence[int]) -> bool:
    """Return whether any point was drawn between two consecutive `parts`.

    Parameters
    ----------
    parts : iterable of Part
        The parts of one object, in drawing order.
    offsets : array-like of shape (strokes + 1,)
        See `compute_stroke_offsets`. A list is faster than an array.
    """
    for previous, current in pairwise(parts):
        if offsets[current.stroke] + current.start > offsets[previous.stroke] + previous.stop:
            return True
    return False


def merge_parts(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Return `parts` in drawing order, with adjacent or overlapping parts of a stroke merged."""
    merged: list[Part] = []
    for part in sorted(parts):
        if merged and merged[-1].stroke == part.stroke and merged[-1].stop >= part.start:
            merged[-1] = merged[-1]._replace(stop=max(merged[-1].stop, part.stop))
        else:
            merged.append(part)
    return tuple(merged)


def subtract_parts(objects: Iterable[InkObject], removed_parts: Iterable[Part]) -> list[InkObject]:
    """Return `objects` without the points of `removed_parts`.

    An object that loses no point is returned itself, and one that loses every point is omitted.
    The arguments are not modified.
    """
    removed_by_stroke = defaultdict(list)
    for part in sorted(removed_parts):
        removed_by_stroke[part[0]].append(part)
    if not removed_by_stroke:
        return list(objects)
    remaining_objects = {}
    for index, ink_object in enumerate(objects):
        if not any(part[0] in removed_by_stroke for part in ink_object.parts):
            remaining_objects[index] = ink_object
            continue
        parts = tuple(
            remainder
            for part in ink_object.parts
            for remainder in _subtract_ranges(part, removed_by_stroke.get(part[0], ()))
        )
        if parts == ink_object.parts:
            remaining_objects[index] = ink_object
        elif parts:
            remaining_objects[index] = replace(ink_object, parts=parts)
    return renumber_objects(remaining_objects)


def _subtract_ranges(part: Part, removed_parts: Sequence[Part]) -> Iterator[Part]:
    """Yield the ranges of `part` outside `removed_parts`, which are sorted and in its stroke."""
    stroke, start, stop = part
    for _, removed_start, removed_stop in removed_parts:
        if start < min(removed_start, stop):
            yield Part(stroke, start, min(removed_start, stop))
        start = max(start, removed_stop)
    if start < stop:
        yield Part(stroke, start, stop)
