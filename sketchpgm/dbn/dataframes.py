"""Conversion between pandas data frames and sequences. pandas is imported only when needed."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.declaration import Declaration, Node
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.evidence import (
    HIDDEN,
    Evidence,
    FrameLabels,
    find_state_index,
    list_inputs,
)
from sketchpgm.errors import NetworkError

if TYPE_CHECKING:
    import pandas as pd

SEQUENCE_COLUMN = "sequence"

type ColumnNames = Mapping[str, Hashable | Sequence[Hashable]]


def is_dataframe(value: object) -> bool:
    """Return whether `value` is a pandas `DataFrame`, without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def list_node_columns(network: Declaration, name: str) -> list[str]:
    """Return the default columns of a node: its name, or `name[0]`, ... for several features."""
    family = network.conditional(name).prototype
    if not isinstance(family, EmissionFamily) or family.features == 1:
        return [name]
    return [f"{name}[{feature}]" for feature in range(family.features)]


def list_sequences(
    network: Declaration, sequences: Iterable[Any], sequence_column: Hashable = SEQUENCE_COLUMN
) -> Iterable[Any]:
    """Return `split_dataframe` of a data frame, and any other `sequences` unchanged."""
    if is_dataframe(sequences):
        return split_dataframe(network, sequences, sequence_column)
    return sequences


def split_dataframe(
    network: Declaration,
    data: "pd.DataFrame",  # noqa: UP037
    sequence_column: Hashable = SEQUENCE_COLUMN,
    columns: ColumnNames | None = None,
) -> list[Evidence]:
    """Convert a data frame with one row per frame to one `Evidence` per sequence.

    Parameters
    ----------
    network : Network
    data : DataFrame
        A column for each observed node and each input, under its name. The features of Y are
        `Y[0]`, `Y[1]` and so on. Empty cells are hidden, and other columns are ignored.
    sequence_column : str
        The column or index level that identifies each row's sequence. If the default is absent,
        all rows form one sequence.
    columns : mapping, optional
        By node or input name, the column or list of columns to use instead.

    Returns
    -------
    list of Evidence
        In order of first appearance. The frames of each are in row order.

    Raises
    ------
    NetworkError
        If no column belongs to a node, a required column is absent, or a cell is invalid.
    """
    if not len(data):
        raise NetworkError("the data frame has no rows")
    resolved = _resolve_columns(network, data, columns or {}, sequence_column)
    observed: dict[str, np.ndarray] = {}
    inputs: dict[str, np.ndarray] = {}
    for name, labels in resolved.items():
        node = network.nodes.get(name)
        if node and node.states:
            observed[name] = _convert_states(node, data[labels[0]])
        else:
            numbers = np.column_stack([_convert_numbers(data[label]) for label in labels])
            if node:
                observed[name] = numbers
            if name in list_inputs(network):
                inputs[name] = numbers
    if not observed:
        expected = [label for name in network.nodes for label in list_node_columns(network, name)]
        raise NetworkError(f"expected at least one of the columns {expected}, got {list(data)}")
    return [
        Evidence(
            {name: values[rows] for name, values in observed.items()},
            inputs={name: values[rows] for name, values in inputs.items()},
            labels=labels,
        )
        for rows, labels in _group_rows(data, sequence_column)
    ]


def build_dataframe(
    network: Declaration, samples: Mapping[str, np.ndarray] | Iterable[Mapping[str, np.ndarray]]
) -> "pd.DataFrame":  # noqa: UP037
    """Convert the results of `Network.sample` to the data frame that `split_dataframe` reads.

    Parameters
    ----------
    network : Network
    samples : mapping, or iterable of mapping
        By node or input name, (T,) state indices or (T, features) numbers.

    Returns
    -------
    DataFrame
        With state names. A list of samples also gets the column "sequence", counted from 0.
    """
    import pandas as pd

    if not isinstance(samples, Mapping):
        return concatenate_dataframes(
            [(build_dataframe(network, sample), None) for sample in samples]
        ).reset_index(drop=True)
    columns: dict[str, Any] = {}
    for name, values in samples.items():
        if name not in network.nodes:
            columns[name] = np.ravel(values)
        elif states := network.get_node(name).states:
            names = pd.Series(states)
            columns[name] = names.reindex(np.asarray(values, np.intp)).reset_index(drop=True)
        else:
            features = np.reshape(values, (len(values), -1)).T
            columns.update(zip(list_node_columns(network, name), features, strict=True))
    return pd.DataFrame(columns)


def concatenate_dataframes(
    parts: Sequence[tuple["pd.DataFrame", FrameLabels | None]],  # noqa: UP037
) -> "pd.DataFrame":  # noqa: UP037
    """Stack the data frames of sequences, identified by their labels or else their positions."""
    import pandas as pd

    if not parts:
        raise NetworkError("expected at least 1 sequence, got none")
    combined = pd.concat([data for data, _ in parts])
    first = parts[0][1]
    column = SEQUENCE_COLUMN if not first or first.sequence_id is None else first.sequence_column
    if column not in combined.index.names:
        ids = pd.Series(
            position if not labels or labels.sequence_id is None else labels.sequence_id
            for position, (_, labels) in enumerate(parts)
        )
        combined.insert(0, column, ids.repeat([len(data) for data, _ in parts]).array)
    return combined


