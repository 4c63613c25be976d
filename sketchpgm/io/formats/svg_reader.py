"""The reader of SVG, which recovers the pen's strokes from what the document paints."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from sketchpgm._utils.limits import MAX_STROKES, check_depth, check_limit, check_point_count
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.io.formats.excalidraw_reader import decode_embedded_scene, read_excalidraw
from sketchpgm.io.formats.svg_geometry import CURVE_SAMPLE_COUNT
from sketchpgm.io.formats.svg_paper import select_ink
from sketchpgm.io.formats.svg_scene import SvgScene, get_href, index_by_href
from sketchpgm.io.formats.svg_strokes import paint_shapes
from sketchpgm.io.page import Page, build_page_sketches
from sketchpgm.io.xml_document import estimate_number_count

_POINT_COUNT_BY_TAG = {"circle": 65, "ellipse": 65, "rect": 5, "line": 2}
_EXCALIDRAW_PAYLOAD_PREFIXES = ("eyJ2ZXJzaW9u", "eyJ0eXBl", "ewogICJ0eXBl")
"""The base64 of the start of a JSON object whose first key is "version" or "type"."""


def read_svg(root: Element, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield the sketch of the document, or of each page of its `<pageSet>`, if it has strokes."""
    if payload := _find_excalidraw_payload(root):
        yield from read_excalidraw(decode_embedded_scene(payload), default_id)
        return
    check_limit(sum(1 for _ in root.iter()), MAX_STROKES, "SVG elements")
    _check_expanded_size(root)
    containers = root.findall("pageSet/page") or [root]
    entries = list(build_page_sketches(_paint_pages(root, containers), len(containers), default_id))
    if not entries and root.find(".//image") is not None:
        raise InkError("the SVG contains only an image; pen strokes are required")
    yield from entries


def _find_excalidraw_payload(root: Element) -> str | None:
    """Return the text between Excalidraw's payload comments, which the XML parser drops."""
    texts = [root.text, *(element.text for element in root.findall("metadata"))]
    payloads = (text.strip() for text in texts if text)
    return next((text for text in payloads if text.startswith(_EXCALIDRAW_PAYLOAD_PREFIXES)), None)


def _paint_pages(root: Element, containers: list[Element]) -> Iterator[Page]:
    scene = SvgScene(root)
    for container in containers:
        scene.paint_page(container)
        shapes, paper_color = select_ink(scene)
        paint_shapes(page := Page(paper_color), shapes, paper_color)
        for text, corners in scene.texts:
            page.add_text(text, corners)
        yield page


def _check_expanded_size(root: Element) -> None:
    """Check the limits as if every `<use>` were expanded, without expanding any."""
    element_by_href = index_by_href(root)
    counts_by_element: dict[Element, tuple[int, int]] = {}

    def measure_subtree(element: Element, depth: int) -> tuple[int, int]:
        check_depth(depth)
        if element not in counts_by_element:
            children = list(element)
            if element.tag == "use" and get_href(element) in element_by_href:
                children.append(element_by_href[get_href(element)])
            element_count, point_count = 1, _estimate_point_count(element)
            for child in children:
                child_element_count, child_point_count = measure_subtree(child, depth + 1)
                element_count += child_element_count
                point_count += child_point_count
            check_limit(element_count, MAX_STROKES, "SVG elements after expanding <use>")
            check_point_count(point_count)
            counts_by_element[element] = element_count, point_count
        return counts_by_element[element]

    measure_subtree(root, depth=1)


def _estimate_point_count(element: Element) -> int:
    path_data = element.get("d", "")
    curve_count = sum(map(path_data.lower().count, "acqst"))
    pair_count = estimate_number_count(f"{path_data} {element.get('points', '')}") // 2
    # The samples of a curve replace up to three coordinate pairs.
    path_point_count = pair_count + curve_count * (CURVE_SAMPLE_COUNT - 3)
    return _POINT_COUNT_BY_TAG.get(element.tag, path_point_count)
