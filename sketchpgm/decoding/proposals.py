"""Propose sets of primitives that may each be one symbol."""

from collections.abc import Iterable, Iterator

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.decoding.candidates import CandidateSet, PrimitiveSet
from sketchpgm.decoding.clustering import MIN_CANDIDATE_PROBABILITY, AffinityGraph, propose_clusters
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.nn.primitive_classifier import MOVE_CONTINUE, PrimitivePredictions

_REMOVAL, _ADJACENT_ADDITION, _DISTANT_ADDITION = range(3)
"""A candidate's best edit of each kind has this slot. Adjacency is in the drawing order."""
_SLOT_COUNT = 5
"""The remaining slots hold the next best distant additions, since no run proposes those."""

_CERTAIN_AFFINITY = 0.8  # above this, those further additions are left to the clustering
_MAX_RUN_SEGMENTS = 6
_MAX_EDITED_SIZE = 50  # keeps the running time linear on dense ink
_EDIT_MARGIN = 3 * MIN_CANDIDATE_PROBABILITY


def propose_symbols(
    neighbors: Neighbors, predictions: PrimitivePredictions, is_connector: BoolArray
) -> set[PrimitiveSet]:
    """Propose the candidate symbols of a sketch.

    Parameters
    ----------
    neighbors : Neighbors
    predictions : PrimitivePredictions
    is_connector : ndarray of shape (C,)

    Returns
    -------
    set of PrimitiveSet
    """
    symbol_probabilities = predictions.label @ ~is_connector
    graph = build_affinity_graph(neighbors, predictions.affinity, symbol_probabilities)
    runs = propose_runs(1 - predictions.move[:, MOVE_CONTINUE], symbol_probabilities)
    return propose_candidates(graph, runs)


def build_affinity_graph(
    neighbors: Neighbors, affinities: FloatArray, symbol_probabilities: FloatArray
) -> AffinityGraph:
    """Restrict the neighbour graph to the primitives that may be in a symbol.

    Parameters
    ----------
    neighbors : Neighbors
    affinities : ndarray of shape (E,)
        The probability that an edge's endpoints are in the same symbol.
    symbol_probabilities : ndarray of shape (T,)
        The probability that a primitive is in a symbol rather than a connector.

    Returns
    -------
    AffinityGraph
    """
    _, source, target = neighbors
    is_eligible = symbol_probabilities > MIN_CANDIDATE_PROBABILITY
    edges = (is_eligible[source] & is_eligible[target]).nonzero()[0]
    starts = edges.searchsorted(neighbors.starts)
    return AffinityGraph(is_eligible, starts, target[edges], affinities[edges])


def propose_candidates(graph: AffinityGraph, seeds: Iterable[PrimitiveSet]) -> set[PrimitiveSet]:
    """Propose the seeds, the graph's clusters, and single-primitive edits of both.

    Parameters
    ----------
    graph : AffinityGraph
    seeds : iterable of PrimitiveSet
        Candidates from other sources.

    Returns
    -------
    set of PrimitiveSet
    """
    proposals = {*seeds, *propose_clusters(graph)}
    editable = [members for members in proposals if len(members) <= _MAX_EDITED_SIZE]
    edits = np.full((len(editable), _SLOT_COUNT), -1)
    priorities = np.full(edits.shape, _EDIT_MARGIN)
    primitive_count = len(graph.is_eligible)
    workspace = np.zeros((2, primitive_count)), np.full(primitive_count + 1, -1)
    _find_edits(*CandidateSet.pack_sets(editable), *graph[1:], *workspace, priorities, edits)
    is_edit, further = edits >= 0, slice(_DISTANT_ADDITION + 1, None)
    is_edit[:, further] &= priorities[:, further] <= _CERTAIN_AFFINITY
    pairs = zip(is_edit.nonzero()[0].tolist(), edits[is_edit].tolist(), strict=True)
    proposals.update([editable[n] ^ {j} for n, j in pairs])
    return proposals


def propose_runs(
    boundary_probabilities: FloatArray, symbol_probabilities: FloatArray
) -> Iterator[PrimitiveSet]:
    """Propose runs of primitives that are consecutive in drawing order.

    Parameters
    ----------
    boundary_probabilities : ndarray of shape (T,)
        The probability that a primitive is not in the same object as its predecessor.
    symbol_probabilities : ndarray of shape (T,)
        The probability that a primitive is in a symbol rather than a connector.

    Yields
    ------
    PrimitiveSet
        Each run that may have a boundary at both ends and none inside.
    """
    primitive_count = len(boundary_probabilities)
    inner_bounds = np.flatnonzero(boundary_probabilities[1:] > MIN_CANDIDATE_PROBABILITY) + 1
    bounds = [0, *inner_bounds.tolist(), primitive_count]
    continue_probabilities = (1 - boundary_probabilities).tolist()
    is_eligible = (symbol_probabilities > MIN_CANDIDATE_PROBABILITY).tolist()
    for k, start in enumerate(bounds[:-1]):
        probability = 1 - continue_probabilities[start] if start else 1.0
        segment_start = start
        for stop in bounds[k + 1 : k + 1 + _MAX_RUN_SEGMENTS]:
            if segment_start > start:
                probability *= continue_probabilities[segment_start]
            if probability < MIN_CANDIDATE_PROBABILITY or not is_eligible[segment_start]:
                break
            if (
                stop == primitive_count
                or probability * (1 - continue_probabilities[stop]) > MIN_CANDIDATE_PROBABILITY / 2
            ):
                yield frozenset(range(start, stop))
            segment_start = stop


@compile_kernel
def _find_edits(
    starts: IntArray,
    members: IntArray,
    edge_starts: IntArray,
    target: IntArray,
    affinity: FloatArray,
    sums: FloatArray,
    member_of: IntArray,
    priorities: FloatArray,
    edits: IntArray,
) -> None:
    """Find the member of lowest mean affinity to each set, and the non-members of highest.

    The two rows of `sums` are workspace for each primitive's total affinity to the set and its
    number of edges. The last entry of `member_of` stands for the primitives -1 and T.
    """
    for n in range(starts.size - 1):
        for entry in range(starts[n], starts[n + 1]):
            i = members[entry]
            member_of[i] = n
            for edge in range(edge_starts[i], edge_starts[i + 1]):
                sums[0, target[edge]] += affinity[edge]
                sums[1, target[edge]] += 1
        for entry in range(starts[n], starts[n + 1]):
            for edge in range(edge_starts[members[entry]], edge_starts[members[entry] + 1]):
                j = target[edge]
                if not sums[1, j]:
                    continue
                kind, priority = _DISTANT_ADDITION, sums[0, j] / sums[1, j]
                sums[0, j] = sums[1, j] = 0
                if member_of[j] == n:
                    kind, priority = _REMOVAL, 1 - priority
                elif member_of[j - 1] == n or member_of[j + 1] == n:
                    kind = _ADJACENT_ADDITION
                for slot in range(kind, _SLOT_COUNT if kind == _DISTANT_ADDITION else kind + 1):
                    if priority > priorities[n, slot]:
                        priority, priorities[n, slot] = priorities[n, slot], priority
                        j, edits[n, slot] = edits[n, slot], j
