"""The reader of JSON Lines (one sketch per line) and JSON (one sketch or a list of them).

The JSON of a drawing application is recognised by its content, and passed to its own reader.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice
from pkgutil import resolve_name
from typing import Any

import numpy as np
import orjson

from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.limits import MAX_JSON_VALUES, check_limit
from sketchpgm.errors import InkError, LimitError
from sketchpgm.ink import Sketch
from sketchpgm.io.formats.json_chunks import parse_large_sketch
from sketchpgm.io.records import parse_sketch_record
from sketchpgm.io.streams import InkFile, read_file_bytes, read_lines

_COUNTING_BLOCK_SIZE = 2**16
_NON_FINITE_LITERAL = re.compile(r"[-+]?(nan|inf)", re.IGNORECASE)
_TRUNCATED_MESSAGE = "unexpected end of JSON; the file may be truncated"


def read_json(file: InkFile, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield each sketch with its location in the file.

    A sketch without an id gets `default_id`, with a number appended if the file has several.
    """
    records = _read_records(file)
    first_records = list(islice(records, 2))
    for number, (location, record) in enumerate(chain(first_records, records), 1):
        sketch_id = default_id if len(first_records) == 1 else f"{default_id}-{number}"
        if application := _detect_application(record):
            reader = resolve_name(f"{__package__}.{application}_reader:read_{application}")
            yield from reader(record, sketch_id)
            continue
        with add_error_context(location):
            sketch = parse_sketch_record(record, sketch_id)
        yield location, sketch


def estimate_value_count(text: bytes | bytearray) -> int:
    """Estimate the number of JSON values in `text`, as `MAX_JSON_VALUES` counts them."""
    # NumPy compares with SIMD, unlike `bytes.count`. The blocks bound its temporary arrays.
    codes, value_count = np.frombuffer(text, np.uint8), 0
    for start in range(0, len(codes), _COUNTING_BLOCK_SIZE):
        block = codes[start : start + _COUNTING_BLOCK_SIZE]
        commas, brackets, braces = (np.count_nonzero(block == code) for code in b",[{")
        value_count += int(commas + 2 * (brackets + braces))
    return value_count


def _detect_application(record: object) -> str | None:
    if not isinstance(record, dict) or "strokes" in record:
        return None
    if str(record.get("type")).startswith("excalidraw"):
        return "excalidraw"
    if "tldrawFileFormatVersion" in record:
        return "tldraw"
    if isinstance(record.get("document"), dict) and "pageStates" in record["document"]:
        raise InkError("the file is from tldraw 1; open it in the current tldraw and save it again")
    data = record.get("data")
    is_rnote = isinstance(data, dict) and data.keys() & {"engine_snapshot", "store_snapshot"}
    return "rnote" if is_rnote else None


def _read_records(file: InkFile) -> Iterator[tuple[str, object]]:
    is_first_value = True
    for line_number, line in enumerate(read_lines(file), 1):
        if line.startswith(codecs.BOM_UTF8):
            line = line[len(codecs.BOM_UTF8) :]
        if line_number == 1 and line.startswith(b"RNOTE"):
            raise InkError("Rnote's binary format is not supported; export the file as .xopp")
        if not line or line.isspace():
            continue
        try:
            value = parse_json(line, line_number)
        except InkError as error:
            if not is_first_value or not str(error).endswith(_TRUNCATED_MESSAGE):
                raise
            break  # The first value continues on the next line, so the file is one document.
        is_first_value = False
        yield from _extract_records(value, f"line {line_number}")
    else:
        return
    document = read_file_bytes(file)
    if document.startswith(codecs.BOM_UTF8):
        del document[: len(codecs.BOM_UTF8)]
    yield from _extract_records(parse_json(document, 1), "the document")


def _extract_records(value: object, location: str) -> Iterator[tuple[str, object]]:
    """Yield the records in one record, a list of them, or `{"sketches": [...]}`."""
    if isinstance(value, dict) and isinstance(value.get("sketches"), list):
        value = value["sketches"]
    if isinstance(value, list):
        yield from ((f"{location}, item {index}", item) for index, item in enumerate(value))
    else:
        yield location, value


def parse_json(text: bytes | bytearray, first_line_number: int = 1) -> Any:
    """Parse `text`, or raise `InkError` or `LimitError` with the line and the cause."""
    # A shorter text cannot exceed the limit.
    if len(text) > MAX_JSON_VALUES // 3:
        with add_error_context(f"line {first_line_number}"):
            value_count = estimate_value_count(text)
            check_limit(value_count, MAX_JSON_VALUES, "values in one JSON document or line")
    try:
        return parse_large_sketch(text) or orjson.loads(text)
    except orjson.JSONDecodeError as error:
        location = f"line {first_line_number + error.lineno - 1}, column {error.colno}"
        if "depth" in error.msg or "recursion" in error.msg:
            raise LimitError(f"{location}: exceeds the limit of 1,024 levels of nesting") from None
        raise InkError(f"{location}: {_describe_decode_error(error)}") from None


def _describe_decode_error(error: orjson.JSONDecodeError) -> str:
    if "UTF-8" in error.msg:
        return "the text is not UTF-8; save the file as UTF-8"
    if _NON_FINITE_LITERAL.match(error.doc, error.pos) or "infinity" in error.msg:
        return "a number is NaN or infinite; coordinates and times must be finite"
    if "end of data" in error.msg:
        return _TRUNCATED_MESSAGE
    return f"not valid JSON ({error.msg})"
