"""Inference by pgmpy's belief propagation, on a junction tree with cliques (S_t-1, S_t)."""

import itertools
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.engines.base import Engine, StateGroups
from sketchpgm.dbn.engines.dense import MAX_WORK, check_problem_size, check_underflow
from sketchpgm.dbn.engines.log_space import iterate_forward_pass
from sketchpgm.dbn.results import sum_column_groups

# Importing pgmpy emits FutureWarnings about its own deprecated modules.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.inference import BeliefPropagation
    from pgmpy.models import JunctionTree

MAX_FRAMES = 2_000
MAX_TREE_ENTRIES = 2**22
"""The factor entries in one tree. A longer sequence is calibrated in segments, to bound memory."""

_MAX_EXPONENT = 700  # exp() overflows near 710.


class _ForwardFrame(NamedTuple):
    """One frame after the forward pass."""

    states: IntArray
    """(n,) the joint states that have positive probability."""
    likelihoods: FloatArray
    """(n,) their emission likelihoods, divided by the frame's forward normaliser."""
    forward_values: FloatArray
    """(n,) their normalised forward values."""


class JunctionTreeEngine(Engine):
    """Builds the tree itself, since pgmpy's triangulation of the unrolled network is too large."""

    name = "junction-tree"

    def _find_best_path(self, chain: Chain, scores: Scores) -> tuple[IntArray, float]:
        frames, log_probability = self._run_forward_pass(chain, scores, np.maximum)
        path, column = np.empty(len(frames), np.intp), None
        for t, belief in self._iterate_beliefs(chain, frames, np.maximum):
            # Condition each argmax on the next frame's: independent maxima could mix tied paths.
            column = belief.max(axis=0).argmax() if column is None else column
            path[t], column = frames[t].states[column], belief[:, column].argmax()
        return path, log_probability

    def _compute_posteriors(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        frames, log_likelihood = self._run_forward_pass(chain, scores, np.logaddexp)
        posteriors = np.zeros((len(frames), len(chain)))
        for t, belief in self._iterate_beliefs(chain, frames, np.add):
            posteriors[t, frames[t].states] = belief.sum(axis=0) / belief.sum()
        return sum_column_groups(posteriors, groups, group_count), log_likelihood

    def _run_forward_pass(
        self, chain: Chain, scores: Scores, combine: np.ufunc
    ) -> tuple[list[_ForwardFrame], float]:
        """Return the normalised frames, and the sum of their log normalisers.

        pgmpy has no log space, and stops when beliefs agree to an absolute 1e-8, which small
        beliefs always do. Dividing each factor by its forward normaliser keeps beliefs near 1.
        """
        check_problem_size(self.name, scores, min(MAX_FRAMES, MAX_WORK // len(chain) ** 2))
        frames, log_total = [], 0.0
        for t, (values, log_normalizer) in enumerate(iterate_forward_pass(chain, scores, combine)):
            state_values = values[-len(chain) :]
            states = np.flatnonzero(state_values > -np.inf)
            log_likelihoods = scores.log_scores[t, scores.columns[states]] - log_normalizer
            likelihoods = np.exp(np.minimum(log_likelihoods, _MAX_EXPONENT))
            frames.append(_ForwardFrame(states, likelihoods, np.exp(state_values[states])))
            log_total += log_normalizer
        return frames, log_total

    def _iterate_beliefs(
        self, chain: Chain, frames: list[_ForwardFrame], combine: np.ufunc
    ) -> Iterator[tuple[int, FloatArray]]:
        """Yield each frame index and its belief over (previous, current) states, last frame first.

        A segment absorbs the forward values of the preceding frame, and the message from the
        following segment: that segment's sepset belief, divided by the forward values it absorbed.
        """
        segment_length, message = max(1, MAX_TREE_ENTRIES // len(chain) ** 2), np.ones(1)
        for start in reversed(range(0, len(frames), segment_length)):
            segment = range(start, min(start + segment_length, len(frames)))
            factors = [_build_clique_factor(chain, frames, t) for t in segment]
            prior = frames[start - 1].forward_values if start else np.ones(1)
            factors[0] *= prior[:, None]
            factors[-1] *= message
            beliefs = calibrate_cliques(factors, maximize=combine is np.maximum)
            for t, belief in zip(reversed(segment), reversed(beliefs), strict=True):
                check_underflow(self.name, float(compute_log(combine.reduce(belief, axis=None))), 0)
                yield t, belief
            sepset = combine.reduce(beliefs[0], axis=1)
            message = np.divide(sepset, prior, out=np.zeros(len(prior)), where=prior > 1e-300)


def _build_clique_factor(chain: Chain, frames: list[_ForwardFrame], t: int) -> FloatArray:
    """Return P(S_t, evidence_t | S_t-1), restricted to the states of positive probability."""
    states, likelihoods, _ = frames[t]
    if not t:
        return chain.initial[None, states] * likelihoods
    transitions = chain.get_or_compute_derived(Chain.build_transition_matrix)
    return transitions[frames[t - 1].states].take(states, axis=1) * likelihoods


def calibrate_cliques(factors: list[FloatArray], maximize: bool) -> list[FloatArray]:
    """Return pgmpy's calibrated beliefs for a path of cliques with these `factors`."""
    cliques = list(itertools.pairwise(f"S{t:05}" for t in range(len(factors) + 1)))
    tree = JunctionTree()
    # pgmpy sweeps outwards from each clique in turn. Starting at both ends needs only two sweeps.
    tree.add_nodes_from([cliques[0], cliques[-1], *cliques[1:-1]])
    tree.add_edges_from(list(itertools.pairwise(cliques)))
    for clique, factor in zip(cliques, factors, strict=True):
        tree.add_factors(DiscreteFactor(clique, factor.shape, factor))
    propagation = BeliefPropagation(tree)
    with np.errstate(all="ignore"):
        if maximize:
            propagation.max_calibrate()
        else:
            propagation.calibrate()
    # The graphs have reference cycles, which would keep the factors alive until garbage collection.
    tree.factors.clear()
    propagation.junction_tree.factors.clear()
    return [
        belief.values if tuple(belief.variables) == clique else belief.values.T
        for clique, belief in sorted(propagation.get_clique_beliefs().items())
    ]
