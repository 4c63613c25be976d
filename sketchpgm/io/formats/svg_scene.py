"""What an SVG document paints: its visible shapes and text, in order, in the page's coordinates."""

import math
import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from svgelements import Matrix

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.limits import check_depth, check_point_count
from sketchpgm._utils.svg_renderer import SVG_OVERLAY_CLASS
from sketchpgm.io.formats import svg_geometry as geometry
from sketchpgm.io.formats.svg_style import Style, StyleSheet, parse_color, resolve_paint
from sketchpgm.io.page import estimate_text_size
from sketchpgm.io.shapes import build_outline, transform_points

_CONTAINER_TAGS = ("g", "a", "switch")
_PAPER_NAME = re.compile(r"(rule-?lines?|rulings?|page-?rect|paper|grid|template)", re.IGNORECASE)
_ANCHOR_FRACTIONS = {"middle": 0.5, "end": 1.0}


@dataclass(slots=True)
class PaintedShape:
    """A visible shape.

    Attributes
    ----------
    subpaths : list of ndarray of shape (points,)
    color : str
        The colour of its line, or of its fill if it has no line.
    opacity : float
        0 for a shape that is blended with the page, as a highlighter is.
    width : float or None
        The width of its line. None if it is only filled.
    is_piecewise : bool
        Whether each subpath is a single line or curve.
    is_even_odd : bool
        Whether its fill rule is "evenodd".
    is_backdrop : bool
        Whether it is a `<rect>` with an explicit fill and no line.
    is_paper : bool
        Whether its id or class, or that of an ancestor, names it as part of the paper.
    """

    subpaths: list[ComplexArray]
    color: str
    opacity: float
    width: float | None
    is_piecewise: bool = False
    is_even_odd: bool = False
    is_backdrop: bool = False
    is_paper: bool = False


@dataclass(slots=True, frozen=True)
class _Context:
    style: Style
    matrix: Matrix
    viewport: complex
    depth: int = 0
    is_paper: bool = False
    is_instance: bool = False
    """Whether a `<use>` refers to this element or an ancestor."""


