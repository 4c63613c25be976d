"""The backward passes against finite differences, and the optimiser on a known problem."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from sketchpgm import generate
from sketchpgm.features.graph import batch_graphs, build_feature_graph
from sketchpgm.geometry.outline import build_outline
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.nn.candidate_classifier import classify_candidates, initialize_candidate_classifier
from sketchpgm.nn.graph_network import initialize_graph_network, run_graph_network
from sketchpgm.nn.layers import compute_sigmoid, compute_softmax
from sketchpgm.nn.optimizer import Optimizer
from sketchpgm.training.losses import compute_classifier_gradients


@pytest.fixture(scope="module")
def graphs():
    outlines = [build_outline(segment_strokes(sketch, np.inf)) for sketch in generate(2)]
    return [build_feature_graph(outline) for outline in outlines]


def assert_directional_derivatives(compute_loss, weights, gradients, step):
    """Assert that the derivative along each array's gradient equals that gradient's norm."""
    for name, gradient in gradients.items():
        norm = np.linalg.norm(gradient)
        delta = np.float32(step) * gradient / norm
        upper = compute_loss(weights | {name: weights[name] + delta})
        lower = compute_loss(weights | {name: weights[name] - delta})
        assert (upper - lower) / (2 * step) == pytest.approx(norm, rel=0.03), name


def test_graph_network_gradients_equal_finite_differences(graphs):
    rng = np.random.default_rng(0)
    graph = graphs[0]
    weights = initialize_graph_network(graph, 3, rng)
    d_nodes = rng.normal(size=(len(graph.node_features), 3)).astype(np.float32)
    d_edges = rng.normal(size=len(graph.edge_features)).astype(np.float32)

    def compute_loss(weights):
        node_logits, edge_logits, _ = run_graph_network(weights, graph)
        return (node_logits * d_nodes).sum(dtype=float) + (edge_logits * d_edges).sum(dtype=float)

    gradients = run_graph_network(weights, graph, training=True).backpropagate(d_nodes, d_edges)
    assert_directional_derivatives(compute_loss, weights, gradients, 1e-3)


def test_batched_graphs_are_independent(graphs):
    weights = initialize_graph_network(graphs[0], 3, np.random.default_rng(0))
    expected = np.concatenate([run_graph_network(weights, graph).node_logits for graph in graphs])
    actual = run_graph_network(weights, batch_graphs(graphs)).node_logits
    assert actual == pytest.approx(expected, abs=1e-4)


def test_candidate_classifier_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 12)).astype(np.float32)
    targets = np.full((30, 4), 0.25, np.float32)  # uniform, so label smoothing has no effect
    weights = initialize_candidate_classifier(features, 3, rng)
    weights["scores"] *= 10

    def compute_loss(weights):
        return -(targets * np.log(classify_candidates([weights], features))).sum() / len(features)

    gradients = compute_classifier_gradients(weights, features, targets)
    assert_directional_derivatives(compute_loss, weights, gradients, 3e-3)


def test_optimizer_fits_exclusive_or():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 2)).astype(np.float32)
    labels = (features.prod(axis=1) > 0).astype(int)
    targets = np.eye(2, dtype=np.float32)[labels[:300]]
    optimizer = Optimizer(initialize_candidate_classifier(features, 1, rng), 100)
    for _ in range(100):
        gradients = compute_classifier_gradients(optimizer.weights, features[:300], targets)
        optimizer.apply_gradients(gradients)
    predicted = classify_candidates([optimizer.weights], features[300:]).argmax(axis=1)
    assert (predicted == labels[300:]).mean() > 0.9


def test_activations_equal_scipy_on_extreme_logits():
    logits = np.array([[-1000, 0.5, 1000], [1, 2, 3]])
    assert compute_softmax(logits) == pytest.approx(softmax(logits, axis=1))
    assert compute_sigmoid(logits) == pytest.approx(expit(logits))


@pytest.mark.parametrize("shape", [(96, 96), (524, 160), (42, 48)])
def test_hidden_update_keeps_singular_vectors_and_equalizes_singular_values(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), False)
    gradient = (left * np.geomspace(1e-3, 2e-5, min(shape))) @ right
    optimizer = Optimizer({"hidden": np.zeros(shape, np.float32)}, 100)
    optimizer.apply_gradients({"hidden": gradient.astype(np.float32)})
    update = left.T @ -optimizer.weights["hidden"] @ right.T
    values = np.diag(update)
    assert values.max() / 2.2 < values.min()
    np.testing.assert_allclose(update, np.diag(values), atol=0.01 * values.max())
