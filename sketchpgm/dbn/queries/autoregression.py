"""The missing values of a switching autoregression, by a switching Kalman filter.

A missing value is a regressor of the next frames, so its uncertainty spreads forwards, and those
frames are evidence about it. For each joint state the filter keeps one Gaussian over a window of
recent values. Each step extends and conditions it for every pair of states, and then merges the
pairs that share a target by matching moments (second-order generalised pseudo-Bayes).

Merging preserves means and variances, so forecasts are exact. It approximates only where a merged
Gaussian is conditioned on a later value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.linear_gaussian import LinearGaussian
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.queries.forward import check_array_size, run_forward_pass
from sketchpgm.dbn.results import Posteriors
from sketchpgm.errors import NetworkError

MAX_LOOKAHEAD = 32
"""The number of later frames that can inform a missing value, if it exceeds the lags."""
_MIN_LOG_BELIEF = -1e30  # Replaces -inf, so that differences are defined.


class _Gaussians(NamedTuple):
    """N Gaussians over the D values of a window, newest frame first."""

    means: FloatArray
    covariances: FloatArray
    log_weights: FloatArray
    """(N,) the log density of the frames that the chain left unscored for lack of a regressor."""


def estimate_autoregression(
    name: str, frames: FloatArray, scores: Scores, posteriors: Posteriors, first_frame: int
) -> tuple[FloatArray, FloatArray]:
    """Return the (T - first_frame, features) means and variances of the observation `name`.

    A missing value that the model does not define, in the first `lags` frames or with a missing
    input, has the mean and variance of the observed values as its prior.
    """
    kalman_filter = _SwitchingFilter(posteriors.chain, name, frames)
    means, variances = kalman_filter.prior_means.copy(), kalman_filter.prior_variances.copy()
    log_beliefs = run_forward_pass(posteriors.chain, scores).log_beliefs
    lags, feature_count = kalman_filter.lags, means.shape[1]
    is_missing = np.isnan(frames[:, :feature_count])
    for gap in _iterate_gaps(is_missing.any(axis=1), lags):
        if gap.stop <= first_frame:
            continue
        lookahead = 0 if is_missing[gap.start : gap.stop].all() else min(len(gap), MAX_LOOKAHEAD)
        states = kalman_filter.start_window(gap.start)
        for t in gap:
            log_belief = np.maximum(log_beliefs[t - 1], _MIN_LOG_BELIEF)
            states = kalman_filter.advance_window(states, t, log_belief, max(lags, lookahead))
            log_weights = compute_log(posteriors.states[t]) + states.log_weights
            merged = _merge_gaussians(states._replace(log_weights=log_weights), np.zeros(1, int))
            window = slice(t + 1 - merged.means.size // feature_count, t + 1)
            means[window] = merged.means.reshape(-1, feature_count)[::-1]
            variances[window] = merged.covariances[0].diagonal().reshape(-1, feature_count)[::-1]
    means = np.where(is_missing, means, frames[:, :feature_count])
    return means[first_frame:], np.where(is_missing, variances, 0.0)[first_frame:]


def _iterate_gaps(is_incomplete: np.ndarray, lags: int) -> Iterator[range]:
    """Yield each maximal run of frames, after the first `lags`, that lack a value or a lag."""
    is_affected = np.convolve(is_incomplete, np.ones(lags + 1))[: len(is_incomplete)] > 0
    is_affected[:lags] = False
    edges = np.flatnonzero(np.diff(is_affected, prepend=False, append=False))
    yield from map(range, edges[::2], edges[1::2], strict=True)


class _SwitchingFilter:
    """The filter's steps, for the `frames` of the observation `name`."""

    def __init__(self, chain: Chain, name: str, frames: FloatArray) -> None:
        emission = chain.emissions[name]
        family = emission.conditional.prototype
        assert isinstance(family, LinearGaussian)
        self.lags, self._frames, self._state_count = family.lags, frames, len(chain)
        self._values = frames[:, : family.features]
        is_missing = np.isnan(self._values)
        if is_missing.all(axis=0).any():
            raise NetworkError(f"{name}: lags={self.lags} needs an observed value of each feature")
        self._center, self._spread = np.nanmean(self._values, 0), np.nanvar(self._values, 0)
        self.prior_means = np.where(is_missing, self._center, self._values)
        self.prior_variances = np.where(is_missing, self._spread, 0.0)

        transitions = chain.get_or_compute_derived(Chain.build_transition_matrix)
        targets, self._sources = np.nonzero(transitions.T)
        self._log_transitions = np.log(transitions[self._sources, targets])
        self._targets, self._starts = np.unique(targets, return_index=True)
        rows = emission.rows[emission.columns[targets]]
        stacked = emission.conditional.stack_parameters()
        self._parameters = {key: array[rows] for key, array in stacked.items()}

    def start_window(self, t: int) -> _Gaussians:
        """Return each state's Gaussian over the `lags` frames before frame `t`."""
        means = self.prior_means[t - self.lags : t][::-1].ravel()
        covariance = np.diag(self.prior_variances[t - self.lags : t][::-1].ravel())
        arrays = (np.stack([array] * self._state_count) for array in (means, covariance, 0.0))
        return _Gaussians(*arrays)

    def advance_window(
        self, states: _Gaussians, t: int, log_belief: FloatArray, retained_count: int
    ) -> _Gaussians:
        """Add frame `t` to the newest `retained_count` frames, given frame t - 1's `log_belief`."""
        size = retained_count * self._values.shape[1]
        check_array_size("imputation", len(self._sources), size**2, "use fewer joint states")
        log_priors = log_belief[self._sources] + self._log_transitions
        pairs = _Gaussians(
            states.means[self._sources, :size],
            states.covariances[self._sources, :size, :size],
            states.log_weights[self._sources] + log_priors,
        )
        merged = _merge_gaussians(self._observe_frame(pairs, t), self._starts)
        merged.log_weights[:] -= np.logaddexp.reduceat(log_priors, self._starts)
        # A state without predecessors has posterior 0, so any finite values will do.
        indices = np.zeros(self._state_count, np.intp)
        indices[self._targets] = np.arange(len(self._targets))
        return _Gaussians(*(array[indices] for array in merged))

    def _observe_frame(self, pairs: _Gaussians, t: int) -> _Gaussians:
        """Prepend frame `t` to the window of `pairs`, and condition on its observed features."""
        feature_count = self._values.shape[1]
        lag_size = self.lags * feature_count
        inputs = self._frames[t, feature_count + lag_size :]
        coefficients = self._parameters["coefficients"]
        slopes = np.zeros((len(coefficients), feature_count, pairs.means.shape[1]))
        if np.isnan(inputs).any():
            return _prepend_values(
                pairs, slopes, self.prior_means[t], np.diag(self.prior_variances[t])
            )
        slopes[..., :lag_size] = coefficients[..., :lag_size]
        offsets = self._parameters["intercepts"] + coefficients[..., lag_size:] @ inputs
        means, covariances, log_weights = _prepend_values(
            pairs, slopes, offsets, self._parameters["covariances"]
        )
        is_scored = not np.isnan(self._frames[t, feature_count:]).any()
        for feature in np.flatnonzero(~np.isnan(self._values[t])):
            errors = self._values[t, feature] - means[:, feature]
            variances = covariances[:, feature, feature]
            if not is_scored:
                log_weights = log_weights - (np.log(variances) + errors**2 / variances) / 2
            gains = covariances[:, feature] / variances[:, None]
            means = means + gains * errors[:, None]
            covariances = covariances - gains[:, :, None] * covariances[:, None, feature]
        return _Gaussians(means, covariances, log_weights)


