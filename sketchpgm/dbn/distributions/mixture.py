"""Mixtures of diagonal Gaussians, for continuous observations.

The compiled engine evaluates them with the SIMD equivalent in `engines/compiled/gaussians.py`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import ParameterArrays
from sketchpgm.dbn.distributions.gaussian import MIN_WEIGHT
from sketchpgm.dbn.distributions.mixture_base import MixtureFamily
from sketchpgm.dbn.distributions.probability import sample_categorical
from sketchpgm.errors import NetworkError


class Moments(NamedTuple):
    """A mixture's expected sufficient statistics, centred on each component's current mean."""

    weight: FloatArray
    """(..., components) the expected frame count."""
    first: FloatArray
    """(..., components, features) the weighted sum of deviations."""
    second: FloatArray
    """(..., components, features) the weighted sum of squared deviations."""


class Mixture(MixtureFamily):
    """One mixture of diagonal Gaussians for each configuration of the parents.

    Parameters
    ----------
    name : str
        Unique within a network.
    shape : int or sequence of int
        The state count of each parent.
    features : int
        The dimension of an observation.
    components : int
        The number of Gaussians in each mixture.
    variance_floor : float or array_like of shape (features,), optional
        The minimum variance that training may produce. By default it is relative to the data.
    prior : float
        Dirichlet pseudo-counts for the component weights.

    Raises
    ------
    NetworkError
        If a size or `variance_floor` is not positive, or `prior` is negative.
    """

    def assign(self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        """Replace the parameters.

        Parameters
        ----------
        weights : array_like
            Broadcastable to (*shape, components). The last axis sums to 1.
        means, variances : array_like
            Broadcastable to (*shape, components, features).

        Raises
        ------
        NetworkError
            If an array does not broadcast, the weights do not sum to 1, or a variance is not
            positive.
        """
        self.load_arrays({"weights": weights, "means": means, "variances": variances})

    @property
    def variances(self) -> FloatArray:
        """(*shape, components, features) read-only variances."""
        return self._arrays["variances"]

    @property
    def free_parameter_count(self) -> int:
        return super().free_parameter_count - self.row_count

    def validate_parameters(self, arrays: ParameterArrays) -> ParameterArrays:
        if (minimum := arrays["variances"].min()) <= 0:
            raise NetworkError(f"{self.name}: variances must be positive, got {minimum:g}")
        return super().validate_parameters(arrays)

    def compute_statistics(
        self, parameters: ParameterArrays, frames: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        """Return the packed `Moments`, shape (K, components, 1 + 2 * features)."""
        scores = self._compute_component_log_densities(parameters, frames)
        weights = self._weigh_components(parameters, scores)[1] * occupancy.T[:, None]
        deviations = np.nan_to_num(frames.T - parameters["means"][..., None])
        squares = np.where(np.isnan(frames.T), parameters["variances"][..., None], deviations**2)
        sums = [np.matvec(deviations, weights), np.matvec(squares, weights)]
        return np.concatenate([weights.sum(axis=-1, keepdims=True), *sums], axis=-1)

    def estimate_parameters(
        self, parameters: ParameterArrays, statistics: FloatArray
    ) -> ParameterArrays:
        """Run the M-step. A component with negligible weight keeps its mean and variance."""
        moments, previous = self.unpack_statistics(statistics), parameters["variances"]
        is_used = moments.weight[..., None] > MIN_WEIGHT
        frame_counts = np.where(is_used, moments.weight[..., None], np.inf)
        mean_shift = moments.first / frame_counts
        variances = self._floor_variances(moments.second / frame_counts - mean_shift**2, previous)
        return {
            "weights": self._estimate_weights(moments.weight, parameters["weights"]),
            "means": parameters["means"] + mean_shift,
            "variances": np.where(is_used, variances, previous),
        }

    def unpack_statistics(self, packed: FloatArray) -> Moments:
        features = self.features
        return Moments(packed[..., 0], packed[..., 1:-features], packed[..., -features:])

    def update_parameters(self, moments: Moments, /) -> None:
        packed = np.concatenate([moments.weight[..., None], moments.first, moments.second], axis=-1)
        self.load_arrays(self.estimate_parameters(self._arrays, packed))

    def sample_rows(
        self, parameters: ParameterArrays, rows: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        index = rows, sample_categorical(parameters["weights"][rows], rng)
        return rng.normal(parameters["means"][index], np.sqrt(parameters["variances"][index]))

    def _convert_variances(self, variances: FloatArray) -> dict[str, FloatArray]:
        return {"variances": variances}

    def _compute_component_log_densities(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> FloatArray:
        means, variances = self._compute_component_moments(parameters, frames)
        terms = np.log(2 * np.pi * variances) + (frames.T - means) ** 2 / variances
        return -0.5 * np.nansum(terms, axis=2)

    def _compute_component_moments(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        return parameters["means"][..., None], parameters["variances"][..., None]
