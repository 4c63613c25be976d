"""Recovery of pen strokes from the shapes that an application exported them as."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.limits import MAX_MAGNITUDE
from sketchpgm.errors import InkError
from sketchpgm.io.centre_lines import (
    MIN_RIBBON_ELONGATION,
    compute_signed_area,
    measure_outline,
    pair_outline_sides,
)
from sketchpgm.io.formats.svg_scene import PaintedShape
from sketchpgm.io.page import WHITE, Page
from sketchpgm.io.shapes import compute_bounds
from sketchpgm.io.skeleton import trace_skeleton

_JOIN_TOLERANCE = 1e-6
_SPEED_WINDOW, _MIN_SPEED_RATIO = 4, 4.5
_MAX_DOT_WIDTHS = 4
_MIN_MERGED_FILL_COUNT = 4


class _Piece(NamedTuple):
    points: ComplexArray
    width: float
    is_segment: bool


def paint_shapes(page: Page, shapes: list[PaintedShape], paper_color: str | None) -> None:
    """Add the strokes that `shapes` depict to `page`."""
    if not all(
        np.abs(points).max() <= MAX_MAGNITUDE for item in shapes for points in item.subpaths
    ):
        raise InkError(f"a coordinate is not a finite number within ±{MAX_MAGNITUDE:g}")
    pen_width = _estimate_pen_width(shapes)
    for (color, is_filled), group in groupby(shapes, lambda item: (item.color, item.width is None)):
        if not is_filled:
            for points, width in _join_pieces(list(group)):
                page.add_stroke(points, color=color, width=round(width, 6))
            continue
        for shape in _merge_fills(list(group)):
            for points, line_width in _reduce_fill(shape, pen_width):
                # A solid area in the colour of the paper is the background of a label or a box.
                if line_width or color != (paper_color or WHITE):
                    page.add_stroke(points, color=color, width=round(line_width, 6) or None)


def _estimate_pen_width(shapes: list[PaintedShape]) -> float:
    """Return the median width of the strokes that are filled outlines, or 0 if there are none."""
    sizes = [measure_outline(_close_subpaths(shape)) for shape in shapes if shape.width is None]
    widths = [width for width, elongation in sizes if elongation >= MIN_RIBBON_ELONGATION]
    return float(np.median(widths)) if widths else 0.0


def _join_pieces(shapes: list[PaintedShape]) -> Iterator[tuple[ComplexArray, float]]:
    """Yield the points and mean width of each stroke. One whose width varies has many pieces."""
    runs: list[list[_Piece]] = []
    for shape in shapes:
        for points in shape.subpaths:
            if not runs or abs(runs[-1][-1].points[-1] - points[0]) > _JOIN_TOLERANCE:
                runs.append([])
            runs[-1].append(_Piece(points, shape.width or 0, shape.is_piecewise))
    for run in runs:
        for start, stop in pairwise([0, *_find_stroke_starts(run), len(run)]):
            first, *rest = pieces = run[start:stop]
            points = np.concatenate([first.points, *(piece.points[1:] for piece in rest)])
            yield points, sum(piece.width for piece in pieces) / len(pieces)


def _find_stroke_starts(run: list[_Piece]) -> list[int]:
    """Return the indices in `run`, whose pieces touch, at which another stroke starts."""
    if len({piece.width for piece in run}) == 1 and not all(piece.is_segment for piece in run):
        return list(range(1, len(run)))
    if len(run) < 2 * _SPEED_WINDOW or any(len(piece.points) != 2 for piece in run):
        return []
    # Each piece is one sample of the pen, which cannot jump to a steady, much higher speed.
    lengths = np.array([abs(piece.points[1] - piece.points[0]) for piece in run])
    windows = np.lib.stride_tricks.sliding_window_view(lengths, _SPEED_WINDOW)
    low, high = windows.min(axis=1), windows.max(axis=1)
    is_steady = (high < 2 * low) & (low > 0)
    before, after = slice(-_SPEED_WINDOW), slice(_SPEED_WINDOW, None)
    is_jump = np.maximum(low[before], low[after]) > _MIN_SPEED_RATIO * np.minimum(
        high[before], high[after]
    )
    return (np.flatnonzero(is_jump & is_steady[before] & is_steady[after]) + _SPEED_WINDOW).tolist()


def _close_subpaths(shape: PaintedShape) -> list[ComplexArray]:
    return [np.append(points, points[0]) for points in shape.subpaths]


def _merge_fills(shapes: list[PaintedShape]) -> Iterator[PaintedShape]:
    """Merge each chain of small touching fills, which is a stroke exported segment by segment."""
    chains: list[list[PaintedShape]] = []
    last_bounds = None
    for shape in shapes:
        is_small = 0 < measure_outline(_close_subpaths(shape))[1] < 3 * MIN_RIBBON_ELONGATION
        bounds = compute_bounds(np.concatenate(shape.subpaths)) if is_small else None
        if not (bounds and last_bounds and _do_boxes_touch(bounds, last_bounds)):
            chains.append([])
        chains[-1].append(shape)
        last_bounds = bounds
    for chain in chains:
        outlines = [_close_subpaths(shape) for shape in chain]
        elongation = np.median([measure_outline(outline)[1] for outline in outlines])
        if len(chain) < _MIN_MERGED_FILL_COUNT or elongation >= MIN_RIBBON_ELONGATION:
            yield from chain
            continue
        contours = [contour for outline in outlines for contour in outline]
        clockwise = [item if compute_signed_area(item) > 0 else item[::-1] for item in contours]
        yield replace(chain[0], subpaths=clockwise, is_even_odd=False)


def _do_boxes_touch(first: tuple[complex, complex], second: tuple[complex, complex]) -> bool:
    gaps = first[0] - second[1], second[0] - first[1]
    return all(max(gap.real, gap.imag) <= _JOIN_TOLERANCE for gap in gaps)


def _reduce_fill(shape: PaintedShape, pen_width: float) -> list[tuple[ComplexArray, float]]:
    """Return the lines of a filled shape, with their widths. A solid area gives its boundary."""
    contours = _close_subpaths(shape)
    is_hole = _find_holes(contours, shape.is_even_odd)
    oriented = [
        contour if (compute_signed_area(contour) < 0) == hole else contour[::-1]
        for contour, hole in zip(contours, is_hole, strict=True)
    ]
    width, elongation = measure_outline(oriented)
    boundary = [(points, 0.0) for points in shape.subpaths]
    if any(abs(points[-1] - points[0]) > 2 * width for points in shape.subpaths):
        return boundary  # An open path is a line whose style is missing, and not an outline.
    if elongation < MIN_RIBBON_ELONGATION:
        start, end = compute_bounds(np.concatenate(contours))
        is_dot = width and abs(end - start) <= _MAX_DOT_WIDTHS * pen_width
        return [(_reduce_dot(np.concatenate(contours), width), pen_width)] if is_dot else boundary
    if not any(is_hole):
        lines = [pair_outline_sides(contour) for contour in contours]
        if all(line is not None for line in lines):
            return [(line, width) for line in lines if line is not None]
    return [
        (line, width) for line in trace_skeleton(contours, width, shape.is_even_odd)
    ] or boundary


def _find_holes(contours: list[ComplexArray], is_even_odd: bool) -> list[bool]:
    """Return whether each contour is a hole in the largest one."""
    areas = [compute_signed_area(contour) for contour in contours]
    largest = int(np.argmax(np.abs(areas)))
    start, end = compute_bounds(contours[largest])
    is_hole = []
    for index, (contour, area) in enumerate(zip(contours, areas, strict=True)):
        low, high = compute_bounds(contour)
        margins = low - start, end - high
        is_inside = index != largest and all(min(item.real, item.imag) > 0 for item in margins)
        is_hole.append(is_inside and (is_even_odd or area * areas[largest] < 0))
    return is_hole


def _reduce_dot(contour: ComplexArray, width: float) -> ComplexArray:
    """Return the centre of a round mark, or the two ends of a short dash."""
    centre = sum(compute_bounds(contour)) / 2
    offsets = contour - centre
    direction = np.exp(0.5j * np.angle((offsets**2).sum()))
    half_size = compute_bounds(offsets / direction)[1]
    half_length = half_size.real - half_size.imag
    if half_length < width / 4:
        return np.array([centre])
    return centre + direction * half_length * np.array([-1, 1])
