"""Enumerate the joint states of the candidate DBN that are probable enough to keep.

A joint state is the active process and the set of suspended ones. A set, unlike the paper's
stack, also represents objects that cross, as in A B A B. This module only prunes: an engine then
computes the best path and the posteriors on the states that remain.
"""

from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel, compile_subroutine
from sketchpgm.decoding.transitions import CONTINUES, FOLLOWS, INTERRUPTS, RETURNS

MAX_SUSPENDED = 250
"""The limit on objects suspended at once, which keeps the time linear in the number of frames."""

ARC = np.dtype(
    [(name, np.int32) for name in ("frame", "source", "target", "process", "kind")]
    + [("score", np.float64)]
)
"""A transition between two states. `process` is the active one in the target."""

_STATE = np.dtype(
    [(name, np.int64) for name in ("index", "process", "live_count")] + [("path_score", np.float64)]
)
"""A state in the beam. Its live processes are those that have begun and have later frames."""

_SUCCESSOR = np.dtype(
    [(name, np.int64) for name in ("parent", "process", "kind", "key", "is_safe", "slot", "target")]
    + [("arc_score", np.float64), ("path_score", np.float64)]
)
"""An arc out of the state `beam[parent]`. Arcs with equal `key` have the same target, and the same
`slot` in a hash table. From a safe target, a complete path is certain to exist."""

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_INITIAL_ARCS_PER_FRAME = 24


class LatticeInput(NamedTuple):
    """P processes in order of their first frames, over T frames and C classes."""

    starts: IntArray
    """(P + 1,) process p has the frames `frames[starts[p]:starts[p + 1]]`."""
    frames: IntArray
    label: IntArray
    """(P,)"""
    is_correction: BoolArray
    """(P,) the pair mask does not apply while the process is suspended."""
    scores: FloatArray
    """(P,) the result of `subtract_frame_prices`."""
    extends_connector: BoolArray
    """(T, C) the class is a connector, and the frame is in the same stroke as the previous one."""
    transition_scores: FloatArray
    """(4, C, C) by kind of transition, previous class and class."""
    pair_mask: BoolArray
    """(C, C) whether the second class may be active while the first is suspended."""


def expand_states(
    data: LatticeInput, margin: float, beam_width: int
) -> tuple[np.ndarray, BoolArray]:
    """Build the states and arcs frame by frame, with a beam.

    Parameters
    ----------
    data : LatticeInput
    margin : float
        An arc is dropped if its best partial path scores this much less than the frame's best.
    beam_width : int
        The maximum number of states in a frame. One more is kept if it is the best from which a
        complete path is certain to exist.

    Returns
    -------
    arcs : ndarray of `ARC`
        By frame.
    is_beam_full : ndarray of shape (T,)
        Whether `beam_width` dropped a state that is within `margin`.
    """
    frame_count = len(data.extends_connector)
    begin_counts = np.bincount(data.frames[data.starts[:-1]], minlength=frame_count)
    # The beams of even and of odd frames, with the live processes of each state.
    beams = np.zeros((2, beam_width + 1), _STATE)
    live_capacity = min(MAX_SUSPENDED + 1 + int(data.is_correction.sum()), frame_count)
    live = np.empty((*beams.shape, live_capacity), np.int64)
    successors = np.empty((beam_width + 1) * begin_counts.max(), _SUCCESSOR)
    table, ranking = np.empty(2 * len(successors), np.int64), np.empty(len(successors), np.int64)
    is_beam_full = np.zeros(frame_count, np.bool_)
    capacity, arc_count = _INITIAL_ARCS_PER_FRAME * frame_count + len(successors), -1
    while arc_count < 0:
        arcs, claimed_by = np.empty(capacity, ARC), np.full(frame_count, -1)
        workspace = beams, live, claimed_by, successors, table, ranking
        arc_count = _search_beam(data, begin_counts, float(margin), *workspace, arcs, is_beam_full)
        capacity *= 3
    return arcs[:arc_count], is_beam_full


@compile_kernel
def _search_beam(
    data: LatticeInput,
    begin_counts: IntArray,
    margin: float,
    beams: np.ndarray,
    live: IntArray,
    claimed_by: IntArray,
    successors: np.ndarray,
    table: IntArray,
    ranking: IntArray,
    arcs: np.ndarray,
    is_beam_full: BoolArray,
) -> int:
    """Implement `expand_states`. Return the number of `arcs`, or -1 if that array is too short."""
    arc_count, state_count, beam_size, stop = 0, 1, np.int64(1), np.int64(0)
    start_state = beams[0, 0]
    start_state.index, start_state.live_count, start_state.path_score = 0, 0, 0.0
    for t in range(begin_counts.size):
        start, stop, beam, next_beam = stop, stop + begin_counts[t], beams[t % 2], beams[1 - t % 2]
        beam_live, next_live = live[t % 2], live[1 - t % 2]
        count = _list_successors(
            data, t, start, stop, margin, beam, beam_size, beam_live, claimed_by, successors
        )
        if arc_count + count > arcs.size:
            return -1
        target_count = _rank_successors(successors, count, table, ranking)
        min_score = successors[ranking[0]].path_score - margin
        beam_size, has_safe_state = np.int64(0), False
        for rank in range(target_count):
            successor = successors[ranking[rank]]
            is_probable, is_full = successor.path_score >= min_score, beam_size + 1 >= beam.size
            is_beam_full[t] |= is_probable and is_full
            if (is_full or not is_probable) and (has_safe_state or not successor.is_safe):
                continue
            state, p, live_count = next_beam[beam_size], successor.process, 0
            for k in range(beam[successor.parent].live_count):
                q = beam_live[successor.parent, k]
                if q != p:
                    next_live[beam_size, live_count], live_count = q, live_count + 1
            if data.frames[data.starts[p + 1] - 1] > t:
                next_live[beam_size, live_count], live_count = p, live_count + 1
            state.index, state.process, state.live_count = state_count, p, live_count
            state.path_score, successor.target = successor.path_score, state_count
            state_count, beam_size = state_count + 1, beam_size + 1
            has_safe_state |= successor.is_safe != 0
        for index in range(count):
            successor, arc = successors[index], arcs[arc_count]
            arc.frame, arc.source = t, beam[successor.parent].index
            arc.target, arc.score = successors[table[successor.slot]].target, successor.arc_score
            arc.process, arc.kind = successor.process, successor.kind
            arc_count += arc.target >= 0
    return arc_count


