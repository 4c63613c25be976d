"""`sketchpgm convert`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sketchpgm.cli.formatting import format_count
from sketchpgm.cli.options import InkArgument
from sketchpgm.cli.skipping import SkipInvalidOption, report_skipped_files


def convert_ink(
    ink_paths: InkArgument,
    output_path: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .json, .inkml or .csv file (add .gz to compress), a .svg, .png or "
            ".pdf image, a directory for one image per sketch, or - for standard output.",
        ),
    ],
    image_format: Annotated[
        str, typer.Option("--pictures", help="Image format for a directory: png, svg or pdf.")
    ] = "png",
    skip_invalid: SkipInvalidOption = False,
) -> None:
    """Convert ink to another format, or render it as images."""
    from sketchpgm.io.overwrite import reject_input_overwrite
    from sketchpgm.io.reading import iter_read
    from sketchpgm.io.writing import write

    reject_input_overwrite(output_path, ink_paths)
    with report_skipped_files(skip_invalid) as on_error:
        sketches = iter_read(ink_paths, on_error=on_error)
        if output_path == Path("-"):
            from sketchpgm.io.formats.json_writer import write_json_lines

            write_json_lines(sketches, sys.stdout.buffer)
        elif output_path.is_dir() or not output_path.suffix:
            from sketchpgm.viz.rendering import save_images

            suffix = "." + image_format.lower().lstrip(".")
            image_count = len(save_images(sketches, output_path, suffix, ink_paths))
            print(f"Wrote {format_count(image_count, 'image')} to {output_path}", file=sys.stderr)
        else:
            write(sketches, output_path)
            print(f"Wrote {output_path}", file=sys.stderr)
