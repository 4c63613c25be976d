"""Plot the posterior marginals of a network's variables, frame by frame."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.dbn import Posteriors
from sketchpgm.decoding.trace import Trace
from sketchpgm.model.base import RecognitionResult
from sketchpgm.viz.argument_adapters import clip_frames, get_trace
from sketchpgm.viz.canvas import format_state, get_or_create_axes
from sketchpgm.viz.cases import is_process_variable
from sketchpgm.viz.frame_axes import (
    FRAME_FIGURE_WIDTH,
    assign_state_colours,
    configure_frame_axes,
    get_colour_key,
    is_named_state,
)
from sketchpgm.viz.palette import TEXT_COLOUR

MIN_PLOTTED_PROBABILITY = 0.02
"""A state whose posterior is below this in every frame gets no row."""
_ROW_HEIGHT = 0.84


class _PosteriorRow(NamedTuple):
    label: str
    colour_name: Hashable
    """The state or variable that determines the colour; None for a Boolean variable."""
    probabilities: FloatArray
    """Shape (frames,)."""


def plot_posteriors(
    source: RecognitionResult | Trace | Posteriors,
    ax: Axes | None = None,
    *,
    variables: str | Sequence[str] | None = None,
    frames: range | None = None,
    colours: Mapping[str, str] | None = None,
    title: str = "",
) -> Axes:
    """Plot each state's probability in each frame, given all the evidence.

    Each state has a row, whose full height represents probability 1.

    Parameters
    ----------
    source : RecognitionResult, Trace or Posteriors
        The result of `Recognizer.explain`, its trace, or the result of `engine.posteriors`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    variables : str or sequence of str, optional
        Defaults to MUX and END for a sketch, and to the first variable of any other network.
    frames : range, optional
        The frames to plot. By default, all.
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
        If `source` has no posteriors, or `frames` contains none of its frames.
    """
    posteriors = source if isinstance(source, Posteriors) else get_trace(source).posteriors
    if variables is None:
        first_variable = next(iter(posteriors.over or posteriors.chain.network.variables))
        variables = first_variable if isinstance(source, Posteriors) else ["MUX", "END"]
    frames = clip_frames(frames, len(posteriors.probabilities))
    rows = [
        row
        for name in ([variables] if isinstance(variables, str) else variables)
        for row in _build_posterior_rows(posteriors, name, frames)
    ]

    ax = get_or_create_axes(ax, FRAME_FIGURE_WIDTH, 0.7 + 0.3 * len(rows) + 0.25 * bool(title))
    configure_frame_axes(ax, frames, [row.label for row in rows], title)
    colour_names = [row.colour_name for row in rows if row.colour_name is not None]
    colours = assign_state_colours(ax, source, colour_names, (), colours)
    frame_edges = np.arange(frames.start, frames.stop + 1) - 0.5
    for y, row in enumerate(rows):
        colour = (
            TEXT_COLOUR if row.colour_name is None else colours[get_colour_key(row.colour_name)]
        )
        top, baseline = y - _ROW_HEIGHT / 2, y + _ROW_HEIGHT / 2
        ax.axhspan(top, baseline, color="#F3F3F3", lw=0, zorder=0)
        bar_tops = baseline - _ROW_HEIGHT * row.probabilities
        ax.stairs(bar_tops, frame_edges, baseline=baseline, fill=True, color=colour)
    return ax


def _build_posterior_rows(
    posteriors: Posteriors, variable_name: str, frames: range
) -> Iterator[_PosteriorRow]:
    """Yield a row for each probable state; a Boolean variable has only the row for True."""
    marginals = posteriors[variable_name][frames.start : frames.stop].T
    threshold = min(MIN_PLOTTED_PROBABILITY, marginals.max())
    states = posteriors.chain.network.get_node(variable_name).states
    is_process = is_process_variable(posteriors.chain.network, variable_name)
    for state, probabilities in zip(states, marginals, strict=True):
        if state is True:
            yield _PosteriorRow(truncate_text(variable_name), None, probabilities)
        elif state is False or probabilities.max() < threshold:
            continue
        elif is_named_state(state):
            yield _PosteriorRow(format_state(state), state, probabilities)
        else:
            label = f"{truncate_text(variable_name)} = {format_state(state)}"
            yield _PosteriorRow(label, variable_name if is_process else state, probabilities)
