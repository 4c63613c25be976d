"""The registry that maps each distribution family to its `EmissionEvaluator`.

`Network` passes `create_evaluator` to the compiler, so that neither the distributions nor the
compiler import the SIMD code.
"""

from functools import partial, singledispatch

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import (
    Distribution,
    EmissionEvaluator,
    EmissionFamily,
    ParameterArrays,
    StatisticsFunction,
)
from sketchpgm.dbn.distributions.full_covariance import FullCovarianceMixture
from sketchpgm.dbn.distributions.gaussian import GaussianFamily
from sketchpgm.dbn.distributions.linear_gaussian import LinearGaussian
from sketchpgm.dbn.distributions.mixture import Mixture
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.evidence import HIDDEN
from sketchpgm.errors import NetworkError


class TableEvaluator:
    """The `EmissionEvaluator` of a discrete observation with `probabilities` (K, states)."""

    def __init__(self, probabilities: FloatArray) -> None:
        # HIDDEN (-1) indexes the appended row of zeros.
        self._log_scores = np.vstack(
            [compute_log(probabilities.T), np.zeros(len(probabilities))]
        ).copy()

    def compute_log_scores(self, values: IntArray) -> FloatArray:
        return self._log_scores.take(values, axis=0)

    def evaluate_for_training(self, values: IntArray) -> tuple[FloatArray, StatisticsFunction]:
        return self.compute_log_scores(values), partial(self._count_states, values)

    def _count_states(self, values: IntArray, occupancy: FloatArray) -> FloatArray:
        """Return the (K, states) expected counts, given the (T, K) posteriors of the rows."""
        value_count, row_count = self._log_scores.shape
        flat_indices = (
            np.arange(value_count * row_count).reshape(-1, row_count).take(values, axis=0)
        )
        counts = np.bincount(flat_indices.ravel(), occupancy.ravel(), value_count * row_count)
        return np.asarray(counts, float).reshape(value_count, row_count)[:HIDDEN].T


class FamilyEvaluator:
    """The `EmissionEvaluator` that calls a family's own methods on the frames that are observed."""

    def __init__(self, family: EmissionFamily, parameters: ParameterArrays) -> None:
        self._family, self._parameters = family, parameters
        self._row_count = len(next(iter(parameters.values())))

    def compute_log_scores(self, values: FloatArray) -> FloatArray:
        return self.evaluate_for_training(values)[0]

    def evaluate_for_training(self, values: FloatArray) -> tuple[FloatArray, StatisticsFunction]:
        family, parameters = self._family, self._parameters
        observed = family.find_observed_frames(values) if np.isnan(values).any() else slice(None)
        frames, shape = values[observed], (len(values), self._row_count)
        if not len(frames):
            return np.zeros(shape), lambda _: np.zeros((self._row_count, *family.statistics_shape))
        log_scores = np.asarray(family.compute_log_densities(parameters, frames), float)
        if log_scores.shape != shape:
            log_densities, log_scores = log_scores, np.zeros(shape)
            log_scores[observed] = log_densities
        if not log_scores.max() < np.inf:
            frame = np.argwhere(~(log_scores < np.inf))[0, 0]
            raise NetworkError(
                f"{family.name}: compute_log_densities returned NaN or +inf for the frame "
                f"{values[frame].tolist()}"
            )
        return log_scores, lambda occupancy: family.compute_statistics(
            parameters, frames, occupancy[observed]
        )


@singledispatch
def create_evaluator(prototype: Distribution, parameters: ParameterArrays) -> EmissionEvaluator:
    """Create an evaluator for K rows of one family.

    Parameters
    ----------
    prototype : Distribution
        Its type selects a specialised evaluator, or else `FamilyEvaluator`.
    parameters : mapping of str to ndarray
        The arrays of `prototype.to_arrays()`, with one leading axis of K rows.

    Returns
    -------
    EmissionEvaluator
    """
    assert isinstance(prototype, EmissionFamily)
    return FamilyEvaluator(prototype, parameters)


@create_evaluator.register
def _create_table_evaluator(prototype: Table, parameters: ParameterArrays) -> EmissionEvaluator:
    return TableEvaluator(parameters["probabilities"])


@create_evaluator.register
def _create_gaussian_evaluator(
    prototype: GaussianFamily, parameters: ParameterArrays
) -> EmissionEvaluator:
    from sketchpgm.dbn.engines.compiled.gaussians import CovarianceEvaluator, DiagonalEvaluator

    # The types must match exactly, because a subclass may override the density.
    fallback = FamilyEvaluator(prototype, parameters)
    if type(prototype) is Mixture:
        return DiagonalEvaluator(fallback, parameters)
    if type(prototype) is FullCovarianceMixture:
        return CovarianceEvaluator(fallback, parameters)
    if type(prototype) is LinearGaussian:
        return CovarianceEvaluator(fallback, parameters, prototype)
    return fallback
