"""Plots that are specific to the notebooks. General-purpose plots are in `sketchpgm.viz`."""

import math
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from sketchpgm import Sketch, viz
from sketchpgm.dbn import BestPath, Chain, Mixture, Network
from sketchpgm.dbn.display import TableView
from sketchpgm.decoding.grouping import build_ink_objects, build_true_grouping
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.model.base import RecognitionResult
from sketchpgm.model.paper import SEGMENTATION_TOLERANCE
from sketchpgm.viz.canvas import format_state, hide_spines
from sketchpgm.viz.palette import PALETTE, WIRE_COLOUR
from support import household

type ColoursByLabel = Mapping[str, str]

ACTIVITY_COLOURS = {"cooking": PALETTE[1], "laundry": PALETTE[0], "phone": PALETTE[2]}
PLUMBING_COLOURS = viz.class_colours(["pipe", "valve", "pump", "tank", "filter"])
PLUMBING_COLOURS["pipe"] = WIRE_COLOUR


def plot_sketch_grid(
    sketches: Mapping[str, Sketch], colours: ColoursByLabel, height: float = 3.0
) -> None:
    """Plot `sketches`, keyed by title, in two columns. `height` is that of a row, in inches."""
    row_count = math.ceil(len(sketches) / 2)
    figure = plt.figure(figsize=(10.5, height * row_count))
    figure.subplots_adjust(0, 0, 1, 1, wspace=0, hspace=0.08)
    for position, (title, sketch) in enumerate(sketches.items(), 1):
        ax = figure.add_subplot(row_count, 2, position)
        viz.plot_sketch(
            sketch, ax, colours=colours, title=title, legend=False, untagged=("wire", "pipe")
        )


