"""Saving a network as YAML. A switch declared by a function becomes a list of its cases."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.representer import RepresenterError, SafeRepresenter

from sketchpgm._utils.atomic import write_text
from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.limits import check_limit
from sketchpgm._utils.paths import PathLike
from sketchpgm.dbn.conditionals import Conditional
from sketchpgm.dbn.declaration import Declaration, Node
from sketchpgm.dbn.distributions.base import Distribution, EmissionFamily, Given, Parent
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.serialization import schema
from sketchpgm.dbn.serialization.emissions import serialize_emission
from sketchpgm.dbn.serialization.states import Axis, format_state, serialize_label, serialize_state
from sketchpgm.dbn.serialization.switches import (
    partition_mask,
    serialize_condition,
    serialize_parents,
)
from sketchpgm.dbn.serialization.tables import serialize_table_definition
from sketchpgm.errors import NetworkError

type _Clause = tuple[Any, Given]
"""The value of `when`, or None to match every remaining state, and the case that it selects."""


def save_network(network: Declaration, path: PathLike) -> None:
    """Write a network and its parameters atomically, as YAML that `load_network` reads.

    The parameters are exact. Masks, fixed entries, priors, ties and names are kept, and so is
    the absence of parameters that `fit` has yet to initialise.

    Parameters
    ----------
    network : Network
    path : str or path

    Raises
    ------
    NetworkError
        If the declaration is invalid, or two states of a node have the same text.
    LimitError
        If the file would be too large to load.
    """
    if not isinstance(network, Declaration):
        raise NetworkError(f"network must be a Network, got {type(network).__name__}")
    with add_error_context(f"cannot save {path}"):
        content = _NetworkSerializer(network).serialize_network()
        check_limit(_count_values(content), schema.MAX_NETWORK_VALUES, "values")
        text = _format_yaml(content)
        check_limit(len(text.encode()), schema.MAX_NETWORK_BYTES, "bytes")
    write_text(path, text)


class _NetworkSerializer:
    """Converts a network to plain values. A distribution with one use is defined in place."""

    def __init__(self, network: Declaration) -> None:
        self.network = network
        self.axes = {name: Axis(name, node.states) for name, node in network.nodes.items()}
        self.clauses = {
            conditional: list(self._iter_clauses(conditional))
            for conditional in network.list_conditionals()
        }
        self.uses: dict[Distribution, list[list[Axis | None]]] = {
            distribution: [] for distribution in network.distributions.values()
        }
        for conditional, clauses in self.clauses.items():
            for _, (distribution, parents) in clauses:
                axes = [self.axes[p.name] if isinstance(p, Parent) else None for p in parents]
                self.uses[distribution].append([*axes, self.axes[conditional.child]])

    def serialize_network(self) -> dict[str, Any]:
        network = self.network
        sections = {
            "format": schema.FORMAT_VERSION,
            "variables": {n.name: self._serialize_node(n) for n in network.variables.values()},
            "observations": {
                n.name: self._serialize_node(n) for n in network.observations.values()
            },
            "distributions": {
                distribution.name: self._serialize_definition(distribution)
                for distribution in self.uses
                if self._is_shared(distribution)
            },
        }
        return {key: section for key, section in sections.items() if section}

    def _is_shared(self, distribution: Distribution) -> bool:
        uses = self.uses[distribution]
        return len(uses) > 1 or None in uses[0]

    def _iter_clauses(self, conditional: Conditional) -> Iterator[_Clause]:
        """Yield clauses for every case. The one that would need the most becomes the default."""
        axes = [Axis(str(p), self.network.get_node(p.name).states) for p in conditional.switches]
        partitions = [
            list(partition_mask(np.asarray(conditional.case_indices == index)))
            for index in range(len(conditional.cases))
        ]
        sizes = [sum(len(indices) for part in parts for indices in part) for parts in partitions]
        default = int(np.argmax(sizes)) if max(sizes) > 1 or len(sizes) == 1 else None
        for index, case in enumerate(conditional.cases):
            for selection in partitions[index] if index != default else ():
                yield serialize_condition(selection, axes), case
        if default is not None:
            yield None, conditional.cases[default]

    def _serialize_node(self, node: Node) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        if node.states:
            is_count = self.axes[node.name].labels == list(map(str, range(len(node.states))))
            is_count = is_count and not any(isinstance(state, str) for state in node.states)
            keys["states"] = len(node.states) if is_count else [*map(serialize_state, node.states)]
        if node.primed is not None:
            keys["primed"] = serialize_label(format_state(node.states[node.primed_index]))
        if node.first is not None:
            conditional = self.network.conditional(node.name, first=True)
            first = self._serialize_conditional(conditional, f"{node.name} first")
            is_short = list(first) == ["table"] and not isinstance(first["table"], dict)
            keys["first"] = first["table"] if is_short else first
        return keys | self._serialize_conditional(self.network.conditional(node.name), node.name)

    def _serialize_conditional(self, conditional: Conditional, default_name: str) -> dict[str, Any]:
        if not conditional.switches:
            return self._serialize_binding(conditional.cases[0], default_name)
        cases = [
            ({} if when is None else {"when": when})
            | self._serialize_binding(case, f"{default_name} case {number}")
            for number, (when, case) in enumerate(self.clauses[conditional], start=1)
        ]
        return {"switch": serialize_parents(conditional.switches, self.axes), "cases": cases}

    def _serialize_binding(self, case: Given, default_name: str) -> dict[str, Any]:
        distribution = case.distribution
        keys = {"given": serialize_parents(case.parents, self.axes)} if case.parents else {}
        if self._is_shared(distribution):
            return keys | {"use": distribution.name}
        if distribution.name != default_name:
            keys["name"] = distribution.name
        return keys | self._serialize_definition(distribution)

    def _serialize_definition(self, distribution: Distribution) -> dict[str, Any]:
        # An axis is keyed by state names if all uses agree on them, and else by position.
        axes: list[Axis | None] = []
        for candidates in zip(*self.uses[distribution], strict=True):
            bound = [axis for axis in candidates if axis is not None]
            agree = bool(bound) and all(axis.labels == bound[0].labels for axis in bound)
            axes.append(bound[0] if agree else None)
        keys = {"shape": list(distribution.parent_shape)} if None in axes else {}
        if isinstance(distribution, EmissionFamily):
            return keys | {"emission": serialize_emission(distribution, axes[:-1])}
        assert isinstance(distribution, Table)
        return keys | serialize_table_definition(distribution, axes)


def _count_values(value: object) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, items))


class _Representer(SafeRepresenter):
    """Writes repeated values in full, and NumPy scalars as numbers."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_data(self, data: Any) -> Any:
        return super().represent_data(data.item() if isinstance(data, np.generic) else data)


def _format_yaml(content: dict[str, Any]) -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style = None  # Innermost lists and mappings take one line.
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = schema.MAX_NETWORK_BYTES
    try:
        yaml.dump(content, stream)
    except RepresenterError as error:
        raise NetworkError(f"names and settings must be plain values: {error}") from None
    return stream.getvalue()
