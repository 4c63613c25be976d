"""The paper's Tables 1 and 2, for any model and baseline."""

import math
from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from sketchpgm.experiments.arms import Arm, ArmPair
from sketchpgm.experiments.results import ResultTable, TableRow
from sketchpgm.experiments.scores import (
    MeanCounts,
    ScoresByArm,
    compute_paired_rates,
    group_by_unit,
    sum_counts_by_unit,
)
from sketchpgm.experiments.statistics import estimate_mean

_TABLE2_COLUMNS = (
    "primitives",
    "added",
    "baseline_control",
    "model_control",
    "baseline_missed",
    "model_missed",
    "difference",
    "per_interspersing",
)


def compute_error_reduction(rate: float, baseline_rate: float) -> float:
    """Compute the paper's Δerr, the percentage of the baseline's errors that a model removes.

    Parameters
    ----------
    rate, baseline_rate : float
        The accuracy of the model and of the baseline, in percent.

    Returns
    -------
    float
        The relative error reduction in percent, or NaN if the baseline makes no errors.
    """
    return 100 * (rate - baseline_rate) / (100 - baseline_rate) if baseline_rate < 100 else math.nan


def build_table1(scores_by_arm: ScoresByArm, pairs: Sequence[ArmPair], measure: str) -> ResultTable:
    """Build Table 1 (section 4.1): the rates and the error reduction for each writer.

    Parameters
    ----------
    scores_by_arm : mapping
        The result of `score_trials`.
    pairs : sequence of (Arm, Arm)
        Each arm with its baseline.
    measure : str
        The measure to report. The paper uses "primitives".

    Returns
    -------
    ResultTable
        For each pair, one row per writer and one for the mean over writers.
    """
    rows = []
    for arm, baseline in pairs:
        scores, baseline_scores = scores_by_arm[arm], scores_by_arm[baseline]
        writer_rates = compute_paired_rates(scores, baseline_scores, "writer", measure)
        sketch_rates = compute_paired_rates(scores, baseline_scores, "sketch", measure)
        writer_scores = group_by_unit(scores, "writer")
        groups = [
            (writer, rates, {score.truth.id for score in writer_scores[writer]} & set(sketch_rates))
            for writer, rates in writer_rates.items()
        ]
        if writer_rates:
            mean_rate, mean_baseline_rate = map(fmean, zip(*writer_rates.values(), strict=True))
            groups.append(("mean", (mean_rate, mean_baseline_rate), set(sketch_rates)))
        for writer, (rate, baseline_rate), sketch_ids in groups:
            reductions = [
                compute_error_reduction(*sketch_rates[sketch_id]) for sketch_id in sketch_ids
            ]
            row = {
                "against": baseline.model_name,
                "writer": writer,
                "sketches": len(sketch_ids),
                "baseline_rate": baseline_rate,
                "model_rate": rate,
                "error_reduction": compute_error_reduction(rate, baseline_rate),
                "max_reduction": pd.Series(reductions, dtype=float).max(),  # Ignores NaN.
            }
            rows.append(arm.key_columns | row)
    note = (
        f"The rates are the measure {measure}, in percent. error_reduction is the percentage of "
        "the baseline's errors that the model removes, and max_reduction is its maximum over "
        "sketches. The paper's t-test is the paired test whose unit is the writer."
    )
    title = "Table 1: rates by writer"
    return ResultTable("table1", title, note, pd.DataFrame(rows), is_headline=True)


def build_table2(scores_by_arm: ScoresByArm, pairs: Sequence[ArmPair]) -> list[ResultTable]:
    """Build Table 2 (section 4.2): the misclassified primitives per added interspersing.

    Parameters
    ----------
    scores_by_arm : mapping
        The result of `score_trials`, with `test_ink` both "as-drawn" and "wires-moved".
    pairs : sequence of (Arm, Arm)
        Each arm with its baseline.

    Returns
    -------
    list of ResultTable
        The table of means, and the table with one row per sketch in which a wire was moved.
    """
    mean_rows, sketch_rows = [], []
    for arm, baseline in pairs:
        if arm.usage.test_ink != "wires-moved":
            continue
        key_columns = arm.key_columns | {"against": baseline.model_name}
        del key_columns["test_ink"]
        rows = _build_table2_rows(scores_by_arm, arm, baseline)
        sketch_rows += [key_columns | row for row in rows]
        frame = pd.DataFrame(rows, columns=list(_TABLE2_COLUMNS))
        estimate = estimate_mean(frame["per_interspersing"].tolist())
        mean_rows.append(
            key_columns
            | {"sketches": len(frame)}
            | frame.mean().to_dict()
            | estimate.to_columns("per_interspersing")
        )
    note = (
        "Mean numbers of primitives per sketch. “added” is the number of wires moved. The "
        "“control” columns count misclassified primitives before the move, and the “missed” "
        "columns after it. per_interspersing is “difference” divided by “added”; its 95% interval "
        "is over sketches."
    )
    title = "Table 2: errors per interspersing"
    return [
        ResultTable("table2", title, note, pd.DataFrame(mean_rows), is_headline=True),
        ResultTable("table2_sketches", "Table 2, by sketch", "", pd.DataFrame(sketch_rows)),
    ]


def _build_table2_rows(scores_by_arm: ScoresByArm, arm: Arm, baseline: Arm) -> list[TableRow]:
    """Return one row for each sketch in which a wire was moved."""
    controls = _find_control_arm(arm, scores_by_arm), _find_control_arm(baseline, scores_by_arm)
    model_moved, baseline_moved, model_control, baseline_control = (
        sum_counts_by_unit(scores_by_arm[key], "sketch") for key in (arm, baseline, *controls)
    )
    rows = []
    for sketch_id, counts in model_moved.items():
        added_count = round(counts["interspersed"] - model_control[sketch_id]["interspersed"])
        if added_count <= 0:
            continue
        baseline_errors = _count_primitive_errors(baseline_moved[sketch_id])
        model_errors = _count_primitive_errors(counts)
        rows.append(
            {
                "sketch": sketch_id,
                "primitives": round(counts["primitives"]),
                "added": added_count,
                "baseline_control": _count_primitive_errors(baseline_control[sketch_id]),
                "model_control": _count_primitive_errors(model_control[sketch_id]),
                "baseline_missed": baseline_errors,
                "model_missed": model_errors,
                "difference": baseline_errors - model_errors,
                "per_interspersing": (baseline_errors - model_errors) / added_count,
            }
        )
    return rows


def _count_primitive_errors(counts: MeanCounts) -> float:
    return counts["primitives"] - counts["primitives_right"]


def _find_control_arm(arm: Arm, scores_by_arm: ScoresByArm) -> Arm:
    """Return the arm that differs from `arm` only in having `test_ink: as-drawn`."""
    control_columns = arm.key_columns | {"test_ink": "as-drawn"}
    return next(other for other in scores_by_arm if other.key_columns == control_columns)
