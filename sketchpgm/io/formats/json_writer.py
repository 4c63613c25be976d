"""The writer of JSON Lines and JSON."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.limits import MAX_JSON_VALUES, check_limit
from sketchpgm.ink import Sketch
from sketchpgm.io.formats.json_reader import estimate_value_count
from sketchpgm.io.records import build_sketch_record, serialize_json
from sketchpgm.io.streams import write_chunks


def write_json_lines(sketches: Iterable[Sketch], file: BinaryIO) -> None:
    """Write one JSON object per sketch and line."""
    for sketch in sketches:
        file.write(_serialize_sketch(sketch) + b"\n")


def write_json_array(sketches: Iterable[Sketch], file: BinaryIO) -> None:
    """Write one JSON array of sketches. Raise `LimitError` if the reader would reject it."""
    write_chunks(_generate_array_chunks(sketches), file)


def _generate_array_chunks(sketches: Iterable[Sketch]) -> Iterator[str]:
    value_count = 2
    yield "["
    for index, text in enumerate(map(_serialize_sketch, sketches)):
        value_count += estimate_value_count(text) + 1
        check_limit(value_count, MAX_JSON_VALUES, "values in a JSON document; write JSON Lines")
        yield (",\n" if index else "\n") + text.decode()
    yield "\n]\n"


def _serialize_sketch(sketch: Sketch) -> bytes:
    with add_error_context(f"sketch {sketch.id!r}"):
        return serialize_json(build_sketch_record(sketch))
