"""Marks of the two-terminal symbols and of grounds.

Every builder takes the `element`, the terminal `entry` at which the pen arrives, and `rng`. It
returns the symbol's marks in drawing order. Signs and arrows belong to a symbol; leads do not.
"""

import math
from collections.abc import Callable

from sketchpgm.datasets.analog.circuit import CircuitElement
from sketchpgm.datasets.analog.inductors import build_inductor
from sketchpgm.datasets.analog.sources import (
    build_ac_source,
    build_current_source,
    build_polarity_signs,
    build_voltage_source,
)
from sketchpgm.datasets.analog.switches import build_switch
from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.shapes import (
    build_curved_polyline,
    build_hatching,
    build_line,
    orient_path,
)
from sketchpgm.datasets.pen.vectors import LEFT, UP, compute_dot_product, normalize_vector

type SymbolBuilder = Callable[[CircuitElement, complex, WriterRandom], list[Mark]]


def build_resistor(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a zigzag or, rarely, a rectangle."""
    end = element.get_opposite_terminal(entry)
    # The first peak is usually above a horizontal wire, or left of a vertical one.
    amplitude = normalize_vector(end - entry) * 1j
    is_up_or_left = compute_dot_product(amplitude, UP + LEFT) > 0
    amplitude *= 1 if is_up_or_left == rng.sample_habit("first swing up or left", 0.75) else -1
    amplitude *= element.size * rng.sample_lognormal("resistor swing", 0.235, 0.23, 0.18)
    if rng.sample_habit("box resistors", 0.015):
        near, far = entry + 0.6 * amplitude, end + 0.6 * amplitude
        return [Mark([near, near - 1.2 * amplitude, far - 1.2 * amplitude, far, near], "outline")]

    # In labelled corpora, a resistor often includes a short part of a lead.
    entry_lead, exit_lead = (
        rng.uniform(0, 0.2) * rng.sample_bernoulli(0.25) * (end - entry) for _ in range(2)
    )
    zigzag = _build_zigzag(entry + entry_lead, end - exit_lead, amplitude, rng)
    points = list(dict.fromkeys([entry, *zigzag, end]))
    if rng.sample_habit("resistors over the wire", 0.01):
        return [Mark([entry, end], "leg"), Mark(points)]
    if rng.sample_habit("broken resistors", 0.02):
        lift_index = rng.randrange(3, len(points) - 3)
        return [Mark(points[: lift_index + 1], "zigzag"), Mark(points[lift_index:], "zigzag")]
    return [Mark(points, "zigzag")]


def _build_zigzag(
    start: complex, end: complex, amplitude: complex, rng: WriterRandom
) -> list[complex]:
    """Return irregular peaks on alternating sides of a line, the first towards `amplitude`."""
    axis = end - start
    peak_count = max(3, round(rng.sample_lognormal("resistor peaks", 5.5, 0.25, 0.16)))
    amplitude *= (5.5 / peak_count) ** 0.4  # Fewer peaks are taller.
    baseline_offset = 0.2 + rng.sample_normal("resistor offset", 0.3, 0.25)
    skew = rng.sample_normal("resistor rake", 0.22, 0.17) / peak_count
    taper, baseline_slope = rng.gauss(-0.1, 0.3), rng.gauss(0, 0.35)
    roundness = rng.sample_lognormal("resistor roundness", 0.13, 0.5, 0.25)
    # The peaks on one side are often rounder than those on the other.
    asymmetry = math.tanh(rng.sample_normal("lopsided peaks", 0.5, 0.3))
    points = [start]
    for i in range(peak_count):
        fraction, side = (i + 0.5) / peak_count, (-1) ** i
        height = side * (1 + taper * (fraction - 0.5)) * rng.uniform(0.75, 1.25)
        height += baseline_offset + baseline_slope * (fraction - 0.5)
        fraction += skew * side + rng.gauss(0, 0.13 / peak_count)
        peak = start + axis * fraction + amplitude * height
        half_width = axis / peak_count * min(roundness * (1 + asymmetry * side), 0.36)
        inset = 0.12 * side * amplitude
        points += [peak - half_width - inset, peak, peak + half_width - inset]
    return [*points, end]


def build_capacitor(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return two plates of similar length, of which the second may be curved."""
    first, second = element.terminals
    direction = normalize_vector(second - first)
    extent = direction * 1j * 1.08 * element.size
    bulge = rng.uniform(0.08, 0.2) if rng.sample_habit("curved plate", 0.07) else 0.0
    plates = [
        build_line(first, extent * rng.uniform(0.9, 1.1), rng),
        build_line(second, extent * rng.uniform(0.78, 1.15), rng, bulge),
    ]
    marks = _order_plates(plates, element, entry, rng)
    if rng.sample_bernoulli(0.03):  # The second plate is drawn too short, and then redrawn.
        marks.insert(1, Mark(marks[1].points[1:-1]))
        marks[2].points = [point + 0.05 * direction for point in marks[2].points]
    return marks


def build_battery(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a long positive plate and a short negative plate, rarely with polarity signs."""
    positive, negative = element.terminals
    direction = normalize_vector(negative - positive)
    extent = direction * 1j * 1.22 * element.size * rng.uniform(0.9, 1.1)
    length_ratio = min(rng.sample_lognormal("short plate", 0.37, 0.24, 0.22), 0.72)
    plates = [build_line(positive, extent, rng), build_line(negative, extent * length_ratio, rng)]
    marks = _order_plates(plates, element, entry, rng)
    if rng.sample_habit("battery signs", 0.02):
        offset = 0.4 * extent * rng.sample_sign()
        plus, minus = positive - 0.35 * direction + offset, negative + 0.3 * direction + offset
        marks += build_polarity_signs(plus, minus, 0.3, rng)
    return marks


def _order_plates(
    plates: list[Mark], element: CircuitElement, entry: complex, rng: WriterRandom
) -> list[Mark]:
    """Return `plates` in drawing order, which usually starts at `entry`."""
    enters_at_first = entry == element.terminals[0]
    return plates if enters_at_first != rng.sample_bernoulli(0.08) else plates[::-1]


def build_diode(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a triangle, which may be filled, and a bar at the cathode."""
    anode, cathode = element.terminals
    half_base = normalize_vector(cathode - anode) * 1j * element.size
    half_base *= rng.sample_lognormal("diode width", 0.4, 0.1, 0.14)
    tip = cathode + (anode - cathode) * max(0.0, rng.gauss(0.04, 0.08)) + rng.sample_offset(0.04)
    corners = [anode + offset + rng.sample_offset(0.05) for offset in (half_base, -half_base)]
    left, right = orient_path(corners, rng)

    def jitter_point(point: complex) -> complex:
        return point + rng.sample_offset(0.05)

    if rng.sample_habit("diode base apart", 0.4):
        sides = [[jitter_point(left), tip, jitter_point(right)]]
        if rng.sample_bernoulli(0.12):
            sides = [
                [jitter_point(left), tip],
                orient_path([jitter_point(right), jitter_point(tip)], rng),
            ]
        paths = [[left, right], *sides]
        if rng.sample_bernoulli(0.12):
            paths.reverse()
    elif entry == cathode and rng.sample_bernoulli(0.7):
        paths = [[tip, left, right, jitter_point(tip)]]
    elif rng.sample_habit("diode from its lead", 0.4):
        base_first = [anode, left, right, tip, jitter_point(left)]
        tip_first = [anode, left, tip, right, jitter_point(anode)]
        paths = [rng.choice([base_first, tip_first])]
    else:
        base_first = [left, right, tip, jitter_point(left)]
        tip_first = [left, tip, right, jitter_point(left)]
        paths = [rng.choice([base_first, tip_first])]
    triangle = [Mark(build_curved_polyline(path, rng), "outline") for path in paths]
    if rng.sample_habit("filled diodes", 0.12):
        hatching = build_hatching(left, right, tip, rng.randint(5, 24), rng)
        if rng.sample_bernoulli(0.7):
            triangle[-1].points += hatching
        else:
            triangle.append(Mark(hatching, "fill"))
    bar_extent = 2 * half_base * rng.sample_lognormal("diode bar", 1.05, 0.12, 0.15)
    bar = build_line(cathode, bar_extent, rng)
    is_bar_first = entry == cathode and rng.sample_bernoulli(0.75)
    marks = [bar, *triangle] if is_bar_first else [*triangle, bar]
    if rng.sample_habit("diodes over the wire", 0.04):
        marks.insert(0, Mark([entry, element.get_opposite_terminal(entry)], "leg"))
    return marks


def build_ground(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return three to five parallel lines of decreasing length or, rarely, a triangle."""
    top, bottom = element.terminals
    direction = normalize_vector(bottom - top)
    if rng.sample_bernoulli(0.03):  # The end of the lead is labelled as part of the ground.
        stem = direction * rng.uniform(0.2, 0.5)
        shifted = CircuitElement(element.label, (top + stem, bottom + stem), element.size)
        return [Mark([top, top + stem], "leg"), *build_ground(shifted, top + stem, rng)]
    extent = direction * 1j * element.size * rng.sample_lognormal("ground width", 1.2, 0.17, 0.1)
    if rng.sample_habit("triangle grounds", 0.04):
        left, right = orient_path([top - 0.35 * extent, top + 0.35 * extent], rng)
        return [Mark([left, right, bottom, left + rng.sample_offset(0.05)], "outline")]
    line_count = 3
    if rng.sample_habit("four-line grounds", 0.22):
        line_count = 5 if rng.sample_bernoulli(0.2) else 4
    last_length = min(rng.sample_lognormal("last ground line", 0.17, 0.4, 0.35), 0.6)
    axis = (bottom - top) * (line_count / 3) ** 0.6
    axis += extent * rng.sample_normal("ground drift", 0.05, 0.06)
    marks = []
    for i in range(line_count):
        fraction = i / (line_count - 1)
        length = last_length ** (fraction**0.9) * rng.uniform(0.8, 1.2)
        center = top + axis * (fraction + (rng.gauss(0, 0.06) if i else 0))
        marks.append(build_line(center, extent * length, rng))
    return marks


SYMBOL_BUILDERS: dict[str, SymbolBuilder] = {
    "resistor": build_resistor,
    "capacitor": build_capacitor,
    "battery": build_battery,
    "diode": build_diode,
    "voltage_source": build_voltage_source,
    "current_source": build_current_source,
    "ac_source": build_ac_source,
    "inductor": build_inductor,
    "switch": build_switch,
    "ground": build_ground,
}
