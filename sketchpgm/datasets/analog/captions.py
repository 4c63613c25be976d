"""Handwriting on a circuit: names and values of symbols, labels of open wires, and notes."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm.datasets.analog.circuit import WIRE, Circuit, CircuitElement
from sketchpgm.datasets.handwriting.phrases import (
    sample_expression,
    sample_name,
    sample_value,
    sample_words,
)
from sketchpgm.datasets.pen import (
    Annotation,
    DrawingStep,
    Element,
    Mark,
    StrokePlan,
    WriterRandom,
    join_into_strokes,
)
from sketchpgm.datasets.pen.text import TextBlock, build_text_block
from sketchpgm.datasets.pen.vectors import DOWN, LEFT, RIGHT, UP, normalize_vector

NAME_PREFIXES_AND_UNITS: dict[str, tuple[str, str | None]] = {
    "resistor": ("R", "Ω"),
    "capacitor": ("C", "F"),
    "inductor": ("L", "H"),
    "battery": ("V", "V"),
    "voltage_source": ("V", "V"),
    "ac_source": ("V", "V"),
    "current_source": ("I", "A"),
    "diode": ("D", None),
    "transistor": ("Q", None),
    "fet": ("M", None),
    "op_amp": ("U", None),
    "switch": ("S", None),
}

_SUPPLY_LABELS = ("Vcc", "VCC", "Vdd", "+5V", "+12V", "+9V", "5V", "+15V", "3.3V", "V+")
_SIGNAL_LABELS = ("Vin", "Vout", "Vo", "in", "out", "OUT", "A", "B", "Vref")
_MIN_CLEARANCE = 0.1
"""Smallest distance from a caption's bounding box to other ink."""
_OBSTACLE_SPACING = 0.1


def add_captions(
    circuit: Circuit, plans: list[StrokePlan], rng: WriterRandom
) -> tuple[list[StrokePlan], dict[Element, Annotation]]:
    """Write on a drawn circuit, wherever there is room.

    Parameters
    ----------
    circuit : Circuit
    plans : list of StrokePlan
        The strokes of `circuit`.
    rng : WriterRandom

    Returns
    -------
    plans : list of StrokePlan
        The same strokes, with each caption inserted after its symbol or after the whole circuit.
    annotations : dict of Element to Annotation
        The text of each caption, and the element that it is attached to.
    """
    page = _Page(plans, rng)
    coverage = rng.choice((1.0, 1.0, 0.85, 0.5))
    uses_names = rng.sample_habit("names of symbols", 0.35)
    for element in page.marks_by_element:
        if element.label in NAME_PREFIXES_AND_UNITS and rng.sample_bernoulli(coverage):
            for text in page.sample_texts(element.label, uses_names):
                page.write_beside_symbol(text, element)
    degrees = Counter(node for element in circuit.list_elements() for node in element.terminals)
    for wire in circuit.list_elements():
        for node in wire.terminals:
            if wire.label == WIRE and degrees[node] == 1 and rng.sample_bernoulli(0.7):
                page.write_beside_open_end(wire, node)
    for _ in range(rng.choices((0, 1, 2, 3), (65, 20, 10, 5))[0]):
        page.write_note()
    return page.merge_plans(), page.annotations


