"""The orientation of each symbol, and the positions of its terminals.

Each shape proposes terminal positions for every candidate axis, with a cost for how badly the
axis fits its ink. The chosen axis minimises that cost plus the distances from the terminals to
the surrounding ink.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray, IntArray, expand_ranges
from sketchpgm.config.diagram import SymbolSpec
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.points import PointGroups, compute_bounds
from sketchpgm.diagram.polarity import order_terminals
from sketchpgm.diagram.polylines import Polyline
from sketchpgm.diagram.proposals import AXES, OBLIQUE_COSTS, PROPOSERS, Proposals, SymbolInk

_MAX_CONTACT_COST = 0.4
"""The cost of a terminal with no ink near it."""
_TERMINALS_PER_STEP = 128  # bounds the memory for pairs of a terminal and a contact
_FLOW_COSTS = np.array([0, 0.05, 0.05, 0.05])
"""For a page whose signals run right, down, left or up."""
_FLOW_BONUSES = {"gate": 0.35, "buffer": 0.2, "bubble": 0.05}
"""For facing along the flow. An inverter is often drawn across it, on a branch."""


class Contacts(NamedTuple):
    """K samples of the ink round the symbols of a page."""

    symbols: IntArray
    """(K,) ascending indices into the page's symbols."""
    points: ComplexArray
    penalties: FloatArray
    """(K,) 0 at a wire's end, and more where a terminal is less likely to connect."""


class Pose(NamedTuple):
    """A symbol's terminals, in the order of its config. A ground, tag or node has no positions."""

    body: ComplexArray
    """The samples that a wire can touch, which excludes marks such as polarity signs."""
    center: complex
    axis: complex = 1
    positions: Sequence[complex] = ()
    directions: Sequence[complex] = ()
    """Unit vectors that point away from the symbol."""
    variant: str | None = None


class _Batch(NamedTuple):
    """The symbols that share a proposer, as indices into the page's symbols."""

    symbols: list[int]
    ink: SymbolInk
    proposals: Proposals


def estimate_poses(page: Page, contacts: Contacts) -> dict[int, Pose]:
    """Orient each symbol of `page`, which must have one, and locate its terminals."""
    specs = list(page.specs.values())
    outlines, marks = zip(
        *map(_separate_marks, page.symbols.values(), specs, strict=True), strict=True
    )
    lines = PointGroups.from_arrays(list(chain.from_iterable(outlines)))
    bodies = PointGroups(lines.points, [sum(map(len, outline)) for outline in outlines])
    lows, highs = bodies.compute_bounds()
    centers = (lows + highs) / 2
    rows = zip(bodies.starts.tolist(), bodies.stops.tolist(), centers.tolist(), strict=True)
    poses = [Pose(bodies.points[start:stop], center) for start, stop, center in rows]

    batches = list(_propose_terminals(specs, bodies, centers, lines.compute_tangents()))
    all_costs = [
        batch.proposals.costs + OBLIQUE_COSTS + costs
        for batch, costs in zip(batches, _score_contacts(batches, centers, contacts), strict=True)
    ]
    flow = _find_flow_axis(specs, batches, all_costs)
    for (symbols, ink, proposals), costs in zip(batches, all_costs, strict=True):
        costs[flow] -= [_FLOW_BONUSES.get(specs[symbol].shape, 0) for symbol in symbols]
        best_axes = costs.argmin(axis=0).tolist()
        for k, (symbol, best) in enumerate(zip(symbols, best_axes, strict=True)):
            (body, center, *_), axis = poses[symbol], complex(AXES[best])
            tangents = ink.tangents[ink.starts[k] : ink.stops[k]]
            order, variant = order_terminals(
                specs[symbol], center, axis, body, tangents, marks[symbol]
            )
            positions = [center + axis * proposals.positions[i].item(best, k) for i in order]
            directions = [axis * proposals.directions[i] for i in order]
            poses[symbol] = Pose(body, center, axis, positions, directions, variant)
    return dict(zip(page.symbols, poses, strict=True))


