"""Plot the most probable path as a timeline with one row per variable."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from sketchpgm._utils.text import truncate_text
from sketchpgm.dbn import BestPath
from sketchpgm.decoding.trace import Trace
from sketchpgm.errors import NetworkError
from sketchpgm.model.base import RecognitionResult
from sketchpgm.viz import canvas
from sketchpgm.viz.argument_adapters import clip_frames, get_best_path, get_trace
from sketchpgm.viz.canvas import GRID_COLOUR, SMALL_FONT_SIZE, blend_with_white, format_state
from sketchpgm.viz.cases import (
    is_copy_case,
    is_process_variable,
    is_reset_case,
    list_selected_cases,
)
from sketchpgm.viz.frame_axes import (
    FRAME_FIGURE_WIDTH,
    assign_state_colours,
    configure_frame_axes,
    get_colour_key,
    is_named_state,
)
from sketchpgm.viz.palette import TEXT_COLOUR
from sketchpgm.viz.scene import estimate_text_width

_BAR_HALF_HEIGHT = 0.38
_MIN_FONT_SIZE = 5.5
_SUSPENDED_HATCH = "/////"
_SUSPENDED_OPACITY = 0.12


class _CellKind(Enum):
    FLAG = auto()
    """A Boolean variable that is true: a tick mark."""
    NAMED = auto()
    """A named state or a stack: a bar in the colour of the state."""
    ACTIVE = auto()
    """A running process or an integer state: a plain bar."""
    SUSPENDED = auto()
    """A state copied from the previous frame: a hatched bar."""


class _TimelineCell(NamedTuple):
    """What to draw for one variable in one frame."""

    kind: _CellKind
    state: Hashable
    colour_name: Hashable = None
    """For ACTIVE and SUSPENDED: the variable's name if it is a process, else the state."""


def plot_timeline(
    source: RecognitionResult | Trace | BestPath,
    ax: Axes | None = None,
    *,
    frames: range | None = None,
    variables: Sequence[str] | None = None,
    truth: Sequence[Hashable] | None = None,
    colours: Mapping[str, str] | None = None,
    title: str = "",
) -> Axes:
    """Plot the most probable path, with one row per variable.

    Each state has its own colour, except in the row of a process, which has one colour. That row
    is blank while the process is reset, and hatched while it is suspended and copies its state.

    Parameters
    ----------
    source : RecognitionResult, Trace or BestPath
        The result of `Recognizer.explain`, its trace, or the result of `engine.best_path`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    frames : range, optional
        The frames to plot. By default, all.
    variables : sequence of str, optional
        Defaults to MUX, END and the processes for a sketch, and to all variables of any other
        network, in both cases without those whose row would be blank.
    truth : sequence, optional
        The true label or stack of every frame of the path, plotted as an extra row.
    colours : mapping of str to str, optional
        Colours by class or state name.
    title : str
        The title of the axes.

    Returns
    -------
    Axes

    Raises
    ------
    ModelError
        If `source` has no best path, or `frames` contains none of its frames.
    NetworkError
        If the length of `truth` differs from that of the path.
    """
    path = get_best_path(source)
    network, frame_count = path.chain.network, len(path.states)
    frames = clip_frames(frames, frame_count)
    if truth is not None and len(truth) != frame_count:
        raise NetworkError(f"truth has {len(truth)} labels, but the path has {frame_count} frames")
    if variables is not None:
        names = variables
    elif isinstance(source, BestPath):
        names = list(network.variables)
    else:
        names = ["MUX", "END", *get_trace(source).process_states]
    rows = [(name, _build_cells(path, name, frames)) for name in names]
    if variables is None:
        rows = [(name, cells) for name, cells in rows if any(cells)]
    if truth is not None:
        rows.insert(0, ("truth", [_TimelineCell(_CellKind.NAMED, truth[t]) for t in frames]))

    height = 1.05 + 0.27 * len(rows) + 0.25 * bool(title)
    ax = canvas.get_or_create_axes(ax, FRAME_FIGURE_WIDTH, height)
    configure_frame_axes(ax, frames, [truncate_text(name) for name, _ in rows], title)
    named_states = {
        state for name in network.variables for state in path.names(name) if is_named_state(state)
    }
    drawn_cells = {cell for _, cells in rows for cell in cells if cell}
    bar_names = {cell.colour_name for cell in drawn_cells} - {None}
    other_names = [*(() if truth is None else truth), *bar_names]
    colours = assign_state_colours(ax, source, named_states, other_names, colours)
    if any(cell.kind is _CellKind.SUSPENDED for cell in drawn_cells):
        hatched = Patch(fc="#EEEEEE", ec="#888888", hatch=_SUSPENDED_HATCH, lw=0)
        handles = {"active": Patch(fc="#888888"), "suspended: its state is kept": hatched}
        canvas.add_legend_below(ax, handles, offset=26)
    frame_width = canvas.compute_final_axes_size(ax)[0] / len(frames)
    for y, (_, cells) in enumerate(rows):
        ax.axhline(y, color=GRID_COLOUR, lw=0.6, zorder=0)
        _RowRenderer(ax, y, frame_width, colours).draw_cells(cells, frames)
    return ax


