"""Marks of bipolar and field-effect transistors. `symbols` describes the signature."""

from sketchpgm.datasets.analog.circuit import CircuitElement
from sketchpgm.datasets.analog.op_amps import build_op_amp
from sketchpgm.datasets.analog.symbols import SymbolBuilder
from sketchpgm.datasets.pen import Mark, WriterRandom
from sketchpgm.datasets.pen.shapes import (
    build_arc,
    build_arrowhead,
    build_curved_polyline,
    build_ellipse,
    build_line,
)
from sketchpgm.datasets.pen.vectors import compute_dot_product, normalize_vector


def build_bipolar_transistor(
    element: CircuitElement, entry: complex, rng: WriterRandom
) -> list[Mark]:
    """Return a bar, two slanted legs, an arrowhead on the emitter and, rarely, a circle."""
    base, collector, emitter = element.terminals
    extent = (emitter - collector) * rng.sample_lognormal("transistor bar", 0.8, 0.15, 0.15)
    leg_offset = min(rng.sample_lognormal("transistor fork", 0.19, 0.35, 0.35), 0.4)
    collector_start, emitter_start = (
        base + side * extent * leg_offset * rng.uniform(0.6, 1.4) for side in (-1, 1)
    )
    collector_leg = _build_leg(
        collector_start, collector, entry, rng.sample_habit("collector inwards", 0.3), rng
    )
    emitter_leg = _build_leg(emitter_start, emitter, entry, rng.sample_bernoulli(0.03), rng)

    emitter_axis = emitter - emitter_start
    direction = normalize_vector(emitter_axis)
    barb_length = abs(emitter_axis) * rng.sample_lognormal("transistor arrow", 0.38, 0.15, 0.2)
    is_pnp = element.variant == "pnp" if element.variant else rng.sample_bernoulli(0.15)
    if is_pnp:  # The arrow points to the base.
        tip = emitter_start + emitter_axis * rng.uniform(0.1, 0.5)
        arrowhead = build_arrowhead(tip, -direction, barb_length, rng)
    else:
        fraction = rng.uniform(0.55, 0.85) if rng.sample_habit("arrow midway", 0.3) else 1.0
        tip = emitter_start + emitter_axis * fraction
        arrowhead = build_arrowhead(tip, direction, barb_length, rng)
        leg_ends_at_tip = fraction == 1 and emitter_leg.points[-1] == emitter
        if leg_ends_at_tip and rng.sample_habit("arrows in one stroke", 0.1):
            emitter_leg.points += arrowhead.pop(0).points
    bar = build_line(base, extent, rng)
    if arrowhead and rng.sample_habit("legs in one stroke", 0.04):
        legs = Mark([collector, collector_start, emitter_start, emitter], "leg")
        marks = [legs, bar] if entry == collector else [bar, legs]
    else:
        marks = _order_bar_and_legs(bar, collector_leg, emitter_leg, entry == collector, rng)
    if arrowhead:
        arrowhead[0].is_deferrable = True
    marks += arrowhead
    if rng.sample_habit("circled transistors", 0.05):
        diameter = 1.15 * abs(emitter - collector)
        marks.append(build_ellipse((2 * base + collector + emitter) / 4, diameter, diameter, rng))
    return marks


def build_fet(element: CircuitElement, entry: complex, rng: WriterRandom) -> list[Mark]:
    """Return a channel bar, two perpendicular legs, and a gate arrowhead or an insulated gate."""
    gate, drain, source = element.terminals
    normal = normalize_vector(source - drain) * 1j  # Points from the gate to the channel.
    normal *= 1 if compute_dot_product(normal, drain - gate) > 0 else -1
    is_insulated = rng.sample_habit("insulated gates", 0.12)
    channel = gate + normal * (rng.uniform(0.14, 0.25) if is_insulated else 0)
    extent = (source - drain) * rng.sample_lognormal("fet bar", 1.42, 0.12, 0.13)

    def project_onto_channel(terminal: complex) -> complex:
        return terminal - normal * compute_dot_product(terminal - channel, normal)

    def build_channel_leg(terminal: complex, is_inward: bool) -> Mark:
        start = project_onto_channel(terminal) + rng.sample_offset(0.04)
        return _build_leg(start, terminal, entry, is_inward, rng)

    is_drain_inward = rng.sample_habit("drain inwards", 0.15)
    is_source_inward = rng.sample_bernoulli(0.03)
    drain_leg = build_channel_leg(drain, is_drain_inward)
    source_leg = build_channel_leg(source, is_source_inward)
    if rng.sample_habit("channel and legs in one stroke", 0.05):
        vertices = [drain, project_onto_channel(drain), project_onto_channel(source), source]
        marks = [Mark(build_curved_polyline(vertices, rng), "leg")]
    else:
        bar = build_line(channel, extent, rng)
        marks = _order_bar_and_legs(bar, drain_leg, source_leg, entry == drain, rng)

    barb_length = abs(extent) * rng.sample_lognormal("fet arrow", 0.25, 0.15, 0.2)
    if is_insulated:
        gate_marks = [build_line(gate, (source - drain) * rng.uniform(0.7, 1.1), rng)]
        if rng.sample_habit("arrows on the source", 0.5):
            tip = source - normal * rng.uniform(0, 0.2)
            marks += build_arrowhead(tip, normal, barb_length, rng)
    elif rng.sample_bernoulli(0.08):  # P-channel: the arrow points away from the channel.
        gate_marks = build_arrowhead(gate - normal * 1.3 * barb_length, -normal, barb_length, rng)
    else:
        tip = gate - normal * abs(rng.gauss(0, 0.1))
        gate_marks = build_arrowhead(tip, normal, barb_length, rng)
    if entry == gate and rng.sample_habit("gate first", 0.6):
        return gate_marks + marks
    gate_marks[0].is_deferrable = True
    return marks + gate_marks


def _build_leg(
    bar_point: complex, terminal: complex, entry: complex, is_inward: bool, rng: WriterRandom
) -> Mark:
    """Return a line between `bar_point` and `terminal`, drawn towards the bar if `is_inward`.

    `is_inward` is resampled if the pen arrives at `terminal`.
    """
    points = build_arc(bar_point, terminal, rng.gauss(0, 0.035))
    if entry == terminal:
        is_inward = rng.sample_bernoulli(0.65)
    return Mark(points[::-1] if is_inward else points, "leg")


def _order_bar_and_legs(
    bar: Mark, upper_leg: Mark, lower_leg: Mark, enters_at_upper_leg: bool, rng: WriterRandom
) -> list[Mark]:
    """Sample the drawing order. `upper_leg` is the collector or the drain."""
    if rng.sample_habit("bar last", 0.06):
        return [upper_leg, lower_leg, bar]
    if rng.sample_habit("leg before bar", 0.15) or (
        enters_at_upper_leg and rng.sample_bernoulli(0.5)
    ):
        return [upper_leg, bar, lower_leg]
    if rng.sample_bernoulli(0.05):
        return [bar, lower_leg, upper_leg]
    return [bar, upper_leg, lower_leg]


THREE_TERMINAL_BUILDERS: dict[str, SymbolBuilder] = {
    "transistor": build_bipolar_transistor,
    "fet": build_fet,
    "op_amp": build_op_amp,
}
