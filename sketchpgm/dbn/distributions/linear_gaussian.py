"""Gaussians whose mean is linear in earlier observations and in inputs."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import InputSeries, ParameterArrays
from sketchpgm.dbn.distributions.gaussian import (
    ConditionedGaussians,
    GaussianFamily,
    condition_gaussians,
    regress_residuals,
    sample_gaussian_noise,
    validate_covariances,
)
from sketchpgm.dbn.distributions.probability import validate_size
from sketchpgm.errors import NetworkError


class LinearGaussian(GaussianFamily):
    """y[t] ~ Normal(intercepts + coefficients @ regressors[t], covariances), for each row.

    The R regressors are y[t - 1], ..., y[t - lags] and then the inputs at t. With a hidden parent
    this is switching regression or autoregression. The likelihood is conditional on the
    regressors, so a frame that lacks one, such as each of the first `lags`, is not scored.

    Parameters
    ----------
    name : str
        Unique within a network.
    shape : int or sequence of int
        The state count of each parent.
    features : int
        The dimension of an observation.
    lags : int
        The order of the autoregression.
    inputs : str or sequence of str
        The names of scalar series that `Evidence.inputs` supplies.
    variance_floor : float or array_like of shape (features,), optional
        The minimum variance that training may produce. By default it is relative to the data.

    Raises
    ------
    NetworkError
        If a size or `variance_floor` is out of range, or `inputs` are not distinct strings.
    """

    def __init__(
        self,
        name: str,
        shape: int | Sequence[int],
        features: int = 1,
        lags: int = 0,
        inputs: str | Sequence[str] = (),
        variance_floor: ArrayLike | None = None,
    ) -> None:
        self.lags = validate_size(name, "lags", lags, minimum=0)
        self.inputs = tuple(np.atleast_1d(np.array(inputs, object)))
        if len({item for item in self.inputs if isinstance(item, str)}) < len(self.inputs):
            raise NetworkError(f"{name}: inputs must be distinct names, got {inputs!r}")
        regressor_count = lags * validate_size(name, "features", features) + len(self.inputs)
        # Statistics are centred on this point, for accuracy with data far from the origin.
        self.regressor_center = np.zeros(regressor_count)
        super().__init__(
            name,
            shape,
            features,
            variance_floor,
            intercepts=np.zeros(features),
            coefficients=np.zeros((features, regressor_count)),
            covariances=np.eye(features),
        )

    def assign(
        self, intercepts: ArrayLike, coefficients: ArrayLike, covariances: ArrayLike
    ) -> None:
        """Replace the parameters.

        Parameters
        ----------
        intercepts : array_like
            Broadcastable to (*shape, features).
        coefficients : array_like
            Broadcastable to (*shape, features, lags * features + len(inputs)).
        covariances : array_like
            Broadcastable to (*shape, features, features).

        Raises
        ------
        NetworkError
            If an array does not broadcast, or a covariance is not symmetric positive definite.
        """
        self.load_arrays(
            {"intercepts": intercepts, "coefficients": coefficients, "covariances": covariances}
        )

    @property
    def intercepts(self) -> FloatArray:
        """(*shape, features) read-only intercepts."""
        return self._arrays["intercepts"]

    @property
    def coefficients(self) -> FloatArray:
        """(*shape, features, R) read-only coefficients: lag 1's features, lag 2's, the inputs."""
        return self._arrays["coefficients"]

    @property
    def covariances(self) -> FloatArray:
        """(*shape, features, features) read-only covariances of the noise."""
        return self._arrays["covariances"]

    @property
    def free_parameter_count(self) -> int:
        covariance_count = self.row_count * self.features * (self.features + 1) // 2
        return self.intercepts.size + self.coefficients.size + covariance_count

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {"lags": self.lags, "inputs": list(self.inputs)}

    def validate_parameters(self, arrays: ParameterArrays) -> ParameterArrays:
        validate_covariances(self.name, arrays["covariances"])
        return arrays

    def adapt_to_data(self, frames: FloatArray) -> None:
        super().adapt_to_data(frames)
        self.regressor_center = np.median(frames[:, self.features :], axis=0)

    def build_frames(self, values: FloatArray, inputs: InputSeries) -> FloatArray:
        sources = [*itertools.product(range(self.lags + 1), values.T)]
        sources += [(0, series) for series in self._list_inputs(inputs, len(values))]
        frames = np.empty((len(values), len(sources)))
        # NumPy copies whole columns faster than it joins short rows.
        for column, (lag, series) in zip(frames.T, sources, strict=True):
            column[:lag], column[lag:] = np.nan, series[: len(column[lag:])]
        return frames

    def compute_log_densities(self, parameters: ParameterArrays, frames: FloatArray) -> FloatArray:
        return self._condition_on_frames(parameters, frames)[1].log_densities.T

    def compute_statistics(
        self, parameters: ParameterArrays, frames: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        regressors = frames[:, self.features :] - self.regressor_center
        _, conditioned = self._condition_on_frames(parameters, frames)
        return conditioned.compute_second_moments(regressors.T, occupancy.T)

    def estimate_parameters(
        self, parameters: ParameterArrays, statistics: FloatArray
    ) -> ParameterArrays:
        corrections, covariances = regress_residuals(statistics, parameters["covariances"])
        offsets, slopes = corrections[..., 0], corrections[..., 1:]
        return {
            "intercepts": parameters["intercepts"] + offsets - slopes @ self.regressor_center,
            "coefficients": parameters["coefficients"] + slopes,
            "covariances": self._floor_covariances(covariances, parameters["covariances"]),
        }

    def start(self, frames: ArrayLike, rows: ArrayLike, seed: int = 0) -> None:
        """Estimate each row by least squares, starting from the moments of all `frames`."""
        _, center, scale = self._standardize_features(np.asarray(frames, float))
        self.assign(center, 0.0, np.diag(scale**2))
        super().start(frames, rows, seed)

    def compute_moments(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        predictions, conditioned = self._condition_on_frames(parameters, frames)
        values = frames[:, None, : self.features]
        means = (predictions + conditioned.residuals).transpose(2, 0, 1)
        variances = conditioned.compute_variances().transpose(2, 0, 1)
        means = np.where(np.isnan(values), means, values)
        return means, np.where(np.isnan(means), np.nan, variances)

    def sample_rows(
        self, parameters: ParameterArrays, rows: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        """Sample the intercept plus the noise, which is the value if all regressors are 0."""
        noise = sample_gaussian_noise(parameters["covariances"], rows, rng)
        return parameters["intercepts"][rows] + noise

    def sample_frames(
        self,
        parameters: ParameterArrays,
        rows: IntArray,
        rng: np.random.Generator,
        inputs: InputSeries | None = None,
        history: FloatArray | None = None,
    ) -> FloatArray:
        """Sample (T, features) consecutive observations. Without `history`, earlier ones are 0."""
        lags = self.lags
        lag_weights, input_weights = np.split(
            parameters["coefficients"], [lags * self.features], -1
        )
        series = np.reshape(self._list_inputs(inputs or {}, len(rows)), (-1, len(rows)))
        driven = np.matvec(input_weights[rows], series.T)
        earlier = np.zeros((lags, self.features)) if history is None else history[::-1][:lags][::-1]
        values = np.vstack([earlier, self.sample_rows(parameters, rows, rng) + driven])
        for frame, row in enumerate(rows if lags else ()):
            values[lags + frame] += lag_weights[row] @ values[frame : lags + frame][::-1].ravel()
        return values[lags:]

    def _condition_on_frames(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, ConditionedGaussians]:
        """Return the (K, features, T) predicted means, and the Gaussians around them."""
        values, regressors = frames[:, : self.features], frames[:, self.features :]
        means = parameters["intercepts"][..., None] + parameters["coefficients"] @ regressors.T
        return means, condition_gaussians(values, means, parameters["covariances"])

    def _list_inputs(self, inputs: InputSeries, frame_count: int) -> list[FloatArray]:
        """Return the (frame_count,) values of each declared input."""
        for name in self.inputs:
            if name not in inputs:
                raise NetworkError(f"{self.name}: the input {name!r} is absent; pass it in inputs=")
            if len(inputs[name]) != frame_count:
                raise NetworkError(
                    f"{self.name}: the input {name!r} has {len(inputs[name])} frames, "
                    f"but the sequence has {frame_count}"
                )
        return [inputs[name] for name in self.inputs]
