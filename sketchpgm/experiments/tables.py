"""The result tables of an accuracy experiment."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from sketchpgm.experiments.arms import Arm, ArmPair, pair_with_baselines
from sketchpgm.experiments.jobs import JobResults
from sketchpgm.experiments.measures import MEASURE_DEFINITIONS, estimate_measure, orient_measure
from sketchpgm.experiments.paper_tables import build_table1, build_table2
from sketchpgm.experiments.planning import Trial
from sketchpgm.experiments.results import ResultTable, TableRow
from sketchpgm.experiments.schema import Experiment
from sketchpgm.experiments.scores import (
    MeanCounts,
    ScoresByArm,
    SketchScore,
    compute_paired_rates,
    group_by_unit,
    group_scores,
    pool_scores,
    select_sampling_unit,
    sum_counts_by_unit,
)
from sketchpgm.experiments.statistics import run_paired_tests
from sketchpgm.metrics import Tally

_INTEGER_COLUMNS = (
    "symbols",
    "interspersed",
    "symbols_in_unlabelled_ink",
    "in_unlabelled_ink",
    "trained_in_pieces",
)


class _Columns(NamedTuple):
    """The percentages and the counts that apply to an experiment's ground truth."""

    measures: list[str]
    totals: list[str]


def build_accuracy_tables(
    experiment: Experiment,
    trials: Sequence[Trial],
    job_results: JobResults,
    scores_by_arm: ScoresByArm,
) -> list[ResultTable]:
    """Build all tables of an accuracy experiment.

    Parameters
    ----------
    experiment : Experiment
        Provides `measures`, `compare` and `table`.
    trials : sequence of Trial
        All trials, including skipped ones.
    job_results : JobResults
        The predictions and the training times.
    scores_by_arm : mapping
        The result of `score_trials`.

    Returns
    -------
    list of ResultTable
        The tables, in report order.
    """
    pairs = pair_with_baselines(experiment, list(scores_by_arm))
    total = pool_scores(chain.from_iterable(scores_by_arm.values()))
    measures = {*total.list_measures(), *experiment.measures}
    columns = _Columns(
        [name for name in MEASURE_DEFINITIONS if name in measures], total.list_totals()
    )
    tables = [_build_summary_table(scores_by_arm, columns, experiment.measures[0])]
    if experiment.table == "table1":
        tables.append(build_table1(scores_by_arm, pairs, experiment.measures[0]))
    if experiment.table == "table2":
        tables += build_table2(scores_by_arm, pairs)
    if pairs:
        tables.append(_build_significance_table(scores_by_arm, pairs, experiment.measures))
    return [
        *tables,
        *_build_writer_table(scores_by_arm, columns),
        *_build_training_table(scores_by_arm, job_results),
        _build_fold_table(trials, job_results, scores_by_arm, columns),
        _build_sketch_table(scores_by_arm, columns),
        _build_class_table(scores_by_arm),
        _build_confusion_table(scores_by_arm),
    ]


def compute_confusion_percentages(
    scores: Iterable[SketchScore],
) -> Iterator[tuple[str, str, float]]:
    """Normalise the pooled confusion matrix by true class.

    Parameters
    ----------
    scores : iterable of SketchScore
        The scores of one arm.

    Yields
    ------
    tuple of (str, str, float)
        The true class, the predicted class, and the percentage of the true class's ink length.
    """
    confusion = pool_scores(scores).confusion.items()
    lengths = pd.Series(
        {(true, predicted or "(missing)"): length for (true, predicted), length in confusion},
        dtype=float,
    ).sort_index()
    if len(lengths):
        fractions = lengths / lengths.groupby(level=0).transform("sum")
        for (true_class, predicted_class), fraction in fractions.items():
            yield true_class, predicted_class, 100 * fraction


