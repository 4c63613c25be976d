"""Removal of points from a sketch that is being read: hidden, lifted or covered by whiteout."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, ComplexArray, FloatArray
from sketchpgm._utils.limits import MAX_WHITEOUT_SAMPLES, check_limit
from sketchpgm.ink import Part, Sketch, Stroke
from sketchpgm.ink.references import renumber_objects
from sketchpgm.io.label_overlap import find_true_runs
from sketchpgm.io.shapes import compute_arc_lengths

_MIN_SAMPLE_COST = 100
"""The overhead of testing one stroke, in points."""


def select_points(sketch: Sketch, masks: Mapping[int, BoolArray]) -> Sketch:
    """Return `sketch` with only the selected points. A gap splits a stroke.

    Parameters
    ----------
    sketch : Sketch
    masks : mapping from int to ndarray of shape (points,)
        By stroke index, whether to keep each point. The other strokes stay whole.
    """
    if not masks:
        return sketch
    strokes: list[Stroke] = []
    first_indices, runs_by_stroke = [], []
    for index, stroke in enumerate(sketch.strokes):
        runs = find_true_runs(masks[index]) if index in masks else [[0, len(stroke)]]
        first_indices.append(len(strokes))
        runs_by_stroke.append(np.array(runs, np.int64).reshape(-1, 2).T.copy())
        strokes += [resample_stroke(stroke, np.arange(start, stop)) for start, stop in runs]

    def split_part(part: Part) -> list[Part]:
        starts, stops = runs_by_stroke[part.stroke]
        return [
            Part(
                first_indices[part.stroke] + run,
                int(max(part.start - starts[run], 0)),
                int(min(part.stop, stops[run]) - starts[run]),
            )
            for run in range(stops.searchsorted(part.start + 1), starts.searchsorted(part.stop))
        ]

    objects = {
        index: replace(ink_object, parts=parts)
        for index, ink_object in enumerate(sketch.objects)
        if (parts := tuple(piece for part in ink_object.parts for piece in split_part(part)))
    }
    return replace(sketch, strokes=strokes, objects=renumber_objects(objects))


def resample_stroke(stroke: Stroke, positions: np.ndarray) -> Stroke:
    """Return the points of `stroke` at the indices `positions`, which may be fractional."""
    before = positions.astype(np.int64)
    after = np.minimum(before + 1, len(stroke) - 1)

    def interpolate(values: np.ndarray) -> np.ndarray:
        if positions.dtype.kind == "i":
            return values[before]
        return values[before] + (positions - before) * (values[after] - values[before])

    metadata = {
        key: [value[index] for index in before] if stroke.is_channel(key) else value
        for key, value in stroke.metadata.items()
    }
    times = None if stroke.t is None else interpolate(stroke.t)
    return Stroke(interpolate(stroke.x), interpolate(stroke.y), times, metadata)


class Whiteout(NamedTuple):
    """A line of `width` through `points`, painted over the first `stroke_count` strokes."""

    points: ComplexArray
    width: float
    stroke_count: int


def apply_whiteouts(strokes: list[Stroke], whiteouts: list[Whiteout]) -> list[Stroke]:
    """Return the visible pieces of `strokes`, each cut at the edge of the whiteout.

    Raises
    ------
    LimitError
        If strokes and whiteout overlap too often.
    """
    from scipy.spatial import KDTree

    description = "comparisons between strokes and whiteout"
    check_limit(len(strokes) * len(whiteouts), 10 * MAX_WHITEOUT_SAMPLES, description)
    lower = np.array([(stroke.x.min(), stroke.y.min()) for stroke in strokes])
    upper = np.array([(stroke.x.max(), stroke.y.max()) for stroke in strokes])
    pieces = [[stroke] for stroke in strokes]
    sample_count = 0
    for points, width, stroke_count in whiteouts:
        samples = _sample_stroke(Stroke(points.real, points.imag), width)[1]
        overlaps = (lower <= samples.max(0) + width) & (upper >= samples.min(0) - width)
        tree = KDTree(samples)
        sample_count += len(samples)
        for index in np.flatnonzero(overlaps[:stroke_count].all(axis=1)):
            if width < strokes[index].metadata.get("width", 0):
                continue  # The stroke shows on both sides of the whiteout.
            visible_pieces = []
            for piece in pieces[index]:
                positions, piece_samples = _sample_stroke(piece, width)
                sample_count += max(len(positions), _MIN_SAMPLE_COST)
                check_limit(sample_count, MAX_WHITEOUT_SAMPLES, description)
                is_visible = np.isinf(tree.query(piece_samples, distance_upper_bound=width / 2)[0])
                visible_pieces += _cut_stroke(piece, positions, is_visible)
            pieces[index] = visible_pieces
        check_limit(sample_count, MAX_WHITEOUT_SAMPLES, description)
    return [piece for stroke_pieces in pieces for piece in stroke_pieces]


def _sample_stroke(stroke: Stroke, width: float) -> tuple[FloatArray, FloatArray]:
    """Return fractional indices an eighth of `width` apart, and their points, of shape (N, 2)."""
    lengths = compute_arc_lengths(stroke.x + 1j * stroke.y)
    indices = np.arange(len(stroke))
    distances = np.linspace(0, lengths[-1], int(min(8 * lengths[-1] / width, 100_000)))
    positions = np.union1d(indices, np.interp(distances, lengths, indices))
    columns = [np.interp(positions, indices, values) for values in (stroke.x, stroke.y)]
    return positions, np.column_stack(columns)


def _cut_stroke(stroke: Stroke, positions: FloatArray, is_visible: BoolArray) -> list[Stroke]:
    """Return each visible run of `positions`, with its ends and the original points between."""
    if is_visible.all():
        return [stroke]
    runs = [positions[start:stop] for start, stop in find_true_runs(is_visible)]
    return [resample_stroke(stroke, np.union1d(run[[0, -1]], run[run % 1 == 0])) for run in runs]
