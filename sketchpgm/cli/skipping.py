"""`--skip-invalid`, which lets a command continue after an unreadable file."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from sketchpgm.cli.formatting import format_count
from sketchpgm.errors import InkError, SketchpgmError

SkipInvalidOption = Annotated[
    bool,
    typer.Option(
        "--skip-invalid", help="Continue after an unreadable file. List it, and exit with status 1."
    ),
]


@contextmanager
def report_skipped_files(is_enabled: bool) -> Iterator[Callable[[SketchpgmError], None] | None]:
    """Yield the `on_error` argument of `iter_read`, which warns about each skipped file.

    Raises
    ------
    InkError
        After the block, if a file was skipped.
    """
    errors = []

    def report_error(error: SketchpgmError) -> None:
        errors.append(error)
        warnings.warn(f"skipped {error}", stacklevel=2)

    yield report_error if is_enabled else None
    if errors:
        raise InkError(f"skipped {format_count(len(errors), 'file')}, each from its first error on")
