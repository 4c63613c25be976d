"""The entry point that runs an experiment and writes its output files."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.paths import PathLike
from sketchpgm.errors import ConfigError
from sketchpgm.experiments.arms import Arm
from sketchpgm.experiments.cache import FoldCache
from sketchpgm.experiments.data import Dataset, load_dataset
from sketchpgm.experiments.design import ExperimentDesign, ExperimentSource
from sketchpgm.experiments.external import TrainedModel
from sketchpgm.experiments.jobs import JobResults, run_training_jobs
from sketchpgm.experiments.measures import KEYS_BY_MEASURE
from sketchpgm.experiments.planning import ExperimentPlan, build_plan
from sketchpgm.experiments.protocols import build_folds
from sketchpgm.experiments.report import render_report
from sketchpgm.experiments.results import ExperimentResults
from sketchpgm.experiments.run_directory import (
    RunDirectory,
    collect_versions,
    format_settings_as_yaml,
)
from sketchpgm.experiments.schema import DataSource
from sketchpgm.experiments.scores import ScoresByArm, score_trials
from sketchpgm.experiments.tables import build_accuracy_tables
from sketchpgm.experiments.untrained import predict_without_training
from sketchpgm.model.classes import find_classes


def run_experiment(
    experiment: ExperimentSource,
    output: PathLike | None = None,
    *,
    data_dir: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    changes: Mapping[str, Any] | None = None,
    keep_models: bool = False,
    cache: PathLike | None = None,
    any_code: bool = False,
    progress: bool = True,
) -> ExperimentResults:
    """Run an experiment, or resume it from its cached folds.

    Parameters
    ----------
    experiment : path, str or mapping
        A YAML file, the name of a shipped experiment such as "table1", or the settings themselves.
        In a mapping, the values of `models` may also be estimators or trained recognisers.
    output : path, optional
        The run directory. If omitted, the tables are only returned.
    data_dir : path, optional
        A directory to search for data, models and predictions before the experiment file's.
    workers : int, optional
        The number of training processes, or -1 for one per core. Overrides the file's value.
    scheduler : str, optional
        The address of a Dask scheduler. Overrides the file's value.
    changes : mapping, optional
        Config keys to set for every model, such as `{"learning.effort": 0.1}`.
    keep_models : bool
        Whether to cache each trained model even if the file does not set `keep_models`.
    cache : path, optional
        The directory of completed folds, which experiments can share. Defaults to `output/folds`.
    any_code : bool
        Whether to reuse folds that were computed by a different version of the code.
    progress : bool
        Whether to show a progress bar in a terminal or a notebook.

    Returns
    -------
    ExperimentResults
        A mapping from table name to DataFrame.

    Raises
    ------
    ConfigError
        If the settings are invalid or do not fit the data, or a directory is not writable.
    InkError
        If the data is invalid or has no labels.
    """
    design = ExperimentDesign.from_source(experiment, changes, data_dir)
    settings, arms = design.experiment, design.build_arms()
    datasets_by_source, datasets = _load_datasets(design, arms)
    model_paths = [path for arm in arms if (path := getattr(arm.external, "path", None))]
    if data_dir is not None and not model_paths and not any(d.paths for d in datasets.values()):
        source_name = design.document.source_name
        message = f"{source_name} generates its sketches, so data_dir {data_dir} is unused"
        warnings.warn(message, stacklevel=2)
    _validate_measures(design, [datasets_by_source[arm.test_source] for arm in arms])
    classes_by_arm = _find_classes_by_arm(design, arms, datasets_by_source)
    plan = None if settings.timing else _plan_experiment(design, arms, datasets_by_source)

    metadata = {
        "versions": collect_versions(),
        "data": {role: dataset.build_metadata() for role, dataset in datasets.items()},
    }
    run_directory = None
    if output is not None:
        input_paths = [design.path, *model_paths] if design.path else model_paths
        input_paths += [path for dataset in datasets.values() for path in dataset.paths]
        run_directory = RunDirectory(Path(output).expanduser(), input_paths)
        cache = cache or run_directory.path / "folds"

    scores_by_arm: ScoresByArm = {}
    if plan is None:
        from sketchpgm.experiments.timing import run_timing_experiment

        tables = run_timing_experiment(design, arms, datasets)
    else:
        untrained_predictions = predict_without_training(plan.trials)
        with TemporaryDirectory() as temporary_directory:
            job_results = run_training_jobs(
                plan.jobs,
                FoldCache(Path(cache or temporary_directory).expanduser(), any_code),
                workers=settings.workers if workers is None else workers,
                scheduler=scheduler or settings.scheduler,
                keep_models=keep_models or settings.keep_models,
                progress=progress,
            )
        metadata |= _summarize_execution(plan, job_results)
        job_results.predictions.update(untrained_predictions)
        wiring = "wiring" in settings.measures
        scores_by_arm = score_trials(plan.trials, job_results.predictions, classes_by_arm, wiring)
        tables = build_accuracy_tables(settings, plan.trials, job_results, scores_by_arm)

    results = ExperimentResults(tables)
    if run_directory:
        resolved_yaml = format_settings_as_yaml(design.resolve_settings(arms))
        report = render_report(settings, results, scores_by_arm, resolved_yaml, metadata)
        extra_files = {"resolved.yaml": resolved_yaml, "report.html": report}
        run_directory.write_outputs(results, scores_by_arm, extra_files, metadata)
    return results


def _load_datasets(
    design: ExperimentDesign, arms: Sequence[Arm]
) -> tuple[dict[DataSource, Dataset], dict[str, Dataset]]:
    """Load each distinct data source once, and return the datasets by source and by role.

    A role is "data", "test" or "many_classes", with a number if the grid varies it.
    """
    timing = design.experiment.timing
    many_classes = timing.many_classes if timing else None
    roles = {
        "data": (("data",), [arm.sources.data for arm in arms]),
        "test": (("protocol", "test"), [arm.sources.test for arm in arms if arm.sources.test]),
        "many_classes": (
            ("timing", "many_classes", "data"),
            [many_classes.data] if many_classes else [],
        ),
    }
    datasets_by_source: dict[DataSource, Dataset] = {}
    datasets_by_role = {}
    for role, (keys, sources) in roles.items():
        distinct_sources = dict.fromkeys(sources)
        for number, source in enumerate(distinct_sources, 1):
            if source not in datasets_by_source:
                with add_error_context(design.format_location(*keys)):
                    datasets_by_source[source] = load_dataset(source, design.search_directories)
            name = f"{role}_{number}" if len(distinct_sources) > 1 else role
            datasets_by_role[name] = datasets_by_source[source]
    return datasets_by_source, datasets_by_role


def _validate_measures(design: ExperimentDesign, test_datasets: Sequence[Dataset]) -> None:
    """Reject, before training, a measure whose key no object of the test data has."""
    for measure in design.experiment.measures:
        key = KEYS_BY_MEASURE.get(measure)
        sketches = (sketch for dataset in test_datasets for sketch in dataset.sketches)
        objects = (obj for sketch in sketches for obj in sketch.objects)
        if key and all(getattr(obj, key) is None for obj in objects):
            raise ConfigError(
                f"{design.format_location('measures')}: {measure} requires objects with `{key}`, "
                "but the test data has none"
            )


def _find_classes_by_arm(
    design: ExperimentDesign, arms: Sequence[Arm], datasets: Mapping[DataSource, Dataset]
) -> dict[Arm, Sequence[str]]:
    """Find each arm's classes in all its data, which reports invalid labels before training."""
    classes_by_arm: dict[Arm, Sequence[str]] = {}
    for arm in arms:
        if isinstance(arm.external, TrainedModel):
            classes_by_arm[arm] = arm.external.recognizer.classes_
        elif arm.external:
            classes_by_arm[arm] = ()
        else:
            sources = filter(None, arm.sources)
            sketches = [sketch for source in sources for sketch in datasets[source].sketches]
            sketches.sort(key=lambda sketch: sketch.id)
            with add_error_context(design.format_location("models", arm.model_name)):
                classes_by_arm[arm] = find_classes(arm.config, sketches)
    return classes_by_arm


