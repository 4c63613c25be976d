"""The conversion of an `EmissionFamily` from and to the key `emission`."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import format_suggestion, match_name, normalize_name
from sketchpgm._utils.schema import FieldValueError
from sketchpgm._utils.yaml_document import QuotedString
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.distributions.full_covariance import FullCovarianceMixture
from sketchpgm.dbn.distributions.linear_gaussian import LinearGaussian
from sketchpgm.dbn.distributions.mixture import Mixture
from sketchpgm.dbn.distributions.poisson import Poisson
from sketchpgm.dbn.distributions.probability import validate_size
from sketchpgm.dbn.serialization.arrays import parse_array, parse_number, serialize_array
from sketchpgm.dbn.serialization.schema import locate_errors
from sketchpgm.dbn.serialization.states import Axis, parse_literal
from sketchpgm.errors import NetworkError

type Families = Mapping[str, type[EmissionFamily]]

BUILTIN_FAMILIES: Families = {
    "gaussian": Mixture,
    "full_covariance_gaussian": FullCovarianceMixture,
    "poisson": Poisson,
    "linear_gaussian": LinearGaussian,
}
_DEFAULT_SIZES = {"features": 1, "components": 1}
_MINIMUM_SIZES = {"features": 1, "components": 1, "lags": 0}
_AXIS_TITLES = {
    "weights": ("components",),
    "means": ("components", "features"),
    "variances": ("components", "features"),
    "covariances": ("components", "features", "features"),
    "rates": ("features",),
    "intercepts": ("features",),
    "coefficients": ("features", "regressors"),
}


def parse_emission(
    name: str,
    value: object,
    axes: Sequence[Axis],
    families: Families,
    reserve_entries: Callable[[int], None],
) -> EmissionFamily:
    """Build the emission `name`.

    Parameters
    ----------
    name : str
    value : str or dict
        The family's name, or the family with its settings and, optionally, its parameters.
    axes : sequence of Axis
        Those of the parents.
    families : mapping
        The classes that the file may name.
    reserve_entries : callable
        Called with the size of the parameters before they are allocated. It may raise an error.

    Returns
    -------
    EmissionFamily
    """
    entries = value if isinstance(value, dict) else {"family": value}
    keys = {normalize_name(key): key for key in entries}
    if len(keys) < len(entries):
        raise NetworkError(f"a key is given twice, among {list(entries)}; remove one")
    values = {key: entries[spelling] for key, spelling in keys.items()}
    with locate_errors("family"):
        family_class = _find_family(values.pop("family", None), families)
    defaults = _get_default_settings(family_class)
    settings = {key: size for key, size in _DEFAULT_SIZES.items() if key in defaults}
    for key in defaults:
        if (setting := values.pop(normalize_name(key), None)) is not None:
            with locate_errors(key):
                settings[key] = _parse_setting(name, key, setting)
    shape = [len(axis) for axis in axes]
    reserve_entries(math.prod(shape) * _estimate_row_size(family_class, settings))
    try:
        emission = family_class(name, shape, **settings)
    except TypeError as error:
        raise NetworkError(f"invalid settings {format_value(settings)}: {error}") from None
    for key in values:
        if match_name(key, emission.to_arrays()) is None:
            hint = format_suggestion(key, [*defaults, *emission.to_arrays()])
            raise FieldValueError(f"unknown key {format_value(key)}; {hint}", key)
    if values:
        emission.load_arrays(_parse_parameters(emission, values, axes))
    return emission


def serialize_emission(emission: EmissionFamily, axes: Sequence[Axis | None]) -> dict[str, Any]:
    """Invert `parse_emission`. A family of the user's own is written under its class name."""
    family_class = type(emission)
    names = {builtin: name for name, builtin in BUILTIN_FAMILIES.items()}
    keys: dict[str, Any] = {"family": names.get(family_class, family_class.__name__)}
    defaults, settings = _get_default_settings(family_class), emission.get_settings()
    for key, default in defaults.items():
        setting = np.asarray(settings[key], object).tolist() if key in settings else default
        if setting is inspect.Parameter.empty:
            raise NetworkError(f"{emission.name}: get_settings() must return the argument {key!r}")
        if key in settings and not np.array_equal(setting, default):
            keys[key] = setting
    for key, array in emission.to_arrays().items() if emission.is_initialized else ():
        if not _is_determined(emission, key):
            keys[key] = serialize_array(array, axes)
    return keys


def _find_family(value: object, families: Families) -> type[EmissionFamily]:
    if name := match_name(str(value), families):
        return families[name]
    problem = "this key is required" if value is None else f"unknown family {format_value(value)}"
    raise NetworkError(
        f"{problem}; {format_suggestion(str(value), families)} "
        "(pass a class of your own in load_network's `families`)"
    )


def _get_default_settings(family_class: type[EmissionFamily]) -> dict[str, Any]:
    """Return the constructor's arguments after `name` and `shape`, with their default in a file."""
    _, _, *parameters = inspect.signature(family_class).parameters.values()
    return {
        parameter.name: _DEFAULT_SIZES.get(parameter.name, parameter.default)
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _parse_setting(name: str, key: str, value: object) -> Any:
    if isinstance(value, list):
        return [_parse_setting(name, key, item) for item in value]
    setting = parse_literal(value)
    if key == "inputs":
        return str(value)
    if key in _MINIMUM_SIZES:
        return validate_size(name, key, parse_literal(str(value)), _MINIMUM_SIZES[key])
    if isinstance(setting, str) and not isinstance(value, QuotedString):
        with suppress(NetworkError):
            return parse_number(setting)
    return setting


def _estimate_row_size(family_class: type[EmissionFamily], settings: dict[str, Any]) -> int:
    """Return the size of the largest parameter array, for one configuration of the parents."""
    features, components, lags = (
        validate_size("emission", key, settings.get(key, minimum), minimum)
        for key, minimum in _MINIMUM_SIZES.items()
    )
    columns = 1 if family_class in (Mixture, Poisson) else features * max(lags, 1)
    return components * features * (columns + np.size(settings.get("inputs", ())))


def _is_determined(emission: EmissionFamily, key: str) -> bool:
    """Return whether the parameter has one possible value: it is empty, or a single weight."""
    array = emission.to_arrays()[key]
    is_single_weight = key == "weights" and getattr(emission, "components", None) == 1
    return not array.size or is_single_weight


def _parse_parameters(
    emission: EmissionFamily, values: dict[str, Any], axes: Sequence[Axis]
) -> dict[str, np.ndarray]:
    arrays = emission.to_arrays()
    for key, placeholder in arrays.items():
        if normalize_name(key) in values:
            sizes = placeholder.shape[len(axes) :]
            titles = (("entries",) * len(sizes) + _AXIS_TITLES.get(key, ()))[::-1]
            row_axes = [Axis(titles[i], range(size)) for i, size in enumerate(sizes[::-1])]
            with locate_errors(key):
                if not placeholder.size:
                    raise NetworkError("has no entries; set `lags` or `inputs`, or remove it")
                arrays[key] = parse_array(values[normalize_name(key)], [*axes, *row_axes[::-1]])
        elif not _is_determined(emission, key):
            raise NetworkError(f"`{key}` is missing; give every parameter, or none for `fit`")
    return arrays
