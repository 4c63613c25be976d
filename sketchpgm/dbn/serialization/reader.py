"""Loading a network from YAML. The file supplies only names and numbers, so no code runs."""

import itertools
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from sketchpgm._utils.config_files import BUILTIN_CONFIG_DIRECTORY, find_config_file
from sketchpgm._utils.limits import check_limit
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.paths import PathLike
from sketchpgm._utils.schema import FieldValueError
from sketchpgm._utils.yaml_document import KeyPath, read_yaml_document
from sketchpgm.dbn.conditionals import MAX_SWITCH_CONFIGURATIONS, Switch
from sketchpgm.dbn.distributions.base import Distribution, EmissionFamily, Given, Parent
from sketchpgm.dbn.network import Network
from sketchpgm.dbn.serialization import schema
from sketchpgm.dbn.serialization.emissions import BUILTIN_FAMILIES, Families, parse_emission
from sketchpgm.dbn.serialization.schema import Binding, ConditionalSection, locate_errors
from sketchpgm.dbn.serialization.states import Axis, parse_states
from sketchpgm.dbn.serialization.switches import parse_condition, parse_parent
from sketchpgm.dbn.serialization.tables import parse_table
from sketchpgm.errors import ConfigError, LimitError, NetworkError

BUILTIN_NETWORK_DIRECTORY = BUILTIN_CONFIG_DIRECTORY / "networks"

_KEYWORD_ARGUMENT = re.compile(r"\b(first|primed|states)=")


def find_network_file(source: PathLike) -> Path:
    """Resolve a path or a built-in network's name to a file, or raise `ConfigError`."""
    return find_config_file(source, builtin_directory=BUILTIN_NETWORK_DIRECTORY)


def load_network(source: PathLike, families: Iterable[type[EmissionFamily]] = ()) -> Network:
    """Load and validate a network.

    Parameters
    ----------
    source : str or path
        A YAML file, or the name of a built-in network such as "casino".
    families : iterable of type
        Emission families of your own, which the file may refer to by class name.

    Returns
    -------
    Network

    Raises
    ------
    NetworkError
        If the file is missing or invalid. The message gives the file, the line and the variable.
    LimitError
        If the file, or the network that it describes, is too large.

    Examples
    --------
    >>> load_network("casino")
    Network(variables=['Die'], observations=['Roll'])
    """
    try:
        path = find_network_file(source)
        document = read_yaml_document(path, schema.MAX_NETWORK_BYTES, schema.MAX_NETWORK_VALUES)
        content = document.validate_schema(schema.NetworkFile)
    except ConfigError as error:
        raise NetworkError(str(error)) from None
    all_families = {**BUILTIN_FAMILIES, **{family.__name__: family for family in families}}
    try:
        return _NetworkBuilder(content, all_families).build_network()
    except FieldValueError as error:
        error_class = LimitError if isinstance(error.__cause__, LimitError) else NetworkError
        message = _KEYWORD_ARGUMENT.sub(r"`\1`", str(error))
        raise error_class(f"{document.format_location(error.keys)}: {message}") from None


