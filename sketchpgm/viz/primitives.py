"""Plot the primitives of a recognition result, numbered by frame."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.errors import InkError
from sketchpgm.model.base import RecognitionResult
from sketchpgm.viz import canvas
from sketchpgm.viz.argument_adapters import (
    EXPLAIN_RESULT_DESCRIPTION,
    build_type_error,
    clip_frames,
)
from sketchpgm.viz.canvas import SMALL_FONT_SIZE
from sketchpgm.viz.palette import UNLABELLED_COLOUR, darken_colour
from sketchpgm.viz.style import assign_figure_colours

MAX_NUMBERED_FRAMES = 200
# The minimum distances from a frame number to ink and to other numbers, in typographic points.
_INK_CLEARANCE, _LABEL_CLEARANCE = 6, 11


def plot_primitives(
    result: RecognitionResult,
    ax: Axes | None = None,
    *,
    frames: range | None = None,
    colours: Mapping[str, str] | None = None,
    title: str = "",
) -> Axes:
    """Plot each primitive as a line segment, coloured by class and numbered by frame.

    Parameters
    ----------
    result : RecognitionResult
        The result of `Recognizer.explain`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    frames : range, optional
        The frames to zoom in on, for example those of a timeline. By default, all.
    colours : mapping of str to str, optional
        Colours by class.
    title : str
        The title of the axes.

    Returns
    -------
    Axes

    Raises
    ------
    InkError
        If the sketch has no ink.
    ModelError
        If `result` has the wrong type, or `frames` contains none of its frames.
    """
    if not isinstance(result, RecognitionResult):
        raise build_type_error(result, EXPLAIN_RESULT_DESCRIPTION)
    primitives = result.primitives
    if not len(primitives):
        raise InkError("the result has no primitives to plot: the sketch has no ink")
    frames = clip_frames(frames, len(primitives))
    segments = primitives.points.xy[np.column_stack((primitives.first, primitives.last))]
    selected = segments[frames.start : frames.stop]
    lower, upper = selected.min(axis=(0, 1)), selected.max(axis=(0, 1))
    margin = 0.07 * (upper - lower).max() or 1.0
    extent = upper - lower + 2 * margin
    max_figure_size = (8, 5.5) if len(frames) > 40 else (6, 3.6)
    width, height = extent * min(np.divide(max_figure_size, extent))
    ax = canvas.get_or_create_axes(ax, max(width, 4), height + 0.6)

    labels = [result.objects[index].label for index in result.grouping.group]
    colours = assign_figure_colours(ax.figure, labels, colours)
    frame_colours = [colours[labels[t]] for t in frames]
    ax.add_collection(LineCollection(list(segments), color=UNLABELLED_COLOUR, lw=0.8))
    ax.add_collection(LineCollection(list(selected), color=frame_colours, lw=1.8, capstyle="round"))
    ax.scatter(selected[:, 0, 0], selected[:, 0, 1], s=9, c=frame_colours, zorder=2)
    ax.set_xlim(lower[0] - margin, upper[0] + margin)
    ax.set_ylim(upper[1] + margin, lower[1] - margin)
    ax.set_aspect("equal")
    ax.set_axis_off()
    canvas.set_title(ax, title)
    legend_handles = {
        truncate_text(label): Line2D([], [], color=colours[label], lw=3)
        for label in sorted({labels[t] for t in frames})
    }
    canvas.add_legend_below(ax, legend_handles)
    if len(frames) <= MAX_NUMBERED_FRAMES:
        units_per_point = float((extent / canvas.compute_final_axes_size(ax)).max())
        positions = _choose_label_positions(selected, units_per_point)
        for t, (x, y), colour in zip(frames, positions, frame_colours, strict=True):
            canvas.draw_text(ax, x, y, str(t), size=SMALL_FONT_SIZE, color=darken_colour(colour))
    return ax


def _choose_label_positions(segments: FloatArray, units_per_point: float) -> FloatArray:
    """Greedily choose (N, 2) positions near the (N, 2, 2) `segments`, avoiding ink and labels."""
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    directions = np.column_stack((np.cos(angles), np.sin(angles)))
    offsets = units_per_point * np.vstack([radius * directions for radius in (7, 11, 16)])
    ink_points = np.linspace(segments[:, 0], segments[:, 1], 15).reshape(-1, 2)
    positions = np.empty((0, 2))
    for midpoint in segments.mean(axis=1):
        candidates = midpoint + offsets
        costs = np.hypot(*offsets.T) / units_per_point
        for obstacles, clearance in ((ink_points, _INK_CLEARANCE), (positions, _LABEL_CLEARANCE)):
            distances = np.linalg.norm(candidates[:, None] - obstacles, axis=2)
            nearest_distances = distances.min(axis=1, initial=np.inf)
            costs += 3 * (clearance - nearest_distances / units_per_point).clip(0)
        positions = np.vstack([positions, candidates[costs.argmin()]])
    return positions
