"""Compose a schematic from symbols, wires, arrows, text and problem markers, and save it."""

import io
import textwrap
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from schemdraw import Drawing
from scipy.cluster.hierarchy import fclusterdata
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.text import replace_control_characters
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.netlist import GROUND_NET, list_symbols, list_texts
from sketchpgm.diagram.page import build_page
from sketchpgm.diagram.points import compute_bounds, compute_center, to_coordinates
from sketchpgm.diagram.polylines import concatenate_points, resample_parts
from sketchpgm.diagram.problems import collect_problems
from sketchpgm.export.document import ExportedDocument
from sketchpgm.export.schematic.routing import GRID_STEP, WireRouter, find_junctions, snap_to_grid
from sketchpgm.export.schematic.symbols import PlacedSymbol, find_port, place_symbol
from sketchpgm.ink import Problem, Sketch

_CIRCUIT_SYMBOL_SIZE, _CHART_SYMBOL_SIZE = 1.9, 3.6
"""The median symbol diagonal, in drawing units."""
_INCHES_PER_UNIT = 0.42
_MAX_FIGURE_INCHES = 40
_ALIGNMENT_TOLERANCE = 0.55
_MAX_WIRE_GAP = 1.2
"""Parts of one net that are further apart, such as two grounds, are not joined by a wire."""
_LINE_WIDTH = 1.4
_PROBLEM_COLOUR = "#c00000"
_MAX_LISTED_PROBLEMS = 20


def draw_schematic(
    sketch: Sketch, config: DiagramConfig, problems: Sequence[Problem], axes: Axes
) -> complex:
    """Draw the clean form of `sketch` with `problems` numbered in red, and return its size."""
    low, high = 0j, 1 + 1j
    if sketch.objects:
        painter = _SchematicPainter(sketch, config, axes)
        painter.draw_wires()
        painter.draw_arrows()
        painter.draw_texts()
        painter.draw_problems(problems)
        low, high = painter.bounds
    axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal")
    axes.set_axis_off()
    return high - low