def _resolve_columns(
    network: Declaration,
    data: "pd.DataFrame",  # noqa: UP037
    overrides: ColumnNames,
    sequence_column: Hashable,
) -> dict[str, list[Hashable]]:
    """Return the columns of each node and input that `data` supplies."""
    defaults = {name: [name] for name in list_inputs(network)}
    defaults |= {name: list_node_columns(network, name) for name in network.nodes}
    if unknown := [name for name in overrides if name not in defaults]:
        raise NetworkError(f"columns: {unknown[0]!r} is not one of {list(defaults)}")
    resolved: dict[str, list[Hashable]] = {}
    for name, default in defaults.items():
        choice: Any = overrides.get(name, default)
        is_list = np.iterable(choice) and not isinstance(choice, str)
        labels = list(choice) if is_list else [choice]
        if len(labels) != len(default):
            raise NetworkError(f"columns: {name} needs {len(default)} column(s), got {labels}")
        absent = [label for label in labels if label not in data.columns]
        if not absent:
            resolved[name] = labels
        elif name in overrides or len(absent) < len(labels) or name in data.columns:
            raise NetworkError(f"{name}: the column {absent[0]!r} is absent; got {list(data)}")
    used = [sequence_column, *(label for labels in resolved.values() for label in labels)]
    # A misspelt column would otherwise hide a node, or join all sequences, without any error.
    unmatched = [label for name in defaults if name not in resolved for label in defaults[name]]
    if sequence_column not in (*data.columns, *data.index.names, None):
        unmatched.append(str(sequence_column))
    spellings = {label.casefold(): label for label in unmatched}
    for label, is_duplicate in zip(data.columns, data.columns.duplicated(), strict=True):
        if label in used and is_duplicate:
            raise NetworkError(f"the data frame has two columns named {label!r}")
        if label not in used and (expected := spellings.get(str(label).strip().casefold())):
            raise NetworkError(f"the column {label!r} is not {expected!r}; rename or drop it")
    return resolved


def _group_rows(
    data: "pd.DataFrame",  # noqa: UP037
    sequence_column: Hashable,
) -> list[tuple[IntArray | slice, FrameLabels]]:
    """Return the row positions and the labels of each sequence."""
    if sequence_column in data.columns:
        identifiers = data[sequence_column]
    elif sequence_column in (SEQUENCE_COLUMN, None) and SEQUENCE_COLUMN not in data.index.names:
        return [(slice(None), FrameLabels(data.index))]
    elif sequence_column in data.index.names:
        identifiers = data.index.get_level_values(sequence_column)
    else:
        raise NetworkError(f"sequence_column {sequence_column!r} is absent; got {list(data)}")
    codes, sequence_ids = identifiers.factorize()
    if codes.min() < 0:
        row = data.index[codes.argmin()]
        raise NetworkError(f"column {sequence_column!r}, row {row}: the cell is empty")
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return [
        (rows, FrameLabels(data.index[rows], sequence_column, sequence_id))
        for rows, sequence_id in zip(groups, sequence_ids, strict=True)
    ]


def _convert_states(node: Node, column: "pd.Series") -> IntArray:  # noqa: UP037
    """Return state indices. A cell matches a state by its text before it counts as an index."""
    codes, cells = column.factorize()
    by_text = {str(state): index for index, state in enumerate(node.states)}
    has_numeric_names = any(isinstance(state, str) and state.isdigit() for state in node.states)
    indices = []
    for code, cell in enumerate(cells.tolist()):
        is_whole_float = isinstance(cell, float) and cell.is_integer() and str(cell) not in by_text
        text = str(int(cell) if is_whole_float else cell)
        index = by_text.get(text, by_text.get(text.strip()))
        if index is None:
            # With states such as "1" to "6", an unmatched 0 is an error and not an index.
            is_index = not has_numeric_names or cell == HIDDEN
            try:
                index = (
                    find_state_index(node, cell if is_index else text) if text.strip() else HIDDEN
                )
            except NetworkError as error:
                row = column.index[np.argmax(codes == code)]
                raise NetworkError(f"column {column.name!r}, row {row}: {error}") from None
        indices.append(index)
    return np.array([*indices, HIDDEN])[codes]  # `factorize` gives a missing cell the code -1.


def _convert_numbers(column: "pd.Series") -> FloatArray:  # noqa: UP037
    import pandas as pd

    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    cells = column.astype(object)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    is_invalid = np.isnan(numbers) & cells.notna() & (cells.astype(str).str.strip() != "")
    if is_invalid.any():
        position = int(is_invalid.argmax())
        raise NetworkError(
            f"column {column.name!r}, row {column.index[position]}: expected a number, "
            f"got {cells.iloc[position]!r}"
        )
    return numbers
