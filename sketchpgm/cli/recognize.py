"""`sketchpgm recognize`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchpgm.cli.formatting import format_count, print_objects
from sketchpgm.cli.options import (
    InkArgument,
    ModelOption,
    SchedulerOption,
    WorkersOption,
    resolve_model_path,
)
from sketchpgm.cli.skipping import SkipInvalidOption, report_skipped_files
from sketchpgm.errors import InkError

if TYPE_CHECKING:
    from sketchpgm.ink import Sketch

_STDOUT_PATH = Path("-")
_BUNDLED_CONNECTORS = ("wire",)


def recognize_ink(
    ink_paths: InkArgument,
    model: ModelOption = None,
    engine: Annotated[
        str | None,
        typer.Option(help="Inference engine: compiled, junction-tree, viterbi or reference."),
    ] = None,
    output_path: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="File for the results; - is standard output."),
    ] = None,
    plot_directory: Annotated[
        Path | None,
        typer.Option("--plot", metavar="DIR", help="Directory for one image per result."),
    ] = None,
    worker_count: WorkersOption = None,
    scheduler: SchedulerOption = None,
    skip_invalid: SkipInvalidOption = False,
) -> None:
    """Recognise ink. Without -o, list the objects."""
    from sketchpgm._utils.paths import is_writable_directory
    from sketchpgm.io.overwrite import reject_input_overwrite
    from sketchpgm.io.reading import iter_read
    from sketchpgm.io.writing import check_output_format
    from sketchpgm.parallel import predict_lazily
    from sketchpgm.recognizer import Recognizer

    model_path = resolve_model_path(model) if model else None
    protected_paths = [*ink_paths, model_path] if model_path else list(ink_paths)
    if output_path and output_path != _STDOUT_PATH:
        check_output_format(output_path)
        reject_input_overwrite(output_path, protected_paths)
        protected_paths.append(output_path)
    if plot_directory and not is_writable_directory(plot_directory):
        raise InkError(f"{plot_directory}: --plot must be a writable directory")
    with report_skipped_files(skip_invalid) as on_error:
        sketches = iter_read(ink_paths, on_error=on_error)
        # Read the first sketch now, to reject invalid ink before the slower loading of the model.
        sketches = chain(list(islice(sketches, 1)), sketches)
        recognizer = Recognizer.load(model_path) if model_path else None
        connectors = recognizer.config_.connectors if recognizer else _BUNDLED_CONNECTORS
        engine = recognizer.engine(engine) if recognizer else engine
        worker_count = 1 if worker_count is None else worker_count
        results = predict_lazily(recognizer, sketches, engine, worker_count, scheduler)
        if recognizer is None and output_path:
            results = _report_domains(results)
        if plot_directory is None:
            _output_results(results, output_path, connectors)
            return

        from tempfile import TemporaryFile

        from sketchpgm.io.formats.json_writer import write_json_lines
        from sketchpgm.viz.rendering import save_images

        # The results are iterated twice and may not fit in memory, so they are spooled to disk.
        with TemporaryFile() as spool:
            write_json_lines(results, spool)
            spool.seek(0)
            _output_results(iter_read(spool), output_path, connectors)
            spool.seek(0)
            image_count = len(save_images(iter_read(spool), plot_directory, inputs=protected_paths))
        print(f"Wrote {format_count(image_count, 'image')} to {plot_directory}", file=sys.stderr)


def _report_domains(results: Iterable[Sketch]) -> Iterator[Sketch]:
    """Yield `results`, and then print the number of sketches in each domain."""
    domain_counts: Counter[str | None] = Counter()
    for result in results:
        domain_counts[result.domain] += 1
        yield result
    for domain, count in domain_counts.most_common():
        print(f"Selected -m {domain} for {count} of {domain_counts.total()}", file=sys.stderr)


def _output_results(
    results: Iterable[Sketch], output_path: Path | None, connectors: Iterable[str]
) -> None:
    """Write `results` to `output_path`, or list their objects if it is None."""
    from sketchpgm.io.formats.json_writer import write_json_lines
    from sketchpgm.io.writing import write

    if output_path == _STDOUT_PATH:
        write_json_lines(results, sys.stdout.buffer)
    elif output_path:
        write(results, output_path)
        print(f"Wrote {output_path}", file=sys.stderr)
    else:
        for result in results:
            domain = f" ({result.domain})" if result.domain else ""
            print(f"Sketch {result.id!r}: {format_count(len(result.objects), 'object')}{domain}")
            print_objects(result, connectors)
            print()
