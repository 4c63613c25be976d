"""A recogniser's parameters and trained state: creating, saving, loading and describing them."""

from typing import Any, Self

from sketchpgm._utils.atomic import atomic_write
from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.paths import PathLike
from sketchpgm._utils.text import escape_markup
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.config.diagram_loading import select_diagram_config
from sketchpgm.config.loading import ConfigSource, flatten_settings, load_config, override
from sketchpgm.config.schema import Config
from sketchpgm.errors import ModelError
from sketchpgm.model.base import Model
from sketchpgm.model.bundled import get_bundled_path
from sketchpgm.model.serialization import deserialize_model, serialize_model
from sketchpgm.model.storage import read_model_file
from sketchpgm.model.summary import summarize_config, summarize_model


class Estimator:
    """The base class of `Recognizer`, which documents the parameters and attributes.

    It implements scikit-learn's estimator protocol without inheriting from `BaseEstimator`,
    because importing scikit-learn takes longer than recognition.
    """

    config_: Config
    classes_: tuple[str, ...]
    model_: Model

    def __init__(self, config: ConfigSource = "default", progress: bool | None = None) -> None:
        self.config = config
        self.progress = progress

    @classmethod
    def from_config(
        cls, config: ConfigSource = "default", *, progress: bool | None = None, **changes: Any
    ) -> Self:
        """Create a recogniser, validating `config` now. `changes` are as for `set_params`."""
        return cls(load_config(config), progress).set_params(**changes)

    @classmethod
    def bundled(cls, domain: str = "analog") -> Self:
        """Load the installed model "analog", "logic" or "flowcharts", or raise `ModelError`."""
        return cls.load(get_bundled_path(domain))

    def summary(self) -> dict[str, str]:
        """Return the model type, engine, classes, pairs and training outcome as text."""
        if self.__sklearn_is_fitted__():
            return summarize_model(self.config_, self.model_)
        return summarize_config(load_config(self.config))

    def save(self, path: PathLike) -> None:
        """Write the model to `path` atomically, as JSON and numeric arrays in a zip archive."""
        content = self.to_bytes()
        with atomic_write(path) as file:
            file.write(content)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the model file at `path`, which runs no code. Raise `ModelError` if invalid."""
        with add_error_context(path):
            return cls.from_bytes(read_model_file(path))

    def to_bytes(self) -> bytes:
        """Return the content that `save` writes."""
        self._check_fitted()
        return serialize_model(self.config_, self.model_)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Restore a recogniser from the result of `to_bytes`. Raise `ModelError` if invalid."""
        config, model = deserialize_model(content)
        return cls(config)._set_fitted_state(config, model)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments and, if `deep`, keys like `config__sizes__states`."""
        params = {"config": self.config, "progress": self.progress}
        if deep:
            params |= flatten_settings({"config": load_config(self.config).model_dump()}, "__")
        return params

    def set_params(self, **params: Any) -> Self:
        """Set constructor arguments or config keys for the next `fit`.

        Parameters
        ----------
        **params
            `config`, `progress`, or keys such as `sizes__states`, optionally prefixed `config__`.

        Returns
        -------
        Recognizer
            This recogniser.

        Raises
        ------
        ConfigError
            If a key or value is invalid.
        """
        self.config = params.pop("config", self.config)
        self.progress = params.pop("progress", self.progress)
        if params:
            changes = {
                key.removeprefix("config__").replace("__", "."): value
                for key, value in params.items()
            }
            self.config = override(load_config(self.config), changes)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # A network contains closures, so other processes receive it in the model file format.
        if self.__sklearn_is_fitted__():
            return self.from_bytes, (self.to_bytes(),), self.get_params(deep=False)
        return type(self), (self.config, self.progress)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> object:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=False), input_tags=InputTags(two_d_array=False))

    def __repr__(self) -> str:
        if self.__sklearn_is_fitted__():
            model, engine = self.config_.model, self.config_.engine
            return f"<Recognizer: {model} model, {len(self.classes_)} classes, {engine}>"
        if isinstance(self.config, Config):
            return f"Recognizer({self.config.model_dump(exclude_defaults=True)!r})"
        return f"Recognizer({self.config!r})"

    def _repr_html_(self) -> str:
        template = '<tr><th>{}</th><td style="text-align: left">{}</td></tr>'
        rows = (template.format(key, escape_markup(text)) for key, text in self.summary().items())
        return f"<table><caption>Recognizer</caption>{''.join(rows)}</table>"

    def _set_fitted_state(self, config: Config, model: Model) -> Self:
        self.config_, self.classes_, self.model_ = config, model.classes, model
        has_structure = config.diagram != "auto" or config.model != "paper"
        self._diagram_config: DiagramConfig | None = None
        if config.diagram is not None and has_structure:
            self._diagram_config = select_diagram_config(
                config.diagram, model.classes, config.connectors
            )
        return self

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise ModelError("this recogniser is not trained yet; call `fit` or `Recognizer.load`")
