"""Users' code by name: objects registered from Python, and installed entry points."""

from typing import Any

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm.errors import ConfigError


class PluginRegistry:
    """A mapping from names to objects. A name is never interpreted as an import path.

    Parameters
    ----------
    group : str
        The entry point group, such as "sketchpgm.features".

    Attributes
    ----------
    registered : dict
        The objects that were registered from Python. They take precedence over entry points.
    """

    def __init__(self, group: str) -> None:
        self.group = group
        self.registered: dict[str, Any] = {}
        self._loaded: dict[str, Any] = {}

    def list_names(self) -> list[str]:
        """Return the registered and installed names, without importing any plugin."""
        from importlib.metadata import entry_points

        return sorted({*self.registered, *entry_points(group=self.group).names})

    def load_plugin(self, name: str) -> Any:
        """Return the object for `name`. Raise `ConfigError` if it is unknown or fails to import."""
        if name in self.registered:
            return self.registered[name]
        if name not in self._loaded:
            self._loaded[name] = self._import_entry_point(name)
        return self._loaded[name]

    def _import_entry_point(self, name: str) -> Any:
        from importlib.metadata import entry_points

        installed = entry_points(group=self.group)
        names = sorted(installed.names)
        if (match := match_name(name, names)) is None:
            hint = format_suggestion(name, names) if names else "the group is empty"
            raise ConfigError(
                f"no installed package has the entry point {format_value(name)} in the group "
                f"{self.group}; {hint}"
            )
        try:
            return installed[match].load()
        except (ImportError, AttributeError) as error:
            raise ConfigError(f"cannot load the entry point {match!r}: {error}") from None


FEATURE_PLUGINS = PluginRegistry("sketchpgm.features")
ESTIMATOR_PLUGINS = PluginRegistry("sketchpgm.estimators")
