"""HTML views of tables and networks, for notebooks."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from sketchpgm.dbn.declaration import Declaration
from sketchpgm.dbn.distributions.base import Parent
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.distributions.table_html import (
    AxisLabels,
    render_header_cells,
    render_probability_table,
)
from sketchpgm.errors import NetworkError

_MAX_LISTED_ITEMS = 8


@dataclass(frozen=True)
class TableView:
    """A table with labelled axes.

    Parameters
    ----------
    table : Table
    axes : sequence of (str, sequence), optional
        The title and state names of each axis. The child's axis is last.
    """

    table: Table
    axes: AxisLabels = ()

    def _repr_html_(self) -> str:
        table = self.table
        return render_probability_table(table.name, table.probabilities, table.fixed, self.axes)


def create_table_view(network: Declaration, name: str) -> TableView:
    """Label the table `name` from the case that binds the most of its axes to variables."""
    candidates = []
    for conditional in network.list_conditionals():
        child = network.get_node(conditional.child)
        for table, parents in conditional.cases:
            if isinstance(table, Table) and table.name == name:
                axes = [
                    (str(parent), network.get_node(parent.name).states)
                    if isinstance(parent, Parent)
                    else ("row", range(size))
                    for parent, size in zip(parents, table.parent_shape, strict=True)
                ]
                view = TableView(table, [*axes, (child.name, child.states)])
                candidates.append((sum(isinstance(parent, Parent) for parent in parents), view))
    if not candidates:
        names = [key for key, value in network.distributions.items() if isinstance(value, Table)]
        raise NetworkError(f"the network has no table {name!r}; it has {', '.join(names)}")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def render_network_html(network: Declaration) -> str:
    """Return an HTML table with one row per node. An invalid node shows its error message."""
    titles = ["Node", "States", "Switching parents", "Parents", "Distributions"]
    rows = [render_header_cells(titles)]
    for node in network.nodes.values():
        texts = [_format_truncated_list(node.states) or "continuous"]
        try:
            conditional = network.conditional(node.name)
            names = [distribution.name for distribution in conditional.row_offsets]
            texts += map(_format_truncated_list, (conditional.switches, conditional.parents, names))
        except NetworkError as error:
            texts += ["", str(error), ""]
        cells = "".join(f"<td>{escape(text)}</td>" for text in texts)
        rows.append(render_header_cells([node.name]) + cells)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _format_truncated_list(items: Sequence[object]) -> str:
    suffix = f", ... ({len(items)} in all)" if len(items) > _MAX_LISTED_ITEMS else ""
    return ", ".join(map(str, items[:_MAX_LISTED_ITEMS])) + suffix
