"""Three small diagrams by a simulated writer, as raw ink with no labels.

Each function's `writer` is any string, and seeds that writer's habits.
"""

from dataclasses import replace
from itertools import pairwise

from sketchpgm.datasets.logic.gates import build_gate_marks
from sketchpgm.datasets.pen import (
    DrawingSchedule,
    Element,
    Mark,
    WriterProfile,
    WriterRandom,
    join_into_strokes,
    render_sketch,
)
from sketchpgm.datasets.pen.polygons import build_polygon
from sketchpgm.datasets.pen.shapes import (
    build_arrowhead,
    build_ellipse,
    build_filled_dot,
    build_line,
)
from sketchpgm.datasets.pen.text import build_text_block
from sketchpgm.datasets.pen.vectors import normalize_vector
from sketchpgm.ink import Sketch


class _Canvas:
    """Collects marks in drawing order. Points are x + iy, with y pointing down."""

    def __init__(self, writer: str) -> None:
        self.rng = WriterRandom(WriterProfile(writer), "page")
        self._schedule = DrawingSchedule(self.rng)

    def draw_marks(self, *marks: Mark) -> None:
        self._schedule.append_marks(Element("ink"), marks)

    def draw_wire(self, *points: complex) -> None:
        self.draw_marks(*(Mark([start, end], "connector") for start, end in pairwise(points)))

    def draw_arrow(self, *points: complex) -> None:
        self.draw_wire(*points)
        direction = normalize_vector(points[-1] - points[-2])
        self.draw_marks(*build_arrowhead(points[-1], direction, 0.3, self.rng))

    def draw_text(self, text: str, center: complex, height: float = 0.55) -> None:
        self.draw_marks(*build_text_block(text, height, self.rng).build_marks(center))

    def finish_sketch(self, sketch_id: str) -> Sketch:
        plans = join_into_strokes(self._schedule.finish_steps(), self.rng)
        return replace(render_sketch(plans, self.rng, resolution=2), objects=[], id=sketch_id)


def draw_low_pass_filter(writer: str = "2", is_open: bool = False) -> Sketch:
    """Draw a 5 V AC source, a 1 kΩ resistor and a 100 nF capacitor in one grounded loop.

    If `is_open`, the wire from the resistor to the capacitor is left out.
    """
    canvas = _Canvas(writer)
    sine = [2j + z for z in (-0.4, -0.3 - 0.2j, -0.15 - 0.22j, 0.15 + 0.22j, 0.3 + 0.2j, 0.4)]
    canvas.draw_marks(build_ellipse(2j, 1.4, 1.4, canvas.rng), Mark(sine))
    canvas.draw_wire(1.3j, 0, 1.8)
    zigzag = [1.8, *(1.95 + 0.24 * k + 0.35j * (-1) ** (k + 1) for k in range(6)), 3.3]
    canvas.draw_marks(Mark(zigzag, "zigzag"))
    if not is_open:
        canvas.draw_wire(3.3, 5, 5 + 1.8j)
    canvas.draw_marks(*(build_line(5 + y, 1.2, canvas.rng) for y in (1.8j, 2.2j)))
    canvas.draw_wire(5 + 2.2j, 5 + 4j, 4j, 2.7j)
    canvas.draw_wire(2.5 + 4j, 2.5 + 4.7j)
    canvas.draw_marks(
        *(build_line(2.5 + 4.7j + 0.28j * k, 1.2 - 0.4 * k, canvas.rng) for k in range(3))
    )
    for text, center in (("5V", -1.6 + 2j), ("1k", 2.5 - 0.95j), ("100nF", 7.4 + 2j)):
        canvas.draw_text(text, center)
    return canvas.finish_sketch("low-pass")


def draw_half_adder(writer: str = "2") -> Sketch:
    """Draw S = A xor B and C = A and B."""
    canvas = _Canvas(writer)
    for label, origin in (("xor_gate", 3.2 + 0.45j), ("and_gate", 3.3 + 2.9j)):
        marks = build_gate_marks(label, 1.6 + 1.5j, canvas.rng)
        canvas.draw_marks(
            *(replace(mark, points=[origin + z for z in mark.points]) for mark in marks)
        )
    for name, y, x, lower_y in (("A", 0j, 2.1, 2.55j), ("B", 0.9j, 1.1, 3.25j)):
        canvas.draw_text(name, y - 0.55)
        canvas.draw_wire(y, 3.35 + y)
        canvas.draw_marks(build_filled_dot(x + y, canvas.rng))
        canvas.draw_wire(x + y, x + lower_y, 3.3 + lower_y)
    for name, start in (("S", 4.8 + 0.45j), ("C", 4.9 + 2.9j)):
        canvas.draw_wire(start, start + 1.2)
        canvas.draw_text(name, start + 1.7)
    return canvas.finish_sketch("half-adder")


def draw_countdown(writer: str = "2") -> Sketch:
    """Draw a flowchart that decrements n until it is 0."""
    canvas = _Canvas(writer)
    canvas.draw_text("start", 0)
    canvas.draw_marks(build_ellipse(0, 3.6, 1.4, canvas.rng))
    canvas.draw_arrow(0.7j, 2.2j)
    canvas.draw_marks(*build_polygon([2.2j, -1.9 + 3.4j, 4.6j, 1.9 + 3.4j], canvas.rng, "decision"))
    canvas.draw_text("n>0", 3.4j)
    canvas.draw_arrow(1.9 + 3.4j, 4.4 + 3.4j)
    canvas.draw_text("yes", 3 + 2.75j)
    canvas.draw_marks(
        *build_polygon([4.4 + 2.7j, 4.4 + 4.1j, 8.4 + 4.1j, 8.4 + 2.7j], canvas.rng, "process")
    )
    canvas.draw_text("n=n-1", 6.4 + 3.4j)
    canvas.draw_arrow(6.4 + 2.7j, 6.4 + 1.35j, 0.1 + 1.35j)
    canvas.draw_arrow(4.6j, 6.1j)
    canvas.draw_text("no", 0.8 + 5.2j)
    canvas.draw_text("stop", 6.8j)
    canvas.draw_marks(build_ellipse(6.8j, 3.4, 1.4, canvas.rng))
    return canvas.finish_sketch("countdown")
