"""Viterbi decoding on a block-sparse graph, with a sequence in each lane.

`arguments.py` describes the kernel's first four arguments.
"""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm._utils.simd import float64 as simd
from sketchpgm._utils.simd.float64 import (
    BlockShape,
    Vector,
    compile_inline,
    get_element,
    load_lanes,
    store_vector,
)
from sketchpgm.dbn.engines.compiled.arguments import (
    KernelEvidence,
    KernelLanes,
    KernelShapes,
    locate_frame,
)
from sketchpgm.dbn.engines.compiled.blocks import KernelGraph


@compile_kernel
def decode_blocks(
    shapes: KernelShapes,
    graph: KernelGraph,
    evidence: KernelEvidence,
    lanes: KernelLanes,
    deltas: FloatArray,
    path: IntArray,
    log_probabilities: FloatArray,
) -> None:
    """Write each sequence's Viterbi path and its log probability (-inf if there is none).

    `graph` holds logarithms. The workspace `deltas` holds one row per frame, and K lane vectors.
    """
    state_count, first_hub, node_count, _, _, _, _, initial = graph
    shape, hub_shape = shapes
    (scores, columns, final_mask), (starts, lengths) = evidence, lanes
    lane_count, block_size = len(shape), len(shape[0])
    width, offsets = node_count * lane_count, simd.allocate_offsets(shape)
    for first in range(0, len(starts), lane_count):
        frame_count = int(lengths[first])
        for frame in range(frame_count):
            row, score_row = frame * width, frame_count * width
            base = locate_frame(shape, lanes, first, frame, scores.shape[1], 0, offsets)
            for column in range(scores.shape[1]):
                score = simd.gather_lanes(shape, scores, base + column, offsets)
                store_vector(deltas, score_row + column * lane_count, score)
            for node in range(0, first_hub, block_size):
                if frame:
                    block = _maximize_links(shape, graph, node, deltas, row - width)
                else:
                    block = simd.load_repeated(shape, initial, node)
                block += simd.gather_block(shape, deltas, score_row, columns, node)
                store_vector(deltas, row + node * lane_count, block)
            for node in range(first_hub, node_count, len(hub_shape[0])):
                hubs = _maximize_links(hub_shape, graph, node, deltas, row)
                store_vector(deltas, row + node * lane_count, hubs)

        # Recomputing each argmax along the path is cheaper than storing backpointers for all nodes.
        best = 0
        for frame in range(frame_count - 1, -1, -1):
            for lane in range(lane_count):
                row, length = frame * width + lane, get_element(lengths, first + lane)
                index = get_element(starts, first + lane) + frame
                if frame + 1 == length:
                    best, maximum = 0, -np.inf
                    for state in range(state_count):
                        delta = get_element(deltas, row + state * lane_count)
                        if get_element(final_mask, state) and delta > maximum:
                            best, maximum = state, delta
                    log_probabilities[first + lane] = maximum
                elif frame < length:
                    following = get_element(path, index + 1) if lane_count > 1 else best
                    best = _find_best_source(shape, graph, following, deltas, row)
                    while best >= first_hub:
                        best = _find_best_source(hub_shape, graph, best, deltas, row)
                else:
                    continue
                path[np.uintp(index)] = best


@compile_inline
def _maximize_links(
    shape: BlockShape, graph: KernelGraph, node: int, values: FloatArray, row: int
) -> Vector:
    """Return the maximum of weight + source value for the block that starts at `node`."""
    best, slot = simd.fill_block(shape, -np.inf), get_element(graph[5], node)
    for link in simd.get_range(graph[3], node):
        source = load_lanes(shape, values, row + get_element(graph[4], link) * len(shape))
        best = simd.compute_maximum(best, simd.load_repeated(shape, graph[6], slot) + source)
        slot += len(shape[0])
    return best


@compile_inline
def _find_best_source(
    shape: BlockShape, graph: KernelGraph, node: int, values: FloatArray, row: int
) -> int:
    """Return the source that gave `node` its maximum, in the lane whose row starts at `row`."""
    position, best, maximum = node % len(shape[0]), 0, -np.inf
    block = node - position
    slot = get_element(graph[5], block) + position
    for link in simd.get_range(graph[3], block):
        source = get_element(graph[4], link)
        value = get_element(values, row + source * len(shape)) + get_element(graph[6], slot)
        best = source if value > maximum else best
        maximum = value if value > maximum else maximum
        slot += len(shape[0])
    return best
