"""Conditional probability tables, whose fixed entries are unchanged by training and smoothing."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import Distribution, ParameterArrays
from sketchpgm.dbn.distributions.probability import (
    ROUNDING_TOLERANCE,
    broadcast_parameter,
    compute_log,
    freeze_array,
    sample_categorical,
    validate_probability_rows,
)
from sketchpgm.dbn.distributions.table_html import render_probability_table
from sketchpgm.errors import NetworkError


class Table(Distribution[ArrayLike]):
    """A conditional probability table P(child | parents).

    Parameters
    ----------
    name : str
        Unique within a network.
    probabilities : array_like, shape (*parent_shape, child states)
        Each row sums to 1. Zero entries form the mask and are always fixed.
    fixed : bool or array_like of bool
        Further entries that training must not change.
    prior : float or array_like
        Dirichlet pseudo-counts, added to the counts of the free entries.

    Attributes
    ----------
    allowed : ndarray of bool
        The entries that the mask permits.

    Raises
    ------
    NetworkError
        If a row is not a distribution, `prior` is negative, or the shapes do not broadcast.
    """

    def __init__(
        self, name: str, probabilities: ArrayLike, fixed: ArrayLike = False, prior: ArrayLike = 0.0
    ) -> None:
        values = validate_probability_rows(name, probabilities)
        super().__init__(name, values.shape[:-1])
        self.shape = values.shape
        self.allowed = freeze_array(values > 0)
        fixed = broadcast_parameter(name, "fixed", fixed, self.shape).astype(bool) | ~self.allowed
        # A row's only free entry is determined by the row sum, so it is fixed too.
        self.fixed = freeze_array(fixed | ((~fixed).sum(axis=-1, keepdims=True) == 1))
        self.prior = broadcast_parameter(name, "prior", prior, self.shape)
        if (self.prior < 0).any():
            raise NetworkError(f"{name}: prior must not be negative, got {self.prior.min():g}")
        self._probabilities = freeze_array(values)

    @classmethod
    def uniform(cls, name: str, shape: ArrayLike, prior: ArrayLike = 0.0) -> Self:
        """Create a uniform table, which `fit` initialises randomly and then learns.

        Parameters
        ----------
        name : str
        shape : int, sequence of int or array_like of bool
            The table's shape, or a mask of the allowed entries.
        prior : float or array_like
            Dirichlet pseudo-counts.

        Returns
        -------
        Table

        Raises
        ------
        NetworkError
            If `shape` is invalid, or the mask has a row with no allowed entry.
        """
        allowed = np.asarray(shape)
        if allowed.dtype != bool:
            if allowed.ndim > 1 or allowed.dtype.kind not in "iu" or (allowed < 1).any():
                raise NetworkError(f"{name}: shape must be positive integers or a Boolean mask")
            allowed = np.ones(allowed.tolist(), bool)
        allowed_counts = allowed.sum(axis=-1, keepdims=True)
        if not allowed_counts.all():
            row = np.argwhere(allowed_counts == 0)[0, :-1].tolist()
            raise NetworkError(f"{name}: the mask allows no entry in row {row}")
        table = cls(name, allowed / allowed_counts, prior=prior)
        table.is_initialized = False
        return table

    @classmethod
    def constant(cls, name: str, states: int, index: int) -> Self:
        """Create a table without parents that always selects state `index` of `states` states."""
        return cls(name, np.arange(states) == index)

    @classmethod
    def copy(cls, name: str, states: int) -> Self:
        """Create a (states, states) identity table: the child takes the state of its parent."""
        return cls(name, np.eye(states))

    @property
    def probabilities(self) -> FloatArray:
        """The read-only probabilities. Assign a new array to change the free entries."""
        return self._probabilities

    @probabilities.setter
    def probabilities(self, probabilities: ArrayLike) -> None:
        self.assign(probabilities)

    @property
    def is_learnable(self) -> bool:
        return not self.fixed.all()

    @property
    def free_parameter_count(self) -> int:
        """The degrees of freedom: each row's free entries, less one for the row sum."""
        return int(np.maximum((~self.fixed).sum(axis=-1) - 1, 0).sum())

    @property
    def statistics_shape(self) -> tuple[int, ...]:
        return self.shape[-1:]

    def assign(self, probabilities: ArrayLike) -> None:
        """Replace the probabilities.

        Parameters
        ----------
        probabilities : array_like
            Of the table's shape, with the fixed entries at their current values.

        Raises
        ------
        NetworkError
            If the shape differs, a row is not a distribution, or a fixed entry changes.
        """
        values = validate_probability_rows(self.name, probabilities)
        if values.shape != self.shape:
            raise NetworkError(f"{self.name}: expected shape {self.shape}, got {values.shape}")
        changed = self.fixed & (np.abs(values - self._probabilities) > ROUNDING_TOLERANCE)
        if changed.any():
            raise NetworkError(f"{self.name}: entry {np.argwhere(changed)[0].tolist()} is fixed")
        self._set_free_entries(values)

    def update_parameters(self, counts: ArrayLike, /) -> None:
        """Run the M-step: divide each row's free mass in proportion to `counts + prior`.

        A row whose counts and prior are all 0 keeps its values.

        Parameters
        ----------
        counts : array_like
            Expected counts, broadcastable to the table's shape.

        Raises
        ------
        NetworkError
            If a count is negative or not finite.
        """
        counts = broadcast_parameter(self.name, "counts", counts, self.shape)
        if (counts < 0).any():
            raise NetworkError(f"{self.name}: counts must not be negative, got {counts.min():g}")
        weights = np.where(self.fixed, 0.0, counts + self.prior)
        row_sums = weights.sum(axis=-1, keepdims=True)
        free_mass = 1 - (self._probabilities * self.fixed).sum(axis=-1, keepdims=True)
        values = self._probabilities.copy()
        np.divide(weights * free_mass, row_sums, out=values, where=row_sums > 0)
        self._set_free_entries(values)

    def unpack_statistics(self, packed: FloatArray) -> FloatArray:
        return packed

    def compute_log_prior(self) -> float:
        has_prior = ~self.fixed & (self.prior > 0)
        return float(self.prior[has_prior] @ compute_log(self._probabilities[has_prior]))

    def to_arrays(self) -> dict[str, FloatArray]:
        return {"probabilities": self._probabilities}

    def load_arrays(self, arrays: ParameterArrays) -> None:
        self.assign(arrays["probabilities"])

    def sample_rows(
        self, parameters: ParameterArrays, rows: IntArray, rng: np.random.Generator
    ) -> IntArray:
        return sample_categorical(parameters["probabilities"][rows], rng)

    def _set_free_entries(self, values: FloatArray) -> None:
        self._probabilities = freeze_array(np.where(self.fixed, self._probabilities, values))
        self.is_initialized = True
        self.revision += 1

    def __repr__(self) -> str:
        return f"Table({self.name!r}, shape={self.shape}, free={self.free_parameter_count})"

    def _repr_html_(self) -> str:
        return render_probability_table(self.name, self._probabilities, self.fixed)
