"""The CSV files of the `dbn` commands: a row per frame, and a column per node or input."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.atomic import atomic_write
from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.text import escape_cell, unescape_cell
from sketchpgm.cli.formatting import escape_for_terminal, format_count
from sketchpgm.dbn import Evidence, Network, Node, Posteriors, build_dataframe, split_dataframe
from sketchpgm.dbn.dataframes import SEQUENCE_COLUMN, list_node_columns
from sketchpgm.dbn.evidence import list_inputs
from sketchpgm.dbn.serialization.states import format_state
from sketchpgm.errors import NetworkError
from sketchpgm.io.csv_table import read_csv_table
from sketchpgm.io.locale_numbers import parse_numeric_columns, validate_decimal_separator

MAX_SAMPLED_CELLS = 5_000_000
"""Rows times columns of `dbn sample`, chosen so that the file can be read back."""

_TOTAL_LABELS = {"total", "totals", "grand total"}
_MISSING_MARKERS = {"", "?", "na", "n/a", "#n/a", "nan", "<na>", "null"}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")
_WHOLE_DECIMAL = re.compile(r"(-?\d+)[.,]0{1,2}")
_SEQUENCE_PREFIX = re.compile(r"sequence (\d+): ")
_FRAME_INDEX = re.compile(r"\bframe (\d+)")


@dataclass(frozen=True)
class Dataset:
    """The content of a data file.

    Attributes
    ----------
    path : Path
    cells : DataFrame
        The text of every column, indexed by line number.
    values : DataFrame
        The columns that were read as evidence, with NaN where a value is missing.
    sequences : list of Evidence
    ignored_headings : list of str
        The columns that were not read.
    """

    path: Path
    cells: pd.DataFrame
    values: pd.DataFrame
    sequences: list[Evidence]
    ignored_headings: list[str]

    def print_summary(self) -> None:
        """Print how the file was interpreted, so that a misnamed column is noticed."""
        frame_count = len(self.values)
        counts = self.values.drop(columns=SEQUENCE_COLUMN, errors="ignore").count()
        observed = [
            str(name) if count == frame_count else f"{name} (in {format_count(count, 'frame')})"
            for name, count in counts[counts > 0].items()
        ]
        sequences = format_count(len(self.sequences), "sequence")
        print(f"Read {format_count(frame_count, 'frame')} in {sequences}")
        for title, names in (("observed", observed), ("ignored", self.ignored_headings)):
            if names:
                print(f"  {title}: {escape_for_terminal(', '.join(names))}")

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Replace the sequence and frame indices in a `NetworkError` by the file and the line."""
        try:
            yield
        except NetworkError as error:
            message = str(error)
            if (match := _SEQUENCE_PREFIX.match(message)) and (
                labels := self.sequences[int(match[1])].labels
            ):
                message = _FRAME_INDEX.sub(
                    lambda frame: f"line {labels.row_index[int(frame[1])]}", message[match.end() :]
                )
            raise NetworkError(f"{self.path}: {message}") from None


def list_columns(network: Network) -> list[str]:
    """Return the names of the columns that a data file may supply."""
    node_columns = [column for name in network.nodes for column in list_node_columns(network, name)]
    return list(dict.fromkeys([*node_columns, *list_inputs(network), SEQUENCE_COLUMN]))


def list_hidden_columns(network: Network, names: Iterable[str] | None) -> list[str]:
    """Return the columns of the nodes in `--hide`, or raise `NetworkError`."""
    columns = []
    for name in names or ():
        if (node := match_name(name, network.nodes)) is None:
            hint = format_suggestion(name, network.nodes)
            raise NetworkError(f"--hide {name}: the network has no such node; {hint}")
        columns += list_node_columns(network, node)
    return columns


