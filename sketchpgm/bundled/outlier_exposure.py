"""A second stage of training, in which the symbols of the other domains are outliers.

Synthetic figures lack a pen's dynamics, so networks that have seen no other outliers accept any
figure that a hand has drawn.
"""

from dataclasses import replace

import numpy as np

from sketchpgm.datasets import generate
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Sketch
from sketchpgm.model.bundled import BUNDLED_DOMAINS
from sketchpgm.model.full import FullModel
from sketchpgm.recognizer import Recognizer
from sketchpgm.training.augmentation import OUTLIER_CLASS
from sketchpgm.training.clutter import Paths
from sketchpgm.training.ensemble import train_ensemble
from sketchpgm.training.full import quantize_weights
from sketchpgm.training.training_set import TEXT_CLASS_NAMES, build_training_set

_SEED = 1_000_033
_NATIVE_SKETCH_COUNT = 400
_FOREIGN_SKETCH_COUNT = 25  # for each other domain
_EFFORTS = {"analog": 0.3, "logic": 0.2, "flowcharts": 0.15}
# With too few crossed-out examples beside the foreign symbols, the networks forget them.
_CROSS_OUT_PROBABILITIES = {"analog": 0.35, "logic": 0.1, "flowcharts": 0.45}

# Foreign classes that look like a part of the domain, and so are left unlabelled.
_AMBIGUOUS_CLASSES = {
    "analog": {"arrow", "bubble", "connection"},
    "logic": {"arrow", "connection", "process", "terminator", "op_amp"},
    "flowcharts": {"wire", "bubble", "label_box", "voltage_source", "ac_source", "current_source"},
}


def expose_to_other_domains(recognizer: Recognizer, domain: str) -> None:
    """Continue to train a bundled recogniser's networks, and replace its model.

    Parameters
    ----------
    recognizer : Recognizer
        A trained full recogniser.
    domain : str
        Its domain, one of `BUNDLED_DOMAINS`.
    """
    model = recognizer.model_
    assert isinstance(model, FullModel)
    foreign_sketches = [
        _relabel_foreign_sketch(sketch, model.classes, _AMBIGUOUS_CLASSES[domain])
        for other in BUNDLED_DOMAINS
        if other != domain
        for sketch in generate(
            _FOREIGN_SKETCH_COUNT, domain=other, seed=_SEED, writers=_FOREIGN_SKETCH_COUNT
        )
    ]
    sketches = generate(
        _NATIVE_SKETCH_COUNT, domain=domain, seed=_SEED, writers=_NATIVE_SKETCH_COUNT
    )
    training_set = build_training_set(model.config, model.classes, sketches)
    foreign_set = build_training_set(
        model.config, [*model.classes, UNKNOWN_LABEL], foreign_sketches
    )
    label_map = np.append(np.arange(len(model.classes)), OUTLIER_CLASS)
    foreign_chunks = [
        chunk._replace(object_labels=label_map[chunk.object_labels])
        for chunk in foreign_set.sketches
    ]
    training_set = replace(
        training_set,
        sketches=[*training_set.sketches, *foreign_chunks],
        cross_out_probability=_CROSS_OUT_PROBABILITIES[domain],
        foreign_symbols=[
            _extract_paths(sketch, obj)
            for sketch in foreign_sketches
            for obj in sketch.objects
            if obj.label == UNKNOWN_LABEL
        ],
    )
    weights = list(zip(model.graph_networks, model.candidate_classifiers, strict=True))
    members = train_ensemble(training_set, _EFFORTS[domain], _SEED, False, weights)
    recognizer.model_ = replace(
        model,
        graph_networks=[quantize_weights(m.graph_optimizer.weights) for m in members],
        candidate_classifiers=[quantize_weights(m.classifier_optimizer.weights) for m in members],
        symbol_density=None,  # real symbols are too far from the generated ones
    )


def _relabel_foreign_sketch(
    sketch: Sketch, classes: tuple[str, ...], ambiguous: set[str]
) -> Sketch:
    """Keep wires and handwriting, omit `ambiguous` classes, and make the rest `unknown`."""
    [text_class] = (name for name in classes if name in TEXT_CLASS_NAMES)
    labels = {name: name for name in classes} | dict.fromkeys(TEXT_CLASS_NAMES, text_class)
    objects = [
        InkObject(labels.get(obj.label, UNKNOWN_LABEL), obj.parts)
        for obj in sketch.objects
        if obj.label not in ambiguous
    ]
    return Sketch(sketch.strokes, objects)


def _extract_paths(sketch: Sketch, obj: InkObject) -> Paths:
    strokes = sketch.strokes
    return [
        strokes[i].x[start:stop] + 1j * strokes[i].y[start:stop] for i, start, stop in obj.parts
    ]
