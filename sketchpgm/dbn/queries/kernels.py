"""Scalar numba kernels on the sparse transition graph.

A *trellis* is a flat array of log forward values: frame 0's states, the hubs that lead to frame 1,
frame 1's states, and so on. With `stride = states + hubs`, the slice that starts at `t * stride`
therefore holds the step from frame t to frame t + 1, in the node numbering of `TransitionGraph`.

The kernels share one file because numba's cache tracks only the file that defines a kernel.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np
from numba import njit

from sketchpgm._utils.arrays import FloatArray, IntArray

_MIN_LINEAR_SUM = 1e-280
"""A smaller sum of probabilities may have lost terms to underflow, and is redone in log space."""
_MIN_DENSE_EDGES = 16

# Reassociation lets sums use SIMD. The other fastmath flags would break the handling of -inf.
_compile_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
_compile_inline = njit(inline="always", error_model="numpy")


class IncomingEdges(NamedTuple):
    """A chain's transition graph, indexed by target node."""

    state_count: int
    stride: int
    """The number of states plus the number of hubs."""
    offsets: np.ndarray
    """(nodes + 1,) node n is the target of the edges `offsets[n]:offsets[n + 1]`."""
    sources: np.ndarray
    weights: FloatArray
    log_weights: FloatArray
    log_initial: FloatArray


@_compile_inline
def _find_best_edge(graph: IncomingEdges, node: int, log_values: FloatArray) -> tuple[int, float]:
    """Return the source and the log value of the most probable edge into `node`."""
    best_source, best_value = -1, -np.inf
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        value = log_values[graph.sources[edge]] + graph.log_weights[edge]
        if value > best_value:
            best_source, best_value = graph.sources[edge], value
    return best_source, best_value


@_compile_inline
def _sum_edges(graph: IncomingEdges, node: int, values: FloatArray) -> float:
    """Return the probability that flows into `node`."""
    total, start, stop = 0.0, graph.offsets[node], graph.offsets[node + 1]
    edge_count = stop - start
    if (
        edge_count >= _MIN_DENSE_EDGES
        and graph.sources[stop - 1] - graph.sources[start] < edge_count
    ):
        # The sources are consecutive, so this is a plain dot product.
        first_source = graph.sources[start]
        for index in range(edge_count):
            total += values[first_source + index] * graph.weights[start + index]
    else:
        for edge in range(start, stop):
            total += values[graph.sources[edge]] * graph.weights[edge]
    return total


@_compile_inline
def _log_sum_edges(graph: IncomingEdges, node: int, log_values: FloatArray) -> float:
    """Return the logarithm of `_sum_edges`, computed without underflow."""
    _, maximum = _find_best_edge(graph, node, log_values)
    if maximum == -np.inf:
        return maximum
    total = 0.0
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        total += math.exp(log_values[graph.sources[edge]] + graph.log_weights[edge] - maximum)
    return maximum + math.log(total)


@_compile_kernel
def run_forward(
    graph: IncomingEdges,
    log_scores: FloatArray,
    columns: IntArray,
    trellis: FloatArray,
    is_start: bool,
    maximize: bool,
) -> FloatArray:
    """Fill `trellis` by sum-product or max-product, and return each frame's log normaliser.

    The first frame of `trellis` precedes `log_scores` (T, K), and is ignored if `is_start`. The
    kernel stops at a frame of probability 0, whose log normaliser is -inf.
    """
    state_count, stride = graph.state_count, graph.stride
    node_count = stride + state_count
    log_normalizers = np.zeros(len(log_scores))
    values = np.empty(node_count)
    values[:state_count] = np.exp(trellis[:state_count])
    for frame in range(len(log_scores)):
        step = trellis[frame * stride : frame * stride + node_count]
        current = step[stride:]
        if is_start and frame == 0:
            for state in range(state_count):
                current[state] = graph.log_initial[state]
        elif maximize:
            for node in range(state_count, node_count):
                step[node] = _find_best_edge(graph, node, step)[1]
        else:
            for node in range(state_count, node_count):
                total = values[node] = _sum_edges(graph, node, values)
                is_exact = total > _MIN_LINEAR_SUM
                step[node] = math.log(total) if is_exact else _log_sum_edges(graph, node, step)
        log_normalizer = -np.inf
        for state in range(state_count):
            current[state] += log_scores[frame, columns[state]]
            log_normalizer = max(log_normalizer, current[state])
        if log_normalizer == -np.inf:
            log_normalizers[frame] = log_normalizer
            break
        if not maximize:
            total = 0.0
            for state in range(state_count):
                values[state] = math.exp(current[state] - log_normalizer)
                total += values[state]
            for state in range(state_count):
                values[state] /= total
            log_normalizer += math.log(total)
        for state in range(state_count):
            current[state] -= log_normalizer
        log_normalizers[frame] = log_normalizer
    return log_normalizers


