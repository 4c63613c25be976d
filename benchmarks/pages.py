"""Large labelled pages that are composed of whole sketches."""

import math
from collections.abc import Sequence

import numpy as np

from sketchpgm import InkObject, Part, Sketch, Stroke
from sketchpgm.config.diagram_loading import load_diagram_config
from sketchpgm.diagram.page import build_page
from sketchpgm.diagram.points import compute_bounds

_SYMBOL_SIZE = 100
_GAP = 1.5 * _SYMBOL_SIZE


def arrange_sketches(sketches: Sequence[Sketch], domain: str, is_connected: bool) -> Sketch:
    """Draw `sketches` one after another in rows, at one symbol size, with their objects.

    The objects have no connections or transcriptions. If `is_connected`, a wire joins each
    circuit to the one on its left or, at the start of a row, to the one above.
    """
    page, row_length = Sketch([], id=sketches[0].id), math.isqrt(len(sketches) - 1) + 1
    origin, bottom, wire_points = 0j, 0.0, []
    for index, sketch in enumerate(sketches):
        if not index % row_length:
            origin = 1j * bottom
        strokes = [stroke + origin for stroke in _normalize_strokes(sketch, domain)]
        _, corner = compute_bounds(np.concatenate(strokes))
        origin, bottom = complex(corner.real + _GAP, origin.imag), max(bottom, corner.imag + _GAP)
        offset = len(page.strokes)
        page.strokes += [Stroke(stroke.real, stroke.imag) for stroke in strokes]
        page.objects += [
            InkObject(obj.label, tuple(Part(k + offset, a, b) for k, a, b in obj.parts))
            for obj in sketch.objects
        ]
        if is_connected:
            parts = [part for obj in sketch.objects if obj.label == "wire" for part in obj.parts]
            wire_points.append(np.concatenate([strokes[k][start:stop] for k, start, stop in parts]))
            if index:
                neighbor = index - (1 if index % row_length else row_length)
                _add_shortest_wire(page, wire_points[neighbor], wire_points[index])
    return page


def _normalize_strokes(sketch: Sketch, domain: str) -> list[np.ndarray]:
    """Return the strokes as x + iy, with the top left at 0 and symbols of `_SYMBOL_SIZE`."""
    page = build_page(sketch.strokes, dict(enumerate(sketch.objects)), load_diagram_config(domain))
    strokes = [(stroke.x + 1j * stroke.y) * _SYMBOL_SIZE / page.unit for stroke in sketch.strokes]
    low, _ = compute_bounds(np.concatenate(strokes))
    return [stroke - low for stroke in strokes]


def _add_shortest_wire(page: Sketch, starts: np.ndarray, stops: np.ndarray) -> None:
    distances = np.abs(starts[:, None] - stops)
    start, stop = starts[distances.min(axis=1).argmin()], stops[distances.min(axis=0).argmin()]
    points = np.linspace(start, stop, 2 + int(10 * abs(stop - start) / _SYMBOL_SIZE))
    page.objects.append(InkObject("wire", (Part(len(page.strokes), 0, len(points)),)))
    page.strokes.append(Stroke(points.real, points.imag))
