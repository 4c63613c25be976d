import numpy as np
import pytest

from sketchpgm.metrics.calibration import compute_auroc, compute_calibration_error


def test_auroc_equals_the_fraction_of_correctly_ordered_pairs():
    rng = np.random.default_rng(0)
    confidences = rng.random(500).round(1)
    is_correct = rng.random(500) < confidences
    differences = np.subtract.outer(confidences[is_correct], confidences[~is_correct])
    expected = np.mean(differences > 0) + np.mean(differences == 0) / 2
    assert compute_auroc(confidences, is_correct.astype(float)) == pytest.approx(expected)


@pytest.mark.parametrize("is_correct", [[], [1, 1], [0, 0]])
def test_auroc_is_undefined_without_both_outcomes(is_correct):
    assert compute_auroc(np.full(len(is_correct), 0.5), np.array(is_correct, float)) is None


def test_calibration_error_weights_each_bin_by_its_size():
    assert compute_calibration_error(np.array([0.25, 0.25, 1, 1]), np.array([0, 1, 1, 1])) == 0.125
    assert compute_calibration_error(np.array([]), np.array([])) is None
