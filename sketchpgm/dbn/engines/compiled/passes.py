"""Viterbi, filtering and forward-backward on concatenated sequences, with exact fallbacks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray, allocate_aligned
from sketchpgm.dbn.compiler.batches import add_sequence_context
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.engines.base import StateGroups
from sketchpgm.dbn.engines.compiled.lanes import (
    LaneSchedule,
    allocate_workspaces,
)
from sketchpgm.dbn.engines.compiled.sum_product import (
    CHUNK_SIZE,
    MIN_POSTERIOR,
    KernelOutput,
    filter_blocks,
    smooth_blocks,
)
from sketchpgm.dbn.engines.compiled.viterbi import decode_blocks
from sketchpgm.dbn.engines.log_space import SmoothingResult, compute_log_total, smooth_in_log_space
from sketchpgm.dbn.evidence import ImpossibleEvidence
from sketchpgm.dbn.queries.forward import check_array_size, compute_filtered_states

_NO_GROUPS = np.zeros(0, np.intp), np.zeros(0, np.intp)
_NO_COUNTS: FloatArray = np.zeros(0)
_COUNTED_FRAMES = 16  # The frames whose edge counts are summed in registers; a power of 2.


class ScoredBatch(NamedTuple):
    """The evaluated evidence of concatenated sequences."""

    chain: Chain
    scores: Scores
    """The T frames of all the sequences."""
    frame_offsets: IntArray
    """(sequences + 1,) the first frame of each sequence, and then T."""
    sequence_indices: Sequence[int] | None = None
    """The numbers of the sequences in error messages."""

    def schedule_lanes(
        self, is_training: bool = False, sequences: IntArray | None = None
    ) -> LaneSchedule:
        """Assign `sequences`, by default all of them, to lanes."""
        starts = self.frame_offsets[:-1]
        lengths = (self.frame_offsets[1:] - starts).astype(float)
        if sequences is not None:
            starts, lengths = starts[sequences], lengths[sequences]
        return LaneSchedule(self.chain, self.scores, starts, lengths, is_training)

    @contextmanager
    def select_sequence(self, sequence: int) -> Iterator[tuple[slice, Scores]]:
        """Yield one sequence's frames and scores, and add its number to `ImpossibleEvidence`."""
        frames = slice(*self.frame_offsets[sequence : sequence + 2])
        try:
            yield frames, self.scores._replace(log_scores=self.scores.log_scores[frames])
        except ImpossibleEvidence as error:
            if self.sequence_indices is None:
                raise
            raise add_sequence_context(error, self.sequence_indices[sequence]) from None


def decode_paths(batch: ScoredBatch) -> tuple[IntArray, list[float]]:
    """Return the concatenated (T,) Viterbi paths, and the log probability of each.

    Raises
    ------
    ImpossibleEvidence
        If a sequence has probability 0.
    LimitError
        If the workspace would exceed `MAX_ARRAY_ENTRIES`.
    """
    schedule = batch.schedule_lanes()
    check_array_size("Viterbi", schedule.max_length, schedule.row_width, "split the sequence")
    path = np.empty(batch.scores.frame_count, np.intp)
    decode_blocks(
        schedule.shapes,
        schedule.blocks.log_forward,
        schedule.evidence,
        schedule.lanes,
        allocate_aligned(schedule.max_length * schedule.row_width + schedule.score_width),
        path,
        schedule.results,
    )
    log_probabilities = schedule.collect_results()
    if -math.inf in log_probabilities:
        with batch.select_sequence(log_probabilities.index(-math.inf)) as (_, scores):
            compute_log_total(batch.chain, scores, np.maximum)  # Raises ImpossibleEvidence.
    return path, log_probabilities


def compute_beliefs(batch: ScoredBatch, groups: StateGroups, out: FloatArray) -> list[float]:
    """Write the filtered distributions to `out`, and return each sequence's log-likelihood.

    A sequence that exceeds the kernel's numerical range is recomputed in log space.

    Parameters
    ----------
    batch : ScoredBatch
    groups : ndarray of int, shape (S,), or None
        The group into which each state's probability is summed.
    out : ndarray, shape (T, groups)
        A slice of `allocate_probabilities`. The row after it must not be in use yet.

    Raises
    ------
    ImpossibleEvidence
        If a sequence has probability 0.
    """
    schedule, chain = batch.schedule_lanes(), batch.chain
    filter_blocks(
        schedule.shapes,
        schedule.blocks.forward,
        schedule.evidence,
        schedule.lanes,
        *allocate_workspaces(4 * schedule.row_width, CHUNK_SIZE * batch.scores.log_scores.shape[1]),
        chain.get_or_compute_derived(_bound_floor_mass),
        _describe_output(chain, groups, out),
        schedule.results,
    )
    log_likelihoods = schedule.collect_results()
    for sequence in _find_rejected_sequences(log_likelihoods):
        with batch.select_sequence(sequence) as (frames, scores):
            exact = compute_filtered_states(chain, scores, groups, out.shape[1])
        out[frames], log_likelihoods[sequence] = exact
    return log_likelihoods