def plot_stream_snapshots(results: Sequence[Sketch], colours: ColoursByLabel) -> None:
    """Plot a stream's result after each quarter of the strokes, with later strokes in grey."""
    snapshots = [results[len(results) * quarter // 4 - 1] for quarter in (1, 2, 3, 4)]
    all_strokes = results[-1].strokes
    sketches = {
        f"after {len(snapshot.strokes)} strokes": Sketch(all_strokes, snapshot.objects)
        for snapshot in snapshots
    }
    plot_sketch_grid(sketches, colours, height=4.2)


def build_ground_truth_result(sketch: Sketch) -> RecognitionResult:
    """Segment `sketch` as the paper's model does, and group the primitives by its true labels."""
    classes = sorted({ink_object.label for ink_object in sketch.objects})
    primitives = segment_strokes(sketch, SEGMENTATION_TOLERANCE)
    grouping = build_true_grouping(sketch.objects, primitives, classes, connectors=["wire"])
    objects = build_ink_objects(grouping, primitives, classes)
    return RecognitionResult(objects, primitives, grouping, None)


def find_interruption_frames(result: RecognitionResult, margin: int = 0) -> range:
    """Return the frames that the first interspersed object spans, plus `margin` on each side."""
    object_index = np.argmax([ink_object.interspersed for ink_object in result.objects])
    object_frames = np.flatnonzero(result.grouping.group == object_index)
    return range(max(object_frames[0] - margin, 0), object_frames[-1] + margin + 1)


def plot_drawing_orders(tidy: Sketch, interspersed: Sketch, colours: ColoursByLabel) -> None:
    """Plot a circuit, and its interrupted transistor with the primitives numbered in each order."""
    sketch_ax, *detail_axes = _create_axes_row(11, 3.6, 3, width_ratios=(2.6, 1, 1))
    frames = find_interruption_frames(build_ground_truth_result(interspersed))
    sketches = {"tidy": tidy, "interspersed": interspersed}
    for ax, (title, sketch) in zip(detail_axes, sketches.items(), strict=True):
        result = build_ground_truth_result(sketch)
        viz.plot_primitives(result, ax, frames=frames, colours=colours, title=title)
    viz.plot_sketch(interspersed, sketch_ax, colours=colours, legend=False, title="")


def plot_interruption_detail(
    result: RecognitionResult, colours: ColoursByLabel, truth: Sketch | None = None
) -> None:
    """Plot the primitives of the first interruption beside its timeline."""
    if truth is None:
        frames, true_labels = find_interruption_frames(result), None
    else:
        expected = build_ground_truth_result(truth)
        frames = find_interruption_frames(expected, margin=3)
        true_labels = [expected.objects[index].label for index in expected.grouping.group]
    primitives_ax, timeline_ax = _create_axes_row(11, 3.8, 2, width_ratios=(1, 1.6))
    timeline_ax.set_box_aspect(0.36)
    viz.plot_timeline(result, timeline_ax, frames=frames, colours=colours, truth=true_labels)
    viz.plot_primitives(result, primitives_ax, frames=frames, colours=colours)


def plot_tables(network: Network, *table_names: str, height: float = 2.6) -> None:
    """Plot the named tables of `network` side by side."""
    axes = _create_axes_row(4.2 * len(table_names), height, len(table_names))
    for ax, name in zip(axes, table_names, strict=True):
        viz.plot_table(network.table(name), ax)


def plot_flat_table(view: TableView) -> None:
    """Plot a table with many rows in a figure of fixed size."""
    viz.plot_table(view, _create_axes_row(4.6, 5.4, 1)[0])


def plot_curves(table: pd.DataFrame, ylabel: str, log_x: bool = False) -> None:
    """Plot each column of `table` against its index, with a logarithmic y axis."""
    ax = _create_axes_row(5.5, 3.2, 1)[0]
    table.plot(ax=ax, color=PALETTE, style=["o-", "s--"], logx=log_x, logy=True, ylabel=ylabel)
    if log_x:
        ax.set_xticks(table.index, map(str, table.index))
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:,.8g}")
    ax.minorticks_off()
    ax.legend(frameon=False)
    hide_spines(ax)


def plot_allowed_transitions(chain: Chain) -> None:
    """Plot the non-zero entries of the joint transition matrix, in blocks by the value of MUX."""
    order = np.lexsort([chain.get_state_indices(name) for name in ("C[transistor]", "END", "MUX")])
    ax = _create_axes_row(5.8, 5.4, 1)[0]
    ax.imshow(chain.build_transition_matrix()[np.ix_(order, order)] > 0, "Blues", vmax=1.2)
    block_sizes = np.bincount(chain.get_state_indices("MUX"))
    block_ends = block_sizes.cumsum() - 0.5
    for boundary in block_ends[:-1]:
        ax.axhline(boundary, color="#999999", lw=0.5)
        ax.axvline(boundary, color="#999999", lw=0.5)
    block_centres = block_ends - block_sizes / 2
    labels = list(map(format_state, chain.network.get_node("MUX").states))
    ax.set_xticks(block_centres, labels, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(block_centres, labels)
    ax.tick_params(length=0, labelsize=9)
    ax.set(xlabel="joint state in the next frame", ylabel="joint state")


def plot_measurements(day: household.Day) -> None:
    """Plot the sensor values of `day`, with the true activity as the background colour."""
    axes = plt.subplots(2, sharex=True, figsize=(10, 3.2), layout="constrained")[1]
    minutes = np.arange(len(day.activities))
    for ax, name, values in zip(axes, household.SENSOR_NAMES, day.measurements.T, strict=True):
        for activity, colour in ACTIVITY_COLOURS.items():
            is_active = np.array([stack[-1] == activity for stack in day.activities])
            band_options = {"transform": ax.get_xaxis_transform(), "width": 1, "label": activity}
            ax.bar(minutes[is_active], 1, color=colour, alpha=0.25, **band_options)
        ax.plot(values, ".-", color="#333333", lw=0.8, ms=4)
        ax.set(ylabel=name, xlim=(-0.5, len(minutes) - 0.5))
        ax.set_ylim(values.min() - 0.1 * np.ptp(values), values.max() + 0.1 * np.ptp(values))
        hide_spines(ax)
    axes[1].set_xlabel("minute")
    axes[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def plot_learnt_phases(network: Network) -> None:
    """Plot each activity's Gaussians, with crosses at the true means of the simulation."""
    axes = _create_axes_row(10.5, 3.3, len(household.PHASE_MEANS))
    for ax, (activity, phase_means) in zip(axes, household.PHASE_MEANS.items(), strict=True):
        mixture = network.distributions[f"sensors[{activity}]"]
        assert isinstance(mixture, Mixture)
        states = {state: f"state {state}" for state in range(1, len(phase_means) + 1)}
        colour = ACTIVITY_COLOURS[activity]
        viz.plot_mixture(mixture, ax, features=household.SENSOR_NAMES, states=states, colour=colour)
        for phase, (power, sound) in phase_means.items():
            ax.plot(power, sound, "x", color="#333333", ms=5)
            ax.annotate(phase, (power, sound), (0, -11), textcoords="offset points", ha="center")
        ax.set(title=activity, xlim=(-0.3, 2.8), ylim=(33, 81))


def plot_mux_timelines(
    paths: Mapping[str, BestPath], truth: Sequence, colours: ColoursByLabel
) -> None:
    """Plot MUX on each of `paths`, keyed by title, below a row for `truth`."""
    axes = plt.subplots(len(paths), figsize=(10, 1.6 * len(paths)), layout="constrained")[1]
    for ax, (title, path) in zip(axes, paths.items(), strict=True):
        viz.plot_timeline(path, ax, variables=["MUX"], truth=truth, colours=colours, title=title)


def _create_axes_row(
    width: float, height: float, axes_count: int, width_ratios: Sequence[float] | None = None
) -> list[Axes]:
    figure = plt.figure(figsize=(width, height), layout="constrained")
    return list(figure.subplots(1, axes_count, squeeze=False, width_ratios=width_ratios)[0])
