"""Fine-tuning: what it learns, what it keeps, and its copy-paste augmentation."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from command_line import run_cli_successfully
from scipy.optimize import approx_fprime

from sketchpgm import InkObject, Recognizer, Sketch, Stroke, evaluate, generate, write
from sketchpgm.datasets import iter_generate
from sketchpgm.errors import ConfigError, InkError, ModelError
from sketchpgm.geometry.points import Points
from sketchpgm.ink import Part
from sketchpgm.nn.candidate_classifier import run_candidate_classifier
from sketchpgm.training.augmentation import LabeledPoints
from sketchpgm.training.fine_tuning.labels import add_pseudo_labels, find_confusable_classes
from sketchpgm.training.fine_tuning.member import StudentMember
from sketchpgm.training.transplantation import transplant_symbols

MINIMAL_EFFORT = 0.01


@pytest.fixture(scope="module")
def original():
    return Recognizer.bundled()


def replace_resistor_by_fuse(sketch, rng):
    """Redraw one resistor as a bow tie, a shape that no generator has; or return None."""
    resistors = [obj for obj in sketch.objects if obj.label == "resistor" and len(obj.parts) == 1]
    if not resistors:
        return None
    resistor = resistors[0]
    index, start, stop = resistor.parts[0]
    stroke, strokes = sketch.strokes[index], list(sketch.strokes)
    points = stroke.x + 1j * stroke.y
    outline = np.array([0, 0.35j, 1 - 0.35j, 1 + 0.35j, -0.35j, 0, 1]) + rng.normal(0, 0.03, 7)
    path = np.interp(np.linspace(0, 6, stop - start), range(7), outline)
    points[start:stop] = points[start] + (points[stop - 1] - points[start]) * path
    strokes[index] = Stroke(points.real, points.imag, stroke.t)
    objects = [replace(obj, label="fuse") if obj is resistor else obj for obj in sketch.objects]
    return replace(sketch, strokes=strokes, objects=objects)


def generate_fused_circuits(count, seed):
    rng = np.random.default_rng(seed)
    sketches = iter_generate(1000, seed=seed, writers=1000)
    fused = (replace_resistor_by_fuse(sketch, rng) for sketch in sketches)
    return list(islice((sketch for sketch in fused if sketch is not None), count))


@pytest.fixture(scope="module")
def tuned(original):
    original_bytes = original.to_bytes()
    examples = [
        replace(sketch, objects=[obj for obj in sketch.objects if obj.label == "fuse"])
        for sketch in generate_fused_circuits(5, seed=1)
    ]
    result = Recognizer.from_bytes(original.fine_tune(examples, effort=0.5).to_bytes())
    assert original.to_bytes() == original_bytes
    return result


def test_learns_a_class_from_five_labels_and_keeps_the_old_classes(original, tuned):
    assert tuned.classes_ == (*original.classes_, "fuse")

    fused = generate_fused_circuits(15, seed=2)
    scores = {row["class"]: row["f1"] for row in evaluate(fused, tuned.predict(fused)).by_class()}
    assert scores["fuse"] >= 85
    circuits = generate(15, seed=3, writers=15)
    assert tuned.score(circuits) >= original.score(circuits) - 0.02


def test_keeps_handwriting_and_unknown_ink(original, tuned):
    diagrams = generate(10, domain="logic", seed=4, writers=10)

    def count_parts(recognizer, label):
        objects = [obj for result in recognizer.predict(diagrams) for obj in result.objects]
        return sum(len(obj.parts) for obj in objects if obj.label == label)

    for label in ("text", "unknown"):
        assert count_parts(tuned, label) > 0.8 * count_parts(original, label) > 20


def test_keeps_the_odds_of_the_old_classes_in_the_tables(original, tuned):
    def compute_old_tables(model):
        old = np.arange(len(original.classes_))
        succession, prior = model.decoder.compute_succession_table()
        tables = succession[old][:, old], prior[None, old], model.interruption[old][:, [*old, -1]]
        return [table / table[:, :1] for table in tables]

    expected_tables = compute_old_tables(original.model_)
    for table, expected in zip(compute_old_tables(tuned.model_), expected_tables, strict=True):
        np.testing.assert_allclose(table, expected, rtol=1e-6)


def test_new_domain_sets_the_diagram_and_the_name_of_handwriting(original):
    diagrams = generate(3, domain="logic")
    loaded = Recognizer.from_bytes(original.fine_tune(diagrams, effort=MINIMAL_EFFORT).to_bytes())
    assert loaded.predict(diagrams[0]).domain == "logic"
    assert set(original.classes_) - set(loaded.classes_) == {"text"}
    assert loaded.classes_.index("label") == original.classes_.index("text")


def test_new_domain_with_shared_strokes_is_segmented():
    original = Recognizer.bundled("logic")
    tuned = original.fine_tune(generate(4, writers=4), effort=MINIMAL_EFFORT)
    assert tuned.model_.tolerance < original.model_.tolerance == np.inf


def test_command_equals_the_method(original, tmp_path):
    (sketch,) = generate_fused_circuits(1, seed=1)
    sketch.objects = [
        replace(obj, label="pipe") if obj.label == "wire" else obj for obj in sketch.objects
    ]
    write([sketch], tmp_path / "ink.jsonl")
    options = ["--connector", "pipe", "--effort", str(MINIMAL_EFFORT), "-o", tmp_path / "a.model"]
    run_cli_successfully("fine-tune", "analog", tmp_path / "ink.jsonl", *options)
    expected = original.fine_tune([sketch], connectors=["pipe"], effort=MINIMAL_EFFORT)
    assert (tmp_path / "a.model").read_bytes() == expected.to_bytes()
    assert expected.config_.connectors == ("wire", "pipe")


def test_pseudo_labels_cover_only_unlabelled_ink(original):
    (truth,) = generate_fused_circuits(1, seed=4)
    (fuse,) = (obj for obj in truth.objects if obj.label == "fuse")
    ignored = next(obj for obj in truth.objects if obj.label == "transistor")
    sketch = replace(truth, objects=[fuse, replace(ignored, label="unknown")])
    objects = add_pseudo_labels(original.model_, sketch).objects
    assert objects[0].parts == fuse.parts
    assert {"wire", "resistor"} <= {obj.label for obj in objects}
    points = [
        (stroke, index)
        for obj in [*objects, ignored]
        for stroke, start, stop in obj.parts
        for index in range(start, stop)
    ]
    assert len(points) == len(set(points))


def test_confusable_classes_are_those_predicted_for_the_new_ink(original):
    (sketch,) = generate(1, seed=3)
    resistor = next(obj for obj in sketch.objects if obj.label == "resistor")
    sketch.objects = [
        replace(obj, label="heater") if obj is resistor else obj for obj in sketch.objects
    ]
    names = {original.classes_[k] for k in find_confusable_classes(original.model_, [sketch])}
    assert names - {"wire"} == {"resistor"}


def test_merged_classes_have_the_gradient_of_their_total_probability(original):
    model, class_count = original.model_, len(original.classes_)
    classifier = model.candidate_classifiers[0]
    member = StudentMember(model.graph_networks[0], classifier, range(class_count, class_count + 1))
    features = classifier["input_mean"][None]
    exponentials = np.exp(run_candidate_classifier(member.classifier, features)[0][0])
    merged, smoothing = [1, 2, 3], 0.02

    def compute_loss(biases):
        probabilities = exponentials * np.exp(biases) / (exponentials * np.exp(biases)).sum()
        probabilities[merged] = probabilities[merged].sum()
        logs = np.log(probabilities)
        return -(1 - smoothing) * logs[2] - smoothing * logs.mean()

    identity = np.eye(class_count + 2, dtype=np.float32)
    gradients = member.compute_classifier_gradients(features, identity[[2]], merged)
    expected = approx_fprime(np.zeros(class_count + 2), compute_loss)
    np.testing.assert_allclose(gradients["scores_bias"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"effort": 0}, "effort must be above 0 and at most 100, got 0"),
        ({"effort": float("nan")}, "effort must .* got nan"),
        ({"connectors": ["resistor"]}, "'resistor' is not a new class"),
    ],
)
def test_invalid_options_are_rejected(original, options, expected_message):
    with pytest.raises(ConfigError, match=expected_message):
        original.fine_tune(generate(1), **options)


def test_sketches_without_labels_are_rejected(original):
    strokes = generate(1)[0].strokes
    unknown = [InkObject("unknown", (Part(0, 0, 2),))]
    for sketches in ([], [Sketch(strokes)], [Sketch(strokes, unknown)]):
        with pytest.raises(InkError, match="no labels"):
            original.fine_tune(sketches)


def test_paper_model_is_rejected():
    model = Recognizer.from_config("paper", training__iterations=1).fit(generate(4))
    with pytest.raises(ModelError, match="requires `model: full`, got `model: paper`"):
        model.fine_tune(generate(1))


def test_transplant_takes_the_position_of_a_symbol_within_a_stroke():
    def build_sketch(xy, owners, labels):
        points = Points(np.array(xy, float), 10.0 * np.arange(len(xy)), np.array([0, len(xy)]))
        return LabeledPoints(points, np.array(owners), np.array(labels))

    host_xy = [(0, 0), (4, 0), (4, -1), (6, 1), (6, 0), (9, 0)]
    host = build_sketch(host_xy, [0, 0, 1, 1, 0, 0], [0, 1])
    source = build_sketch([(50, 50), (70, 50), (70, 70)], [0, 0, 0], [2])
    (result,) = transplant_symbols([source], [2], [host], [1], False, np.random.default_rng(0))
    assert result.object_labels.tolist() == [0, 2]
    assert result.point_owners.tolist() == [0, 0, 1, 1, 1, 0, 0]
    assert result.points.offsets.tolist() == [0, 2, 5, 7]
    assert np.diff(result.points.t).min() > 0
    symbol_xy = result.points.xy[2:5]
    bounds = [symbol_xy.min(axis=0), symbol_xy.max(axis=0)]
    np.testing.assert_allclose(bounds, [(4, -1), (6, 1)], atol=0.15)
    assert host.object_labels.tolist() == [0, 1]
