"""The writer of CSV and TSV, with one row per point."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, BinaryIO

from sketchpgm._utils.limits import MAX_CELLS, check_limit
from sketchpgm._utils.text import escape_cell
from sketchpgm.ink import Sketch, Stroke
from sketchpgm.ink.parts import compute_point_owners, compute_stroke_offsets
from sketchpgm.io.dataframe import EMPTY_SKETCH_MARKER
from sketchpgm.io.records import build_object_fields, build_sketch_fields, convert_to_number_list
from sketchpgm.io.streams import write_chunks
from sketchpgm.io.table_metadata import encode_cell, is_point_heading

_OBJECT_COLUMNS = ("label", "object", "confidence", "interspersed")
_COLUMNS = ("sketch", "writer", "stroke", "x", "y", "t", *_OBJECT_COLUMNS)

type _CellRun = tuple[str, int, Sequence[Any]]
"""A heading, the index of a row in its sketch, and the values from that row downwards."""


def write_csv(sketches: Iterable[Sketch], file: BinaryIO) -> None:
    """Write comma-separated rows."""
    write_chunks(_generate_table_chunks(sketches, ","), file)


def write_tsv(sketches: Iterable[Sketch], file: BinaryIO) -> None:
    """Write tab-separated rows."""
    write_chunks(_generate_table_chunks(sketches, "\t"), file)


def _generate_table_chunks(sketches: Iterable[Sketch], delimiter: str) -> Iterator[str]:
    # The header depends on every sketch. The limit on cells bounds the memory that they take.
    entries = []
    headings: dict[str, None] = {}
    row_count = empty_stroke_count = 0
    for sketch in sketches:
        runs = list(_list_metadata_cells(sketch))
        entries.append((sketch, runs))
        headings |= dict.fromkeys(heading for heading, _, _ in runs)
        row_count += sketch.n_points or 1
        empty_stroke_count += sum(not len(stroke) for stroke in sketch.strokes)
        cell_count = (row_count + 1) * (len(_COLUMNS) + len(headings))
        check_limit(cell_count, MAX_CELLS, "cells in a CSV file; JSON Lines has no such limit")
    if empty_stroke_count:
        warnings.warn(
            f"CSV cannot hold strokes without points; {empty_stroke_count} left out", stacklevel=2
        )
    yield _format_rows([(*_COLUMNS, *headings)], delimiter)
    for sketch, runs in entries:
        columns = {heading: [""] * (sketch.n_points or 1) for heading in headings}
        for heading, row, values in runs:
            columns[heading][row : row + len(values)] = map(encode_cell, values)
        rows: Iterable[Iterable[object]] = _generate_point_rows(sketch)
        if columns:
            rows = map(chain, rows, zip(*columns.values(), strict=True), strict=True)
        yield _format_rows(rows, delimiter)


def _format_rows(rows: Iterable[Iterable[object]], delimiter: str) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def _list_metadata_cells(sketch: Sketch) -> Iterator[_CellRun]:
    """Yield the cells outside the standard columns."""
    offsets = compute_stroke_offsets(sketch.strokes).tolist()
    for stroke, row in zip(sketch.strokes, offsets, strict=False):
        for key, value in stroke.metadata.items() if len(stroke) else ():
            if (values := _get_point_values(stroke, key)) is not None:
                yield key, row, values
            else:
                yield _format_heading("stroke", key), row, [value]
    for ink_object in sketch.objects:
        stroke_index, start, _ = min(ink_object.parts)
        for key, value in build_object_fields(ink_object).items():
            if key not in _OBJECT_COLUMNS[2:]:
                yield _format_heading("object", key), offsets[stroke_index] + start, [value]
    for key, value in build_sketch_fields(sketch).items():
        yield _format_heading("sketch", key), 0, [value]


def _format_heading(scope: str, key: str) -> str:
    return f"{scope}.{escape_cell(key).replace('\n', '_x000A_')}"


def _get_point_values(stroke: Stroke, key: str) -> Sequence[Any] | None:
    """Return the value at each point, if a column of them reads back as `stroke.metadata[key]`."""
    value = stroke.metadata[key]
    if not is_point_heading(key):
        return None
    if isinstance(value, str):
        return [value] * len(stroke)
    if not stroke.is_channel(key):
        return None
    is_constant_text = isinstance(value[0], str) and len(set(map(str, value))) == 1
    return None if is_constant_text else value


def _generate_point_rows(sketch: Sketch) -> Iterator[tuple[object, ...]]:
    sketch_cells = escape_cell(sketch.id), escape_cell(sketch.writer or "")
    if not sketch.n_points:
        yield *sketch_cells, EMPTY_SKETCH_MARKER, *[""] * (len(_COLUMNS) - 3)
    object_cells: list[tuple[object, ...]] = [
        (escape_cell(item.label), index, item.confidence, "true" if item.interspersed else "")
        for index, item in enumerate(sketch.objects)
    ]
    # An unlabelled point has owner -1, which selects this last entry.
    object_cells.append(("",) * len(_OBJECT_COLUMNS))
    offsets = compute_stroke_offsets(sketch.strokes).tolist()
    point_owners = compute_point_owners(sketch.objects, offsets).tolist()
    for index, stroke in enumerate(sketch.strokes):
        xs, ys = convert_to_number_list(stroke.x), convert_to_number_list(stroke.y)
        times = repeat("") if stroke.t is None else convert_to_number_list(stroke.t)
        owners = point_owners[offsets[index] : offsets[index + 1]]
        for x, y, t, owner in zip(xs, ys, times, owners, strict=False):
            yield *sketch_cells, index, x, y, t, *object_cells[owner]
