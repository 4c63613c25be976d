"""Breadth-first search for the joint states that the masks allow, without the full product.

An "entry" is an index into the chain's parameter vector, which concatenates all its tables.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sketchpgm._utils.arrays import expand_ranges
from sketchpgm.dbn.conditionals import Conditional
from sketchpgm.dbn.declaration import Declaration
from sketchpgm.dbn.distributions.base import Distribution, Parent
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.errors import LimitError

MAX_STATES = 100_000
MAX_BRANCHES = 50_000_000
UNIT_ENTRY = 0
"""The entry whose value is 1. It represents every probability that a mask forces to 1."""

_BFS_BATCH_SIZE = 1_024

type EntryOffsets = dict[Distribution, int]
"""The first entry of each table."""


class ForestLevel(NamedTuple):
    """One variable's level of a `SearchForest`. Each branch is a node of the next level."""

    branch_counts: NDArray[np.int32]
    """(nodes,) the number of states that the mask allows at each node."""
    entries: NDArray[np.int32]
    """(branches,) the entry that holds each branch's probability."""


class SearchForest(NamedTuple):
    """For each previous joint state, the tree of assignments to a slice, one variable per level."""

    levels: list[ForestLevel]
    leaves: NDArray[np.int32]
    """The joint state at the end of each root-to-leaf path."""

    def collect_path_entries(self) -> NDArray[np.int32]:
        """Return the (leaves, variables) entries along each root-to-leaf path."""
        entries = np.zeros((len(self.levels[0].branch_counts), 0), np.int32)
        for level in self.levels:
            prefixes = np.repeat(entries, level.branch_counts, axis=0)
            entries = np.column_stack([prefixes, level.entries])
        return entries


class _AllowedBranches:
    """The allowed states and entries of each stacked row of a conditional, in CSR layout."""

    def __init__(self, conditional: Conditional, entry_offsets: EntryOffsets) -> None:
        self.conditional = conditional
        tables = [table for table in conditional.row_offsets if isinstance(table, Table)]
        allowed = conditional.stack_rows(table.allowed for table in tables)
        self.counts = allowed.sum(axis=1).astype(np.int32)
        self.row_starts = np.cumsum(self.counts) - self.counts
        rows, self.states = np.nonzero(allowed)
        entries = np.concatenate(
            [entry_offsets[table] + np.flatnonzero(table.allowed) for table in tables]
        )
        is_forced = self.counts[rows] == 1
        self.entries = np.where(is_forced, UNIT_ENTRY, entries).astype(np.int32)


class ReachabilitySearch:
    """A breadth-first search from the first slice, which the constructor runs.

    Attributes
    ----------
    states : ndarray, shape (S, variables)
        The reachable joint states, in order of discovery.
    initial_tree : SearchForest
        The single tree of the first slice.
    forest : SearchForest
        One tree for each row of `states`.

    Raises
    ------
    LimitError
        If the search exceeds `MAX_STATES` or `MAX_BRANCHES`.
    """

    def __init__(self, network: Declaration, entry_offsets: EntryOffsets) -> None:
        nodes = network.variables.values()
        self._columns = {node.name: column for column, node in enumerate(nodes)}
        self._dtype = np.min_scalar_type(max(len(node.states) for node in nodes))
        self._state_ids: dict[bytes, int] = {}
        self._packed_states: list[bytes] = []
        self._branch_count = 0
        first_slice, later_slice = (
            [
                _AllowedBranches(network.conditional(node.name, first), entry_offsets)
                for node in nodes
            ]
            for first in (True, False)
        )
        primed_state = np.array([[node.primed_index for node in nodes]], self._dtype)
        self.initial_tree = self._expand_states(primed_state, first_slice)
        forests: list[SearchForest] = []
        expanded_count = 0
        while expanded_count < len(self._state_ids):
            frontier = self._unpack_states(expanded_count, expanded_count + _BFS_BATCH_SIZE)
            forests.append(self._expand_states(frontier, later_slice))
            expanded_count += len(frontier)
        self.states = self._unpack_states(0, expanded_count)
        levels = [
            ForestLevel(*map(np.concatenate, zip(*parts, strict=True)))
            for parts in zip(*(forest.levels for forest in forests), strict=True)
        ]
        self.forest = SearchForest(levels, np.concatenate([forest.leaves for forest in forests]))

    def _unpack_states(self, start: int, stop: int) -> np.ndarray:
        packed = b"".join(self._packed_states[start:stop])
        return np.frombuffer(packed, self._dtype).reshape(-1, len(self._columns))

    def _expand_states(
        self, previous_states: np.ndarray, variables: list[_AllowedBranches]
    ) -> SearchForest:
        """Build the tree of each of `previous_states`, and register the states at its leaves."""
        roots = np.arange(len(previous_states))
        assignments = np.zeros_like(previous_states)

        def get_parent_states(parent: Parent) -> np.ndarray:
            column = self._columns[parent.name]
            return previous_states[:, column][roots] if parent.previous else assignments[:, column]

        levels = []
        for column, allowed in enumerate(variables):
            rows = np.broadcast_to(allowed.conditional.select_rows(get_parent_states), len(roots))
            branch_counts, branches = allowed.counts[rows], allowed.row_starts[rows]
            level_size = int(branch_counts.sum())
            self._reserve_branches(
                allowed.conditional.child, level_size, len(previous_states), len(variables) - column
            )
            if level_size > len(roots):
                nodes, branches = expand_ranges(branches, branches + branch_counts)
                roots, assignments = roots[nodes], assignments.take(nodes, axis=0)
            assignments[:, column] = allowed.states[branches]
            levels.append(ForestLevel(branch_counts, allowed.entries[branches]))
        keys = assignments.view(f"V{assignments[0].nbytes}").ravel().tolist()
        for key in dict.fromkeys(keys):
            if key not in self._state_ids:
                self._state_ids[key] = len(self._packed_states)
                self._packed_states.append(key)
        if len(self._state_ids) > MAX_STATES:
            raise _create_state_limit_error("the network")
        leaves = np.fromiter(map(self._state_ids.get, keys), np.int32, len(keys))
        return SearchForest(levels, leaves)

    def _reserve_branches(
        self, name: str, level_size: int, tree_count: int, remaining_levels: int
    ) -> None:
        """Count a level's branches against the limits, before they are allocated."""
        # A tree's paths reach distinct states, and no level is smaller than the one above it.
        if level_size > MAX_STATES * tree_count:
            raise _create_state_limit_error(f"{name}: with this variable the network")
        if self._branch_count + level_size * remaining_levels > MAX_BRANCHES:
            raise LimitError(
                f"{name}: allowed transitions times variables exceeds the limit of "
                f"{MAX_BRANCHES:,}; use fewer states, or mask more entries"
            )
        self._branch_count += level_size


def _create_state_limit_error(subject: str) -> LimitError:
    return LimitError(
        f"{subject} exceeds the limit of {MAX_STATES:,} reachable joint states; "
        "use fewer states, or mask more entries"
    )
