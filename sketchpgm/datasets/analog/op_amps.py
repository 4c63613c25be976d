"""The marks of an operational amplifier, and the wiring around one."""

from itertools import pairwise

from sketchpgm.datasets.analog.branches import append_ground, build_branch, sample_footprint
from sketchpgm.datasets.analog.circuit import Circuit, CircuitElement
from sketchpgm.datasets.analog.sources import build_polarity_signs
from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.polygons import build_polygon
from sketchpgm.datasets.pen.vectors import DOWN, normalize_vector

STAGE_LENGTH = 4.6
"""Length along its grid edge of an amplifier with its leads."""

STAGE_CLEARANCE = 3.6
"""Height of the rows above and below an amplifier, which hold its feedback and its ground."""


def build_op_amp(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a triangle, usually with a polarity sign at each input."""
    minus, plus, output = element.terminals
    middle = (minus + plus) / 2
    half_base = (plus - minus) / 2 * max(1.5, rng.sample_lognormal("op-amp base", 2.1, 0.1, 0.1))
    top, bottom = sorted((middle - half_base, middle + half_base), key=lambda point: point.imag)
    triangle = build_polygon([top, bottom, output], rng, "op-amps")
    if rng.sample_bernoulli(0.04):  # The writer omits the signs.
        return triangle if len(triangle) > 1 else _split_mark(triangle[0])
    size = element.size * min(rng.sample_lognormal("op-amp signs", 0.27, 0.15, 0.12), 0.36)
    inset = normalize_vector(output - middle) * (size / 2 + rng.uniform(0.1, 0.22))
    plus_center, minus_center = (
        middle + (terminal - middle) * rng.uniform(0.75, 1) + inset for terminal in (plus, minus)
    )
    return triangle + build_polarity_signs(plus_center, minus_center, size, rng)


def _split_mark(mark: Mark) -> list[Mark]:
    """Split `mark` in two, since a lead may be drawn before a three-terminal symbol's last mark."""
    index = len(mark.points) // 3
    return [Mark(mark.points[: index + 1], mark.kind), Mark(mark.points[index:], mark.kind)]


def add_amplifier_stage(circuit: Circuit, start: complex, end: complex, rng: WriterRandom) -> None:
    """Add an op-amp between the ends of a horizontal edge, usually with a feedback branch.

    The signal passes from `start` to `end`, or rarely the other way. The second input is grounded
    or left open.
    """
    if rng.sample_bernoulli(0.08):
        start, end = end, start
    forward = normalize_vector(end - start)
    size = min(rng.sample_lognormal("op-amp size", 1.0, 0.15, 0.12), 1.3)
    depth = size * min(rng.sample_lognormal("op-amp depth", 1.55, 0.1, 0.1), 1.8)
    # `offset` points from the first input, on the side of the feedback, to the amplifier's axis.
    offset = DOWN * size * rng.uniform(0.33, 0.45) * (1 if rng.sample_bernoulli(0.75) else -1)
    lead_length = (abs(end - start) - depth) / 2
    # Either the first input or the output is in line with the edge. The other's lead has a step.
    is_output_in_line = rng.sample_bernoulli(0.5)
    first_input = start + forward * (lead_length + 0.2) - offset * is_output_in_line
    second_input, output = first_input + 2 * offset, first_input + offset + forward * depth
    input_node = first_input - forward * min(rng.uniform(0.5, 1.0), 0.7 * lead_length)
    output_node = output + forward * min(rng.uniform(0.35, 0.9), 0.55 * lead_length)
    exit_node = output_node - offset
    paths = [[start, input_node, first_input], [output, output_node, exit_node, end]]
    if is_output_in_line:
        step = (start + input_node + offset) / 2
        paths = [[start, step, step - offset, input_node, first_input], [output, output_node, end]]

    has_feedback = rng.sample_bernoulli(0.8)
    if has_feedback:
        rise = -normalize_vector(offset) * rng.uniform(1.15, 1.6) * max(size, 0.9)
        paths += [[input_node, input_node + rise], [exit_node + rise, paths[1][-2]]]
        labels = rng.choice((["resistor"], ["resistor"], ["resistor"], ["capacitor"], []))
        footprints = [sample_footprint(label, rng) for label in labels]
        circuit.branches.append(build_branch(input_node + rise, exit_node + rise, footprints, rng))
    corner = second_input - forward * min(rng.uniform(0.6, 1.0), 0.55 * lead_length)
    paths.append([second_input, corner])
    if offset.imag > 0 and rng.sample_bernoulli(0.8):
        ground_lead = build_branch(corner, corner + DOWN * rng.uniform(0.85, 1.3), [], rng)
        append_ground(ground_lead, rng)
        circuit.branches.append(ground_lead)
    circuit.branches += [build_branch(*ends, [], rng) for path in paths for ends in pairwise(path)]

    is_inverting = rng.sample_bernoulli(0.85 if has_feedback else 0.5)
    inputs = (first_input, second_input) if is_inverting else (second_input, first_input)
    circuit.three_terminal_elements.append(CircuitElement("op_amp", (*inputs, output), size))
