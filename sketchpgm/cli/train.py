"""`sketchpgm train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchpgm.cli.formatting import escape_for_terminal, format_count
from sketchpgm.cli.options import InkArgument, QuietOption, parse_overrides
from sketchpgm.errors import InkError

if TYPE_CHECKING:
    from sketchpgm.ink import Sketch


def train_recognizer(
    config_source: Annotated[
        str,
        typer.Argument(metavar="CONFIG", help="A YAML file, or a built-in name such as default."),
    ],
    ink_paths: InkArgument,
    output_path: Annotated[Path, typer.Option("--output", "-o", help="Model file to write.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a config key: sizes.states=4."),
    ] = None,
    quiet: QuietOption = False,
) -> None:
    """Train a model on labelled ink."""
    from sketchpgm._utils.error_context import add_error_context
    from sketchpgm.config.loading import list_config_files, load_config, override
    from sketchpgm.io.overwrite import reject_input_overwrite
    from sketchpgm.io.reading import read
    from sketchpgm.recognizer import Recognizer

    config = override(load_config(config_source), parse_overrides(assignments), "--set")
    # Validate the output path first, since training may take minutes.
    reject_input_overwrite(output_path, [*ink_paths, *list_config_files(config_source)])
    validate_model_path(output_path)
    sketches = read(ink_paths)
    ink_description = (
        ", ".join(map(str, ink_paths)) if len(ink_paths) <= 3 else f"{ink_paths[0]} and others"
    )
    with add_error_context(f"training {config_source} on {ink_description}"):
        recognizer = Recognizer(config, progress=not quiet).fit(sketches)
    recognizer.save(output_path)
    print_training_summary("Trained", sketches, recognizer.summary(), output_path)


def validate_model_path(output_path: Path) -> None:
    """Raise `InkError` unless a model file can be written at `output_path`."""
    from sketchpgm._utils.paths import is_writable_directory

    if output_path.is_dir() or not is_writable_directory(output_path.expanduser().parent):
        raise InkError(
            f"{output_path}: cannot write the model; --output must be a file "
            "in a writable directory"
        )


def print_training_summary(
    verb: str, sketches: list[Sketch], summary: dict[str, str], output_path: Path
) -> None:
    """Print the number of labelled `sketches`, the model's `summary`, and its file."""
    labelled_count = sum(bool(sketch.objects) for sketch in sketches)
    print(f"{verb} on {format_count(labelled_count, 'labelled sketch')}")
    for key, value in summary.items():
        print(f"  {key}: {escape_for_terminal(value)}")
    print(f"Wrote {output_path}")
