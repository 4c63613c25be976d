"""Viterbi and forward-backward as in a textbook, on a dense matrix of log probabilities.

Read this engine first: the others compute the same results faster. With S joint states and
T frames, the inputs are

    log_initial     (S,)    log P(s_0 = j)
    log_transition  (S, S)  log P(s_t = j | s_t-1 = i), at [i, j]
    log_emission    (T, S)  log P(evidence_t | s_t = j)
    log_final       (S,)    0 if the sequence may end in state j, else -inf

Both algorithms take O(T S^2) time. Viterbi is the forward pass with max in place of the sum.
"""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.engines.base import Engine, StateGroups
from sketchpgm.dbn.engines.dense import MAX_EMISSION_ENTRIES, MAX_WORK, check_problem_size
from sketchpgm.dbn.evidence import ImpossibleEvidence
from sketchpgm.dbn.results import sum_column_groups

_log_sum_exp = np.logaddexp.reduce


def run_viterbi(
    log_initial: FloatArray,
    log_transition: FloatArray,
    log_emission: FloatArray,
    log_final: FloatArray,
) -> tuple[IntArray, float]:
    """Return the most probable (T,) states, and their log joint probability with the evidence."""
    # delta[t, j] = max over s_0..t-1 of log P(s_0..t-1, s_t = j, evidence_0..t)
    delta = np.empty(log_emission.shape)
    backpointers = np.zeros(log_emission.shape, np.intp)
    delta[0] = log_initial + log_emission[0]
    for t in range(1, len(delta)):
        candidates = delta[t - 1][:, None] + log_transition
        backpointers[t] = candidates.argmax(axis=0)
        delta[t] = candidates.max(axis=0) + log_emission[t]
    _check_possible(delta, log_final)

    path = np.empty(len(delta), np.intp)
    path[-1] = (delta[-1] + log_final).argmax()
    for t in range(len(path) - 1, 0, -1):
        path[t - 1] = backpointers[t, path[t]]
    return path, float(delta[-1, path[-1]] + log_final[path[-1]])


def run_forward_backward(
    log_initial: FloatArray,
    log_transition: FloatArray,
    log_emission: FloatArray,
    log_final: FloatArray,
) -> tuple[FloatArray, float]:
    """Return the (T, S) posteriors P(s_t | all evidence), and the log-likelihood."""
    # alpha[t, j] = log P(s_t = j, evidence_0..t)
    alpha = np.empty(log_emission.shape)
    alpha[0] = log_initial + log_emission[0]
    for t in range(1, len(alpha)):
        alpha[t] = _log_sum_exp(alpha[t - 1][:, None] + log_transition, axis=0) + log_emission[t]
    _check_possible(alpha, log_final)

    # beta[t, i] = log P(evidence_t+1..T-1, end condition | s_t = i)
    beta = np.empty(log_emission.shape)
    beta[-1] = log_final
    for t in range(len(beta) - 2, -1, -1):
        beta[t] = _log_sum_exp(log_transition + log_emission[t + 1] + beta[t + 1], axis=1)

    # Every row of alpha + beta sums to the likelihood.
    log_likelihoods = _log_sum_exp(alpha + beta, axis=1, keepdims=True)
    return np.exp(alpha + beta - log_likelihoods), log_likelihoods[-1].item()


class ReferenceEngine(Engine):
    """Runs `run_viterbi` and `run_forward_backward` on a chain's dense transition matrix."""

    name = "reference"

    def _find_best_path(self, chain: Chain, scores: Scores) -> tuple[IntArray, float]:
        return run_viterbi(*self._build_inputs(chain, scores))

    def _compute_posteriors(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        posteriors, log_likelihood = run_forward_backward(*self._build_inputs(chain, scores))
        return sum_column_groups(posteriors, groups, group_count), log_likelihood

    def _build_inputs(self, chain: Chain, scores: Scores) -> tuple[FloatArray, ...]:
        max_frames = min(MAX_EMISSION_ENTRIES // len(chain), MAX_WORK // len(chain) ** 2)
        check_problem_size(self.name, scores, max_frames)
        return (
            compute_log(chain.initial),
            compute_log(chain.get_or_compute_derived(Chain.build_transition_matrix)),
            scores.log_scores[:, scores.columns],
            compute_log(scores.final_mask),
        )


def _check_possible(forward_values: FloatArray, log_final: FloatArray) -> None:
    """Raise `ImpossibleEvidence` if the (T, S) `forward_values` leave no complete path."""
    is_impossible = np.isneginf(forward_values).all(axis=1)
    if is_impossible.any():
        raise ImpossibleEvidence.from_frame(int(is_impossible.argmax()))
    if np.isneginf(forward_values[-1] + log_final).all():
        raise ImpossibleEvidence.from_end_condition()
