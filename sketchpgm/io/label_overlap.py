"""Resolution of overlapping labels, for formats in which several objects can list one point."""

from dataclasses import replace

import numpy as np

from sketchpgm._utils.arrays import BoolArray
from sketchpgm._utils.limits import MAX_POINTS, check_limit
from sketchpgm.ink import InkObject, Part, Stroke
from sketchpgm.ink.references import renumber_objects


def resolve_label_overlaps(objects: list[InkObject], strokes: list[Stroke]) -> list[InkObject]:
    """Assign each point to the last object that lists it, as relabelling in an editor does.

    Objects with no remaining points are omitted. Unlike repeated `subtract_parts`, this takes time
    linear in the number of listed points.
    """
    reference_count = sum(
        part.stop - part.start for ink_object in objects for part in ink_object.parts
    )
    check_limit(reference_count, 10 * MAX_POINTS, "references to points")
    is_unassigned = [np.ones(len(stroke), bool) for stroke in strokes]
    resolved_objects = {}
    for index, ink_object in reversed(list(enumerate(objects))):
        parts = []
        for stroke, start, stop in ink_object.parts:
            parts += [
                Part(stroke, start + run_start, start + run_stop)
                for run_start, run_stop in find_true_runs(is_unassigned[stroke][start:stop])
            ]
            is_unassigned[stroke][start:stop] = False
        if parts:
            resolved_objects[index] = replace(ink_object, parts=tuple(parts))
    return renumber_objects(dict(reversed(resolved_objects.items())))


def find_true_runs(mask: BoolArray) -> list[list[int]]:
    """Return the start and stop of each run of true values."""
    if len(mask) and mask.all():
        return [[0, len(mask)]]
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
