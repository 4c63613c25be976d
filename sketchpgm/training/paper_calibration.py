"""Fit the calibration of the paper's model, on sketches that a second model did not train on."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.decoding.grouping import build_true_grouping
from sketchpgm.geometry.points import compute_point_lengths
from sketchpgm.ink import Sketch, Stroke
from sketchpgm.model.base import RecognitionResult
from sketchpgm.model.paper import PaperModel
from sketchpgm.model.paper.calibration import SHARED_FEATURE_COUNT, compute_calibration_features
from sketchpgm.training.outlier_synthesis import sample_scribble

_MAX_HELD_OUT_SKETCHES = 40
_MAX_TRAINING_SKETCHES = 80
_MIN_CORRECT_IOU = 0.75
_SCRIBBLE_COUNT = 12
_SCRIBBLE_WEIGHT_FRACTION = 0.03  # of the total weight of the real objects
_REGULARIZATION = 0.3


def split_for_calibration(sketches: Sequence[Sketch]) -> tuple[list[int], list[int]]:
    """Return the indices of the sketches to train on, and of about a third to hold out.

    Whole writers are held out if there are at least three. A single sketch has both roles.
    """
    writers = [sketch.writer for sketch in sketches]
    groups = writers if len(set(writers)) >= 3 else list(range(len(sketches)))
    held_out_groups = set(list(dict.fromkeys(groups))[::-3])
    held_out = [index for index, group in enumerate(groups) if group in held_out_groups]
    training = [index for index, group in enumerate(groups) if group not in held_out_groups]
    return (
        _subsample_indices(training or held_out, _MAX_TRAINING_SKETCHES),
        _subsample_indices(held_out, _MAX_HELD_OUT_SKETCHES),
    )


def fit_calibration(
    model: PaperModel, sketches: Sequence[Sketch], connectors: Collection[str], seed: int
) -> FloatArray:
    """Regress whether each recognised object is correct on its calibration features.

    Parameters
    ----------
    model : PaperModel
    sketches : sequence of Sketch
        Labelled sketches on which `model` was not trained.
    connectors : collection of str
    seed : int
        Seeds the synthetic scribbles, which are the examples of ink outside any diagram.

    Returns
    -------
    ndarray of shape (5 + C, 2)
        The coefficients of `compute_calibration_features`, or none if no object was recognised.
    """
    features, targets = [], []
    for sketch in sketches:
        result = model.recognize_sketch(sketch, "compiled")
        if result.trace:
            is_correct, is_labelled = _check_objects(result, sketch, model.classes, connectors)
            features += list(
                compute_calibration_features(result.trace, result.primitives.stroke)[is_labelled]
            )
            targets += is_correct[is_labelled].tolist()
    real_count = len(targets)
    if not targets:
        return np.zeros(0)
    for scribble in _generate_scribbles(np.random.default_rng(seed)):
        result = model.recognize_sketch(scribble, "compiled", scale=1.0)
        if result.trace:
            features += list(compute_calibration_features(result.trace, result.primitives.stroke))
    is_real = np.arange(len(features)) < real_count
    weights = np.where(is_real, 1, _SCRIBBLE_WEIGHT_FRACTION * real_count / (~is_real).sum())
    # One correct and one incorrect pseudo-object keep the regression defined.
    real_features = [*features[:real_count], *[np.mean(features[:real_count], axis=0)] * 2]
    return np.column_stack(
        [
            _fit_regression(np.array(features), is_real, weights),
            _fit_regression(np.array(real_features), np.array([*targets, True, False]), None),
        ]
    )


def _fit_regression(
    features: FloatArray, targets: BoolArray, weights: FloatArray | None
) -> FloatArray:
    """Return logistic regression coefficients, with the intercept added to those of the classes."""
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(alpha=_REGULARIZATION, solver="newton-cholesky")
    coefficients = regression.fit(features, targets, weights).coef_[0]
    coefficients[SHARED_FEATURE_COUNT:] += regression.intercept_
    return coefficients


def _check_objects(
    result: RecognitionResult, sketch: Sketch, classes: Sequence[str], connectors: Collection[str]
) -> tuple[BoolArray, BoolArray]:
    """Return whether each object of `result` is correct, and whether its ink is labelled."""
    primitives, (group, labels) = result.primitives, result.grouping
    truth = build_true_grouping(sketch.objects, primitives, classes, connectors)
    lengths = np.add.reduceat(compute_point_lengths(primitives.points), primitives.first) + 1e-6
    objects = CandidateSet(np.append(0, np.bincount(group).cumsum()), group.argsort(kind="stable"))
    matched_group, iou = objects.match_groups(truth.group, lengths)
    true_labels = np.append(truth.label, -1)[matched_group]
    is_connector = np.array([name in connectors for name in classes])[labels]
    return (true_labels == labels) & (is_connector | (iou >= _MIN_CORRECT_IOU)), true_labels >= 0


def _generate_scribbles(rng: Generator) -> Iterator[Sketch]:
    """Yield sketches of one scribble, from 1 to 3 units across, and smooth or jagged."""
    for _ in range(_SCRIBBLE_COUNT):
        path = sample_scribble(rng)
        path = path * rng.uniform(1, 3) / np.hypot(np.ptp(path.real), np.ptp(path.imag))
        tremor = rng.choice([0, 0.1]) * rng.standard_normal((2, len(path)))
        yield Sketch([Stroke(path.real + tremor[0], path.imag + tremor[1])])


def _subsample_indices(indices: list[int], max_count: int) -> list[int]:
    """Return at most `max_count` evenly spaced elements of `indices`."""
    return indices[:: -(-len(indices) // max_count)]
