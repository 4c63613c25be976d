"""Parsing of numeric table columns with locale-specific decimal and thousands separators."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.error_context import format_value
from sketchpgm.errors import InkError

_SPACE_GROUPING = re.compile("(?<=\\d)[ '\u00a0\u2009\u202f\u2019](?=\\d{3}(?!\\d))")
_POINT_GROUPED_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,2}(?P<groups>(\.\d{3})*))")
_AMBIGUITY_MESSAGE = (
    "could be a decimal or a thousands separator; save the file with commas between cells, "
    "decimal points and no thousands separator"
)
_MISSING_VALUES = {"", "na", "n/a", "#n/a", "null", "none", "<na>", "-"}
_PATTERN_BY_DECIMAL_SEPARATOR = {
    ".": re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?"),
}


def parse_numeric_columns(
    columns: dict[str, pd.Series], describe_row: Callable[[int], str]
) -> dict[str, FloatArray]:
    """Convert columns to floats. All columns must use the same decimal separator.

    Parameters
    ----------
    columns : dict of str to Series
        Numbers, strings, datetimes or timedeltas. The last two become elapsed milliseconds.
    describe_row : callable
        Maps a row index to its location, for error messages.

    Returns
    -------
    dict of str to ndarray of shape (rows,)
        NaN marks an empty cell.

    Raises
    ------
    InkError
        If a cell is not a number, or the decimal separator is ambiguous or inconsistent.
    """
    try:
        return {name: _cast_to_float(column) for name, column in columns.items()}
    except TypeError, ValueError, OverflowError:
        pass
    cells = {name: [_normalize_cell(cell) for cell in column] for name, column in columns.items()}
    separator = _detect_decimal_separator(cells, describe_row)
    translation = str.maketrans({"." if separator == "," else ",": None, separator: "."})
    numbers = {name: np.empty(len(column)) for name, column in cells.items()}
    for name, column in cells.items():
        for row, cell in enumerate(column):
            try:
                if cell != "nan" and not _PATTERN_BY_DECIMAL_SEPARATOR[separator].fullmatch(cell):
                    raise ValueError
                numbers[name][row] = float(cell.translate(translation))
            except ValueError:
                hint = f" with the decimal separator {separator!r}, like the other cells"
                raise InkError(
                    f"{describe_row(row)}: {name} must be a finite number"
                    f"{hint if _list_valid_separators(cell) else ''}, "
                    f"not {format_value(columns[name].iloc[row])}"
                ) from None
    return numbers


def validate_decimal_separator(cells: pd.DataFrame) -> None:
    """Raise `InkError` if the points in `cells` could be thousands separators.

    That is the case if one column has values such as both 950 and 1.200, and every cell is a valid
    integer with `.` as its thousands separator. The index of `cells` holds line numbers.
    """
    ambiguous_cell = None
    for _, column in cells.items():
        example_by_has_point = {}
        for line_number, cell in column.dropna().items():
            if not (match := _POINT_GROUPED_INTEGER.fullmatch(cell.strip())):
                return
            example = f"line {line_number}: {format_value(cell)}"
            example_by_has_point[bool(match["groups"])] = example
        if len(example_by_has_point) == 2:
            ambiguous_cell = example_by_has_point[True]
    if ambiguous_cell:
        raise InkError(f"{ambiguous_cell}, where the point {_AMBIGUITY_MESSAGE}")


def _cast_to_float(column: pd.Series) -> FloatArray:
    if column.dtype.kind in "mM":
        column = (column - column.min()) / pd.Timedelta(milliseconds=1)
    return column.to_numpy(np.float64, na_value=np.nan)


def _normalize_cell(cell: object) -> str:
    text = _SPACE_GROUPING.sub("", str(cell).strip().lstrip("'").replace("\u2212", "-")).lower()
    return "nan" if text in _MISSING_VALUES else text


def _list_valid_separators(cell: str) -> list[str]:
    """Return the decimal separators under which `cell` is a valid number."""
    patterns = _PATTERN_BY_DECIMAL_SEPARATOR.items()
    return [separator for separator, pattern in patterns if pattern.fullmatch(cell)]


def _detect_decimal_separator(
    cells: dict[str, list[str]], describe_row: Callable[[int], str]
) -> str:
    """Return the decimal separator of the first unambiguous number."""
    ambiguous_cell = None
    for name, column in cells.items():
        for row, cell in enumerate(column):
            if "," in cell or "." in cell:
                separators = _list_valid_separators(cell)
                if len(separators) == 1:
                    return separators[0]
                if separators and "," in cell and ambiguous_cell is None:
                    ambiguous_cell = f"{describe_row(row)}: {name} is {format_value(cell)}"
    if ambiguous_cell:
        raise InkError(f"{ambiguous_cell}, where the comma {_AMBIGUITY_MESSAGE}")
    return "."
