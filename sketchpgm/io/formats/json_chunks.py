"""Parsing the JSON of one large sketch in chunks of strokes.

Each chunk's numbers are packed into arrays before the next is parsed. Holding all of them as Python
objects at once would overflow the processor's cache and take several times the memory.
"""

import re
from contextlib import suppress
from typing import Any

import orjson

from sketchpgm.errors import InkError
from sketchpgm.ink import Stroke
from sketchpgm.io.records import parse_strokes

_CHUNK_SIZE = 2**16
_MIN_CHUNK_COUNT = 8
_STROKES_START = re.compile(rb'"strokes"\s*:\s*\[')
_STROKE_SEPARATOR = re.compile(rb"}\s*,(?=\s*{)")
_PLACEHOLDER = "parsed strokes"


def parse_large_sketch(text: bytes | bytearray) -> dict[str, Any] | None:
    """Return the record in `text`, with `Stroke` objects as its "strokes".

    Return None if `text` is small, invalid or not one sketch. The caller then parses it whole,
    which also gives an error its exact location.
    """
    if len(text) < _MIN_CHUNK_COUNT * _CHUNK_SIZE:
        return None
    if not (match := _STROKES_START.search(text, 0, _CHUNK_SIZE)):
        return None
    head, start = text[: match.end()], match.end()
    strokes: list[Stroke] = []
    with suppress(orjson.JSONDecodeError, InkError):
        orjson.loads(head + b"]}")  # This fails unless the key is in the outermost object.
        # A chunk is valid JSON only if its separator is between two strokes.
        with suppress(orjson.JSONDecodeError):
            while separator := _STROKE_SEPARATOR.search(text, start + _CHUNK_SIZE):
                chunk = b"[" + text[start : separator.start()] + b"}]"
                strokes += parse_strokes(orjson.loads(chunk))
                start = separator.end()
        record = orjson.loads(head + orjson.dumps(_PLACEHOLDER) + b"," + text[start:])
        # A duplicate key would have replaced the list that has the placeholder.
        match record:
            case {"strokes": [first, *remainder]} if first == _PLACEHOLDER:
                return record | {"strokes": strokes + parse_strokes(remainder)}
    return None
