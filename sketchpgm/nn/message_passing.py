"""The work of one round of the graph network on its edges, and its backward pass.

There are T nodes and E edges, whose states have W values; W is a multiple of `LANE_COUNT`.
`endpoint_terms`, (T, 2 W), holds each node's term in a message as its source and then as its
target. `pooled`, (T, 2 W), holds the degree-normalised sum of a node's messages and then their
maximum. The edges are processed in blocks that stay in the processor's cache.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sketchpgm._utils.arrays import Float32Array, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm._utils.simd.float32 import (
    LANE_COUNT,
    broadcast_scalar,
    compute_maximum,
    load_vector,
    store_vector,
    zero_unless_greater,
)
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.nn.matmul import allocate_matrix, copy_aligned, multiply_matrices

_NODES_PER_BLOCK = 128


def pass_messages(
    matrix: Float32Array,
    endpoint_terms: Float32Array,
    neighbors: Neighbors,
    edges: Float32Array,
    pooled: Float32Array,
) -> Iterator[Float32Array]:
    """Compute each edge's message, add it to the edge's state, and pool it at the edge's source.

    Parameters
    ----------
    matrix : ndarray of shape (W, W)
        Maps an edge's state to its term in the message.
    endpoint_terms : ndarray of shape (T, 2 W)
    neighbors : Neighbors
    edges : ndarray of shape (E, W)
        The states, which are updated in place.
    pooled : ndarray of shape (T, 2 W)
        Overwritten.

    Yields
    ------
    ndarray of shape (edges in a block, W)
        The messages of each block. The results are complete when the iterator is exhausted.
    """
    starts, _, target = neighbors
    for first, stop, block in _list_blocks(starts):
        messages = multiply_matrices(states := edges[block], matrix)
        _pool_messages(first, stop, starts, target, endpoint_terms, messages, states, pooled)
        yield messages


def backpropagate_messages(
    matrix: Float32Array,
    neighbors: Neighbors,
    message_blocks: list[Float32Array],
    pooled: Float32Array,
    edges: Float32Array,
    d_messages: Float32Array,
    d_pooled: Float32Array,
    d_edges: Float32Array,
) -> tuple[Float32Array, Float32Array]:
    """Run the backward pass of `pass_messages`. `d_x` is the gradient of the loss for `x`.

    Parameters
    ----------
    matrix, neighbors
        As in `pass_messages`.
    message_blocks, pooled, edges
        Its results. `edges` is restored to the states before the round.
    d_messages : ndarray of shape (E, W)
        Excluding the part that passes through `pooled`. It may be the same array as `d_edges`.
    d_pooled : ndarray of shape (T, 2 W)
    d_edges : ndarray of shape (E, W)
        The gradient for the states after the round, which becomes that for the states before it.

    Returns
    -------
    d_matrix : ndarray of shape (W, W)
    d_endpoint_terms : ndarray of shape (T, 2 W)
    """
    starts, _, target = neighbors
    d_matrix, d_endpoint_terms = np.zeros_like(matrix), allocate_matrix(*d_pooled.shape)
    d_endpoint_terms.fill(0)
    transposed = copy_aligned(matrix.T)
    for (first, stop, block), terms in zip(_list_blocks(starts), message_blocks, strict=True):
        states, pooling = edges[block], (pooled, d_pooled)
        _unpool_messages(
            first,
            stop,
            starts,
            target,
            *pooling,
            d_messages[block],
            terms,
            states,
            d_endpoint_terms,
        )
        multiply_matrices(states.T, terms, d_matrix, accumulate=True)
        multiply_matrices(terms, transposed, d_edges[block], accumulate=True)
    return d_matrix, d_endpoint_terms


def _list_blocks(starts: IntArray) -> list[tuple[int, int, slice]]:
    """Return the start and stop of each block's source nodes, and the slice of their edges."""
    node_count = len(starts) - 1
    bounds = [*range(0, node_count, _NODES_PER_BLOCK), node_count]
    return [(a, b, slice(starts[a], starts[b])) for a, b in pairwise(bounds)]


@compile_kernel
def _pool_messages(
    first: int,
    stop: int,
    starts: IntArray,
    target: IntArray,
    endpoint_terms: Float32Array,
    messages: Float32Array,
    edges: Float32Array,
    pooled: Float32Array,
) -> None:
    """Add the endpoints' terms to a block's `messages`, apply ReLU, and update the other two."""
    width, zeros = messages.shape[1], broadcast_scalar(np.float32(0))
    for i in range(first, stop):
        begin, end = starts[i], starts[i + 1]
        degree_scale = broadcast_scalar(np.float32(1 / np.sqrt(8.0 * (end - begin) + 1)))
        for k in range(0, width, LANE_COUNT):
            source_term, total, maximum = load_vector(endpoint_terms, i, k), zeros, zeros
            for edge in range(begin, end):
                row = edge - starts[first]
                target_term = load_vector(endpoint_terms, target[edge], width + k)
                message = load_vector(messages, row, k) + source_term + target_term
                message = store_vector(messages, row, k, compute_maximum(zeros, message))
                store_vector(edges, row, k, load_vector(edges, row, k) + message)
                total, maximum = total + message, compute_maximum(maximum, message)
            store_vector(pooled, i, k, total * degree_scale)
            store_vector(pooled, i, width + k, maximum)


@compile_kernel
def _unpool_messages(
    first: int,
    stop: int,
    starts: IntArray,
    target: IntArray,
    pooled: Float32Array,
    d_pooled: Float32Array,
    d_messages: Float32Array,
    messages: Float32Array,
    edges: Float32Array,
    d_endpoint_terms: Float32Array,
) -> None:
    """Reverse `_pool_messages`, replacing `messages` with the gradient of their input to ReLU."""
    width, zeros = messages.shape[1], broadcast_scalar(np.float32(0))
    for i in range(first, stop):
        begin, end = starts[i], starts[i + 1]
        degree_scale = broadcast_scalar(np.float32(1 / np.sqrt(8.0 * (end - begin) + 1)))
        for k in range(0, width, LANE_COUNT):
            maximum, d_source_term = load_vector(pooled, i, width + k), zeros
            d_total = load_vector(d_pooled, i, k) * degree_scale
            d_maximum = load_vector(d_pooled, i, width + k)
            for edge in range(begin, end):
                row, j = edge - starts[first], target[edge]
                message = load_vector(messages, row, k)
                store_vector(edges, row, k, load_vector(edges, row, k) - message)
                d_pooling = d_total + (d_maximum - zero_unless_greater(d_maximum, maximum, message))
                d_message = load_vector(d_messages, row, k) + d_pooling
                d_term = store_vector(
                    messages, row, k, zero_unless_greater(d_message, message, zeros)
                )
                d_target_term = load_vector(d_endpoint_terms, j, width + k) + d_term
                store_vector(d_endpoint_terms, j, width + k, d_target_term)
                d_source_term = d_source_term + d_term
            store_vector(d_endpoint_terms, i, k, d_source_term)
