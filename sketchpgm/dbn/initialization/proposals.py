"""Starting points for EM. Each keeps the given parameters, and fills in the rows without values."""

import itertools
from collections.abc import Iterator

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.batches import SequenceBatch
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.distributions.base import Distribution, ParameterArrays, prev
from sketchpgm.dbn.distributions.probability import sample_categorical
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.expectation import list_observed_values
from sketchpgm.dbn.initialization.clustering import (
    WINDOW_DESCRIPTORS,
    Descriptor,
    cluster_points,
    match_clusters,
)
from sketchpgm.dbn.initialization.moves import MergeSplitMoves
from sketchpgm.dbn.initialization.observations import TrainingObservation
from sketchpgm.dbn.initialization.symmetry import RowMasks

type Snapshot = dict[Distribution, ParameterArrays]

_SELF_TRANSITION_ODDS = 4.0


def take_snapshot(chain: Chain) -> Snapshot:
    """Return the current learnable parameters."""
    return {item: item.to_arrays() for item in chain.distributions.values() if item.is_learnable}


def load_snapshot(snapshot: Snapshot) -> None:
    """Restore the parameters of `take_snapshot`."""
    for distribution, arrays in snapshot.items():
        distribution.load_arrays(arrays)


class StartProposer:
    """Writes starting points into the distributions of `chain`, changing only the `unset` rows."""

    def __init__(
        self, chain: Chain, batches: list[SequenceBatch], unset: RowMasks, rng: np.random.Generator
    ) -> None:
        self._chain, self._unset, self._rng = chain, unset, rng
        self._given = take_snapshot(chain)
        observations = [
            TrainingObservation(chain, batches, name)
            for name, emission in chain.emissions.items()
            if unset.keys() & emission.conditional.row_offsets.keys()
            and list_observed_values(batches, name)
        ]
        self._observations = [item for item in observations if len(item.frames)]
        emitting = [item.emission.conditional.row_offsets for item in self._observations]
        tables = [item for item in unset if isinstance(item, Table)]
        self._emission_tables = [item for item in tables if item in itertools.chain(*emitting)]
        self._variable_tables = [item for item in tables if item not in self._emission_tables]

    def propose_start(self, index: int) -> None:
        """Create a new starting point. Consecutive values of `index` cycle through the methods."""
        cycle, method = divmod(index, len(Descriptor))
        descriptor, rng = list(Descriptor)[method], self._rng
        is_random = descriptor is Descriptor.RANDOM
        # Clusters of windows imply persistent states.
        is_windowed = descriptor in WINDOW_DESCRIPTORS
        load_snapshot(self._given)
        for table in self._variable_tables:
            self._randomize_table(table, is_random, is_windowed)
        tables: Snapshot = {table: table.to_arrays() for table in self._variable_tables}
        pending = [(item, item.compute_matching_transitions()) for item in self._observations]
        if index:
            pending = [pending[position] for position in rng.permutation(len(pending))]
        load_snapshot(self._given)
        # Each observation is labelled under the earlier ones, so that they agree on the states.
        while pending:
            ignored = _list_families([item for item, _ in pending])
            observation, transitions = pending.pop(0)
            occupancy = observation.compute_occupancy(ignored)
            if observation.is_ordered and cycle % 3 != 1:
                schedule = self._sample_schedule(observation.rank_rows_by_time(occupancy), index)
                occupancy = observation.compute_occupancy(ignored, schedule)
            # Rows form a group if their posteriors are nearly equal or, in turn, merely overlap.
            min_similarity = 0.01 if (cycle + method) % 2 else 0.95
            labels = self._label_frames(
                observation, occupancy, transitions, descriptor, min_similarity
            )
            observation.estimate_rows(labels, self._unset, rng)
        load_snapshot(tables)
        for table in self._emission_tables if is_random else ():
            self._randomize_table(table, is_uneven=True, is_persistent=False)

    def iterate_moves(self, solution: Snapshot) -> Iterator[None]:
        """Create starting points near `solution`, one for each item, the most promising first."""
        sources = [self._iterate_merge_splits(item, solution) for item in self._observations]
        if len(self._chain.network.variables) > 1:
            sources.append(self._iterate_table_restarts(solution))
        while sources:
            source = sources.pop(0)
            if next(source, False):
                sources.append(source)
                yield

    def _iterate_merge_splits(
        self, observation: TrainingObservation, solution: Snapshot
    ) -> Iterator[bool]:
        load_snapshot(self._given)
        prior_occupancy = observation.compute_occupancy(_list_families(self._observations))
        load_snapshot(solution)
        for labels in MergeSplitMoves(observation, prior_occupancy, self._rng).iterate_labels():
            self._load_solution(solution)
            observation.estimate_rows(labels, self._unset, self._rng)
            yield True

    def _iterate_table_restarts(self, solution: Snapshot) -> Iterator[bool]:
        """Keep the emissions and redraw the other tables, for variables that emit nothing."""
        while self._variable_tables:
            self._load_solution(solution)
            for table in self._variable_tables:
                self._randomize_table(table, is_uneven=True, is_persistent=self._rng.random() < 0.5)
            yield True

    def _label_frames(
        self,
        observation: TrainingObservation,
        occupancy: FloatArray,
        transitions: FloatArray,
        descriptor: Descriptor,
        min_similarity: float,
    ) -> IntArray:
        """Sample each frame's row from `occupancy`, then cluster within each group of rows."""
        from scipy.sparse.csgraph import connected_components

        rng = self._rng
        labels = sample_categorical(occupancy, rng)
        profiles = occupancy / np.maximum(np.linalg.norm(occupancy, axis=0), 1e-300)
        group_count, groups = connected_components(profiles.T @ profiles > min_similarity)
        if group_count == observation.row_count:
            return labels
        descriptors = observation.compute_descriptors(descriptor, rng)
        for group in range(group_count):
            rows, members = np.flatnonzero(groups == group), groups[labels] == group
            if len(rows) > 1 and members.any():
                posteriors = occupancy[members][:, rows]
                points = np.hstack([descriptors[members], posteriors])
                clusters = cluster_points(points, len(rows), rng, descriptor is Descriptor.RANDOM)
                matching = match_clusters(clusters, posteriors, transitions[rows][:, rows], rng)
                labels[members] = rows[matching[clusters]]
        return labels

    def _sample_schedule(self, ranks: IntArray, index: int) -> FloatArray:
        """Return the centre of each row's segment. The first start has equal segments."""
        lengths = np.ones(len(ranks))
        if index:
            lengths = self._rng.gamma(3, size=len(ranks))
            lengths[-1] += self._rng.random() ** 2 * 2 * lengths.sum()  # It may be absorbing.
        return ((lengths.cumsum() - lengths / 2) / lengths.sum())[ranks]

    def _randomize_table(self, table: Table, is_uneven: bool, is_persistent: bool) -> None:
        """Draw the unset rows: near or far from uniform, and optionally favouring no change."""
        if is_uneven:
            weights = self._rng.gamma(1.0, size=table.shape) + 0.05
        else:
            weights = self._rng.uniform(0.5, 1.5, table.shape)
        if is_persistent:
            network, indices = self._chain.network, np.indices(table.shape)
            for name in network.variables:
                for distribution, parents in network.conditional(name).cases:
                    if distribution is table and prev(name) in parents:
                        is_loop = indices[parents.index(prev(name))] == indices[-1]
                        odds = _SELF_TRANSITION_ODDS * table.shape[-1]
                        weights = np.where(is_loop, odds, weights)
        self._assign_unset_rows(table, weights)

    def _assign_unset_rows(self, table: Table, weights: FloatArray) -> None:
        """Set the unset rows of `table` in proportion to `weights`, without its prior."""
        weights = np.where(table.fixed, 0.0, weights)
        free_mass = (table.probabilities * ~table.fixed).sum(axis=-1, keepdims=True)
        values = weights * free_mass / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
        is_changed = self._unset[table].reshape(*table.parent_shape, 1) & ~table.fixed
        table.assign(np.where(is_changed, values, table.probabilities))

    def _load_solution(self, solution: Snapshot) -> None:
        """Load `solution` where nothing is given. Tables are smoothed, so that they can change."""
        load_snapshot(self._given)
        for distribution, is_unset in self._unset.items():
            arrays = solution[distribution]
            if isinstance(distribution, Table):
                weights = arrays["probabilities"] + 0.5 / distribution.shape[-1]
                self._assign_unset_rows(distribution, weights)
            elif is_unset.all():
                distribution.load_arrays(arrays)


def _list_families(observations: list[TrainingObservation]) -> list[str]:
    """Return the names of those that are not tables. A table's mask is evidence without values."""
    return [observation.name for observation in observations if observation.frames.ndim > 1]
