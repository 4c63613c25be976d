"""Selects the training procedure of the model that a config names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sketchpgm._utils.numba_startup import register_compilation_notice
from sketchpgm.config.schema import Config
from sketchpgm.ink import InkObject, Sketch
from sketchpgm.ink.references import renumber_objects
from sketchpgm.io.reading import read
from sketchpgm.model.base import Model
from sketchpgm.model.classes import relabel_sketches, restrict_config


def train_model(
    config: Config, classes: Sequence[str], sketches: Sequence[Sketch], progress: bool
) -> Model:
    """Train the model that `config.model` names.

    Parameters
    ----------
    config : Config
        The config as the user wrote it.
    classes : sequence of str
        The result of `find_classes`.
    sketches : sequence of Sketch
        The training data, before the label map.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Model
    """
    register_compilation_notice()
    model_config = restrict_config(config, classes)
    labelled_sketches = _prepare_sketches(config, classes, sketches)
    if config.model == "paper":
        from sketchpgm.training.paper import train_paper_model

        return train_paper_model(model_config, classes, labelled_sketches, progress)
    from sketchpgm.training.full import train_full_model

    return train_full_model(model_config, classes, labelled_sketches, progress)


def build_model_variant(model: Model, config: Config, sketches: Iterable[Sketch]) -> Model:
    """Adapt a trained model to other `stages` or `interspersing` settings.

    Parameters
    ----------
    model : Model
        A model that was trained with the same training key as `config`.
    config : Config
        The new config.
    sketches : iterable of Sketch
        The training data, before the label map.

    Returns
    -------
    Model
        A full model with a re-estimated DBN. The paper's model has no stages and is returned as is.
    """
    from sketchpgm.model.full import FullModel
    from sketchpgm.training.full import build_full_variant

    if not isinstance(model, FullModel):
        return model
    labelled_sketches = _prepare_sketches(config, model.classes, read(sketches or []))
    return build_full_variant(model, restrict_config(config, model.classes), labelled_sketches)


def _prepare_sketches(
    config: Config, classes: Sequence[str], sketches: Sequence[Sketch]
) -> list[Sketch]:
    """Apply the label map, and drop the objects not in `classes` and the sketches left empty."""
    restricted_sketches = (
        replace(sketch, objects=renumber_objects(_select_objects(sketch, classes)))
        for sketch in relabel_sketches(config, classes, sketches)
    )
    return [sketch for sketch in restricted_sketches if sketch.objects]


def _select_objects(sketch: Sketch, classes: Sequence[str]) -> dict[int, InkObject]:
    return {index: obj for index, obj in enumerate(sketch.objects) if obj.label in classes}
