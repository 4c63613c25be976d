"""Training data for the candidate classifier: true symbols and hard negatives."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import Float32Array, IntArray
from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.features.appearance import compute_appearance_features
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.training.samples import TrainingSample

_NEGATIVES_PER_POSITIVE = 3
_MIN_FOREGROUND_IOU = 0.65  # above this, the foreground target rises quadratically to 1


def build_candidate_batch(
    samples: Sequence[TrainingSample], class_count: int, rng: Generator
) -> tuple[Float32Array, Float32Array]:
    """Sample candidates, and compute their features and soft targets.

    Parameters
    ----------
    samples : sequence of TrainingSample
    class_count : int
        The number of classes, C, excluding the background.
    rng : Generator

    Returns
    -------
    features : ndarray of shape (N, F)
    targets : ndarray of shape (N, C + 1)
        A distribution over the classes and, in the last column, the background.
    """
    features, targets = [], []
    for sample in samples:
        candidates = _sample_candidates(sample, rng)
        neighbors = sample.graph.neighbors
        features.append(compute_appearance_features(sample.outline, neighbors, *candidates))
        targets.append(_build_soft_targets(candidates, sample, class_count))
    return np.concatenate(features), np.concatenate(targets)


def _sample_candidates(sample: TrainingSample, rng: Generator) -> CandidateSet:
    """Return the sample's symbols and its outlier, with hard negatives derived from them."""
    group = np.where(sample.is_outlier, len(sample.true_grouping.label), sample.true_grouping.group)
    group_indices = np.unique(group[sample.is_symbol | sample.is_outlier])
    positives = [np.flatnonzero(group == k).tolist() for k in group_indices] or [[0]]
    negatives = [
        _sample_hard_negative(symbol, group, sample.graph.neighbors, rng)
        for symbol in positives * _NEGATIVES_PER_POSITIVE
    ]
    return CandidateSet.from_sets({*map(frozenset, positives), *map(frozenset, negatives)})


def _build_soft_targets(
    candidates: CandidateSet, sample: TrainingSample, class_count: int
) -> Float32Array:
    """Split each target between the best-matching complete symbol's class and the background."""
    group, labels = sample.true_grouping
    matched_group, iou = candidates.match_groups(group, np.sqrt(sample.outline.length + 0.02))
    is_complete = np.zeros(len(labels) + 1, np.bool_)  # the last entry is for group -1
    is_complete[group[sample.is_symbol & ~sample.is_unfinished]] = True
    scaled_iou = np.clip((iou - _MIN_FOREGROUND_IOU) / (1 - _MIN_FOREGROUND_IOU), 0, 1)
    foreground = scaled_iou**2 * is_complete[matched_group]
    targets = np.zeros((len(iou), class_count + 1), np.float32)
    targets[np.arange(len(iou)), np.append(labels, 0)[matched_group]] = foreground
    targets[:, -1] = 1 - foreground
    return targets


def _sample_hard_negative(
    symbol: list[int], group: IntArray, neighbors: Neighbors, rng: Generator
) -> set[int]:
    """Simulate a grouping error: remove primitives, add adjacent ones, or substitute them."""
    # Four uniform variates select the kind of error and its location.
    error_kind, removal_position, removal_kind, anchor_position = rng.random(4).tolist()
    members = set(symbol)
    if error_kind < 0.5 and len(symbol) > 1:
        split_index = 1 + int(removal_position * (len(symbol) - 1))
        if removal_kind < 0.35:
            members = set(symbol[:split_index])
        elif removal_kind < 0.7:
            members = set(symbol[split_index:])
        else:
            members.remove(symbol[int(removal_position * len(symbol))])
        if error_kind < 0.38:
            return members
    anchor = symbol[int(anchor_position * len(symbol))]
    targets = neighbors.target[neighbors.starts[anchor] : neighbors.starts[anchor + 1]]
    adjacent = [j for j in targets.tolist() if j not in symbol]
    if not adjacent:
        return members
    j = adjacent[rng.integers(len(adjacent))]
    additions = set(np.flatnonzero(group == group[j]).tolist()) if error_kind > 0.75 else {j}
    is_substitution = error_kind > 0.9 or 0.5 < error_kind < 0.55
    return additions if is_substitution else members | additions
