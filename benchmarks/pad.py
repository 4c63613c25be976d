"""The round-trip latency of a stroke in JupyterLab, from pen-up to the DOM update."""

import tempfile
from pathlib import Path

import numpy as np

import sketchpgm
from benchmarks.reporting import Rows, format_duration
from sketchpgm import Sketch, Stroke

STROKE_COUNTS = (50, 1000)
TIMED_STROKE_COUNT = 40
TILE_SIZE = 150
GRID_SIZE = 6

# The timer runs in the page, which excludes the overhead of browser automation.
MEASURE_LATENCIES_SCRIPT = """async (surface, strokes) => {
    const latencies = [];
    for (const points of strokes) {
        const {left, top} = surface.getBoundingClientRect();
        const dispatchPointerEvent = (type, [x, y]) => surface.dispatchEvent(
            new PointerEvent(type, {clientX: left + x, clientY: top + y, pointerType: "pen",
                buttons: type === "pointerup" ? 0 : 1}));
        dispatchPointerEvent("pointerdown", points[0]);
        for (const point of points) dispatchPointerEvent("pointermove", point);
        await new Promise((resolve) => setTimeout(resolve, 100));
        const previewLayer = surface.querySelector(".sp-preview");
        const previewRemoved = new Promise((resolve) =>
            new MutationObserver(resolve).observe(previewLayer, {childList: true}));
        const penUpTime = performance.now();
        dispatchPointerEvent("pointerup", points.at(-1));
        await previewRemoved;
        latencies.push(performance.now() - penUpTime);
    }
    return latencies;
}"""


def benchmark_round_trip(_workload: object) -> Rows:
    """Measure the latency of the last strokes of a small and of a large sketch."""
    from tests.jupyter_lab import open_notebook

    polylines = _generate_circuit_grid()
    strokes = [Stroke(*polyline.T) for polyline in polylines]
    yield "Model", "Strokes", "Median", "90th percentile"
    with tempfile.TemporaryDirectory() as directory, open_notebook(Path(directory)) as lab:
        lab.execute_code("from sketchpgm import *\nfrom sketchpgm.viz import DrawingPad")
        for model_name, model_code in (("none", "None"), ("bundled", "Recognizer.bundled()")):
            for stroke_count in STROKE_COUNTS:
                preloaded_count = stroke_count - TIMED_STROKE_COUNT
                sketchpgm.write(Sketch(strokes[:preloaded_count]), Path(directory, "ink.jsonl"))
                height = TILE_SIZE * GRID_SIZE
                lab.run_cell(f"DrawingPad({model_code}, read('ink.jsonl')[0], height={height})")
                lab.wait_for_status(f"{preloaded_count} strokes")
                timed_strokes = [
                    polyline.tolist() for polyline in polylines[preloaded_count:stroke_count]
                ]
                surface = lab.pad.locator(".sp-canvas")
                latencies_ms = surface.evaluate(MEASURE_LATENCIES_SCRIPT, timed_strokes)
                lab.wait_for_status(f"{stroke_count} strokes")
                percentiles = np.percentile(latencies_ms, [50, 90]) / 1000
                yield model_name, stroke_count, *map(format_duration, percentiles)


def _generate_circuit_grid() -> list[np.ndarray]:
    """Return the strokes of generated circuits, one circuit per tile, as (P, 2) pixel arrays."""
    grid_polylines = []
    for index, sketch in enumerate(sketchpgm.generate(GRID_SIZE**2, domain="analog", seed=1)):
        polylines = [np.column_stack((stroke.x, stroke.y)) for stroke in sketch.strokes]
        points = np.concatenate(polylines)
        origin, extent = points.min(axis=0), np.ptp(points, axis=0).max()
        offset = TILE_SIZE * np.array(divmod(index, GRID_SIZE)) + 5
        grid_polylines += [
            (polyline - origin) / extent * (TILE_SIZE - 10) + offset for polyline in polylines
        ]
    return grid_polylines
