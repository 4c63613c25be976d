"""Draw a laid-out logic circuit in an order that a person might choose."""

from itertools import pairwise

from sketchpgm.datasets.logic.gates import (
    build_bubble,
    build_gate_marks,
    build_label_box,
    sample_bubble_size,
)
from sketchpgm.datasets.logic.layout import Gate, LogicCircuit, Pin, Source, sample_logic_circuit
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
from sketchpgm.datasets.pen.schedule import add_random_overtrace
from sketchpgm.datasets.pen.shapes import build_filled_dot
from sketchpgm.datasets.pen.text import build_text_block
from sketchpgm.datasets.pen.vectors import LEFT, RIGHT, UP, normalize_vector
from sketchpgm.ink import Sketch

_INTERRUPTION_RATE = 0.15
"""The probability that a gate is left unfinished for a while, at `interspersing=1`."""
_OUTPUT_NAMES = (
    "Y",
    "Y",
    "Y",
    "F",
    "Z",
    "X",
    "Q",
    "y",
    "f",
    "d",
    "e",
    "g",
    "S",
    "out",
    "Cout",
    "Y1",
)


def generate_logic_sketch(interspersing: float, rng: WriterRandom) -> Sketch:
    """Return a labelled logic diagram, with its terminals, nets and names."""
    drawing = _LogicDrawing(sample_logic_circuit(rng), interspersing, rng)
    plans = join_into_strokes(drawing.schedule_steps().finish_steps(), rng)
    resolution = rng.sample_lognormal("resolution", 2.5, 0.5, 0)
    return render_sketch(plans, rng, annotations=drawing.annotations, resolution=resolution)


