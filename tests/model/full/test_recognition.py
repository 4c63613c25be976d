"""The bundled model on generated circuits outside its training set."""

from dataclasses import replace

import numpy as np
import pytest

from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke, evaluate, generate
from sketchpgm.config.loading import override
from sketchpgm.errors import LimitError, ModelError
from sketchpgm.ink import validate
from sketchpgm.model.bundled import get_bundled_path
from sketchpgm.model.storage import pack_model, unpack_model


@pytest.fixture(scope="module")
def bundled():
    return Recognizer.bundled()


@pytest.fixture(scope="module")
def circuits():
    return generate(12, domain="analog", seed=5, writers=12, interspersing=1.0)


def compute_metrics(truths, results):
    return evaluate(truths, results, ["wire"]).measures()


def list_objects(result):
    return [(obj.label, obj.parts) for obj in result.objects]


def collect_points(objects):
    return {
        (part.stroke, i)
        for obj in objects
        for part in obj.parts
        for i in range(part.start, part.stop)
    }


def list_symbols(sketch):
    return [obj for obj in sketch.objects if obj.label != "wire"]


def transform_sketch(sketch, scale=1, x=0, y=0):
    return replace(
        sketch,
        strokes=[
            Stroke(stroke.x * scale + x, stroke.y * scale + y, stroke.t)
            for stroke in sketch.strokes
        ],
    )


def test_finds_and_rejoins_symbols(bundled, circuits):
    metrics = compute_metrics(circuits, bundled.predict(circuits))
    assert metrics["symbol_f1"] > 93
    assert metrics["interspersed"] > 10
    assert metrics["rejoined"] > 80


def test_every_point_is_in_one_object_with_a_confidence_and_alternatives(bundled, circuits):
    for result in bundled.predict(circuits):
        assert len(collect_points(validate(result).objects)) == result.n_points
        for obj in result.objects:
            alternatives = dict(obj.alternatives)
            assert len(alternatives) == 3
            assert obj.label not in alternatives
            assert 0 <= obj.confidence <= 1 + 1e-9 - sum(alternatives.values())
            assert not obj.open


@pytest.mark.parametrize("engine", ["junction-tree", "viterbi"])
def test_library_engines_find_the_same_objects(bundled, circuits, engine):
    if engine == "viterbi":
        pytest.importorskip("pomegranate")
    for circuit in circuits[:3]:
        assert list_objects(bundled.predict(circuit, engine)) == list_objects(
            bundled.predict(circuit)
        )


def test_result_is_invariant_to_units_and_origin(bundled, circuits):
    for circuit in circuits:
        expected = bundled.explain(circuit).objects
        assert bundled.explain(transform_sketch(circuit, 1000, 5e4, -7e5)).objects == expected


def test_timestamps_are_optional(bundled, circuits):
    untimed = [
        replace(circuit, strokes=[Stroke(stroke.x, stroke.y) for stroke in circuit.strokes])
        for circuit in circuits
    ]
    assert compute_metrics(untimed, bundled.predict(untimed))["symbol_f1"] > 92


def test_recognizes_isolated_symbols(bundled, circuits):
    pages = []
    for circuit in circuits:
        for obj in list_symbols(circuit):
            ink = circuit.strokes
            strokes = [
                Stroke(ink[i].x[start:stop], ink[i].y[start:stop]) for i, start, stop in obj.parts
            ]
            parts = tuple(Part(i, 0, len(stroke)) for i, stroke in enumerate(strokes))
            pages.append(Sketch(strokes, [InkObject(obj.label, parts)], str(len(pages))))
    assert compute_metrics(pages, bundled.predict(pages))["symbol_f1"] > 90


def test_recognizes_a_page_of_ten_circuits(bundled, circuits):
    page = Sketch([])
    for k, circuit in enumerate(circuits[:10]):
        offset = len(page.strokes)
        page.strokes += transform_sketch(circuit, x=3000 * k).strokes
        for obj in circuit.objects:
            parts = tuple(Part(offset + i, start, stop) for i, start, stop in obj.parts)
            page.objects.append(InkObject(obj.label, parts))
    assert compute_metrics([page], bundled.predict([page]))["symbol_f1"] > 90


