"""Calibrated confidences for the paper's model.

Its posteriors are far too certain: they treat frames as independent, and compare the classes only
with each other, however badly all of them fit the ink. Two logistic regressions therefore predict
whether each object of the best path is part of a diagram and, if so, whether it is correct.
"""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.decoding.trace import Trace

SHARED_FEATURE_COUNT = 5
"""The number of features before the one-hot encoding of the class."""

_PROBABILITY_FLOOR = 1e-4
_MIN_LOG_EVIDENCE = -25.0  # for one frame, so that no single frame dominates an object's mean


def compute_calibration_features(trace: Trace, stroke: IntArray) -> FloatArray:
    """Describe each of the K objects of a trace, over C classes, given each frame's `stroke`.

    Returns
    -------
    ndarray of shape (K, 5 + C)
        The log odds of the mean posterior of the object's class, the mean log density of its
        frames, the log of their number, the same two for its strokes, and its one-hot class.
    """
    group, labels = trace.grouping
    sizes = np.bincount(group)
    posteriors = _average_class_posteriors(trace).clip(_PROBABILITY_FLOOR, 1 - _PROBABILITY_FLOOR)
    log_evidence, stroke_sizes = trace.log_evidence.clip(_MIN_LOG_EVIDENCE), np.bincount(stroke)
    stroke_log_evidence = np.bincount(stroke, log_evidence)[stroke] / stroke_sizes[stroke]
    frame_features = (
        log_evidence,
        np.log(sizes)[group],
        stroke_log_evidence,
        np.log(stroke_sizes[stroke]),
    )
    means = [np.bincount(group, values) / sizes for values in frame_features]
    one_hot = np.eye(len(trace.network.classes))[labels]
    log_odds = np.log(posteriors / (1 - posteriors))
    return np.column_stack([log_odds, *means, one_hot])


def compute_reliabilities(trace: Trace, stroke: IntArray, coefficients: FloatArray) -> FloatArray:
    """Return, (K,), the factor of at most 1 that calibrates each object's class posteriors.

    Parameters
    ----------
    trace : Trace
    stroke : ndarray of shape (T,)
        The stroke of each frame.
    coefficients : ndarray of shape (5 + C, 2)
        The weights of `compute_calibration_features` in the two regressions.
    """
    log_odds = compute_calibration_features(trace, stroke) @ coefficients
    probabilities = np.exp(-np.logaddexp(0, -log_odds).sum(axis=1))
    return probabilities / np.maximum(_average_class_posteriors(trace), probabilities + 1e-300)


def _average_class_posteriors(trace: Trace) -> FloatArray:
    """Return, (K,), the mean posterior of each object's class over its frames."""
    group, frame_labels = trace.grouping.group, trace.grouping.primitive_labels
    posteriors = trace.class_posteriors[np.arange(len(group)), frame_labels]
    return np.bincount(group, posteriors) / np.bincount(group)
