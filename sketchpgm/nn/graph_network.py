"""A message-passing graph neural network and its backward pass.

In each round, every edge computes a message from its own state and those of its endpoints. The
message is added to the edge's state, and each node is updated from the sum and the maximum of its
edges' messages. One more round of messages yields the edge logits.

A variable `d_x` is the gradient of the loss with respect to `x`. Layer names are part of the model
file format.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray, Float32Array
from sketchpgm._utils.simd.float32 import LANE_COUNT
from sketchpgm.features.graph import EDGES_PER_BLOCK, FeatureGraph
from sketchpgm.nn.layers import (
    LayerSpec,
    Weights,
    apply_dense,
    apply_input_layer,
    compute_dense_gradients,
    compute_input_layer_gradients,
    fit_standardizer,
    fold_standardizer,
    initialize_dense_layers,
)
from sketchpgm.nn.matmul import allocate_matrix, copy_aligned, multiply_matrices
from sketchpgm.nn.message_passing import backpropagate_messages, pass_messages

_ROUND_COUNT = 4
_NODE_WIDTH = 96
_EDGE_WIDTH = 48


class GraphNetworkOutput(NamedTuple):
    """The result of a forward pass."""

    node_logits: Float32Array
    """(T, output_count)"""
    edge_logits: Float32Array
    """(E,)"""
    backpropagate: Callable[[Float32Array, Float32Array], Weights]
    """Maps the gradients of the node and edge logits to those of the weights. Call it once."""


class _Tape(NamedTuple):
    """The activations that the backward pass needs. The lists have an entry for each round."""

    is_node_active: BoolArray
    """Whether each output of the nodes' input layer is positive; likewise for the edges."""
    is_edge_active: BoolArray
    edges: Float32Array
    """The final states, from which the backward pass subtracts the messages again."""
    messages: list[list[Float32Array]]
    inputs: list[Float32Array]
    hidden: list[Float32Array]


def initialize_graph_network(graph: FeatureGraph, output_count: int, rng: Generator) -> Weights:
    """Create a graph network with random weights.

    Parameters
    ----------
    graph : FeatureGraph
        A sample that determines the input sizes and the standardisation.
    output_count : int
        The number of logits for each node.
    rng : Generator

    Returns
    -------
    Weights
    """
    edge_features = graph.edge_features[:]
    specs = {
        "nodes": LayerSpec(graph.node_features.shape[1], _NODE_WIDTH, 1.0),
        "edges": LayerSpec(edge_features.shape[1], _EDGE_WIDTH, 1.0),
    }
    for r in range(_ROUND_COUNT + 1):
        specs[f"ends{r}"] = LayerSpec(_NODE_WIDTH, 2 * _EDGE_WIDTH, 0.5)
        specs[f"message{r}"] = LayerSpec(_EDGE_WIDTH, _EDGE_WIDTH, 0.7)
    for r in range(_ROUND_COUNT):
        specs[f"gather{r}"] = LayerSpec(_NODE_WIDTH + 2 * _EDGE_WIDTH, _NODE_WIDTH, 1.0)
        specs[f"update{r}"] = LayerSpec(_NODE_WIDTH, _NODE_WIDTH, 0.3)
    specs["node_scores"] = LayerSpec(_NODE_WIDTH, output_count, 0.1)
    specs["edge_scores"] = LayerSpec(_EDGE_WIDTH, 1, 0.1)
    return (
        initialize_dense_layers(specs, rng)
        | fit_standardizer("nodes", graph.node_features)
        | fit_standardizer("edges", edge_features)
    )


def validate_graph_network(weights: Weights) -> None:
    """Check the shapes that the compiled kernels rely on, since they do not check bounds.

    Parameters
    ----------
    weights : Weights
        Weights loaded from a model file.

    Raises
    ------
    ValueError
        If the edge width is not a multiple of `LANE_COUNT`, or a layer does not match it.
    """
    width = weights["edges"].shape[1]
    if width % LANE_COUNT:
        raise ValueError(
            f"graph network layer 'edges' has {width} columns; expected a multiple of {LANE_COUNT}"
        )
    for r in range(_ROUND_COUNT + 1):
        for name, expected_size in ((f"ends{r}", 2 * width), (f"message{r}", width)):
            if (shape := weights[name].shape)[1:] != (expected_size,):
                raise ValueError(
                    f"graph network layer {name!r} has shape {shape}; "
                    f"expected {expected_size} columns"
                )


def freeze_graph_network(weights: Weights) -> Weights:
    """Return a copy of `weights` that runs faster, but can be neither trained nor stored."""
    for name in ("nodes", "edges"):
        weights = fold_standardizer(weights, name, name)
    return {name: copy_aligned(array) for name, array in weights.items()}


