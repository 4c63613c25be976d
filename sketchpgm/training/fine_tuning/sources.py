"""The labelled training data of fine-tuning: the user's sketches, and transplants from them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

from numpy.random import Generator

from sketchpgm.config.full import FullConfig
from sketchpgm.training.augmentation import OUTLIER_CLASS, LabeledPoints
from sketchpgm.training.samples import TrainingSet
from sketchpgm.training.training_set import TEXT_CLASS_NAMES
from sketchpgm.training.transplantation import transplant_symbols

_BATCHES_PER_ROUND = 10
_TRANSPLANT_BATCHES_PER_ROUND = 7
_DOMAIN_TRANSPLANT_BATCHES_PER_ROUND = 6
_HOSTS_PER_ROUND = 5
_MAX_HOST_COUNT = 400
_USER_SKETCH_WEIGHT = 8  # as a source of old symbols, relative to a generated sketch
_SHAPELESS_CLASS_NAMES = (*TEXT_CLASS_NAMES, "arrow")
"""These, like connectors, cannot take the position of another symbol."""


class LabelledSource(NamedTuple):
    """Labelled sketches, whose classes are those of the original model and then the new ones."""

    training_set: TrainingSet
    batch_count: int
    """In each round."""
    merged_classes: tuple[int, ...] = ()
    """The classes that the loss does not distinguish in these sketches."""


def build_class_sources(
    training_set: TrainingSet,
    config: FullConfig,
    hosts: Sequence[LabeledPoints],
    foreign_sketches: Sequence[LabeledPoints],
    old_class_count: int,
    confusable_classes: Collection[int],
    round_count: int,
    rng: Generator,
) -> list[LabelledSource]:
    """Build the sources that teach new classes, or a writer's style, within the old domain.

    Parameters
    ----------
    training_set : TrainingSet
        The user's sketches.
    config : FullConfig
        With the old classes, followed by the new ones.
    hosts : sequence of LabeledPoints
        Sketches of the old classes, into which the new symbols are transplanted.
    foreign_sketches : sequence of LabeledPoints
        Their outliers are transplanted too, or any unfamiliar shape would become an inlier.
    old_class_count : int
    confusable_classes : collection of int
        The old classes that resemble the new ones. They are transplanted as hard negatives.
    round_count : int
        The length of the training, which determines the number of transplants.
    rng : Generator

    Returns
    -------
    list of LabelledSource
    """
    labels = _list_rigid_classes(config)
    old_labels = [label for label in labels if label < old_class_count]
    new_labels = labels[len(old_labels) :]
    if not (new_labels and hosts):
        return [LabelledSource(training_set, _BATCHES_PER_ROUND)]
    sketches = list(training_set.sketches)
    negative_labels = [k for k in old_labels if k in confusable_classes] or old_labels
    # Old classes are transplanted too, or a loose connection would identify the new classes.
    passes = [
        (sketches, old_labels),
        ([*hosts, *sketches * _USER_SKETCH_WEIGHT], negative_labels),
        (foreign_sketches, [OUTLIER_CLASS]),
        (sketches, new_labels),
        (sketches, new_labels),
    ]
    transplants = _run_transplant_passes(config, passes, hosts, old_labels, round_count, rng)
    transplant_set = replace(training_set, sketches=transplants)
    # Only distillation may separate the old classes, or they would adapt to the few hosts.
    return [
        LabelledSource(training_set, _BATCHES_PER_ROUND - _TRANSPLANT_BATCHES_PER_ROUND),
        LabelledSource(transplant_set, _TRANSPLANT_BATCHES_PER_ROUND, tuple(old_labels)),
    ]


def build_domain_sources(
    training_set: TrainingSet, config: FullConfig, round_count: int, rng: Generator
) -> list[LabelledSource]:
    """Build the sources that teach a new domain. See `build_class_sources` for the parameters."""
    labels, sketches = _list_rigid_classes(config), training_set.sketches
    passes = [(sketches, labels)] * 2
    transplants = _run_transplant_passes(config, passes, sketches, labels, round_count, rng)
    transplant_set = replace(training_set, sketches=transplants)
    return [
        LabelledSource(training_set, _BATCHES_PER_ROUND - _DOMAIN_TRANSPLANT_BATCHES_PER_ROUND),
        LabelledSource(transplant_set, _DOMAIN_TRANSPLANT_BATCHES_PER_ROUND),
    ]


def _list_rigid_classes(config: FullConfig) -> list[int]:
    excluded_names = {*config.connectors, *_SHAPELESS_CLASS_NAMES}
    return [k for k, name in enumerate(config.classes) if name not in excluded_names]


def _run_transplant_passes(
    config: FullConfig,
    passes: Sequence[tuple[Sequence[LabeledPoints], Collection[int]]],
    hosts: Sequence[LabeledPoints],
    replaceable_labels: Collection[int],
    round_count: int,
    rng: Generator,
) -> list[LabeledPoints]:
    """Copy `hosts`, and in each pass insert the symbols of some classes from some sketches."""
    host_count = min(_HOSTS_PER_ROUND * round_count, _MAX_HOST_COUNT)
    sketches = list(islice(cycle(hosts), max(host_count, len(hosts))))
    allows_rotation = config.symmetry.turn is True
    for sources, labels in passes:
        sketches = transplant_symbols(
            sources, labels, sketches, replaceable_labels, allows_rotation, rng, distorts=True
        )
    return sketches
