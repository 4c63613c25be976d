"""The lengths, transforms and outlines of SVG elements."""

import re
from xml.etree.ElementTree import Element

import numpy as np
import svgelements
from svgelements import Matrix

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm.io.formats.svg_style import Style
from sketchpgm.io.shapes import compute_bounds, convert_to_points

CURVE_SAMPLE_COUNT = 16
_CURVE_POSITIONS = np.linspace(0, 1, CURVE_SAMPLE_COUNT + 1)[1:]
_SHAPE_CLASSES = {
    "rect": svgelements.Rect,
    "circle": svgelements.Circle,
    "ellipse": svgelements.Ellipse,
    "line": svgelements.SimpleLine,
}
SHAPE_TAGS = (*_SHAPE_CLASSES, "path", "polyline", "polygon")
_HORIZONTAL_LENGTHS = ("x", "x1", "x2", "cx", "rx", "r", "width")
_VERTICAL_LENGTHS = ("y", "y1", "y2", "cy", "ry", "height")
_POLYLINE_PATH = re.compile(r"\s*M[-\d.,\sL]*")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_PERCENTAGES = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}


def parse_length(text: str | None, reference: float, default: float = 0.0) -> float:
    """Return a length in pixels. A percentage is of `reference`; an invalid one is `default`."""
    if not text or not _NUMBER.match(text := text.strip()):
        return default
    if _NUMBER.fullmatch(text):
        return float(text)
    length = svgelements.Length(text).value(ppi=96, relative_length=reference, font_size=16)
    return float(length) if isinstance(length, int | float) else default


def parse_point(
    element: Element, x_key: str, y_key: str, viewport: complex, default: complex = 0
) -> complex:
    """Return two length attributes of `element`. `viewport` is its width + i height."""
    x = parse_length(element.get(x_key), viewport.real, default.real)
    return complex(x, parse_length(element.get(y_key), viewport.imag, default.imag))


def parse_view_box(element: Element) -> tuple[complex, complex] | None:
    """Return the origin and the size of the `viewBox`, if it is valid."""
    numbers = list(map(float, _NUMBER.findall(element.get("viewBox", ""))))
    if len(numbers) != 4 or min(numbers[2:]) <= 0:
        return None
    return complex(*numbers[:2]), complex(*numbers[2:])


def compute_viewport(element: Element, size: complex) -> tuple[Matrix, complex]:
    """Return the transform from an `<svg>` or `<symbol>` to a box of `size`, and its inner size."""
    if (view_box := parse_view_box(element)) is None:
        return Matrix(), size
    origin, inner_size = view_box
    if not (size.real > 0 and size.imag > 0):
        size = inner_size
    transform = svgelements.Viewbox.viewbox_transform(
        *(0, 0, size.real, size.imag),
        *(origin.real, origin.imag, inner_size.real, inner_size.imag),
        element.get("preserveAspectRatio"),
    )
    return Matrix(transform), inner_size


def parse_transform(style: Style, viewport: complex, subpaths: list[ComplexArray]) -> Matrix:
    """Return an element's `transform` about its `transform-origin`. `subpaths` is its outline."""
    matrix = Matrix(style["transform"], ppi=96, width=viewport.real, height=viewport.imag)
    origin, size = 0j, viewport
    if style.get("transform-box") in ("fill-box", "stroke-box") and subpaths:
        origin, end = compute_bounds(np.concatenate(subpaths))
        size = end - origin
    x, y, *_ = *style.get("transform-origin", "0 0").split(), "center", "center"
    if x in ("top", "bottom") or y in ("left", "right"):
        x, y = y, x
    origin += parse_length(_PERCENTAGES.get(x, x), size.real)
    origin += parse_length(_PERCENTAGES.get(y, y), size.imag) * 1j
    return build_translation(-origin) * matrix * build_translation(origin)


def build_translation(offset: complex) -> Matrix:
    """Return the transform that adds `offset`."""
    return Matrix.translate(offset.real, offset.imag)


def sample_shape(element: Element, viewport: complex) -> tuple[list[ComplexArray], int]:
    """Return the subpaths of one of `SHAPE_TAGS`, and the number of their lines and curves."""
    path_data = element.get("d", "") if element.tag == "path" else element.get("points", "")
    is_polyline = element.tag == "path" and _POLYLINE_PATH.fullmatch(path_data)
    # Pen applications write mostly polylines, which svgelements parses ten times more slowly.
    if is_polyline or element.tag in ("polyline", "polygon"):
        numbers = np.array(_NUMBER.findall(path_data), np.float64)
        points = convert_to_points(numbers.reshape(-1, 2))
        if element.tag == "polygon" and len(points) and points[0] != points[-1]:
            points = np.append(points, points[0])
        return [points] if len(points) else [], len(points) - 1
    if element.tag == "path":
        return _sample_segments(svgelements.Path(path_data).segments())
    lengths = {
        key: parse_length(value, viewport.real if key in _HORIZONTAL_LENGTHS else viewport.imag)
        for key, value in element.items()
        if key in _HORIZONTAL_LENGTHS + _VERTICAL_LENGTHS
    }
    if element.tag != "line" and not lengths.keys() & {"width", "r", "rx"}:
        return [], 0
    return _sample_segments(_SHAPE_CLASSES[element.tag](lengths).segments())


def _sample_segments(segments: list[svgelements.PathSegment]) -> tuple[list[ComplexArray], int]:
    subpaths: list[list[complex]] = []
    segment_count = 0
    for segment in segments:
        end = complex(segment.end.x, segment.end.y)
        if isinstance(segment, svgelements.Move):
            subpaths.append([end])
            continue
        segment_count += 1
        points = subpaths[-1]
        is_closed = len(points) > 1 and abs(points[-1] - end) <= 1e-8 + 1e-12 * abs(end)
        if not isinstance(segment, svgelements.Linear):
            points += convert_to_points(segment.npoint(_CURVE_POSITIONS)).tolist()
        elif isinstance(segment, svgelements.Close) and is_closed:
            points[-1] = end
        else:
            points.append(end)
    # A moveto command draws nothing, but a path that has only one is taken as a dot.
    return [
        np.array(points) for points in subpaths if len(points) > 1 or len(segments) == 1
    ], segment_count
