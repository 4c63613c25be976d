"""Edits of one sketch. Each function returns a new sketch and leaves its argument unchanged."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from sketchpgm.ink import InkObject, Part, Sketch, Stroke, validate
from sketchpgm.ink.marks import CONNECTOR_KEY, set_mark
from sketchpgm.ink.parts import merge_parts, subtract_parts
from sketchpgm.ink.references import renumber_objects


def copy_sketch(sketch: Sketch) -> Sketch:
    """Return a shallow copy of `sketch` with new stroke and object lists."""
    return replace(sketch, strokes=[*sketch.strokes], objects=[*sketch.objects])


def drop_predictions(sketch: Sketch) -> Sketch:
    """Return a copy of `sketch` without its problems and the objects that have a confidence."""
    labels = {
        index: replace(ink_object, parts=_normalize_parts(ink_object.parts), interspersed=False)
        for index, ink_object in enumerate(sketch.objects)
        if ink_object.confidence is None
    }
    return replace(sketch, strokes=[*sketch.strokes], objects=renumber_objects(labels), problems=())


def validate_parts(sketch: Sketch, parts: Iterable[Part]) -> tuple[Part, ...]:
    """Return `parts` sorted, or raise `InkError` if they are not disjoint ranges of `sketch`."""
    selection = InkObject("selection", tuple(parts))
    validate(Sketch(sketch.strokes, [selection], sketch.id))
    return _normalize_parts(selection.parts)


def add_label(sketch: Sketch, label: InkObject) -> Sketch:
    """Append `label`, and remove its points from the other labels."""
    return replace(sketch, objects=[*subtract_parts(sketch.objects, label.parts), label])


def rename_labels(sketch: Sketch, name: str, new_name: str | None) -> Sketch:
    """Change the class of the labels `name` to `new_name`, or remove them if that is None."""
    labels = {}
    for index, label in enumerate(sketch.objects):
        if label.label != name:
            labels[index] = label
        elif new_name is not None:
            labels[index] = replace(label, label=new_name)
    return replace(sketch, objects=renumber_objects(labels))


def mark_connectors(sketch: Sketch, marks: Mapping[str, bool]) -> Sketch:
    """Give each label the connector mark of its class in `marks`, or else none."""
    labels = [set_mark(label, CONNECTOR_KEY, marks.get(label.label)) for label in sketch.objects]
    return replace(sketch, objects=labels)


def erase_parts(sketch: Sketch, parts: Sequence[Part]) -> Sketch:
    """Remove the points of `parts`. A stroke that loses its middle becomes two strokes."""
    sketch = replace(sketch, objects=subtract_parts(sketch.objects, parts))
    pieces = [piece for piece, is_selected in cut_strokes(sketch, parts) if not is_selected]
    return _assemble_pieces(sketch, pieces)


def move_parts(sketch: Sketch, parts: Sequence[Part], dx: float, dy: float) -> Sketch:
    """Translate the points of `parts`, cutting each stroke at the ends of its parts."""
    pieces = cut_strokes(sketch, parts)
    moved = _assemble_pieces(sketch, [piece for piece, _ in pieces])
    moved_indices = {index for index, (_, is_selected) in enumerate(pieces) if is_selected}
    for index in moved_indices:
        stroke = moved.strokes[index]
        moved.strokes[index] = Stroke(stroke.x + dx, stroke.y + dy, stroke.t, stroke.metadata)
    for label in moved.objects:
        if any(part.stroke in moved_indices for part in label.parts):
            label.terminal_positions = None
    return validate(moved)


def cut_strokes(sketch: Sketch, parts: Sequence[Part]) -> list[tuple[Part, bool]]:
    """Return consecutive pieces of all strokes, and whether `parts` covers each."""
    bounds_by_stroke: dict[int, list[int]] = defaultdict(list)
    for index, start, stop in merge_parts(parts):
        bounds_by_stroke[index] += start, stop
    pieces = []
    for index, stroke in enumerate(sketch.strokes):
        bounds = [0, *bounds_by_stroke[index], len(stroke)]
        pieces += [
            (Part(index, start, stop), rank % 2 == 1)
            for rank, (start, stop) in enumerate(pairwise(bounds))
            if start < stop
        ]
    return pieces


def _assemble_pieces(sketch: Sketch, pieces: Sequence[Part]) -> Sketch:
    """Return a sketch with one stroke per piece, and with the labels' parts renumbered."""
    pieces_by_stroke = defaultdict(list)
    for index, piece in enumerate(pieces):
        pieces_by_stroke[piece.stroke].append((index, piece.start, piece.stop))

    def renumber_parts(parts: Iterable[Part]) -> tuple[Part, ...]:
        return tuple(
            Part(index, max(start, part.start) - start, min(stop, part.stop) - start)
            for part in parts
            for index, start, stop in pieces_by_stroke[part.stroke]
            if start < part.stop and part.start < stop
        )

    strokes = [_slice_stroke(sketch.strokes[index], start, stop) for index, start, stop in pieces]
    labels = [replace(label, parts=renumber_parts(label.parts)) for label in sketch.objects]
    return replace(sketch, strokes=strokes, objects=labels)


def _slice_stroke(stroke: Stroke, start: int, stop: int) -> Stroke:
    if stop - start == len(stroke):
        return stroke
    metadata = {
        key: value[start:stop] if stroke.is_channel(key) else value
        for key, value in stroke.metadata.items()
    }
    times = None if stroke.t is None else stroke.t[start:stop]
    return Stroke(stroke.x[start:stop], stroke.y[start:stop], times, metadata)


def _normalize_parts(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Sort `parts` and convert their indices to Python integers, which JSON can encode."""
    return tuple(sorted(Part(*map(int, part)) for part in parts))
