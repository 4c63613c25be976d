"""The evaluators of the Gaussian families, which convert their parameters for `densities.py`."""

import math
from abc import ABC, abstractmethod
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray, allocate_aligned
from sketchpgm.dbn.distributions.base import EmissionEvaluator, ParameterArrays, StatisticsFunction
from sketchpgm.dbn.distributions.linear_gaussian import LinearGaussian
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.engines.compiled.densities import (
    FRAME_LANES,
    MOMENT_FRAMES,
    accumulate_moments,
    fill_log_densities,
)


class GaussianEvaluator(ABC):
    """The `EmissionEvaluator` of K mixtures of C Gaussians. Frames have D = F + R values.

    Parameters
    ----------
    fallback : EmissionEvaluator
        Evaluates the frames that `_find_excluded_frames` selects.
    weights : ndarray, shape (K, C)
    centers : ndarray, shape (K, C, D)
        The means if every regressor is 0, and then R zeros.
    deviations : ndarray, shape (K, C, F)
        The standard deviation of each feature, given the features before it.
    factors : ndarray, shape (K, C, terms)
        The entries of the (F, D) matrix that whitens a frame minus `centers`.
    positions : tuple of ndarray
        The (terms,) rows and columns of those entries, in row-major order.
    """

    def __init__(
        self,
        fallback: EmissionEvaluator,
        weights: FloatArray,
        centers: FloatArray,
        deviations: FloatArray,
        factors: FloatArray,
        positions: tuple[IntArray, ...],
    ) -> None:
        self._fallback, self._centers = fallback, np.array(centers, order="C")
        features, columns = positions
        log_peaks = -np.log(math.sqrt(2 * np.pi) * deviations)
        terms = [centers[..., columns], factors * math.sqrt(0.5), log_peaks[..., features]]
        self._density_parameters = (
            np.ascontiguousarray(compute_log(weights)),
            np.ascontiguousarray(np.stack(terms, axis=-1)),
            columns.copy(),
            np.append(features[1:] - features[:-1], 1),
        )

    def compute_log_scores(self, values: FloatArray) -> FloatArray:
        """Return the (T, K) log densities of the frames `values` (T, D)."""
        return self._evaluate_frames(values, keeps_responsibilities=False)[0]

    def evaluate_for_training(self, values: FloatArray) -> tuple[FloatArray, StatisticsFunction]:
        """Return the log densities, and the equivalent of the family's `compute_statistics`."""
        return self._evaluate_frames(values, keeps_responsibilities=self._centers.shape[1] > 1)

    def _evaluate_frames(
        self, frames: FloatArray, keeps_responsibilities: bool
    ) -> tuple[FloatArray, StatisticsFunction]:
        row_count, component_count, value_count = self._centers.shape
        padded_count = len(frames) + -len(frames) % FRAME_LANES
        stride = keeps_responsibilities * component_count * FRAME_LANES
        size = max(padded_count // FRAME_LANES * row_count * stride, component_count * FRAME_LANES)
        buffer = allocate_aligned(size + value_count * FRAME_LANES)
        log_densities = np.empty((padded_count, row_count))[: len(frames)]
        fill_log_densities(
            self._density_parameters, frames, buffer[size:], buffer, stride, log_densities
        )
        compute_statistics = partial(self._compute_statistics, frames, buffer)
        if not _has_nan(frames):
            return log_densities, compute_statistics
        excluded = np.flatnonzero(self._find_excluded_frames(np.isnan(frames)))
        log_densities[excluded], compute_rest = self._fallback.evaluate_for_training(
            frames[excluded]
        )

        def compute_all_statistics(occupancy: FloatArray) -> FloatArray:
            included = occupancy.copy()
            included[excluded] = 0
            return compute_statistics(included) + compute_rest(occupancy[excluded])

        return log_densities, compute_all_statistics

    @abstractmethod
    def _find_excluded_frames(self, is_missing: BoolArray) -> BoolArray:
        """Return the (T,) mask of the frames whose missing values the kernels cannot handle."""

    @abstractmethod
    def _compute_statistics(
        self, frames: FloatArray, responsibilities: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        """Return the family's statistics, given the (T, K) posteriors of the rows."""


class DiagonalEvaluator(GaussianEvaluator):
    """The evaluator of a `Mixture`. Its kernels marginalise missing features out."""

    def __init__(self, fallback: EmissionEvaluator, parameters: ParameterArrays) -> None:
        self._variances, means = parameters["variances"], parameters["means"]
        deviations, diagonal = np.sqrt(self._variances), np.diag_indices(means.shape[-1])
        super().__init__(
            fallback, parameters["weights"], means, deviations, 1 / deviations, diagonal
        )

    def _find_excluded_frames(self, is_missing: BoolArray) -> BoolArray:
        return is_missing.all(axis=1)

    def _compute_statistics(
        self, frames: FloatArray, responsibilities: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        """Return the packed `Moments`."""
        centers, features = self._centers, range(frames.shape[1])
        pairs = [(-1, -1), *((i, -1) for i in features), *((i, i) for i in features)]
        no_coefficients = np.empty((*centers.shape, 0))
        sum_products = partial(_sum_products, responsibilities, occupancy, no_coefficients)
        sums = sum_products(frames, centers, pairs)
        if _has_nan(frames):  # A missing feature's expected squared deviation is its variance.
            is_missing, zeros = np.isnan(frames).astype(float), np.zeros(centers.shape)
            missing_weights = sum_products(is_missing, zeros, [(i, -1) for i in features])
            sums[..., -len(features) :] += missing_weights * self._variances
        return sums


class CovarianceEvaluator(GaussianEvaluator):
    """The evaluator of a `FullCovarianceMixture`, or of the `LinearGaussian` `regression`."""

    def __init__(
        self,
        fallback: EmissionEvaluator,
        parameters: ParameterArrays,
        regression: LinearGaussian | None = None,
    ) -> None:
        self._regression = regression
        if regression is None:
            weights, means = parameters["weights"], parameters["means"]
            covariances, slopes = parameters["covariances"], np.empty((*means.shape, 0))
        else:
            keys = "intercepts", "coefficients", "covariances"
            means, slopes, covariances = (parameters[key][:, None] for key in keys)
            weights = np.ones((len(means), 1))
        *shape, feature_count, regressor_count = slopes.shape
        self._coefficients = np.zeros((*shape, feature_count + regressor_count, regressor_count))
        self._coefficients[..., :feature_count, :] = slopes
        cholesky = np.linalg.cholesky(covariances)
        inverse = np.linalg.inv(cholesky)
        whitening = np.concatenate([inverse, -inverse @ slopes], axis=-1)
        is_used = np.tri(feature_count, feature_count + regressor_count) > 0
        is_used[:, feature_count:] = True
        centers = np.concatenate([means, np.zeros((*shape, regressor_count))], axis=-1)
        deviations, factors = cholesky.diagonal(axis1=-2, axis2=-1), whitening[..., is_used]
        super().__init__(fallback, weights, centers, deviations, factors, is_used.nonzero())

    def _find_excluded_frames(self, is_missing: BoolArray) -> BoolArray:
        return is_missing @ np.ones(is_missing.shape[1]) > 0  # Faster than `any` on short rows.

    def _compute_statistics(
        self, frames: FloatArray, responsibilities: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        """Return the second moments of (1, centred regressors, residual)."""
        *shape, value_count, regressor_count = self._coefficients.shape
        centers, feature_count = self._centers.copy(), value_count - regressor_count
        if self._regression is not None:
            centers[..., feature_count:] = self._regression.regressor_center
        order = np.array([-1, *range(feature_count, value_count), *range(feature_count)])
        rows, columns = np.tri(len(order)).nonzero()
        pairs = np.column_stack([order[rows], order[columns]])
        sums = _sum_products(
            responsibilities, occupancy, self._coefficients, frames, centers, pairs
        )
        moments = np.empty((*shape, len(order), len(order)))
        moments[..., rows, columns] = moments[..., columns, rows] = sums
        return moments if self._regression is None else moments[:, 0]


def _has_nan(frames: FloatArray) -> bool:
    return math.isnan(np.vdot(frames, frames))  # Faster than `np.isnan(frames).any()`.


def _sum_products(
    responsibilities: FloatArray,
    occupancy: FloatArray,
    coefficients: FloatArray,
    frames: FloatArray,
    centers: FloatArray,
    pairs: ArrayLike,
) -> FloatArray:
    """Return the sums of `accumulate_moments`. In `pairs`, the index -1 is the constant 1."""
    indices = np.mod(pairs, frames.shape[1] + 1)
    values = allocate_aligned((2 * frames.shape[1] + 3) * MOMENT_FRAMES)
    values[:], sums = 1, np.zeros((*centers.shape[:2], len(indices)))
    parameters, occupancy = (centers, coefficients, indices), np.ascontiguousarray(occupancy)
    accumulate_moments(parameters, frames, occupancy, responsibilities, values, sums)
    return sums