def run_graph_network(
    weights: Weights, graph: FeatureGraph, *, training: bool = False
) -> GraphNetworkOutput:
    """Run the forward pass.

    Parameters
    ----------
    weights : Weights
    graph : FeatureGraph
    training : bool
        Whether to keep the activations. `backpropagate` may be called only if this is true.

    Returns
    -------
    GraphNetworkOutput
    """
    neighbors, node_count = graph.neighbors, len(graph.node_features)
    node_width, edge_width = weights["nodes"].shape[1], weights["edges"].shape[1]
    # The input of the gather layers: the nodes' states and then their pooled messages.
    inputs = allocate_matrix(node_count, node_width + 2 * edge_width)
    nodes, pooled = inputs[:, :node_width], inputs[:, node_width:]
    edges = allocate_matrix(len(neighbors.target), edge_width)
    apply_input_layer(weights, "nodes", "nodes", graph.node_features, nodes)
    for start in range(0, len(edges), EDGES_PER_BLOCK):
        block = slice(start, start + EDGES_PER_BLOCK)
        apply_input_layer(weights, "edges", "edges", graph.edge_features[block], edges[block])
    tape = _Tape(nodes > 0, edges > 0, edges, [], [], []) if training else None

    edge_logits = []
    for r in range(_ROUND_COUNT + 1):
        terms = apply_dense(weights, f"ends{r}", nodes)  # its bias is that of the messages
        if tape:
            tape.messages.append([])
        for messages in pass_messages(weights[f"message{r}"], terms, neighbors, edges, pooled):
            if tape:
                tape.messages[r].append(messages)
            if r == _ROUND_COUNT:
                edge_logits.append(messages @ weights["edge_scores"][:, 0])
        del terms  # lowers the peak memory, as does `del hidden`
        if tape:
            tape.inputs.append(copy_aligned(inputs))
        if r < _ROUND_COUNT:
            hidden = apply_dense(weights, f"gather{r}", inputs, relu=True)
            apply_dense(weights, f"update{r}", hidden, nodes, accumulate=True)
            if tape:
                tape.hidden.append(hidden)
            del hidden
    return GraphNetworkOutput(
        apply_dense(weights, "node_scores", nodes),
        np.concatenate(edge_logits) + weights["edge_scores_bias"],
        partial(_compute_weight_gradients, weights, graph, tape),
    )


def _compute_weight_gradients(
    weights: Weights,
    graph: FeatureGraph,
    tape: _Tape | None,
    d_node_logits: Float32Array,
    d_edge_logits: Float32Array,
) -> Weights:
    """Compute the gradients of the weights. This consumes `tape`."""
    if tape is None:
        raise ValueError("backpropagate requires run_graph_network with training=True")
    node_width = weights["nodes"].shape[1]
    nodes, pooled = np.hsplit(tape.inputs[-1], [node_width])
    gradients = compute_dense_gradients("node_scores", nodes, d_node_logits)
    gradients |= compute_dense_gradients(
        "edge_scores", np.concatenate(tape.messages[-1]), d_edge_logits[:, None]
    )
    d_nodes = multiply_matrices(d_node_logits, weights["node_scores"].T)
    d_messages = multiply_matrices(d_edge_logits[:, None], weights["edge_scores"].T)
    d_edges, d_pooled = allocate_matrix(*tape.edges.shape), np.zeros_like(pooled)
    d_edges.fill(0)
    for r, inputs in reversed(list(enumerate(tape.inputs))):
        nodes, pooled = inputs[:, :node_width], inputs[:, node_width:]
        if r < _ROUND_COUNT:
            gradients |= compute_dense_gradients(f"update{r}", tape.hidden[r], d_nodes)
            d_hidden = multiply_matrices(d_nodes, weights[f"update{r}"].T)
            d_hidden *= tape.hidden[r] > 0
            gradients |= compute_dense_gradients(f"gather{r}", inputs, d_hidden)
            gather = weights[f"gather{r}"]
            multiply_matrices(d_hidden, gather[:node_width].T, d_nodes, accumulate=True)
            multiply_matrices(d_hidden, gather[node_width:].T, d_pooled)
            d_messages = d_edges  # a message is added to its edge's state
        gradients[f"message{r}"], d_terms = backpropagate_messages(
            weights[f"message{r}"],
            graph.neighbors,
            tape.messages[r],
            pooled,
            tape.edges,
            d_messages,
            d_pooled,
            d_edges,
        )
        gradients |= compute_dense_gradients(f"ends{r}", nodes, d_terms)
        multiply_matrices(d_terms, weights[f"ends{r}"].T, d_nodes, accumulate=True)
    d_nodes *= tape.is_node_active
    d_edges *= tape.is_edge_active
    return (
        gradients
        | compute_input_layer_gradients(weights, "nodes", "nodes", graph.node_features, d_nodes)
        | compute_input_layer_gradients(weights, "edges", "edges", graph.edge_features[:], d_edges)
    )
