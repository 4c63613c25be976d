"""Fine-tune a full model: select the training data, and assemble the result."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sketchpgm._utils.names import match_name
from sketchpgm.config.schema import Config
from sketchpgm.errors import ConfigError, InkError, ModelError
from sketchpgm.ink import Sketch
from sketchpgm.ink.marks import find_marked_connectors
from sketchpgm.model.base import Model
from sketchpgm.model.classes import relabel_sketches, restrict_config
from sketchpgm.model.full import FullModel
from sketchpgm.model.full.unknown_ink import compute_outlier_weight
from sketchpgm.training.fine_tuning.labels import (
    add_pseudo_labels,
    extend_config,
    find_confusable_classes,
    is_new_domain,
    rename_text_class,
    reset_domain_settings,
)
from sketchpgm.training.fine_tuning.networks import Schedule, fine_tune_networks
from sketchpgm.training.fine_tuning.rehearsal import (
    build_rehearsal_set,
    generate_foreign_sketches,
    generate_rehearsal_sketches,
)
from sketchpgm.training.fine_tuning.sources import build_class_sources, build_domain_sources
from sketchpgm.training.fine_tuning.tables import extend_tables
from sketchpgm.training.full import estimate_tables, quantize_weights
from sketchpgm.training.training_set import build_training_set

MAX_EFFORT = 100
_REHEARSAL_SKETCHES_PER_BATCH = 0.6
_REHEARSAL_SKETCH_COUNT_RANGE = (8, 160)
_FOREIGN_SKETCH_RATIO = 0.15  # of each other domain, relative to the model's own
_CLASS_SCHEDULE = Schedule(round_count=20, learning_rate=0.01, rehearsal_batch_count=6, decay=0.15)
_STYLE_SCHEDULE = _CLASS_SCHEDULE._replace(round_count=12, learning_rate=0.005)
_DOMAIN_SCHEDULE = Schedule(round_count=34, learning_rate=0.01, rehearsal_batch_count=2, decay=0.1)


def fine_tune_model(
    config: Config,
    model: Model,
    sketches: Sequence[Sketch],
    connectors: Iterable[str],
    effort: float,
    progress: bool,
) -> tuple[Config, FullModel]:
    """Fine-tune a copy of `model`. `Recognizer.fine_tune` documents the options and the errors.

    Parameters
    ----------
    config : Config
        The config that `model` was trained with.
    model : Model
        Not modified.
    sketches : sequence of Sketch
        The user's sketches, before the label map.
    connectors : iterable of str
    effort : float
    progress : bool

    Returns
    -------
    config : Config
        With the new classes.
    model : FullModel
    """
    if not isinstance(model, FullModel):
        raise ModelError(
            f"fine-tuning requires `model: full`, got `model: {config.model}`; "
            "train this model again on all the sketches"
        )
    if not (isinstance(effort, int | float) and 0 < effort <= MAX_EFFORT):
        raise ConfigError(f"effort must be above 0 and at most {MAX_EFFORT}, got {effort!r}")
    connectors = [connectors] if isinstance(connectors, str) else list(connectors)
    for name in find_marked_connectors(sketches):
        if not match_name(name, [*model.classes, *connectors, *config.label_map]):
            connectors.append(name)
    mapped_sketches = relabel_sketches(config, model.classes, sketches)
    all_connectors = [*config.connectors, *connectors]
    changes_domain = is_new_domain(mapped_sketches, model.classes, all_connectors)
    if changes_domain:
        labels = {obj.label for sketch in mapped_sketches for obj in sketch.objects}
        config, model = rename_text_class(config, model, labels)
        config = reset_domain_settings(config, labels, all_connectors)
    config, classes = extend_config(config, model.classes, sketches, connectors)
    sketches = [sketch for sketch in relabel_sketches(config, classes, sketches) if sketch.objects]
    model_config = restrict_config(config, classes)
    sketches = [add_pseudo_labels(model, sketch) for sketch in sketches]
    training_set = build_training_set(model_config, classes, sketches)
    if not training_set.sketches:
        raise InkError("no labels: no labelled object in `sketches` contains a point")
    # The old classes were learnt with the old tolerance, so only a new domain may reduce it.
    tolerance = min(training_set.tolerance, model.tolerance) if changes_domain else model.tolerance
    training_set = replace(training_set, tolerance=tolerance)

    schedule = _select_schedule(changes_domain, classes != model.classes, effort)
    round_count = schedule.round_count
    sketch_count = _REHEARSAL_SKETCHES_PER_BATCH * schedule.rehearsal_batch_count * round_count
    sketch_count = int(np.clip(sketch_count, *_REHEARSAL_SKETCH_COUNT_RANGE))
    rehearsal_sketches, is_same_domain = generate_rehearsal_sketches(model, sketch_count)
    rehearsal_set = replace(build_rehearsal_set(model, rehearsal_sketches), tolerance=tolerance)

    rng = np.random.default_rng(model.config.seed)
    if changes_domain:
        sources = build_domain_sources(training_set, model_config, round_count, rng)
    else:
        hosts = (rehearsal_set if is_same_domain else training_set).sketches
        foreign_count = max(1, round(sketch_count * _FOREIGN_SKETCH_RATIO))
        foreign_set = build_rehearsal_set(
            model, generate_foreign_sketches(model, classes, foreign_count)
        )
        sources = build_class_sources(
            training_set,
            model_config,
            hosts,
            foreign_set.sketches,
            len(model.classes),
            find_confusable_classes(model, sketches),
            round_count,
            rng,
        )
        chunks = [*rehearsal_set.sketches, *foreign_set.sketches]
        rehearsal_set = replace(rehearsal_set, sketches=chunks)
    members = fine_tune_networks(model, sources, rehearsal_set, schedule, rng, progress)

    decoder, interruption, outlier_weight = model.decoder, model.interruption, model.outlier_weight
    counted_sketches = sketches + rehearsal_sketches * is_same_domain
    if changes_domain:
        decoder, interruption = estimate_tables(model_config, classes, counted_sketches, tolerance)
        symbol_count = sum(obj.label not in all_connectors for s in sketches for obj in s.objects)
        # The networks have seen far more ink than these symbols, hence the square root.
        outlier_weight = min(outlier_weight, compute_outlier_weight(symbol_count) ** 0.5)
    elif classes != model.classes:
        decoder, interruption = extend_tables(model, model_config, classes, counted_sketches)
    return config, replace(
        model,
        config=model_config,
        classes=classes,
        tolerance=tolerance,
        graph_networks=[quantize_weights(member.network) for member in members],
        decoder=decoder,
        symbol_density=None,
        candidate_classifiers=[quantize_weights(member.classifier) for member in members],
        interruption=interruption,
        outlier_weight=outlier_weight,
    )


def _select_schedule(changes_domain: bool, has_new_classes: bool, effort: float) -> Schedule:
    schedule = _CLASS_SCHEDULE if has_new_classes else _STYLE_SCHEDULE
    schedule = _DOMAIN_SCHEDULE if changes_domain else schedule
    return schedule._replace(round_count=max(1, round(schedule.round_count * effort)))
