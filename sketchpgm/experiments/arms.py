"""An arm of an experiment: one model at one grid point."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sketchpgm.config.schema import Config
from sketchpgm.experiments.external import CustomEstimator, ExternalModel
from sketchpgm.experiments.schema import DataSource, DataUsage, Experiment

SCORING_KEYS = ("classes", "connectors", "label_map")
"""The config keys that define the ground truth, and therefore apply to every kind of model."""


class ArmData(NamedTuple):
    """The sources of an arm's sketches: `data`, and `protocol.test` if that is set."""

    data: DataSource
    test: DataSource | None


@dataclass(frozen=True, eq=False)
class Arm:
    """One experimental condition: a model at one grid point.

    Attributes
    ----------
    model_name : str
        The model's key under `models`.
    grid_point : mapping
        The arm's value for each grid key, by column name.
    config : Config
        The recogniser's config, with the grid values applied.
    usage : DataUsage
        The part of each fold that the arm is trained and tested on.
    sources : ArmData
        The data sources, with the grid values applied.
    external : CustomEstimator, TrainedModel, PredictionFile or None
        The model, if it is not trained from `config`.
    """

    model_name: str
    grid_point: Mapping[str, Any]
    config: Config
    usage: DataUsage
    sources: ArmData
    external: ExternalModel | None = None

    @property
    def label(self) -> str:
        """The display name, such as "baseline, train_size=5"."""
        assignments = (f"{key}={value}" for key, value in self.grid_point.items())
        return ", ".join([self.model_name, *assignments])

    @property
    def key_columns(self) -> dict[str, Any]:
        """The columns that identify the arm in a result table."""
        return {"model": self.model_name, **self.grid_point}

    @property
    def requires_training(self) -> bool:
        """Whether the experiment trains the model on each fold."""
        return self.external is None or isinstance(self.external, CustomEstimator)

    @property
    def test_source(self) -> DataSource:
        """The source of the test sketches."""
        return self.sources.test or self.sources.data

    def dump_settings(self) -> dict[str, Any]:
        """Return all keys that apply to the model, as JSON-compatible values."""
        if self.external is None:
            return self.config.model_dump(mode="json") | self.usage.model_dump(mode="json")
        usage_keys = None if self.requires_training else {"test_ink"}
        return (
            self.external.dump_settings()
            | self.config.model_dump(mode="json", include=set(SCORING_KEYS))
            | self.usage.model_dump(mode="json", include=usage_keys)
        )


ArmPair = tuple[Arm, Arm]
"""An arm and its baseline."""


def pair_with_baselines(experiment: Experiment, arms: list[Arm]) -> list[ArmPair]:
    """List the comparisons of an experiment.

    Parameters
    ----------
    experiment : Experiment
        Provides `models` and `compare`.
    arms : list of Arm
        The result of `ExperimentDesign.build_arms`.

    Returns
    -------
    list of (Arm, Arm)
        Each arm with its baseline model at the same grid point. If there is only one model, the
        baseline is its first grid point that has the same test data.
    """
    first_name, *other_names = experiment.models
    if not other_names:
        baselines = {arm.test_source: arm for arm in reversed(arms)}
        return [(arm, baselines[arm.test_source]) for arm in arms if arm not in baselines.values()]
    arms_by_model = {
        name: [arm for arm in arms if arm.model_name == name] for name in experiment.models
    }
    name_pairs = experiment.compare or [(name, first_name) for name in other_names]
    return [
        pair
        for model_name, baseline_name in name_pairs
        for pair in zip(arms_by_model[model_name], arms_by_model[baseline_name], strict=True)
    ]
