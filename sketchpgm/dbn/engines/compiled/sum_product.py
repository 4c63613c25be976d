"""Filtering and forward-backward on a block-sparse graph, with a sequence in each lane.

`arguments.py` describes the kernels' first four arguments.
"""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm._utils.simd import float64 as simd
from sketchpgm._utils.simd.float64 import (
    BlockShape,
    Offsets,
    Vector,
    compile_inline,
    get_element,
    load_lanes,
    select_greater,
    store_vector,
)
from sketchpgm.dbn.engines.compiled.arguments import (
    KernelEvidence,
    KernelLanes,
    KernelShapes,
    can_end,
    locate_frame,
)
from sketchpgm.dbn.engines.compiled.blocks import KernelGraph

FORWARD_SCALE = 1e200
"""Forward values are probabilities times this scale, plus a floor of 1 that prevents underflow."""
MIN_POSTERIOR = 1e-30
"""Smaller posteriors become 0. A result is rejected if the floor contributes more than this."""
CHUNK_SIZE = 16
"""The number of frames, in all lanes together, whose emissions are computed at once."""

_RESCALE_THRESHOLD = FORWARD_SCALE * 1e-20
_CHUNK_SHAPE = simd.create_block_shape(CHUNK_SIZE, 1)

type KernelOutput = tuple[FloatArray, IntArray, IntArray]
"""(T, groups) probabilities, which one spare row must follow; the states sorted by group, which
is empty if each state is a group; and the (groups + 1,) offsets of the groups in that order."""


@compile_kernel
def filter_blocks(
    shapes: KernelShapes,
    graph: KernelGraph,
    evidence: KernelEvidence,
    lanes: KernelLanes,
    alphas: FloatArray,
    emissions: FloatArray,
    max_floor_mass: float,
    output: KernelOutput,
    log_likelihoods: FloatArray,
) -> None:
    """Write each sequence's filtered distributions, and its log-likelihood (NaN on underflow).

    `max_floor_mass` bounds the floor's part of a row. If it is infinite, a second recursion that
    starts from 0 computes that part. The workspace `alphas` holds two rows for each recursion,
    and `emissions` holds one chunk.
    """
    shape = shapes[0]
    lane_count, width = len(shape), graph[2] * len(shape)
    score_offsets, output_offsets = simd.allocate_offsets(shape), simd.allocate_offsets(shape)
    for first in range(0, len(lanes[0]), lane_count):
        lengths, mass = load_lanes(shape, lanes[1], first), simd.fill_lanes(shape, FORWARD_SCALE)
        log_total, final_mass = simd.fill_lanes(shape, 0.0), mass
        for frame in range(int(lanes[1][first])):
            emission_row = frame * lane_count % CHUNK_SIZE * evidence[0].shape[1]
            log_total += _prepare_emissions(
                shape, evidence, lanes, first, frame, mass, emissions, emission_row, score_offsets
            )
            remaining, mass = lengths - float(frame), simd.fill_lanes(shape, max_floor_mass)
            is_last, is_ending = _mark_last_frames(remaining), can_end(shape, lanes, first, frame)
            for base in range(2 if max_floor_mass == np.inf else 0, -1, -2):
                rows = (base + (~frame & 1)) * width, (base + (frame & 1)) * width, emission_row
                initial_scale, floor_mass = 0.0 if base else FORWARD_SCALE, mass
                mass = _advance_forward(
                    shapes,
                    graph,
                    evidence,
                    frame,
                    is_last,
                    is_ending,
                    initial_scale,
                    alphas,
                    emissions,
                    rows,
                )
            penalty = select_greater(mass * MIN_POSTERIOR, floor_mass, 0.0, np.nan)
            log_total += select_greater(remaining, 0.0, penalty, 0.0)
            final_mass = select_greater(remaining, 0.0, mass, final_mass)
            row = (frame & 1) * width
            _write_frame(
                shape, lanes, first, frame, alphas, row, 1.0 / mass, output, output_offsets
            )
        store_vector(log_likelihoods, first, log_total + _compute_log_mass(final_mass))


