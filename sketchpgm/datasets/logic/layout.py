"""Random combinational circuits, laid out in columns with rectilinear wires."""

from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

from sketchpgm.datasets.pen import WriterRandom

_GATE_WEIGHTS = {
    "and_gate": 3.0,
    "or_gate": 2.6,
    "nand_gate": 1.2,
    "nor_gate": 1.0,
    "xor_gate": 1.3,
    "xnor_gate": 0.6,
}
_MIN_WIRE_SPACING = 0.14
_MAX_ATTEMPTS = 200

type InputStyle = Literal["left", "rails", "repeated"]
"""Inputs are horizontal wires, vertical rails, or names that are repeated at each gate."""


@dataclass(eq=False)
class Source:
    """The start of a net: a named input, or the output of a gate."""

    net: int
    position: complex
    column: int
    name: str | None = None
    is_rail: bool = False
    trunk: list[float] = field(default_factory=list)
    """The x, top and bottom of the vertical wire from which the net's branches leave."""


class Pin(NamedTuple):
    """An input of a gate, and the wire that reaches it from the net drawn so far."""

    source: Source
    path: list[complex]
    is_branch: bool
    is_inverted: bool


@dataclass(eq=False)
class Gate:
    """A gate, with the middle of its back at `position`."""

    label: str
    position: complex
    size: complex
    output: Source
    direction: complex = 1
    pins: list[Pin] = field(default_factory=list)


class LogicCircuit(NamedTuple):
    """Gates in topological order. `outputs` are the sources that feed no gate."""

    inputs: list[Source]
    gates: list[Gate]
    outputs: list[Source]
    bottom: float


