"""The timing experiments of the paper's sections 4.4 and 4.5: Figs. 5 and 6, Tables 3 and 4.

All times are process CPU time on one thread, which is insensitive to other load on the machine.
Where that clock is too coarse, as on Windows, they are elapsed time.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.clock import select_clock
from sketchpgm._utils.error_context import add_error_context
from sketchpgm.config.loading import override
from sketchpgm.errors import ConfigError
from sketchpgm.experiments.arms import Arm
from sketchpgm.experiments.data import Dataset
from sketchpgm.experiments.design import ExperimentDesign
from sketchpgm.experiments.results import ResultTable, TableRow
from sketchpgm.ink import Sketch, Stroke
from sketchpgm.metrics import segment_paper_primitives
from sketchpgm.recognizer import Recognizer

TEST_SKETCH_COUNT = 10
"""As in Table 3. The test sketches are the last of the data, and are excluded from training."""
TABLE4_PRIMITIVE_COUNT = 90
FIGURE6_INPUT_SIZES = (0.25, 0.5, 1, 2, 3, 4)
"""The input sizes, as multiples of the mean stroke count of a sketch."""
_TIMED_EM_ITERATIONS = 9


def run_timing_experiment(
    design: ExperimentDesign, arms: Sequence[Arm], datasets: Mapping[str, Dataset]
) -> list[ResultTable]:
    """Measure training and recognition times.

    Parameters
    ----------
    design : ExperimentDesign
        An experiment that sets `timing`.
    arms : sequence of Arm
        The models to time.
    datasets : mapping
        The datasets "data" and, for Table 4, "many_classes".

    Returns
    -------
    list of ResultTable
        The tables, in report order.

    Raises
    ------
    ConfigError
        If a dataset has too few sketches.
    """
    timing = design.experiment.timing
    assert timing is not None
    with add_error_context(design.format_location("timing", "training_sizes")):
        train_sketches, test_sketches = _split_dataset(datasets["data"], max(timing.training_sizes))
    rows: dict[str, list[TableRow]] = {"figure5": [], "figure6": [], "table3": [], "table4": []}
    recognizers: dict[str, Recognizer] = {}
    with threadpool_limits(1):
        for arm in arms:
            key_columns, training_key = {"model": arm.label}, arm.config.compute_training_key()
            if training_key not in recognizers:
                trained = Recognizer(arm.config, progress=False).fit(train_sketches)
                recognizers[training_key] = trained
                # EM does not depend on the engine, so it is timed once per training key.
                if arm.config.model == "paper":
                    for size in timing.training_sizes:
                        rows["figure5"].append(key_columns | _time_em(arm, train_sketches[:size]))
            recognizer = recognizers[training_key].variant(arm.config, train_sketches)
            for row in _time_input_sizes(recognizer, test_sketches, timing.repeats):
                rows["figure6"].append(key_columns | row)
            for row in _compare_with_drawing_time(recognizer, test_sketches, timing.repeats):
                rows["table3"].append(key_columns | row)
        if many_classes_arm := design.build_many_classes_arm():
            engines = list(dict.fromkeys(arm.config.engine for arm in arms))
            with add_error_context(design.format_location("timing", "many_classes")):
                rows["table4"] += _time_many_classes(
                    many_classes_arm, engines, datasets["many_classes"], timing.repeats
                )
    return _build_timing_tables({name: pd.DataFrame(rows[name]) for name in rows})


def _split_dataset(dataset: Dataset, min_train_count: int) -> tuple[list[Sketch], list[Sketch]]:
    """Return the training and test sketches."""
    sketches = dataset.sketches
    if len(sketches) < min_train_count + TEST_SKETCH_COUNT:
        raise ConfigError(
            f"requires {min_train_count} training sketches and {TEST_SKETCH_COUNT} test sketches, "
            f"but the data has {len(sketches)}"
        )
    return sketches[:-TEST_SKETCH_COUNT], sketches[-TEST_SKETCH_COUNT:]


def _time_em(arm: Arm, sketches: Sequence[Sketch]) -> TableRow:
    """Measure one row of Fig. 5."""
    clock = select_clock()
    start_time = clock()
    history = Recognizer(arm.config, progress=False).fit(sketches).model_.history
    training_seconds = clock() - start_time
    # EM stops updating a class once it converges, so a zero tolerance is needed for iterations of
    # equal cost. The first iteration includes the setup and is excluded.
    settings = {"training": {"tolerance": 0, "iterations": 1 + _TIMED_EM_ITERATIONS}}
    fixed_config = override(arm.config, settings)
    fixed_history = Recognizer(fixed_config, progress=False).fit(sketches).model_.history
    assert history is not None and fixed_history is not None
    return {
        "sketches": len(sketches),
        "primitives": sum(map(_count_primitives, sketches)),
        "iteration_ms": 1000 * float(np.median(fixed_history.seconds[1:])),
        "iterations": len(history.seconds),
        "training_s": training_seconds,
    }


def _time_input_sizes(
    recognizer: Recognizer, sketches: Sequence[Sketch], repeat_count: int
) -> list[TableRow]:
    """Measure the rows of Fig. 6, on prefixes of the concatenated `sketches`."""
    strokes = _tile_sketches(sketches)
    stroke_counts = [math.ceil(size * len(strokes) / len(sketches)) for size in FIGURE6_INPUT_SIZES]
    prefixes = [Sketch(strokes[:stroke_count]) for stroke_count in stroke_counts]
    return _measure_median_times(recognizer, prefixes, repeat_count)


def _compare_with_drawing_time(
    recognizer: Recognizer, sketches: Sequence[Sketch], repeat_count: int
) -> Iterator[TableRow]:
    """Measure the rows of Table 3."""
    rows = _measure_median_times(recognizer, sketches, repeat_count)
    for sketch, row in zip(sketches, rows, strict=True):
        drawing_ms = _compute_drawing_ms(sketch) or math.nan
        ratio = row["recognition_ms"] / drawing_ms
        yield {"sketch": sketch.id} | row | {"drawing_s": drawing_ms / 1000, "ratio": ratio}


def _time_many_classes(
    arm: Arm, engines: Sequence[str], dataset: Dataset, repeat_count: int
) -> Iterator[TableRow]:
    """Measure the rows of Table 4, on the test sketch closest in size to the paper's."""
    train_sketches, test_sketches = _split_dataset(dataset, 1)
    recognizer = Recognizer(arm.config, progress=False).fit(train_sketches)
    sketch = min(
        test_sketches, key=lambda sketch: abs(_count_primitives(sketch) - TABLE4_PRIMITIVE_COUNT)
    )
    primitive_count = _count_primitives(sketch)
    for engine in engines:
        variant = recognizer.variant(override(arm.config, {"engine": engine}), train_sketches)
        times = _measure_recognition_times(variant, [sketch], repeat_count) / primitive_count
        yield {
            "engine": engine,
            "classes": len(variant.classes_),
            "primitives": primitive_count,
            "per_primitive_ms": times.mean(),
            "deviation_ms": times.std(ddof=1),
        }


