"""Plot a network's graph: as declared, unrolled, or with the values of a best path."""

import sys
from collections.abc import Iterator

from matplotlib.axes import Axes

from sketchpgm._utils.text import truncate_text
from sketchpgm.dbn import BestPath, Network
from sketchpgm.decoding.network import SketchNetwork
from sketchpgm.decoding.trace import Trace
from sketchpgm.errors import LimitError
from sketchpgm.model.base import RecognitionResult
from sketchpgm.recognizer import Recognizer
from sketchpgm.viz.argument_adapters import clip_frames, get_best_path, get_network
from sketchpgm.viz.canvas import format_state
from sketchpgm.viz.cases import is_process_variable, is_reset_case, list_selected_cases
from sketchpgm.viz.graph_drawing import SliceContent, draw_graph

MAX_SLICES = 12


def plot_network(source: Network | Recognizer | SketchNetwork, ax: Axes | None = None) -> Axes:
    """Plot the primed nodes, the first slice and the repeating slice of a network.

    Arcs from switching parents are dashed. Nodes with the same parents and children share a
    plate, and an arrow at a plate represents one at each of its nodes. A network without arcs
    between slices is drawn as a single slice.

    Parameters
    ----------
    source : Network, Recognizer or SketchNetwork
        A network, or a trained recognizer.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Axes

    Raises
    ------
    ModelError
        If `source` has the wrong type or is not trained.
    NetworkError
        If the network has no variables.
    """
    network = get_network(source)
    is_dynamic = any(arc.previous for arc in network.arcs() + network.arcs(first=True))
    headings = ["first slice", "every later slice"] if is_dynamic else [""]
    return draw_graph(network, _build_declared_slices(network, headings), ax)


def plot_unrolled(
    source: Network | Recognizer | SketchNetwork | RecognitionResult | Trace | BestPath,
    ax: Axes | None = None,
    *,
    frames: int | range = 4,
) -> Axes:
    """Plot a network unrolled over consecutive frames.

    Parameters
    ----------
    source : Network, Recognizer, SketchNetwork, RecognitionResult, Trace or BestPath
        If it has a best path, each node shows its value, and of the arcs from ordinary parents
        only those that the switching parents select are drawn.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    frames : int or range
        The frames to draw; an int n means `range(n)`.

    Returns
    -------
    Axes

    Raises
    ------
    LimitError
        If there are more than `MAX_SLICES` frames to draw.
    ModelError
        If `source` has the wrong type, or `frames` contains none of its frames.
    """
    frames = range(frames) if isinstance(frames, int) else frames
    if isinstance(source, RecognitionResult | Trace | BestPath):
        path = get_best_path(source)
        frames = _validate_slice_count(clip_frames(frames, len(path.states)))
        return draw_graph(path.chain.network, list(_build_path_slices(path, frames)), ax)
    frames = _validate_slice_count(clip_frames(frames, sys.maxsize))
    network, headings = get_network(source), [f"t = {t}" for t in frames]
    slices = _build_declared_slices(network, headings, includes_first=frames.start == 0)
    return draw_graph(network, slices, ax)


def _validate_slice_count(frames: range) -> range:
    if len(frames) > MAX_SLICES:
        raise LimitError(
            f"frames={frames} has {len(frames)} frames; a plot can show at most {MAX_SLICES} slices"
        )
    return frames


def _build_declared_slices(
    network: Network, headings: list[str], includes_first: bool = True
) -> list[SliceContent]:
    """Build one slice per heading, preceded by the primed nodes if `includes_first`."""
    node_texts = {name: truncate_text(name) for name in (*network.variables, *network.observations)}
    slices = [
        SliceContent(heading, node_texts, network.arcs(first=includes_first and index == 0))
        for index, heading in enumerate(headings)
    ]
    primed_texts = {
        arc.parent: node_texts[arc.parent] + "\N{PRIME}" for arc in slices[0].arcs if arc.previous
    }
    if includes_first and primed_texts:
        slices.insert(0, SliceContent("primed", primed_texts, dimmed_nodes=primed_texts))
    return slices


def _build_path_slices(path: BestPath, frames: range) -> Iterator[SliceContent]:
    """Yield one slice per frame, with the values and the selected arcs of `path`."""
    network = path.chain.network
    node_names = (*network.variables, *network.observations)
    cases = {name: list_selected_cases(path, name, frames) for name in node_names}
    states_by_variable = {name: path.names(name) for name in network.variables}
    processes = [name for name in network.variables if is_process_variable(network, name)]
    for index, t in enumerate(frames):
        node_texts = {name: truncate_text(name) for name in node_names}
        for name, states in states_by_variable.items():
            separator = " = " if isinstance(states[t], int) else "\n"
            node_texts[name] += separator + format_state(states[t])
        selected_arcs = [
            arc
            for arc in network.arcs(first=t == 0)
            if arc.switching or (arc.parent, arc.previous) in cases[arc.child][index].parents
        ]
        reset_processes = [name for name in processes if is_reset_case(cases[name][index])]
        yield SliceContent(f"t = {t}", node_texts, selected_arcs, reset_processes)
