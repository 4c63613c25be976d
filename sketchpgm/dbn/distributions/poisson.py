"""Poisson distributions, for counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import EmissionFamily, InputSeries, ParameterArrays
from sketchpgm.dbn.distributions.probability import validate_size
from sketchpgm.errors import NetworkError

_MIN_TRAINED_RATE = 1e-12  # Keeps a count possible in a row that was trained only on zeros.


class Poisson(EmissionFamily):
    """Independent Poisson counts, with one rate per feature and configuration of the parents.

    Parameters
    ----------
    name : str
        Unique within a network.
    shape : int or sequence of int
        The state count of each parent.
    features : int
        The number of counts in an observation.

    Raises
    ------
    NetworkError
        If a size is not positive.
    """

    def __init__(self, name: str, shape: int | Sequence[int], features: int = 1) -> None:
        rates = np.ones(validate_size(name, "features", features))
        super().__init__(name, shape, features, rates=rates)

    def assign(self, rates: ArrayLike) -> None:
        """Replace the rates.

        Parameters
        ----------
        rates : array_like
            Broadcastable to (*shape, features).

        Raises
        ------
        NetworkError
            If `rates` does not broadcast, or a rate is negative.
        """
        self.load_arrays({"rates": rates})

    @property
    def rates(self) -> FloatArray:
        """(*shape, features) read-only rates."""
        return self._arrays["rates"]

    def validate_parameters(self, arrays: ParameterArrays) -> ParameterArrays:
        if (minimum := arrays["rates"].min()) < 0:
            raise NetworkError(f"{self.name}: rates must not be negative, got {minimum:g}")
        return arrays

    def build_frames(self, values: FloatArray, inputs: InputSeries) -> FloatArray:
        is_invalid = (values < 0) | (values > np.floor(values))
        if is_invalid.any():
            frame, feature = np.argwhere(is_invalid)[0]
            raise NetworkError(
                f"{self.name}: a count must be an integer of at least 0, or NaN if it is missing; "
                f"frame {frame} has {values[frame, feature]:g}"
            )
        return values

    def compute_log_densities(self, parameters: ParameterArrays, frames: FloatArray) -> FloatArray:
        rates, terms = parameters["rates"].T, _stack_terms(frames, 3)
        _, counts, log_factorials = terms
        _fill_log_factorials(counts, log_factorials)
        factors = np.vstack(
            [-rates, np.log(np.where(rates > 0, rates, 1.0)), -np.ones(rates.shape)]
        )
        log_densities = terms.reshape(len(factors), -1).T @ factors
        if not rates.all():
            log_densities[counts.T @ (rates == 0) > 0] = -np.inf
        return log_densities

    def compute_statistics(
        self, parameters: ParameterArrays, frames: FloatArray, occupancy: FloatArray
    ) -> FloatArray:
        """Return the (K, 2, features) weighted numbers of observed counts, and their sums."""
        sums = _stack_terms(frames, 2).reshape(2 * self.features, -1) @ occupancy
        return sums.T.reshape(-1, 2, self.features)

    def estimate_parameters(
        self, parameters: ParameterArrays, statistics: FloatArray
    ) -> ParameterArrays:
        weights, sums = statistics[:, 0], statistics[:, 1]
        rates = np.divide(sums, weights, out=parameters["rates"].copy(), where=weights > 0)
        return {"rates": np.maximum(rates, np.minimum(parameters["rates"], _MIN_TRAINED_RATE))}

    def compute_moments(
        self, parameters: ParameterArrays, frames: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        values = frames[:, None]
        is_missing = np.isnan(values)
        return np.where(is_missing, parameters["rates"], values), is_missing * parameters["rates"]

    def sample_rows(
        self, parameters: ParameterArrays, rows: IntArray, rng: np.random.Generator
    ) -> IntArray:
        return rng.poisson(parameters["rates"][rows])


def _stack_terms(frames: FloatArray, term_count: int) -> FloatArray:
    """Return (term_count, features, T): 1 where observed, the counts or 0, and unset terms."""
    terms = np.empty((term_count, *frames.T.shape))
    terms[0], terms[1] = 1, frames.T
    if (is_missing := np.isnan(terms[1])).any():
        terms[:2, is_missing] = 0
    return terms


def _fill_log_factorials(counts: FloatArray, out: FloatArray) -> None:
    from scipy.special import gammaln

    if (maximum := counts.max(initial=0)) < counts.size:  # A lookup table is then faster.
        gammaln(np.arange(1, maximum + 2)).take(counts.astype(np.intp), out=out, mode="clip")
    else:
        gammaln(counts + 1, out=out)
