"""Forward-backward in log space on the sparse transition graph, in plain NumPy.

It is exact over any range of probabilities. The compiled engine falls back to it, and the library
engines check their totals against it. Unlike the reference engine it builds no dense matrix, so it
accepts every chain, and it returns the edge counts that EM needs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.engines.base import StateGroups
from sketchpgm.dbn.evidence import ImpossibleEvidence


class SmoothingResult(NamedTuple):
    """The result of forward-backward."""

    posteriors: FloatArray
    """(T, groups)"""
    log_likelihood: float
    initial_counts: FloatArray
    """(S,) the expected count of each state in a first frame."""
    edge_counts: FloatArray
    """(edges,) the expected count of each edge of the transition graph."""


def iterate_forward_pass(
    chain: Chain, scores: Scores, combine: np.ufunc = np.logaddexp
) -> Iterator[tuple[FloatArray, float]]:
    """Run the forward pass: sum-product with `np.logaddexp`, or max-product with `np.maximum`.

    Yields
    ------
    values : ndarray, shape (nodes,)
        One frame's log values of the previous states, the hubs and the normalised current states.
        The last frame includes the end condition.
    log_normalizer : float

    Raises
    ------
    ImpossibleEvidence
        If no path has positive probability.
    """
    graph, log_weights = chain.transitions, compute_log(chain.edge_weights)
    layers = []
    for edges in graph.layers:
        targets, starts = np.unique(graph.targets[edges], return_index=True)
        layers.append((graph.sources[edges], log_weights[edges], targets, starts))
    current = slice(-graph.state_count, None)
    values = np.full(graph.node_count, -np.inf)
    values[current] = compute_log(chain.initial)
    for frame, frame_scores in enumerate(scores.log_scores):
        if frame:
            values = np.append(values[current], np.full(len(values) - graph.state_count, -np.inf))
            for sources, layer_weights, targets, starts in layers:
                values[targets] = combine.reduceat(values[sources] + layer_weights, starts)
        values[current] += frame_scores[scores.columns]
        if values[current].max() == -np.inf:
            raise ImpossibleEvidence.from_frame(frame)
        if frame == scores.frame_count - 1:
            values[current] += compute_log(scores.final_mask)
        log_normalizer = float(combine.reduce(values[current]))
        if log_normalizer == -np.inf:
            raise ImpossibleEvidence.from_end_condition()
        values[current] -= log_normalizer
        yield values, log_normalizer


def compute_log_total(chain: Chain, scores: Scores, combine: np.ufunc = np.logaddexp) -> float:
    """Return the log-likelihood or, with `np.maximum`, the best path's log probability."""
    return sum(log_normalizer for _, log_normalizer in iterate_forward_pass(chain, scores, combine))


def smooth_in_log_space(
    chain: Chain, scores: Scores, groups: StateGroups, group_count: int
) -> SmoothingResult:
    """Run the forward pass, then distribute each node's posterior over its incoming edges."""
    graph, log_weights = chain.transitions, compute_log(chain.edge_weights)
    groups = np.arange(group_count) if groups is None else groups
    forward_values, log_normalizers = zip(*iterate_forward_pass(chain, scores), strict=True)
    posteriors = np.zeros((scores.frame_count, group_count))
    edge_counts = np.zeros(len(log_weights))
    state_posteriors = np.exp(forward_values[-1][-graph.state_count :])
    for frame in range(scores.frame_count - 1, 0, -1):
        posteriors[frame] = np.bincount(groups, state_posteriors, group_count)
        # P(edge | its target) is a softmax over the target's incoming edges.
        edge_values = forward_values[frame][graph.sources] + log_weights
        maxima = np.full(graph.node_count, np.finfo(float).min)
        np.maximum.at(maxima, graph.targets, edge_values)
        fractions = np.exp(edge_values - maxima[graph.targets])
        fractions /= np.maximum(np.bincount(graph.targets, fractions), 1)[graph.targets]
        node_posteriors = np.append(np.zeros(graph.state_count + graph.hub_count), state_posteriors)
        for edges in reversed(graph.layers):
            edge_posteriors = node_posteriors[graph.targets[edges]] * fractions[edges]
            edge_counts[edges] += edge_posteriors
            np.add.at(node_posteriors, graph.sources[edges], edge_posteriors)
        state_posteriors = node_posteriors[: graph.state_count]
    posteriors[0] = np.bincount(groups, state_posteriors, group_count)
    return SmoothingResult(posteriors, sum(log_normalizers), state_posteriors, edge_counts)
