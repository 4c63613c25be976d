"""The declaration of a network: its variables, its observations and their conditionals."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.conditionals import Case, Conditional, Switch
from sketchpgm.dbn.distributions.base import Distribution, EmissionFamily, Parent
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.errors import NetworkError

_MAX_LISTED_STATES = 12


@dataclass(frozen=True)
class Node:
    """A declared variable or observation. `states` is empty for a continuous observation."""

    name: str
    states: tuple[Hashable, ...]
    distribution: Case | Switch
    first: Case | Switch | None = None
    primed: Hashable | None = None

    @cached_property
    def _state_indices(self) -> dict[Hashable, int]:
        return {state: index for index, state in enumerate(self.states)}

    @property
    def primed_index(self) -> int:
        """The state index of the primed node, or 0 if there is none."""
        return 0 if self.primed is None else self.get_state_index(self.primed)

    def get_state_index(self, state: object) -> int:
        """Return the index of `state`, which is a state's name or already an index.

        Raises
        ------
        NetworkError
            If the node has no such state.
        """
        if isinstance(state, Hashable) and state in self._state_indices:
            return self._state_indices[state]
        if isinstance(state, int | np.integer) and 0 <= state < len(self.states):
            return int(state)
        choices = ", ".join(map(repr, self.states[:_MAX_LISTED_STATES]))
        ellipsis = ", ..." if len(self.states) > _MAX_LISTED_STATES else ""
        raise NetworkError(f"{self.name} has no state {state!r}; choose from {choices}{ellipsis}")


class Arc(NamedTuple):
    """A directed edge of the network. In the first slice, `previous` means the primed node."""

    parent: str
    child: str
    previous: bool
    switching: bool


class Declaration:
    """The nodes and parameters of one slice, parents before children.

    The compiler, the sampler and the plots read this class. Users create its subclass `Network`,
    which adds those operations as methods.

    Attributes
    ----------
    variables, observations : dict of str to Node
        In declaration order.
    """

    def __init__(self) -> None:
        self.variables: dict[str, Node] = {}
        self.observations: dict[str, Node] = {}
        self._conditionals: dict[tuple[str, bool], Conditional] = {}

    def variable(
        self,
        name: str,
        states: int | Iterable[Hashable],
        distribution: Case | Switch,
        *,
        first: Case | Switch | None = None,
        primed: Hashable | None = None,
    ) -> None:
        """Add a discrete variable, which may be hidden or observed and may have children.

        Parameters
        ----------
        name : str
        states : int or iterable
            The state count, or the state names.
        distribution : Table, Given or Switch
            A table, `table.given(*parents)`, or a `Switch` among those.
        first : Table, Given or Switch, optional
            The distribution in the first slice, if it differs.
        primed : state, optional
            The state of the primed node, which replaces `prev(name)` in the first slice.

        Raises
        ------
        NetworkError
            If `name` is in use, or `states` or `primed` is invalid. The distributions are
            validated when the network is first used.
        """
        node = Node(name, _validate_state_names(name, states), distribution, first, primed)
        if primed is not None:
            node.get_state_index(primed)
        self._add_node(self.variables, node)

    def observation(
        self, name: str, distribution: Case | Switch, states: int | Iterable[Hashable] | None = None
    ) -> None:
        """Add a leaf whose parents are in the same slice. It is not part of the joint state.

        Parameters
        ----------
        name : str
        distribution : Distribution, Given or Switch
            Mixtures for a continuous observation, or tables for a discrete one.
        states : int or iterable, optional
            The state count or state names of a discrete observation.

        Raises
        ------
        NetworkError
            If `name` is in use, or `states` is invalid.
        """
        state_names = () if states is None else _validate_state_names(name, states)
        self._add_node(self.observations, Node(name, state_names, distribution))

    @property
    def nodes(self) -> dict[str, Node]:
        """The variables and then the observations, by name."""
        return self.variables | self.observations

    def get_node(self, name: str) -> Node:
        """Return the variable or observation `name`, or raise `NetworkError`."""
        if node := self.variables.get(name) or self.observations.get(name):
            return node
        raise NetworkError(f"the network has no variable {name!r}; it has {', '.join(self.nodes)}")

    def conditional(self, name: str, first: bool = False) -> Conditional:
        """Return the validated conditional distribution of a node.

        Parameters
        ----------
        name : str
        first : bool
            Whether to return the conditional of the first slice.

        Returns
        -------
        Conditional

        Raises
        ------
        NetworkError
            If the node is unknown or its declaration is invalid.
        """
        node = self.get_node(name)
        override = node.first if first else None
        key = (name, override is not None)
        if key not in self._conditionals:
            declared = node.distribution if override is None else override
            conditional = Conditional(name, declared, partial(self._get_parent_states, node))
            _validate_distributions(node, conditional)
            self._conditionals[key] = conditional
        conditional = self._conditionals[key]
        for parent in conditional.all_parents if first else ():
            if parent.previous and self.variables[parent.name].primed is None:
                raise NetworkError(
                    f"{name}: the first slice has no {parent}; "
                    f"give {name} a first= distribution, or {parent.name} a primed= state"
                )
        return conditional

    def list_conditionals(self) -> list[Conditional]:
        """Return each node's conditional for the later slices and then for the first slice."""
        return [self.conditional(name, first) for name in self.nodes for first in (False, True)]

    def arcs(self, first: bool = False) -> list[Arc]:
        """Return the arcs into the nodes of the first slice if `first`, else of a later slice."""
        conditionals = [self.conditional(name, first) for name in self.nodes]
        return [
            Arc(parent.name, conditional.child, parent.previous, parent in conditional.switches)
            for conditional in conditionals
            for parent in conditional.all_parents
        ]

    @property
    def distributions(self) -> dict[str, Distribution]:
        """Every distribution by name. A tied distribution appears once."""
        distributions: dict[str, Distribution] = {}
        for conditional in self.list_conditionals():
            for distribution in conditional.row_offsets:
                if distributions.setdefault(distribution.name, distribution) is not distribution:
                    raise NetworkError(
                        f"{conditional.child}: two distributions are named "
                        f"{distribution.name!r}; use one object to tie them, or rename one"
                    )
        return distributions

    @property
    def learnable(self) -> dict[str, Distribution]:
        """The `distributions` that have free parameters."""
        return {
            name: distribution
            for name, distribution in self.distributions.items()
            if distribution.is_learnable
        }

    def to_arrays(self) -> dict[str, FloatArray]:
        """Return every learnable parameter array, keyed by "<distribution>/<parameter>"."""
        return {
            f"{name}/{key}": array
            for name, distribution in self.learnable.items()
            for key, array in distribution.to_arrays().items()
        }

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Replace the learnable parameters.

        Parameters
        ----------
        arrays : mapping of str to ndarray
            As returned by `to_arrays`. Other keys are ignored.

        Raises
        ------
        NetworkError
            If an array is missing, or has the wrong shape or invalid values.
        """
        for key, current in self.to_arrays().items():
            if key not in arrays or np.shape(arrays[key]) != current.shape:
                raise NetworkError(f"expected an array {key!r} of shape {current.shape}")
        for name, distribution in self.learnable.items():
            keys = distribution.to_arrays()
            distribution.load_arrays({key: arrays[f"{name}/{key}"] for key in keys})

    def _add_node(self, nodes: dict[str, Node], node: Node) -> None:
        if not isinstance(node.name, str) or not node.name:
            raise NetworkError(f"name must be a non-empty string, got {node.name!r}")
        if node.name in self.variables or node.name in self.observations:
            raise NetworkError(f"{node.name} is declared twice")
        nodes[node.name] = node

    def _get_parent_states(self, child: Node, parent: Parent) -> tuple[Hashable, ...]:
        """Return the states of `parent`, after checking that `child` may depend on it."""
        order = list(self.variables)
        if not isinstance(parent, Parent):
            problem = "is not a variable name"
        elif parent.name in self.observations:
            problem = "is an observation, which cannot have children; declare it as a variable"
        elif parent.name not in order:
            problem = f"is not declared; the variables are {', '.join(order)}"
        elif child.name in self.observations and parent.previous:
            problem = "is in the previous slice; add a variable that copies it"
        elif child.name in order[: order.index(parent.name) + 1] and not parent.previous:
            problem = f"must be declared before its child; did you mean prev({parent.name!r})?"
        else:
            return self.variables[parent.name].states
        raise NetworkError(f"{child.name}: parent {parent} {problem}")


def _validate_state_names(name: str, states: int | Iterable[Hashable]) -> tuple[Hashable, ...]:
    try:
        names = tuple(range(states) if isinstance(states, int | np.integer) else states)
        are_distinct = len(set(names)) == len(names) > 0
    except TypeError:
        are_distinct = False
    if not are_distinct or isinstance(states, str) or None in names:
        raise NetworkError(f"{name}: states must be a count, or a list of distinct names")
    if any(isinstance(state, int | np.integer) and state != i for i, state in enumerate(names)):
        raise NetworkError(
            f"{name}: an integer always means a state index, so number the states "
            "from 0 (False before True), or name them with strings"
        )
    return names


def _get_frame_layout(distribution: Distribution) -> tuple[object, ...]:
    """Return what all the cases of one observation must have in common."""
    settings = (getattr(distribution, key, None) for key in ("features", "lags", "inputs"))
    return distribution.statistics_shape, *settings


def _validate_distributions(node: Node, conditional: Conditional) -> None:
    """Check that every distribution of `conditional` can generate the values of `node`."""
    prototype = conditional.prototype
    for distribution in conditional.row_offsets:
        family = type(distribution).__name__
        if node.states:
            if not isinstance(distribution, Table):
                problem = f"is a {family}, which only an observation without states= can have"
            elif distribution.shape[-1] != len(node.states):
                problem = (
                    f"has {distribution.shape[-1]} entries in a row, for {len(node.states)} states"
                )
            else:
                continue
        elif not isinstance(distribution, EmissionFamily):
            problem = f"is a {family}, so the observation needs states="
        elif (
            not isinstance(distribution, type(prototype))
            and not isinstance(prototype, type(distribution))
        ) or _get_frame_layout(distribution) != _get_frame_layout(prototype):
            problem = (
                f"differs from {prototype.name!r} in its family, features, components, lags or "
                "inputs"
            )
        else:
            continue
        raise NetworkError(f"{node.name}: {distribution.name!r} {problem}")
