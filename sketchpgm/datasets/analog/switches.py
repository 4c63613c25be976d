"""Marks of switches. `symbols` describes the signature."""

import cmath

from sketchpgm.datasets.analog.circuit import CircuitElement
from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.shapes import build_arc, build_ellipse, build_filled_dot
from sketchpgm.datasets.pen.vectors import LEFT, UP, compute_dot_product, normalize_vector


def build_switch(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return an open lever, usually between two contacts, which are dots or small circles."""
    pivot, contact = entry, element.get_opposite_terminal(entry)
    if rng.sample_bernoulli(0.12):
        pivot, contact = contact, pivot
    axis = contact - pivot
    side = 1 if compute_dot_product(axis * 1j, UP + 0.5 * LEFT) > 0 else -1
    side *= 1 if rng.sample_bernoulli(0.85 if abs(axis.real) > abs(axis.imag) else 0.5) else -1
    angle = side * min(rng.sample_lognormal("lever angle", 0.55, 0.15, 0.18), 0.95)
    lever_axis = axis * cmath.rect(rng.sample_lognormal("lever length", 1.05, 0.08, 0.1), angle)
    lever = Mark(build_arc(pivot, pivot + lever_axis, rng.gauss(0, 0.025)), "leg")
    if rng.sample_habit("switches without contacts", 0.25):
        return [lever]

    inward = normalize_vector(axis)
    if rng.sample_habit("filled contacts", 0.45):
        contacts = [build_filled_dot(center, rng) for center in (pivot, contact)]
    else:
        radius = element.size * rng.sample_lognormal("contact size", 0.095, 0.2, 0.15)
        contacts = [
            build_ellipse(center, 2 * radius, 2 * radius, rng)
            for center in (pivot + radius * inward, contact - radius * inward)
        ]
        shift = radius * (inward + normalize_vector(lever_axis))
        lever.points = [point + shift for point in lever.points]
    if rng.sample_habit("one contact", 0.1):
        return [lever, contacts[1]]
    if rng.sample_habit("lever last", 0.3):
        return [*contacts, lever]
    if rng.sample_habit("lever first", 0.15):
        return [lever, *contacts]
    return [contacts[0], lever, contacts[1]]
