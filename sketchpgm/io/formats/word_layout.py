"""The positions of the drawings in a Word document, in EMU from the top left margin.

Word stores a drawing's offset from its paragraph, and not the position of the paragraph. That is
estimated here from font sizes, spacing and page breaks.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sketchpgm._utils.limits import MAX_DEPTH
from sketchpgm.io.formats.office_drawing import parse_pair

_EMU_PER_TWIP, _EMU_PER_HALF_POINT = 635, 6350
_DEFAULT_LINE_HEIGHT = 1.2207
"""The line height of Calibri, as a multiple of the font size."""
_LINE_HEIGHT_BY_FONT = {"Times New Roman": 1.15, "Arial": 1.15}
_CHARACTER_WIDTH = 0.45
_ALIGNMENT_FRACTIONS = {"center": 0.5, "right": 1.0, "bottom": 1.0, "outside": 1.0}


class PlacedDrawing(NamedTuple):
    """A `<wp:anchor>` or `<wp:inline>`. `estimated_y` is the estimated part of its position."""

    element: Element
    page_index: int
    position: complex
    size: complex
    estimated_y: float


class WordLayout:
    """Lays out the roots of `document.xml` and, if there is one, `styles.xml`."""

    def __init__(self, document: Element, styles: Element | None) -> None:
        self._document = document
        self._styles = Element("styles") if styles is None else styles
        self._style_by_id = {item.get("w:styleId"): item for item in self._styles.iter("style")}
        self._default_style_id = next(
            (
                style_id
                for style_id, item in self._style_by_id.items()
                if item.get("w:type") == "paragraph" and item.get("w:default") == "1"
            ),
            None,
        )

        def get_length(tag: str, key: str, default: int) -> float:
            value = _find_value([document], f"body/sectPr/{tag}", key) or default
            return _EMU_PER_TWIP * float(value)

        left, top, right, bottom = (
            get_length("pgMar", f"w:{side}", 1440) for side in ("left", "top", "right", "bottom")
        )
        self._margin = complex(left, top)
        self._page_size = complex(
            get_length("pgSz", "w:w", 12240), get_length("pgSz", "w:h", 15840)
        )
        self._text_size = self._page_size - self._margin - complex(right, bottom)

    def place_drawings(self) -> Iterator[PlacedDrawing]:
        """Yield the drawings in document order."""
        page_index, y, previous_spacing = 0, 0.0, 0.0
        for paragraph in _find_outermost(self._document, "p"):
            sources = self._list_property_sources(paragraph)
            before, after = (
                _EMU_PER_TWIP * float(_find_value(sources, "pPr/spacing", key) or 0)
                for key in ("w:before", "w:after")
            )
            height = self._estimate_height(paragraph, sources)
            y += max(before, previous_spacing)
            starts_page = paragraph.find("pPr/pageBreakBefore") is not None
            if y and (starts_page or y + height > self._text_size.imag):
                page_index, y = page_index + 1, 0.0
            inline_x = 0.0
            for element in _find_outermost(paragraph, "anchor", "inline", "br"):
                size = parse_pair(element.find("extent"), "cx", "cy")
                if element.tag == "anchor":
                    yield self._place_anchor(element, page_index, y, size)
                elif element.tag == "inline":
                    yield PlacedDrawing(element, page_index, complex(inline_x, y), size, y)
                    inline_x += size.real
                elif element.get("w:type") == "page":
                    page_index, y = page_index + 1, 0.0
            y, previous_spacing = y + height, after
            section = paragraph.find("pPr/sectPr")
            if section is not None and _find_value([section], "type") != "continuous":
                page_index, y, previous_spacing = page_index + 1, 0.0, 0.0

    def _place_anchor(
        self, anchor: Element, page_index: int, paragraph_y: float, size: complex
    ) -> PlacedDrawing:
        coordinates = []
        for tag, axis in (("positionH", "real"), ("positionV", "imag")):
            reference = _find_value([anchor], tag, "relativeFrom")
            is_page = reference in ("page", "leftMargin", "topMargin")
            free_space = getattr((self._page_size if is_page else self._text_size) - size, axis)
            fraction = _ALIGNMENT_FRACTIONS.get(anchor.findtext(f"{tag}/align", ""), 0)
            offset = float(anchor.findtext(f"{tag}/posOffset", "0")) + fraction * free_space
            coordinates.append(offset - is_page * getattr(self._margin, axis))
        estimated_y = paragraph_y if reference in ("paragraph", "line") else 0.0
        position = complex(coordinates[0], coordinates[1] + estimated_y)
        return PlacedDrawing(anchor, page_index, position, size, estimated_y)

    def _list_property_sources(self, paragraph: Element) -> list[Element]:
        """Return the paragraph, its chain of styles and the defaults, in order of precedence."""
        sources = [paragraph, *paragraph.findall("pPr")]
        style_id = _find_value([paragraph], "pPr/pStyle") or self._default_style_id
        while style_id and style_id in self._style_by_id and len(sources) < MAX_DEPTH:
            sources.append(self._style_by_id[style_id])
            style_id = _find_value(sources[-1:], "basedOn")
        return [*sources, *self._styles.findall("docDefaults/*")]

    def _estimate_height(self, paragraph: Element, sources: list[Element]) -> float:
        font_size = _EMU_PER_HALF_POINT * float(_find_value(sources, "rPr/sz") or 22)
        font = _find_value(sources, "rPr/rFonts", "w:ascii") or ""
        line_height = font_size * _LINE_HEIGHT_BY_FONT.get(font, _DEFAULT_LINE_HEIGHT)
        spacing = float(_find_value(sources, "pPr/spacing", "w:line") or 240)
        rule = _find_value(sources, "pPr/spacing", "w:lineRule") or "auto"
        if rule == "auto":
            line_height *= spacing / 240
        else:
            line_height = max(spacing * _EMU_PER_TWIP, 0 if rule == "exact" else line_height)
        character_count = sum(len(text.text or "") for text in paragraph.iterfind("r/t"))
        text_width = character_count * _CHARACTER_WIDTH * font_size
        line_count = max(1, math.ceil(text_width / self._text_size.real))
        line_count += sum("w:type" not in item.attrib for item in paragraph.iterfind("r/br"))
        inline_heights = [
            float(item.get("cy", 0)) for item in paragraph.iterfind(".//inline/extent")
        ]
        return max([line_count * line_height, *inline_heights])


def _find_value(sources: list[Element], path: str, key: str = "w:val") -> str | None:
    """Return the first attribute `key` of an element at `path` under any of `sources`."""
    elements = (element for source in sources for element in source.iterfind(path))
    return next((element.get(key) for element in elements if key in element.attrib), None)


def _find_outermost(parent: Element, *tags: str) -> Iterator[Element]:
    """Yield the descendants with one of `tags`, without searching inside them."""
    for child in parent:
        if child.tag in tags:
            yield child
        else:
            yield from _find_outermost(child, *tags)
