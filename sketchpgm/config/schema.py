"""The config that users write: the union of both models' schemas."""

from typing import Self

from sketchpgm.config.common import CommonConfig
from sketchpgm.config.full import FullConfig
from sketchpgm.config.paper import PaperConfig

_MODEL_SCHEMAS: dict[str, type[CommonConfig]] = {"paper": PaperConfig, "full": FullConfig}


class Config(FullConfig, PaperConfig):
    """The settings of a recogniser.

    It accepts the keys of both models, because `extends`, an experiment's grid or `set_params`
    may change `model` independently of the other keys, and because model files store all of
    them. Each model is typed against its own schema, `PaperConfig` or `FullConfig`.
    """

    def list_unused_keys(self) -> list[str]:
        """Return the keys that differ from their defaults but are not in the model's schema."""
        used_keys = _MODEL_SCHEMAS[self.model].model_fields
        return [key for key in self.model_dump(exclude_defaults=True) if key not in used_keys]

    def list_changed_keys(self, other: Self) -> list[str]:
        """Return the top-level keys whose values differ from those in `other`."""
        other_settings = other.model_dump()
        return [key for key, value in self.model_dump().items() if value != other_settings[key]]

    def list_variant_keys(self) -> list[str]:
        """Return the keys that `Recognizer.variant` can change without retraining."""
        return ["engine", "stages", "diagram", *(["interspersing"] if self.model == "full" else [])]

    def compute_training_key(self) -> str:
        """Return a string that is equal for configs that can share one trained model."""
        return self.model_dump_json(exclude=set(self.list_variant_keys()))
