"""The evidence of the candidate DBN: the log factors of each candidate with each class."""

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.nn.primitive_classifier import (
    MOVE_BEGIN,
    MOVE_CONTINUE,
    MOVE_RESUME,
    PrimitivePredictions,
)

_PROBABILITY_FLOOR = 1e-3  # added before taking logs, so that no single factor excludes a candidate

CLASS_FACTORS = ("primitive_class", "appearance_class")
"""The factors that depend on the class of a process."""

EVIDENCE_FACTORS = (
    *CLASS_FACTORS,
    "symbol",
    "cohesion",
    "separation",
    "affinity",
    "move",
    "end",
    "shape",
    "size",
    "bias",
    "unfinished",
)
"""The log factors of a process, relative to its primitives being connectors.

primitive_class   the mean log probability of the class, according to the graph networks
appearance_class  its log probability according to the candidate classifiers
symbol            the sum of the primitives' log odds of being in a symbol
cohesion          the log of the lowest affinity between two members
separation        the log of one minus the highest affinity between a member and a non-member
affinity          the sum over members of their mean log odds of affinity with the other members
move, end         the log probability of the implied MOVE or END values, relative to the best
shape             the log odds that the candidate has the appearance of a symbol
size              the log of the number of primitives
bias              the constant 1
unfinished        the log probability that the object is open, or is not, relative to the best
"""


def compute_candidate_factors(
    candidates: CandidateSet,
    predictions: PrimitivePredictions,
    neighbors: Neighbors,
    appearance: FloatArray,
    is_connector: BoolArray,
) -> dict[str, FloatArray]:
    """Compute `EVIDENCE_FACTORS`, except "unfinished", for N candidates.

    Parameters
    ----------
    candidates : CandidateSet
    predictions : PrimitivePredictions
    neighbors : Neighbors
    appearance : ndarray of shape (N, C + 1)
        The output of the candidate classifiers.
    is_connector : ndarray of shape (C,)

    Returns
    -------
    dict of str to ndarray
        Of shape (N, C) for `CLASS_FACTORS`, and (N,) for the others.
    """
    primitive_logs = compute_conditional_logs(predictions.label, ~is_connector)
    symbol_log_odds = _compute_log_odds(predictions.label @ ~is_connector)
    return {
        "primitive_class": candidates.average_primitive_values(primitive_logs),
        "appearance_class": compute_conditional_logs(appearance[:, :-1], ~is_connector),
        "symbol": candidates.sum_member_values(symbol_log_odds[candidates.members]),
        **_compute_affinity_factors(candidates, predictions.affinity, neighbors),
        **_compute_order_factors(candidates, predictions),
        "shape": _compute_log_odds(1 - appearance[:, -1]),
        "size": np.log(candidates.sizes),
        "bias": np.ones(len(appearance)),
    }


def compute_conditional_logs(probabilities: FloatArray, class_mask: BoolArray) -> FloatArray:
    """Return each row's log class probabilities, given that the class is in `class_mask`."""
    totals = probabilities @ class_mask
    return np.log(probabilities / (totals[:, None] + 1e-30) + _PROBABILITY_FLOOR)


def _compute_log_odds(probabilities: FloatArray) -> FloatArray:
    return np.log((probabilities + _PROBABILITY_FLOOR) / (1 - probabilities + _PROBABILITY_FLOOR))


def _compute_affinity_factors(
    candidates: CandidateSet, affinities: FloatArray, neighbors: Neighbors
) -> dict[str, FloatArray]:
    minima, affinity = (
        np.ones((2, len(candidates.starts) - 1)),
        np.zeros(len(candidates.starts) - 1),
    )
    member_of = np.full(len(neighbors.starts) - 1, -1)
    edges = neighbors.starts, neighbors.target, affinities, _compute_log_odds(affinities)
    _summarize_edges(*candidates, *edges, member_of, minima, affinity)
    cohesion, separation = np.log(minima + 10 * _PROBABILITY_FLOOR)
    return {"cohesion": cohesion, "separation": separation, "affinity": affinity}


@compile_kernel
def _summarize_edges(
    starts: IntArray,
    members: IntArray,
    edge_starts: IntArray,
    target: IntArray,
    affinities: FloatArray,
    log_odds: FloatArray,
    member_of: IntArray,
    minima: FloatArray,
    affinity: FloatArray,
) -> None:
    """Find each candidate's least probable internal and outgoing edge, and its affinity factor."""
    for n in range(affinity.size):
        for entry in range(starts[n], starts[n + 1]):
            member_of[members[entry]] = n
        for entry in range(starts[n], starts[n + 1]):
            i, total, degree = members[entry], 0.0, 0
            for edge in range(edge_starts[i], edge_starts[i + 1]):
                if member_of[target[edge]] == n:
                    minima[0, n] = min(minima[0, n], affinities[edge])
                    total, degree = total + log_odds[edge], degree + 1
                else:
                    minima[1, n] = min(minima[1, n], 1 - affinities[edge])
            affinity[n] += total / max(degree, 1)


def _compute_order_factors(
    candidates: CandidateSet, predictions: PrimitivePredictions
) -> dict[str, FloatArray]:
    members = candidates.members
    move = np.full(len(members), MOVE_RESUME)
    move[1:][members[1:] - members[:-1] == 1] = MOVE_CONTINUE
    move[candidates.starts[:-1]] = MOVE_BEGIN
    end = np.zeros(len(members), np.int64)
    end[candidates.starts[1:] - 1] = 1
    factors = {}
    heads = {"move": (predictions.move, move), "end": (predictions.end, end)}
    for name, (probabilities, values) in heads.items():
        log_ratios = np.log((probabilities.T + _PROBABILITY_FLOOR) / probabilities.max(axis=1))
        factors[name] = candidates.sum_member_values(log_ratios[values, members])
    return factors
