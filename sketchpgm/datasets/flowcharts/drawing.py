"""Draw a laid-out flowchart: the marks of its symbols and arrows, and their order."""

import cmath
import math
from itertools import pairwise

from sketchpgm.datasets.flowcharts.layout import ChartArrow, ChartNode, sample_flowchart
from sketchpgm.datasets.pen import (
    DELAY_TO_END,
    Annotation,
    DrawingSchedule,
    Element,
    Mark,
    WriterRandom,
    join_into_strokes,
    render_sketch,
)
from sketchpgm.datasets.pen.polygons import build_polygon
from sketchpgm.datasets.pen.schedule import add_random_overtrace
from sketchpgm.datasets.pen.shapes import build_arc, build_arrowhead, build_ellipse
from sketchpgm.datasets.pen.vectors import normalize_vector
from sketchpgm.ink import Sketch

_INTERRUPTION_RATE = 0.12
"""The probability that an object is left unfinished for a while, at `interspersing=1`."""


def generate_flowchart_sketch(interspersing: float, rng: WriterRandom) -> Sketch:
    """Return a labelled flowchart, with its arrows' ends and its text."""
    items = sample_flowchart(rng)
    if rng.sample_habit("nodes before all arrows", 0.12):
        items.sort(key=lambda item: isinstance(item, ChartArrow))
    for index in range(len(items) - 1):
        item = items[index]
        is_arrow_first = isinstance(item, ChartArrow) and item.target is items[index + 1]
        if is_arrow_first and rng.sample_habit("node before its arrow", 0.2):
            items[index], items[index + 1] = items[index + 1], items[index]

    nodes = {item: Element(item.label) for item in items if isinstance(item, ChartNode)}
    schedule, annotations = DrawingSchedule(rng), {}
    postpones_text = rng.sample_habit("all text last", 0.06)
    for item in items:
        if isinstance(item, ChartNode):
            element, marks = nodes[item], _build_node_marks(item, rng)
            text_center = item.center + rng.sample_offset(0.09)
        else:
            element, marks = Element("arrow", is_connector=True), _build_arrow_marks(item.path, rng)
            annotations[element] = Annotation(source=nodes[item.source], target=nodes[item.target])
            text_center = _locate_arrow_text(item, rng)
        if item.block:
            text = Element("text")
            annotations[text] = Annotation(text=item.block.text, attached_to=element)
            text_marks = item.block.build_marks(text_center)
            is_text_first = not element.is_connector and rng.sample_habit(
                "text before its box", 0.45
            )
            delay = DELAY_TO_END if postpones_text else 0 if is_text_first else 1
            if (
                rng.sample_bernoulli(0.3 * _INTERRUPTION_RATE * interspersing)
                and len(text_marks) > 2
            ):
                schedule.defer_marks(text, [text_marks.pop()], len(text_marks) + len(marks) + 2)
            schedule.defer_marks(text, text_marks, delay)
            schedule.append_due_steps()
        marks = add_random_overtrace(marks, rng) if rng.sample_bernoulli(0.5) else marks
        if len(marks) > 1 and rng.sample_bernoulli(_INTERRUPTION_RATE * interspersing):
            schedule.append_with_deferred_suffix(element, marks, rng.choice((1, 1, 3, 12)))
        else:
            schedule.append_marks(element, marks)
        schedule.append_due_steps()
    plans = join_into_strokes(schedule.finish_steps(), rng)
    resolution = rng.sample_lognormal("resolution", 2.0, 0.4, 0)
    return render_sketch(plans, rng, annotations=annotations, resolution=resolution)


def _build_node_marks(node: ChartNode, rng: WriterRandom) -> list[Mark]:
    width, height = node.size.real, node.size.imag
    if node.label == "terminator" and rng.sample_habit("stadium terminators", 0.45):
        return _build_stadium(node, rng)
    if node.label in ("terminator", "connection"):
        return [build_ellipse(node.center, width, height, rng)]
    x, y = width / 2, 0.5j * height
    if node.label == "decision":
        corners = [-y, complex(-x), y, complex(x)]
        corners = [corner + rng.sample_offset(0.05 * height) for corner in corners]
    else:
        slant = rng.sample_lognormal("data slant", 0.27, 0.25, 0.2) * (node.label == "data")
        shift = min(slant * height, 0.2 * width)
        corners = [-x - y + shift, -x + y - shift, x + y - shift, x - y + shift]
    return build_polygon([node.center + corner for corner in corners], rng, node.label)


def _build_stadium(node: ChartNode, rng: WriterRandom) -> list[Mark]:
    """Return a box with round ends, in one stroke or as its ends and sides."""
    radius = node.size.imag / 2
    cap_width = min(radius * rng.uniform(0.5, 1.1), 0.45 * node.size.real)
    offset = node.size.real / 2 - cap_width
    arc = [cmath.rect(1, math.pi * (k / 8 - 0.5)) for k in range(9)]
    left, right = (
        [node.center + complex(sign * (offset + cap_width * z.real), radius * z.imag) for z in arc]
        for sign in (-1, 1)
    )
    top, bottom = (build_arc(left[k], right[k], rng.gauss(0, 0.02)) for k in (0, -1))
    if rng.sample_habit("stadium in pieces", 0.45):
        four_pieces = (
            [left, top, right, bottom]
            if rng.sample_habit("ends first", 0.6)
            else [top, bottom, left, right]
        )
        paths = four_pieces if rng.sample_bernoulli(0.6) else [left + bottom[1:], top + right[1:]]
        return [
            Mark([point + rng.sample_offset(0.015) for point in path], "outline") for path in paths
        ]
    outline = left + bottom[1:] + right[-2::-1] + top[-2::-1]
    start = rng.choice((0, len(outline) - 3, len(outline) - 5))
    path = outline[start:-1] + outline[: start + 1 + rng.randrange(2)]
    path[-1] += rng.sample_offset(0.1)
    return [Mark(path[::-1] if rng.sample_habit("clockwise", 0.1) else path, "outline")]


def _build_arrow_marks(path: list[complex], rng: WriterRandom) -> list[Mark]:
    heading = normalize_vector(path[-1] - path[-2])
    length = abs(path[-1] - path[-2])
    tip = path[-1] - heading * min(abs(rng.sample_normal("arrow gaps", 0.06, 0.08)), 0.2 * length)
    shaft = [Mark([start, end], "connector") for start, end in pairwise([*path[:-1], tip])]
    if rng.sample_habit("no arrowheads", 0.015):
        return shaft
    head_length = min(rng.sample_lognormal("arrowhead size", 0.32, 0.25, 0.2), 0.7 * length)
    head = build_arrowhead(tip, heading, head_length, rng)
    head[0].is_deferrable = True
    if len(head) == 1 and rng.sample_habit("head without lifting", 0.14):
        return [Mark([*path[:-1], tip, *head[0].points[head[0].points[0] == tip :]], "outline")]
    return shaft + head


def _locate_arrow_text(arrow: ChartArrow, rng: WriterRandom) -> complex:
    """Return a point beside the arrow's first segment: mostly above it, or to its right."""
    start, end = arrow.path[:2]
    size = arrow.block.size if arrow.block else 0j
    is_level = abs((end - start).real) > abs((end - start).imag)
    side = (-1j if is_level else 1) * (-1 if rng.sample_bernoulli(0.15) else 1)
    clearance = (size.imag if is_level else size.real) / 2 + rng.uniform(0.08, 0.3)
    along = min(abs(end - start) * rng.uniform(0.35, 0.6), 2)
    return start + normalize_vector(end - start) * along + side * clearance
