"""The reader of CSV with one row per point. It detects the delimiter and skips title lines."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice

import pandas as pd

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import MAX_CELLS, MAX_POINTS, MEGABYTE, check_limit, check_point_count
from sketchpgm._utils.text import unescape_cell
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.io.dataframe import convert_dataframe
from sketchpgm.io.locale_numbers import validate_decimal_separator
from sketchpgm.io.streams import InkFile, read_file_bytes
from sketchpgm.io.table_headings import find_columns

_DELIMITERS = ",;\t| "
_MAX_HEADER_LINE = 100


def read_csv(file: InkFile, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield each sketch with an empty location. `default_id` applies without a `sketch` column."""
    content = read_file_bytes(file)
    if not content or content.isspace():
        return
    try:
        frame = _parse_rows(content)
    except UnicodeDecodeError:
        raise InkError('the text is not UTF-8; save the file as "CSV UTF-8"') from None
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InkError(f"the CSV is truncated or malformed: {cause}") from None
    for sketch in convert_dataframe(frame, default_id, row_noun="line"):
        sketch.id = unescape_cell(sketch.id)
        sketch.writer = sketch.writer and unescape_cell(sketch.writer)
        for ink_object in sketch.objects:
            ink_object.label = unescape_cell(ink_object.label)
        yield "", sketch


def _parse_rows(content: bytearray) -> pd.DataFrame:
    """Return the rows after the header, as strings, indexed by line number."""
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    header_line, delimiter, headings = _read_header(stream)
    column_indices = find_columns(headings)
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    check_limit(line_count * len(headings), MAX_CELLS, "cells in a CSV file")

    if line_count - header_line > MAX_POINTS:
        _check_sketch_sizes(stream, delimiter, column_indices.get("sketch"))
        stream.seek(0)
        _read_header(stream)
    frame = pd.read_csv(
        stream,
        sep=delimiter,
        # The extra column allows a trailing delimiter on each row.
        names=range(len(headings) + 1),
        dtype=object,
        skipinitialspace=True,
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=[""],
    )
    if not isinstance(frame.index, pd.RangeIndex):
        raise InkError(f"line {header_line + 1}: more cells than the header has")
    frame.index += header_line + 1
    if (overlong_line := frame.pop(len(headings)).first_valid_index()) is not None:
        raise InkError(f"line {overlong_line}: more cells than the header has")
    frame.columns = headings
    if len(frame) > 1 and not content.endswith((b"\n", b"\r")):
        _reject_truncated_row(content, delimiter, frame.index[-1], column_indices.get("label"))
    # Concatenated files repeat their header.
    x_index = column_indices["x"]
    frame = frame[frame.iloc[:, x_index] != headings[x_index]]
    if delimiter == ";":
        channel_indices = [column_indices[name] for name in "xyt" if name in column_indices]
        validate_decimal_separator(frame.iloc[:, channel_indices])
    return frame


def _reject_truncated_row(
    content: bytearray, delimiter: str, line_number: int, label_column: int | None
) -> None:
    """Reject a last line without a line break if it has fewer cells or only part of a label."""
    lines = content[-MEGABYTE:].decode(errors="ignore").splitlines()[-2:]
    if len(lines) < 2 or any(line.count('"') % 2 for line in lines):
        return  # A quoted cell spans several lines.
    previous, last = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    while previous and not previous[-1].strip():
        previous.pop()
    is_truncated = len(last) < len(previous) and any(map(str.strip, last))
    if label_column == len(last) - 1 == len(previous) - 1:
        label, previous_label = last[-1].strip(), previous[-1].strip()
        is_truncated = label not in ("", previous_label) and previous_label.startswith(label)
    if is_truncated:
        raise InkError(
            f"line {line_number}: the last row, {format_value(lines[-1])}, looks truncated; "
            "if it is complete, end it with a line break"
        )


def _read_header(lines: Iterable[str]) -> tuple[int, str, list[str]]:
    """Consume `lines` through the header. Return its line number, delimiter and headings."""
    for line_number, line in enumerate(islice(lines, _MAX_HEADER_LINE), 1):
        for delimiter in _DELIMITERS:
            headings = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if {"x", "y"} <= {heading.strip().lower()[:1] for heading in headings}:
                with add_error_context(f"line {line_number}"):
                    column_names = find_columns(headings).keys()
                # A title can contain "x and y", so a space-delimited header also needs "stroke".
                if column_names >= ({"x", "y", "stroke"} if delimiter == " " else {"x", "y"}):
                    return line_number, delimiter, headings
    raise InkError(
        f"no header with the columns x, y and stroke in the first {_MAX_HEADER_LINE} lines"
    )


def _check_sketch_sizes(
    stream: io.TextIOWrapper, delimiter: str, sketch_column: int | None
) -> None:
    """Reject a sketch with too many points before any number is parsed."""
    row_counts = pd.Series(dtype=int)
    column = sketch_column or 0
    for chunk in pd.read_csv(
        stream,
        sep=delimiter,
        header=None,
        usecols=[column],
        dtype="category",
        chunksize=MAX_POINTS // 8,
    ):
        counts = chunk[column].value_counts()
        row_counts = row_counts.add(counts.set_axis(counts.index.astype(str)), fill_value=0)
        check_point_count(row_counts.sum() if sketch_column is None else row_counts.max())