@compile_subroutine
def _list_successors(
    data: LatticeInput,
    t: int,
    start: int,
    stop: int,
    margin: float,
    beam: np.ndarray,
    beam_size: int,
    live: IntArray,
    claimed_by: IntArray,
    successors: np.ndarray,
) -> int:
    """List the arcs into frame `t`, in which the processes `start:stop` can begin; count them.

    `claimed_by` is workspace: for each frame, the last state that had a live process with it.
    """
    starts, frames, label, is_correction, scores, extends_connector, transitions, pair_mask = data
    count, best_score, best_safe_score = 0, -np.inf, -np.inf
    for parent in range(beam_size):
        state = beam[parent]
        first, last, live_hash, unsafe_count = start, stop, 0, 0
        for k in range(state.live_count):
            q = live[parent, k]
            live_hash ^= _hash_process(q)
            unsafe_count += not _is_safe(starts, frames, is_correction, q)
            for entry in range(starts[q], starts[q + 1]):
                claimed_by[frames[entry]] = state.index
                if frames[entry] == t:
                    first, last = q, q + 1
        previous = state.process
        for p in range(first, last):
            begins = p >= start
            kind, score = FOLLOWS if begins else RETURNS, scores[p] if begins else 0.0
            if not t:
                kind = RETURNS
            else:
                if p == previous or (
                    extends_connector[t, label[p]] and label[previous] == label[p]
                ):
                    kind = CONTINUES
                elif frames[starts[previous + 1] - 1] > t:
                    kind = INTERRUPTS
                score += transitions[kind, label[previous], label[p]]
            path_score = state.path_score + score
            is_improbable = path_score < best_score - margin
            if is_improbable and path_score <= best_safe_score:
                continue
            is_safe_process = _is_safe(starts, frames, is_correction, p)
            is_live = frames[starts[p + 1] - 1] > t
            # An unsafe process becomes live when it begins, and stops being live in its last frame.
            is_safe = unsafe_count + (not is_safe_process) * (is_live - (not begins)) == 0
            is_allowed = is_safe or not is_improbable
            for k in range(state.live_count):
                q = live[parent, k]
                is_allowed &= q == p or is_correction[q] or pair_mask[label[q], label[p]]
            if begins and state.live_count:
                is_allowed &= state.live_count < MAX_SUSPENDED or is_safe_process
                for entry in range(starts[p], starts[p + 1]):
                    is_allowed &= claimed_by[frames[entry]] != state.index
            if not is_allowed:
                continue
            best_score = max(best_score, path_score)
            if is_safe:
                best_safe_score = max(best_safe_score, path_score)
            successor, count = successors[count], count + 1
            successor.parent, successor.process, successor.kind = parent, p, kind
            successor.arc_score, successor.path_score = score, path_score
            successor.is_safe, successor.target = is_safe, -1
            # The active process and the other live ones identify the target.
            successor.key = live_hash ^ (0 if begins else _hash_process(p)) ^ _hash_process(-1 - p)
    return count


@compile_subroutine
def _rank_successors(successors: np.ndarray, count: int, table: IntArray, ranking: IntArray) -> int:
    """Put each key's best arc in `table`, list those in `ranking` by score, and count them."""
    # A hash table with linear probing, and Shell's sort: numba is slow to compile its own.
    table_size, ranked_count = 2 * count, 0
    for slot in range(table_size):
        table[slot] = -1
    for index in range(count):
        successor = successors[index]
        slot = (successor.key & 0x7FFFFFFF) * table_size >> 31
        while table[slot] >= 0 and successors[table[slot]].key != successor.key:
            slot = slot + 1 if slot + 1 < table_size else 0
        if table[slot] < 0 or successor.path_score > successors[table[slot]].path_score:
            table[slot] = index
        successor.slot = slot
    for index in range(count):
        if table[successors[index].slot] == index:
            ranking[ranked_count], ranked_count = index, ranked_count + 1
    for gap in (132, 57, 23, 10, 4, 1):
        for stop in range(gap, ranked_count):
            item, index = ranking[stop], stop
            score = successors[item].path_score
            while index >= gap and successors[ranking[index - gap]].path_score < score:
                ranking[index], index = ranking[index - gap], index - gap
            ranking[index] = item
    return ranked_count


@compile_subroutine
def _is_safe(starts: IntArray, frames: IntArray, is_correction: BoolArray, p: int) -> bool:
    """Return whether the pair mask cannot prevent process `p` from finishing."""
    first, last = starts[p], starts[p + 1] - 1
    return is_correction[p] or frames[last] - frames[first] == last - first


@compile_subroutine
def _hash_process(p: int) -> int:
    """Return 64 pseudo-random bits. The hash of a set is the exclusive or of its members'."""
    bits = (2 * p + 1) * _HASH_MULTIPLIER
    bits = (bits ^ (bits >> 29)) * _HASH_MULTIPLIER
    return bits ^ (bits >> 32)
