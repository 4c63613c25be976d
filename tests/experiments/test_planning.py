"""Validation and planning of experiments. No test here trains a model."""

from dataclasses import replace

import pytest

from sketchpgm import generate, run_experiment, write
from sketchpgm._utils.config_files import BUILTIN_CONFIG_DIRECTORY
from sketchpgm.errors import SketchpgmError
from sketchpgm.experiments.design import ExperimentDesign
from sketchpgm.experiments.planning import build_plan
from sketchpgm.experiments.protocols import build_folds
from sketchpgm.experiments.schema import EvaluationProtocol
from sketchpgm.ink import Stroke
from sketchpgm.metrics import evaluate_sketch

SKETCHES = generate(16, writers=4)
EXPERIMENT_PATHS = sorted((BUILTIN_CONFIG_DIRECTORY / "experiments").glob("*.yaml"))


def build_test_plan(sketches=SKETCHES, **settings):
    design = ExperimentDesign.from_source(
        {"data": {"corpus": "any"}, "models": ["paper-auto"]} | settings
    )
    folds = build_folds(design.experiment.protocol, sketches)
    arms = design.build_arms()
    return build_plan(design.experiment, arms, {arms[0].sources: folds})


def collect_ids(sketches):
    return {sketch.id for sketch in sketches}


def test_writers_are_assigned_to_folds_in_lexicographic_order():
    names = ["w10", "w2", "w1", "w3", "w11"]
    sketches = [replace(sketch, writer=name) for sketch, name in zip(SKETCHES, names, strict=False)]
    folds = build_folds(EvaluationProtocol(folds=4), sketches)
    test_writers = [{sketch.writer for sketch in fold.test_sketches} for fold in folds]
    assert test_writers == [{"w1", "w3"}, {"w10"}, {"w11"}, {"w2"}]
    assert all(
        collect_ids(fold.train_sketches) == collect_ids(sketches) - collect_ids(fold.test_sketches)
        for fold in folds
    )


def test_leave_one_out_trains_on_the_same_writers_other_sketches():
    folds = build_folds(EvaluationProtocol(kind="leave-one-out"), SKETCHES)
    for sketch, fold in zip(SKETCHES, folds, strict=True):
        assert fold.test_sketches == [sketch]
        same_writer = [other for other in SKETCHES if other.writer == sketch.writer]
        assert collect_ids(fold.train_sketches) == collect_ids(same_writer) - {sketch.id}


def test_k_fold_tests_each_sketch_once_and_needs_no_writers():
    sketches = [replace(sketch, writer=None) for sketch in SKETCHES]
    folds = build_folds(EvaluationProtocol(kind="k-fold", folds=3), sketches)
    assert [len(fold.test_sketches) for fold in folds] == [6, 5, 5]
    assert set().union(*(collect_ids(fold.test_sketches) for fold in folds)) == collect_ids(
        sketches
    )
    for fold in folds:
        assert collect_ids(fold.train_sketches) == collect_ids(sketches) - collect_ids(
            fold.test_sketches
        )


@pytest.mark.parametrize(
    "settings", [{"kind": "k-fold"}, {"kind": "random-split", "repeats": 4, "test_fraction": 0.25}]
)
def test_random_folds_depend_only_on_the_seed_and_never_separate_duplicates(settings):
    def list_test_ids(sketches, seed):
        folds = build_folds(EvaluationProtocol(**settings, seed=seed), sketches)
        return [frozenset(collect_ids(fold.test_sketches)) for fold in folds]

    test_ids = list_test_ids(SKETCHES, 0)
    assert [len(ids) for ids in set(test_ids)] == [4, 4, 4, 4]
    assert list_test_ids(SKETCHES[::-1], 0) == test_ids != list_test_ids(SKETCHES, 1)
    duplicates = [replace(sketch, id=f"{sketch.id} copy") for sketch in SKETCHES]
    expected = [ids | {f"{sketch_id} copy" for sketch_id in ids} for ids in test_ids]
    assert list_test_ids(SKETCHES + duplicates, 0) == expected


