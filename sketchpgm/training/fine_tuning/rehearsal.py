"""Generated ink that stands in for the data that a model was trained on."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from sketchpgm.config.loading import load_config
from sketchpgm.datasets.generation import generate
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Sketch
from sketchpgm.ink.parts import subtract_parts
from sketchpgm.model.full import FullModel
from sketchpgm.training.augmentation import OUTLIER_CLASS
from sketchpgm.training.samples import TrainingSet
from sketchpgm.training.splicing import select_points
from sketchpgm.training.training_set import TEXT_CLASS_NAMES, build_training_set

_DOMAIN_NAMES = ("analog", "logic", "flowcharts")
_FALLBACK_DOMAIN = "paper"
_SEED_OFFSET = 2**32
"""Added to the model's seed, so that rehearsal does not repeat ink that a user generated."""


def select_rehearsal_domain(classes: Collection[str]) -> str | None:
    """Return the generated domain that has most of `classes`, or None if none has over half."""
    overlaps = {name: len({*load_config(name).classes} & {*classes}) for name in _DOMAIN_NAMES}
    name = max(overlaps, key=overlaps.__getitem__)
    return name if 2 * overlaps[name] > len(classes) else None


def generate_rehearsal_sketches(model: FullModel, sketch_count: int) -> tuple[list[Sketch], bool]:
    """Generate sketches that resemble the training data of `model` as far as possible.

    Parameters
    ----------
    model : FullModel
    sketch_count : int

    Returns
    -------
    sketches : list of Sketch
        Ink of a class that the model lacks is unlabelled, since the user may be teaching it.
    is_same_domain : bool
        Whether a generator draws the model's domain. If none does, `sketches` are circuits with
        the model's own predictions: its outputs on any ink constrain the function that it computes.
    """
    domain, seed = select_rehearsal_domain(model.classes), _SEED_OFFSET + model.config.seed
    sketches = generate(
        sketch_count, domain=domain or _FALLBACK_DOMAIN, seed=seed, writers=sketch_count
    )
    labels = {name: name for name in model.classes}
    if text_class := next((name for name in TEXT_CLASS_NAMES if name in labels), None):
        labels = dict.fromkeys(TEXT_CLASS_NAMES, text_class) | labels
    for sketch in sketches:
        objects = sketch.objects if domain else model.recognize_sketch(sketch, "compiled").objects
        sketch.objects = [
            InkObject(labels[obj.label], obj.parts) for obj in objects if obj.label in labels
        ]
    return sketches, domain is not None


def generate_foreign_sketches(
    model: FullModel, classes: Collection[str], sketch_count: int
) -> list[Sketch]:
    """Generate sketches of the other domains, on which `model` must keep answering "unknown".

    Parameters
    ----------
    model : FullModel
    classes : collection of str
        The classes after fine-tuning. Ink of the new ones is unlabelled.
    sketch_count : int
        For each domain.

    Returns
    -------
    list of Sketch
        Labelled by `model`. Only ink that it reads as a symbol can have the label "unknown".
    """
    own_domain, seed = select_rehearsal_domain(model.classes), _SEED_OFFSET + model.config.seed
    new_classes = {*classes} - {*model.classes}
    shapeless_classes = {*model.config.connectors, *TEXT_CLASS_NAMES}
    sketches = []
    for domain in (name for name in _DOMAIN_NAMES if name != own_domain):
        for sketch in generate(sketch_count, domain=domain, seed=seed, writers=sketch_count):
            new_parts = [p for obj in sketch.objects if obj.label in new_classes for p in obj.parts]
            predictions = [
                InkObject(obj.label, obj.parts)
                for obj in model.recognize_sketch(sketch, "compiled").objects
                if obj.label != UNKNOWN_LABEL or obj.alternatives[0][0] not in shapeless_classes
            ]
            sketches.append(replace(sketch, objects=subtract_parts(predictions, new_parts)))
    return sketches


def build_rehearsal_set(model: FullModel, sketches: Sequence[Sketch]) -> TrainingSet:
    """Convert rehearsal `sketches`, and delete their unlabelled ink, which may be a new class."""
    training_set = build_training_set(model.config, model.classes, [])
    labels = np.append(np.arange(len(model.classes)), OUTLIER_CLASS)
    chunks = [
        select_points(chunk, chunk.point_owners >= 0)._replace(
            object_labels=labels[chunk.object_labels]
        )
        for chunk in build_training_set(
            model.config, [*model.classes, UNKNOWN_LABEL], sketches
        ).sketches
    ]
    return replace(training_set, sketches=chunks)
