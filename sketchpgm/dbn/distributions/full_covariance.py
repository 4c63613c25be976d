"""Mixtures of Gaussians with full covariance matrices."""

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import EmissionFamily, ParameterArrays
from sketchpgm.dbn.distributions.gaussian import (
    ConditionedGaussians,
    condition_gaussians,
    regress_residuals,
    sample_gaussian_noise,
    validate_covariances,
)
from sketchpgm.dbn.distributions.mixture_base import MixtureFamily
from sketchpgm.dbn.distributions.probability import sample_categorical


class FullCovarianceMixture(MixtureFamily):
    """One mixture of Gaussians with correlated features for each configuration of the parents.

    The parameters are those of `Mixture`. `variance_floor` applies in every direction.
    """

    def assign(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        """Replace the parameters.

        Parameters
        ----------
        weights : array_like
            Broadcastable to (*shape, components). The last axis sums to 1.
        means : array_like
            Broadcastable to (*shape, components, features).
        covariances : array_like
            Broadcastable to (*shape, components, features, features).

        Raises
        ------
        NetworkError
            If an array does not broadcast, the weights do not sum to 1, or a covariance is not
            symmetric positive definite.
        """
        self.load_arrays({"weights": weights, "means": means, "covariances": covariances})

    @property
    def covariances(self) -> FloatArray:
        """(*shape, components, features, features) read-only covariances."""
        return self._arrays["covariances"]

    @property
    def free_parameter_count(self) -> int:
        per_component = 1 + self.features + self.features * (self.features + 1) // 2
        return self.row_count * (self.components * per_component - 1)

    def validate_parameters(self, arrays: ParameterArrays) -> ParameterArrays:
        validate_covariances(self.name, arrays["covariances"])
        return super().validate_parameters(arrays)

    def start(self, frames: ArrayLike, rows: ArrayLike, seed: int = 0) -> None:
        """Fit diagonal mixtures to each row's frames, and then estimate the correlations."""
        super().start(frames, rows, seed)
        EmissionFamily.start(self, frames, rows)

    def compute_statistics(
        self, parameters: ParameterArrays, frames: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        """Return the (K, components, D, D) second moments of (1, frame - mean)."""
        shape = parameters["weights"].shape
        conditioned = self._condition_on_frames(parameters, frames)
        scores = conditioned.log_densities.reshape(*shape, -1)
        weights = self._weigh_components(parameters, scores)[1] * occupancy.T[:, None]
        no_regressors = np.empty((0, len(frames)))
        moments = conditioned.compute_second_moments(
            no_regressors, weights.reshape(-1, len(frames))
        )
        return moments.reshape(*shape, *moments.shape[1:])

    def estimate_parameters(
        self, parameters: ParameterArrays, statistics: FloatArray
    ) -> ParameterArrays:
        corrections, covariances = regress_residuals(statistics, parameters["covariances"])
        return {
            "weights": self._estimate_weights(statistics[..., 0, 0], parameters["weights"]),
            "means": parameters["means"] + corrections[..., 0],
            "covariances": self._floor_covariances(covariances, parameters["covariances"]),
        }

    def sample_rows(
        self, parameters: ParameterArrays, rows: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        index = rows, sample_categorical(parameters["weights"][rows], rng)
        noise = sample_gaussian_noise(parameters["covariances"], index, rng)
        return parameters["means"][index] + noise

    def _convert_variances(self, variances: FloatArray) -> dict[str, FloatArray]:
        return {"covariances": variances[..., None] * np.eye(variances.shape[-1])}

    def _condition_on_frames(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> ConditionedGaussians:
        """Evaluate the K * components Gaussians."""
        means = parameters["means"].reshape(-1, self.features, 1)
        covariances = parameters["covariances"].reshape(-1, self.features, self.features)
        return condition_gaussians(frames, means, covariances)

    def _compute_component_log_densities(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> FloatArray:
        log_densities = self._condition_on_frames(parameters, frames).log_densities
        return log_densities.reshape(*parameters["weights"].shape, -1)

    def _compute_component_moments(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        conditioned = self._condition_on_frames(parameters, frames)
        shape = (*parameters["means"].shape, -1)
        means = parameters["means"][..., None] + conditioned.residuals.reshape(shape)
        return means, conditioned.compute_variances().reshape(shape)
