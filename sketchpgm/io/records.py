"""Conversion between sketches and JSON records, in the native and Quick, Draw! schemas."""

import difflib
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import MAX_STROKES, check_limit
from sketchpgm.errors import InkError
from sketchpgm.ink import InkObject, Part, Sketch, Stroke
from sketchpgm.io.diagram_records import (
    DIAGRAM_KEYS,
    assign_diagram_fields,
    build_diagram_fields,
    build_problem_records,
    parse_problem_records,
    parse_typed_text_records,
)

_SKETCH_KEYS = frozenset(
    {"id", "writer", "strokes", "objects", "domain", "problems", "typed_texts"}
)
_QUICKDRAW_KEYS = frozenset({"drawing", "word", "key_id"})
_STROKE_KEYS = frozenset({"x", "y", "t"})
_OBJECT_KEYS = frozenset(
    {"label", "parts", "confidence", "interspersed", "alternatives", "open", *DIAGRAM_KEYS}
)
_VALUES_PER_BATCH = 4096

type _StrokeSpan = tuple[int, int, int, int, bool, dict[str, Any] | None]
"""Where x, y and t start in a batch of values, where t stops, whether t exists, and metadata."""


def parse_sketch_record(record: object, default_id: str) -> Sketch:
    """Convert a parsed JSON object to a sketch, without validating it.

    Parameters
    ----------
    record : dict
        A record in the native or the Quick, Draw! schema.
    default_id : str
        The id to use if the record has none.

    Raises
    ------
    InkError
        If a required key is missing or a value has the wrong type.
    """
    fields = _normalize_keys(record, _SKETCH_KEYS, "a sketch")
    if "strokes" not in fields:
        quickdraw_fields = _normalize_keys(record, _QUICKDRAW_KEYS, "a sketch")
        if "drawing" in quickdraw_fields:
            return _parse_quickdraw_record(quickdraw_fields, default_id)
    sketch = Sketch([], id=_parse_string(fields.get("id"), "id") or default_id)
    with add_error_context(f"sketch {format_value(sketch.id)}"):
        assign_sketch_fields(sketch, fields)
        if sketch.metadata:
            _reject_misspelt_keys(fields)
        sketch.strokes = parse_strokes(_require_list(fields.get("strokes"), "strokes"))
        if fields.get("objects") is not None:
            sketch.objects = _parse_objects(_require_list(fields["objects"], "objects"))
    return sketch


def assign_sketch_fields(sketch: Sketch, fields: Mapping[str, Any]) -> None:
    """Set all of `sketch` but its id, strokes and objects from JSON values, or raise `InkError`."""
    fields = _normalize_keys(fields, _SKETCH_KEYS, "a sketch")
    sketch.writer = _parse_string(fields.get("writer"), "writer")
    sketch.domain = _parse_string(fields.get("domain"), "domain")
    if fields.get("problems"):
        sketch.problems = parse_problem_records(fields["problems"])
    if fields.get("typed_texts"):
        sketch.typed_texts = parse_typed_text_records(fields["typed_texts"])
    sketch.metadata = _extract_metadata(fields, _SKETCH_KEYS)


def assign_object_fields(ink_object: InkObject, fields: Mapping[str, Any]) -> None:
    """Set all of `ink_object` but its label and parts from JSON values, or raise `InkError`."""
    fields = _normalize_keys(fields, _OBJECT_KEYS, "an object")
    if fields.get("confidence") is not None:
        ink_object.confidence = _parse_float(fields["confidence"], '"confidence"')
    ink_object.interspersed = fields.get("interspersed") in (True, "true")
    ink_object.open = fields.get("open") in (True, "true")
    if fields.get("alternatives"):
        pairs = _require_list(fields["alternatives"], "alternatives")
        ink_object.alternatives = tuple(map(_parse_alternative, pairs))
    assign_diagram_fields(ink_object, fields)
    ink_object.metadata = _extract_metadata(fields, _OBJECT_KEYS)


def build_sketch_record(sketch: Sketch) -> dict[str, Any]:
    """Return `sketch` as a JSON-serialisable dict. This inverts `parse_sketch_record`."""
    record: dict[str, Any] = {"id": sketch.id}
    if sketch.writer is not None:
        record["writer"] = sketch.writer
    record["strokes"] = list(map(build_stroke_record, sketch.strokes))
    record["objects"] = [
        {"label": str(item.label), "parts": [[int(index) for index in part] for part in item.parts]}
        | build_object_fields(item)
        for item in sketch.objects
    ]
    return record | build_sketch_fields(sketch)


