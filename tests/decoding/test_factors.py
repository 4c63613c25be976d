"""The vectorised candidate factors against scalar definitions, on every subset of a graph."""

from itertools import combinations
from math import log
from statistics import mean

import numpy as np
import pytest

from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.decoding.factors import compute_candidate_factors
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.nn.primitive_classifier import PrimitivePredictions

PRIMITIVE_COUNT = 6  # primitive 5 has no edges
UNDIRECTED_EDGES = [(0, 1), (0, 3), (1, 2), (1, 4), (2, 3), (3, 4)]
EDGES = sorted([*UNDIRECTED_EDGES, *((j, i) for i, j in UNDIRECTED_EDGES)])
SOURCE, TARGET = np.array(EDGES).T
NEIGHBORS = Neighbors(np.searchsorted(SOURCE, np.arange(PRIMITIVE_COUNT + 1)), SOURCE, TARGET)
SUBSETS = sorted(
    subset for size in range(1, 7) for subset in combinations(range(PRIMITIVE_COUNT), size)
)
CANDIDATES = CandidateSet.from_sets(SUBSETS)
IS_CONNECTOR = np.array([False, True, False])
FLOOR = 0.001


def sample_predictions(rng):
    heads = [rng.dirichlet(np.ones(size), PRIMITIVE_COUNT) for size in (2, 3, 2, 2, 3)]
    affinities = {frozenset(edge): rng.random() for edge in UNDIRECTED_EDGES}
    return PrimitivePredictions(*heads, np.array([affinities[frozenset(edge)] for edge in EDGES]))


def compute_log_odds(probability):
    return log(probability + FLOOR) - log(1 - probability + FLOOR)


def compute_expected_factors(subset, predictions, appearance):
    edges = [edge for edge in zip(EDGES, predictions.affinity, strict=True) if edge[0][0] in subset]
    internal = [(i, affinity) for (i, j), affinity in edges if j in subset]
    outgoing = [affinity for (_, j), affinity in edges if j not in subset]
    log_odds = [[compute_log_odds(value) for j, value in internal if j == i] for i in subset]

    def compute_conditional_log(row, label):
        return log(row[label] / (row[0] + row[2]) + FLOOR)

    def compute_log_ratio(row, value):
        return log((row[value] + FLOOR) / max(row))

    moves = [1 if i == min(subset) else 0 if i - 1 in subset else 2 for i in subset]
    return {
        "primitive_class": [
            mean(compute_conditional_log(predictions.label[i], label) for i in subset)
            for label in range(3)
        ],
        "appearance_class": [compute_conditional_log(appearance, label) for label in range(3)],
        "symbol": sum(compute_log_odds(1 - predictions.label[i, 1]) for i in subset),
        "cohesion": log(min((value for _, value in internal), default=1) + 0.01),
        "separation": log(1 - max(outgoing, default=0) + 0.01),
        "affinity": sum(mean(values) for values in log_odds if values),
        "move": sum(map(compute_log_ratio, predictions.move[list(subset)], moves, strict=True)),
        "end": sum(compute_log_ratio(predictions.end[i], int(i == max(subset))) for i in subset),
        "shape": compute_log_odds(1 - appearance[-1]),
        "size": log(len(subset)),
        "bias": 1,
    }


@pytest.mark.parametrize("seed", range(3))
def test_factors_equal_their_scalar_definitions(seed):
    rng = np.random.default_rng(seed)
    predictions, appearance = sample_predictions(rng), rng.dirichlet(np.ones(4), len(SUBSETS))

    factors = compute_candidate_factors(
        CANDIDATES, predictions, NEIGHBORS, appearance, IS_CONNECTOR
    )

    for n, subset in enumerate(SUBSETS):
        expected = compute_expected_factors(subset, predictions, appearance[n])
        assert factors.keys() == expected.keys()
        for name, values in factors.items():
            assert values[n] == pytest.approx(expected[name]), (subset, name)
