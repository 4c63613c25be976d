"""Generated two-stage transistor amplifiers, from one simulated writer with a fixed order."""

import itertools
from collections.abc import Collection

import numpy as np

from sketchpgm import Sketch
from support.pen import LabelledStroke, assemble_sketch, simulate_stroke

TOP_RAIL_Y, BOTTOM_RAIL_Y = -150, 90
"""The y coordinates of the supply rails. The signal path is at y = 0."""
STAGE_COUNT = 2
VERTEX_NOISE = 2.0
"""The standard deviation of a vertex. For scale, a transistor is about 50 units high."""


def generate_amplifier(seed: int, interrupted: Collection[int] = ()) -> Sketch:
    """Generate a labelled circuit with two transistors, numbered 0 and 1 from the left.

    For each transistor in `interrupted`, the collector's wire is drawn between the collector and
    the emitter. Only the order changes: the strokes depend on `seed` alone.
    """
    builder = _CircuitBuilder(seed)
    builder.add_wire((0, TOP_RAIL_Y), (0, -78))
    builder.add_object("battery", [(-26, -78), (26, -78)], [(-11, -62), (11, -62)])
    builder.add_wire((0, -62), (0, BOTTOM_RAIL_Y))
    x, y = 45, builder.rng.choice([-40, -25, 0, 25, 40])
    for stage in range(STAGE_COUNT):
        x, y = _add_stage(builder, x, y, stage in interrupted)
    builder.add_wire((0, TOP_RAIL_Y), (x, TOP_RAIL_Y))
    builder.add_wire((0, BOTTOM_RAIL_Y), (x, BOTTOM_RAIL_Y))
    return assemble_sketch(builder.strokes, f"amplifier {seed}")


class _CircuitBuilder:
    """Accumulates labelled strokes in drawing order."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.strokes: list[LabelledStroke] = []
        self._object_ids = itertools.count()

    def add_object(self, label: str, *polylines: list) -> None:
        object_id = next(self._object_ids)
        for vertices in polylines:
            stroke = simulate_stroke(vertices, self.rng, VERTEX_NOISE)
            self.strokes.append(LabelledStroke(label, object_id, stroke))

    def add_wire(self, *vertices: tuple[float, float]) -> None:
        self.add_object("wire", list(vertices))

    def add_resistor(self, start: tuple[float, float], direction: tuple[int, int]) -> None:
        """Add a zigzag of length 50 from `start`, along the axis-aligned unit `direction`."""
        peak_count = self.rng.integers(4, 7)
        axial = [0, *(np.arange(peak_count) + 0.5) * 50 / peak_count, 50]
        lateral = [0, *(11 * (-1) ** np.arange(peak_count)), 0]
        zigzag = start + np.outer(axial, direction) + np.outer(lateral, direction[::-1])
        self.add_object("resistor", list(zigzag))


def _add_stage(
    builder: _CircuitBuilder, x: float, y: float, is_interrupted: bool
) -> tuple[float, float]:
    """Add a stage whose input is at (`x`, `y`), and return the position of its output."""
    rng = builder.rng
    builder.add_wire((x, y), (x := x + rng.uniform(25, 50), y))
    if rng.random() < 0.5:
        builder.add_resistor((x, y), (1, 0))
        x += 50
    else:
        plates = [(x, y - 20), (x, y + 20)], [(x + 12, y - 20), (x + 12, y + 20)]
        builder.add_object("capacitor", *plates)
        x += 12
    base_x = x + rng.uniform(75, 95)
    bend = [(x + rng.uniform(14, 24), y), (x + rng.uniform(24, 55), 0)] if y else []
    builder.add_wire((x, y), *bend, (base_x, 0))

    scale = rng.uniform(0.85, 1.15)
    bar, collector = [(0, -24), (0, 24)], [(0, -8), (30, -28)]
    emitter, arrowhead = [(0, 8), (30, 28)], [(26, 10), (30, 28), (11, 30)]
    shapes = bar, collector, emitter, arrowhead
    polylines = [list(scale * np.array(shape) + (base_x, 0)) for shape in shapes]
    builder.add_object("transistor", *polylines)
    x, load_y = base_x + 30 * scale, rng.uniform(-80, -62)
    builder.add_wire((x, -28 * scale), (x, load_y))
    if is_interrupted:
        # Move the collector's wire before the emitter and its arrowhead.
        builder.strokes.insert(-2, builder.strokes.pop())
    builder.add_wire((x, 28 * scale), (x, BOTTOM_RAIL_Y))
    builder.add_resistor((x, load_y), (0, -1))
    builder.add_wire((x, load_y - 50), (x, TOP_RAIL_Y))
    return x, -46