def _plan_experiment(
    design: ExperimentDesign, arms: Sequence[Arm], datasets: Mapping[DataSource, Dataset]
) -> ExperimentPlan:
    folds_by_data = {}
    for sources in dict.fromkeys(arm.sources for arm in arms):
        sketches = datasets[sources.data].sketches
        test_sketches = datasets[sources.test].sketches if sources.test else []
        with add_error_context(design.format_location("protocol")):
            folds_by_data[sources] = build_folds(
                design.experiment.protocol, sketches, test_sketches
            )
    with add_error_context(design.document.source_name):
        return build_plan(design.experiment, arms, folds_by_data)


def _summarize_execution(plan: ExperimentPlan, job_results: JobResults) -> dict[str, Any]:
    """Return the fold and training statistics for `run.json`, and warn about skipped folds."""
    # A grid over the data repeats each fold's name. A skipped trial sorts last, so it is kept.
    trials = sorted(plan.trials, key=lambda trial: bool(trial.skip_reason))
    skip_reasons = {trial.fold_name: trial.skip_reason for trial in trials}
    skipped_folds = [name for name, reason in skip_reasons.items() if reason]
    if skipped_folds:
        message = f"{len(skipped_folds)} of {len(skip_reasons)} folds skipped for every model"
        warnings.warn(f"{message}: {skip_reasons[skipped_folds[0]]}", stacklevel=3)
    return {
        "folds": len(skip_reasons),
        "skipped": skipped_folds,
        "trainings": len(plan.jobs),
        "seconds_of_new_trainings": job_results.training_seconds,
    }