def _build_cells(path: BestPath, variable_name: str, frames: range) -> list[_TimelineCell | None]:
    """Return the variable's cell in each of `frames`, or None where its row is blank."""
    network, states = path.chain.network, path.names(variable_name)
    is_process = is_process_variable(network, variable_name)
    # The state number is uninformative if a process has only one state besides the reset state.
    omit_state = is_process and len(network.get_node(variable_name).states) == 2
    cells: list[_TimelineCell | None] = []
    for t, case in zip(frames, list_selected_cases(path, variable_name, frames), strict=True):
        state = states[t]
        if isinstance(state, bool):
            cells.append(_TimelineCell(_CellKind.FLAG, state) if state else None)
        elif not is_process and is_named_state(state):
            cells.append(_TimelineCell(_CellKind.NAMED, state))
        elif is_process and is_reset_case(case):
            cells.append(None)
        else:
            kind = _CellKind.SUSPENDED if is_copy_case(case, variable_name) else _CellKind.ACTIVE
            colour_name = variable_name if is_process else state
            cells.append(_TimelineCell(kind, "" if omit_state else state, colour_name))
    return cells


def _group_equal_cells(
    cells: list[_TimelineCell | None], frames: range
) -> Iterator[tuple[range, _TimelineCell]]:
    """Yield the frames and the cell of each run of equal, non-blank cells."""
    start = frames.start
    for cell, run in itertools.groupby(cells):
        stop = start + len(list(run))
        if cell:
            yield range(start, stop), cell
        start = stop


class _RowRenderer:
    """Draws the row centred on `y`. `frame_width` is in typographic points."""

    def __init__(self, ax: Axes, y: int, frame_width: float, colours: Mapping[str, str]) -> None:
        self._ax, self._y, self._frame_width, self._colours = ax, y, frame_width, colours
        # Bars with the same (colour, is_suspended) are drawn as one collection, for speed.
        self._bars_by_style: dict[tuple[str, bool], list[list[tuple[float, float]]]] = {}

    def draw_cells(self, cells: list[_TimelineCell | None], frames: range) -> None:
        """Draw `cells`, one for each of `frames`, merging equal neighbours into one bar."""
        flagged_frames: list[int] = []
        for span, (kind, state, colour_name) in _group_equal_cells(cells, frames):
            if kind is _CellKind.FLAG:
                flagged_frames += span
            elif kind is _CellKind.NAMED:
                self._add_stack(span, state if isinstance(state, tuple) else (state,))
            else:
                self._add_bar(span, colour_name, kind is _CellKind.SUSPENDED, format_state(state))
        if flagged_frames:
            width = min(2.5, 0.5 * self._frame_width)
            self._ax.vlines(
                flagged_frames, self._y - 0.25, self._y + 0.25, color=TEXT_COLOUR, lw=width
            )
        for (colour, is_suspended), rectangles in self._bars_by_style.items():
            bars = PolyCollection(
                rectangles,
                fc=blend_with_white(colour, _SUSPENDED_OPACITY) if is_suspended else colour,
                ec=blend_with_white(colour, 0.6),
                hatch=_SUSPENDED_HATCH if is_suspended else None,
                lw=0,
            )
            self._ax.add_collection(bars, autolim=False)

    def _add_stack(self, span: range, stack: tuple[Hashable, ...]) -> None:
        """Add a bar for the active element of `stack`, under a strip for each suspended one."""
        *suspended, active = stack
        edges = np.linspace(-_BAR_HALF_HEIGHT, -0.1, len(stack))
        for name, (top, bottom) in zip(suspended, itertools.pairwise(edges), strict=True):
            self._add_bar(span, name, is_suspended=True, text="", top=top, bottom=bottom)
        self._add_bar(span, active, is_suspended=False, text=format_state(active), top=edges[-1])

    def _add_bar(
        self,
        span: range,
        colour_name: Hashable,
        is_suspended: bool,
        text: str,
        top: float = -_BAR_HALF_HEIGHT,
        bottom: float = _BAR_HALF_HEIGHT,
    ) -> None:
        """Queue a bar, and draw `text` on it if it fits. `top` and `bottom` are relative to y."""
        colour = self._colours[get_colour_key(colour_name)]
        padding = min(0.2, 0.35 / self._frame_width)
        left, right = span.start - 0.5 + padding, span.stop - 0.5 - padding
        top, bottom = self._y + top, self._y + bottom
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        self._bars_by_style.setdefault((colour, is_suspended), []).append(corners)
        available_width = self._frame_width * len(span) - 1
        font_size = min(SMALL_FONT_SIZE, available_width / (estimate_text_width(text, 1) or 1))
        if not text or font_size < _MIN_FONT_SIZE:
            return
        background = {"fc": blend_with_white(colour, _SUSPENDED_OPACITY), "lw": 0, "pad": 0.4}
        canvas.draw_text(
            self._ax,
            (left + right) / 2,
            (top + bottom) / 2 + 0.03,
            text,
            size=font_size,
            color=TEXT_COLOUR if is_suspended else canvas.choose_text_colour(colour),
            bbox=background if is_suspended else None,
        )
