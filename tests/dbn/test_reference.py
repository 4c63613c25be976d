"""The textbook algorithms against an explicit enumeration of all paths."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from sketchpgm.dbn.engines.reference import run_forward_backward, run_viterbi


@pytest.mark.parametrize("score_scale", [1, 1000])
@pytest.mark.parametrize("frame_count", [1, 2, 5])
def test_reference_matches_path_enumeration(frame_count, score_scale):
    rng = np.random.default_rng(frame_count)
    log_initial = np.log(rng.dirichlet(np.ones(3)))
    log_transition = np.log(rng.dirichlet(np.ones(3), 3))
    log_transition[0, 1] = -np.inf
    log_emission = score_scale * rng.normal(size=(frame_count, 3))
    log_final = np.array([0, 0, -np.inf])
    inputs = log_initial, log_transition, log_emission, log_final
    paths = np.array(list(itertools.product(range(3), repeat=frame_count)))
    log_joints = (
        log_initial[paths[:, 0]]
        + log_transition[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        + log_emission[np.arange(frame_count), paths].sum(axis=1)
        + log_final[paths[:, -1]]
    )

    path, log_probability = run_viterbi(*inputs)
    np.testing.assert_array_equal(path, paths[log_joints.argmax()])
    assert log_probability == pytest.approx(log_joints.max())

    posteriors, log_likelihood = run_forward_backward(*inputs)
    assert log_likelihood == pytest.approx(logsumexp(log_joints))
    path_posteriors = np.exp(log_joints - logsumexp(log_joints))
    expected = [np.bincount(states, path_posteriors, 3) for states in paths.T]
    np.testing.assert_allclose(posteriors, expected, atol=1e-10)
