"""Small labelled diagrams with known answers, drawn with straight lines and circles."""

from itertools import pairwise

import numpy as np

from sketchpgm import InkObject, Part, Sketch, Stroke


def make_circle(center, radius):
    return list(center + radius * np.exp(2j * np.pi * np.arange(25) / 24))


SYMBOL_PATHS = {
    "resistor": [[-20, -15 - 8j, -9 + 8j, -3 - 8j, 3 + 8j, 9 - 8j, 15 + 8j, 20]],
    "capacitor": [[-5 - 18j, -5 + 18j], [5 - 18j, 5 + 18j]],
    "battery": [[-5 - 9j, -5 + 9j], [5 - 20j, 5 + 20j]],
    "diode": [[-14 - 14j, -14 + 14j, 14, -14 - 14j], [14 - 14j, 14 + 14j]],
    "ac_source": [make_circle(0, 20), [-10, -5 - 7j, 5 + 7j, 10]],
    "voltage_source": [make_circle(0, 20), [6, 14], [10 - 4j, 10 + 4j], [-10 - 4j, -10 + 4j]],
    "current_source": [make_circle(0, 20), [-12, 12], [5 - 6j, 12, 5 + 6j]],
    "ground": [[-18j, 18j], [7 - 11j, 7 + 11j], [14 - 4j, 14 + 4j]],
    "npn": [
        [-10 - 20j, -10 + 20j],
        [-10 - 6j, 20 - 22j],
        [-10 + 6j, 20 + 22j],
        [14 + 11j, 20 + 22j, 7 + 23j],
    ],
    "pnp": [
        [-10 - 20j, -10 + 20j],
        [-10 - 6j, 20 - 22j],
        [-10 + 6j, 20 + 22j],
        [7 + 7j, -5 + 9j, 0 + 19j],
    ],
    "op_amp": [
        [-25 - 30j, -25 + 30j, 25, -25 - 30j],
        [-20 - 13j, -12 - 13j],
        [-20 + 13j, -12 + 13j],
        [-16 + 9j, -16 + 17j],
    ],
    "gate": [[-20 - 20j, -20 + 20j], [-20 - 20j, -20j, 14 - 14j, 20, 14 + 14j, 20j, -20 + 20j]],
    "not_gate": [[-15 - 15j, -15 + 15j, 9, -15 - 15j], make_circle(12, 3)],
    "bubble": [make_circle(0, 5)],
    "box": [[-40 - 20j, -40 + 20j, 40 + 20j, 40 - 20j, -40 - 20j]],
    "decision": [[-30j, -45, 30j, 45, -30j]],
}
"""Each faces right: its plus, cathode, head or output is at the positive end."""


class DiagramBuilder:
    """Collects objects. Each method returns the new object's index."""

    def __init__(self):
        self.sketch = Sketch([], id="drawn")

    def add_object(self, label, paths, **fields):
        parts = []
        for path in paths:
            segments = [np.linspace(a, b, 2 + int(abs(b - a) / 2))[:-1] for a, b in pairwise(path)]
            points = np.concatenate([*segments, path[-1:]]).astype(complex)
            parts.append(Part(len(self.sketch.strokes), 0, len(points)))
            self.sketch.strokes.append(Stroke(points.real, points.imag))
        self.sketch.objects.append(InkObject(label, tuple(parts), **fields))
        return len(self.sketch.objects) - 1

    def add_symbol(self, label, center, direction=1, paths=None):
        fallback = "gate" if label.endswith("_gate") else "box"
        paths = SYMBOL_PATHS[paths or (label if label in SYMBOL_PATHS else fallback)]
        return self.add_object(label, [[center + direction * z for z in path] for path in paths])

    def add_wire(self, *points):
        return self.add_object("wire", [list(points)])

    def add_text(self, text, center, label="text"):
        """Add a typed text, over a placeholder stroke."""
        return self.add_object(label, [[center - 8 + 6j, center - 6j, center + 8 + 6j]], text=text)

    def add_arrow(self, *points):
        back = (points[-2] - points[-1]) / abs(points[-2] - points[-1])
        head = [points[-1] + back * (10 + 6j), points[-1], points[-1] + back * (10 - 6j)]
        return self.add_object("arrow", [list(points), head])


def draw_divider(source="battery", lower="resistor", values=("12V", "1k", "3k")):
    """Draw a source (object 0), a series resistor (1) and a grounded component (2)."""
    builder = DiagramBuilder()
    builder.add_symbol(source, 100j, -1j)
    builder.add_symbol("resistor", 100)
    builder.add_symbol(lower, 200 + 100j, 1j)
    builder.add_symbol("ground", 100 + 230j, 1j)
    source_lead, lead = (
        max(z.real for path in SYMBOL_PATHS[name] for z in path) for name in (source, lower)
    )
    builder.add_wire((100 - source_lead) * 1j, 0, 80)
    builder.add_wire(120, 200, 200 + (100 - lead) * 1j)
    builder.add_wire(200 + (100 + lead) * 1j, 200 + 200j, 200j, (100 + source_lead) * 1j)
    builder.add_wire(100 + 200j, 100 + 230j)
    for text, center in zip(values, (-45 + 100j, 100 - 28j, 240 + 100j), strict=True):
        if text is not None:
            builder.add_text(text, center)
    return builder


def draw_gate_circuit(first="and_gate", second="or_gate", names=("A", "B", "C", "Y")):
    """Draw Y = second(first(A, B), not C). The gates are objects 0, 1 and 2."""
    builder = DiagramBuilder()
    builder.add_symbol(first, 100)
    builder.add_symbol(second, 220 + 50j)
    builder.add_symbol("not_gate", 100 + 100j)
    builder.add_wire(-12j, 80 - 12j)
    builder.add_wire(40j, 50 + 40j, 50 + 12j, 80 + 12j)
    builder.add_wire(100j, 85 + 100j)
    builder.add_wire(120, 160, 160 + 40j, 200 + 40j)
    builder.add_wire(115 + 100j, 160 + 100j, 160 + 60j, 200 + 60j)
    builder.add_wire(240 + 50j, 290 + 50j)
    for name, center in zip(names, (-18 - 12j, -18 + 40j, -18 + 100j, 308 + 50j), strict=True):
        builder.add_text(name, center, "label")
    return builder


def draw_flowchart(texts=("start", "n>0?", "n=n-1", "stop", "yes", "no")):
    """Draw start (0), a decision (1), a process (2) that loops back, and stop (3)."""
    builder = DiagramBuilder()
    centers = (0, 130j, 200 + 130j, 260j)
    for label, center in zip(
        ("terminator", "decision", "process", "terminator"), centers, strict=True
    ):
        builder.add_symbol(label, center)
    builder.add_arrow(20j, 100j)
    builder.add_arrow(45 + 130j, 160 + 130j)
    builder.add_arrow(160j, 240j)
    builder.add_arrow(200 + 110j, 200 + 55j, 55j)
    for text, center in zip(texts, (*centers, 90 + 116j, 18 + 195j), strict=True):
        builder.add_text(text, center)
    return builder
