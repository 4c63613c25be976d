"""Finding the diagram config of a domain, by name, by path or from the classes."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from sketchpgm._utils.config_files import BUILTIN_CONFIG_DIRECTORY, find_config_file
from sketchpgm._utils.names import match_name
from sketchpgm._utils.paths import PathLike
from sketchpgm._utils.yaml_document import ConfigDocument, read_yaml_document
from sketchpgm.config.diagram import DOMAIN_NAMES, DiagramConfig
from sketchpgm.config.loading import load_config
from sketchpgm.ink import Sketch
from sketchpgm.ink.marks import find_marked_connectors

type DiagramSource = PathLike | Mapping[str, Any] | DiagramConfig

_DIRECTORY = BUILTIN_CONFIG_DIRECTORY / "diagrams"
_GENERIC_CONFIG = DiagramConfig(connectors=("wire",), arrows=("arrow",), text=("text", "label"))


def load_diagram_config(source: DiagramSource) -> DiagramConfig:
    """Load the roles of a domain's classes.

    Parameters
    ----------
    source : str, path, mapping or DiagramConfig
        "analog", "logic" or "flowcharts"; or a file or mapping with the keys of `DiagramConfig`,
        either at its top level or under `diagram`, as in a recogniser's config.

    Raises
    ------
    ConfigError
        If a file is missing, or a key or value is invalid.
    """
    if isinstance(source, DiagramConfig):
        return source
    if isinstance(source, str) and (name := match_name(source, DOMAIN_NAMES)):
        return _load_builtin_config(name)
    if isinstance(source, Mapping):
        document = ConfigDocument(source)
    else:
        document = read_yaml_document(find_config_file(source, builtin_directory=_DIRECTORY))
    if "diagram" not in document.data:
        return document.validate_schema(DiagramConfig)
    config = load_config(source)
    return select_diagram_config(config.diagram or "auto", config.classes, config.connectors)


def select_diagram_config(
    setting: str | DiagramConfig, classes: Collection[str], connectors: Collection[str] = ()
) -> DiagramConfig:
    """Resolve the config key `diagram` for a model with `classes` and `connectors`.

    "auto" gives the built-in domain that has the most of `classes` as symbols. If none has a third
    of them, every symbol is a plain node.
    """
    if setting == "auto":

        def count_symbols(name: str) -> int:
            symbols = _load_builtin_config(name).symbols
            return sum(match_name(label, symbols) is not None for label in classes)

        name = max(DOMAIN_NAMES, key=count_symbols)
        symbol_count = sum(_GENERIC_CONFIG.get_role(label) == "symbol" for label in classes)
        is_builtin = 3 * count_symbols(name) >= max(symbol_count, 1)
        setting = name if is_builtin else _GENERIC_CONFIG
    return load_diagram_config(setting).adapt_to_classes(classes, connectors)


def resolve_diagram_config(sketch: Sketch, source: DiagramSource | None = None) -> DiagramConfig:
    """Return the config `source` or, by default, that of the domain or the labels of `sketch`."""
    labels = {obj.label for obj in sketch.objects}
    connectors = find_marked_connectors([sketch])
    if source is None:
        setting = match_name(sketch.domain or "", DOMAIN_NAMES) or "auto"
        return select_diagram_config(setting, labels, connectors)
    return load_diagram_config(source).adapt_to_classes(labels, connectors)


@cache
def _load_builtin_config(name: str) -> DiagramConfig:
    return read_yaml_document(_DIRECTORY / f"{name}.yaml").validate_schema(DiagramConfig)
