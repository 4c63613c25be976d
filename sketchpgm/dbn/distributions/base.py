"""The interfaces that probability tables and emission families implement."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.dbn.distributions.probability import broadcast_parameter, validate_size
from sketchpgm.errors import NetworkError

type ParameterArrays = Mapping[str, FloatArray]
"""Parameter arrays by name, with the keys of `Distribution.to_arrays`."""

type InputSeries = Mapping[str, FloatArray]
"""The (T,) values of each input, by name."""

type StatisticsFunction = Callable[[FloatArray], FloatArray]
"""Maps the (T, K) posteriors of K rows to their (K, *statistics_shape) sufficient statistics."""


class Parent(NamedTuple):
    """A reference to a variable in the current slice or, if `previous`, in the previous slice."""

    name: str
    previous: bool = False

    def __str__(self) -> str:
        return f"prev({self.name})" if self.previous else self.name


def prev(name: str) -> Parent:
    """Return a reference to the variable `name` in the previous slice."""
    return Parent(name, previous=True)


class Distribution[Statistics](ABC):
    """Named parameters, with one row for each configuration of the parents.

    Using one object in several conditionals ties them: they share parameters and EM statistics.

    Attributes
    ----------
    name : str
        Unique within a network.
    parent_shape : tuple of int
        The state count of each parent.
    is_initialized : bool
        False while the parameters are placeholders that `fit` must initialise.
    revision : int
        Incremented on every parameter change, to invalidate caches of derived values.
    """

    def __init__(self, name: str, parent_shape: tuple[int, ...]) -> None:
        self.name = name
        self.parent_shape = parent_shape
        self.is_initialized = True
        self.revision = 0

    def given(self, *parents: str | Parent | int) -> Given:
        """Bind a parent to each axis of `parent_shape`.

        Parameters
        ----------
        *parents : str, Parent or int
            A variable name, `prev(name)`, or an integer that fixes the axis at that index.

        Returns
        -------
        Given
        """
        return Given(
            self, tuple(Parent(parent) if isinstance(parent, str) else parent for parent in parents)
        )

    @property
    def row_count(self) -> int:
        """The number of parent configurations."""
        return math.prod(self.parent_shape)

    @property
    def is_learnable(self) -> bool:
        """Whether training can change any parameter."""
        return True

    @property
    @abstractmethod
    def free_parameter_count(self) -> int:
        """The number of independent parameters that training can change."""

    @property
    @abstractmethod
    def statistics_shape(self) -> tuple[int, ...]:
        """The shape of one row's packed sufficient statistics."""

    @abstractmethod
    def to_arrays(self) -> dict[str, FloatArray]:
        """Return the parameters by name. The leading axes of each array are `parent_shape`."""

    @abstractmethod
    def load_arrays(self, arrays: ParameterArrays) -> None:
        """Replace the parameters by `arrays`, which has the keys of `to_arrays`."""

    @abstractmethod
    def unpack_statistics(self, packed: FloatArray) -> Statistics:
        """Convert `packed` (*parent_shape, *statistics_shape) for `update_parameters`."""

    @abstractmethod
    def update_parameters(self, statistics: Statistics, /) -> None:
        """Run the M-step on the expected sufficient `statistics`."""

    @abstractmethod
    def compute_log_prior(self) -> float:
        """Return the log prior density of the parameters, up to a constant."""

    @abstractmethod
    def sample_rows(
        self, parameters: ParameterArrays, rows: IntArray, rng: np.random.Generator
    ) -> np.ndarray:
        """Sample one value for each index in `rows`, which selects the first parameter axis."""

    def flatten_rows(self) -> dict[str, FloatArray]:
        """Return `to_arrays()` with one leading axis of `row_count` rows."""
        return {
            key: array.reshape(self.row_count, *array.shape[len(self.parent_shape) :])
            for key, array in self.to_arrays().items()
        }

    def load_rows(self, rows: np.ndarray | slice, parameters: ParameterArrays) -> None:
        """Replace the flat `rows` by `parameters`, whose arrays have one entry for each."""
        arrays = {}
        for key, array in self.flatten_rows().items():
            updated = array.copy()
            updated[rows] = parameters[key]
            arrays[key] = updated.reshape(self.parent_shape + updated.shape[1:])
        self.load_arrays(arrays)