def _measure_median_times(
    recognizer: Recognizer, sketches: Sequence[Sketch], repeat_count: int
) -> list[TableRow]:
    medians = np.median(_measure_recognition_times(recognizer, sketches, repeat_count), axis=1)
    return [
        {"primitives": _count_primitives(sketch), "recognition_ms": median}
        for sketch, median in zip(sketches, medians, strict=True)
    ]


def _measure_recognition_times(
    recognizer: Recognizer, sketches: Sequence[Sketch], repeat_count: int
) -> FloatArray:
    """Return the times in milliseconds, with shape (len(sketches), repeat_count)."""
    recognizer.predict(sketches[0])  # Warm-up.
    clock = select_clock()
    times = np.empty((len(sketches), repeat_count))
    # The sketches are interleaved, so that a temporary slowdown affects all of them equally.
    for repeat_index in range(repeat_count):
        for sketch_index, sketch in enumerate(sketches):
            start_time = clock()
            recognizer.predict(sketch)
            times[sketch_index, repeat_index] = 1000 * (clock() - start_time)
    return times


def _tile_sketches(sketches: Sequence[Sketch]) -> list[Stroke]:
    """Concatenate the sketches' strokes, consecutively in time and from left to right."""
    strokes, x_offset, time_offset = [], 0.0, 0.0
    for sketch in sketches:
        nonempty_strokes = [stroke for stroke in sketch.strokes if len(stroke)]
        x = np.concatenate([stroke.x for stroke in nonempty_strokes])
        timestamps = _concatenate_timestamps(sketch)
        for stroke in nonempty_strokes:
            t = None if stroke.t is None else stroke.t - timestamps.min() + time_offset
            strokes.append(Stroke(stroke.x - x.min() + x_offset, stroke.y, t))
        x_offset += 1.1 * float(np.ptp(x))
        time_offset += _compute_drawing_ms(sketch)
    return strokes


