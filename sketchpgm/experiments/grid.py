"""Application of a grid point to an arm's config, data usage, generator or estimator."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.names import match_name, normalize_name
from sketchpgm._utils.yaml_document import ConfigDocument
from sketchpgm.config.loading import flatten_settings, override
from sketchpgm.errors import ConfigError
from sketchpgm.experiments.arms import Arm
from sketchpgm.experiments.external import CustomEstimator
from sketchpgm.experiments.model_settings import convert_yaml_scalars
from sketchpgm.experiments.schema import DataUsage, GeneratorArguments

_ROLE_BY_SECTION = {
    "generator": "data",
    "data.generator": "data",
    "protocol.test.generator": "test",
}
"""The field of `ArmData` that a grid key's prefix refers to."""


def parse_parameter_name(key: str) -> str | None:
    """Return NAME for the grid key `parameters.NAME`, and None for any other key."""
    section, _, name = key.partition(".")
    return name if normalize_name(section) == "parameters" else None


def apply_grid_point(
    arm: Arm, grid_point: Mapping[str, Any], document: ConfigDocument, is_yaml: bool
) -> Arm:
    """Set and validate the values of a grid point.

    Parameters
    ----------
    arm : Arm
        An arm without a grid point. It is not modified.
    grid_point : mapping
        The value of each grid key.
    document : ConfigDocument
        The experiment, which provides line numbers.
    is_yaml : bool
        Whether the values were read from a file, in which every scalar is a string.

    Returns
    -------
    Arm

    Raises
    ------
    ConfigError
        If a key or a value is invalid.
    """
    columns = {}
    for key, value in grid_point.items():
        location = document.format_location(("grid", key))
        if name := parse_parameter_name(key):
            key, value = f"parameters.{name}", convert_yaml_scalars(value) if is_yaml else value
            if isinstance(arm.external, CustomEstimator):
                with add_error_context(location):
                    arm = replace(arm, external=arm.external.with_parameters({name: value}))
        elif normalize_name(key).rpartition(".")[0] in _ROLE_BY_SECTION:
            key = normalize_name(key)
            arm, value = _set_generator_argument(arm, key, value, location)
        else:
            arm, key, value = _set_model_key(arm, key, value, location)
        is_scalar = isinstance(value, str | int | float)
        columns[key] = value if is_scalar else json.dumps(value, default=repr)
    return replace(arm, grid_point=columns)


def _set_generator_argument(arm: Arm, key: str, value: Any, location: str) -> tuple[Arm, Any]:
    """Return the changed arm and the validated value."""
    section, _, name = key.rpartition(".")
    role = _ROLE_BY_SECTION[section]
    source = getattr(arm.sources, role)
    if source is None or source.generator is None:
        raise ConfigError(f"{location}: the experiment does not set `{section}`")
    document = ConfigDocument(source.generator.model_dump() | {name: value}, location)
    generator = document.validate_schema(GeneratorArguments)
    sources = arm.sources._replace(**{role: source.model_copy(update={"generator": generator})})
    return replace(arm, sources=sources), getattr(generator, name)


def _set_model_key(arm: Arm, key: str, value: Any, location: str) -> tuple[Arm, str, Any]:
    """Return the changed arm, the column name and the validated value."""
    if usage_key := match_name(key, DataUsage.model_fields):
        document = ConfigDocument(arm.usage.model_dump() | {usage_key: value}, location)
        usage = document.validate_schema(DataUsage)
        return replace(arm, usage=usage), usage_key, getattr(usage, usage_key)
    config = override(arm.config, {key: value}, location)
    settings = flatten_settings(config.model_dump(mode="json"))
    key = match_name(key, settings) or key
    # The result tables already have columns named `model` and `seed`.
    column = f"config.{key}" if key in ("model", "seed") else key
    return replace(arm, config=config), column, settings.get(key, value)
