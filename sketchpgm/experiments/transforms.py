"""Transforms of labelled ink that simulate other input devices or add interspersings."""

import random
from collections.abc import Sequence
from dataclasses import replace

from sketchpgm._utils.names import match_name
from sketchpgm.experiments.schema import InkTransform, WireMoveSettings
from sketchpgm.ink import InkObject, Part, Sketch, Stroke

_SCALE_FACTOR = 1000
_TRANSLATION = 1e5


def apply_ink_transform(
    sketch: Sketch, transform: InkTransform, move_settings: WireMoveSettings
) -> Sketch:
    """Transform the strokes of a sketch, and update its objects to match.

    Parameters
    ----------
    sketch : Sketch
        A labelled sketch. It is not modified.
    transform : str
        A value of the `test_ink` key.
    move_settings : WireMoveSettings
        The labels that "wires-moved" uses.

    Returns
    -------
    Sketch
        A transformed copy, or `sketch` itself for "as-drawn" and when no wire can be moved.
    """
    match transform:
        case "as-drawn":
            return sketch
        case "no-times":
            strokes = [Stroke(stroke.x, stroke.y) for stroke in sketch.strokes]
            return replace(sketch, strokes=strokes)
        case "scaled":
            return replace(sketch, strokes=[_scale_stroke(stroke) for stroke in sketch.strokes])
        case "every-second-point":
            return _downsample_sketch(sketch)
        case "wires-moved":
            return move_wires(sketch, move_settings)


def move_wires(sketch: Sketch, settings: WireMoveSettings) -> Sketch:
    """Interrupt each transistor with the wire stroke nearest in drawing order (section 4.2).

    Only whole strokes are reordered, so the image and its primitives are unchanged. The wire is
    inserted at a random pen lift of the transistor, with the sketch id as the seed.

    Parameters
    ----------
    sketch : Sketch
        A labelled sketch. It is not modified.
    settings : WireMoveSettings
        The label of wires, and the labels of the objects to interrupt.

    Returns
    -------
    Sketch
        A reordered copy, or `sketch` itself if no wire can be moved.
    """
    rng = random.Random(sketch.id)
    movable_wires = _find_movable_wires(sketch, settings.wire)
    sort_keys = {index: float(index) for index in range(len(sketch.strokes))}
    has_moved = False
    for obj in sketch.objects:
        if not movable_wires or not match_name(obj.label, settings.into):
            continue
        if pen_lifts := _find_pen_lifts(sketch, obj):
            first, last = min(obj.parts).stroke, max(obj.parts).stroke
            nearest_wire = min(
                sorted(movable_wires),
                key=lambda index: (max(first - index, index - last), rng.random()),
            )
            movable_wires.remove(nearest_wire)
            sort_keys[nearest_wire] = rng.choice(pen_lifts) + 0.5
            has_moved = True
    if not has_moved:
        return sketch
    return _permute_strokes(sketch, sorted(sort_keys, key=sort_keys.__getitem__))


def _scale_stroke(stroke: Stroke) -> Stroke:
    x, y = _SCALE_FACTOR * stroke.x + _TRANSLATION, _SCALE_FACTOR * stroke.y - _TRANSLATION
    return Stroke(x, y, stroke.t)


def _downsample_sketch(sketch: Sketch) -> Sketch:
    """Keep points 0, 2, 4, ... of each stroke, and drop objects that have no points left."""
    strokes = []
    for stroke in sketch.strokes:
        times = None if stroke.t is None else stroke.t[::2].copy()
        strokes.append(Stroke(stroke.x[::2].copy(), stroke.y[::2].copy(), times))
    objects = []
    for obj in sketch.objects:
        halved = (
            Part(index, (start + 1) // 2, (stop + 1) // 2) for index, start, stop in obj.parts
        )
        if parts := tuple(part for part in halved if part.start < part.stop):
            objects.append(replace(obj, parts=parts))
    return replace(sketch, strokes=strokes, objects=objects)


def _permute_strokes(sketch: Sketch, order: Sequence[int]) -> Sketch:
    """Reorder the strokes, preserving each stroke's speed and the pause that precedes it."""
    timestamps = [
        (index, stroke.t)
        for index, stroke in enumerate(sketch.strokes)
        if stroke.t is not None and len(stroke)
    ]
    current_time = float(timestamps[0][1][0]) if timestamps else 0.0
    pen_up_times = [current_time, *(times[-1] for _, times in timestamps)]
    times_since_pen_up = {
        index: times - pen_up_time
        for (index, times), pen_up_time in zip(timestamps, pen_up_times, strict=False)
    }
    strokes = []
    for index in order:
        stroke = sketch.strokes[index]
        if index in times_since_pen_up:
            times = current_time + times_since_pen_up[index]
            stroke, current_time = Stroke(stroke.x, stroke.y, times), times[-1]
        strokes.append(stroke)
    new_indices = {old_index: new_index for new_index, old_index in enumerate(order)}
    objects = []
    for obj in sketch.objects:
        parts = (Part(new_indices[index], start, stop) for index, start, stop in obj.parts)
        objects.append(replace(obj, parts=tuple(sorted(parts))))
    return replace(sketch, strokes=strokes, objects=objects)


def _find_movable_wires(sketch: Sketch, wire_label: str) -> set[int]:
    """Return the indices of wire strokes that neither belong to nor interrupt a symbol."""
    wire_strokes: set[int] = set()
    symbol_strokes: set[int] = set()
    for obj in sketch.objects:
        if match_name(obj.label, [wire_label]):
            wire_strokes.update(part.stroke for part in obj.parts)
        else:
            symbol_strokes.update(range(min(obj.parts).stroke, max(obj.parts).stroke + 1))
    return wire_strokes - symbol_strokes


def _find_pen_lifts(sketch: Sketch, obj: InkObject) -> list[int]:
    """Return each index i for which stroke i ends in `obj` and stroke i + 1 starts in it."""
    starting = {part.stroke for part in obj.parts if part.start == 0}
    ending = {part.stroke for part in obj.parts if part.stop == len(sketch.strokes[part.stroke])}
    return sorted(index for index in ending if index + 1 in starting)
