import inspect
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_protocol_members

import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score
from sklearn.utils.validation import check_is_fitted

from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke, evaluate, generate
from sketchpgm.config.loading import override
from sketchpgm.errors import ConfigError, EngineError, InkError, LimitError, ModelError
from sketchpgm.model.base import Model
from sketchpgm.model.storage import pack_model, unpack_model
from sketchpgm.stream import Stream

FAST_CONFIG = {
    "extends": "paper-auto",
    "training.iterations": 3,
    "sizes": {"states": 4, "components": 1},
}


@pytest.fixture(scope="module")
def circuits():
    return generate(8, writers=2, interspersing=1.0)


@pytest.fixture(scope="module")
def recognizer(circuits):
    return Recognizer(FAST_CONFIG).fit(circuits)


def list_points(objects):
    return sorted(
        (stroke, i)
        for obj in objects
        for stroke, start, stop in obj.parts
        for i in range(start, stop)
    )


def test_a_result_assigns_every_point_of_its_sketch_to_one_object(recognizer, circuits):
    for sketch, result in zip(circuits, recognizer.predict(circuits), strict=True):
        assert replace(result, objects=sketch.objects) == sketch
        points = [(s, k) for s, stroke in enumerate(sketch.strokes) for k in range(len(stroke))]
        assert list_points(result.objects) == points
        assert all(0 <= obj.confidence <= 1 for obj in result.objects)


def test_predict_neither_reads_nor_modifies_the_labels(recognizer, circuits):
    assert recognizer.predict(replace(circuits[0], objects=[])) == recognizer.predict(circuits)[0]
    assert circuits == generate(8, writers=2, interspersing=1.0)


def test_predict_accepts_empty_and_single_point_sketches(recognizer):
    empty, dot = recognizer.predict([Sketch([]), Sketch([Stroke([], []), Stroke([1], [2])])])
    assert empty.objects == []
    assert [obj.parts for obj in dot.objects] == [(Part(1, 0, 1),)]
    assert recognizer.predict([]) == []


def test_a_correction_determines_the_label_of_its_ink(recognizer, circuits):
    symbol = next(obj for obj in circuits[0].objects if obj.label == "resistor")
    result = recognizer.predict(circuits[0], corrections=[InkObject("Battery", symbol.parts)])
    batteries = set(list_points(obj for obj in result.objects if obj.label == "battery"))
    assert batteries >= set(list_points([symbol]))


def test_save_and_load_preserve_predictions(recognizer, circuits, tmp_path):
    recognizer.save(tmp_path / "my.model")
    loaded = Recognizer.load(tmp_path / "my.model")
    assert loaded.predict(circuits) == recognizer.predict(circuits)
    assert loaded.summary() == recognizer.summary()


def test_training_is_deterministic(recognizer, circuits):
    assert clone(recognizer).fit(circuits).to_bytes() == recognizer.to_bytes()


def test_pickling_preserves_fitted_and_unfitted_recognizers(recognizer, circuits):
    fitted, unfitted = pickle.loads(pickle.dumps([recognizer, clone(recognizer)]))
    assert fitted.predict(circuits) == recognizer.predict(circuits)
    assert fitted.config == unfitted.config == FAST_CONFIG


def test_arrays_that_do_not_match_the_config_are_rejected(recognizer, tmp_path):
    path = tmp_path / "my.model"
    metadata, arrays = unpack_model(recognizer.to_bytes())
    metadata["config"]["sizes"]["states"] += 1
    path.write_bytes(pack_model(metadata, arrays))
    with pytest.raises(ModelError, match=r"my\.model: damaged"):
        Recognizer.load(path)


def test_clone_copies_the_parameters_but_not_the_fitted_state(recognizer, circuits):
    check_is_fitted(recognizer)
    copy = clone(recognizer)
    assert copy.get_params() == recognizer.get_params()
    assert copy.get_params()["config__sizes__states"] == 4
    with pytest.raises(ModelError, match="not trained"):
        copy.predict(circuits)


def test_cross_val_score_equals_explicit_folds(circuits):
    writers = [sketch.writer for sketch in circuits]
    scores = cross_val_score(Recognizer(FAST_CONFIG), circuits, groups=writers, cv=GroupKFold(2))
    halves, expected = (circuits[::2], circuits[1::2]), []
    for training, test in (halves, halves[::-1]):
        results = Recognizer(FAST_CONFIG).fit(training).predict(test)
        expected.append(evaluate(test, results).share("symbol_f1") / 100)
    assert sorted(scores) == sorted(expected)
    assert min(scores) > 0


def test_cross_val_predict_preserves_the_order(circuits):
    results = cross_val_predict(Recognizer(FAST_CONFIG), circuits, cv=2)
    assert [result.id for result in results] == [sketch.id for sketch in circuits]


def test_grid_search_over_a_config_key(circuits):
    grid = {"config__sizes__states": [1, 4]}
    search = GridSearchCV(Recognizer.from_config(FAST_CONFIG), grid, cv=2, error_score="raise")
    search.fit(circuits)
    one_state, four_states = search.cv_results_["mean_test_score"]
    assert four_states > one_state
    assert search.best_estimator_.config_.sizes.states == 4
    assert search.predict(circuits)[0].objects


