from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage, to_tree

from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.decoding.clustering import propose_clusters
from sketchpgm.decoding.proposals import build_affinity_graph, propose_candidates, propose_runs
from sketchpgm.geometry.neighbors import Neighbors


def make_affinity_graph(affinities):
    edges = sorted((affinities | {(j, i): value for (i, j), value in affinities.items()}).items())
    source, target = np.array([edge for edge, _ in edges]).T
    neighbors = Neighbors(source.searchsorted(np.arange(source.max() + 2)), source, target)
    values = np.array([value for _, value in edges])
    return build_affinity_graph(neighbors, values, np.bincount(source).clip(0, 1))


def sort_sets(primitive_sets):
    return sorted(map(sorted, set(primitive_sets)))


def test_high_affinities_form_clusters_regardless_of_drawing_order():
    graph = make_affinity_graph({(0, 2): 0.99, (2, 9): 0.99, (1, 3): 0.99, (0, 1): 0.01})
    assert sort_sets(propose_clusters(graph)) == [[0, 2, 9], [1, 3]]


def test_uncertain_merge_proposes_both_operands_and_their_union():
    graph = make_affinity_graph({(0, 1): 0.99, (2, 3): 0.99, (1, 2): 0.4})
    assert sort_sets(propose_clusters(graph)) == [[0, 1], [0, 1, 2, 3], [2, 3]]


@pytest.mark.parametrize("seed", range(5))
def test_clusters_of_a_complete_graph_equal_those_of_scipy(seed):
    pairs = list(combinations(range(9), 2))
    affinities = np.random.default_rng(seed).uniform(0.1, 0.9, len(pairs))
    _, nodes = to_tree(linkage(1 - affinities, "average"), rd=True)
    graph = make_affinity_graph(dict(zip(pairs, affinities, strict=True)))
    assert sort_sets(propose_clusters(graph)) == sorted(sorted(node.pre_order()) for node in nodes)


def test_clusters_of_a_long_chain_of_ties_stay_within_the_size_limit():
    graph = make_affinity_graph({(i, i + 1): 0.99 for i in range(999)})
    clusters = list(propose_clusters(graph))
    assert sorted(i for cluster in clusters for i in cluster) == list(range(1000))
    assert 150 < max(map(len, clusters)) <= 300


def test_seed_is_extended_by_a_primitive_with_moderate_affinity():
    graph = make_affinity_graph({(0, 1): 0.99, (1, 2): 0.99, (1, 7): 0.5})
    assert frozenset({0, 1, 7}) in propose_candidates(graph, [frozenset({0, 1})])


def test_runs_stop_at_certain_boundaries_and_skip_connectors():
    boundary_probabilities = np.array([1, 0, 0.5, 0, 1, 0, 1])
    symbol_probabilities = np.array([1, 1, 1, 1, 0, 0, 1.0])
    runs = propose_runs(boundary_probabilities, symbol_probabilities)
    assert sort_sets(runs) == [[0, 1], [0, 1, 2, 3], [2, 3], [6]]


def test_groups_are_matched_by_weighted_intersection_over_union():
    candidates = CandidateSet.from_sets([{0, 1}, {1, 2, 3}])
    groups, iou = candidates.match_groups(np.array([0, 0, 1, -1]), np.array([1, 2, 4, 1.0]))
    assert groups.tolist() == [0, 1]
    assert iou == pytest.approx([1, 4 / 7])
