"""The config schema of the paper's model."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.plugins import FEATURE_PLUGINS
from sketchpgm._utils.schema import FieldValueError, Names, Section
from sketchpgm.config.common import CommonConfig, TrainingSettings, validate_name_list

BUILTIN_FEATURE_NAMES = ("length", "relative_length", "angle", "relative_angle", "turn")


class SizeSettings(Section):
    """The number of states per class, Gaussians per state and bins per feature."""

    states: int = Field(6, ge=1, le=100)
    components: int = Field(3, ge=1, le=100)
    bins: int = Field(8, ge=2, le=1000)


class PaperConfig(CommonConfig):
    """The keys that the paper's model reads."""

    features: Names = BUILTIN_FEATURE_NAMES
    emissions: Literal["gmm", "discrete"] = "gmm"
    sizes: SizeSettings = SizeSettings()
    training: TrainingSettings = TrainingSettings()

    @property
    def custom_features(self) -> tuple[str, ...]:
        """The members of `features` that a user registered or installed."""
        return tuple(name for name in self.features if name not in BUILTIN_FEATURE_NAMES)

    @field_validator("features")
    @classmethod
    def _resolve_feature_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_resolve_feature_name(name, index) for index, name in enumerate(names))

    @model_validator(mode="after")
    def _validate_features(self) -> Self:
        validate_name_list(self.features, "features")
        return self


def _resolve_feature_name(name: str, index: int) -> str:
    """Return the canonical spelling of `name`. No plugin is imported."""
    if match := match_name(name, BUILTIN_FEATURE_NAMES):
        return match
    custom_names = FEATURE_PLUGINS.list_names()
    if match := match_name(name, custom_names):
        return match
    raise FieldValueError(
        f"unknown feature {format_value(name)}; "
        f"{format_suggestion(name, [*BUILTIN_FEATURE_NAMES, *custom_names])} "
        "(a custom feature requires `sketchpgm.register_feature`, or its package)",
        index,
    )
