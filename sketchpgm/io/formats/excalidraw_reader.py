"""The reader of Excalidraw scenes, also of the one that its SVG export can embed."""

import base64
import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.limits import MAX_BYTES, check_byte_count
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.io.formats.json_reader import parse_json
from sketchpgm.io.page import (
    WHITE,
    Page,
    build_page_sketches,
    estimate_text_size,
    normalize_color,
    report_malformed_data,
)
from sketchpgm.io.shapes import (
    build_arrowhead,
    build_outline,
    compute_bounds,
    convert_to_points,
    sample_spline,
)

_ARROWHEAD_LENGTH, _ARROWHEAD_ANGLE = 25, math.radians(20)
_FREEDRAW_WIDTH_FACTOR = 4.25
_MAX_DOT_SIZE = 0.001
"""Excalidraw stores a dot as two points that are 0.0001 apart."""


def read_excalidraw(scene: dict[str, Any], default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield the sketch of the parsed `scene`, if it has strokes."""
    with report_malformed_data("Excalidraw scene"):
        paper_color = (scene.get("appState") or {}).get("viewBackgroundColor")
        page = Page(normalize_color(paper_color) or WHITE)
        for index, element in enumerate(scene["elements"]):
            with report_malformed_data(f"element {index}"):
                if not element.get("isDeleted") and element.get("opacity") != 0:
                    _paint_element(page, element)
    return build_page_sketches([page], 1, default_id)


def decode_embedded_scene(payload: str) -> dict[str, Any]:
    """Return the scene in the base64 `payload` of an SVG export, or raise `InkError`."""
    with report_malformed_data("the embedded Excalidraw scene"):
        # Each byte of the payload, and each character of "encoded", stands for one code unit.
        wrapper: Any = parse_json(base64.b64decode(payload).decode("latin-1").encode())
        if "encoded" not in wrapper:
            return wrapper
        content = wrapper["encoded"].encode("latin-1")
        if wrapper.get("compressed"):
            try:
                content = zlib.decompressobj().decompress(content, MAX_BYTES + 1)
            except zlib.error as error:
                raise InkError(f"the compressed data is corrupt ({error})") from None
        check_byte_count(len(content), "in a document")
        return dict(parse_json(content))


def _paint_element(page: Page, element: dict[str, Any]) -> None:
    kind = element["type"]
    size = complex(element.get("width", 0), element.get("height", 0))
    if kind in ("freedraw", "line", "arrow"):
        points = convert_to_points(element["points"])
    elif kind in ("rectangle", "diamond", "ellipse"):
        points = build_outline(kind, size.real, size.imag)
    elif kind == "text":
        size = size or estimate_text_size(element["text"], element.get("fontSize", 20))
        points = build_outline("rectangle", size.real, size.imag)
    else:
        if kind not in ("frame", "selection"):
            page.unknown_types.add(str(kind))
        return
    if not len(points):
        return
    if kind in ("line", "arrow") and element.get("roundness") and not element.get("elbowed"):
        points = sample_spline(points)
    if angle := element.get("angle"):
        centre = sum(compute_bounds(points)) / 2
        points = centre + (points - centre) * np.exp(1j * angle)
    points = points + complex(element["x"], element["y"])
    if kind == "text":
        page.add_text(element.get("originalText") or element["text"], points)
    else:
        _paint_lines(page, element, points)


def _paint_lines(page: Page, element: dict[str, Any], points: ComplexArray) -> None:
    color, width = normalize_color(element.get("strokeColor")), element.get("strokeWidth")
    if color == "transparent":
        color = normalize_color(element.get("backgroundColor")) or color
    if color == "transparent":
        return
    width, pressure = width and float(width), None
    if element["type"] == "freedraw":
        width = width and width * _FREEDRAW_WIDTH_FACTOR
        if len(element.get("pressures") or ()) == len(points):
            pressure = element["pressures"]
        if np.abs(points - points[0]).max() < _MAX_DOT_SIZE:
            points, pressure = points[:1], pressure and pressure[:1]
    page.add_stroke(points, pressure=pressure, color=color, width=width)
    if element["type"] == "arrow":
        length = min(_ARROWHEAD_LENGTH, np.abs(np.diff(points)).sum() / 2)
        ends = (
            (element.get("startArrowhead"), points[::-1]),
            (element.get("endArrowhead", "arrow"), points),
        )
        for style, shaft in ends:
            if style:
                head = build_arrowhead(shaft, length, _ARROWHEAD_ANGLE)
                page.add_stroke(head, color=color, width=width)