class SvgScene:
    """The document `root`, and the content of its most recently painted page.

    Attributes
    ----------
    shapes : list of PaintedShape
    texts : list of (str, ndarray)
        Each text with the corners of its estimated box.
    size : complex
        The width + i height of the page, or 0 if the document does not state it.
    background_color : str or None
    """

    def __init__(self, root: Element) -> None:
        self.shapes: list[PaintedShape] = []
        self.texts: list[tuple[str, ComplexArray]] = []
        self._style_sheet = StyleSheet(root)
        self._element_by_href = index_by_href(root)
        self._point_count = 0
        view_size = (geometry.parse_view_box(root) or (0j, 0j))[1]
        self.size = geometry.parse_point(root, "width", "height", view_size, view_size)
        matrix, viewport = geometry.compute_viewport(root, self.size)
        style = self._style_sheet.compute_style(root, {})
        background = style.get("background-color") or style.get("background", "")
        self.background_color = parse_color(background)[0]
        self._root_context = _Context(style, matrix, viewport or 100 + 100j)

    def paint_page(self, container: Element) -> None:
        """Replace `shapes` and `texts` by the content of `container`: the root or a `<page>`."""
        self.shapes, self.texts, self._point_count = [], [], 0
        for child in container:
            self._paint_element(child, self._root_context)

    def _paint_element(
        self, element: Element, parent: _Context, use: Element | None = None
    ) -> None:
        """Paint `element` and its descendants. `use` is the `<use>` that refers to it, if any."""
        check_depth(parent.depth)
        style = self._style_sheet.compute_style(element, parent.style)
        if style.get("display") == "none" or element.get("class") == SVG_OVERLAY_CLASS:
            return
        matrix, viewport = parent.matrix, parent.viewport
        subpaths: list[ComplexArray] = []
        segment_count = 0
        if element.tag in geometry.SHAPE_TAGS:
            subpaths, segment_count = geometry.sample_shape(element, viewport)
        if style.get("transform", "none") != "none":
            matrix = geometry.parse_transform(style, viewport, subpaths) * matrix
        if element.tag in ("svg", "use"):
            matrix = (
                geometry.build_translation(geometry.parse_point(element, "x", "y", viewport))
                * matrix
            )
        is_viewport = element.tag == "svg" or (element.tag == "symbol" and use is not None)
        if is_viewport:
            size = geometry.parse_point(element, "width", "height", viewport, viewport)
            if use is not None:
                size = geometry.parse_point(use, "width", "height", viewport, size)
            inner_matrix, viewport = geometry.compute_viewport(element, size)
            matrix = inner_matrix * matrix
        names = f"{element.get('class', '')} {element.get('id', '')}".split()
        is_paper = parent.is_paper or any(map(_PAPER_NAME.fullmatch, names))
        context = _Context(
            style,
            matrix,
            viewport,
            parent.depth + 1,
            is_paper,
            parent.is_instance or use is not None,
        )
        if element.tag == "use":
            if (target := self._element_by_href.get(get_href(element))) is not None:
                self._paint_element(target, context, element)
        elif element.get("aria-label") and "font" in element.get("style", ""):
            return  # Inkscape marks text that it converted to paths in this way.
        elif is_viewport or element.tag in _CONTAINER_TAGS:
            for child in _list_rendered_children(element):
                self._paint_element(child, context)
        elif style.get("visibility") in ("hidden", "collapse"):
            return
        elif element.tag == "text":
            self._paint_text(element, context)
        elif subpaths:
            self._paint_shape(element, context, subpaths, segment_count)

    def _paint_shape(
        self, element: Element, context: _Context, subpaths: list[ComplexArray], segment_count: int
    ) -> None:
        style = context.style
        color, opacity = resolve_paint(style, "stroke")
        line_width = geometry.parse_length(style.get("stroke-width"), abs(context.viewport), 1)
        width = line_width * math.sqrt(abs(context.matrix.determinant))
        if not (has_line := bool(color and line_width > 0)):
            color, opacity = resolve_paint(style, "fill")
            # Exporters define each glyph of a font once, as a filled outline, and `<use>` it.
            if context.is_instance and len(subpaths[0]) > 2:
                return
        elif "fill" in style and resolve_paint(style, "fill") == (color, opacity):
            # The line only smooths the edge of a filled outline.
            has_line = any(len(points) < 4 or points[0] != points[-1] for points in subpaths)
        if color is None:
            return
        self._point_count += sum(map(len, subpaths))
        check_point_count(self._point_count)
        is_blended = style.get("mix-blend-mode") == "multiply"
        self.shapes.append(
            PaintedShape(
                [_apply_matrix(points, context.matrix) for points in subpaths],
                color,
                0 if is_blended else opacity,
                width if has_line else None,
                is_piecewise=segment_count <= len(subpaths),
                is_even_odd=style.get("fill-rule") == "evenodd",
                is_backdrop=element.tag == "rect"
                and "fill" in style
                and not resolve_paint(style, "stroke")[0],
                is_paper=context.is_paper,
            )
        )

    def _paint_text(self, element: Element, context: _Context) -> None:
        if resolve_paint(context.style, "fill")[0] is None:
            return
        fragments, anchor, style = [element.text or ""], element, context.style
        for span in element:
            if span.tag not in ("title", "desc"):
                if not "".join(fragments).strip():
                    style = self._style_sheet.compute_style(span, context.style)
                    anchor = span if "x" in span.attrib and "y" in span.attrib else element
                fragments += ["\n" if "x" in span.attrib else "", *span.itertext()]
            fragments.append(span.tail or "")
        lines = (" ".join(line.split()) for line in "".join(fragments).splitlines())
        text = "\n".join(filter(None, lines))
        font_size = geometry.parse_length(style.get("font-size"), 16, 16)
        size = estimate_text_size(text, font_size)
        # x and y may list a position for each character. y is that of the first baseline.
        x, y = (
            geometry.parse_length(re.split(r"[\s,]", anchor.get(key, "").strip())[0], 0)
            for key in "xy"
        )
        x -= size.real * _ANCHOR_FRACTIONS.get(style.get("text-anchor", ""), 0)
        y -= font_size * (0.6 if style.get("dominant-baseline") in ("middle", "central") else 1)
        corners = complex(x, y) + build_outline("rectangle", size.real, size.imag)
        self.texts.append((text, _apply_matrix(corners, context.matrix)))


def index_by_href(root: Element) -> dict[str, Element]:
    """Return each element that has an id, by `#id`."""
    return {f"#{element.get('id')}": element for element in root.iter() if element.get("id")}


def get_href(element: Element) -> str:
    """Return the reference of a `<use>`."""
    return element.get("href") or element.get("xlink:href", "")


def _list_rendered_children(element: Element) -> list[Element]:
    """Return the children, or for a `<switch>` the first that needs no extension."""
    if element.tag != "switch":
        return list(element)
    return [
        child
        for child in element
        if child.tag not in ("title", "desc", "metadata", "foreignObject")
        and "requiredExtensions" not in child.attrib
        and "en" in child.get("systemLanguage", "en")
    ][:1]


def _apply_matrix(points: ComplexArray, matrix: Matrix) -> ComplexArray:
    return transform_points(points, [float(matrix[index]) for index in range(6)])
