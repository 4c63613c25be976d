"""DrawingML, the ink, shapes and text boxes that Word and PowerPoint share."""

import math
import posixpath
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.error_context import add_error_context
from sketchpgm.io.archive import ZipArchive
from sketchpgm.io.formats.inkml_reader import read_ink_part
from sketchpgm.io.page import Page
from sketchpgm.io.shapes import build_arrowhead, build_outline, sample_bezier, scale_points
from sketchpgm.io.xml_document import parse_xml

EMU_PER_CENTIMETRE = 360_000
_ANGLE_UNITS_PER_RADIAN = 60_000 * 180 / math.pi
_ARROWHEAD_CENTIMETRES, _ARROWHEAD_ANGLE = 0.25, math.radians(27)
_SHAPE_BY_PRESET = {
    **dict.fromkeys(["ellipse", "flowChartConnector"], "ellipse"),
    **dict.fromkeys(["diamond", "flowChartDecision"], "diamond"),
    **dict.fromkeys(["parallelogram", "flowChartInputOutput"], "parallelogram"),
    **dict.fromkeys(["triangle", "flowChartExtract"], "triangle"),
    **dict.fromkeys(["hexagon", "flowChartPreparation"], "hexagon"),
    "trapezoid": "trapezoid",
    "flowChartTerminator": "stadium",
}

type Transform = Callable[[ComplexArray], ComplexArray]
"""A map from the coordinates of a container, in EMU, to centimetres on the page."""


class OfficePart:
    """An XML member of an Office file, and its relationships to other members.

    Attributes
    ----------
    root : Element
        The content. Of each `AlternateContent`, only the first alternative remains.
    """

    def __init__(self, archive: ZipArchive, name: str) -> None:
        self._archive, self.name = archive, name
        content = archive.read_member(name)
        with add_error_context(name):
            self.root = parse_xml(content)
        for element in list(self.root.iter("AlternateContent")):
            del element[1:]
        directory, file_name = posixpath.split(name)
        self._target_by_id = {}
        if (path := f"{directory}/_rels/{file_name}.rels") in archive.member_names:
            for item in parse_xml(archive.read_member(path)):
                target = posixpath.join("/", directory, item.get("Target", ""))
                self._target_by_id[item.get("Id")] = posixpath.normpath(target).lstrip("/")

    def open_target(self, element: Element) -> OfficePart:
        """Return the member that the `r:id` attribute of `element` refers to."""
        ids = [value for key, value in element.items() if key.endswith(":id")]
        return OfficePart(self._archive, self._target_by_id[ids[0]])


def paint_drawing(
    page: Page, part: OfficePart, parent: Element, transform: Transform, extent: complex = 0
) -> None:
    """Paint the ink, shapes and text under `parent`, in order.

    Parameters
    ----------
    page : Page
    part : OfficePart
        The member that contains `parent`.
    parent : Element
    transform : callable
        Maps the coordinates of `parent` to the page.
    extent : complex
        The width + i height of an ink part that has no transform of its own.
    """
    for element in parent:
        properties = element.find("./*/cNvPr")
        if properties is not None and properties.get("hidden") in ("1", "true"):
            continue
        if element.tag == "contentPart":
            box = _Box(element.find("xfrm"), transform, extent)
            _paint_ink(page, part.open_target(element), box)
        elif element.tag in ("sp", "cxnSp", "wsp"):
            # A placeholder without a transform is a title or body that the slide layout positions.
            if (frame := element.find("spPr/xfrm")) is not None:
                _paint_shape(page, element, _Box(frame, transform))
        elif (frame := element.find("grpSpPr/xfrm")) is not None and element.tag != "spTree":
            paint_drawing(page, part, element, _Box(frame, transform).transform_children)
        else:
            paint_drawing(page, part, element, transform, extent)


def parse_pair(element: Element | None, x_key: str = "x", y_key: str = "y") -> complex:
    """Return two attributes of `element` as a point, or 0 if it is None."""
    if element is None:
        return 0j
    return complex(float(element.get(x_key, 0)), float(element.get(y_key, 0)))


class _Box:
    """An `<xfrm>`: a box in its container, flipped and then rotated about its centre."""

    def __init__(self, frame: Element | None, transform: Transform, extent: complex = 0) -> None:
        self._frame = Element("xfrm") if frame is None else frame
        self._transform = transform
        self.size = parse_pair(self._frame.find("ext"), "cx", "cy") or extent

    def transform_points(self, points: ComplexArray) -> ComplexArray:
        """Map points that are relative to the top left corner of the box."""
        flips = [-1 if self._frame.get(key) in ("1", "true") else 1 for key in ("flipH", "flipV")]
        rotation = np.exp(1j * float(self._frame.get("rot", 0)) / _ANGLE_UNITS_PER_RADIAN)
        centre = parse_pair(self._frame.find("off")) + self.size / 2
        return self._transform(centre + rotation * scale_points(points - self.size / 2, *flips))

    def fit_points(self, points: ComplexArray, origin: complex, size: complex) -> ComplexArray:
        """Map points so that the rectangle of `size` at `origin` fills the box."""
        x_scale = self.size.real / size.real if size.real else 1
        y_scale = self.size.imag / size.imag if size.imag else 1
        return self.transform_points(scale_points(points - origin, x_scale, y_scale))

    def transform_children(self, points: ComplexArray) -> ComplexArray:
        """Map points from the coordinate system of a group's members."""
        size = parse_pair(self._frame.find("chExt"), "cx", "cy")
        return self.fit_points(points, parse_pair(self._frame.find("chOff")), size)


