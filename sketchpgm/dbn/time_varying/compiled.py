"""Viterbi and forward-backward in numba, in time linear in the number of arcs."""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel, compile_subroutine
from sketchpgm.dbn.time_varying.chain import TimeVaryingChain


class CompiledEngine:
    """Implements `TimeVaryingEngine` with compiled loops over the arcs."""

    def find_best_path(self, chain: TimeVaryingChain) -> IntArray:
        """Run the Viterbi algorithm; see `TimeVaryingEngine`."""
        scores = _create_forward_scores(chain)
        best_arcs, path = np.zeros(len(scores), np.int64), np.empty(chain.frame_count, np.int64)
        arcs = chain.source, chain.target, chain.log_weights
        _run_viterbi(*arcs, chain.state_starts[-2], scores, best_arcs, path)
        return path

    def compute_posteriors(self, chain: TimeVaryingChain) -> tuple[FloatArray, float]:
        """Run the forward-backward algorithm; see `TimeVaryingEngine`."""
        forward, log_weights = _create_forward_scores(chain), chain.log_weights
        backward = np.full(len(forward), -np.inf)
        backward[chain.state_starts[-2] :] = 0
        _sum_paths(chain.source, chain.target, log_weights, forward, backward)
        log_total = float(backward[0])
        log_weights += forward[chain.source] + backward[chain.target] - log_total
        return np.exp(log_weights), log_total


def _create_forward_scores(chain: TimeVaryingChain) -> FloatArray:
    """Return the log weight of reaching each state without any arc."""
    scores = np.full(chain.state_starts[-1], -np.inf)
    scores[0] = 0
    return scores


@compile_kernel
def _run_viterbi(
    source: IntArray,
    target: IntArray,
    log_weights: FloatArray,
    first_final: int,
    scores: FloatArray,
    best_arcs: IntArray,
    path: IntArray,
) -> None:
    """Find the best arc into each state, and trace `path` back from the best final state."""
    state = first_final
    for arc in range(source.size):
        score = scores[source[arc]] + log_weights[arc]
        if score > scores[target[arc]]:
            scores[target[arc]], best_arcs[target[arc]] = score, arc
    for final in range(first_final, scores.size):
        if scores[final] > scores[state]:
            state = final
    for t in range(path.size - 1, -1, -1):
        path[t] = best_arcs[state]
        state = source[path[t]]


@compile_kernel
def _sum_paths(
    source: IntArray,
    target: IntArray,
    log_weights: FloatArray,
    forward: FloatArray,
    backward: FloatArray,
) -> None:
    """Accumulate the log of the total weight of the paths into each state, and out of it."""
    for arc in range(source.size):
        score = forward[source[arc]] + log_weights[arc]
        forward[target[arc]] = _add_log_values(forward[target[arc]], score)
    for arc in range(source.size - 1, -1, -1):
        score = log_weights[arc] + backward[target[arc]]
        backward[source[arc]] = _add_log_values(backward[source[arc]], score)


@compile_subroutine
def _add_log_values(total: float, value: float) -> float:
    """Return log(exp(total) + exp(value)), with a shortcut for the first term of a sum."""
    return value if total == -np.inf else np.logaddexp(total, value)