@_compile_inline
def _compute_edge_posteriors(
    graph: IncomingEdges, node: int, step: FloatArray, posteriors: FloatArray
) -> None:
    """Write P(edge | `node`, earlier evidence) to `posteriors`, for each edge into `node`."""
    _, maximum = _find_best_edge(graph, node, step)
    total = 0.0
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        posteriors[edge] = math.exp(step[graph.sources[edge]] + graph.log_weights[edge] - maximum)
        total += posteriors[edge]
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        posteriors[edge] /= total


@_compile_kernel
def sample_backward(
    graph: IncomingEdges,
    trellis: FloatArray,
    paths: IntArray,
    log_posteriors: FloatArray,
    rng: np.random.Generator,
) -> None:
    """Complete `paths` (N, T) from their last states, adding to their `log_posteriors` (N,)."""
    edge_posteriors = np.empty(len(graph.sources))
    computed_frames = np.zeros(len(graph.offsets), np.intp)
    for frame in range(paths.shape[1] - 1, 0, -1):
        step = trellis[(frame - 1) * graph.stride :]
        for index in range(len(paths)):
            node = graph.stride + paths[index, frame]
            while node >= graph.state_count:
                if computed_frames[node] != frame:
                    _compute_edge_posteriors(graph, node, step, edge_posteriors)
                    computed_frames[node] = frame
                remainder, chosen = rng.random(), np.intp(-1)
                for edge in range(graph.offsets[node], graph.offsets[node + 1]):
                    if edge_posteriors[edge] > 0:
                        remainder, chosen = remainder - edge_posteriors[edge], np.intp(edge)
                        if remainder < 0:
                            break
                log_posteriors[index] += math.log(edge_posteriors[chosen])
                node = np.intp(graph.sources[chosen])
            paths[index, frame - 1] = node


@_compile_kernel
def smooth_pairs(
    graph: IncomingEdges, trellis: FloatArray, groups: IntArray, pairs: FloatArray
) -> None:
    """Add P(group in frame t, group in frame t + 1 | evidence) to `pairs` (T - 1, G, G)."""
    state_count, stride, group_count = graph.state_count, graph.stride, pairs.shape[1]
    state_posteriors = np.exp(trellis[-state_count:])
    values, edge_posteriors = np.empty(stride), np.empty(len(graph.sources))
    # joint[n, g] = P(the path passes through node n, and its next state is in group g)
    joint = np.zeros((stride, group_count))
    for frame in range(len(pairs) - 1, -1, -1):
        step = trellis[frame * stride :]
        for node in range(stride):
            values[node] = math.exp(step[node])
        for node in range(stride + state_count - 1, state_count - 1, -1):
            is_hub = node < stride
            posterior = joint[node].sum() if is_hub else state_posteriors[node - stride]
            if posterior == 0:
                continue
            total = _sum_edges(graph, node, values)
            if total <= _MIN_LINEAR_SUM:
                _compute_edge_posteriors(graph, node, step, edge_posteriors)
            for edge in range(graph.offsets[node], graph.offsets[node + 1]):
                source, fraction = graph.sources[edge], edge_posteriors[edge]
                if total > _MIN_LINEAR_SUM:
                    fraction = values[source] * graph.weights[edge] / total
                if is_hub:
                    for group in range(group_count):
                        joint[source, group] += fraction * joint[node, group]
                else:
                    joint[source, groups[node - stride]] += fraction * posterior
        for state in range(state_count):
            state_posteriors[state] = 0.0
            for group in range(group_count):
                pairs[frame, groups[state], group] += joint[state, group]
                state_posteriors[state] += joint[state, group]
        joint.fill(0.0)


@_compile_kernel
def trace_back(
    graph: IncomingEdges,
    trellis: FloatArray,
    position: int,
    path: IntArray,
    max_loss: float,
    max_count: int,
) -> list[tuple[float, int]]:
    """Write to `path` the best states up to `position`, an index into a max-product `trellis`.

    Return the `max_count` best deviations from those states that lose less than `max_loss`. Each
    is a change of log probability and the position of the source that it takes instead.
    """
    deviations = [(0.0, position) for _ in range(0)]
    while True:
        frame, node = divmod(position, graph.stride)
        if node < graph.state_count:
            path[frame] = node
            if frame == 0:
                return deviations
            frame, node = frame - 1, node + graph.stride
        start = frame * graph.stride
        best_source, best_value = _find_best_edge(graph, node, trellis[start:])
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            source = graph.sources[edge]
            change = min(trellis[start + source] + graph.log_weights[edge] - best_value, 0.0)
            if source != best_source and -change < max_loss and max_count:
                heapq.heappush(deviations, (change, start + source))
                if len(deviations) > max_count:
                    max_loss = -heapq.heappop(deviations)[0]
        position = start + best_source
