"""Randomised marks that symbols are built from: lines, ellipses, arrowheads and fills."""

import cmath
import math
from itertools import pairwise

from sketchpgm.datasets.pen.marks import Mark
from sketchpgm.datasets.pen.vectors import compute_dot_product, normalize_vector
from sketchpgm.datasets.pen.writer import WriterRandom

PREFERRED_DIRECTION = normalize_vector(1 + 1.3j)
"""Lines are usually drawn rightwards and downwards; a 45° rising diagonal is drawn downwards."""

_ELLIPSE_SEGMENT_COUNT = 24


def orient_path(points: list[complex], rng: WriterRandom) -> list[complex]:
    """Return `points` or their reverse, in the direction in which the writer draws the path."""
    chord = points[-1] - points[0]
    if abs(chord.real) > abs(chord.imag):
        opposes_preference = rng.sample_habit("draws leftwards", 0.07)
    else:
        opposes_preference = rng.sample_habit("draws upwards", 0.04)
    is_preferred = compute_dot_product(chord, PREFERRED_DIRECTION) > 0
    return points if is_preferred != opposes_preference else points[::-1]


def build_arc(start: complex, end: complex, bulge: float) -> list[complex]:
    """Return a parabolic arc whose midpoint is `bulge` chord lengths to the right of the chord."""
    interior = (
        start + (end - start) * complex(t, 4 * bulge * t * (1 - t)) for t in (0.2, 0.5, 0.8)
    )
    return [start, *interior, end]


def build_curved_polyline(vertices: list[complex], rng: WriterRandom) -> list[complex]:
    """Return a path through `vertices` in which every side is a shallow random arc."""
    points = vertices[:1]
    for start, end in pairwise(vertices):
        points += build_arc(start, end, rng.gauss(0, 0.035))[1:]
    return points


def build_line(center: complex, extent: complex, rng: WriterRandom, bulge: float = 0.0) -> Mark:
    """Return a line with small errors in position, angle and curvature.

    Parameters
    ----------
    center : complex
        Intended midpoint.
    extent : complex
        Intended vector between the endpoints. `orient_path` chooses the drawing direction.
    rng : WriterRandom
    bulge : float
        Intended curvature, as in `build_arc`.
    """
    half_extent = extent / 2 * cmath.rect(1, rng.gauss(0, 0.035))
    center += half_extent * rng.gauss(0, 0.12)
    bulge += rng.sample_normal("bowed lines", 0.015, 0.018)
    return Mark(orient_path(build_arc(center - half_extent, center + half_extent, bulge), rng))


def build_ellipse(center: complex, width: float, height: float, rng: WriterRandom) -> Mark:
    """Return a distorted ellipse, usually anticlockwise from the top and overlapping its start."""
    direction = 1 if rng.sample_habit("clockwise", 0.1) else -1
    start_angle = -math.pi / 2 + rng.sample_normal("ring start", 0.35, 0.25) - 0.1
    sweep_angle = 2 * math.pi + 0.35 + rng.sample_normal("ring overlap", 0.25, 0.3)
    radius_drift = rng.gauss(0.03, 0.09)
    shear = rng.sample_normal("ring shear", 0.16, 0.09) - 0.06
    ripple_amplitude, ripple_phase = rng.gauss(0, 0.035), rng.uniform(0, 2 * math.pi)
    points = []
    for i in range(_ELLIPSE_SEGMENT_COUNT + 1):
        angle = start_angle + direction * sweep_angle * i / _ELLIPSE_SEGMENT_COUNT
        radius = 1 + radius_drift * (i / _ELLIPSE_SEGMENT_COUNT - 0.5)
        radius += ripple_amplitude * math.cos(3 * angle + ripple_phase)
        x, y = radius * width / 2 * math.cos(angle), radius * height / 2 * math.sin(angle)
        points.append(center + complex(x + shear * y, y))
    return Mark(points, "ellipse")


def build_arrowhead(
    tip: complex, direction: complex, length: float, rng: WriterRandom
) -> list[Mark]:
    """Return an open arrowhead in one or two marks, or a closed one, which may be filled.

    Parameters
    ----------
    tip : complex
        Intended position of the tip.
    direction : complex
        Unit vector along which the arrow points.
    length : float
        Typical length of a barb.
    rng : WriterRandom
    """
    tip += rng.sample_offset(0.1 * length)
    half_angle = rng.sample_lognormal("arrow opening", 0.68, 0.12, 0.18)
    rotation = rng.gauss(0, 0.15)
    barbs = [
        tip - direction * cmath.rect(length * rng.uniform(0.7, 1.25), rotation + side * half_angle)
        for side in (1, -1)
    ]
    first_barb, last_barb = orient_path(barbs, rng)
    if rng.sample_habit("two-stroke arrows", 0.08):
        return [Mark(orient_path([tip, barb], rng)) for barb in (first_barb, last_barb)]
    if rng.sample_habit("arrows from the tip", 0.15):
        return [Mark([tip, first_barb, tip + rng.sample_offset(0.03), last_barb])]
    points = [first_barb, tip, last_barb]
    if rng.sample_habit("closed arrows", 0.12):
        points.append(first_barb + rng.sample_offset(0.03))
        if rng.sample_bernoulli(0.4):
            points += build_hatching(first_barb, last_barb, tip, 4, rng)
    return [Mark(points)]


def build_hatching(
    left: complex, right: complex, tip: complex, vertex_count: int, rng: WriterRandom
) -> list[complex]:
    """Return a zigzag of `vertex_count` points that fills the triangle (`left`, `right`, `tip`)."""
    offset_std = 0.06 * abs(right - left)
    left, right, tip = rng.sample((left, right, tip), 3)
    return [
        tip
        + ((left, right)[i % 2] - tip) * 0.9 * (1 - i / (vertex_count + 1))
        + rng.sample_offset(offset_std)
        for i in range(vertex_count)
    ]


def build_filled_dot(center: complex, rng: WriterRandom) -> Mark:
    """Return a dot that is filled with small loops, such as the junction of several wires."""
    radius = rng.sample_lognormal("dot size", 0.11, 0.25, 0.25)
    vertex_count = round(rng.sample_lognormal("dot loops", 24, 0.3, 0.4)) + 4
    phase = rng.uniform(0, 2 * math.pi)
    offsets = [
        cmath.rect(radius * rng.uniform(0.4, 1.2), phase - 0.85 * i) for i in range(vertex_count)
    ]
    return Mark([center + offset for offset in offsets], "fill")


def build_overtrace(mark: Mark, rng: WriterRandom) -> Mark:
    """Return a second, displaced pass over `mark` or over one end of it."""
    points = mark.points
    if len(points) > 3 and rng.sample_bernoulli(0.6):
        vertex_count = rng.randint(2, min(5, len(points) - 1))
        points = points[:vertex_count] if rng.sample_bernoulli(0.5) else points[-vertex_count:]
    # Overtracing often extends a line, so the displacement is largest along the chord.
    displacement = rng.sample_offset(0.04) + (points[-1] - points[0]) * rng.gauss(0, 0.2)
    points = [point + displacement for point in points]
    return Mark(points + points[-2::-1] if rng.sample_bernoulli(0.25) else points)
