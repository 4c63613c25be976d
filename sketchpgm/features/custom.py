"""Users' own feature functions for the paper's model."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import match_name
from sketchpgm._utils.plugins import FEATURE_PLUGINS
from sketchpgm.config.paper import BUILTIN_FEATURE_NAMES
from sketchpgm.errors import ConfigError
from sketchpgm.geometry.segmentation import Primitives


def register_feature(name: str, function: Callable[[Primitives], ArrayLike]) -> None:
    """Make `name` valid in the config key `features`. A second call replaces the function.

    Parameters
    ----------
    name : str
        The feature's name. A model file stores only this name, so a program must register the
        function again before it loads the model.
    function : callable
        Maps the T primitives of a sketch to finite numbers of shape (T,).

    Raises
    ------
    ConfigError
        If `name` is blank or built in, or `function` is not callable.
    """
    if not isinstance(name, str) or not name.strip() or match_name(name, BUILTIN_FEATURE_NAMES):
        raise ConfigError(
            f"name must be a non-blank string that is not a built-in feature, not {name!r}"
        )
    if not callable(function):
        raise ConfigError(f"function must be callable, not {format_value(function)}")
    FEATURE_PLUGINS.registered[name.strip()] = function


def compute_custom_feature(name: str, primitives: Primitives) -> FloatArray:
    """Apply a registered or installed feature function, and validate its result.

    Parameters
    ----------
    name : str
        The feature's name.
    primitives : Primitives
        The T primitives of a sketch.

    Returns
    -------
    ndarray of shape (T,)

    Raises
    ------
    ConfigError
        If the function is unknown, or does not return T finite numbers.
    """
    if not len(primitives):
        return np.empty(0)
    result = FEATURE_PLUGINS.load_plugin(name)(primitives)
    values = np.asarray(result)
    if values.dtype.kind not in "biuf" or values.shape != (len(primitives),):
        raise ConfigError(
            f"the feature {name!r} must return one number per primitive, with shape "
            f"({len(primitives)},), but returned {values.dtype} with shape {values.shape}"
        )
    if len(invalid_indices := np.flatnonzero(~np.isfinite(values))):
        index = invalid_indices[0]
        raise ConfigError(
            f"the feature {name!r} must be finite, but is {values[index]} for primitive {index}"
        )
    return values.astype(np.float64)
