"""The predictions of models that need no training. They are cheap, so they are never cached."""

from collections import defaultdict
from collections.abc import Sequence

from sketchpgm._utils.error_context import add_error_context
from sketchpgm.experiments.external import (
    PredictionFile,
    TrainedModel,
    check_same_strokes,
    remove_labels,
)
from sketchpgm.experiments.jobs import TaskPredictions
from sketchpgm.experiments.planning import Trial
from sketchpgm.ink import Sketch


def predict_without_training(trials: Sequence[Trial]) -> dict[str, TaskPredictions]:
    """Apply each trained model, and look up each prediction file.

    Parameters
    ----------
    trials : sequence of Trial
        All trials. Those that are skipped or that require training are ignored.

    Returns
    -------
    dict
        The predictions, keyed by `Trial.task_key`.

    Raises
    ------
    InkError
        If a prediction file has none of the test sketches, or has different strokes.
    """
    trials_by_model: dict[TrainedModel | PredictionFile, list[Trial]] = defaultdict(list)
    for trial in trials:
        model = trial.arm.external
        if isinstance(model, TrainedModel | PredictionFile) and not trial.skip_reason:
            trials_by_model[model].append(trial)
    predictions = {}
    for model, model_trials in trials_by_model.items():
        # Seeds and grid points repeat the same sketch objects.
        sketches = {id(sketch): sketch for trial in model_trials for sketch in trial.test_sketches}
        if isinstance(model, PredictionFile):
            model.check_coverage({sketch.id for sketch in sketches.values()})
        with add_error_context(model.name):
            results = {key: _predict_sketch(model, sketch) for key, sketch in sketches.items()}
        for trial in model_trials:
            trial_results = [results[id(sketch)] for sketch in trial.test_sketches]
            predictions[trial.task_key] = TaskPredictions(trial_results)
    return predictions


def _predict_sketch(model: TrainedModel | PredictionFile, sketch: Sketch) -> Sketch:
    [unlabelled] = remove_labels([sketch])
    if isinstance(model, TrainedModel):
        return model.recognizer.predict(unlabelled)
    prediction = model.predictions.get(sketch.id, unlabelled)
    check_same_strokes(sketch, prediction)
    return prediction