def compute_posteriors(batch: ScoredBatch, groups: StateGroups, out: FloatArray) -> list[float]:
    """Write the posteriors to `out`, and return each sequence's log-likelihood.

    The parameters and the fallback are those of `compute_beliefs`, and the errors those of
    `decode_paths`.
    """
    output = _describe_output(batch.chain, groups, out)
    log_likelihoods = _run_smoothing_kernel(batch.schedule_lanes(), output, _NO_COUNTS)
    for sequence in _find_rejected_sequences(log_likelihoods):
        log_likelihoods[sequence] = _smooth_exactly(batch, sequence, groups, out).log_likelihood
    return log_likelihoods


def count_transitions(batch: ScoredBatch, groups: StateGroups, out: FloatArray) -> SmoothingResult:
    """Run `compute_posteriors`, and also return the expected counts, summed over the sequences."""
    chain, output = batch.chain, _describe_output(batch.chain, groups, out)
    log_likelihoods, *counts = _count_in_lanes(batch.schedule_lanes(is_training=True), output)
    if rejected := _find_rejected_sequences(log_likelihoods):
        # The kernel has added the rejected sequences' counts to the others.
        counts = [np.zeros(len(chain)), np.zeros(len(chain.transitions.sources))]
        if len(accepted := np.flatnonzero(~np.isnan(log_likelihoods))):
            _, *counts = _count_in_lanes(batch.schedule_lanes(True, accepted), output)
    for sequence in rejected:
        exact = _smooth_exactly(batch, sequence, groups, out)
        log_likelihoods[sequence] = exact.log_likelihood
        counts = [counts[0] + exact.initial_counts, counts[1] + exact.edge_counts]
    return SmoothingResult(out, math.fsum(log_likelihoods), *counts)


def _count_in_lanes(
    schedule: LaneSchedule, output: KernelOutput
) -> tuple[list[float], FloatArray, FloatArray]:
    """Return the log-likelihoods, the initial counts and the edge counts."""
    layout, links = schedule.blocks.layout, schedule.blocks.layout.forward
    counts = np.zeros(layout.first_hub + links.weight_count)
    log_likelihoods = _run_smoothing_kernel(schedule, output, counts)
    # Edges that share a weight have the same table entries, so its count can be split evenly.
    edge_counts = counts[layout.first_hub :][links.weight_indices] / links.edges_per_weight
    with np.errstate(invalid="ignore"):  # A rejected sequence may have overflowed.
        edge_counts *= schedule.blocks.edge_weights
    edge_counts[edge_counts < MIN_POSTERIOR] = 0
    return log_likelihoods, counts[: layout.state_count], edge_counts


def _run_smoothing_kernel(
    schedule: LaneSchedule, output: KernelOutput, counts: FloatArray
) -> list[float]:
    frame_count, row_width = schedule.max_length, schedule.row_width
    values_per_frame = row_width + schedule.score_width + output[0].shape[1]
    check_array_size("forward-backward", frame_count, values_per_frame, "split the sequence")
    alphas, betas, emissions = allocate_workspaces(
        frame_count * row_width,
        (1 + (_COUNTED_FRAMES if len(counts) else 2)) * row_width,
        (frame_count + CHUNK_SIZE) * schedule.score_width,
    )
    smooth_blocks(
        schedule.shapes,
        schedule.blocks.forward,
        schedule.evidence,
        schedule.lanes,
        schedule.blocks.backward,
        alphas,
        emissions,
        betas,
        counts,
        output,
        schedule.results,
    )
    return schedule.collect_results()


def _smooth_exactly(
    batch: ScoredBatch, sequence: int, groups: StateGroups, out: FloatArray
) -> SmoothingResult:
    with batch.select_sequence(sequence) as (frames, scores):
        exact = smooth_in_log_space(batch.chain, scores, groups, out.shape[1])
    out[frames] = exact.posteriors
    return exact


def _find_rejected_sequences(log_likelihoods: list[float]) -> list[int]:
    has_nan = math.isnan(sum(log_likelihoods))
    return np.flatnonzero(np.isnan(log_likelihoods)).tolist() if has_nan else []


def _bound_floor_mass(chain: Chain) -> float:
    """Return the `max_floor_mass` of `filter_blocks`.

    If every transition has a probability of at least 1e-50, a row whose sum exceeds 1e100 gives
    each state of the next row at least 1e50. The floor, which is 1, then never accumulates.
    """
    graph = chain.transitions
    is_complete = not graph.hub_count and len(graph.sources) == len(chain) ** 2
    return 1e100 * MIN_POSTERIOR if is_complete and chain.edge_weights.min() >= 1e-50 else math.inf


def _describe_output(chain: Chain, groups: StateGroups, out: FloatArray) -> KernelOutput:
    def sort_members(groups: IntArray) -> tuple[IntArray, IntArray]:
        states = np.argsort(groups, kind="stable")
        return states, np.searchsorted(groups[states], np.arange(out.shape[1] + 1))

    if groups is None:
        return out, *_NO_GROUPS
    key = (out.shape[1], groups.tobytes())
    return out, *chain.get_or_compute_cached(key, lambda: sort_members(groups))
