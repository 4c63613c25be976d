"""YAML parsing, and validation errors that name the file, the line and the key.

Every scalar remains a string until a schema converts it to a number or a boolean. A class can
therefore be named `no`, `on` or `1`, and no YAML tag can construct an object.
"""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import check_depth, check_limit
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.schema import FieldValueError
from sketchpgm.errors import ConfigError, LimitError

MAX_YAML_BYTES = 100_000
MAX_YAML_VALUES = 50_000
"""Counted after aliases are expanded."""

_CORE_TAG_PREFIX = "tag:yaml.org,2002:"
_ALLOWED_TAGS = {"str", "int", "float", "bool", "null", "timestamp", "value", "seq", "map", "merge"}
_MESSAGE_BY_ERROR_TYPE = {
    "tuple_type": "should be a list, such as [a, b]",
    "dict_type": "should be a mapping of `key: value` lines",
    "model_type": "should be a mapping of `key: value` lines",
    "string_type": "should be a name",
    "string_too_short": "should be a name",
}
_UNION_MEMBER = re.compile(r"bool|int|str|[a-z-]+\[.*\]")
"""Matches the type names that pydantic inserts into an error's location for a union."""

KeyPath = tuple[str | int, ...]
"""The mapping keys and list indices that lead from the root of a document to a value."""


class QuotedString(str):
    """A scalar that was quoted, which distinguishes the name `"1"` from the number `1`."""

    __slots__ = ()


@dataclass(frozen=True)
class ConfigDocument:
    """Unvalidated settings with their source locations.

    Attributes
    ----------
    data : object
        Nested dicts, lists and scalars.
    source_name : str
        The file name, or another description of the source, for error messages.
    line_numbers : mapping
        The 1-based line number of each key path. A list item on its list's line has no entry.
    """

    data: Any
    source_name: str = "config"
    line_numbers: Mapping[tuple[str, ...], int] = field(default_factory=dict)

    def format_location(self, keys: KeyPath) -> str:
        """Return the location of the value at `keys`, such as `my.yaml, line 4, sizes.states`."""
        line = self._find_line_number(keys)
        dotted_key = ".".join(key for key in keys if isinstance(key, str))
        components = [self.source_name, f"line {line}" if line else "", dotted_key[:200]]
        return ", ".join(filter(None, components))

    def validate_schema[Schema: BaseModel](self, schema: type[Schema]) -> Schema:
        """Validate the settings against a schema.

        Parameters
        ----------
        schema : type
            A pydantic model.

        Returns
        -------
        BaseModel
            An instance of `schema`.

        Raises
        ------
        ConfigError
            For the first invalid value, with its location.
        """
        try:
            return schema.model_validate(self.data)
        except ValidationError as error:
            keys, message = _describe_first_error(error)
            raise ConfigError(f"{self.format_location(keys)}: {message}") from None

    def _find_line_number(self, keys: KeyPath) -> int | None:
        """Return the line of the longest known prefix of `keys`, in any spelling of its keys."""
        prefix: tuple[str, ...] = ()
        line, paths = None, list(self.line_numbers)
        for depth, key in enumerate(map(str, keys)):
            paths = [path for path in paths if len(path) > depth and path[:depth] == prefix]
            if (spelling := match_name(key, {path[depth] for path in paths})) is None:
                break
            prefix = (*prefix, spelling)
            line = self.line_numbers.get(prefix, line)
        return line


def read_yaml_document(
    path: Path, max_bytes: int = MAX_YAML_BYTES, max_values: int = MAX_YAML_VALUES
) -> ConfigDocument:
    """Read a YAML file whose root is a mapping.

    Parameters
    ----------
    path : Path
        The file to read.
    max_bytes, max_values : int
        The limits on the file's size, and on its values after aliases are expanded.

    Returns
    -------
    ConfigDocument
        The content, with every scalar as a string or None.

    Raises
    ------
    ConfigError
        If the file is unreadable, is not valid YAML or does not contain a mapping.
    LimitError
        If it exceeds `max_bytes`, `max_values` or the nesting limit.
    """
    with add_error_context(path):
        try:
            with path.open("rb") as file:
                content = file.read(max_bytes + 1)
        except OSError as error:
            raise ConfigError(f"cannot read: {error.strerror or error}") from None
        check_limit(len(content), max_bytes, "bytes in a YAML file; check that this is one")
        # Parsing is slow, so reject a file by its separators first.
        check_limit(content.count(b",") + content.count(b"- "), max_values, "values")
        root = _compose_nodes(content)
        if not isinstance(root, MappingNode):
            raise ConfigError("expected settings as `key: value` lines")
        converter = _NodeConverter(max_values)
        return ConfigDocument(converter.convert_node(root, ()), str(path), converter.line_numbers)


def parse_yaml_value(text: str) -> Any:
    """Parse one YAML value from a command line.

    Parameters
    ----------
    text : str
        For example `4`, `null` or `[wire, diode]`.

    Returns
    -------
    str, list, dict or None
        The value, with its scalars as strings.

    Raises
    ------
    ConfigError
        If `text` is not valid YAML.
    """
    root = _compose_nodes(text.encode(errors="replace"))
    if root is None or _get_tag(root) == "null":
        return None
    return _NodeConverter(MAX_YAML_VALUES).convert_node(root, ())


