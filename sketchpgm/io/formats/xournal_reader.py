"""The reader of Xournal and Xournal++ notebooks."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.limits import check_point_count
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.io.page import (
    Page,
    build_page_sketches,
    estimate_text_size,
    normalize_color,
    report_malformed_data,
)
from sketchpgm.io.shapes import convert_to_points
from sketchpgm.io.xml_document import estimate_number_count


def read_xournal(root: Element, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield one sketch per page that has pen strokes. Several pages get numbered ids."""
    pages = root.findall("page")
    return build_page_sketches(map(_paint_page, pages), len(pages), default_id)


def _paint_page(element: Element) -> Page:
    background = element.find("background")
    page = Page(normalize_color(None if background is None else background.get("color")))
    strokes = list(element.iter("stroke"))
    check_point_count(sum(estimate_number_count(stroke.text or "") for stroke in strokes) // 2)
    for index, stroke in enumerate(strokes):
        with report_malformed_data(f"stroke {index}"):
            _paint_stroke(page, stroke)
    for item in element.iter("text"):
        x, y, size = _parse_numbers(" ".join(item.get(key, "0") for key in ("x", "y", "size")))
        text = item.text or ""
        page.add_text(text, complex(x, y) + np.array([0, estimate_text_size(text, size)]))
    return page


def _paint_stroke(page: Page, stroke: Element) -> None:
    try:
        points = convert_to_points(_parse_numbers(stroke.text or "").reshape(-1, 2))
    except ValueError:
        raise InkError("expected pairs of numbers, x then y") from None
    # The pen's nominal width precedes the width of each segment, which pressure scales.
    width, *segment_widths = _parse_numbers(stroke.get("width", "")).tolist() or [None]
    tool = stroke.get("tool", "pen")
    if tool == "eraser":
        page.add_whiteout(points, width or 0)
    elif tool == "pen":
        pressure = None
        if width and segment_widths:
            segment_widths += segment_widths[-1:] * len(points)
            pressure = [round(value / width, 6) for value in segment_widths[: len(points)]]
        color = normalize_color(stroke.get("color"))
        page.add_stroke(points, pressure=pressure, color=color, width=width)


def _parse_numbers(text: str) -> FloatArray:
    # Some Xournal versions write the decimal comma of their locale.
    return np.array(text.replace(",", ".").split(), np.float64)
