"""P(child | parents), where switching parents select the other parents and the distribution."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.base import Distribution, Given, Parent
from sketchpgm.errors import LimitError, NetworkError

MAX_SWITCH_CONFIGURATIONS = 2_000_000

type Case = Given | Distribution
type StateLookup = Callable[[Parent], Sequence[Hashable]]


@dataclass(frozen=True)
class Switch:
    """A choice among cases, made by the states of the switching parents (the paper's Fig. 2).

    Parameters
    ----------
    on : str, Parent or a sequence of them
        The switching parents.
    cases : mapping or callable
        Maps a state (a tuple of states, if `on` is a sequence) to a distribution or to
        `distribution.given(...)`. A callable receives one argument for each switching parent.
    default : Distribution or Given, optional
        Used where `cases` has no key or returns None.
    """

    on: str | Parent | Sequence[str | Parent]
    cases: Mapping[Any, Case] | Callable[..., Case | None]
    default: Case | None = None


class Conditional:
    """The validated conditional distribution of one node.

    The rows of all its distributions are treated as one stacked table, and `select_rows` returns
    the row that applies. Sampling, unrolling and compilation all use that method.

    Attributes
    ----------
    child : str
        The node's name.
    switches : tuple of Parent
        The switching parents.
    cases : tuple of Given
        The distinct cases.
    case_indices : ndarray of int
        The index into `cases`, with one axis for each switching parent.
    parents : tuple of Parent
        The ordinary parents of all cases.
    row_offsets : dict
        The first stacked row of each distinct distribution.
    row_count : int
        The number of stacked rows.
    """

    def __init__(self, child: str, declared: Case | Switch, get_states: StateLookup) -> None:
        self.child = child
        switch = declared if isinstance(declared, Switch) else Switch([], {}, default=declared)
        switches = [switch.on] if isinstance(switch.on, str | Parent) else switch.on
        self.switches = tuple(Parent(name) if isinstance(name, str) else name for name in switches)
        self.cases, self.case_indices = self._enumerate_cases(switch, get_states)
        arguments = (parent for case in self.cases for parent in case.parents)
        self.parents = tuple(
            dict.fromkeys(parent for parent in arguments if isinstance(parent, Parent))
        )
        self.row_offsets: dict[Distribution, int] = {}
        self.row_count = 0
        self._base_rows = np.zeros(len(self.cases), np.intp)
        self._strides = {parent: np.zeros(len(self.cases), np.intp) for parent in self.parents}
        for index, case in enumerate(self.cases):
            self._validate_axes(case, get_states)
            if case.distribution not in self.row_offsets:
                self.row_offsets[case.distribution] = self.row_count
                self.row_count += case.distribution.row_count
            self._base_rows[index] = self.row_offsets[case.distribution]
            for axis, parent in enumerate(case.parents):
                stride = math.prod(case.distribution.parent_shape[axis + 1 :])
                if isinstance(parent, Parent):
                    self._strides[parent][index] += stride
                else:
                    self._base_rows[index] += parent * stride

    @property
    def all_parents(self) -> tuple[Parent, ...]:
        """The switching parents and then the ordinary parents, without duplicates."""
        return tuple(dict.fromkeys((*self.switches, *self.parents)))

    @property
    def prototype(self) -> Distribution:
        """The first distribution. All the others have its family and row shape."""
        return self.cases[0].distribution

    def select_rows(self, get_state_index: Callable[[Parent], IntArray]) -> IntArray:
        """Return the stacked row that applies to each configuration of the parents.

        Parameters
        ----------
        get_state_index : callable
            Returns a parent's state indices. The arrays of all parents must broadcast together.

        Returns
        -------
        ndarray of int
            Of the broadcast shape.
        """
        cases = self.case_indices[tuple(get_state_index(switch) for switch in self.switches)]
        rows = self._base_rows[cases]
        for parent, strides in self._strides.items():
            rows = rows + strides[cases] * get_state_index(parent)
        return rows

    def stack_rows(self, arrays: Iterable[np.ndarray]) -> np.ndarray:
        """Stack one (*parent_shape, ...) array per key of `row_offsets` into (row_count, ...)."""
        return np.concatenate(
            [
                array.reshape(
                    distribution.row_count, *array.shape[len(distribution.parent_shape) :]
                )
                for distribution, array in zip(self.row_offsets, arrays, strict=True)
            ]
        )

    def stack_parameters(self) -> dict[str, FloatArray]:
        """Return each parameter of the distributions as one (row_count, ...) array, by name."""
        parameters = [distribution.to_arrays() for distribution in self.row_offsets]
        return {key: self.stack_rows(arrays[key] for arrays in parameters) for key in parameters[0]}

    def split_rows(self, stacked: FloatArray) -> dict[str, FloatArray]:
        """Invert `stack_rows`: return each distribution's part of `stacked`, by name."""
        return {
            distribution.name: stacked[offset : offset + distribution.row_count].reshape(
                *distribution.parent_shape, *stacked.shape[1:]
            )
            for distribution, offset in self.row_offsets.items()
        }

    def _enumerate_cases(
        self, switch: Switch, get_states: StateLookup
    ) -> tuple[tuple[Given, ...], IntArray]:
        """Return the distinct cases, and the case index of every switch configuration."""
        switch_states = [get_states(parent) for parent in self.switches]
        shape = [len(states) for states in switch_states]
        if math.prod(shape) > MAX_SWITCH_CONFIGURATIONS:
            raise LimitError(
                f"{self.child}: the switching parents have {math.prod(shape):,} joint "
                f"configurations; the limit is {MAX_SWITCH_CONFIGURATIONS:,}"
            )
        configurations = list(itertools.product(*switch_states))
        selections = self._evaluate_switch(switch, configurations)
        try:
            distinct_selections = dict.fromkeys(selections)
        except TypeError:
            raise self._create_case_type_error() from None
        cases: dict[Given, int] = {}
        case_indices = {}
        for selection in distinct_selections:
            case = switch.default if selection is None else selection
            if case is None and self.switches:
                pairs = zip(self.switches, configurations[selections.index(None)], strict=True)
                assignment = ", ".join(f"{parent}={state!r}" for parent, state in pairs)
                raise NetworkError(f"{self.child}: no case for {assignment}; add one, or default=")
            if not isinstance(case, Given | Distribution):
                raise self._create_case_type_error()
            bound_case = case if isinstance(case, Given) else case.given()
            case_indices[selection] = cases.setdefault(bound_case, len(cases))
        return tuple(cases), np.fromiter(map(case_indices.get, selections), np.intp).reshape(shape)

    def _evaluate_switch(
        self, switch: Switch, configurations: list[tuple[Hashable, ...]]
    ) -> list[Case | None]:
        """Return the case that `switch.cases` selects for each configuration, or None."""
        if callable(switch.cases):
            return list(itertools.starmap(switch.cases, configurations))
        has_scalar_keys = isinstance(switch.on, str | Parent)
        keys = [states[0] for states in configurations] if has_scalar_keys else configurations
        if unknown_keys := set(switch.cases).difference(keys):
            raise NetworkError(
                f"{self.child}: the case {unknown_keys.pop()!r} is not a state of "
                f"{', '.join(map(str, self.switches))}"
            )
        return [switch.cases.get(key) for key in keys]

    def _create_case_type_error(self) -> NetworkError:
        return NetworkError(f"{self.child}: expected a Table, a Mixture or their .given(...)")

    def _validate_axes(self, case: Given, get_states: StateLookup) -> None:
        name, shape = case.distribution.name, case.distribution.parent_shape
        if len(shape) != len(case.parents):
            raise NetworkError(
                f"{self.child}: {name!r} takes {len(shape)} parent(s), got {len(case.parents)}"
            )
        for size, parent in zip(shape, case.parents, strict=True):
            if isinstance(parent, Parent):
                if len(get_states(parent)) != size:
                    raise NetworkError(
                        f"{self.child}: parent {parent} has {len(get_states(parent))} states, "
                        f"but its axis of {name!r} has size {size}"
                    )
            elif not isinstance(parent, int | np.integer) or not 0 <= parent < size:
                raise NetworkError(f"{self.child}: {name!r} has no row {parent!r}")
