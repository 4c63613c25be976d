"""The result tables of an experiment, and their formatting as text."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from sketchpgm._utils.text import escape_markup

TableRow = dict[str, Any]


class ResultTable(NamedTuple):
    """A DataFrame with the text that accompanies it in the report."""

    name: str
    """The key in `ExperimentResults`, and the stem of the CSV file."""
    title: str
    note: str
    frame: pd.DataFrame
    is_headline: bool = False
    """Whether `sketchpgm run` prints the table, and the report shows it at the top."""
    best_rows: frozenset[int] = frozenset()
    """The indices of the rows that the report marks as the best."""


class ExperimentResults(Mapping[str, pd.DataFrame]):
    """A mapping from table name to DataFrame, as in `results["summary"]`.

    Parameters
    ----------
    tables : iterable of ResultTable
        The tables, in report order.
    """

    def __init__(self, tables: Iterable[ResultTable]) -> None:
        self.tables = {table.name: table for table in tables}

    @property
    def headline_tables(self) -> list[ResultTable]:
        """The tables that summarise the experiment."""
        return [table for table in self.tables.values() if table.is_headline]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name].frame

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __repr__(self) -> str:
        return f"<ExperimentResults: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        return "".join(
            f"<h4>{escape_markup(table.title)}</h4>"
            + pd.DataFrame(format_rows(table.frame)).to_html(index=False)
            for table in self.headline_tables
        )


def format_rows(frame: pd.DataFrame, include_intervals: bool = True) -> list[dict[str, str]]:
    """Format the cells of a result table for display.

    Parameters
    ----------
    frame : DataFrame
        A result table.
    include_intervals : bool
        Whether to append the columns `x_low` and `x_high` to the cell of `x`, as "(low to high)".
        They are never returned as separate columns.

    Returns
    -------
    list of dict
        The text of each row, keyed by column name.
    """
    rows = []
    for record in frame.to_dict("records"):
        row = {}
        for column, value in record.items():
            if column.endswith(("_low", "_high")):
                continue
            row[column] = _format_result_value(column, value)
            bounds = record.get(f"{column}_low"), record.get(f"{column}_high")
            if include_intervals and pd.notna(bounds[0]):
                low, high = (_format_result_value(column, bound) for bound in bounds)
                row[column] += f" ({low} to {high})"
        rows.append(row)
    return rows


def _format_result_value(column: str, value: Any) -> str:
    """Format `value` with the precision appropriate to `column`."""
    if pd.isna(value):
        return "-"
    if not isinstance(value, float):
        return str(value)
    if column.endswith("_p"):
        return f"{value:.2g}"
    if column in ("ece", "auroc", "r_squared"):
        return f"{value:.3f}"
    # A column name with a dot is a config key of the grid.
    if "." in column or column.endswith(("_ms", "_s", "ratio")):
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
    return f"{value:.1f}"
