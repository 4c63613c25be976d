"""Plot the primitives that each state of each class's process emits."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Ellipse

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.decoding.network import BEGIN, SketchNetwork, list_live_processes
from sketchpgm.errors import ModelError
from sketchpgm.ink import Sketch
from sketchpgm.model.base import Model
from sketchpgm.recognizer import Recognizer
from sketchpgm.viz import canvas
from sketchpgm.viz.argument_adapters import (
    get_fitted_model,
    get_sketch_network,
    get_trace,
    resolve_class_label,
)
from sketchpgm.viz.canvas import GRID_COLOUR, SMALL_FONT_SIZE
from sketchpgm.viz.palette import SECONDARY_TEXT_COLOUR, TEXT_COLOUR
from sketchpgm.viz.style import assign_figure_colours

MAX_VECTORS_PER_STATE = 40
_CELL_RADIUS = 0.36
_MIN_EXPECTED_VISITS = 0.001
_MAX_SINGLE_STATE_COLUMNS = 6

type _VectorsByState = dict[tuple[str, int], FloatArray]
"""For each (class, state), (N, 2) vectors from the start of a primitive to its end."""


def plot_emissions(
    recognizer: Recognizer,
    ax: Axes | None = None,
    *,
    labels: str | Sequence[str] | None = None,
    sketches: Iterable[Sketch] | None = None,
    colours: Mapping[str, str] | None = None,
) -> Axes:
    """Plot the primitives of each state of each class as vectors from a common start point.

    Each class is scaled separately.

    Parameters
    ----------
    recognizer : Recognizer
        A trained recognizer.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    labels : str or sequence of str, optional
        The classes to plot. By default, all.
    sketches : iterable of Sketch, optional
        If given, plot the primitives that the best path assigns to each state, which works for
        any model. By default, sample from each state's Gaussians for length and angle.
    colours : mapping of str to str, optional
        Colours by class.

    Returns
    -------
    Axes

    Raises
    ------
    ModelError
        If a label is unknown, or `sketches` is None and the model has no such Gaussians.
    """
    network = get_sketch_network(recognizer)
    labels = [labels] if isinstance(labels, str) else labels or network.classes
    labels = [resolve_class_label(label, network) for label in labels]
    if sketches is None:
        vectors_by_state = _sample_vectors(get_fitted_model(recognizer))
    else:
        vectors_by_state = _collect_decoded_vectors(recognizer, sketches)
    cells = [(label, state) for label in labels for state in range(1, network.state_count + 1)]
    # With several states, the grid has a row per class and a column per state.
    is_multistate = network.state_count > 1
    if is_multistate:
        column_count = network.state_count
        row_labels = [truncate_text(label) for label in labels]
        column_labels = [f"state {state}" for state in range(1, column_count + 1)]
    else:
        column_count = min(len(cells), _MAX_SINGLE_STATE_COLUMNS)
        row_labels, column_labels = [""] * math.ceil(len(cells) / column_count), []

    ax = canvas.get_or_create_axes(ax, 1.1 + 1.15 * column_count, 0.5 + 1.15 * len(row_labels))
    canvas.set_row_labels(ax, row_labels)
    ax.set_xticks(range(len(column_labels)), column_labels)
    ax.set(xlim=(-0.5, column_count - 0.5), ylim=(len(row_labels) - 0.4, -0.45), aspect="equal")
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    canvas.hide_spines(ax, keep=())
    colours = assign_figure_colours(ax.figure, network.classes, colours)
    scales = {label: _compute_class_scale(vectors_by_state, label) for label in labels}
    for index, (label, state) in enumerate(cells):
        y, x = divmod(index, column_count)
        vectors = vectors_by_state.get((label, state), np.empty((0, 2))) / scales[label]
        _draw_vectors(ax, x, y, vectors, colours[label])
        if not is_multistate:
            caption = truncate_text(label, 18)
        elif len(vectors):
            caption = _format_state_probabilities(network, label, state)
        else:
            caption = "unused"
        caption_colour = SECONDARY_TEXT_COLOUR if is_multistate else TEXT_COLOUR
        canvas.draw_text(ax, x, y + 0.46, caption, size=SMALL_FONT_SIZE, color=caption_colour)
    return ax


def _draw_vectors(ax: Axes, x: int, y: int, vectors: FloatArray, colour: str) -> None:
    """Draw (N, 2) `vectors` from (`x`, `y`), clipped to a circle that represents length 1."""
    vectors = _CELL_RADIUS * vectors / np.maximum(np.hypot(*vectors.T), 1)[:, None]
    segments = [[(x, y), (x + dx, y + dy)] for dx, dy in vectors.tolist()]
    diameter = 2 * _CELL_RADIUS
    ax.add_artist(Ellipse((x, y), diameter, diameter, fill=False, ec=GRID_COLOUR, lw=0.6))
    ax.add_collection(LineCollection(segments, color=colour, lw=1, alpha=0.4), autolim=False)
    ax.plot(x, y, ".", color=TEXT_COLOUR, ms=4)


def _sample_vectors(model: Model) -> _VectorsByState:
    """Sample vectors from the Gaussians for length and angle of each visited state."""
    feature_names = model.mixture_feature_names
    if not model.emission_mixtures or not {"length", "angle"} <= set(feature_names):
        raise ModelError(
            "the model has no Gaussians for length and angle; "
            "pass sketches= to plot the primitives that are assigned to each state"
        )
    rng, vectors_by_state = np.random.default_rng(0), {}
    for label, mixture in model.emission_mixtures.items():
        for state in _find_visited_states(model.network, label):
            weights = mixture.weights[state]
            components = rng.choice(mixture.components, MAX_VECTORS_PER_STATE, p=weights)
            deviations = np.sqrt(mixture.variances[state, components])
            samples = rng.normal(mixture.means[state, components], deviations)
            lengths = samples[:, feature_names.index("length")].clip(0)
            angles = samples[:, feature_names.index("angle")]
            vectors_by_state[label, state] = (lengths * [np.cos(angles), np.sin(angles)]).T
    return vectors_by_state


def _find_visited_states(network: SketchNetwork, label: str) -> list[int]:
    """Return the states that objects visit; the others may still have their initial parameters."""
    transitions = network.transition[label].probabilities
    continuing_transitions = network.end[label].probabilities[:, :1] * transitions
    # The expected visits v of this absorbing chain satisfy v (I - Q) = initial distribution.
    identity = np.eye(len(transitions))
    expected_visits = np.linalg.solve((identity - continuing_transitions).T, transitions[BEGIN])
    return np.flatnonzero(expected_visits > _MIN_EXPECTED_VISITS).tolist()


def _collect_decoded_vectors(recognizer: Recognizer, sketches: Iterable[Sketch]) -> _VectorsByState:
    """Group the primitives of `sketches` by their state on the best path, and subsample them."""
    vectors_by_state: dict[tuple[str, int], list[FloatArray]] = {}
    for sketch in [sketches] if isinstance(sketches, Sketch) else sketches:
        result = recognizer.explain(sketch)
        if not len(result.primitives):
            continue
        trace = get_trace(result)
        process_states = trace.process_states
        frames = zip(trace.stacks, result.primitives.vectors, strict=True)
        for t, (mux, vector) in enumerate(frames):
            state = int(process_states[list_live_processes(mux)[-1].name][t])
            vectors_by_state.setdefault((mux[-1], state), []).append(vector)
    return {
        key: np.array(vectors[:: math.ceil(len(vectors) / MAX_VECTORS_PER_STATE)])
        for key, vectors in vectors_by_state.items()
    }


def _compute_class_scale(vectors_by_state: _VectorsByState, label: str) -> float:
    """Return the 90th percentile of the vector lengths of class `label`."""
    lengths = [
        np.hypot(*vectors.T)
        for (class_label, _), vectors in vectors_by_state.items()
        if class_label == label
    ]
    return float(np.quantile(np.concatenate(lengths), 0.9)) + 1e-12 if lengths else 1.0


def _format_state_probabilities(network: SketchNetwork, label: str, state: int) -> str:
    initial_probability = network.transition[label].probabilities[BEGIN, state]
    end_probability = network.end[label].probabilities[state, 1]
    return f"first {initial_probability:.0%}, end {end_probability:.0%}"