class _Page:
    """The ink that is drawn so far, and the captions that are added to it."""

    def __init__(self, plans: list[StrokePlan], rng: WriterRandom) -> None:
        self._plans, self._rng, self._array_rng = plans, rng, rng.create_array_rng()
        self.annotations: dict[Element, Annotation] = {}
        self.marks_by_element: dict[Element, list[Mark]] = defaultdict(list)
        self._last_plan_indices: dict[Element, int] = {}
        for index, plan in enumerate(plans):
            for mark, element in plan:
                self.marks_by_element[element].append(mark)
                self._last_plan_indices[element] = index
        self._obstacles = _resample_marks([mark for plan in plans for mark, _ in plan])
        self._height = min(rng.sample_lognormal("text height", 0.45, 0.2, 0.1), 0.75)
        self._writes_last = rng.sample_habit("captions last", 0.5)
        self._insertions: dict[int, list[StrokePlan]] = defaultdict(list)
        self._names: set[str] = set()

    def sample_texts(self, label: str, uses_names: bool) -> list[str]:
        """Return a name, a value, both in one text, both as separate texts, or nothing."""
        rng, (prefix, unit) = self._rng, NAME_PREFIXES_AND_UNITS[label]
        while (name := sample_name(prefix, self._array_rng)) in self._names:
            pass
        self._names.add(name)
        if unit is None:
            return [name] if uses_names or rng.sample_bernoulli(0.3) else []
        value = sample_value(unit, self._array_rng)
        if not uses_names:
            return [name if rng.sample_bernoulli(0.1) else value]
        if not rng.sample_habit("names with values", 0.4):
            return [name]
        return [f"{name}={value}"] if rng.sample_habit("equals signs", 0.4) else [name, value]

    def write_beside_symbol(self, text: str, element: Element) -> None:
        points = np.concatenate([mark.points for mark in self.marks_by_element[element]])
        preferences = {UP: 3.0, RIGHT: 3.0, LEFT: 0.8, DOWN: 0.6}
        directions = sorted(preferences, key=lambda side: self._rng.expovariate(preferences[side]))
        self._write_beside(text, points, directions, element)

    def write_beside_open_end(self, wire: CircuitElement, node: complex) -> None:
        outward = normalize_vector(node - wire.get_opposite_terminal(node))
        text = self._rng.choice(_SUPPLY_LABELS if outward.imag < -0.7 else _SIGNAL_LABELS)
        directions = sorted((UP, RIGHT, LEFT, DOWN), key=lambda side: abs(side - outward))
        self._write_beside(text, node + np.array([-0.15 - 0.15j, 0.15 + 0.15j]), directions, wire)

    def write_note(self) -> None:
        """Write a line of words or an equation outside the ink, attached to nothing."""
        rng = self._rng
        if rng.sample_bernoulli(0.3):
            text = sample_expression(self._array_rng)
        else:
            text = sample_words(rng.randint(1, 4), self._array_rng)
        block = build_text_block(text, self._height * rng.uniform(0.9, 1.4), rng)
        direction = rng.choice((UP, UP, DOWN, DOWN, RIGHT))
        center = _locate_beside(self._obstacles, block, direction, rng.uniform(0.5, 1.4))
        center += direction * 1j * rng.gauss(0, 1.2)
        is_title = direction == UP and rng.sample_bernoulli(0.4)
        self._add_block(block, center, None, 0 if is_title else len(self._plans))

    def merge_plans(self) -> list[StrokePlan]:
        merged = list(self._insertions[0])
        for index, plan in enumerate(self._plans, 1):
            merged += [plan, *self._insertions[index]]
        return merged

    def _write_beside(
        self, text: str, points: ComplexArray, directions: list[complex], target: Element
    ) -> None:
        """Write `text` on the first side of `points` that has room, shrinking it if necessary."""
        rng = self._rng
        for scale in (1.0, 0.75):
            block = build_text_block(text, scale * self._height * rng.uniform(0.88, 1.12), rng)
            for spread in (0.12, 0.45):
                for direction in directions:
                    gap = _MIN_CLEARANCE + rng.sample_lognormal("caption gap", 0.11, 0.4, 0.5)
                    center = _locate_beside(points, block, direction, min(gap, 0.6))
                    center += direction * 1j * rng.gauss(0, spread)
                    if self._has_room(block, center):
                        self._add_block(block, center, target, self._find_insertion_index(target))
                        return

    def _has_room(self, block: TextBlock, center: complex) -> bool:
        offsets = self._obstacles - center
        is_within_width = np.abs(offsets.real) < block.size.real / 2 + _MIN_CLEARANCE
        is_within_height = np.abs(offsets.imag) < block.size.imag / 2 + _MIN_CLEARANCE
        return not np.any(is_within_width & is_within_height)

    def _find_insertion_index(self, target: Element) -> int:
        """Return the number of circuit strokes before the caption, which interrupts no symbol."""
        plans = self._plans
        if self._writes_last != self._rng.sample_bernoulli(0.08):
            return len(plans)
        index = self._last_plan_indices[target] + 1
        while index < len(plans) and plans[index - 1][-1].element is plans[index][0].element:
            index += 1
        return index

    def _add_block(
        self, block: TextBlock, center: complex, target: Element | None, insertion_index: int
    ) -> None:
        element, marks = Element("text"), block.build_marks(center)
        self.annotations[element] = Annotation(text=block.text, attached_to=target)
        steps = [DrawingStep(mark, element) for mark in marks]
        self._insertions[insertion_index] += join_into_strokes(steps, self._rng)
        # Captions keep a wider margin from each other, or a reader would take two for one.
        points = _resample_marks(marks)
        margins = [points + margin for margin in (0.3, -0.3, 0.1j, -0.1j)]
        self._obstacles = np.concatenate([self._obstacles, *margins])


def _locate_beside(
    points: ComplexArray, block: TextBlock, direction: complex, gap: float
) -> complex:
    """Return the centre of `block` when it is `gap` from the bounding box of `points`."""
    low = complex(points.real.min(), points.imag.min())
    high = complex(points.real.max(), points.imag.max())
    extent = high - low + block.size
    distance = (extent.real if direction.real else extent.imag) / 2 + gap
    return (low + high) / 2 + direction * distance


def _resample_marks(marks: list[Mark]) -> ComplexArray:
    """Return points along `marks` that are at most `_OBSTACLE_SPACING` apart."""
    points = []
    for mark in marks:
        for start, end in pairwise(mark.points):
            step_count = 1 + int(abs(end - start) / _OBSTACLE_SPACING)
            points += [start + (end - start) * i / step_count for i in range(step_count)]
        points.append(mark.points[-1])
    return np.array(points)
