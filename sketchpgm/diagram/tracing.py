"""What the ink shows about each object and its neighbours, before nets are formed.

Every fact in a `Tracing` is local, and names the objects that it rests on by their keys. So a
stream can replace the facts near a new stroke, and keep all the others.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from sketchpgm.diagram.arrows import MAX_END_GAP, ArrowEnds, connect_arrows
from sketchpgm.diagram.attachment import Attachment, attach_texts
from sketchpgm.diagram.crossings import find_junction_crossings
from sketchpgm.diagram.links import Link, find_links
from sketchpgm.diagram.nets import NetBuilder
from sketchpgm.diagram.page import Page, find_overcrowded_point
from sketchpgm.diagram.placement import Cut, place_symbols
from sketchpgm.diagram.polylines import Polyline
from sketchpgm.diagram.poses import Pose
from sketchpgm.diagram.probes import Node, Probes, find_probes
from sketchpgm.diagram.transcription import Reading, build_context

type Position = tuple[float, float]
"""(x, y) in the sketch's own units."""


class Site(NamedTuple):
    """A whole object, one terminal of a symbol, or one point of a wire."""

    key: int
    """That of the object. For a wire it is `~stroke`, since a wire may span several objects."""
    detail: str | float | None = None
    """The terminal's name, or the point's fractional index in its stroke."""


class Connection(NamedTuple):
    """Two sites that conduct. A `target` that is a whole symbol gains a numbered terminal."""

    source: Site
    target: Site
    position: Position


class Doubt(NamedTuple):
    """A reason to doubt the connections of the objects with `keys`."""

    position: Position
    message: str
    keys: tuple[int, ...]
    arrow: int | None = None
    """The key of the arrow that it concerns, if any."""


class SymbolTrace(NamedTuple):
    """The positions of a symbol's named terminals, and its variant."""

    positions: dict[str, Position]
    variant: str | None


@dataclass(frozen=True)
class Tracing:
    """The local facts of a page. Each dictionary is keyed like the page's objects."""

    symbols: dict[int, SymbolTrace] = field(default_factory=dict)
    arrows: dict[int, ArrowEnds] = field(default_factory=dict)
    attachments: dict[int, Site] = field(default_factory=dict)
    """What each text belongs to."""
    readings: dict[int, Reading] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    connections: list[Connection] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def replace_facts(self, keys: Set[int], source: Tracing) -> Tracing:
        """Move the facts about `keys` here from `source`, and return those that they replace."""
        old = self._pop_facts(keys)
        new = source._pop_facts(keys)
        self.symbols.update(new.symbols)
        self.arrows.update(new.arrows)
        self.attachments.update(new.attachments)
        self.readings.update(new.readings)
        self.cuts.extend(new.cuts)
        self.connections.extend(new.connections)
        self.doubts.extend(new.doubts)
        return old

    def _pop_facts(self, keys: Set[int]) -> Tracing:
        def pop_values[T](facts: dict[int, T]) -> dict[int, T]:
            return {key: facts.pop(key) for key in keys if key in facts}

        def pop_items[T](facts: list[T], indices: list[int]) -> list[T]:
            return [facts.pop(index) for index in reversed(indices)]

        cuts = [i for i, cut in enumerate(self.cuts) if cut.symbol in keys or ~cut.stroke in keys]
        connections = [
            i for i, (a, b, _) in enumerate(self.connections) if a.key in keys or b.key in keys
        ]
        doubts = [i for i, doubt in enumerate(self.doubts) if not keys.isdisjoint(doubt.keys)]
        return Tracing(
            pop_values(self.symbols),
            pop_values(self.arrows),
            pop_values(self.attachments),
            pop_values(self.readings),
            pop_items(self.cuts, cuts),
            pop_items(self.connections, connections),
            pop_items(self.doubts, doubts),
        )


