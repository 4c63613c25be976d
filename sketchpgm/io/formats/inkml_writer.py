"""The writer of W3C InkML."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from sketchpgm.ink import InkObject, Sketch, Stroke
from sketchpgm.io.formats.inkml_annotations import format_annotation, format_annotation_fields
from sketchpgm.io.formats.inkml_traces import KEY_BY_CHANNEL
from sketchpgm.io.records import build_object_fields, build_sketch_fields, convert_to_number_list
from sketchpgm.io.streams import write_chunks

_HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n<ink xmlns="http://www.w3.org/2003/InkML">\n'
_CHANNEL_BY_KEY = {key: channel for channel, key in KEY_BY_CHANNEL.items()}
_RESERVED_CHANNELS = ("X", "Y", "T", "S", *KEY_BY_CHANNEL)
_CHANNEL_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)
_BRUSH_COLOR = re.compile(r"#[0-9A-Fa-f]{6}")


def write_inkml(sketches: Iterable[Sketch], file: BinaryIO) -> None:
    """Write one trace group per sketch, containing its traces and one trace group per object."""
    write_chunks(_generate_inkml_chunks(sketches), file)


class _Definitions:
    """The contexts and brushes of a file. Each is written before the first sketch that uses it."""

    def __init__(self) -> None:
        self._id_by_content: dict[str, str] = {}
        self._pending: list[str] = []

    def format_reference(self, tag: str, content: str) -> str:
        """Return the attribute that refers to the `tag` element with `content`."""
        if content not in self._id_by_content:
            element_id = self._id_by_content[content] = f"{tag}{len(self._id_by_content)}"
            self._pending.append(f'<{tag} xml:id="{element_id}">{content}</{tag}>\n')
        return f' {tag}Ref="#{self._id_by_content[content]}"'

    def flush_markup(self) -> str:
        """Return the definitions that have not been written yet."""
        markup, self._pending = "".join(self._pending), []
        return markup and f"<definitions>\n{markup}</definitions>\n"


def _generate_inkml_chunks(sketches: Iterable[Sketch]) -> Iterator[str]:
    yield _HEADER
    definitions = _Definitions()
    for sketch_index, sketch in enumerate(sketches):
        id_prefix = f"s{sketch_index}-"
        traces = [
            _format_trace(stroke, f"{id_prefix}{index}", definitions)
            for index, stroke in enumerate(sketch.strokes)
        ]
        fields = {} if sketch.writer is None else {"writer": sketch.writer}
        annotations = format_annotation_fields(fields | build_sketch_fields(sketch))
        yield definitions.flush_markup()
        yield f"<traceGroup>{format_annotation('sketch', sketch.id)}{annotations}\n"
        yield from traces
        yield from (_format_object(ink_object, id_prefix) for ink_object in sketch.objects)
        yield "</traceGroup>\n"
    yield "</ink>\n"


def _format_object(ink_object: InkObject, id_prefix: str) -> str:
    fields = build_object_fields(ink_object)
    annotations = format_annotation("truth", ink_object.label)
    if "text" in fields:
        annotations += format_annotation("transcription", fields.pop("text"))
    views = "".join(
        f'<traceView traceDataRef="#{id_prefix}{stroke}" from="{start + 1}" to="{stop}"/>'
        for stroke, start, stop in ink_object.parts
    )
    return f"<traceGroup>{annotations}{format_annotation_fields(fields)}{views}</traceGroup>\n"


def _format_trace(stroke: Stroke, trace_id: str, definitions: _Definitions) -> str:
    """Return the trace. Metadata that is neither a channel nor a brush is in a group around it."""
    channels = {"X": convert_to_number_list(stroke.x), "Y": convert_to_number_list(stroke.y)}
    if stroke.t is not None:
        channels["T"] = convert_to_number_list(stroke.t)
    brush, fields = "", {}
    for key, value in stroke.metadata.items():
        if _fits_channel(stroke, key) and key.upper() not in map(str.upper, channels):
            channels[_CHANNEL_BY_KEY.get(key, key)] = value
        elif _fits_brush(key, value):
            brush += f'<brushProperty name="{key}" value="{value}"/>'
        else:
            fields[key] = value
    trace_format = "".join(
        f'<channel name="{name}" type="double"{' units="ms"' if name == "T" else ""}/>'
        for name in channels
    )
    references = definitions.format_reference(
        "context", f"<traceFormat>{trace_format}</traceFormat>"
    ) + (brush and definitions.format_reference("brush", brush))
    points = ", ".join(" ".join(map(str, point)) for point in zip(*channels.values(), strict=True))
    # The InkML trace grammar allows no plus sign in an exponent.
    trace = f'<trace xml:id="{trace_id}"{references}>{points.replace("e+", "e")}</trace>'
    if not fields:
        return trace + "\n"
    annotations = format_annotation("stroke", trace_id) + format_annotation_fields(fields)
    return f"<traceGroup>{annotations}{trace}</traceGroup>\n"


def _fits_channel(stroke: Stroke, key: str) -> bool:
    has_valid_name = _CHANNEL_NAME.fullmatch(key) and key.upper() not in _RESERVED_CHANNELS
    is_channel = has_valid_name and len(stroke) and stroke.is_channel(key)
    return bool(is_channel) and all(map(_is_exact_float, stroke.metadata[key]))


def _fits_brush(key: str, value: Any) -> bool:
    if key == "color":
        return isinstance(value, str) and bool(_BRUSH_COLOR.fullmatch(value))
    return key == "width" and _is_exact_float(value)


def _is_exact_float(value: Any) -> bool:
    return (
        math.isfinite(value)
        if isinstance(value, float)
        else type(value) is int and abs(value) < 2**53
    )
