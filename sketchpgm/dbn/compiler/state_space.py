"""A set of joint states, with the variable values and emission rows of each."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import IntArray
from sketchpgm.dbn.compiler.emissions import Emission, EvaluatorFactory
from sketchpgm.dbn.declaration import Declaration
from sketchpgm.dbn.distributions.probability import freeze_array
from sketchpgm.errors import LimitError, NetworkError

_MAX_CACHE_ENTRIES = 256
_MAX_CONFIGURATIONS = 2**31


class StateSpace:
    """The S joint states of a network, without transitions. Evidence is scored against this.

    Parameters
    ----------
    network : Declaration
    states : ndarray of int, shape (S, variables)
        The state index of each variable in each joint state.
    create_evaluator : callable
        See `Emission`.

    Attributes
    ----------
    network : Declaration
    emissions : dict of str to Emission
        By observation name.
    sole_variable : str or None
        The variable whose states are exactly the joint states, in the same order, if any.
    """

    def __init__(
        self, network: Declaration, states: np.ndarray, create_evaluator: EvaluatorFactory
    ) -> None:
        self.network = network
        self._state_count = len(states)
        columns = freeze_array(np.array(states.T, np.intp, order="C"))
        self._state_indices = dict(zip(network.variables, columns, strict=True))
        self.sole_variable = next(
            (
                name
                for name, indices in self._state_indices.items()
                if np.array_equal(indices, np.arange(len(network.variables[name].states)))
            ),
            None,
        )
        self.emissions: dict[str, Emission] = {}
        for name in network.observations:
            conditional = network.conditional(name)
            rows = conditional.select_rows(lambda parent: self._state_indices[parent.name])
            rows = np.broadcast_to(rows, len(self))
            self.emissions[name] = Emission(conditional, rows, create_evaluator)
        self._structure_cache: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return self._state_count

    def get_state_indices(self, name: str) -> IntArray:
        """Return the (S,) state index of the variable `name` in each joint state.

        Raises
        ------
        NetworkError
            If `name` is unknown or is an observation.
        """
        if name not in self._state_indices:
            node = self.network.get_node(name)
            raise NetworkError(f"{node.name} is an observation, so it is not in the joint state")
        return self._state_indices[name]

    def describe(self, state: int) -> dict[str, Hashable]:
        """Return each variable's state name in the joint state with index `state`."""
        return {
            name: self.network.variables[name].states[indices[state]]
            for name, indices in self._state_indices.items()
        }

    def get_flat_indices(
        self, names: tuple[str, ...], allow_observations: bool = False
    ) -> tuple[IntArray, tuple[int, ...]]:
        """Locate each joint state in an array that has one axis for each variable in `names`.

        If `allow_observations`, an observation in `names` has an axis of its K emission rows.

        Returns
        -------
        flat_indices : ndarray of int, shape (S,)
        shape : tuple of int
            The shape of that array.

        Raises
        ------
        NetworkError
            If `names` is empty, or has a duplicate or a name that is not a variable.
        LimitError
            If the array would have more than 2**31 elements.
        """

        def get_axis(name: str) -> tuple[IntArray, int]:
            if allow_observations and name in self.emissions:
                return self.emissions[name].columns, len(self.emissions[name].rows)
            return self.get_state_indices(name), len(self.network.variables[name].states)

        def compute_flat_indices() -> tuple[IntArray, tuple[int, ...]]:
            axes = [get_axis(name) for name in names]
            indices, shape = [axis[0] for axis in axes], tuple(axis[1] for axis in axes)
            if not names or len(set(names)) < len(names):
                raise NetworkError(f"expected one or more distinct variables, got {names}")
            if math.prod(shape) > _MAX_CONFIGURATIONS:
                raise LimitError(
                    f"{', '.join(names)}: {math.prod(shape):,} joint configurations exceed the "
                    f"limit of {_MAX_CONFIGURATIONS:,}; name fewer variables"
                )
            return np.ravel_multi_index(indices, shape), shape

        key = ("flat_indices", names, allow_observations)
        return self.get_or_compute_cached(key, compute_flat_indices)

    def get_or_compute_cached[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached under `key`. The value must not depend on any parameter."""
        value = self._structure_cache.get(key)
        if value is None:
            if len(self._structure_cache) >= _MAX_CACHE_ENTRIES:
                self._structure_cache.clear()
            value = self._structure_cache[key] = compute()
        return value

    def __getstate__(self) -> dict[str, object]:
        """Omit the cache from copies sent to worker processes."""
        return {**self.__dict__, "_structure_cache": {}}