def _paint_ink(page: Page, ink_part: OfficePart, box: _Box) -> None:
    with add_error_context(ink_part.name):
        strokes, (start, end) = read_ink_part(ink_part.root)
    for stroke in strokes:
        points = stroke.x + 1j * stroke.y
        if box.size:
            points = box.fit_points(points, start, end - start)
        else:
            points = box.transform_points(points * EMU_PER_CENTIMETRE)
        color = stroke.metadata.get("color")
        page.add_stroke(points, stroke.t, stroke.metadata | {"color": color and color.lower()})


def _paint_shape(page: Page, shape: Element, box: _Box) -> None:
    paragraphs = ["".join(run.text or "" for run in item.iter("t")) for item in shape.iter("p")]
    corners = build_outline("rectangle", box.size.real, box.size.imag)
    page.add_text("\n".join(paragraphs), box.transform_points(corners))
    if not _is_outline_visible(shape):
        return
    for outline in _build_geometry(shape, box):
        page.add_stroke(outline)
        for tag, shaft in (("headEnd", outline[::-1]), ("tailEnd", outline)):
            end = shape.find(f"spPr/ln/{tag}")
            if end is not None and end.get("type", "none") != "none":
                page.add_stroke(build_arrowhead(shaft, _ARROWHEAD_CENTIMETRES, _ARROWHEAD_ANGLE))


def _is_outline_visible(shape: Element) -> bool:
    if shape.find("spPr/ln/noFill") is not None:
        return False
    if shape.tag == "cxnSp" or shape.find("spPr/ln/solidFill") is not None:
        return True
    theme_line = shape.find("style/lnRef")
    if theme_line is not None and theme_line.get("idx") != "0":
        return True
    is_text_box = shape.find(".//cNvSpPr[@txBox='1']") is not None
    return not is_text_box and shape.find(".//ph") is None and shape.find("spPr/ln") is not None


def _build_geometry(shape: Element, box: _Box) -> Iterator[ComplexArray]:
    """Yield the polylines of a preset or custom shape, on the page."""
    for path in shape.iterfind("spPr/custGeom/pathLst/path"):
        for points in _sample_custom_path(path):
            yield box.fit_points(np.array(points), 0, parse_pair(path, "w", "h"))
    if (geometry := shape.find("spPr/prstGeom")) is None:
        return
    preset = geometry.get("prst", "")
    if preset == "line" or preset.startswith("straightConnector"):
        outline = np.array([0, box.size])
    elif preset.startswith(("bentConnector", "curvedConnector")):
        outline = scale_points(_route_connector(geometry), box.size.real, box.size.imag)
    else:
        outline = build_outline(
            _SHAPE_BY_PRESET.get(preset, "rectangle"), box.size.real, box.size.imag
        )
    yield box.transform_points(outline)


def _route_connector(geometry: Element) -> ComplexArray:
    """Return the corners in the unit square. The preset's last digit counts its segments."""
    formulas = {item.get("name"): item.get("fmla", "") for item in geometry.iter("gd")}
    bend_count = int(geometry.get("prst", "")[-1]) - 2
    coordinates = [
        float(formulas.get(f"adj{number}", "val 50000").split()[-1]) / 100_000
        for number in range(1, bend_count + 1)
    ]
    points = [0j]
    for index, value in enumerate([*coordinates, 1, 1]):
        last = points[-1]
        points.append(complex(last.real, value) if index % 2 else complex(value, last.imag))
    return np.array(points)


def _sample_custom_path(path: Element) -> list[list[complex]]:
    subpaths: list[list[complex]] = []
    for command in path:
        points = list(map(parse_pair, command))
        if command.tag == "moveTo":
            subpaths.append(points)
        elif command.tag == "close":
            subpaths[-1].append(subpaths[-1][0])
        elif command.tag == "arcTo":
            start, sweep = (float(command.get(key, 0)) for key in ("stAng", "swAng"))
            angles = np.linspace(start, start + sweep, 17) / _ANGLE_UNITS_PER_RADIAN
            radii = parse_pair(command, "wR", "hR")
            arc = scale_points(np.exp(1j * angles), radii.real, radii.imag)
            subpaths[-1] += (subpaths[-1][-1] + arc[1:] - arc[0]).tolist()
        elif len(points) > 1:
            subpaths[-1] += sample_bezier([subpaths[-1][-1], *points])[1:].tolist()
        else:
            subpaths[-1] += points
    return subpaths
