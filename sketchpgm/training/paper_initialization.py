"""The bin edges and the initial parameters of the paper's model, which precede EM."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn import Mixture, Table
from sketchpgm.decoding.network import BEGIN, SketchNetwork
from sketchpgm.model.paper import PaperModel
from sketchpgm.model.paper.emissions import Emissions


def fit_bin_edges(emissions: Emissions, features: FloatArray) -> None:
    """Set `emissions.bin_edges` to quantiles of the training `features`, of shape (N, F)."""
    if not emissions.binned_features or len(features) < 2:
        return
    from sklearn.preprocessing import KBinsDiscretizer

    discretizer = KBinsDiscretizer(
        emissions.bin_edges.shape[1] + 1, quantile_method="averaged_inverted_cdf", subsample=None
    )
    with warnings.catch_warnings():
        # Ties produce fewer bins than requested. The remaining edges stay infinite.
        warnings.simplefilter("ignore", UserWarning)
        columns = list(map(emissions.feature_names.index, emissions.binned_features))
        discretizer.fit(features[:, columns])
    for inner_edges, edges in zip(emissions.bin_edges, discretizer.bin_edges_, strict=True):
        inner_edges[: len(edges) - 2] = edges[1:-1]


def initialize_interruption_tables(network: SketchNetwork, prior_weight: float) -> None:
    """Centre each table of section 3.6.1, and its prior, on its row of `mux_unfinished`.

    Parameters
    ----------
    network : SketchNetwork
        A network whose `mux_unfinished` is already estimated. Modified in place.
    prior_weight : float
        The total Dirichlet pseudo-count of each state's row.
    """
    for mux, table in network.interruption.items():
        pooled_row = network.mux_unfinished.probabilities[network.mux_values.index(mux)]
        table.assign(np.broadcast_to(pooled_row, table.shape))
        table.prior = prior_weight * table.probabilities


def initialize_class_parameters(
    model: PaperModel,
    label: str,
    sequences: Sequence[Mapping[str, np.ndarray]],
    all_features: FloatArray,
    seed: int,
) -> None:
    """Initialize one class from a uniform left-to-right alignment of its objects to its states.

    Parameters
    ----------
    model : PaperModel
        Modified in place.
    label : str
        The class.
    sequences : sequence of mapping
        END and the OBS nodes in each object of the class.
    all_features : ndarray of shape (N, F)
        The training frames of all classes, used if `sequences` is empty.
    seed : int
        The seed for the mixtures.
    """
    network, emissions = model.network, model.emissions
    if not sequences:
        if label in emissions.mixtures:
            frames = emissions.encode_features(all_features)["OBS"]
            rows = np.full(len(frames), BEGIN)
            emissions.mixtures[label].start(frames, rows, seed)
        return
    lengths = [len(sequence["END"]) for sequence in sequences]
    states = np.concatenate([1 + np.arange(n) * network.state_count // n for n in lengths])
    observations = {
        name: np.concatenate([sequence[name] for sequence in sequences])
        for name in ("END", *emissions.nodes)
    }
    previous_states = np.roll(np.where(observations["END"], BEGIN, states), 1)
    _estimate_table(network.transition[label], previous_states, states)
    _estimate_table(network.end[label], states, observations["END"])
    for name, node in emissions.nodes.items():
        distribution = node.distributions[label]
        if isinstance(distribution, Mixture):
            distribution.start(observations[name], states, seed)
        else:
            _estimate_table(distribution, states, observations[name])


def _estimate_table(table: Table, rows: IntArray, values: IntArray) -> None:
    """Set `table` from the counts of (row, value) pairs."""
    counts = np.zeros(table.shape)
    np.add.at(counts, (rows, values), 1)
    table.update_parameters(counts)
