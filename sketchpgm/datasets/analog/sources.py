"""Marks of the circular sources, and of polarity signs. `symbols` describes the signature."""

import cmath
import math

from sketchpgm.datasets.analog.circuit import CircuitElement
from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.shapes import build_arrowhead, build_ellipse, build_line, orient_path
from sketchpgm.datasets.pen.vectors import LEFT, UP, compute_dot_product, normalize_vector


def build_voltage_source(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a circle with polarity signs inside or beside it."""
    positive, negative = element.terminals
    center, radius = (positive + negative) / 2, (positive - negative) / 2
    if rng.sample_habit("signs inside", 0.12):
        plus, minus = center + 0.45 * radius, center - 0.5 * radius
        signs = build_polarity_signs(plus, minus, 0.55 * abs(radius), rng)
    else:
        offset = radius * 1j
        is_up_or_left = compute_dot_product(offset, UP + LEFT) > 0
        offset *= 1 if is_up_or_left != rng.sample_habit("signs at the right", 0.12) else -1
        offset *= rng.sample_lognormal("signs aside", 1.12, 0.18, 0.2)
        plus, minus = (
            center + offset + side * radius * rng.sample_lognormal("signs apart", 1.45, 0.1, 0.17)
            for side in (1, -1)
        )
        size = element.size * rng.sample_lognormal("sign size", 0.37, 0.2, 0.15)
        plus, minus = plus + rng.sample_offset(0.1), minus + rng.sample_offset(0.12)
        signs = build_polarity_signs(plus, minus, size, rng)
    if rng.sample_bernoulli(0.02):  # The writer omits the signs.
        return _build_circle(element, rng)
    if rng.sample_habit("signs first", 0.03):
        return [*signs, *_build_circle(element, rng)]
    return [*_build_circle(element, rng), *signs]


def build_current_source(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a circle around an arrow that points to the second terminal."""
    first, second = element.terminals
    center = (first + second) / 2 + rng.sample_offset(0.04)
    half_shaft = (second - first) / 2 * min(rng.sample_lognormal("shaft", 0.55, 0.15, 0.15), 0.9)
    half_shaft *= cmath.rect(1, rng.gauss(0, 0.08))
    shaft = [center - half_shaft, center + half_shaft]
    barb_length = abs(second - first) * rng.uniform(0.2, 0.36)
    arrowhead = build_arrowhead(shaft[1], normalize_vector(half_shaft), barb_length, rng)
    if rng.sample_habit("wire through the source", 0.08):
        diameter = Mark([entry, element.get_opposite_terminal(entry)], "leg")
        return [diameter, *_build_circle(element, rng), *arrowhead]
    if rng.sample_habit("arrows in one stroke", 0.1):
        arrow = [Mark(shaft + arrowhead[0].points), *arrowhead[1:]]
    else:
        arrow = [Mark(orient_path(shaft, rng) if rng.sample_bernoulli(0.75) else shaft), *arrowhead]
    return _add_circle(arrow, element, rng)


def build_ac_source(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a circle around about one period of a sine wave."""
    first, second = element.terminals
    diameter = abs(second - first)
    center = (first + second) / 2 + rng.sample_offset(0.05 * diameter)
    width = diameter * rng.sample_lognormal("wave width", 0.56, 0.12, 0.12)
    amplitude = diameter * rng.sample_lognormal("wave height", 0.11, 0.35, 0.2)
    amplitude *= -1 if rng.sample_bernoulli(0.92) else 1
    start_phase, end_phase = rng.uniform(-0.9, 0.3), 2 * math.pi + rng.uniform(-0.4, 1.2)
    rotation = cmath.rect(1, rng.gauss(-0.1, 0.13) + math.pi / 2 * rng.sample_bernoulli(0.05))
    points = []
    for i in range(17):
        phase = start_phase + (end_phase - start_phase) * i / 16
        offset = complex(width * (i / 16 - 0.5), amplitude * math.sin(phase))
        points.append(center + rotation * offset)
    return _add_circle([Mark(points)], element, rng)


def build_polarity_signs(
    plus_center: complex, minus_center: complex, size: float, rng: WriterRandom
) -> list[Mark]:
    """Return a plus and usually a minus, about `size` wide. The first mark is deferrable."""
    plus = [build_line(plus_center, size * axis * rng.uniform(0.8, 1.2), rng) for axis in (1j, 1)]
    if rng.sample_habit("plus level first", 0.3):
        plus.reverse()
    if rng.sample_habit("plus in one stroke", 0.05):
        plus = [Mark(plus[0].points + plus[1].points)]
    minus = build_line(minus_center, size * rng.uniform(0.6, 1.3), rng)
    marks = [minus, *plus] if rng.sample_habit("minus first", 0.15) else [*plus, minus]
    if rng.sample_habit("no minus", 0.03):
        marks = plus
    marks[0].is_deferrable = True
    return marks


def _build_circle(element: CircuitElement, rng: WriterRandom) -> list[Mark]:
    """Return the circle through both terminals of a source, as one mark or as two arcs."""
    first, second = element.terminals
    diameter = abs(second - first)
    aspect_ratio = rng.sample_lognormal("ring stretch", 1.08, 0.13, 0.12)
    if abs(normalize_vector(second - first).imag) > 0.7:
        width, height = diameter * aspect_ratio, diameter
    else:
        width, height = diameter, diameter / aspect_ratio
    circle = build_ellipse((first + second) / 2, width, height, rng)
    if rng.sample_habit("circles in halves", 0.03):
        middle = len(circle.points) // 2
        arcs = circle.points[: middle + 1], circle.points[middle:][::-1]
        return [Mark(arc, "ellipse") for arc in arcs]
    return [circle]


def _add_circle(interior: list[Mark], element: CircuitElement, rng: WriterRandom) -> list[Mark]:
    """Return the `interior` marks of a source and its circle, in drawing order."""
    if rng.sample_habit("circle last", 0.12):
        return [*interior, *_build_circle(element, rng)]
    interior[0].is_deferrable = True
    return [*_build_circle(element, rng), *interior]
