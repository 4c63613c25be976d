"""Comparison of predicted objects with the ground truth, point by point."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import match_name
from sketchpgm.errors import InkError
from sketchpgm.ink import UNKNOWN_LABEL, Sketch
from sketchpgm.ink.parts import compute_point_owners, compute_stroke_offsets
from sketchpgm.metrics.diagram import count_diagram
from sketchpgm.metrics.tally import Tally, sum_tallies

if TYPE_CHECKING:
    from sketchpgm.geometry.segmentation import Primitives

MIN_MATCH_IOU = 0.75 - 1e-5
"""The intersection over union at which objects match. The tolerance absorbs `_MIN_POINT_LENGTH`."""

_MIN_POINT_LENGTH = 1e-6
"""Added to the length of every point, so that a dot has a non-zero weight."""
_NO_OWNER = -1
_NO_MATCH = -2


def evaluate(
    truths: Iterable[Sketch],
    predictions: Iterable[Sketch],
    connectors: Collection[str] = ("wire",),
    *,
    primitives: bool = False,
    wiring: bool = False,
) -> Tally:
    """Score predictions against the ground-truth sketches with the same ids.

    Parameters
    ----------
    truths : iterable of Sketch
        The labelled sketches. One that has no prediction counts as entirely incorrect.
    predictions : iterable of Sketch
        The same strokes with predicted objects, in any order.
    connectors : collection of str
        The labels that count as ink but not as symbols.
    primitives : bool
        Whether to also compute the paper's measure, the percentage of correctly classified
        primitives.
    wiring : bool
        Whether each true wire is a whole net, or has a `net`. This enables the measure "wiring".

    Returns
    -------
    Tally
        The counts, summed over all sketches.

    Raises
    ------
    InkError
        If two predictions have the same id, or a prediction has different strokes from its ground
        truth or omits labelled ink.
    """
    predictions_by_id: dict[str, Sketch] = {}
    for prediction in predictions:
        if predictions_by_id.setdefault(prediction.id, prediction) is not prediction:
            raise InkError(f"two predictions have the id {format_value(prediction.id)}")
    return sum_tallies(
        evaluate_sketch(
            truth, predictions_by_id.get(truth.id), connectors, primitives=primitives, wiring=wiring
        )
        for truth in truths
    )


def evaluate_sketch(
    truth: Sketch,
    prediction: Sketch | None,
    connectors: Collection[str] = ("wire",),
    *,
    primitives: bool = False,
    wiring: bool = False,
) -> Tally:
    """Score the prediction for one sketch.

    Parameters
    ----------
    truth : Sketch
        The labelled sketch.
    prediction : Sketch or None
        The same strokes with predicted objects. None counts as entirely incorrect.
    connectors : collection of str
        The labels that count as ink but not as symbols.
    primitives : bool
        Whether to also count correctly classified primitives.
    wiring : bool
        Whether each true wire is a whole net, or has a `net`. This enables the measure "wiring".

    Returns
    -------
    Tally

    Raises
    ------
    InkError
        If `prediction` has different strokes from `truth`, or omits labelled ink.
    """
    predicted_objects = prediction.objects if prediction else []
    points = _collect_labelled_points(truth, prediction)
    tally = Tally(
        match_flags=[None] * len(predicted_objects),
        confidences=[obj.confidence for obj in predicted_objects],
    )
    true_labels = [obj.label for obj in truth.objects]
    true_class_names = list(dict.fromkeys(true_labels))
    predicted_labels = [_match_true_label(obj.label, true_class_names) for obj in predicted_objects]
    scored_indices = set(np.unique(points.predicted_owners).tolist()) - {_NO_OWNER}
    overlaps = [
        overlap
        for overlap in _find_overlapping_objects(points)
        if true_labels[overlap.true_index] == predicted_labels[overlap.predicted_index]
    ]
    matches = {overlap.predicted_index: overlap.true_index for overlap in overlaps}
    tally.counts.update(count_diagram(truth, predicted_objects, matches, scored_indices, wiring))
    tally.counts["unlabelled_points"] = truth.n_points - len(points.indices)
    _count_predicted_symbols(tally, predicted_labels, scored_indices, connectors)
    if not len(points.lengths):
        return tally

    class_names = list(dict.fromkeys(true_class_names + predicted_labels))
    true_classes = np.array([*map(class_names.index, true_labels)], np.int64)[points.true_owners]
    # `_NO_OWNER` selects the last entry, whose value means "no class".
    object_classes = np.array([*map(class_names.index, predicted_labels), len(class_names)])
    predicted_classes = object_classes[points.predicted_owners]

    _count_ink(tally, true_classes, predicted_classes, points.lengths, class_names)
    _count_true_symbols(tally, points, true_labels, overlaps, connectors)
    segmentations = {"strokes": points.stroke_indices}
    if primitives:
        first_points = segment_paper_primitives(truth).first
        segmentations["primitives"] = np.searchsorted(first_points, points.indices, side="right")
    for key, segments in segmentations.items():
        expected = _find_majority_classes(segments, true_classes, points.lengths)
        actual = _find_majority_classes(segments, predicted_classes, points.lengths)
        tally.counts.update({key: len(expected), f"{key}_right": int((expected == actual).sum())})
    return tally


def segment_paper_primitives(sketch: Sketch) -> Primitives:
    """Segment a sketch as the paper's model does. All models are scored and timed on the result.

    Parameters
    ----------
    sketch : Sketch
        The sketch whose strokes are segmented.

    Returns
    -------
    Primitives
        The line segments, in drawing order.
    """
    # Imported here because the other measures do not need numba.
    from sketchpgm.geometry.segmentation import segment_strokes
    from sketchpgm.model.paper import SEGMENTATION_TOLERANCE

    return segment_strokes(sketch, SEGMENTATION_TOLERANCE)


class _LabelledPoints(NamedTuple):
    """The N points that the ground truth labels, in drawing order. Each field has shape (N,)."""

    indices: IntArray
    """The index among all points of the sketch."""
    stroke_indices: IntArray
    lengths: FloatArray
    """Half the distance to each adjacent point of the same stroke, summed."""
    true_owners: IntArray
    """The index of the ground-truth object that contains the point."""
    predicted_owners: IntArray
    """The index of the predicted object, or `_NO_OWNER` if the sketch has no prediction."""


class _Overlap(NamedTuple):
    """A true and a predicted object whose intersection over union reaches `MIN_MATCH_IOU`."""

    true_index: int
    predicted_index: int
    is_exact: bool


def _collect_labelled_points(truth: Sketch, prediction: Sketch | None) -> _LabelledPoints:
    offsets = compute_stroke_offsets(truth.strokes)
    true_owners = compute_point_owners(truth.objects, offsets)
    indices = np.flatnonzero(true_owners != _NO_OWNER)
    predicted_owners = np.full(len(indices), _NO_OWNER)
    if prediction and prediction.objects:
        location = f"sketch {format_value(truth.id)}"
        if not np.array_equal(offsets, compute_stroke_offsets(prediction.strokes)):
            raise InkError(f"{location}: the prediction has different strokes from the truth")
        predicted_owners = compute_point_owners(prediction.objects, offsets)[indices]
        if (predicted_owners == _NO_OWNER).any():
            raise InkError(f"{location}: the prediction omits ink that is labelled in the truth")
    # step_lengths[i] is the distance from point i - 1 to point i, or 0 across a pen lift.
    step_lengths = np.zeros(offsets[-1] + 1)
    if len(indices):
        x = np.concatenate([stroke.x for stroke in truth.strokes])
        y = np.concatenate([stroke.y for stroke in truth.strokes])
        step_lengths[1:-1] = np.hypot(np.diff(x), np.diff(y))
        step_lengths[offsets] = 0
    lengths = (step_lengths[indices] + step_lengths[indices + 1]) / 2 + _MIN_POINT_LENGTH
    stroke_indices = np.repeat(np.arange(len(truth.strokes)), np.diff(offsets))[indices]
    return _LabelledPoints(indices, stroke_indices, lengths, true_owners[indices], predicted_owners)


def _match_true_label(label: str, true_class_names: Collection[str]) -> str:
    """Return `label` as the ground truth spells it."""
    # `Wire` matches `wire`, but the single letters `A` and `a` are distinct classes.
    return label if len(label) == 1 else match_name(label, true_class_names) or label


def _count_ink(
    tally: Tally,
    true_classes: IntArray,
    predicted_classes: IntArray,
    lengths: FloatArray,
    class_names: Sequence[str],
) -> None:
    """Add the confusion matrix and the total and correct ink lengths to `tally`."""
    predicted_names = [*class_names, None]
    columns = (array.tolist() for array in _sum_by_pair(true_classes, predicted_classes, lengths))
    for true_class, predicted_class, length in zip(*columns, strict=True):
        tally.confusion[class_names[true_class], predicted_names[predicted_class]] = length
        tally.counts["ink"] += length
        tally.counts["ink_right"] += length * (true_class == predicted_class)


def _find_majority_classes(segments: IntArray, classes: IntArray, lengths: FloatArray) -> IntArray:
    """Return the class with the most ink in each segment; in a tie, the one drawn first."""
    keys = segments * (classes.max() + 1) + classes
    _, first_points, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.lexsort((first_points, -np.bincount(inverse, lengths), segments[first_points]))
    ranked_points = first_points[order]
    is_first_of_segment = np.diff(segments[ranked_points], prepend=-1) > 0
    return classes[ranked_points[is_first_of_segment]]


def _count_predicted_symbols(
    tally: Tally,
    predicted_labels: Sequence[str],
    scored_indices: Collection[int],
    connectors: Collection[str],
) -> None:
    """Add the predicted symbols with and without labelled ink to `tally`."""
    symbol_labels = {label for label in set(predicted_labels) if not match_name(label, connectors)}
    for index, label in enumerate(predicted_labels):
        if label not in symbol_labels:
            continue
        if index in scored_indices:
            tally.match_flags[index] = False
            tally.symbol_counts[label, "predicted"] += 1
            tally.counts["true_and_predicted"] += 1
        elif not match_name(label, [UNKNOWN_LABEL]):
            tally.symbol_counts[label, "in_unlabelled_ink"] += 1
            tally.counts["symbols_in_unlabelled_ink"] += 1


def _count_true_symbols(
    tally: Tally,
    points: _LabelledPoints,
    true_labels: Sequence[str],
    overlaps: Iterable[_Overlap],
    connectors: Collection[str],
) -> None:
    """Add the counts of matched, true, interspersed and rejoined symbols to `tally`."""
    symbol_labels = {label for label in set(true_labels) if not match_name(label, connectors)}
    matches = np.full(len(true_labels), _NO_MATCH)
    for true_index, predicted_index, is_exact in overlaps:
        if (label := true_labels[true_index]) in symbol_labels:
            matches[true_index] = predicted_index
            tally.match_flags[predicted_index] = True
            tally.symbol_counts[label, "matched"] += 1
            # A match counts once among the true symbols and once among the predicted ones.
            tally.counts.update(matched=2, exact=int(is_exact))

    run_counts, missed_run_counts = _count_object_runs(points, matches)
    for true_index in np.flatnonzero(run_counts).tolist():
        if true_labels[true_index] in symbol_labels:
            tally.symbol_counts[true_labels[true_index], "true"] += 1
            tally.counts.update(symbols=1, true_and_predicted=1)
            if run_counts[true_index] > 1:
                tally.counts.update(interspersed=1, rejoined=int(not missed_run_counts[true_index]))


def _find_overlapping_objects(points: _LabelledPoints) -> list[_Overlap]:
    if not len(points.lengths):
        return []
    # The predicted owners are shifted by 1, so that `_NO_OWNER` is a valid bin.
    rows, columns, intersections = _sum_by_pair(
        points.true_owners, points.predicted_owners + 1, points.lengths
    )
    true_lengths = np.bincount(rows, intersections)[rows]
    predicted_lengths = np.bincount(columns, intersections)[columns]
    unions = true_lengths + predicted_lengths - intersections
    is_match = (intersections >= MIN_MATCH_IOU * unions) & (columns > 0)
    is_exact = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    fields = (array[is_match].tolist() for array in (rows, columns - 1, is_exact))
    return list(map(_Overlap, *fields, strict=True))


def _count_object_runs(points: _LabelledPoints, matches: IntArray) -> tuple[IntArray, FloatArray]:
    """Count each true object's runs, and those of which its match covers less than half.

    A run is a maximal sequence of one object's points with no other labelled point in between.
    Unlike `ink.parts.is_interspersed`, this does not treat unlabelled ink as an interruption.
    """
    is_run_start = np.diff(points.true_owners, prepend=_NO_OWNER) != 0
    run_indices, run_owners = np.cumsum(is_run_start) - 1, points.true_owners[is_run_start]
    is_covered = points.predicted_owners == matches[points.true_owners]
    covered_lengths = np.bincount(run_indices, points.lengths * is_covered)
    is_missed = 2 * covered_lengths < np.bincount(run_indices, points.lengths)
    return np.bincount(run_owners), np.bincount(run_owners, is_missed).astype(float)


def _sum_by_pair(
    rows: IntArray, columns: IntArray, weights: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the distinct (row, column) pairs, sorted, and the sum of each pair's `weights`."""
    width = columns.max() + 1
    keys, inverse = np.unique(rows * width + columns, return_inverse=True)
    return keys // width, keys % width, np.bincount(inverse, weights).astype(float)
