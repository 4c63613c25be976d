"""`sketchpgm generate`."""

from pathlib import Path
from typing import Annotated

import typer

from sketchpgm.cli.formatting import format_count


def generate_ink(
    sketch_count: Annotated[int, typer.Option("--count", "-n", min=1, help="Number of sketches.")],
    output_path: Annotated[Path, typer.Option("--output", "-o", help="Ink file to write.")],
    domain: Annotated[
        str, typer.Option(help="paper (circuits with 5 classes), analog, logic or flowcharts.")
    ] = "paper",
    seed: Annotated[int, typer.Option(help="Random seed. The same seed gives the same ink.")] = 0,
    writer_count: Annotated[
        int, typer.Option("--writers", help="Number of simulated writers.")
    ] = 8,
    interspersing: Annotated[
        float, typer.Option(help="From 0 to 1: how often a symbol is interrupted by other ink.")
    ] = 0.5,
) -> None:
    """Generate labelled circuits, logic diagrams or flowcharts."""
    from sketchpgm.datasets import iter_generate
    from sketchpgm.io.writing import write

    sketches = iter_generate(
        sketch_count, domain=domain, seed=seed, writers=writer_count, interspersing=interspersing
    )
    write(sketches, output_path)
    print(f"Wrote {format_count(sketch_count, 'generated sketch')} to {output_path}")
