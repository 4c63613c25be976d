"""`sketchpgm fine-tune`."""

from pathlib import Path
from typing import Annotated

import typer

from sketchpgm.cli.options import InkArgument, QuietOption, resolve_model_path
from sketchpgm.cli.train import print_training_summary, validate_model_path


def fine_tune_recognizer(
    model_name: Annotated[
        str, typer.Argument(metavar="MODEL", help="Model file, or analog, logic or flowcharts.")
    ],
    ink_paths: InkArgument,
    output_path: Annotated[Path, typer.Option("--output", "-o", help="Model file to write.")],
    connectors: Annotated[
        list[str] | None,
        typer.Option("--connector", metavar="CLASS", help="A new class that joins symbols."),
    ] = None,
    effort: Annotated[float, typer.Option(help="Multiplies the number of training steps.")] = 1.0,
    quiet: QuietOption = False,
) -> None:
    """Teach a trained model from a few labelled sketches."""
    from sketchpgm._utils.error_context import add_error_context
    from sketchpgm.io.overwrite import reject_input_overwrite
    from sketchpgm.io.reading import read
    from sketchpgm.recognizer import Recognizer

    model_path = resolve_model_path(model_name)
    reject_input_overwrite(output_path, [*ink_paths, model_path])
    validate_model_path(output_path)
    original, sketches = Recognizer.load(model_path), read(ink_paths)
    original.progress = not quiet
    ink_description = f"{ink_paths[0]}{' and others' * (len(ink_paths) > 1)}"
    with add_error_context(f"fine-tuning {model_name} on {ink_description}"):
        recognizer = original.fine_tune(sketches, connectors=connectors or (), effort=effort)
    recognizer.save(output_path)
    print_training_summary("Fine-tuned", sketches, recognizer.summary(), output_path)
