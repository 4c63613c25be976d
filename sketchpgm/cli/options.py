"""Arguments and options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from sketchpgm.errors import ConfigError

InkArgument = Annotated[list[Path], typer.Argument(metavar="INK", help="Ink files or directories.")]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        "-m",
        metavar="MODEL",
        help="Model file, or analog, logic or flowcharts. [default: selected for each sketch]",
    ),
]
QuietOption = Annotated[bool, typer.Option("--quiet", "-q", help="Hide the progress bar.")]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", "-j", help="Number of worker processes; -1 uses one per CPU core."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Address of a Dask scheduler to run on."),
]


def resolve_model_path(model: str) -> Path:
    """Return the file that a MODEL argument names. A file takes precedence over a bundled model.

    Raises
    ------
    ModelError
        If `model` is a bare word that is neither a path nor the name of a bundled model.
    """
    from sketchpgm._utils.error_context import add_error_context
    from sketchpgm._utils.names import match_name
    from sketchpgm.model.bundled import BUNDLED_DOMAINS, get_bundled_path

    path = Path(model)
    # A directory such as `logic/` often holds the ink, and must not hide the bundled model.
    is_path = path.is_file() if match_name(model, BUNDLED_DOMAINS) else path.exists()
    if is_path or not model.isalnum():
        return path
    with add_error_context(f"{model}: no such file"):
        return get_bundled_path(model)


def parse_overrides(assignments: Iterable[str] | None) -> dict[str, Any]:
    """Parse the `KEY=VALUE` arguments of `--set`. Each value is YAML.

    Raises
    ------
    ConfigError
        If an assignment has no `=`, or its value is not valid YAML.
    """
    from sketchpgm._utils.error_context import add_error_context
    from sketchpgm._utils.yaml_document import parse_yaml_value

    overrides = {}
    for assignment in assignments or ():
        key, separator, value = assignment.partition("=")
        with add_error_context(f"--set {assignment}"):
            if not separator:
                raise ConfigError("expected KEY=VALUE, such as sizes.states=4")
            overrides[key] = parse_yaml_value(value)
    return overrides
