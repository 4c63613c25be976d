"""Interpretation of one entry under `models`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.names import match_name
from sketchpgm._utils.plugins import ESTIMATOR_PLUGINS
from sketchpgm._utils.yaml_document import ConfigDocument
from sketchpgm.config.loading import load_config, override
from sketchpgm.config.schema import Config
from sketchpgm.errors import ConfigError, InkError
from sketchpgm.experiments.arms import SCORING_KEYS
from sketchpgm.experiments.data import find_data_path
from sketchpgm.experiments.external import (
    CustomEstimator,
    ExternalModel,
    PredictionFile,
    TrainedModel,
    is_estimator,
)
from sketchpgm.experiments.schema import DataUsage
from sketchpgm.io.reading import read
from sketchpgm.recognizer import Recognizer

_SOURCE_KEYS = ("estimator", "trained", "bundled", "predictions")
_COMMON_KEYS = ("extends", *SCORING_KEYS)
_ALLOWED_KEYS = {
    "estimator": ("parameters", *_COMMON_KEYS, *DataUsage.model_fields),
    "trained": (*_COMMON_KEYS, "test_ink"),
    "bundled": (*_COMMON_KEYS, "test_ink"),
    "predictions": (*_COMMON_KEYS, "test_ink"),
}


def expand_model_shorthand(name: str, settings: Any) -> Mapping[Any, Any]:
    """Convert any value of `models[name]` to the equivalent mapping."""
    if isinstance(settings, Recognizer):
        if settings.__sklearn_is_fitted__():
            return {"trained": settings}
        if type(settings) is Recognizer:
            settings = load_config(settings.config)
    if isinstance(settings, Config):
        return settings.model_dump()
    if isinstance(settings, Mapping):
        return settings
    if is_estimator(settings) or callable(settings):
        return {"estimator": settings}
    source = settings or name
    return {"trained" if str(source).lower().endswith(".model") else "extends": source}


def parse_model_settings(
    document: ConfigDocument,
    location: str,
    search_directories: Sequence[Path],
    is_yaml: bool,
) -> tuple[Config | None, DataUsage, ExternalModel | None]:
    """Validate one model's settings, and load the files that they name.

    Parameters
    ----------
    document : ConfigDocument
        The result of `expand_model_shorthand`, with its line numbers.
    location : str
        The prefix of error messages about the model as a whole.
    search_directories : sequence of Path
        The directories in which files are looked up. The last is that of the experiment file.
    is_yaml : bool
        Whether the settings were read from a file, in which every scalar is a string.

    Returns
    -------
    config : Config or None
        None for an estimator or a prediction file that sets no config key.
    usage : DataUsage
    external : CustomEstimator, TrainedModel, PredictionFile or None

    Raises
    ------
    SketchpgmError
        If a key, a value or a named file is invalid.
    """
    settings = dict(document.data)
    sources = _pop_keys(settings, _SOURCE_KEYS)
    if len(sources) > 1:
        raise ConfigError(f"{location}: set only one of {' and '.join(sources)}")
    source_key = next(iter(sources), None)
    for key in settings if source_key else ():
        allowed_keys = _ALLOWED_KEYS[str(source_key)]
        if not match_name(str(key).partition(".")[0], allowed_keys):
            raise ConfigError(
                f"{document.format_location((key,))}: has no effect with `{source_key}`, which "
                f"accepts only {', '.join(allowed_keys)}"
            )
    usage_settings = _pop_keys(settings, tuple(DataUsage.model_fields))
    usage = replace(document, data=usage_settings).validate_schema(DataUsage)
    external, config = None, None
    if source_key:
        with add_error_context(location):
            parameters = _pop_parameters(settings)
            parameters = convert_yaml_scalars(parameters) if is_yaml else parameters
            external = _load_external_model(
                source_key, sources[source_key], parameters, search_directories
            )
    if isinstance(external, TrainedModel) and not match_name("extends", list(map(str, settings))):
        config = override(external.recognizer.config_, settings, location)
    elif list(settings) == ["extends"]:
        with add_error_context(location):  # The shorthand has no line for `extends`.
            config = load_config(settings["extends"], search_directories[-1])
    elif settings or not external:
        config = load_config(replace(document, data=settings), search_directories[-1])
    return config, usage, external


def convert_yaml_scalars(value: Any) -> Any:
    """Convert the strings nested in `value` that spell a number or a boolean."""
    if isinstance(value, dict):
        return {key: convert_yaml_scalars(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(convert_yaml_scalars, value))
    if not isinstance(value, str):
        return value
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def _pop_keys(settings: dict[Any, Any], names: Sequence[str]) -> dict[str, Any]:
    """Remove the keys that match `names` from `settings`, and return them under those names."""
    popped = {}
    for key in list(settings):
        if name := match_name(str(key), names):
            popped[name] = settings.pop(key)
    return popped


def _pop_parameters(settings: dict[Any, Any]) -> dict[str, Any]:
    """Remove `parameters` and the keys `parameters.NAME` from `settings`, and merge them."""
    parameters = _pop_keys(settings, ["parameters"]).get("parameters") or {}
    if not isinstance(parameters, Mapping):
        raise ConfigError(f"`parameters` must be a mapping, not {format_value(parameters)}")
    dotted_keys = [key for key in settings if str(key).lower().startswith("parameters.")]
    return {**parameters, **{key.partition(".")[2]: settings.pop(key) for key in dotted_keys}}


def _load_external_model(
    key: str, source: Any, parameters: Mapping[str, Any], search_directories: Sequence[Path]
) -> ExternalModel:
    is_name = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_name else _describe_object(source)
    if key == "estimator" and source is not None:
        source = ESTIMATOR_PLUGINS.load_plugin(name) if is_name else source
        return CustomEstimator(name, source).with_parameters(parameters)
    if key == "trained" and isinstance(source, Recognizer) and source.__sklearn_is_fitted__():
        return TrainedModel(key, name, source)
    if not is_name:
        expected = "a name" if key in ("estimator", "bundled") else "the path of a file"
        raise ConfigError(f"`{key}` must be {expected}, not {format_value(source)}")
    if key == "bundled":
        return TrainedModel(key, name, Recognizer.bundled(name))
    path = find_data_path([name], search_directories)
    if key == "trained":
        return TrainedModel(key, name, Recognizer.load(path), path)
    predictions = {sketch.id: sketch for sketch in read(path)}
    if not any(sketch.objects for sketch in predictions.values()):
        raise InkError(f"{path}: no sketch has predicted `objects`")
    return PredictionFile(name, predictions, path)


def _describe_object(value: Any) -> str:
    return f"<Python object {getattr(value, '__qualname__', type(value).__qualname__)}>"
