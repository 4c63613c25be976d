"""Conversion of a DataFrame with one row per point to sketches. The CSV reader uses it too."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from sketchpgm._utils.arrays import BoolArray, IntArray
from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import MAX_STROKES, check_limit, check_point_count
from sketchpgm._utils.text import normalize_label
from sketchpgm.errors import InkError
from sketchpgm.ink import InkObject, Part, Sketch, Stroke
from sketchpgm.ink.references import renumber_objects
from sketchpgm.io.locale_numbers import parse_numeric_columns
from sketchpgm.io.records import assign_object_fields, assign_sketch_fields
from sketchpgm.io.table_headings import (
    NUMERIC_COLUMNS,
    TEXT_COLUMNS,
    compute_time_scale,
    compute_y_scale,
    find_columns,
)
from sketchpgm.io.table_metadata import MetadataColumns

EMPTY_SKETCH_MARKER = "none"
"""The `stroke` value of a row without x and y that represents a sketch without points."""
_MISSING_VALUE = re.compile(r"nan|#?n/a|na|null|-?inf(inity)?|#[a-z/0]+[!?]", re.IGNORECASE)
_TOTALS_CAPTION = re.compile(
    r"(grand |sub)?totals?:?|sum(me|a)?:?|gesamt:?|average:?", re.IGNORECASE
)


def convert_dataframe(
    frame: pd.DataFrame, default_id: str, row_noun: str = "row"
) -> Iterator[Sketch]:
    """Yield the sketches in `frame`, in order of first appearance, without validating them.

    Parameters
    ----------
    frame : DataFrame
        One row per point, with at least the columns x, y and stroke.
    default_id : str
        The id to use if there is no `sketch` column.
    row_noun : str, default "row"
        The word that precedes a row's index label in error messages.

    Raises
    ------
    InkError
        If a required column or cell is missing, or a cell is invalid.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InkError(f"expected a pandas DataFrame, not {type(frame).__name__}")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    table = _PointTable(frame, row_noun)
    sketch_ids = table.strings["sketch"]
    if (sketch_ids != "").any():
        table.check_rows(sketch_ids != "", "the sketch is missing")
    for rows in _group_rows(sketch_ids):
        check_point_count(len(rows))
        yield table.build_sketch(rows, sketch_ids[rows[0]] or default_id)


def _group_rows(keys: np.ndarray) -> list[IntArray]:
    """Return the row indices of each distinct key, in order of first appearance."""
    codes = pd.factorize(keys)[0]
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(keys) else []


def _find_run_bounds(*columns: np.ndarray) -> list[int]:
    """Return 0, each index at which any of `columns` changes, and the length."""
    has_changed = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return [0, *(np.flatnonzero(has_changed) + 1).tolist(), len(columns[0])]


def _format_cell(value: object) -> str:
    # pandas converts an integer column to floats if any cell is empty.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _normalize_stroke_id(text: str) -> str:
    """Return one spelling for each id, so that no stray cell splits a stroke. "" is missing."""
    return "" if _MISSING_VALUE.fullmatch(text) else unicodedata.normalize("NFKC", text)


