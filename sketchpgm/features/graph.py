"""The input of the graph network: the neighbour graph with node and edge features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import Float32Array
from sketchpgm.features.relation import compute_relation_features
from sketchpgm.features.shape import compute_shape_features
from sketchpgm.geometry.neighbors import Neighbors, find_neighbors
from sketchpgm.geometry.outline import Outline

EDGES_PER_BLOCK = 8192
"""The most edges whose features recognition holds in memory."""


@dataclass(frozen=True)
class LazyEdgeFeatures:
    """Computes the features of a slice of the edges whenever it is indexed with that slice."""

    outline: Outline
    neighbors: Neighbors

    def __getitem__(self, edges: slice) -> Float32Array:
        return compute_relation_features(self.outline, self.neighbors, edges)


class FeatureGraph(NamedTuple):
    """A graph with T primitives as nodes and E directed edges between neighbours."""

    node_features: Float32Array
    """(T, F) shape features."""
    edge_features: Float32Array | LazyEdgeFeatures
    """(E, G) relation features."""
    neighbors: Neighbors


def build_feature_graph(outline: Outline) -> FeatureGraph:
    """Find each primitive's neighbours, and compute the node and edge features.

    Parameters
    ----------
    outline : Outline

    Returns
    -------
    FeatureGraph
        Its edge features are lazy if there are more than `EDGES_PER_BLOCK` edges.
    """
    neighbors = find_neighbors(outline)
    lazy_features = LazyEdgeFeatures(outline, neighbors)
    edge_features = lazy_features if len(neighbors.target) > EDGES_PER_BLOCK else lazy_features[:]
    return FeatureGraph(compute_shape_features(outline), edge_features, neighbors)


def batch_graphs(graphs: Sequence[FeatureGraph]) -> FeatureGraph:
    """Form the disjoint union of graphs.

    Parameters
    ----------
    graphs : sequence of FeatureGraph
        At least one graph.

    Returns
    -------
    FeatureGraph
        Nodes and edges are in the order of `graphs`.
    """
    offsets = np.cumsum([0, *(len(graph.node_features) for graph in graphs)])
    graph_offsets = list(zip(graphs, offsets[:-1], strict=True))
    source = np.concatenate([graph.neighbors.source + offset for graph, offset in graph_offsets])
    target = np.concatenate([graph.neighbors.target + offset for graph, offset in graph_offsets])
    return FeatureGraph(
        np.concatenate([graph.node_features for graph in graphs]),
        np.concatenate([graph.edge_features[:] for graph in graphs]),
        Neighbors(np.searchsorted(source, np.arange(offsets[-1] + 1)), source, target),
    )
