"""Consecutive indices for the wires and the named terminals of a tracing."""

from bisect import bisect, insort
from collections.abc import Iterable
from itertools import pairwise

from sketchpgm.diagram.tracing import Site, Tracing
from sketchpgm.ink import Part


class Conductors:
    """Numbers the wires, in drawing order and after cutting, and then the named terminals.

    Attributes
    ----------
    count : int
    terminals : dict
        The index of each terminal, by its symbol's key and its name.
    """

    def __init__(self, wire_parts: Iterable[Part], tracing: Tracing) -> None:
        # By `~stroke`, the fractional point indices at which one wire ends and the next begins.
        limits: dict[int, list[float]] = {}
        previous_stop = 0
        for stroke, start, stop in sorted(wire_parts):
            if ~stroke not in limits:
                limits[~stroke] = []
            elif start > previous_stop:
                limits[~stroke].append((previous_stop + start - 1) / 2)
            previous_stop = stop
        for _, stroke, point_index in tracing.cuts:
            insort(limits[~stroke], point_index)
        self._limits, self._first_wires, wire_count = limits, {}, 0
        for key, stroke_limits in limits.items():
            self._first_wires[key] = wire_count
            wire_count += 1 + len(stroke_limits)
        symbols = tracing.symbols
        sites = [(key, name) for key in sorted(symbols) for name in symbols[key].positions]
        self.terminals: dict[tuple[int, object], int] = {
            site: index for index, site in enumerate(sites, wire_count)
        }
        self.count = wire_count + len(sites)

    def find_indices(self, sites: Iterable[Site]) -> list[int]:
        """Return the index of the wire or the named terminal at each of `sites`."""
        terminals, first_wires, limits = self.terminals, self._first_wires, self._limits
        return [
            first_wires[key] + bisect(limits[key], detail)
            if isinstance(detail, float)
            else terminals[key, detail]
            for key, detail in sites
        ]

    def split_part(self, part: Part) -> list[tuple[int, Part]]:
        """Return the wires that a connector's `part` lies on, each with its share of it."""
        stroke, start, stop = part
        first_wire, limits = self._first_wires[~stroke], self._limits[~stroke]
        if not limits:
            return [(first_wire, part)]
        bounds = [start, *(min(max(int(limit) + 1, start), stop) for limit in limits), stop]
        spans = enumerate(pairwise(bounds), first_wire)
        return [(wire, Part(stroke, a, b)) for wire, (a, b) in spans if a < b]
