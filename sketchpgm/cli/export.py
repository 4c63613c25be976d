"""`sketchpgm export`."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchpgm.cli.formatting import escape_for_terminal, format_count
from sketchpgm.cli.options import InkArgument, ModelOption, resolve_model_path
from sketchpgm.errors import DiagramError, DiagramWarning, LimitError

if TYPE_CHECKING:
    from sketchpgm.config.diagram import DiagramConfig
    from sketchpgm.ink import Sketch

type _Diagram = tuple[Sketch, DiagramConfig | None]


def export_ink(
    ink_paths: InkArgument,
    output_path: Annotated[
        Path,
        typer.Option("--output", "-o", help="File for one sketch, or directory with --format."),
    ],
    model: ModelOption = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format", help="spice, verilog, truth-table, mermaid, dot, drawio or schematic."
        ),
    ] = None,
    uses_objects: Annotated[
        bool,
        typer.Option("--labelled", help="Export the objects in INK, without recognising again."),
    ] = False,
) -> None:
    """Recognise ink, and write it as a netlist, truth table, chart or clean drawing."""
    from sketchpgm.export.registry import export_diagram, select_export_format
    from sketchpgm.io.overwrite import reject_input_overwrite
    from sketchpgm.io.reading import iter_read

    export_format, suffix = select_export_format(output_path, format_name)
    is_one_file = format_name is None or (
        output_path.suffix.lower() in export_format.renderers and not output_path.is_dir()
    )
    model_path = resolve_model_path(model) if model else None
    protected_paths = [*ink_paths, model_path] if model_path else ink_paths
    sketches: Iterable[Sketch] = iter_read(ink_paths)
    if is_one_file:
        reject_input_overwrite(output_path, protected_paths)
        sketches = list(islice(sketches, 2))
        if len(sketches) > 1:
            raise DiagramError(
                f"{output_path}: holds one sketch; for several, give --format and a directory"
            )
    if uses_objects:
        diagrams = _complete_diagrams((sketch, None) for sketch in sketches)
    else:
        diagrams = _complete_diagrams(
            _recognize_sketches(sketches, model_path, export_format.domain)
        )
    if is_one_file:
        for result, config in diagrams:
            export_diagram(result, output_path, format_name, config)
        print(f"Wrote {output_path}", file=sys.stderr)
    else:
        _export_to_directory(diagrams, output_path, suffix, protected_paths)


def _recognize_sketches(
    sketches: Iterable[Sketch], model_path: Path | None, format_domain: str | None
) -> Iterable[_Diagram]:
    """Use the given model, or else the bundled one of the format's or of the sketch's domain."""
    from functools import cache

    from sketchpgm.domain_selection import select_domain
    from sketchpgm.model.bundled import get_bundled_path
    from sketchpgm.recognizer import Recognizer

    load_recognizer = cache(Recognizer.load)
    for sketch in sketches:
        if (path := model_path) is None:
            domain = select_domain(sketch)
            if format_domain not in (None, domain):
                message = f"sketch {sketch.id!r} resembles {domain}, but is read as {format_domain}"
                warnings.warn(message, DiagramWarning, stacklevel=1)
            path = get_bundled_path(format_domain or domain)
        recognizer = load_recognizer(path)
        yield recognizer.predict(sketch), recognizer.get_diagram_config()


def _complete_diagrams(diagrams: Iterable[_Diagram]) -> Iterable[_Diagram]:
    """Infer the structure of each sketch whose objects have no connections."""
    from sketchpgm.diagram.structure import infer_structure

    for sketch, config in diagrams:
        has_structure = any(obj.terminals or obj.source is not None for obj in sketch.objects)
        yield sketch if has_structure else infer_structure(sketch, config), config


def _export_to_directory(
    diagrams: Iterable[_Diagram],
    directory: Path,
    suffix: str,
    protected_paths: Sequence[Path],
) -> None:
    """Write DIR/<id>.<suffix> for each diagram, going on past those that the format rejects."""
    from sketchpgm.export.registry import export_diagram
    from sketchpgm.io.overwrite import InputFiles
    from sketchpgm.viz.rendering import FileStemAllocator

    inputs, stems = InputFiles(protected_paths), FileStemAllocator()
    written_count = failure_count = 0
    for result, config in diagrams:
        path = directory / f"{stems.allocate_stem(result.id)}{suffix}"
        inputs.reject_overwrite(path)
        try:
            export_diagram(result, path, domain=config)
            written_count += 1
        except (DiagramError, LimitError) as error:
            print(f"sketchpgm: error: {escape_for_terminal(str(error))}", file=sys.stderr)
            failure_count += 1
    print(f"Wrote {format_count(written_count, 'file')} to {directory}", file=sys.stderr)
    if failure_count:
        raise typer.Exit(1)
