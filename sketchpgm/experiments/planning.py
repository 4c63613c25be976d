"""The trials of an experiment, and the smallest set of training jobs that covers them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sketchpgm._utils.limits import check_limit
from sketchpgm._utils.plugins import FEATURE_PLUGINS
from sketchpgm.config.schema import Config
from sketchpgm.errors import ConfigError
from sketchpgm.experiments.arms import SCORING_KEYS, Arm, ArmData
from sketchpgm.experiments.external import CustomEstimator
from sketchpgm.experiments.hashing import hash_json, hash_sketch
from sketchpgm.experiments.jobs import PredictionTask, TrainingJob
from sketchpgm.experiments.protocols import Fold
from sketchpgm.experiments.schema import Experiment, InkTransform
from sketchpgm.experiments.transforms import apply_ink_transform
from sketchpgm.ink import Sketch
from sketchpgm.metrics import evaluate_sketch
from sketchpgm.model.classes import relabel_sketches

MAX_TRIALS = 100_000


@dataclass(eq=False)
class Trial:
    """One arm on one fold with one seed, which is one row of `results.csv`."""

    arm: Arm
    fold_name: str
    config: Config
    train_sketches: list[Sketch]
    test_sketches: list[Sketch]
    skip_reason: str = ""
    """Empty if the trial is run."""
    task_key: str = ""
    """The key of the trial's predictions."""
    job_key: str = ""
    """The key of the `TrainingJob` that trains the trial's model. Empty if it needs no training."""

    @property
    def title(self) -> str:
        """The name used in error messages and cache file names."""
        return f"{self.arm.label}, seed {self.config.seed}, fold {self.fold_name}"


class ExperimentPlan(NamedTuple):
    """The trials of an experiment and the jobs that compute them."""

    trials: list[Trial]
    jobs: list[TrainingJob]
    """In descending order of estimated cost, to balance the load between workers."""


def build_plan(
    experiment: Experiment, arms: Sequence[Arm], folds_by_data: Mapping[ArmData, Sequence[Fold]]
) -> ExperimentPlan:
    """Create a trial for each fold, arm and seed, and group the trials into training jobs.

    Parameters
    ----------
    experiment : Experiment
        Provides `seeds`, `move` and `protocol.test_on`.
    arms : sequence of Arm
        The arms to run. The first arm's labels and connectors define which sketches are plain.
    folds_by_data : mapping
        The folds of each `Arm.sources`. Those with no sketch that satisfies `test_on` are dropped.

    Returns
    -------
    ExperimentPlan

    Raises
    ------
    ConfigError
        If no fold can run, or a `train_size` exceeds a fold's training set.
    """
    fold_count = sum(len(folds_by_data[arm.sources]) for arm in arms)
    trial_count = fold_count * max(len(experiment.seeds), 1)
    check_limit(trial_count, MAX_TRIALS, "combinations of model, grid point, seed and fold")
    memo = _SketchMemo(experiment, arms[0].config)
    trials = []
    for sources, folds in folds_by_data.items():
        data_arms = [arm for arm in arms if arm.sources == sources]
        trials += _build_trials(experiment, data_arms, folds, memo)
    runnable_trials = [trial for trial in trials if not trial.skip_reason]
    for index, trial in enumerate(runnable_trials):
        if not trial.arm.requires_training:
            trial.task_key = f"untrained-{index}"
    trained_trials = [trial for trial in runnable_trials if trial.arm.requires_training]
    return ExperimentPlan(trials, _group_into_jobs(trained_trials, memo, bool(experiment.seeds)))


def _build_trials(
    experiment: Experiment, arms: Sequence[Arm], folds: Sequence[Fold], memo: _SketchMemo
) -> list[Trial]:
    """Create the trials of arms that share their data."""
    trials = []
    for fold in folds:
        test_sketches = list(filter(memo.is_selected_for_test, fold.test_sketches))
        if not test_sketches:
            continue
        fold_trials = [
            _build_trial(arm, seed, fold._replace(test_sketches=test_sketches), memo)
            for arm in arms
            for seed in experiment.seeds or [arm.config.seed]
        ]
        # Skip the fold for all arms, so that every arm is scored on the same sketches.
        empty_arms = (trial.arm for trial in fold_trials if not trial.train_sketches)
        if untrainable_arm := next((arm for arm in empty_arms if arm.requires_training), None):
            reason = f"no training data for {untrainable_arm.model_name}"
            fold_trials = [replace(trial, skip_reason=reason) for trial in fold_trials]
        trials += fold_trials
    if not trials:
        raise ConfigError(f"no test sketch satisfies `test_on: {experiment.protocol.test_on}`")
    if all(trial.skip_reason for trial in trials):
        raise ConfigError(f"every fold would be skipped: {trials[0].skip_reason}")
    return trials


