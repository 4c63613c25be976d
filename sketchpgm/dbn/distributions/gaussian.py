"""What the Gaussian families share: the variance floor, conditioning and least squares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.distributions.probability import broadcast_parameter
from sketchpgm.errors import NetworkError

MIN_WEIGHT = 1e-10
"""A Gaussian with a smaller expected frame count keeps its parameters in the M-step."""

_RELATIVE_FLOOR = 1e-6
_MIN_EIGENVALUE_RATIO = 1e-12


class GaussianFamily(EmissionFamily):
    """A family whose trained variances have a floor, which is relative to the data by default."""

    def __init__(
        self,
        name: str,
        shape: int | Sequence[int],
        features: int,
        variance_floor: ArrayLike | None,
        **placeholders: ArrayLike,
    ) -> None:
        super().__init__(name, shape, features, **placeholders)
        self.variance_floor: FloatArray | None = None
        self._data_floor = np.full(features, _RELATIVE_FLOOR**2)
        if variance_floor is not None:
            floor = broadcast_parameter(name, "variance_floor", variance_floor, (features,))
            if (floor <= 0).any():
                raise NetworkError(
                    f"{name}: variance_floor must be positive, got {variance_floor!r}"
                )
            self.variance_floor = floor

    @property
    def effective_floor(self) -> FloatArray:
        """(features,) `variance_floor`, or else the floor derived from the last training data."""
        return self._data_floor if self.variance_floor is None else self.variance_floor

    def adapt_to_data(self, frames: FloatArray) -> None:
        if self.variance_floor is None:
            self._data_floor = np.array([*map(_compute_data_floor, frames.T[: self.features])])

    def get_settings(self) -> dict[str, Any]:
        floor = None if self.variance_floor is None else self.variance_floor.tolist()
        return super().get_settings() | {"variance_floor": floor}

    def _standardize_features(
        self, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the features of `frames` as z-scores, and their means and floored deviations."""
        values = frames[:, : self.features]
        filled = fill_missing_features(values)
        center = filled.mean(axis=0)
        scale = np.sqrt(np.maximum(filled.var(axis=0), self.effective_floor))
        return (values - center) / scale, center, scale

    def _floor_variances(self, variances: FloatArray, previous: FloatArray) -> FloatArray:
        """Apply the floor. A derived floor yields to `previous`, so EM stays monotonic."""
        if self.variance_floor is None:
            return np.maximum(variances, np.minimum(self._data_floor, previous))
        return np.maximum(variances, self.variance_floor)

    def _floor_covariances(self, covariances: FloatArray, previous: FloatArray) -> FloatArray:
        """Apply the floor to the eigenvalues of `covariances` (..., features, features)."""
        deviations = np.sqrt(self.effective_floor)
        units = np.outer(deviations, deviations)
        eigenvalues, eigenvectors = np.linalg.eigh(covariances / units)
        floor = np.ones(1)
        if self.variance_floor is None and eigenvalues.min() < 1:
            floor = np.minimum(1, np.linalg.eigvalsh(previous / units)[..., :1])
        floor = np.maximum(floor, _MIN_EIGENVALUE_RATIO * eigenvalues[..., -1:])
        scaled = eigenvectors * np.sqrt(np.maximum(eigenvalues, floor))[..., None, :]
        return scaled @ scaled.mT * units


def _compute_data_floor(values: FloatArray) -> float:
    """Return the variance floor for one feature's `values` (T,), in their squared units.

    The scale is the median change between frames, which outliers and distant states do not
    inflate. Rounded data also get the variance of the rounding error: below it, a Gaussian on one
    repeated value would outscore the true model.
    """
    values = values[~np.isnan(values)]
    changes = np.abs(np.diff(values))
    if not changes.any():
        return _RELATIVE_FLOOR * (float(values[0]) ** 2 if values.any() else 1.0)
    gaps = np.diff(np.sort(values))
    resolution = gaps[gaps > 0].min()
    return float(max(_RELATIVE_FLOOR * np.median(changes[changes > 0]) ** 2, resolution**2 / 12))


