"""Benchmarks of whole processes: start-up, first-run compilation and parallel workers."""

import json
import os
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import sketchpgm
from benchmarks.reporting import (
    COMPARISON_HEADER,
    Rows,
    format_duration,
    format_speedup_row,
    format_target,
    format_time_ratio_row,
)
from benchmarks.timing import time_interleaved
from benchmarks.workload import Workload

MAX_FIRST_RUN_SECONDS = 15.0


def benchmark_startup(workload: Workload) -> Rows:
    """Compare the CPU time of short commands with that of importing a library."""
    directory = workload.working_directory
    sketchpgm.write(workload.median_sketch, directory / "one.jsonl")
    cases = [
        ("sketchpgm recognize one.jsonl -o result.jsonl", "import sklearn.mixture", 2),
        ("sketchpgm --help", "import numpy", 3),
        ("import sketchpgm", "import numpy", 3),
    ]
    commands = {command for case in cases for command in case[:2]}
    tasks = {command: partial(_run_command, command, directory) for command in commands}
    times = time_interleaved(tasks, budget_seconds=3, clock=_get_child_cpu_time)
    (result,) = sketchpgm.read(directory / "result.jsonl")
    expected = sketchpgm.Recognizer.bundled().predict(workload.median_sketch)
    for actual_object, expected_object in zip(result.objects, expected.objects, strict=True):
        assert actual_object.label == expected_object.label
        assert actual_object.parts == expected_object.parts
    yield COMPARISON_HEADER
    for command, baseline, max_ratio in cases:
        description = f"`{command.split(' -o')[0]}`"
        yield format_time_ratio_row(
            description, times[command], f"`{baseline}`", times[baseline], max_ratio
        )


def benchmark_compilation(workload: Workload) -> Rows:
    """Time each command with an empty Numba cache, and again with the cache populated."""
    directory = workload.working_directory
    sketchpgm.write(workload.median_sketch, directory / "one.jsonl")
    sketchpgm.write(workload.corpus[::8], directory / "subset.jsonl")
    arguments_by_subcommand = {
        "recognize": "one.jsonl",
        "train paper-auto": "subset.jsonl -o paper.model",
        "train default": "subset.jsonl -o full.model --set learning.effort=0.002",
        "demo": "-o demo",
    }
    yield "Command", "First run", "Second run", "Target"
    for subcommand, arguments in arguments_by_subcommand.items():
        command, cache_directory = f"sketchpgm {subcommand} {arguments}", mkdtemp(dir=directory)
        _run_command(command, directory)  # Write the bytecode, as installation would.
        times = []
        for is_first_run in (True, False):
            start_time = _get_child_cpu_time()
            stderr = _run_command(command, directory, NUMBA_CACHE_DIR=cache_directory)
            times.append(_get_child_cpu_time() - start_time)
            assert ("compiling kernels" in stderr) == is_first_run, stderr
        is_met = times[0] < MAX_FIRST_RUN_SECONDS
        target = format_target(f"under {format_duration(MAX_FIRST_RUN_SECONDS)}", is_met)
        yield f"`sketchpgm {subcommand}`", *map(format_duration, times), target


def benchmark_parallel_folds(workload: Workload) -> Rows:
    """Compare the wall-clock time of two workers and one. Requires two idle cores."""
    directory = workload.working_directory
    experiment = {
        "data": {"files": [str(workload.corpus_paths[workload.corpus_name])]},
        "protocol": {"kind": "folds-by-writer", "folds": 4},
        "models": {"full": {"extends": "default", "learning.effort": 0.05}},
    }
    (directory / "folds.yaml").write_text(json.dumps(experiment))
    # Compile the kernels before the timed runs.
    _run_command("sketchpgm run folds.yaml -o warmup --set learning.effort=0.002", directory)
    times, summaries = {}, {}
    for worker_count in (2, 1):
        output_directory = Path(mkdtemp(dir=directory))
        command = f"sketchpgm run folds.yaml -o {output_directory.name} -j {worker_count}"
        start_time = time.perf_counter()
        _run_command(command, directory)
        times[worker_count] = time.perf_counter() - start_time
        summaries[worker_count] = (output_directory / "summary.csv").read_text()
    assert summaries[2] == summaries[1]
    yield COMPARISON_HEADER
    yield format_speedup_row("4 folds on 2 workers", times[2], "1 worker", times[1], 1.7)


def _run_command(command: str, working_directory: Path, **environment: str) -> str:
    """Run a sketchpgm command or an import statement in a new interpreter; return its stderr."""
    arguments = ["-c", command] if command.startswith("import") else ["-m", *command.split()]
    # Always cache bytecode, as an installed package does.
    environment["PYTHONDONTWRITEBYTECODE"] = ""
    environment["PYTHONPYCACHEPREFIX"] = str(working_directory / "bytecode")
    process = subprocess.run(
        [sys.executable, *arguments],
        cwd=working_directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise RuntimeError(
            f"`{command}` exited with status {process.returncode}:\n{process.stderr}"
        )
    return process.stderr


def _get_child_cpu_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