def _build_summary_table(
    scores_by_arm: ScoresByArm, columns: _Columns, main_measure: str
) -> ResultTable:
    rows, units = [], set()
    for arm, scores in scores_by_arm.items():
        units.add(unit := select_sampling_unit(scores))
        unit_counts = sum_counts_by_unit(scores, unit).values()
        row = arm.key_columns
        for measure in columns.measures:
            row |= estimate_measure(measure, unit_counts).to_columns(measure)
        rows.append(
            row | pool_scores(scores).calibration() | _sum_totals(scores, unit_counts, columns)
        )
    note = (
        "Percentages, computed once from the pooled predictions of all folds and seeds. "
        f"The 95% intervals treat each {' or '.join(sorted(units))} as one independent unit."
    )
    frame = _build_data_frame(rows)
    best_rows = _find_best_rows(list(scores_by_arm), frame[main_measure], main_measure)
    return ResultTable("summary", "Accuracy", note, frame, is_headline=True, best_rows=best_rows)


def _find_best_rows(arms: Sequence[Arm], values: pd.Series, measure: str) -> frozenset[int]:
    """Return the best rows for each test set, or overall if no two rows share a test set.

    If all rows of a test set are tied, none of them is returned.
    """
    test_sets = [(arm.test_source, arm.usage.test_ink) for arm in arms]
    is_shared = len(set(test_sets)) < len(arms)
    group_indices = np.array([test_sets.index(key) if is_shared else 0 for key in test_sets])
    ratings = values.map(lambda value: round(orient_measure(measure, value), 9))
    groups = ratings.groupby(group_indices)
    is_best = (ratings == groups.transform("max")) & (ratings > groups.transform("min"))
    return frozenset(np.flatnonzero(is_best).tolist())


def _sum_totals(
    scores: Sequence[SketchScore], unit_counts: Collection[MeanCounts], columns: _Columns
) -> TableRow:
    totals = {key: round(sum(counts[key] for counts in unit_counts)) for key in columns.totals}
    return {"sketches": len({score.truth.id for score in scores})} | totals


def _build_writer_table(scores_by_arm: ScoresByArm, columns: _Columns) -> Iterator[ResultTable]:
    """Yield the table by writer, unless no sketch has a writer."""
    rows = []
    for arm, scores in scores_by_arm.items():
        scores_by_writer = group_by_unit(scores, "writer")
        for writer, counts in sum_counts_by_unit(scores, "writer").items():
            rates = {name: estimate_measure(name, [counts]).value for name in columns.measures}
            totals = _sum_totals(scores_by_writer[writer], [counts], columns)
            rows.append(arm.key_columns | {"writer": writer or None} | rates | totals)
    if any(row["writer"] for row in rows):
        yield ResultTable("writers", "By writer", "", _build_data_frame(rows))


def _build_training_table(
    scores_by_arm: ScoresByArm, job_results: JobResults
) -> Iterator[ResultTable]:
    """Yield the table of training times, unless no model is trained."""
    rows = []
    for arm, scores in scores_by_arm.items():
        if arm.requires_training:
            trials = {score.trial.job_key: score.trial for score in scores}
            seconds = pd.Series(map(job_results.seconds_by_job.get, trials), dtype=float)
            row = {
                "trainings": len(trials),
                "train_sketches": fmean(len(trial.train_sketches) for trial in trials.values()),
                "mean_s": seconds.mean(),
                "total_s": seconds.sum(skipna=False),
            }
            rows.append(arm.key_columns | row)
    note = (
        "Elapsed seconds of one training on one thread, and of all of a row's trainings. A cached "
        "fold reports the time of its original training. Rows may share a training. "
        "The first training in each process includes the loading of compiled code."
    )
    if rows:
        yield ResultTable("training", "Training times", note, _build_data_frame(rows))


