"""Per-sketch scores, and their aggregation by writer or by sketch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from sketchpgm._utils.error_context import add_error_context
from sketchpgm.experiments.arms import Arm
from sketchpgm.experiments.jobs import TaskPredictions
from sketchpgm.experiments.planning import Trial
from sketchpgm.ink import Sketch
from sketchpgm.metrics import MEASURE_RATIOS, Tally, evaluate_sketch, sum_tallies
from sketchpgm.model.classes import relabel_sketches

MIN_WRITER_COUNT = 3
"""With fewer writers, the sampling unit is the sketch."""


class SketchScore(NamedTuple):
    """The evaluation of one test sketch in one trial."""

    trial: Trial
    truth: Sketch
    prediction: Sketch
    tally: Tally


ScoresByArm = Mapping[Arm, Sequence[SketchScore]]
MeanCounts = Mapping[str, float]
"""`Tally.counts`, averaged over the repeated tests of each sketch."""
SamplingUnit = Literal["writer", "sketch"]


def score_trials(
    trials: Sequence[Trial],
    predictions: Mapping[str, TaskPredictions],
    classes_by_arm: Mapping[Arm, Sequence[str]],
    wiring: bool,
) -> ScoresByArm:
    """Evaluate each prediction against the ground truth under its arm's label map.

    Parameters
    ----------
    trials : sequence of Trial
        The trials. Skipped ones are ignored.
    predictions : mapping
        The predictions, keyed by `Trial.task_key`.
    classes_by_arm : mapping
        The class names of each arm.
    wiring : bool
        Whether to compute the measure "wiring".

    Returns
    -------
    mapping of Arm to sequence of SketchScore
        One score per trial and test sketch, with the arms in the order of `classes_by_arm`.
    """
    scores_by_arm: dict[Arm, list[SketchScore]] = {arm: [] for arm in classes_by_arm}
    for trial in trials:
        if trial.skip_reason:
            continue
        truths = relabel_sketches(trial.config, classes_by_arm[trial.arm], trial.test_sketches)
        for truth, result in zip(truths, predictions[trial.task_key].sketches, strict=True):
            prediction = replace(
                truth, objects=result.objects, domain=result.domain, problems=result.problems
            )
            with add_error_context(trial.title):
                tally = evaluate_sketch(
                    truth, prediction, trial.config.connectors, primitives=True, wiring=wiring
                )
            scores_by_arm[trial.arm].append(SketchScore(trial, truth, prediction, tally))
    return scores_by_arm


def pool_scores(scores: Iterable[SketchScore]) -> Tally:
    """Return the sum of the tallies of `scores`."""
    return sum_tallies(score.tally for score in scores)


def group_scores[Key](
    scores: Iterable[SketchScore], get_key: Callable[[SketchScore], Key]
) -> dict[Key, list[SketchScore]]:
    """Group `scores` by the value of `get_key`, in order of first occurrence."""
    groups = defaultdict(list)
    for score in scores:
        groups[get_key(score)].append(score)
    return groups


def group_by_unit(
    scores: Iterable[SketchScore], unit: SamplingUnit
) -> dict[str, list[SketchScore]]:
    """Group `scores` by sketch id or by writer name. A missing writer has the name ""."""
    if unit == "sketch":
        return group_scores(scores, lambda score: score.truth.id)
    return group_scores(scores, lambda score: score.truth.writer or "")


def sum_counts_by_unit(scores: Iterable[SketchScore], unit: SamplingUnit) -> dict[str, MeanCounts]:
    """Average each sketch's counts over its tests, and sum them within each sampling unit.

    Seeds and repeated splits test the same sketches, so they must not increase the sample size.

    Parameters
    ----------
    scores : iterable of SketchScore
        The scores of one arm.
    unit : {"writer", "sketch"}
        The sampling unit.

    Returns
    -------
    dict
        The counts of each unit, sorted by its name. A missing count is 0.
    """
    counts_by_unit: dict[str, MeanCounts] = {}
    for name, group in sorted(group_by_unit(scores, unit).items()):
        totals: dict[str, float] = defaultdict(float)
        for sketch_scores in group_by_unit(group, "sketch").values():
            for key, count in pool_scores(sketch_scores).counts.items():
                totals[key] += count / len(sketch_scores)
        counts_by_unit[name] = totals
    return counts_by_unit


def select_sampling_unit(scores: Iterable[SketchScore]) -> SamplingUnit:
    """Select "writer" if there are enough writers, since one writer's sketches are correlated."""
    writers = {score.truth.writer for score in scores}
    return "writer" if len(writers) >= MIN_WRITER_COUNT and None not in writers else "sketch"


def compute_paired_rates(
    scores: Iterable[SketchScore],
    baseline_scores: Iterable[SketchScore],
    unit: SamplingUnit,
    measure: str,
) -> dict[str, tuple[float, float]]:
    """Compute one measure for two arms in each sampling unit.

    Parameters
    ----------
    scores, baseline_scores : iterable of SketchScore
        The scores of two arms on the same sketches.
    unit : {"writer", "sketch"}
        The sampling unit.
    measure : str
        A key of `MEASURE_RATIOS`.

    Returns
    -------
    dict
        The unrounded percentages (arm, baseline) of each unit in which both are defined.
    """
    numerator, denominator = MEASURE_RATIOS[measure]
    baseline_counts_by_unit = sum_counts_by_unit(baseline_scores, unit)
    rates = {}
    for name, counts in sum_counts_by_unit(scores, unit).items():
        baseline_counts = baseline_counts_by_unit[name]
        if counts[denominator] and baseline_counts[denominator]:
            rates[name] = (
                100 * counts[numerator] / counts[denominator],
                100 * baseline_counts[numerator] / baseline_counts[denominator],
            )
    return rates
