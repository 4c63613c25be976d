"""The mapping from the labels in the data to the classes of a model."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import check_limit
from sketchpgm._utils.names import format_suggestion, match_name, normalize_name
from sketchpgm.config.common import MAX_CLASSES, CommonConfig
from sketchpgm.errors import ConfigError, InkError
from sketchpgm.ink import UNKNOWN_LABEL, Sketch
from sketchpgm.ink.references import renumber_objects


def find_classes(config: CommonConfig, sketches: Sequence[Sketch]) -> tuple[str, ...]:
    """Find the classes that have examples. Warn about listed classes that have none.

    Parameters
    ----------
    config : CommonConfig
        Supplies `classes` and `label_map`.
    sketches : sequence of Sketch
        The labelled training data.

    Returns
    -------
    tuple of str
        The classes in the config's order or, with `classes: auto`, sorted by name.

    Raises
    ------
    InkError
        If no label remains after the label map.
    ConfigError
        If a label is not in `config.classes` or, with "auto", the config names an absent class.
    LimitError
        If there are too many labels or classes.
    """
    label_counts = Counter(obj.label for sketch in sketches for obj in sketch.objects)
    if not label_counts:
        raise InkError("no labels: training requires sketches with labelled `objects`")
    check_limit(len(label_counts), 10 * MAX_CLASSES, "distinct labels")
    mapped_labels = {
        label: name for label, _ in label_counts.most_common() if (name := map_label(config, label))
    }
    if not mapped_labels:
        raise InkError("no labels remain: the config's `label_map` maps every label to null")
    if config.classes == "auto":
        return _infer_classes(config, list(mapped_labels.values()))
    class_by_label = {
        label: match_name(name, config.classes) for label, name in mapped_labels.items()
    }
    for sketch in sketches:
        for index, obj in enumerate(sketch.objects):
            if obj.label in class_by_label and class_by_label[obj.label] is None:
                raise ConfigError(
                    f"sketch {format_value(sketch.id)}, object {index}: the config lacks the label "
                    f"{format_value(obj.label)}; add it to `classes` or `label_map`, or "
                    + format_suggestion(obj.label, config.classes)
                )
    if absent := [name for name in config.classes if name not in class_by_label.values()]:
        message = f"no examples of {format_value(absent)}: omitted from the model"
        warnings.warn(message, stacklevel=3)
    return tuple(name for name in config.classes if name not in absent)


def map_label(config: CommonConfig, label: str) -> str | None:
    """Apply `config.label_map` to `label`. Return None if its ink is to be ignored."""
    # A label that is itself a listed class matches a key only under its exact spelling.
    is_listed_class = config.classes != "auto" and label in config.classes
    key = label if is_listed_class else match_name(label, config.label_map)
    return config.label_map.get(key or label, label)


def relabel_sketches(
    config: CommonConfig, classes: Sequence[str], sketches: Sequence[Sketch]
) -> list[Sketch]:
    """Apply the label map, and normalize each label to the spelling of its class.

    Parameters
    ----------
    config : CommonConfig
        Supplies `label_map` and `classes`.
    classes : sequence of str
        The model's classes, used if `config.classes` is "auto".
    sketches : sequence of Sketch
        Not modified.

    Returns
    -------
    list of Sketch
        Copies without the ignored objects. A label that matches no class is kept.
    """
    labels = {obj.label for sketch in sketches for obj in sketch.objects}
    known_classes = classes if config.classes == "auto" else config.classes
    new_labels = {
        label: match_name(name, known_classes) or name
        for label in labels
        if (name := map_label(config, label))
    }

    def relabel_sketch(sketch: Sketch) -> Sketch:
        objects = {
            index: replace(obj, label=new_labels[obj.label])
            for index, obj in enumerate(sketch.objects)
            if obj.label in new_labels
        }
        return replace(sketch, objects=renumber_objects(objects))

    return list(map(relabel_sketch, sketches))


def resolve_correction_label(label: str, classes: Sequence[str]) -> str:
    """Return the class, or `unknown`, that a correction's `label` matches. Raise `InkError`."""
    if class_name := match_name(label, classes) or match_name(label, [UNKNOWN_LABEL]):
        return class_name
    raise InkError(f"unknown class {label!r} in a correction; {format_suggestion(label, classes)}")


def restrict_config[ConfigType: CommonConfig](
    config: ConfigType, classes: Sequence[str]
) -> ConfigType:
    """Restrict a config to a model's classes.

    Parameters
    ----------
    config : CommonConfig
        The config as the user wrote it.
    classes : sequence of str
        The model's classes.

    Returns
    -------
    CommonConfig
        A copy that has no label map and names only `classes`, with their exact spelling.
    """
    known_classes = classes if config.classes == "auto" else config.classes

    def select_present(names: Sequence[str]) -> tuple[str, ...]:
        matches = (match_name(name, known_classes) for name in names)
        return tuple(name for name in matches if name and name in classes)

    interspersing = config.interspersing
    if interspersing.pairs != "auto":
        pairs = dict.fromkeys(
            present
            for pair in interspersing.pairs
            if len(present := select_present(pair)) == len(pair)
        )
        interspersing = interspersing.model_copy(update={"pairs": tuple(pairs)})
    return config.model_copy(
        update={
            "classes": tuple(classes),
            "connectors": select_present(config.connectors),
            "label_map": {},
            "interspersing": interspersing,
        }
    )


def _infer_classes(config: CommonConfig, labels: Sequence[str]) -> tuple[str, ...]:
    """Merge equivalent spellings in `labels` into the first. Single letters keep their case."""
    spellings: dict[str, str] = {}
    for label in labels:
        spelling = spellings.setdefault(label if len(label) == 1 else normalize_name(label), label)
        if spelling != label:
            hint = "list both in `classes` to keep them separate"
            warnings.warn(f"merging the label {label!r} into {spelling!r}; {hint}", stacklevel=4)
    classes = tuple(sorted(spellings.values()))
    check_limit(len(classes), MAX_CLASSES, "classes")
    for name, keys in config.iter_class_references():
        if keys[0] != "label_map" and match_name(name, classes) is None:
            raise ConfigError(
                f"the config names {name!r} under `{keys[0]}`, but the data has no such class; "
                + format_suggestion(name, classes)
            )
    return classes
