"""Viterbi and forward-backward as in a textbook, with one dense matrix for each frame."""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.time_varying.chain import TimeVaryingChain


class ReferenceEngine:
    """Implements `TimeVaryingEngine` in NumPy."""

    def find_best_path(self, chain: TimeVaryingChain) -> IntArray:
        """Run the Viterbi algorithm; see `TimeVaryingEngine`."""
        matrices = chain.build_log_matrices()
        forward = compute_log_forward(matrices, np.maximum)
        columns = [int(forward[-1].argmax())]
        for t in range(len(matrices) - 1, 0, -1):
            columns.append(int((forward[t] + matrices[t][:, columns[-1]]).argmax()))
        return chain.select_arcs(columns[::-1])

    def compute_posteriors(self, chain: TimeVaryingChain) -> tuple[FloatArray, float]:
        """Run the forward-backward algorithm; see `TimeVaryingEngine`."""
        matrices = chain.build_log_matrices()
        forward = compute_log_forward(matrices, np.logaddexp)
        log_total = float(np.logaddexp.reduce(forward[-1]))
        backward, posteriors = np.zeros(len(forward[-1])), []
        for t in reversed(range(len(matrices))):
            posteriors.append(np.exp(forward[t][:, None] + matrices[t] + backward - log_total))
            backward = np.logaddexp.reduce(matrices[t] + backward, axis=1)
        return chain.gather_arc_values(posteriors[::-1]), log_total


def compute_log_forward(log_matrices: list[FloatArray], combine: np.ufunc) -> list[FloatArray]:
    """Return the log forward values before the first frame and after each frame.

    `combine` is `np.logaddexp` to sum over paths, or `np.maximum` to keep the best one.
    """
    forward = [np.zeros(1)]
    for matrix in log_matrices:
        forward.append(combine.reduce(forward[-1][:, None] + matrix, axis=0))
    return forward
