"""The pruning of the candidate DBN around `expand_states`: comparable scores, and probable arcs."""

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel

_PRICE_SWEEPS = 12


def subtract_frame_prices(
    starts: IntArray, frames: IntArray, scores: FloatArray, frame_count: int
) -> FloatArray:
    """Subtract from each process's score a price for each of its frames.

    A path covers each frame once, so all paths lose the same total. Iterative scaling chooses the
    prices so that exp(score) sums to about 1 over the processes of each frame. Good processes then
    score near 0, so that partial paths are comparable although their processes reach unequally
    far into the future.

    Parameters
    ----------
    starts, frames : ndarray of int
        The frames of each process, as in `LatticeInput`.
    scores : ndarray of shape (P,)
    frame_count : int

    Returns
    -------
    ndarray of shape (P,)
    """
    reduced, prices = scores.copy(), np.full(frame_count, -np.inf)
    frame_starts = np.bincount(frames, minlength=frame_count + 1).cumsum()
    workspace = np.empty(len(frames), np.uint32), np.empty(len(scores))
    _scale_frames(starts, frames, frame_starts, *workspace, prices, reduced)
    return reduced


@compile_kernel(fastmath={"reassoc"})
def _scale_frames(
    starts: IntArray,
    frames: IntArray,
    frame_starts: IntArray,
    frame_processes: np.ndarray,
    weights: FloatArray,
    prices: FloatArray,
    scores: FloatArray,
) -> None:
    """Find `prices`, and subtract them from `scores`.

    A counting sort first lists the processes of each frame in `frame_processes`, which moves each
    of `frame_starts` from the end of the frame's list to its start.
    """
    for p in range(scores.size):
        mean_score = scores[p] / (starts[p + 1] - starts[p])
        for entry in range(starts[p], starts[p + 1]):
            t = frames[entry]
            frame_starts[t] -= 1
            frame_processes[frame_starts[t]], prices[t] = p, max(prices[t], mean_score)
    for p in range(scores.size):
        reduced = scores[p]
        for entry in range(starts[p], starts[p + 1]):
            reduced -= prices[frames[entry]]
        weights[p] = np.exp(reduced)
    for _ in range(_PRICE_SWEEPS):
        for t in range(prices.size):
            total, entries = (
                1e-20,
                range(np.uint64(frame_starts[t]), np.uint64(frame_starts[t + 1])),
            )
            for k in entries:
                total += weights[frame_processes[k]]
            prices[t] += np.log(total)
            for k in entries:
                weights[frame_processes[k]] *= 1 / total
    for p in range(scores.size):
        for entry in range(starts[p], starts[p + 1]):
            scores[p] -= prices[frames[entry]]


def keep_probable_arcs(arcs: np.ndarray, margin: float) -> np.ndarray:
    """Keep the arcs on complete paths that score within `margin` of the best.

    Parameters
    ----------
    arcs : ndarray of `ARC`
        The result of `expand_states`.
    margin : float

    Returns
    -------
    ndarray of `ARC`
        The states that remain are numbered consecutively.
    """
    final_states = arcs["target"][arcs["frame"] == arcs["frame"][-1]]
    forward, backward = np.full((2, final_states.max() + 1), -np.inf)
    forward[0] = backward[final_states] = 0
    is_probable = np.empty(len(arcs), np.bool_)
    _mark_probable_arcs(arcs, float(margin), forward, backward, is_probable)
    arcs = arcs.compress(is_probable)
    is_target = np.zeros(len(forward), np.bool_)
    is_target[arcs["target"]] = True
    state_indices = is_target.cumsum()
    arcs["source"], arcs["target"] = state_indices[arcs["source"]], state_indices[arcs["target"]]
    return arcs


@compile_kernel
def _mark_probable_arcs(
    arcs: np.ndarray,
    margin: float,
    forward: FloatArray,
    backward: FloatArray,
    is_probable: BoolArray,
) -> None:
    """Run the max-sum algorithm backwards and then forwards."""
    for index in range(arcs.size - 1, -1, -1):
        arc = arcs[index]
        backward[arc.source] = max(backward[arc.source], arc.score + backward[arc.target])
    for index in range(arcs.size):
        arc = arcs[index]
        score = forward[arc.source] + arc.score
        forward[arc.target] = max(forward[arc.target], score)
        is_probable[index] = score + backward[arc.target] > backward[0] - margin
