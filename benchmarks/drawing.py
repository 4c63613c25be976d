"""The latency of a stroke on a stream, with text and structure, while a large page is drawn."""

import time
from itertools import accumulate, takewhile

import numpy as np

from benchmarks.pages import arrange_sketches
from benchmarks.reporting import Rows, format_duration, format_target
from benchmarks.workload import Workload
from sketchpgm import Recognizer, Sketch, evaluate, infer_structure
from sketchpgm.diagram.assembly import copy_without_structure

STROKE_COUNT = 1000
SCREEN_FRAME_SECONDS = 0.016
MAX_PAUSE_SECONDS = 0.05


def benchmark_stream_latency(workload: Workload) -> Rows:
    """Time each `Stream.add` once, so that garbage collection and cold caches count."""
    model, sketches = Recognizer.bundled(), workload.text_corpus
    counts = accumulate(len(sketch.strokes) for sketch in sketches)
    sketches = sketches[: 1 + len(list(takewhile(lambda count: count < STROKE_COUNT, counts)))]
    yield "Page", "Median", "99th percentile", "Longest", "Nets as from a whole trace", "Target"
    for name, is_connected in (("Separate circuits", False), ("One connected drawing", True)):
        strokes = arrange_sketches(sketches, "analog", is_connected).strokes[:STROKE_COUNT]
        stream, times = model.stream(), []
        for stroke in strokes:
            start_time = time.process_time()
            result = stream.add(stroke)
            times.append(time.process_time() - start_time)
        assert any(obj.text for obj in result.objects)
        assert stream.finish() == model.predict(Sketch(strokes))
        median, percentile, longest = np.percentile(times, [50, 99, 100])
        is_met = percentile <= SCREEN_FRAME_SECONDS and longest <= MAX_PAUSE_SECONDS
        yield (
            f"{name}, {workload.text_corpus_name}",
            *map(format_duration, (median, percentile, longest)),
            f"{_measure_net_agreement(result):.1f}%",
            format_target("16 ms and 50 ms", is_met),
        )


def _measure_net_agreement(result: Sketch) -> float:
    """Return the share of nets that `result` has in common with a trace of its whole page."""
    objects = list(map(copy_without_structure, result.objects))
    return evaluate([infer_structure(Sketch(result.strokes, objects))], [result]).measures()["nets"]