def test_moved_copies_of_the_test_sketch_are_excluded_from_training():
    models = {"m": {"extends": "paper", "train_on": "with-moved"}}
    plan = build_test_plan(
        generate(4, writers=1, interspersing=0), protocol="leave-one-out", models=models
    )
    for trial in plan.trials:
        assert len(trial.train_sketches) == 6
        assert not collect_ids(trial.train_sketches) & collect_ids(trial.test_sketches)


def test_larger_training_sample_contains_the_smaller():
    small, large = build_test_plan(grid={"train_size": [3, 9]}).trials[:2]
    assert (len(small.train_sketches), len(large.train_sketches)) == (3, 9)
    assert collect_ids(small.train_sketches) < collect_ids(large.train_sketches)


def test_fold_without_plain_training_data_is_skipped_for_both_models():
    plain = generate(2, writers=1, interspersing=0)
    interspersed = generate(6, writers=1, seed=1, interspersing=1)
    interspersed = [
        sketch for sketch in interspersed if evaluate_sketch(sketch, None).counts["interspersed"]
    ][:2]
    models = {"model": "paper", "baseline": {"extends": "paper", "train_on": "plain"}}
    plan = build_test_plan([plain[0], *interspersed], protocol="leave-one-out", models=models)
    skipped = [
        (trial.arm.model_name, trial.fold_name) for trial in plan.trials if trial.skip_reason
    ]
    assert skipped == [("model", plain[0].id), ("baseline", plain[0].id)]


def test_ablation_trains_the_full_recognizer_once_per_fold():
    design = ExperimentDesign.from_source("accuracy-logic")
    folds = build_folds(design.experiment.protocol, generate(4))
    arms = design.build_arms()
    plan = build_plan(design.experiment, arms, {arms[0].sources: folds})
    assert [job.config.model for job in plan.jobs] == 4 * ["full"] + 4 * ["paper"]
    complete_config = next(arm.config for arm in arms if arm.model_name == "whole")
    assert all(job.config == complete_config for job in plan.jobs[:4])


def test_cache_keys_depend_on_config_ink_and_labels_but_not_on_model_names():
    def compute_keys(*arguments, **settings):
        return {trial.task_key for trial in build_test_plan(*arguments, **settings).trials}

    first = SKETCHES[0]
    stroke, obj = first.strokes[0], first.objects[0]
    shifted = replace(first, strokes=[Stroke(stroke.x + 1, stroke.y, stroke.t), *first.strokes[1:]])
    relabelled = replace(first, objects=[replace(obj, label="other"), *first.objects[1:]])
    assert compute_keys(models={"renamed": "paper-auto"}) == compute_keys()
    assert not compute_keys() & compute_keys(seeds=[1])
    assert not compute_keys() & compute_keys(grid={"sizes.states": [5]})
    assert not compute_keys() & compute_keys(grid={"test_ink": ["no-times"]})
    assert not compute_keys() & compute_keys([shifted, *SKETCHES[1:]])
    assert not compute_keys() & compute_keys([relabelled, *SKETCHES[1:]])


@pytest.mark.parametrize("path", EXPERIMENT_PATHS, ids=lambda path: path.stem)
def test_resolved_settings_of_shipped_experiments_round_trip(path):
    design = ExperimentDesign.from_source(path.stem)
    arms = design.build_arms()
    resolved_arms = ExperimentDesign.from_source(design.resolve_settings(arms)).build_arms()
    assert [(arm.label, arm.config, arm.usage) for arm in resolved_arms] == [
        (arm.label, arm.config, arm.usage) for arm in arms
    ]
    assert design.experiment.data.generator or design.experiment.data.writers


