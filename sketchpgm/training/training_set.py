"""Build the full recogniser's training set from labelled sketches and a config."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from sketchpgm._utils.arrays import BoolArray
from sketchpgm.config.full import FullConfig
from sketchpgm.decoding.grouping import compute_primitive_owners
from sketchpgm.geometry.points import Points, compute_point_lengths, concatenate_strokes
from sketchpgm.geometry.segmentation import segment_points
from sketchpgm.ink import Sketch
from sketchpgm.ink.parts import compute_point_owners
from sketchpgm.training.augmentation import OUTLIER_CLASS, Augmenter, LabeledPoints
from sketchpgm.training.samples import TrainingSet

SEGMENTATION_TOLERANCE = 0.07
"""The Douglas-Peucker tolerance, where strokes are segmented."""

TEXT_CLASS_NAMES = ("text", "label")
_MAX_CHUNK_STROKES = 300
_SYMMETRY_PROBABILITIES = {False: 0.0, "sometimes": 0.35, True: 1.0}
_MAX_MISASSIGNED_LENGTH_FRACTION = 0.2
_MAX_CORRUPTED_SYMBOL_FRACTION = 0.025


def build_training_set(
    config: FullConfig, classes: Sequence[str], sketches: Sequence[Sketch]
) -> TrainingSet:
    """Convert sketches to arrays, and choose the augmentation and the segmentation tolerance.

    Parameters
    ----------
    config : FullConfig
    classes : sequence of str
    sketches : sequence of Sketch
        Every object's label must be in `classes`.

    Returns
    -------
    TrainingSet
        Long sketches are split into chunks. Chunks without labelled points are omitted.
    """
    chunks = [chunk for sketch in sketches for chunk in _split_into_chunks(sketch, classes)]
    is_connector = np.array([name in config.connectors for name in classes])
    augmenter = Augmenter(
        rotation_probability=_SYMMETRY_PROBABILITIES[config.symmetry.turn],
        mirror_probability=_SYMMETRY_PROBABILITIES[config.symmetry.mirror] / 2,
        is_connector=is_connector,
        text_class=next(
            (classes.index(name) for name in TEXT_CLASS_NAMES if name in classes), OUTLIER_CLASS
        ),
    )
    mode = config.learning.primitives
    if mode == "lines" or (mode == "auto" and _requires_stroke_splitting(chunks, is_connector)):
        return TrainingSet(chunks, augmenter, SEGMENTATION_TOLERANCE)
    return TrainingSet(chunks, augmenter, np.inf)


def _split_into_chunks(sketch: Sketch, classes: Sequence[str]) -> Iterator[LabeledPoints]:
    """Split a sketch into runs of strokes, which bounds the cost of a training step."""
    points = concatenate_strokes(sketch.strokes)
    owners = compute_point_owners(sketch.objects, points.offsets)
    labels = np.array([classes.index(obj.label) for obj in sketch.objects], np.int64)
    offsets = np.unique(points.offsets)  # omits empty strokes
    stroke_count = len(offsets) - 1
    chunk_count = 1 + (stroke_count - 1) // _MAX_CHUNK_STROKES
    for start, stop in pairwise(np.linspace(0, stroke_count, chunk_count + 1).astype(np.int64)):
        span = slice(offsets[start], offsets[stop])
        chunk = Points(points.xy[span], points.t[span], offsets[start : stop + 1] - span.start)
        chunk_owners = owners[span]
        object_indices = np.unique(chunk_owners[chunk_owners >= 0])
        if len(object_indices):
            renumbered = np.searchsorted(object_indices, chunk_owners)
            yield LabeledPoints(
                chunk, np.where(chunk_owners >= 0, renumbered, -1), labels[object_indices]
            )


def _requires_stroke_splitting(sketches: Sequence[LabeledPoints], is_connector: BoolArray) -> bool:
    """Return whether assigning each stroke to a single object would corrupt too many symbols."""
    is_corrupted = []
    for points, true_owners, labels in sketches:
        strokes = segment_points(points, np.inf)
        stroke_owners = compute_primitive_owners(true_owners, strokes)
        assigned_owners = np.repeat(stroke_owners, np.diff(strokes.bounds))
        lengths = compute_point_lengths(points) * (true_owners >= 0)
        misassigned_lengths = lengths * (assigned_owners != true_owners)
        true_length, lost_length, gained_length = (
            np.bincount(owners + 1, weights, len(labels) + 1)[1:]
            for owners, weights in (
                (true_owners, lengths),
                (true_owners, misassigned_lengths),
                (assigned_owners, misassigned_lengths),
            )
        )
        exceeds_limit = lost_length + gained_length > _MAX_MISASSIGNED_LENGTH_FRACTION * true_length
        is_corrupted += exceeds_limit[~is_connector[labels]].tolist()
    return sum(is_corrupted) > _MAX_CORRUPTED_SYMBOL_FRACTION * len(is_corrupted)
