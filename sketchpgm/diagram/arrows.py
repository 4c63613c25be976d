"""The source and the target of each arrow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.points import PointGroups, normalize_vectors, to_coordinates
from sketchpgm.diagram.polylines import Polyline, concatenate_points

MAX_END_GAP = 0.6
"""An arrow's end that is further than this from every symbol is reported."""
_MERGE_PENALTY = 0.05
"""Added to the distance to another arrow, so that an end near a symbol prefers the symbol."""
_HEAD_RADII = np.array([0.08, 0.14, 0.22])
_HEADING_SAMPLES = 10
_HEAD_SAMPLES = 20


class ArrowEnds(NamedTuple):
    """An arrow's two ends, and the keys of the symbols that they reach."""

    tail: complex
    head: complex
    source: int
    target: int
    gap: float
    """The larger of the distances from an end to the ink that it reaches."""


class _Target(NamedTuple):
    cost: float
    key: int


def connect_arrows(page: Page) -> dict[int, ArrowEnds]:
    """Find the ends of the arrows of `page`, by key.

    An arrow that ends on another arrow takes that one's target, and likewise for a source.
    """
    if not page.symbols or not page.arrows:
        return {}
    shafts = {arrow: _trace_shaft(lines) for arrow, lines in page.arrows.items()}
    finder = _TargetFinder(page, shafts)
    rankings = {arrow: _rank_both_ends(finder, arrow, shaft) for arrow, shaft in shafts.items()}

    def find_symbol(arrow: int, side: int) -> int:
        visited = {arrow}
        while (following := rankings[arrow][side][0].key) in shafts and following not in visited:
            visited.add(arrow := following)
        return next(owner for _, owner in rankings[arrow][side] if owner not in shafts)

    return {
        arrow: ArrowEnds(
            complex(shaft[0]),
            complex(shaft[-1]),
            find_symbol(arrow, 0),
            find_symbol(arrow, 1),
            max(ranking[0].cost for ranking in rankings[arrow]),
        )
        for arrow, shaft in shafts.items()
    }


class _TargetFinder:
    """A spatial index of the ink that an arrow can end on: symbols, and other arrows' shafts."""

    def __init__(self, page: Page, shafts: dict[int, ComplexArray]) -> None:
        from scipy.spatial import KDTree

        symbol_ink = [concatenate_points(lines) for lines in page.symbols.values()]
        ink = PointGroups.from_arrays([*symbol_ink, *shafts.values()])
        self._points, self._tangents = ink.points, ink.compute_tangents()
        self._owners = ink.expand_values(np.array([*page.symbols, *shafts]))
        self._is_symbol = np.arange(len(self._points)) < sum(map(len, symbol_ink))
        self._tree = KDTree(to_coordinates(self._points), balanced_tree=False)
        self._symbol_tree = KDTree(
            to_coordinates(self._points[self._is_symbol]), balanced_tree=False
        )

    def rank_targets(self, arrow: int, end: complex, heading: complex) -> list[_Target]:
        """List the objects near `end`, cheapest first. At least one of them is a symbol."""
        radius = self._symbol_tree.query((end.real, end.imag))[0] + MAX_END_GAP
        nearby = np.array(self._tree.query_ball_point((end.real, end.imag), radius))
        is_across = np.abs((self._tangents[nearby] * heading.conjugate()).real) < 0.7
        nearby = nearby[self._is_symbol[nearby] | (is_across & (self._owners[nearby] != arrow))]
        gap = (self._points[nearby] - end) * heading.conjugate()
        costs = np.hypot(np.where(gap.real > 0, 0.7, 1.2) * gap.real, 1.5 * gap.imag)
        costs += _MERGE_PENALTY * ~self._is_symbol[nearby]
        order = np.argsort(costs, kind="stable")
        first = order[np.sort(np.unique(self._owners[nearby[order]], return_index=True)[1])]
        return list(
            map(_Target, costs[first].tolist(), self._owners[nearby[first]].tolist(), strict=True)
        )


def _rank_both_ends(finder: _TargetFinder, arrow: int, shaft: ComplexArray) -> list[list[_Target]]:
    """Return the ranked targets of the tail and of the head."""
    ends, back = shaft[[0, -1]], min(_HEADING_SAMPLES, len(shaft) - 1)
    headings = normalize_vectors(ends - shaft[[back, -1 - back]])
    if not headings.all():
        headings[:] = -1, 1
    rankings = [finder.rank_targets(arrow, *end) for end in zip(ends, headings, strict=True)]
    is_straight = (headings[0] * headings[1].conjugate()).real < -0.5
    if is_straight and rankings[0][0].key == rankings[1][0].key:
        # A straight arrow is no loop, so one of its ends belongs to the second-best target.
        contested = [ranking for ranking in rankings if len(ranking) > 1]
        if contested:
            ranking = min(contested, key=lambda targets: targets[1].cost - targets[0].cost)
            ranking.append(ranking.pop(0))
    return rankings


def _trace_shaft(lines: Sequence[Polyline]) -> ComplexArray:
    """Return an arrow's path from tail to head. The head is the end with more ink round it."""
    ink, shaft = concatenate_points(lines), _chain_strokes(lines)
    ends = shaft[[0, -1]]
    radii = _HEAD_RADII * np.clip(abs(ends[1] - ends[0]) / 2 / _HEAD_RADII[-1], 0.3, 1)
    distances = np.abs(ink - ends[:, None])
    first, second = np.sum([(distances < radius).sum(axis=1) / radius for radius in radii], axis=0)
    # Where the two are alike, people draw from the tail to the head.
    return _trim_head(shaft[::-1] if first > 1.4 * second else shaft)


def _trim_head(shaft: ComplexArray) -> ComplexArray:
    """Remove the barbs from the end of a stroke that draws both the shaft and the head."""
    start = max(len(shaft) - _HEAD_SAMPLES, len(shaft) // 2)
    reference = shaft[max(start - _HEADING_SAMPLES, 0)]
    distances = np.abs(shaft[start:] - reference)
    is_at_tip = distances >= distances.max() - 0.02
    return shaft if is_at_tip[-1] else shaft[: start + 1 + int(is_at_tip.argmax())]


def _chain_strokes(lines: Sequence[Polyline]) -> ComplexArray:
    """Join the first long stroke with the strokes that extend it at either end."""
    longest = max(len(line.points) for line in lines)
    remaining = [line.points for line in lines]
    shaft = remaining.pop(
        next(k for k, points in enumerate(remaining) if len(points) > 0.25 * longest)
    )
    while remaining:
        gap, k, is_reversed, is_prefix = min(
            (abs(points[-is_reversed] - shaft[is_prefix - 1]), k, is_reversed, is_prefix)
            for k, points in enumerate(remaining)
            for is_reversed in (0, 1)
            for is_prefix in (0, 1)
        )
        points = remaining.pop(k)[:: 1 - 2 * is_reversed]
        if gap < 0.6 and np.abs(shaft - points[-1]).min() > gap + (0.1 if is_prefix else 0.2):
            shaft = np.concatenate([points[::-1], shaft] if is_prefix else [shaft, points])
    return shaft