VALID_YAML = "data: {files: ink.jsonl}\nmodels: [paper-auto]\n"
MODEL_YAML = "data: {files: ink.jsonl}\nmodels:\n  custom: "
INLINE_MODEL_YAML = "data: {files: ink.jsonl}\nmodels:\n  custom:\n    extends: paper\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            VALID_YAML + "protocl: split",
            "line 3, protocl: unknown key 'protocl'; did you mean 'protocol'",
        ),
        (VALID_YAML + "protocol: split", "line 3, protocol: `kind: split` requires"),
        (VALID_YAML + "protocol: {folds: 5}", "5 folds require 5 writers, but the data has 4"),
        (VALID_YAML + "protocol: {kind: split, test_writers: [w9]}", "no writer 'w9'"),
        (
            VALID_YAML + "protocol: {kind: split, test: {files: ink.jsonl}}",
            "also in the training data",
        ),
        (VALID_YAML + "protocol: leave-one-out", "every fold would be skipped"),
        (
            VALID_YAML + "grid:\n  sizes.state: [2]",
            "line 4, grid.sizes.state.*did you mean 'states'",
        ),
        (VALID_YAML + "grid: {sizes.states: [2, 0]}", "line 3.*greater than or equal to 1"),
        (VALID_YAML + "grid: {sizes.states: [2, 2]}", "duplicate grid point"),
        (VALID_YAML + "grid: {train_size: [50]}", "train_size is 50, but fold 0 has only 3"),
        (
            VALID_YAML + f"grid: {{seed: {[*range(99)]}, train_size: {[*range(99)]}}}",
            "exceeds the limit",
        ),
        (VALID_YAML + "protocol: {kind: k-fold, folds: 5}", "5 folds require 5 distinct sketches"),
        (VALID_YAML + "protocol: {kind: random-split, test_fraction: 0.1}", "selects 0 of 4"),
        (VALID_YAML + "protocol: {repeats: 2}", "`repeats` requires `kind: random-split`"),
        (VALID_YAML + "grid: {data.generator.n: [2]}", "line 3.*does not set `data.generator`"),
        (
            VALID_YAML + "grid: {parameters.k: [2]}",
            "line 3.*requires a model that sets `estimator`",
        ),
        (VALID_YAML + "measures: arrows", "line 3.*requires objects with `source`"),
        (MODEL_YAML + "{estimator: 'os:getcwd'}", "line 3.*no installed package has the entry"),
        (MODEL_YAML + "{trained: ink.jsonl}", "line 3.*ink.jsonl"),
        (MODEL_YAML + "{trained: }", "line 3.*must be the path of a file"),
        (MODEL_YAML + "absent.model", "line 3.*'absent.model' not found"),
        (MODEL_YAML + "{bundled: analogue}", "line 3.*did you mean 'analog'"),
        (MODEL_YAML + "{bundled: analog, train_size: 2}", "line 3.*has no effect with `bundled`"),
        (MODEL_YAML + "{bundled: analog, predictions: a}", "line 3.*set only one of"),
        (
            MODEL_YAML + "{predictions: ink.jsonl, test_ink: scaled}",
            "requires `test_ink: as-drawn`",
        ),
        (
            MODEL_YAML + "{predictions: ink.jsonl}\ngrid: {sizes.states: [2]}",
            "trained from a config",
        ),
        (VALID_YAML + "seeds: [1, 1]", "line 3, seeds: 1 is listed twice"),
        (VALID_YAML + "compare: [[paper-auto, other]]", "line 3, compare: unknown model 'other'"),
        (VALID_YAML + "timing: {}", "requires 20 training sketches"),
        (
            INLINE_MODEL_YAML + "    sizes.states: many",
            "line 5, sizes.states: should be a valid integer",
        ),
        (INLINE_MODEL_YAML + "    train_on: plan", "line 5, train_on: .*did you mean 'plain'"),
        (
            INLINE_MODEL_YAML + "    label_map: {wire: null, x: y}",
            "line 5, label_map.x: unknown class 'y'",
        ),
        ("data: {files: ink.jsonl}\nmodels: [logic]", "line 2, models.logic: .*lacks the label"),
        ("data: {files: ink.jsonl}\nmodels: [papr]", "line 2.*did you mean 'paper'"),
        ("data: {corpus: analog}\nmodels: [paper]", "line 1, data: .*--data-dir"),
        ("data: {corpus: ink, writers: [w1]}\nmodels: [paper]", "no writer 'w1'; did you mean"),
        ("data: {corpus: ink, files: a}\nmodels: [paper]", "exactly one of"),
    ],
)
def test_invalid_file_raises_an_error_with_its_location(tmp_path, text, message):
    write(SKETCHES[:4], tmp_path / "ink.jsonl")
    (tmp_path / "experiment.yaml").write_text(text)
    with pytest.raises(SketchpgmError, match=f"experiment.yaml.*{message}"):
        run_experiment(tmp_path / "experiment.yaml")
