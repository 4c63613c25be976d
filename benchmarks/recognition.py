"""End-to-end recognition speed of whole sketches, through `predict`."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from hmmlearn.hmm import GMMHMM

from benchmarks.reporting import (
    COMPARISON_HEADER,
    Rows,
    format_duration,
    format_speedup_row,
    format_time_ratio_row,
)
from benchmarks.timing import time_interleaved
from benchmarks.workload import Workload
from sketchpgm import Recognizer, Sketch
from sketchpgm.config.loading import override
from sketchpgm.features.paper import compute_paper_features

FULL_MODEL_NAME = "full recogniser, objects only"
DIAGRAM_MODEL_NAME = "full recogniser, with structure and text"
MAX_TIME_RATIOS = {FULL_MODEL_NAME: 1, DIAGRAM_MODEL_NAME: 3}
PAPER_SECONDS_PER_PRIMITIVE = 0.185  # From the paper's Fig. 6.


class PredictionTiming(NamedTuple):
    """The means per sketch for one model and one corpus."""

    model_name: str
    corpus_name: str
    primitive_count: float
    seconds: float
    hmmlearn_seconds: float


def benchmark_sketch_recognition(workload: Workload) -> Rows:
    """Compare `predict` with hmmlearn's Viterbi decoding of the same number of frames."""
    yield COMPARISON_HEADER
    for timing in _time_predictions(workload):
        task = f"{timing.model_name}, {timing.corpus_name}"
        baseline = f"hmmlearn, {timing.primitive_count:.0f} frames"
        if max_ratio := MAX_TIME_RATIOS.get(timing.model_name):
            yield format_time_ratio_row(
                task, timing.seconds, baseline, timing.hmmlearn_seconds, max_ratio
            )
        else:
            yield format_speedup_row(task, timing.seconds, baseline, timing.hmmlearn_seconds, 4)


def benchmark_primitive_recognition(workload: Workload) -> Rows:
    """Compare the time per primitive with the figure reported in the paper."""
    paper_duration = format_duration(PAPER_SECONDS_PER_PRIMITIVE)
    yield "Model", "Corpus", "Time per primitive", f"Speed-up over the paper's {paper_duration}"
    for timing in _time_predictions(workload):
        seconds = timing.seconds / timing.primitive_count
        speedup = round(PAPER_SECONDS_PER_PRIMITIVE / seconds, -2)
        yield timing.model_name, timing.corpus_name, format_duration(seconds), f"{speedup:,.0f}"


@functools.cache
def _time_predictions(workload: Workload) -> list[PredictionTiming]:
    peer, timings = _build_hmmlearn_model(), []
    corpora = workload.corpora | {workload.text_corpus_name: workload.text_corpus}
    for corpus_name, sketches in corpora.items():
        for model_name, model in _build_models(sketches, corpus_name in workload.corpora):
            _assert_engines_agree(model, min(sketches, key=lambda sketch: len(sketch.strokes)))
            primitives = (model.explain(sketch).primitives for sketch in sketches)
            sequences = [
                features[:, : peer.n_features].copy()
                for features in map(compute_paper_features, primitives)
            ]
            tasks = {
                "sketchpgm": functools.partial(model.predict, sketches),
                "hmmlearn": lambda sequences=sequences: list(map(peer.decode, sequences)),
            }
            totals = sum(map(len, sequences)), *time_interleaved(tasks).values()
            means = (total / len(sketches) for total in totals)
            timings.append(PredictionTiming(model_name, corpus_name, *means))
    return timings


def _build_models(sketches: list[Sketch], with_paper: bool) -> Iterator[tuple[str, Recognizer]]:
    for config_name in ("paper", "paper-auto") if with_paper else ():
        model = Recognizer.from_config(config_name, engine="compiled", progress=False)
        yield f"`{config_name}`", model.fit(sketches)
    bundled = Recognizer.bundled()
    yield FULL_MODEL_NAME, bundled.variant(override(bundled.config_, {"diagram": None}), [])
    yield DIAGRAM_MODEL_NAME, bundled


def _assert_engines_agree(model: Recognizer, sketch: Sketch) -> None:
    """Check the result against pgmpy's junction tree, since hmmlearn runs a different model."""
    actual_objects = model.predict(sketch, "compiled").objects
    expected_objects = model.predict(sketch, "junction-tree").objects
    for actual, expected in zip(actual_objects, expected_objects, strict=True):
        assert (actual.label, actual.parts) == (expected.label, expected.parts)
        np.testing.assert_allclose(actual.confidence, expected.confidence, atol=1e-5)


def _build_hmmlearn_model(
    state_count: int = 30, component_count: int = 3, feature_count: int = 4
) -> GMMHMM:
    rng, model = np.random.default_rng(0), GMMHMM(state_count, component_count)
    model.n_features = feature_count
    model.startprob_ = np.full(state_count, 1 / state_count)
    model.transmat_ = rng.dirichlet(np.ones(state_count), state_count)
    model.weights_ = np.full((state_count, component_count), 1 / component_count)
    model.means_ = rng.normal(size=(state_count, component_count, feature_count))
    model.covars_ = np.ones((state_count, component_count, feature_count))
    return model
