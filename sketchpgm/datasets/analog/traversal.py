"""The order in which a writer draws a circuit, including the interspersing."""

from collections import Counter

from sketchpgm.datasets.analog.circuit import CELL_GAP, HOP, WIRE, Branch, Circuit, CircuitElement
from sketchpgm.datasets.analog.crossings import build_hop
from sketchpgm.datasets.analog.specs import CircuitSpec
from sketchpgm.datasets.analog.symbols import SYMBOL_BUILDERS
from sketchpgm.datasets.analog.transistors import THREE_TERMINAL_BUILDERS
from sketchpgm.datasets.pen import DELAY_TO_END, DrawingSchedule, DrawingStep, Mark, WriterRandom
from sketchpgm.datasets.pen.schedule import add_random_overtrace
from sketchpgm.datasets.pen.shapes import build_arrowhead, build_ellipse, build_filled_dot
from sketchpgm.datasets.pen.vectors import compute_dot_product, normalize_vector

_LEAD_PROBABILITIES = (0.35, 0.75, 0.3)
"""Probability that the lead of the base, collector or emitter interrupts a transistor."""


def sample_drawing_order(
    circuit: Circuit, spec: CircuitSpec, interspersing: float, rng: WriterRandom
) -> list[DrawingStep]:
    """Build the marks of every element of `circuit`, and order them.

    Parameters
    ----------
    circuit : Circuit
    spec : CircuitSpec
        Supplies `interspersing_factors` and `is_freehand`.
    interspersing : float
        Probability that a bipolar transistor is interrupted.
    rng : WriterRandom

    Returns
    -------
    list of DrawingStep
        All marks, in drawing order.
    """
    return _CircuitTraversal(circuit, spec, interspersing, rng).draw_circuit()


