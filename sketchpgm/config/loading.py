"""Loading configs by name or path, resolving `extends`, and overriding keys."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sketchpgm._utils.config_files import find_config_file
from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.names import match_name
from sketchpgm._utils.paths import PathLike
from sketchpgm._utils.yaml_document import ConfigDocument, read_yaml_document
from sketchpgm.config.schema import Config
from sketchpgm.errors import ConfigError

ConfigSource = PathLike | Mapping[str, Any] | Config

_MAX_EXTENDS_DEPTH = 8


def load_config(source: ConfigSource | ConfigDocument, base_directory: Path = Path()) -> Config:
    """Load and validate a config.

    Parameters
    ----------
    source : str, path, mapping, Config or ConfigDocument
        The name of a built-in config such as "paper", the path of a YAML file, or the settings.
    base_directory : Path
        The directory that a relative path is resolved against.

    Returns
    -------
    Config
        The settings, merged over those of the config that they extend.

    Raises
    ------
    ConfigError
        If a file is missing or a key or value is invalid. The message gives its location.
    """
    if isinstance(source, Config):
        return source
    inherited: dict[str, Any] = {}
    for document in reversed(_resolve_extends(source, base_directory)):
        merged = replace(document, data=_merge_settings(inherited, document.data))
        config = merged.validate_schema(Config)
        inherited = config.model_dump()
    return config


def list_config_files(name: PathLike) -> list[Path]:
    """Return the path of the config `name`, followed by those of the configs that it extends."""
    return [Path(document.source_name) for document in _resolve_extends(name, Path())]


def override(config: Config, changes: Mapping[str, Any], source_name: str = "config") -> Config:
    """Return a copy of a config with some values replaced.

    Parameters
    ----------
    config : Config
        The config to copy.
    changes : mapping
        The new values, under nested keys or dotted keys such as `sizes.states`.
    source_name : str
        The origin of `changes`, for error messages.

    Returns
    -------
    Config

    Raises
    ------
    ConfigError
        If a key or value in `changes` is invalid.
    """
    settings = _merge_settings(config.model_dump(), changes)
    return ConfigDocument(settings, source_name).validate_schema(Config)


def flatten_settings(settings: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    """Return nested `settings` under keys joined by `separator`. Maps of classes stay whole."""
    flattened: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and key not in ("label_map", "diagram"):
            section = flatten_settings(value, separator)
            flattened |= {f"{key}{separator}{subkey}": section[subkey] for subkey in section}
        else:
            flattened[key] = value
    return flattened


def _resolve_extends(
    source: PathLike | Mapping[str, Any] | ConfigDocument, base_directory: Path
) -> list[ConfigDocument]:
    """Return the document of `source` and then its ancestors, without their `extends` keys."""
    documents: list[ConfigDocument] = []
    location = ""
    while True:
        with add_error_context(location):
            if len(documents) > _MAX_EXTENDS_DEPTH:
                raise ConfigError(
                    f"the `extends` chain is cyclic or longer than {_MAX_EXTENDS_DEPTH} configs"
                )
            if isinstance(source, ConfigDocument):
                document = source
            elif isinstance(source, Mapping):
                document = ConfigDocument(source)
            elif isinstance(source, str | os.PathLike):
                path = find_config_file(source, base_directory)
                document, base_directory = read_yaml_document(path), path.parent
            else:
                raise ConfigError(
                    f"a config must be a name, path or dict, not {format_value(source)}"
                )
        settings = dict(document.data)
        documents.append(replace(document, data=settings))
        if not (key := match_name("extends", list(map(str, settings)))):
            return documents
        source, location = settings.pop(key), document.format_location((key,))


def _merge_settings(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge `changes` into a copy of `base` recursively, expanding dotted keys."""
    merged = dict(base)
    for raw_key, value in changes.items():
        head, dot, tail = str(raw_key).partition(".")
        key = match_name(head, base) or head
        if dot:
            value = {tail: value}
        if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            # Labels may contain dots, so the keys of a label map are not expanded.
            is_label_map = key == "label_map"
            value = (
                {**merged[key], **value} if is_label_map else _merge_settings(merged[key], value)
            )
        merged[key] = value
    return merged
