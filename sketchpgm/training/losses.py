"""The training targets and the loss gradients of the two neural networks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, Float32Array, IntArray
from sketchpgm.features.graph import FeatureGraph, batch_graphs
from sketchpgm.nn.candidate_classifier import run_candidate_classifier
from sketchpgm.nn.graph_network import run_graph_network
from sketchpgm.nn.layers import Weights, compute_sigmoid, compute_softmax
from sketchpgm.nn.primitive_classifier import HEAD_SLICES, MOVE_BEGIN, MOVE_CONTINUE, MOVE_RESUME
from sketchpgm.training.samples import TrainingSample

_LABEL_SMOOTHING = 0.02
HEAD_LOSS_WEIGHTS = {"end": 0.3, "move": 0.3, "unfinished": 0.3, "outlier": 0.5, "label": 1.0}
AFFINITY_LOSS_WEIGHT = 0.25
_CONNECTOR_WEIGHT = 0.8
_OUTLIER_WEIGHT = 0.4
_UNFINISHED_CLASS_WEIGHT = 4  # unfinished symbols are more frequent in live drawing than in samples
_IGNORE_INDEX = -1  # a target that contributes no loss


class _BatchTruth(NamedTuple):
    """The ground truth of a batch's T primitives; see `TrainingSample`."""

    group: IntArray
    """(T,) each primitive's object, numbered across the batch, or -1."""
    label: IntArray
    is_symbol: BoolArray
    is_unfinished: BoolArray
    is_outlier: BoolArray


def compute_graph_network_gradients(weights: Weights, batch: Sequence[TrainingSample]) -> Weights:
    """Compute the gradient of the weighted cross-entropy of all heads and of the affinities.

    Parameters
    ----------
    weights : Weights
    batch : sequence of TrainingSample

    Returns
    -------
    Weights
        The gradient of the loss, averaged over the batch's primitives.
    """
    graph = batch_graphs([sample.graph for sample in batch])
    node_logits, edge_logits, backpropagate = run_graph_network(weights, graph, training=True)
    return backpropagate(*compute_logit_gradients(batch, graph, node_logits, edge_logits))


def compute_logit_gradients(
    batch: Sequence[TrainingSample],
    graph: FeatureGraph,
    node_logits: Float32Array,
    edge_logits: Float32Array,
) -> tuple[Float32Array, Float32Array]:
    """Return the gradient of the loss with respect to the logits of `graph`, which is `batch`."""
    truth = _concatenate_truth(batch)
    primitive_weights = _compute_primitive_weights(truth)
    # Column-major order makes reductions over short rows several times faster.
    node_logits = np.asfortranarray(node_logits)
    d_node_logits = np.empty_like(node_logits)
    for head, targets in _build_head_targets(truth).items():
        logits = node_logits[:, HEAD_SLICES[head]]
        one_hot = (np.arange(logits.shape[1])[:, None] == targets).T.astype(np.float32)
        row_weights = HEAD_LOSS_WEIGHTS[head] * primitive_weights * (targets != _IGNORE_INDEX)
        if head == "unfinished":
            row_weights[targets == 1] *= _UNFINISHED_CLASS_WEIGHT
        d_logits = compute_cross_entropy_gradient(logits, one_hot)
        d_node_logits[:, HEAD_SLICES[head]] = d_logits * row_weights[:, None]
    d_node_logits /= len(node_logits)

    # An edge has a target if it touches a symbol: whether its endpoints are in the same one.
    _, i, j = graph.neighbors
    known_weights = primitive_weights * ((truth.group >= 0) | truth.is_outlier)
    edge_weights = known_weights[i] * known_weights[j] * (truth.is_symbol[i] | truth.is_symbol[j])
    residuals = compute_sigmoid(edge_logits) - (truth.group[i] == truth.group[j])
    d_edge_logits = residuals * edge_weights * (AFFINITY_LOSS_WEIGHT / len(node_logits))
    return d_node_logits, d_edge_logits


def compute_classifier_gradients(
    weights: Weights, features: Float32Array, targets: Float32Array
) -> Weights:
    """Compute the gradient of the candidate classifier's mean cross-entropy.

    Parameters
    ----------
    weights : Weights
    features : ndarray of shape (N, F)
    targets : ndarray of shape (N, C + 1)
        Each candidate's target distribution.

    Returns
    -------
    Weights
    """
    logits, backpropagate = run_candidate_classifier(weights, features)
    d_logits = compute_cross_entropy_gradient(logits, targets)
    d_logits /= max(len(logits), 1)
    return backpropagate(d_logits)


def compute_cross_entropy_gradient(logits: Float32Array, targets: Float32Array) -> Float32Array:
    """Return the gradient of each row's label-smoothed cross-entropy with respect to `logits`."""
    smoothed_targets = targets * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / logits.shape[1]
    return compute_softmax(logits) - smoothed_targets


def _concatenate_truth(batch: Sequence[TrainingSample]) -> _BatchTruth:
    groups, labels = zip(*(sample.true_grouping for sample in batch), strict=True)
    offsets = np.cumsum([0, *map(len, labels[:-1])]).repeat(list(map(len, groups)))
    group = np.concatenate(groups)
    group += offsets * (group >= 0)
    return _BatchTruth(
        group,
        np.concatenate([*labels, [-1]])[group],
        np.concatenate([sample.is_symbol for sample in batch]),
        np.concatenate([sample.is_unfinished for sample in batch]),
        np.concatenate([sample.is_outlier for sample in batch]),
    )


def _build_head_targets(truth: _BatchTruth) -> dict[str, IntArray]:
    """Return each head's target indices, (T,)."""
    move, is_end = _compute_moves_and_ends(truth.group)
    is_labeled = truth.label >= 0
    # The last drawn primitive of an unfinished symbol is not a true END.
    has_end_target = is_labeled & ~(truth.is_unfinished & is_end)
    return {
        "end": np.where(has_end_target, is_end, _IGNORE_INDEX),
        "move": np.where(is_labeled, move, _IGNORE_INDEX),
        "unfinished": np.where(is_labeled, truth.is_unfinished, _IGNORE_INDEX),
        "outlier": np.where(is_labeled | truth.is_outlier, truth.is_outlier, _IGNORE_INDEX),
        "label": np.where(is_labeled, truth.label, _IGNORE_INDEX),
    }


def _compute_primitive_weights(truth: _BatchTruth) -> Float32Array:
    """Return loss weights, (T,). Metrics count a symbol once, so large ones are downweighted."""
    object_sizes = np.bincount(truth.group + 1)[truth.group + 1]
    other_weights = np.where(truth.is_outlier, _OUTLIER_WEIGHT, _CONNECTOR_WEIGHT)
    return np.where(truth.is_symbol, 2 / np.sqrt(object_sizes), other_weights).astype(np.float32)


def _compute_moves_and_ends(group: IntArray) -> tuple[IntArray, BoolArray]:
    """Return each primitive's MOVE value, and whether it is the last of its object."""
    frames = np.arange(len(group))
    first_frame, last_frame = np.empty((2, group.max() + 2), np.int64)
    first_frame[group[::-1]], last_frame[group] = frames[::-1], frames
    move = np.where(first_frame[group] == frames, MOVE_BEGIN, MOVE_RESUME)
    move[1:][group[1:] == group[:-1]] = MOVE_CONTINUE
    return move, last_frame[group] == frames