def _prepend_values(
    window: _Gaussians, slopes: FloatArray, offsets: FloatArray, noise: FloatArray
) -> _Gaussians:
    """Return the joint of `slopes @ window + offsets`, with `noise` covariance, and `window`."""
    cross = slopes @ window.covariances
    covariances = np.block([[cross @ slopes.mT + noise, cross], [cross.mT, window.covariances]])
    means = np.hstack([np.matvec(slopes, window.means) + offsets, window.means])
    return _Gaussians(means, covariances, window.log_weights)


def _merge_gaussians(parts: _Gaussians, starts: np.ndarray) -> _Gaussians:
    """Match the moments of each weighted run of `parts` that begins at an index in `starts`."""
    run_lengths = np.diff(starts, append=len(parts.means))
    log_totals = np.logaddexp.reduceat(parts.log_weights, starts)
    weights = np.exp(parts.log_weights - log_totals.repeat(run_lengths))
    weights /= np.add.reduceat(weights, starts).repeat(run_lengths)
    means = np.add.reduceat(weights[:, None] * parts.means, starts)
    offsets = parts.means - means.repeat(run_lengths, axis=0)
    spreads = parts.covariances + offsets[:, :, None] * offsets[:, None]
    return _Gaussians(means, np.add.reduceat(weights[:, None, None] * spreads, starts), log_totals)