@compile_kernel
def smooth_blocks(
    shapes: KernelShapes,
    graph: KernelGraph,
    evidence: KernelEvidence,
    lanes: KernelLanes,
    transposed: KernelGraph,
    alphas: FloatArray,
    emissions: FloatArray,
    betas: FloatArray,
    counts: FloatArray,
    output: KernelOutput,
    log_likelihoods: FloatArray,
) -> None:
    """Write each sequence's posteriors, and its log-likelihood (NaN on underflow).

    The workspaces `alphas` and `emissions` hold every frame. `betas` holds one row of posteriors
    after a ring buffer of rows, whose number is a power of 2. Unless `counts` is empty, it
    accumulates the expected count of each initial state, and then that of each of the graph's
    weights, not yet multiplied by the weight.
    """
    (shape, hub_shape), first_hub, node_count = shapes, graph[1], graph[2]
    scores, columns, final_mask = evidence
    lane_count, block_size = len(shape), len(shape[0])
    width, emission_width = node_count * lane_count, scores.shape[1] * lane_count
    ring_mask, posterior_row = len(betas) // width - 2, len(betas) - width
    score_offsets, output_offsets = simd.allocate_offsets(shape), simd.allocate_offsets(shape)
    for first in range(0, len(lanes[0]), lane_count):
        lengths, mass = load_lanes(shape, lanes[1], first), simd.fill_lanes(shape, FORWARD_SCALE)
        log_total = floor_mass = simd.fill_lanes(shape, 0.0)
        frame_count, final_mass = int(lanes[1][first]), mass
        for frame in range(frame_count):
            rows = (frame - 1) * width, frame * width, frame * emission_width
            log_total += _prepare_emissions(
                shape, evidence, lanes, first, frame, mass, emissions, rows[2], score_offsets
            )
            remaining = lengths - float(frame)
            is_last, is_ending = _mark_last_frames(remaining), can_end(shape, lanes, first, frame)
            mass = _advance_forward(
                shapes,
                graph,
                evidence,
                frame,
                is_last,
                is_ending,
                FORWARD_SCALE,
                alphas,
                emissions,
                rows,
            )
            final_mass = select_greater(remaining, 0.0, mass, final_mass)

        final_beta = 1.0 / final_mass
        for frame in range(frame_count - 1, -1, -1):
            row, next_row = (frame & ring_mask) * width, (frame + 1 & ring_mask) * width
            is_ending = can_end(shape, lanes, first, frame)
            for node in range(0, first_hub, block_size):
                offset, beta = node * lane_count, simd.fill_block(shape, 0.0)
                if frame + 1 < frame_count:
                    beta = _sum_links(shape, transposed, node, betas, next_row)
                if is_ending:
                    is_last = _mark_last_frames(lengths - float(frame))
                    beta += simd.load_repeated(shape, final_mask, node) * (is_last * final_beta)
                floor_mass += simd.sum_block(shape, beta)
                posterior = beta * simd.load_block(shape, alphas, frame * width + offset)
                store_vector(betas, posterior_row + offset, posterior)
                beta *= simd.gather_block(shape, emissions, frame * emission_width, columns, node)
                store_vector(betas, row + offset, beta)
            for node in range(node_count - len(hub_shape[0]), first_hub - 1, -len(hub_shape[0])):
                hubs = _sum_links(hub_shape, transposed, node, betas, row)
                store_vector(betas, row + node * lane_count, hubs)
            _write_frame(
                shape, lanes, first, frame, betas, posterior_row, 1.0, output, output_offsets
            )
            if len(counts) and not row:  # The ring buffer is full.
                frames = frame, min(frame + ring_mask + 1, frame_count)
                _count_links(shape, graph, 0, first_hub, frames, alphas, betas, counts)
                _count_links(hub_shape, graph, first_hub, node_count, frames, alphas, betas, counts)
        for node in range(0, first_hub if len(counts) else 0, block_size):
            posterior = simd.load_block(shape, betas, posterior_row + node * lane_count)
            simd.add_lane_sums(shape, counts, node, _apply_threshold(posterior))
        log_total += _compute_log_mass(final_mass)
        log_total = select_greater(MIN_POSTERIOR, floor_mass, log_total, np.nan)
        store_vector(log_likelihoods, first, log_total)


