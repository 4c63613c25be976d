"""The meaning of a table's headings: which column holds what, and in which unit."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from sketchpgm.errors import InkError
from sketchpgm.io.units import MILLIMETRES_PER_UNIT, MILLISECONDS_PER_UNIT

NUMERIC_COLUMNS = ("x", "y", "t", "confidence")
TEXT_COLUMNS = ("sketch", "writer", "stroke", "label", "object", "interspersed")
_ALIASES = {"time": "t", "timestamp": "t", "class": "label", "drawing": "sketch"}
_UNITS = "|".join([*MILLIMETRES_PER_UNIT, *MILLISECONDS_PER_UNIT, "px"])
_CHANNEL_HEADING = re.compile(
    rf"(x|y|t|time|timestamp)(?:\s*[(\[](.*)[)\]]|(?:[ _]in)?[ _/-]+({_UNITS})|(?<=..)({_UNITS}))"
)
_NAME_HEADING = re.compile(
    r"([a-z]+?)(?:[ _-]?(id|name|number|num|no\.?|nr\.?|index|idx|#))?(?:\s*[(\[].*[)\]])?"
)


class _Heading(NamedTuple):
    name: str
    unit: str
    rank: int
    """0 for the canonical name. Of several headings with one name, the lowest rank is used."""


def find_columns(headings: Iterable[object]) -> dict[str, int]:
    """Return the index of each recognised column, by canonical name.

    Raises
    ------
    InkError
        If several headings match one name equally well.
    """
    parsed_headings = list(map(_parse_heading, headings))
    column_indices = {}
    for name in NUMERIC_COLUMNS + TEXT_COLUMNS:
        matches = sorted(
            (heading.rank, index)
            for index, heading in enumerate(parsed_headings)
            if heading.name == name
        )
        if len(matches) > 1 and matches[0][0] == matches[1][0]:
            raise InkError(f"more than one column matches {name!r}")
        if matches:
            column_indices[name] = matches[0][1]
    return column_indices


def compute_time_scale(heading: object) -> float:
    """Return the milliseconds in the unit of a time column, or raise `InkError`."""
    unit = _parse_heading(heading).unit or "ms"
    if unit not in MILLISECONDS_PER_UNIT:
        raise InkError(f"column {heading!r}: unknown unit {unit!r}; use s, ms, us or ns")
    return MILLISECONDS_PER_UNIT[unit]


def compute_y_scale(x_heading: object, y_heading: object) -> float:
    """Return the factor that converts y to the unit of x, or raise `InkError`."""
    x_unit, y_unit = _parse_heading(x_heading).unit, _parse_heading(y_heading).unit
    if x_unit == y_unit or not x_unit or not y_unit:
        return 1.0
    if not {x_unit, y_unit} <= MILLIMETRES_PER_UNIT.keys():
        raise InkError(f"x is in {x_unit!r} and y is in {y_unit!r}; use one unit for both")
    return MILLIMETRES_PER_UNIT[y_unit] / MILLIMETRES_PER_UNIT[x_unit]


def _parse_heading(heading: object) -> _Heading:
    """Parse a heading such as `Stroke ID`, `sketch_name`, `time (s)` or `x_mm`."""
    text = unicodedata.normalize("NFKC", str(heading)).strip().lower()
    if match := _CHANNEL_HEADING.fullmatch(text):
        unit = (match[2] or match[3] or match[4] or "").strip().removeprefix("in ")
        return _Heading(_ALIASES.get(match[1], match[1]), unit, 1)
    if match := _NAME_HEADING.fullmatch(text):
        name = _ALIASES.get(match[1], match[1])
        if name in TEXT_COLUMNS or not match[2]:
            is_weak_match = match[2] not in (None, "id") or match[1] == "drawing"
            return _Heading(name, "", (text != name) + is_weak_match)
    return _Heading("", "", 0)
