"""P(OBS | C): the distribution of a primitive's features in each state of each class."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.config.paper import PaperConfig
from sketchpgm.dbn import Mixture, Table
from sketchpgm.decoding.network import SketchNetwork
from sketchpgm.features.paper import FEATURE_NAMES

TURN_FEATURE = "turn"
"""The only feature that is inherently discrete. It has two values."""


class EmissionNode(NamedTuple):
    """An OBS node: its distribution for each class, and its number of values if discrete."""

    distributions: Mapping[str, Table | Mixture]
    value_count: int | None


class Emissions:
    """The OBS nodes of the paper's model, which are conditionally independent given the state.

    With `emissions: gmm` the continuous features share the node `OBS`, a Gaussian mixture. With
    `discrete` each is binned and has its own node, such as `OBS[length]`. The turn sign always
    has its own node.

    Parameters
    ----------
    config : PaperConfig
        Supplies the features, the emission type, the sizes and the priors.
    network : SketchNetwork
        The network to which the nodes are added.

    Attributes
    ----------
    feature_names : tuple of str
        The F columns of a feature matrix: the paper's five, then the custom features.
    nodes : dict of str to EmissionNode
        The nodes by name.
    mixtures : dict of str to Mixture
        The distribution of `OBS` for each class. Empty if there is no such node.
    mixture_features : tuple of str
        The feature of each dimension of `mixtures`.
    binned_features : tuple of str
        The B features that are discretized.
    bin_edges : ndarray of shape (B, bins - 1)
        The inner bin edges of each of those. Unused edges are infinite.
    """

    def __init__(self, config: PaperConfig, network: SketchNetwork) -> None:
        self.feature_names = FEATURE_NAMES + config.custom_features
        continuous_features = tuple(name for name in config.features if name != TURN_FEATURE)
        self.mixture_features = continuous_features if config.emissions == "gmm" else ()
        self.binned_features = continuous_features if config.emissions == "discrete" else ()
        self.bin_edges = np.full((len(self.binned_features), config.sizes.bins - 1), np.inf)
        self.mixtures: dict[str, Mixture] = {}
        self.nodes: dict[str, EmissionNode] = {}
        self._mixture_columns = [self.feature_names.index(name) for name in self.mixture_features]
        row_count, smoothing = 1 + network.state_count, config.training.smoothing

        if self.mixture_features:
            self.mixtures = {
                label: Mixture(
                    f"OBS[{label}]",
                    (row_count,),
                    len(self.mixture_features),
                    components=config.sizes.components,
                    variance_floor=config.training.variance_floor,
                    prior=smoothing,
                )
                for label in network.classes
            }
            self.nodes["OBS"] = EmissionNode(self.mixtures, None)
        value_counts: dict[str, int] = dict.fromkeys(self.binned_features, config.sizes.bins)
        if TURN_FEATURE in config.features:
            value_counts[TURN_FEATURE] = 2
        for feature, value_count in value_counts.items():
            tables = {
                label: Table.uniform(
                    f"{feature}[{label}]", (row_count, value_count), prior=smoothing
                )
                for label in network.classes
            }
            self.nodes[f"OBS[{feature}]"] = EmissionNode(tables, value_count)
        for name, node in self.nodes.items():
            network.add_observation(name, node.distributions, node.value_count)

    def encode_features(self, features: FloatArray) -> dict[str, np.ndarray]:
        """Convert the paper's features to observations.

        Parameters
        ----------
        features : ndarray of shape (T, F)
            The columns are in the order of `feature_names`.

        Returns
        -------
        dict of str to ndarray
            The values of each node: shape (T, len(mixture_features)) for `OBS`, otherwise (T,).
        """
        observations: dict[str, np.ndarray] = {}
        if self.mixtures:
            observations["OBS"] = features.take(self._mixture_columns, axis=1)
        for feature, edges in zip(self.binned_features, self.bin_edges, strict=True):
            values = features[:, self.feature_names.index(feature)]
            observations[f"OBS[{feature}]"] = edges.searchsorted(values, "right")
        if (turn_node := f"OBS[{TURN_FEATURE}]") in self.nodes:
            observations[turn_node] = features[:, self.feature_names.index(TURN_FEATURE)].astype(
                np.int64
            )
        return observations
