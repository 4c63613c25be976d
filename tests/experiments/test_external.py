"""Experiments with users' estimators, feature functions, trained models and prediction files."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from command_line import run_cli_successfully
from sklearn.base import BaseEstimator

import sketchpgm
from sketchpgm import Recognizer, SketchpgmError, evaluate, generate, read, run_experiment, write
from sketchpgm._utils.plugins import FEATURE_PLUGINS
from sketchpgm.ink import InkObject, Part, Problem

SKETCHES = generate(6, writers=3)
EXPERIMENT = {"data": {"generator": {"n": 6, "writers": 3}}, "protocol": {"folds": 3}}
SMALL_CONFIG = {"extends": "paper-auto", "sizes.states": 2, "training.iterations": 2}


def label_strokes(sketch, label):
    parts = [Part(index, 0, len(stroke)) for index, stroke in enumerate(sketch.strokes)]
    return replace(sketch, objects=[InkObject(label, (part,)) for part in parts])


class ConstantEstimator:
    """Asserts that it is fitted once and sees no test label, and modifies its input."""

    def __init__(self, label="wire"):
        self.label, self.writers = label, set()

    def fit(self, sketches):
        assert not self.writers
        self.writers.update(sketch.writer for sketch in sketches if sketch.objects)
        assert len(self.writers) == 2
        sketches[0].objects.clear()

    def predict(self, sketches):
        assert not any(sketch.objects or sketch.writer in self.writers for sketch in sketches)
        sketches[0].strokes[0].x[:] = 0
        return [label_strokes(sketch, self.label) for sketch in sketches]


class SeededEstimator(BaseEstimator):
    def __init__(self, labels=("wire", "diode"), random_state=None):
        self.labels, self.random_state = labels, random_state

    def fit(self, sketches):
        return self

    def predict(self, sketches):
        return [label_strokes(sketch, self.labels[self.random_state]) for sketch in sketches]


def compute_constant_rate(label):
    predictions = [label_strokes(sketch, label) for sketch in SKETCHES]
    return pytest.approx(evaluate(SKETCHES, predictions).share("ink"), abs=0.006)


def run_models(models, output=None, **settings):
    return run_experiment(EXPERIMENT | {"models": models} | settings, output)


@pytest.mark.parametrize("estimator", [ConstantEstimator(), ConstantEstimator])
def test_estimator_is_isolated_in_each_fold_and_the_grid_sets_its_parameters(estimator, tmp_path):
    results = run_models({"m": estimator}, tmp_path, grid={"parameters.label": ["diode", "wire"]})
    assert results["summary"]["ink"].tolist() == list(map(compute_constant_rate, ["diode", "wire"]))
    assert results["training"]["trainings"].tolist() == [3, 3]


def test_seeds_set_the_random_state():
    estimator = {"estimator": SeededEstimator(), "parameters": {"labels": ["none", "wire"]}}
    rates = run_models({"m": estimator}, seeds=[0, 1])["results"].groupby("seed")["ink"].sum()
    assert rates[0] == 0 < rates[1]


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda sketches: None, "must return a list of 2 Sketch objects"),
        (lambda sketches: ["wire" for _ in sketches], "must return a list of 2 Sketch objects"),
        (lambda sketches: sketches[::-1], "different strokes"),
        (lambda sketches: [label_strokes(s, "") for s in sketches], "label must be a non-blank"),
    ],
)
def test_invalid_predictions_name_the_model_and_the_fold(monkeypatch, predict, message):
    monkeypatch.setattr(SeededEstimator, "predict", staticmethod(predict))
    with pytest.raises(SketchpgmError, match=f"mine, seed 0, fold 0: .*{message}"):
        run_models({"mine": SeededEstimator()})


def test_installed_estimator_runs_from_yaml_with_typed_parameters(tmp_path, monkeypatch):
    (metadata_directory := tmp_path / "plugin-1.dist-info").mkdir()
    (metadata_directory / "entry_points.txt").write_text(
        f"[sketchpgm.estimators]\nseeded = {__name__}:SeededEstimator"
    )
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "experiment.yaml").write_text(
        "data: {generator: {n: 6, writers: 3}}\nprotocol: k-fold\n"
        "models: {m: {estimator: seeded, parameters: {labels: [wire, resistor]}}}\n"
        "grid: {parameters.random_state: [0, 1]}"
    )
    run_cli_successfully("run", tmp_path / "experiment.yaml", "-o", tmp_path / "run")
    summary = run_experiment(tmp_path / "run" / "resolved.yaml")["summary"]
    assert summary["ink"].tolist() == list(map(compute_constant_rate, ["wire", "resistor"]))


def test_changed_estimator_feature_and_files_are_never_read_from_the_cache(tmp_path, monkeypatch):
    """Nothing that could identify the code changes between the runs: only a global value does."""
    monkeypatch.setattr(FEATURE_PLUGINS, "registered", {})
    state = {}
    sketchpgm.register_feature("custom", lambda primitives: primitives.vectors[:, state["axis"]])
    monkeypatch.setattr(
        SeededEstimator,
        "predict",
        lambda _, inputs: [label_strokes(s, state["label"]) for s in inputs],
    )
    models = {
        "estimator": SeededEstimator(),
        "feature": SMALL_CONFIG | {"features": ["custom"]},
        "trained": str(tmp_path / "saved.model"),
        "predictions": {"predictions": tmp_path / "saved.jsonl"},
    }
    rates = []
    for axis, label in enumerate(["wire", "resistor"]):
        state.update(axis=axis, label=label)
        recognizer = Recognizer(models["feature"]).fit(generate(2, seed=9))
        recognizer.save(tmp_path / "saved.model")
        write([label_strokes(sketch, label) for sketch in SKETCHES], tmp_path / "saved.jsonl")
        experiment = EXPERIMENT | {"models": models, "keep_models": True}
        rates.append(run_experiment(experiment, tmp_path / "run", any_code=True)["summary"]["ink"])
    assert (rates[0] != rates[1]).all()
    assert rates[1].tolist() == run_models(models)["summary"]["ink"].tolist()


def test_workers_receive_registered_features_and_local_estimators(monkeypatch):
    class LocalEstimator:
        def fit(self, sketches):
            self.label = sketches[0].objects[0].label

        def predict(self, sketches):
            parts = [[Part(i, 0, len(s)) for i, s in enumerate(x.strokes)] for x in sketches]
            objects = [[InkObject(self.label, tuple(sketch_parts))] for sketch_parts in parts]
            return [replace(x, objects=o) for x, o in zip(sketches, objects, strict=True)]

    monkeypatch.setattr(FEATURE_PLUGINS, "registered", {})
    sketchpgm.register_feature("height", lambda primitives: np.abs(primitives.vectors[:, 1]))
    models = {"feature": SMALL_CONFIG | {"features": ["height"]}, "estimator": LocalEstimator()}
    assert run_models(models, workers=2)["summary"].equals(run_models(models)["summary"])


def test_trained_models_are_tested_without_training(tmp_path):
    recognizer = Recognizer.bundled()
    recognizer.save(tmp_path / "saved.model")
    models = {
        "a": {"bundled": "analog"},
        "b": {"trained": tmp_path / "saved.model"},
        "c": recognizer,
    }
    results = run_models(models, tmp_path / "run")
    expected = evaluate(SKETCHES, recognizer.predict(SKETCHES)).share("ink")
    assert results["summary"]["ink"].tolist() == pytest.approx([expected] * 3, abs=0.006)
    assert "training" not in results
    report = (tmp_path / "run" / "report.html").read_text()
    assert "Not trained by this experiment: a, b, c" in report
    assert "<mark>" not in report  # All rows are tied.


def test_missing_predictions_are_incorrect_and_unrelated_ones_are_rejected(tmp_path):
    models = {"file": {"predictions": tmp_path / "saved.jsonl"}}
    write(SKETCHES[1:], tmp_path / "saved.jsonl")
    with pytest.warns(UserWarning, match="lacks 1 of 6 test sketches"):
        results = run_models(models, tmp_path / "run")
    expected = evaluate(SKETCHES, SKETCHES[1:]).share("symbol_f1")
    assert results["summary"]["symbol_f1"][0] == pytest.approx(expected, abs=0.006)
    assert results["confusion"].groupby("true")["share"].sum().tolist() == pytest.approx([100] * 5)
    for sketches, message in [
        ([replace(SKETCHES[0], id="other")], "lacks 6 of 6"),
        ([replace(SKETCHES[1], id=SKETCHES[0].id), *SKETCHES[1:]], "different strokes"),
    ]:
        write(sketches, tmp_path / "saved.jsonl")
        with pytest.raises(SketchpgmError, match=f"saved.jsonl.*{message}"):
            run_models(models)


def test_diagram_keys_are_scored_and_kept_through_the_cache(tmp_path, monkeypatch):
    truths = generate(3, domain="flowcharts", writers=3)
    problems = (Problem("unread_text", "the text is illegible", 1.0, 2.0, 0),)
    expected = [replace(truth, domain="flowcharts", problems=problems) for truth in truths]
    text_object = next(obj for obj in truths[0].objects if obj.text)
    expected[0].objects = [
        replace(o, text="?") if o is text_object else o for o in truths[0].objects
    ]
    by_id = {sketch.id: sketch for sketch in expected}
    monkeypatch.setattr(Recognizer, "predict", lambda _, inputs: [by_id[s.id] for s in inputs])
    data = {"generator": {"n": 3, "domain": "flowcharts", "writers": 3}}
    measures = evaluate(truths, expected).measures()
    assert measures["text"] < measures["arrows"] == 100
    for expected_training_count in (3, 0):
        summary = run_models({"m": SMALL_CONFIG}, tmp_path, data=data, measures=["cer"])["summary"]
        for name in ("arrows", "attached", "text", "cer", "diagram"):
            assert summary[name][0] == pytest.approx(measures[name], abs=0.006)
        assert "nets" not in summary
        saved = read(tmp_path / "predictions" / "1-m-seed-0.jsonl.gz")
        assert [(s.objects, s.domain, s.problems) for s in saved] == [
            (s.objects, s.domain, s.problems) for s in expected
        ]
        metadata = json.loads((tmp_path / "run.json").read_text())
        assert len(metadata["seconds_of_new_trainings"]) == expected_training_count


def test_grid_varies_the_generator_and_does_not_pair_different_test_sets(tmp_path):
    model = {"m": SeededEstimator(random_state=0)}
    results = run_models(model, tmp_path, grid={"data.generator.interspersing": [0, 1]})
    expected = [generate(6, writers=3, interspersing=rate) for rate in (0, 1)]
    expected_counts = [evaluate(sketches, []).counts["interspersed"] for sketches in expected]
    assert results["summary"]["interspersed"].tolist() == expected_counts
    assert "tests" not in results
    assert len(read(tmp_path / "truth" / "as-drawn-data-2.jsonl.gz")) == 6
    protocol = {"kind": "split", "test": {"generator": {"n": 3, "seed": 1}}}
    results = run_models(model, protocol=protocol, grid={"generator.n": [2, 4]})
    assert results["training"]["train_sketches"].tolist() == [2, 4]
    assert set(results["tests"]["against"]) == {"m, generator.n=2"}


def test_repeated_splits_do_not_increase_the_sample_size(tmp_path):
    protocol = {"kind": "random-split", "repeats": 12, "test_fraction": 0.5}
    model = {"m": SeededEstimator(random_state=0)}
    repeated, single = run_models(model, tmp_path, protocol=protocol), run_models(model)
    for column in ("symbols", "ink", "ink_low", "symbol_f1_high"):
        assert repeated["summary"][column][0] == pytest.approx(single["summary"][column][0])
    predictions = read(tmp_path / "predictions" / "1-m-seed-0-split-11.jsonl.gz")
    truths = read(tmp_path / "truth" / "as-drawn-split-11.jsonl.gz")
    assert evaluate(truths, predictions).share("ink") == repeated["results"]["ink"][11]


def test_report_marks_the_best_row_defines_measures_and_keeps_class_colours(tmp_path):
    # These labels compete with the true classes for the palette's colours.
    models = {label: ConstantEstimator(label) for label in ("a", "wire", "b", "c", "d")}
    results = run_models(models, tmp_path, measures=["ink"])
    report = (tmp_path / "report.html").read_text()
    assert re.findall(r"<td>(\w+) <mark>best", report) == ["wire"]
    columns = {name for name in results["summary"] if not name.endswith(("_low", "_high"))}
    assert columns - set(re.findall(r"<dt>(\w+)", report)) == {"model", "sketches"}
    swatches = set(re.findall(r'background: (#\w+)"></span>(\w+)', report))
    assert len(swatches) == len({label for _, label in swatches}) == 9
    for image in re.findall("<svg.*?</svg>", report, re.DOTALL):
        for colour, label in swatches:
            assert f">{label}<" not in image or colour in image
