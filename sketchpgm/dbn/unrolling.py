"""Unrolling of a network to a factor graph with one flat table for each node and frame."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.declaration import Declaration
from sketchpgm.dbn.distributions.base import Parent
from sketchpgm.dbn.evidence import validate_frame_count
from sketchpgm.errors import LimitError

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

MAX_FACTOR_ENTRIES = 20_000_000


class Factor(NamedTuple):
    """P(last variable | the other variables). `values` has one axis for each variable."""

    variables: tuple[str, ...]
    values: FloatArray


@dataclass(frozen=True)
class FactorGraph:
    """An unrolled network, without its continuous observations.

    Attributes
    ----------
    states : dict
        The state names of each unrolled variable. X is named "X_0" in the first frame, and its
        primed node is named "X'".
    factors : list of Factor
        One for each unrolled variable, parents first.
    """

    states: dict[str, tuple[Hashable, ...]]
    factors: list[Factor]

    def to_pgmpy(self) -> "DiscreteBayesianNetwork":  # noqa: UP037
        """Return the equivalent pgmpy `DiscreteBayesianNetwork`."""
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        model = DiscreteBayesianNetwork()
        model.add_nodes_from(self.states)
        for variables, values in self.factors:
            *parents, child = variables
            model.add_edges_from([(parent, child) for parent in parents])
            columns = values.reshape(-1, values.shape[-1]).T
            state_names = {name: list(self.states[name]) for name in variables}
            model.add_cpds(
                TabularCPD(child, len(columns), columns, parents, values.shape[:-1], state_names)
            )
        return model


def unroll_network(network: Declaration, frame_count: int) -> FactorGraph:
    """Implement `Network.unroll`."""
    states, factors = {}, []
    for name in dict.fromkeys(arc.parent for arc in network.arcs(first=True) if arc.previous):
        node = network.get_node(name)
        states[f"{name}'"] = node.states
        factors.append(Factor((f"{name}'",), np.eye(len(node.states))[node.primed_index]))
    discrete_nodes = [node for node in network.nodes.values() if node.states]
    flat_tables = {}
    for frame in range(validate_frame_count(frame_count)):
        for node in discrete_nodes:
            if frame < 2:  # Later frames reuse the table of frame 1.
                flat_tables[node.name] = build_flat_table(network, node.name, first=frame == 0)
            parents, values = flat_tables[node.name]
            names = [_format_unrolled_name(item, frame) for item in (*parents, Parent(node.name))]
            states[names[-1]] = node.states
            factors.append(Factor(tuple(names), values))
    return FactorGraph(states, factors)


def _format_unrolled_name(variable: Parent, frame: int) -> str:
    index = frame - variable.previous
    return f"{variable.name}_{index}" if index >= 0 else f"{variable.name}'"


def build_flat_table(
    network: Declaration, name: str, first: bool
) -> tuple[tuple[Parent, ...], FloatArray]:
    """Return the switching and ordinary parents of a node, and one table over all of them."""
    conditional = network.conditional(name, first)
    parents = conditional.all_parents
    shape = [len(network.get_node(parent.name).states) for parent in parents]
    entry_count = math.prod(shape) * len(network.get_node(name).states)
    if entry_count > MAX_FACTOR_ENTRIES:
        raise LimitError(
            f"{name}: its flat table has {entry_count:,} entries, and the limit is "
            f"{MAX_FACTOR_ENTRIES:,}; use compile(), which builds no flat table"
        )
    grid = dict(zip(parents, np.indices(shape, sparse=True), strict=True))
    rows = conditional.select_rows(grid.__getitem__)
    return parents, conditional.stack_parameters()["probabilities"][rows]
