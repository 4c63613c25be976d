"""File reading speed, and how the time and memory of each operation scale with input size."""

import gzip
import json
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sketchpgm
from benchmarks.reporting import (
    COMPARISON_HEADER,
    Rows,
    format_duration,
    format_target,
    format_time_ratio_row,
)
from benchmarks.timing import Task, time_interleaved
from benchmarks.workload import Workload, repeat_corpus, tile_sketch
from sketchpgm import Recognizer, Sketch
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.viz.rendering import save_images

SCALE_FACTORS = (1, 10, 100)
BASE_SKETCH_COUNT = 4
"""The corpus size at scale factor 1. A larger one would only lengthen the benchmark."""
MAX_COST_RATIO = 1.5

type TaskFactory = Callable[[list[Sketch]], Task]
"""Does the untimed setup for some sketches, and returns the task to time."""


def benchmark_file_reading(workload: Workload) -> Rows:
    """Compare `sketchpgm.read` with only decompressing and parsing the same file."""
    yield COMPARISON_HEADER
    for name, path in workload.corpus_paths.items():
        with gzip.open(path) as lines:
            for line, sketch in zip(lines, sketchpgm.read(path), strict=True):
                expected_x = [stroke["x"] for stroke in json.loads(line)["strokes"]]
                assert [stroke.x.tolist() for stroke in sketch.strokes] == expected_x
        times = time_interleaved(
            {"sketchpgm": partial(sketchpgm.read, path), "json": partial(_parse_json_lines, path)}
        )
        description = f"{name}, {len(workload.corpora[name])} sketches"
        yield format_time_ratio_row(
            description, times["sketchpgm"], "`gzip` and `json.loads`", times["json"], 1.5
        )


def _parse_json_lines(path: Path) -> None:
    with gzip.open(path) as lines:
        for line in lines:
            json.loads(line)


def benchmark_input_scaling(workload: Workload) -> Rows:
    """Measure time and memory per primitive as one sketch, or the corpus, grows."""
    base_corpus = workload.corpus[:: len(workload.corpus) // BASE_SKETCH_COUNT][:BASE_SKETCH_COUNT]
    inputs_by_kind = {
        "sketch": [[tile_sketch(workload.median_sketch, factor)] for factor in SCALE_FACTORS],
        "corpus": [repeat_corpus(base_corpus, factor) for factor in SCALE_FACTORS],
    }
    ratio_headers = [f"at {factor}x" for factor in SCALE_FACTORS[1:]]
    yield (
        *("Task", "Scaled input", "Time per primitive", *ratio_headers),
        *("Memory per primitive", *ratio_headers, "Target"),
    )
    for kind, inputs in inputs_by_kind.items():
        primitive_count = sum(len(segment_strokes(sketch)) for sketch in inputs[0])
        factories = _build_task_factories(workload, ".png" if kind == "sketch" else ".svg")
        for name, create_task in factories.items():
            tasks = dict(zip(map(str, SCALE_FACTORS), map(create_task, inputs), strict=True))
            tasks["1"]()  # Compile the kernels.
            timings = time_interleaved(tasks, round_count=5, budget_seconds=0.5, is_warmed_up=True)
            times = list(timings.values())
            peak_bytes = [_measure_peak_memory(task) for task in tasks.values()]
            time_ratios, memory_ratios = map(compute_cost_ratios, (times, peak_bytes))
            is_met = max(time_ratios + memory_ratios) <= MAX_COST_RATIO
            yield (
                name,
                kind,
                format_duration(times[0] / primitive_count),
                *(f"{ratio:.2f}x" for ratio in time_ratios),
                f"{peak_bytes[0] / primitive_count / 1000:.3g} kB",
                *(f"{ratio:.2f}x" for ratio in memory_ratios),
                format_target(f"at most {MAX_COST_RATIO}x", is_met),
            )


def compute_cost_ratios(costs: list[float]) -> list[float]:
    """Return the cost per primitive at each larger scale factor, relative to factor 1."""
    return [cost / factor / costs[0] for cost, factor in zip(costs, SCALE_FACTORS, strict=True)][1:]


def _build_task_factories(workload: Workload, image_suffix: str) -> dict[str, TaskFactory]:
    def create_read_task(sketches: list[Sketch]) -> Task:
        path = workload.working_directory / f"{len(sketches)}-{len(sketches[0].strokes)}.jsonl"
        sketchpgm.write(sketches, path)
        return partial(sketchpgm.read, path)

    def create_factory(function: Callable[[list[Sketch]], object]) -> TaskFactory:
        return lambda sketches: partial(function, sketches)

    # Keep the numbers of interspersing pairs and EM iterations independent of the scale factor.
    overrides = {
        "interspersing__min_count": 1,
        "training__iterations": 10,
        "training__tolerance": 0,
    }
    paper_model = Recognizer.from_config("paper-auto", progress=False, **overrides)
    full_model = Recognizer.from_config("default", progress=False, learning__effort=0.002)
    fitted_paper_model = Recognizer("paper-auto", progress=False).fit(workload.corpus)
    image_directory = workload.working_directory / "images"
    render_images = partial(save_images, output_directory=image_directory, suffix=image_suffix)
    return {
        "Reading": create_read_task,
        "Training `paper-auto`": create_factory(paper_model.fit),
        "Training the full recogniser": create_factory(full_model.fit),
        "Recognising, `paper-auto`": create_factory(fitted_paper_model.predict),
        "Recognising, full": create_factory(Recognizer.bundled().predict),
        f"Plotting as {image_suffix[1:].upper()}": create_factory(render_images),
    }


def _measure_peak_memory(task: Task) -> int:
    """Return the peak number of bytes that Python, NumPy and Numba allocate during `task`."""
    tracemalloc.start()
    try:
        task()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
