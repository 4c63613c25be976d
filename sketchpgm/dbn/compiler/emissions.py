"""The rows of an observation's conditional that the joint states use."""

from collections.abc import Callable

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.conditionals import Conditional
from sketchpgm.dbn.distributions.base import Distribution, EmissionEvaluator, ParameterArrays

type EvaluatorFactory = Callable[[Distribution, ParameterArrays], EmissionEvaluator]


class Emission:
    """The K distinct rows of an observation, each evaluated once per frame as one score column.

    Parameters
    ----------
    conditional : Conditional
    rows : ndarray of int, shape (N,)
        The stacked row of each joint state or frame.
    create_evaluator : callable
        Builds the evaluator from a prototype distribution and the parameters of the K rows.

    Attributes
    ----------
    rows : ndarray of int, shape (K,)
        The distinct rows.
    columns : ndarray of int, shape (N,)
        The index of each input row among the distinct rows.
    """

    def __init__(
        self, conditional: Conditional, rows: IntArray, create_evaluator: EvaluatorFactory
    ) -> None:
        self.conditional = conditional
        self.rows, self.columns = np.unique(rows, return_inverse=True)
        self._create_evaluator = create_evaluator
        self._evaluator: EmissionEvaluator | None = None
        self._revision = -1

    def get_evaluator(self) -> EmissionEvaluator:
        """Return the evaluator of the K rows, rebuilt if a parameter has changed."""
        revision = sum([distribution.revision for distribution in self.conditional.row_offsets])
        if self._evaluator is None or revision != self._revision:
            stacked = self.conditional.stack_parameters()
            parameters = {key: array[self.rows] for key, array in stacked.items()}
            self._evaluator = self._create_evaluator(self.conditional.prototype, parameters)
            self._revision = revision
        return self._evaluator

    def split_statistics(self, row_statistics: FloatArray | float) -> dict[str, FloatArray]:
        """Split `row_statistics` (K, ...) by distribution name. Unused rows get zeros."""
        shape = (self.conditional.row_count, *self.conditional.prototype.statistics_shape)
        stacked = np.zeros(shape)
        stacked[self.rows] = row_statistics
        return self.conditional.split_rows(stacked)
