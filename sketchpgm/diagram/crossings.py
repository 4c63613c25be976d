"""Plain crossings that are probably junctions.

Wires that cross are normally not connected. But people who draw no junction dots often draw a
four-way junction as two lines that cross, one of them a short link between two symbols.
"""

from collections.abc import Sequence

import numpy as np

from sketchpgm._utils.arrays import expand_ranges
from sketchpgm.diagram.links import Link
from sketchpgm.diagram.points import PointGroups
from sketchpgm.diagram.polylines import SAMPLE_SPACING, Polyline, SampleIndex
from sketchpgm.diagram.probes import Node, ProbeKind, Probes

_MAX_LINK_LENGTH = 2.5
_MAX_END_COST = 0.2
_MAX_DEVIATION = 0.07
"""A wire that departs further from its own direction near a crossing is hopping over it."""
_HOP_SAMPLES = 14


def find_junction_crossings(
    wires: Sequence[Polyline], nodes: Sequence[Node], probes: Probes, links: Sequence[Link]
) -> list[Link]:
    """Return a link for each crossing of a short, straight wire that runs between two symbols."""
    dots = (probes.kinds == ProbeKind.DOT) & (probes.radii > 0.03)
    if not wires or dots.any():
        return []
    ends_at_symbols = {
        link.probe
        for link in links
        if link.cost < _MAX_END_COST and nodes[link.node].symbol is not None
    }
    candidates = [
        k
        for k, wire in enumerate(wires)
        if {2 * k, 2 * k + 1} <= ends_at_symbols
        and wire.length < min(_MAX_LINK_LENGTH, abs(wire.points[-1] - wire.points[0]) / 0.85)
    ]
    if not candidates:
        return []
    ink = PointGroups.from_arrays([wire.points for wire in wires])
    _, own_samples = expand_ranges(ink.starts[candidates], ink.stops[candidates])
    circles, samples = SampleIndex(ink.points, ink.owners).find_samples(
        ink.points[own_samples],
        np.full(len(own_samples), 0.8 * SAMPLE_SPACING),
        ink.owners[own_samples],
    )
    pairs = np.column_stack([own_samples[circles], samples])[::-1]
    owners, crossings = ink.owners[pairs], {}
    for (wire, other), (own_sample, sample) in zip(
        owners.tolist(), (pairs - ink.starts[owners]).tolist(), strict=True
    ):
        if (
            (wire, other) not in crossings
            and _is_straight(wires[wire], own_sample)
            and _is_straight(wires[other], sample)
        ):
            position = wires[other].points.item(sample)
            crossings[wire, other] = Link(0.0, 2 * wire, other, position, sample)
    return list(crossings.values())[::-1]


def _is_straight(wire: Polyline, sample: int) -> bool:
    points = wire.points[max(sample - _HOP_SAMPLES, 0) : sample + _HOP_SAMPLES + 1]
    chord = points[-1] - points[0]
    deviations = ((points - points[0]) * chord.conjugate()).imag
    return bool(np.abs(deviations).max() < _MAX_DEVIATION * abs(chord))
