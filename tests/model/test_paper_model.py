"""Recognition with the paper's model."""

import numpy as np
import pytest
from pen import make_polyline, make_sketch, make_stroke

from sketchpgm import InkObject, Part, Recognizer, Sketch, generate
from sketchpgm.dbn import Evidence
from sketchpgm.decoding.trace import infer_trace
from sketchpgm.features.paper import compute_paper_features
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.model.paper import SEGMENTATION_TOLERANCE

LINE = make_polyline((0, 0), (30, 0))


@pytest.fixture(scope="module")
def sketches():
    """The first 20 are the training set of `model`."""
    return generate(24, seed=1)


@pytest.fixture(scope="module")
def model(sketches):
    return Recognizer.from_config("paper", training__iterations=15).fit(sketches[:20]).model_


def build_evidence(model, sketches, frame_count):
    """Repeat or truncate the features of `sketches` to `frame_count` frames."""
    segmentations = (segment_strokes(sketch, SEGMENTATION_TOLERANCE) for sketch in sketches)
    features = np.concatenate(list(map(compute_paper_features, segmentations)))
    observations = model.emissions.encode_features(np.resize(features, (frame_count, 5)))
    return Evidence(observations, final=model.network.final_constraints)


@pytest.mark.parametrize("frame_count", [1, 2, 94, 300])
@pytest.mark.parametrize("engine", ["junction-tree", "viterbi", "reference"])
def test_each_engine_matches_the_compiled_engine(model, sketches, engine, frame_count):
    if engine == "viterbi":
        pytest.importorskip("pomegranate")
    evidence = build_evidence(model, sketches[20:], frame_count)
    expected, actual = (infer_trace(model.network, evidence, name) for name in ("compiled", engine))
    assert actual.path.states.tolist() == expected.path.states.tolist()
    assert actual.posteriors.log_likelihood == pytest.approx(expected.posteriors.log_likelihood)
    np.testing.assert_allclose(actual.mux_posteriors, expected.mux_posteriors, atol=1e-8)


def test_the_compiled_engine_does_not_underflow_at_100_000_frames(model, sketches):
    trace = infer_trace(model.network, build_evidence(model, sketches[20:], 100_000), "compiled")
    assert -np.inf < trace.path.log_probability < trace.posteriors.log_likelihood < np.inf
    np.testing.assert_allclose(trace.class_posteriors.sum(axis=1), 1)


@pytest.mark.parametrize("strokes", [[], [make_stroke([])]])
def test_a_sketch_without_points_has_no_objects(model, strokes):
    assert model.recognize_sketch(make_sketch(*strokes), "compiled").objects == []


def test_dots_and_extremely_long_lines_are_assigned_to_objects(model):
    strokes = [make_stroke([(0, 0)]), LINE, make_polyline((0, 0), (1e9, 1e9)), *[LINE] * 9]
    objects = model.recognize_sketch(make_sketch(*strokes), "compiled").objects
    point_count = sum(part.stop - part.start for obj in objects for part in obj.parts)
    assert point_count == 1 + 11 * len(LINE)
    assert all(0 <= obj.confidence <= 1 for obj in objects)


def test_uncalibrated_confidences_equal_mean_posteriors(model, sketches, monkeypatch):
    monkeypatch.setattr(model, "calibration", np.zeros(0))
    result = model.recognize_sketch(sketches[20], "compiled")
    for index, obj in enumerate(result.objects):
        means = result.trace.class_posteriors[result.grouping.group == index].mean(axis=0)
        for label, probability in [(obj.label, obj.confidence), *obj.alternatives]:
            assert probability == pytest.approx(means[model.classes.index(label)])


def test_a_partial_resistor_is_open_only_in_an_unfinished_sketch(model, sketches):
    open_count = 0
    for sketch in sketches[:8]:
        part = next(obj for obj in sketch.objects if obj.label == "resistor").parts[0]
        stroke, midpoint = sketch.strokes[part.stroke], (part.start + part.stop) // 2
        partial_stroke = make_stroke(np.column_stack([stroke.x, stroke.y])[: midpoint + 1])
        prefix = make_sketch(*sketch.strokes[: part.stroke], partial_stroke)
        assert not any(obj.open for obj in model.recognize_sketch(prefix, "compiled").objects)
        open_count += model.recognize_sketch(prefix, "compiled", finished=False).objects[-1].open
    assert open_count >= 5


def test_corrections_inside_primitives_determine_the_labels_of_their_points(model, sketches):
    sketch, rng = sketches[21], np.random.default_rng(0)
    corrections = [
        InkObject(rng.choice(model.classes), (Part(k, len(stroke) // 3, len(stroke) // 2 + 1),))
        for k, stroke in enumerate(sketch.strokes)
    ]
    point_labels = {
        (stroke, i): obj.label
        for obj in model.recognize_sketch(sketch, "compiled", corrections=corrections).objects
        for stroke, start, stop in obj.parts
        for i in range(start, stop)
    }
    for correction in corrections:
        ((stroke, start, stop),) = correction.parts
        assert {point_labels[stroke, i] for i in range(start, stop)} == {correction.label}


def test_adjacent_corrected_symbols_are_neither_split_nor_merged(model):
    parts = tuple(Part(stroke, 0, len(LINE)) for stroke in range(4))
    corrections = [InkObject("battery", parts[:3]), InkObject("battery", parts[3:])]
    result = model.recognize_sketch(Sketch([LINE] * 4), "compiled", corrections=corrections)
    assert [(obj.label, obj.parts) for obj in result.objects] == [
        (obj.label, obj.parts) for obj in corrections
    ]
