"""Input limits. They are far above real use, and reject a file before it exhausts memory."""

from sketchpgm.errors import LimitError

MEGABYTE = 1 << 20
MAX_POINTS = 2_000_000
"""Points in one sketch."""
MAX_STROKES = 250_000
"""Strokes in one sketch."""
MAX_MAGNITUDE = 1e30
"""Absolute value of a coordinate or timestamp. Products of several such values stay finite."""
MAX_BYTES = 128 * MEGABYTE
"""Size of a document, of a line, and of the data decompressed from one megabyte of gzip."""
MAX_DEPTH = 100
"""Nesting depth of XML elements, references and Python lists."""
MAX_JSON_VALUES = 8_000_000
"""Values in a JSON document or line. A list or object counts as three, for its memory cost."""
MAX_XML_TAGS = 4_000_000
"""Tags in an XML document."""
MAX_REFERENCES = 1_000_000
"""References to traces in an InkML file, counted each time that a view resolves one."""
MAX_WHITEOUT_SAMPLES = 20_000_000
"""Points that are tested for being under whiteout, on one page."""
MAX_CELLS = 50_000_000
"""Lines times columns of a CSV file."""


def check_limit(count: int, limit: int, description: str) -> None:
    """Raise `LimitError` if `count` exceeds `limit`. `description` names what is counted."""
    if count > limit:
        raise LimitError(f"exceeds the limit of {limit:,} {description}")


def check_point_count(count: int) -> None:
    """Raise `LimitError` if `count` exceeds `MAX_POINTS`."""
    check_limit(count, MAX_POINTS, "points in a sketch")


def check_depth(depth: int) -> None:
    """Raise `LimitError` if `depth` exceeds `MAX_DEPTH`."""
    check_limit(depth, MAX_DEPTH, "levels of nesting")


def check_byte_count(count: int, description: str) -> None:
    """Raise `LimitError` if `count` exceeds `MAX_BYTES`. `description` ends the message."""
    if count > MAX_BYTES:
        raise LimitError(f"exceeds the limit of {MAX_BYTES // MEGABYTE} MB {description}")
