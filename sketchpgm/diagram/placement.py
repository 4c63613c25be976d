"""The poses of a page's symbols, and its wires after cutting where a symbol covers one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import IntArray
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.points import PointGroups, find_run_starts
from sketchpgm.diagram.polylines import SAMPLE_SPACING, Polyline, SampleIndex, concatenate_points
from sketchpgm.diagram.poses import Contacts, Pose, estimate_poses

_INTERIOR_PENALTY = 0.1
"""For a contact with a symbol, or with a wire anywhere but at its end."""
_CONTACT_MARGIN = 0.45


class Cut(NamedTuple):
    """The fractional index of the point at which a symbol, by its key, cuts a wire in two."""

    symbol: int
    stroke: int
    point_index: float


class _CoveredSpan(NamedTuple):
    """The first and last samples of a wire that lie under the symbol with the key `symbol`."""

    first: int
    last: int
    symbol: int


def place_symbols(page: Page) -> tuple[dict[int, Pose], list[Polyline], list[Cut]]:
    """Estimate the pose of each symbol of `page`.

    Returns
    -------
    poses : dict of int to Pose
    wires : list of Polyline
        The page's wires. One that runs under a symbol from terminal to terminal is cut in two.
    cuts : list of Cut
    """
    if not page.symbols:
        return {}, page.wires, []
    wire_count = len(page.wires)
    ink = PointGroups.from_arrays(
        [*(wire.points for wire in page.wires), *map(concatenate_points, page.symbols.values())]
    )
    lows, highs = (corners[wire_count:] for corners in ink.compute_bounds())
    symbols, samples = SampleIndex(ink.points, ink.owners).find_samples(
        (lows + highs) / 2,
        np.abs(highs - lows) / 2 + _CONTACT_MARGIN,
        excluded_owners=np.arange(wire_count, len(ink.sizes)),
    )
    penalties = np.full(len(ink.points), _INTERIOR_PENALTY)
    penalties[ink.starts[:wire_count]] = penalties[ink.stops[:wire_count] - 1] = 0
    # Every third sample is enough to compare axes.
    is_contact = (penalties[samples] == 0) | (samples % 3 == 0)
    contacts = samples[is_contact]
    poses = estimate_poses(
        page, Contacts(symbols[is_contact], ink.points[contacts], penalties[contacts])
    )

    is_wire = ink.owners[samples] < wire_count
    spans_by_wire = _find_covered_spans(page, poses, ink, symbols[is_wire], samples[is_wire])
    wires: list[Polyline] = []
    cuts: list[Cut] = []
    for index, wire in enumerate(page.wires):
        pieces, wire_cuts = _cut_wire(wire, spans_by_wire[index])
        wires += pieces
        cuts += wire_cuts
    return poses, wires, cuts


def _find_covered_spans(
    page: Page, poses: dict[int, Pose], ink: PointGroups, symbols: IntArray, samples: IntArray
) -> dict[int, list[_CoveredSpan]]:
    """Find, by wire, the spans that run into a symbol along its axis.

    Such a span enters at one end of the symbol, and stops inside it or leaves at the other end.
    `symbols` and `samples` are the pairs of a symbol and a sample of a wire near it.
    """
    bodies = PointGroups.from_arrays([pose.body for pose in poses.values()])
    rotations = np.array([pose.axis for pose in poses.values()], complex).conj()
    lows, highs = bodies.compute_bounds(bodies.points * bodies.expand_values(rotations))
    half_sizes = (highs - lows) / 2 + (1e-9 + 1e-9j)
    local = ink.points[samples] * rotations[symbols] - ((lows + highs) / 2)[symbols]
    along, across = local.real / half_sizes.real[symbols], local.imag / half_sizes.imag[symbols]
    is_inside = (np.abs(along) < 0.9) & (np.abs(across) < 1.1)
    symbols, samples, along = symbols[is_inside], samples[is_inside], along[is_inside]

    keys, spans_by_wire = list(poses), defaultdict(list)
    for start, stop in _iter_runs(symbols, samples, ink.owners[samples]):
        symbol, wire = symbols.item(start), ink.owners.item(samples.item(start))
        key = keys[symbol]
        if len(poses[key].positions) != 2 and page.specs[key].shape != "gate":
            continue
        first, last = (samples.item(k) - ink.starts.item(wire) for k in (start, stop - 1))
        exits = [along.item(start)] * (first > 0)
        exits += [along.item(stop - 1)] * (last + 1 < ink.sizes.item(wire))
        tolerance = 1.5 * SAMPLE_SPACING / half_sizes.item(symbol).real
        is_at_ends = exits and min(map(abs, exits)) > 0.9 - tolerance
        if is_at_ends and (len(exits) == 1 or exits[0] * exits[1] < 0):
            spans_by_wire[wire].append(_CoveredSpan(first, last, key))
    return spans_by_wire


def _iter_runs(symbols: IntArray, samples: IntArray, wires: IntArray) -> Iterator[tuple[int, int]]:
    """Yield the bounds of each run of consecutive samples with one symbol and one wire."""
    # Within a run this sum is constant, and while `symbols` is constant it can only increase.
    keys = samples - np.arange(len(samples)) + wires + (symbols << 32)
    return pairwise([*find_run_starts(keys).tolist(), len(samples)])


def _cut_wire(wire: Polyline, spans: Sequence[_CoveredSpan]) -> tuple[list[Polyline], list[Cut]]:
    """Return what remains of `wire` outside `spans`, and the cuts between those pieces."""
    if not spans:
        return [wire], []
    end = len(wire.points) - 1
    limits = [_CoveredSpan(0, 0, 0), *sorted(spans), _CoveredSpan(end, end, 0)]
    kept = [(a.last, b.first, b.symbol) for a, b in pairwise(limits) if b.first > a.last]
    pieces = [
        Polyline(
            wire.points[first : last + 1],
            wire.stroke,
            wire.point_indices[first : last + 1],
            wire.length * (last - first) / end,
        )
        for first, last, _ in kept
    ]
    cuts = [
        Cut(
            symbol,
            wire.stroke,
            (wire.point_indices.item(last) + wire.point_indices.item(first)) / 2,
        )
        for (_, last, symbol), (first, _, _) in pairwise(kept)
    ]
    return pieces or [wire], cuts