class _LogicDrawing:
    def __init__(self, circuit: LogicCircuit, interspersing: float, rng: WriterRandom) -> None:
        self._circuit, self._interspersing, self._rng = circuit, interspersing, rng
        self._schedule = DrawingSchedule(rng)
        self.annotations: dict[Element, Annotation] = {}
        self._wires: dict[Source, Element] = {}
        self._named: set[Source] = set()
        self._next_net = 1 + max(gate.output.net for gate in circuit.gates)
        self._text_height = rng.sample_lognormal("text height", 0.62, 0.22, 0.12)
        self._has_boxes = rng.sample_habit("label boxes", 0.22)
        self._has_dots = rng.sample_habit("junction dots", 0.45)
        self._curvature = rng.uniform(0.2, 0.5) * rng.sample_habit("curved wires", 0.2)

    def schedule_steps(self) -> DrawingSchedule:
        rng, circuit = self._rng, self._circuit
        has_rails = any(source.is_rail for source in circuit.inputs)
        if has_rails or rng.sample_habit("names first", 0.6):
            for source in circuit.inputs:
                self._draw_input(source)
        gates_first = rng.sample_habit("gates before all wires", 0.2)
        for gate in circuit.gates if gates_first else ():
            self._draw_gate(gate)
        for gate in circuit.gates:
            early_count = rng.choice((1, 4, 4)) * rng.sample_habit("wires before the gate", 0.45)
            for pin in gate.pins[:early_count]:
                self._draw_pin(pin)
            if not gates_first:
                self._draw_gate(gate)
            for pin in gate.pins[early_count:]:
                self._draw_pin(pin)
            if gate.output.is_rail:
                self._draw_rail(gate.output)
            self._schedule.append_due_steps()
        taken_names = {(source.name or "").lower() for source in circuit.inputs}
        for source in circuit.outputs:
            name = rng.choice([name for name in _OUTPUT_NAMES if name.lower() not in taken_names])
            taken_names.add(name.lower())
            end = source.position + rng.uniform(0.5, 1.5)
            self._draw_wire(source, [source.position, end])
            if not rng.sample_bernoulli(0.05):
                self._draw_name(name, source, end, RIGHT)
        return self._schedule

    def _draw_input(self, source: Source) -> None:
        if source.name and source not in self._named:
            self._named.add(source)
            self._draw_name(source.name, source, source.position, UP if source.is_rail else LEFT)
            if source.is_rail:
                self._draw_rail(source)

    def _draw_rail(self, source: Source) -> None:
        bottom = self._circuit.bottom + self._rng.uniform(0.4, 1.2)
        self._draw_wire(source, [source.position, complex(source.position.real, bottom)])

    def _draw_name(self, name: str, source: Source, wire_end: complex, direction: complex) -> None:
        """Write `name` beyond `wire_end`, in a box if that is this writer's habit."""
        rng, label = self._rng, Element("label")
        spacing = min(
            (
                abs(other.position - wire_end)
                for other in self._circuit.inputs
                if other is not source
            ),
            default=9.0,
        )
        has_box = self._has_boxes and direction != UP and spacing > 0.9
        height = min(self._text_height * (0.6 if has_box else 1), 0.7 * spacing)
        block = build_text_block(name, height, rng)
        target = self._get_wire(source)
        if has_box:
            size = complex(max(block.size.real + 0.5, 0.85), block.size.imag + 0.28)
            center = wire_end + direction * size.real / 2
            target = Element("label_box")
            self.annotations[target] = Annotation(terminals={"1": source.net})
            is_name_inside = not rng.sample_habit("names beside boxes", 0.15)
            box_marks = build_label_box(center, size * (1 if is_name_inside else 0.7), rng)
            self._schedule.defer_marks(
                target, box_marks, int(rng.sample_habit("name before box", 0.2))
            )
            self._schedule.append_due_steps()
            center += -0.1 if is_name_inside else direction * (size.real + block.size.real) * 0.6
        else:
            extent = block.size.imag if direction == UP else block.size.real
            gap = rng.sample_lognormal("name gap", 0.2, 0.3, 0.4)
            center = (
                wire_end + direction * (extent / 2 + gap + 0j) + 1j * direction * rng.gauss(0, 0.1)
            )
        self.annotations[label] = Annotation(text=name, attached_to=target)
        self._schedule.append_marks(label, block.build_marks(center))
        self._schedule.append_due_steps()

    def _draw_gate(self, gate: Gate) -> None:
        rng, element = self._rng, Element(gate.label)
        marks = build_gate_marks(gate.label, gate.size, rng)
        for mark in marks:
            mark.points = [gate.position + point * gate.direction for point in mark.points]
        marks = add_random_overtrace(marks, rng)
        if not rng.sample_bernoulli(_INTERRUPTION_RATE * self._interspersing):
            self._schedule.append_marks(element, marks)
        elif len(marks) > 1 and rng.sample_bernoulli(0.7):
            self._schedule.append_with_deferred_suffix(
                element, marks, rng.choice((1, 2, 4, DELAY_TO_END))
            )
        else:
            self._schedule.append_with_deferred_overtrace(element, marks)
        terminals = {str(k): pin.source.net for k, pin in enumerate(gate.pins, 1)}
        for name, pin in zip(terminals, gate.pins, strict=True):
            if pin.is_inverted:
                bubble, diameter = Element("bubble"), min(sample_bubble_size(rng), 0.32)
                self.annotations[bubble] = Annotation(
                    {"1": pin.source.net, "output": self._next_net}
                )
                terminals[name], self._next_net = self._next_net, self._next_net + 1
                mark = build_bubble(pin.path[-1] - diameter / 2, diameter, rng)
                self._schedule.defer_marks(bubble, [mark], rng.choice((0, 0, 2)))
        self.annotations[element] = Annotation(terminals | {"output": gate.output.net})
        if any(pin.is_inverted for pin in gate.pins):
            self._schedule.append_due_steps()

    def _draw_pin(self, pin: Pin) -> None:
        rng = self._rng
        self._draw_input(pin.source)
        path = [*pin.path[:-1], pin.path[-1] - 0.26 * pin.is_inverted]
        has_branches = (
            sum(other.source is pin.source for gate in self._circuit.gates for other in gate.pins)
            > 1
        )
        if self._curvature and not has_branches:
            path = _round_corners(path, self._curvature)
        if pin.is_branch and self._has_dots and not rng.sample_bernoulli(0.1):
            dot = [build_filled_dot(path[0], rng)]
            self._schedule.defer_marks(self._get_wire(pin.source), dot, rng.choice((0, 0, 1, 3)))
            self._schedule.append_due_steps()
        self._draw_wire(
            pin.source, path[::-1] if rng.sample_habit("wires from the gate", 0.1) else path
        )

    def _draw_wire(self, source: Source, path: list[complex]) -> None:
        if len(path) > 6:
            marks = [Mark(path, "leg")]
        else:
            marks = [
                Mark([start, end], "connector") for start, end in pairwise(path) if start != end
            ]
        self._schedule.append_marks(self._get_wire(source), marks)

    def _get_wire(self, source: Source) -> Element:
        if source not in self._wires:
            self._wires[source] = Element("wire", is_connector=True)
            self.annotations[self._wires[source]] = Annotation(net=source.net)
        return self._wires[source]


def _round_corners(path: list[complex], fraction: float) -> list[complex]:
    """Replace each corner by a curve that takes up `fraction` of the segments on either side."""
    points = path[:1]
    for before, corner, after in zip(path, path[1:], path[2:], strict=False):
        start, end = (
            corner + normalize_vector(point - corner) * min(fraction * abs(point - corner), 1.5)
            for point in (before, after)
        )
        points += [
            (1 - t) ** 2 * start + 2 * t * (1 - t) * corner + t**2 * end
            for t in (0, 0.25, 0.5, 0.75, 0.99)
        ]
    return [*points, path[-1]]
