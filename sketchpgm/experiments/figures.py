"""The line charts of a report."""

import base64
import io
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import pandas as pd

from sketchpgm.experiments.arms import Arm
from sketchpgm.experiments.results import ExperimentResults
from sketchpgm.viz.palette import PALETTE
from sketchpgm.viz.style import LITERAL_TEXT, disable_math_text, suppress_glyph_warnings


class ReportFigure(NamedTuple):
    """A chart that is embedded in the report as an SVG data URI."""

    caption: str
    data_uri: str


def render_grid_figures(
    results: ExperimentResults, arms: Sequence[Arm], measures: Sequence[str]
) -> list[ReportFigure]:
    """Plot each measure against the grid key.

    Parameters
    ----------
    results : ExperimentResults
        The tables of an accuracy experiment.
    arms : sequence of Arm
        The experiment's arms.
    measures : sequence of str
        The measures to plot.

    Returns
    -------
    list of ReportFigure
        One figure per measure. Empty unless the grid has exactly one key, and that key has at
        least two numeric values.
    """
    if len(arms[0].grid_point) != 1:
        return []
    [key] = arms[0].grid_point
    summary = results["summary"]
    numeric_rows = summary[[not isinstance(value, str | bool) for value in summary[key]]]
    if numeric_rows[key].nunique() < 2:
        return []
    return [
        ReportFigure(
            f"{measure} against {key}, with 95% intervals.",
            _render_line_chart(numeric_rows, key, measure, (key, f"{measure}, %")),
        )
        for measure in measures
    ]


def render_timing_figures(results: ExperimentResults) -> list[ReportFigure]:
    """Plot the paper's Figs. 5 and 6.

    Parameters
    ----------
    results : ExperimentResults
        The tables of a timing experiment.

    Returns
    -------
    list of ReportFigure
        Fig. 5 if any model is trained by EM, then one Fig. 6 per model.
    """
    figures = []
    if len(results["figure5"]):
        axis_labels = ("primitives in the training data", "one EM iteration, ms")
        data_uri = _render_line_chart(results["figure5"], "primitives", "iteration_ms", axis_labels)
        figures.append(ReportFigure("Fig. 5: the time of one EM iteration.", data_uri))
    # The engines' times differ by orders of magnitude, so each model has a separate chart.
    for model_name, frame in results["figure6"].groupby("model", sort=False):
        axis_labels = ("primitives", "recognition, ms")
        data_uri = _render_line_chart(frame, "primitives", "recognition_ms", axis_labels)
        caption = f"Fig. 6: the time from pen points to objects, {model_name}."
        figures.append(ReportFigure(caption, data_uri))
    return figures


def _render_line_chart(
    frame: pd.DataFrame, x_column: str, y_column: str, axis_labels: tuple[str, str]
) -> str:
    """Plot one line per model, with its confidence band if any, and return an SVG data URI."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.4, 3.5), layout="constrained")
    axes = figure.subplots()
    has_interval = f"{y_column}_low" in frame
    lines = {}
    for (model_name, rows), colour in zip(frame.groupby("model", sort=False), cycle(PALETTE)):
        rows = rows.astype({x_column: float}).sort_values(x_column)
        x = rows[x_column]
        [lines[model_name]] = axes.plot(x, rows[y_column], "o-", color=colour, markersize=4)
        if has_interval:
            low, high = rows[f"{y_column}_low"], rows[f"{y_column}_high"]
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    if not has_interval:
        axes.set(xlim=(0, None), ylim=(0, 1.1 * frame[y_column].max()))
    axes.set_xlabel(axis_labels[0], **LITERAL_TEXT)
    axes.set_ylabel(axis_labels[1], **LITERAL_TEXT)
    axes.spines[["top", "right"]].set_visible(False)
    disable_math_text(axes.legend(lines.values(), lines.keys(), frameon=False).get_texts())
    buffer = io.BytesIO()
    # A fixed hash salt and no date make the output reproducible byte for byte.
    with rc_context({"svg.hashsalt": "sketchpgm"}), suppress_glyph_warnings():
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
