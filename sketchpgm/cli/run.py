"""`sketchpgm run`."""

from pathlib import Path
from typing import Annotated

import typer

from sketchpgm.cli.formatting import print_table
from sketchpgm.cli.options import QuietOption, SchedulerOption, WorkersOption, parse_overrides


def run_experiment_command(
    experiment: Annotated[
        str,
        typer.Argument(
            metavar="EXPERIMENT", help="A YAML file, or a built-in name such as table1."
        ),
    ],
    output_directory: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Output directory of the run.")
    ],
    data_directory: Annotated[
        Path | None,
        typer.Option("--data-dir", metavar="DIR", help="Directory that contains the corpora."),
    ] = None,
    worker_count: WorkersOption = None,
    scheduler: SchedulerOption = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a config key of every model."),
    ] = None,
    keep_models: Annotated[
        bool, typer.Option("--keep-models", help="Save the trained model of each fold.")
    ] = False,
    cache_directory: Annotated[
        Path | None,
        typer.Option("--cache", metavar="DIR", help="Cache of fold results to share between runs."),
    ] = None,
    any_code: Annotated[
        bool,
        typer.Option("--any-code", help="Reuse cached folds even if the source code has changed."),
    ] = False,
    quiet: QuietOption = False,
) -> None:
    """Run an experiment, or resume one."""
    from sketchpgm.experiments.results import format_rows
    from sketchpgm.experiments.runner import run_experiment

    results = run_experiment(
        experiment,
        output_directory,
        data_dir=data_directory,
        workers=worker_count,
        scheduler=scheduler,
        changes=parse_overrides(assignments),
        keep_models=keep_models,
        cache=cache_directory,
        any_code=any_code,
        progress=not quiet,
    )
    for table in results.headline_tables:
        print(table.title)
        print_table(format_rows(table.frame, include_intervals=False))
        print()
    print(f"Wrote {output_directory / 'report.html'}")
