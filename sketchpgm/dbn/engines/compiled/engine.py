"""The compiled engine: SIMD kernels on batches of sequences, stable at any length."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.batches import (
    SequenceBatch,
    batch_sequences,
    map_sequences,
    validate_sequence_list,
)
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores, evaluate_terms
from sketchpgm.dbn.dataframes import list_sequences
from sketchpgm.dbn.engines.base import (
    Engine,
    EvidenceLike,
    StateGroups,
    resolve_scores,
    resolve_state_groups,
    validate_chain,
)
from sketchpgm.dbn.engines.compiled.lanes import allocate_probabilities
from sketchpgm.dbn.engines.compiled.passes import (
    ScoredBatch,
    compute_beliefs,
    compute_posteriors,
    decode_paths,
)
from sketchpgm.dbn.evidence import Evidence
from sketchpgm.dbn.results import BestPath, Posteriors

type _BatchQuery = Callable[[ScoredBatch, StateGroups, FloatArray], list[float]]


class CompiledEngine(Engine):
    """Runs numba kernels on the chain's factorised transitions."""

    name = "compiled"

    def best_paths(self, chain: Chain, sequences: Iterable[EvidenceLike]) -> list[BestPath]:
        """Return `best_path` for each sequence in a list or a DataFrame, in batches."""
        items, _, batches = _evaluate_batches(chain, sequences)
        results: list[Any] = [None] * len(items)
        for indices, batch in batches:
            path, log_probabilities = decode_paths(batch)
            bounds = itertools.pairwise(batch.frame_offsets.tolist())
            for index, (start, stop), value in zip(indices, bounds, log_probabilities, strict=True):
                results[index] = BestPath(chain, path[start:stop], value, items[index].labels)
        return results

    def all_posteriors(
        self,
        chain: Chain,
        sequences: Iterable[EvidenceLike],
        over: str | Sequence[str] | None = None,
    ) -> list[Posteriors]:
        """Return `posteriors` for each sequence in a list or a DataFrame, in batches."""
        return _query_sequences(compute_posteriors, chain, sequences, over)

    def filter_sequences(
        self,
        chain: Chain,
        sequences: Iterable[EvidenceLike],
        over: str | Sequence[str] | None = None,
    ) -> list[Posteriors]:
        """Return `filter_states` for each sequence in a list or a DataFrame, in batches."""
        return _query_sequences(compute_beliefs, chain, sequences, over)

    def _find_best_path(self, chain: Chain, scores: Scores) -> tuple[IntArray, float]:
        path, (log_probability,) = decode_paths(_wrap_sequence(chain, scores))
        return path, log_probability

    def _compute_posteriors(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        out = allocate_probabilities(scores.frame_count, group_count)
        return out, compute_posteriors(_wrap_sequence(chain, scores), groups, out)[0]

    def _filter_states(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        out = allocate_probabilities(scores.frame_count, group_count)
        return out, compute_beliefs(_wrap_sequence(chain, scores), groups, out)[0]


def _wrap_sequence(chain: Chain, scores: Scores, indices: list[int] | None = None) -> ScoredBatch:
    return ScoredBatch(chain, scores, np.array([0, scores.frame_count]), indices)


def _query_sequences(
    query: _BatchQuery,
    chain: Chain,
    sequences: Iterable[EvidenceLike],
    over: str | Sequence[str] | None,
) -> list[Posteriors]:
    """Run `query` on each batch, and split its output by sequence."""
    items, frame_count, batches = _evaluate_batches(chain, sequences)
    groups, group_count, names = resolve_state_groups(chain, over)
    results: list[Any] = [None] * len(items)
    # One allocation for all the results has far fewer page faults than one for each batch.
    buffer = allocate_probabilities(frame_count, group_count)
    for indices, batch in batches:
        out, buffer = buffer[: batch.scores.frame_count], buffer[batch.scores.frame_count :]
        log_likelihoods = query(batch, groups, out)
        bounds = itertools.pairwise(batch.frame_offsets.tolist())
        for index, (start, stop), value in zip(indices, bounds, log_likelihoods, strict=True):
            labels = items[index].labels
            results[index] = Posteriors(chain, out[start:stop], value, names, {}, labels)
        for name, states in batch.scores.observed.items():
            if chain.network.get_node(name).states:
                bounds = itertools.pairwise(batch.frame_offsets.tolist())
                for index, (start, stop) in zip(indices, bounds, strict=True):
                    results[index].observed[name] = states[start:stop]
    return results


def _evaluate_batches(
    chain: Chain, sequences: Iterable[EvidenceLike]
) -> tuple[Sequence[EvidenceLike], int, Iterator[tuple[list[int], ScoredBatch]]]:
    """Return the sequences, their total frame count, and each batch with its sequence indices.

    A batch is evaluated when it is requested, so its scores are still in the CPU cache.
    """
    validate_chain(chain)
    items = validate_sequence_list(list_sequences(chain.network, sequences))
    if len(items) < 2 or set(map(type, items)) != {Evidence}:
        scores = map_sequences(lambda item: resolve_scores(chain, item), items)
        singles = (([i], _wrap_sequence(chain, item, [i])) for i, item in enumerate(scores))
        return scores, sum(item.frame_count for item in scores), singles
    batches = batch_sequences(chain, items)

    def evaluate_batch(batch: SequenceBatch) -> tuple[list[int], ScoredBatch]:
        indices, offsets, terms, final_mask = batch
        scores = evaluate_terms(chain, offsets[-1], terms, final_mask)
        return indices, ScoredBatch(chain, scores, offsets, indices)

    frame_count = sum(int(batch.frame_offsets[-1]) for batch in batches)
    return items, frame_count, map(evaluate_batch, batches)