class _NetworkBuilder:
    """Builds the states, then the shared distributions, then the nodes."""

    def __init__(self, content: schema.NetworkFile, families: Families) -> None:
        self.content, self.families = content, families
        self.states: dict[str, Sequence[Hashable]] = {}
        self.axes: dict[Parent, Axis] = {}
        self.distributions: dict[str, Distribution] = {}
        self.entry_count = 0

    def build_network(self) -> Network:
        if not self.content.variables and not self.content.observations:
            raise FieldValueError("expected at least one entry", "variables")
        self._parse_all_states()
        self._build_shared_distributions()
        network = Network()
        for keys, name, node in self._iter_nodes():
            with locate_errors(*keys):
                self._add_node(network, name, node)
        for keys, name, _ in self._iter_nodes():
            with locate_errors(*keys):
                network.conditional(name)
            with locate_errors(*keys, "first"):
                network.conditional(name, first=True)
        return network

    def _iter_nodes(self) -> Iterator[tuple[KeyPath, str, schema.NodeSection]]:
        for section in ("variables", "observations"):
            for name, node in getattr(self.content, section).items():
                yield (section, name), name, node

    def _iter_bindings(self) -> Iterator[tuple[KeyPath, str, Binding]]:
        for keys, name, node in self._iter_nodes():
            for suffix, section in (((), node), (("first",), getattr(node, "first", None))):
                if section is not None and not section.cases:
                    yield (*keys, *suffix), name, section
                for index, case in enumerate(section.cases if section else ()):
                    yield (*keys, *suffix, "cases", index), name, case

    def _parse_all_states(self) -> None:
        state_count = 0
        for keys, name, node in self._iter_nodes():
            if name in self.states:
                raise FieldValueError(f"{name} is also a variable; rename one", *keys)
            with locate_errors(*keys, "states"):
                is_continuous = node.states is None and name not in self.content.variables
                self.states[name] = () if is_continuous else parse_states(node.states)
                state_count += len(self.states[name])
                check_limit(state_count, schema.MAX_STATES, "states in all nodes")
                self._get_axis(Parent(name))

    def _get_axis(self, parent: Parent) -> Axis:
        if parent not in self.axes:
            self.axes[parent] = Axis(str(parent), self.states[parent.name])
        return self.axes[parent]

    def _parse_parents(self, key: str, texts: Sequence[str]) -> list[Parent | int]:
        parents = []
        for index, text in enumerate(texts):
            with locate_errors(key, index):
                parents.append(parse_parent(text, self.states))
                if (
                    isinstance(parents[-1], Parent)
                    and parents[-1].name in self.content.observations
                ):
                    raise NetworkError(
                        f"{text} is an observation; to be a parent, it must be in `variables`"
                    )
        return parents

    def _list_axes(self, child: str, binding: Binding) -> list[Axis | None]:
        """Return the axis of each parent, None for `row(i)`, and then the axis of `child`."""
        return [
            self._get_axis(parent) if isinstance(parent, Parent) else None
            for parent in (*self._parse_parents("given", binding.given), Parent(child))
        ]

    def _find_shared_name(self, use: str) -> str:
        names = self.content.distributions
        if (name := match_name(use, names)) is None:
            hint = format_suggestion(use, names) if names else "add one"
            raise FieldValueError(f"`distributions` has no entry {use!r}; {hint}", "use")
        return name

    def _build_shared_distributions(self) -> None:
        """Build each used entry of `distributions`, taking each axis from its first use."""
        uses: dict[str, list[list[Axis | None]]] = {}
        for keys, child, binding in self._iter_bindings():
            with locate_errors(*keys):
                binding.validate_definition()
                if binding.use is not None:
                    axis_lists = uses.setdefault(self._find_shared_name(binding.use), [])
                    axis_lists.append(self._list_axes(child, binding))
                    if (expected := len(axis_lists[0]) - 1) != len(binding.given):
                        raise FieldValueError(
                            f"{binding.use!r} has {expected} parent(s) where it is first used, "
                            f"but {len(binding.given)} here",
                            "given",
                        )
        for name, axis_lists in uses.items():
            with locate_errors("distributions", name):
                definition = self.content.distributions[name]
                definition.validate_definition()
                self._build_distribution(name, definition, _merge_axes(definition, axis_lists))

    def _build_distribution(
        self, name: str, definition: schema.Definition, axes: Sequence[Axis]
    ) -> Distribution:
        *parent_axes, child = axes
        if name in self.distributions:
            raise FieldValueError(f"two distributions are named {name!r}; rename one", "name")
        if definition.emission is not None:
            with locate_errors("emission"):
                if len(child):
                    raise NetworkError(f"{child.title} has states, so it requires a `table`")
                self.distributions[name] = parse_emission(
                    name, definition.emission, parent_axes, self.families, self._reserve_entries
                )
        elif not len(child):
            raise NetworkError(f"{child.title} has a table, so it requires `states`")
        else:
            self._reserve_entries(math.prod(map(len, axes)))
            self.distributions[name] = parse_table(name, definition, axes)
        return self.distributions[name]

    def _reserve_entries(self, count: int) -> None:
        self.entry_count += count
        check_limit(self.entry_count, schema.MAX_NETWORK_ENTRIES, "array entries in a network")

    def _add_node(self, network: Network, name: str, node: schema.NodeSection) -> None:
        states, conditional = self.states[name], self._build_conditional(name, node, name)
        if not isinstance(node, schema.VariableSection):
            network.observation(name, conditional, states or None)
            return
        first = primed = None
        if node.first is not None:
            with locate_errors("first"):
                first = self._build_conditional(name, node.first, f"{name} first")
        if node.primed is not None:
            with locate_errors("primed"):
                primed = states[self._get_axis(Parent(name)).find_index(node.primed)]
        network.variable(name, states, conditional, first=first, primed=primed)

    def _bind_case(self, child: str, binding: Binding, default_name: str) -> Given:
        parents = self._parse_parents("given", binding.given)
        if binding.use is not None:
            return self.distributions[self._find_shared_name(binding.use)].given(*parents)
        axes = [axis for axis in self._list_axes(child, binding) if axis is not None]
        if len(axes) <= len(parents):
            raise FieldValueError("`row(...)` selects a row of a shared table; add `use`", "given")
        name = default_name if binding.name is None else binding.name
        return self._build_distribution(name, binding, axes).given(*parents)

    def _build_conditional(
        self, child: str, section: ConditionalSection, default_name: str
    ) -> Given | Switch:
        if not section.switch:
            return self._bind_case(child, section, default_name)
        parents = self._parse_parents("switch", section.switch)
        switches = [parent for parent in dict.fromkeys(parents) if isinstance(parent, Parent)]
        axes = [self._get_axis(parent) for parent in switches]
        with locate_errors("switch"):
            if len(switches) < len(parents):
                raise NetworkError(f"expected distinct variables, got {list(section.switch)}")
            check_limit(math.prod(map(len, axes)), MAX_SWITCH_CONFIGURATIONS, "joint states")
            self._reserve_entries(math.prod(map(len, axes)))
        cases, case_indices = [], np.full([len(axis) for axis in axes], -1)
        for index, case in enumerate(section.cases):
            with locate_errors("cases", index):
                with locate_errors("when"):
                    block = np.ix_(*parse_condition(case.when, axes))
                    if case.when is not None and case_indices[block].min() >= 0:
                        raise NetworkError("earlier cases match all its states; move it above them")
                case_indices[block] = np.where(case_indices[block] < 0, index, case_indices[block])
                cases.append(self._bind_case(child, case, f"{default_name} case {index + 1}"))
        if len(unmatched := np.argwhere(case_indices < 0)):
            pairs = zip(axes, unmatched[0], strict=True)
            states = ", ".join(f"{axis.title} = {axis.labels[i]}" for axis, i in pairs)
            raise FieldValueError(f"no case for {states}; add one, or one without `when`", "cases")
        configurations = itertools.product(*(self.states[parent.name] for parent in switches))
        selected = (cases[index] for index in case_indices.flat)
        return Switch(switches, dict(zip(configurations, selected, strict=True)))