def read_dataset(
    network: Network,
    path: Path,
    hidden_names: Iterable[str] | None,
    assignments: Iterable[str] | None,
) -> Dataset:
    """Read the evidence in a CSV file.

    Parameters
    ----------
    network : Network
    path : Path
    hidden_names, assignments : iterable of str, optional
        The arguments of `--hide` and of `--column`.

    Returns
    -------
    Dataset

    Raises
    ------
    SketchpgmError
        If the file is unreadable, lacks the network's columns, or has an invalid cell.
    """
    overrides = _parse_column_assignments(network, assignments or ())
    expected = {name: name for name in list_columns(network) if name not in overrides.values()}
    expected |= overrides
    hidden_columns = list_hidden_columns(network, hidden_names)
    with add_error_context(path):
        cells, headings = _read_columns(path, expected)
        cells = _drop_repeated_headers(network, cells, headings)
        for name in overrides.keys() - headings.keys():
            raise NetworkError(
                f"no column {overrides[name]!r}; {format_suggestion(overrides[name], list(cells))}"
            )
        columns = {name: cells[headings[name]] for name in headings if name not in hidden_columns}
        values = _convert_columns(network, columns)
        is_filled = cells != ""
        label_cells = cells.loc[:, ~cells.columns.isin(headings.values())]
        _reject_total_row(cells, label_cells)
        if SEQUENCE_COLUMN in values or (label_cells != "").any(axis=None):
            # A frame would have a sequence or a label, so an empty row is a spreadsheet's padding.
            cells, values = cells[is_filled.any(axis=1)], values[is_filled.any(axis=1)]
        if not values.drop(columns=SEQUENCE_COLUMN, errors="ignore").count().any():
            raise NetworkError(f"no value in any of the columns {list_columns(network)[:-1]}")
        try:
            sequences = split_dataframe(network, values)
        except NetworkError as error:
            raise NetworkError(str(error).replace(", row ", ", line ", 1)) from None
    ignored = [str(item) for item in cells if item and item not in map(headings.get, columns)]
    return Dataset(path, cells, values, sequences, ignored)


def read_inputs(network: Network, path: Path | None, frame_count: int) -> dict[str, FloatArray]:
    """Read the first `frame_count` values of each of the network's inputs from `--inputs`."""
    names = list_inputs(network)
    if names and path is None:
        raise NetworkError(f"the network has the inputs {names}; supply them with --inputs FILE")
    if path is None:
        return {}
    if not names:
        raise NetworkError(f"--inputs {path}: the network has no inputs")
    with add_error_context(path):
        cells, headings = _read_columns(path, {name: name for name in names})
        columns = {name: cells[heading].iloc[:frame_count] for name, heading in headings.items()}
        values = _convert_columns(network, columns).reindex(columns=names)
        for name, count in values.count().items():
            if count < frame_count:
                raise NetworkError(f"expected {frame_count} values of {name}, got {count}")
    return {name: values[name].to_numpy() for name in names}


def build_mode_dataframe(posteriors: Posteriors) -> pd.DataFrame:
    """Return the most probable state of each variable in each frame."""
    network = posteriors.chain.network
    modes = {name: posteriors[name].argmax(axis=1) for name in network.variables}
    assert posteriors.labels
    return build_dataframe(network, modes).set_axis(posteriors.labels.row_index)


def write_data(data: pd.DataFrame, path: Path) -> None:
    """Write `data` as CSV, atomically. Text that a spreadsheet would evaluate is escaped."""
    escaped = data.set_axis(range(data.shape[1]), axis=1)
    for position, column in escaped.items():
        if column.dtype.kind not in "fiub":
            codes, cells = column.factorize()
            escaped[position] = np.array([*map(_format_cell, cells), ""], object)[codes]
    with atomic_write(path) as file:
        escaped.to_csv(file, index=False, header=[*map(_format_cell, data)], lineterminator="\n")


def _format_cell(value: object) -> str:
    text = format_state(value)
    return text if _NUMBER.fullmatch(text) else escape_cell(text)


