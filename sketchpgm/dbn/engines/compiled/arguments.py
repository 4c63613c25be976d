"""The first four arguments of the Viterbi and sum-product kernels, and functions that read them.

They are the shapes, a `KernelGraph`, the evidence and the lanes. A kernel stores one row of lane
vectors for each frame, in the order of `BlockLayout`.
"""

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.simd.float64 import BlockShape, Offsets, compile_inline, get_element

type KernelShapes = tuple[BlockShape, BlockShape]
"""Of the blocks of states, and of the blocks of hubs. Both have L lanes."""
type KernelEvidence = tuple[FloatArray, IntArray, FloatArray]
"""(T, K) log scores, and each state's score column and final mask, both padded to whole blocks."""
type KernelLanes = tuple[IntArray, FloatArray]
"""Each sequence's first frame, and its length. Each L sequences run together, longest first. An
unused lane has length 0."""


@compile_inline
def can_end(shape: BlockShape, lanes: KernelLanes, first: int, frame: int) -> bool:
    """Return whether `frame` is the last frame, or past it, in one of the L lanes from `first`."""
    return frame + 1 >= get_element(lanes[1], first + len(shape) - 1)


@compile_inline
def locate_frame(
    shape: BlockShape,
    lanes: KernelLanes,
    first: int,
    frame: int,
    width: int,
    spare_row: int,
    offsets: Offsets,
) -> int:
    """Return `base` such that `base + offsets` is each lane's `frame` in a (T, width) array.

    A lane that has ended gets `spare_row`. Frames must be visited consecutively, from either end.
    """
    if frame == 0 or can_end(shape, lanes, first, frame):
        for lane in range(len(shape)):
            is_active = frame < get_element(lanes[1], first + lane)
            row = get_element(lanes[0], first + lane) if is_active else spare_row - frame
            offsets[lane] = row * width
    return frame * width
