import importlib.util
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sketchpgm
from sketchpgm.errors import InkError
from sketchpgm.ink import InkObject, Part, Sketch, Stroke
from sketchpgm.ink.parts import compute_stroke_offsets, is_interspersed
from sketchpgm.metrics import evaluate, evaluate_sketch

REFERENCE_SCORER_PATH = Path(__file__).parents[3] / "shared" / "tools" / "score.py"


def make_dashes(*objects):
    """Return five strokes of length 10. Each object is a (label, stroke indices) pair."""
    strokes = [Stroke([0, 10], [5 * index, 5 * index]) for index in range(5)]
    ink_objects = [
        InkObject(label, tuple(Part(index, 0, 2) for index in indices))
        for label, indices in objects
    ]
    return Sketch(strokes, ink_objects)


TRUTH = make_dashes(("transistor", [0, 2]), ("wire", [1]), ("resistor", [3, 4]))


def test_split_symbol_is_neither_matched_nor_rejoined():
    prediction = make_dashes(("transistor", [0]), ("wire", [1, 2]), ("resistor", [3, 4]))
    tally = evaluate_sketch(TRUTH, prediction, primitives=True)
    assert tally.measures() == {
        **{"ink": 80, "stroke": 80, "primitives": 80, "symbol_f1": 50, "symbol_exact": 50},
        **{"rejoined": 0, "symbols": 2, "interspersed": 1},
    }
    assert tally.match_flags == [False, None, True]
    assert tally.confusion["transistor", "wire"] == pytest.approx(10)
    assert [(row["class"], row["f1"], row["ink"]) for row in tally.by_class()] == [
        ("resistor", 100, 100),
        ("transistor", 0, 50),
        ("wire", None, 100),
    ]


def test_labels_match_case_insensitively():
    prediction = make_dashes(("Transistor", [0, 2]), ("WIRE", [1]), ("resistor", [3, 4]))
    tally = evaluate_sketch(TRUTH, prediction)
    assert tally.measures() == evaluate_sketch(TRUTH, TRUTH).measures()
    assert tally.share("rejoined") == 100


def test_missing_prediction_counts_as_incorrect():
    measures = evaluate([TRUTH], []).measures()
    assert (measures["ink"], measures["stroke"], measures["symbol_f1"]) == (0, 0, 0)


def test_interspersed_count_agrees_with_is_interspersed_on_fully_labelled_ink():
    for sketch in sketchpgm.generate(4, interspersing=1):
        offsets = compute_stroke_offsets(sketch.strokes)
        expected = sum(is_interspersed(obj.parts, offsets) for obj in sketch.objects)
        assert evaluate_sketch(sketch, None, ()).counts["interspersed"] == expected > 0


def test_unlabelled_ink_does_not_interrupt_a_symbol():
    truth = make_dashes(("transistor", [0, 2]))
    assert evaluate_sketch(truth, None).counts["interspersed"] == 0


@pytest.mark.parametrize(("label", "expected_count"), [("diode", 2), ("unknown", 0), ("wire", 0)])
def test_symbols_in_unlabelled_ink_are_counted_but_do_not_affect_f1(label, expected_count):
    truth = make_dashes(("resistor", [0, 1]))
    prediction = make_dashes(("resistor", [0, 1, 2]), (label, [3]), (label, [4]))
    tally = evaluate([truth], [prediction])
    assert tally.measures()["symbols_in_unlabelled_ink"] == expected_count
    assert tally.share("symbol_f1") == 100
    counts = {row["class"]: row["in_unlabelled_ink"] for row in tally.by_class()}
    assert counts == {"resistor": 0} | ({label: 2} if expected_count else {})


def test_symbols_are_counted_in_a_sketch_without_labels():
    assert evaluate([make_dashes()], [TRUTH]).measures()["symbols_in_unlabelled_ink"] == 2


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([make_dashes(("wire", [0]))], "omits ink that is labelled"),
        ([TRUTH, replace(TRUTH)], "two predictions"),
        ([replace(TRUTH, strokes=TRUTH.strokes * 2)], "different strokes"),
    ],
)
def test_inconsistent_predictions_are_rejected(predictions, message):
    with pytest.raises(InkError, match=message):
        evaluate([TRUTH], predictions)


def make_random_pair(rng, sketch_id):
    """Return a truth on a small grid, which causes many ties, and a mostly correct prediction."""
    strokes = [Stroke(*rng.integers(0, 3, (2, rng.integers(1, 9)))) for _ in range(12)]
    labels = rng.choice(["wire", "a", "b", "unknown"], 8).tolist()
    # The ninth list collects the parts that stay unlabelled in the truth.
    true_parts, predicted_parts = [[] for _ in range(9)], [[] for _ in range(8)]
    for index, stroke in enumerate(strokes):
        middle = int(rng.integers(len(stroke)))
        for start, stop in [(0, middle), (middle, len(stroke))][middle == 0 :]:
            true_owner = rng.integers(9)
            predicted_owner = true_owner % 8 if rng.random() < 0.8 else rng.integers(8)
            true_parts[true_owner].append(Part(index, start, stop))
            predicted_parts[predicted_owner].append(Part(index, start, stop))
    sketches = []
    for parts_by_object in (true_parts[:8], predicted_parts):
        pairs = zip(labels, parts_by_object, strict=True)
        objects = [InkObject(label, tuple(parts)) for label, parts in pairs if parts]
        sketches.append(Sketch(strokes, objects, sketch_id))
    return sketches


@pytest.mark.skipif(not REFERENCE_SCORER_PATH.exists(), reason="requires the reference scorer")
@pytest.mark.parametrize("connectors", [("wire",), ("a", "b"), ()])
def test_measures_equal_those_of_the_reference_scorer(tmp_path, connectors):
    spec = importlib.util.spec_from_file_location("reference", REFERENCE_SCORER_PATH)
    reference = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(reference)
    rng = np.random.default_rng(1)
    pairs = [make_random_pair(rng, str(index)) for index in range(150)]
    truths, predictions = zip(*pairs, strict=True)
    predictions = predictions[3:]
    records = []
    for sketches in (truths, predictions):
        sketchpgm.write(sketches, tmp_path / "ink.jsonl")
        lines = (tmp_path / "ink.jsonl").read_text().splitlines()
        records.append([json.loads(line) for line in lines])
    expected = reference.score(*records, connectors)
    assert 0 < expected["rejoined"] < 100
    measures = evaluate(truths, predictions, connectors).measures()
    assert measures.pop("symbols_in_unlabelled_ink") > 0
    assert measures == expected
