"""Factorisation of the transition matrix through intermediate nodes, called hubs.

Many previous states have identical search subtrees below some level: once an object has ended,
for example, its last state no longer matters. Merging identical subtrees creates a hub, through
which n states reach m states with n + m edges instead of n * m.
"""

import itertools
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import IntArray, expand_ranges
from sketchpgm.dbn.compiler.hashing import hash_splitmix64
from sketchpgm.dbn.compiler.reachability import UNIT_ENTRY, SearchForest

_HUB_COST = 8  # A hub is kept only if it saves more than this many edges.


class TransitionGraph(NamedTuple):
    """A directed acyclic graph from the previous states, through hubs, to the next states.

    Nodes are numbered in that order, and nodes with the same sources are adjacent. Edges are
    sorted by target and then by source. P(next | previous) is the product of the table entries
    along the unique path between the two states.
    """

    state_count: int
    hub_count: int
    sources: IntArray
    """(edges,)"""
    targets: IntArray
    """(edges,)"""
    entries: IntArray
    """(edges, width) indices into the chain's parameter vector, padded with `UNIT_ENTRY`."""
    layers: list[slice]
    """Consecutive ranges of edges. A layer depends only on earlier layers."""
    source_set_ids: IntArray
    """(hubs + states,) equal for nodes that have the same sources."""

    @property
    def node_count(self) -> int:
        """The number of previous states, hubs and next states."""
        return 2 * self.state_count + self.hub_count


