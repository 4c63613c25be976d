"""The HTML report of a run: one self-contained page with no scripts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from sketchpgm.experiments.arms import Arm
from sketchpgm.experiments.figures import render_grid_figures, render_timing_figures
from sketchpgm.experiments.measures import COLUMN_DEFINITIONS, orient_measure
from sketchpgm.experiments.results import ExperimentResults, format_rows
from sketchpgm.experiments.schema import Experiment
from sketchpgm.experiments.scores import ScoresByArm, SketchScore, group_by_unit, pool_scores
from sketchpgm.experiments.tables import compute_confusion_percentages
from sketchpgm.viz.palette import assign_sketch_colours
from sketchpgm.viz.svg import render_svg

WORST_SKETCH_COUNT = 3
MAX_DETAILED_ARMS = 12
MAX_MATRIX_CLASSES = 40
MAX_TABLE_ROWS = 400

_PER_ARM_TABLES = ("sketches", "classes", "confusion")
"""Tables that the report presents in each arm's section instead of in full."""


def render_report(
    experiment: Experiment,
    results: ExperimentResults,
    scores_by_arm: ScoresByArm,
    resolved_yaml: str,
    metadata: Mapping[str, Any],
) -> str:
    """Render the report of a completed run.

    Parameters
    ----------
    experiment : Experiment
        The experiment's settings.
    results : ExperimentResults
        The result tables.
    scores_by_arm : mapping
        The result of `score_trials`; empty for a timing experiment.
    resolved_yaml : str
        The content of `resolved.yaml`.
    metadata : mapping
        The content of `run.json`.

    Returns
    -------
    str
        An HTML document.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_rows"] = format_rows
    environment.filters["select_numeric_columns"] = lambda frame: set(frame.select_dtypes("number"))
    arms = list(scores_by_arm)
    figures = (
        render_timing_figures(results)
        if experiment.timing
        else render_grid_figures(results, arms, experiment.measures)
    )
    colours = assign_sketch_colours(
        sketch
        for scores in scores_by_arm.values()
        for score in scores
        for sketch in (score.truth, score.prediction)
    )
    summary_columns = list(results["summary"]) if arms else []
    return environment.get_template("report.html.jinja").render(
        experiment=experiment,
        headline_tables=results.headline_tables,
        figures=figures,
        definitions={
            name: COLUMN_DEFINITIONS[name] for name in summary_columns if name in COLUMN_DEFINITIONS
        },
        untrained_models=list(
            dict.fromkeys(arm.model_name for arm in arms if not arm.requires_training)
        ),
        writer_frame=_pivot_writer_table(results, arms, experiment.measures[0]),
        training_table=results.tables.get("training"),
        colours=colours,
        detail_tables=[
            table
            for table in results.tables.values()
            if not table.is_headline and table.name not in (*_PER_ARM_TABLES, "training")
        ],
        max_rows=MAX_TABLE_ROWS,
        arms=[
            _build_arm_context(scores_by_arm[arm], experiment.measures[0], colours)
            for arm in arms[:MAX_DETAILED_ARMS]
        ],
        omitted_arm_count=len(arms[MAX_DETAILED_ARMS:]),
        resolved_yaml=resolved_yaml,
        metadata=metadata,
    )


def _pivot_writer_table(
    results: ExperimentResults, arms: Sequence[Arm], measure: str
) -> pd.DataFrame | None:
    """Return `measure` with one row per arm and one column per writer, if there are writers."""
    if "writers" not in results:
        return None
    key_columns = list(arms[0].key_columns)
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for record in results["writers"].fillna({"writer": "(none)"}).to_dict("records"):
        keys = {name: record[name] for name in key_columns}
        # The trailing space keeps a writer's name distinct from the reserved column names.
        rows.setdefault(tuple(keys.values()), keys)[f"{record['writer']} "] = record[measure]
    frame = pd.DataFrame(list(rows.values()))
    return frame[[*key_columns, *frame.columns.difference(key_columns)]]


def _build_arm_context(
    scores: Sequence[SketchScore], measure: str, colours: Mapping[str, str]
) -> dict[str, Any]:
    """Build the template variables for one arm's error analysis."""
    matrix: dict[str, dict[str, float]] = defaultdict(dict)
    for true_class, predicted_class, percentage in compute_confusion_percentages(scores):
        matrix[true_class][predicted_class] = percentage
    classes = sorted({*matrix, *(name for row in matrix.values() for name in row)})
    return {
        "label": scores[0].trial.arm.label,
        "classes": classes if len(classes) <= MAX_MATRIX_CLASSES else [],
        "matrix": dict(matrix),
        "by_class": pd.DataFrame(pool_scores(scores).by_class()),
        "worst_sketches": [
            _build_sketch_context(score, measure, colours)
            for score in _select_worst_scores(scores, measure)
        ],
    }


def _select_worst_scores(scores: Sequence[SketchScore], measure: str) -> list[SketchScore]:
    """Return the scores of the sketches with the worst `measure`, each for its worst seed."""

    def get_rate(score: SketchScore) -> float:
        return orient_measure(measure, score.tally.share(measure) or 0.0)

    defined_scores = (score for score in scores if score.tally.share(measure) is not None)
    groups = group_by_unit(defined_scores, "sketch").values()
    return sorted((min(group, key=get_rate) for group in groups), key=get_rate)[:WORST_SKETCH_COUNT]


def _build_sketch_context(
    score: SketchScore, measure: str, colours: Mapping[str, str]
) -> dict[str, Any]:
    """Build the template variables that show a ground truth beside its prediction."""
    sketches = [replace(score.truth, id="truth"), replace(score.prediction, id="predicted")]
    return {
        "caption": f"{score.truth.id}: {measure} {score.tally.share(measure):.1f}",
        # `render_svg` escapes the labels, so its output is safe to mark as markup.
        "images": [Markup(render_svg([sketch], colours)) for sketch in sketches],
    }