def _render_schematic(image_format: str, sketch: Sketch, config: DiagramConfig) -> ExportedDocument:
    problems, file = collect_problems(sketch, config), io.BytesIO()
    with rc_context({"svg.fonttype": "none", "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure()
        size = _INCHES_PER_UNIT * draw_schematic(
            sketch, config, problems, figure.add_axes((0, 0, 1, 1))
        )
        size *= min(1, _MAX_FIGURE_INCHES / abs(size))
        figure.set_size_inches(size.real, size.imag)
        figure.savefig(file, format=image_format, dpi=130, bbox_inches="tight")
    return ExportedDocument(file.getvalue(), problems)


render_svg_schematic = partial(_render_schematic, "svg")
render_pdf_schematic = partial(_render_schematic, "pdf")
render_png_schematic = partial(_render_schematic, "png")


class _SchematicPainter:
    """Draws one sketch in drawing units, with y pointing up. The symbols are drawn at once."""

    def __init__(self, sketch: Sketch, config: DiagramConfig, axes: Axes) -> None:
        self._sketch, self._config, self._axes = sketch, config, axes
        page = build_page(sketch.strokes, dict(enumerate(sketch.objects)), config)
        symbol_size = _CHART_SYMBOL_SIZE if page.arrows else _CIRCUIT_SYMBOL_SIZE
        self._scale = symbol_size / page.unit
        parts = [part for obj in sketch.objects for part in obj.parts]
        lines = iter(resample_parts(sketch.strokes, parts, page.unit))
        self._ink = [
            symbol_size * concatenate_points(list(islice(lines, len(obj.parts)))).conj()
            for obj in sketch.objects
        ]
        all_ink = np.concatenate(self._ink)
        low, high = compute_bounds(all_ink)
        self.bounds = low - (1.2 + 1.2j), high + (1.2 + 1.2j)
        self._router = WireRouter(all_ink)
        self._symbols = self._draw_symbols()

    def _transform_point(self, position: tuple[float, float]) -> complex:
        return complex(*position).conjugate() * self._scale

    def _draw_symbols(self) -> dict[int, PlacedSymbol]:
        symbols, placed = list_symbols(self._sketch, self._config), {}
        terminal_positions = [
            {
                name: self._transform_point(xy)
                for name, xy in (symbol.ink_object.terminal_positions or {}).items()
            }
            for symbol in symbols
        ]
        centers = [
            sum(positions.values()) / 2
            if len(symbol.spec.terminals) == len(positions) == 2
            else compute_center(self._ink[symbol.index])
            for symbol, positions in zip(symbols, terminal_positions, strict=True)
        ]
        drawing = Drawing(canvas=self._axes, show=False, lw=_LINE_WIDTH)
        for symbol, center, positions in zip(
            symbols, _align_points(centers), terminal_positions, strict=True
        ):
            low, high = compute_bounds(self._ink[symbol.index])
            placed[symbol.index] = place_symbol(drawing, symbol, center, high - low, positions)
            self._router.block_rectangle(*placed[symbol.index].bounds)
        if symbols:
            drawing.draw(show=False)
        return placed

    def draw_wires(self) -> None:
        """Route each net between its terminals and the names at its ends."""
        objects = self._sketch.objects
        net_ink, net_terminals = defaultdict(list), defaultdict(list)
        for obj, ink in zip(objects, self._ink, strict=True):
            if obj.net is not None:
                net_ink[obj.net].append(ink[::4])
        for index, symbol in self._symbols.items():
            for name, net in (objects[index].terminals or {}).items():
                anchor = symbol.anchors.get(name, symbol.center)
                point = snap_to_grid(anchor)
                self._plot_path([anchor, complex(point.real, anchor.imag), point])
                net_terminals[net].append(point)
        name_counts = Counter[int]()
        for _, position, owner in list_texts(self._sketch):
            if owner is not None and (named_net := objects[owner].net) is not None:
                wire = self._ink[owner]
                end = wire[np.abs(wire - self._transform_point(position)).argmin()]
                net_terminals[named_net].append(_align_to_terminals(end, net_terminals[named_net]))
                name_counts[named_net] += 1
        for net, terminals in net_terminals.items():
            for point in terminals:
                self._router.reserve_point(net, point)
        for net, terminals in net_terminals.items():
            ink = np.concatenate([np.empty(0, complex), *net_ink[net]])
            if len(terminals) == 1 and len(ink):  # An open wire is drawn to its far end.
                terminals.append(
                    _align_to_terminals(ink[np.abs(ink - terminals[0]).argmax()], terminals)
                )
            is_in_pieces = net == GROUND_NET or name_counts[net] > 1
            pieces = _group_by_wire(terminals, ink) if is_in_pieces else [(terminals, ink)]
            for group, group_ink in pieces:
                branches = self._router.route_net(net, group, group_ink)
                for branch in branches:
                    self._plot_path(branch)
                for point in find_junctions(branches, group):
                    self._axes.plot(point.real, point.imag, "ko", markersize=4.5)

    def draw_arrows(self) -> None:
        """Route each arrow between the sides of its symbols that its ink is nearest to."""
        arrows = []
        for obj, ink in zip(self._sketch.objects, self._ink, strict=True):
            if obj.source in self._symbols and obj.target in self._symbols:
                ports = [
                    self._find_arrow_port(self._symbols[index], ink)
                    for index in (obj.source, obj.target)
                ]
                arrows.append((("arrow", obj.target), ports, ink))
                for _, outside in ports:
                    self._router.reserve_point(("arrow", obj.target), outside)
        for net, ((tail, start), (head, stop)), ink in arrows:
            branches = self._router.route_net(net, [start, stop], ink[::4])
            self._plot_path([tail, *(branches[0] if branches else [start]), head])
            style = {"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0}
            self._axes.annotate(
                "", (head.real, head.imag), (stop.real, stop.imag), arrowprops=style
            )

    def _find_arrow_port(self, symbol: PlacedSymbol, ink: ComplexArray) -> tuple[complex, complex]:
        """Return a point on the outline of `symbol`, and the grid point just outside it."""
        low, high = symbol.bounds
        size = high - low
        offsets = ink - symbol.center
        gaps = np.hypot(
            np.maximum(np.abs(offsets.real) - size.real / 2, 0),
            np.maximum(np.abs(offsets.imag) - size.imag / 2, 0),
        )
        port = find_port(symbol.center, size, ink[(gaps + 0.1 * np.abs(offsets)).argmin()])
        outward = (port - symbol.center) / abs(port - symbol.center)
        return port - outward * symbol.port_inset * abs(outward.real), snap_to_grid(
            port + outward * GRID_STEP
        )

    def draw_texts(self) -> None:
        """Print each transcription where it was written, or in its box; unread ink stays ink."""
        objects, boxed_texts = self._sketch.objects, defaultdict(list)
        for text, position, index in list_texts(self._sketch):
            if index in self._symbols and self._config.get_symbol_spec(
                objects[index].label
            ).shape in ("node", "tag"):
                boxed_texts[index].append(text)
            else:
                self._print_text(text, self._transform_point(position))
        for obj, ink in zip(objects, self._ink, strict=True):
            if not obj.text and self._config.get_role(obj.label) in ("text", "unknown"):
                self._axes.plot(ink.real, ink.imag, ".", color="0.6", markersize=1)
        for index, symbol in self._symbols.items():
            label = self._sketch.objects[index].label
            text = " ".join(boxed_texts[index]) or ("" if label in self._config.symbols else label)
            width = max(round(4.5 * (symbol.bounds[1] - symbol.bounds[0]).real), 8)
            self._print_text(
                "\n".join(textwrap.wrap(text, width, break_long_words=False)), symbol.center
            )

    def draw_problems(self, problems: Sequence[Problem]) -> None:
        """Circle and number each problem, and list the messages below the drawing."""
        lines = []
        for number, problem in enumerate(problems, 1):
            point = self._transform_point((problem.x, problem.y))
            self._axes.plot(
                point.real,
                point.imag,
                "o",
                markersize=20,
                markerfacecolor="none",
                color=_PROBLEM_COLOUR,
            )
            self._print_text(str(number), point + (0.45 + 0.45j), color=_PROBLEM_COLOUR)
            lines.append(replace_control_characters(f"{number}. {problem.message}"))
        if len(lines) > _MAX_LISTED_PROBLEMS:
            lines[_MAX_LISTED_PROBLEMS:] = [f"and {len(lines) - _MAX_LISTED_PROBLEMS} more"]
        self._print_text(
            "\n".join(lines), self.bounds[0], ha="left", va="top", color=_PROBLEM_COLOUR, fontsize=9
        )

    def _plot_path(self, points: Sequence[complex]) -> None:
        self._axes.plot(np.real(points), np.imag(points), color="black", linewidth=_LINE_WIDTH)

    def _print_text(self, text: str, position: complex, **style: object) -> None:
        if text:
            text = "\n".join(map(replace_control_characters, text.split("\n")))
            style = {"ha": "center", "va": "center", "fontsize": 11} | style
            self._axes.text(position.real, position.imag, text, style, parse_math=False)


def _align_to_terminals(point: complex, terminals: Sequence[complex]) -> complex:
    """Snap a wire's end to the grid, in line with one of `terminals` if it nearly is."""
    options = [
        option
        for terminal in terminals
        for option in (complex(terminal.real, point.imag), complex(point.real, terminal.imag))
        if abs(option - point) < 1.5 * _ALIGNMENT_TOLERANCE
    ]
    return snap_to_grid(min(options, key=lambda option: abs(option - point), default=point))


def _align_points(points: Sequence[complex]) -> list[complex]:
    """Snap `points` to the grid, with nearly equal coordinates made equal."""
    coordinates = to_coordinates(np.array(points, complex)).copy()
    for values in coordinates.T if len(points) > 1 else ():
        clusters = fclusterdata(
            values[:, None], _ALIGNMENT_TOLERANCE, "distance", method="complete"
        )
        values[:] = (np.bincount(clusters, values) / np.maximum(np.bincount(clusters), 1))[clusters]
    return [snap_to_grid(complex(x, y)) for x, y in coordinates]


def _group_by_wire(
    terminals: Sequence[complex], ink: ComplexArray
) -> list[tuple[list[complex], ComplexArray]]:
    """Split one net into the terminals that a drawn wire joins, each with that wire's ink."""
    tree = KDTree(to_coordinates(np.append(terminals, ink)))
    adjacency = tree.sparse_distance_matrix(tree, _MAX_WIRE_GAP, output_type="ndarray")
    edges = np.ones(len(adjacency)), (adjacency["i"], adjacency["j"])
    clusters = connected_components(csr_array(edges), directed=False)[1]
    groups = defaultdict(list)
    for terminal, cluster in zip(terminals, clusters, strict=False):
        groups[cluster].append(terminal)
    return [
        (group, ink[clusters[len(terminals) :] == cluster]) for cluster, group in groups.items()
    ]
