"""Plot the unrolled factor graph of one sketch, with the states of each frame."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from sketchpgm.decoding.candidate_trace import CandidateTrace
from sketchpgm.decoding.trace import Trace
from sketchpgm.errors import LimitError, ModelError
from sketchpgm.model.base import RecognitionResult
from sketchpgm.viz import canvas
from sketchpgm.viz.argument_adapters import clip_frames, get_trace
from sketchpgm.viz.frame_axes import FRAME_FIGURE_WIDTH, assign_state_colours, configure_frame_axes
from sketchpgm.viz.palette import TEXT_COLOUR

MAX_FRAMES = 60
MAX_PLOTTED_STATES = 6
_DEFAULT_FRAME_COUNT = 20
_EVIDENCE_ROW, _VARIABLE_ROW, _FIRST_STATE_ROW = range(3)


def plot_factor_graph(
    source: RecognitionResult | Trace, ax: Axes | None = None, *, frames: range | None = None
) -> Axes:
    """Plot the factor graph that the full recogniser solved, above its most probable states.

    A circle is a frame's variable, and shows its number of states. A square is a transition or
    evidence factor. Below, each state has the colour of its active class, a ring if an object is
    suspended, and an area that grows with its posterior. The best path is black.

    Parameters
    ----------
    source : RecognitionResult or Trace
        The result of `Recognizer.explain`, or its trace.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    frames : range, optional
        The frames to plot. By default, the first 20.

    Returns
    -------
    Axes

    Raises
    ------
    LimitError
        If there are more than `MAX_FRAMES` frames to plot.
    ModelError
        If `source` does not come from the DBN over candidates.
    """
    trace = get_trace(source)
    if not isinstance(trace, CandidateTrace):
        raise ModelError("this DBN has the same factors in every frame; use plot_unrolled")
    frames = range(_DEFAULT_FRAME_COUNT) if frames is None else frames
    frames = clip_frames(frames, trace.unrolled.chain.frame_count)
    if len(frames) > MAX_FRAMES:
        raise LimitError(f"frames={frames} has {len(frames)} frames; the limit is {MAX_FRAMES}")
    state_counts = np.diff(trace.unrolled.chain.state_starts)[frames]
    row_count = min(state_counts.max(), MAX_PLOTTED_STATES)
    ax = canvas.get_or_create_axes(ax, FRAME_FIGURE_WIDTH, 1.8 + 0.35 * row_count)
    row_labels = ["evidence", "variable", *(f"state {rank + 1}" for rank in range(row_count))]
    configure_frame_axes(ax, frames, row_labels, "")
    _draw_factors(ax, frames, state_counts.tolist())
    _draw_states(ax, trace, frames)
    return ax


def _draw_factors(ax: Axes, frames: range, state_counts: list[int]) -> None:
    x = np.array(frames)
    ax.vlines(x, _EVIDENCE_ROW, _VARIABLE_ROW, color=TEXT_COLOUR, lw=0.8)
    ax.hlines(_VARIABLE_ROW, x[0], x[-1], color=TEXT_COLOUR, lw=0.8)
    for positions, row in ((x, _EVIDENCE_ROW), (x[1:] - 0.5, _VARIABLE_ROW)):
        ax.scatter(positions, np.full(len(positions), row), 20, TEXT_COLOUR, marker="s")
    ax.scatter(x, np.full(len(x), _VARIABLE_ROW), 200, "white", edgecolors=TEXT_COLOUR, zorder=2)
    for t, count in zip(frames, state_counts, strict=True):
        canvas.draw_text(ax, t, _VARIABLE_ROW, str(count), size=canvas.SMALL_FONT_SIZE)


def _draw_states(ax: Axes, trace: CandidateTrace, frames: range) -> None:
    chain, labels = trace.unrolled.chain, trace.unrolled.processes.label
    posteriors = np.bincount(chain.target, trace.arc_posteriors)
    best_states = set(chain.target[trace.best_arcs].tolist())
    positions = {}
    for t in frames:
        states = range(chain.state_starts[t], chain.state_starts[t + 1])
        ranking = sorted(states, key=lambda state: (state not in best_states, -posteriors[state]))
        for rank, state in enumerate(ranking[:MAX_PLOTTED_STATES]):
            positions[state] = (t, _FIRST_STATE_ROW + rank)
    for source, target in zip(chain.source.tolist(), chain.target.tolist(), strict=True):
        if source in positions and target in positions:
            colour = TEXT_COLOUR if {source, target} <= best_states else "#CCCCCC"
            segment = [positions[source], positions[target]]
            ax.add_collection(LineCollection([segment], color=colour, zorder=1), autolim=False)
    names = {state: trace.classes[labels[trace.state_processes[state][-1]]] for state in positions}
    colours = assign_state_colours(ax, trace, (), list(names.values()), None)
    handles = {}
    for state, (x, y) in positions.items():
        name, is_suspended = names[state], len(trace.state_processes[state]) > 1
        edge_colour = TEXT_COLOUR if is_suspended else "none"
        size = 30 + 130 * posteriors[state]
        ax.scatter(x, y, size, colours[name], edgecolors=edge_colour, lw=1.5, zorder=2)
        handles[name] = Patch(fc=colours[name])
    canvas.add_legend_below(ax, handles, offset=26)
