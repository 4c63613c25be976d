"""What mixtures of Gaussians have in common, whatever the form of their covariances."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.distributions.base import ParameterArrays
from sketchpgm.dbn.distributions.gaussian import GaussianFamily, fill_missing_features
from sketchpgm.dbn.distributions.probability import (
    compute_log,
    freeze_array,
    validate_probability_rows,
    validate_size,
)
from sketchpgm.errors import NetworkError

_MAX_INITIALIZATION_FRAMES = 2_000


class MixtureFamily(GaussianFamily):
    """The component weights and means of `Mixture` and `FullCovarianceMixture`."""

    def __init__(
        self,
        name: str,
        shape: int | Sequence[int],
        features: int,
        components: int = 3,
        variance_floor: ArrayLike | None = None,
        prior: float = 0.0,
    ) -> None:
        self.components = validate_size(name, "components", components)
        if not prior >= 0:
            raise NetworkError(f"{name}: prior must not be negative, got {prior!r}")
        self.prior = prior
        means = np.zeros((components, validate_size(name, "features", features)))
        super().__init__(
            name,
            shape,
            features,
            variance_floor,
            weights=np.full(components, 1 / components),
            means=means,
            **self._convert_variances(np.ones(means.shape)),
        )

    @property
    def weights(self) -> FloatArray:
        """(*shape, components) read-only component weights."""
        return self._arrays["weights"]

    @property
    def means(self) -> FloatArray:
        """(*shape, components, features) read-only means."""
        return self._arrays["means"]

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {"components": self.components, "prior": self.prior}

    def validate_parameters(self, arrays: ParameterArrays) -> ParameterArrays:
        weights = freeze_array(validate_probability_rows(self.name, arrays["weights"]))
        return {**arrays, "weights": weights}

    def compute_log_prior(self) -> float:
        return self.prior * float(compute_log(self.weights).sum()) if self.prior else 0.0

    def compute_log_densities(self, parameters: ParameterArrays, frames: FloatArray) -> FloatArray:
        component_scores = self._compute_component_log_densities(parameters, frames)
        return self._weigh_components(parameters, component_scores)[0].T

    def compute_moments(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        component_scores = self._compute_component_log_densities(parameters, frames)
        responsibilities = self._weigh_components(parameters, component_scores)[1][:, :, None]
        means, variances = self._compute_component_moments(parameters, frames)
        mean = (responsibilities * means).sum(axis=1)
        variance = (responsibilities * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)
        is_missing = np.isnan(frames[:, None])
        return (
            np.where(is_missing, mean.transpose(2, 0, 1), frames[:, None]),
            is_missing * variance.transpose(2, 0, 1),
        )

    def start(self, frames: ArrayLike, rows: ArrayLike, seed: int = 0) -> None:
        """Fit each row's mixture to its frames with scikit-learn's diagonal `GaussianMixture`.

        A row with too few distinct frames gets the variance of all the frames.

        Parameters
        ----------
        frames : array_like, shape (T, features)
            NaN marks a missing feature.
        rows : array_like of int, shape (T,)
            The flat parent configuration of each frame.
        seed : int

        Raises
        ------
        NetworkError
            If `frames` is empty, infinite, or of another shape.
        """
        frames, rows = np.asarray(frames, float), np.asarray(rows)
        if frames.shape != (len(rows), self.features) or not len(rows) or np.isinf(frames).any():
            raise NetworkError(
                f"{self.name}: frames must be finite numbers of shape ({len(rows)}, "
                f"{self.features}) with at least 1 frame, got shape {frames.shape}"
            )
        rng = np.random.default_rng(seed)
        standardized, center, scale = self._standardize_features(frames)
        shape = (self.row_count, self.components, self.features)
        weights = np.full(shape[:2], 1 / self.components)
        means, variances = rng.normal(0, 0.1, shape), np.ones(shape)
        for row in range(self.row_count):
            indices = rng.permutation(np.flatnonzero(rows == row))
            row_frames = fill_missing_features(standardized[indices[:_MAX_INITIALIZATION_FRAMES]])
            if self.components == 1 and (row_frames != row_frames[:1]).any():
                means[row], variances[row] = row_frames.mean(axis=0), row_frames.var(axis=0)
            elif len(np.unique(row_frames, axis=0)) > self.components:
                weights[row], means[row], variances[row] = _fit_diagonal_mixture(
                    row_frames, self.components, seed
                )
            elif len(row_frames):
                means[row] += row_frames.mean(axis=0)
        spread = self._convert_variances(np.maximum(scale**2 * variances, self.effective_floor))
        self.load_rows(slice(None), {"weights": weights, "means": center + scale * means, **spread})

    def _weigh_components(
        self, parameters: ParameterArrays, component_scores: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the (K, T) log densities and the (K, components, T) responsibilities."""
        if self.components == 1:
            return component_scores[:, 0], np.ones(component_scores.shape)
        scores = component_scores + compute_log(parameters["weights"])[..., None]
        maxima = scores.max(axis=1, keepdims=True)
        densities = np.exp(scores - maxima)
        totals = densities.sum(axis=1, keepdims=True)
        return (maxima + np.log(totals))[:, 0], densities / totals

    def _estimate_weights(self, frame_counts: FloatArray, previous: FloatArray) -> FloatArray:
        counts = frame_counts + self.prior
        row_sums = counts.sum(axis=-1, keepdims=True)
        return np.divide(counts, row_sums, out=previous.copy(), where=row_sums > 0)

    @abstractmethod
    def _convert_variances(self, variances: FloatArray) -> dict[str, FloatArray]:
        """Return the named parameter for diagonal `variances` (..., features)."""

    @abstractmethod
    def _compute_component_log_densities(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> FloatArray:
        """Return each Gaussian's log density of the observed features, (K, components, T)."""

    @abstractmethod
    def _compute_component_moments(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the missing features' means and variances, (K, components, features, T or 1)."""


def _fit_diagonal_mixture(
    frames: FloatArray, component_count: int, seed: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the weights, means and variances after a few EM iterations on independent frames."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    estimator = GaussianMixture(
        component_count,
        covariance_type="diag",
        init_params="k-means++",
        max_iter=10,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(frames)
    return estimator.weights_, estimator.means_, estimator.covariances_
