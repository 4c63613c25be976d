"""The reader of tldraw files, from tldraw 2. Each page is a sketch."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import MAX_POINTS, check_depth, check_limit
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.io.formats.tldraw_geometry import (
    build_shape_points,
    clip_shaft,
    decode_drawing,
    extract_text,
    route_arrow,
)
from sketchpgm.io.page import Page, build_page_sketches, estimate_text_size, report_malformed_data
from sketchpgm.io.shapes import build_arrowhead, build_outline, compute_arc_lengths, compute_bounds

_MAX_DRAW_VERSION = 5
"""The latest schema version of `draw` shapes whose point encoding is known."""
_WIDTH_BY_SIZE = {"s": 2.0, "m": 3.5, "l": 5.0, "xl": 10.0}
_FONT_SIZE_BY_SIZE = {"s": 18, "m": 24, "l": 36, "xl": 44}
_ARROWHEAD_ANGLE = math.pi / 6

type _Record = dict[str, Any]


def read_tldraw(document: _Record, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield one sketch per page of the parsed `document` that has strokes."""
    with report_malformed_data("tldraw file"):
        version = document.get("schema", {}).get("sequences", {}).get("com.tldraw.shape.draw", 0)
        if version > _MAX_DRAW_VERSION:
            raise InkError(
                f"its draw shapes have version {version}, and the latest supported version is "
                f"{_MAX_DRAW_VERSION}; export the drawing as SVG"
            )
        store = _ShapeStore(document["records"])
    pages = map(store.paint_page, store.page_ids)
    return build_page_sketches(pages, len(store.page_ids), default_id)


class _PlacedShape(NamedTuple):
    """A shape, with the origin and the rotation of its coordinate system on the page."""

    record: _Record
    origin: complex
    rotation: complex

    def transform_points(self, points: Any) -> Any:
        return self.origin + self.rotation * points


class _ShapeStore:
    """The shapes of a file, in painting order within each page."""

    def __init__(self, records: list[_Record]) -> None:
        records = sorted(records, key=lambda record: str(record.get("index", "")))
        self.page_ids = [record["id"] for record in records if record["typeName"] == "page"]
        self._children: dict[str, list[_Record]] = defaultdict(list)
        self._bindings: dict[tuple[str, str], _Record] = {}
        self._shapes: dict[str, _PlacedShape] = {}
        self._bound_point_count = 0
        for record in records:
            if record["typeName"] == "shape":
                self._children[record["parentId"]].append(record)
            elif record["typeName"] == "binding" and record["type"] == "arrow":
                binding = record["props"] | {"boundShapeId": record["toId"]}
                self._bindings[record["fromId"], binding["terminal"]] = binding

    def paint_page(self, page_id: str) -> Page:
        page = Page()
        shapes = list(self._place_children(_PlacedShape({"id": page_id}, 0, 1), depth=0))
        self._shapes = {shape.record["id"]: shape for shape in shapes}
        for shape in shapes:
            with report_malformed_data(f"shape {format_value(shape.record['id'])}"):
                self._paint_shape(page, shape)
        return page

    def _place_children(self, parent: _PlacedShape, depth: int) -> Iterator[_PlacedShape]:
        check_depth(depth)
        for record in self._children.pop(parent.record["id"], ()):
            if record.get("opacity") != 0:
                origin = parent.transform_points(complex(record["x"], record["y"]))
                rotation = parent.rotation * np.exp(1j * record.get("rotation", 0))
                yield (shape := _PlacedShape(record, origin, rotation))
                yield from self._place_children(shape, depth + 1)

    def _paint_shape(self, page: Page, shape: _PlacedShape) -> None:
        kind, properties = shape.record["type"], shape.record.get("props", {})
        size, scale = properties.get("size", ""), properties.get("scale", 1)
        width = _WIDTH_BY_SIZE[size] * scale if size in _WIDTH_BY_SIZE else None
        style = {"color": properties.get("color"), "width": width}
        text = extract_text(properties)
        text_size = estimate_text_size(text, _FONT_SIZE_BY_SIZE.get(size, 24) * scale)
        text_box = build_outline("rectangle", text_size.real, text_size.imag)
        if kind == "draw":
            points, pressure = decode_drawing(properties)
            page.add_stroke(shape.transform_points(points), pressure=pressure, **style)
        elif kind == "text":
            page.add_text(text, shape.transform_points(text_box))
        elif kind == "arrow":
            shaft = self._build_shaft(shape)
            lengths = compute_arc_lengths(shaft)
            page.add_stroke(shaft, **style)
            head_length = np.clip(lengths[-1] / 5, width or 3.5, 3 * (width or 3.5))
            for key, points in (("arrowheadStart", shaft[::-1]), ("arrowheadEnd", shaft)):
                if properties.get(key, "none") != "none":
                    page.add_stroke(build_arrowhead(points, head_length, _ARROWHEAD_ANGLE), **style)
            centre = np.interp(lengths[-1] * properties.get("labelPosition", 0.5), lengths, shaft)
            page.add_text(text, centre - text_size / 2 + text_box)
        elif kind in ("geo", "line", "note"):
            points = build_shape_points(shape.record)
            if kind != "note":
                page.add_stroke(shape.transform_points(points), **style)
            corner = (sum(compute_bounds(points)) - text_size) / 2
            page.add_text(text, shape.transform_points(corner + text_box))
        elif kind not in ("highlight", "group", "frame"):
            page.unknown_types.add(str(kind))

    def _build_shaft(self, arrow: _PlacedShape) -> ComplexArray:
        start, start_outline = self._resolve_terminal(arrow, "start")
        end, end_outline = self._resolve_terminal(arrow, "end")
        shaft = clip_shaft(route_arrow(start, end, arrow.record["props"]), end_outline)
        return clip_shaft(shaft[::-1], start_outline)[::-1]

    def _resolve_terminal(self, arrow: _PlacedShape, name: str) -> tuple[complex, ComplexArray]:
        """Return the point that an end of `arrow` aims at, and the outline at which it stops."""
        terminal = arrow.record["props"][name]
        # Early files store the binding in the terminal. The point of a bound terminal is stale.
        binding = self._bindings.get((arrow.record["id"], name), terminal)
        target = self._shapes.get(binding.get("boundShapeId", ""))
        if target is None or target.record["type"] == "group":
            point = complex(terminal.get("x", 0), terminal.get("y", 0))
            return arrow.transform_points(point), np.empty(0, complex)
        outline = build_shape_points(target.record)
        self._bound_point_count += len(outline)
        check_limit(self._bound_point_count, MAX_POINTS, "points in the shapes that arrows join")
        start, end = compute_bounds(outline)
        anchor = (
            binding["normalizedAnchor"] if binding.get("isPrecise", True) else {"x": 0.5, "y": 0.5}
        )
        point = start + complex((end - start).real * anchor["x"], (end - start).imag * anchor["y"])
        return target.transform_points(point), target.transform_points(
            outline[: 0 if binding.get("isExact") else None]
        )
