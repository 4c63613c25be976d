"""The classes and labels of the sketches that a model is fine-tuned on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median

from sketchpgm._utils.names import match_name
from sketchpgm.config.diagram_loading import select_diagram_config
from sketchpgm.config.full import SymmetrySettings
from sketchpgm.config.loading import override
from sketchpgm.config.schema import Config
from sketchpgm.errors import ConfigError, InkError
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Sketch
from sketchpgm.ink.parts import subtract_parts
from sketchpgm.model.classes import find_classes, restrict_config
from sketchpgm.model.full import FullModel
from sketchpgm.training.training_set import TEXT_CLASS_NAMES

_MIN_DOMAIN_CLASS_COUNT = 3
_MIN_PSEUDO_LABEL_CONFIDENCE = 0.5


def extend_config(
    config: Config, classes: Sequence[str], sketches: Sequence[Sketch], connectors: Sequence[str]
) -> tuple[Config, tuple[str, ...]]:
    """Add the new labels of `sketches` to a trained model's config.

    Parameters
    ----------
    config : Config
    classes : sequence of str
        The model's classes.
    sketches : sequence of Sketch
        The labelled sketches, before the label map.
    connectors : sequence of str
        New classes that are connectors.

    Returns
    -------
    config : Config
    classes : tuple of str
        The model's classes, followed by the new ones.

    Raises
    ------
    InkError
        If `sketches` have no labels.
    ConfigError
        If one of `connectors` is not a new class.
    """
    listed = classes if config.classes == "auto" else config.classes
    labels = find_classes(Config(label_map=config.label_map), sketches)
    if labels == (UNKNOWN_LABEL,):
        raise InkError(f"no labels: every object in `sketches` is {UNKNOWN_LABEL!r}")
    names = [match_name(label, listed) or label for label in labels]
    new_classes = [name for name in dict.fromkeys(names) if name not in (*classes, UNKNOWN_LABEL)]
    for name in connectors:
        if not match_name(name, new_classes):
            raise ConfigError(
                f"connector {name!r} is not a new class in the sketches; the new classes are "
                f"{new_classes}, and an existing class cannot become a connector"
            )
    changes = {
        "classes": list(dict.fromkeys([*listed, *new_classes])),
        "connectors": [*config.connectors, *connectors],
    }
    return override(config, changes), (*classes, *new_classes)


def reset_domain_settings(
    config: Config, labels: Collection[str], connectors: Sequence[str]
) -> Config:
    """Replace the old domain's symmetry, segmentation and diagram by ones that suit `labels`."""
    is_disabled = config.diagram is None
    diagram = None if is_disabled else select_diagram_config("auto", sorted(labels), connectors)
    config = override(config, {"learning.primitives": "auto"})
    return config.model_copy(update={"symmetry": SymmetrySettings(), "diagram": diagram})


def rename_text_class(
    config: Config, model: FullModel, labels: Collection[str]
) -> tuple[Config, FullModel]:
    """Rename the model's class of handwriting if `labels` have the other standard name for it.

    Otherwise "text" and "label" would be two classes that compete for the same ink. The
    DBN of the returned model keeps the old name, so its tables must be estimated again.
    """
    old_names = [name for name in TEXT_CLASS_NAMES if name in model.classes and name not in labels]
    new_names = [name for name in TEXT_CLASS_NAMES if name in labels and name not in model.classes]
    is_referenced = any(name in old_names for name, _ in config.iter_class_references())
    if not (old_names and new_names) or is_referenced:
        return config, model
    renames = {old_names[0]: new_names[0]}
    classes = tuple(renames.get(name, name) for name in model.classes)
    config = override(config, {"classes": list(classes)})
    return config, replace(model, config=restrict_config(config, classes), classes=classes)


def add_pseudo_labels(model: FullModel, sketch: Sketch) -> Sketch:
    """Label the ink that the user left unlabelled with the confident predictions of `model`.

    A predicted symbol that overlaps labelled ink is a misreading of that ink, and is discarded.
    A predicted connector keeps its unlabelled points. Ink labelled "unknown" becomes unlabelled.
    """
    labelled_parts = [part for obj in sketch.objects for part in obj.parts]
    is_complete = sum(part.stop - part.start for part in labelled_parts) == sketch.n_points
    objects = [
        InkObject(obj.label, obj.parts) for obj in sketch.objects if obj.label != UNKNOWN_LABEL
    ]
    for prediction in () if is_complete else model.recognize_sketch(sketch, "compiled").objects:
        if prediction.label not in model.classes:
            continue
        if (prediction.confidence or 0) < _MIN_PSEUDO_LABEL_CONFIDENCE:
            continue
        predicted = InkObject(prediction.label, prediction.parts)
        remainder = subtract_parts([predicted], labelled_parts)
        if predicted.label in model.config.connectors or remainder == [predicted]:
            objects += remainder
    return replace(sketch, objects=objects)


def find_confusable_classes(model: FullModel, sketches: Sequence[Sketch]) -> set[int]:
    """Return the indices of the classes that `model` predicts for the ink of the new classes."""
    names = set()
    for sketch in sketches:
        new_parts = [
            p for obj in sketch.objects if obj.label not in model.classes for p in obj.parts
        ]
        for obj in model.recognize_sketch(sketch, "compiled").objects if new_parts else ():
            predicted = [InkObject(obj.label, obj.parts)]
            if subtract_parts(predicted, new_parts) != predicted:
                names.add(obj.alternatives[0][0] if obj.label == UNKNOWN_LABEL else obj.label)
    return {model.classes.index(name) for name in names}


def is_new_domain(
    sketches: Sequence[Sketch], classes: Sequence[str], connectors: Sequence[str]
) -> bool:
    """Return whether `sketches` are diagrams in another notation than that of `classes`.

    They are if most of their symbols have new classes, and a typical sketch has three such classes.
    """
    shared_names = {UNKNOWN_LABEL, *connectors, *TEXT_CLASS_NAMES}
    labels = [[obj.label for obj in sketch.objects] for sketch in sketches]
    is_new = [name not in classes for row in labels for name in row if name not in shared_names]
    new_class_counts = [len(set(row) - {*classes, UNKNOWN_LABEL}) for row in labels if row]
    return 2 * sum(is_new) > len(is_new) and median(new_class_counts) >= _MIN_DOMAIN_CLASS_COUNT
