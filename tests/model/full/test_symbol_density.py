from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA

from sketchpgm import Recognizer, generate
from sketchpgm.model.full.symbol_density import SymbolDensity
from sketchpgm.training.symbol_density import fit_symbol_density
from sketchpgm.training.training_set import build_training_set


def test_distances_equal_those_of_scikit_learns_probabilistic_pca():
    rng = np.random.default_rng(0)
    embeddings = (rng.normal(size=(410, 24)) @ rng.normal(size=(24, 24))).astype(np.float32)
    labels = np.repeat([0, 2, 1], [200, 200, 10])
    distances = SymbolDensity.fit_embeddings(embeddings, labels, 3).compute_distances(
        embeddings, labels
    )
    for label in (0, 2):
        pca = PCA(16).fit(members := embeddings[labels == label].astype(float))
        expected = np.vecdot((members - pca.mean_) @ pca.get_precision(), members - pca.mean_)
        expected /= np.quantile(expected, 0.9)
        np.testing.assert_allclose(distances[labels == label], expected, rtol=1e-3)
    assert not distances[labels == 1].any()


@pytest.fixture(scope="module")
def recognizer():
    recognizer = Recognizer.from_bytes(Recognizer.bundled().to_bytes())
    model = recognizer.model_
    training_set = build_training_set(model.config, model.classes, generate(4, seed=1, writers=4))
    recognizer.model_ = replace(model, symbol_density=fit_symbol_density(model, training_set))
    return Recognizer.from_bytes(recognizer.to_bytes())


def count_resistors(model, sketch, corrections=()):
    objects = model.recognize_sketch(sketch, "compiled", corrections=corrections).objects
    return sum(obj.label == "resistor" for obj in objects)


def test_only_an_uncorrected_symbol_far_from_its_class_becomes_unknown(recognizer):
    [sketch], model = generate(1, seed=2), recognizer.model_
    resistors = [obj for obj in sketch.objects if obj.label == "resistor"]
    assert count_resistors(model, sketch) == len(resistors) > 1

    means = model.symbol_density.means - 10  # the hidden units are never negative
    shifted = replace(model, symbol_density=model.symbol_density._replace(means=means))
    assert count_resistors(shifted, sketch) == 0
    assert count_resistors(shifted, sketch, resistors[:1]) == 1
    assert count_resistors(replace(shifted, outlier_weight=0), sketch) == len(resistors)
