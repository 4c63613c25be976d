"""The marks of logic symbols. Each faces right, with the middle of its back at the origin."""

import math
from itertools import pairwise

from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.polygons import build_polygon
from sketchpgm.datasets.pen.shapes import build_arc, build_ellipse, orient_path

INVERTING_LABELS = ("nand_gate", "nor_gate", "xnor_gate", "not_gate")


def build_gate_marks(label: str, size: complex, rng: WriterRandom) -> list[Mark]:
    """Return the marks of a gate whose width and height, with any bubble, are `size`."""
    bubble_size = 0.0
    if label in INVERTING_LABELS:
        bubble_size = min(sample_bubble_size(rng), 0.4 * size.real)
    length, height = size.real - bubble_size, size.imag
    if label == "not_gate":
        tip = complex(length, rng.gauss(0, 0.06 * height))
        marks = build_polygon([-0.5j * height, 0.5j * height, tip], rng, "triangle")
    elif label in ("and_gate", "nand_gate"):
        marks = _build_and_body(length, height, rng)
    else:
        marks = _build_or_body(length, height, label.startswith("x"), rng)
    if bubble_size:
        center = length + bubble_size * rng.gauss(0.52, 0.13) + 1j * rng.gauss(0, 0.04)
        marks.append(build_bubble(center, bubble_size, rng))
    return marks


def sample_bubble_size(rng: WriterRandom) -> float:
    """Sample the diameter of an inversion bubble."""
    return rng.sample_lognormal("bubble size", 0.26, 0.22, 0.18)


def build_bubble(center: complex, diameter: float, rng: WriterRandom) -> Mark:
    """Return an inversion bubble."""
    mark = build_ellipse(center, diameter * rng.lognormvariate(0.05, 0.15), diameter, rng)
    mark.is_deferrable = True
    return mark


def build_label_box(center: complex, size: complex, rng: WriterRandom) -> list[Mark]:
    """Return the pointed box that some writers draw round the name of an input or output."""
    half_width, half_height = size.real / 2, 0.5j * size.imag
    shoulder = half_width * rng.sample_lognormal("box shoulder", 0.4, 0.3, 0.3)
    corners = [
        -half_width - half_height,
        -half_width + half_height,
        min(shoulder, 0.8 * half_width) + half_height,
        half_width,
        min(shoulder, 0.8 * half_width) - half_height,
    ]
    return build_polygon([center + corner for corner in corners], rng, "label box")


def _build_and_body(length: float, height: float, rng: WriterRandom) -> list[Mark]:
    """Return a straight back and a front like the letter D."""
    bulge = rng.sample_normal("straight backs", 0.02, 0.025)
    overhang = 1 + abs(rng.sample_normal("long backs", 0.08, 0.08))
    back = build_arc(-0.5j * height * overhang, 0.5j * height * overhang, bulge)
    squareness = min(rng.sample_lognormal("square fronts", 0.8, 0.15, 0.12), 1.15)
    skew, gap = rng.sample_normal("skewed fronts", 0.05, 0.07), rng.gauss(0.01, 0.06)
    front = []
    for step in range(15):
        angle = math.pi * step / 14
        x = gap + (length - gap) * abs(math.sin(angle)) ** squareness
        y = -math.copysign(abs(math.cos(angle)) ** squareness, math.cos(angle)) * height / 2
        front.append(complex(x, y + skew * x))
    return _combine_back_and_front(back, front, rng, "AND")


def _build_or_body(
    length: float, height: float, is_exclusive: bool, rng: WriterRandom
) -> list[Mark]:
    """Return a concave back and a pointed front; for XOR, a second back as well."""
    depth = min(rng.sample_lognormal("back depth", 0.22, 0.25, 0.2) * height, 0.4 * length)
    start = min(rng.sample_lognormal("back spacing", 0.2, 0.2, 0.2), 0.3 * length) * is_exclusive

    def build_back(x: float) -> list[complex]:
        half = 0.5j * height * rng.gauss(1.03, 0.07)
        top, bottom = x - half + rng.sample_offset(0.04), x + half + rng.sample_offset(0.04)
        return build_arc(top, bottom, -depth / height * rng.lognormvariate(0, 0.15))

    roundness = rng.sample_lognormal("round fronts", 0.12, 0.3, 0.25)
    tip = complex(length, rng.gauss(0, 0.07 * height))
    upper = build_arc(start - 0.5j * height + rng.sample_offset(0.05), tip, -roundness)
    lower = build_arc(tip, start + 0.5j * height + rng.sample_offset(0.05), -roundness)
    if rng.sample_habit("blunt tips", 0.3):
        upper[-1] = lower[0] = (upper[-2] + 2 * tip + lower[1]) / 4
    if rng.sample_habit("two-stroke fronts", 0.33):
        lower = [point + rng.sample_offset(0.02) for point in orient_path(lower, rng)]
        marks = [
            Mark(path, "outline") for path in (orient_path(build_back(start), rng), upper, lower)
        ]
    else:
        marks = _combine_back_and_front(build_back(start), upper + lower[1:], rng, "OR")
    if is_exclusive:
        extra_back = Mark(orient_path(build_back(0), rng), "outline", is_deferrable=True)
        marks.insert(len(marks) if rng.sample_habit("second back last", 0.25) else 0, extra_back)
    return marks


def _combine_back_and_front(
    back: list[complex], front: list[complex], rng: WriterRandom, habit_prefix: str
) -> list[Mark]:
    """Order two paths that both run from top to bottom, as two strokes or as one."""
    if rng.sample_habit(f"{habit_prefix} in one stroke", 0.13):
        paths = [
            back + front[::-1]
            if rng.sample_habit("anticlockwise gates", 0.6)
            else front + back[::-1]
        ]
    else:
        paths = [orient_path(back, rng), orient_path(front, rng)]
        if rng.sample_habit("front first", 0.07):
            paths.reverse()
        if rng.sample_bernoulli(0.04):  # The pen lifts once, somewhere along the last path.
            middle = rng.randrange(1, len(paths[-1]) - 1)
            paths[-1:] = [paths[-1][: middle + 1], paths[-1][middle:]]
    return [Mark([path[0], *(b for a, b in pairwise(path) if a != b)], "outline") for path in paths]
