"""Reading a CSV file as a table of text, with the header found by its expected headings."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import MAX_CELLS, check_limit
from sketchpgm._utils.names import normalize_name
from sketchpgm._utils.text import unescape_cell
from sketchpgm.errors import InkError
from sketchpgm.io.streams import read_file_bytes

_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 100


def read_csv_table(path: Path, expected_headings: Collection[str]) -> tuple[pd.DataFrame, str]:
    """Read the rows after the header, which is the first line with the most `expected_headings`.

    Parameters
    ----------
    path : Path
    expected_headings : collection of str
        Matched in any letter case. The header needs at least one.

    Returns
    -------
    cells : DataFrame
        Stripped text, indexed by line number. Blank lines are skipped.
    delimiter : str

    Raises
    ------
    InkError
        If the file is unreadable or malformed, has no such header, or has a blank line within a
        single column, which is how a spreadsheet saves an empty cell.
    LimitError
        If it has more than `MAX_CELLS` cells.
    """
    content = read_file_bytes(path)
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    try:
        header_line, delimiter, headings = _find_header(stream, expected_headings)
        check_limit(line_count * len(headings), MAX_CELLS, "cells in a CSV file")
        stream.seek(0)
        rows = dict(_iter_rows(islice(stream, header_line, None), header_line, delimiter, headings))
    except UnicodeDecodeError:
        raise InkError('the text is not UTF-8; save the file as "CSV UTF-8"') from None
    except csv.Error as error:
        raise InkError(f"the CSV is truncated or malformed: {error}") from None
    cells = pd.DataFrame(rows.values(), list(rows), headings, dtype=object)
    return cells, delimiter


def _find_header(lines: Iterator[str], expected: Collection[str]) -> tuple[int, str, list[str]]:
    """Return the header's line number, its delimiter and its headings."""
    names = set(map(normalize_name, expected))
    candidates = [
        (line_number, delimiter, [unescape_cell(heading.strip()) for heading in headings])
        for line_number, line in enumerate(islice(lines, _MAX_HEADER_LINE), start=1)
        for delimiter in _DELIMITERS
        for headings in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    counts = [len(names.intersection(map(normalize_name, item[2]))) for item in candidates]
    if not any(counts):
        found = f"; line 1 has {format_value(candidates[0][2])}" if candidates else ""
        raise InkError(f"expected a header with any of the columns {sorted(expected)}{found}")
    return candidates[counts.index(max(counts))]


def _iter_rows(
    lines: Iterator[str], header_line: int, delimiter: str, headings: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and cells."""
    unpadded_lines = (line.lstrip(" ") for line in lines)
    reader = csv.reader(unpadded_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width, blank_line = len(headings), None
    for row in reader:
        line_number, cells = header_line + reader.line_num, [cell.strip() for cell in row]
        if not cells:
            blank_line = blank_line or line_number
        elif any(cells[width:]):
            raise InkError(
                f"line {line_number}: more cells than the header has; "
                "check for decimal commas and unquoted text"
            )
        elif any(headings[len(cells) :]):
            raise InkError(
                f"line {line_number}: fewer cells than the header has; "
                f"write {delimiter!r} for each empty cell, or delete the line"
            )
        elif blank_line and width == 1:
            raise InkError(
                f"line {blank_line}: a blank line in a single column may be an empty cell; "
                "write NA for a missing value, or delete the line"
            )
        else:
            yield line_number, (cells + [""] * width)[:width]