class _PointTable:
    """The recognised columns of a DataFrame, as validated arrays without the empty rows."""

    def __init__(self, frame: pd.DataFrame, row_noun: str) -> None:
        column_indices = find_columns(frame.columns)
        if missing := [name for name in ("x", "y", "stroke") if name not in column_indices]:
            headings = format_value([str(heading) for heading in frame.columns])
            raise InkError(
                f"no {missing[0]!r} column among {headings}; x, y and stroke are required"
            )
        self._row_labels, self._row_noun = frame.index, row_noun
        columns = {name: frame.iloc[:, index] for name, index in column_indices.items()}
        self.numbers = {name: np.full(len(frame), np.nan) for name in NUMERIC_COLUMNS}
        self.numbers |= parse_numeric_columns(
            {name: columns[name] for name in NUMERIC_COLUMNS if name in columns},
            self._describe_row,
        )
        if "t" in columns and columns["t"].dtype.kind not in "mM":
            self.numbers["t"] = self.numbers["t"] * compute_time_scale(columns["t"].name)
        self.numbers["y"] = self.numbers["y"] * compute_y_scale(
            columns["x"].name, columns["y"].name
        )
        self.strings = {name: np.full(len(frame), "", object) for name in TEXT_COLUMNS}
        for name in columns.keys() & TEXT_COLUMNS:
            codes, unique_values = pd.factorize(columns[name])
            strings = [_format_cell(value) for value in unique_values]
            if name in ("label", "writer"):
                strings = [normalize_label(label) for label in strings]
            elif name == "stroke":
                strings = [_normalize_stroke_id(text) for text in strings]
            elif name != "interspersed":
                # Two spellings of one name, such as NFC and NFD, both become the first.
                spellings: dict[str, str] = {}
                strings = [spellings.setdefault(normalize_label(text), text) for text in strings]
            # The code of an empty cell is -1, which selects the appended empty string.
            self.strings[name] = np.array([*strings, ""], object)[codes]

        lacks_point = np.isnan(self.numbers["x"]) & np.isnan(self.numbers["y"])
        is_used = ~lacks_point | (self.strings["stroke"] != "") | (self.strings["sketch"] != "")
        self._row_labels, lacks_point = self._row_labels[is_used], lacks_point[is_used]
        self.numbers = {name: values[is_used] for name, values in self.numbers.items()}
        self.strings = {name: values[is_used] for name, values in self.strings.items()}
        self._metadata = MetadataColumns(frame[is_used], set(column_indices.values()))
        self._is_point = ~lacks_point | (self.strings["stroke"] != EMPTY_SKETCH_MARKER)
        self._reject_totals_row()
        self.check_rows(
            ~(lacks_point & self._is_point), "x and y are missing; each row must contain a point"
        )
        for name in "xy":
            is_finite = np.isfinite(self.numbers[name])
            self.check_rows(is_finite | ~self._is_point, f"{name} is missing, NaN or infinite")
        self.check_rows(self.strings["stroke"] != "", "the stroke is missing")

    def check_rows(self, is_valid: BoolArray, message: str, rows: IntArray | None = None) -> None:
        """Raise `InkError` at the first invalid row. `is_valid` covers `rows`, by default all."""
        if not is_valid.all():
            index = int(np.argmin(is_valid))
            row = index if rows is None else rows[index]
            raise InkError(f"{self._describe_row(row)}: {message}")

    def build_sketch(self, rows: IntArray, sketch_id: str) -> Sketch:
        """Build one sketch from the rows with indices `rows`."""
        writers = self.strings["writer"][rows]
        writer = next(filter(None, writers), None)
        self.check_rows(
            (writers == writer) | (writers == ""), "a second writer in one sketch", rows
        )
        sketch = Sketch([], id=sketch_id)
        with add_error_context(self._describe_row(rows[0])):
            fields = self._metadata.get_fields("sketch", rows)
            assign_sketch_fields(sketch, fields | {"writer": writer})
        rows = rows[self._is_point[rows]]
        if not len(rows):
            return sketch
        stroke_bounds = _find_run_bounds(self.strings["stroke"][rows])
        check_limit(len(stroke_bounds) - 1, MAX_STROKES, "strokes in a sketch")
        first_rows = rows[stroke_bounds[:-1]]
        self.check_rows(
            ~pd.Index(self.strings["stroke"][first_rows], dtype=object).duplicated(),
            "the rows of this stroke are not contiguous; if the table has several sketches, add "
            "a 'sketch' column",
            first_rows,
        )
        sketch.strokes = [
            self._build_stroke(rows[start:stop]) for start, stop in pairwise(stroke_bounds)
        ]
        sketch.objects = self._build_objects(rows, stroke_bounds)
        return sketch

    def _reject_totals_row(self) -> None:
        """Reject a spreadsheet's final row of sums, which would be read as an outlying point."""
        for column in self.strings.values():
            is_caption = len(column) > 1 and _TOTALS_CAPTION.fullmatch(column[-1])
            if is_caption and column[-2] != column[-1] and self._is_point[-1]:
                raise InkError(
                    f"{self._describe_row(-1)}: {format_value(column[-1])} indicates a row of "
                    "totals; delete the row"
                )

    def _describe_row(self, row: int) -> str:
        return f"{self._row_noun} {self._row_labels[row]}"

    def _build_stroke(self, rows: IntArray) -> Stroke:
        x, y, t = (self.numbers[name][rows] for name in "xyt")
        metadata = self._metadata.get_stroke_metadata(rows)
        if np.isnan(t).all():
            return Stroke(x, y, None, metadata)
        self.check_rows(np.isfinite(t), "t is missing, NaN or infinite", rows)
        return Stroke(x, y, t, metadata)

    def _build_objects(self, rows: IntArray, stroke_bounds: list[int]) -> list[InkObject]:
        """Group rows by label and `object` id, or by run of equal labels if they have no id."""
        labels, object_ids = self.strings["label"][rows], self.strings["object"][rows]
        stroke_indices = np.repeat(np.arange(len(stroke_bounds) - 1), np.diff(stroke_bounds))
        groups: dict[tuple[str, str, int], tuple[list[IntArray], list[Part]]] = {}
        run_index = 0
        for start, stop in pairwise(_find_run_bounds(labels, object_ids, stroke_indices)):
            label, object_id, stroke = labels[start], object_ids[start], int(stroke_indices[start])
            if start and (label, object_id) != (labels[start - 1], object_ids[start - 1]):
                run_index += 1
            if label:
                key = (object_id, label, 0 if object_id else run_index)
                row_runs, parts = groups.setdefault(key, ([], []))
                row_runs.append(rows[start:stop])
                offset = stroke_bounds[stroke]
                parts.append(Part(stroke, start - offset, stop - offset))
        objects = {key: self._build_object(*group) for key, group in groups.items()}
        if not all(object_id.isdecimal() for object_id, _, _ in objects):
            return list(objects.values())
        keys = sorted(objects, key=lambda key: (len(key[0]), key[0]))  # Numeric order.
        # References are `object` ids, which have gaps if rows were deleted.
        objects_by_id = {int(key[0][:100]): objects[key] for key in keys}
        if len(objects_by_id) == len(keys):
            return renumber_objects(objects_by_id)
        return [objects[key] for key in keys]

    def _build_object(self, row_runs: list[IntArray], parts: list[Part]) -> InkObject:
        first_row = row_runs[0][0]
        confidence = float(self.numbers["confidence"][first_row])
        fields = self._metadata.get_fields("object", np.concatenate(row_runs))
        if not np.isnan(confidence):
            fields["confidence"] = confidence
        if self.strings["interspersed"][first_row].lower() in ("true", "yes", "1"):
            fields["interspersed"] = True
        ink_object = InkObject(self.strings["label"][first_row], tuple(parts))
        if fields:
            with add_error_context(self._describe_row(first_row)):
                assign_object_fields(ink_object, fields)
        return ink_object