def build_stroke_record(stroke: Stroke) -> dict[str, Any]:
    """Return `stroke` as a JSON-serialisable dict."""
    record = {"x": convert_to_number_list(stroke.x), "y": convert_to_number_list(stroke.y)}
    if stroke.t is not None:
        record["t"] = convert_to_number_list(stroke.t)
    return record | _rename_reserved_keys(stroke.metadata, _STROKE_KEYS)


def build_sketch_fields(sketch: Sketch) -> dict[str, Any]:
    """Return the JSON values of `sketch` other than its id, writer, strokes and objects."""
    fields: dict[str, Any] = {}
    if sketch.domain is not None:
        fields["domain"] = sketch.domain
    if sketch.problems:
        fields["problems"] = build_problem_records(sketch.problems)
    if sketch.typed_texts:
        fields["typed_texts"] = [
            {key: value for key, value in item._asdict().items() if value is not None}
            for item in sketch.typed_texts
        ]
    return fields | _rename_reserved_keys(sketch.metadata, _SKETCH_KEYS)


def serialize_json(value: object) -> bytes:
    """Return `value` as JSON, or raise `InkError`."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        raise InkError(f"a value cannot be written as JSON: {error}") from None


def convert_to_number_list(values: FloatArray) -> list[float]:
    """Return `values` as a list, of ints if all are integral, so that 307 is not written 307.0."""
    integers = values.clip(-(2**53), 2**53).astype(np.int64)
    return (integers if (integers == values).all() else values).tolist()


def build_object_fields(ink_object: InkObject) -> dict[str, Any]:
    """Return the JSON values of `ink_object` other than its label and parts."""
    record: dict[str, Any] = {}
    if ink_object.confidence is not None:
        record["confidence"] = float(ink_object.confidence)
    if ink_object.interspersed or ink_object.confidence is not None:
        record["interspersed"] = bool(ink_object.interspersed)
    if ink_object.alternatives:
        record["alternatives"] = [
            [str(label), float(probability)] for label, probability in ink_object.alternatives
        ]
    if ink_object.open:
        record["open"] = True
    metadata = _rename_reserved_keys(ink_object.metadata, _OBJECT_KEYS)
    return record | build_diagram_fields(ink_object) | metadata


def _extract_metadata(fields: Mapping[str, Any], standard_keys: frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in standard_keys}


def _rename_reserved_keys(
    metadata: dict[str, Any], standard_keys: frozenset[str]
) -> dict[str, Any]:
    """Append an underscore to each key of `metadata` that would replace a standard key."""
    return {f"{key}_" if key in standard_keys else key: value for key, value in metadata.items()}


def _reject_misspelt_keys(fields: Mapping[str, Any]) -> None:
    """Reject a list of records under a near miss of "strokes" or "objects", if that is absent."""
    missing_keys = [key for key in ("strokes", "objects") if key not in fields]
    for key, value in _extract_metadata(fields, _SKETCH_KEYS).items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            name = "objects" if key in ("labels", "symbols") and "parts" in value[0] else str(key)
            for match in difflib.get_close_matches(name[:100].lower(), missing_keys, 1, 0.82):
                raise InkError(f'unknown key {format_value(key)}; did you mean "{match}"?')


def _parse_quickdraw_record(fields: Mapping[str, Any], default_id: str) -> Sketch:
    """Parse a Quick, Draw! drawing as one object, labelled with its prompt word."""
    drawing = _require_list(fields["drawing"], "drawing")
    if not all(isinstance(stroke, list) and len(stroke) in (2, 3) for stroke in drawing):
        raise InkError("each stroke of a Quick, Draw! drawing must be [xs, ys] or [xs, ys, ts]")
    strokes = parse_strokes([dict(zip("xyt", stroke, strict=False)) for stroke in drawing])
    parts = tuple(Part(i, 0, len(stroke)) for i, stroke in enumerate(strokes) if len(stroke))
    label = _parse_string(fields.get("word"), "word")
    objects = [InkObject(label, parts)] if label and parts else []
    sketch_id = _parse_string(fields.get("key_id"), "key_id") or default_id
    return Sketch(strokes, objects, sketch_id, metadata=_extract_metadata(fields, _QUICKDRAW_KEYS))


def _normalize_keys(
    value: object, standard_keys: frozenset[str], description: str
) -> Mapping[str, Any]:
    """Return the dict `value` with the case and the spaces of its standard keys corrected."""
    if not isinstance(value, dict):
        raise InkError(f"{description} must be a JSON object {{...}}, not {format_value(value)}")
    if standard_keys.issuperset(value):
        return value
    missing_keys = standard_keys.difference(value)
    return {
        name if (name := str(key).strip().lower()) in missing_keys else key: item
        for key, item in value.items()
    }


def _require_list(value: object, key: str) -> list[Any]:
    if isinstance(value, list):
        return value
    if value is None:
        raise InkError(f'"{key}" is missing')
    raise InkError(f'"{key}" must be a list, not {format_value(value)}')


def _parse_string(value: object, key: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(_convert_integral_float(value))
    raise InkError(f'"{key}" must be a string, not {format_value(value)}')


def _parse_float(value: Any, description: str) -> float:
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        raise InkError(
            f"{description} must be a finite number, not {format_value(value)}"
        ) from None


def _convert_integral_float(value: Any) -> Any:
    """Convert a float such as 3.0 to an int, and return any other value unchanged."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parse_strokes(records: list[Any]) -> list[Stroke]:
    """Parse the records of strokes, in batches that share one array, or raise `InkError`.

    Allocating an array per channel would take longer than parsing the JSON.
    """
    check_limit(len(records), MAX_STROKES, "strokes in a sketch")
    if all(isinstance(record, Stroke) for record in records):
        return list(records)
    strokes: list[Stroke] = []
    values: list[Any] = []
    spans: list[_StrokeSpan] = []
    for index, record in enumerate(records):
        try:
            fields = _normalize_keys(record, _STROKE_KEYS, "a stroke")
            x_start = len(values)
            values += _require_list(fields.get("x"), "x")
            y_start = len(values)
            values += _require_list(fields.get("y"), "y")
            t_start = len(values)
            if has_times := fields.get("t") is not None:
                values += _require_list(fields["t"], "t")
        except InkError as error:
            raise InkError(f"stroke {index}: {error}") from None
        metadata = _extract_metadata(fields, _STROKE_KEYS) if len(fields) > 2 + has_times else None
        spans.append((x_start, y_start, t_start, len(values), has_times, metadata))
        if t_start > _VALUES_PER_BATCH or record is records[-1]:
            strokes += _build_stroke_batch(values, spans, len(strokes))
            values, spans = [], []
    return strokes


