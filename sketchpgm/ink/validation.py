"""Validation of sketches."""

import operator
from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral, Real

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import MAX_MAGNITUDE, MAX_STROKES, check_limit, check_point_count
from sketchpgm.errors import InkError
from sketchpgm.ink.references import iter_references
from sketchpgm.ink.sketch import InkObject, Sketch, Stroke, TypedText


def validate(sketch: Sketch) -> Sketch:
    """Check that `sketch` is well formed.

    A sketch without strokes, an empty stroke and decreasing timestamps are all valid.

    Returns
    -------
    Sketch
        `sketch` itself.

    Raises
    ------
    InkError
        For the first invalid stroke, point or object, or if two objects overlap.
    LimitError
        If the sketch has more than `MAX_STROKES` strokes or `MAX_POINTS` points.
    """
    if not isinstance(sketch, Sketch):
        raise InkError(f"expected a Sketch, not {type(sketch).__name__}")
    with add_error_context(f"sketch {format_value(sketch.id)}"):
        if not isinstance(sketch.id, str) or not isinstance(sketch.writer, str | None):
            raise InkError("id must be a string, and writer a string or None")
        stroke_lengths = _validate_strokes(sketch.strokes)
        for index, ink_object in enumerate(sketch.objects):
            if message := _find_object_error(ink_object, stroke_lengths):
                raise InkError(f"object {index}: {message}")
        _check_no_overlap(sketch.objects)
        _check_references(sketch.objects)
        _check_typed_texts(sketch.typed_texts)
    return sketch


def _validate_strokes(strokes: list[Stroke]) -> list[int]:
    """Validate `strokes` and return their lengths."""
    check_limit(len(strokes), MAX_STROKES, "strokes in a sketch")
    stroke_lengths = []
    channels: list[FloatArray] = []
    for index, stroke in enumerate(strokes):
        if not isinstance(stroke, Stroke):
            raise InkError(f"stroke {index}: expected a Stroke, not {type(stroke).__name__}")
        x, y, t = stroke.x, stroke.y, stroke.t
        has_valid_shape = x.ndim == y.ndim == 1 and len(x) == len(y)
        if not has_valid_shape or (t is not None and t.shape != x.shape):
            raise InkError(f"stroke {index}: {_describe_shape_error(stroke)}")
        stroke_lengths.append(len(x))
        channels += (x, y) if t is None else (x, y, t)
    check_point_count(sum(stroke_lengths))
    # One reduction over the whole sketch is much faster than one per stroke.
    values = np.concatenate(channels) if any(stroke_lengths) else np.zeros(1)
    if not -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE:
        raise InkError(next(_describe_invalid_values(strokes)))
    return stroke_lengths


def _get_channels(stroke: Stroke) -> dict[str, FloatArray]:
    return {"x": stroke.x, "y": stroke.y} | ({} if stroke.t is None else {"t": stroke.t})


def _describe_shape_error(stroke: Stroke) -> str:
    channels = _get_channels(stroke)
    if any(values.ndim != 1 for values in channels.values()):
        return "x, y and t must be flat lists of numbers"
    lengths = ", ".join(f"{name} has {len(values)}" for name, values in channels.items())
    return f"lists of unequal length ({lengths} values)"


def _describe_invalid_values(strokes: list[Stroke]) -> Iterator[str]:
    for stroke_index, stroke in enumerate(strokes):
        for name, values in _get_channels(stroke).items():
            for point_index in np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE)):
                yield (
                    f"stroke {stroke_index}, point {point_index}: {name} is {values[point_index]}, "
                    f"but must be a finite number within ±{MAX_MAGNITUDE:g}"
                )


def _find_object_error(ink_object: InkObject, stroke_lengths: list[int]) -> str | None:
    if not isinstance(ink_object, InkObject):
        return f"expected an InkObject, not {type(ink_object).__name__}"
    if not isinstance(ink_object.label, str) or not ink_object.label.strip():
        return f"label must be a non-blank string, not {format_value(ink_object.label)}"
    confidence = ink_object.confidence
    if confidence is not None and not (isinstance(confidence, Real) and 0 <= confidence <= 1):
        return f"confidence must be between 0 and 1, not {format_value(confidence)}"
    if not ink_object.parts:
        return "parts is empty"
    for part in ink_object.parts:
        try:
            stroke, start, stop = map(operator.index, part)
        except TypeError, ValueError:
            return f"a part must be three integers [stroke, start, stop], not {format_value(part)}"
        if not 0 <= stroke < len(stroke_lengths):
            cause = f"is out of range: the sketch has {len(stroke_lengths)} strokes"
        elif start < 0 or stop > stroke_lengths[stroke]:
            cause = f"is out of range: stroke {stroke} has {stroke_lengths[stroke]} points"
        elif start >= stop:
            cause = "contains no points: stop must be greater than start"
        else:
            continue
        return f"part {[stroke, start, stop]} {cause}"
    return None


def _check_typed_texts(typed_texts: list[TypedText]) -> None:
    for index, item in enumerate(typed_texts):
        if not (
            isinstance(item, TypedText)
            and isinstance(item.text, str)
            and all(isinstance(value, Real) and abs(value) <= MAX_MAGNITUDE for value in item[1:5])
        ):
            raise InkError(
                f"typed text {index}: expected a TypedText with a string and four finite numbers, "
                f"not {format_value(item)}"
            )


def _check_references(objects: list[InkObject]) -> None:
    for index, ink_object in enumerate(objects):
        if ink_object.source is ink_object.target is ink_object.attached_to is None:
            continue
        for key, value in iter_references(ink_object):
            if not isinstance(value, Integral) or not 0 <= value < len(objects):
                raise InkError(
                    f"object {index}: {key} must be an object index from 0 to "
                    f"{len(objects) - 1}, not {format_value(value)}"
                )


def _check_no_overlap(objects: list[InkObject]) -> None:
    spans = sorted(
        [(*part, index) for index, ink_object in enumerate(objects) for part in ink_object.parts]
    )
    for (stroke, _, stop, index), (next_stroke, next_start, _, next_index) in pairwise(spans):
        if stroke == next_stroke and next_start < stop:
            raise InkError(
                f"parts of objects {index} and {next_index} overlap at stroke {stroke}, "
                f"point {next_start}"
            )
