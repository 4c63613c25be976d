"""Parameter estimation by counting, for the variables of the sketch DBN that labels determine."""

from collections.abc import Sequence

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.config.full import FullConfig
from sketchpgm.decoding.dbn_decoder import DbnDecoder, build_decoder_network
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.interspersing import build_interspersing_function
from sketchpgm.decoding.network import SketchNetwork
from sketchpgm.decoding.sequences import MOVES, FrameLabels, compute_moves, encode_grouping


def train_dbn_decoder(
    config: FullConfig, classes: Sequence[str], groupings: Sequence[Grouping]
) -> DbnDecoder:
    """Train the full recogniser's DBN. With one state per class, labels leave nothing hidden.

    Parameters
    ----------
    config : FullConfig
        A config that is restricted to `classes`.
    classes : sequence of str
        The class names.
    groupings : sequence of Grouping
        The labels of each training sketch.

    Returns
    -------
    DbnDecoder

    Raises
    ------
    LimitError
        If the network has too many joint states.
    """
    stacks = build_interspersing_function(config.interspersing, classes, groupings)
    network = build_decoder_network(config, classes, stacks)
    network.dbn.compile()  # Rejects an oversized network now rather than during recognition.
    sequences = [encode_grouping(grouping, stacks) for grouping in groupings]
    estimate_mux_tables(network, sequences)
    end_counts, move_counts = np.zeros((len(classes), 2)), np.zeros(len(MOVES))
    for sequence in sequences:
        np.add.at(end_counts, (network.active_class[sequence.mux], sequence.end), 1)
        np.add.at(move_counts, compute_moves(sequence.mux, sequence.end, stacks), 1)
    for label, counts in zip(classes, end_counts, strict=True):
        # The first row is the begin state, which is never active.
        network.end[label].update_parameters(np.array([np.zeros(2), counts]))
    return DbnDecoder(
        network,
        log_class_prior=_compute_log_frequencies(end_counts.sum(axis=1)),
        log_end_prior=_compute_log_frequencies(end_counts.sum(axis=0)),
        log_move_prior=_compute_log_frequencies(move_counts),
        inexpressible=sum(sequence.inexpressible for sequence in sequences),
    )


def estimate_interruption_table(
    groupings: Sequence[Grouping], class_count: int, smoothing: float
) -> FloatArray:
    """Estimate `MuxTables.interruption`, for every pair of classes.

    Parameters
    ----------
    groupings : sequence of Grouping
        The labels of each training sketch.
    class_count : int
    smoothing : float
        The pseudo-count of each column in the distribution that all classes share. Each class
        has one interruption's worth of that distribution as its prior.

    Returns
    -------
    ndarray of shape (C, C + 1)
    """
    counts = np.zeros((class_count, class_count + 1))
    for grouping in groupings:
        labelled = grouping.drop_unlabelled()
        group, labels = labelled.group, labelled.primitive_labels
        last_frames = np.zeros(len(labelled.label), np.int64)
        np.maximum.at(last_frames, group, np.arange(len(group)))
        frames = np.flatnonzero(last_frames[group] > np.arange(len(group)))
        outcomes = np.where(group[frames + 1] == group[frames], class_count, labels[frames + 1])
        np.add.at(counts, (labels[frames], outcomes), 1)
    shared_counts = counts.sum(axis=0) + smoothing
    counts += shared_counts / shared_counts[:-1].sum()
    return counts / counts.sum(axis=1, keepdims=True)


def estimate_mux_tables(network: SketchNetwork, sequences: Sequence[FrameLabels]) -> None:
    """Set `mux_prior`, `mux_unfinished` and `mux_after_end` from observed sequences.

    Parameters
    ----------
    network : SketchNetwork
        Modified in place.
    sequences : sequence of FrameLabels
        MUX and END in each training sketch.
    """
    mux_count = len(network.stacks)
    initial_counts, transition_counts = np.zeros(mux_count), np.zeros((2, mux_count, mux_count))
    for sequence in sequences:
        np.add.at(initial_counts, sequence.mux[:1], 1)
        np.add.at(transition_counts, (sequence.end[:-1], sequence.mux[:-1], sequence.mux[1:]), 1)
    network.mux_prior.update_parameters(initial_counts)
    network.mux_unfinished.update_parameters(transition_counts[0])
    network.mux_after_end.update_parameters(transition_counts[1])


def _compute_log_frequencies(counts: FloatArray) -> FloatArray:
    """Return log relative frequencies with add-one smoothing."""
    return np.log((counts + 1) / (counts + 1).sum())
