"""Conversions between groupings and sequences of MUX and END (the paper's section 3.4)."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, IntArray
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.interspersing import Stack, Suspension, build_stack, find_suspensions

MOVES = ("continues", "begins", "resumes")
"""The values of MOVE: whether a frame continues, begins or resumes its object."""


class FrameLabels(NamedTuple):
    """The values that training observes in the N labelled frames of a sketch.

    Attributes
    ----------
    primitive_indices : ndarray of shape (N,)
        The index of each frame among the sketch's primitives.
    mux, end : ndarray of shape (N,)
        The values of MUX and END.
    inexpressible : int
        The number of objects that were split because no value of MUX can suspend them.
    """

    primitive_indices: IntArray
    mux: IntArray
    end: IntArray
    inexpressible: int


def encode_grouping(grouping: Grouping, stacks: Sequence[Stack]) -> FrameLabels:
    """Convert the labels of a sketch to sequences of MUX and END.

    Parameters
    ----------
    grouping : Grouping
        The labels. Unlabelled primitives produce no frame.
    stacks : sequence of Stack
        The interspersing function.

    Returns
    -------
    FrameLabels
    """
    labelled = grouping.drop_unlabelled()
    labels = labelled.primitive_labels.tolist()
    mux_by_stack = {stack: index for index, stack in enumerate(stacks)}
    suspensions_by_frame = find_suspensions(labelled)
    while _drop_inexpressible_suspensions(suspensions_by_frame, labels, mux_by_stack):
        pass
    frame_stacks = map(build_stack, suspensions_by_frame, labels, strict=True)
    mux = [mux_by_stack[stack] for stack in frame_stacks]
    end = (np.diff(labelled.group, append=-1) != 0).astype(np.int64)
    end[[suspension.last_frame for suspension in set().union(*suspensions_by_frame)]] = 0
    split_count = int((np.bincount(labelled.group, end) > 1).sum())
    primitive_indices = np.flatnonzero(grouping.group >= 0)
    return FrameLabels(primitive_indices, np.array(mux, np.int64), end, split_count)


def _drop_inexpressible_suspensions(
    suspensions_by_frame: list[list[Suspension]], labels: list[int], stacks: Container[Stack]
) -> bool:
    """Remove one suspension around each frame whose stack is not in `stacks`.

    It prefers one whose removal makes the stack valid. Returns whether any was removed.
    """
    changed = False
    for suspensions, label in zip(suspensions_by_frame, labels, strict=True):
        if build_stack(suspensions, label) not in stacks:
            sufficient = (
                suspension
                for i, suspension in enumerate(suspensions)
                if build_stack(suspensions[:i] + suspensions[i + 1 :], label) in stacks
            )
            dropped = next(sufficient, suspensions[0])
            for t in dropped.frames:
                suspensions_by_frame[t].remove(dropped)
            changed = True
    return changed


def decode_grouping(
    mux: IntArray, end: IntArray, stacks: Sequence[Stack]
) -> tuple[Grouping, BoolArray]:
    """Convert sequences of MUX and END to objects.

    Parameters
    ----------
    mux, end : ndarray of shape (T,)
        A path that the network allows.
    stacks : sequence of Stack
        The interspersing function.

    Returns
    -------
    grouping : Grouping
        The K objects, in order of their first frames.
    is_open : ndarray of shape (K,)
        Whether each object is unfinished after the last frame.
    """
    group: list[int] = []
    labels: list[int] = []
    open_objects: list[int] = []
    for mux_index, is_end in zip(mux.tolist(), end.tolist(), strict=True):
        if len(stacks[mux_index]) > len(open_objects):
            open_objects.append(len(labels))
            labels.append(stacks[mux_index][-1])
        group.append(open_objects.pop() if is_end else open_objects[-1])
    is_open = np.zeros(len(labels), np.bool_)
    is_open[open_objects] = True
    return Grouping(np.array(group, np.int64), np.array(labels, np.int64)), is_open


def classify_move(depth_change: int, previous_end: bool) -> int:
    """Return a frame's index in `MOVES`, given its change of stack depth and the previous END."""
    if depth_change < 0:
        return MOVES.index("resumes")
    return MOVES.index("begins" if previous_end or depth_change else "continues")


def compute_moves(mux: IntArray, end: IntArray, stacks: Sequence[Stack]) -> IntArray:
    """Return each frame's index in `MOVES`. The result, `mux` and `end` have shape (T,)."""
    depth_changes = np.diff([len(stacks[index]) for index in mux.tolist()], prepend=1).tolist()
    previous_ends = [True, *end.tolist()][:-1]
    return np.fromiter(map(classify_move, depth_changes, previous_ends, strict=True), np.int64)