def _compose_nodes(content: bytes) -> Node | None:
    """Parse YAML into a node graph, without constructing any object."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="safe", pure=True).compose(content)
    except RecursionError:
        raise LimitError("exceeds the limit on levels of nesting") from None
    except (YAMLError, AssertionError, ValueError) as error:
        raise ConfigError(_describe_syntax_error(error, content)) from None


def _describe_syntax_error(error: Exception, content: bytes) -> str:
    """Return the parser's message, with a hint for the usual causes."""
    message, prefix = str(error).partition("\n")[0], ""
    if isinstance(error, MarkedYAMLError):
        message = error.problem or message
        prefix = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
    if isinstance(error, ReaderError | UnicodeError):
        message += "; save the file as UTF-8 text"
    elif "'\\t'" in message:
        message += "; indent with spaces, not tabs"
    elif isinstance(error, MarkedYAMLError) and "alias" in f"{error.context} {error.problem}":
        message += '; put a value that starts with * in quotes, as in "*"'
    elif (offset := content.find("\N{NO-BREAK SPACE}".encode())) >= 0:
        message += f"; line {len(content[: offset + 1].splitlines())} has a non-breaking space"
    return f"{prefix}not valid YAML: {message.removeprefix('but ')}"


class _NodeConverter:
    """Converts YAML nodes to dicts, lists and strings, recording lines and enforcing limits."""

    def __init__(self, max_values: int) -> None:
        self.max_values = max_values
        self.line_numbers: dict[tuple[str, ...], int] = {}
        self.value_count = 0

    def convert_node(self, node: Node, keys: tuple[str, ...], depth: int = 0) -> Any:
        self.value_count += 1
        check_limit(self.value_count, self.max_values, "values, with aliases expanded")
        check_depth(depth)
        line = node.start_mark.line + 1
        if not isinstance(node, ScalarNode) or line != self.line_numbers.get(keys[:-1]):
            line = self.line_numbers.setdefault(keys, line)
        if _get_tag(node) not in _ALLOWED_TAGS:
            raise ConfigError(f"line {line}: the tag {format_value(_get_tag(node))} is not allowed")
        if isinstance(node, ScalarNode):
            return QuotedString(node.value) if node.style else node.value
        if isinstance(node, MappingNode):
            return self._convert_mapping(node, keys, depth + 1)
        return [
            self.convert_node(item, (*keys, str(index)), depth + 1)
            for index, item in enumerate(node.value)
        ]

    def _convert_mapping(
        self, node: MappingNode, keys: tuple[str, ...], depth: int
    ) -> dict[str, Any]:
        explicit: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line, key = key_node.start_mark.line + 1, key_node.value
            if not isinstance(key_node, ScalarNode):
                raise ConfigError(f"line {line}: a key must be a name, not a list or a mapping")
            if key in explicit:
                raise ConfigError(f"line {line}: duplicate key {format_value(key)}; remove one")
            child_keys = (*keys, key)
            self.line_numbers[child_keys] = line
            value = self.convert_node(value_node, child_keys, depth)
            if _get_tag(key_node) != "merge":
                explicit[key] = None if _get_tag(value_node) == "null" else value
                continue
            for merged in value if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise ConfigError(f"line {line}: `<<` requires `key: value` settings")
                inherited = merged | inherited
        return inherited | explicit


def _get_tag(node: Node) -> str:
    return str(node.tag).removeprefix(_CORE_TAG_PREFIX)


def _describe_first_error(error: ValidationError) -> tuple[KeyPath, str]:
    """Return the key path of the first invalid value, and a message about it."""
    failures = [
        (tuple(key for key in details["loc"] if not _UNION_MEMBER.fullmatch(str(key))), details)
        for details in error.errors(include_url=False)
    ]
    # A union fails once for each member. The deepest failure is in the intended member.
    first_keys = failures[0][0]
    keys, details = max(
        (failure for failure in failures if failure[0][: len(first_keys)] == first_keys),
        key=lambda failure: (len(failure[0]), failure[1]["type"] != "literal_error"),
    )
    context, value = details.get("ctx", {}), details["input"]
    if isinstance(context.get("error"), FieldValueError):
        return keys + context["error"].keys, str(context["error"])
    if details["type"] == "missing":
        return keys, "this key is required"
    if details["type"] == "literal_error":
        choices = re.findall("'([^']*)'", context["expected"])
        problem = "no value" if value is None else f"unknown value {format_value(value)}"
        return keys, f"{problem}; {format_suggestion(str(value or ''), choices)}"
    message = details["msg"].removeprefix("Input ").removeprefix("Value error, ")
    message = re.sub(r"^(Tuple|List) (.* items?) after validation.*", r"\2", message)
    expected = _MESSAGE_BY_ERROR_TYPE.get(details["type"], message.partition(", unable")[0])
    return keys, f"{expected}, but is {'empty' if value is None else format_value(value)}"
