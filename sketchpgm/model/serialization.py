"""Conversion between a trained model with its config and the content of a model file."""

from collections.abc import Mapping, Sequence

import numpy as np

from sketchpgm._utils.numba_startup import register_compilation_notice
from sketchpgm.config.loading import override
from sketchpgm.config.schema import Config
from sketchpgm.errors import ModelError, SketchpgmError
from sketchpgm.model.base import Model
from sketchpgm.model.classes import restrict_config
from sketchpgm.model.storage import pack_model, unpack_model


def serialize_model(config: Config, model: Model) -> bytes:
    """Return the content of a model file for `model` and the `config` that it was trained with."""
    metadata = {"config": config.model_dump(mode="json"), "classes": model.classes}
    return pack_model(metadata, model.to_arrays())


def deserialize_model(content: bytes) -> tuple[Config, Model]:
    """Restore a model from the content of a model file.

    Parameters
    ----------
    content : bytes
        The result of `serialize_model`.

    Returns
    -------
    config : Config
    model : Model

    Raises
    ------
    ModelError
        If the content is corrupt, has a newer format, or has arrays that do not match its config.
    """
    metadata, arrays = unpack_model(content)
    register_compilation_notice()
    try:
        config, classes = override(Config(), metadata["config"]), tuple(metadata["classes"])
        return config, _restore_model(restrict_config(config, classes), classes, arrays)
    except (SketchpgmError, ValueError, LookupError, TypeError, AttributeError) as error:
        is_plugin_missing = str(error).startswith("config, features: unknown feature")
        cause = (
            "requires a custom feature" if is_plugin_missing else "damaged, or from a newer version"
        )
        raise ModelError(f"{cause} ({error})") from None


def _restore_model(
    config: Config, classes: Sequence[str], arrays: Mapping[str, np.ndarray]
) -> Model:
    """Import only the model that `config.model` names, and build it from `arrays`."""
    if config.model == "paper":
        from sketchpgm.model.paper import PaperModel

        return PaperModel.from_arrays(config, classes, arrays)
    from sketchpgm.model.full import FullModel

    return FullModel.from_arrays(config, classes, arrays)
