"""The results of inference."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.dataframes import build_dataframe, concatenate_dataframes
from sketchpgm.dbn.evidence import HIDDEN, FrameLabels
from sketchpgm.errors import NetworkError

if TYPE_CHECKING:
    import pandas as pd

_MAX_MULTIPLIED_GROUPS = 32  # Up to here, a matrix product is faster than a reduction.


@dataclass(slots=True, eq=False)
class BestPath:
    """The most probable joint assignment to all variables in all frames.

    `path[name]` is the (T,) array of a variable's state indices.

    Attributes
    ----------
    chain : Chain
    states : ndarray of int, shape (T,)
        The joint state in each frame.
    log_probability : float
        The log joint probability of the path and the evidence.
    labels : FrameLabels or None
        The rows that the evidence came from, if it was a data frame.
    """

    chain: Chain
    states: IntArray
    log_probability: float
    labels: FrameLabels | None = None

    def __getitem__(self, name: str) -> IntArray:
        return self.chain.get_state_indices(name)[self.states]

    def names(self, name: str) -> list[Hashable]:
        """Return the state name of the variable `name` in each frame."""
        states = self.chain.network.get_node(name).states
        return [states[index] for index in self[name].tolist()]

    def to_dataframe(self) -> "pd.DataFrame":  # noqa: UP037
        """Return one row per frame, and one column of state names per variable."""
        network = self.chain.network
        data = build_dataframe(network, {name: self[name] for name in network.variables})
        return data.set_axis(self.labels.row_index) if self.labels else data

    def __repr__(self) -> str:
        return f"BestPath({len(self.states)} frames, log_probability={self.log_probability:.3f})"


@dataclass(slots=True, eq=False)
class Posteriors:
    """The distribution of each frame, given all the evidence.

    `posteriors[name]` is a variable's (T, states) marginal, and `posteriors[name, other]` is the
    (T, states, other states) joint distribution. A name may also be a discrete observation.

    Attributes
    ----------
    chain : Chain
    probabilities : ndarray
        (T, S) over the joint states, or (T, configurations) over the variables in `over`.
    log_likelihood : float
    over : tuple of str or None
        The retained variables, if the others were marginalised out.
    observed : mapping of str to ndarray
        The evidence's state indices for each discrete observation.
    labels : FrameLabels or None
        The rows that the evidence came from, if it was a data frame.
    """

    chain: Chain
    probabilities: FloatArray
    log_likelihood: float
    over: tuple[str, ...] | None = None
    observed: Mapping[str, np.ndarray] = field(default_factory=dict)
    labels: FrameLabels | None = None

    @property
    def states(self) -> FloatArray:
        """(T, S) the posteriors of the joint states."""
        if self.over is not None:
            raise self._create_marginalized_error("the joint state")
        return self.probabilities

    def __getitem__(self, key: str | tuple[str, ...]) -> FloatArray:
        if self.over is None and key == self.chain.sole_variable:
            return self.probabilities
        names = key if isinstance(key, tuple) else (key,)
        marginals = self.sum_over_rows(names)
        for axis, name in enumerate(names, start=1):
            if name in self.chain.emissions:
                emitted = self._emit_observation(name, np.moveaxis(marginals, axis, -1))
                marginals = np.moveaxis(emitted, -1, axis)
        return marginals

    def to_dataframe(self, *names: str) -> "pd.DataFrame":  # noqa: UP037
        """Return one row per frame, and a column of probabilities such as `X=rain` per state.

        Parameters
        ----------
        *names : str
            Variables and discrete observations. By default, every retained variable.

        Returns
        -------
        DataFrame
        """
        import pandas as pd

        network = self.chain.network
        names = names or self.over or tuple(network.variables)
        columns = [f"{name}={state}" for name in names for state in network.get_node(name).states]
        index = self.labels.row_index if self.labels else None
        return pd.DataFrame(np.hstack([self[name] for name in names]), index, columns)

    def sum_over_rows(self, names: tuple[str, ...]) -> FloatArray:
        """Return the joint distribution of variables' states and observations' emission rows.

        Parameters
        ----------
        names : tuple of str
            Variables and observations.

        Returns
        -------
        ndarray
            Frames, then one axis for each name. An observation's axis indexes the K rows of
            `chain.emissions[name]`.

        Raises
        ------
        NetworkError
            If a name is unknown, or depends on a variable that `over` omits.
        """
        groups, shape = self.chain.get_flat_indices(names, allow_observations=True)
        if self.over is not None:
            configurations, _ = self.chain.get_flat_indices(self.over)
            state_groups, groups = groups, np.zeros(self.probabilities.shape[1], np.intp)
            groups[configurations] = state_groups
            if (groups[configurations] != state_groups).any():
                raise self._create_marginalized_error(", ".join(names))
        return sum_column_groups(self.probabilities, groups, math.prod(shape)).reshape(-1, *shape)

    def _emit_observation(self, name: str, row_marginals: FloatArray) -> FloatArray:
        """Convert the last axis of `row_marginals` from emission rows to the states of `name`."""
        emission = self.chain.emissions[name]
        if not self.chain.network.get_node(name).states:
            raise NetworkError(
                f"{name} is continuous, so it has no states; use engine.impute or engine.forecast"
            )
        table = emission.conditional.stack_parameters()["probabilities"][emission.rows]
        marginals = row_marginals @ table
        if name in self.observed:
            frames = np.flatnonzero(self.observed[name] != HIDDEN)
            marginals[frames] = 0
            marginals[frames, ..., self.observed[name][frames]] = row_marginals[frames].sum(axis=-1)
        return marginals

    def __repr__(self) -> str:
        frame_count = len(self.probabilities)
        names = ", ".join(self.over or self.chain.network.variables)
        return (
            f"Posteriors({frame_count} frames of {names}; log_likelihood={self.log_likelihood:.3f})"
        )

    def _create_marginalized_error(self, requested: str) -> NetworkError:
        return NetworkError(f"posteriors computed with over={self.over} do not include {requested}")


class SequenceResult(Protocol):
    """A result for one sequence that converts to a data frame."""

    labels: FrameLabels | None

    def to_dataframe(self) -> "pd.DataFrame": ...  # noqa: UP037


def combine_results(results: Iterable[SequenceResult]) -> "pd.DataFrame":  # noqa: UP037
    """Stack the data frames of several sequences' results, and add the sequence column.

    Parameters
    ----------
    results : iterable of BestPath or Posteriors

    Returns
    -------
    DataFrame
        If the evidence was a data frame, with its index and its sequence identifiers.

    Raises
    ------
    NetworkError
        If `results` is empty.
    """
    return concatenate_dataframes([(result.to_dataframe(), result.labels) for result in results])


def sum_column_groups(
    probabilities: FloatArray, groups: IntArray | None, group_count: int
) -> FloatArray:
    """Sum the columns of `probabilities` (T, S) by their `groups` (S,), into (T, group_count).

    If `groups` is None, return `probabilities` unchanged.
    """
    if groups is None:
        return probabilities
    if group_count <= _MAX_MULTIPLIED_GROUPS:
        return probabilities @ (groups[:, None] == np.arange(group_count))
    order = np.argsort(groups, kind="stable")
    nonempty_groups, starts = np.unique(groups[order], return_index=True)
    sums = np.zeros((len(probabilities), group_count))
    sums[:, nonempty_groups] = np.add.reduceat(probabilities.take(order, axis=1), starts, axis=1)
    return sums
