"""The log-space forward pass, from which exact filtering, path lists and pair marginals start."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.evidence import ImpossibleEvidence
from sketchpgm.dbn.results import sum_column_groups
from sketchpgm.errors import LimitError, NetworkError

if TYPE_CHECKING:
    from sketchpgm.dbn.queries.kernels import IncomingEdges

MAX_ARRAY_ENTRIES = 2**29
"""The limit on the entries of one array: 4 GiB of floats."""
_BLOCK_ENTRIES = 2**16


class ForwardPass(NamedTuple):
    """The normalised log forward values of consecutive frames."""

    graph: IncomingEdges
    trellis: FloatArray
    """Flat, in the layout that `queries.kernels` describes."""
    log_total: float
    """The sum of the frames' log normalisers."""

    @property
    def log_beliefs(self) -> FloatArray:
        """(T, S) a view of the states' values, without the hubs."""
        windows = np.lib.stride_tricks.sliding_window_view(self.trellis, self.graph.state_count)
        return windows[:: self.graph.stride]


def run_forward_pass(
    chain: Chain,
    scores: Scores,
    maximize: bool = False,
    log_belief: FloatArray | None = None,
    first_frame: int = 0,
) -> ForwardPass:
    """Run sum-product, or max-product if `maximize`, over all the frames of `scores`.

    Parameters
    ----------
    chain : Chain
    scores : Scores
        Its end condition is evidence about its last frame.
    maximize : bool
    log_belief : ndarray, shape (S,), optional
        The values of the preceding frame, to continue a sequence.
    first_frame : int
        The index of the first frame in that sequence, for error messages.

    Returns
    -------
    ForwardPass

    Raises
    ------
    ImpossibleEvidence
        If no path has positive probability.
    LimitError
        If the trellis would exceed `MAX_ARRAY_ENTRIES`.
    """
    from sketchpgm.dbn.queries.kernels import run_forward

    graph = chain.get_or_compute_derived(_index_incoming_edges)
    check_array_size("the forward pass", scores.frame_count, graph.stride, "split the sequence")
    trellis = np.zeros(scores.frame_count * graph.stride + len(chain))
    if log_belief is not None:
        trellis[: len(chain)] = log_belief
    log_normalizers = run_forward(
        graph, scores.log_scores, scores.columns, trellis, log_belief is None, maximize
    )
    log_total = float(log_normalizers.sum())
    if log_total == -np.inf:
        raise ImpossibleEvidence.from_frame(first_frame + int(log_normalizers.argmin()))
    if not scores.final_mask.all():
        last_values = trellis[-len(chain) :]
        last_values += compute_log(scores.final_mask)
        log_normalizer = float((np.maximum if maximize else np.logaddexp).reduce(last_values))
        if log_normalizer == -np.inf:
            raise ImpossibleEvidence.from_end_condition()
        last_values -= log_normalizer
        log_total += log_normalizer
    return ForwardPass(graph, trellis[graph.stride :], log_total)


def compute_filtered_states(
    chain: Chain, scores: Scores, groups: IntArray | None, group_count: int
) -> tuple[FloatArray, float]:
    """Return the (T, group_count) filtered distributions, and the log-likelihood.

    The frames are processed in blocks, so only the result grows with T.
    """
    check_array_size("filtering", scores.frame_count, group_count, "name fewer variables in over=")
    beliefs = np.empty((scores.frame_count, group_count))
    block_length = max(16, _BLOCK_ENTRIES // chain.transitions.node_count)
    log_belief, log_totals = None, []
    for start in range(0, scores.frame_count, block_length):
        frames = slice(start, start + block_length)
        block = scores._replace(log_scores=scores.log_scores[frames])
        if frames.stop < scores.frame_count:
            block = block._replace(final_mask=np.ones(len(chain)))
        forward = run_forward_pass(chain, block, log_belief=log_belief, first_frame=start)
        beliefs[frames] = sum_column_groups(np.exp(forward.log_beliefs), groups, group_count)
        log_belief = forward.log_beliefs[-1]
        log_totals.append(forward.log_total)
    return beliefs, math.fsum(log_totals)


def compute_pair_marginals(
    chain: Chain, scores: Scores, groups: IntArray, group_count: int
) -> FloatArray:
    """Return the (T - 1, G, G) posteriors of the state `groups` (S,) in consecutive frames."""
    from sketchpgm.dbn.queries.kernels import smooth_pairs

    row_count = (scores.frame_count - 1) * group_count + chain.transitions.node_count
    check_array_size("two-slice marginals", row_count, group_count, "name fewer variables in over=")
    forward = run_forward_pass(chain, scores)
    pairs = np.zeros((scores.frame_count - 1, group_count, group_count))
    smooth_pairs(forward.graph, forward.trellis, groups, pairs)
    return pairs


def check_array_size(query: str, row_count: int, column_count: int, remedy: str) -> None:
    """Raise `LimitError` if an array of this shape would exceed `MAX_ARRAY_ENTRIES`."""
    if row_count * column_count > MAX_ARRAY_ENTRIES:
        raise LimitError(
            f"{query} would need {row_count * column_count / 2**27:,.1f} GiB, and the limit is "
            f"{MAX_ARRAY_ENTRIES / 2**27:g} GiB; {remedy}"
        )


def validate_count(parameter_name: str, count: int) -> int:
    """Return `count` as an int, or raise `NetworkError` unless it is a positive integer."""
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise NetworkError(f"{parameter_name} must be an integer of at least 1, got {count!r}")
    return int(count)


def _index_incoming_edges(chain: Chain) -> IncomingEdges:
    from sketchpgm.dbn.queries.kernels import IncomingEdges

    graph, weights = chain.transitions, chain.edge_weights
    offsets = np.searchsorted(graph.targets, np.arange(graph.node_count + 1))
    return IncomingEdges(
        graph.state_count,
        graph.state_count + graph.hub_count,
        # Unsigned indices spare numba its check for negative ones.
        offsets.astype(np.uint32),
        graph.sources.astype(np.uint32),
        weights,
        compute_log(weights),
        compute_log(chain.initial),
    )
