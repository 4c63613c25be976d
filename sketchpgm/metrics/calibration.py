"""Measures of how well confidences predict correctness."""

import numpy as np

from sketchpgm._utils.arrays import FloatArray

_CALIBRATION_BIN_COUNT = 10


def compute_calibration_error(confidences: FloatArray, is_correct: FloatArray) -> float | None:
    """Compute the expected calibration error over ten bins of equal width.

    Parameters
    ----------
    confidences : ndarray of shape (N,)
        The confidence of each prediction, from 0 to 1.
    is_correct : ndarray of shape (N,)
        1 for a correct prediction and 0 for an incorrect one.

    Returns
    -------
    float or None
        The absolute difference between mean confidence and accuracy in each bin, weighted by the
        bin's size. None if N is 0.
    """
    if not len(is_correct):
        return None
    last_bin = _CALIBRATION_BIN_COUNT - 1
    bins = np.minimum(confidences * _CALIBRATION_BIN_COUNT, last_bin).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidences - is_correct)).sum() / len(is_correct))


def compute_auroc(confidences: FloatArray, is_correct: FloatArray) -> float | None:
    """Compute the area under the ROC curve of the confidences.

    Parameters
    ----------
    confidences : ndarray of shape (N,)
        The confidence of each prediction.
    is_correct : ndarray of shape (N,)
        1 for a correct prediction and 0 for an incorrect one.

    Returns
    -------
    float or None
        The probability that a correct prediction has a higher confidence than an incorrect one,
        with ties counted as one half. None unless both outcomes occur.
    """
    if is_correct.all() or not is_correct.any():
        return None
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(is_correct, confidences))