class EmissionFamily(Distribution[Any]):
    """The interface of a distribution over `features` numbers per frame.

    A subclass implements `compute_log_densities`, `compute_statistics`, `estimate_parameters` and
    `sample_rows`. They are pure functions of `parameters`, whose arrays have one leading axis of
    K rows in place of `parent_shape`. Missing frames are never passed to the first two.

    Parameters
    ----------
    name : str
        Unique within a network.
    shape : int or sequence of int
        The state count of each parent.
    features : int
        The dimension of an observation.
    **placeholders : array_like
        Valid parameters for one row. They define the name and the shape of each parameter.

    Attributes
    ----------
    lags : int
        The number of earlier observations that a frame depends on.
    inputs : tuple of str
        The names of the input series that a frame depends on.

    Raises
    ------
    NetworkError
        If `shape` or `features` is not positive.
    """

    lags = 0
    inputs: tuple[str, ...] = ()

    def __init__(
        self, name: str, shape: int | Sequence[int], features: int, **placeholders: ArrayLike
    ) -> None:
        sizes = np.atleast_1d(shape).tolist()
        super().__init__(name, tuple(validate_size(name, "shape", size) for size in sizes))
        self.features = validate_size(name, "features", features)
        self._row_shapes = {key: np.shape(value) for key, value in placeholders.items()}
        self.load_arrays(placeholders)
        self.is_initialized = False

    @abstractmethod
    def compute_log_densities(self, parameters: ParameterArrays, frames: FloatArray) -> FloatArray:
        """Return log P(frame | row), shape (T, K). NaN marks a missing feature of `frames`."""

    @abstractmethod
    def compute_statistics(
        self, parameters: ParameterArrays, frames: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        """Return (K, ...) sufficient statistics: sums over `frames`, weighted by (T, K)."""

    @abstractmethod
    def estimate_parameters(
        self, parameters: ParameterArrays, statistics: FloatArray
    ) -> ParameterArrays:
        """Run the M-step for K rows that have frames. `parameters` gave the `statistics`."""

    def compute_moments(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the (T, K, features) means and variances, given the features that are not NaN.

        Only forecasts and imputation need this method.
        """
        raise NetworkError(f"{self.name}: {type(self).__name__} does not define compute_moments")

    def validate_parameters(self, arrays: ParameterArrays) -> ParameterArrays:
        """Return the finite, broadcast `arrays`, or raise `NetworkError` if they are invalid."""
        return arrays

    def adapt_to_data(self, frames: FloatArray) -> None:
        """Derive settings that depend on the data's units. `fit` calls this once, before EM."""

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments after `name` and `shape`, as plain values."""
        return {"features": self.features}

    def build_frames(self, values: FloatArray, inputs: InputSeries) -> FloatArray:
        """Return the frames that the other methods take: `values` (T, features), then regressors.

        Raises
        ------
        NetworkError
            If a value is outside the family's support, or an input is absent.
        """
        return values

    def find_observed_frames(self, frames: FloatArray) -> BoolArray:
        """Return the (T,) mask of the frames that have a feature and all their regressors."""
        is_missing = np.isnan(frames)
        if not is_missing.any():  # Much faster than the reductions along short rows.
            return np.ones(len(frames), bool)
        features, regressors = is_missing[:, : self.features], is_missing[:, self.features :]
        return ~(features.all(axis=1) | regressors.any(axis=1))

    def sample_frames(
        self,
        parameters: ParameterArrays,
        rows: IntArray,
        rng: np.random.Generator,
        inputs: InputSeries | None = None,
        history: FloatArray | None = None,
    ) -> FloatArray:
        """Sample (T, features) consecutive observations that follow those in `history`."""
        return self.sample_rows(parameters, rows, rng)

    def start(self, frames: ArrayLike, rows: ArrayLike, seed: int = 0) -> None:
        """Estimate initial parameters from `frames` and their flat `rows` (T,).

        Each row also gets the weight of one frame, spread over all frames, so none is empty.
        """
        frames = np.asarray(frames, float)
        occupancy = (np.asarray(rows)[:, None] == np.arange(self.row_count)) + 1 / len(frames)
        for _ in range(2):  # The first pass centres the statistics of the second.
            parameters = self.flatten_rows()
            statistics = self.compute_statistics(parameters, frames, occupancy)
            self.load_rows(slice(None), self.estimate_parameters(parameters, statistics))

    @property
    def free_parameter_count(self) -> int:
        """The number of independent parameters."""
        return sum(array.size for array in self._arrays.values())

    @cached_property
    def statistics_shape(self) -> tuple[int, ...]:
        frames = np.ones((1, self.features * (1 + self.lags) + len(self.inputs)))
        occupancy = np.ones((1, self.row_count))
        return self.compute_statistics(self.flatten_rows(), frames, occupancy).shape[1:]

    def to_arrays(self) -> dict[str, FloatArray]:
        return dict(self._arrays)

    def load_arrays(self, arrays: Mapping[str, ArrayLike]) -> None:
        if arrays.keys() != self._row_shapes.keys():
            raise NetworkError(
                f"{self.name}: expected the parameters {list(self._row_shapes)}, got {list(arrays)}"
            )
        broadcast = {
            key: broadcast_parameter(self.name, key, arrays[key], (*self.parent_shape, *shape))
            for key, shape in self._row_shapes.items()
        }
        self._arrays = self.validate_parameters(broadcast)
        self.is_initialized = True
        self.revision += 1

    def unpack_statistics(self, packed: FloatArray) -> Any:
        return packed

    def update_parameters(self, statistics: Any, /) -> None:
        """Run the M-step. A row without frames keeps its parameters."""
        statistics = np.reshape(statistics, (self.row_count, *self.statistics_shape))
        is_used = statistics.reshape(self.row_count, -1).any(axis=1)
        if is_used.any():
            parameters = {key: array[is_used] for key, array in self.flatten_rows().items()}
            self.load_rows(is_used, self.estimate_parameters(parameters, statistics[is_used]))

    def compute_log_prior(self) -> float:
        return 0.0

    def __repr__(self) -> str:
        settings = "".join(f", {key}={value!r}" for key, value in self.get_settings().items())
        return f"{type(self).__name__}({self.name!r}, shape={self.parent_shape}{settings})"


class EmissionEvaluator(Protocol):
    """Evaluates observed values under K rows of one family, with fixed parameters."""

    def compute_log_scores(self, values: np.ndarray) -> FloatArray:
        """Return log P(value | row), shape (T, K). A missing value scores 0."""

    def evaluate_for_training(self, values: np.ndarray) -> tuple[FloatArray, StatisticsFunction]:
        """Return the (T, K) log scores and the function that computes their EM statistics."""


class Given(NamedTuple):
    """A distribution with the parents, or fixed indices, that select its row."""

    distribution: Distribution
    parents: tuple[Parent | int, ...]
