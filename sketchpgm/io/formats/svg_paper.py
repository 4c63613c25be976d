"""The shapes in an SVG document that are not ink: paper, rulings and highlighters."""

from itertools import groupby

import numpy as np

from sketchpgm.io.centre_lines import compute_signed_area, measure_outline
from sketchpgm.io.formats.svg_scene import PaintedShape, SvgScene
from sketchpgm.io.shapes import compute_bounds

_MIN_PAGE_FRACTION = 0.9
_MIN_RULING_COUNT, _MIN_GRID_DOT_COUNT = 5, 50
_MIN_RULING_FRACTION = 0.4
_MAX_HIGHLIGHTER_OPACITY = 0.6
_MIN_BAR_ELONGATION = 12
"""A filled `<rect>` that is at least this thin is a line, and not a background."""


def select_ink(scene: SvgScene) -> tuple[list[PaintedShape], str | None]:
    """Return the shapes of `scene` that a pen drew, and the colour of the paper if it has one."""
    paper_color, page_size = scene.background_color, scene.size
    has_other_shapes = not all(shape.is_paper for shape in scene.shapes)
    shapes: list[PaintedShape] = []
    for shape in scene.shapes:
        if _is_page(shape, page_size, is_first=not shapes and len(scene.shapes) > 1):
            if not shapes and shape.opacity == 1 and shape.color.startswith("#"):
                paper_color = shape.color
            page_size = page_size or _compute_size(shape)
        elif not (_is_backdrop(shape) or (shape.is_paper and has_other_shapes)):
            shapes.append(shape)
    return _remove_highlighters(_remove_rulings(shapes, page_size)), paper_color


def _compute_size(shape: PaintedShape) -> complex:
    start, end = compute_bounds(np.concatenate(shape.subpaths))
    return end - start


def _is_page(shape: PaintedShape, page_size: complex, is_first: bool) -> bool:
    """Return whether `shape` is a rectangle about the size of the page, filled or at its edge."""
    if not (is_first or shape.is_backdrop or shape.width is None) or len(shape.subpaths) > 1:
        return False
    size = _compute_size(shape)
    area = size.real * size.imag
    if not area or abs(compute_signed_area(shape.subpaths[0])) < 0.99 * area:
        return False
    if not page_size:
        return is_first and shape.is_backdrop
    fraction = _MIN_PAGE_FRACTION if shape.width is None else 0.99
    return size.real >= fraction * page_size.real and size.imag >= fraction * page_size.imag


def _is_backdrop(shape: PaintedShape) -> bool:
    return shape.is_backdrop and measure_outline(shape.subpaths)[1] < _MIN_BAR_ELONGATION


def _remove_rulings(shapes: list[PaintedShape], page_size: complex) -> list[PaintedShape]:
    """Remove the rulings that precede all ink, unless they could be from the same pen."""
    if not page_size:
        return shapes
    groups = [list(group) for _, group in groupby(shapes, lambda shape: (shape.color, shape.width))]
    ruling_count = next(
        (i for i, group in enumerate(groups) if not _is_ruling(group, page_size)), None
    )
    if ruling_count is None:
        is_blank_page = (
            groups and sum(len(shape.subpaths) for shape in groups[0]) >= _MIN_RULING_COUNT
        )
        return [] if is_blank_page and groups[0][0].color != "#000000" else shapes
    ink = [shape for group in groups[ruling_count:] for shape in group]
    ink_colors = {shape.color for shape in ink}
    ink_styles = {(shape.color, shape.width) for shape in ink}

    def resembles_ink(shape: PaintedShape) -> bool:
        if len(shape.subpaths) >= _MIN_RULING_COUNT:
            return (shape.color, shape.width) in ink_styles
        return shape.color in ink_colors

    return [*filter(resembles_ink, shapes[: -len(ink)]), *ink]


def _is_ruling(group: list[PaintedShape], page_size: complex) -> bool:
    """Return whether shapes of one style are many long lines, many dots, or span the page."""
    subpaths = [points for shape in group for points in shape.subpaths]
    extents = np.array([end - start for start, end in map(compute_bounds, subpaths)])
    fractions = np.maximum(extents.real / page_size.real, extents.imag / page_size.imag)
    if len(subpaths) >= _MIN_GRID_DOT_COUNT and np.ptp(fractions) < 1e-4 and fractions[0] < 0.01:
        return True
    if any(len(points) != 2 for points in subpaths):
        return False
    is_family = len(subpaths) >= _MIN_RULING_COUNT and np.median(fractions) >= _MIN_RULING_FRACTION
    return bool(is_family or fractions.min() >= 0.99)


def _remove_highlighters(shapes: list[PaintedShape]) -> list[PaintedShape]:
    """Remove the translucent shapes that are broader than the opaque ink, if there is any."""

    def measure_width(shape: PaintedShape) -> float:
        return measure_outline(shape.subpaths)[0] if shape.width is None else shape.width

    opaque_shapes = [shape for shape in shapes if shape.opacity > _MAX_HIGHLIGHTER_OPACITY]
    if len(opaque_shapes) in (0, len(shapes)):
        return shapes
    pen_width = np.median(list(map(measure_width, opaque_shapes)))
    return [
        shape
        for shape in shapes
        if shape.opacity > _MAX_HIGHLIGHTER_OPACITY
        or (shape.opacity > 0 and measure_width(shape) < 1.5 * pen_width)
    ]