def test_scribble_is_usually_unknown_and_never_a_confident_component(bundled, circuits):
    labels = []
    rng = np.random.default_rng(0)
    for circuit in circuits[:5]:
        x, y = np.cumsum(rng.normal(0, 12, (2, 80)), axis=1)
        scribble = Stroke(x + max(stroke.x.max() for stroke in circuit.strokes) + 200, y)
        result = bundled.predict(Sketch([*circuit.strokes, scribble]))
        scribble_objects = [
            obj for obj in result.objects if obj.parts[-1].stroke == len(circuit.strokes)
        ]
        for obj in scribble_objects:
            assert obj.label in ("unknown", "text") or obj.confidence < 0.5
            labels.append(obj.label)
    assert labels.count("unknown") > len(labels) / 2


@pytest.mark.parametrize(
    "strokes",
    [
        [],
        [Stroke([], [])],
        [Stroke([3], [4])],
        [Stroke([0, 1e-300], [0, 1e-300])] * 3 + [Stroke([1e29], [0])],
        [Stroke([3] * 9, [4] * 9, [0] * 9)] * 40,
        [Stroke([0, 50, 50], [0, 0, 50], [90, 40, 0]), Stroke([], []), Stroke([1e9], [-1e9])],
    ],
)
def test_degenerate_strokes_yield_a_valid_result(bundled, strokes):
    result = validate(bundled.predict(Sketch(strokes)))
    assert len(collect_points(result.objects)) == result.n_points


@pytest.mark.parametrize("dbn", [True, False])
@pytest.mark.parametrize("objects", [True, False])
def test_every_stage_combination_satisfies_corrections(bundled, circuits, dbn, objects):
    config = override(bundled.config_, {"stages.dbn": dbn, "stages.objects": objects})
    model = bundled.variant(config, circuits)
    assert (model.explain(circuits[0]).trace is not None) == dbn
    assert compute_metrics(circuits, model.predict(circuits))["ink"] > 90

    first, second = list_symbols(circuits[0])[:2]
    stroke, start, stop = max(second.parts, key=lambda part: part.stop - part.start)
    corrections = [
        InkObject("ground" if first.label == "diode" else "diode", first.parts),
        InkObject("wire", (Part(stroke, start + 1, (start + stop) // 2),)),
    ]
    result = model.predict(circuits[0], corrections=corrections)
    for correction in corrections:
        labelled = [obj for obj in result.objects if obj.label == correction.label]
        assert collect_points([correction]) <= collect_points(labelled)


def test_correcting_one_plate_relabels_the_whole_capacitor(bundled, circuits):
    circuit, capacitor = next(
        (circuit, obj)
        for circuit in circuits
        for obj in bundled.predict(circuit).objects
        if obj.label == "capacitor" and len(obj.parts) == 2
    )
    result = bundled.predict(circuit, corrections=[InkObject("battery", capacitor.parts[:1])])
    assert ("battery", capacitor.parts) in list_objects(result)


def test_model_with_inconsistent_layer_shapes_is_rejected(tmp_path):
    metadata, arrays = unpack_model(get_bundled_path("analog").read_bytes())
    arrays["network0.ends1"] = arrays["network0.ends1"][:, :5]
    (tmp_path / "truncated.model").write_bytes(pack_model(metadata, arrays))
    with pytest.raises(ModelError, match=r"truncated\.model: damaged.*'ends1' has shape \(96, 5\)"):
        Recognizer.load(tmp_path / "truncated.model")


def test_too_many_primitives_are_rejected(bundled):
    square_loops = Stroke(np.tile([0, 50, 50, 0], 50), np.tile([0, 0, 50, 50], 50))
    with pytest.raises(LimitError, match="250,000 primitives"):
        bundled.predict(Sketch([square_loops] * 1500))
