"""The losses of fine-tuning, for the two networks of one ensemble member."""

from collections.abc import Sequence

import numpy as np

from sketchpgm._utils.arrays import Float32Array
from sketchpgm.features.graph import batch_graphs
from sketchpgm.nn.candidate_classifier import run_candidate_classifier
from sketchpgm.nn.graph_network import run_graph_network
from sketchpgm.nn.layers import Weights, compute_sigmoid, compute_softmax
from sketchpgm.nn.primitive_classifier import HEAD_SLICES
from sketchpgm.training.losses import (
    AFFINITY_LOSS_WEIGHT,
    HEAD_LOSS_WEIGHTS,
    compute_cross_entropy_gradient,
    compute_logit_gradients,
)
from sketchpgm.training.samples import TrainingSample

_LOGIT_LOSS_WEIGHT = 0.1
_DISTILLATION_WEIGHTS = HEAD_LOSS_WEIGHTS | {"outlier": 1.5}  # outliers are rare in rehearsal


class StudentMember:
    """Copies of a member's networks with outputs for new classes. The originals are the teachers.

    Parameters
    ----------
    network, classifier : Weights
        The original graph network and candidate classifier. They are not modified.
    new_classes : range
        The indices of the new classes, which follow the old ones.

    Attributes
    ----------
    network, classifier : Weights
        The copies. Each new output starts as the mean of the old classes' outputs.
    """

    def __init__(self, network: Weights, classifier: Weights, new_classes: range) -> None:
        self._teacher_network, self._teacher_classifier = network, classifier
        self._new_classes = new_classes
        self.network = self._insert_outputs(network, "node_scores", HEAD_SLICES["label"].start)
        self.classifier = self._insert_outputs(classifier, "scores", 0)

    def compute_network_gradients(
        self, batch: Sequence[TrainingSample], merged_classes: Sequence[int]
    ) -> Weights:
        """Return the gradient of the training loss, in which `merged_classes` count as one."""
        graph = batch_graphs([sample.graph for sample in batch])
        node_logits, edge_logits, backpropagate = run_graph_network(
            self.network, graph, training=True
        )
        d_nodes, d_edges = compute_logit_gradients(batch, graph, node_logits, edge_logits)
        columns = HEAD_SLICES["label"]
        _merge_classes(d_nodes[:, columns], node_logits[:, columns], merged_classes)
        labels = np.concatenate([sample.true_grouping.primitive_labels for sample in batch])
        # Distorted old symbols would teach the network to accept any shape.
        d_nodes[np.isin(labels, merged_classes), HEAD_SLICES["outlier"]] = 0
        return backpropagate(d_nodes, d_edges)

    def compute_classifier_gradients(
        self, features: Float32Array, targets: Float32Array, merged_classes: Sequence[int]
    ) -> Weights:
        """Return the gradient of the training loss, in which `merged_classes` count as one."""
        logits, backpropagate = run_candidate_classifier(self.classifier, features)
        d_logits = compute_cross_entropy_gradient(logits, targets)
        d_logits /= len(logits)
        _merge_classes(d_logits, logits, merged_classes)
        return backpropagate(d_logits)

    def compute_network_distillation_gradients(self, batch: Sequence[TrainingSample]) -> Weights:
        """Return the gradient of the graph network's distillation loss on `batch`."""
        graph = batch_graphs([sample.graph for sample in batch])
        teacher = run_graph_network(self._teacher_network, graph)
        student = run_graph_network(self.network, graph, training=True)
        d_nodes = np.empty_like(student.node_logits)
        for head, columns in HEAD_SLICES.items():
            d_nodes[:, columns] = _DISTILLATION_WEIGHTS[head] * _compute_distillation_gradient(
                student.node_logits[:, columns],
                teacher.node_logits[:, columns],
                self._new_classes if head == "label" else range(0),
            )
        d_edges = compute_sigmoid(student.edge_logits) - compute_sigmoid(teacher.edge_logits)
        d_edges *= AFFINITY_LOSS_WEIGHT / len(d_nodes)
        d_nodes /= len(d_nodes)
        return student.backpropagate(d_nodes, d_edges)

    def compute_classifier_distillation_gradients(self, features: Float32Array) -> Weights:
        """Return the gradient of the classifier's distillation loss on `features`, (N, F)."""
        teacher_logits, _ = run_candidate_classifier(self._teacher_classifier, features)
        logits, backpropagate = run_candidate_classifier(self.classifier, features)
        d_logits = _compute_distillation_gradient(logits, teacher_logits, self._new_classes)
        d_logits /= len(logits)
        return backpropagate(d_logits)

    def decay_towards_teacher(self, fraction: float) -> None:
        """Move the hidden layers towards the teachers', which undoes the optimiser's noise."""
        for student, teacher in (
            (self.network, self._teacher_network),
            (self.classifier, self._teacher_classifier),
        ):
            for name, weight in student.items():
                if "scores" not in name:
                    weight += fraction * (teacher[name] - weight)

    def _insert_outputs(self, weights: Weights, layer: str, first_column: int) -> Weights:
        stop = first_column + self._new_classes.start
        copied = {name: value.copy() for name, value in weights.items()}
        for name in (layer, f"{layer}_bias"):
            mean = weights[name][..., first_column:stop].mean(axis=-1, keepdims=True)
            copied[name] = np.insert(weights[name], [stop] * len(self._new_classes), mean, axis=-1)
        return copied


def _merge_classes(d_logits: Float32Array, logits: Float32Array, columns: Sequence[int]) -> None:
    """Change, in place, a cross-entropy gradient to that for the total probability of `columns`."""
    if columns:
        totals = d_logits[:, columns].sum(axis=1, keepdims=True)
        d_logits[:, columns] = totals * compute_softmax(logits[:, columns])


def _compute_distillation_gradient(
    logits: Float32Array, teacher_logits: Float32Array, new_columns: range
) -> Float32Array:
    """Differentiate the cross-entropy with the teacher, plus the squared error of the logits.

    Cross-entropy alone would leave the logits of improbable classes free to drift.
    """
    old_columns = np.delete(np.arange(logits.shape[1]), list(new_columns))
    errors = logits[:, old_columns] - teacher_logits
    errors -= errors.mean(axis=1, keepdims=True)
    d_logits = compute_softmax(logits)
    d_logits[:, old_columns] += _LOGIT_LOSS_WEIGHT * errors - compute_softmax(teacher_logits)
    return d_logits
