"""Train the full recogniser."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.config.full import FullConfig
from sketchpgm.decoding.dbn_decoder import DbnDecoder
from sketchpgm.decoding.grouping import build_true_grouping
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.model.full.model import FullModel, segment_within_limit
from sketchpgm.model.full.unknown_ink import compute_outlier_weight
from sketchpgm.nn.layers import Weights
from sketchpgm.training.dbn_decoder import estimate_interruption_table, train_dbn_decoder
from sketchpgm.training.factor_weights import INITIAL_WEIGHTS, learn_factor_weights
from sketchpgm.training.symbol_density import fit_symbol_density
from sketchpgm.training.training_set import build_training_set


def train_full_model(
    config: FullConfig, classes: Sequence[str], sketches: Sequence[Sketch], progress: bool
) -> FullModel:
    """Train the DBN's tables, the neural networks, and then the weights of the factors.

    Parameters
    ----------
    config : FullConfig
    classes : sequence of str
    sketches : sequence of Sketch
        Every object's label must be in `classes`.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    FullModel

    Raises
    ------
    InkError
        If no labelled object contains a point.
    LimitError
        If a sketch has too many primitives.
    """
    # joblib and tqdm are slow to import, and `build_full_variant` needs neither.
    from sketchpgm.training.ensemble import train_ensemble

    training_set = build_training_set(config, classes, sketches)
    if not training_set.sketches:
        raise InkError(
            "no labels: no labelled object in `sketches` contains a point; check their `parts`"
        )
    decoder, interruption = estimate_tables(config, classes, sketches, training_set.tolerance)
    members = train_ensemble(training_set, config.learning.effort, config.seed, progress)
    symbol_count = sum(
        obj.label not in config.connectors for sketch in sketches for obj in sketch.objects
    )
    model = FullModel(
        config,
        tuple(classes),
        training_set.tolerance,
        [quantize_weights(member.graph_optimizer.weights) for member in members],
        decoder,
        [quantize_weights(member.classifier_optimizer.weights) for member in members],
        interruption,
        INITIAL_WEIGHTS,
        compute_outlier_weight(symbol_count),
    )
    return replace(
        model,
        factor_weights=learn_factor_weights(model, training_set),
        symbol_density=fit_symbol_density(model, training_set),
    )


def build_full_variant(
    model: FullModel, config: FullConfig, sketches: Sequence[Sketch]
) -> FullModel:
    """Reuse a model's neural networks with other stages or interspersing pairs.

    Parameters
    ----------
    model : FullModel
        Not modified.
    config : FullConfig
    sketches : sequence of Sketch
        The labelled sketches from which the DBN's tables and weights are estimated again.
        If there are none, only the mask of the pairs changes.

    Returns
    -------
    FullModel

    Raises
    ------
    LimitError
        If a sketch has too many primitives.
    """
    if not sketches:
        if config.stages != model.config.stages or not config.stages.objects:
            raise InkError(f"no labels: pass the training `sketches` to use stages {config.stages}")
        return replace(model, config=config)
    decoder, interruption = estimate_tables(config, model.classes, sketches, model.tolerance)
    model = replace(model, config=config, decoder=decoder, interruption=interruption)
    training_set = build_training_set(config, model.classes, sketches)
    if not (config.stages.objects and training_set.sketches):
        return model
    training_set = replace(training_set, tolerance=model.tolerance)
    return replace(model, factor_weights=learn_factor_weights(model, training_set))


def estimate_tables(
    config: FullConfig, classes: Sequence[str], sketches: Sequence[Sketch], tolerance: float
) -> tuple[DbnDecoder, FloatArray]:
    """Count the DBN's tables and the interruption table in labelled `sketches`."""
    groupings = [
        build_true_grouping(
            sketch.objects, segment_within_limit(sketch, tolerance), classes, config.connectors
        )
        for sketch in sketches
    ]
    interruption = estimate_interruption_table(groupings, len(classes), config.training.smoothing)
    return train_dbn_decoder(config, classes, groupings), interruption


def quantize_weights(weights: Weights) -> Weights:
    """Round to half precision, which halves the size of the model file."""
    return {name: value.astype(np.float16).astype(np.float32) for name, value in weights.items()}
