"""Average-linkage agglomerative clustering of primitives by their affinities."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.decoding.candidates import PrimitiveSet

MIN_CANDIDATE_PROBABILITY = 0.03
"""The pruning threshold for primitives, merges and boundaries."""

# These two limits keep the running time linear on dense ink.
_MAX_CLUSTER_SIZE = 300
_MIN_GROWTH_RATIO = 1.12  # a cluster is proposed again only after growing by this factor

# Sums of multiples of this step are exact, so two clusters agree on their mean affinity.
_AFFINITY_STEP = 2.0**-32

# The record of primitive i also describes the cluster whose first member is i, if there is one.
_NODE = np.dtype(
    [
        ("cluster", np.int64),
        ("next_member", np.int64),
        ("size", np.int64),
        ("previous_link", np.int64),  # the cluster before this one in the chain, or -1
        ("link_affinity", np.float64),  # the mean affinity to that cluster
        ("total_affinity", np.float64),  # this and `edge_count` are to the chain's last cluster
        ("edge_count", np.int64),
    ]
)


class AffinityGraph(NamedTuple):
    """A symmetric graph on the primitives that may be in a symbol, with E directed edges."""

    is_eligible: BoolArray
    """(T,) whether each primitive is a node."""
    starts: IntArray
    """(T + 1,) the edges from primitive i are `starts[i]:starts[i + 1]`."""
    target: IntArray
    """(E,)"""
    affinity: FloatArray
    """(E,) the probability that both endpoints are in the same symbol."""


def propose_clusters(graph: AffinityGraph) -> Iterator[PrimitiveSet]:
    """Merge the clusters of highest mean affinity until no merge is probable.

    Parameters
    ----------
    graph : AffinityGraph

    Yields
    ------
    PrimitiveSet
        Both operands of each uncertain merge, and then the final clusters.
    """
    primitive_count = len(graph.is_eligible)
    nodes = np.zeros(primitive_count, _NODE)
    nodes["cluster"], nodes["next_member"], nodes["size"] = np.arange(primitive_count), -1, 1
    affinity = np.rint(graph.affinity / _AFFINITY_STEP) * _AFFINITY_STEP
    merges = np.empty((primitive_count, 3), np.int64)
    merge_count = _find_merges(graph.starts, graph.target, affinity, nodes, merges)

    clusters = {i: [i] for i in graph.is_eligible.nonzero()[0].tolist()}
    proposed_sizes: dict[int, int] = {}
    for i, j, is_uncertain in merges[:merge_count].tolist():
        for k in (i, j) if is_uncertain else ():
            if len(clusters[k]) >= _MIN_GROWTH_RATIO * proposed_sizes.get(k, 0):
                proposed_sizes[k] = len(clusters[k])
                yield frozenset(clusters[k])
        clusters[i] += clusters.pop(j)
    yield from map(frozenset, clusters.values())


@compile_kernel
def _find_merges(
    starts: IntArray, target: IntArray, affinity: FloatArray, nodes: np.ndarray, merges: IntArray
) -> int:
    """Run the nearest-neighbour chain algorithm, and return the number of rows of `merges`.

    The chain grows by its last cluster's nearest neighbour until two clusters are each other's.
    A row of `merges` is the larger cluster, the one that it absorbs, and whether that is uncertain.
    """
    merge_count = 0
    for seed in range(nodes.size):
        i = -1
        while True:
            if i < 0:
                i = nodes[seed].cluster
                nodes[i].previous_link, nodes[i].link_affinity = -1, MIN_CANDIDATE_PROBABILITY
            last, member = nodes[i], i
            while member >= 0:
                for edge in range(starts[member], starts[member + 1]):
                    other = nodes[nodes[target[edge]].cluster]
                    other.total_affinity += affinity[edge]
                    other.edge_count += 1
                member = nodes[member].next_member
            j, best, member = last.previous_link, last.link_affinity, i
            while member >= 0:
                for edge in range(starts[member], starts[member + 1]):
                    k = nodes[target[edge]].cluster
                    other = nodes[k]
                    if other.edge_count and k != i and last.size + other.size <= _MAX_CLUSTER_SIZE:
                        mean = other.total_affinity / other.edge_count
                        j, best = (k, mean) if mean > best else (j, best)
                    other.total_affinity, other.edge_count = 0.0, 0
                member = nodes[member].next_member
            if j < 0:
                break
            if j != last.previous_link:
                nodes[j].previous_link, nodes[j].link_affinity, i = i, best, j
                continue
            remaining_link = nodes[j].previous_link
            if last.size < nodes[j].size:
                i, j = j, i
            merges[merge_count, 0], merges[merge_count, 1] = i, j
            merges[merge_count, 2] = best < 1 - MIN_CANDIDATE_PROBABILITY
            merge_count += 1
            # Insert the members of j after the first member of i.
            member = j
            while nodes[member].next_member >= 0:
                nodes[member].cluster, member = i, nodes[member].next_member
            nodes[member].cluster, nodes[member].next_member = i, nodes[i].next_member
            nodes[i].next_member = j
            nodes[i].size += nodes[j].size
            i = remaining_link
    return merge_count
