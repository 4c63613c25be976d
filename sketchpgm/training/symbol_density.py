"""Fit the density of each class's appearance to newly augmented symbols."""

import numpy as np

from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.features.appearance import compute_appearance_features
from sketchpgm.model.full.model import FullModel
from sketchpgm.model.full.symbol_density import SymbolDensity
from sketchpgm.nn.candidate_classifier import embed_candidates
from sketchpgm.training.samples import TrainingSet

_MAX_SAMPLE_PRIMITIVES = 50_000
_MAX_EPOCH_COUNT = 100


def fit_symbol_density(model: FullModel, training_set: TrainingSet) -> SymbolDensity | None:
    """Fit the complete symbols of every class but handwriting, which has no typical shape.

    Parameters
    ----------
    model : FullModel
        Its candidate classifiers embed the symbols.
    training_set : TrainingSet

    Returns
    -------
    SymbolDensity or None
        None if the samples have no such symbol.
    """
    samples = training_set.generate_samples(np.random.default_rng([model.config.seed, 2]))
    remaining_primitives = _MAX_SAMPLE_PRIMITIVES * min(model.config.learning.effort, 1)
    embeddings, labels = [], []
    for _ in range(_MAX_EPOCH_COUNT * len(training_set.sketches)):
        sample = next(samples)
        group, group_labels = sample.true_grouping
        indices = np.unique(group[sample.is_symbol & ~sample.is_unfinished])
        indices = indices[group_labels[indices] != training_set.augmenter.text_class]
        if len(indices):
            symbols = CandidateSet.pack_sets([np.flatnonzero(group == k) for k in indices])
            features = compute_appearance_features(sample.outline, sample.graph.neighbors, *symbols)
            embeddings.append(embed_candidates(model.process_builder.classifiers, features))
            labels.append(group_labels[indices])
        if (remaining_primitives := remaining_primitives - len(group)) <= 0:
            break
    if not labels:
        return None
    return SymbolDensity.fit_embeddings(
        np.concatenate(embeddings), np.concatenate(labels), len(model.classes)
    )