def sample_logic_circuit(rng: WriterRandom) -> LogicCircuit:
    """Sample a circuit in which no wire runs through a gate or along another net's wire."""
    style: InputStyle = rng.choices(("left", "rails", "repeated"), (0.55, 0.3, 0.15))[0]  # type: ignore[assignment]
    column_count = rng.choices((1, 2, 3, 4, 5), (0.4, 3, 4, 3, 1))[0]
    for attempt in range(_MAX_ATTEMPTS):
        circuit = _CircuitBuilder(style, rng).build_circuit(max(column_count - attempt // 25, 1))
        if not _has_collision(circuit):
            break
    return circuit


class _CircuitBuilder:
    def __init__(self, style: InputStyle, rng: WriterRandom) -> None:
        self._style, self._rng = style, rng
        self._scale = rng.sample_lognormal("gate size", 1.1, 0.15, 0.12)
        self._spacing = rng.sample_lognormal("gate spacing", 1.0, 0.25, 0.2)
        self._inputs: list[Source] = []
        self._gates: list[Gate] = []
        self._unused: list[Source] = []
        self._sources: list[Source] = []
        self._channels: list[tuple[float, float]] = []
        self._bottom = 0.0
        letters = rng.choices(("ABCDE", "abcde", "XYZWV", "xyzwv", "PQRST"), (6, 3, 0.5, 0.5, 0.3))[
            0
        ]
        self._names = list(letters[: rng.choices((2, 3, 4, 5), (2, 5, 3, 0.5))[0]])
        if rng.sample_bernoulli(0.15):
            self._names[-1] = rng.choice(("Cin", "S0", "S1", "EN", "CLK", "D0", "in", "A1", "x2"))

    def build_circuit(self, column_count: int) -> LogicCircuit:
        rng = self._rng
        row_count = rng.randint(1, 3) if column_count < 3 else rng.randint(2, 4)
        x = self._add_inputs(row_count)
        for column in range(column_count):
            width = self._spacing * rng.uniform(0.9, 1.8) * (1.6 if column == 0 else 1)
            width *= 0.6 if self._style == "repeated" and column == 0 else 1
            self._channels.append((x + 0.3, x + width - 0.05))
            if column == 0 and self._style != "repeated" and rng.sample_bernoulli(0.45):
                gates = self._add_inverters(x + width + 0.3)
            else:
                gates = self._add_column(
                    column, x + width + 0.3, row_count, column == column_count - 1
                )
                row_count = max(1, row_count - rng.choice((0, 1, 1, 2)))
            x = max((gate.output.position.real for gate in gates), default=x + width)
            self._sources += [gate.output for gate in gates]
            self._unused += [gate.output for gate in gates]
        outputs = [source for source in self._unused if source.name is None]
        inputs = [source for source in self._inputs if source not in self._unused]
        return LogicCircuit(inputs, self._gates, outputs, self._bottom)

    def _add_inputs(self, row_count: int) -> float:
        """Place the named inputs, and return the x at which they end."""
        rng, x = self._rng, 0.0
        pitch = max(2.0 * self._scale * row_count / len(self._names), 1.1) * rng.uniform(0.8, 1.2)
        for index, name in enumerate(self._names if self._style != "repeated" else ()):
            position = complex(rng.gauss(0, 0.1), pitch * (index + rng.gauss(0, 0.08)))
            source = Source(index + 1, position, -1, name)
            self._inputs.append(source)
            self._sources.append(source)
            self._unused.append(source)
            if self._style == "rails":
                source.position, source.is_rail = complex(x, -2.6 + rng.gauss(0, 0.1)), True
                x += self._spacing * rng.uniform(0.7, 1.1)
                if rng.sample_habit("inverted rails", 0.3):
                    x += self._add_inverted_rail(source, x)
        return x

    def _add_inverted_rail(self, source: Source, x: float) -> float:
        position, size = complex(x, -1.7), self._sample_size("not_gate", 1) * 0.85
        output = Source(self._allocate_net(), position + 1j * size.real, -1, is_rail=True)
        path = [complex(source.position.real, -2.1), complex(x, -2.1), position]
        self._gates.append(
            Gate("not_gate", position, size, output, 1j, [Pin(source, path, True, False)])
        )
        self._sources.append(output)
        self._unused.remove(source)
        return 0.8

    def _add_inverters(self, x: float) -> list[Gate]:
        gates, y = [], -9.0
        for source in self._inputs:
            if self._rng.sample_bernoulli(0.6):
                row = 1.7 * source.net - 1.5 if source.is_rail else source.position.imag
                y = max(row + self._rng.choice((0, 0, 0.7)), y + 1.1)
                gates.append(
                    self._add_gate(
                        "not_gate", complex(x + self._rng.uniform(0, 0.5), y), [source], 0
                    )
                )
        return gates

    def _add_column(self, column: int, x: float, row_count: int, is_last: bool) -> list[Gate]:
        rng, gates, top = self._rng, [], -0.6
        self._unused.sort(key=lambda source: source.position.imag)
        for row in range(row_count):
            is_inverter = column > 0 and rng.sample_bernoulli(0.15)
            input_count = 1 if is_inverter else rng.choices((2, 3, 4), (8, 2 + 2 * is_last, 0.3))[0]
            share = -(-len(self._unused) // (row_count - row))
            sources = self._unused[: min(input_count, share)]
            others = [source for source in self._sources if source not in sources]
            if self._style != "repeated":
                sources += rng.sample(others, min(input_count - len(sources), len(others)))
            sources.sort(key=lambda source: (source.position.imag, source.position.real))
            rows = [source.position.imag for source in sources if not source.is_rail]
            y = sum(rows) / len(rows) + rng.gauss(0, 0.25) * (len(rows) > 1) if rows else top
            y = max(y, top + 0.6 * self._scale)
            label = "not_gate" if is_inverter else rng.sample_label(_GATE_WEIGHTS)
            missing_count = input_count - len(sources) if self._style == "repeated" else 0
            position = complex(x + rng.uniform(0, 0.4), y)
            gates.append(
                self._add_gate(label, position, [*sources, *[None] * missing_count], column)
            )
            top = y + gates[-1].size.imag / 2 + self._spacing * rng.uniform(0.4, 1.1)
        return gates

    def _sample_size(self, label: str, input_count: int) -> complex:
        rng = self._rng
        height = self._scale * rng.lognormvariate(0, 0.13) * (0.7 + 0.15 * input_count)
        family = "OR" if "or_" in label else "AND" if "and_" in label else "NOT"
        aspect = rng.sample_lognormal(
            f"{family} aspect", 1.15 if family == "OR" else 0.92, 0.2, 0.15
        )
        if family == "NOT":
            height *= rng.sample_lognormal("inverter size", 0.7, 0.2, 0.1)
        elif self._style == "repeated":
            height = max(height, 0.55 * input_count)
        return complex(
            height * aspect
            + 0.26 * ("n" in label[:2] and label != "and_gate")
            + 0.15 * (label[0] == "x"),
            height,
        )

    def _allocate_net(self) -> int:
        return len(self._names) + len(self._gates) + 1

    def _add_gate(
        self, label: str, position: complex, sources: list[Source | None], column: int
    ) -> Gate:
        """Add a gate and route its inputs. An input of None gets a name of its own."""
        rng, size = self._rng, self._sample_size(label, len(sources))
        gate = Gate(
            label, position, size, Source(self._allocate_net(), position + size.real, column)
        )
        self._bottom = max(self._bottom, position.imag + size.imag / 2)
        for index, source in enumerate(sources):
            fraction = (index + 0.5) / len(sources) - 0.5 + rng.gauss(0, 0.03)
            is_inverted = len(sources) > 1 and rng.sample_habit("input bubbles", 0.06)
            # A wire runs into the hollow of an OR gate's back.
            inset = 0.15 * size.imag * (1 - 4 * fraction**2) * ("or_" in label)
            end = position + complex(inset, fraction * size.imag)
            if source is None:
                name_index = rng.randrange(len(self._names))
                source = Source(
                    name_index + 1, end - rng.uniform(0.7, 1.2), column, self._names[name_index]
                )
                self._inputs.append(source)
                gate.pins.append(Pin(source, [source.position, end], False, is_inverted))
                continue
            if source in self._unused:
                self._unused.remove(source)
            is_branch = source.is_rail or bool(source.trunk)
            gate.pins.append(
                Pin(source, self._route_wire(source, end, column), is_branch, is_inverted)
            )
        self._gates.append(gate)
        return gate

    def _route_wire(self, source: Source, end: complex, column: int) -> list[complex]:
        """Return a path from the net of `source` to `end`, below any gates in the way."""
        y, tail = end.imag, [end]
        start = source.position
        if any(_passes_through(complex(start.real, y), end, gate) for gate in self._gates):
            y = self._bottom = self._bottom + self._rng.uniform(0.35, 0.7)
            x = self._rng.uniform(*self._channels[column])
            tail = [complex(x, y), complex(x, end.imag), end]
        if source.is_rail:
            return [complex(start.real, y), *tail]
        if not source.trunk:
            x = self._rng.uniform(*self._channels[source.column + 1])
            source.trunk = [x, min(y, start.imag), max(y, start.imag)]
            if abs(y - start.imag) < 0.15:
                return [start, complex(x, y), *tail]
            return [start, complex(x, start.imag), complex(x, y), *tail]
        x, top, bottom = source.trunk
        source.trunk = [x, min(top, y), max(bottom, y)]
        if top <= y <= bottom:
            return [complex(x, y), *tail]
        return [complex(x, min(max(y, top), bottom)), complex(x, y), *tail]


def _passes_through(start: complex, end: complex, gate: Gate) -> bool:
    """Return whether the horizontal segment from `start` to `end` runs through `gate`."""
    center = gate.position + gate.size.real / 2
    is_level = abs(start.imag - center.imag) < gate.size.imag / 2 + 0.15
    return gate.direction == 1 and is_level and start.real < center.real < end.real


def _has_collision(circuit: LogicCircuit) -> bool:
    segments = [
        (pin.source.net, start, end)
        for gate in circuit.gates
        for pin in gate.pins
        for start, end in pairwise(pin.path)
    ]
    segments += [(source.net, source.position, source.position + 1.8) for source in circuit.outputs]
    if not circuit.gates or any(
        _passes_through(start, end, gate) for _, start, end in segments for gate in circuit.gates
    ):
        return True
    if any(
        first.position != second.position and abs(first.position - second.position) < 0.5
        for first, second in combinations(circuit.inputs, 2)
    ):
        return True
    for (net, start, end), (other_net, other_start, other_end) in combinations(segments, 2):
        direction = (end - start) / (abs(end - start) or 1)
        first, second = (
            (point - start) * direction.conjugate() for point in (other_start, other_end)
        )
        is_parallel = max(abs(first.imag), abs(second.imag)) < _MIN_WIRE_SPACING
        overlaps = (
            max(first.real, second.real) > -0.2
            and min(first.real, second.real) < abs(end - start) + 0.2
        )
        if net != other_net and is_parallel and overlaps:
            return True
    return False
