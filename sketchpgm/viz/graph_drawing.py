"""Draw a sequence of time slices as nodes, plates and arrows."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn import Arc, Declaration
from sketchpgm.errors import NetworkError
from sketchpgm.viz import canvas
from sketchpgm.viz.canvas import NORMAL_FONT_SIZE, POINTS_PER_INCH
from sketchpgm.viz.layout import NodeBox, NodeGroup, SliceLayout
from sketchpgm.viz.palette import PALETTE, SECONDARY_TEXT_COLOUR, TEXT_COLOUR
from sketchpgm.viz.scene import estimate_text_width

_SWITCHING_COLOUR = PALETTE[1]
_SWITCHING_LINE_STYLE = (0, (3.5, 2))
_OBSERVED_COLOUR, _PLATE_COLOUR, _DIMMED_EDGE_COLOUR = "#C9D6E2", "#F1F1F1", "#BBBBBB"
_LINE_HEIGHT = 1.25 * NORMAL_FONT_SIZE
_MAX_FIGURE_WIDTH = 12.0
"""In inches. A wider graph is scaled down."""


class SliceContent(NamedTuple):
    """The heading, nodes and incoming arcs to draw for one time slice."""

    heading: str
    node_texts: Mapping[str, str]
    """The text of each node to draw, by node name."""
    arcs: Sequence[Arc] = ()
    dimmed_nodes: Collection[str] = ()


def draw_graph(network: Declaration, slices: list[SliceContent], ax: Axes | None) -> Axes:
    """Draw `slices` of `network` from left to right on `ax`, or on a new figure if it is None.

    Raises
    ------
    NetworkError
        If `network` has no variables.
    """
    if not network.variables:
        raise NetworkError("the network has no variables to plot; add one with Network.variable")
    layout = SliceLayout(network, _measure_node_sizes(slices))
    arrows = []
    for column, content in enumerate(slices):
        offset = np.array([column * layout.slice_spacing, 0])
        for parent, child, arc in _bundle_arcs(content.arcs, layout):
            if column or not arc.previous:
                control_points = layout.route_arc(parent, child, arc.previous) + offset
                arrows.append((Path(control_points, [Path.MOVETO, *[Path.CURVE4] * 3]), arc))

    lower, upper = _compute_graph_bounds(layout, slices, [path for path, _ in arrows])
    extent = upper - lower
    max_zoom = 1.4 if len(slices) == 1 else 1.1
    zoom = min(max_zoom, _MAX_FIGURE_WIDTH * POINTS_PER_INCH / extent[0])
    width, height = extent * zoom / POINTS_PER_INCH
    ax = canvas.get_or_create_axes(ax, max(width, 4.2) + 0.1, height + 0.5)
    ax.set(xlim=(lower[0], upper[0]), ylim=(upper[1], lower[1]), aspect="equal")
    ax.set_axis_off()
    canvas.add_legend_below(ax, _build_legend_handles(network, layout, [arc for _, arc in arrows]))
    scale = float((canvas.compute_final_axes_size(ax) / extent).min())
    for column, content in enumerate(slices):
        _draw_slice(ax, network, layout, content, column * layout.slice_spacing, scale)
    for path, arc in arrows:
        _draw_arrow(ax, path, arc.switching, scale)
    return ax


def _measure_node_sizes(slices: list[SliceContent]) -> dict[str, tuple[float, float]]:
    """Return, for each node, a width and height that fit its text in every slice."""
    texts_by_node: dict[str, list[list[str]]] = {}
    for content in slices:
        for name, text in content.node_texts.items():
            texts_by_node.setdefault(name, []).append(text.split("\n"))
    sizes = {}
    for name, texts in texts_by_node.items():
        line_widths = [
            estimate_text_width(line, NORMAL_FONT_SIZE) for lines in texts for line in lines
        ]
        sizes[name] = (max(30, *line_widths) + 16, max(map(len, texts)) * _LINE_HEIGHT + 6)
    return sizes


def _bundle_arcs(
    arcs: Sequence[Arc], layout: SliceLayout
) -> list[tuple[NodeGroup, NodeGroup, Arc]]:
    """Merge the arcs that all nodes of a plate share into one (parents, children, arc) each."""
    group_by_node = {name: group for group in layout.groups for name in group}
    arc_set, bundles = set(arcs), {}
    # This order is the routing priority: arcs between instances of one node come first.
    for arc in sorted(arcs, key=lambda arc: (arc.parent != arc.child, arc.switching, arc.previous)):
        parents, children = group_by_node[arc.parent], group_by_node[arc.child]
        if not all(arc._replace(parent=parent) in arc_set for parent in parents):
            parents = (arc.parent,)
        if not all(
            arc._replace(parent=parent, child=child) in arc_set
            for parent in parents
            for child in children
        ):
            children = (arc.child,)
        bundles[parents, children, arc.previous] = (parents, children, arc)
    return list(bundles.values())


def _compute_graph_bounds(
    layout: SliceLayout, slices: list[SliceContent], arrow_paths: list[Path]
) -> tuple[FloatArray, FloatArray]:
    """Return the top left and bottom right corners of the graph, including a margin."""
    top = -2.6 * NORMAL_FONT_SIZE if slices[0].heading else 0
    right = layout.slice_spacing * (len(slices) - 1) + layout.width / 2
    corners = [(-layout.width / 2, top), (right, layout.height)]
    for column, content in enumerate(slices):
        x = column * layout.slice_spacing
        half_width = estimate_text_width(content.heading, NORMAL_FONT_SIZE) / 2
        corners += [(x - half_width, top), (x + half_width, top)]
    points = np.vstack([corners, *(path.get_extents().get_points() for path in arrow_paths)])
    return points.min(axis=0) - 4, points.max(axis=0) + 4


def _draw_slice(
    ax: Axes,
    network: Declaration,
    layout: SliceLayout,
    content: SliceContent,
    x: float,
    scale: float,
) -> None:
    font_size = NORMAL_FONT_SIZE * scale
    heading_y = -1.8 * NORMAL_FONT_SIZE
    canvas.draw_text(ax, x, heading_y, content.heading, size=font_size, color=SECONDARY_TEXT_COLOUR)
    for group, box in layout.boxes.items():
        name = group[0]
        if name not in content.node_texts:
            continue
        box = box.translate_x(x)
        if len(group) > 1:
            _draw_box(ax, box, _PLATE_COLOUR, _DIMMED_EDGE_COLOUR, 0.6 * scale)
            continue
        is_dimmed = name in content.dimmed_nodes
        face_colour = _OBSERVED_COLOUR if name in network.observations else "white"
        _draw_box(ax, box, face_colour, _DIMMED_EDGE_COLOUR if is_dimmed else TEXT_COLOUR, scale)
        text, text_colour = (
            content.node_texts[name],
            SECONDARY_TEXT_COLOUR if is_dimmed else TEXT_COLOUR,
        )
        canvas.draw_text(ax, box.centre[0], box.centre[1], text, size=font_size, color=text_colour)


def _draw_box(
    ax: Axes, box: NodeBox, face_colour: str, edge_colour: str, line_width: float
) -> None:
    (left, top), (width, height) = box.centre - box.half_size, 2 * box.half_size
    patch = FancyBboxPatch((left, top), width, height, "round,pad=0,rounding_size=7")
    patch.set(facecolor=face_colour, edgecolor=edge_colour, linewidth=line_width)
    ax.add_artist(patch)


def _draw_arrow(ax: Axes, path: Path, is_switching: bool, scale: float) -> None:
    colour = _SWITCHING_COLOUR if is_switching else TEXT_COLOUR
    line_style = _SWITCHING_LINE_STYLE if is_switching else "solid"
    ax.add_artist(PathPatch(path, fill=False, ec=colour, ls=line_style, lw=0.9 * scale, zorder=2))
    last_control_point, tip = np.asarray(path.vertices)[2:]
    tip_to_base = last_control_point - tip
    tip_to_base = 6 * tip_to_base / np.hypot(*tip_to_base)
    base, half_width = tip + tip_to_base, 0.4 * tip_to_base[::-1] * (1, -1)
    ax.add_artist(Polygon([tip, base + half_width, base - half_width], fc=colour, lw=0, zorder=2))


def _build_legend_handles(
    network: Declaration, layout: SliceLayout, arcs: list[Arc]
) -> dict[str, Artist]:
    handles: dict[str, Artist] = {"parent": Line2D([], [], color=TEXT_COLOUR, lw=1)}
    if any(arc.switching for arc in arcs):
        handles["switching parent"] = Line2D(
            [], [], color=_SWITCHING_COLOUR, lw=1, ls=_SWITCHING_LINE_STYLE
        )
    if network.observations:
        handles["observed"] = Patch(fc=_OBSERVED_COLOUR, ec=TEXT_COLOUR)
    if any(len(group) > 1 for group in layout.groups):
        handles["each node inside"] = Patch(fc=_PLATE_COLOUR, ec=_DIMMED_EDGE_COLOUR)
    return handles