class _CircuitTraversal:
    """A randomised greedy traversal that prefers branches which start at the pen's position.

    An op-amp is scheduled in the same way as a transistor.
    """

    def __init__(
        self, circuit: Circuit, spec: CircuitSpec, interspersing: float, rng: WriterRandom
    ) -> None:
        self.spec, self.interspersing, self.rng = spec, interspersing, rng
        self.schedule = DrawingSchedule(rng)
        self.pending_branches = list(circuit.branches)
        # Each undrawn transistor appears under all three of its terminals.
        self.pending_transistors = {
            terminal: element
            for element in circuit.three_terminal_elements
            for terminal in element.terminals
        }
        self.degrees = Counter(
            terminal for element in circuit.list_elements() for terminal in element.terminals
        )
        self.pending_four_way_junctions = {
            node for node, degree in self.degrees.items() if degree > 3
        }
        self.has_plain_crossing = circuit.has_plain_crossing
        self.pen_position = 0j
        self.visited_nodes: set[complex] = set()

    def draw_circuit(self) -> list[DrawingStep]:
        self._draw_initial_symbols()
        while self.pending_branches:
            branch, oriented_branch = self._select_branch()
            start = oriented_branch.nodes[0]
            if self._continues_with_transistor():
                self._draw_transistor(self._get_next_transistor(), None)
            elif start in self.pending_transistors:
                self._draw_transistor(self.pending_transistors[start], None)
            elif not (
                self.rng.sample_habit("symbol before lead", 0.12)
                and self._draw_symbol_before_leads(branch)
            ):
                self.pending_branches.remove(branch)
                self._draw_branch(oriented_branch)
        return self.schedule.finish_steps()

    def _draw_initial_symbols(self) -> None:
        """Draw the symbols that precede all wires: none, a transistor, a source, or most."""
        rng = self.rng
        draws_symbols_first = rng.sample_habit("symbols first", 0.08)
        if self.pending_transistors and (
            draws_symbols_first or rng.sample_habit("transistor first", 0.35)
        ):
            self._draw_transistor(self._get_next_transistor(), None)
        elif not rng.sample_habit("source first", 0.65):
            return
        elif not draws_symbols_first:
            for branch in sorted(self.pending_branches, key=lambda branch: branch.nodes[0].real):
                if self._draw_symbol_before_leads(branch):
                    break
        if draws_symbols_first:
            selected = [branch for branch in self.pending_branches if rng.sample_bernoulli(0.8)]
            for branch in selected:
                self._draw_symbol_before_leads(branch)

    def _continues_with_transistor(self) -> bool:
        steps = self.schedule.steps
        follows_transistor = bool(steps) and steps[-1].element.label in THREE_TERMINAL_BUILDERS
        return follows_transistor and bool(self.pending_transistors) and self._repeats_class()

    def _repeats_class(self) -> bool:
        """Sample whether the next symbol has the same class as the previous one."""
        return self.rng.sample_habit("like symbols together", 0.4)

    def _select_branch(self) -> tuple[Branch, Branch]:
        """Return the next branch to draw, as stored and as oriented in drawing direction."""
        downward_weight = self.rng.sample_lognormal("downwards", 1.3, 0.4, 0.0)
        steps = self.schedule.steps
        candidates = []
        for branch in self.pending_branches:
            ends_in_ground = branch.elements[-1].label == "ground"
            is_ground_lead = ends_in_ground and len(branch.elements) < 3
            for is_reversed in (False,) if ends_in_ground else (False, True):
                start, end = branch.nodes[0], branch.nodes[-1]
                if is_reversed:
                    start, end = end, start
                direction = normalize_vector(end - start)
                score = 2.5 * (start == self.pen_position) + 1.5 * (start in self.visited_nodes)
                score += downward_weight * direction.imag + 0.6 * direction.real
                score -= 0.3 * abs(start - self.pen_position) + 2.5 * is_ground_lead
                if start == self.pen_position and steps and len(branch.elements) == 1:
                    previous_direction = normalize_vector(steps[-1].mark.chord)
                    score += 1 + 2 * max(0.0, compute_dot_product(direction, previous_direction))
                candidates.append((score + self.rng.gauss(0, 0.9), branch, is_reversed))
        _, branch, is_reversed = max(candidates, key=lambda candidate: candidate[0])
        return branch, branch.copy_reversed() if is_reversed else branch

    def _draw_symbol_before_leads(self, branch: Branch, label: str | None = None) -> bool:
        """Draw the first eligible symbol of `branch` without its wires; return whether one exists.

        If `label` is given, only symbols of that class are eligible.
        """
        labels = [element.label for element in branch.elements]
        if branch not in self.pending_branches or CELL_GAP in labels:
            return False
        eligible_labels = {label} if label else SYMBOL_BUILDERS.keys() - {"ground", "resistor"}
        if not label and self.rng.sample_habit("bare resistors", 0.25):
            eligible_labels.add("resistor")
        index = next((i for i, other in enumerate(labels) if other in eligible_labels), None)
        if index is None:
            return False
        element = self._pop_element(branch, index)
        self._draw_symbol(element, branch.nodes[index])
        self.visited_nodes.update(element.terminals)
        self.pen_position = self.rng.choice(element.terminals)
        if self._repeats_class():
            nearest_first = sorted(
                self.pending_branches, key=lambda other: abs(other.nodes[0] - self.pen_position)
            )
            for other_branch in nearest_first:
                if self._draw_symbol_before_leads(other_branch, element.label):
                    break
        return True

    def _pop_element(self, branch: Branch, index: int) -> CircuitElement:
        """Remove and return one element of a pending branch. The other elements stay pending."""
        self.pending_branches.remove(branch)
        self.pending_branches += branch.split_around(index)
        return branch.elements[index]

    def _draw_branch(self, branch: Branch) -> None:
        for index, element in enumerate(branch.elements):
            start, end = branch.nodes[index : index + 2]
            if element.label == WIRE:
                self._draw_wire(element, start, end)
            elif element.label in SYMBOL_BUILDERS:
                self._draw_symbol(element, start)
            # These often share a stroke with their leads, so nothing is inserted between them.
            if all(
                other.label not in ("resistor", "inductor")
                for other in branch.elements[index : index + 2]
            ):
                self.schedule.append_due_steps()
        self.pen_position = branch.nodes[-1]
        self.visited_nodes.update(branch.nodes)
        if self.pen_position in self.pending_transistors:
            self._draw_transistor(self.pending_transistors[self.pen_position], self.pen_position)

    def _draw_wire(self, wire: CircuitElement, start: complex, end: complex) -> None:
        if wire.variant == HOP:
            self.schedule.append_marks(wire, [build_hop(start, end, self.rng)])
            return
        self.schedule.append_marks(wire, [Mark([start, end], "connector")])
        if not self.spec.is_freehand:
            return
        for node, opposite in ((start, end), (end, start)):
            if marks := self._build_wire_ending(node, normalize_vector(node - opposite)):
                self.schedule.defer_marks(wire, marks, self.rng.choice((0, 0, 2, 6, DELAY_TO_END)))

    def _build_wire_ending(self, node: complex, outward: complex) -> list[Mark]:
        """Return no marks, a junction dot, a supply arrow or terminal, or a short extension."""
        rng, degree = self.rng, self.degrees[node]
        if node in self.pending_four_way_junctions:
            self.pending_four_way_junctions.remove(node)
            if self.has_plain_crossing or rng.sample_habit("four-way dots", 0.35):
                return [build_filled_dot(node, rng)]
        is_new_junction = degree == 3 and node not in self.visited_nodes
        if is_new_junction and rng.sample_habit("junction dots", 0.16):
            return [build_filled_dot(node, rng)]
        if degree == 1:
            if rng.sample_habit("supply arrows", 0.5):
                return build_arrowhead(node, outward, 0.3, rng)
            if rng.sample_bernoulli(0.5):
                return [build_ellipse(node + 0.1 * outward, 0.22, 0.22, rng)]
        elif rng.sample_habit("patches", 0.03):
            start = node - outward * rng.uniform(0.15, 0.5)
            return [Mark([start, node + rng.sample_offset(0.04)], "connector")]
        return []

    def _draw_symbol(self, element: CircuitElement, entry: complex) -> None:
        marks = self._build_marks(element, entry)
        if not self._sample_interruption(element):
            self.schedule.append_marks(element, marks)
        elif len(marks) == 1 or self.rng.sample_bernoulli(0.1):
            self.schedule.append_with_deferred_overtrace(element, marks)
        else:
            delay = self.rng.choice((1, 1, 1, 1, 2, 3, 8, DELAY_TO_END))
            self.schedule.append_with_deferred_suffix(element, marks, delay)

    def _draw_transistor(self, element: CircuitElement, entry: complex | None) -> None:
        """Draw a transistor. `entry` is the terminal at which a wire has just ended, if any."""
        rng, is_freehand = self.rng, self.spec.is_freehand
        marks = self._pop_transistor_marks(element, entry)
        if not self._sample_interruption(element):
            self.schedule.append_marks(element, marks)
        elif is_freehand and self.pending_transistors and rng.sample_habit("twins in step", 0.2):
            other = self._get_next_transistor()
            other_marks = self._pop_transistor_marks(other, None)
            self.schedule.append_interleaved({element: marks, other: other_marks})
        elif is_freehand and rng.sample_bernoulli(0.06):
            self.schedule.append_with_deferred_overtrace(element, marks)
        elif is_freehand and marks[-1].is_deferrable and rng.sample_habit("late arrows", 0.3):
            delay = rng.choice((1, 2, 3, 5, 8, DELAY_TO_END))
            self.schedule.append_with_deferred_suffix(element, marks, delay)
        else:
            self._draw_transistor_with_leads(element, marks, entry)

    def _get_next_transistor(self) -> CircuitElement:
        return next(iter(self.pending_transistors.values()))

    def _pop_transistor_marks(self, element: CircuitElement, entry: complex | None) -> list[Mark]:
        """Remove a transistor from `pending_transistors`, and return its marks."""
        for terminal in element.terminals:
            del self.pending_transistors[terminal]
        self.visited_nodes.update(element.terminals)
        base, _, emitter = element.terminals
        self.pen_position = emitter
        return self._build_marks(element, base if entry is None else entry)

    def _draw_transistor_with_leads(
        self, element: CircuitElement, marks: list[Mark], entry: complex | None
    ) -> None:
        """Draw at least one lead before the transistor's last mark: the paper's interspersing."""
        rng = self.rng
        probabilities = dict(zip(element.terminals, _LEAD_PROBABILITIES, strict=True))
        unwired = [terminal for terminal in element.terminals if terminal != entry]
        selected = [
            terminal for terminal in unwired if rng.sample_bernoulli(probabilities[terminal])
        ] or [rng.choice(unwired)]
        # A lead follows the first mark that ends at its terminal, if there is one.
        preceding_indices = {}
        for terminal in selected:
            leg_indices = [
                i for i, mark in enumerate(marks) if terminal in (mark.points[0], mark.points[-1])
            ]
            index = leg_indices[0] if leg_indices else rng.choice((0, 2))
            preceding_indices[terminal] = min(index, len(marks) - 2)
        for index, mark in enumerate(marks):
            self.schedule.append_marks(element, [mark])
            for terminal in selected:
                if preceding_indices[terminal] == index:
                    is_base = terminal == element.terminals[0]
                    self._draw_lead(terminal, is_inward=is_base and rng.sample_bernoulli(0.5))

    def _draw_lead(self, terminal: complex, is_inward: bool) -> None:
        """Draw the wire segment that is attached to `terminal`, towards it if `is_inward`."""
        branch = next(
            branch
            for branch in self.pending_branches
            if terminal in (branch.nodes[0], branch.nodes[-1])
        )
        index = 0 if branch.nodes[0] == terminal else len(branch.elements) - 1
        lead = self._pop_element(branch, index)
        outer_node = lead.get_opposite_terminal(terminal)
        start, end = (outer_node, terminal) if is_inward else (terminal, outer_node)
        self._draw_wire(lead, start, end)
        self.visited_nodes.add(outer_node)

    def _build_marks(self, element: CircuitElement, entry: complex) -> list[Mark]:
        build_symbol = THREE_TERMINAL_BUILDERS.get(element.label) or SYMBOL_BUILDERS[element.label]
        marks = build_symbol(element, entry, self.rng)
        return add_random_overtrace(marks, self.rng) if self.spec.is_freehand else marks

    def _sample_interruption(self, element: CircuitElement) -> bool:
        factor = self.spec.interspersing_factors.get(element.label, 0)
        return self.rng.sample_bernoulli(self.interspersing * factor)