def trace_page(page: Page) -> Tracing | Doubt:
    """Find the local facts of `page`, or the reason why that cannot be done.

    The `readings` have their contexts, and `read_texts` adds their options.
    """
    if (point := find_overcrowded_point(page)) is not None:
        message = "the ink here is too dense to trace, so no connection was looked for"
        return Doubt(page.to_sketch_coordinates(point), message, ())
    poses, wires, cuts = place_symbols(page)
    nodes, probes = find_probes(page, poses, wires)
    links = find_links(page, poses, wires, nodes, probes)
    arrows = connect_arrows(page)
    attachments = attach_texts(page, poses, arrows, probes, links)

    builder = NetBuilder(page, nodes, probes)
    _mark_inputs(builder, page, poses, nodes, probes, attachments)
    builder.accept_links(links)
    if not builder.is_directed:
        builder.accept_crossings(find_junction_crossings(wires, nodes, probes, links))

    sites = _SiteLocator(page, wires, nodes, probes)
    connections = list(map(sites.locate_link, builder.accepted_links))
    doubts = [
        Doubt(position, "this connection is a guess", (source.key, target.key))
        for source, target, position in map(sites.locate_link, builder.doubtful_links)
    ]
    message = "an end of this arrow reaches no symbol"
    doubts += [
        Doubt(page.to_sketch_coordinates(ends.head), message, (key,), arrow=key)
        for key, ends in arrows.items()
        if ends.gap > MAX_END_GAP
    ]
    return Tracing(
        dict(_trace_symbols(page, poses, connections)),
        arrows,
        {text: sites.locate_attachment(target) for text, target in attachments.items()},
        {
            text: Reading(build_context(page, attachments.get(text, Attachment()), arrows))
            for text in page.text_boxes
            if text in page.objects and page.objects[text].text is None
        },
        cuts,
        connections,
        doubts,
    )


class _SiteLocator:
    """Converts the indices of one page's nodes and probes to sites, which outlast the page."""

    def __init__(
        self, page: Page, wires: Sequence[Polyline], nodes: Sequence[Node], probes: Probes
    ) -> None:
        self._page, self._wires, self._nodes, self._probes = page, wires, nodes, probes

    def locate_link(self, link: Link) -> Connection:
        source, target = self._locate_probe(link.probe), self._locate_node(link.node, link.sample)
        return Connection(source, target, self._page.to_sketch_coordinates(link.position))

    def locate_attachment(self, attachment: Attachment) -> Site:
        key, probe = attachment
        if key is not None:
            return Site(key)
        assert probe is not None
        return self._locate_probe(probe)

    def _locate_probe(self, probe: int) -> Site:
        return self._locate_node(self._probes.nodes.item(probe), self._probes.samples.item(probe))

    def _locate_node(self, node: int, sample: int) -> Site:
        symbol, terminal = self._nodes[node]
        if symbol is not None:
            return Site(symbol, terminal)
        return Site(~self._wires[node].stroke, self._wires[node].point_indices.item(sample))


def _mark_inputs(
    builder: NetBuilder,
    page: Page,
    poses: Mapping[int, Pose],
    nodes: Sequence[Node],
    probes: Probes,
    attachments: Mapping[int, Attachment],
) -> None:
    """Reserve the named wire ends. Among gates, a name on the left or at the top is an input."""
    for _, probe in attachments.values():
        if probe is not None:
            builder.reserve_probe(probe)
            heading = probes.directions[probe]
            if builder.is_directed and heading.real + heading.imag < 0:
                builder.mark_input(probe // 2)
    if builder.is_directed:
        middle = median(pose.center.real for pose in poses.values())
        left_keys = {key for key, pose in poses.items() if pose.center.real <= middle}
        for node, (symbol, _) in enumerate(nodes):
            if symbol in left_keys and page.specs[symbol].shape == "tag":
                builder.mark_input(node)


def _trace_symbols(
    page: Page, poses: Mapping[int, Pose], connections: Sequence[Connection]
) -> Iterator[tuple[int, SymbolTrace]]:
    """The terminal of a ground or a tag is where its first wire meets it, or else its centre."""
    contacts = {target.key: position for _, target, position in reversed(connections)}
    for key, pose in poses.items():
        positions = list(map(page.to_sketch_coordinates, pose.positions)) or [
            contacts.get(key) or page.to_sketch_coordinates(pose.center)
        ]
        names = page.specs[key].terminals
        yield key, SymbolTrace(dict(zip(names, positions, strict=False)), pose.variant)
