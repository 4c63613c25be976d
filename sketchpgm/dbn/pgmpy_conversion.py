"""Conversion to and from pgmpy's `DynamicBayesianNetwork`, which has a table per node and slice."""

import graphlib
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.declaration import Declaration
from sketchpgm.dbn.distributions.base import Given, Parent
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.unrolling import build_flat_table
from sketchpgm.errors import NetworkError

if TYPE_CHECKING:
    from pgmpy.models import DynamicBayesianNetwork

_ROW_SUM_TOLERANCE = 0.011  # pgmpy's `check_model` accepts an error of 0.01.


class _FlatTable(NamedTuple):
    """P(child | parents), with one axis for each parent and then the child's."""

    parents: tuple[Parent, ...]
    values: FloatArray


def convert_to_pgmpy(network: Declaration, drop_continuous: bool) -> "DynamicBayesianNetwork":  # noqa: UP037
    """Implement `Network.to_pgmpy`."""
    from pgmpy.base import DAG
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DynamicBayesianNetwork
    from pgmpy.models.DynamicBayesianNetwork import DynamicNode

    model = DynamicBayesianNetwork()
    for name, node in network.nodes.items():
        if not node.states:
            if drop_continuous:
                continue
            raise NetworkError(
                f"{name} is continuous, and pgmpy's DynamicBayesianNetwork is discrete; "
                "pass drop_continuous=True to omit it"
            )
        for time_slice, (parents, values) in enumerate(_build_slice_tables(network, name)):
            child = (name, time_slice)
            evidence = [(parent.name, time_slice - parent.previous) for parent in parents]
            # The subclass's `add_node` adds only to slice 0.
            DAG.add_node(model, DynamicNode(*child))
            for parent_name, _ in evidence:
                DAG.add_node(model, DynamicNode(parent_name, 0))
            model.add_edges_from([(parent, child) for parent in evidence])
            states = {key: list(network.get_node(key[0]).states) for key in (child, *evidence)}
            columns = values.reshape(-1, len(node.states)).T
            model.add_cpds(
                TabularCPD(child, len(columns), columns, evidence, values.shape[:-1], states)
            )
    return model


def declare_from_pgmpy(network: Declaration, model: Any) -> None:
    """Implement `Network.from_pgmpy`, by adding the nodes of `model` to the empty `network`."""
    from pgmpy.models import DynamicBayesianNetwork

    if not isinstance(model, DynamicBayesianNetwork):
        raise NetworkError(f"model must be a DynamicBayesianNetwork, got {type(model).__name__}")
    cpds: dict[str, dict[int, Any]] = {str(node[0]): {} for node in model.nodes}
    for cpd in model.cpds:
        cpds[str(cpd.variable[0])].setdefault(cpd.variable[1], cpd)
    if missing := [name for name in cpds if not cpds[name]]:
        raise NetworkError(f"{missing[0]} has no CPD; call model.add_cpds or model.fit first")
    states = {}
    for name, by_slice in cpds.items():
        candidates = [cpd.state_names[cpd.variable] for cpd in by_slice.values()]
        states[name] = next(filter(_has_own_names, candidates), candidates[0])
    tables = {name: _read_slice_tables(model, name, cpds[name], states) for name in cpds}
    parents = {name: {*first.parents, *later.parents} for name, (first, later) in tables.items()}
    parent_names = {parent.name for items in parents.values() for parent in items}
    graph = {name: sorted(p.name for p in parents[name] if not p.previous) for name in cpds}
    for name in graphlib.TopologicalSorter(graph).static_order():
        first, later = tables[name]
        names = _convert_state_names(states[name])
        distribution = _bind_table(name, later)
        if first.parents != later.parents or not np.array_equal(first.values, later.values):
            network.variable(name, names, distribution, first=_bind_table(f"{name} first", first))
        elif later.parents and name not in parent_names:
            network.observation(name, distribution, names)
        else:
            network.variable(name, names, distribution)
    network.list_conditionals()


def _build_slice_tables(network: Declaration, name: str) -> list[_FlatTable]:
    """Return the tables of slices 0 and 1. pgmpy requires the same arcs within both slices."""
    parents, values = build_flat_table(network, name, first=True)
    primed_indices = tuple(
        network.get_node(parent.name).primed_index if parent.previous else slice(None)
        for parent in parents
    )
    first = _FlatTable(tuple(p for p in parents if not p.previous), values[primed_indices])
    tables = []
    later = _FlatTable(*build_flat_table(network, name, first=False))
    for table, other in ((first, later), (later, first)):
        added = [p for p in other.parents if not p.previous and p not in table.parents]
        sizes = [len(network.get_node(parent.name).states) for parent in added]
        values = np.broadcast_to(table.values, (*sizes, *table.values.shape))
        tables.append(_FlatTable((*added, *table.parents), values))
    return tables


def _read_slice_tables(
    model: Any, name: str, cpds: dict[int, Any], states: dict[str, list[Hashable]]
) -> tuple[_FlatTable, _FlatTable]:
    """Return the tables of slices 0 and 1. A node without temporal parents needs only one CPD."""
    if len(cpds) == 1 and any(str(child[0]) == name for _, child in model.get_inter_edges()):
        raise NetworkError(f"{name} depends on the previous slice, so it needs a CPD in each slice")
    first, later = (_read_cpd(cpds[time_slice], states) for time_slice in (min(cpds), max(cpds)))
    return first, later


def _read_cpd(cpd: Any, states: dict[str, list[Hashable]]) -> _FlatTable:
    child, *evidence = cpd.variables
    values = np.asarray(cpd.values, float)
    for axis, variable in enumerate(cpd.variables):
        listed, expected = cpd.state_names[variable], states[str(variable[0])]
        if len(listed) == len(expected) and not _has_own_names(listed):
            continue
        if set(listed) != set(expected):
            raise NetworkError(
                f"the CPD of {child} gives {variable} the states {listed}, not {expected}"
            )
        values = values.take([listed.index(state) for state in expected], axis)
    values = np.moveaxis(values, 0, -1)
    row_sums = values.sum(axis=-1, keepdims=True)
    if not (np.abs(row_sums - 1) <= _ROW_SUM_TOLERANCE).all():
        raise NetworkError(f"the CPD of {child} has a column that does not sum to 1")
    parents = tuple(Parent(str(parent[0]), parent[1] < child[1]) for parent in evidence)
    return _FlatTable(parents, values / row_sums)


def _has_own_names(states: list[Hashable]) -> bool:
    """Return whether `states` differ from pgmpy's default, which counts from 0."""
    return list(states) != list(range(len(states)))


def _convert_state_names(states: list[Hashable]) -> list[Hashable]:
    """Convert integers to strings unless they count from 0, since an integer means an index."""
    if not _has_own_names(states):
        return states
    return [str(state) if isinstance(state, int | np.integer) else state for state in states]


def _bind_table(name: str, table: _FlatTable) -> Given:
    return Table(name, table.values).given(*table.parents)