def _parse_column_assignments(network: Network, assignments: Iterable[str]) -> dict[str, str]:
    headings, columns = {}, list_columns(network)
    for assignment in assignments:
        name, separator, heading = assignment.partition("=")
        if not separator or (column := match_name(name, columns)) is None:
            hint = format_suggestion(name, columns)
            raise NetworkError(f"--column {assignment}: expected NAME=HEADING; for NAME, {hint}")
        headings[column] = heading
    return headings


def _read_columns(path: Path, expected: Mapping[str, str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the file's cells, and the file's spelling of each `expected` heading that it has."""
    cells, delimiter = read_csv_table(path, set(expected.values()))
    spellings: dict[str, str] = {}
    for heading in cells:
        if (match := match_name(heading, set(expected.values()))) is None:
            continue
        if heading != match and match in cells:
            continue
        if match in spellings:
            raise NetworkError(f"two columns are named {match!r}; rename or remove one")
        spellings[match] = heading
    cells.attrs["delimiter"] = delimiter
    return cells, {name: spellings[key] for name, key in expected.items() if key in spellings}


def _drop_repeated_headers(
    network: Network, cells: pd.DataFrame, headings: Mapping[str, str]
) -> pd.DataFrame:
    """Drop the headers of concatenated files, unless such a row consists of valid states."""
    states = {name: map(format_state, node.states) for name, node in network.nodes.items()}
    if all(heading in states.get(name, ()) for name, heading in headings.items()):
        return cells
    return cells[(cells.to_numpy() != cells.columns.to_numpy()).any(axis=1)]


def _reject_total_row(cells: pd.DataFrame, label_cells: pd.DataFrame) -> None:
    """Raise `NetworkError` for a last row of totals, which would pass for a frame."""
    for line_number, labels in label_cells[(cells != "").any(axis=1)].tail(1).iterrows():
        if _TOTAL_LABELS.intersection(label.lower().rstrip(":") for label in labels):
            raise NetworkError(f"line {line_number} is a row of totals, not a frame; delete it")


def _parse_sequence_id(cell: str) -> str | None:
    text = unicodedata.normalize("NFKC", cell)
    return None if text.lower() in _MISSING_MARKERS else text


def _convert_columns(network: Network, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Convert text to what `split_dataframe` reads: numbers, states, and NaN for a gap."""
    values = pd.DataFrame(dict(columns))
    numeric = {}
    for name, column in columns.items():
        if (node := network.nodes.get(name)) and node.states:
            values[name] = column.map(_match_states(node, column.unique()))
        elif name == SEQUENCE_COLUMN:
            values[name] = column.map({cell: _parse_sequence_id(cell) for cell in column.unique()})
        else:
            numeric[name] = column.mask(column.isin(["", "?"]))
    if any(column.attrs.get("delimiter") == ";" for column in numeric.values()):
        validate_decimal_separator(pd.DataFrame(numeric))
    for name, column in numeric.items():
        if (is_dash := column == "-").any():
            raise NetworkError(
                f"line {is_dash.idxmax()}: {name} is '-'; leave a missing value empty, "
                "and delete any row of units"
            )
    numbers = parse_numeric_columns(numeric, lambda row: f"line {values.index[row]}")
    for name, array in numbers.items():
        values[name] = array
    return values


def _match_states(node: Node, cells: Iterable[str]) -> dict[str, object]:
    """Map each cell to a state's text, to None if it is missing, or else to an index or itself."""
    texts = {format_state(state): str(state) for state in node.states}
    texts |= {str(state): str(state) for state in node.states}
    matches: dict[str, object] = {}
    for cell in cells:
        text = cell if cell in texts else unescape_cell(cell)
        if text not in texts and (whole := _WHOLE_DECIMAL.fullmatch(text)):
            text = whole[1]
        if spelling := match_name(text, texts) or match_name(text.lower(), texts):
            matches[cell] = texts[spelling]
        elif text.lower() in _MISSING_MARKERS or text == "-1":
            matches[cell] = None
        else:
            matches[cell] = _parse_index(text)
    return matches


def _parse_index(text: str) -> object:
    return int(text) if text.isdecimal() and len(text) < 10 else text
