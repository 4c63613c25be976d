"""Choose the links that merge wires and terminals into nets.

Links are accepted in order of rising cost, as in Kruskal's algorithm. A link that would short a
symbol or tie two outputs is accepted only if its wire end touches nothing else.
"""

from collections import defaultdict
from collections.abc import Sequence

from sketchpgm.diagram.links import Link
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.partition import Partition
from sketchpgm.diagram.probes import Node, ProbeKind, Probes

_CONTACT_COST = 0.045
"""Ink at most this far apart is taken to touch."""
_GROUND_REACH = 0.13
"""A ground joins every wire within this cost, and not just the nearest."""
_MAX_GAP_COST = 0.26
"""The limit, unless a link completes a floating terminal, a free end or an undriven net."""
_MAX_INPUT_COST = 0.4
"""The limit for a link that gives a gate a further input."""
_SYMBOL_PRIORITY, _GATE_PRIORITY = 0.08, 0.14
"""The inputs of a gate lie close together, so a wire's end often touches the next wire too."""
_DRIVER = "driver"


class NetBuilder:
    """The nets of one page, as they are merged.

    Attributes
    ----------
    is_directed : bool
        Whether the page has gates. Each of its nets should then have exactly one driver.
    accepted_links : list of Link
    doubtful_links : list of Link
        The accepted links that bridge a wide gap or rest on a convention, and the rejected ones
        that leave a wire's end next to a symbol.
    """

    def __init__(self, page: Page, nodes: Sequence[Node], probes: Probes) -> None:
        self.accepted_links: list[Link] = []
        self.doubtful_links: list[Link] = []
        self._page, self._nodes, self._probes = page, nodes, probes
        self._probe_nodes: list[int] = probes.nodes.tolist()
        self._probe_kinds: list[int] = probes.kinds.tolist()
        self._used_probes: set[int] = set()
        self._connected_nodes: set[int] = set()
        self._partition = Partition(len(nodes))
        self._roots = self._partition.roots
        # A net should not have one key twice. A key is a two-terminal symbol, or `_DRIVER`.
        self._keys: dict[int, set[int | str]] = defaultdict(set)
        # The symbols on each net. A name counts as one too, with a negative index.
        self._symbols: dict[int, set[int]] = defaultdict(set)
        for index, (symbol, terminal) in enumerate(nodes):
            if symbol is not None:
                spec = page.specs[symbol]
                self._symbols[index].add(symbol)
                if spec.function and terminal == spec.terminals[0]:
                    self._keys[index].add(_DRIVER)
                if len(spec.terminals) == 2:
                    self._keys[index].add(symbol)
        self.is_directed = any(_DRIVER in keys for keys in self._keys.values())

    def mark_input(self, node: int) -> None:
        """Declare that the net of `node` is driven from outside the diagram."""
        self._keys[self._roots[node]].add(_DRIVER)

    def reserve_probe(self, probe: int) -> None:
        """Declare that the wire end `probe` is complete, because a name stands there."""
        self._used_probes.add(probe)
        self._symbols[self._roots[self._probe_nodes[probe]]].add(-1 - probe)

    def accept_links(self, links: Sequence[Link]) -> None:
        """Merge along `links`, which are sorted by cost: first across small gaps, then repairs."""
        conflicting_links = []
        near_links = [link for link in links if link.cost <= _MAX_GAP_COST]
        for link in sorted(near_links, key=self._get_priority):
            if self._is_plausible(link):
                if self._has_conflict(link):
                    conflicting_links.append(link)
                else:
                    self._accept_link(link)
        for link in links:
            if self._is_repair(link) and not self._has_conflict(link):
                self._accept_link(link)
                if link.cost > _MAX_GAP_COST:
                    self.doubtful_links.append(link)
        for link in conflicting_links:
            if self._is_free_end(link.probe) and link.cost < _CONTACT_COST:
                self._accept_link(link)
            elif self._is_free_end(link.probe) and not self._is_wire(link.node):
                self.doubtful_links.append(link)

    def accept_crossings(self, crossings: Sequence[Link]) -> None:
        """Treat plain crossings as junctions where that shorts nothing, and record the doubt."""
        for link in crossings:
            source, target = self._find_roots(link)
            if source != target and not self._has_conflict(link):
                self._accept_link(link)
                self.doubtful_links.append(link)

    def _get_priority(self, link: Link) -> float:
        """Let wire ends reach symbols first, so that later links cannot bridge a symbol."""
        is_end = self._probe_kinds[link.probe] == ProbeKind.END
        priority = _GATE_PRIORITY if self.is_directed else _SYMBOL_PRIORITY
        return link.cost - priority * (is_end and not self._is_wire(link.node))

    def _is_wire(self, node: int) -> bool:
        return self._nodes[node].symbol is None

    def _is_free_end(self, probe: int) -> bool:
        return self._probe_kinds[probe] == ProbeKind.END and probe not in self._used_probes

    def _is_plausible(self, link: Link) -> bool:
        """Return whether the probe of `link` can still take a connection of that cost."""
        source, is_contact = self._probe_nodes[link.probe], link.cost < _CONTACT_COST
        match self._probe_kinds[link.probe]:
            case ProbeKind.END:
                return self._is_free_end(link.probe) or (is_contact and not self.is_directed)
            case ProbeKind.DOT:
                return is_contact and (
                    self._is_wire(link.node) or link.node not in self._connected_nodes
                )
            case ProbeKind.CORNER:
                return is_contact and not self.is_directed
        symbol = self._nodes[source].symbol
        is_ground = symbol is not None and self._page.specs[symbol].shape == "ground"
        reaches_wire = self._is_wire(link.node) and link.cost < _GROUND_REACH
        return source not in self._connected_nodes or (is_ground and reaches_wire)

    def _is_repair(self, link: Link) -> bool:
        """Return whether `link` completes something that would otherwise be left open."""
        source, roots = self._probe_nodes[link.probe], self._find_roots(link)
        if roots[0] == roots[1]:
            return False
        symbol, terminal = self._nodes[link.node]
        if symbol is not None and terminal is None and self.is_directed:
            feeds_nothing = (
                len(self._symbols[roots[0]]) == 1 and symbol not in self._symbols[roots[0]]
            )
            return link.cost < _MAX_INPUT_COST and (feeds_nothing or self._is_free_end(link.probe))
        if self._probe_kinds[link.probe] == ProbeKind.TERMINAL:
            return source not in self._connected_nodes
        is_free, is_wire = self._is_free_end(link.probe), self._is_wire(link.node)
        if is_free and not is_wire and link.node not in self._connected_nodes:
            return True
        if not self.is_directed:
            symbols = self._symbols[roots[0]]
            is_dead_end = len(symbols) == 1 and symbols.isdisjoint(self._symbols[roots[1]])
            is_dead_end &= link.cost < _MAX_GAP_COST
            return is_wire and (is_dead_end or (is_free and self._meets_free_end(link)))
        if not is_wire:
            return False
        has_driver = any(_DRIVER in self._keys[root] for root in roots)
        return is_free or (has_driver and link.cost < 2 * _CONTACT_COST)

    def _meets_free_end(self, link: Link) -> bool:
        """Return whether `link` joins the free ends of two wires that do not run side by side."""
        positions, directions = self._probes.positions, self._probes.directions
        return any(
            self._is_free_end(end)
            and abs(positions[end] - link.position) < 0.15
            and (directions[end] * directions[link.probe].conjugate()).real < 0.5
            for end in (2 * link.node, 2 * link.node + 1)
        )

    def _find_roots(self, link: Link) -> tuple[int, int]:
        return self._roots[self._probe_nodes[link.probe]], self._roots[link.node]

    def _has_conflict(self, link: Link) -> bool:
        source, target = self._find_roots(link)
        return source != target and not self._keys[source].isdisjoint(self._keys[target])

    def _accept_link(self, link: Link) -> None:
        self.accepted_links.append(link)
        self._used_probes.add(link.probe)
        self._connected_nodes.update((self._probe_nodes[link.probe], link.node))
        (source, target), (symbol, terminal) = self._find_roots(link), self._nodes[link.node]
        if symbol is not None and terminal is None:  # A new terminal, which is on no other net.
            self._symbols[source].add(symbol)
        elif source != target:
            root = self._partition.merge_sets(source, target)
            absorbed = target if root == source else source
            self._keys[root].update(self._keys.pop(absorbed, ()))
            self._symbols[root].update(self._symbols.pop(absorbed, ()))
