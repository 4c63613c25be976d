"""`sketchpgm fetch`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sketchpgm.cli.formatting import format_count


def download_corpus(
    corpus: Annotated[str, typer.Argument(metavar="CORPUS", help="analog, logic or flowcharts.")],
    output_path: Annotated[
        Path, typer.Option("--output", "-o", help="Ink file to write, such as analog.jsonl.gz.")
    ],
    source: Annotated[
        str | None, typer.Option(metavar="GIT_URL", help="Another repository with the same layout.")
    ] = None,
) -> None:
    """Download a public corpus of labelled ink, and convert it."""
    from sketchpgm.datasets.corpora import fetch_corpus
    from sketchpgm.io.writing import check_output_format, write

    check_output_format(output_path)
    sketches = fetch_corpus(corpus, source, log_message=typer.echo)
    write(sketches, output_path)
    print(f"Wrote {format_count(len(sketches), 'sketch')} to {output_path}", file=sys.stderr)