def _merge_axes(
    definition: schema.SharedDefinition, axis_lists: Sequence[Sequence[Axis | None]]
) -> list[Axis]:
    """Return the axes of a shared distribution, from the axes of each of its uses."""
    shape, parent_count = definition.shape, len(axis_lists[0]) - 1
    if shape is not None and len(shape) != parent_count:
        raise FieldValueError(f"expected {parent_count} size(s), one for each parent", "shape")
    merged = []
    for index, candidates in enumerate(zip(*axis_lists, strict=True)):
        axes = [axis for axis in candidates if axis is not None]
        if shape and index < parent_count:
            axes.append(Axis("`shape`", range(shape[index])))
        if not axes:
            raise NetworkError(
                f"parent {index + 1} is always `row(...)`; give the parents' sizes in `shape`"
            )
        first = axes[0]
        for axis in axes[1:]:
            if len(axis) != len(first):
                raise NetworkError(
                    f"is shared by {first.title}, with {len(first)} states, "
                    f"and {axis.title}, with {len(axis)}"
                )
            is_reordered = axis.labels != first.labels and set(axis.labels) == set(first.labels)
            if is_reordered and shape is None:
                raise NetworkError(
                    f"is shared by {first.title} and {axis.title}, which list their states in "
                    "different orders; use one order, or add `shape` to tie them by position"
                )
        merged.append(first)
    return merged
