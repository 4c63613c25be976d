"""The layout of a sketch as polylines and text, shared by the SVG and matplotlib renderers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.ink import InkObject, Sketch
from sketchpgm.viz.palette import (
    PROBLEM_COLOUR,
    SECONDARY_TEXT_COLOUR,
    TEXT_COLOUR,
    UNLABELLED_COLOUR,
    WIRE_COLOUR,
    build_order_colours,
    darken_colour,
)

# Lengths are in typographic points.
FONT_SIZE = 8.0
MAX_TEXT_LABELS = 150
"""Above this count, class labels or stroke numbers would hide the ink and are all omitted."""
MAX_LEGEND_ENTRIES = 17
_MARGIN = 3 * FONT_SIZE
_GRID_CELL_SIZE = 2.0
_BOX_PADDING = 3.0
_THIN_WIDTH, _THICK_WIDTH = 0.9, 1.6


class Polyline(NamedTuple):
    """A line through `points`, of shape (points, 2)."""

    points: FloatArray
    colour: str
    width: float = _THIN_WIDTH


class TextLabel(NamedTuple):
    """Text centred on (x, y)."""

    text: str
    x: float
    y: float
    colour: str
    size: float = FONT_SIZE


@dataclass(frozen=True)
class Scene:
    """The elements to draw, in the coordinates of the sketch.

    Attributes
    ----------
    bounds : ndarray of shape (2, 2)
        The top-left and bottom-right corners.
    scale : float
        Typographic points per sketch unit.
    strokes : list of Polyline
        All non-empty strokes.
    parts : list of Polyline
        The labelled ink, drawn over `strokes`.
    boxes : list of Polyline
        The bounding box of each interspersed object.
    text_labels : list of TextLabel
        Class labels and stroke numbers.
    """

    bounds: FloatArray
    scale: float
    strokes: list[Polyline]
    parts: list[Polyline]
    boxes: list[Polyline]
    text_labels: list[TextLabel]


def build_scene(
    sketch: Sketch,
    size: tuple[float, float],
    colours: Mapping[str, str],
    *,
    order: bool = False,
    connectors: Collection[str] = ("wire",),
) -> Scene:
    """Lay out a sketch.

    Parameters
    ----------
    sketch : Sketch
        A sketch without objects is coloured and numbered by drawing order.
    size : tuple of float
        The available width and height, in typographic points.
    colours : mapping of str to str
        The colour of each label in `sketch`.
    order : bool, default False
        Whether to number the strokes of a labelled sketch too.
    connectors : collection of str, default ("wire",)
        Case-folded labels whose objects get no text label.

    Returns
    -------
    Scene
    """
    stroke_points = [np.column_stack((stroke.x, stroke.y)) for stroke in sketch.strokes]
    bounds, scale = _compute_viewport(stroke_points, size)
    if sketch.objects:
        stroke_colours, width = [UNLABELLED_COLOUR] * len(stroke_points), _THIN_WIDTH
    else:
        stroke_colours, width = build_order_colours(len(stroke_points)), _THICK_WIDTH
    strokes = [
        Polyline(points, colour, width)
        for points, colour in zip(stroke_points, stroke_colours, strict=True)
        if len(points)
    ]
    parts, boxes = [], []
    for ink_object in sketch.objects:
        colour = colours[ink_object.label]
        width = _THIN_WIDTH if colour == WIRE_COLOUR else _THICK_WIDTH
        # Each part includes the next point, so that a stroke shows no gap between two objects.
        for stroke, start, stop in ink_object.parts:
            parts.append(Polyline(stroke_points[stroke][start : stop + 1], colour, width))
        if ink_object.interspersed:
            points = _collect_object_points(ink_object, stroke_points)
            boxes.append(Polyline(_build_box_outline(points, _BOX_PADDING / scale), colour))

    placer = _LabelPlacer(bounds, scale, [line.points for line in strokes + boxes])
    symbols = [item for item in sketch.objects if item.label.casefold() not in connectors]
    if len(symbols) <= MAX_TEXT_LABELS:
        for symbol in symbols:
            points = _collect_object_points(symbol, stroke_points)
            placer.add_label(_format_label(symbol), points, darken_colour(colours[symbol.label]))
    if len(symbols) <= MAX_TEXT_LABELS:
        _add_diagram_labels(placer, sketch, stroke_points)
    if (order or not sketch.objects) and len(stroke_points) <= MAX_TEXT_LABELS:
        # Stroke numbers are smaller and lighter when class labels are present.
        colour = SECONDARY_TEXT_COLOUR if sketch.objects else TEXT_COLOUR
        font_size = 0.7 * FONT_SIZE if sketch.objects else FONT_SIZE
        for index, points in enumerate(stroke_points):
            if len(points):
                placer.add_label(str(index), points[:1], colour, font_size)
    return Scene(bounds, scale, strokes, parts, boxes, placer.text_labels)


def estimate_text_width(text: str, size: float = FONT_SIZE) -> float:
    """Estimate the width of `text` in typographic points. East Asian characters are full-width."""
    return size * sum(1.0 if character >= "\u2e80" else 0.58 for character in text)


def _compute_viewport(
    stroke_points: list[FloatArray], size: tuple[float, float]
) -> tuple[FloatArray, float]:
    """Return the `bounds` and `scale` of a scene."""
    points = np.concatenate(stroke_points) if any(map(len, stroke_points)) else np.zeros((1, 2))
    low, high = points.min(axis=0), points.max(axis=0)
    available_size = np.maximum(np.array(size) - 2 * _MARGIN, _MARGIN)
    units_per_point = float(((high - low) / available_size).max())
    # A single point has zero extent, and coordinates far from the origin have little precision.
    resolution = max(float(np.abs(points).max()) * 1e-12, 1e-100)
    scale = 1 / (units_per_point if units_per_point > resolution else max(resolution, 0.01))
    half_size = np.maximum((high - low) / 2 + _MARGIN / scale, 2.5 * _MARGIN / scale)
    return (low + high) / 2 + np.array([-half_size, half_size]), scale


def _collect_object_points(ink_object: InkObject, stroke_points: list[FloatArray]) -> FloatArray:
    return np.concatenate(
        [stroke_points[stroke][start:stop] for stroke, start, stop in ink_object.parts]
    )


def _build_box_outline(points: FloatArray, padding: float) -> FloatArray:
    (left, top), (right, bottom) = points.min(axis=0) - padding, points.max(axis=0) + padding
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])


def _format_label(ink_object: InkObject) -> str:
    confidence = "" if ink_object.confidence is None else f" {ink_object.confidence:.0%}"
    if ink_object.text:
        return f"“{truncate_text(ink_object.text)}”"
    return truncate_text(ink_object.label) + confidence + ("…" if ink_object.open else "")


def _add_diagram_labels(
    placer: _LabelPlacer, sketch: Sketch, stroke_points: list[FloatArray]
) -> None:
    """Number each net beside its longest wire, and mark each problem."""
    wires: dict[int, FloatArray] = {}
    for ink_object in sketch.objects:
        if ink_object.net is not None:
            points = _collect_object_points(ink_object, stroke_points)
            wires[ink_object.net] = max(wires.get(ink_object.net, points), points, key=len)
    for net, points in list(wires.items())[:MAX_TEXT_LABELS]:
        midpoint = points[None, len(points) // 2]
        placer.add_label(f"net {net}", midpoint, SECONDARY_TEXT_COLOUR, 0.7 * FONT_SIZE)
    for problem in sketch.problems[:MAX_TEXT_LABELS]:
        placer.add_label("!", np.array([[problem.x, problem.y]]), PROBLEM_COLOUR, 1.4 * FONT_SIZE)


class _LabelPlacer:
    """Greedy text placement, on an occupancy grid of the ink and the earlier labels."""

    _DIRECTIONS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])
    _GAPS = (1.2, 3, 6)
    _DIRECTION_COSTS = np.tile([0, 0.5, 1, 1, 3, 3, 3, 3], len(_GAPS))
    """One per gap and direction. Above the object is cheapest; the diagonals cost most."""
    _MAX_INK_SAMPLES = 100_000

    def __init__(self, bounds: FloatArray, scale: float, lines: list[FloatArray]) -> None:
        self.text_labels: list[TextLabel] = []
        self._origin = bounds[0]
        self._cells_per_unit = scale / _GRID_CELL_SIZE
        self._occupancy = np.zeros(np.ceil(self._convert_to_cells(bounds[1])).astype(int) + 1)
        if not lines:
            return
        starts = self._convert_to_cells(np.concatenate([line[:-1] for line in lines]))
        steps = self._convert_to_cells(np.concatenate([line[1:] for line in lines])) - starts
        fractions = np.linspace(0, 1, np.clip(self._MAX_INK_SAMPLES // (len(starts) + 1), 1, 200))
        cells = (starts + fractions[:, None, None] * steps).astype(int)
        self._occupancy[cells[..., 0], cells[..., 1]] = 1

    def add_label(
        self, text: str, points: FloatArray, colour: str, size: float = FONT_SIZE
    ) -> None:
        """Add `text` near `points`, at the candidate position of least overlap and distance."""
        low = self._convert_to_cells(points.min(axis=0))
        high = self._convert_to_cells(points.max(axis=0))
        half_size = np.array([estimate_text_width(text, size), size]) / (2 * _GRID_CELL_SIZE)
        offset = (high - low) / 2 + half_size
        centres = np.concatenate(
            [(low + high) / 2 + self._DIRECTIONS * (offset + gap) for gap in self._GAPS]
        )
        max_centre = np.maximum(self._occupancy.shape - half_size - 1, half_size)
        centres = centres.clip(half_size, max_centre)
        corners = np.hstack((centres - half_size, centres + half_size + 1)).astype(int).tolist()
        regions = [self._occupancy[left:right, top:bottom] for left, top, right, bottom in corners]
        # A side of the bounding box can be far from the ink, as for an L-shaped arrow.
        samples = self._convert_to_cells(points[:: len(points) // 50 + 1])
        distances = (np.abs(samples[:, None] - centres) - half_size).clip(0).sum(axis=2).min(axis=0)
        costs = [region.sum() for region in regions] + 0.8 * distances + self._DIRECTION_COSTS
        best_index = int(np.argmin(costs))
        regions[best_index] += 2
        x, y = (centres[best_index] / self._cells_per_unit + self._origin).tolist()
        self.text_labels.append(TextLabel(text, x, y, colour, size))

    def _convert_to_cells(self, points: FloatArray) -> FloatArray:
        return (points - self._origin) * self._cells_per_unit