def _build_significance_table(
    scores_by_arm: ScoresByArm, pairs: Sequence[ArmPair], measures: Sequence[str]
) -> ResultTable:
    rows = []
    for arm, baseline in pairs:
        scores, baseline_scores = scores_by_arm[arm], scores_by_arm[baseline]
        against = baseline.label if baseline.model_name == arm.model_name else baseline.model_name
        units = [select_sampling_unit(scores)]
        if "sketch" not in units:
            units.append("sketch")
        for measure in measures:
            for unit in units:
                if rates := compute_paired_rates(scores, baseline_scores, unit, measure):
                    comparison = {"against": against, "measure": measure, "unit": unit}
                    test_results = run_paired_tests(*zip(*rates.values(), strict=True))
                    rows.append(arm.key_columns | comparison | test_results)
    note = (
        "The mean difference in percentage points over n units, with its 95% interval, the paired "
        "t-test, and the Wilcoxon signed-rank test on the untied pairs. The p-values are two-sided "
        "and not corrected for multiple comparisons. One writer's sketches are not independent, "
        "so prefer the row whose unit is the writer."
    )
    return ResultTable("tests", "Paired tests", note, _build_data_frame(rows), is_headline=True)


def _build_fold_table(
    trials: Sequence[Trial], job_results: JobResults, scores_by_arm: ScoresByArm, columns: _Columns
) -> ResultTable:
    all_scores = chain.from_iterable(scores_by_arm.values())
    scores_by_trial = group_scores(all_scores, lambda score: score.trial)
    rows = []
    for trial in trials:
        row = _get_trial_columns(trial) | {
            "status": f"skipped: {trial.skip_reason}" if trial.skip_reason else "done",
            "train_sketches": len(trial.train_sketches),
            "test_sketches": len(trial.test_sketches),
        }
        if not trial.skip_reason:
            row |= _compute_measure_columns(pool_scores(scores_by_trial[trial]), columns)
            predictions = job_results.predictions[trial.task_key]
            row["trained_in_pieces"] = predictions.fragmented_object_count
        rows.append(row)
    note = (
        "A fold in which any model has no training data is skipped for every model. "
        "trained_in_pieces counts the training objects that were split because no pair allows "
        "their interruption."
    )
    return ResultTable("results", "By fold", note, _build_data_frame(rows))


def _build_sketch_table(scores_by_arm: ScoresByArm, columns: _Columns) -> ResultTable:
    rows = [
        _get_trial_columns(score.trial)
        | {"sketch": score.truth.id, "writer": score.truth.writer}
        | _compute_measure_columns(score.tally, columns)
        for score in chain.from_iterable(scores_by_arm.values())
    ]
    return ResultTable("sketches", "By sketch", "", _build_data_frame(rows))


def _build_class_table(scores_by_arm: ScoresByArm) -> ResultTable:
    rows = [
        arm.key_columns | row
        for arm, scores in scores_by_arm.items()
        for row in pool_scores(scores).by_class()
    ]
    return ResultTable("classes", "By class", "", _build_data_frame(rows))


def _build_confusion_table(scores_by_arm: ScoresByArm) -> ResultTable:
    rows = [
        arm.key_columns | {"true": true_class, "predicted": predicted_class, "share": percentage}
        for arm, scores in scores_by_arm.items()
        for true_class, predicted_class, percentage in compute_confusion_percentages(scores)
    ]
    return ResultTable("confusion", "Confusion", "", _build_data_frame(rows))


def _get_trial_columns(trial: Trial) -> TableRow:
    return trial.arm.key_columns | {"seed": trial.config.seed, "fold": trial.fold_name}


def _compute_measure_columns(tally: Tally, columns: _Columns) -> TableRow:
    percentages = {measure: tally.share(measure) for measure in columns.measures}
    return percentages | tally.calibration() | {key: tally.counts[key] for key in columns.totals}


def _build_data_frame(rows: list[TableRow]) -> pd.DataFrame:
    """Convert `rows` to a DataFrame, with NaN for None and nullable integers for counts."""
    frame = pd.DataFrame(
        [{key: np.nan if value is None else value for key, value in row.items()} for row in rows]
    )
    count_columns = frame.columns.intersection(_INTEGER_COLUMNS)
    return frame.astype(dict.fromkeys(count_columns, "Int64"))
