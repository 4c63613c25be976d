"""Run the `sketchpgm` command in the test process, so that the kernels are loaded only once."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from sketchpgm.cli import main


class CliResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def run_cli(*arguments):
    stdout, stderr, exit_code = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as system_exit:
            exit_code = system_exit.code
    stdout.flush()
    return CliResult(exit_code, stdout.buffer.getvalue().decode(), stderr.getvalue())


def run_cli_successfully(*arguments):
    result = run_cli(*arguments)
    assert result.exit_code == 0, result.stderr
    return result


def get_cli_error(*arguments):
    """Assert that the command rejects its input, and return its single line of stderr."""
    result = run_cli(*arguments)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("sketchpgm: error: ")
    assert "SKETCHPGM_DEBUG" not in line, "the command raised an unhandled exception"
    return line
