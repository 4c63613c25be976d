"""The training frames of one observation, and the estimation of its rows from labelled frames."""

from collections.abc import Collection

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.batches import SequenceBatch
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.terms import EvidenceTerm
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.evidence import HIDDEN
from sketchpgm.dbn.expectation import list_observed_values, smooth_batch
from sketchpgm.dbn.initialization.clustering import Descriptor, compute_descriptors
from sketchpgm.dbn.initialization.symmetry import RowMasks

_MAX_DENSE_STATES = 1_000
_POOLED_FRACTION = 0.2  # Of an initial table row. EM is slow to raise an entry that is near 0.


class TrainingObservation:
    """The N frames in which an observation has a value, and the K rows that can emit them.

    Attributes
    ----------
    frames : ndarray
        (N,) symbols, or the (N, D) frames of an emission family.
    is_allowed : ndarray of bool, shape (K, K)
        Whether one row can follow another.
    is_ordered : bool
        Whether some row can never follow another, as in a left-to-right model.
    """

    def __init__(self, chain: Chain, batches: list[SequenceBatch], name: str) -> None:
        from scipy.sparse.csgraph import connected_components

        self.chain, self.name, self.emission = chain, name, chain.emissions[name]
        self.row_count = len(self.emission.rows)
        self._batches = [batch for batch in batches if list_observed_values([batch], name)]
        values = np.concatenate(list_observed_values(batches, name))
        family = self.emission.conditional.prototype
        if isinstance(family, EmissionFamily):
            self._is_observed = family.find_observed_frames(values)
            self._feature_count = family.features
        else:
            self._is_observed, self._feature_count = values != HIDDEN, 1
        self.frames = values[self._is_observed]
        self._given_transitions = self._compute_transitions()
        self.is_allowed = self._given_transitions > 0
        self.is_ordered = connected_components(self.is_allowed, connection="strong")[0] > 1

    def compute_matching_transitions(self) -> FloatArray:
        """Return the (K, K) transitions by which to assign clusters to rows.

        The current tables show how several variables factor the rows. One variable's table can
        adapt to any assignment, so only what is given about it counts.
        """
        is_factored = len(self.chain.network.variables) > 1
        return self._compute_transitions() if is_factored else self._given_transitions

    def _compute_transitions(self) -> FloatArray:
        """Return the (K, K) probability that one row follows another; uniform for a large chain."""
        flows = np.ones((self.row_count, self.row_count))
        if len(self.chain) <= _MAX_DENSE_STATES:
            members = np.eye(self.row_count)[self.emission.columns]
            flows = members.T @ self.chain.build_transition_matrix() @ members
        return flows / flows.sum(axis=1, keepdims=True)

    def compute_occupancy(
        self, ignored_observations: Collection[str] = (), schedule: FloatArray | None = None
    ) -> FloatArray:
        """Return the (N, K) posteriors of the rows.

        `schedule` (K,) adds soft evidence that each row occurs at that fraction of its sequence.
        """
        occupancies = []
        for batch in self._batches:
            if schedule is not None:
                offsets = (_compute_relative_times(batch)[:, None] - schedule) * self.row_count
                columns = self.emission.columns
                term = EvidenceTerm(("schedule", self.name), "", -2 * offsets**2, columns)
                batch = batch._replace(terms=[*batch.terms, term])
            smoothed = smooth_batch(self.chain, batch, ignored_observations)
            occupancies.append(smoothed.occupancies[self.name])
        return np.concatenate(occupancies)[self._is_observed]

    def rank_rows_by_time(self, occupancy: FloatArray) -> IntArray:
        """Return each row's (K,) rank by how often the other rows precede it in a sequence.

        Mean times would mislead, because only the faster sequences reach the last rows.
        """
        lengths = np.concatenate([np.diff(batch.frame_offsets) for batch in self._batches])
        sequences = np.arange(len(lengths)).repeat(lengths)[self._is_observed]
        cumulative = occupancy.cumsum(axis=0) - occupancy
        earlier = cumulative - cumulative[np.searchsorted(sequences, sequences)]
        pair_counts = earlier.T @ occupancy + 1e-6
        return np.argsort(np.argsort((pair_counts / (pair_counts + pair_counts.T)).sum(axis=0)))

    def compute_descriptors(self, descriptor: Descriptor, rng: np.random.Generator) -> FloatArray:
        """Return the (N, D) vectors by which to cluster the frames."""
        return compute_descriptors(
            self.frames, self._feature_count, self.row_count, descriptor, rng
        )

    def estimate_rows(self, labels: IntArray, unset: RowMasks, rng: np.random.Generator) -> None:
        """Estimate the `unset` rows from the frames, whose `labels` (N,) are each below K."""
        for distribution, offset in self.emission.conditional.row_offsets.items():
            if distribution not in unset:
                continue
            rows, given = self.emission.rows[labels] - offset, distribution.flatten_rows()
            if isinstance(distribution, EmissionFamily):
                distribution.start(self.frames, rows, int(rng.integers(2**31)))
            elif isinstance(distribution, Table):
                distribution.update_parameters(self._count_symbols(distribution, rows, rng))
            if (is_given := ~unset[distribution]).any():
                distribution.load_rows(is_given, {key: given[key][is_given] for key in given})

    def _count_symbols(self, table: Table, rows: IntArray, rng: np.random.Generator) -> FloatArray:
        """Return the counts of `table`, smoothed towards the frequencies in all the frames."""
        symbol_count, is_own = table.shape[-1], (rows >= 0) & (rows < table.row_count)
        entries = rows[is_own] * symbol_count + self.frames[is_own]
        counts = np.bincount(entries, minlength=table.allowed.size).reshape(table.shape)
        pooled = np.bincount(self.frames, minlength=symbol_count) + 1.0
        pooled = pooled / pooled.sum() * rng.uniform(0.5, 1.5, table.shape)
        return counts + (1 + _POOLED_FRACTION * counts.sum(axis=-1, keepdims=True)) * pooled


def _compute_relative_times(batch: SequenceBatch) -> FloatArray:
    """Return each frame's position within its sequence, from 0 to 1."""
    starts, lengths = batch.frame_offsets[:-1], np.diff(batch.frame_offsets)
    return (np.arange(lengths.sum()) + 0.5 - starts.repeat(lengths)) / lengths.repeat(lengths)
