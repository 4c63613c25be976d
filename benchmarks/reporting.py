"""Formatting of benchmark results as Markdown tables."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

type Row = Sequence[object]
type Rows = Iterable[Row]
"""A header row followed by data rows."""

COMPARISON_HEADER = ("Task", "sketchpgm", "Baseline", "Baseline time", "Ratio", "Target")
MISSED_MARKER = "**missed**"


def format_duration(seconds: float) -> str:
    """Format `seconds` with three significant figures, in s, ms, µs or ns."""
    for unit, unit_seconds in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * unit_seconds:
            return f"{seconds / unit_seconds:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def format_target(description: str, is_met: bool) -> str:
    """Return `description`, followed by `MISSED_MARKER` unless `is_met`."""
    return description if is_met else f"{description}: {MISSED_MARKER}"


def format_speedup_row(
    task: str, seconds: float, baseline: str, baseline_seconds: float, min_speedup: float
) -> Row:
    """Return a comparison row with the target `baseline_seconds / seconds >= min_speedup`."""
    speedup = baseline_seconds / seconds
    return (
        *(task, format_duration(seconds), baseline, format_duration(baseline_seconds)),
        f"{speedup:.3g}x as fast",
        format_target(f"{min_speedup:g}x as fast", speedup >= min_speedup),
    )


def format_time_ratio_row(
    task: str, seconds: float, baseline: str, baseline_seconds: float, max_ratio: float
) -> Row:
    """Return a comparison row with the target `seconds / baseline_seconds <= max_ratio`."""
    ratio = seconds / baseline_seconds
    return (
        *(task, format_duration(seconds), baseline, format_duration(baseline_seconds)),
        f"{ratio:.3g}x the time",
        format_target(f"at most {max_ratio:g}x", ratio <= max_ratio),
    )


def format_markdown_table(rows: Rows) -> str:
    """Format `rows`, of which the first is the header."""
    header, *data_rows = rows
    lines = [f"| {' | '.join(map(str, row))} |\n" for row in (header, *data_rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def describe_machine(_workload: object) -> Rows:
    """Yield a table of the processor, load average and software versions."""
    cpu_info_path = Path("/proc/cpuinfo")
    cpu_info = cpu_info_path.read_text() if cpu_info_path.exists() else ""
    name_match = re.search(r"model name\s*: (.*)", cpu_info)
    processor = name_match[1] if name_match else platform.machine()
    simd_flags = [flag for flag in ("avx512f", "avx2") if flag in cpu_info]
    libraries = ("numpy", "numba", "hmmlearn", "pomegranate", "torch", "dynamax", "jax")
    yield "Measured on", ""
    yield "Processor", ", ".join([processor, *simd_flags[:1]])
    yield "Cores", f"{os.cpu_count()}, load average {os.getloadavg()[0]:.1f}"
    yield "Python", platform.python_version()
    yield "Libraries", ", ".join(f"{library} {version(library)}" for library in libraries)