class _EdgeList(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    entries: np.ndarray
    """(edges, variables)"""

    def select_edges(self, selection: np.ndarray) -> _EdgeList:
        return _EdgeList(*(array[selection] for array in self))


def factorize_transitions(
    forest: SearchForest, state_count: int
) -> tuple[TransitionGraph, IntArray]:
    """Build the transition graph of `forest`, which has one tree for each of `state_count` states.

    Returns
    -------
    graph : TransitionGraph
    state_order : ndarray of int, shape (S,)
        For each state of `graph`, its index in the search's numbering.
    """
    edges, hubs_by_level = _merge_subtrees(forest, state_count)
    for hubs in reversed(hubs_by_level):
        edges = _eliminate_hubs(edges, hubs)
    return _renumber_nodes(edges, state_count)


def _merge_subtrees(forest: SearchForest, state_count: int) -> tuple[_EdgeList, list[range]]:
    """Merge identical subtrees bottom-up, numbering previous states, next states, then hubs."""
    variable_count = len(forest.levels)
    children = forest.leaves.astype(np.int64) + state_count
    edge_lists, hubs_by_level = [], []
    node_count = 2 * state_count
    for column, (branch_counts, entries) in reversed(list(enumerate(forest.levels))):
        branch_starts = np.cumsum(branch_counts) - branch_counts
        nodes = children[branch_starts]  # A node with one branch is identified with its child.
        branching = np.flatnonzero(branch_counts > 1)
        if len(branching):
            branch_hashes = hash_splitmix64(children << 32 | entries)
            subtree_hashes = np.add.reduceat(branch_hashes, branch_starts)[branching]
            _, first_uses, hubs = np.unique(subtree_hashes, return_index=True, return_inverse=True)
            nodes[branching] = node_count + hubs
            representatives = branching[first_uses]
            starts = branch_starts[representatives]
            edge_hubs, branches = expand_ranges(starts, starts + branch_counts[representatives])
            edge_entries = np.full((len(branches), variable_count), UNIT_ENTRY, np.int32)
            edge_entries[:, column] = entries[branches]
            edge_lists.append(_EdgeList(node_count + edge_hubs, children[branches], edge_entries))
            hubs_by_level.append(range(node_count, node_count + len(representatives)))
            node_count += len(representatives)
        children = nodes
    root_entries = np.full((state_count, variable_count), UNIT_ENTRY, np.int32)
    edge_lists.append(_EdgeList(np.arange(state_count), children, root_entries))
    return _concatenate_edge_lists(edge_lists), hubs_by_level


def _eliminate_hubs(edges: _EdgeList, hubs: range) -> _EdgeList:
    """Replace each of `hubs` that saves at most `_HUB_COST` edges by direct edges."""
    node_count = max(edges.sources.max(), edges.targets.max()) + 1
    in_degrees = np.bincount(edges.targets, minlength=node_count)
    out_degrees = np.bincount(edges.sources, minlength=node_count)
    is_eliminated = np.zeros(node_count, bool)
    is_eliminated[hubs] = (in_degrees * out_degrees <= in_degrees + out_degrees + _HUB_COST)[hubs]
    is_incoming, is_outgoing = is_eliminated[edges.targets], is_eliminated[edges.sources]
    incoming, outgoing = edges.select_edges(is_incoming), edges.select_edges(is_outgoing)
    outgoing = outgoing.select_edges(np.argsort(outgoing.sources, kind="stable"))
    starts = np.searchsorted(outgoing.sources, incoming.targets)
    i, j = expand_ranges(starts, starts + out_degrees[incoming.targets])
    # The two edges set different variables and UNIT_ENTRY is 0, so addition merges their entries.
    entries = incoming.entries[i] + outgoing.entries[j]
    direct = _EdgeList(incoming.sources[i], outgoing.targets[j], entries)
    return _concatenate_edge_lists([edges.select_edges(~is_incoming & ~is_outgoing), direct])


def _renumber_nodes(edges: _EdgeList, state_count: int) -> tuple[TransitionGraph, IntArray]:
    """Sort the nodes topologically, and group those with the same sources."""
    node_count = max(2 * state_count, edges.sources.max() + 1)
    depths = np.zeros(node_count, np.intp)
    while (depths[edges.targets] <= depths[edges.sources]).any():
        np.maximum.at(depths, edges.targets, depths[edges.sources] + 1)
    depths[state_count : 2 * state_count] = depths.max() + 1
    source_hashes = np.zeros(node_count, np.uint64)
    np.add.at(source_hashes, edges.targets, hash_splitmix64(edges.sources))
    non_roots = np.flatnonzero(depths)
    _, first_uses, source_set_ids = np.unique(
        source_hashes[non_roots], return_index=True, return_inverse=True
    )
    # Within one depth, the groups stay in order of discovery.
    # Within a group, states that lead only to one hub go last, which makes blocks more uniform.
    out_degrees = np.bincount(edges.sources, minlength=node_count)
    is_exit = np.zeros(node_count, bool)
    into_hubs = edges.sources[(edges.sources < state_count) & (edges.targets >= 2 * state_count)]
    is_exit[state_count + into_hubs] = out_degrees[into_hubs] == 1
    order = np.lexsort((is_exit[non_roots], first_uses[source_set_ids], depths[non_roots]))
    non_roots = non_roots[order]
    hub_count = len(non_roots) - state_count
    state_order = non_roots[hub_count:] - state_count
    new_ids = np.zeros(node_count, np.intp)
    new_ids[state_order] = np.arange(state_count)
    new_ids[non_roots] = state_count + np.arange(len(non_roots))
    edges = edges.select_edges(np.lexsort((new_ids[edges.sources], new_ids[edges.targets])))
    width = max(1, (edges.entries != UNIT_ENTRY).sum(axis=1).max())
    layer_offsets = np.flatnonzero(np.diff(depths[edges.targets], prepend=-1, append=-1))
    graph = TransitionGraph(
        state_count,
        hub_count,
        sources=new_ids[edges.sources],
        targets=new_ids[edges.targets],
        entries=np.sort(edges.entries, axis=1)[:, -width:].astype(np.intp),
        layers=[slice(start, stop) for start, stop in itertools.pairwise(layer_offsets)],
        source_set_ids=source_set_ids[order],
    )
    return graph, state_order


def _concatenate_edge_lists(edge_lists: list[_EdgeList]) -> _EdgeList:
    return _EdgeList(*map(np.concatenate, zip(*edge_lists, strict=True)))
