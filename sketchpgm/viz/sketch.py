"""Plot a sketch and its objects on matplotlib axes."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from sketchpgm._utils.text import truncate_text
from sketchpgm.ink import Sketch, validate
from sketchpgm.viz.canvas import get_axes_size, set_title
from sketchpgm.viz.palette import TEXT_COLOUR
from sketchpgm.viz.scene import FONT_SIZE, MAX_LEGEND_ENTRIES, Polyline, build_scene
from sketchpgm.viz.style import LITERAL_TEXT, assign_figure_colours, disable_math_text

FIGURE_SIZE = (8.0, 6.0)
_MAX_SEGMENTS_PER_PATH = 500
"""Rendering time is superlinear in the length of a path, so longer polylines are split."""
_LEGEND_COLUMN_WIDTH = 85
"""In typographic points."""
_LABEL_BACKGROUND = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0}
_LABEL_STYLE = {"ha": "center", "va": "center", "bbox": _LABEL_BACKGROUND, **LITERAL_TEXT}


def plot_sketch(
    sketch: Sketch,
    ax: Axes | None = None,
    *,
    order: bool = False,
    colours: Mapping[str, str] | None = None,
    title: str | None = None,
    legend: bool = True,
    untagged: Collection[str] = ("wire",),
) -> Axes:
    """Plot ink coloured by class, with labels, confidences and boxes on interspersed objects.

    Parameters
    ----------
    sketch : Sketch
        A sketch or a prediction. Without objects, it is coloured and numbered in drawing order.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    order : bool
        Whether to number the strokes even if `sketch` has objects.
    colours : mapping of str to str, optional
        Colours by class. By default a class has the same colour in all axes of a figure.
    title : str, optional
        Defaults to the id of `sketch`.
    legend : bool
        Whether to add a legend of the classes.
    untagged : collection of str
        Classes that appear only in the legend, without a label beside each object.

    Returns
    -------
    Axes

    Raises
    ------
    InkError
        If `sketch` is invalid.
    """
    validate(sketch)
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=FIGURE_SIZE)[1]
    labels = sorted({ink_object.label for ink_object in sketch.objects})
    colours = assign_figure_colours(ax.figure, labels, colours)
    width, height = get_axes_size(ax)
    scene = build_scene(sketch, (width, height), colours, order=order, connectors=untagged)

    _draw_polylines(ax, scene.strokes + scene.parts)
    _draw_polylines(ax, scene.boxes, linestyles="dashed")
    for text, x, y, colour, font_size in scene.text_labels:
        ax.text(x, y, text, color=colour, size=font_size, **_LABEL_STYLE)
    (left, top), (right, bottom) = scene.bounds
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    set_title(ax, truncate_text(sketch.id, 80) if title is None else title)
    if legend and labels:
        legend_colours = {label: colours[label] for label in labels[:MAX_LEGEND_ENTRIES]}
        _add_class_legend(ax, legend_colours, has_interspersed=bool(scene.boxes), width=width)
    return ax


def _draw_polylines(ax: Axes, polylines: list[Polyline], **style: Any) -> None:
    chunks = [
        Polyline(points[start : start + _MAX_SEGMENTS_PER_PATH + 1], colour, width)
        for points, colour, width in polylines
        for start in range(0, max(len(points) - 1, 1), _MAX_SEGMENTS_PER_PATH)
    ]
    if not chunks:
        return
    paths, colours, widths = zip(*chunks, strict=True)
    collection = LineCollection(paths, colors=colours, linewidths=widths, capstyle="round", **style)
    ax.add_collection(collection, autolim=False)
    # Matplotlib skips zero-length lines, so a pen tap needs a marker.
    if dots := [line for line in polylines if (line.points == line.points[0]).all()]:
        x, y = np.array([dot.points[0] for dot in dots]).T
        ax.scatter(x, y, s=9, c=[dot.colour for dot in dots], linewidths=0, zorder=2)


def _add_class_legend(
    ax: Axes, colours: Mapping[str, str], has_interspersed: bool, width: float
) -> None:
    handles: list[Line2D | Patch] = [
        Line2D([], [], color=colour, lw=3) for colour in colours.values()
    ]
    labels = [truncate_text(label) for label in colours]
    if has_interspersed:
        handles.append(Patch(fill=False, edgecolor=TEXT_COLOUR, linestyle="dashed", linewidth=0.8))
        labels.append("interspersed")
    legend = ax.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=max(1, int(width // _LEGEND_COLUMN_WIDTH)),
        frameon=False,
        fontsize=FONT_SIZE,
        handlelength=1.2,
        columnspacing=1.2,
    )
    disable_math_text(legend.get_texts())