class _SketchMemo:
    """Memoised per-sketch computations, since a sketch occurs in many trials."""

    def __init__(self, experiment: Experiment, config: Config) -> None:
        self._experiment, self._config = experiment, config
        # Keyed by id(sketch). The ids stay valid because the folds and `_transformed` keep a
        # reference to every sketch.
        self._transformed: dict[tuple[int, str], Sketch] = {}
        self._is_plain: dict[int, bool] = {}
        self._hashes: dict[int, str] = {}

    def apply_transform(self, sketch: Sketch, transform: InkTransform) -> Sketch:
        key = id(sketch), transform
        if key not in self._transformed:
            self._transformed[key] = apply_ink_transform(sketch, transform, self._experiment.move)
        return self._transformed[key]

    def is_plain(self, sketch: Sketch) -> bool:
        """Return whether `sketch` has no interspersed symbol after the label map is applied."""
        if id(sketch) not in self._is_plain:
            [truth] = relabel_sketches(self._config, (), [sketch])
            counts = evaluate_sketch(truth, None, self._config.connectors).counts
            self._is_plain[id(sketch)] = not counts["interspersed"]
        return self._is_plain[id(sketch)]

    def is_movable(self, sketch: Sketch) -> bool:
        return self.is_plain(sketch) and self.apply_transform(sketch, "wires-moved") is not sketch

    def is_selected_for_test(self, sketch: Sketch) -> bool:
        match self._experiment.protocol.test_on:
            case "all":
                return True
            case "plain":
                return self.is_plain(sketch)
            case "movable":
                return self.is_movable(sketch)

    def hash_sketches(self, sketches: Sequence[Sketch]) -> str:
        for sketch in sketches:
            if id(sketch) not in self._hashes:
                self._hashes[id(sketch)] = hash_sketch(sketch)
        return hash_json([self._hashes[id(sketch)] for sketch in sketches])


def _build_trial(arm: Arm, seed: int, fold: Fold, memo: _SketchMemo) -> Trial:
    """Apply the arm's `DataUsage` to the sketches of `fold`."""
    usage, train_sketches = arm.usage, fold.train_sketches if arm.requires_training else []
    if usage.train_on == "plain":
        train_sketches = list(filter(memo.is_plain, train_sketches))
    if usage.train_size != "all" and train_sketches:
        if usage.train_size > len(train_sketches):
            raise ConfigError(
                f"train_size is {usage.train_size}, but fold {fold.name} has only "
                f"{len(train_sketches)} training sketches for {arm.model_name}"
            )
        # The order does not depend on the arm, so a larger sample contains every smaller one.
        shuffled = sorted(
            train_sketches, key=lambda sketch: hash_json([seed, fold.name, sketch.id])
        )
        train_sketches = shuffled[: usage.train_size]
    if usage.train_on == "with-moved":
        train_sketches = train_sketches + [
            memo.apply_transform(sketch, "wires-moved")
            for sketch in filter(memo.is_movable, train_sketches)
        ]
    test_sketches = [memo.apply_transform(sketch, usage.test_ink) for sketch in fold.test_sketches]
    config = arm.config.model_copy(update={"seed": seed})
    return Trial(arm, fold.name, config, train_sketches, test_sketches)


def _group_into_jobs(
    trials: Sequence[Trial], memo: _SketchMemo, has_seeds: bool
) -> list[TrainingJob]:
    """Create one job per group of trials that `Recognizer.variant` can serve; set their keys."""
    groups = defaultdict(list)
    for trial in trials:
        train_hash = memo.hash_sketches(trial.train_sketches)
        groups[_compute_training_key(trial), train_hash].append(trial)
    jobs = []
    for (training_key, train_hash), group in groups.items():
        base = max(group, key=lambda trial: _rank_config(trial.config))
        estimator = base.arm.external if isinstance(base.arm.external, CustomEstimator) else None
        if estimator and has_seeds:
            estimator = replace(estimator, seed=base.config.seed)
        model_key = training_key if estimator else base.config.model_dump_json()
        job_key = hash_json([model_key, train_hash])
        tasks = {}
        for trial in group:
            test_hash = memo.hash_sketches(trial.test_sketches)
            key = trial.task_key = hash_json([job_key, trial.config.model_dump_json(), test_hash])
            trial.job_key = job_key
            tasks[key] = PredictionTask(key, trial.title, trial.config, trial.test_sketches)
        features = {name: FEATURE_PLUGINS.load_plugin(name) for name in base.config.custom_features}
        jobs.append(
            TrainingJob(
                job_key,
                base.title,
                base.config,
                base.train_sketches,
                [*tasks.values()],
                estimator,
                features,
            )
        )
    return sorted(
        jobs, key=lambda job: (job.config.model == "full", len(job.sketches)), reverse=True
    )


def _compute_training_key(trial: Trial) -> str:
    """Return a string that is equal for trials that can share a training on the same sketches."""
    arm = trial.arm
    if arm.external is None:
        return trial.config.compute_training_key()
    parameters = [item for item in arm.grid_point.items() if item[0].startswith("parameters.")]
    scoring_settings = trial.config.model_dump_json(include={*SCORING_KEYS, "seed"})
    return hash_json([arm.model_name, parameters, scoring_settings])


def _rank_config(config: Config) -> tuple[int, bool]:
    """Return a sort key that is highest for the config with the most stages and with pairs."""
    return sum(map(bool, config.stages.model_dump().values())), bool(config.interspersing.pairs)
