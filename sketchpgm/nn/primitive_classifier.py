"""The output heads of the graph network: predictions for each primitive and each edge."""

from collections.abc import Sequence
from typing import NamedTuple

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.features.graph import FeatureGraph
from sketchpgm.nn.graph_network import run_graph_network
from sketchpgm.nn.layers import Weights, average_logits, compute_sigmoid, compute_softmax

HEAD_SLICES = {
    "end": slice(0, 2),
    "move": slice(2, 5),
    "unfinished": slice(5, 7),
    "outlier": slice(7, 9),
    "label": slice(9, None),
}
"""The columns of the node logits for each field of `PrimitivePredictions`."""

MOVE_CONTINUE, MOVE_BEGIN, MOVE_RESUME = range(3)
"""The columns of `PrimitivePredictions.move`, which are the values of the DBN's MOVE variable."""


class PrimitivePredictions(NamedTuple):
    """Probabilities for T primitives and E edges. Binary heads have the columns false, true."""

    end: FloatArray
    """(T, 2) the primitive is the last of its object."""
    move: FloatArray
    """(T, 3) the primitive continues, begins or resumes an object."""
    unfinished: FloatArray
    """(T, 2) the primitive's object is missing strokes."""
    outlier: FloatArray
    """(T, 2) the primitive is outside the training distribution."""
    label: FloatArray
    """(T, C) the primitive's class."""
    affinity: FloatArray
    """(E,) both endpoints are in the same symbol. An edge and its reverse have equal values."""


def predict_primitive_probabilities(
    networks: Sequence[Weights], graph: FeatureGraph
) -> PrimitivePredictions:
    """Run an ensemble of graph networks, and convert its mean logits to probabilities.

    Parameters
    ----------
    networks : sequence of Weights
    graph : FeatureGraph

    Returns
    -------
    PrimitivePredictions
    """
    member_logits = [run_graph_network(network, graph)[:2] for network in networks]
    node_logits, edge_logits = map(average_logits, zip(*member_logits, strict=True))
    reverse_edges = graph.neighbors.reverse_edges
    return PrimitivePredictions(
        **{head: compute_softmax(node_logits[:, columns]) for head, columns in HEAD_SLICES.items()},
        affinity=compute_sigmoid((edge_logits + edge_logits[reverse_edges]) / 2),
    )
