"""Plot probability tables as heat maps: any table, and a recognizer's transition tables."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.dbn import Table
from sketchpgm.dbn.display import TableView
from sketchpgm.decoding.network import BEGIN, SketchNetwork
from sketchpgm.errors import LimitError
from sketchpgm.recognizer import Recognizer
from sketchpgm.viz import canvas
from sketchpgm.viz.argument_adapters import (
    build_type_error,
    get_sketch_network,
    resolve_class_label,
)
from sketchpgm.viz.canvas import NORMAL_FONT_SIZE, POINTS_PER_INCH, SMALL_FONT_SIZE, format_state
from sketchpgm.viz.scene import estimate_text_width
from sketchpgm.viz.style import LITERAL_TEXT

MAX_AXIS_LENGTH = 120
_COLOUR_MAP = colormaps["Blues"]
_FIXED_CELL_STYLE: dict[str, Any] = {"fc": "none", "ec": "#C8C8C8", "hatch": "///", "lw": 0}
_ROTATED_LABEL_STYLE: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
_CELL_SIZE = np.array([0.46, 0.3])
"""Width and height in inches."""
_MIN_ANNOTATED_CELL_SIZE = (17, SMALL_FONT_SIZE)
"""Width and height in typographic points."""


class _AxisLabels(NamedTuple):
    """The title and the tick labels of one axis of a heat map."""

    title: str
    ticks: Sequence[str]


def plot_table(table: Table | TableView, ax: Axes | None = None, *, title: str = "") -> Axes:
    """Plot a table with one row per assignment of the parents, and fixed entries hatched.

    Parameters
    ----------
    table : Table or TableView
        The table. `network.table(name)` returns a view with its variable and state names.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    title : str
        Defaults to the name of the table.

    Returns
    -------
    Axes

    Raises
    ------
    LimitError
        If the table has more than `MAX_AXIS_LENGTH` rows or columns.
    ModelError
        If `table` has the wrong type.
    """
    if isinstance(table, Table):
        axis_names = [*(f"parent {i + 1}" for i in range(len(table.parent_shape))), "child"]
        table = TableView(table, list(zip(axis_names, map(range, table.shape), strict=True)))
    if not isinstance(table, TableView):
        raise build_type_error(table, "a Table, or `network.table(name)`")
    *parent_axes, (child_name, child_states) = table.axes
    probabilities = table.table.probabilities.reshape(-1, len(child_states))
    _validate_table_size(probabilities)
    assignments = itertools.product(*(states for _, states in parent_axes))
    rows = _AxisLabels(
        ", ".join(name for name, _ in parent_axes),
        [", ".join(map(format_state, assignment)) for assignment in assignments],
    )
    columns = _AxisLabels(child_name, [format_state(state) for state in child_states])
    is_fixed = table.table.fixed.reshape(probabilities.shape)
    return _draw_heat_map(ax, probabilities, is_fixed, rows, columns, title or table.table.name)


def plot_transitions(
    source: Recognizer | SketchNetwork, ax: Axes | None = None, *, label: str | None = None
) -> Axes:
    """Plot the transition probabilities between classes, or between the states of one class.

    These are the paper's object-level and stroke-level patterns.

    Parameters
    ----------
    source : Recognizer or SketchNetwork
        A trained recognizer, or its network.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    label : str, optional
        If given, plot the state transitions of that class's process. The last column is the
        probability that the object ends in each state.

    Returns
    -------
    Axes

    Raises
    ------
    ModelError
        If `source` is not trained, or `label` is not one of its classes.
    """
    network = get_sketch_network(source)
    if label is None:
        return _draw_class_transitions(ax, network)
    return _draw_state_transitions(ax, network, resolve_class_label(label, network))


def plot_interruptions(source: Recognizer | SketchNetwork, ax: Axes | None = None) -> Axes:
    """Plot the per-frame probability that each class interrupts an unfinished object.

    Pairs of classes that the network does not allow are hatched.

    Parameters
    ----------
    source : Recognizer or SketchNetwork
        A trained recognizer, or its network.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Axes

    Raises
    ------
    ModelError
        If `source` has the wrong type or is not trained.
    """
    network = get_sketch_network(source)
    labels = [truncate_text(label) for label in network.classes]
    if isinstance(source, SketchNetwork):
        probabilities = source.compute_interruption_probabilities()
    else:
        probabilities = source.model_.interruption_probabilities
    probabilities, is_fixed = np.nan_to_num(probabilities), np.isnan(probabilities)
    rows, columns = _AxisLabels("unfinished object", labels), _AxisLabels("interrupted by", labels)
    return _draw_heat_map(ax, probabilities, is_fixed, rows, columns, "What interrupts what")


def _draw_class_transitions(ax: Axes | None, network: SketchNetwork) -> Axes:
    labels, table = [truncate_text(label) for label in network.classes], network.mux_after_end
    # The first MUX values are the single classes; the interspersing pairs follow.
    single_classes = np.s_[: len(labels), : len(labels)]
    probabilities, is_fixed = table.probabilities[single_classes], table.fixed[single_classes]
    rows, columns = _AxisLabels("object just ended", labels), _AxisLabels("next object", labels)
    return _draw_heat_map(ax, probabilities, is_fixed, rows, columns, "What is drawn next")


def _draw_state_transitions(ax: Axes | None, network: SketchNetwork, label: str) -> Axes:
    transition, end = network.transition[label], network.end[label]
    probabilities = np.column_stack([transition.probabilities[:, 1:], end.probabilities[:, 1]])
    probabilities[BEGIN, -1] = np.nan  # The begin state emits no frame, so no object ends in it.
    is_fixed = np.column_stack([transition.fixed[:, 1:], end.fixed[:, 1]])
    states = [str(state) for state in range(1, len(probabilities))]
    rows = _AxisLabels("state", ["begin", *states])
    columns = _AxisLabels("next state", [*states, "END"])
    title = f"The process of {truncate_text(label)}"
    ax = _draw_heat_map(ax, probabilities, is_fixed, rows, columns, title)
    ax.axvline(len(states) - 0.5, color="white", lw=6)
    return ax


def _validate_table_size(probabilities: FloatArray) -> None:
    if max(probabilities.shape) > MAX_AXIS_LENGTH:
        row_count, column_count = probabilities.shape
        raise LimitError(
            f"the table has {row_count} rows and {column_count} columns; "
            f"a plot can show at most {MAX_AXIS_LENGTH} rows and {MAX_AXIS_LENGTH} columns"
        )


def _draw_heat_map(
    ax: Axes | None,
    probabilities: FloatArray,
    is_fixed: BoolArray,
    rows: _AxisLabels,
    columns: _AxisLabels,
    title: str,
) -> Axes:
    """Draw `probabilities`, shape (rows, columns), and hatch the cells where `is_fixed`."""
    _validate_table_size(probabilities)
    cell_counts = probabilities.shape[::-1]
    row_label_width, column_label_width = (
        max(estimate_text_width(tick, NORMAL_FONT_SIZE) for tick in axis.ticks)
        for axis in (rows, columns)
    )
    is_rotated = column_label_width > POINTS_PER_INCH * _CELL_SIZE[0]
    x_margin = 0.6 + row_label_width / POINTS_PER_INCH
    y_margin = 0.9 + is_rotated * column_label_width / 110 + 0.3 * is_fixed.any()
    width, height = np.minimum(_CELL_SIZE * cell_counts, 9) + np.array([x_margin, y_margin])
    ax = canvas.get_or_create_axes(ax, max(width, 2.6), height)
    # The square root keeps small probabilities distinguishable from zero, which is white.
    cell_colours = _COLOUR_MAP(0.85 * np.sqrt(probabilities))
    cell_colours[probabilities == 0] = 1
    cell_edges = [np.arange(count + 1) - 0.5 for count in cell_counts]
    ax.pcolormesh(*cell_edges, cell_colours, ec="white", lw=0.8)
    corner_offsets = 0.48 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    fixed_cells = np.argwhere(is_fixed)[:, None, ::-1] + corner_offsets
    ax.add_collection(PolyCollection(list(fixed_cells), **_FIXED_CELL_STYLE))

    canvas.set_row_labels(ax, rows.ticks)
    tick_style = _ROTATED_LABEL_STYLE if is_rotated else {}
    ax.set_xticks(range(len(columns.ticks)), columns.ticks, **tick_style, **LITERAL_TEXT)
    ax.set_ylabel(truncate_text(rows.title, 60), size=NORMAL_FONT_SIZE, **LITERAL_TEXT)
    ax.set_xlabel(truncate_text(columns.title, 60), size=NORMAL_FONT_SIZE, **LITERAL_TEXT)
    ax.tick_params(length=0)
    canvas.hide_spines(ax, keep=())
    canvas.set_title(ax, truncate_text(title, 80))
    if is_fixed.any():
        handles = {"fixed: training leaves it alone": Patch(**_FIXED_CELL_STYLE)}
        canvas.add_legend_below(ax, handles, offset=26 + is_rotated * 0.65 * column_label_width)
    if (canvas.compute_final_axes_size(ax) / cell_counts > _MIN_ANNOTATED_CELL_SIZE).all():
        _annotate_cells(ax, probabilities, is_fixed, cell_colours)
    return ax


def _annotate_cells(
    ax: Axes, probabilities: FloatArray, is_fixed: BoolArray, cell_colours: FloatArray
) -> None:
    """Write each non-zero probability in its cell; `cell_colours` is (rows, columns, 4) RGBA."""
    for y, x in np.argwhere(probabilities > 0).tolist():
        cell_colour = tuple(cell_colours[y, x])
        canvas.draw_text(
            ax,
            x,
            y,
            _format_probability(probabilities[y, x]),
            size=SMALL_FONT_SIZE,
            color=canvas.choose_text_colour(cell_colour),
            bbox={"fc": cell_colour, "lw": 0, "pad": 2.5} if is_fixed[y, x] else None,
        )


def _format_probability(probability: float) -> str:
    """Format `probability` with two decimals, never rounding it to 0 or 1."""
    if probability > 0.995:
        return "1" if probability == 1 else ">.99"
    return "<.01" if probability < 0.005 else f"{probability:.2f}".removeprefix("0")
