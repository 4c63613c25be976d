"""The assignment of concatenated sequences to SIMD lanes, and the kernels' common arguments."""

import functools
import itertools

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray, allocate_aligned
from sketchpgm._utils.simd.float64 import create_block_shape
from sketchpgm.dbn.compiler.batches import LANE_COUNT
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.engines.compiled.arguments import KernelShapes
from sketchpgm.dbn.engines.compiled.blocks import (
    NARROW_BLOCK_SIZE,
    WIDE_BLOCK_SIZE,
    build_fastest_chain,
    build_narrow_chain,
)
from sketchpgm.dbn.queries.forward import check_array_size

_MAX_PARALLEL_ENTRIES = 2**24  # Longer sequences run one at a time, which needs less memory.
_NEGLIGIBLE_ENTRIES = 2**12
_MAX_CACHED_NODES = 512  # A longer row of lanes exceeds the L1 cache, and lanes gain less.
_COLUMN_PADDING, _MASK_PADDING = np.zeros(WIDE_BLOCK_SIZE, np.intp), np.zeros(WIDE_BLOCK_SIZE)


class LaneSchedule:
    """Sequences that run `LANE_COUNT` at a time, by decreasing length, or else one at a time.

    Parameters
    ----------
    chain : Chain
    scores : Scores
        The frames of all the sequences.
    starts, lengths : ndarray, shape (sequences,)
        The first frame of each sequence, and its frame count as a float.
    is_training : bool

    Attributes
    ----------
    blocks : BlockChain
    shapes, evidence, lanes
        The arguments that `arguments.py` describes.
    max_length : int
    row_width, score_width : int
        The number of floats in all lanes of one row of nodes, and of one row of scores.
    results : ndarray
        Receives one value for each lane of each run.
    """

    def __init__(
        self,
        chain: Chain,
        scores: Scores,
        starts: IntArray,
        lengths: FloatArray,
        is_training: bool = False,
    ) -> None:
        self._order = None
        self.max_length = int(lengths[0] if len(lengths) == 1 else lengths.max())
        if is_training or len(lengths) > 1:
            order = np.argsort(-lengths, kind="stable")
            if _should_use_lanes(chain, lengths[order], is_training):
                self._order, unused = order, np.zeros(-len(order) % LANE_COUNT, np.intp)
                starts = np.concatenate((starts[order], unused))
                lengths = np.concatenate((lengths[order], unused))
        lane_count = 1 if self._order is None else LANE_COUNT
        build_chain = build_fastest_chain if lane_count == 1 else build_narrow_chain
        self.blocks = chain.get_or_compute_derived(build_chain)
        self.shapes = _create_shapes(lane_count, self.blocks.layout.block_size)
        columns = np.concatenate((scores.columns, _COLUMN_PADDING))
        final_mask = np.concatenate((scores.final_mask, _MASK_PADDING))
        self.evidence, self.lanes = (scores.log_scores, columns, final_mask), (starts, lengths)
        self.row_width = self.blocks.layout.node_count * lane_count
        self.score_width = scores.log_scores.shape[1] * lane_count
        self.results = np.empty(len(starts))

    def collect_results(self) -> list[float]:
        """Return `results` in the order of the sequences."""
        if self._order is None:
            return self.results.tolist()
        results = np.empty(len(self._order))
        results[self._order] = self.results[: len(results)]
        return results.tolist()


def _should_use_lanes(chain: Chain, sorted_lengths: FloatArray, is_training: bool) -> bool:
    """Return whether sequences of `sorted_lengths`, longest first, should run together."""
    node_count, capacity = chain.transitions.node_count, sorted_lengths[::LANE_COUNT].sum()
    if is_training and capacity * node_count < _NEGLIGIBLE_ENTRIES:
        return True  # Other batches are likely to need that kernel, so no second one is compiled.
    min_utilization = 0.45 if node_count <= _MAX_CACHED_NODES else 0.8
    is_utilized = bool(sorted_lengths.sum() >= min_utilization * LANE_COUNT * capacity)
    return is_utilized and int(sorted_lengths[0]) * LANE_COUNT * node_count <= _MAX_PARALLEL_ENTRIES


@functools.cache
def _create_shapes(lane_count: int, block_size: int) -> KernelShapes:
    state_shape = create_block_shape(lane_count, block_size)
    return state_shape, create_block_shape(lane_count, NARROW_BLOCK_SIZE)


def allocate_workspaces(*sizes: int) -> list[FloatArray]:
    """Return consecutive uninitialised arrays of `sizes`, from one aligned allocation."""
    bounds = [0, *itertools.accumulate(sizes)]
    buffer = allocate_aligned(bounds[-1])
    return [buffer[start:stop] for start, stop in itertools.pairwise(bounds)]


def allocate_probabilities(frame_count: int, group_count: int) -> FloatArray:
    """Return a (frame_count, group_count) array, followed by the spare row of `KernelOutput`."""
    check_array_size(
        "the result",
        frame_count,
        group_count,
        "name fewer variables in over=, or pass fewer frames",
    )
    return np.empty((frame_count + 1, group_count))[:-1]
