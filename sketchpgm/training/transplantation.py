"""Copy-paste augmentation: show a few examples of a class in many contexts."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.geometry.points import Points
from sketchpgm.training.augmentation import LabeledPoints
from sketchpgm.training.splicing import insert_points, select_points

_MAX_REPLACEMENT_COUNT = 3
_ASPECT_TEMPERATURE = 0.2
"""The scale of the random term in the difference between two logarithmic aspect ratios."""
_PAUSE_MS = 400.0
_SHUFFLE_PROBABILITY = 0.4
_REVERSAL_PROBABILITY = 0.15
_STROKE_LINEAR_STD = 0.05
_STROKE_TRANSLATION_STD = 0.02
_WARP_STD = 0.15
_AFFINE_STDS = np.array([0.35, 0.08, 0.08])  # of the log stretch, the shear and the angle


class _Symbol(NamedTuple):
    label: int
    points: Points


def transplant_symbols(
    sources: Sequence[LabeledPoints],
    labels: Collection[int],
    hosts: Sequence[LabeledPoints],
    replaceable_labels: Collection[int],
    allows_rotation: bool,
    rng: Generator,
    *,
    distorts: bool = False,
) -> list[LabeledPoints]:
    """Copy `hosts`, replacing a few symbols of each by symbols from `sources`.

    A symbol takes the position, the size and the time of one with a similar aspect ratio, so the
    connectors of the host end near it.

    Parameters
    ----------
    sources, hosts : sequence of LabeledPoints
        Not modified.
    labels : collection of int
        The classes that are copied from `sources`, all equally often.
    replaceable_labels : collection of int
        The classes that may be replaced in `hosts`.
    allows_rotation : bool
        Whether a symbol may be rotated by a multiple of 90 degrees.
    rng : Generator
    distorts : bool
        Whether to vary each symbol's proportions and angle, as much as writers differ.

    Returns
    -------
    list of LabeledPoints
        One for each host. It is the host itself if there is nothing to copy or to replace.
    """
    examples_by_label: dict[int, list[_Symbol]] = {}
    for source in sources:
        for index in np.flatnonzero(np.isin(source.object_labels, list(labels))):
            symbol = _extract_symbol(source, int(index))
            examples_by_label.setdefault(symbol.label, []).append(symbol)
    example_lists, results = list(examples_by_label.values()), []
    for host in hosts:
        indices = np.flatnonzero(np.isin(host.object_labels, list(replaceable_labels))).tolist()
        replacement_count = min((len(indices) + 3) // 4, _MAX_REPLACEMENT_COUNT)
        for _ in range(replacement_count if example_lists else 0):
            examples = example_lists[rng.integers(len(example_lists))]
            symbol = _vary_strokes(examples[rng.integers(len(examples))], rng)
            variants = [_rotate_symbol(symbol, k) for k in range(4 if allows_rotation else 1)]
            extents = [_compute_extent(host.points.xy[host.point_owners == k]) for k in indices]
            ratios = np.array(extents)[:, None] / [_compute_extent(v.points.xy) for v in variants]
            costs = np.abs(np.log(ratios[..., 0] / ratios[..., 1]))
            costs -= rng.gumbel(0, _ASPECT_TEMPERATURE, costs.shape)
            position, variant_index = divmod(int(costs.argmin()), len(variants))
            symbol = variants[variant_index]
            if distorts:
                symbol = _distort_symbol(symbol, rng)
            host = _replace_symbol(host, indices.pop(position), symbol)
        results.append(host)
    return results


def _compute_extent(xy: FloatArray) -> FloatArray:
    """Return the width and the height of `xy`, padded so that a line has a finite aspect ratio."""
    extent = np.ptp(xy, axis=0)
    return extent + 0.05 * extent.max() + 1e-6


def _extract_symbol(sketch: LabeledPoints, object_index: int) -> _Symbol:
    points = select_points(sketch, sketch.point_owners == object_index).points
    return _Symbol(int(sketch.object_labels[object_index]), points)


def _vary_strokes(symbol: _Symbol, rng: Generator) -> _Symbol:
    """Shuffle, reverse, shift and scale the strokes of `symbol`, as another writer might."""
    xy, t, offsets = symbol.points
    size, paths, intervals = np.ptp(xy, axis=0).max(), [], []
    spans = list(pairwise(offsets))
    if rng.random() < _SHUFFLE_PROBABILITY:
        spans = rng.permutation(spans).tolist()
    for start, stop in spans:
        path = xy[start:stop][:: -1 if rng.random() < _REVERSAL_PROBABILITY else 1]
        center, transform = path.mean(axis=0), np.eye(2) + rng.normal(0, _STROKE_LINEAR_STD, (2, 2))
        shift = size * rng.normal(0, _STROKE_TRANSLATION_STD, 2)
        paths.append((path - center) @ transform + center + shift)
        intervals.append(np.diff(t[start:stop], prepend=t[start] - _PAUSE_MS))
    offsets = np.cumsum([0, *map(len, paths)])
    points = Points(np.concatenate(paths), np.cumsum(np.concatenate(intervals)), offsets)
    return symbol._replace(points=points)


def _distort_symbol(symbol: _Symbol, rng: Generator) -> _Symbol:
    """Apply a random quadratic warp, stretch, shear and rotation to the whole of `symbol`."""
    xy = symbol.points.xy
    extent = _compute_extent(xy)
    unit_xy = (xy - (xy.min(axis=0) + xy.max(axis=0)) / 2) / extent
    monomials = unit_xy[:, [0, 0, 1]] * unit_xy[:, [0, 1, 1]]
    xy = (unit_xy + monomials @ rng.normal(0, _WARP_STD, (3, 2))) * extent
    log_stretch, shear, angle = rng.normal(0, _AFFINE_STDS)
    cos, sin = np.cos(angle), np.sin(angle)
    xy = xy @ [[np.exp(log_stretch), 0], [shear, 1]] @ [[cos, sin], [-sin, cos]]
    return symbol._replace(points=symbol.points._replace(xy=xy))


def _rotate_symbol(symbol: _Symbol, quarter_turns: int) -> _Symbol:
    rotation = np.linalg.matrix_power([[0, 1], [-1, 0]], quarter_turns)
    return symbol._replace(points=symbol.points._replace(xy=symbol.points.xy @ rotation))


def _replace_symbol(host: LabeledPoints, object_index: int, symbol: _Symbol) -> LabeledPoints:
    """Delete an object's points, and insert `symbol` at the first of them, in separate strokes."""
    is_replaced = host.point_owners == object_index
    old_xy, (new_xy, new_t, new_offsets) = host.points.xy[is_replaced], symbol.points
    scales = _compute_extent(old_xy) / _compute_extent(new_xy)
    scales = np.sqrt(scales * np.sqrt(scales.prod()))  # Halfway to preserving the aspect ratio.
    old_center, new_center = ((z.min(axis=0) + z.max(axis=0)) / 2 for z in (old_xy, new_xy))

    start = int(np.argmax(is_replaced))
    xy = (new_xy - new_center) * scales + old_center
    points = Points(xy, host.points.t[start] + new_t, new_offsets)
    remainder = select_points(host, ~is_replaced)
    result = insert_points(remainder, start, points, object_index, new_t[-1] + _PAUSE_MS)
    if np.isnan(result.points.t).any():
        result.points.t[:] = np.nan
    labels = host.object_labels.copy()
    labels[object_index] = symbol.label
    return result._replace(object_labels=labels)
