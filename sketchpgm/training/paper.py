"""EM for the paper's model (its section 3.4).

Training observes MUX and END, so the objects of a sketch are conditionally independent. EM on the
whole network therefore factors into one HMM per class, whose sequences are that class's objects
with their interruptions removed. Those HMMs share their tables with the whole network.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from tqdm import tqdm

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.config.paper import PaperConfig
from sketchpgm.dbn import Evidence, History, Network, fit, prev
from sketchpgm.decoding.grouping import build_true_grouping
from sketchpgm.decoding.interspersing import build_interspersing_function
from sketchpgm.decoding.network import BEGIN
from sketchpgm.decoding.sequences import FrameLabels, decode_grouping, encode_grouping
from sketchpgm.errors import InkError
from sketchpgm.features.paper import compute_paper_features
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.ink import Sketch
from sketchpgm.model.paper import SEGMENTATION_TOLERANCE, PaperModel
from sketchpgm.training.dbn_decoder import estimate_mux_tables
from sketchpgm.training.paper_calibration import fit_calibration, split_for_calibration
from sketchpgm.training.paper_initialization import (
    fit_bin_edges,
    initialize_class_parameters,
    initialize_interruption_tables,
)

_CALIBRATION_ITERATIONS = 8
"""The limit on EM for the second model, whose errors on held-out sketches calibrate the first."""

_UNOBSERVED = -1
"""Marks a missing value of a discrete node in `Evidence`."""


class LabelledSequence(NamedTuple):
    """The N labelled frames of a sketch: MUX and END, and features of shape (N, F)."""

    labels: FrameLabels
    features: FloatArray


def train_paper_model(
    config: PaperConfig, classes: Sequence[str], sketches: Sequence[Sketch], progress: bool
) -> PaperModel:
    """Train the paper's model.

    Parameters
    ----------
    config : PaperConfig
        A config that is restricted to `classes`.
    classes : sequence of str
        The class names.
    sketches : sequence of Sketch
        Sketches whose labels are all in `classes`.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    PaperModel

    Raises
    ------
    InkError
        If no primitive is labelled.
    LimitError
        If the network has too many joint states.
    """
    groupings, sketch_features = [], []
    for sketch in sketches:
        primitives = segment_strokes(sketch, SEGMENTATION_TOLERANCE)
        groupings.append(
            build_true_grouping(sketch.objects, primitives, classes, config.connectors)
        )
        sketch_features.append(compute_paper_features(primitives, config.custom_features))
    if not any(len(grouping.label) for grouping in groupings):
        raise InkError("no labels: no labelled object contains most of the ink of any primitive")
    stacks = build_interspersing_function(config.interspersing, classes, groupings)
    sequences = []
    for grouping, features in zip(groupings, sketch_features, strict=True):
        labels = encode_grouping(grouping, stacks)
        sequences.append(LabelledSequence(labels, features[labels.primitive_indices]))
    model = PaperModel(config, classes, stacks)
    model.network.dbn.compile()  # Rejects an oversized network before training.
    model.history = fit_parameters(config, model, sequences, progress)
    model.inexpressible = sum(sequence.labels.inexpressible for sequence in sequences)

    training, held_out = split_for_calibration(sketches)
    if training_sequences := [sequences[i] for i in training if len(sequences[i].features)]:
        settings = config.training.model_copy(
            update={"iterations": min(config.training.iterations, _CALIBRATION_ITERATIONS)}
        )
        proxy = PaperModel(config, classes, stacks)
        fit_parameters(
            config.model_copy(update={"training": settings}), proxy, training_sequences, False
        )
        held_out_sketches = [sketches[i] for i in held_out]
        model.calibration = fit_calibration(
            proxy, held_out_sketches, config.connectors, config.seed
        )
    return model


def fit_parameters(
    config: PaperConfig, model: PaperModel, sequences: Sequence[LabelledSequence], progress: bool
) -> History:
    """Estimate every table and mixture of a model.

    Parameters
    ----------
    config : PaperConfig
        Supplies the priors, the stopping criteria and the seed.
    model : PaperModel
        Modified in place.
    sequences : sequence of LabelledSequence
        One for each training sketch.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    History
        The convergence history, summed over the classes.
    """
    estimate_mux_tables(model.network, [sequence.labels for sequence in sequences])
    initialize_interruption_tables(model.network, config.interspersing.state_prior)
    all_features = np.concatenate([sequence.features for sequence in sequences])
    fit_bin_edges(model.emissions, all_features)
    object_sequences = split_into_objects(model, sequences)
    histories = []
    for label in tqdm(model.classes, desc="EM", unit="class", disable=not progress):
        initialize_class_parameters(
            model, label, object_sequences[label], all_features, config.seed
        )
        if object_sequences[label]:
            history = fit(
                build_class_network(model, label),
                [Evidence(observations) for observations in object_sequences[label]],
                iterations=config.training.iterations,
                tolerance=config.training.tolerance,
                restarts=0,  # The alignment above is the starting point.
            )
            histories.append(history)
    return _sum_histories(histories)


def build_class_network(model: PaperModel, label: str) -> Network:
    """Return the HMM of one object of class `label`. It shares its parameters with `model`."""
    network, class_network = model.network, Network()
    transition = network.transition[label].given(prev("C"))
    class_network.variable("C", 1 + network.state_count, transition, primed=BEGIN)
    class_network.observation("END", network.end[label].given("C"), states=2)
    for name, node in model.emissions.nodes.items():
        emission = node.distributions[label].given("C")
        class_network.observation(name, emission, states=node.value_count)
    for mux, table in network.interruption.items():
        if mux[-1] == label:
            # Section 3.6.1: the next frame's MUX is observed, so it acts as another emission.
            class_network.observation(table.name, table.given("C"), states=len(network.stacks))
    return class_network


def split_into_objects(
    model: PaperModel, sequences: Sequence[LabelledSequence]
) -> dict[str, list[dict[str, np.ndarray]]]:
    """Split the sequences of whole sketches into one sequence per object.

    Parameters
    ----------
    model : PaperModel
        A model whose bin edges are set.
    sequences : sequence of LabelledSequence
        One for each training sketch.

    Returns
    -------
    dict of str to list of dict
        For each class and each of its objects, the observations for `build_class_network`.
    """
    network = model.network
    by_class: dict[str, list[dict[str, np.ndarray]]] = {label: [] for label in model.classes}
    for labels, features in sequences:
        observations = model.emissions.encode_features(features) | {"END": labels.end}
        next_mux = np.where(labels.end, _UNOBSERVED, np.roll(labels.mux, -1))
        grouping, _ = decode_grouping(labels.mux, labels.end, network.stacks)
        frame_order = np.argsort(grouping.group, kind="stable")
        for frames in np.split(frame_order, np.bincount(grouping.group).cumsum())[:-1]:
            mux = network.mux_values[labels.mux[frames[0]]]
            object_observations = {name: values[frames] for name, values in observations.items()}
            if mux in network.interruption:
                object_observations[network.interruption[mux].name] = next_mux[frames]
            by_class[mux[-1]].append(object_observations)
    return by_class


def _sum_histories(histories: list[History]) -> History:
    """Sum the histories of the classes. One that converged early repeats its last value."""
    iteration_count = max(len(history.objective) for history in histories)

    def sum_series(series: list[list[float]], pad_mode: Literal["edge", "constant"]) -> list[float]:
        padded = [np.pad(values, (0, iteration_count - len(values)), pad_mode) for values in series]
        return np.sum(padded, axis=0).tolist()

    return History(
        log_likelihood=sum_series([history.log_likelihood for history in histories], "edge"),
        objective=sum_series([history.objective for history in histories], "edge"),
        seconds=sum_series([history.seconds for history in histories], "constant"),
        converged=all(history.converged for history in histories),
    )
