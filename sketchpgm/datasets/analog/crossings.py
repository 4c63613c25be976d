"""Add branches that cross a wire without connecting to it, with or without a hop."""

import cmath
import math
from typing import NamedTuple

from sketchpgm.datasets.analog.branches import build_branch, sample_footprint
from sketchpgm.datasets.analog.circuit import HOP, WIRE, Branch, Circuit, CircuitElement
from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.vectors import DOWN, LEFT, RIGHT, UP, normalize_vector

_MAX_ATTEMPT_COUNT = 150
_END_CLEARANCE = 0.28
"""Smallest distance from a new junction or crossing to an end of the existing wire."""
_SYMBOL_CLEARANCE = 0.7
_MIN_SPAN = 0.9
"""Smallest distance between consecutive wires along a new branch."""


class _Intersection(NamedTuple):
    distance: float
    wire: CircuitElement


def add_crossing_branch(circuit: Circuit, rng: WriterRandom) -> None:
    """Add a straight branch from one wire across another, if `circuit` has room for one.

    The branch ends on a third wire, or outside the circuit as an open terminal.
    """
    wires = [element for element in circuit.list_elements() if element.label == WIRE]
    for _ in range(_MAX_ATTEMPT_COUNT):
        source = rng.choice(wires)
        first, second = source.terminals
        start = first + (second - first) * rng.uniform(0.2, 0.8)
        direction = rng.choice((RIGHT, RIGHT, DOWN, LEFT, UP))
        if not _is_clear_intersection(source, start, direction):
            continue
        intersections = _list_intersections(start, direction, wires)[:2]
        distances = [0.0, *(intersection.distance for intersection in intersections)]
        if len(intersections) == 1:
            distances.append(distances[1] + rng.uniform(_MIN_SPAN, 1.8))
        points = [start + direction * distance for distance in distances]
        if intersections and _is_free_route(circuit, source, intersections, points):
            circuit.split_wire(source, start)
            if len(intersections) == 2:
                circuit.split_wire(intersections[1].wire, points[2])
            circuit.branches.append(_build_crossing_branch(circuit, points, rng))
            return


def build_hop(start: complex, end: complex, rng: WriterRandom) -> Mark:
    """Return an arch from `start` to `end`, which bulges upwards or to the right."""
    radius = (start - end) / 2
    side = 1 if ((radius * 1j) / (UP + RIGHT)).real > 0 else -1
    height = side * rng.sample_lognormal("hop height", 1.2, 0.2, 0.15)
    arch = (cmath.rect(1, math.pi * i / 8) for i in range(1, 8))
    interior = [start - radius + radius * complex(z.real, height * z.imag) for z in arch]
    return Mark([start, *interior, end], "leg")


def _list_intersections(
    origin: complex, direction: complex, wires: list[CircuitElement]
) -> list[_Intersection]:
    """Return the wires that the ray from `origin` meets, nearest first."""
    intersections = []
    for wire in wires:
        first, second = ((terminal - origin) / direction for terminal in wire.terminals)
        if first.imag * second.imag < 0:
            distance = (first + (second - first) * first.imag / (first.imag - second.imag)).real
            if distance > 1e-6:
                intersections.append(_Intersection(distance, wire))
    return sorted(intersections, key=lambda intersection: intersection.distance)


def _is_clear_intersection(wire: CircuitElement, point: complex, direction: complex) -> bool:
    """Return whether `wire` is about perpendicular to `direction`, with no end near `point`."""
    first, second = wire.terminals
    is_perpendicular = abs((normalize_vector(second - first) / direction).real) < 0.3
    return is_perpendicular and min(abs(point - first), abs(point - second)) > _END_CLEARANCE


def _is_free_route(
    circuit: Circuit,
    source: CircuitElement,
    intersections: list[_Intersection],
    points: list[complex],
) -> bool:
    """Return whether the route through `points` avoids all symbols, and crosses another net."""
    start, crossing, end = points
    direction, length = normalize_vector(end - start), abs(end - start)
    net_indices = circuit.compute_net_indices()
    nets = [net_indices[wire] for wire in (source, *(wire for _, wire in intersections))]
    if len(set(nets)) < len(nets) or min(abs(crossing - start), abs(end - crossing)) < _MIN_SPAN:
        return False
    for element in circuit.list_elements():
        clearance = _END_CLEARANCE if element.label == WIRE else _SYMBOL_CLEARANCE
        offsets = [(terminal - start) / direction for terminal in element.terminals]
        offsets += [] if element.label == WIRE else [sum(offsets) / len(offsets)]
        if any(-0.5 < z.real < length + 0.5 and abs(z.imag) < clearance for z in offsets):
            return False
    return all(
        _is_clear_intersection(wire, start + direction * distance, direction)
        for distance, wire in intersections
    )


def _build_crossing_branch(circuit: Circuit, points: list[complex], rng: WriterRandom) -> Branch:
    """Return the branch through `points`, often with a symbol before the crossing."""
    start, crossing, end = points
    radius = min(rng.sample_lognormal("hop radius", 0.18, 0.2, 0.15), 0.3)
    half_hop = normalize_vector(end - start) * radius
    has_symbol = abs(crossing - start) > 2.2 and rng.sample_bernoulli(0.6)
    footprints = [sample_footprint("resistor", rng)] if has_symbol else []
    if rng.sample_habit("hops", 0.5):
        branch = build_branch(start, crossing - half_hop, footprints, rng)
        branch.append_element(WIRE, crossing + half_hop, variant=HOP)
        branch.append_element(WIRE, end)
        return branch
    circuit.has_plain_crossing = True
    branch = build_branch(start, crossing - half_hop, footprints, rng)
    del branch.elements[-1], branch.nodes[-1]
    branch.append_element(WIRE, end)
    return branch
