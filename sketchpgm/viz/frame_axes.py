"""The axes and colours that the timeline and the posterior plot share. The x axis is the frame."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sketchpgm.dbn import BestPath, Posteriors
from sketchpgm.decoding.trace import Trace
from sketchpgm.model.base import RecognitionResult
from sketchpgm.viz import canvas
from sketchpgm.viz.style import assign_figure_colours

FRAME_FIGURE_WIDTH = 10.0
"""In inches."""


def configure_frame_axes(ax: Axes, frames: range, row_labels: list[str], title: str) -> None:
    """Set up `ax` with `frames` along the x axis and one row per label."""
    canvas.set_row_labels(ax, row_labels)
    canvas.hide_spines(ax, keep=["bottom"])
    canvas.set_title(ax, title)
    ax.set_xlim(frames.start - 0.5, frames.stop - 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set_xlabel("frame", size=canvas.NORMAL_FONT_SIZE, labelpad=1)


def is_named_state(state: Hashable) -> bool:
    """Return whether `state` is a name or a stack of names, rather than an integer or a bool."""
    return not isinstance(state, int | np.integer)


def get_colour_key(name: Hashable) -> str:
    """Return the label that colours a state or variable: wire for (transistor, wire) or C[wire]."""
    if isinstance(name, tuple) and name:
        return str(name[-1])
    subscript = re.fullmatch(r"\w+\[(.+)\]", str(name), re.DOTALL)
    return subscript[1] if subscript else str(name)


def assign_state_colours(
    ax: Axes,
    source: RecognitionResult | Trace | BestPath | Posteriors,
    primary_names: Collection[Hashable],
    other_names: Collection[Hashable],
    colours: Mapping[str, str] | None,
) -> dict[str, str]:
    """Assign colours to the states and variables of a plot.

    Parameters
    ----------
    ax : Axes
        The axes of the plot.
    source : RecognitionResult, Trace, BestPath or Posteriors
        The classes of a result or a trace are assigned first, to match `plot_sketch`.
    primary_names : collection
        States and variables that are assigned first for any other `source`.
    other_names : collection
        The remaining states and variables.
    colours : mapping of str to str or None
        Explicit colours by class.

    Returns
    -------
    dict of str to str
        Colours by the result of `get_colour_key`.
    """
    names = [*primary_names, *other_names]
    priority_names: Iterable[Hashable] = primary_names
    if isinstance(source, RecognitionResult):
        priority_names = [ink_object.label for ink_object in source.objects]
    elif isinstance(source, Trace):
        priority_names = source.stacks
    stack_elements = [element for name in names if isinstance(name, tuple) for element in name]
    priority_keys = list(map(get_colour_key, priority_names))
    assign_figure_colours(ax.figure, priority_keys, colours)
    keys = [*priority_keys, *map(get_colour_key, names + stack_elements)]
    return assign_figure_colours(ax.figure, keys, colours)
