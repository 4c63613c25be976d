"""The lookup of YAML files by path or by built-in name."""

import os
from pathlib import Path

from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.paths import PathLike
from sketchpgm.errors import ConfigError

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
BUILTIN_CONFIG_DIRECTORY = next(
    filter(Path.is_dir, [_PACKAGE_DIRECTORY / "configs", _PACKAGE_DIRECTORY.parent / "configs"])
)
"""Inside the package in a wheel, and next to it in a checkout."""


def find_config_file(
    name: PathLike,
    base_directory: Path = Path(),
    builtin_directory: Path = BUILTIN_CONFIG_DIRECTORY,
) -> Path:
    """Resolve a path or a built-in name to a YAML file. An existing path takes precedence.

    Parameters
    ----------
    name : str or path
        A path, or the stem of a file in `builtin_directory`.
    base_directory : Path
        The directory that a relative path is resolved against.
    builtin_directory : Path
        The directory of the built-in files.

    Returns
    -------
    Path

    Raises
    ------
    ConfigError
        If neither file exists.
    """
    path = base_directory / Path(name).expanduser()
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 - never raises on an invalid name
        return path
    builtin_names = sorted(file.stem for file in builtin_directory.glob("*.yaml"))
    stem = os.fspath(name).removesuffix(".yaml").removeprefix(f"{builtin_directory.name}/")
    if builtin_name := match_name(stem, builtin_names):
        return builtin_directory / f"{builtin_name}.yaml"
    raise ConfigError(
        f"{name}: no such file or built-in name; {format_suggestion(stem, builtin_names)}"
    )
