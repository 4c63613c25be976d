"""Plot two predictions for the same ink side by side, with their differences highlighted."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch, validate
from sketchpgm.ink.parts import compute_point_owners, compute_stroke_offsets
from sketchpgm.viz.argument_adapters import build_type_error
from sketchpgm.viz.sketch import plot_sketch
from sketchpgm.viz.style import assign_figure_colours

HIGHLIGHT_COLOUR = "#F7EC7A"
_MIN_MISMATCH_POINTS = 3
"""A shorter mismatch is only a slightly different boundary between two objects."""


def plot_comparison(
    left: Sketch,
    right: Sketch,
    ax: Axes | Sequence[Axes] | None = None,
    *,
    truth: Sketch | None = None,
    titles: tuple[str, str] = ("first", "second"),
    colours: Mapping[str, str] | None = None,
) -> tuple[Axes, Axes]:
    """Plot two predictions for the same ink, highlighting the ink on whose class they disagree.

    Parameters
    ----------
    left, right : Sketch
        Predictions with the same strokes.
    ax : Axes or sequence of two Axes, optional
        Two axes, or one to split in half. By default a new figure is created.
    truth : Sketch, optional
        The ground truth. If given, each panel highlights its misclassified ink instead.
    titles : (str, str)
        The titles of the panels.
    colours : mapping of str to str, optional
        Colours by class.

    Returns
    -------
    (Axes, Axes)

    Raises
    ------
    InkError
        If the sketches have different strokes, or `ax` is a sequence of another length than 2.
    ModelError
        If `left`, `right` or `truth` is not a Sketch.
    """
    for sketch in [left, right] if truth is None else [left, right, truth]:
        if not isinstance(sketch, Sketch):
            raise build_type_error(sketch, "sketches, such as the results of `predict`")
        if list(map(len, validate(sketch).strokes)) != list(map(len, left.strokes)):
            raise InkError("left, right and truth must have the same ink, but their strokes differ")
    axes = _get_or_create_axes_pair(ax, left)
    labels = [ink_object.label for ink_object in (*left.objects, *right.objects)]
    assign_figure_colours(axes[0].figure, labels)
    references = (right, left) if truth is None else (truth, truth)
    note = " (yellow: the two differ)" if truth is None else " (yellow: wrong class)"
    for panel, sketch, reference, title in zip(
        axes, (left, right), references, titles, strict=True
    ):
        mismatches = _find_mismatches(sketch, reference, skip_unlabelled=truth is not None)
        panel_title = truncate_text(title, 60) + (note if mismatches else "")
        plot_sketch(sketch, panel, colours=colours, title=panel_title)
        highlights = LineCollection(
            mismatches, color=HIGHLIGHT_COLOUR, lw=9, capstyle="round", zorder=0
        )
        panel.add_collection(highlights, autolim=False)
    return axes


def _find_mismatches(sketch: Sketch, reference: Sketch, skip_unlabelled: bool) -> list[FloatArray]:
    """Return the polylines, each (points, 2), whose class differs from that in `reference`."""
    polylines = []
    for stroke, actual, expected in zip(
        sketch.strokes, _compute_point_labels(sketch), _compute_point_labels(reference), strict=True
    ):
        is_mismatch = actual != expected
        if skip_unlabelled:
            is_mismatch &= expected != ""
        runs = np.flatnonzero(np.diff(is_mismatch, prepend=False, append=False)).reshape(-1, 2)
        runs = runs[np.diff(runs)[:, 0] >= min(_MIN_MISMATCH_POINTS, len(stroke))]
        points = np.column_stack((stroke.x, stroke.y))
        polylines += [points[start : stop + 1] for start, stop in runs]
    return polylines


def _compute_point_labels(sketch: Sketch) -> list[np.ndarray]:
    """Return, for each stroke, the class of each point, with "" for unlabelled points."""
    offsets = compute_stroke_offsets(sketch.strokes)
    # The owner of an unlabelled point is -1, which selects the final "".
    labels = np.array([*(ink_object.label for ink_object in sketch.objects), ""], object)
    point_labels = labels[compute_point_owners(sketch.objects, offsets)]
    return [point_labels[start:stop] for start, stop in itertools.pairwise(offsets)]


def _get_or_create_axes_pair(ax: Axes | Sequence[Axes] | None, sketch: Sketch) -> tuple[Axes, Axes]:
    if ax is None:
        ax = _create_wide_axes(sketch)
    if isinstance(ax, Axes):
        ax.set_axis_off()
        left, bottom, width, height = ax.get_position(original=True).bounds
        halves = [(left + i * width / 2, bottom, width / 2, height) for i in range(2)]
        ax = [ax.figure.add_axes(half) for half in halves]
    if len(ax) != 2:
        raise InkError(f"ax has {len(ax)} axes; pass two axes, or a single Axes to split")
    return ax[0], ax[1]


def _create_wide_axes(sketch: Sketch) -> Axes:
    """Create a figure for two panels, with a height that suits the aspect ratio of `sketch`."""
    import matplotlib.pyplot as plt

    points = np.hstack([np.zeros((2, 0)), *([stroke.x, stroke.y] for stroke in sketch.strokes)])
    ink_width, ink_height = np.ptp(points, axis=1) if points.size else (1, 1)
    height = float(np.clip(4.8 * ink_height / (ink_width or 1), 1.5, 5)) + 1.4
    return plt.figure(figsize=(11, height)).add_axes((0, 0.6 / height, 1, 1 - 0.9 / height))
