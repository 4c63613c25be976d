"""The table columns for the JSON keys that have no standard column.

`sketch.KEY`, `stroke.KEY` and `object.KEY` hold one value, in the first row of its owner. Any other
column has a value per point. A cell is JSON if it parses as JSON, and otherwise text.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import orjson
import pandas as pd

from sketchpgm._utils.arrays import IntArray
from sketchpgm._utils.text import escape_cell, unescape_cell
from sketchpgm.errors import InkError
from sketchpgm.io.locale_numbers import parse_numeric_columns
from sketchpgm.io.records import serialize_json
from sketchpgm.io.table_headings import find_columns

_SCOPED_HEADING = re.compile(r"(sketch|stroke|object)\.(.*)", re.DOTALL)
_NUMBER_CHARACTERS = re.compile(r"[-+\d.,' eE]*")
_MAX_EXACT_DIGITS = 15


def encode_cell(value: Any) -> str:
    """Return the cell for a JSON value. No cell is a spreadsheet formula."""
    if type(value) in (int, float):
        return repr(value)
    if isinstance(value, str) and not _NUMBER_CHARACTERS.fullmatch(value):
        cell = escape_cell(value)
        if _decode_cell(cell) == value:
            return cell
    return serialize_json(value).decode()


def is_point_heading(key: str) -> bool:
    """Return whether a column with the heading `key` is read as a value per point of that name."""
    is_verbatim = bool(key) and escape_cell(key) == key and "\n" not in key
    return is_verbatim and not find_columns([key]) and not _SCOPED_HEADING.fullmatch(key)


class MetadataColumns:
    """The decoded columns of `frame` whose indices are not in `standard_indices`."""

    def __init__(self, frame: pd.DataFrame, standard_indices: Collection[int]) -> None:
        self._columns: dict[str, dict[str, np.ndarray]] = {
            scope: {} for scope in ("sketch", "stroke", "object", "point")
        }
        for index, heading in enumerate(str(heading).strip() for heading in frame.columns):
            # pandas writes its row index as a first column without a heading.
            if index in standard_indices or (index == 0 and heading in ("", "Unnamed: 0")):
                continue
            match = _SCOPED_HEADING.fullmatch(heading)
            scope, key = (match[1], unescape_cell(match[2])) if match else ("point", heading)
            if not heading or key in self._columns[scope]:
                key = f"{key or 'column'} {index + 1}"
            self._columns[scope][key] = _decode_column(frame.iloc[:, index])

    def get_fields(self, scope: str, rows: IntArray) -> dict[str, Any]:
        """Return the first value in `rows` of each column `<scope>.KEY`, by key."""
        fields = {}
        for key, column in self._columns[scope].items():
            value = next((value for value in column[rows] if value is not _EMPTY), _EMPTY)
            if value is not _EMPTY:
                fields[key] = value
        return fields

    def get_stroke_metadata(self, rows: IntArray) -> dict[str, Any]:
        """Return the metadata of the stroke in `rows`. Text that never changes is one value."""
        metadata = self.get_fields("stroke", rows)
        for key, column in self._columns["point"].items():
            values = column[rows].tolist()
            if values.count(values[0]) < len(values) or not isinstance(values[0], str):
                if values.count(_EMPTY) < len(values):
                    metadata[key] = [None if value is _EMPTY else value for value in values]
            else:
                metadata[key] = values[0]
        return metadata


_EMPTY = object()
"""An empty cell, as distinct from JSON's null."""


def _decode_column(column: pd.Series) -> np.ndarray:
    """Return the JSON values of `column` as an array of objects."""
    cells = column.tolist()
    if any(isinstance(cell, str) and "," in cell for cell in cells):
        with suppress(InkError):
            column = pd.Series(parse_numeric_columns({"": column}, str)[""])
            cells = column.tolist()
    decode_cell = cache(_decode_cell)

    def decode_value(cell: object) -> Any:
        if isinstance(cell, str):
            return decode_cell(cell)
        return cell if isinstance(cell, int | float | list | dict) else str(cell)

    values = np.fromiter(map(decode_value, cells), object, len(cells))
    values[column.isna().to_numpy()] = _EMPTY
    return values


def _decode_cell(cell: str) -> Any:
    if not (text := cell.strip()):
        return _EMPTY
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return unescape_cell(text)
    # An identifier with more digits than a float holds stays text.
    is_rounded = isinstance(value, float) and len(text) > _MAX_EXACT_DIGITS and text.isdecimal()
    return text if is_rounded else value
