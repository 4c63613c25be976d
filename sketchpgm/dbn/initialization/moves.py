"""Changes to the labels of a local optimum, from which EM may reach a better one.

A typical local optimum spends two rows on one state, and one row on two states. A move merges the
frames of two similar rows, and uses the freed row to split another.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.probability import sample_categorical
from sketchpgm.dbn.initialization.clustering import (
    WINDOW_DESCRIPTORS,
    Descriptor,
    cluster_points,
    match_clusters,
)
from sketchpgm.dbn.initialization.observations import TrainingObservation

_CODE_COUNT = 3


class MergeSplitMoves:
    """The moves for one observation, from the parameters that are current at construction.

    `prior_occupancy` (N, K) holds the rows' posteriors under the given parameters alone.
    """

    def __init__(
        self,
        observation: TrainingObservation,
        prior_occupancy: FloatArray,
        rng: np.random.Generator,
    ) -> None:
        self._observation, self._prior_occupancy, self._rng = observation, prior_occupancy, rng
        self._occupancy = observation.compute_occupancy()
        self._transitions = observation.compute_matching_transitions()
        self._labels = sample_categorical(self._occupancy, rng)
        log_scores = observation.emission.get_evaluator().compute_log_scores(observation.frames)
        # (K, K) the log-likelihood of the first row's frames under the second row.
        self._totals = self._occupancy.T @ np.maximum(log_scores, -1e100)

    def iterate_labels(self) -> Iterator[IntArray]:
        """Yield the (N,) row of each frame after each move, the most promising first."""
        observation, rng = self._observation, self._rng
        if ((reassigned := self._assign_rows(self._labels)) != self._labels).any():
            yield reassigned  # The clusters may be right, and only in the wrong rows.
        merges, splits = self._rank_merges(), self._rank_splits()
        # Each pair is tried twice: splitting by value, and later by a window of frames.
        ranks = itertools.product(range(len(merges)), range(len(splits)), (0, 2))
        for merge_rank, split_rank, is_windowed in sorted(ranks, key=sum):
            freed_row, merged_row = merges[merge_rank]
            labels = np.where(self._labels == freed_row, merged_row, self._labels)
            if len(members := np.flatnonzero(labels == splits[split_rank])):
                descriptor = (
                    WINDOW_DESCRIPTORS[rng.integers(2)] if is_windowed else Descriptor.VALUE
                )
                descriptors = observation.compute_descriptors(descriptor, rng)[members]
                labels[members[cluster_points(descriptors, 2, rng) == 1]] = freed_row
                yield self._assign_rows(labels)

    def _assign_rows(self, clusters: IntArray) -> IntArray:
        """Renumber `clusters` to suit the transitions, or their order in time."""
        observation = self._observation
        is_single_chain = len(observation.chain.network.variables) == 1
        if observation.is_ordered and (is_single_chain or self._rng.random() < 0.5):
            order = np.argsort(observation.rank_rows_by_time(self._prior_occupancy))
            return order[observation.rank_rows_by_time(np.eye(len(order))[clusters])][clusters]
        transitions = self._transitions + 0.1 * observation.is_allowed / observation.row_count
        return match_clusters(clusters, self._prior_occupancy, transitions, self._rng)[clusters]

    def _rank_merges(self) -> list[tuple[int, int]]:
        """Return (freed row, row that takes its frames), by the log-likelihood that is lost."""
        losses = self._totals.diagonal()[:, None] - self._totals
        is_adjacent = self._observation.is_allowed | self._observation.is_allowed.T
        losses[~is_adjacent | np.eye(len(losses), dtype=bool)] = np.inf
        targets = losses.argmin(axis=1)
        rows = [row for row in np.argsort(losses.min(axis=1)) if targets[row] != row]
        # Keep one direction of a pair of rows that would merge into each other.
        merges = [(row, targets[row]) for row in rows]
        return [pair for rank, pair in enumerate(merges) if pair[::-1] not in merges[:rank]]

    def _rank_splits(self) -> list[int]:
        """Return the rows, alternately by temporal dependence and by low mean log score."""
        mean_scores = self._totals.diagonal() / np.maximum(self._occupancy.sum(axis=0), 1)
        pairs = zip(np.argsort(-self._measure_dependence()), np.argsort(mean_scores), strict=True)
        return list(dict.fromkeys(itertools.chain(*pairs)))

    def _measure_dependence(self) -> FloatArray:
        """Return each row's G statistic of how well its frames predict the next frame.

        The frames of one true state are independent of the future, so it is small for such a row.
        """
        from scipy.special import rel_entr

        row_count = self._observation.row_count
        descriptors = self._observation.compute_descriptors(Descriptor.VALUE, self._rng)
        codes, size = self._labels * _CODE_COUNT, row_count * _CODE_COUNT
        for row in np.unique(self._labels):
            members = self._labels == row
            codes[members] += cluster_points(descriptors[members], _CODE_COUNT, self._rng)
        pair_counts = np.bincount(codes[:-1] * size + codes[1:], minlength=size**2)
        counts = pair_counts.reshape(row_count, _CODE_COUNT, size)
        independent = counts.sum(axis=1, keepdims=True) * counts.sum(axis=2, keepdims=True)
        totals = np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
        return rel_entr(counts, independent / totals).sum(axis=(1, 2))
