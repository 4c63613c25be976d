"""The posterior mean and variance of a continuous observation, for every emission family."""

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.base import EmissionFamily, InputSeries
from sketchpgm.dbn.distributions.linear_gaussian import LinearGaussian
from sketchpgm.dbn.queries.autoregression import estimate_autoregression
from sketchpgm.dbn.queries.paths import sample_posterior_paths
from sketchpgm.dbn.results import Posteriors, sum_column_groups

SIMULATION_COUNT = 1_000
_SIMULATION_BATCH_SIZE = 100
_BLOCK_LENGTH = 1_024


def estimate_moments(
    name: str, scores: Scores, posteriors: Posteriors, first_frame: int
) -> tuple[FloatArray, FloatArray]:
    """Return the (T - first_frame, features) means and variances of the observation `name`."""
    family = posteriors.chain.emissions[name].conditional.prototype
    assert isinstance(family, EmissionFamily)
    missing = np.full((scores.frame_count, family.features), np.nan)
    values = scores.observed.get(name, missing)[:, : family.features]
    inputs = {key: scores.inputs.get(key, missing[:, 0]) for key in family.inputs}
    frames = family.build_frames(values, inputs)
    if family.lags and isinstance(family, LinearGaussian):
        return estimate_autoregression(name, frames, scores, posteriors, first_frame)
    if family.lags or type(family).compute_moments is EmissionFamily.compute_moments:
        means, variances = _simulate_moments(family, name, values, inputs, scores, posteriors)
        return means[first_frame:], variances[first_frame:]
    return _mix_row_moments(family, name, frames, posteriors, first_frame)


def _mix_row_moments(
    family: EmissionFamily, name: str, frames: FloatArray, posteriors: Posteriors, first_frame: int
) -> tuple[FloatArray, FloatArray]:
    """Average the moments of the emission rows, by the laws of total mean and total variance."""
    emission = posteriors.chain.emissions[name]
    stacked = emission.conditional.stack_parameters()
    parameters = {key: array[emission.rows] for key, array in stacked.items()}
    frames, state_posteriors = frames[first_frame:], posteriors.states[first_frame:]
    means = frames[:, : family.features].copy()
    variances = np.zeros(means.shape)
    incomplete_frames = np.flatnonzero(np.isnan(means).any(axis=1))
    for start in range(0, len(incomplete_frames), _BLOCK_LENGTH):
        block = incomplete_frames[start : start + _BLOCK_LENGTH]
        weights = sum_column_groups(state_posteriors[block], emission.columns, len(emission.rows))
        row_means, row_variances = family.compute_moments(parameters, frames[block])
        block_means = np.vecmat(weights, row_means)
        spreads = row_variances + (row_means - block_means[:, None]) ** 2
        is_missing = np.isnan(means[block])
        means[block] = np.where(is_missing, block_means, means[block])
        variances[block] = np.where(is_missing, np.vecmat(weights, spreads), 0)
    return means, variances


def _simulate_moments(
    family: EmissionFamily,
    name: str,
    values: FloatArray,
    inputs: InputSeries,
    scores: Scores,
    posteriors: Posteriors,
) -> tuple[FloatArray, FloatArray]:
    """Sample the missing `values` along posterior paths, each given the earlier values."""
    chain, rng = posteriors.chain, np.random.default_rng(0)
    emission, is_missing = chain.emissions[name], np.isnan(values)
    parameters, state_rows = (
        emission.conditional.stack_parameters(),
        emission.rows[emission.columns],
    )
    incomplete_frames = np.flatnonzero(is_missing.any(axis=1))
    # Without lags the frames are independent given the path, so one call samples them all.
    blocks = incomplete_frames[:, None] if family.lags else [incomplete_frames]
    means, squared_deviations = np.where(is_missing, 0, values), np.zeros(values.shape)
    for count in range(SIMULATION_COUNT if len(incomplete_frames) else 0):
        if count % _SIMULATION_BATCH_SIZE == 0:
            paths = sample_posterior_paths(chain, scores, _SIMULATION_BATCH_SIZE, rng)
        states, filled = paths.pop().states, values.copy()
        for block in blocks:
            history = filled[max(block[0] - family.lags, 0) : block[0]]
            block_inputs = {key: series[block] for key, series in inputs.items()}
            rows = state_rows[states[block]]
            samples = family.sample_frames(parameters, rows, rng, block_inputs, history)
            filled[block] = np.where(is_missing[block], samples, values[block])
        # Welford's update is accurate for values far from 0.
        deviations = filled - means
        means += deviations / (count + 1)
        squared_deviations += deviations * (filled - means)
    return means, squared_deviations / (SIMULATION_COUNT - 1)