def fill_missing_features(values: FloatArray) -> FloatArray:
    """Replace each NaN of `values` (T, features) by its feature's mean, or by 0 if it has none."""
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values
    means = np.nansum(values, axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    return np.where(is_missing, means, values)


def validate_covariances(distribution_name: str, covariances: FloatArray) -> None:
    """Raise `NetworkError` unless every matrix is symmetric and positive definite."""
    try:
        scales = np.linalg.norm(np.linalg.cholesky(covariances), axis=-1, keepdims=True)
    except np.linalg.LinAlgError:
        raise NetworkError(
            f"{distribution_name}: covariances must be positive definite matrices of shape "
            f"{covariances.shape[-2:]}"
        ) from None
    if (np.abs(covariances - covariances.mT) > 1e-8 * scales * scales.mT).any():
        raise NetworkError(f"{distribution_name}: covariances must be symmetric")


class ConditionedGaussians(NamedTuple):
    """N Gaussians, conditioned on the observed features of each of T frames."""

    log_densities: FloatArray
    """(N, T) of the observed features."""
    residuals: FloatArray
    """(N, features, T) value minus mean, with its expectation where the value is missing."""
    incomplete: list[tuple[IntArray, FloatArray]]
    """For each pattern of missing features, its frames and the (N, features, features)
    covariance of their residuals."""

    def compute_variances(self) -> FloatArray:
        """Return the (N, features, T) variances of `residuals`, which are 0 where observed."""
        variances = np.zeros(self.residuals.shape)
        for frames, covariances in self.incomplete:
            variances[..., frames] = covariances.diagonal(axis1=1, axis2=2)[..., None]
        return variances

    def compute_second_moments(self, regressors: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the sum of weight * E[v v'] for v = (1, regressors, residual), shape (N, D, D).

        `regressors` is (R, T) and `weights` is (N, T).
        """
        gaussian_count, feature_count, frame_count = self.residuals.shape
        vectors = np.ones((gaussian_count, 1 + len(regressors) + feature_count, frame_count))
        vectors[:, 1:-feature_count], vectors[:, -feature_count:] = regressors, self.residuals
        moments = vectors * weights[:, None] @ vectors.mT
        for frames, covariances in self.incomplete:
            weight = weights[:, frames].sum(axis=1)[:, None, None]
            moments[:, -feature_count:, -feature_count:] += weight * covariances
        return moments


def condition_gaussians(
    values: FloatArray, means: FloatArray, covariances: FloatArray
) -> ConditionedGaussians:
    """Evaluate N Gaussians on `values` (T, features), in which NaN marks a missing feature.

    `means` broadcasts to (N, features, T), and `covariances` is (N, features, features).
    """
    residuals = np.ascontiguousarray(values.T) - means
    is_missing = np.isnan(values)
    if not is_missing.any():
        return ConditionedGaussians(_compute_log_densities(residuals, covariances), residuals, [])
    log_densities, incomplete = np.empty((len(covariances), len(values))), []
    order = np.lexsort(is_missing.T)
    for frames in np.split(order, np.flatnonzero(np.diff(is_missing[order], axis=0).any(1)) + 1):
        is_observed = ~is_missing[frames[0]]
        cross = covariances[:, is_observed]
        marginal, observed = cross[..., is_observed], residuals[..., frames][:, is_observed]
        log_densities[:, frames] = _compute_log_densities(observed, marginal)
        if not is_observed.all():
            gain = np.linalg.solve(marginal, cross).mT
            residuals[..., frames] = gain @ observed
            remaining = (covariances - gain @ cross) * np.outer(~is_observed, ~is_observed)
            incomplete.append((frames, remaining))
    return ConditionedGaussians(log_densities, residuals, incomplete)


def _compute_log_densities(residuals: FloatArray, covariances: FloatArray) -> FloatArray:
    factors = np.linalg.cholesky(covariances)
    whitened = np.linalg.inv(factors) @ residuals
    log_peaks = -np.log(np.sqrt(2 * np.pi) * factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
    return log_peaks[:, None] - 0.5 * np.einsum("nft,nft->nt", whitened, whitened)


def regress_residuals(
    moments: FloatArray, covariances: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Solve the weighted least squares problem of `ConditionedGaussians.compute_second_moments`.

    Returns
    -------
    corrections : ndarray, shape (..., features, 1 + R)
        To add to the intercepts and the coefficients. Collinear regressors get the smallest one.
    covariances : ndarray, shape (..., features, features)
        Of the residuals after the correction; the argument where the weight is negligible.
    """
    split = moments.shape[-1] - covariances.shape[-1]
    is_used = moments[..., :1, :1] > MIN_WEIGHT
    moments = moments / np.where(is_used, moments[..., :1, :1], np.inf)
    gram, cross = moments[..., :split, :split], moments[..., split:, :split]
    scales = np.sqrt(gram.diagonal(axis1=-2, axis2=-1))[..., None]
    units = np.where(scales * scales.mT > 0, scales * scales.mT, np.inf)
    inverse = np.linalg.pinv(gram / units, _MIN_EIGENVALUE_RATIO, hermitian=True) / units
    corrections = cross @ inverse
    remaining = moments[..., split:, split:] - corrections @ cross.mT
    return corrections, np.where(is_used, remaining, covariances)


def sample_gaussian_noise(
    covariances: FloatArray, indices: IntArray | tuple[IntArray, IntArray], rng: np.random.Generator
) -> FloatArray:
    """Sample (T, features) values of mean 0, each with its matrix of `covariances[indices]`."""
    factors = np.linalg.cholesky(covariances)[indices]
    return np.matvec(factors, rng.normal(size=factors.shape[:2]))