def _build_stroke_batch(
    values: list[Any], spans: list[_StrokeSpan], first_stroke_index: int
) -> list[Stroke]:
    array = np.empty(len(values))
    try:
        # This is faster than np.array, which first infers the shape of the list.
        struct.pack_into(f"{len(values)}d", array.data, 0, *values)
    except struct.error:
        for stroke_index, span in enumerate(spans, first_stroke_index):
            for key, start, stop in zip("xyt", span[:3], span[1:4], strict=True):
                for point_index, value in enumerate(values[start:stop]):
                    location = f"stroke {stroke_index}: {key} of point {point_index}"
                    array[start + point_index] = _parse_float(value, location)
    return [
        Stroke(
            array[x_start:y_start],
            array[y_start:t_start],
            array[t_start:t_stop] if has_times else None,
            metadata,
        )
        for x_start, y_start, t_start, t_stop, has_times, metadata in spans
    ]


def _parse_objects(records: list[Any]) -> list[InkObject]:
    objects: list[InkObject] = []
    try:
        for record in records:
            objects.append(_parse_object(_normalize_keys(record, _OBJECT_KEYS, "an object")))
    except InkError as error:
        raise InkError(f"object {len(objects)}: {error}") from None
    return objects


def _parse_object(fields: Mapping[str, Any]) -> InkObject:
    label = _parse_string(fields.get("label"), "label")
    if label is None:
        raise InkError('"label" is missing')
    parts = tuple(map(_parse_part, _require_list(fields.get("parts"), "parts")))
    ink_object = InkObject(label, parts)
    if len(fields) > 2:
        assign_object_fields(ink_object, fields)
    return ink_object


def _parse_part(value: object) -> Part:
    if not isinstance(value, list) or len(value) != 3:
        raise InkError(f"a part must be [stroke, start, stop], not {format_value(value)}")
    stroke, start, stop = value
    if type(stroke) is type(start) is type(stop) is int:
        return tuple.__new__(Part, value)  # Twice as fast as Part(...), on a hot path.
    return Part(*map(_parse_index, value))


def _parse_index(value: Any) -> Any:
    """Convert an index that an exporter stored as a string or float. `validate` checks the rest."""
    is_numeric_string = isinstance(value, str) and value.isdecimal() and len(value) < 20
    return int(value) if is_numeric_string else _convert_integral_float(value)


def _parse_alternative(value: object) -> tuple[str, float]:
    if not isinstance(value, list) or len(value) != 2 or not isinstance(value[0], str):
        raise InkError(f"an alternative must be [label, probability], not {format_value(value)}")
    return value[0], _parse_float(value[1], "an alternative's probability")
