"""The points of tldraw's shapes, each in its own coordinate system."""

import base64
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray
from sketchpgm.io.shapes import (
    SHAPE_NAMES,
    build_outline,
    convert_to_points,
    sample_spline,
    scale_points,
)

_SHAPE_BY_GEO = {
    "oval": "stadium",
    "rhombus": "parallelogram",
    "rhombus-2": "parallelogram",
    "cloud": "ellipse",
}
_NOTE_SIZE = 200
_MIN_BEND = 8


def decode_drawing(properties: dict[str, Any]) -> tuple[ComplexArray, list[float] | None]:
    """Return the points of a `draw` shape, and their pressures if it was drawn with a pen."""
    values = np.concatenate([np.empty((0, 3)), *map(_decode_segment, properties["segments"])])
    points = scale_points(
        convert_to_points(values), properties.get("scaleX", 1), properties.get("scaleY", 1)
    )
    has_pressure = properties.get("isPen") or (values[:, 2] != 0.5).any()
    return points, values[:, 2].round(4).tolist() if has_pressure else None


def build_shape_points(shape: dict[str, Any]) -> ComplexArray:
    """Return the line or the outline of any shape but an arrow. One without a box is a point."""
    properties = shape.get("props", {})
    if shape["type"] == "draw":
        return decode_drawing(properties)[0]
    if shape["type"] == "line":
        handles = properties.get("points") or properties["handles"]
        if isinstance(handles, dict):
            handles = sorted(handles.values(), key=lambda handle: handle.get("index", ""))
        points = convert_to_points([(handle["x"], handle["y"]) for handle in handles])
        return sample_spline(points) if properties.get("spline") == "cubic" else points
    default_size = _NOTE_SIZE if shape["type"] == "note" else 0
    width = properties.get("w", default_size)
    height = properties.get("h", default_size) + properties.get("growY", 0)
    name = _SHAPE_BY_GEO.get(properties.get("geo", ""), properties.get("geo"))
    outline = build_outline(name if name in SHAPE_NAMES else "rectangle", width, height)
    return width - outline.conj() if properties.get("geo") == "rhombus-2" else outline


def route_arrow(start: complex, end: complex, properties: dict[str, Any]) -> ComplexArray:
    """Return an arrow's shaft: a line, a circular arc, or an elbow along the longer axis."""
    chord, bend = end - start, properties.get("bend", 0)
    if properties.get("kind") == "elbow" and chord.real and chord.imag:
        run = chord.real if abs(chord.real) > abs(chord.imag) else 1j * chord.imag
        fraction = properties.get("elbowMidPoint", 0.5)
        return np.array([start, start + fraction * run, end - (1 - fraction) * run, end])
    if abs(bend) < _MIN_BEND * properties.get("scale", 1) or not chord or not bend:
        return np.array([start, end])
    # `bend` is the sagitta, and `sweep` the angle from start to end about the centre.
    sweep = -4 * np.arctan(2 * bend / abs(chord))
    return start + chord * np.expm1(1j * sweep * np.linspace(0, 1, 33)) / np.expm1(1j * sweep)


def clip_shaft(shaft: ComplexArray, outline: ComplexArray) -> ComplexArray:
    """Return `shaft` up to its first intersection with `outline`."""
    edges = np.diff(outline)
    for index, step in enumerate(np.diff(shaft)):
        offsets = outline[:-1] - shaft[index]
        cross_products = (step.conjugate() * edges).imag
        along_step = (offsets.conj() * edges).imag / cross_products
        along_edge = (offsets.conj() * step).imag / cross_products
        intersects = (along_step > 0) & (along_step <= 1) & (np.abs(along_edge - 0.5) < 0.500001)
        if intersects.any():
            return np.append(shaft[: index + 1], shaft[index] + step * along_step[intersects].min())
    return shaft


def extract_text(properties: dict[str, Any]) -> str:
    """Return a shape's plain or rich text, with one line per paragraph."""
    fragments, stack = [], [properties.get("richText") or {"text": properties.get("text", "")}]
    while stack:
        node = stack.pop()
        is_line_start = node.get("type") in ("paragraph", "hardBreak", "heading")
        fragments.append("\n" if is_line_start else node.get("text", ""))
        stack += reversed(node.get("content", []))
    return "".join(fragments).strip()


def _decode_segment(segment: dict[str, Any]) -> FloatArray:
    """Return x, y and pressure, with shape (points, 3), from any of three encodings."""
    if "path" in segment:
        dimension, content = 2 if segment.get("dim") == 2 else 3, base64.b64decode(segment["path"])
        first_point = np.frombuffer(content[: 4 * dimension], "<f4")
        differences = np.frombuffer(content[4 * dimension :], "<f2")
        values = np.append(first_point, differences).reshape(-1, dimension).cumsum(0, np.float64)
        return np.pad(values, [(0, 0), (0, 3 - dimension)], constant_values=0.5)
    if isinstance(points := segment["points"], str):
        return np.frombuffer(base64.b64decode(points), "<f2").astype(np.float64).reshape(-1, 3)
    rows = [(point["x"], point["y"], point.get("z", 0.5)) for point in points]
    return np.array(rows, np.float64).reshape(-1, 3)
