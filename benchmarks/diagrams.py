"""How the time of structure, text, each export and fine-tuning grows with their input."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import sketchpgm
from benchmarks.growth import MAX_COST_RATIO, SCALE_FACTORS, compute_cost_ratios
from benchmarks.pages import arrange_sketches
from benchmarks.reporting import Row, Rows, format_duration, format_target
from benchmarks.timing import Task, time_interleaved
from benchmarks.workload import Workload, repeat_corpus, tile_sketch
from sketchpgm import Recognizer, Sketch
from sketchpgm.cli import main
from sketchpgm.errors import DiagramWarning

_PAGES = (
    ("analog", False, (".cir", ".dot", ".drawio", ".svg")),
    ("analog", True, (".cir", ".svg")),
    ("logic", False, (".v",)),
    ("flowcharts", False, (".mmd", ".svg")),
)
"""A domain, whether the copies are wired together, and the suffixes to export."""
_RATIO_HEADERS = [f"at {factor}x" for factor in SCALE_FACTORS[1:]]


def benchmark_diagrams(workload: Workload) -> Rows:
    """Time one generated diagram of each domain, and pages of 10 and 100 copies of it."""
    yield "Page", "Task", "One diagram", *_RATIO_HEADERS, "Target"
    for domain, is_connected, suffixes in _PAGES:
        sketch = _choose_sketch(domain)
        pages = [arrange_sketches([sketch] * k, domain, is_connected) for k in SCALE_FACTORS]
        for name, tasks in _list_page_tasks(pages, domain, suffixes, workload.working_directory):
            yield f"{domain}, connected" if is_connected else domain, name, *_time_growth(tasks)


def benchmark_fine_tuning(workload: Workload) -> Rows:
    """Time fine-tuning on one labelled sketch, and on 10 and 100 copies of it."""
    sketch, directory = workload.median_sketch, workload.working_directory
    inputs_by_kind = {
        "sketch": [[tile_sketch(sketch, factor)] for factor in SCALE_FACTORS],
        "corpus": [repeat_corpus([sketch], factor) for factor in SCALE_FACTORS],
    }
    fine_tune = partial(Recognizer.bundled().set_params(progress=False).fine_tune, effort=0.1)
    options = "-o", directory / "tuned.model", "--effort", 0.1
    yield "Task", "Scaled input", "One sketch", *_RATIO_HEADERS, "Target"
    for kind, corpora in inputs_by_kind.items():
        yield "`fine_tune`", kind, *_time_growth([partial(fine_tune, corpus) for corpus in corpora])
    paths = _write_inputs(inputs_by_kind["corpus"], directory)
    commands = [partial(_run_command, "fine-tune", "analog", path, *options) for path in paths]
    yield "`sketchpgm fine-tune`", "corpus", *_time_growth(commands)


def _choose_sketch(domain: str) -> Sketch:
    """Return a generated sketch with more text than most."""
    sketches = sketchpgm.generate(9, domain=domain, seed=41)
    return sorted(sketches, key=lambda sketch: sum(bool(obj.text) for obj in sketch.objects))[6]


def _list_page_tasks(
    pages: Sequence[Sketch], domain: str, suffixes: Sequence[str], directory: Path
) -> Iterator[tuple[str, list[Task]]]:
    """Yield the name of each operation, and a call of it for each of `pages`."""
    yield "`infer_structure`", [partial(sketchpgm.infer_structure, page, domain) for page in pages]
    results = [sketchpgm.infer_structure(page, domain) for page in pages]
    for suffix in suffixes:
        path = directory / f"diagram{suffix}"
        yield f"Export as `{suffix}`", [partial(sketchpgm.export_diagram, r, path) for r in results]
    options = "-o", directory / f"diagram{suffixes[0]}"
    paths = _write_inputs([[page] for page in pages], directory)
    yield "`sketchpgm export`", [partial(_run_command, "export", path, *options) for path in paths]


def _write_inputs(corpora: Sequence[list[Sketch]], directory: Path) -> list[Path]:
    paths = [directory / f"input-{index}.jsonl" for index in range(len(corpora))]
    for corpus, path in zip(corpora, paths, strict=True):
        sketchpgm.write(corpus, path)
    return paths


def _run_command(*arguments: object) -> None:
    """Run a command in this process, so that start-up does not hide its growth."""
    with contextlib.redirect_stdout(output := io.StringIO()), contextlib.redirect_stderr(output):
        try:
            main(list(map(str, arguments)))
        except SystemExit as exit_request:
            assert not exit_request.code, output.getvalue()


def _time_growth(tasks: Sequence[Task]) -> Row:
    """Return the time of the first task, and the cost ratios of the scaled ones."""
    with warnings.catch_warnings(action="ignore", category=DiagramWarning):
        tasks[0]()  # Load the modules and the kernels.
        named_tasks = {str(index): task for index, task in enumerate(tasks)}
        times = time_interleaved(named_tasks, round_count=4, budget_seconds=0.3, is_warmed_up=True)
    ratios = compute_cost_ratios(list(times.values()))
    target = format_target(f"at most {MAX_COST_RATIO}x", max(ratios) <= MAX_COST_RATIO)
    return format_duration(times["0"]), *(f"{ratio:.2f}x" for ratio in ratios), target
