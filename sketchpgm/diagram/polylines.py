"""Ink as evenly spaced samples, and a spatial index of such samples."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray, IntArray, expand_ranges
from sketchpgm.diagram.points import PointGroups, to_coordinates
from sketchpgm.ink import Part, Stroke

SAMPLE_SPACING = 0.025
"""The greatest distance between samples, unless there would be more than `_MAX_SAMPLE_COUNT`."""
_MAX_SAMPLE_COUNT = 1_000_000
_BLOCK_SIZE = 8
_MAX_BLOCK_STEP = 1.01 * SAMPLE_SPACING
_MAX_DENSE_PAIRS = 60_000
"""Up to this number, testing every pair is faster than building a tree."""


class Polyline(NamedTuple):
    """N evenly spaced samples of a part of one stroke."""

    points: ComplexArray
    """(N,) with N >= 2."""
    stroke: int
    point_indices: FloatArray
    """(N,) the fractional index of each sample in the stroke."""
    length: float


def gather_points(strokes: Sequence[Stroke], parts: Sequence[Part]) -> PointGroups:
    """Return the points of `parts`, with one group for each."""
    sizes = [stop - start for _, start, stop in parts]
    points = np.empty(sum(sizes), complex)
    if parts:
        points.real = np.concatenate([strokes[k].x[start:stop] for k, start, stop in parts])
        points.imag = np.concatenate([strokes[k].y[start:stop] for k, start, stop in parts])
    return PointGroups(points, sizes)


def resample_parts(strokes: Sequence[Stroke], parts: Sequence[Part], unit: float) -> list[Polyline]:
    """Return `parts` as polylines whose coordinates are multiples of `unit`."""
    if not parts:
        return []
    ink = gather_points(strokes, parts)
    points = ink.points * (1 / unit)
    # The parts lie one after another on a single axis of arc length, with a gap between them.
    steps = np.empty(len(points))
    steps[1:], steps[ink.starts] = np.abs(points[1:] - points[:-1]), 1
    arc_lengths = steps.cumsum()
    begins, ends = arc_lengths[ink.starts], arc_lengths[ink.stops - 1]
    lengths = ends - begins
    spacing = max(SAMPLE_SPACING, lengths.sum() / _MAX_SAMPLE_COUNT)
    step_counts = 1 + (lengths / spacing).astype(np.int64)
    stops = (step_counts + 1).cumsum()
    starts = stops - step_counts - 1
    owners, sample_numbers = expand_ranges(np.zeros_like(step_counts), step_counts + 1)
    positions = begins[owners] + sample_numbers * (lengths / step_counts)[owners]
    positions[stops - 1] = ends

    samples = np.interp(positions, arc_lengths, points)
    indices = np.interp(positions, arc_lengths, np.arange(len(points)))
    # Two parts may share a point, so their ends are moved slightly inwards to stay distinct.
    indices[starts], indices[stops - 1] = ink.starts + 1e-6, ink.stops - (1 + 1e-6)
    indices += (np.array([part[1] for part in parts]) - ink.starts)[owners]
    rows = zip(parts, starts.tolist(), stops.tolist(), lengths.tolist(), strict=True)
    return [
        Polyline(samples[start:stop], part[0], indices[start:stop], length)
        for part, start, stop, length in rows
    ]


def concatenate_points(polylines: Sequence[Polyline]) -> ComplexArray:
    """Return the samples of all `polylines` in one array."""
    return np.concatenate([polyline.points for polyline in polylines])


class SampleIndex:
    """Finds the samples near given points. It first tests short blocks of consecutive samples.

    Parameters
    ----------
    points : ndarray of shape (N,)
        The samples, with N >= 1.
    owners : ndarray of shape (N,)
        What each sample belongs to.
    """

    def __init__(self, points: ComplexArray, owners: IntArray) -> None:
        is_first = np.empty(len(points), bool)
        is_first[1:] = (np.abs(points[1:] - points[:-1]) > _MAX_BLOCK_STEP) | (
            owners[1:] != owners[:-1]
        )
        is_first[::_BLOCK_SIZE] = True
        self._points, self._starts = points, is_first.nonzero()[0]
        self._stops = np.append(self._starts[1:], len(points))
        self._block_owners = owners[self._starts]
        self._middles = points[(self._starts + self._stops) // 2]

    def find_samples(
        self,
        centers: ComplexArray,
        radii: FloatArray,
        excluded_owners: IntArray | None = None,
    ) -> tuple[IntArray, IntArray]:
        """Find the samples within each of Q circles, but for those of its excluded owner.

        Returns
        -------
        circles, samples : ndarray of shape (P,)
            The indices of each pair, sorted by circle and then by sample.
        """
        circles, blocks = self._find_blocks(centers, radii + _BLOCK_SIZE / 2 * _MAX_BLOCK_STEP)
        if excluded_owners is not None:
            is_foreign = self._block_owners[blocks] != excluded_owners[circles]
            circles, blocks = circles[is_foreign], blocks[is_foreign]
        pairs, samples = expand_ranges(self._starts[blocks], self._stops[blocks])
        circles = circles[pairs]
        is_inside = np.abs(self._points[samples] - centers[circles]) <= radii[circles]
        return circles[is_inside], samples[is_inside]

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(to_coordinates(self._middles), balanced_tree=False)

    def _find_blocks(self, centers: ComplexArray, radii: FloatArray) -> tuple[IntArray, IntArray]:
        """Return the sorted pairs of a circle and a block whose middle is within it."""
        if len(centers) * len(self._middles) <= _MAX_DENSE_PAIRS:
            is_inside = np.abs(centers[:, None] - self._middles) <= radii[:, None]
            return np.divmod(is_inside.ravel().nonzero()[0], len(self._middles))
        lists = self._tree.query_ball_point(to_coordinates(centers), radii)
        circles = np.arange(len(centers)).repeat(list(map(len, lists)))
        return circles, np.fromiter(chain.from_iterable(lists), np.int64)