def _propose_terminals(
    specs: Sequence[SymbolSpec], bodies: PointGroups, centers: ComplexArray, tangents: ComplexArray
) -> Iterator[_Batch]:
    symbols_by_proposer: dict[Callable[[SymbolInk], Proposals], list[int]] = defaultdict(list)
    for symbol, spec in enumerate(specs):
        if spec.shape in PROPOSERS:
            symbols_by_proposer[PROPOSERS[spec.shape]].append(symbol)
    points = bodies.points - bodies.expand_values(centers)
    spans = list(map(slice, bodies.starts.tolist(), bodies.stops.tolist(), strict=True))
    for propose, symbols in symbols_by_proposer.items():
        ink = SymbolInk(
            np.concatenate([points[spans[symbol]] for symbol in symbols]),
            bodies.sizes[symbols].tolist(),
            np.concatenate([tangents[spans[symbol]] for symbol in symbols]),
        )
        yield _Batch(symbols, ink, propose(ink))


def _score_contacts(
    batches: Sequence[_Batch], centers: ComplexArray, contacts: Contacts
) -> Iterator[FloatArray]:
    """Yield for each batch (A, G): the sum over a symbol's terminals of the distance to ink."""
    if not batches:
        return
    positions = np.hstack([row for batch in batches for row in batch.proposals.positions])
    symbols = np.array([k for batch in batches for k in batch.symbols * len(batch.proposals[0])])
    starts, stops = (contacts.symbols.searchsorted(symbols, side) for side in ("left", "right"))
    offsets = contacts.points - centers[contacts.symbols]
    costs, touched = np.full(positions.shape, _MAX_CONTACT_COST), np.flatnonzero(stops > starts)
    for first in range(0, len(touched), _TERMINALS_PER_STEP):
        terminals = touched[first : first + _TERMINALS_PER_STEP]
        counts = stops[terminals] - starts[terminals]
        _, pairs = expand_ranges(starts[terminals], stops[terminals])
        local = AXES.conj()[:, None] * offsets[pairs]
        local -= positions[:, terminals].repeat(counts, axis=1)
        local.real *= 0.7  # A gap along the axis counts for less.
        distances = np.abs(local) + contacts.penalties[pairs]
        nearest = np.minimum.reduceat(distances, counts.cumsum() - counts, axis=1)
        costs[:, terminals] = np.minimum(nearest, _MAX_CONTACT_COST)
    stop = 0
    for batch in batches:
        start, stop = stop, stop + len(batch.symbols) * len(batch.proposals.positions)
        yield costs[:, start:stop].reshape(len(AXES), -1, len(batch.symbols)).sum(axis=1)


def _find_flow_axis(
    specs: Sequence[SymbolSpec], batches: Sequence[_Batch], all_costs: Sequence[FloatArray]
) -> int:
    """Return the horizontal or vertical axis that best fits the page's gates taken together."""
    for batch, costs in zip(batches, all_costs, strict=True):
        if specs[batch.symbols[0]].shape in ("gate", "buffer"):  # They share one batch.
            return 4 * int((costs[::4].mean(axis=1) + _FLOW_COSTS).argmin())
    return 0


def _separate_marks(
    polylines: Sequence[Polyline], spec: SymbolSpec
) -> tuple[list[ComplexArray], list[ComplexArray]]:
    """Split a symbol's ink into its outline and the signs or arrow that give its polarity."""
    polylines = sorted(polylines, key=lambda line: -line.length)
    lines = [line.points for line in polylines]
    if spec.shape == "amplifier":
        side_size = sum(map(len, lines)) / 3.6  # Of a triangle that holds two small signs.
        outline_count = sum(len(line) > 0.4 * min(len(lines[0]), side_size) for line in lines)
        return lines[:outline_count], lines[outline_count:]
    if not spec.shape.endswith("circle"):
        return lines, []
    is_open = abs(lines[0][-1] - lines[0][0]) > 0.35 * polylines[0].length
    outline, marks = lines[: 1 + is_open], lines[1 + is_open :]
    ring = np.concatenate(outline)
    low, high = compute_bounds(ring)
    offsets, radii = ring - (low + high) / 2, (high - low) / 2 + (1e-9 + 1e-9j)
    is_interior = np.hypot(offsets.real / radii.real, offsets.imag / radii.imag) < 0.6
    return outline, [ring[is_interior], *marks]
