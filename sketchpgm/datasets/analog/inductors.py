"""Marks of inductors. `symbols` describes the signature."""

import math

from sketchpgm.datasets.analog.circuit import CircuitElement
from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.shapes import build_line
from sketchpgm.datasets.pen.vectors import RIGHT, UP, compute_dot_product, normalize_vector

_VERTICES_PER_TURN = 14


def build_inductor(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a row of loops or of humps and, rarely, the lines of a core."""
    axis = element.get_opposite_terminal(entry) - entry
    normal = normalize_vector(axis) * 1j
    is_up_or_right = compute_dot_product(normal, UP + RIGHT) > 0
    normal *= 1 if is_up_or_right == rng.sample_habit("coils up or right", 0.75) else -1
    turn_count = min(max(3, round(rng.sample_lognormal("coil turns", 3.8, 0.15, 0.15))), 7)
    height = element.size * rng.sample_lognormal("coil height", 0.33, 0.2, 0.15)
    has_loops = rng.sample_habit("looped coils", 0.55)
    profile = _sample_loops(turn_count, rng) if has_loops else _sample_humps(turn_count, rng)
    rake = rng.sample_normal("coil rake", 0.12, 0.08) / turn_count
    points = [entry + axis * (x + rake * y) + normal * height * y for x, y in profile]
    marks = [Mark(points, "zigzag")]
    if not has_loops and rng.sample_habit("separate humps", 0.08):
        starts = range(0, len(points) - 1, _VERTICES_PER_TURN)
        marks = [Mark(points[i : i + _VERTICES_PER_TURN + 1], "zigzag") for i in starts]
    if rng.sample_habit("coil cores", 0.04):
        center = entry + axis / 2 + normal * height
        marks += [build_line(center + normal * gap, 0.9 * axis, rng) for gap in (0.17, 0.3)]
    return marks


def _sample_humps(turn_count: int, rng: WriterRandom) -> list[tuple[float, float]]:
    """Return arches that meet in cusps, with x from 0 to 1 and y from 0 to about 1."""
    widths = [rng.uniform(0.8, 1.2) for _ in range(turn_count)]
    cusp_heights = [0.0, *(rng.gauss(0.05, 0.12) for _ in widths[1:]), 0.0]
    profile = [(0.0, 0.0)]
    for turn, width in enumerate(widths):
        start, height = profile[-1][0], rng.uniform(0.8, 1.15)
        for i in range(1, _VERTICES_PER_TURN + 1):
            angle = math.pi * i / _VERTICES_PER_TURN
            fraction = (1 - math.cos(angle)) / 2
            baseline = cusp_heights[turn] * (1 - fraction) + cusp_heights[turn + 1] * fraction
            x = start + fraction * width / sum(widths)
            profile.append((x, baseline + height * math.sin(angle)))
    return profile


def _sample_loops(turn_count: int, rng: WriterRandom) -> list[tuple[float, float]]:
    """Return a prolate trochoid, with x from 0 to 1 and the tops of its arches at about y = 1."""
    # The curve loops where the radius exceeds the advance per radian, which is 1.
    radius = max(1.6, rng.sample_lognormal("loop width", 2.9, 0.25, 0.15))
    depth = rng.sample_lognormal("loop depth", 0.6, 0.35, 0.2)
    end_angle = math.pi * (2 * turn_count - 1)
    scales = [(rng.uniform(0.8, 1.2), rng.uniform(0.8, 1.2)) for _ in range(2 * turn_count)]
    profile = []
    for i in range(_VERTICES_PER_TURN * (2 * turn_count - 1) // 2 + 1):
        half_turns = 2 * i / _VERTICES_PER_TURN
        angle, height = math.pi * half_turns, scales[int(half_turns)][1]
        # The width changes where the cosine is zero, so the curve stays continuous.
        width = scales[round(half_turns)][0]
        y = math.sin(angle) * height
        profile.append((angle - radius * width * math.cos(angle), y if y > 0 else depth * y))
    first_x, last_x = profile[0][0], end_angle + radius * scales[-1][0]
    return [((x - first_x) / (last_x - first_x), y) for x, y in profile]
