"""Expansion of an experiment file into arms: each model at each grid point."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

from sketchpgm._utils.config_files import BUILTIN_CONFIG_DIRECTORY, find_config_file
from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.limits import check_limit
from sketchpgm._utils.names import match_name, normalize_name
from sketchpgm._utils.paths import PathLike
from sketchpgm._utils.yaml_document import ConfigDocument, read_yaml_document
from sketchpgm.config.loading import override
from sketchpgm.config.schema import Config
from sketchpgm.errors import ConfigError
from sketchpgm.experiments.arms import SCORING_KEYS, Arm, ArmData
from sketchpgm.experiments.external import CustomEstimator, PredictionFile
from sketchpgm.experiments.grid import apply_grid_point, parse_parameter_name
from sketchpgm.experiments.model_settings import expand_model_shorthand, parse_model_settings
from sketchpgm.experiments.schema import Experiment

MAX_ARMS = 1000

_ACCURACY_ONLY_KEYS = ("protocol", "seeds", "compare", "table", "move", "keep_models", "measures")

ExperimentSource = PathLike | Mapping[str, Any]


@dataclass(frozen=True)
class ExperimentDesign:
    """A validated experiment file.

    Attributes
    ----------
    experiment : Experiment
        The validated settings.
    document : ConfigDocument
        The parsed YAML, which provides line numbers for error messages.
    path : Path or None
        The file, or None for an experiment passed as a mapping.
    overrides : mapping
        Config keys to set for every model.
    data_directory : Path or None
        A directory to search before that of the file.
    """

    experiment: Experiment
    document: ConfigDocument
    path: Path | None
    overrides: Mapping[str, Any]
    data_directory: Path | None

    @classmethod
    def from_source(
        cls,
        source: ExperimentSource,
        overrides: Mapping[str, Any] | None = None,
        data_directory: PathLike | None = None,
    ) -> Self:
        """Load and validate an experiment.

        Parameters
        ----------
        source : path, str or mapping
            A YAML file, the name of a shipped experiment, or the settings themselves.
        overrides : mapping, optional
            Config keys to set for every model.
        data_directory : path, optional
            A directory to search before that of the file.

        Returns
        -------
        ExperimentDesign

        Raises
        ------
        ConfigError
            If the file is missing or violates the schema.
        """
        if isinstance(source, Mapping):
            path, document = None, ConfigDocument(dict(source), "experiment")
        else:
            path = find_config_file(
                source, builtin_directory=BUILTIN_CONFIG_DIRECTORY / "experiments"
            )
            document = read_yaml_document(path)
        directory = None if data_directory is None else Path(data_directory).expanduser()
        return cls(document.validate_schema(Experiment), document, path, overrides or {}, directory)

    @property
    def search_directories(self) -> list[Path]:
        """The directories in which the files that the experiment names are looked up, in order."""
        base_directory = self.path.parent if self.path else Path()
        return [self.data_directory, base_directory] if self.data_directory else [base_directory]

    def format_location(self, *keys: str) -> str:
        """Return the file name and line of the nested `keys`, as a prefix for error messages."""
        return self.document.format_location(keys)

    def build_arms(self) -> list[Arm]:
        """Build one arm for each model and grid point.

        Returns
        -------
        list of Arm
            Ordered by model, then by grid point.

        Raises
        ------
        ConfigError
            If a model's settings are invalid, or the grid repeats a point or lacks the values that
            `table` requires.
        """
        models, grid = self.experiment.models, self.experiment.grid
        grid_location = self.format_location("grid")
        with add_error_context(grid_location):
            arm_count = len(models) * math.prod(map(len, grid.values()))
            check_limit(arm_count, MAX_ARMS, "combinations of model and grid point")
        arms: dict[str, Arm] = {}
        for base_arm in self._build_base_arms({("models", name): models[name] for name in models}):
            for values in product(*grid.values()):
                grid_point = dict(zip(grid, values, strict=True))
                arm = apply_grid_point(base_arm, grid_point, self.document, self.path is not None)
                if arms.setdefault(arm.label, arm) is not arm:
                    raise ConfigError(f"{grid_location}: duplicate grid point {arm.label}")
        if self.experiment.table == "table2":
            transforms = {arm.grid_point.get("test_ink") for arm in arms.values()}
            if not {"as-drawn", "wires-moved"} <= transforms:
                raise ConfigError(
                    f"{self.format_location('table')}: table2 requires the grid "
                    "`test_ink: [as-drawn, wires-moved]`"
                )
        self._validate_arms(list(arms.values()))
        return list(arms.values())

    def build_many_classes_arm(self) -> Arm | None:
        """Build the arm for `timing.many_classes`, or return None if that key is not set."""
        timing = self.experiment.timing
        if not timing or not timing.many_classes:
            return None
        keys = ("timing", "many_classes", "model")
        [arm] = self._build_base_arms({keys: timing.many_classes.model or "default"})
        if arm.external:
            raise ConfigError(f"{self.format_location(*keys)}: must be a config")
        return arm

    def resolve_settings(self, arms: list[Arm]) -> dict[str, Any]:
        """Expand all defaults and references to config files.

        Parameters
        ----------
        arms : list of Arm
            The result of `build_arms`.

        Returns
        -------
        dict
            The settings of an equivalent, self-contained experiment.
        """
        experiment = self.experiment
        excluded_keys = {
            "workers",
            "scheduler",
            *(_ACCURACY_ONLY_KEYS if experiment.timing else ()),
        }
        # The models may be arbitrary Python objects, so the arms describe them instead.
        settings = experiment.model_copy(update={"models": {}}).model_dump(
            mode="json", exclude=excluded_keys, exclude_none=True, fallback=repr
        )
        for key in () if experiment.timing else experiment.protocol.list_unused_keys():
            del settings["protocol"][key]
        first_arms = {arm.model_name: arm for arm in reversed(arms)}
        settings["models"] = {name: first_arms[name].dump_settings() for name in experiment.models}
        if many_classes_arm := self.build_many_classes_arm():
            settings["timing"]["many_classes"]["model"] = many_classes_arm.dump_settings()
        return settings

    def _build_base_arms(self, models: Mapping[tuple[str, ...], Any]) -> list[Arm]:
        """Build an arm with no grid point from the settings under each key path of `models`."""
        parsed_models = {
            keys[-1]: parse_model_settings(
                self._build_subdocument(dict(expand_model_shorthand(keys[-1], settings)), keys),
                self.format_location(*keys),
                self.search_directories,
                is_yaml=self.path is not None,
            )
            for keys, settings in models.items()
        }
        # A model without a config is scored on the same ground truth as the first that has one.
        configs = (config for config, _, _ in parsed_models.values() if config)
        scoring_config = Config(**next(configs, Config()).model_dump(include=set(SCORING_KEYS)))
        sources = ArmData(self.experiment.data, self.experiment.protocol.test)
        arms = []
        for name, (config, usage, external) in parsed_models.items():
            config = override(config or scoring_config, self.overrides, "--set")
            arms.append(Arm(name, {}, config, usage, sources, external))
        return arms

    def _validate_arms(self, arms: list[Arm]) -> None:
        """Reject combinations of settings that would produce misleading rows."""
        has_estimator = any(isinstance(arm.external, CustomEstimator) for arm in arms)
        for key in self.experiment.grid:
            location = self.format_location("grid", key)
            if parse_parameter_name(key) and not has_estimator:
                raise ConfigError(f"{location}: requires a model that sets `estimator`")
            is_config_key = match_name(key.partition(".")[0], Config.model_fields)
            applies_to_all = match_name(key.partition(".")[0], SCORING_KEYS)
            if is_config_key and not applies_to_all and all(arm.external for arm in arms):
                raise ConfigError(f"{location}: requires a model that is trained from a config")
        for arm in arms:
            location = self.format_location("models", arm.model_name)
            if isinstance(arm.external, PredictionFile) and arm.usage.test_ink != "as-drawn":
                raise ConfigError(
                    f"{location}: `predictions` requires `test_ink: as-drawn`, "
                    f"not {arm.usage.test_ink}"
                )
            if self.experiment.timing and arm.sources.data != self.experiment.data:
                raise ConfigError(f"{self.format_location('grid')}: `timing` cannot vary the data")
            if self.experiment.timing and arm.external:
                raise ConfigError(f"{location}: `timing` requires a model that is a config")

    def _build_subdocument(self, settings: dict[str, Any], keys: tuple[str, ...]) -> ConfigDocument:
        """Wrap the `settings` found under `keys`, preserving their line numbers in the file."""
        prefix = tuple(map(normalize_name, keys))
        lines = {
            tuple(".".join(path[len(prefix) :]).split(".")): line
            for path, line in self.document.line_numbers.items()
            if tuple(map(normalize_name, path[: len(prefix)])) == prefix
        }
        return ConfigDocument(settings, self.document.source_name, lines)
