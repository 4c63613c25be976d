"""End-to-end runs with a minimal configuration of the paper's model."""

import json
import re
import shutil
import subprocess
import sys
import time
from collections import namedtuple
from dataclasses import replace

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

from sketchpgm import Recognizer, evaluate, generate, read, run_experiment, write
from sketchpgm.errors import SketchpgmError
from sketchpgm.experiments import cache

SKETCHES = generate(9, writers=3)
SMALL_CONFIG = {"extends": "paper-auto", "sizes.states": 2, "sizes.components": 1}
SMALL_CONFIG |= {"training.iterations": 3, "interspersing.min_count": 1}
MODELS = {"baseline": SMALL_CONFIG | {"interspersing.pairs": []}, "pairs": SMALL_CONFIG}
EXPERIMENT = {
    "data": {"generator": {"n": 9, "writers": 3}},
    "protocol": {"folds": 3},
    "models": MODELS,
    "measures": ["primitives"],
    "table": "table1",
    "keep_models": True,
}


CompletedRun = namedtuple("CompletedRun", ["directory", "results"])


@pytest.fixture(scope="module")
def initial_run(tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("first")
    return CompletedRun(run_directory, run_experiment(EXPERIMENT, run_directory))


@pytest.fixture
def run_copy(initial_run, tmp_path):
    return shutil.copytree(initial_run.directory, tmp_path / "run_copy")


def count_new_trainings(run_directory):
    return len(json.loads((run_directory / "run.json").read_text())["seconds_of_new_trainings"])


def assert_results_equal(results, expected):
    assert list(results) == list(expected)
    for name in results.keys() - {"training"}:
        assert_frame_equal(results[name], expected[name], check_exact=True)


def test_summary_equals_direct_training_and_evaluation_of_each_fold(initial_run):
    run_directory, results = initial_run
    predictions = []
    for writer in ("w01", "w02", "w03"):
        model = Recognizer(SMALL_CONFIG).fit(
            [sketch for sketch in SKETCHES if sketch.writer != writer]
        )
        predictions += model.predict([sketch for sketch in SKETCHES if sketch.writer == writer])
    expected = evaluate(SKETCHES, predictions, primitives=True).measures()
    summary_row = results["summary"].set_index("model").loc["pairs"]
    assert summary_row[list(expected)].to_dict() == pytest.approx(expected, abs=0.006)
    saved = read(run_directory / "predictions" / "2-pairs-seed-0.jsonl.gz")
    truth = read(run_directory / "truth" / "as-drawn.jsonl.gz")
    assert evaluate(truth, saved, primitives=True).measures() == expected


def test_table1_and_t_test_are_consistent_with_results_csv(initial_run):
    run_directory, results = initial_run
    rates = pd.read_csv(run_directory / "results.csv").pivot(index="fold", columns="model")[
        "primitives"
    ]
    table = results["table1"].iloc[:3]
    assert table["model_rate"].tolist() == pytest.approx(rates["pairs"].tolist(), abs=0.006)
    assert table["baseline_rate"].tolist() == pytest.approx(rates["baseline"].tolist(), abs=0.006)
    by_writer = results["tests"].set_index("unit").loc["writer"]
    assert by_writer["t_p"] == pytest.approx(
        stats.ttest_rel(table["model_rate"], table["baseline_rate"]).pvalue
    )


def test_table_by_writer_equals_evaluation_of_each_writers_predictions(initial_run):
    predictions = read(initial_run.directory / "predictions" / "2-pairs-seed-0.jsonl.gz")
    table = initial_run.results["writers"].query("model == 'pairs'")
    assert table["writer"].tolist() == ["w01", "w02", "w03"]
    for row in table.itertuples():
        tally = evaluate([s for s in SKETCHES if s.writer == row.writer], predictions)
        assert (row.symbol_f1, row.ink) == pytest.approx(
            (tally.share("symbol_f1"), tally.share("ink")), abs=0.006
        )


def test_cached_folds_keep_their_training_times(initial_run, run_copy):
    expected = initial_run.results["training"]
    assert expected["trainings"].tolist() == [3, 3] and (expected["mean_s"] > 0).all()
    assert_frame_equal(run_experiment(EXPERIMENT, run_copy)["training"], expected)


def test_baseline_reports_fragmented_training_objects(initial_run):
    fragmented_counts = initial_run.results["results"].groupby("model")["trained_in_pieces"].sum()
    # Each sketch is in the training set of two of the three folds.
    assert fragmented_counts["baseline"] == 2 * evaluate(SKETCHES, []).counts["interspersed"]
    assert fragmented_counts["pairs"] < fragmented_counts["baseline"]


def test_metadata_has_versions_and_hashes_and_resolved_yaml_is_runnable(initial_run, tmp_path):
    run_directory, results = initial_run
    metadata = json.loads((run_directory / "run.json").read_text())
    assert metadata["versions"]["pandas"] == pd.__version__
    assert len(metadata["data"]["data"]["sha256"]) == 64
    assert_results_equal(
        run_experiment(run_directory / "resolved.yaml", tmp_path, cache=run_directory / "folds"),
        results,
    )
    assert count_new_trainings(tmp_path) == 0


def test_two_workers_produce_identical_files(initial_run, tmp_path):
    assert_results_equal(run_experiment(EXPERIMENT, tmp_path, workers=2), initial_run.results)
    for name in ("results.csv", "summary.csv", "predictions/2-pairs-seed-0.jsonl.gz"):
        assert (tmp_path / name).read_bytes() == (initial_run.directory / name).read_bytes()


def test_dask_cluster_produces_identical_results(initial_run, tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        results = run_experiment(EXPERIMENT | {"scheduler": cluster.scheduler_address}, tmp_path)
        trained = client.run(lambda: "sketchpgm.model.paper" in sys.modules)
    assert any(trained.values())
    assert_results_equal(results, initial_run.results)
    assert len(list(tmp_path.glob("folds/*.model"))) == 6


def test_killed_run_resumes_from_completed_folds(tmp_path):
    experiment = EXPERIMENT | {"seeds": [0, 1, 2], "keep_models": False}
    path, run_directory = tmp_path / "experiment.yaml", tmp_path / "run"
    path.write_text(json.dumps(experiment))
    with subprocess.Popen(
        [sys.executable, "-m", "sketchpgm", "run", path, "-o", run_directory]
    ) as process:
        while process.poll() is None and not any(run_directory.glob("folds/*.json")):
            time.sleep(0.005)
        process.kill()
    completed_count = len(list(run_directory.glob("folds/*.json")))
    assert 0 < completed_count < 18
    resumed = run_experiment(path, run_directory)
    assert count_new_trainings(run_directory) == 18 - completed_count
    assert_results_equal(resumed, run_experiment(experiment))
    # Additional seeds do not increase the sample size.
    assert resumed["tests"]["n"].tolist() == [3, 9]


def test_only_the_changed_model_is_retrained(run_copy):
    models = {"baseline": MODELS["baseline"], "larger": SMALL_CONFIG | {"sizes.states": 3}}
    (run_copy / "predictions" / "notes.txt").write_text("user notes")
    run_experiment(EXPERIMENT | {"models": models}, run_copy)
    assert count_new_trainings(run_copy) == 3
    names = {path.name.partition("-seed")[0] for path in (run_copy / "predictions").iterdir()}
    assert (run_copy / "predictions" / "notes.txt").read_text() == "user notes"
    assert names == {"1-baseline", "2-larger", "notes.txt"}


def test_changed_data_causes_retraining(run_copy, tmp_path):
    experiment = EXPERIMENT | {"data": {"corpus": "ink"}}
    write(SKETCHES, tmp_path / "ink.jsonl")
    run_experiment(experiment, run_copy, data_dir=tmp_path)
    assert count_new_trainings(run_copy) == 0
    write(SKETCHES[1:], tmp_path / "ink.jsonl")
    results = run_experiment(experiment, run_copy, data_dir=tmp_path)
    # The removed sketch is a test sketch of fold 0, so that fold's cached models are reused.
    assert count_new_trainings(run_copy) == 4
    assert results["summary"]["sketches"].tolist() == [8, 8]


@pytest.mark.parametrize(("any_code", "expected_count"), [(False, 6), (True, 0)])
def test_folds_with_another_code_hash_are_reused_only_with_any_code(
    run_copy, monkeypatch, any_code, expected_count
):
    monkeypatch.setattr(cache, "compute_code_hash", lambda: "changed")
    run_experiment(EXPERIMENT, run_copy, any_code=any_code)
    assert count_new_trainings(run_copy) == expected_count


def test_corrupt_cache_entries_are_recomputed(initial_run, run_copy):
    for path in run_copy.glob("folds/pairs-*-fold-0.*"):
        path.write_bytes(path.read_bytes()[:50])
    with pytest.warns(UserWarning, match="corrupt"):
        assert_results_equal(run_experiment(EXPERIMENT, run_copy), initial_run.results)
    assert count_new_trainings(run_copy) == 1


def test_table2_counts_misclassified_primitives_after_the_move(tmp_path):
    experiment = EXPERIMENT | {
        "data": {"generator": {"n": 6, "writers": 1, "interspersing": 0}},
        "protocol": {
            "kind": "split",
            "test": {"generator": {"n": 2, "seed": 1, "interspersing": 0}},
        },
        "models": {name: keys | {"train_on": "with-moved"} for name, keys in MODELS.items()},
        "grid": {"test_ink": ["as-drawn", "wires-moved"]},
        "table": "table2",
    }
    table = run_experiment(experiment, tmp_path)["table2_sketches"]
    assert count_new_trainings(tmp_path) == 2
    truths = read(tmp_path / "truth" / "wires-moved.jsonl.gz")
    for model, column in (("baseline", "baseline_missed"), ("pairs", "model_missed")):
        [path] = tmp_path.glob(f"predictions/*-{model}-test-ink-wires-moved-*")
        sketch_counts = [evaluate([truth], read(path), primitives=True).counts for truth in truths]
        expected = [counts["primitives"] - counts["primitives_right"] for counts in sketch_counts]
        assert table[column].tolist() == expected
    assert table["added"].tolist() == [counts["interspersed"] for counts in sketch_counts]
    differences = table["baseline_missed"] - table["model_missed"]
    assert table["per_interspersing"].tolist() == (differences / table["added"]).tolist()


def test_skipped_fold_is_reported_for_both_models(tmp_path):
    interspersed = generate(3, writers=1, seed=1, interspersing=1)
    write([*generate(1, interspersing=0), *interspersed], tmp_path / "ink.jsonl")
    experiment = {
        "data": {"files": str(tmp_path / "ink.jsonl")},
        "protocol": "leave-one-out",
        "models": {"pairs": SMALL_CONFIG, "baseline": MODELS["baseline"] | {"train_on": "plain"}},
    }
    with pytest.warns(UserWarning, match="1 of 4 folds skipped"):
        results = run_experiment(experiment, tmp_path / "run")
    skipped = "skipped: no training data for baseline"
    assert results["results"]["status"].tolist() == 2 * [skipped] + 6 * ["done"]
    assert results["summary"]["sketches"].tolist() == [3, 3]
    assert "Skipped for every model" in (tmp_path / "run" / "report.html").read_text()


def test_user_text_is_escaped_and_the_report_is_self_contained(tmp_path):
    markup = "=1+<script>$x_{</script>"
    sketches = [
        replace(
            sketch,
            id=markup + sketch.id,
            objects=[replace(obj, label=markup + obj.label) for obj in sketch.objects],
        )
        for sketch in SKETCHES
    ]
    write(sketches, tmp_path / "ink.jsonl")
    experiment = {
        "title": markup,
        "data": {"files": "ink.jsonl"},
        "protocol": {"kind": "split", "test_writers": "w03"},
        "models": {markup + "/..": SMALL_CONFIG | {"connectors": markup + "wire"}},
        "grid": {"train_size": [2, 6]},
    }
    run_experiment(experiment, tmp_path / "run", data_dir=tmp_path)
    report = (tmp_path / "run" / "report.html").read_text()
    assert "<script" not in report and "&lt;script&gt;" in report
    assert re.findall('(?:src|href)="(.{5})', report) == ["data:"]
    assert report.count("<svg") == 2 * 3 * 2
    for name, column in (("results", "model"), ("classes", "class"), ("sketches", "sketch")):
        assert pd.read_csv(tmp_path / "run" / f"{name}.csv")[column].str.startswith("'=").all()


def test_run_does_not_overwrite_its_input(tmp_path):
    write(SKETCHES, tmp_path / "sketches.csv")
    original_bytes = (tmp_path / "sketches.csv").read_bytes()
    for source, message in ((tmp_path, "outside"), (tmp_path / "sketches.csv", "overwrite")):
        with pytest.raises(SketchpgmError, match=message):
            run_experiment(EXPERIMENT | {"data": {"files": str(source)}}, tmp_path)
    assert (tmp_path / "sketches.csv").read_bytes() == original_bytes


def test_failed_run_preserves_the_previous_results(initial_run, run_copy):
    with pytest.raises(SketchpgmError, match="workers"):
        run_experiment(EXPERIMENT | {"seeds": [7]}, run_copy, workers=0)
    for name in ("resolved.yaml", "results.csv", "report.html"):
        assert (run_copy / name).read_bytes() == (initial_run.directory / name).read_bytes()


@pytest.mark.parametrize("has_coarse_cpu_clock", [False, True])
def test_timing_experiment_produces_every_table(tmp_path, monkeypatch, has_coarse_cpu_clock):
    if has_coarse_cpu_clock:  # As on Windows.
        monkeypatch.setattr(time, "process_time", lambda: int(64 * time.perf_counter()) / 64)
    data = {"generator": {"n": 12, "writers": 1}}
    timing = {
        "training_sizes": [1, 2],
        "repeats": 2,
        "many_classes": {"data": data, "model": SMALL_CONFIG},
    }
    results = run_experiment(
        {"data": data, "models": {"m": SMALL_CONFIG}, "timing": timing}, tmp_path
    )
    assert (results["figure5"]["iteration_ms"] > 0).all()
    table3 = results["table3_sketches"]
    assert (table3["recognition_ms"] > 0).all() and table3["recognition_ms"].is_unique
    expected_ratios = table3["recognition_ms"] / (1000 * table3["drawing_s"])
    assert table3["ratio"].tolist() == pytest.approx(expected_ratios.tolist())
    assert results["figure5"]["sketches"].tolist() == [1, 2]
    assert results["figure6"]["primitives"].is_monotonic_increasing
    assert len(results["table3_sketches"]) == 10
    assert results["table4"][["engine", "classes"]].to_numpy().tolist() == [["compiled", 5]]
    assert (tmp_path / "report.html").read_text().count("<img") == 2