def _count_primitives(sketch: Sketch) -> int:
    return len(segment_paper_primitives(sketch))


def _concatenate_timestamps(sketch: Sketch) -> FloatArray:
    return np.concatenate([[], *(stroke.t for stroke in sketch.strokes if stroke.t is not None)])


def _compute_drawing_ms(sketch: Sketch) -> float:
    """Return the time span of `sketch`, or 0 if it has no timestamps."""
    timestamps = _concatenate_timestamps(sketch)
    return float(np.ptp(timestamps)) if len(timestamps) else 0.0


def _fit_linear_trends(frame: pd.DataFrame, column: str, operation: str) -> Iterator[TableRow]:
    """Regress `column` on the number of primitives, for each model."""
    if frame.empty:
        return
    for model_name, rows in frame.groupby("model", sort=False):
        slope, intercept = np.polyfit(rows["primitives"], rows[column], 1)
        yield {
            "model": model_name,
            "work": operation,
            "per_primitive_ms": slope,
            "fixed_ms": intercept,
            "r_squared": rows["primitives"].corr(rows[column]) ** 2,
        }


def _build_timing_tables(frames: Mapping[str, pd.DataFrame]) -> list[ResultTable]:
    trends = [
        *_fit_linear_trends(frames["figure5"], "iteration_ms", "one EM iteration (Fig. 5)"),
        *_fit_linear_trends(frames["figure6"], "recognition_ms", "recognition (Fig. 6)"),
    ]
    means = frames["table3"].groupby("model", sort=False).mean(numeric_only=True).reset_index()
    clock_name = "CPU" if select_clock() is time.process_time else "elapsed"
    tables = [
        ResultTable(
            "results",
            "Time against the number of primitives",
            f"Least-squares lines fitted to Figs. 5 and 6. All times are {clock_name} time on one "
            "thread.",
            pd.DataFrame(trends),
            is_headline=True,
        ),
        ResultTable(
            "table3",
            "Table 3: time for a whole sketch",
            f"Means over {TEST_SKETCH_COUNT} sketches. ratio is recognition time / drawing time.",
            means,
            is_headline=True,
        ),
    ]
    if len(frames["table4"]):
        title = "Table 4: more classes"
        note = "The mean and standard deviation over repeated recognitions of one sketch."
        tables.append(ResultTable("table4", title, note, frames["table4"], is_headline=True))
    return [
        *tables,
        ResultTable("figure5", "Fig. 5", "training_s is the time of one fit.", frames["figure5"]),
        ResultTable("figure6", "Fig. 6", "", frames["figure6"]),
        ResultTable("table3_sketches", "Table 3, by sketch", "", frames["table3"]),
    ]
