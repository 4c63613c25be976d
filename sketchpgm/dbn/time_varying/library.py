"""What the library engines share: scaling, and division of a chain into short segments.

Neither library has a usable log space, and both slow down on long input. So each frame's matrix
is divided by its forward normaliser, and the library solves one segment at a time, from the last
to the first, with the messages from its neighbours multiplied into its end factors.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.time_varying.chain import TimeVaryingChain
from sketchpgm.dbn.time_varying.reference import compute_log_forward

MAX_SEGMENT_STATES = 200
"""A segment ends at the first frame that brings it to this many states."""


class LibraryEngine(ABC):
    """Implements `TimeVaryingEngine`, given a library's answers for one segment.

    A segment is a list of K non-negative matrices, the factors of K + 1 consecutive variables.
    """

    def find_best_path(self, chain: TimeVaryingChain) -> IntArray:
        """Decode each segment, given the next one's first state; see `TimeVaryingEngine`."""
        columns: list[int] = []  # in reverse order
        for factors, _, _ in _iterate_segments(chain, np.maximum):
            if columns:
                factors[-1] *= np.arange(factors[-1].shape[1]) == columns.pop()
            columns += reversed(self._decode_segment(factors))
        return chain.select_arcs(columns[-2::-1])

    def compute_posteriors(self, chain: TimeVaryingChain) -> tuple[FloatArray, float]:
        """Calibrate each segment, given the next one's message; see `TimeVaryingEngine`."""
        posteriors: list[FloatArray] = []  # in reverse order
        message, log_total = np.ones(1), 0.0
        for factors, prior, log_scale in _iterate_segments(chain, np.logaddexp):
            factors[-1] *= message
            beliefs = self._calibrate_segment(factors)
            posteriors += [belief / belief.sum() for belief in reversed(beliefs)]
            log_total += log_scale + np.log(beliefs[0].sum())
            message = posteriors[-1].sum(axis=1) / np.maximum(prior, 1e-300)
        return chain.gather_arc_values(posteriors[::-1]), float(log_total)

    @abstractmethod
    def _decode_segment(self, factors: list[FloatArray]) -> list[int]:
        """Return the K + 1 states that maximise the product of `factors`."""

    @abstractmethod
    def _calibrate_segment(self, factors: list[FloatArray]) -> list[FloatArray]:
        """Return the K unnormalised marginals of consecutive variables."""


def _iterate_segments(
    chain: TimeVaryingChain, combine: np.ufunc
) -> Iterator[tuple[list[FloatArray], FloatArray, float]]:
    """Yield each segment's scaled factors, its incoming message and its log scale, last first."""
    matrices = chain.build_log_matrices()
    forward = compute_log_forward(matrices, combine)
    log_totals = np.array([combine.reduce(values) for values in forward])
    _, starts = np.unique(chain.state_starts[:-1] // MAX_SEGMENT_STATES, return_index=True)
    for start, stop in zip(starts[::-1], [len(matrices), *starts[:0:-1]], strict=True):
        factors = [
            np.exp(matrices[t] + log_totals[t] - log_totals[t + 1]) for t in range(start, stop)
        ]
        prior = np.exp(forward[start] - log_totals[start])
        factors[0] *= prior[:, None]
        yield factors, prior, log_totals[stop] - log_totals[start]