@compile_inline
def _prepare_emissions(
    shape: BlockShape,
    evidence: KernelEvidence,
    lanes: KernelLanes,
    first: int,
    frame: int,
    mass: Vector,
    emissions: FloatArray,
    emission_row: int,
    offsets: Offsets,
) -> Vector:
    """Make the emissions of `frame` ready, and return the log of the factors removed from them.

    The first frame of a chunk computes exp(score - the frame's maximum) for the whole chunk. If
    `mass`, the sum of the previous row, is small, the emissions restore it to `FORWARD_SCALE`.
    """
    scores, lane_count, lengths = evidence[0], len(shape), load_lanes(shape, lanes[1], first)
    width, log_factor = scores.shape[1] * lane_count, simd.fill_lanes(shape, 0.0)
    if frame * lane_count % CHUNK_SIZE == 0:
        for step in range(CHUNK_SIZE // lane_count):
            row, maximum = emission_row + step * width, simd.fill_lanes(shape, -1e300)
            base = locate_frame(shape, lanes, first, frame + step, scores.shape[1], 0, offsets)
            for column in range(scores.shape[1]):
                score = simd.gather_lanes(shape, scores, base + column, offsets)
                store_vector(emissions, row + column * lane_count, score)
                maximum = simd.compute_maximum(maximum, score)
            for offset in range(row, row + width, lane_count):
                store_vector(emissions, offset, load_lanes(shape, emissions, offset) - maximum)
            log_factor += select_greater(lengths, float(frame + step), maximum, 0.0)
        for offset in range(emission_row, emission_row + scores.shape[1] * CHUNK_SIZE, CHUNK_SIZE):
            shifted = load_lanes(_CHUNK_SHAPE, emissions, offset)
            store_vector(emissions, offset, simd.compute_vector_exp(shifted))
    if simd.reduce_max(_RESCALE_THRESHOLD - mass) > 0:
        factor = FORWARD_SCALE / mass
        for offset in range(emission_row, emission_row + width, lane_count):
            store_vector(emissions, offset, load_lanes(shape, emissions, offset) * factor)
        log_factor += select_greater(lengths, float(frame), _compute_log_mass(mass), 0.0)
    return log_factor


@compile_inline
def _advance_forward(
    shapes: KernelShapes,
    graph: KernelGraph,
    evidence: KernelEvidence,
    frame: int,
    is_last: Vector,
    is_ending: bool,
    initial_scale: float,
    alphas: FloatArray,
    emissions: FloatArray,
    rows: tuple[int, int, int],
) -> Vector:
    """Compute one row of forward values, and return the sum of its states.

    The end condition applies in the lanes where `is_last` is 1, which requires `is_ending`.
    `rows` holds the offsets of the previous row, this row and this frame's emissions.
    """
    (shape, hub_shape), (previous_row, row, emission_row) = shapes, rows
    mass = simd.fill_lanes(shape, 0.0)
    for node in range(0, graph[1], len(shape[0])):
        if frame:
            alpha = _sum_links(shape, graph, node, alphas, previous_row)
        else:
            alpha = simd.load_repeated(shape, graph[7], node) * initial_scale
        alpha = alpha * simd.gather_block(shape, emissions, emission_row, evidence[1], node) + 1.0
        if is_ending:
            final_mask = simd.load_repeated(shape, evidence[2], node)
            alpha *= simd.compute_maximum(final_mask, 1.0 - is_last)
        store_vector(alphas, row + node * len(shape), alpha)
        mass += simd.sum_block(shape, alpha)
    for node in range(graph[1], graph[2], len(hub_shape[0])):
        hubs = _sum_links(hub_shape, graph, node, alphas, row)
        store_vector(alphas, row + node * len(shape), hubs)
    return mass


@compile_inline
def _sum_links(
    shape: BlockShape, graph: KernelGraph, node: int, values: FloatArray, row: int
) -> Vector:
    """Return the sum of weight * source value for the block that starts at `node`."""
    total, slot = simd.fill_block(shape, 0.0), get_element(graph[5], node)
    for link in simd.get_range(graph[3], node):
        source = load_lanes(shape, values, row + get_element(graph[4], link) * len(shape))
        total += simd.load_repeated(shape, graph[6], slot) * source
        slot += len(shape[0])
    return total


@compile_inline
def _count_links(
    shape: BlockShape,
    graph: KernelGraph,
    first_node: int,
    last_node: int,
    frames: tuple[int, int],
    alphas: FloatArray,
    betas: FloatArray,
    counts: FloatArray,
) -> None:
    """Add alpha * beta to each weight's count, for a range of nodes and the `frames` in `betas`."""
    width = graph[2] * len(shape)
    for node in range(first_node, last_node, len(shape[0])):
        target, slot = (
            node * len(shape),
            graph[1] + get_element(graph[5], node),
        )
        for link in simd.get_range(graph[3], node):
            source, flow = get_element(graph[4], link) * len(shape), simd.fill_block(shape, 0.0)
            for frame in range(max(frames[0], 1), frames[1]):
                beta = simd.load_block(shape, betas, (frame - frames[0]) * width + target)
                flow += beta * load_lanes(shape, alphas, (frame - 1) * width + source)
            simd.add_lane_sums(shape, counts, slot, flow)
            slot += len(shape[0])


@compile_inline
def _write_frame(
    shape: BlockShape,
    lanes: KernelLanes,
    first: int,
    frame: int,
    values: FloatArray,
    row: int,
    scale: Vector,
    output: KernelOutput,
    offsets: Offsets,
) -> None:
    """Sum the states of a row by group, and write them times `scale` as each lane's `frame`."""
    probabilities, members, group_offsets = output
    spare_row, group_count = probabilities.shape
    base = locate_frame(shape, lanes, first, frame, group_count, spare_row, offsets)
    for group in range(group_count):
        if len(members):
            total = simd.fill_lanes(shape, 0.0)
            for member in simd.get_range(group_offsets, group):
                total += load_lanes(shape, values, row + get_element(members, member) * len(shape))
        else:
            total = load_lanes(shape, values, row + group * len(shape))
        simd.scatter_lanes(probabilities, base + group, offsets, _apply_threshold(total * scale))


@compile_inline
def _mark_last_frames(remaining: Vector) -> Vector:
    """Return 1 in the lanes that have exactly one frame `remaining`, and 0 in the others."""
    return select_greater(remaining, 1.0, 0.0, simd.compute_maximum(remaining, 0.0))


@compile_inline
def _compute_log_mass(mass: Vector) -> Vector:
    return simd.compute_vector_log(mass / FORWARD_SCALE)


@compile_inline
def _apply_threshold(probabilities: Vector) -> Vector:
    return select_greater(probabilities, MIN_POSTERIOR, probabilities, 0.0)
