"""The `sketchpgm` command line.

Each command has one module, and imports its dependencies only when it runs, so `--help` is fast.
"""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from sketchpgm._utils.version import __version__
from sketchpgm.cli.convert import convert_ink
from sketchpgm.cli.dbn import dbn_app
from sketchpgm.cli.demo import run_demo
from sketchpgm.cli.evaluate import evaluate_predictions
from sketchpgm.cli.export import export_ink
from sketchpgm.cli.fetch import download_corpus
from sketchpgm.cli.fine_tune import fine_tune_recognizer
from sketchpgm.cli.formatting import escape_for_terminal
from sketchpgm.cli.generate import generate_ink
from sketchpgm.cli.recognize import recognize_ink
from sketchpgm.cli.run import run_experiment_command
from sketchpgm.cli.train import train_recognizer
from sketchpgm.errors import SketchpgmError

# Rich markup is off, because importing rich would double the run time of `--help`.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(run_demo)
app.command("generate")(generate_ink)
app.command("train")(train_recognizer)
app.command("fine-tune")(fine_tune_recognizer)
app.command("recognize")(recognize_ink)
app.command("export")(export_ink)
app.command("evaluate")(evaluate_predictions)
app.command("run")(run_experiment_command)
app.command("convert")(convert_ink)
app.command("fetch")(download_corpus)
app.add_typer(dbn_app, name="dbn")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"sketchpgm {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Recognise hand-drawn diagrams from pen strokes."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and report any error or warning as one line on stderr.

    Parameters
    ----------
    arguments : sequence of str, optional
        The command and its arguments. The default is ``sys.argv[1:]``.

    Raises
    ------
    SystemExit
        With code 0 on success, 1 on an error, or 2 on invalid usage.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label may contain characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    # SystemExit unwinds the stack, which deletes the temporary file of an unfinished atomic write.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _print_diagnostic("warning", message)
            app(arguments, prog_name="sketchpgm")
    except (SketchpgmError, OSError) as error:
        _exit_with_error(str(error))
    except Exception as error:
        if os.environ.get("SKETCHPGM_DEBUG"):
            raise
        _exit_with_error(f"unexpected {error!r}; set SKETCHPGM_DEBUG=1 to see the traceback")
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _print_diagnostic(severity: str, message: str | Warning) -> None:
    lines = str(message).splitlines()
    print(f"sketchpgm: {severity}:", *map(escape_for_terminal, lines), file=sys.stderr)


def _exit_with_error(message: str) -> NoReturn:
    _print_diagnostic("error", message)
    sys.exit(1)
