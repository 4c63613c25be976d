"""The measures of nets, wiring, arrows, attachments and text."""

import importlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command_line import run_cli

from sketchpgm import InkObject, Part, Sketch, Stroke, evaluate, read, write
from sketchpgm.io.records import build_sketch_record
from sketchpgm.metrics.diagram import count_edits

SHARED_DIRECTORY = Path(__file__).parents[3] / "shared"
DIAGRAM_MEASURES = ("nets", "wiring", "arrows", "attached", "text", "cer", "diagram")


def make_sketch(*objects):
    """Return a sketch with one stroke for each (label, fields) pair."""
    return Sketch(
        [Stroke([0, 10], [index, index]) for index in range(len(objects))],
        [
            InkObject(label, (Part(index, 0, 2),), **fields)
            for index, (label, fields) in enumerate(objects)
        ],
    )


def make_circuit(battery=(1, 0), resistor=(1, 0), text="10 µF", attached_to=1):
    return make_sketch(
        ("battery", {"terminals": dict(zip(("plus", "minus"), battery, strict=True))}),
        ("resistor", {"terminals": dict(zip("12", resistor, strict=True))}),
        ("text", {"text": text, "attached_to": attached_to}),
    )


def compute_diagram_measures(truths, predictions, **options):
    measures = evaluate(truths, predictions, **options).measures()
    return {name: value for name, value in measures.items() if name in DIAGRAM_MEASURES}


@pytest.mark.parametrize(
    ("changes", "expected_changes"),
    [
        ({"battery": (7, 3), "resistor": (3, 7), "text": "10uf"}, {}),
        ({"resistor": (1, 2)}, {"nets": 50, "diagram": 0}),
        ({"attached_to": 0}, {"attached": 0, "diagram": 0}),
        ({"text": "1OuF"}, {"text": 0, "cer": 25}),
        ({"text": None}, {"text": 0, "cer": 100}),
    ],
)
def test_circuit_measures_have_known_values(changes, expected_changes):
    expected = {"nets": 100, "attached": 100, "text": 100, "cer": 0, "diagram": 100}
    actual = compute_diagram_measures([make_circuit()], [make_circuit(**changes)])
    assert actual == expected | expected_changes


def test_keys_in_the_prediction_alone_add_no_measure():
    truth = make_sketch(("battery", {}), ("resistor", {}), ("text", {}))
    assert compute_diagram_measures([truth], [make_circuit()]) == {}


@pytest.mark.parametrize(("nets", "expected"), [((5, 5, 6), 100), ((5, 4, 6), 50), ((5, 5, 5), 0)])
def test_true_wires_with_the_same_net_are_one_net(nets, expected):
    truth = make_sketch(*(("pipe", {"net": net}) for net in (0, 0, 1)))
    prediction = make_sketch(*(("pipe", {"net": net}) for net in nets))
    assert evaluate([truth], [prediction], wiring=True).share("wiring") == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("kitten", "sitting", 3), ("", "ab", 2), ("flaw", "lawn", 2), ("a", "xxaxx", 4)],
)
def test_edit_distance_has_known_values(first, second, expected):
    assert count_edits(first, second) == count_edits(second, first) == expected


def test_command_prints_the_diagram_measures(tmp_path):
    truth = make_sketch(("wire", {}), ("box", {}), ("arrow", {"source": 1, "target": 1}))
    write([truth], path := tmp_path / "ink.jsonl")
    measures = json.loads(run_cli("evaluate", path, path, "--wiring", "--json").stdout)
    assert (measures["wiring"], measures["arrows"], measures["diagram"]) == (100, 100, 100)
    assert "nets" not in measures


def corrupt_sketch(sketch, rng):
    """Return a copy with random errors in its labels, its ink and every diagram key."""
    error_rate, objects = rng.choice([0, 0.02, 0.2]), []
    for index, obj in enumerate(sketch.objects):
        obj = replace(obj, net=index if obj.label == "wire" and index % 5 else None)
        random_index = int(rng.integers(len(sketch.objects)))
        corruptions = {
            "label": str(rng.choice(["wire", "unknown", "text"])),
            "terminals": {name: int(rng.integers(3)) for name in obj.terminals or "12"},
            "text": (obj.text or "")[1:].swapcase() + " µ",
            **dict.fromkeys(["net", "source", "target", "attached_to"], random_index),
        }
        changes = {key: value for key, value in corruptions.items() if rng.random() < error_rate}
        objects.append(replace(obj, **changes))
    for obj in objects[:]:
        stroke, start, stop = obj.parts[-1]
        if stop - start > 1 and rng.random() < error_rate:
            middle = int(rng.integers(start + 1, stop))
            obj.parts = (*obj.parts[:-1], Part(stroke, start, middle))
            objects.append(InkObject("wire", (Part(stroke, middle, stop),)))
    return replace(sketch, objects=objects)


@pytest.mark.skipif(not SHARED_DIRECTORY.exists(), reason="requires the reference scorer")
@pytest.mark.parametrize(
    ("corpus", "wiring"), [("annotated", False), ("flowcharts", False), ("logic", True)]
)
def test_measures_equal_those_of_the_reference_scorer(monkeypatch, corpus, wiring):
    monkeypatch.syspath_prepend(SHARED_DIRECTORY / "tools")
    reference = importlib.import_module("score_diagram")
    path, rng = SHARED_DIRECTORY / "data" / f"{corpus}.jsonl.gz", np.random.default_rng(0)
    truths = read(path)[:40]
    predictions = [corrupt_sketch(truth, rng) for truth in truths[1:]]
    records = list(map(build_sketch_record, predictions))
    expected = reference.score_diagrams(reference.read(path)[:40], records, wiring)
    expected = {name: value for name, value in expected.items() if value is not None}
    assert all(0 < value < 100 for value in expected.values())
    assert compute_diagram_measures(truths, predictions, wiring=wiring) == expected
