"""Extend the DBN's tables to new classes, and keep what they say about the old ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.config.full import FullConfig
from sketchpgm.decoding.dbn_decoder import DbnDecoder
from sketchpgm.ink import Sketch
from sketchpgm.model.full import FullModel
from sketchpgm.training.full import estimate_tables


def extend_tables(
    model: FullModel, config: FullConfig, classes: Sequence[str], sketches: Sequence[Sketch]
) -> tuple[DbnDecoder, FloatArray]:
    """Count the tables in `sketches`, and restore the odds among the classes of `model`.

    Parameters
    ----------
    model : FullModel
        Not modified. Its tables come from far more data than `sketches`.
    config : FullConfig
    classes : sequence of str
        The C classes: those of `model`, followed by the new ones.
    sketches : sequence of Sketch

    Returns
    -------
    decoder : DbnDecoder
    interruption : ndarray of shape (C, C + 1)
    """
    decoder, interruption = estimate_tables(config, classes, sketches, model.tolerance)
    network, old = decoder.network, slice(len(model.classes))
    succession = network.mux_after_end.probabilities.copy()
    _restore_odds(succession[old], old, model.decoder.compute_succession_table()[0])
    network.mux_after_end.probabilities = succession
    _restore_odds(interruption[old], np.r_[old, -1], model.interruption)
    for label in model.classes:
        network.end[label].probabilities = model.network.end[label].probabilities
    class_prior = np.exp(decoder.log_class_prior)
    _restore_odds(class_prior[None], old, np.exp(model.decoder.log_class_prior))
    return replace(decoder, log_class_prior=np.log(class_prior)), interruption


def _restore_odds(rows: FloatArray, columns: slice | np.ndarray, original: FloatArray) -> None:
    """Redistribute, in place, each row's probability of `columns` as `original` does."""
    rows[:, columns] = original * rows[:, columns].sum(axis=1, keepdims=True)