def test_score_applies_the_label_map_to_the_ground_truth(circuits):
    merged = Recognizer.from_config(
        FAST_CONFIG, label_map={"battery": "plates", "capacitor": "plates"}
    )
    merged.fit(circuits)
    assert "battery" not in merged.classes_
    result = evaluate(merged.relabel(circuits), merged.predict(circuits))
    assert result.symbol_counts["plates", "matched"] > 0
    assert merged.score(circuits) == result.share("symbol_f1") / 100


def test_variant_shares_the_model_or_rejects_the_config(recognizer, circuits):
    variant = recognizer.variant(
        override(recognizer.config_, {"engine": "junction-tree"}), circuits
    )
    assert variant.model_ is recognizer.model_
    assert (variant.engine(), recognizer.engine()) == ("junction-tree", "compiled")
    with pytest.raises(ModelError, match=r"cannot change classes, .* without retraining"):
        recognizer.variant("paper", circuits)


def test_fit_warns_about_keys_of_the_other_model(circuits):
    with pytest.warns(UserWarning, match="`model: paper` makes no use of stages"):
        Recognizer.from_config(FAST_CONFIG, stages__dbn=False).fit(circuits)


def test_serialization_preserves_predictions_of_the_full_model(circuits):
    model = Recognizer.from_config("default", learning__effort=0.002).fit(circuits)
    assert Recognizer.from_bytes(model.to_bytes()).predict(circuits) == model.predict(circuits)


def test_too_many_joint_states_are_rejected_before_training(circuits):
    deep_stack = ["transistor", "resistor", "battery", "capacitor", "wire"]
    with pytest.raises(LimitError, match="joint states"):
        Recognizer.from_config(
            FAST_CONFIG, sizes__states=100, interspersing__pairs=[deep_stack]
        ).fit(circuits)


def test_invalid_arguments_are_rejected(recognizer, circuits):
    with pytest.raises(ConfigError, match="did you mean 'states'"):
        Recognizer("paper").set_params(sizes__stats=2)
    with pytest.raises(EngineError, match="did you mean 'viterbi'"):
        recognizer.predict(circuits, engine="vitebri")
    with pytest.raises(InkError, match="unknown class 'diode'"):
        recognizer.predict(circuits[0], corrections=[InkObject("diode", (Part(0, 0, 1),))])
    with pytest.raises(InkError, match="one list of objects for each sketch"):
        recognizer.predict(circuits, corrections=[[]])
    with pytest.raises(InkError, match="x is nan"):
        recognizer.predict([Sketch([Stroke([0, float("nan")], [0, 1])])])


def test_class_names_are_escaped_in_html():
    html = Recognizer({"classes": ["<b>bold</b>"]})._repr_html_()
    assert "&lt;b&gt;bold" in html
    assert "<b>" not in html


def test_the_reference_engine_gives_the_same_objects(recognizer, circuits):
    expected, actual = (recognizer.predict(circuits[0], name) for name in ("compiled", "reference"))
    assert [(obj.label, obj.parts) for obj in actual.objects] == [
        (obj.label, obj.parts) for obj in expected.objects
    ]


def test_both_models_implement_the_protocol(recognizer):
    paper, full = recognizer.model_, Recognizer.bundled().model_
    for model in (paper, full):
        assert get_protocol_members(Model) <= set(dir(model))
        assert (model.network.classes, model.network.pairs) == (model.classes, model.pairs)
    assert paper.mixture_feature_names == ("length", "relative_length", "angle", "relative_angle")
    assert tuple(paper.emission_mixtures) == paper.classes
    assert (full.history, full.emission_mixtures, full.mixture_feature_names) == (None, {}, ())


def test_summary_reports_the_config_and_the_training_outcome(recognizer):
    assert Recognizer("paper").summary() == {
        "model": "paper",
        "engine": "junction-tree",
        "classes": "wire, resistor, capacitor, battery, transistor",
        "interrupted": "transistor by wire",
        "trained": "no",
    }
    assert recognizer.summary()["EM"] == "stopped at iteration 3"
    assert "EM" not in Recognizer.bundled().summary()


@pytest.mark.parametrize("cls", [Recognizer, Stream])
def test_public_signatures_can_be_inspected(cls):
    methods = {
        name: method
        for name, method in inspect.getmembers(cls, callable)
        if name == "__init__" or not name.startswith("_")
    }
    assert len(methods) > 5
    for name, method in methods.items():
        assert inspect.signature(method).return_annotation is not inspect.Signature.empty, name


def test_recognition_does_not_import_the_training_package():
    script = """
import sys
from pathlib import Path
from sketchpgm import Recognizer, read

for path in map(Path, sys.argv[1:]):
    Recognizer.load(path).predict(read(path.with_suffix(".jsonl.gz")))
print(*sys.modules)
"""
    model_paths = Path(__file__).parent.glob("model/format-1/*.model")
    output = subprocess.check_output([sys.executable, "-c", script, *model_paths], text=True)
    assert {"sketchpgm.model.paper", "sketchpgm.model.full"} <= set(output.split())
    assert "sketchpgm.training" not in output.split()
