"""Corrections with the label `unknown`, which hide their ink from the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sketchpgm._utils.arrays import IntArray
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Part, Sketch, Stroke
from sketchpgm.ink.parts import compute_point_owners, compute_stroke_offsets, is_interspersed
from sketchpgm.model.base import Model, RecognitionResult


def recognize_corrected_sketch(
    model: Model,
    sketch: Sketch,
    engine: str,
    corrections: Sequence[InkObject],
    *,
    finished: bool = True,
    scale: float | None = None,
) -> RecognitionResult:
    """Recognise a sketch as if the ink of its `unknown` corrections had never been drawn.

    Parameters
    ----------
    model : Model
    sketch, engine, finished, scale
        See `Model.recognize_sketch`.
    corrections : sequence of InkObject
        Each label is one of `model.classes` or `unknown`. A later one takes precedence.

    Returns
    -------
    RecognitionResult
        The primitives, the grouping and the trace describe the remaining ink. The objects refer to
        `sketch`, and end with one for each `unknown` correction.
    """
    ignored = [k for k, obj in enumerate(corrections) if obj.label not in model.classes]
    if not ignored:
        return model.recognize_sketch(
            sketch, engine, finished=finished, corrections=corrections, scale=scale
        )
    offsets = compute_stroke_offsets(sketch.strokes)
    owners = compute_point_owners(corrections, offsets)
    kept_points = np.flatnonzero(~np.isin(owners, ignored))
    pieces = _list_parts(kept_points, offsets)
    strokes = [_slice_stroke(sketch.strokes[index], start, stop) for index, start, stop in pieces]
    piece_offsets = compute_stroke_offsets(strokes)
    kept_corrections = [
        InkObject(obj.label, parts)
        for k, obj in enumerate(corrections)
        if (parts := _list_parts(np.flatnonzero(owners[kept_points] == k), piece_offsets))
    ]
    result = model.recognize_sketch(
        Sketch(strokes), engine, finished=finished, corrections=kept_corrections, scale=scale
    )
    for obj in result.objects:
        obj.parts = tuple(
            Part(pieces[k].stroke, pieces[k].start + start, pieces[k].start + stop)
            for k, start, stop in obj.parts
        )
    objects = result.objects + [
        InkObject(UNKNOWN_LABEL, parts, confidence=1.0)
        for k in ignored
        if (parts := _list_parts(np.flatnonzero(owners == k), offsets))
    ]
    for obj in objects:
        obj.interspersed = is_interspersed(obj.parts, offsets)
    return replace(result, objects=objects)


def _list_parts(point_indices: IntArray, offsets: IntArray) -> tuple[Part, ...]:
    """Convert sorted indices among the concatenated points to ranges within strokes."""
    strokes = offsets.searchsorted(point_indices, side="right") - 1
    is_first = (np.diff(point_indices, prepend=-2) > 1) | (np.diff(strokes, prepend=-1) > 0)
    sizes = np.diff(np.flatnonzero(is_first), append=len(point_indices))
    starts = (point_indices - offsets[strokes])[is_first]
    rows = np.column_stack([strokes[is_first], starts, starts + sizes])
    return tuple(map(Part._make, rows.tolist()))


def _slice_stroke(stroke: Stroke, start: int, stop: int) -> Stroke:
    timestamps = None if stroke.t is None else stroke.t[start:stop]
    return Stroke(stroke.x[start:stop], stroke.y[start:stop], timestamps)
