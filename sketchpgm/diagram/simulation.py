"""Simulate an analog circuit with ngspice."""

import math
import shutil
import subprocess
import warnings
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

import numpy as np

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import check_limit
from sketchpgm.config.diagram_loading import DiagramSource, resolve_diagram_config
from sketchpgm.diagram.circuit import build_spice_deck
from sketchpgm.errors import DiagramError, DiagramWarning
from sketchpgm.ink import Sketch

if TYPE_CHECKING:
    import pandas as pd

MAX_TIME_STEPS = 1_000_000
_TIMEOUT_SECONDS = 120
_POINTS_PER_DECADE = 20


def simulate_circuit(
    result: Sketch,
    analysis: Literal["op", "tran", "ac"] = "op",
    *,
    stop_time: float = 5e-3,
    time_step: float | None = None,
    from_rest: bool = False,
    frequency_range: tuple[float, float] = (1.0, 1e6),
    domain: DiagramSource | None = None,
) -> "pd.DataFrame":  # noqa: UP037
    """Compute the voltages and currents of a recognised circuit.

    Parameters
    ----------
    result : Sketch
        With terminals, as `Recognizer.predict` and `infer_structure` return it.
    analysis : {"op", "tran", "ac"}
        The DC operating point, a transient, or a small-signal frequency sweep.
    stop_time, time_step : float
        Of a transient, in seconds. The default step is a thousandth of `stop_time`.
    from_rest : bool
        Whether a transient starts with empty capacitors and inductors, as when the power is
        switched on. By default it starts at the operating point.
    frequency_range : (float, float)
        Of a sweep, in hertz.
    domain : str, path, dict or DiagramConfig, optional
        The symbols' terminals. By default, those of the built-in analog domain.

    Returns
    -------
    DataFrame
        A column `v(NODE)` for each net but ground, and `i(NAME)` for each voltage source and
        inductor. There is one row for "op". Otherwise the index is the time or the frequency, and
        a sweep's values are complex. `attrs["problems"]` has the diagram's problems and the assumed
        values, and each is also a warning.

    Raises
    ------
    DiagramError
        If an argument is invalid, ngspice is not installed, or it cannot solve the circuit.
    """
    import pandas as pd

    card = _build_analysis_card(analysis, stop_time, time_step, from_rest, frequency_range)
    with add_error_context(f"sketch {format_value(result.id)}"):
        deck = build_spice_deck(result, resolve_diagram_config(result, domain))
        for problem in deck.problems:
            warnings.warn(str(problem), DiagramWarning, stacklevel=2)
        names, values = _parse_raw_file(_run_ngspice([*deck.lines, card, ".end"]))
    if analysis == "op":
        table = pd.DataFrame(values, columns=names)
    else:
        index = pd.Index(values[:, 0].real, name=names[0])
        table = pd.DataFrame(values[:, 1:], index, names[1:])
    table.attrs["problems"] = deck.problems
    return table


def _build_analysis_card(
    analysis: str,
    stop_time: float,
    time_step: float | None,
    from_rest: bool,
    frequency_range: tuple[float, float],
) -> str:
    def validate_positive(name: str, value: object) -> float:
        if not isinstance(value, Real) or not 0 < float(value) < math.inf:
            raise DiagramError(f"{name} must be a positive number, got {format_value(value)}")
        return float(value)

    if analysis == "op":
        return ".op"
    if analysis == "tran":
        stop_time = validate_positive("stop_time", stop_time)
        time_step = validate_positive(
            "time_step", stop_time / 1000 if time_step is None else time_step
        )
        check_limit(math.ceil(stop_time / time_step), MAX_TIME_STEPS, "time steps")
        return f".tran {time_step!r} {stop_time!r}" + " uic" * bool(from_rest)
    if analysis == "ac":
        low, high = sorted(validate_positive("frequency_range", value) for value in frequency_range)
        return f".ac dec {_POINTS_PER_DECADE} {low!r} {high!r}"
    raise DiagramError(f"analysis must be 'op', 'tran' or 'ac', got {format_value(analysis)}")


def _run_ngspice(lines: list[str]) -> bytes:
    """Run the deck in batch mode, without the user's start-up file, and return the raw file."""
    executable = shutil.which("ngspice")
    if executable is None:
        raise DiagramError(
            "simulation needs ngspice on the PATH: install it with `apt install ngspice`, "
            "`brew install ngspice` or from https://ngspice.sourceforge.io"
        )
    with TemporaryDirectory() as directory:
        Path(directory, "circuit.cir").write_text("\n".join(lines) + "\n", "utf-8")
        command = [executable, "--batch", "--no-spiceinit", "--rawfile=result.raw", "circuit.cir"]
        try:
            process = subprocess.run(
                command,
                cwd=directory,
                capture_output=True,
                text=True,
                errors="replace",
                stdin=subprocess.DEVNULL,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise DiagramError(f"ngspice did not finish in {_TIMEOUT_SECONDS} seconds") from None
        raw_path = Path(directory, "result.raw")
        content = raw_path.read_bytes() if raw_path.exists() else b""
    # After a singular matrix, ngspice may go on to report a meaningless solution.
    if (
        process.returncode
        or "singular matrix" in process.stderr
        or not content.partition(b"Binary:\n")[2]
    ):
        cause = next(
            (line.strip() for line in process.stderr.splitlines() if line.strip()), "no output"
        )
        raise DiagramError(f"ngspice cannot solve the circuit: {cause}")
    return content


def _parse_raw_file(content: bytes) -> tuple[list[str], np.ndarray]:
    """Return the N variable names and the (points, N) values of a binary SPICE raw file."""
    header, _, data = content.partition(b"Binary:\n")
    preamble, _, variables = header.decode(errors="replace").rpartition("\nVariables:\n")
    names = [line.split()[1] for line in variables.splitlines()]
    dtype = np.complex128 if "\nFlags: complex" in preamble else np.float64
    return names, np.frombuffer(data, dtype).reshape(-1, len(names))
